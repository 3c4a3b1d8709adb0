"""The files of `labels`, `at` and `entities`. The library reads those that are not Parquet."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evtok import _core
from evtok._backend import Backend
from evtok._call import Call, warn
from evtok._listing import list_files
from evtok._parquet import ParquetTable
from evtok.errors import DataError, MissingFileError

PARQUET_MARK = b"PAR1"
Roles = Mapping[str, Sequence[str]]  # The names that each role's column may have.

# In the order of evt_label_role, and of evt_cells_type.
_ROLES = "entity", "prediction time", "run", "label"
_TYPES = (
    pa.large_string(),
    pa.int64(),
    pa.float64(),
    pa.bool_(),
    pa.timestamp("us"),
    pa.timestamp("us", "UTC"),
)


def _array(kind: pa.DataType, values: bytes, ends: bytes) -> pa.Array:
    if kind == pa.large_string():
        buffers = [None, pa.py_buffer(bytes(8) + ends), pa.py_buffer(values)]
        return pa.Array.from_buffers(kind, len(ends) // 8, buffers)
    if kind == pa.bool_():
        return pa.array(np.frombuffer(values, bool))
    return pa.Array.from_buffers(kind, len(values) // 8, [None, pa.py_buffer(values)])


@dataclass(frozen=True)
class LabelFiles:
    tokenizer: "_core.TokenizerHandle"
    backend: Backend

    def read(self, nouns: str, paths: Sequence[str], roles: Roles) -> pa.Table:
        uris = [uri for path in paths for uri in self._list(nouns, path)]
        stored = {uri: self._parquet(uri) for uri in uris if self._is_parquet(uri)}
        found = stored | self._delimited([uri for uri in uris if uri not in stored], roles)
        tables = [found[uri] for uri in uris if uri in found]
        if not tables:
            shown = self.backend.redact(paths[0])
            raise DataError(f"there are no {nouns} in '{shown}', nor a header: it is empty")
        filled = [table for table in tables if len(table)] or tables[:1]
        try:
            return pa.concat_tables(filled, promote_options="permissive")
        except pa.ArrowException as error:
            raise DataError(f"the files of {nouns} do not make one table: {error}") from None

    def _list(self, nouns: str, path: str) -> list[str]:
        try:
            found = list_files(path, self.backend)
        except MissingFileError as error:
            raise MissingFileError(f"there is no file of {nouns}: {error}") from None
        # Beside Parquet files, a task's folder may hold its description, or the same labels as CSV.
        if not any(uri.endswith(".parquet") for uri in found):
            return found
        is_parquet = {uri: self._is_parquet(uri) for uri in found}
        if others := [uri for uri in found if not is_parquet[uri]]:
            warn(
                f"the {nouns} are the Parquet files alone, without "
                f"'{self.backend.redact(others[0])}'; give a list of paths to read other files too"
            )
        return [uri for uri in found if is_parquet[uri]]

    def _is_parquet(self, uri: str) -> bool:
        if uri.endswith(".parquet"):
            return True
        with self.backend.open_file(uri) as file:
            return bool(file.read(len(PARQUET_MARK)) == PARQUET_MARK)

    def _parquet(self, uri: str) -> pa.Table:
        with self.backend.open_file(uri) as file:
            data = file.read()
        try:
            return ParquetTable(pa.BufferReader(data), remote=False).read_all()
        except (pa.ArrowException, OSError) as error:
            shown = self.backend.redact(uri)
            raise DataError(f"cannot read '{shown}' as Parquet: {error}") from None

    def _delimited(self, uris: list[str], roles: Roles) -> dict[str, pa.Table]:
        """Only the columns that have a role. An empty file, as Spark leaves some, has no table."""
        call = Call(self.backend)
        names = {"run": ["run_id"], **roles}
        columns: dict[str, dict[str, pa.Array]] = defaultdict(dict)
        for file, name, kind, values, ends in call.run_briefly(
            _core.label_files_read,
            self.tokenizer,
            tuple(map(call.path, uris)),
            tuple(tuple(name.encode() for name in names.get(role, ())) for role in _ROLES),
            call,
        ):
            columns[uris[file]][name] = _array(_TYPES[kind], values, ends)
        return {uri: pa.table(own) for uri, own in columns.items()}
