"""The tables that ask for samples (`labels`, `at` and `entities`): their columns."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtok import _batching, _frames
from evtok._label_files import LabelFiles, Roles
from evtok._spec import HeldTable
from evtok.errors import DataError, SpecError

ENTITIES = ("entity_id", "subject_id")
TIMES = ("prediction_time", "time")
MEDS_VALUES = ("boolean_value", "integer_value", "float_value", "categorical_value")
# A text under `entities` is one id, unless it ends as the name of a table does.
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|parquet)(\.(gz|zst|bz2))?$", re.IGNORECASE)


@dataclass(frozen=True)
class Asked:
    """Each table is as the library takes it: entities, any times, and perhaps runs."""

    labels: pa.Table | None = None
    at: pa.Table | None = None
    entities: pa.Table | None = None
    values: NDArray[Any] | None = None  # Of the labels. One more follows, for a spare row.

    def streams(self) -> tuple[object, ...]:
        tables = self.labels, self.at, self.entities
        return tuple(None if table is None else table.__arrow_c_stream__() for table in tables)


def _nouns(option: str) -> str:
    return "rows of `at`" if option == "at" else option


def _table_of(option: str, given: Any, files: LabelFiles, roles: Roles) -> pa.Table:
    if isinstance(given, str | os.PathLike):
        given = [given]
    if not isinstance(given, list | tuple):
        schema, batches = _frames.open_stream(HeldTable(option, given))
        return pa.Table.from_batches(list(batches), schema)
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise TypeError(f"`{option}` must be a table, a path, or a list of one or more paths")
    return files.read(_nouns(option), [os.fspath(path) for path in given], roles)


def _column(option: str, table: pa.Table, names: Sequence[str], role: str) -> str:
    present = [name for name in names if name in table.column_names]
    if not present:
        raise SpecError(
            f"the {_nouns(option)} have no column {' or '.join(map(repr, names))} for the {role}; "
            f"they have {', '.join(table.column_names)}"
            + ("" if option == "entities" else ". Name the right ones with `label_columns`")
        )
    # A MEDS file may have all four kinds of value, three of them empty.
    return next((name for name in present if table[name].null_count < len(table)), present[0])


def _values_of(table: pa.Table, name: str) -> NDArray[Any]:
    if table[name].null_count:
        row = table[name].is_null().index(True)
        raise DataError(f"the table of labels, row {row} (from 0), has no '{name}'; drop the row")
    values = table[name].to_numpy()
    if pa.types.is_decimal(table[name].type):  # As SQL gives them. No tensor holds one.
        values = values.astype(np.float64)
    blank = np.array([""], object) if values.dtype == object else np.zeros(1, values.dtype)
    return np.concatenate([values, blank])


def _with_runs(table: pa.Table, columns: list[str]) -> pa.Table:
    return table.select([*columns, "run_id"] if "run_id" in table.column_names else columns)


def _timed(
    option: str, options: Mapping[str, Any], ids: list[str], files: LabelFiles
) -> tuple[pa.Table, list[str]]:
    """The table of `labels` or of `at`, and the column of each role that it has."""
    roles = {"entity": ids, "prediction time": list(TIMES)}
    if option == "labels":
        roles["label"] = ["label", *MEDS_VALUES]
    if (columns := options.get("label_columns")) is not None:
        if isinstance(columns, str) or len(columns) != len(roles):
            wanted = {
                "labels": "three: the entity, the time and the label",
                "at": "two for `at`: the entity and the time",
            }
            raise SpecError(f"`label_columns` must name {wanted[option]}")
        roles = {role: [name] for role, name in zip(roles, columns, strict=True)}
    table = _table_of(option, options[option], files, roles)
    return table, [_column(option, table, names, role) for role, names in roles.items()]


def _refuse_bare_times(at: Any) -> None:
    listed = isinstance(at, list | tuple) and not all(map(_batching.is_table, at))
    if listed or hasattr(at, "dtype") or isinstance(at, pa.Array | pa.ChunkedArray):
        raise SpecError(
            "`at` is one time, or a table that says whose each time is, such as "
            "{'entity_id': ids, 'time': times}"
        )


def _entities(given: Any, ids: list[str], files: LabelFiles) -> pa.Table:
    named = isinstance(given, str) and _FILE_NAME.search(given)
    if named or isinstance(given, Mapping | os.PathLike) or hasattr(given, "columns"):
        table = _table_of("entities", given, files, {"entity": ids})
        if table.num_columns == 1:
            return table
        return _with_runs(table, [_column("entities", table, ids, "entity")])
    if hasattr(given, "to_arrow"):  # A Polars series.
        given = given.to_arrow()
    elif hasattr(given, "detach"):  # A tensor, such as the `entity_ids` of a batch.
        given = given.tolist()
    if isinstance(given, str | pa.Scalar) or not isinstance(given, Iterable):
        given = [given]
    if not isinstance(given, pa.Array | pa.ChunkedArray):
        try:
            given = pa.array(given if hasattr(given, "dtype") else list(given))
        except (pa.ArrowException, OverflowError, TypeError) as error:
            raise SpecError(f"`entities` must be all integers or all strings ({error})") from None
    return pa.table({"entity_id": given})


def load(options: Mapping[str, Any], spec: Mapping[str, Any], files: LabelFiles) -> Asked:
    """`spec` is the tokenizer's, whose sources have their own names for the entity."""
    own_names = [source["entity"] for source in spec["sources"] if "entity" in source]
    ids = list(dict.fromkeys([*ENTITIES, *own_names]))
    found: dict[str, Any] = {}
    if options.get("labels") is not None:
        table, (*keys, value) = _timed("labels", options, ids, files)
        found = {"labels": _with_runs(table, keys), "values": _values_of(table, value)}
    if _batching.is_table(options.get("at")):
        _refuse_bare_times(options["at"])
        found["at"] = _with_runs(*_timed("at", options, ids, files))
    if options.get("entities") is not None:
        found["entities"] = _entities(options["entities"], ids, files)
    return Asked(**found)
