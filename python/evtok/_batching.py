"""The options of Dataset.batches(), and their form for the library."""

import datetime
import numbers
import operator
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from evtok import _core
from evtok._batch_options import BatchOptions
from evtok._call import _positive
from evtok._spec import plain
from evtok.errors import SpecError

# The integers of evtok_batching, in its order. A choice is its position, and the first by default.
_NUMBERS: dict[str, tuple[Any, ...] | None] = {
    "batch_size": None,
    "max_tokens": None,
    "buckets": (None, "two_bit", "power"),
    "min_length": None,
    "window": (None, "random", "sliding", "latest", "proportional"),
    "stride": None,
    "max_length": None,
    "max_events": None,
    "max_event_tokens": None,
    "max_profile_tokens": None,
    "max_milestones": None,
    "targets": ("auto", None, "next", "masked"),
    "shuffle": (True, False),
    "shuffle_groups": None,
    "format": (None, "hf"),
    "inclusive": (True, False),
    "close": (False, True, "gap"),
    "event_timestamps": (False, True),
    "crops": None,
    "min_crop_events": None,
    "padding_side": ("right", "left"),
}
_MASKING = {"token": 0.15, "event": 0.1, "key": 0.1, "unknown": 0.05}


# A suffix, or a slash and a letter. No time has either.
_PATH = re.compile(r"\.[A-Za-z]{2}|[A-Za-z].*/|/.*[A-Za-z]")


def _integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be an integer; it is {value!r}") from None


def positive(name: str, value: Any) -> int | None:
    return None if value is None else _positive(name, _integer(name, value))


def whole(name: str, value: Any) -> int:
    if not 0 <= _integer(name, value) < 1 << 63:
        raise SpecError(f"`{name}` must be from 0 to 2^63 - 1; it is {value}")
    return operator.index(value)


def share(options: Mapping[str, Any]) -> tuple[int, int]:
    """The rank, and the number of ranks."""
    rank = whole("rank", options.get("rank", 0))
    world_size = positive("world_size", options.get("world_size")) or 1
    if rank >= world_size:
        raise SpecError(f"`rank` is {rank}, and must be below `world_size`, {world_size}")
    return rank, world_size


def cache_size(value: Any) -> int:
    """As evtok_batching has it, where 0 is the default and -1 is none."""
    if value is None:
        return 0
    return (_core.size_parse(value) if isinstance(value, str) else whole("cache", value)) or -1


def _chance(name: str, value: Any) -> float:
    if value is not None and not isinstance(value, numbers.Real):
        raise TypeError(f"`{name}` must be a number; it is {value!r}")
    return float(value or 0)


def _number(name: str, options: Mapping[str, Any]) -> Any:
    choices = _NUMBERS[name]
    if choices is None:
        return positive(name, options.get(name))
    value = options.get(name, choices[0])
    if value not in choices:
        raise SpecError(f"`{name}` must be {' or '.join(map(repr, choices))}; it is {value!r}")
    return choices[choices.index(value)]


def _name(name: str, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise TypeError(f"`{name}` must be a name; it is {value!r}")


def _time(name: str, value: Any) -> str | None:
    if value is None:
        return None
    # A pyarrow scalar, such as the latest time of a column. A null one must not mean no cut-off.
    if hasattr(value, "as_py") and value.is_valid:
        value = value.as_py()
    if not isinstance(value, str | numbers.Number | datetime.date | np.datetime64):
        raise TypeError(f"`{name}` must be a datetime, a string or Unix seconds; it is {value!r}")
    return str(plain(value))


def is_table(at: Any) -> bool:
    """Whether `at` is a table or the path of one, and not a single time."""
    if isinstance(at, str):
        return bool(_PATH.search(at))
    single = isinstance(at, numbers.Number | datetime.date | np.datetime64) or hasattr(at, "as_py")
    return at is not None and not single


def duration(name: str, value: Any) -> str | None:
    if isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]").item()
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}"
    if value is not None and not isinstance(value, str | numbers.Number):
        raise TypeError(f"`{name}` must be a timedelta, a string or seconds; it is {value!r}")
    return None if value is None else str(value)


def _masking(given: Mapping[str, float] | None) -> dict[str, float] | None:
    if given is None:
        return None
    if not (isinstance(given, Mapping) and given.keys() <= _MASKING.keys()):
        raise SpecError(f"`masking` must be a dict with some of the keys {', '.join(_MASKING)}")
    try:
        return {key: float(rate) for key, rate in {**_MASKING, **given}.items()}
    except (TypeError, ValueError):
        raise TypeError(f"each chance of `masking` must be a number; it is {given!r}") from None


def settle(split: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that decide the batches, with their defaults, in the types of JSON."""
    known = BatchOptions.__annotations__
    if unknown := options.keys() - known:
        raise TypeError(f"batches() has no option '{min(unknown)}'; it has {', '.join(known)}")
    at = options.get("at")
    has_table = options.get("labels") is not None or is_table(at)
    if options.get("label_columns") is not None and not has_table:
        raise SpecError("`label_columns` names the columns of `labels` or `at`; set that too")
    return {
        "split": _name("split", split),
        "view": _name("view", options.get("view")),
        "since": _time("since", options.get("since")),
        "until": _time("until", options.get("until")),
        "at": None if is_table(at) else _time("at", at),
        "lag": duration("lag", options.get("lag")),
        **{name: _number(name, options) for name in _NUMBERS},
        "event_dropout": _chance("event_dropout", options.get("event_dropout")),
        "seed": whole("seed", options.get("seed", 0)),
        "masking": _masking(options.get("masking")),
    }


def arguments(
    settled: Mapping[str, Any], streams: tuple[object, ...], cache: int
) -> tuple[Any, ...]:
    """An evtok_batching, for the extension. `streams` are the labels, `at` and `entities`."""
    texts = tuple(settled[name] for name in ("split", "view", "since", "until", "at", "lag"))
    integers = tuple(
        choices.index(settled[name]) if choices else settled[name] or 0
        for name, choices in _NUMBERS.items()
    )
    masking = settled["masking"]
    rates = None if masking is None else tuple(masking.values())
    return texts, integers, settled["seed"], rates, streams, settled["event_dropout"], cache
