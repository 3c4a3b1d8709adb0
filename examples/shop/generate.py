"""Invent the event logs of small shops, one JSON Lines file for each world.

Usage: python generate.py [FOLDER] [--worlds N] [--events N] [--first N]
"""

import argparse
import heapq
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HOUR = 3600
EVENTS_PER_CUSTOMER = 25
CARRIERS = ["post", "courier", "freight"]

Event = dict[str, Any]


class World:
    """Each event may cause later ones, which wait in a queue by their time."""

    def __init__(self, seed: int, events: int) -> None:
        self.draw = random.Random(seed)
        self.customers = max(1, events // EVENTS_PER_CUSTOMER)
        self.queue: list[tuple[float, int, Event]] = []
        self.planned = 0
        self.orders = 0
        self.plan("placed", after=None, mean_delay=1)

    def plan(self, kind: str, after: Event | None, mean_delay: float, **refs: str) -> None:
        start = after["timestamp"] if after else 0.0
        time = round(start + self.draw.expovariate(1 / mean_delay), 3)
        caused = after is not None and kind != "placed"
        event = {
            "type": kind,
            "timestamp": time,
            "causation_seq": after["seq"] if after and caused else None,
            "refs": refs,
        }
        self.planned += 1
        heapq.heappush(self.queue, (time, self.planned, event))

    def placed(self, event: Event) -> dict[str, Any]:
        self.orders += 1
        customer = f"customer-{self.draw.randrange(self.customers)}"
        event["refs"] = {"order_id": f"order-{self.orders}", "customer_id": customer}
        self.plan("placed", event, 6 * HOUR)
        self.plan("paid", event, 300, **event["refs"])
        skus = [f"sku-{self.draw.randrange(40)}" for _ in range(self.draw.randint(1, 3))]
        return {"skus": skus, "gift": self.draw.random() < 0.1}

    def paid(self, event: Event) -> dict[str, Any]:
        accepted = self.draw.random() < 0.95
        if accepted:
            self.plan("picked", event, 2 * HOUR, order_id=event["refs"]["order_id"])
        return {"amount": round(self.draw.lognormvariate(3, 1), 2), "accepted": accepted}

    def picked(self, event: Event) -> dict[str, Any]:
        shipment = f"shipment-{event['seq']}"
        self.plan("shipped", event, 5 * HOUR, **event["refs"], shipment_id=shipment)
        return {"qty": self.draw.randint(1, 9), "zone": self.draw.choice("ABCD")}

    def shipped(self, event: Event) -> dict[str, Any]:
        self.plan("delivered", event, 30 * HOUR, **event["refs"])
        return {"carrier": {"name": self.draw.choice(CARRIERS), "days": self.draw.randint(1, 4)}}

    def delivered(self, _: Event) -> dict[str, Any]:
        return {}

    def events(self, count: int) -> Iterator[Event]:
        for seq in range(count):
            event = {"seq": seq, **heapq.heappop(self.queue)[2]}
            event["attrs"] = getattr(self, event["type"])(event)
            yield event


def write_world(folder: Path, number: int, events: int) -> None:
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with (folder / f"world-{number}.jsonl").open("w", encoding="utf-8") as file:
        file.writelines(encode(event) + "\n" for event in World(number, events).events(events))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "worlds")
    parser.add_argument("--worlds", type=int, default=6)
    parser.add_argument("--events", type=int, default=60, help="in each world")
    parser.add_argument("--first", type=int, default=0, help="the first world's number and seed")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for number in range(arguments.first, arguments.first + arguments.worlds):
        write_world(arguments.folder, number, arguments.events)


if __name__ == "__main__":
    main()
