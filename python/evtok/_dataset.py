"""A dataset that has been built."""

from __future__ import annotations

import json
import operator
import os
import sys
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeVar, Unpack

from evtok import _core, _notebook
from evtok._backend import Backend, StrPath
from evtok._call import JSON, TEXT, Call, _positive
from evtok._progress import ProgressArgument
from evtok._storage import as_given
from evtok._tokenizer import Tokenizer, decode_rows
from evtok.errors import DataError, MissingEntityError, MissingFileError, SpecError

if TYPE_CHECKING:
    import pyarrow as pa

    from evtok._batch_options import BatchOptions
    from evtok._batches import Batches

T = TypeVar("T")
Id = str | SupportsIndex


def id_text(entity: Id | None) -> str | None:
    if hasattr(entity, "as_py"):  # A pyarrow scalar, such as a cell of `entity_id`.
        entity = entity.as_py()  # type: ignore[union-attr]
    if entity is None or isinstance(entity, str):
        return entity
    return str(operator.index(entity))


def _key(entity: Id | None, view: str | None, run: Id | None) -> tuple[str | None, ...]:
    return id_text(entity), view, id_text(run)


class Dataset:
    """A folder of encoded histories, with its tokenizer.

    It comes from [`build`][evtok.build] or [`open`][evtok.open], and `len()` gives its number of
    histories. A pickle holds its path, its checksum and the storage keywords, so also any
    credentials in those. Unpickling opens the folder again, and fails if the dataset has changed.

    Attributes:
        path: The folder, as an absolute path or a URI.
    """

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
        """The content of [`manifest.json`](formats.md): counts, shards, and what became of rows."""
        return dict(json.loads(_core.dataset_info(self._handle, JSON)))

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer that the histories were encoded with."""
        return Tokenizer(_core.dataset_tokenizer(self._handle))

    @property
    def splits(self) -> list[str]:
        """The names of the splits, empty ones too."""
        return list(self.manifest["splits"])

    @property
    def views(self) -> list[str]:
        """The names of a `features` dataset's views. Other schemes have the one view `"data"`."""
        return list(self.manifest.get("views", ["data"]))

    @property
    def runs(self) -> list[str]:
        """The sorted names of a `features` dataset's runs. Other schemes have none."""
        return sorted({shard["run"] for shard in self.manifest["shards"] if "run" in shard})

    def files(self, split: str | None = None, *, view: str | None = None) -> list[str]:
        """List the shards, for reading them with pyarrow, Polars or DuckDB.

        Args:
            split: The one split to list. The default is all.
            view: In `features`, the one view to list. The default is all.

        Returns:
            Each shard's path or URI, in the order of its rows.

        Raises:
            SpecError: There is no such split or view.
        """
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
        """Read one entity's stored row.

        Args:
            entity: The entity's id, as a string or an integer.
            view: In `features`, the view to look in. It is needed where several have the id.
            run: In `features`, the run to look in, likewise.

        Returns:
            A table of one row, with [the scheme's columns](formats.md).

        Raises:
            MissingEntityError: No history has that id.
        """
        from evtok import _frames

        return _frames.table_from(self._look_up(_core.dataset_history, _key(entity, view, run)))

    def tokens(
        self, entity: Id | None = None, *, view: str | None = None, run: Id | None = None
    ) -> dict[str, Any]:
        """Spell out one entity's history as a dict.

        The arguments and errors are those of [`history`][evtok.Dataset.history]. Without an
        `entity`, it is the dataset's first history.

        Returns:
            What `evtok show --json` prints: the entity, its `split`, and its `events` in readable
            tokens.
        """
        return dict(json.loads(self._look_up(_core.dataset_show, _key(entity, view, run), JSON)))

    def show(
        self, entity: Id | None = None, *, view: str | None = None, run: Id | None = None
    ) -> str:
        """Spell out one entity's history as text.

        The arguments and errors are those of [`history`][evtok.Dataset.history]. Without an
        `entity`, it is the dataset's first history.

        Returns:
            What `evtok show` prints, with a line for each event.
        """
        return self._look_up(_core.dataset_show, _key(entity, view, run), TEXT)

    def decode(self, rows: Any) -> list[dict[str, Any]]:
        """Spell out rows of this dataset.

        Unlike [`Tokenizer.decode`][evtok.Tokenizer.decode], it gives the references of `features`
        as ids, and not as codes.

        Args:
            rows: A table with the columns of the shards.

        Returns:
            A dict of readable tokens for each row.
        """
        return decode_rows(rows, lambda *batch: self._look_up(_core.dataset_decode, *batch))

    def entities(self, run: Id) -> pa.Table:
        """Say which entity each code of a `features` run stands for.

        Args:
            run: One of [`runs`][evtok.Dataset.runs].

        Returns:
            A table with the columns `code`, `kind` and `value`, where the last is the id.
        """
        from evtok import _frames

        return _frames.table_from(self._look_up(_core.dataset_entities, id_text(run)))

    def batches(self, split: str = "train", **options: Unpack[BatchOptions]) -> Batches:
        """Make batches for training, or for scoring as of a moment.

        Threads make them ahead. Limits apply as batches are made, so changing one needs no new
        build. [Training batches](batches.md) has the rules, and the arrays of a batch.

        Args:
            split: The split to take, or `"all"` for every history.
            **options: Any of [`BatchOptions`][evtok.BatchOptions], which include
                [`SampleOptions`][evtok.SampleOptions]. `batch_size` gives padded rows, `max_tokens`
                packs samples into rows, and `buckets` gives a few fixed shapes. `labels` or `at`
                gives samples as of a moment. `rank` and `world_size` share an epoch out.

        Returns:
            An iterable of dicts of NumPy arrays. Each loop over it gives one epoch.

        Raises:
            SpecError: There is no such split, or an option has a bad value or conflicts with
                another.
            TypeError: There is no option of that name.
        """
        from evtok._batches import Batches

        return Batches(self, split, options)

    def info(self) -> str:
        """Describe the dataset in a page of text, as `evtok info` does. This reads no shard.

        Returns:
            The splits' counts, what became of the rows, the rates of missing and unknown values,
            and the histories' lengths.
        """
        return _core.dataset_info(self._handle, TEXT)

    def verify(
        self,
        *,
        threads: int | None = None,
        memory: int | str | None = None,
        progress: ProgressArgument = None,
    ) -> None:
        """Read every shard, and check it against the manifest and the tokenizer.

        The arguments are those of [`build`][evtok.build].

        Raises:
            DataError: A shard is damaged, or does not match.
            StorageError: A file cannot be read.
        """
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
        """Make the page of `evtok report`, on what became of the data.

        The page shows histories and values, so share it as you would the data.

        Args:
            out: A file to save the page in.
            sample: About how many tokens to read, or `"all"`. The default is ten million.
            memory: As for [`build`][evtok.build].
            progress: As for [`build`][evtok.build].

        Returns:
            The page, as HTML that needs no other file.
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
        return f"<evtok.Dataset {self._name!r}: {_notebook.dataset_headline(self)}>"

    def _repr_html_(self) -> str:
        return _notebook.of_dataset(self)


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
    [Storage](storage.md) has the settings that the storage keywords take.

    Args:
        path: The dataset's folder, as a path or a URI such as `s3://bucket/bank`.
        storage_options: Settings for S3 or GCS, such as `{"aws_region": "us-east-1"}`. They beat
            the environment's.
        fs_options: Settings for fsspec. With them, a bucket is reached through s3fs or gcsfs.
        credential_provider: A function that returns `(credentials, expiry)`, as in Polars. The
            default leaves the search for credentials to the client.
        filesystem: An fsspec or pyarrow file system, on which the paths then are.

    Returns:
        The dataset.

    Raises:
        MissingFileError: There is no dataset there.
        DataError: The manifest or the tokenizer is damaged, or is of a later format.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    return Dataset(backend.uri_of(path), backend)
