"""fastpragma's declarations, restated as an evtok spec."""

import datetime
import numbers
from collections.abc import Sequence
from typing import Any

import polars as pl

from evtok.fastpragma._source import DataSource

Spec = dict[str, Any]
EvalTime = str | float | datetime.date

EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
STAND_IN_TIME = "__evtok_time__"
AS_WRITTEN = {"normalize": False}  # To fastpragma, "a" and "a " are two values.


def spell_time(eval_time: EvalTime | None) -> str:
    """A number is always seconds here, though a spec would refuse one that looks like a date."""
    if eval_time is None:
        raise ValueError("eval_time must be provided")
    if isinstance(eval_time, numbers.Real):
        try:
            return (EPOCH + datetime.timedelta(seconds=int(float(eval_time)))).isoformat()
        except OverflowError:
            raise ValueError(f"eval_time {eval_time} is out of range; give Unix seconds") from None
    return eval_time.isoformat() if isinstance(eval_time, datetime.date) else str(eval_time)


def require_times(sources: Sequence[DataSource]) -> None:
    for source in sources:
        if not source.is_profile and source.time_col is None:
            raise ValueError(f"{source.name}: events require time_col")


def _unique_names(sources: Sequence[DataSource]) -> list[str]:
    names: list[str] = []
    for source in sources:
        name = source.name or ("profile" if source.is_profile else "events")
        while name in names:
            name = f"{name}_{len(names)}"
        names.append(name)
    return names


def _declare(source: DataSource, name: str, as_profile: bool) -> Spec:
    time = None if as_profile else source.time_col
    times = [*source.lifelong, *([time] if time else [])]
    counts = [column for column in times if source.schema[column].is_numeric()]
    fields = [*source.cats, *source.conts, *source.texts]
    frame = source.df.lazy().select(list(dict.fromkeys([source.entity_col, *fields, *times])))
    if fractional := [column for column in counts if not source.schema[column].is_integer()]:
        frame = frame.with_columns(pl.col(fractional).cast(pl.Float64).fill_nan(None).cast(int))
    if not as_profile and time is None:
        # Fitting and counting do not depend on the time, so such a source can still take part.
        time = STAND_IN_TIME
        frame = frame.with_columns(pl.lit(EPOCH).alias(time))
    return {
        "name": name,
        "data": frame,
        "entity": source.entity_col,
        "profile": as_profile,
        "time": time,
        "time_format": "s" if counts else None,
        "categorical": source.cats,
        "numeric": source.conts,
        "signed": source.signed_conts,
        "text": source.texts,
        "milestones": source.lifelong,
    }


def make_spec(sources: Sequence[DataSource], engine: Any = "streaming") -> Spec:
    """A spec that keeps every entity. Profiles after the first can only be fitted on."""
    profile = next((source for source in sources if source.is_profile), None)
    declared = [
        _declare(source, name, as_profile=source is profile)
        for source, name in zip(sources, _unique_names(sources), strict=True)
    ]
    if engine != "streaming":
        for entry in declared:
            entry["data"] = entry["data"].collect(engine=engine)
    id_types = [source.schema[source.entity_col] for source in sources]
    # Unsigned 64-bit ids are often hashes, half of which an int64 cannot hold.
    fit_int64 = all(id_type.is_numeric() and id_type != pl.UInt64 for id_type in id_types)
    return {"sources": declared, "min_events": 0, "entity_type": "int64" if fit_int64 else "string"}


def long_output(eval_time: EvalTime | None, shards: int) -> Spec:
    return {"layout": "long", "eval_time": spell_time(eval_time), "shards": shards}
