"""Write the invented tables that evtok's guides use, into the working folder.

Usage: python sample_data.py bank | july | hospital | shop

It needs only Python, and writes the same rows every time.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from random import Random

Row = Sequence[object]


def write(path: str, header: str, rows: Iterable[Row]) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def later(time: datetime, days: float) -> datetime:
    return time + timedelta(minutes=round(days * 24 * 60))


ACCOUNTS = range(1000, 1800)
PAYMENT = "account_id booked_at merchant channel amount"
PRICES = {"Grocer": 40, "Cafe": 5, "Fuel": 60, "Bookshop": 20, "Betting": 30, "Late fee": 15}


def strain_of(account: int) -> float:
    """From 0 to 1: how short of money an account is. No table states it, but it shapes them all."""
    return Random(account).random() ** 2


def month_of_payments(account: int, month: int, prices: dict[str, int]) -> list[Row]:
    draw, first, strain = (
        Random(account * 100 + month),
        datetime(2024, month, 1),
        strain_of(account),
    )
    salary = round(draw.gauss(2400 - 600 * strain, 300), 2)
    rows: list[Row] = [(account, later(first, 0.25), "Salary", "transfer", salary)]
    odds = {"Grocer": 4, "Bookshop": 2 - 2 * strain, "Betting": 3 * strain, "Late fee": 2 * strain}
    for merchant in draw.choices(list(prices), [odds.get(name, 2) for name in prices], k=6):
        channel = "debit" if merchant == "Late fee" else draw.choice(["card", "card", "online"])
        amount = -round(prices[merchant] * draw.lognormvariate(0, 0.4), 2)
        rows.append((account, later(first, draw.uniform(0.3, 28)), merchant, channel, amount))
    return rows


def bank() -> None:
    """Six months of payments. Some accounts default after 1 May, and then pay a collector."""
    draw = Random(0)
    months: defaultdict[int, list[Row]] = defaultdict(list)
    accounts: list[Row] = []
    labels: list[Row] = []
    for account in ACCOUNTS:
        defaults = draw.random() < strain_of(account) ** 2
        opened = date(2023, 12, 1) - timedelta(days=draw.randrange(3000))
        plan, status = draw.choice(["basic", "plus"]), "closed" if defaults else "open"
        accounts.append((account, plan, draw.randint(18, 80), opened, status))
        labels.append((account, "2024-05-01", int(defaults)))
        for month in range(1, 7):
            months[month] += month_of_payments(account, month, PRICES)
        if defaults:
            time = later(datetime(2024, 6, 1), draw.uniform(1, 28))
            months[6].append((account, time, "Collector", "debit", -100))
    write("accounts.csv", "account_id plan age opened status", accounts)
    write("defaults.csv", "account_id prediction_time label", labels)
    for month, rows in months.items():
        write(f"payments/2024-{month:02}.csv", PAYMENT, sorted(rows, key=lambda row: str(row[1])))


def july() -> None:
    """The bank's next month, in which a new merchant opens."""
    prices = PRICES | {"Scooters": 8}
    rows = [row for account in ACCOUNTS for row in month_of_payments(account, 7, prices)]
    write("payments/2024-07.csv", PAYMENT, sorted(rows, key=lambda row: str(row[1])))


def hospital() -> None:
    """Four years of stays. Patients with heart failure, whose codes start I50, come back soon."""
    draw, end = Random(0), datetime(2024, 1, 1)
    patients: list[Row] = []
    stays: list[Row] = []
    diagnoses: list[Row] = []
    labs: list[Row] = []
    labels: list[Row] = []
    for patient in range(1, 401):
        born = date(1930, 1, 1) + timedelta(days=draw.randrange(20_000))
        patients.append((patient, draw.choice("FM"), born))
        admitted, risk = later(datetime(2020, 1, 1), draw.uniform(0, 200)), draw.uniform(0.1, 0.5)
        while (discharged := later(admitted, draw.uniform(2, 6))) < end:
            stay, failing = len(stays) + 1, draw.random() < risk
            kind = draw.choice(["emergency", "planned"])
            stays.append((stay, patient, admitted, discharged, kind, draw.choice(["home", "care"])))
            family = "I50" if failing else draw.choice(["E11", "J18", "K35"])
            diagnoses.append((stay, f"{family}.{int(draw.expovariate(1)):d}"))
            test, usual = draw.choice([("creatinine", 1.6 if failing else 1), ("sodium", 140)])
            value = round(draw.gauss(usual, usual**0.5 / 4), 1)
            labs.append((patient, later(admitted, 0.1), later(admitted, 0.3), test, value))
            soon = draw.random() < (0.7 if failing else 0.08)
            admitted = later(discharged, draw.uniform(3, 28) if soon else draw.uniform(40, 400))
            if datetime(2023, 1, 1) < discharged < later(end, -40):
                labels.append((patient, discharged, int(soon)))
    write("patients.csv", "patient_id sex born", patients)
    write("stays.csv", "stay_id patient_id admitted discharged kind sent_to", stays)
    write("diagnoses.csv", "stay_id icd", diagnoses)
    write("labs.csv", "patient_id taken reported test value", labs)
    write("readmissions.csv", "patient_id prediction_time label", labels)


def shop() -> None:
    """Clicks on 200 items. A user mostly stays on one shelf, and moves along it."""
    draw, shelves = Random(0), ["book", "game", "lamp", "mug", "plant", "shoe", "tent", "tool"]
    rows: list[Row] = []
    for user in range(1, 1001):
        time, shelf, place = later(datetime(2024, 3, 1), draw.uniform(0, 30)), "", 0
        for _ in range(draw.randint(5, 25)):
            if not shelf or draw.random() < 0.25:
                shelf, place = draw.choice(shelves), int(draw.expovariate(0.2))
            place = (place + draw.randint(1, 4)) % 25
            time = later(time, draw.choice([0.002, 0.01, 1.5]))
            rows.append((user, time, f"{shelf}-{place}", "click"))
            if draw.random() < 0.2:
                rows.append((user, time, f"{draw.choice(shelves)}-0", "advert shown"))
    write("clicks.csv", "user_id at item action", sorted(rows, key=lambda row: str(row[1])))


if __name__ == "__main__":
    writers = {writer.__name__: writer for writer in (bank, july, hospital, shop)}
    if len(sys.argv) != 2 or sys.argv[1] not in writers:
        sys.exit(f"usage: python sample_data.py {' | '.join(writers)}")
    writers[sys.argv[1]]()
