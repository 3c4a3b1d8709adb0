"""An evtok tokenizer inside one of Transformers, which then saves, loads and uploads it."""

import os
from typing import Any

import tokenizers
import transformers

from evtok._backend import StrPath
from evtok._tokenizer import Tokenizer
from evtok.errors import SpecError

# Transformers keeps a keyword that it does not know, in tokenizer_config.json. So the tokenizer
# loads anywhere, with no code of ours and no `trust_remote_code`.
_KEYWORD = "evtok_tokenizer"


def to_transformers(tokenizer: Tokenizer) -> transformers.PreTrainedTokenizerFast:
    """Wrap a tokenizer in one of Transformers, to save or upload beside a model.

    The result spells and pads ids, and `AutoTokenizer` loads it without evtok. It cannot encode
    events: [`from_transformers`][evtok.hf.from_transformers] gives back the one that can.

    Args:
        tokenizer: An evtok tokenizer.

    Returns:
        A tokenizer with the same tokens and ids, which also holds all of `tokenizer`.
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


def from_transformers(
    source: transformers.PreTrainedTokenizerBase | StrPath, **options: Any
) -> Tokenizer:
    """Get back the evtok tokenizer that was saved beside a model.

    Args:
        source: What [`to_transformers`][evtok.hf.to_transformers] gave, or a folder or a model's
            name that has one.
        **options: For a folder or a name, keywords of `AutoTokenizer.from_pretrained`, such as
            `revision`.

    Returns:
        The tokenizer.

    Raises:
        SpecError: The source holds no tokenizer of evtok's.
    """
    wrapper: Any = source
    if isinstance(source, str | os.PathLike):
        wrapper = transformers.AutoTokenizer.from_pretrained(source, **options)
    if _KEYWORD not in wrapper.init_kwargs:
        raise SpecError("this tokenizer holds none of evtok's; save one from to_transformers()")
    return Tokenizer.from_json(wrapper.init_kwargs[_KEYWORD])
