"""The settings of a streaming bucketizer, and the tokenizers that it takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from evtok import _core
from evtok._call import _positive
from evtok.bpe import BPE
from evtok.bucket._buckets import Rules
from evtok.bucket._shapes import BuiltInShapes, ShapeFunction, integer
from evtok.bucket._stream import BucketStream


class Bucketizer:
    """Tokenizes sentences in parallel, and gathers those of similar length into padded batches.

    A bucket leaves when it is full, when it is overdue, or at the end of the input. A bucketizer
    can be run any number of times, also at once. [Length bucketing](bucket.md) has the rules.

    Args:
        tokenizer: An `evtok.BPE`, an object with `encode`, or a function that gives ids. With None,
            the sentences are ids already.
        shapes: A function from a sentence's length to its bucket's rows and length. The default is
            `by_power(32, 8, 2)`.
        max_delay: The seconds from a bucket's first row until it leaves, full or not. By default
            there is no limit.
        batch_padding: Whether a partial bucket keeps its shape, with spare rows. Otherwise it
            shrinks.
        pad_id: The id that pads. The default is the tokenizer's own, or else 0.
        threads: How many sentences are tokenized at once. The default is one for each core. Give 1
            for a tokenizer that is not thread-safe.
        max_pending: The most sentences that have been read and are in no bucket yet.
        max_ready: The most buckets that wait to be taken before the input waits too.

    Raises:
        SpecError: A setting is out of range.
    """

    def __init__(
        self,
        tokenizer: Any = None,
        shapes: ShapeFunction | None = None,
        *,
        max_delay: float | None = None,
        batch_padding: bool = False,
        pad_id: int | None = None,
        threads: int | None = None,
        max_pending: int | None = None,
        max_ready: int | None = None,
    ) -> None:
        # In `tokenizers` 1.x a Tokenizer only holds settings, and what it compiles to encodes.
        only_settings = hasattr(tokenizer, "compile") and hasattr(tokenizer, "to_str")
        self._tokenizer = tokenizer.compile() if only_settings else tokenizer
        if pad_id is None:
            pad_id = _pad_id_of(self._tokenizer, getattr(tokenizer, "padding", None))
        self._settings = shapes, max_delay, batch_padding, pad_id
        self._limits = (
            0 if threads is None else integer("threads", threads),
            _positive("max_pending", max_pending),
            _positive("max_ready", max_ready),
        )
        self._open(Rules(*self._settings))  # So that bad settings are refused here.

    def run(self, sentences: Iterable[Any]) -> BucketStream:
        """Start bucketing. Each sentence's reference is its position, from 0.

        Args:
            sentences: Any iterable. A thread of its own reads it, from this call on.

        Returns:
            An iterator of buckets, in which each sentence comes once. Check each bucket's `error`.
        """
        return self._start(sentences, paired=False)

    def run_pairs(self, pairs: Iterable[tuple[Any, Any]]) -> BucketStream:
        """Start bucketing sentences that come with references of their own.

        Args:
            pairs: An iterable of `(sentence, reference)`. A reference may be any object.

        Returns:
            An iterator of buckets, as from `run`.
        """
        return self._start(pairs, paired=True)

    def _open(self, rules: Rules) -> _core.BucketizerHandle:
        return _core.bucketizer_new(rules.fields(), _encoder_of(self._tokenizer), *self._limits)

    def _start(self, items: Iterable[Any], paired: bool) -> BucketStream:
        if isinstance(items, str | bytes):
            raise TypeError("a bucketizer takes many sentences, not one string; put it in a list")
        rules = Rules(*self._settings)
        return BucketStream(self._open(rules), rules, _iterate(items), paired)


def _iterate(items: Iterable[Any]) -> Iterator[Any]:
    """The items of an Arrow array are wrapped, and neither text nor ids."""
    if hasattr(items, "to_pylist") and hasattr(items, "type"):
        return (item.as_py() for item in items)
    return iter(items)


def _encoder_of(tokenizer: Any) -> _core.BpeHandle | Callable[[Any], object] | None:
    if tokenizer is None:
        return None
    if isinstance(tokenizer, BPE):
        return tokenizer._handle
    encode = getattr(tokenizer, "encode", tokenizer)
    if isinstance(tokenizer, str | BuiltInShapes) or not callable(encode):
        raise TypeError(
            "`tokenizer` must be an evtok.BPE, an object with encode(), a function or None; "
            f"it is {tokenizer!r}"
        )
    return partial(_encode, encode)


def _encode(encode: Callable[[Any], Any], sentence: Any) -> object:
    """Hugging Face's libraries wrap the ids, each in its own way."""
    result = encode(sentence)
    if type(result) is list:
        return result
    return result["input_ids"] if isinstance(result, Mapping) else getattr(result, "ids", result)


def _pad_id_of(tokenizer: Any, padding: Any) -> int | None:
    """As `transformers` and `tokenizers` tell it. The library finds that of a BPE."""
    owner = getattr(tokenizer, "__self__", tokenizer)
    found = [getattr(owner, "pad_token_id", None)]
    padding = getattr(owner, "padding", padding)
    found.append(
        padding.get("pad_id") if isinstance(padding, Mapping) else getattr(padding, "pad_id", None)
    )
    if hasattr(owner, "token_to_id"):
        found += owner.token_to_id("[PAD]"), owner.token_to_id("<pad>")
    return next((pad_id for pad_id in found if pad_id is not None), None)
