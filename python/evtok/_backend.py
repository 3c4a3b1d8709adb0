"""The pyarrow backend. The C library calls these methods, from several threads at once.

Nothing here imports pyarrow until a method needs it, so that `evtok info` starts quickly.
"""

from __future__ import annotations

import builtins
import errno
import importlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from evtok import _address_space
from evtok._status import Status
from evtok.errors import DataError, EvtokError, StorageError

if TYPE_CHECKING:
    import pyarrow as pa

    from evtok._storage import Storage
    from evtok._tables import Table

StrPath: TypeAlias = str | os.PathLike[str]

_DECODING = {"read_input", "open_table", "read_table", "list_lake", "decompress"}
_NETWORK = re.compile(r"AWS Error|google::cloud|curlCode")
_importing = threading.RLock()


def _load(name: str) -> Any:
    # Threads that import one package at the same time may see its modules half made.
    with _importing:
        return importlib.import_module(f"evtok.{name}")


def _status_of(exception: Exception, action: str) -> Status:
    arrow = sys.modules.get("pyarrow")
    decoding = action in _DECODING
    if isinstance(exception, MemoryError):
        return Status.NO_MEMORY
    if isinstance(exception, FileNotFoundError | NotADirectoryError):
        return Status.NOT_FOUND
    if isinstance(exception, DataError):
        return Status.INVALID
    if decoding and type(exception) is OSError and not _NETWORK.search(str(exception)):
        # Arrow calls damage an I/O error, and an absurd offset gets EINVAL from the system.
        return Status.INVALID if exception.errno in (None, errno.EINVAL) else Status.IO
    if isinstance(exception, OSError):
        return Status.IO
    if decoding and arrow and isinstance(exception, arrow.ArrowException | UnicodeError):
        return Status.INVALID
    return Status.USAGE if isinstance(exception, ValueError | ImportError) else Status.IO


@dataclass
class Batches:
    """What the extension makes an Arrow stream of."""

    schema: pa.Schema
    batches: Iterator[pa.RecordBatch]
    describe: Callable[[BaseException, str], tuple[int, str]]

    def next(self) -> pa.RecordBatch | None:
        return next(self.batches, None)


class Backend:
    def __init__(
        self,
        storage_options: dict[str, Any] | None = None,
        fs_options: dict[str, Any] | None = None,
        credential_provider: Any = "auto",
        filesystem: Any = None,
    ) -> None:
        _address_space.prepare()
        self._settings = (storage_options, fs_options, credential_provider, filesystem)
        self.interrupt: BaseException | None = None  # Such as Ctrl-C, in one of the methods.

    def __reduce__(self) -> tuple[Any, ...]:
        return Backend, self._settings

    @cached_property
    def _storage(self) -> Storage:
        storage: Storage = _load("_storage").Storage(*self._settings)
        return storage

    @cached_property
    def _codecs(self) -> Any:
        return _load("_codecs")

    @cached_property
    def _lakes(self) -> Any:
        return _load("_lakes").Lakes(self._storage)

    def uri_of(self, path: StrPath) -> str:
        return self._storage.uri_of(os.fspath(path))

    def redact(self, message: str) -> str:
        return self._storage.redact(message)

    def describe(self, exception: BaseException, action: str) -> tuple[int, str]:
        """The status and the message for an exception that the callback `action` raised."""
        if not isinstance(exception, Exception):
            self.interrupt = exception
            return Status.CANCELLED, "interrupted"
        message = self.redact(str(exception)).strip().partition("\n")[0]
        if isinstance(exception, OSError) and exception.errno and "Detail: [errno" in message:
            message = os.strerror(exception.errno)  # The library adds the path.
        message = message.replace("\0", " ").encode(errors="replace").decode()
        return _status_of(exception, action), message or type(exception).__name__

    def open_file(self, path: str) -> pa.NativeFile:
        try:
            return self._storage.open_input(path)
        except OSError as error:
            if type(error) is not OSError or isinstance(error, EvtokError):
                raise
            # Nothing has been read, so the data cannot be at fault.
            raise StorageError(*error.args) from None

    def open_input(self, path: str, codec: int) -> Any:
        return self._codecs.open_input(self.open_file(path), codec)

    def open_table(self, path: str, table_format: int) -> Table:
        file = self.open_file(path)
        if table_format:
            return cast("Table", _load("_ipc").open_table(file))
        return cast("Table", _load("_parquet").open_table(file, remote="://" in path))

    def list_lake(self, path: str, lake: int) -> tuple[bytes, builtins.list[tuple[bytes, int]]]:
        snapshot, files = self._lakes.list(path, lake)
        return snapshot.encode(), [(os.fsencode(name), size) for name, size in files]

    def open_lake_file(self, path: str, snapshot: str) -> Table:
        return cast("Table", self._lakes.open(self.open_file(path), path, snapshot))

    def open_parquet_bytes(self, data: memoryview) -> Table:
        return cast("Table", _load("_parquet").open_bytes(data))

    def read_table(
        self,
        table: Table,
        first_group: int,
        n_groups: int,
        columns: builtins.list[int],
        batch_rows: int,
        dictionaries: int,
    ) -> Batches:
        groups = range(first_group, first_group + n_groups)
        return Batches(*table.read(groups, columns, batch_rows, bool(dictionaries)), self.describe)

    def compress(self, data: memoryview) -> pa.Buffer:
        return self._codecs.compress(data)

    def decompress(self, frame: memoryview, size: int) -> pa.Buffer:
        return self._codecs.decompress(frame, size)

    def stat(self, uri: str) -> tuple[int, int]:
        kind, size = self._storage.stat(uri)
        return kind, size

    def version(self, uri: str) -> tuple[int, str]:
        return self._storage.version(uri)

    def list(self, uri: str) -> builtins.list[tuple[bytes, int]]:
        return [(os.fsencode(name), size) for name, size in self._storage.list(uri)]

    def open_output(self, uri: str) -> Any:
        return self._storage.open_output(uri)

    def move(self, source: str, target: str) -> None:
        self._storage.move(source, target)

    def remove(self, uri: str) -> None:
        self._storage.remove(uri)
