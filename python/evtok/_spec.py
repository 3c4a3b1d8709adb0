"""Specs that are dicts: their JSON for the C library, and the tables that they hold."""

import datetime
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evtok import _core
from evtok.errors import SpecError

COLUMN_KEYS = ("entity", "time", "categorical", "numeric", "signed", "text", "milestones")


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _words(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _words(item)


def declared_columns(source: Mapping[str, Any], spec: Mapping[str, Any]) -> frozenset[str]:
    keys = {"entity": spec.get("entity"), **source}
    return frozenset(_words([plain(keys.get(key)) for key in COLUMN_KEYS]))


def plain(value: Any) -> Any:
    """The same value in the types of JSON."""
    if value is None or isinstance(value, str | bool | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.tzinfo):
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
    """The `data` of a source."""

    name: str
    data: Any
    columns: frozenset[str]


def _free_name(source: Mapping[str, Any], taken: set[str]) -> str:
    stem = "profile" if source.get("profile") else "events"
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


def split(
    spec: Mapping[str, Any], uri_of: Callable[[str], str]
) -> tuple[dict[str, Any], list[HeldTable]]:
    """A copy of the spec without its tables, and those. Other faults are the library's to find."""
    given = spec.get("sources")
    if not isinstance(given, list | tuple) or not all(isinstance(s, Mapping) for s in given):
        return dict(spec), []
    sources = [dict(source) for source in given]
    taken = {str(source["name"]) for source in sources if "name" in source}
    tables = []
    for source in sources:
        data = source.pop("data", None)
        if data is not None:
            if source.get("name") is None:
                source["name"] = _free_name(source, taken)
            name = str(source["name"])
            if source.pop("path", None) is not None:
                raise SpecError(f"the source '{name}' has both `data` and `path`; give one of them")
            tables.append(HeldTable(name, data, declared_columns(source, spec)))
        elif "path" in source:
            source["path"] = _locate(plain(source["path"]), uri_of)
    return {**spec, "sources": sources}, tables
