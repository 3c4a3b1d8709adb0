"""Invented shoppers with habits that a tiny model can learn in seconds."""

import random
from datetime import datetime, timedelta
from typing import Any

START = datetime(2024, 1, 1)
DECISION = START + timedelta(days=45)
# A shop's kind and its typical price.
SHOPS = {
    "bakery": ("food", 4.0),
    "grocer": ("food", 30.0),
    "tram": ("travel", 2.5),
    "airline": ("travel", 250.0),
    "cinema": ("leisure", 12.0),
    "casino": ("leisure", 90.0),
}

Table = dict[str, list[Any]]


def generate(count: int = 4000) -> tuple[Table, Table]:
    """Payments, and for each shopper whether they will be overdrawn after the day of decision."""
    draw = random.Random(0)
    payments, labels = [], []
    for shopper in range(count):
        habits = draw.sample(list(SHOPS), 2)
        time = START
        for _ in range(draw.randint(8, 24)):
            time += timedelta(hours=draw.expovariate(1 / 72))
            shop = draw.choice(habits if draw.random() < 0.9 else list(SHOPS))
            kind, price = SHOPS[shop]
            payments.append((shopper, time, shop, kind, round(price * draw.uniform(0.8, 1.2), 2)))
        labels.append((shopper, DECISION, draw.random() < (0.9 if "casino" in habits else 0.05)))
    return (
        _columns(["entity_id", "time", "shop", "kind", "amount"], payments),
        _columns(["entity_id", "prediction_time", "label"], labels),
    )


def _columns(names: list[str], rows: list[Any]) -> Table:
    return {name: list(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}
