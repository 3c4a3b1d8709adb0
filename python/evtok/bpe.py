"""Byte-pair encoding on its own, by the rules of Hugging Face's ByteLevel model or of tiktoken."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, overload

from evtok import _core
from evtok._backend import Backend, StrPath
from evtok._call import Call, Options, _positive
from evtok._spec import HeldTable
from evtok.errors import DataError, MissingFileError, SpecError

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["BPE"]

T = TypeVar("T")
Kind: TypeAlias = Literal["byte_level", "tiktoken"]

_KINDS: tuple[Kind, ...] = ("byte_level", "tiktoken")  # In the order of evtok_bpe_kind.
_BRIEF_BYTES = 1 << 16  # Less than this is done before anyone could press Ctrl-C.


class BPE:
    """A model of [byte-pair encoding](bpe.md): a vocabulary and its merges.

    It comes from `train`, `load` or `from_text`, and `len()` gives its number of ids. It never
    changes, so threads may share it.
    """

    def __init__(self, handle: _core.BpeHandle, pattern: str | None = None) -> None:
        self._handle = handle
        self._pattern = pattern if self.kind == "tiktoken" else None  # Its file cannot hold it.

    @classmethod
    def train(
        cls,
        texts: Any,
        vocab_size: int = 4096,
        kind: Kind = "byte_level",
        *,
        min_frequency: int | None = None,
        pattern: str | None = None,
        threads: int | None = None,
        memory: int | str | None = None,
    ) -> BPE:
        """Learn merges from texts.

        Args:
            texts: An iterable of strings, an Arrow array, a Polars or pandas Series, or a table or
                stream with one column.
            vocab_size: The number of tokens to stop at, with the 256 bytes and any special tokens.
            kind: `"byte_level"` for the rules of Hugging Face's ByteLevel model, or `"tiktoken"`.
            min_frequency: How often a pair must occur to be merged. The default is 2, or 1 for
                `"tiktoken"`. The name is Hugging Face's; a spec's `min_freq` counts whole values.
            pattern: The regular expression that cuts a text into pieces. The default is GPT-2's, or
                GPT-4's for `"tiktoken"`.
            threads: The most threads to use. The default is one for each core.
            memory: A cap on memory, in bytes or as text such as `"512M"`.

        Returns:
            The model. It does not depend on the order of the texts, or on the threads.

        Raises:
            SpecError: An argument is wrong, such as a pattern that does not compile.
            DataError: A text is not valid Unicode.
        """
        if isinstance(texts, str):
            raise TypeError("train() takes many texts, not one string; put it in a list")
        if kind not in _KINDS:
            raise SpecError(f"`kind` must be 'byte_level' or 'tiktoken'; it is {kind!r}")
        limits = _positive("vocab_size", vocab_size), _positive("min_frequency", min_frequency)
        work = partial(_core.bpe_train, _KINDS.index(kind), *limits, pattern)
        return cls(_run(work, _as_table(texts), threads, memory), pattern)

    @classmethod
    def from_text(cls, text: str, pattern: str | None = None) -> BPE:
        """Make a model from the text of its file.

        Args:
            text: The content of a Hugging Face `tokenizer.json`, or of a tiktoken rank file.
            pattern: For a rank file, which cannot hold it, the pattern that it was trained with.

        Returns:
            The model.

        Raises:
            DataError: The text is neither, or has a setting that evtok does not apply.
        """
        if "\0" in text:
            raise DataError("the BPE file holds a NUL, so it is damaged or not text")
        return cls(_core.bpe_parse(text, pattern), pattern)

    def to_text(self) -> str:
        """Give the text of the model's file, in the format of its kind."""
        return _core.bpe_text(self._handle)

    @classmethod
    def load(cls, path: StrPath, pattern: str | None = None) -> BPE:
        """Read a model from a local file, as [`from_text`][evtok.BPE.from_text] does from its text.

        Raises:
            MissingFileError: There is no such file.
            DataError: The file is no model.
        """
        try:
            return cls.from_text(Path(path).read_text(encoding="utf-8"), pattern)
        except FileNotFoundError:
            raise MissingFileError(f"cannot open '{path}': no such file") from None
        except (DataError, UnicodeDecodeError) as error:
            raise DataError(f"cannot load '{path}': {error}") from None

    def save(self, path: StrPath) -> None:
        """Write the model's file, whole or not at all.

        Args:
            path: A local path.

        Raises:
            EvtokError: The file cannot be written, or is in the way. Only another BPE file is
                replaced.
        """
        _core.bpe_save(self._handle, os.fsencode(path))

    @property
    def kind(self) -> Kind:
        """Whose rules and file format the model has: `"byte_level"` or `"tiktoken"`."""
        return _KINDS[_core.bpe_kind(self._handle)]

    @overload
    def encode(self, texts: str, *, threads: int | None = None) -> list[int]: ...
    @overload
    def encode(self, texts: Any, *, threads: int | None = None) -> pa.ListArray: ...
    def encode(self, texts: Any, *, threads: int | None = None) -> list[int] | pa.ListArray:
        """Turn one text, or many, into ids. Many in one call are much faster than a call each.

        Args:
            texts: A string, or many texts as for [`train`][evtok.BPE.train]. A null gives no ids.
            threads: The most threads to use. The default is one for each core.

        Returns:
            A list of ids for one text. For many, a pyarrow array with a list of int32 for each.
        """
        from evtok import _frames

        table = _as_table([texts] if isinstance(texts, str) else texts)
        capsules = _run(partial(_core.bpe_encode, self._handle), table, threads, None)
        ids = _frames.table_from(capsules).column(0).chunk(0)
        return ids.values.to_pylist() if isinstance(texts, str) else ids

    def decode_bytes(self, ids: Iterable[int]) -> bytes:
        """Give the bytes of these tokens, end to end. A special token gives its name."""
        return bytes(_core.bpe_decode(self._handle, tuple(ids)))

    def decode(self, ids: Iterable[int], errors: str = "replace") -> str:
        """Turn ids back into text.

        Args:
            ids: The tokens.
            errors: What to do where the ids end within a character, as for `bytes.decode`.

        Returns:
            The text.
        """
        return self.decode_bytes(ids).decode(errors=errors)

    def __len__(self) -> int:
        return _core.bpe_size(self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_text, (self.to_text(), self._pattern)

    def __repr__(self) -> str:
        return f"<evtok.BPE: {self.kind}, {len(self):,} tokens>"


def _as_table(texts: Any) -> Any:
    """A single column becomes a table. Anything else may be one already."""
    import pyarrow as pa

    if isinstance(texts, pa.Array | pa.ChunkedArray):
        return pa.table({"text": texts})
    if hasattr(texts, "to_frame"):  # A Series. The index of a pandas one is no column.
        return pa.table({"text": texts.to_arrow() if hasattr(texts, "to_arrow") else texts})
    is_table = isinstance(texts, Mapping) or hasattr(texts, "__arrow_c_stream__")
    if is_table or not isinstance(texts, Iterable):
        return texts
    try:
        return pa.table({"text": pa.array(list(texts), pa.large_string())})
    except (pa.ArrowException, UnicodeError) as error:
        raise DataError(f"the texts must be strings of valid Unicode, or None: {error}") from None


def _run(
    work: Callable[[Options], T], table: Any, threads: int | None, memory: int | str | None
) -> T:
    import pyarrow as pa

    from evtok import _feeds

    call = Call(Backend(), threads=threads, memory=memory)
    if isinstance(table, pa.Table):
        call.data = (("texts", table.__arrow_c_stream__()),)
        if table.get_total_buffer_size() < _BRIEF_BYTES:
            return call.run_briefly(work, call)
        return call.run_at_length(partial(work, call), progress=False)

    def fed() -> T:
        with _feeds.feeding([HeldTable("texts", table)], call):
            return work(call)

    return call.run_at_length(fed, progress=False)
