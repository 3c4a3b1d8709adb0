"""Reading Arrow IPC files and streams, a stored batch at a time, on the caller's thread."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from evtok._codecs import POOL
from evtok._tables import Layout, Stream, Table
from evtok.errors import DataError

FILE_MARK = b"ARROW1"
STREAM_MARK = b"\xff\xff\xff\xff"
OLD_FEATHER_MARK = b"FEA1"


def _settings(columns: list[int]) -> dict[str, Any]:
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=columns)
    if hasattr(pa.ipc, "Alignment"):  # From pyarrow 21.
        options.ensure_alignment = pa.ipc.Alignment.DataTypeSpecific
    return {"options": options, "memory_pool": POOL}


def _checked(schema: pa.Schema, stored: Iterable[pa.RecordBatch], columns: list[int]) -> Stream:
    def batches() -> Iterator[pa.RecordBatch]:
        for batch in stored:
            # The buffers are the file's own bytes, and the library trusts them.
            batch.validate(full=True)
            yield batch if columns else batch.select([])
            del batch  # Or else two would be held while the next is read.

    # To Arrow, no columns means all of them.
    return schema if columns else pa.schema([]), batches()


class IpcFile:
    def __init__(self, file: pa.NativeFile) -> None:
        self._file = file

    def layout(self) -> Layout:
        reader = pa.ipc.open_file(self._file, **_settings([]))
        return Layout(reader.schema, reader.num_record_batches)

    def read(
        self, groups: range, columns: list[int], batch_rows: int, dictionaries: bool
    ) -> Stream:
        reader = pa.ipc.open_file(self._file, **_settings(columns))
        return _checked(reader.schema, map(reader.get_batch, groups), columns)


class IpcStream:
    def __init__(self, file: pa.NativeFile) -> None:
        self._file = file
        self._size = file.size()

    def _open(self, columns: list[int]) -> pa.RecordBatchReader:
        # A position of its own, since other threads share the file.
        return pa.ipc.open_stream(self._file.get_stream(0, self._size), **_settings(columns))

    def layout(self) -> Layout:
        return Layout(self._open([]).schema, 1)

    def read(
        self, groups: range, columns: list[int], batch_rows: int, dictionaries: bool
    ) -> Stream:
        reader = self._open(columns)
        return _checked(reader.schema, reader if groups else [], columns)


def open_table(file: pa.NativeFile) -> Table:
    start = file.read(len(FILE_MARK))
    if start == FILE_MARK:
        return IpcFile(file)
    if start.startswith(STREAM_MARK):
        return IpcStream(file)
    if start.startswith(OLD_FEATHER_MARK):
        raise DataError("this is Feather version 1; save it again as version 2")
    raise DataError("this is not an Arrow IPC file or stream")
