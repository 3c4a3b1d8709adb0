"""Delta and Iceberg tables. Their own libraries read the log, and _lake_file.py the live files."""

import contextlib
import importlib
import json
import threading
from collections.abc import Iterator

import pyarrow as pa

from evtok._lake_file import LakeFile, Snapshot
from evtok._parquet import ParquetTable
from evtok._storage import Storage
from evtok._tables import Table
from evtok.errors import DataError

# By the values of evtok_lake_format: the extra, which also names a module here, and its package.
FORMATS = (("delta", "deltalake"), ("iceberg", "pyiceberg"))


@contextlib.contextmanager
def _as_data_errors() -> Iterator[None]:
    """Each library has exceptions of its own for a log that is damaged or too new."""
    try:
        yield
    except (OSError, MemoryError, DataError):
        raise
    except Exception as error:
        raise DataError(str(error) or type(error).__name__) from None


class Lakes:
    """Keeps each version of a table that was opened. Any number of threads may share one."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._lock = threading.Lock()
        self._snapshots: dict[str, Snapshot] = {}

    def _load(self, lake: int, path: str, version: str | None) -> Snapshot:
        extra, package = FORMATS[lake]
        try:
            importlib.import_module(package)
        except ImportError:
            raise ImportError(f"it needs {package}; run `pip install {package}`") from None
        with _as_data_errors():
            module = importlib.import_module(f"evtok._{extra}")
            snapshot: Snapshot = module.open_snapshot(self._storage, path, version)
        return snapshot

    def list(self, path: str, lake: int) -> tuple[str, Iterator[tuple[str, int]]]:
        """A name for the table's latest version, and the path and size of each live file."""
        with self._lock:
            snapshot = self._load(lake, path, None)
            name = json.dumps([lake, path, snapshot.version])
            self._snapshots[name] = snapshot
        return name, snapshot.files()

    def open(self, file: pa.NativeFile, path: str, name: str) -> Table:
        with self._lock:
            if name not in self._snapshots:  # In a task of a cluster.
                self._snapshots[name] = self._load(*json.loads(name))
            snapshot = self._snapshots[name]
        with _as_data_errors():
            return LakeFile(ParquetTable(file, remote="://" in path), snapshot, path)
