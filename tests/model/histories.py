"""Grouping rows into histories, and accounting for every row."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

from tests.model import times
from tests.model.cells import is_bad_number, time_of, value_of
from tests.model.ids import hash_of
from tests.model.shaping import Row, shape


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
    own_events: int = 0  # Under splits in time: those in its split's own period.


@dataclass
class Account:
    rows_read: int = 0
    rows_kept: int = 0
    left_out: Counter = field(default_factory=Counter)
    cells: Counter = field(default_factory=Counter)  # By (column, what happened).


def event_sources(spec):
    return [source for source in spec["sources"] if not source.get("profile")]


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


def read_record(spec, source, row, account, moved):
    """The row as a record, or None after counting why it is left out."""
    record = Record(source, row)
    until = times.until_of(spec)
    zone = source.get("timezone", spec.get("timezone"))
    rules = source.get("time_format"), zone
    if not source.get("profile"):
        record.time = time_of(row[source["time"]], *rules, *moved.values())
        if record.time is None or record.time > until:
            account.left_out["no_time" if record.time is None else "after_until"] += 1
            return None
    milestones = {
        column: time_of(row[column], *rules, moved[column])
        for column in source.get("milestones", [])
    }
    for column in number_columns(source):
        if is_bad_number(row[column]):
            account.cells[column, "bad_number"] += 1
    for column, time in milestones.items():
        if time is not None and time > until:
            account.cells[column, "after_until"] += 1
            time = None
        record.milestones[column] = time
    return record


def read_source(spec, source, tables, histories, moved):
    account = Account(rows_read=len(tables[source["name"]]))
    entity_column = source.get("entity") or spec["entity"]
    for row in shape(source, entity_column, tables, account):
        entity = row.as_id(entity_column)
        if entity in (None, "NULL", "null", "\\N", "NaN", "<NA>", "#N/A"):
            account.left_out["no_entity"] += 1
            continue
        try:
            record = read_record(spec, source, row, account, moved)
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


def min_events_of(spec):
    return spec.get("min_events", 1 if event_sources(spec) else 0)


def as_of(history, until):
    profile = history.profile
    if profile:
        known = {
            name: time for name, time in profile.milestones.items() if time is None or time <= until
        }
        profile = replace(profile, milestones=dict.fromkeys(profile.milestones) | known)
    events = [event for event in history.events if event.time <= until]
    return replace(history, profile=profile, events=events)


def by_time(spec, history):
    start = -math.inf
    for split, end in times.ends_of_splits(spec).items():
        part = as_of(history, end)
        if len(part.events) >= min_events_of(spec):
            yield replace(part, split=split, own_events=sum(e.time > start for e in part.events))
        start = end


def by_last(spec, history):
    if not history.events:
        yield history
    later = 0
    for split, count in [*reversed(times.held_out(spec).items()), ("train", math.inf)]:
        if events := history.events[: max(len(history.events) - later, 0)]:
            part = as_of(history, events[-1].time) if later else history
            yield replace(part, split=split, events=events, own_events=min(count, len(events)))
        later += count


def parts_of(spec, history):
    """The entity's history in each split that has one, before `max_events`."""
    if not history.split or len(history.events) < min_events_of(spec):
        return []
    divide = {"time": by_time, "last": by_last}.get(times.split_by(spec))
    return list(filter(records_of, divide(spec, history))) if divide else [history]


def shortened(spec, history):
    events = history.events[-spec.get("max_events", 0) :]
    return replace(history, events=events, own_events=min(history.own_events, len(events)))


def read_all(spec, tables, moved):
    """Whole histories, in the order of the dataset, and an account for each source by name."""
    histories = {}
    accounts = {
        source["name"]: read_source(spec, source, tables, histories, moved[source["name"]])
        for source in spec["sources"]
    }
    split_of = times.splitter(spec, tables)
    for history in histories.values():
        history.split = split_of(history.entity)
        # The sort is stable, and events arrived by source and then by row.
        history.events.sort(key=lambda event: event.time)
    return sorted(
        histories.values(), key=lambda each: (hash_of(each.entity), each.entity)
    ), accounts


def group(spec, whole, accounts):
    """The histories that are written. Each row is counted once, however many of them hold it."""
    kept = []
    for history in whole:
        parts = [shortened(spec, part) for part in parts_of(spec, history)]
        written = {id(record.cells) for part in parts for record in records_of(part)}
        reason = "max_events" if parts else "min_events" if history.split else "no_split"
        for record in records_of(history):
            account = accounts[record.source["name"]]
            if id(record.cells) in written:
                account.rows_kept += 1
            else:
                account.left_out[reason] += 1
        kept += parts
    return kept


def training_histories(spec, whole):
    """What fitting sees. `min_events` and `max_events` know nothing after its cut-off."""
    until = times.fit_until_of(spec)
    if times.split_by(spec) != "last":
        whole = [as_of(history, until) for history in whole]
    parts = [part for history in whole for part in parts_of(spec, history)]
    return [shortened(spec, as_of(part, until)) for part in parts if part.split == "train"]
