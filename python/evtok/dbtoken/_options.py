"""dbtoken's constructor arguments as the options of a spec, and back."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evtok import _spec

GPT4_PATTERN = (
    r"""'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"""
    r"""|\s*[\r\n]|\s+(?!\S)|\s+"""
)
EVERY_VALUE = 2**63 - 1
# dbtoken fits on every value and keeps every concept, so these options are no arguments.
KEEP_ALL = {
    "sample_size": EVERY_VALUE,
    "min_freq": 1,
    "min_entities": 1,
    "max_values_per_key": EVERY_VALUE,
}
SOURCE = {
    "name": "events",
    "entity": "id",
    "time": "time",
    "long": {"class": "class", "text": "text_value", "number": "numeric_value"},
    "static": True,
}


def declares_source(stored: Mapping[str, Any]) -> bool:
    """Whether a stored tokenizer reads just SOURCE. One without the rule needs no `static`."""
    implied = {} if stored.get("static_by_key") else {"static": True}
    return [implied | source for source in stored["spec"]["sources"]] == [SOURCE]


def as_splitters(given: Any) -> dict[str, str | tuple[int | None, ...]]:
    """Only the types are checked here, since a spec would take a number for a delimiter."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise TypeError("concept_splitters must be a dict whose keys are classes")
    for name, rule in given.items():
        if not isinstance(rule, Sequence) or isinstance(rule, bytes):
            raise TypeError(f"concept_splitters[{name!r}] must be a delimiter or a list of widths")
    return {name: rule if isinstance(rule, str) else tuple(rule) for name, rule in given.items()}


def _subject(key: Any) -> dict[str, Any]:
    return (
        dict(zip(("class", "text"), key, strict=True)) if isinstance(key, tuple) else {"class": key}
    )


def _key(subject: Any) -> Any:
    if not isinstance(subject, Mapping):
        return str(subject)
    name, text = str(subject["class"]), subject.get("text")
    return name if text is None else (name, str(text))


def _listed(given: Any) -> list[Any]:
    """As in a spec, a value alone is a list of one."""
    if given is None:
        return []
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        return [given]
    return sorted(given, key=str) if isinstance(given, set | frozenset) else list(given)


def as_overrides(modes: Mapping[Any, str]) -> list[dict[str, Any]]:
    """To dbtoken a pair with no text matches no row; in a spec it would mean the whole class."""
    return [
        _subject(key) | {"mode": mode}
        for key, mode in modes.items()
        if _subject(key).get("text", "") is not None
    ]


def to_spec(arguments: Mapping[str, Any]) -> dict[str, Any]:
    options = {**KEEP_ALL, **arguments}
    options["text_mode_overrides"] = as_overrides(arguments["text_mode_overrides"])
    options["distributions"] = arguments["distributions"] and {
        name: [_subject(key) if isinstance(key, tuple) else key for key in _listed(classes)]
        for name, classes in arguments["distributions"].items()
    }
    return dict(_spec.plain(options))


def from_spec(options: Mapping[str, Any]) -> dict[str, Any]:
    arguments = {name: value for name, value in options.items() if name not in KEEP_ALL}
    overrides = options["text_mode_overrides"] or {}
    if not isinstance(overrides, Mapping):
        arguments["text_mode_overrides"] = {_key(entry): entry["mode"] for entry in overrides}
    arguments["distributions"] = options["distributions"] and {
        name: list(map(_key, _listed(classes)))
        for name, classes in options["distributions"].items()
    }
    arguments["concept_splitters"] = {
        name: rule if isinstance(rule, list) else str(rule)
        for name, rule in (options["concept_splitters"] or {}).items()
    }
    arguments["time_scales"] = _listed(options["time_scales"])
    arguments["split_pattern"] = options["split_pattern"] or GPT4_PATTERN
    return arguments
