"""What a tokenizer has learned, in the shapes of dbtoken's attributes, made on first use."""

import base64
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtok._tokenizer import Tokenizer
from evtok.bpe import BPE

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


class Encoding:
    """The part of a tiktoken Encoding that is of use on `DBTokenizer.bpe`."""

    name = "dbtokenizer"

    def __init__(self, ranks: str, pattern: str | None, listed: list[str]) -> None:
        self._bpe = BPE.from_text(ranks, pattern)
        self._listed = listed
        self.n_vocab = len(self._bpe) + len(listed)
        self.max_token_value = self.n_vocab - 1

    def decode_single_token_bytes(self, token: int) -> bytes:
        if not 0 <= token < self.n_vocab:
            raise KeyError(f"no token has the id {token}")
        position = token - len(self._bpe)
        return self._listed[position].encode() if position >= 0 else self._bpe.decode_bytes([token])

    def decode_bytes(self, tokens: Iterable[int]) -> bytes:
        return b"".join(map(self.decode_single_token_bytes, tokens))

    def decode(self, tokens: Iterable[int], errors: str = "replace") -> str:
        return self.decode_bytes(tokens).decode(errors=errors)

    def encode_ordinary_batch(self, texts: Iterable[str]) -> list[list[int]]:
        return list(self._bpe.encode(list(texts)).to_pylist())

    def encode_ordinary(self, text: str) -> list[int]:
        return self.encode_ordinary_batch([text])[0]


class Learned:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.stored = tokenizer._stored

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tokenizer,)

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
    def bpe(self) -> Encoding | None:
        if self.stored["bpe"] is None:
            return None
        pattern = self.stored["spec"]["tokenizer"]["split_pattern"]
        return Encoding(self.stored["bpe"], pattern, list(self.ivocab.values()))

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
    def time_delta_params(self) -> dict[str, Record]:
        bands = [token["name"] for token in self.stored["tokens"] if token["kind"] == "time_delta"]
        return dict(zip(bands, map(_record, self.stored["gaps"]), strict=False))

    @cached_property
    def contexts(self) -> NDArray[np.object_]:
        """By the numbers of evtok_stream_contexts(), of which -1 is the last."""
        gaps = [record | {"_is_time_delta": True} for record in self.time_delta_params.values()]
        try:
            fallbacks = list(map(_record, self.stored["fallbacks"].values()))
        except KeyError:  # Entries are read on demand, so get() would never find one.
            fallbacks = []
        return np.array([*self.numeric_params.values(), *gaps, *fallbacks, None], dtype=object)

    @cached_property
    def concept_token_meta(self) -> dict[str, tuple[str, str, bool]]:
        return {
            token["token"]: (token["name"], token["piece"], token["kind"] == "class_concept")
            for token in self.stored["tokens"]
            if token["kind"] in ("concept", "class_concept") and "name" in token
        }
