"""Write the bank example's CSV files. Everything in them is invented, from a fixed seed.

Usage: python generate.py [FOLDER]
"""

import csv
import random
import sys
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

Row = dict[str, str]

ACCOUNTS = 40
START = datetime(2024, 1, 1)
DAYS = 91
# A merchant's typical price, and the memo of its payments.
MERCHANTS = {
    "Corner Grocer": (28.0, "weekly shop"),
    "Café Lumen": (4.5, "coffee"),
    "Metro Transit": (2.8, "travel card top-up"),
    "Page & Quill": (17.0, "books, stationery"),
    "Northside Fuel": (52.0, ""),
    "Elm Pharmacy": (11.0, ""),
}


def moment(rng: random.Random) -> datetime:
    return START + timedelta(days=rng.randrange(DAYS), seconds=rng.randrange(7 * 3600, 22 * 3600))


def account(rng: random.Random, account_id: str) -> Row:
    return {
        "account_id": account_id,
        "plan": rng.choice(["basic", "basic", "plus", "student"]),
        "age": str(rng.randint(18, 79)) if rng.random() < 0.95 else "",
        "opened": f"{START - timedelta(days=rng.randint(30, 3000)):%Y-%m-%d}",
    }


def payments(rng: random.Random, account_id: str) -> Iterator[Row]:
    salary = rng.randrange(1400, 3600, 50)
    moves = [(datetime(2024, month, 25, 6), "Payroll", salary * 1.0, "salary") for month in (1, 2)]
    for _ in range(rng.randint(3, 14)):
        merchant = rng.choice(list(MERCHANTS))
        price, memo = MERCHANTS[merchant]
        moves.append((moment(rng), merchant, -round(price * rng.uniform(0.5, 2), 2), memo))
    balance = float(rng.randrange(0, 900))
    for time, merchant, amount, memo in sorted(moves):
        balance += amount
        yield {
            "account_id": account_id,
            "booked_at": str(time),
            "merchant": merchant,
            "amount": f"{amount:.2f}",
            "balance": f"{balance:.2f}",
            "memo": memo,
        }


def logins(rng: random.Random, account_id: str) -> Iterator[Row]:
    for _ in range(rng.randint(0, 6)):
        yield {
            "account_id": account_id,
            "at": str(moment(rng)),
            "device": rng.choice(["phone", "phone", "laptop", "tablet"]),
            "outcome": "ok" if rng.random() < 0.9 else "wrong password",
        }


def write(path: Path, rows: list[Row], order: str) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(sorted(rows, key=lambda row: row[order]))


def main(folder: Path) -> None:
    rng = random.Random(0)
    ids = [f"A{1001 + i}" for i in range(ACCOUNTS)]
    write(folder / "accounts.csv", [account(rng, i) for i in ids], "account_id")
    write(folder / "payments.csv", [row for i in ids for row in payments(rng, i)], "booked_at")
    write(folder / "logins.csv", [row for i in ids for row in logins(rng, i)], "at")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
