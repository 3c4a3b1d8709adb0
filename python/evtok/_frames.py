"""Tables of other libraries as streams of pyarrow batches, with only the columns that are needed.

No library is imported here: one whose object is at hand has been imported already.
"""

import contextlib
import operator
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa

from evtok._spec import HeldTable
from evtok._tables import Stream
from evtok.errors import DataError, SpecError

BATCH_ROWS = 1 << 16


def _is(data: Any, module: str, kind: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), kind, ()))


def is_duckdb(data: Any) -> bool:
    return _is(data, "duckdb", "DuckDBPyRelation")


def refuse_shared_readers(tables: Iterable[HeldTable]) -> None:
    """The second user of a reader would silently get what the first has left."""
    users: dict[int, str] = {}
    for table in tables:
        first = users.setdefault(id(table.data), table.name)
        if first != table.name and isinstance(table.data, pa.RecordBatchReader):
            raise SpecError(
                f"'{first}' and '{table.name}' hold the same reader, which gives its rows once; "
                "give them its read_all() instead"
            )


def _needed(names: Iterable[str], table: HeldTable) -> list[str]:
    """If a column is absent, all are kept, so that the library can suggest the nearest name."""
    names = list(names)
    found, complete = table.columns.among(names)
    return [name for name in names if name in found or not complete]


def _of_reader(reader: pa.RecordBatchReader) -> Stream:
    return reader.schema, iter(reader)


def _to_array(values: Any, column: str, table: HeldTable) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise DataError(
            f"source '{table.name}', column '{column}': the values have no common Arrow type "
            f"({error}); convert them to one, with None for a missing value"
        ) from None


def _to_array_or_nulls(values: Any, rows: int) -> pa.Array | pa.ChunkedArray:
    with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):
        array = pa.array(values, from_pandas=True)
        if len(array) == rows:
            return array
    return pa.nulls(rows)


def _of_columns(columns: list[tuple[str, Any]], table: HeldTable) -> pa.Table:
    """Undeclared columns may hold anything. They are passed on only if a declared one is absent."""
    found, complete = table.columns.among(name for name, _ in columns)
    needed = [column for column in columns if column[0] in found]
    arrays = [_to_array(values, name, table) for name, values in needed]
    lengths = {len(array) for array in arrays}
    if len(lengths) > 1:
        counts = ", ".join(f"'{n}' has {len(a)}" for (n, _), a in zip(needed, arrays, strict=True))
        raise DataError(f"source '{table.name}': the columns differ in length: {counts}")
    others = [] if complete else [column for column in columns if column[0] not in found]
    arrays += [_to_array_or_nulls(values, max(lengths, default=0)) for _, values in others]
    return pa.Table.from_arrays(arrays, names=[name for name, _ in needed + others])


def _pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    columns = [(str(name), values) for name, values in frame.items()]
    taken = {name for name, _ in columns}
    for level, name in enumerate(frame.index.names):
        if name is not None and str(name) not in taken:
            columns.append((str(name), frame.index.get_level_values(level)))
    return columns


def _portable_type(kind: Any) -> Any:
    """Arrow has no integers of 128 bits. As strings they are exact, and can play the same roles."""
    polars = sys.modules["polars"]
    if isinstance(kind, polars.Struct):
        return polars.Struct({field.name: _portable_type(field.dtype) for field in kind.fields})
    if isinstance(kind, polars.List):
        return polars.List(_portable_type(kind.inner))
    if isinstance(kind, polars.Array):
        return polars.Array(_portable_type(kind.inner), kind.size)
    return polars.String if type(kind).__name__ in ("Int128", "UInt128") else kind


def _portable_series(series: Any, table: HeldTable) -> Any:
    kind = series.dtype
    if isinstance(kind, sys.modules["polars"].Object):  # It would be exported as addresses.
        found, _ = table.columns.among([series.name])
        if found:
            raise DataError(
                f"source '{table.name}', column '{series.name}': the values are Python objects; "
                "convert them to a type of Polars, such as String"
            )
        return series.is_null()
    portable = _portable_type(kind)
    return series if portable is kind or portable == kind else series.cast(portable)


def _of_frame(frame: Any, table: HeldTable) -> Any:
    held = list(map(frame.get_column, _needed(frame.columns, table)))
    columns = [_portable_series(series, table) for series in held]
    unchanged = len(held) == frame.width and all(map(operator.is_, held, columns))
    return frame if unchanged else type(frame)(columns)


def _of_lazy_frame(frame: Any, table: HeldTable) -> Stream:
    polars = sys.modules["polars"]
    names = _needed(frame.collect_schema().names(), table)
    # By position, since Polars reads some names as patterns.
    positions = map(frame.collect_schema().names().index, names)
    frame = frame.select(polars.nth(list(positions)))
    if not hasattr(frame, "collect_batches"):  # Before Polars 1.34.
        return _of_reader(pa.RecordBatchReader.from_stream(_of_frame(frame.collect(), table)))
    empty = _of_frame(polars.DataFrame(schema=frame.collect_schema()), table)

    def batches() -> Iterator[pa.RecordBatch]:
        for part in frame.collect_batches(chunk_size=BATCH_ROWS, maintain_order=True):
            yield from pa.RecordBatchReader.from_stream(_of_frame(part, table))

    return pa.RecordBatchReader.from_stream(empty).schema, batches()


def _of_relation(relation: Any, table: HeldTable) -> Stream:
    names = _needed(relation.columns, table)
    if len(names) < len(relation.columns):
        relation = relation.project(", ".join('"' + n.replace('"', '""') + '"' for n in names))
    read = getattr(type(relation), "to_arrow_reader", None) or type(relation).fetch_arrow_reader
    return _of_reader(read(relation, BATCH_ROWS))


def in_memory(table: HeldTable) -> Any:
    """An object with `__arrow_c_stream__` if the rows are at hand, else None."""
    data = table.data
    if isinstance(data, pa.Table | pa.RecordBatch):
        return data
    if _is(data, "polars", "DataFrame"):
        return _of_frame(data, table)
    if _is(data, "pandas", "DataFrame"):
        return _of_columns(_pandas_columns(data), table)
    if isinstance(data, Mapping):
        return _of_columns([(str(name), values) for name, values in data.items()], table)
    return None


def _open(table: HeldTable) -> Stream:
    held = in_memory(table)
    data = table.data if held is None else held
    if isinstance(data, pa.RecordBatchReader):
        return _of_reader(data)  # Not through the C interface, which would lose its exceptions.
    if _is(data, "polars", "LazyFrame"):
        return _of_lazy_frame(data, table)
    if is_duckdb(data):
        return _of_relation(data, table)
    if _is(data, "pyarrow.dataset", "Dataset"):
        data = data.scanner(
            columns=_needed(data.schema.names, table),
            batch_size=BATCH_ROWS,
            batch_readahead=2,
            fragment_readahead=1,
        )
    if _is(data, "pyarrow.dataset", "Scanner"):
        return data.projected_schema, iter(data.to_batches())
    if hasattr(data, "__arrow_c_stream__"):
        return _of_reader(pa.RecordBatchReader.from_stream(data))
    raise SpecError(
        f"the data of source '{table.name}' is a {type(data).__name__}; give a Polars, pandas, "
        "pyarrow or DuckDB table, a dict of lists, or an object with __arrow_c_stream__"
    )


def open_stream(table: HeldTable) -> Stream:
    """The batches are of bounded size, and all have the schema."""
    schema, batches = _open(table)

    def pieces() -> Iterator[pa.RecordBatch]:
        for batch in batches:
            if batch.schema.types != schema.types:
                raise DataError(f"source '{table.name}': a batch has other types than the stream")
            for start in range(0, batch.num_rows, BATCH_ROWS):
                yield batch.slice(start, BATCH_ROWS)

    return schema, pieces()


def export(table: HeldTable) -> object:
    """All the rows, as the capsule of an Arrow stream that runs no Python code."""
    held = in_memory(table)
    if held is None:
        schema, batches = open_stream(table)
        held = pa.Table.from_batches(list(batches), schema)
    return held.__arrow_c_stream__()


class _Capsules:
    def __init__(self, pair: tuple[object, object]) -> None:
        self._pair = pair

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._pair


def table_from(capsules: tuple[object, object]) -> pa.Table:
    """The batch that the library returned."""
    return pa.Table.from_batches([pa.record_batch(_Capsules(capsules))])
