"""evtok.BPE beside tokenizers, and beside rustbpe with tiktoken."""

import json
import random
import sys
from base64 import b64encode

import pytest
import rustbpe
import tiktoken
from tiktoken.load import load_tiktoken_bpe
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

from evtok.bpe import BPE

GPT4 = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+"
)
ALPHABETS = {
    "latin": "etaoinshrdlETAéßñ",
    "cyrillic": "жизньдлюбя",
    "arabic": "ابتسمنوي\u064e٣٤",
    "devanagari": "कमलनहर\u093f\u094d\u093e३",
    "cjk": "漢字東京のはカナ한글",
    "emoji": "😀👩💻🇫🇷\u200d\ufe0f🏽",
    "runs": "aab",
}
ALPHABETS["mixed"] = "".join(ALPHABETS.values()) + "0123456789"
GAPS = [" "] * 9 + ["", "  ", "\n", " \r\n", "\t", "\xa0", ", ", "!\n", "'s ", "'LL ", "'\u017f"]


def corpus(script, seed):
    draw = random.Random(seed)
    sizes = [draw.choice([1, 2, 3, 4, 6, 9, 70]) for _ in range(400)]
    words = ["".join(draw.choices(ALPHABETS[script], k=size)) for size in sizes]
    return [
        "".join(draw.choice(words) + draw.choice(GAPS) for _ in range(draw.randrange(9)))
        for _ in range(300)
    ]


def train_hugging_face(texts, size, *, pattern=None, whole_alphabet=True):
    tokenizer = Tokenizer(models.BPE(unk_token="[UNK]"))
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated")] if pattern else []
    steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=not pattern))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    trainer = trainers.BpeTrainer(
        vocab_size=size,
        min_frequency=2,
        special_tokens=["[UNK]", "[PAD]", "[MASK]"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet() if whole_alphabet else [],
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def ids_of(tokenizer, texts):
    return [encoding.ids for encoding in tokenizer.encode_batch(texts)]


def encoding_of(ranks, pattern):
    return tiktoken.Encoding("test", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def check_byte_level(texts, others, size, pattern=None):
    ours = BPE.train(texts, size, pattern=pattern)
    theirs = train_hugging_face(texts, size, pattern=pattern)
    assert json.loads(ours.to_text())["model"] == json.loads(theirs.to_str())["model"]
    expected = ids_of(theirs, others)
    assert ours.encode(others).to_pylist() == expected
    assert BPE.from_text(theirs.to_str()).encode(others).to_pylist() == expected
    loaded = Tokenizer.from_str(ours.to_text())
    assert ids_of(loaded, others) == expected
    assert loaded.decode_batch(expected) == others


def check_tiktoken(texts, others, size, folder, pattern=None):
    ours = BPE.train(texts, size, "tiktoken", pattern=pattern)
    theirs = rustbpe.Tokenizer()
    theirs.train_from_iterator(iter(texts), size, pattern=pattern or GPT4)
    ranks = {bytes(token): rank for token, rank in theirs.get_mergeable_ranks()}
    ours.save(folder / "ranks")
    assert load_tiktoken_bpe(str(folder / "ranks")) == ranks
    encoding = encoding_of(ranks, pattern or GPT4)
    assert ours.encode(others).to_pylist() == [encoding.encode_ordinary(text) for text in others]


@pytest.fixture(autouse=True)
def _no_tiktoken_cache(monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")


@pytest.mark.parametrize("size", [256, 600, 30000])
@pytest.mark.parametrize("script", ALPHABETS)
def test_merges_and_ids(script, size, tmp_path):
    texts = corpus(script, 1)
    others = texts + corpus(script, 2) + corpus("mixed", 3)
    check_byte_level(texts, others, size)
    check_tiktoken(texts, others, size, tmp_path)


@pytest.mark.parametrize("pattern", [r"\p{L}+|\p{N}{1,2}", r" ?\S+|\s+", GPT4])
def test_custom_patterns(pattern, tmp_path):
    check_byte_level(corpus("mixed", 1), corpus("mixed", 2), 900, pattern)
    check_tiktoken(corpus("mixed", 1), corpus("mixed", 2), 900, tmp_path, pattern)


def test_a_file_with_a_partial_alphabet():
    theirs = train_hugging_face(corpus("latin", 1), 300, whole_alphabet=False)
    texts = corpus("mixed", 2)
    assert BPE.from_text(theirs.to_str()).encode(texts).to_pylist() == ids_of(theirs, texts)


def probes():
    """Every character, after a letter, a digit and a sign."""
    points = [point for point in range(sys.maxunicode + 1) if not 0xD800 <= point < 0xE000]
    for at in range(0, len(points), 256):
        yield "".join(f"a{c}\n1{c}\n!{c}\n" for c in map(chr, points[at : at + 256]))


def test_every_character_is_classed_alike_by_tokenizers():
    # With a token for each marker and any next byte, the ids show where pieces end.
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    merges = [(marker, character) for marker in "a1!" for character in alphabet]
    names = alphabet + ["".join(pair) for pair in merges]
    theirs = Tokenizer(models.BPE({name: id_ for id_, name in enumerate(names)}, merges))
    theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    ours = BPE.from_text(theirs.to_str())
    assert [p[1] for p in probes() if ours.encode(p) != theirs.encode(p).ids] == []


def test_every_character_is_classed_alike_by_tiktoken():
    tokens = [marker + bytes([byte]) for marker in (b"", b"a", b"1", b"!") for byte in range(256)]
    ranks = {token: rank for rank, token in enumerate(tokens)}
    theirs = encoding_of(ranks, GPT4)
    ours = BPE.from_text(
        "".join(f"{b64encode(token).decode()} {ranks[token]}\n" for token in ranks)
    )
    assert [p[1] for p in probes() if ours.encode(p) != theirs.encode_ordinary(p)] == []


def test_a_million_letters(tmp_path):
    texts = ["x" * 1000] * 2
    check_byte_level(texts, ["x" * 1_000_000], 300)
    check_tiktoken(texts, ["x" * 100_000], 300, tmp_path)
