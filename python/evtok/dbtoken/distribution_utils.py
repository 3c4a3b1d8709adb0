"""A table of how well each distribution scales each group of numbers."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evtok.dbtoken.tokenizer import DBTokenizer

__all__ = ["analyze_distributions"]

_NAMES = ("normal", "lognormal", "gamma", "minmax")
_SHOWN_PERCENTILES = (1, 10, 50, 90, 99)
_FEWEST_VALUES = 30
_NO_GROUPS = {"count": pl.Int64, "recommendation": pl.String}


def _nearest(ordered: NDArray[np.float64], percent: float) -> float:
    return float(ordered[int((len(ordered) - 1) * (percent / 100) + 0.5)])


def _fit(values: NDArray[np.float64]) -> dict[str, dict[str, float]]:
    """Of the distributions that can hold these sorted values."""
    mean, variance = float(values.mean()), float(values.var())
    fits = {"normal": {"mean": mean, "var": variance}}
    if values[0] > 0:
        logs = np.log(values)
        fits["lognormal"] = {"mu": float(logs.mean()), "sigma2": float(logs.var())}
        fits["gamma"] = {"alpha": mean**2 / variance if variance else 1, "beta": variance / mean}
    return fits | {"minmax": {"min": float(values[0]), "max": float(values[-1])}}


def _skewness(values: NDArray[np.float64]) -> float:
    deviation = float(values.std(ddof=1))
    return float(np.mean((values - values.mean()) ** 3)) / deviation**3 if deviation else math.nan


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None else round(float(number), digits)


def _describe(values: NDArray[np.float64], ideal: dict[float, float]) -> dict[str, Any]:
    """`values` are sorted and clipped. `ideal` has the standard normal value of each percentile."""
    fits = _fit(values)
    scaled = {
        name: {
            p: DBTokenizer.scale(fit | {"distribution": name}, _nearest(values, p)) for p in ideal
        }
        for name, fit in fits.items()
    }
    scores = {
        name: math.dist(list(found.values()), list(ideal.values())) / math.sqrt(len(ideal))
        for name, found in scaled.items()
    }
    low, high = float(values[0]), float(values[-1])
    crowded = low >= 0 and high <= 100 and _nearest(values, 90) > low + 0.8 * (high - low)
    # Gamma scales as the normal does, so training never chooses it.
    best = min((name for name in scores if name != "gamma"), key=scores.__getitem__)
    if crowded and scores["minmax"] < 2:
        best = "minmax"
    elif low < 0:
        best = "normal"
    return {
        "count": len(values),
        "recommendation": best,
        "skewness": round(_skewness(values), 4),
        "range": round(high - low, 2),
        "min_val": round(low, 2),
        "max_val": round(high, 2),
        "has_negatives": low < 0,
        "is_clustered_high": crowded,
        **{f"{name}_norm_score": _rounded(scores.get(name), 4) for name in _NAMES},
        **{f"{name}_{key}": _rounded(x, 4) for name, fit in fits.items() for key, x in fit.items()},
        **{
            f"{name}_p{p}": _rounded(scaled.get(name, {}).get(p), 3)
            for name in _NAMES
            for p in _SHOWN_PERCENTILES
        },
        **{f"theory_z_p{p}": round(NormalDist().inv_cdf(p / 100), 3) for p in _SHOWN_PERCENTILES},
    }


def analyze_distributions(
    df: pl.DataFrame,
    value_col: str = "numeric_value",
    group_col: str = "code",
    clip_min: float = 1.0,
    clip_max: float = 99.0,
    percentiles: Sequence[float] = (0.1, 1, 5, 10, 25, 50, 75, 90, 95, 99, 99.9),
) -> pl.DataFrame:
    """Score how well each distribution scales each group of numbers.

    A score is how far, as a root mean square, the scaled percentiles lie from those of a standard
    normal distribution.

    Args:
        df: The frame.
        value_col: The column of numbers.
        group_col: The column that says which group a number is in.
        clip_min: The percentile that lower numbers are first raised to.
        clip_max: The percentile that higher numbers are first lowered to.
        percentiles: The percentiles to score.

    Returns:
        A row for each group of at least 30 finite numbers, the largest first. With the default
        `percentiles`, its `recommendation` is what training chooses.
    """
    if not percentiles or not all(0 < p < 100 for p in percentiles):
        raise ValueError("`percentiles` must be one or more numbers above 0 and below 100")
    if not 0 <= clip_min <= clip_max <= 100:
        raise ValueError("`clip_min` and `clip_max` must be percentiles, in that order")
    ideal = {p: NormalDist().inv_cdf(p / 100) for p in percentiles}
    groups = (
        df.select(group_col, pl.col(value_col).cast(pl.Float64))
        .filter(pl.col(value_col).is_finite())
        .group_by(group_col, maintain_order=True)
        .agg(pl.col(value_col).sort())
        .filter(pl.col(value_col).list.len() >= _FEWEST_VALUES)
    )
    rows = []
    for numbers in groups[value_col]:
        ordered = numbers.to_numpy()
        clipped = ordered.clip(_nearest(ordered, clip_min), _nearest(ordered, clip_max))
        rows.append(_describe(clipped, ideal))
    table = pl.DataFrame(rows, schema=None if rows else _NO_GROUPS, infer_schema_length=None)
    return table.insert_column(0, groups[group_col]).sort(
        "count", descending=True, maintain_order=True
    )
