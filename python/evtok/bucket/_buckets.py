"""Buckets, and bucketing on the caller's thread and clock."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtok import _core
from evtok.bucket._shapes import Shape, ShapeFunction, integer, shapes_from
from evtok.errors import CancelledError, DataError, SpecError

_SECOND = 1_000_000
_MAX_SECONDS = 9e12  # Its microseconds fit int64.


@dataclass(frozen=True, eq=False)
class Bucket:
    """Sentences of similar length, with a row for each.

    Attributes:
        ids: The token ids, padded on the right.
        lengths: Each row's length without its padding.
        references: Each row's reference, or None for a spare row.
        n_sentences: How many rows hold a sentence. Any rows after those are spare.
        non_pad_tokens: The sum of `lengths`.
        error: The exception of a sentence that failed, or else None. Such a sentence comes alone,
            in a bucket with no ids.
    """

    ids: NDArray[np.int32]
    lengths: NDArray[np.int64]
    references: list[Any]
    n_sentences: int
    non_pad_tokens: int
    error: Exception | None

    @property
    def shape(self) -> Shape:
        """The rows and the length of `ids`."""
        return Shape(*self.ids.shape)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """True where `ids` holds a token, and False for padding."""
        return np.arange(self.ids.shape[1]) < self.lengths[:, np.newaxis]


def bucket_from(fields: tuple[Any, ...]) -> Bucket:
    shape, ids, lengths, references, n_sentences, non_pad_tokens, error = fields
    return Bucket(
        np.ndarray(shape, np.int32, ids),
        np.ndarray(shape[0], np.int64, lengths),
        references,
        n_sentences,
        non_pad_tokens,
        DataError(error) if isinstance(error, str) else error,
    )


def _microseconds(name: str, seconds: float) -> int:
    if not abs(seconds) < _MAX_SECONDS:
        raise SpecError(f"`{name}` must be a number of seconds below 9e12; it is {seconds}")
    return round(float(seconds) * _SECOND)


class Rules:
    """The Python side of evtok_bucket_options."""

    def __init__(
        self,
        shapes: ShapeFunction | None,
        max_delay: float | None,
        batch_padding: bool,
        pad_id: int | None,
    ) -> None:
        self._shapes = shapes_from(shapes)
        self._delay = 0
        if max_delay is not None and not (max_delay <= 0 or max_delay == math.inf):
            self._delay = max(1, _microseconds("max_delay", max_delay))
        self._batch_padding = batch_padding
        self._pad_id = None if pad_id is None else integer("pad_id", pad_id, bits=32)

    def fields(self) -> tuple[Any, ...]:
        """In the order in which the extension reads them."""
        return self._shapes.rule(), self._delay, self._batch_padding, self._pad_id

    def explain(self, error: CancelledError) -> BaseException:
        """A shape function that was interrupted cancels the call that it ran in."""
        return getattr(self._shapes, "interrupt", None) or error


class Buckets:
    """The core of a `Bucketizer`, for an event loop or a test: it has no thread and no clock.

    It takes ids and not text, and its settings are those of
    [`Bucketizer`][evtok.bucket.Bucketizer]. Its queue has no limit, so poll it as you push.
    """

    def __init__(
        self,
        shapes: ShapeFunction | None = None,
        *,
        max_delay: float | None = None,
        batch_padding: bool = False,
        pad_id: int = 0,
    ) -> None:
        self._rules = Rules(shapes, max_delay, batch_padding, pad_id)
        self._handle = _core.buckets_new(self._rules.fields())

    def push(self, ids: Any, reference: Any = None, now: float = 0) -> None:
        """Copy a sentence to the open bucket of its shape.

        Args:
            ids: The sentence's token ids, as a list, an array or a tensor.
            reference: Any object, which comes back with the sentence's row.
            now: The time in seconds on any clock, such as `time.monotonic()`. It matters only with
                a `max_delay`.
        """
        try:
            _core.buckets_push(self._handle, ids, reference, _microseconds("now", now))
        except CancelledError as error:
            raise self._rules.explain(error) from None

    def poll(self, now: float = 0) -> list[Bucket]:
        """Take the buckets that are full, have failed, or are overdue.

        Args:
            now: The time, on the clock of `push`.

        Returns:
            Those buckets, oldest first.
        """
        return self._take(_microseconds("now", now))

    def flush(self) -> list[Bucket]:
        """Take all buckets: first those that are ready, and then the open ones, oldest first."""
        _core.buckets_flush(self._handle)
        return self._take(-(1 << 63))  # A time in the past leaves the clock alone.

    @property
    def deadline(self) -> float | None:
        """When the oldest open bucket is due, on the clock of `push`, or None if none ever is."""
        deadline = _core.buckets_deadline(self._handle)
        return None if deadline is None else deadline / _SECOND

    def _take(self, now: int) -> list[Bucket]:
        taken = []
        while fields := _core.buckets_poll(self._handle, now):
            taken.append(bucket_from(fields))
        return taken
