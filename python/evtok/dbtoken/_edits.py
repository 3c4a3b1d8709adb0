"""A trained tokenizer whose attributes were changed, as a new one of the library."""

import json
from collections.abc import Mapping
from typing import Any

from evtok._tokenizer import Tokenizer
from evtok.dbtoken import _options
from evtok.dbtoken._learned import Learned, Record

# The arguments that dbtoken looks at whenever it encodes. The others count only in training.
ENCODING_OPTIONS = (
    "continuous_clip_values",
    "time_scales",
    "state_transitions",
    "initial_state",
    "milestone_per_state",
    "milestone_shift_start",
    "birth_date_class",
    "birth_date_text_value",
)


def _as_stored(record: Record, before: Record | None) -> Record:
    """What a bin decodes as is kept while its edges are, and is otherwise worked out anew."""
    stored = {key: value for key, value in record.items() if key != "value_to_idx"}
    if before and "typical" in before and list(record.get("edges", ())) == before["edges"]:
        stored["typical"] = before["typical"]
    return stored


def _groups(stored: Record, learned: Learned) -> None:
    before = {(group["class"], group["text"]): group for group in stored["groups"]}
    stored["groups"] = [
        {"class": key[0], "text": key[1]} | _as_stored(record, before.get(key))
        for key, record in learned.numeric_params.items()
    ]


def _gaps(stored: Record, learned: Learned) -> None:
    before = dict(zip(learned.bands, stored["gaps"], strict=False))
    records = learned.time_delta_params
    stored["gaps"] = [
        _as_stored(records[band], before.get(band)) for band in learned.bands if band in records
    ]


def _tokens(stored: Record, learned: Learned) -> None:
    """A token that was added is a plain concept."""
    ids = sorted(learned.vocab.values())
    if ids != list(range(learned.first_listed, learned.first_listed + len(ids))):
        raise ValueError(f"the ids in `vocab` must run from {learned.first_listed}, each used once")
    before = {token["token"]: token for token in stored["tokens"]}
    stored["tokens"] = [
        before.get(spelling, {"token": spelling, "kind": "concept", "piece": spelling})
        for spelling in sorted(learned.vocab, key=learned.vocab.__getitem__)
    ]


def _classes(stored: Record, learned: Learned) -> None:
    stored["classes"] = learned.class_text_modes


def _pairs(stored: Record, learned: Learned) -> None:
    options = stored["spec"]["tokenizer"]
    overrides = _options.from_spec(options)["text_mode_overrides"] or {}
    by_class = {key: mode for key, mode in overrides.items() if not isinstance(key, tuple)}
    options["text_mode_overrides"] = _options.as_overrides(by_class | learned.pair_text_modes)


_WRITERS = {
    "numeric_params": _groups,
    "time_delta_params": _gaps,
    "vocab": _tokens,
    "class_text_modes": _classes,
    "pair_text_modes": _pairs,
}


def apply(learned: Learned, options: Mapping[str, Any]) -> Learned:
    """With these options of a spec, and with whatever was changed in the learned attributes."""
    edited = [name for name in _WRITERS if learned.is_edited(name)]
    if not edited and not options:
        return learned
    stored = json.loads(learned.tokenizer.to_json())
    stored["spec"]["tokenizer"].update(options)
    for key in ("copy_of", "ancestors", "first_new_ids"):
        stored.pop(key, None)  # Its ids may no longer mean what they did to those tokenizers.
    for name in edited:
        _WRITERS[name](stored, learned)
    text = json.dumps(stored, indent=2, default=lambda array: array.tolist())
    return learned.succeeded_by(Tokenizer.from_json(text))
