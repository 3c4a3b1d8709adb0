"""Comparing two datasets, or two periods of one."""

from __future__ import annotations

import datetime
import json
from typing import Any, Literal, TypeAlias

from evtok import _core, _notebook
from evtok._backend import Backend, StrPath
from evtok._call import Call, _positive
from evtok._dataset import Dataset
from evtok._progress import ProgressArgument
from evtok.errors import SpecError

Time: TypeAlias = str | float | datetime.date
Period: TypeAlias = str | tuple[Time | None, Time | None]


class Comparison(dict[str, Any]):
    """The result of [`compare`][evtok.compare].

    It is a dict with [the keys](updating.md) of `evtok compare --json`, of which `fields` has an
    entry for each field. Printing it gives the command's text. It quotes values, so share it as you
    would the data.
    """

    def __init__(self, stored: str, text: str, html: str) -> None:
        super().__init__(json.loads(stored))
        self._text = text
        self._html = html

    @property
    def html(self) -> str:
        """The comparison as a page of HTML, as `evtok compare -o` writes it."""
        return self._html

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return _notebook.of_text("evtok.Comparison", self._text)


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
    """Show how the data differs between two datasets, or between two periods of one.

    Each field gets its unknown and missing rates, its population stability index, and the values
    that rose and fell. The storage keywords are those of [`open`][evtok.open], and apply to the
    sides that are paths.

    Args:
        a: The earlier side, as a dataset or its path.
        b: The later side, of the same scheme. Without it, both sides are of `a`.
        at: A time that divides the events: those before it are side A, and the rest side B.
        period_a: The times of side A, as `(start, end)`. The end is outside, and either may be
            None.
        period_b: The same for side B.
        split: The one split to compare. The default is all.
        view: In `features`, the view to compare.
        threshold: The index over which a field has drifted, such as 0.25. The result's `drifted`
            counts those fields.
        out: A file to save the page of HTML in.
        sample: About how many tokens to read of each side. The default is all.
        memory: As for [`build`][evtok.build].
        progress: As for [`build`][evtok.build].

    Returns:
        The comparison.

    Raises:
        EvtokError: The datasets have different schemes, a side has no event, or a dataset cannot be
            read.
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
