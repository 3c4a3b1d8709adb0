"""A version of a Delta table, as deltalake reads its log."""

import os
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

import deltalake
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtok._lake_file import Snapshot
from evtok._storage import Storage
from evtok.errors import DataError

PHYSICAL_NAME = b"delta.columnMapping.physicalName"
MAPPED_ID = b"delta.columnMapping.id"
FIELD_ID = b"PARQUET:field_id"
NO_ROWS: NDArray[np.int64] = np.empty(0, np.int64)

# Any other feature may change which rows or values a file stands for.
KNOWN_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "typeWidening-preview",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
    "variantType-preview",
}


def _entry(field: pa.Field, key: bytes) -> bytes | None:
    entry: bytes | None = (field.metadata or {}).get(key)
    return entry


class DeltaSnapshot:
    def __init__(self, storage: Storage, folder: str, version: str | None) -> None:
        self._folder = folder.rstrip("/")
        table = deltalake.DeltaTable(
            folder if "://" in folder else os.path.abspath(folder),
            None if version is None else int(version),
            storage.delta_options(folder),
        )
        features = set(table.protocol().reader_features or ())
        if unknown := sorted(features - KNOWN_FEATURES):
            raise DataError(f"evtok does not know its feature '{unknown[0]}'; export it to Parquet")
        self.version = str(table.version())
        self.schema = pa.schema(table.schema().to_arrow())
        self._mapping = table.metadata().configuration.get("delta.columnMapping.mode", "none")
        self._partitioned_by = set(table.metadata().partition_columns)

        added = pa.table(table.get_add_actions())
        self._rows = {self._locate(path): row for row, path in enumerate(added["path"].to_pylist())}
        self._sizes = added["size_bytes"].to_pylist()
        self._partitions = added["partition"] if self._partitioned_by and self._rows else None
        self._vectors = dict(self._read_vectors(table)) if "deletionVectors" in features else {}

    def _locate(self, logged: str) -> str:
        """The log has URIs, which are relative except in a shallow clone."""
        if logged.startswith("file:"):
            return "/" + unquote(logged.removeprefix("file:")).lstrip("/")
        return unquote(logged) if "://" in logged else f"{self._folder}/{unquote(logged)}"

    def _read_vectors(self, table: deltalake.DeltaTable) -> Iterator[tuple[str, pa.Array]]:
        """For each file that has a deletion vector, a bit for each row: whether it is kept."""
        root = table.table_uri.rstrip("/") + "/"
        for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
            for uri, kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
                path = self._locate(uri.as_py().removeprefix(root))
                if path not in self._rows:
                    raise DataError(f"it deletes rows of '{path}', which is none of its files")
                yield path, kept.values

    def files(self) -> Iterator[tuple[str, int]]:
        return ((path, self._sizes[row]) for path, row in self._rows.items())

    def _stored_name(self, field: pa.Field) -> str:
        mapped = self._mapping != "none" and _entry(field, PHYSICAL_NAME)
        return mapped.decode() if mapped else str(field.name)

    def find(self, stored: Sequence[pa.Field], field: pa.Field) -> int | None:
        keys: list[Any] = [other.name.lower() for other in stored]
        key: Any = self._stored_name(field).lower()
        if self._mapping == "id" and any(_entry(other, FIELD_ID) for other in stored):
            keys, key = [_entry(other, FIELD_ID) for other in stored], _entry(field, MAPPED_ID)
        return keys.index(key) if key in keys else None

    def constant(self, path: str, field: pa.Field) -> Any:
        if self._partitions is None or field.name not in self._partitioned_by:
            return None
        values = self._partitions[self._rows[path]].as_py()
        return values[field.name if field.name in values else self._stored_name(field)]

    def deleted(self, path: str) -> NDArray[np.int64]:
        if path not in self._vectors:
            return NO_ROWS
        return np.flatnonzero(~self._vectors[path].to_numpy(zero_copy_only=False))


def open_snapshot(storage: Storage, path: str, version: str | None) -> Snapshot:
    return DeltaSnapshot(storage, path, version)
