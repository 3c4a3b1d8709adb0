"""Which columns of a table a spec can read, so that no others are computed or converted.

The library binds the names. To keep a column too many does no harm, so doubt keeps it.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

DEFAULT_ENTITY = "entity_id"
# A source with one of these has runs, and no entity column.
EVENT_KEYS = ("run", "type", "cause", "references", "attributes")
NO_COLUMNS = ("const", "split", "list")  # Keys whose values name no column.
ROLE_KEYS = (
    "entity",
    "time",
    "categorical",
    "numeric",
    "signed",
    "text",
    "milestones",
    "birth",
    "long",
    "explode",
    "unique",
    "type",
    "seq",
    "cause",
    "references",
    "attributes",
)


@dataclass(frozen=True)
class Wanted:
    """Names as a spec has them. With no `required` ones, every column is wanted."""

    required: frozenset[str] = frozenset()
    optional: frozenset[str] = frozenset()  # These may be new columns instead of the table's.

    def __or__(self, other: "Wanted") -> "Wanted":
        return Wanted(self.required | other.required, self.optional | other.optional)

    def among(self, columns: Iterable[str]) -> tuple[set[str], bool]:
        """The columns that the names can mean, and whether each required name has one."""
        present = set(columns)
        if not self.required:
            return present, True
        found, complete = set(), True
        for name in self.required | self.optional:
            meant = {name} if name in present else _loosely_named(name, present)
            found |= meant
            complete &= bool(meant) or name not in self.required
        return found, complete


def _fold(name: str) -> str:
    return name.strip().lower()


def _loosely_named(name: str, columns: set[str]) -> set[str]:
    """Those that have the name in another case, or that a dotted name reaches into."""
    heads = {name} | {name[: mark.start()] for mark in re.finditer(r"[.\[]", name)}
    folded = set(map(_fold, heads))
    return {column for column in columns if _fold(column) in folded}


def _names(value: Any) -> Iterator[str]:
    """In a role, an expression or a side of a lookup."""
    if isinstance(value, Mapping):
        yield from _names([item for key, item in value.items() if key not in NO_COLUMNS])
    elif isinstance(value, list):
        for item in value:
            yield from _names(item)
    elif value is not None:
        yield str(value)


def _names_path(expression: Any) -> bool:
    if isinstance(expression, Mapping):
        return "path" in expression or _names_path(list(expression.values()))
    return isinstance(expression, list) and any(map(_names_path, expression))


def _own_side(pairs: Any) -> set[str]:
    return set(pairs) if isinstance(pairs, Mapping) else set(_names(pairs))


def _tables_side(pairs: Any) -> set[str]:
    return set(_names(list(pairs.values()) if isinstance(pairs, Mapping) else pairs))


def lookups_of(source: Mapping[str, Any]) -> list[Any]:
    given = source.get("lookup")
    entries = given if isinstance(given, list) else [given]
    return [entry for entry in entries if isinstance(entry, Mapping)]


def parents_of(spec: Mapping[str, Any]) -> Any:
    """The option `parents`, or None."""
    options = spec.get("tokenizer")
    return options.get("parents") if isinstance(options, Mapping) else None


def _entity_of(source: Mapping[str, Any], spec: Mapping[str, Any]) -> Any:
    if (
        spec.get("scheme") == "features"
        or spec.get("views")
        or any(source.get(key) for key in EVENT_KEYS)
    ):
        return None if source.get("run") == "file" else source.get("run")
    return source.get("entity") or spec.get("entity") or DEFAULT_ENTITY


def _key_of_splits(spec: Mapping[str, Any]) -> Any:
    if any(source.get("run") for source in spec["sources"]):
        return "run_id"
    first = [source.get("entity") for source in spec["sources"][:1]]
    return next(filter(None, [spec.get("entity"), *first]), DEFAULT_ENTITY)


def _of_source(source: Mapping[str, Any], entity: Any) -> Wanted:
    if source.get("format") == "meds":
        return Wanted()
    roles = {**source, "entity": entity}
    used = set(_names([roles.get(key) for key in ROLE_KEYS])) | _own_side(source.get("where"))
    taken: set[str] = set()
    for lookup in lookups_of(source):
        used |= _own_side(lookup.get("key"))
        taken |= _own_side(lookup.get("take"))

    entries = source["columns"] if isinstance(source.get("columns"), Mapping) else {}
    # A table has no path, so it must hold the columns that files take from theirs.
    new = {name: entry for name, entry in entries.items() if not _names_path(entry)}
    parts: set[str] = set()
    pending = used & new.keys()
    while pending:
        further = set(_names(new[pending.pop()])) - parts
        parts |= further
        pending |= further & new.keys()
    required = (used | parts) - new.keys() - taken
    return Wanted(frozenset(required), frozenset(taken | (parts & new.keys())))


def _of_lookup(table: Mapping[str, Any], keys: Any, takes: Any) -> Wanted:
    names = _tables_side(keys) | _tables_side(takes) | _own_side(table.get("where"))
    return Wanted(frozenset(names | set(_names(table.get("explode")))))


def wanted_by_table(spec: Mapping[str, Any]) -> dict[str, Wanted]:
    """For each source, lookup and table of splits that has a name, in a spec of JSON's types."""
    uses = []
    for source in spec["sources"]:
        uses.append((source, _of_source(source, _entity_of(source, spec))))
        for lookup in lookups_of(source):
            uses.append((lookup, _of_lookup(lookup, lookup.get("key"), lookup.get("take"))))
    if isinstance(splits := spec.get("splits"), Mapping):
        entity = splits.get("entity") or _key_of_splits(spec)
        uses.append((splits, _of_lookup(splits, entity, splits.get("column") or "split")))
    if isinstance(parents := parents_of(spec), Mapping):
        code, parent = parents.get("code") or "code", parents.get("parent") or "parent_codes"
        uses.append((parents, _of_lookup(parents, code, parent)))

    wanted: dict[str, Wanted] = {}
    for table, columns in uses:
        if table.get("name") is not None:
            name = str(table["name"])
            wanted[name] = wanted.get(name, Wanted()) | columns
    return wanted
