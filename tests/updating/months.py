"""Made-up months of a shop, in which products, words and customers come and go."""

import random

import pyarrow as pa

from tests.support.project import T0

DAYS = 86400
WORDS = ["red", "tin", "lamp", "mug", "oak", "box", "set", "tall", "glass", "bell", "star", "rug"]


def month(number, rows=400, entities=30):
    """A month has some of the last one's products. From the second on, some notes are in Greek."""
    draw = random.Random(number)
    words = WORDS + ["λάμπα"] * (number > 0)
    products = [f"p{draw.randrange(8 * number, 8 * number + 16)}" for _ in range(rows)]
    products[:2] = [f"once{number}", f"alone{number}"]
    ids = [draw.randrange(entities) + 10 * number for _ in range(rows)]
    products[2], ids[2] = products[1], ids[1]
    return pa.table(
        {
            "id": ids,
            "at": [T0 + number * 30 * DAYS + draw.randrange(30 * DAYS) for _ in range(rows)],
            "product": products,
            "price": [round(draw.uniform(1, 50) * (1 + number), 2) for _ in range(rows)],
            "count": [draw.choice([-1, 1, 2, 3 + number]) for _ in range(rows)],
            "till": [f"till {draw.randrange(3 + 2 * number)}" for _ in range(rows)],
            "note": [" ".join(draw.choices(words, k=3)) for _ in range(rows)],
        }
    )


def sales(table, **roles):
    return {"name": "sales", "data": table, "time": "at", **roles}


def spec_of(*sources, scheme="kvt", **tokenizer):
    spec = {"scheme": scheme, "sources": list(sources)}
    if scheme != "features":
        spec |= {"entity": "id", "tokenizer": tokenizer}
    return spec
