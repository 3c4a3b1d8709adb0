"""Files in dbtoken's form, written by hand."""

import json
import pickle
import struct

import pytest

from evtok import DataError
from evtok.dbtoken import DBTokenizer
from tests.model.stream import MILESTONES
from tests.stream.helpers import BIRTH, decoded, frame, row

RANKS = {bytes([byte]): byte for byte in range(256)} | {b"hi": 256}
CONTROLS = [
    *["sos", "eos", "pad", "delta_time_0", "NUM", "Q0", "Q1", "Q2", "L0", "L1", "L2"],
    *(f"ms_{kind}_{i}" for kind, (a, b) in MILESTONES.items() for i in range(a, b + 1)),
    *(f"age_{i}" for i in range(121)),
    "ROW",
]
# The classes and concepts are not in the order that evtok would give them.
SPELLINGS = [f"<|{name}|>" for name in [*CONTROLS, "note", "a||b", "lab"]] + ["hb", "None", "c"]
VOCAB = {spelling: id_ for id_, spelling in enumerate(SPELLINGS, start=len(RANKS))}
SAVED = {
    "n_bins": 2,
    "level_threshold": 2,
    "text_mode_overrides": {"note": "bpe", "__tuple__a||b||c": "concept"},
    "class_text_modes": {"note": "bpe", "a||b": "concept", "lab": "concept"},
    "numeric_params": {
        "lab||hb": {"type": "bins", "edges": [12.5], "min_threshold": 9, "max_threshold": 16},
        "lab||None": {"type": "level", "values": [4.0], "value_to_idx": {"4.0": 0}},
        "a||b||c": {"type": "level", "values": [1.0, float("inf")], "value_to_idx": {}},
    },
    "time_delta_params": {
        "0": {"type": "bins", "edges": [], "min_threshold": 3600.0, "max_threshold": 3600.0}
    },
    "vocab": VOCAB,
    "has_bpe_classes": True,
    "birth_dates": {"9": "1980-06-15T00:00:00", "007": "None"},
}


def pickled(ranks, protocol=4):
    """An object of tiktoken's class, with its state."""
    state = {"name": "x", "pat_str": ".", "mergeable_ranks": ranks, "special_tokens": VOCAB}
    body = pickle.dumps(state, protocol)
    return body[:2] + b"ctiktoken.core\nEncoding\n)\x81" + body[2:-1] + b"b."


def load(folder, merges=None, **changes):
    (folder / "tok.json").write_text(json.dumps(SAVED | changes, indent=2))
    (folder / "tok.bpe").write_bytes(pickled(RANKS) if merges is None else merges)
    return DBTokenizer.load(folder / "tok")


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_the_ids_are_kept(tmp_path, protocol):
    tokenizer = load(tmp_path, pickled(RANKS, protocol))
    ids, _ = tokenizer.encode(frame(row("note", "hi!"), row("lab", "hb", 13, at=1)))
    expected = ["<|sos|>", "<|note|>", 256, ord("!"), "<|delta_time_0|>", "<|Q0|>"]
    expected += ["<|lab|>", "hb", "<|Q1|>", "<|eos|>"]
    assert ids == [VOCAB.get(token, token) for token in expected]
    assert tokenizer.vocab == VOCAB


def test_ambiguous_keys_keep_their_numbers(tmp_path):
    tokenizer = load(tmp_path)
    data = frame(row("lab", "None", 4), row("lab", None, 4, at=1), row("a||b", "c", 1, at=2))
    assert decoded(tokenizer, data).drop("id").rows() == data.drop("id").rows()
    assert tokenizer.text_mode_overrides == {"note": "bpe", ("a||b", "c"): "concept"}


def test_its_birth_dates_stay_in_memory_alone(tmp_path):
    tokenizer = load(tmp_path)
    data = frame(row(*BIRTH, at="2000-01-01", id=9), row("lab", id=9))
    assert VOCAB["<|age_43|>"] in tokenizer.encode(data[1:])[0]
    assert VOCAB["<|age_24|>"] in tokenizer.encode(data)[0]
    tokenizer.save(tmp_path / "again")
    assert "-06-15" not in (tmp_path / "again.json").read_text()


def test_a_pickle_that_calls_something_is_refused_and_not_run(tmp_path):
    made = tmp_path / "made"
    path = bytes(made)
    call = b"cos\nmkdir\nX" + struct.pack("<I", len(path)) + path
    for reduce in (b"\x85R.", b"R."):  # With and without the opcode that makes the arguments.
        with pytest.raises(DataError, match=r"tok\.bpe.*more than a tiktoken Encoding"):
            load(tmp_path, pickled(RANKS)[:-1] + call + reduce)
    assert not made.exists()


@pytest.mark.parametrize(
    "merges",
    [
        b"",
        pickled(RANKS)[:-1],
        pickled({key: rank for key, rank in RANKS.items() if key != b"a"}),
        pickled(RANKS | {b"hi": -1}),
        pickled(RANKS | {b"hi": 7}),
        pickled(RANKS | {b"ho": 257}),
    ],
    ids=["empty", "cut", "byte missing", "negative", "rank twice", "overlaps the vocabulary"],
)
def test_faulty_merges_are_refused(tmp_path, merges):
    with pytest.raises(DataError, match=r"tok\.(bpe|json)"):
        load(tmp_path, merges)


def test_an_unused_rank_shifts_no_id(tmp_path):
    shifted = {spelling: id_ + 1 for spelling, id_ in VOCAB.items()}
    tokenizer = load(tmp_path, pickled(RANKS | {b"hi": 257}), vocab=shifted)
    assert tokenizer.vocab == shifted
    ids, _ = tokenizer.encode(frame(row("note", "hi")))
    assert tokenizer.decode(ids) == ["<|sos|>", "<|note|>", "hi", "<|eos|>"]


def test_missing_merges_are_named(tmp_path):
    (tmp_path / "tok.json").write_text(json.dumps(SAVED))
    with pytest.raises(DataError, match=r"tok\.bpe"):
        DBTokenizer.load(tmp_path / "tok")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"vocab": VOCAB | {"hb": VOCAB["c"]}}, "each used once"),
        ({"n_bins": 3}, "options call for"),
        ({"class_text_modes": {"lab": "Concept"}}, "bpe or concept"),
        ({"numeric_params": {"lab||hb": {"type": "bins", "edges": [1, 2]}}}, "edges"),
        ({"numeric_params": {"lab||hb": {"type": "level", "values": [2, 1]}}}, "never fall"),
        ({"numeric_params": {"x||hb": {"type": "level", "values": [1]}}}, "classes"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, changes, words):
    with pytest.raises(DataError, match=words):
        load(tmp_path, **changes)
