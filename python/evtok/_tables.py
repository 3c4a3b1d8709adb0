"""What the backend asks of an open Parquet or Arrow IPC file."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, TypeAlias

import pyarrow as pa

Stream: TypeAlias = tuple[pa.Schema, Iterator[pa.RecordBatch]]


class Layout(NamedTuple):
    """The fields of evtok_table."""

    schema: pa.Schema
    n_groups: int
    group_rows: list[int] | None = None
    column_sizes: list[int] | None = None


class Table(Protocol):
    def layout(self) -> Layout: ...

    def read(
        self, groups: range, columns: list[int], batch_rows: int, dictionaries: bool
    ) -> Stream:
        """Answer an evtok_table_request. Any number of threads may call this."""
