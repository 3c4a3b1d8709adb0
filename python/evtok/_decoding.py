"""The arguments of Tokenizer.decode_events() and elapsed(), as the library takes them."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evtok import _arrays, _core, _frames
from evtok.errors import SpecError

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def _microseconds(time: Any) -> int:
    if isinstance(time, pa.Scalar):
        time = time.as_py()
    if isinstance(time, np.datetime64):
        time = time.astype("datetime64[us]").item()
    if type(time) is datetime.date:
        time = datetime.datetime.combine(time, datetime.time())
    if not isinstance(time, datetime.datetime) or time != time:  # pandas' NaT is not itself.
        raise SpecError(f"`start` must be a datetime, or one for each row, and not {time!r}")
    since = time.replace(tzinfo=time.tzinfo or datetime.UTC) - EPOCH
    return since // datetime.timedelta(microseconds=1)


def _starts(start: Any, n_rows: int) -> NDArray[np.int64]:
    if isinstance(start, np.ndarray):
        start = start.reshape(-1) if start.ndim else start[()]
    if isinstance(start, str | np.generic) or not hasattr(start, "__len__"):
        return np.full(n_rows, _microseconds(EPOCH if start is None else start), np.int64)
    if len(start) != n_rows:
        raise SpecError(
            f"`start` has {len(start)} times, but the number of rows of ids is {n_rows}; give "
            "one time, or one for each row of a matrix or a column of lists"
        )
    return np.array([_microseconds(time) for time in start], np.int64)


def _subjects(given: Any, n_rows: int) -> NDArray[np.int64]:
    if given is None:
        return np.arange(n_rows, dtype=np.int64)
    try:
        subjects = pa.array(np.ravel(given)).cast(pa.int64())
    except (pa.ArrowException, OverflowError) as error:
        raise SpecError(f"`subject_ids` must be 64-bit integers, as in MEDS ({error})") from None
    if len(subjects) != n_rows or subjects.null_count:
        raise SpecError(f"`subject_ids` must have one id for each of the {n_rows} histories")
    return np.asarray(subjects)


def _with_values(ids: Any, values: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
    tokens, lengths = _arrays.rows_of_ids(ids)
    numbers, theirs = _arrays.rows(values, np.float64)
    if lengths is not None and theirs is not None and not np.array_equal(lengths, theirs):
        raise SpecError("there must be one value for each id, row by row")
    return tokens, numbers, lengths


def decode_events(
    tokenizer: _core.TokenizerHandle,
    ids: Any,
    values: Any,
    start: Any,
    format: str | None,
    subject_ids: Any,
) -> pa.Table:
    if format not in (None, "meds"):
        raise SpecError(f"`format` must be None or 'meds', and not {format!r}")
    if subject_ids is not None and format is None:
        raise SpecError("`subject_ids` are for format='meds'; set that too")
    tokens, numbers, lengths = _with_values(ids, values)
    if lengths is None and format is None:
        origin = int(_starts(start, 1)[0])
        return _frames.table_from(_core.stream_decode(tokenizer, tokens, numbers, origin))
    if lengths is None:
        firsts = np.flatnonzero(tokens == _core.tokenizer_special_id(tokenizer, 2))
        lengths = np.diff(np.union1d(firsts, [0, len(tokens)]))
    subjects = _subjects(subject_ids, len(lengths)) if format else None
    starts = _starts(start, len(lengths))
    return _frames.table_from(
        _core.stream_decode_rows(tokenizer, tokens, numbers, lengths, starts, subjects)
    )


def elapsed(tokenizer: _core.TokenizerHandle, ids: Any, values: Any) -> Any:
    tokens, numbers, lengths = _with_values(ids, values)
    rows = np.array([len(tokens)], np.int64) if lengths is None else lengths
    seconds = np.frombuffer(_core.stream_elapsed(tokenizer, tokens, numbers, rows), np.int64) / 1e6
    if getattr(ids, "ndim", 0) > 1:
        return seconds.reshape(tuple(ids.shape))
    if lengths is None:
        return seconds
    if len(set(lengths)) == 1:
        return seconds.reshape(len(lengths), lengths[0])
    return np.split(seconds, np.cumsum(lengths))[:-1]
