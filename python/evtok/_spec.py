"""Specs that are dicts: their JSON for the C library, and the tables that they hold."""

import datetime
import decimal
import json
import numbers
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from evtok import _core
from evtok._columns import Wanted, lookups_of, parents_of, wanted_by_table
from evtok.errors import SpecError


def plain(value: Any) -> Any:
    """The same value in the types of JSON."""
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
        return f"{int(seconds) if seconds.is_integer() else seconds}s"
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.tzinfo | decimal.Decimal | uuid.UUID):
        return str(value)
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=str)
    if getattr(getattr(value, "dtype", None), "kind", None) == "M" and not value.shape:
        return str(value)  # A numpy.datetime64, whose tolist() may be a bare number.
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Sequence) and not isinstance(value, bytes):
        return [plain(item) for item in value]
    raise SpecError(
        f"a spec cannot hold a value of type {type(value).__name__}; a table goes under `data`"
    )


def parse(spec: Mapping[str, Any]) -> "_core.SpecHandle":
    return _core.spec_parse(os.fsencode(json.dumps(plain(spec), ensure_ascii=False)))


@dataclass(frozen=True)
class HeldTable:
    """The `data` of a source, of a lookup, of the splits or of the parents."""

    name: str
    data: Any
    columns: Wanted = field(default_factory=Wanted)


def _free_name(stem: str, taken: set[str]) -> str:
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name


def _locate(entry: Any, uri_of: Callable[[str], str]) -> Any:
    if isinstance(entry, str):
        return uri_of(entry)
    return [_locate(item, uri_of) for item in entry] if isinstance(entry, list) else entry


def _copy(entries: Any) -> Any:
    if isinstance(entries, list | tuple):
        return list(map(_copy, entries))
    return dict(entries) if isinstance(entries, Mapping) else entries


def _entries(spec: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Whatever can hold a table, and the name that it has by default."""
    for source in spec["sources"]:
        yield source, "profile" if source.get("profile") else "events"
        for lookup in lookups_of(source):
            yield lookup, "lookup"
    splits = spec.get("splits")
    # A number is the share of a split that happens to be called `data`.
    if isinstance(splits, dict) and not isinstance(splits.get("data"), numbers.Number):
        yield splits, "splits"
    if isinstance(parents := parents_of(spec), dict):
        yield parents, "parents"


def _take_tables(spec: dict[str, Any], uri_of: Callable[[str], str]) -> dict[str, Any]:
    taken = {str(entry["name"]) for entry, _ in _entries(spec) if "name" in entry}
    tables: dict[str, Any] = {}
    for entry, stem in _entries(spec):
        data = entry.pop("data", None)
        if data is None:
            if "path" in entry:
                entry["path"] = _locate(plain(entry["path"]), uri_of)
            continue
        if entry.get("name") is None:
            entry["name"] = _free_name(stem, taken)
        name = entry["name"] = str(entry["name"])
        if entry.pop("path", None) is not None:
            raise SpecError(f"'{name}' has both `data` and `path`; give one of them")
        if tables.setdefault(name, data) is not data:
            raise SpecError(f"two tables are called '{name}'; give each its own 'name'")
    return tables


def with_paths(bare: dict[str, Any], paths: Mapping[str, str]) -> dict[str, Any]:
    """A copy of what split() gave, in which the tables with these names are files."""
    spec: dict[str, Any] = plain(bare)
    for entry, _ in _entries(spec):
        if entry.get("path") is None and entry.get("name") in paths:
            entry["path"] = paths[entry["name"]]
    return spec


def split(
    spec: Mapping[str, Any], uri_of: Callable[[str], str]
) -> tuple[dict[str, Any], list[HeldTable]]:
    """A copy of the spec without its tables, and those. Other faults are the library's to find."""
    given = spec.get("sources")
    if not isinstance(given, list | tuple) or not all(isinstance(s, Mapping) for s in given):
        return dict(spec), []
    bare = {key: _copy(value) for key, value in spec.items()}
    for source in bare["sources"]:
        if "lookup" in source:
            source["lookup"] = _copy(source["lookup"])
    parents = parents_of(bare)
    if isinstance(parents, os.PathLike | list | str) and parents != "pieces":
        parents = {"path": parents}
    if parents is not None:
        bare["tokenizer"]["parents"] = _copy(parents)
    tables = _take_tables(bare, uri_of)
    bare = plain(bare)
    wanted = wanted_by_table(bare)
    return bare, [HeldTable(name, data, wanted[name]) for name, data in tables.items()]
