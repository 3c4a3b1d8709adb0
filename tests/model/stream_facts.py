"""Long and wide tables as histories of facts. Times are datetimes in UTC."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Fact:
    kind: str
    text: str | None = None
    number: float | None = None
    word: str | None = None
    declared: bool = False  # Its column holds concepts, however many there are.


@dataclass
class Event:
    time: datetime | None
    facts: list


@dataclass
class History:
    profile: list = field(default_factory=list)  # One event, or none.
    rows: list = field(default_factory=list)
    birth: datetime | None = None
    birth_is_row: bool = False

    @property
    def events(self):
        return self.profile + self.rows


def long_fact(source, row):
    cells = {part: row[column] for part, column in source["long"].items()}
    number = cells.get("number")
    word = cells.get("word") if number is None else None
    kind = cells.get("class", source["name"]) or ""
    return Fact(kind, cells.get("text"), number, word, declared="text" not in cells)


def wide_facts(source, row):
    for name in source.get("categorical", []):
        if row[name]:
            yield Fact(name, row[name], declared=True)
    for entry in source.get("numeric", []):
        name, by = (entry, None) if isinstance(entry, str) else (entry["column"], row[entry["by"]])
        if row[name] is not None:
            yield Fact(name, by, row[name], declared=True)
    for name in source.get("text", []):
        if row[name]:
            yield Fact(name, row[name])


def is_static(source, fact, compat):
    """Whether a long source keeps this fact if it has no time."""
    rule = source.get("static", compat or "time" not in source)
    if isinstance(rule, bool):
        return rule
    return fact.kind in rule or ("class" not in source["long"] and fact.text in rule)


def add_row(history, source, row, compat):
    time = row[source["time"]] if "time" in source else None
    if "long" in source:
        fact = long_fact(source, row)
        if time or is_static(source, fact, compat):
            history.rows.append(Event(time, [fact]))
    elif source.get("profile"):
        history.profile = [Event(None, list(wide_facts(source, row)))]
        history.birth = row.get(source.get("birth"))
    elif time:
        history.rows.append(Event(time, list(wide_facts(source, row))))


def settle(history):
    """Put the rows in order, and empty the birth rows."""
    history.rows.sort(key=lambda event: (1, event.time) if event.time else (0,))
    for event in history.rows:
        if [(fact.kind, fact.text) for fact in event.facts] == [("demographic", "birth_date")]:
            event.facts = []
            if not history.birth:
                history.birth, history.birth_is_row = event.time, True
    return history


def histories_of(spec, tables):
    found = defaultdict(History)
    compat = spec.get("tokenizer", {}).get("compat", False)
    for source in spec["sources"]:
        for row in tables[source["name"]]:
            add_row(found[str(row[spec["entity"]])], source, row, compat)
    return {entity: settle(history) for entity, history in found.items() if history.rows}
