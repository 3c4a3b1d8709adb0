"""fastpragma's declarations, restated as an evtok spec."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evtok.fastpragma._engine import is_gpu
from evtok.fastpragma._source import DataSource
from evtok.fastpragma._times import EPOCH, EvalTime, as_times, spell_time

Spec = dict[str, Any]

STAND_IN_FIELD = "__evtok_field__"
STAND_IN_TIME = "__evtok_time__"
STORED_ID_TYPES = (
    *(pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64),
    *(pl.Float32, pl.Float64),
)
AS_WRITTEN = {"normalize": False}  # To fastpragma, "a" and "a " are two values.


def require_times(sources: Sequence[DataSource]) -> None:
    for source in sources:
        if not source.is_profile and source.time_col is None:
            raise ValueError(f"{source.name}: events require time_col")


def with_stand_in_field(source: DataSource, frame: pl.LazyFrame | pl.DataFrame) -> DataSource:
    """The ids and times of `frame`, as `source` names them. A spec must have some field."""
    return DataSource(
        frame.with_columns(pl.lit(True).alias(STAND_IN_FIELD)),
        cats=[STAND_IN_FIELD],
        time_col=source.time_col,
        entity_col=source.entity_col,
        name=source.name,
    )


def _unique_names(sources: Sequence[DataSource]) -> list[str]:
    names: list[str] = []
    for source in sources:
        name = source.name or ("profile" if source.is_profile else "events")
        while name in names:
            name = f"{name}_{len(names)}"
        names.append(name)
    return names


def _is_wide(kind: pl.DataType) -> bool:
    """Arrow has no integers of 128 bits, so those travel as their digits."""
    return kind.is_integer() and str(kind).endswith("128")


def _as_number(name: str, kind: pl.DataType) -> pl.Expr:
    """A boolean is 0 or 1, a date counts days, and other times count microseconds."""
    column = pl.col(name)
    if kind in (pl.Datetime, pl.Duration):
        column = column.dt.cast_time_unit("us")
    elif kind == pl.Time:
        column = column.cast(pl.Duration("us"))
    return (
        column.to_physical().cast(pl.Int64) if kind.is_temporal() or kind == pl.Boolean else column
    )


def _declare(source: DataSource, name: str, as_profile: bool) -> Spec:
    time = None if as_profile else source.time_col
    times = [*source.lifelong, *([time] if time else [])]
    fields = [*source.cats, *source.conts, *source.texts]
    frame = source.df.lazy().select(list(dict.fromkeys([source.entity_col, *fields, *times])))
    wide = [name for name in [source.entity_col, *fields] if _is_wide(source.schema[name])]
    frame = as_times(frame, times).with_columns(
        *(pl.col(name).cast(pl.String) for name in wide),
        *(_as_number(name, source.schema[name]) for name in source.conts if name not in wide),
    )
    schema = frame.collect_schema()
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
        "time_format": "s" if any(schema[name].is_numeric() for name in times) else None,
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
    if engine != "streaming" and not is_gpu(engine):
        for entry in declared:
            entry["data"] = entry["data"].collect(engine=engine)
    id_types = [source.schema[source.entity_col] for source in sources]
    # Unsigned 64-bit ids are often hashes, half of which an int64 cannot hold.
    fit_int64 = all(
        id_type.is_numeric() and id_type != pl.UInt64 and not _is_wide(id_type)
        for id_type in id_types
    )
    return {"sources": declared, "min_events": 0, "entity_type": "int64" if fit_int64 else "string"}


def stored_id_type(sources: Sequence[DataSource]) -> str | None:
    """The ids' own type, if it is a kind of number that shards would not have anyway."""
    kinds = [source.schema[source.entity_col] for source in sources]
    # Where integers meet floats, a float may not hold every id.
    if not (all(kind.is_integer() for kind in kinds) or all(kind.is_float() for kind in kinds)):
        return None
    columns = [pl.DataFrame(schema={"id": kind}) for kind in kinds]
    common = pl.concat(columns, how="vertical_relaxed")["id"].dtype if columns else None
    is_exact = common is not None and common.is_float() == kinds[0].is_float()
    return str(common).lower() if is_exact and common in STORED_ID_TYPES else None


def with_id_type(rows: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """The library gives ids as int64 or as text. Turn them back into the type of `ids`."""
    column = pl.col(ids.name)
    if ids.dtype == pl.Date:
        column = column.str.to_date()
    elif ids.dtype == pl.Datetime:
        column = column.str.to_datetime(time_unit="ns", time_zone="UTC")
    return rows.with_columns(column.cast(ids.dtype))


def long_output(eval_time: EvalTime | None, shards: int) -> Spec:
    return {"layout": "long", "eval_time": spell_time(eval_time), "shards": shards}
