"""The library's follower of generated rows, on arrays and tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evtok import _arrays, _core
from evtok.errors import SpecError

if TYPE_CHECKING:
    from evtok._tokenizer import Tokenizer

# In the order of evtok_ending.
ENDINGS = ("unfinished", "outcome", "horizon", "eos")


def _rows(ids: Any) -> tuple[NDArray[Any], NDArray[np.int64] | None, tuple[int, ...]]:
    """A matrix, or else all ids and the rows' lengths; and the shape of one answer for each row."""
    if hasattr(ids, "detach"):
        ids = ids.detach().cpu().numpy()
    is_matrix = isinstance(ids, np.ndarray) and ids.ndim == 2 and ids.dtype == np.int64
    if is_matrix and ids.strides[1] == ids.itemsize:  # A step then copies nothing.
        return ids, None, (len(ids),)
    tokens, lengths = _arrays.rows_of_ids(ids)
    if lengths is None:
        return tokens, np.array([len(tokens)], np.int64), ()
    return tokens, lengths, tuple(ids.shape[:-1]) if getattr(ids, "ndim", 0) > 1 else lengths.shape


def _microseconds(waited: Any) -> NDArray[np.int64]:
    """-1 for NaN and NaT."""
    given = np.ravel(waited.detach().cpu() if hasattr(waited, "detach") else waited)
    if given.dtype.kind in "mO":
        given = given.astype("timedelta64[us]") / np.timedelta64(1, "s")
    if np.any((given < 0) | np.isinf(given)):
        raise SpecError("`waited` must be finite, and not negative")
    return np.where(np.isnan(given), -1, np.rint(given.astype(np.float64) * 1e6)).astype(np.int64)


class Generation:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._handle = _core.generation_new(tokenizer._handle)
        self._size = tokenizer.sizes["input_ids"]

    def aim(self, prompt_length: int, horizon: str | None, outcome: Any, waited: Any) -> None:
        times = _microseconds(() if waited is None else waited)
        _core.generation_aim(self._handle, prompt_length, horizon, _arrays.flat_ids(outcome), times)

    def allowed(self, ids: Any, width: int | None = None) -> NDArray[np.bool_]:
        tokens, lengths, shape = _rows(ids)
        mask = np.empty((*shape, self._size if width is None else width), np.bool_)
        _core.generation_follow(self._handle, tokens, lengths, mask)
        return mask

    def endings(self, ids: Any) -> NDArray[np.uint8]:
        """For each row, a position in ENDINGS."""
        tokens, lengths, shape = _rows(ids)
        found = _core.generation_follow(self._handle, tokens, lengths, np.empty(0, np.bool_))
        return np.frombuffer(found, np.uint8).reshape(shape)
