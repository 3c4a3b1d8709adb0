"""One live file of a Delta or Iceberg table, read as the table's log describes it.

Since the file was written, columns may have been renamed, added or dropped, and rows deleted. Its
partition's values are only in the log.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtok._tables import Layout, Stream, Table
from evtok.errors import DataError


class Snapshot(Protocol):
    """One version of a table."""

    version: str
    schema: pa.Schema

    def files(self) -> Iterator[tuple[str, int]]:
        """The path and the size of each live file."""

    def find(self, stored: Sequence[pa.Field], field: pa.Field) -> int | None:
        """Which of a file's fields holds one of the table's, at any depth."""

    def constant(self, path: str, field: pa.Field) -> Any:
        """The value in every row of a column that the file lacks."""

    def deleted(self, path: str) -> NDArray[np.int64]:
        """The positions of the file's rows that were deleted, rising and distinct."""


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind))


class LakeFile:
    def __init__(self, stored: Table, snapshot: Snapshot, path: str) -> None:
        self._stored = stored
        self._snapshot = snapshot
        self._layout = stored.layout()
        fields = list(self._layout.schema)
        self._places = [snapshot.find(fields, field) for field in snapshot.schema]
        self._constants = {
            column: pa.scalar(snapshot.constant(path, field), field.type)
            for column, field in enumerate(snapshot.schema)
            if self._places[column] is None
        }
        self._starts = list(itertools.accumulate(self._layout.group_rows or [], initial=0))
        self._deleted = snapshot.deleted(path)
        if len(self._deleted) and not 0 <= self._deleted[0] <= self._deleted[-1] < self._starts[-1]:
            raise DataError("the table's log deletes rows that the file does not have")

    def _conform(self, array: pa.Array, kind: pa.DataType) -> pa.Array:
        """Give nested fields the table's names. A type that was widened since stays as it is."""
        if pa.types.is_struct(kind) and pa.types.is_struct(array.type):
            places = (self._snapshot.find(list(array.type), field) for field in kind)
            children = [
                pa.nulls(len(array), field.type)
                if place is None
                else self._conform(array.field(place), field.type)
                for field, place in zip(kind, places, strict=True)
            ]
            names = [field.name for field in kind]
            return pa.StructArray.from_arrays(children, names, mask=array.is_null())
        if _is_list(kind) and _is_list(array.type):
            values = self._conform(array.values, kind.value_type)
            return type(array).from_arrays(array.offsets, values, mask=array.is_null())
        if pa.types.is_timestamp(kind) and pa.types.is_timestamp(array.type):
            # The table knows whether it is an instant, which INT96 does not say.
            return array.view(pa.timestamp(array.type.unit, kind.tz))
        return array

    def _batch(self, stored: dict[int, pa.Array], columns: Sequence[int], rows: int) -> Any:
        fields = [self._snapshot.schema.field(column) for column in columns]
        arrays = [
            pa.repeat(self._constants[column], rows)
            if (place := self._places[column]) is None
            else self._conform(stored[place], field.type)
            for column, field in zip(columns, fields, strict=True)
        ]
        return pa.record_batch(arrays, names=[field.name for field in fields])

    def _schema(self, stored: pa.Schema, places: Sequence[int], columns: Sequence[int]) -> Any:
        empty = (pa.nulls(0, field.type) for field in stored)
        return self._batch(dict(zip(places, empty, strict=True)), columns, 0).schema

    def layout(self) -> Layout:
        stored, sizes = self._layout.schema, self._layout.column_sizes
        deleted = np.diff(np.searchsorted(self._deleted, self._starts))
        return Layout(
            self._schema(stored, range(len(stored)), range(len(self._places))),
            self._layout.n_groups,
            (np.diff(self._starts) - deleted).tolist(),
            sizes and [0 if place is None else sizes[place] for place in self._places],
        )

    def _live_rows(self, batch: pa.RecordBatch, start: int) -> pa.RecordBatch:
        first, end = np.searchsorted(self._deleted, [start, start + batch.num_rows])
        if first == end:
            return batch
        live = np.ones(batch.num_rows, bool)
        live[self._deleted[first:end] - start] = False
        return batch.filter(pa.array(live))

    def read(
        self, groups: range, columns: list[int], batch_rows: int, dictionaries: bool
    ) -> Stream:
        found = {place for column in columns if (place := self._places[column]) is not None}
        places = sorted(found) or [0]  # Any column gives the number of rows.
        schema, stored = self._stored.read(groups, places, batch_rows, dictionaries)

        def batches() -> Iterator[pa.RecordBatch]:
            start = self._starts[groups.start]
            for batch in stored:
                arrays = dict(zip(places, batch.columns, strict=True))
                live = self._live_rows(self._batch(arrays, columns, batch.num_rows), start)
                start += batch.num_rows
                del batch, arrays  # Or else two would be held while the next is read.
                if live.num_rows > 0:
                    yield live
                del live

        return self._schema(schema, places, columns), batches()
