"""Comparing two datasets, or two periods of one."""

from __future__ import annotations

import datetime
import json
from typing import Any, Literal, TypeAlias

from evtok import _core
from evtok._backend import Backend, StrPath
from evtok._call import Call, _positive
from evtok._dataset import Dataset
from evtok._progress import ProgressArgument
from evtok.errors import SpecError

Time: TypeAlias = str | float | datetime.date
Period: TypeAlias = str | tuple[Time | None, Time | None]


class Comparison(dict[str, Any]):
    """What `evtok compare --json` gives. As a string it is the command's text."""

    def __init__(self, stored: str, text: str, html: str) -> None:
        super().__init__(json.loads(stored))
        self._text = text
        self._html = html

    @property
    def html(self) -> str:
        """The page of `evtok compare -o`."""
        return self._html

    def __str__(self) -> str:
        return self._text


def _spelled(time: Time) -> str:
    return time.isoformat() if isinstance(time, datetime.date) else str(time)


def _spelled_period(period: Period | None) -> str | None:
    if period is None or isinstance(period, str):
        return period
    if not isinstance(period, tuple | list) or len(period) != 2:
        raise SpecError("give a period as (start, end), of which either may be None")
    return "..".join("" if end is None else _spelled(end) for end in period)


def compare(
    a: Dataset | StrPath,
    b: Dataset | StrPath | None = None,
    *,
    at: Time | None = None,
    period_a: Period | None = None,
    period_b: Period | None = None,
    split: str | None = None,
    view: str | None = None,
    threshold: float | None = None,
    out: StrPath | None = None,
    sample: int | Literal["all"] | None = None,
    memory: int | str | None = None,
    progress: ProgressArgument = None,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> Comparison:
    """Each field's unknown and missing rates, its population stability index, and its changes.

    Without `b`, both sides are of `a`. A period is (start, end), and lacks its end. `at` compares
    the events before that time with the rest. With a `threshold`, the result's "drifted" counts the
    fields over it. `out` is a file to save the page in. The arguments on storage are for paths.
    """
    if threshold is not None and not threshold > 0:
        raise SpecError("`threshold` must be a number above 0, such as 0.25")
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)

    def opened(side: Dataset | StrPath) -> Dataset:
        return side if isinstance(side, Dataset) else Dataset(backend.uri_of(side), backend)

    first, second = opened(a), None if b is None else opened(b)
    times = (
        None if at is None else _spelled(at),
        _spelled_period(period_a),
        _spelled_period(period_b),
    )
    tokens = 0 if sample == "all" else _positive("sample", sample)
    call = Call(backend, memory=memory)
    output = None if out is None else call.path(out)

    def work() -> tuple[str, str, str]:
        other = None if second is None else second._handle
        return _core.dataset_compare(
            first._handle, other, times, split, view, tokens, threshold or 0, output, call
        )

    return Comparison(*call.run_at_length(work, progress))
