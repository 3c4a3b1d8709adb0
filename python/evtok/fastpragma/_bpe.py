"""The object in `Tokenizer.bpe_tokenizer`, whichever version of `tokenizers` is installed."""

import importlib
from typing import Any

from evtok.bpe import BPE


class Compiled:
    """In 1.x a Tokenizer saves, and what it compiles to encodes. This does both, as in 0.2x."""

    def __init__(self, tokenizer: Any) -> None:
        self._halves = tokenizer.compile(), tokenizer

    def __getattr__(self, name: str) -> Any:
        # While it is being unpickled, an object has no attributes yet.
        for half in vars(self).get("_halves", ()):
            if hasattr(half, name):
                return getattr(half, name)
        raise AttributeError(f"this version of `tokenizers` has no '{name}'")


def from_text(text: str) -> Any:
    try:
        tokenizers = importlib.import_module("tokenizers")
    except ImportError:
        return BPE.from_text(text)
    tokenizer = tokenizers.Tokenizer.from_str(text)
    return tokenizer if hasattr(tokenizer, "encode") else Compiled(tokenizer)


def to_text(model: Any) -> str:
    """The file in evtok's own spelling, which every version of `tokenizers` reads."""
    if isinstance(model, BPE) and model.kind == "byte_level":
        return model.to_text()
    if not hasattr(model, "to_str"):
        raise TypeError(
            f"`bpe_tokenizer` must be a tokenizers.Tokenizer or a byte-level evtok.BPE: {model!r}"
        )
    return BPE.from_text(model.to_str()).to_text()
