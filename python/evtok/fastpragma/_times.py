"""Times as fastpragma's users give them."""

import datetime
import numbers
import re
from collections.abc import Iterable
from typing import Literal

import polars as pl

EvalTime = str | float | datetime.date
Unit = Literal["s", "ms", "us", "ns"]

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_PER_SECOND: dict[Unit, int] = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_YEAR_10000 = 253_402_300_800
_SAMPLE_ROWS = 10_000
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d{4}")


def _unit_of(largest: float) -> Unit:
    """The coarsest unit in which a count is a time before the year 10000."""
    return next((unit for unit, n in _PER_SECOND.items() if largest < n * _YEAR_10000), "ns")


def as_times(frame: pl.LazyFrame, columns: Iterable[str]) -> pl.LazyFrame:
    """Make each column of numbers whole seconds or, if it counts finer units, datetimes.

    The first rows tell the unit. Should a later number be too large for it, the library says so.
    """
    schema = frame.collect_schema()
    for name in (name for name in columns if schema[name].is_numeric()):
        count = pl.col(name)
        if not schema[name].is_integer():
            count = count.cast(pl.Float64).fill_nan(None)
        count = count.cast(pl.Int64)
        sample = frame.select(count).drop_nulls().head(_SAMPLE_ROWS).collect().to_series()
        # The median, so that a placeholder such as the largest integer changes no unit.
        unit = _unit_of(sample.cast(pl.Float64).abs().quantile(0.5, "higher") or 0)
        frame = frame.with_columns(count if unit == "s" else count.cast(pl.Datetime(unit, "UTC")))
    return frame


def as_seconds(frame: pl.LazyFrame, column: str) -> pl.LazyFrame:
    frame = as_times(frame, [column])
    temporal = frame.collect_schema()[column].is_temporal()
    return frame.with_columns(pl.col(column).dt.epoch("s")) if temporal else frame


def _spell_count(count: float) -> str:
    try:
        seconds = int(count) // _PER_SECOND[_unit_of(abs(count))]
        return (EPOCH + datetime.timedelta(seconds=seconds)).isoformat()
    except (OverflowError, ValueError):
        raise ValueError(f"eval_time {count} is out of range; give Unix seconds") from None


def _spell_text(text: str) -> str:
    """Polars reads it, as in the release. What it cannot read is left for the library to judge."""
    if found := _YEAR_LAST.match(text):
        day, month = map(int, found.groups())
        if day != month and max(day, month) <= 12:
            raise ValueError(
                f"eval_time {text!r} may have its day or its month first; put the year first"
            )
    try:
        moment: datetime.datetime = pl.Series([text]).str.to_datetime().item()
    except pl.exceptions.PolarsError:
        return text
    return moment.isoformat()


def spell_time(eval_time: EvalTime | None) -> str:
    """A number is always a Unix time here, though a spec refuses one that looks like a date."""
    if eval_time is None:
        raise ValueError("eval_time must be provided")
    if isinstance(eval_time, numbers.Real):
        return _spell_count(float(eval_time))
    if isinstance(eval_time, datetime.date):
        return eval_time.isoformat()
    text = str(eval_time).strip()
    try:
        # As it is, a bare date stays one, and the library's rule for those applies.
        datetime.datetime.fromisoformat(text)
    except ValueError:
        return text if text.isdigit() else _spell_text(text)
    return text
