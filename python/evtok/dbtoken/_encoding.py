"""The object in `DBTokenizer.bpe`: tiktoken's Encoding, or without that package a stand-in."""

import importlib
import re
from collections.abc import Collection, Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from evtok.bpe import BPE

NAME = "dbtokenizer"
Specials = Literal["all"] | Collection[str]


def _any_of(spellings: Collection[str]) -> re.Pattern[str]:
    longest_first = sorted(filter(None, spellings), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")


class Encoding:
    """Every token that is not BPE's counts as special, the concepts too."""

    name = NAME

    def __init__(self, bpe: BPE, ranks: dict[bytes, int], special_tokens: dict[str, int]) -> None:
        self._bpe = bpe
        self._ranks = ranks
        self._specials = special_tokens
        self._ids = {text.encode(): id_ for text, id_ in special_tokens.items()} | ranks
        self._bytes = {id_: token for token, id_ in ranks.items()}
        self._bytes |= {id_: text.encode() for text, id_ in special_tokens.items()}
        self.special_tokens_set = set(special_tokens)
        self.max_token_value = max(self._bytes)
        self.n_vocab = self.max_token_value + 1

    def is_special_token(self, token: int) -> bool:
        return token in self._bytes and token >= len(self._bpe)

    def token_byte_values(self) -> list[bytes]:
        return sorted(self._ranks)

    # ---- Encoding ----

    def encode_ordinary_batch(
        self, text: Iterable[str], *, num_threads: int | None = None
    ) -> list[list[int]]:
        return list(self._bpe.encode(list(text), threads=num_threads).to_pylist())

    def encode_ordinary(self, text: str) -> list[int]:
        return self._bpe.encode(text)

    def encode(
        self, text: str, *, allowed_special: Specials = (), disallowed_special: Specials = "all"
    ) -> list[int]:
        """An allowed special token gets its id, a disallowed one is an error, and any other is
        text."""
        allowed = self.special_tokens_set
        if allowed_special != "all":
            allowed = allowed.intersection(allowed_special)
        if disallowed_special == "all":
            disallowed_special = self.special_tokens_set - allowed
        if found := _any_of(disallowed_special).search(text):
            raise ValueError(
                f"the text holds the special token {found[0]!r}; name it in `allowed_special` for "
                "its id, or pass disallowed_special=() to encode it as text"
            )
        parts = _any_of(allowed).split(text)
        ids = self.encode_ordinary(parts[0])
        for special, after in zip(parts[1::2], parts[2::2], strict=True):
            ids += self._specials[special], *self.encode_ordinary(after)
        return ids

    def encode_batch(
        self, text: Iterable[str], *, num_threads: int | None = None, **specials: Specials
    ) -> list[list[int]]:
        return [self.encode(each, **specials) for each in text]

    def encode_to_numpy(self, text: str, **specials: Specials) -> NDArray[np.uint32]:
        return np.array(self.encode(text, **specials), np.uint32)

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        return self._ids[
            text_or_bytes.encode() if isinstance(text_or_bytes, str) else text_or_bytes
        ]

    # ---- Decoding ----

    def decode_single_token_bytes(self, token: int) -> bytes:
        if token not in self._bytes:
            raise KeyError(f"no token has the id {token}")
        return self._bytes[token]

    def decode_tokens_bytes(self, tokens: Iterable[int]) -> list[bytes]:
        return list(map(self.decode_single_token_bytes, tokens))

    def decode_bytes(self, tokens: Iterable[int]) -> bytes:
        return b"".join(self.decode_tokens_bytes(tokens))

    def decode(self, tokens: Iterable[int], errors: str = "replace") -> str:
        return self.decode_bytes(tokens).decode(errors=errors)

    def decode_bytes_batch(
        self, batch: Iterable[Iterable[int]], *, num_threads: int | None = None
    ) -> list[bytes]:
        return list(map(self.decode_bytes, batch))

    def decode_batch(
        self,
        batch: Iterable[Iterable[int]],
        *,
        errors: str = "replace",
        num_threads: int | None = None,
    ) -> list[str]:
        return [self.decode(tokens, errors) for tokens in batch]

    def decode_with_offsets(self, tokens: Iterable[int]) -> tuple[str, list[int]]:
        """The text, and for each token the index of the character that holds its first byte."""
        pieces = self.decode_tokens_bytes(tokens)
        whole = b"".join(pieces)
        characters = np.cumsum(np.frombuffer(whole, np.uint8) & 0xC0 != 0x80) - 1
        starts = np.cumsum([0, *map(len, pieces)])[:-1]
        return whole.decode(), characters.take(starts, mode="clip").tolist() if whole else []


def make_encoding(
    bpe: BPE, pattern: str, ranks: dict[bytes, int], special_tokens: dict[str, int]
) -> Any:
    try:
        tiktoken = importlib.import_module("tiktoken")
    except ImportError:
        return Encoding(bpe, ranks, special_tokens)
    return tiktoken.Encoding(
        NAME, pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens
    )
