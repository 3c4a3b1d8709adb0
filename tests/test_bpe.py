"""evtok.BPE, against a plain model."""

import base64
import json
import pickle

import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evtok
from evtok.bpe import BPE
from tests.model.bpe import Model

KINDS = ["byte_level", "tiktoken"]
CORPUS = ["the théâtre's 漢字 😀😀", "the end\n\n of 12345 themes", "[MASK] the [MASK]"] * 2
PARTS = [
    "a",
    "b",
    "aa",
    "ab",
    "abab" * 7,
    "a" * 30,
    " ",
    "\n",
    "'s",
    "'LL",
    "1",
    "!",
    "é",
    "漢",
    "😀",
]
TEXTS = st.lists(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), max_size=8)

each_kind = pytest.mark.parametrize("kind", KINDS)


def tokens_of(bpe):
    return [bpe.decode_bytes([id_]) for id_ in range(len(bpe))]


def train_with_pattern(texts, kind, pattern):
    try:
        return BPE.train(texts, kind=kind, pattern=pattern)
    except evtok.SpecError as error:
        if "needs PCRE2" in str(error):
            pytest.skip("this build has no PCRE2")
        raise


def hugging_face(vocab, merges, model=None, **top):
    vocabulary = {name: id_ for id_, name in enumerate(vocab)}
    document = {
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False},
        "model": {"vocab": vocabulary, "merges": merges, **(model or {})},
    }
    return json.dumps(document | top)


@each_kind
@settings(max_examples=100, deadline=None, derandomize=True)
@given(texts=TEXTS, others=TEXTS, size=st.integers(250, 320), least=st.integers(1, 3))
def test_tokens_and_ids_are_the_models(kind, texts, others, size, least):
    bpe = BPE.train(texts, size, kind, min_frequency=least)
    model = Model(texts, size, kind, least)
    assert tokens_of(bpe) == model.tokens
    assert bpe.encode(texts + others).to_pylist() == [model.encode(t) for t in texts + others]


@pytest.mark.parametrize(("kind", "least"), [("byte_level", 2), ("tiktoken", 1)])
def test_the_default_frequency_follows_the_kind(kind, least):
    texts = ["ab ab", "ab cd"]
    assert tokens_of(BPE.train(texts, kind=kind)) == Model(texts, 4096, kind, least).tokens


@each_kind
@settings(deadline=None, derandomize=True)
@given(text=st.text())
def test_no_text_is_lost(kind, text):
    bpe = BPE.train(CORPUS, kind=kind)
    assert bpe.decode(bpe.encode(text)) == text


@each_kind
def test_saving_and_pickling(kind, tmp_path):
    bpe = BPE.train(CORPUS, kind=kind)
    bpe.save(tmp_path / "model")
    for copy in BPE.load(tmp_path / "model"), pickle.loads(pickle.dumps(bpe)):
        assert (copy.kind, copy.to_text()) == (kind, bpe.to_text())
        assert copy.encode(CORPUS) == bpe.encode(CORPUS)


@each_kind
def test_a_custom_pattern_survives_pickling(kind):
    bpe = pickle.loads(pickle.dumps(train_with_pattern(["a b,a b"], kind, "[^,]+|,")))
    assert [bpe.decode([id_]) for id_ in bpe.encode("a b,a b")] == ["a b", ",", "a b"]


@pytest.mark.parametrize(
    "wrap",
    [
        iter,
        pa.array,
        lambda texts: pa.array(texts).dictionary_encode(),
        lambda texts: pa.array(["x", *texts], pa.large_string())[1:],
        lambda texts: pa.chunked_array([texts[:1], texts[1:]]),
        lambda texts: pa.table({"memo": texts}),
        lambda texts: pa.array(texts).to_pandas(),
        pl.Series,
        lambda texts: pl.DataFrame({"memo": texts}),
    ],
)
def test_texts_in_any_container(wrap):
    texts = [*CORPUS, None, ""]
    bpe = BPE.train(wrap(texts))
    assert bpe.to_text() == BPE.train(CORPUS).to_text()
    ids = bpe.encode(wrap(texts))
    assert isinstance(ids, pa.ListArray)
    assert ids.to_pylist() == [bpe.encode(text or "") for text in texts]


def test_bad_arguments():
    bpe = BPE.train(CORPUS)
    with pytest.raises(evtok.SpecError, match="must be strings"):
        bpe.encode(pa.array([1]))
    with pytest.raises(evtok.SpecError, match="one column"):
        bpe.encode(pa.table({"a": ["x"], "b": ["y"]}))
    with pytest.raises(evtok.DataError, match=r"row 2 .* not UTF-8"):
        bpe.encode(pa.array([b"a", b"\xff"]).view(pa.string()))
    with pytest.raises(evtok.SpecError, match="'byte_level' or 'tiktoken'"):
        BPE.train(CORPUS, kind="gpt")
    with pytest.raises(evtok.SpecError, match="at least 1"):
        BPE.train(CORPUS, -1)
    with pytest.raises(TypeError, match="not one string"):
        BPE.train("text")
    with pytest.raises(ValueError, match="no token has the id"):
        bpe.decode([len(bpe)])


def test_training_never_learns_a_special_token():
    bpe = train_with_pattern(["[MASK] [PAD] [UNK]"] * 2, "byte_level", r"\S+")
    ids = bpe.encode("[MASK] [PAD] [UNK]")
    assert min(ids) >= 3
    assert bpe.decode(ids) == "[MASK] [PAD] [UNK]"


@pytest.mark.parametrize("whole", [False, True])
def test_a_files_merges_never_give_a_special_token(whole):
    added = [{"id": 2, "content": "ab", "special": True}]
    text = hugging_face(["a", "b", "ab"], ["a b"], {"ignore_merges": whole}, added_tokens=added)
    assert BPE.from_text(text).encode("ab") == [0, 1]


@pytest.mark.parametrize("merges", [["a b"], [["a", "b"]]])
def test_a_partial_alphabet(merges):
    vocab = ["[UNK]", "a", "b", "Ġ", "ab"]

    def encode(**model):
        return BPE.from_text(hugging_face(vocab, merges, model)).encode("ab zéa")

    assert encode(unk_token="[UNK]") == [4, 3, 0, 0, 0, 1]
    assert encode(unk_token="[UNK]", fuse_unk=True) == [4, 3, 0, 1]
    with pytest.raises(evtok.DataError, match="no token for the byte 0x7a"):
        encode()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"normalizer": {"type": "NFC"}}, "a normalizer"),
        ({"pre_tokenizer": {"type": "Whitespace"}}, "a pre_tokenizer"),
        ({"pre_tokenizer": {"type": "ByteLevel", "use_regex": False}}, "a pre_tokenizer"),
        ({"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": True}}, "add_prefix_space"),
        ({"post_processor": {"type": "TemplateProcessing"}}, "a post_processor"),
        ({"piece_normalizer": {"type": "PrefixSpace"}}, "a piece_normalizer"),
        ({"model": {"byte_level": True}, "pre_tokenizer": None}, "other than one Split"),
        ({"truncation": {"max_length": 8}}, "truncation"),
        ({"added_tokens": [{"id": 3, "content": "c", "special": False}]}, "not special"),
        ({"added_tokens": [{"id": 3, "content": "a", "special": True}]}, "two ids"),
        ({"model": {"type": "WordPiece"}}, "other than BPE"),
        ({"model": {"dropout": 0.1}}, "dropout"),
        ({"model": {"byte_fallback": True}}, "byte_fallback"),
        ({"model": {"vocab": {"a": 0, "b": 0}}}, "two tokens have the id 0"),
        ({"model": {"vocab": {"a": 10**9}}}, "out of range"),
        ({"model": {"vocab": {"漢": 0}}}, "alphabet"),
        ({"model": {"merges": ["b a"]}}, "'vocab' lacks"),
        ({"model": {"merges": [["a"]]}}, "two tokens"),
    ],
)
def test_what_cannot_be_honoured_is_refused(change, words):
    with pytest.raises(evtok.DataError, match=words):
        BPE.from_text(hugging_face(["a", "b", "ab"], ["a b"], **change))


@pytest.mark.parametrize("in_sequence", [False, True])
def test_a_file_of_tokenizers_1(in_sequence):
    gpt2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    split = {"type": "Split", "pattern": {"Regex": {"pattern": gpt2, "syntax": "fancy_regex"}}}
    step = {"type": "Sequence", "pretokenizers": [split]} if in_sequence else split
    vocab, merges = ["a", "b", "Ġ", "bĠ", "ab"], ["b Ġ", "a b"]
    text = hugging_face(vocab, merges, {"byte_level": True}, version="2.0", pre_tokenizer=step)
    assert BPE.from_text(text).encode("ab ab") == [4, 2, 4]


def test_byte_fallback_is_idle_with_a_whole_alphabet():
    bpe = BPE.train(["naïve naïve"], 270)
    saved = json.loads(bpe.to_text())
    saved["model"]["byte_fallback"] = True
    assert BPE.from_text(json.dumps(saved)).encode("naïve 漢") == bpe.encode("naïve 漢")


def test_rank_files():
    tokens = [bytes([byte]) for byte in range(256)] + [b"bc", b"ab", b"abc", b"xyz"]
    lines = [f"{base64.b64encode(token).decode()} {rank}\n" for rank, token in enumerate(tokens)]
    bpe = BPE.from_text("".join(lines))
    assert bpe.to_text() == "".join(lines)
    assert bpe.encode("abcd") == [258, ord("d")]
    assert bpe.encode("xyz") == [259]  # No merges lead to it, but it is a whole piece.
    with pytest.raises(evtok.DataError, match=r"line 261 .* not a token"):
        BPE.from_text("".join(lines) + "a? 260")
    with pytest.raises(evtok.DataError, match="no token for the byte 0x64"):
        BPE.from_text("".join(lines[:100]))


def test_a_binary_file_is_refused(tmp_path):
    for content in b"\xff\xfe", BPE.train(CORPUS).to_text().encode() + b"\0x":
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(evtok.DataError):
            BPE.load(tmp_path / "model")


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_of_equally_common_pairs_the_smallest_is_merged(threads):
    bpe = BPE.train(["ab", "cd", "ab", "cd"][::-1], 257, "tiktoken", threads=threads)
    assert bpe.decode([256]) == "ab"
