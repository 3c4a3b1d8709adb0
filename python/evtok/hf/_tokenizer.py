"""An evtok tokenizer inside one of Transformers, which then saves, loads and uploads it."""

import os
from typing import Any

import tokenizers
import transformers

from evtok._tokenizer import Tokenizer
from evtok.errors import SpecError

# Transformers keeps a keyword that it does not know, in tokenizer_config.json. So the tokenizer
# loads anywhere, with no code of ours and no `trust_remote_code`.
_KEYWORD = "evtok_tokenizer"


def to_transformers(tokenizer: Tokenizer) -> Any:
    """A Transformers tokenizer with the same tokens and ids, which also holds all of `tokenizer`.

    It spells ids and pads them. Events are encoded by the one that from_transformers() gives back.
    """
    vocab = tokenizer.vocab()
    tokens = {number: token for token, number in vocab.items()}
    special = {
        f"{name}_token": tokens[number]
        for name in ("pad", "unk", "bos", "eos", "mask")
        if (number := getattr(tokenizer, f"{name}_id")) in tokens
    }
    model = tokenizers.models.WordLevel(vocab, unk_token=special.get("unk_token"))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(model),
        clean_up_tokenization_spaces=False,
        **special,
        **{_KEYWORD: tokenizer.to_json()},
    )


def from_transformers(source: Any, **options: Any) -> Tokenizer:
    """The evtok tokenizer within one from to_transformers(), or saved beside a model.

    A folder or a model's name goes to AutoTokenizer.from_pretrained(), with the options.
    """
    if isinstance(source, str | os.PathLike):
        source = transformers.AutoTokenizer.from_pretrained(source, **options)
    if _KEYWORD not in source.init_kwargs:
        raise SpecError("this tokenizer holds none of evtok's; save one from to_transformers()")
    return Tokenizer.from_json(source.init_kwargs[_KEYWORD])
