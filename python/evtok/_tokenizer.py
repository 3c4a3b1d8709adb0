"""A fitted tokenizer."""

from __future__ import annotations

import datetime
import json
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from evtok import _core, _device, _notebook, _spec
from evtok._backend import Backend, StrPath
from evtok._call import JSON, Call, Options, _positive
from evtok._columns import Wanted, wanted_by_table
from evtok.errors import SpecError

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray

    from evtok._batch_options import SampleOptions


def _with_only_view(spec: Mapping[str, Any], view: str) -> dict[str, Any]:
    views = spec.get("views") or {}
    if view not in views:
        raise SpecError(f"there is no view '{view}'; the spec names {', '.join(views) or 'none'}")
    return {**spec, "views": {view: views[view]}}


def decode_rows(rows: Any, decode: Callable[[Any, Any], str]) -> list[dict[str, Any]]:
    """`decode` turns the schema and the array of one batch into a JSON list."""
    from evtok import _frames

    _, batches = _frames.open_stream(_spec.HeldTable("rows", rows))
    histories = []
    for batch in batches:
        histories += json.loads(decode(*batch.__arrow_c_array__()))
    return histories


def _by_id(batch: tuple[object, object]) -> dict[str, int]:
    from evtok import _frames

    table = _frames.table_from(batch)
    pairs = zip(table["id"].to_pylist(), table["token"].to_pylist(), strict=True)
    return {token: number for number, token in sorted(pairs)}


class _Entries(dict[str, Any]):
    """The entries of a tokenizer's file, each parsed when it is first needed. Some are large."""

    def __init__(self, handle: _core.TokenizerHandle) -> None:
        self._handle = handle

    def __missing__(self, key: str) -> Any:
        text, label = _core.tokenizer_text(self._handle), f'\n  "{key}": '
        # As evtok lays the file out, only its own entries are indented by two.
        if text.startswith('{\n  "format": ') and label in text:
            self[key], _ = json.JSONDecoder().raw_decode(text, text.index(label) + len(label))
        else:
            self[key] = json.loads(text)[key]
        return self[key]


class Tokenizer:
    """All that is needed to turn events into tokens, and tokens back into events.

    It comes from [`fit`][evtok.fit], from a dataset's `tokenizer`, or from
    [`load`][evtok.Tokenizer.load]. It never changes, so threads may share it. It can be pickled,
    and two are equal if their files are.
    """

    def __init__(self, handle: _core.TokenizerHandle) -> None:
        self._handle = handle
        self._stored = _Entries(handle)
        self._of_thread = threading.local()

    @classmethod
    def _load(cls, path: StrPath, backend: Backend) -> Tokenizer:
        call = Call(backend)
        return cls(call.run_briefly(_core.tokenizer_load, call.path(path), call))

    @classmethod
    def load(
        cls,
        path: StrPath,
        *,
        storage_options: dict[str, Any] | None = None,
        fs_options: dict[str, Any] | None = None,
        credential_provider: Any = "auto",
        filesystem: Any = None,
    ) -> Tokenizer:
        """Read a saved tokenizer. The storage keywords are those of [`open`][evtok.open].

        Args:
            path: A tokenizer's file, or a dataset's folder. The files of fastpragma and dbtoken
                load too.

        Returns:
            The tokenizer.

        Raises:
            MissingFileError: There is no such file.
            DataError: The file is no tokenizer, or is of a later format.
        """
        backend = Backend(storage_options, fs_options, credential_provider, filesystem)
        return cls._load(path, backend)

    def save(
        self,
        path: StrPath,
        *,
        storage_options: dict[str, Any] | None = None,
        fs_options: dict[str, Any] | None = None,
        credential_provider: Any = "auto",
        filesystem: Any = None,
    ) -> None:
        """Write the tokenizer's file, whole or not at all.

        The storage keywords are those of [`open`][evtok.open].

        Args:
            path: The file, as a path or a URI.

        Raises:
            EvtokError: The file cannot be written, or is in the way. Only a tokenizer that belongs
                to no dataset is replaced.
        """
        call = Call(Backend(storage_options, fs_options, credential_provider, filesystem))
        call.run_briefly(_core.tokenizer_save, self._handle, call.path(path), call)

    @classmethod
    def from_json(cls, text: str) -> Tokenizer:
        """Make a tokenizer from the text of its file.

        Args:
            text: What [`to_json`][evtok.Tokenizer.to_json] gave.

        Returns:
            The tokenizer.

        Raises:
            DataError: The text is no tokenizer.
        """
        return cls(_core.tokenizer_parse(text))

    def to_json(self) -> str:
        """Give the text of the tokenizer's file, as [Stored formats](formats.md) describes it."""
        return _core.tokenizer_text(self._handle)

    @property
    def spec(self) -> dict[str, Any]:
        """A copy of the spec that it was fitted with, without paths, splits and cut-offs."""
        return dict(_spec.plain(self._kept))

    @property
    def sizes(self) -> dict[str, int]:
        """For each column of ids, such as `input_ids`, how many rows its embedding needs."""
        sizes: dict[str, int] = {}
        while found := _core.tokenizer_vocabulary(self._handle, len(sizes)):
            sizes[found[0]] = found[1]
        return sizes

    def descends_from(self, ancestor: Tokenizer) -> bool:
        """Say whether rows that another tokenizer wrote mean the same under this one.

        Args:
            ancestor: The other tokenizer.

        Returns:
            True if this is `ancestor`, or was extended from it in any number of steps.
        """
        if not isinstance(ancestor, Tokenizer):
            raise TypeError("give a Tokenizer, such as dataset.tokenizer or Tokenizer.load(path)")
        return _core.tokenizer_descends_from(self._handle, ancestor._handle)

    def _tokens(self, field: str | None, pattern: str | None) -> dict[str, int]:
        return _by_id(_core.tokenizer_tokens(self._handle, field, pattern))

    def vocab(self, field: str | None = None) -> dict[str, int]:
        """List a vocabulary.

        Args:
            field: A name in [`sizes`][evtok.Tokenizer.sizes], or a field of the data, for only the
                tokens of its values. The default is the vocabulary of values: `input_ids`,
                `val_ids` or `event_types`.

        Returns:
            A dict from each token to its id, in the order of the ids.

        Raises:
            SpecError: There is no such field.
        """
        return self._tokens(field, None)

    def new_tokens(self, field: str | None = None) -> dict[str, int]:
        """List the tokens that the last extension added.

        Args:
            field: As for [`vocab`][evtok.Tokenizer.vocab].

        Returns:
            A dict from each new token to its id. A tokenizer that was never extended gives all.
        """
        return _by_id(_core.tokenizer_new_tokens(self._handle, field))

    def ids(self, pattern: str, field: str | None = None) -> list[int]:
        """Find the ids of the tokens that match a pattern.

        Args:
            pattern: A token, or a pattern such as `"LAB//*"`. `*` is any characters, and `?` any
                one.
            field: As for [`vocab`][evtok.Tokenizer.vocab].

        Returns:
            The ids, rising.

        Raises:
            SpecError: No token matches.
        """
        if found := self._tokens(field, pattern):
            return list(found.values())
        raise SpecError(f"no token matches {pattern!r}; vocab() has their spellings")

    @property
    def pad_id(self) -> int | None:
        """The id that fills the unused places of a batch."""
        return _core.tokenizer_special_id(self._handle, 0)

    @property
    def unk_id(self) -> int | None:
        """The id of a value that is not in the vocabulary, or None if there is no such token."""
        return _core.tokenizer_special_id(self._handle, 1)

    @property
    def bos_id(self) -> int | None:
        """The id that starts a sequence of `stream`. It is None in other schemes."""
        return _core.tokenizer_special_id(self._handle, 2)

    @property
    def eos_id(self) -> int | None:
        """The id that ends a history of `stream`. It is None in other schemes."""
        return _core.tokenizer_special_id(self._handle, 3)

    @property
    def mask_id(self) -> int | None:
        """The id that hides a target of `kvt`. It is None in other schemes."""
        return _core.tokenizer_special_id(self._handle, 4)

    @cached_property
    def _kept(self) -> dict[str, Any]:
        return dict(self._stored["spec"])

    @cached_property
    def _kept_columns(self) -> dict[str, Wanted]:
        return wanted_by_table(self._kept)

    def _check_request(self, method: str, tables: Any, spec: Any) -> None:
        if not isinstance(tables, Mapping):
            example = [source["name"] for source in self._kept["sources"]] or ["events"]
            raise SpecError(
                f"give the tables by source, as in {method}({{{example[-1]!r}: table}})"
            )
        if spec is not None and not isinstance(spec, Mapping):
            raise SpecError("`spec` must be a dict, such as a changed `tokenizer.spec`")

    @overload
    def encode(
        self,
        tables: Mapping[str, Any],
        *,
        until: str | datetime.date | None = None,
        layout: str | None = None,
        eval_time: str | datetime.date | None = None,
        view: str | None = None,
        spec: Mapping[str, Any] | None = None,
        threads: int = 1,
        device: object = None,
        keep_on_device: Literal[False] = False,
    ) -> pa.Table: ...

    @overload
    def encode(
        self,
        tables: Mapping[str, Any],
        *,
        until: str | datetime.date | None = None,
        layout: str | None = None,
        eval_time: str | datetime.date | None = None,
        view: str | None = None,
        spec: Mapping[str, Any] | None = None,
        threads: int = 1,
        device: object,
        keep_on_device: Literal[True],
    ) -> dict[str, _device.DeviceArray]: ...

    def encode(
        self,
        tables: Mapping[str, Any],
        *,
        until: str | datetime.date | None = None,
        layout: str | None = None,
        eval_time: str | datetime.date | None = None,
        view: str | None = None,
        spec: Mapping[str, Any] | None = None,
        threads: int = 1,
        device: object = None,
        keep_on_device: bool = False,
    ) -> pa.Table | dict[str, _device.DeviceArray]:
        """Encode tables in memory to the rows that a build would write, with no files.

        Args:
            tables: Each source's and lookup's table, by its name. A table is anything that a spec
                takes as `data`. A source that is left out has no rows.
            until: A cut-off. Later events are left out.
            layout: `"history"` for a row for each history, or in `kvt`, `"long"` for a row for each
                token.
            eval_time: With the long layout, the moment that milestones are measured from.
            view: In `features`, the view to give. The default is the first.
            spec: A whole spec in place of the tokenizer's own, such as a changed
                [`spec`][evtok.Tokenizer.spec]. Its paths and splits are ignored.
            threads: The most threads to use. More than one pays from some 50,000 rows on.
            device: Where to group and tokenize: `"cpu"`, which is the default, or for `kvt`
                [a GPU](../guides/gpu.md), as `"cuda"`, `"cuda:1"` or a `torch.device`.
            keep_on_device: Whether to leave the columns in that GPU's memory.

        Returns:
            A table with [the scheme's columns](formats.md), in the order of the entities' hashes.
                With `keep_on_device`, a dict of a [`DeviceArray`][evtok.DeviceArray] for each
                column. Lists and strings lie end to end, and `"NAME.offsets"` has their bounds.

        Raises:
            SpecError: A name is no source's, or a table lacks a column.
            DataError: A cell cannot be read.
            DeviceError: The GPU or its library is missing, or it has too little memory.
        """
        self._check_request("encode", tables, spec)
        given = {"layout": layout, "eval_time": eval_time}
        output = {key: value for key, value in given.items() if value is not None}
        if view is not None:
            spec = _with_only_view(self._kept if spec is None else spec, view)
        options = Options()
        options.threads = _positive("threads", threads)
        options.device = _device.name_of(device)

        def work() -> pa.Table | dict[str, _device.DeviceArray]:
            from evtok import _frames

            handle = self._prepare(options, tables, until, output, spec)
            if keep_on_device:
                listed = _core.tokenizer_encode(self._handle, handle, options, True)
                return _device.arrays_from(listed)
            return _frames.table_from(_core.tokenizer_encode(self._handle, handle, options))

        return options.run(work)

    def _prepare(
        self,
        options: Options,
        tables: Mapping[str, Any],
        until: Any,
        output: dict[str, Any],
        spec: Mapping[str, Any] | None,
    ) -> _core.SpecHandle | None:
        """Put a request's tables in the options, and return its spec unless it is the kept one."""
        from evtok import _frames

        handle, columns = None, self._kept_columns
        if spec is not None or until is not None or output:
            changed, held = _spec.split(self._kept if spec is None else spec, str)
            if until is not None:
                changed["until"] = until
            if output:
                changed["output"] = {**(changed.get("output") or {}), **output}
            handle = _spec.parse(changed)
            if spec is not None:
                columns = wanted_by_table(changed)
                tables = {**{table.name: table.data for table in held}, **tables}
        options.data = tuple(
            (name, _frames.export(_spec.HeldTable(name, data, columns.get(name, Wanted()))))
            for name, data in tables.items()
        )
        return handle

    def batch(
        self,
        tables: Mapping[str, Any],
        *,
        at: Any,
        spec: Mapping[str, Any] | None = None,
        **options: Unpack[SampleOptions],
    ) -> dict[str, Any]:
        """Turn raw rows into the arrays that a model was trained on, for [serving](serving.md).

        The result is the batch that `dataset.batches("all", at=at, shuffle=False)` would give on a
        dataset of those rows.

        Args:
            tables: As for [`encode`][evtok.Tokenizer.encode]. They may hold several entities, and
                events after `at`.
            at: The time that the samples are as of, or a table of entities and times. None gives
                whole histories, as in training.
            spec: As for [`encode`][evtok.Tokenizer.encode].
            **options: Any of [`SampleOptions`][evtok.SampleOptions]. Give the ones that training
                had.

        Returns:
            One batch, by default with all samples. Its `entity_ids` says whose they are.

        Raises:
            SpecError: As for `encode`, or an option is wrong, or the samples do not fit in one
                batch of the shape that was asked for.
        """
        from evtok import _batches

        self._check_request("batch", tables, spec)
        call = Options()
        return call.run(_batches.serve, self, call, tables, spec, {**options, "at": at})

    def decode(self, rows: Any) -> list[dict[str, Any]]:
        """Spell out encoded histories.

        Args:
            rows: A table with a history in each row, as from [`encode`][evtok.Tokenizer.encode] or
                a shard.

        Returns:
            A dict for each row, as [`Dataset.tokens`][evtok.Dataset.tokens] gives it but without
            the split.
        """
        return decode_rows(
            rows, lambda schema, array: _core.tokenizer_decode(self._handle, schema, array, JSON)
        )

    def decode_events(
        self,
        ids: Any,
        values: Any = None,
        *,
        start: Any = None,
        format: Literal["meds"] | None = None,
        subject_ids: Any = None,
    ) -> pa.Table:
        """Turn token ids of the `stream` scheme back into a table of events.

        Any ids are safe, so they may be a model's output.

        Args:
            ids: A matrix or a column of lists, where each row is one history and ends at its first
                `<|eos|>`. Or a flat sequence, in which each `<|sos|>` begins a history.
            values: For a continuous tokenizer, the values beside the ids, in the same shape.
            start: When a history's clock starts: one time, or one for each row. A time is in UTC
                unless it has a zone. The default is the start of 1970.
            format: `"meds"` gives a table of MEDS data.
            subject_ids: With `"meds"`, the subject of each history. By default they count from 0.

        Returns:
            A table with the columns `history`, `time`, `class`, `text`, `number` and `word`, or
            with those of MEDS.

        Raises:
            SpecError: The tokenizer is of another scheme, or the arguments' shapes do not agree.
        """
        from evtok import _decoding

        return _decoding.decode_events(self._handle, ids, values, start, format, subject_ids)

    def elapsed(self, ids: Any, values: Any = None) -> Any:
        """Give the seconds that have passed at each token of `stream`, its own gap included.

        The clock and the arguments are those of [`decode_events`][evtok.Tokenizer.decode_events].

        Returns:
            A NumPy array of the shape of `ids`, or a list of arrays if the rows differ in length.
        """
        from evtok import _decoding

        return _decoding.elapsed(self._handle, ids, values)

    def allowed_next(self, ids: Any) -> NDArray[np.bool_]:
        """Say which tokens [the grammar](generation.md) of `stream` lets come next.

        Args:
            ids: A sequence of ids, or rows of them. Give the whole rows at each step: only what
                they have gained since this thread's last call is read.

        Returns:
            For each row, a boolean for each id of the vocabulary.
        """
        if not hasattr(self._of_thread, "generation"):
            from evtok._generation import Generation

            self._of_thread.generation = Generation(self)
        allowed: NDArray[np.bool_] = self._of_thread.generation.allowed(ids)
        return allowed

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tokenizer):
            return NotImplemented
        return self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_json, (self.to_json(),)

    def __repr__(self) -> str:
        return f"<evtok.Tokenizer: {_core.tokenizer_headline(self._handle)}>"

    def _repr_html_(self) -> str:
        return _notebook.of_tokenizer(self)
