"""Grouping rows into histories, and accounting for every row."""

import math
from collections import Counter
from dataclasses import dataclass, field

from tests.model.cells import is_bad_number, time_of, value_of
from tests.model.ids import hash_of, split_of
from tests.model.shaping import Row, listed_splits, shape


@dataclass
class Record:
    """A row that was read: an event, or a profile with its milestones."""

    source: dict
    cells: Row
    time: int | None = None
    milestones: dict = field(default_factory=dict)


@dataclass
class History:
    entity: str
    split: str | None = None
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
    return time_of(spec[key], zone=spec.get("timezone")) if key in spec else math.inf


def columns_of(source, role):
    return [item["column"] if isinstance(item, dict) else item for item in source.get(role, [])]


def number_columns(source):
    return list(dict.fromkeys(columns_of(source, "numeric") + columns_of(source, "signed")))


def group_of(record, column):
    """The value of the column that a number goes `by`, or None if it has none."""
    for item in record.source.get("numeric", []) + record.source.get("signed", []):
        if isinstance(item, dict) and item["column"] == column:
            return value_of(record.cells[item["by"]])
    return None


def read_record(spec, source, row, account):
    """The row as a record, or None after counting why it is left out."""
    record = Record(source, row)
    until = cut_off(spec, "until")
    zone = source.get("timezone", spec.get("timezone"))
    rules = source.get("time_format"), zone, source.get("date_at", "start")
    if not source.get("profile"):
        record.time = time_of(row[source["time"]], *rules)
        if record.time is None or record.time > until:
            account.left_out["no_time" if record.time is None else "after_until"] += 1
            return None
    milestones = {column: time_of(row[column], *rules) for column in source.get("milestones", [])}
    for column in number_columns(source):
        if is_bad_number(row[column]):
            account.cells[column, "bad_number"] += 1
    for column, time in milestones.items():
        if time is not None and time > until:
            account.cells[column, "after_until"] += 1
            time = None
        record.milestones[column] = time
    return record


def read_source(spec, source, tables, histories):
    account = Account(rows_read=len(tables[source["name"]]))
    entity_column = source.get("entity") or spec["entity"]
    for row in shape(source, entity_column, tables, account):
        entity = row.as_id(entity_column)
        if entity in (None, "NULL", "null", "\\N", "NaN", "<NA>", "#N/A"):
            account.left_out["no_entity"] += 1
            continue
        try:
            record = read_record(spec, source, row, account)
        except ValueError:
            if source.get("on_invalid") != "skip":
                raise
            account.left_out["invalid"] += 1
            continue
        if record is None:
            continue
        if entity not in histories:
            histories[entity] = History(entity)
        if source.get("profile"):
            histories[entity].profile = record
        else:
            histories[entity].events.append(record)
    return account


def records_of(history):
    return ([history.profile] if history.profile else []) + history.events


def apply_limits(spec, history, accounts):
    """Order and shorten the history, and say whether it stays."""
    too_short = len(history.events) < spec.get("min_events", 1 if event_sources(spec) else 0)
    if not history.split or too_short:
        reason = "min_events" if history.split else "no_split"
        for record in records_of(history):
            accounts[record.source["name"]].left_out[reason] += 1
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
        source["name"]: read_source(spec, source, tables, histories) for source in spec["sources"]
    }
    listed = listed_splits(spec, tables)
    for entity, history in histories.items():
        history.split = split_of(entity, spec) if listed is None else listed.get(entity)
    kept = [history for history in histories.values() if apply_limits(spec, history, accounts)]
    kept.sort(key=lambda history: (hash_of(history.entity), history.entity))
    return kept, accounts
