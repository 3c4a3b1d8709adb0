"""Made-up patients, and other futures for them."""

import random
from datetime import datetime, time, timedelta

import pyarrow as pa

from tests.batches.data import build

START = datetime(2024, 1, 1)
ENTITIES = 24
SCHEMES = ["kvt", "stream"]
TIME = pa.timestamp("us")
EVENTS = pa.schema(
    {"id": pa.int64(), "at": TIME, "code": pa.string(), "value": pa.float64(), "note": pa.string()}
)
PEOPLE = pa.schema(
    {"id": pa.int64(), "sex": pa.string(), "born": TIME, "moved": TIME, "died": TIME}
)
WORDS = ["pain", "chest", "mild", "acute", "left", "right", "café"]


def day(number, hour=0):
    return START + timedelta(days=number, hours=hour)


def event(draw, entity, at, novel=False):
    words = [*WORDS, "unheard", "of"] if novel else WORDS
    return {
        "id": entity,
        "at": at,
        "code": draw.choice("abcXYZ" if novel else "abc"),
        "value": draw.uniform(-900, 9000) if novel else round(draw.uniform(1, 50), 2),
        "note": " ".join(draw.choices(words, k=draw.randint(1, 3))),
    }


def patients(seed):
    """Over 100 days. Labs have times of day, and diagnoses are all stamped at midnight."""
    draw = random.Random(seed)
    tables = {"people": [], "labs": [], "diagnoses": []}
    for entity in range(ENTITIES):
        first = draw.choice([0, 0, 0, 45, 80])
        for _ in range(draw.choice([0, 1, 3, 8, 25])):
            tables["labs"].append(
                event(draw, entity, day(draw.randrange(first, 100), draw.randrange(24)))
            )
        for _ in range(draw.choice([1, 2, 6])):
            tables["diagnoses"].append(event(draw, entity, day(draw.randrange(first, 100))))
        moved, died = (draw.choice([None, day(draw.randrange(110))]) for _ in range(2))
        born = day(-draw.randrange(9000, 20000))
        if entity % 6:
            tables["people"].append(
                {"id": entity, "sex": draw.choice("FM"), "born": born, "moved": moved, "died": died}
            )
    return tables


def is_later(at, cut):
    """Whether it is after the cut-off. What is stamped at midnight is known when its day ends."""
    return at is None or (datetime.combine(at, time.max) if at.time() == time.min else at) > cut


def other_future(tables, cut, seed):
    """The same up to `cut`. After it are other events, entities and milestones, with times of day
    also where there were none before."""
    draw = random.Random(seed)

    def later():
        return cut + timedelta(microseconds=draw.choice([1, 10**9, draw.randrange(1, 10**13)]))

    changed = {
        "labs": [row for row in tables["labs"] if row["at"] <= cut],
        "diagnoses": [row for row in tables["diagnoses"] if not is_later(row["at"], cut)],
    }
    for rows in changed.values():
        for entity in draw.choices(range(ENTITIES + 5), k=draw.choice([0, 10, 300])):
            rows.insert(draw.randint(0, len(rows)), event(draw, entity, later(), novel=True))
    changed["people"] = [
        row
        | {
            name: draw.choice([None, later()])
            for name in ("moved", "died")
            if is_later(row[name], cut)
        }
        for row in tables["people"]
    ]
    return changed


def as_arrow(tables):
    return {
        name: pa.Table.from_pylist(rows, PEOPLE if name == "people" else EVENTS)
        for name, rows in tables.items()
    }


def spec_of(scheme, tables, **keys):
    data = as_arrow(tables)
    people = {"name": "people", "data": data["people"], "profile": True, "categorical": "sex"}
    roles = {"time": "at", "categorical": "code", "numeric": "value", "text": "note"}
    if scheme == "kvt":
        people["milestones"] = ["born", "moved", "died"]
        tokenizer = {"num_buckets": 8, "cardinality_threshold": 3, "bpe_vocab_size": 275}
    else:
        people["birth"] = "born"
        tokenizer = {"text_mode_threshold": 3, "final_vocab_size": 500}
    events = [{"name": name, "data": data[name]} | roles for name in ("labs", "diagnoses")]
    return {
        "scheme": scheme,
        "entity": "id",
        "sources": [people, *events],
        "tokenizer": tokenizer,
    } | keys


def built(folder, scheme, tables, tokenizer=None, **keys):
    return build(folder, spec_of(scheme, tables, **keys), tokenizer=tokenizer)


def labels_at(*times, entities=range(ENTITIES)):
    rows = [{"entity_id": entity, "time": at, "label": 0} for at in times for entity in entities]
    return pa.Table.from_pylist(rows)
