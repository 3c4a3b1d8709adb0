"""Cut-offs, the periods of splits in time, and which times stand at the end of their day."""

import contextlib
import math
from collections import Counter
from types import SimpleNamespace

from tests.model.cells import day_of_midnight, is_missing, moment_of, time_of
from tests.model.ids import split_of
from tests.model.shaping import listed_splits, shape

RULES = ["dates", "midnights"]


def is_compat(spec):
    return spec.get("tokenizer", {}).get("compat", False)


def cut_off(spec, value):
    return math.inf if value is None else time_of(value, zone=spec.get("timezone"))


def split_by(spec):
    return spec.get("splits", {}).get("by")


def ends_of_splits(spec):
    """Under `by: time`, in order."""
    ends = {name: cut_off(spec, end) for name, end in spec["splits"].items() if name != "by"}
    return dict(sorted(ends.items(), key=lambda item: item[1]))


def held_out(spec):
    """Under `by: last`, in order."""
    counts = {name: count for name, count in spec["splits"].items() if name != "by"}
    return dict(sorted(counts.items(), key=lambda item: item[0] == "test"))


def until_of(spec):
    bounds = [cut_off(spec, spec.get("until"))]
    if not is_compat(spec):
        bounds.append(cut_off(spec, spec.get("output", {}).get("eval_time")))
    if split_by(spec) == "time":
        bounds.append(max(ends_of_splits(spec).values()))
    return min(bounds)


def fit_until_of(spec):
    end = ends_of_splits(spec)["train"] if split_by(spec) == "time" else math.inf
    return min(until_of(spec), cut_off(spec, spec.get("fit_until")), end)


def splitter(spec, tables):
    """From an entity to its split. Splits in time all start from `train`."""
    if split_by(spec):
        return lambda entity: "train"
    listed = listed_splits(spec, tables)
    return (lambda entity: split_of(entity, spec)) if listed is None else listed.get


def what_moves(spec, source, cells):
    if "date_at" in source or is_compat(spec):
        return "midnights" if source.get("date_at") == "end" else "none"
    pattern, zone = source.get("time_format"), source.get("timezone", spec.get("timezone"))
    until, clocks, midnights = fit_until_of(spec), [], []
    for cell in cells:
        with contextlib.suppress(ValueError):
            if not is_missing(cell):
                kind = midnights if day_of_midnight(moment_of(cell, pattern), zone) else clocks
                kind.append([time_of(cell, pattern, zone, rule) <= until for rule in RULES])
    in_doubt = [True, False] in midnights and [True, True] not in midnights
    return "dates" if [True, True] in clocks or (clocks and in_doubt) else "midnights"


def settle_dates(spec, tables):
    """For each source and each of its columns of times, what moves to the end of its day."""
    split, moved = splitter(spec, tables), {}
    for source in spec["sources"]:
        entity = source.get("entity") or spec["entity"]
        uncounted = SimpleNamespace(cells=Counter(), left_out=Counter())
        rows = [
            row
            for row in shape(source, entity, tables, uncounted)
            if row.as_id(entity) is not None and split(row.as_id(entity)) == "train"
        ]
        columns = source.get("milestones", []) if source.get("profile") else [source["time"]]
        moved[source["name"]] = {
            column: what_moves(spec, source, [row[column] for row in rows]) for column in columns
        }
    return moved
