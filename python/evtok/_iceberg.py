"""A version of an Iceberg table, as pyiceberg reads its metadata. No catalog is asked."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import FileIO, InputFile, OutputFile
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable
from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
from pyiceberg.table.name_mapping import MappedField
from pyiceberg.table.puffin import PuffinFile
from pyiceberg.transforms import IdentityTransform

from evtok._lake_file import Snapshot
from evtok._storage import Storage
from evtok.errors import DataError

FIELD_ID = b"PARQUET:field_id"
METADATA_FILE = re.compile(r"v?(\d+)(-[^/]*)?(\.gz)?\.metadata\.json(\.gz)?")


class _File(InputFile):
    def __init__(self, storage: Storage, path: str) -> None:
        super().__init__(path)
        self._storage = storage

    def __len__(self) -> int:
        with self.open() as file:
            return int(file.size())

    def exists(self) -> bool:
        return True  # If it does not, opening it says so.

    def open(self, seekable: bool = True) -> Any:
        return self._storage.open_input(self.location)


class _Files(FileIO):
    """Has pyiceberg read through evtok's own storage, with its credentials."""

    def __init__(self, storage: Storage, folder: str, location: str) -> None:
        super().__init__()
        self._storage = storage
        self._folder = folder
        self._location = location.rstrip("/") + "/"

    def locate(self, logged: str) -> str:
        """Paths in the metadata are absolute. A table that was copied has its own files."""
        if logged.startswith(self._location):
            return f"{self._folder}/{logged.removeprefix(self._location)}"
        return re.sub(r"^file:/*", "/", logged)

    def new_input(self, location: str) -> InputFile:
        return _File(self._storage, self.locate(location))

    def new_output(self, location: str) -> OutputFile:
        raise PermissionError("evtok only reads a table")

    def delete(self, location: str | InputFile | OutputFile) -> None:
        raise PermissionError("evtok only reads a table")


def _latest_metadata(storage: Storage, folder: str) -> str:
    names = [name for name, _ in storage.list(folder)] if "://" in folder else os.listdir(folder)
    numbered = sorted((int(found[1]), n) for n in names if (found := METADATA_FILE.fullmatch(n)))
    numbers = [number for number, _ in numbered]
    # Such twins are left by a commit that lost a race, and by a table that was made anew.
    if not numbers or numbers.count(numbers[-1]) > 1 or numbers.count(0) > 1:
        raise DataError(
            "only its catalog knows which of its metadata files is current; give that file, the "
            "table's `metadata_location`, as the path"
        )
    return numbered[-1][1]


def _names_by_id(mapping: Iterable[MappedField]) -> Iterator[tuple[int | None, list[str]]]:
    for field in mapping:
        yield field.field_id, field.names
        yield from _names_by_id(field.fields)


def _id_of(field: pa.Field) -> int | None:
    text = (field.metadata or {}).get(FIELD_ID)
    return int(text) if text else None


class IcebergSnapshot:
    def __init__(self, storage: Storage, path: str, version: str | None) -> None:
        folder = path.rstrip("/")
        if METADATA_FILE.fullmatch(os.path.basename(folder)):
            logs, self.version = os.path.split(folder)
            folder = os.path.dirname(logs if "://" in logs else os.path.abspath(logs))
        else:
            logs = f"{folder}/metadata"
            self.version = version or _latest_metadata(storage, logs)
        location = os.path.join(logs, self.version)
        metadata = FromInputFile.table_metadata(_File(storage, location))
        self._files = _Files(storage, folder, metadata.location)
        catalog = NoopCatalog("none")
        self._table = StaticTable((folder,), metadata, location, self._files, catalog)
        self.schema = schema_to_pyarrow(self._table.schema())
        self._old_names = dict(_names_by_id(self._table.name_mapping() or ()))
        tasks = self._table.scan().plan_files()
        self._tasks = {self._files.locate(task.file.file_path): task for task in tasks}
        for name, task in self._tasks.items():
            if task.file.file_format != FileFormat.PARQUET:
                raise DataError(f"'{name}' is {task.file.file_format.name}, and not Parquet")

    def files(self) -> Iterator[tuple[str, int]]:
        return ((path, task.file.file_size_in_bytes) for path, task in self._tasks.items())

    def find(self, stored: Sequence[pa.Field], field: pa.Field) -> int | None:
        ids = [_id_of(other) for other in stored]
        if any(number is not None for number in ids):
            return ids.index(_id_of(field)) if _id_of(field) in ids else None
        # A file that was added to the table, and not written by it, has only names.
        names = self._old_names.get(_id_of(field), []) if self._old_names else [field.name]
        return next((place for place, other in enumerate(stored) if other.name in names), None)

    def constant(self, path: str, field: pa.Field) -> Any:
        file = self._tasks[path].file
        for place, part in enumerate(self._table.specs()[file.spec_id].fields):
            if part.source_id == _id_of(field) and isinstance(part.transform, IdentityTransform):
                return file.partition[place]
        return self._table.schema().find_field(field.name).initial_default

    def _positions(self, deletes: DataFile, logged: str) -> Iterator[NDArray[np.int64]]:
        with self._files.new_input(deletes.file_path).open() as file:
            if deletes.file_format == FileFormat.PUFFIN:
                for vector in deletion_vectors_from_puffin_file(PuffinFile(file.read())):
                    if vector.referenced_data_file == logged:
                        yield vector.to_vector().to_numpy()
            else:
                rows = pq.read_table(file, columns=["pos"], filters=[("file_path", "==", logged)])
                yield rows["pos"].to_numpy()

    def deleted(self, path: str) -> NDArray[np.int64]:
        task = self._tasks[path]
        parts = [
            p for file in task.delete_files for p in self._positions(file, task.file.file_path)
        ]
        return np.unique(np.concatenate([np.empty(0, np.int64), *parts]).astype(np.int64))


def open_snapshot(storage: Storage, path: str, version: str | None) -> Snapshot:
    return IcebergSnapshot(storage, path, version)
