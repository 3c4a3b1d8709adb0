"""Birth dates that a tokenizer has met, for the chunks of a patient that lack the birth row."""

import contextlib
import datetime
from collections.abc import Mapping
from typing import Any

import polars as pl

from evtok.dbtoken._table import COLUMNS, require_columns

Births = dict[Any, datetime.date]


def remember(births: Births, frame: pl.DataFrame, birth_row: tuple[str, str]) -> set[Any]:
    """Note the frame's birth dates, and return whose they are. Of several, the first counts."""
    require_columns(frame)
    name, text = (pl.col(column).cast(pl.String) for column in ("class", "text_value"))
    found = (
        frame.lazy()
        .filter(name == str(birth_row[0]), text == str(birth_row[1]), pl.col("time").is_not_null())
        .group_by("id")
        .agg(pl.col("time").min())
        .collect()
    )
    ids = found["id"].to_list()
    births.update(zip(ids, found["time"].to_list(), strict=True))
    return set(ids)


def missing_rows(births: Births, frame: pl.DataFrame, birth_row: tuple[str, str]) -> pl.DataFrame:
    """Remember the frame's births, and give the birth rows that it lacks but were met before."""
    present = remember(births, frame, birth_row)
    ids = []
    if len(births) > len(present) and frame.schema["time"] != pl.Null:
        ids = [id_ for id_ in frame["id"].unique() if id_ in births and id_ not in present]
    return pl.DataFrame(
        [
            pl.Series("id", ids, frame.schema["id"]),
            _times_like(frame.schema["time"], [births[id_] for id_ in ids]),
            *(
                pl.Series(name, [cell] * len(ids), pl.String)
                for name, cell in zip(COLUMNS[2:4], map(str, birth_row), strict=True)
            ),
            pl.Series("numeric_value", [None] * len(ids), pl.Float64),
        ]
    )


def _times_like(kind: pl.DataType, moments: list[datetime.date]) -> pl.Series:
    """Chunks may differ in the type of their times. A birth without a zone takes the chunk's."""
    times = pl.Series("time", moments, strict=False)
    zone = getattr(kind, "time_zone", None)
    if moments and zone and not getattr(times.dtype, "time_zone", None):
        times = times.cast(pl.Datetime("us")).dt.replace_time_zone(
            zone, ambiguous="earliest", non_existent="null"
        )
    return times.cast(kind)


def from_saved(saved: Mapping[str, str]) -> Births:
    """Those in a file of dbtoken's, which has every id as text."""
    births: Births = {}
    for key, text in saved.items():
        with contextlib.suppress(ValueError, TypeError):  # A birth row with no time is "None".
            births[key] = datetime.datetime.fromisoformat(text)
            if str(int(key)) == key:
                births[int(key)] = births[key]
    return births
