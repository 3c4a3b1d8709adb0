"""A fitted tokenizer."""

from __future__ import annotations

import datetime
import json
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from evtok import _core, _spec
from evtok._backend import Backend, StrPath
from evtok._call import JSON, Call, Options, _positive
from evtok._columns import Wanted, wanted_by_table
from evtok.errors import SpecError

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    from numpy.typing import NDArray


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
    """All that encoding needs. It never changes, so threads may share it.

    It comes from evtok.fit(), Dataset.tokenizer, Tokenizer.load() or Tokenizer.from_json().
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
        """Load a tokenizer file, or the tokenizer in the folder of a dataset."""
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
        """Write the tokenizer's file, in one step. It replaces only a tokenizer of no dataset."""
        call = Call(Backend(storage_options, fs_options, credential_provider, filesystem))
        call.run_briefly(_core.tokenizer_save, self._handle, call.path(path), call)

    @classmethod
    def from_json(cls, text: str) -> Tokenizer:
        return cls(_core.tokenizer_parse(text))

    def to_json(self) -> str:
        """The text of the tokenizer's file."""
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
        """Whether this is `ancestor`, or was extended from it in any number of steps."""
        if not isinstance(ancestor, Tokenizer):
            raise TypeError("give a Tokenizer, such as dataset.tokenizer or Tokenizer.load(path)")
        return _core.tokenizer_descends_from(self._handle, ancestor._handle)

    def _tokens(self, field: str | None, pattern: str | None) -> dict[str, int]:
        return _by_id(_core.tokenizer_tokens(self._handle, field, pattern))

    def vocab(self, field: str | None = None) -> dict[str, int]:
        """Each token and its id, in the order of the ids.

        `field` is a name in `sizes`, or a field of the data, for only the tokens of its values.
        The default is the vocabulary of values: `input_ids`, `val_ids` or `event_types`.
        """
        return self._tokens(field, None)

    def new_tokens(self, field: str | None = None) -> dict[str, int]:
        """The part of vocab() that the last extension added; all, if there has been none."""
        return _by_id(_core.tokenizer_new_tokens(self._handle, field))

    def ids(self, pattern: str, field: str | None = None) -> list[int]:
        """The ids of a token, or of all that match "LAB//*" or "<|age_?|>". Some must."""
        if found := self._tokens(field, pattern):
            return list(found.values())
        raise SpecError(f"no token matches {pattern!r}; vocab() has their spellings")

    @property
    def pad_id(self) -> int | None:
        return _core.tokenizer_special_id(self._handle, 0)

    @property
    def unk_id(self) -> int | None:
        """The id of a value that is not in the vocabulary."""
        return _core.tokenizer_special_id(self._handle, 1)

    @property
    def bos_id(self) -> int | None:
        """The id that starts a sequence of `stream`."""
        return _core.tokenizer_special_id(self._handle, 2)

    @property
    def eos_id(self) -> int | None:
        """The id that ends a history of `stream`."""
        return _core.tokenizer_special_id(self._handle, 3)

    @property
    def mask_id(self) -> int | None:
        """The id that hides a target of `kvt`."""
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
    ) -> pa.Table:
        """The rows that a build would write for these tables, with no files.

        `tables` maps names of sources and lookups to anything that `data` takes in a spec. `spec`
        takes the place of the tokenizer's own, as in a build that is given it. `until`, `layout`
        and `eval_time` set the keys of those names. For the `features` scheme, the rows are
        those of `view`, or else of the first. More `threads` pay for large tables.
        """
        self._check_request("encode", tables, spec)
        given = {"layout": layout, "eval_time": eval_time}
        output = {key: value for key, value in given.items() if value is not None}
        if view is not None:
            spec = _with_only_view(self._kept if spec is None else spec, view)
        options = Options()
        options.threads = _positive("threads", threads)

        def work() -> pa.Table:
            from evtok import _frames

            handle = self._prepare(options, tables, until, output, spec)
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
        **options: Any,
    ) -> dict[str, Any]:
        """The batch that `Dataset.batches("all", at=at, shuffle=False)` would give, with no files.

        `tables` and `spec` are as for encode(). `at` is one time, a table of entities and times,
        or None for whole histories. The options are those of Dataset.batches() that shape samples.
        By default the batch has all samples; `entity_ids` says whose they are.
        """
        from evtok import _batches

        self._check_request("batch", tables, spec)
        call = Options()
        return call.run(_batches.serve, self, call, tables, spec, {**options, "at": at})

    def decode(self, rows: Any) -> list[dict[str, Any]]:
        """Spell out a table in the history layout, as Dataset.tokens() does but for the split."""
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
        """The events that token ids of the `stream` scheme spell. Any ids are safe.

        The columns are `history`, `time`, `class`, `text`, `number` and `word`. Each row of a
        matrix or a column of lists is one history, which ends at its first <|eos|>. In a flat
        sequence, each <|sos|> begins one. A history's clock starts at `start`: one time, or one
        for each row. A time is in UTC unless it has a zone; the default is 1970.

        With format="meds" it is a table of MEDS data, whose subjects are the `subject_ids`, one
        for each history, or else count from 0.
        """
        from evtok import _decoding

        return _decoding.decode_events(self._handle, ids, values, start, format, subject_ids)

    def elapsed(self, ids: Any, values: Any = None) -> Any:
        """The seconds that have passed at each token of `stream`, by decode_events()'s clock.

        It is a NumPy array of the shape of `ids`, or a list of arrays for rows of unlike lengths.
        """
        from evtok import _decoding

        return _decoding.elapsed(self._handle, ids, values)

    def allowed_next(self, ids: Any) -> NDArray[np.bool_]:
        """For each row of `stream` ids, which tokens can come next, as a row of booleans by id.

        Give the whole rows at each step: only what they gained since the last call is read.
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
