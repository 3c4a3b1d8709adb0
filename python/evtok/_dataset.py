"""A dataset that has been built."""

from __future__ import annotations

import html
import json
import operator
import os
import sys
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeVar, Unpack

from evtok import _core
from evtok._backend import Backend, StrPath
from evtok._call import BRIEF, JSON, TEXT, Call, _positive
from evtok._progress import ProgressArgument
from evtok._storage import as_given
from evtok._tokenizer import Tokenizer, decode_rows
from evtok.errors import DataError, MissingEntityError, MissingFileError, SpecError

if TYPE_CHECKING:
    import pyarrow as pa

    from evtok._batches import Batches
    from evtok._batching import BatchOptions

T = TypeVar("T")
Id = str | SupportsIndex
COUNTS = ("entities", "events", "tokens")


def id_text(entity: Id | None) -> str | None:
    if hasattr(entity, "as_py"):  # A pyarrow scalar, such as a cell of `entity_id`.
        entity = entity.as_py()  # type: ignore[union-attr]
    if entity is None or isinstance(entity, str):
        return entity
    return str(operator.index(entity))


def _key(entity: Id | None, view: str | None, run: Id | None) -> tuple[str | None, ...]:
    return id_text(entity), view, id_text(run)


def _html_row(tag: str, *cells: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"


class Dataset:
    """A folder of histories with its tokenizer. It comes from evtok.build() or evtok.open()."""

    def __init__(self, path: str, backend: Backend, checksum: str | None = None) -> None:
        # An absolute path stays right when the working folder changes, or in another process.
        self._uri = path if "://" in path else os.path.join(os.getcwd(), path)
        self.path = as_given(self._uri)
        self._backend = backend
        call = Call(backend)
        self._handle = call.run_briefly(_core.dataset_open, os.fsencode(self._uri), call)
        if checksum and checksum != self.manifest["checksum"]:
            raise DataError(f"the dataset '{self._name}' has changed since it was pickled")

    @property
    def _name(self) -> str:
        return self._backend.redact(self.path)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """The content of manifest.json: counts, shards and the row accounting."""
        return dict(json.loads(_core.dataset_info(self._handle, JSON)))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(_core.dataset_tokenizer(self._handle))

    @property
    def splits(self) -> list[str]:
        return list(self.manifest["splits"])

    @property
    def views(self) -> list[str]:
        """Those that the spec of a `features` dataset names; otherwise just "data"."""
        return list(self.manifest.get("views", ["data"]))

    @property
    def runs(self) -> list[str]:
        """The runs that a `features` dataset has histories of, by name."""
        return sorted({shard["run"] for shard in self.manifest["shards"] if "run" in shard})

    def files(self, split: str | None = None, *, view: str | None = None) -> list[str]:
        """The paths or URIs of the shards: of one split or view, or of all."""
        for noun, name, names in (("split", split, self.splits), ("view", view, self.views)):
            if name is not None and name not in names:
                raise SpecError(f"there is no {noun} '{name}'; there are {', '.join(names)}")
        shards = [shard for shard in self.manifest["shards"] if view in (None, shard["view"])]
        # Another tool's file has an entry for each of its runs, whose splits may differ.
        paths = dict.fromkeys(shard["path"] for shard in shards if split in (None, shard["split"]))
        for shard in shards:
            if split not in (None, shard["split"]) and shard["path"] in paths:
                raise DataError(
                    f"'{shard['path']}' holds runs of both '{split}' and '{shard['split']}'; "
                    "use batches(), or read all files and pick rows by `run_id`"
                )
        return [f"{self.path.rstrip('/')}/{path}" for path in paths]

    def _look_up(self, find: Callable[..., T], *arguments: Any) -> T:
        try:
            return Call(self._backend).run_briefly(find, self._handle, *arguments)
        except MissingFileError as error:  # A shard that is missing counts as bad data instead.
            message = str(error)
        raise MissingEntityError(message)

    def history(self, entity: Id, *, view: str | None = None, run: Id | None = None) -> pa.Table:
        """The history of an entity, as a table of one row.

        For the `features` scheme, give `view` or `run` where the id is in several.
        """
        from evtok import _frames

        return _frames.table_from(self._look_up(_core.dataset_history, _key(entity, view, run)))

    def tokens(
        self, entity: Id | None = None, *, view: str | None = None, run: Id | None = None
    ) -> dict[str, Any]:
        """A history in readable tokens, as `evtok show --json` gives it; by default the first."""
        return dict(json.loads(self._look_up(_core.dataset_show, _key(entity, view, run), JSON)))

    def show(
        self, entity: Id | None = None, *, view: str | None = None, run: Id | None = None
    ) -> str:
        """The same as a page of text."""
        return self._look_up(_core.dataset_show, _key(entity, view, run), TEXT)

    def decode(self, rows: Any) -> list[dict[str, Any]]:
        """As Tokenizer.decode(), but with the entities that reference codes stand for."""
        return decode_rows(rows, lambda *batch: self._look_up(_core.dataset_decode, *batch))

    def entities(self, run: Id) -> pa.Table:
        """What the codes of a run stand for, in the columns `code`, `kind` and `value`."""
        from evtok import _frames

        return _frames.table_from(self._look_up(_core.dataset_entities, id_text(run)))

    def batches(self, split: str = "train", **options: Unpack[BatchOptions]) -> Batches:
        """Training batches, made ahead on threads. docs/reference/batches.md has the options and
        the arrays.

        `batch_size` gives padded rows, `max_tokens` packs samples to a budget, and `buckets` gives
        a few fixed shapes. `rank` and `world_size` share an epoch out.
        """
        from evtok._batches import Batches

        return Batches(self, split, options)

    def info(self) -> str:
        """A page on the counts, the row accounting, the unknown rates and the lengths."""
        return _core.dataset_info(self._handle, TEXT)

    def verify(
        self,
        *,
        threads: int | None = None,
        memory: int | str | None = None,
        progress: ProgressArgument = None,
    ) -> None:
        """Read every shard, and raise an error unless it matches the manifest and the tokenizer."""
        call = Call(self._backend, threads=threads, memory=memory)
        call.run_at_length(lambda: _core.dataset_verify(self._handle, call), progress)

    def report(
        self,
        out: StrPath | None = None,
        *,
        sample: int | Literal["all"] | None = None,
        memory: int | str | None = None,
        progress: ProgressArgument = None,
    ) -> str:
        """The HTML page of `evtok report`, which is also saved if there is an `out`.

        It reads about `sample` tokens, by default ten million.
        """
        output = b"" if out is None else os.fsencode(self._backend.uri_of(out))
        tokens = sys.maxsize if sample == "all" else _positive("sample", sample)
        call = Call(self._backend, memory=memory)
        return call.run_at_length(
            lambda: _core.dataset_report(self._handle, output, tokens, call), progress
        )

    def __len__(self) -> int:
        return int(self.manifest["entities"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._uri, self._backend, self.manifest["checksum"])

    def __repr__(self) -> str:
        headline = _core.dataset_info(self._handle, BRIEF).partition("\n")[0]
        return f"<evtok.Dataset {self._name!r}: {headline}>"

    def _repr_html_(self) -> str:
        rows = [_html_row("th", "split", "histories", "events", "tokens")]
        for name, split in self.manifest["splits"].items():
            rows.append(_html_row("td", name, *(f"{split[count]:,}" for count in COUNTS)))
        return (
            f"<div><b>evtok.Dataset</b> <code>{html.escape(self._name)}</code>"
            f"<table>{''.join(rows)}</table>"
            f"<details><summary>Details</summary><pre>{html.escape(self.info())}</pre></details>"
            "</div>"
        )


def open(
    path: StrPath,
    *,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> Dataset:
    """Open a dataset. This reads its manifest and its tokenizer, and no shard.

    It also opens a folder in the retail_events format that another tool wrote.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    return Dataset(backend.uri_of(path), backend)
