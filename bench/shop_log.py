"""The shop log workload: nested events in one JSON Lines file, whose payloads differ by type."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

EVENTS_PER_CUSTOMER = 50
START = 1_704_067_200  # 2024-01-01, in seconds.

SOURCE = {
    "time": "timestamp",
    "time_format": "s",
    "categorical": ["type", "attrs.sku", "attrs.zone", "attrs.carrier.name"],
    "numeric": ["attrs.qty", "attrs.price", "attrs.carrier.days"],
}
ENTITY = "refs.customer_id"


def payload(draw: random.Random) -> tuple[str, dict[str, object]]:
    sku, qty = f"sku-{draw.randrange(5000)}", draw.randint(1, 9)
    match draw.randrange(3):
        case 0:
            price = round(draw.lognormvariate(3, 1), 2)
            return "ordered", {"sku": sku, "qty": qty, "price": price, "tags": ["web", "gift"]}
        case 1:
            return "picked", {"sku": sku, "qty": qty, "zone": draw.choice("ABCDÉ")}
        case _:
            return "shipped", {"carrier": {"name": f"carrier-{draw.randrange(12)}", "days": qty}}


def lines(events: int) -> Iterator[str]:
    draw = random.Random(0)
    customers = max(1, events // EVENTS_PER_CUSTOMER)
    for seq in range(events):
        kind, attrs = payload(draw)
        event = {
            "seq": seq,
            "type": kind,
            "timestamp": START + seq / 4,
            "refs": {"order_id": f"o-{seq // 5}", "customer_id": f"c-{draw.randrange(customers)}"},
            "attrs": attrs,
        }
        yield json.dumps(event, separators=(",", ":")) + "\n"


def generate(folder: Path, events: int) -> Path:
    """Write the file, unless it is there already."""
    path = folder / f"shop-log-{events}.jsonl"
    if path.exists():
        return path
    partial = path.with_suffix(".partial")
    with partial.open("w", encoding="utf-8") as file:
        file.writelines(lines(events))
    return partial.rename(path)


def write_spec(path: Path, data: Path) -> Path:
    spec = {"entity": ENTITY, "sources": [{"name": "log", "path": str(data), **SOURCE}]}
    path.write_text(json.dumps(spec, indent=2))
    return path
