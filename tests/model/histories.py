"""Grouping rows into histories, and accounting for every row."""

import math
from collections import Counter
from dataclasses import dataclass, field

from tests.model.cells import is_bad_number, is_missing, time_of
from tests.model.ids import hash_of, id_of, split_of


@dataclass
class Record:
    """A row that was read: an event, or a profile with its milestones."""

    source: dict
    cells: dict
    time: int | None = None
    milestones: dict = field(default_factory=dict)


@dataclass
class History:
    entity: str
    split: str
    profile: Record | None = None
    events: list = field(default_factory=list)


@dataclass
class Account:
    rows_read: int = 0
    rows_kept: int = 0
    left_out: Counter = field(default_factory=Counter)
    cells: Counter = field(default_factory=Counter)  # By (column, what happened).


def event_sources(spec):
    return [source for source in spec["sources"] if not source.get("profile")]


def cut_off(spec, key):
    return time_of(spec[key]) if key in spec else math.inf


def number_columns(source):
    return list(dict.fromkeys(source.get("numeric", []) + source.get("signed", [])))


def read_record(source, row, until, account):
    """The row as a record, or None after counting why it is left out."""
    record = Record(source, row)
    pattern = source.get("time_format")
    if not source.get("profile"):
        record.time = time_of(row[source["time"]], pattern)
        if record.time is None or record.time > until:
            account.left_out["no_time" if record.time is None else "after_until"] += 1
            return None
    for column in number_columns(source):
        if is_bad_number(row[column]):
            account.cells[column, "bad_number"] += 1
    for column in source.get("milestones", []):
        time = time_of(row[column], pattern)
        if time is not None and time > until:
            account.cells[column, "after_until"] += 1
            time = None
        record.milestones[column] = time
    return record


def read_source(spec, source, rows, histories):
    account = Account(rows_read=len(rows))
    until = cut_off(spec, "until")
    entity_column = source.get("entity") or spec["entity"]
    for row in rows:
        if is_missing(row[entity_column]):
            account.left_out["no_entity"] += 1
            continue
        record = read_record(source, row, until, account)
        if record is None:
            continue
        entity = id_of(row[entity_column])
        if entity not in histories:
            histories[entity] = History(entity, split_of(entity, spec))
        if source.get("profile"):
            histories[entity].profile = record
        else:
            histories[entity].events.append(record)
    return account


def records_of(history):
    return ([history.profile] if history.profile else []) + history.events


def apply_limits(spec, history, accounts):
    """Order and shorten the history, and say whether it stays."""
    if len(history.events) < spec.get("min_events", 1 if event_sources(spec) else 0):
        for record in records_of(history):
            accounts[record.source["name"]].left_out["min_events"] += 1
        return False
    # The sort is stable, and events arrived by source and then by row.
    history.events.sort(key=lambda event: event.time)
    while len(history.events) > spec.get("max_events", math.inf):
        accounts[history.events.pop(0).source["name"]].left_out["max_events"] += 1
    for record in records_of(history):
        accounts[record.source["name"]].rows_kept += 1
    return True


def group(spec, tables):
    """The histories in the order of the dataset, and an account for each source by name."""
    histories = {}
    accounts = {
        source["name"]: read_source(spec, source, tables[source["name"]], histories)
        for source in spec["sources"]
    }
    kept = [history for history in histories.values() if apply_limits(spec, history, accounts)]
    kept.sort(key=lambda history: (hash_of(history.entity), history.entity))
    return kept, accounts
