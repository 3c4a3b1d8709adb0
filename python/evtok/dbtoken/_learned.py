"""What a tokenizer has learned, in the shapes of dbtoken's attributes, made on first use."""

import base64
import copy
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtok._tokenizer import Tokenizer
from evtok.bpe import BPE
from evtok.dbtoken import _options
from evtok.dbtoken._encoding import make_encoding

Record = dict[str, Any]
_NAMES = ("type", "distribution")
_OMITTED = ("class", "text", "typical")


def _record(stored: Record) -> Record:
    record: Record = {}
    for key, value in stored.items():
        if key in _NAMES:
            record[key] = value
        elif key not in _OMITTED:
            record[key] = list(map(float, value)) if isinstance(value, list) else float(value)
    if "values" in record:
        record["value_to_idx"] = {value: index for index, value in enumerate(record["values"])}
    return record


class Learned:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.stored = tokenizer._stored
        self._as_lent: dict[str, Any] = {}  # Copies of the attributes that a user may have edited.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tokenizer,)

    def lend(self, name: str) -> Any:
        """An attribute for the user, whose changes to it is_edited() will notice."""
        value = getattr(self, name)
        if name not in self._as_lent:
            self._as_lent[name] = copy.deepcopy(value)
        return value

    def is_edited(self, name: str) -> bool:
        try:
            return name in self._as_lent and getattr(self, name) != self._as_lent[name]
        except ValueError:  # A NumPy array has taken the place of a list.
            return True

    def succeeded_by(self, tokenizer: Tokenizer) -> "Learned":
        """For the tokenizer that has the edits. What was lent stays the same objects."""
        other = Learned(tokenizer)
        for name in self._as_lent:
            setattr(other, name, getattr(self, name))
            other.lend(name)
        return other

    @cached_property
    def pieces(self) -> dict[int, bytes]:
        """BPE's tokens by id. A file from elsewhere may leave ids unused."""
        lines = map(str.split, (self.stored["bpe"] or "").splitlines())
        return {int(rank): base64.b64decode(token) for token, rank in lines}

    @cached_property
    def first_listed(self) -> int:
        return max(self.pieces, default=-1) + 1

    @property
    def n_ids(self) -> int:
        return self.first_listed + len(self.stored["tokens"])

    @cached_property
    def ivocab(self) -> dict[int, str]:
        spellings = (token["token"] for token in self.stored["tokens"])
        return dict(enumerate(spellings, start=self.first_listed))

    @cached_property
    def vocab(self) -> dict[str, int]:
        return {spelling: id_ for id_, spelling in self.ivocab.items()}

    @cached_property
    def class_text_modes(self) -> dict[str, str]:
        return dict(self.stored["classes"])

    @cached_property
    def pair_text_modes(self) -> dict[tuple[str, str], str]:
        overrides = _options.from_spec(self.stored["spec"]["tokenizer"])["text_mode_overrides"]
        return {key: mode for key, mode in (overrides or {}).items() if isinstance(key, tuple)}

    @property
    def split_pattern(self) -> str:
        return self.stored["spec"]["tokenizer"]["split_pattern"] or _options.GPT4_PATTERN

    @property
    def ranks(self) -> dict[bytes, int]:
        return {piece: id_ for id_, piece in self.pieces.items()}

    @cached_property
    def bpe_model(self) -> BPE:
        return BPE.from_text(self.stored["bpe"], self.split_pattern)

    @cached_property
    def bpe(self) -> Any:
        if self.stored["bpe"] is None:
            return None
        return make_encoding(self.bpe_model, self.split_pattern, self.ranks, dict(self.vocab))

    @cached_property
    def spellings(self) -> NDArray[np.object_]:
        """By id."""
        pieces = (self.pieces.get(id_, b"") for id_ in range(self.first_listed))
        texts = (piece.decode(errors="replace") for piece in pieces)
        return np.array([*texts, *self.ivocab.values()], dtype=object)

    @cached_property
    def kinds(self) -> NDArray[np.object_]:
        """By id, and then that of any other id."""
        listed = (token["kind"] for token in self.stored["tokens"])
        return np.array([*["bpe"] * self.first_listed, *listed, "bpe"], dtype=object)

    @cached_property
    def numeric_params(self) -> dict[tuple[str, str | None], Record]:
        return {(group["class"], group["text"]): _record(group) for group in self.stored["groups"]}

    @cached_property
    def bands(self) -> list[str]:
        return [token["name"] for token in self.stored["tokens"] if token["kind"] == "time_delta"]

    @cached_property
    def fallbacks(self) -> list[Record]:
        try:
            return list(map(_record, self.stored["fallbacks"].values()))
        except KeyError:  # Entries are read on demand, so get() would never find one.
            return []

    @cached_property
    def time_delta_params(self) -> dict[str, Record]:
        return dict(zip(self.bands, map(_record, self.stored["gaps"]), strict=False))

    @cached_property
    def contexts(self) -> NDArray[np.object_]:
        """By the numbers of evtok_stream_contexts(), of which -1 is the last."""
        gaps = [record | {"_is_time_delta": True} for record in self.time_delta_params.values()]
        records = [*self.numeric_params.values(), *gaps, *self.fallbacks, None]
        return np.array(records, dtype=object)

    @cached_property
    def concept_token_meta(self) -> dict[str, tuple[str, str, bool]]:
        return {
            token["token"]: (token["name"], token["piece"], token["kind"] == "class_concept")
            for token in self.stored["tokens"]
            if token["kind"] in ("concept", "class_concept") and "name" in token
        }

    def colliding_concepts(self) -> list[str]:
        """Fused and namespaced concepts that would be spelled as a class or a control token is."""
        escaped = {name.lstrip("\\") for name in self.concept_token_meta if name.startswith("\\")}
        others = (token["token"] for token in self.stored["tokens"] if "piece" not in token)
        return sorted(escaped.intersection(others))

    def summary(self) -> list[str]:
        """The lines that dbtoken prints for what it has learned, from the classes' modes on."""
        modes = Counter(self.class_text_modes.values())
        groups = Counter(group["type"] for group in self.stored["groups"])
        numbers = (
            f"  {groups.total()} numeric groups: {groups['level']} level, {groups['bins']} bins, "
            f"{groups['scaling']} scaling"
        )
        bpe = (
            f"  BPE vocab size: {self.n_ids} ({len(self.stored['tokens'])} special/concept, "
            f"{len(self.pieces)} BPE merges)"
        )
        return [
            f"  {modes['concept']} concept classes, {modes['bpe']} BPE classes, "
            f"{len(self.pair_text_modes)} pair-level overrides",
            "Training numeric transforms...",
            numbers if groups else "  No numeric values found.",
            "Training time-delta transforms...",
            *(
                f"  scale '{band}' time-delta: {gaps['type']} ({gaps.get('distribution', '-')})"
                for band, gaps in self.time_delta_params.items()
            ),
            "Building vocabulary...",
            bpe if self.pieces else f"  Concept vocab size: {self.n_ids}",
        ]
