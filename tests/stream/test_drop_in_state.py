"""What a DBTokenizer keeps between calls, what may be changed in it, and what it saves."""

import copy
import json
import pickle
import random
import sys
from multiprocessing.reduction import ForkingPickler

import numpy as np
import polars as pl
import pytest

import evtok
from evtok.dbtoken import DBTokenizer
from evtok.dbtoken.distribution_utils import analyze_distributions
from tests.stream.helpers import BIRTH, frame, row, spelled, trained

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

BORN = row(*BIRTH, at="1980-06-15")
VISITS = frame(row("lab", "hb", 13), row("lab", "hb", 12, at=200))
WHOLE = pl.concat([frame(BORN), VISITS])
NOTES = frame(row("note", "hi hi", at=1), row("note", None), row("lab", "hb", 13, at=2))


@pytest.mark.parametrize("method", ["train", "encode"])
def test_another_kind_of_frame_is_told_how_to_become_one(method):
    with pytest.raises(TypeError, match="a Polars DataFrame is needed"):
        getattr(trained(WHOLE), method)(WHOLE.to_pandas())


# ---- Birth dates ----


@pytest.mark.parametrize("met_in", ["train", "encode", "encode_debug"])
@pytest.mark.parametrize(
    "change",
    [
        pl.col("id"),
        pl.format("p{}", "id").alias("id"),
        pl.col("time").cast(pl.Date),
        pl.col("time").dt.replace_time_zone("Asia/Tokyo"),
    ],
    ids=["plain", "text ids", "dates", "zoned"],
)
def test_a_chunk_without_the_birth_row_has_its_ages(met_in, change):
    whole = WHOLE.with_columns(change)
    tokenizer = trained(whole if met_in == "train" else whole[1:])
    if met_in != "train":
        assert "age" not in spelled(tokenizer, whole[1:])
        getattr(tokenizer, met_in)(whole[:1])
    assert spelled(tokenizer, whole[1:]).startswith("<|sos|> <|age_43|> <|lab|>")
    assert spelled(tokenizer, whole[1:]) == spelled(tokenizer, whole)


def test_a_remembered_birth_counts_as_no_row():
    births = frame(*(row(*BIRTH, at=f"19{id_}0-06-15", id=id_) for id_ in (1, 3)))
    chunk = frame(row("lab", id=3), row("sex", at=None), row("lab", id=2), row("lab"))
    tokenizer = trained(pl.concat([births, chunk]))
    _, _, rows = tokenizer.encode(chunk, return_row_idx=True)
    assert rows.tolist() == [-1, 0, 1, 1, -1, -1, 2, -1, -1, 3, 3, -1]
    assert tokenizer.encode_debug(chunk)["tokens"].to_list() == [
        ["<|eos|>", "<|sos|>", "<|age_93|>", "<|lab|>"],
        ["<|sos|>", "<|sex|>"],
        ["<|eos|>", "<|sos|>", "<|lab|>"],
        ["<|age_113|>", "<|lab|>"],
    ]
    with pytest.raises(KeyError, match=r"'new'.* in row 4"):
        tokenizer.encode(pl.concat([chunk, frame(row("new", id=3))]))


def test_a_later_birth_row_replaces_the_remembered_one_and_training_forgets():
    tokenizer = trained(WHOLE)
    tokenizer.encode(frame(row(*BIRTH, at="2000-01-01")))
    assert "<|age_24|>" in spelled(tokenizer, VISITS)
    tokenizer.train(VISITS)
    assert "age" not in spelled(tokenizer, VISITS)


def test_births_reach_copies_in_memory_but_no_file(tmp_path):
    tokenizer = trained(WHOLE, text_mode_default="bpe")
    expected = tokenizer.encode(WHOLE)
    for clone in (copy.copy, copy.deepcopy, lambda each: pickle.loads(ForkingPickler.dumps(each))):
        assert clone(tokenizer).encode(VISITS) == expected
    tokenizer.save(tmp_path / "tok")
    assert "1980" not in (tmp_path / "tok.json").read_text()
    for other in (DBTokenizer.load(tmp_path / "tok"), pickle.loads(pickle.dumps(tokenizer))):
        assert other.bpe_cache == []
        assert "age" not in spelled(other, VISITS)


# ---- Edits ----


def test_an_option_of_encoding_counts_at_once(tmp_path):
    tokenizer = trained(WHOLE)
    tokenizer.milestone_per_state["default"] = "month"
    tokenizer.n_bins = 3  # This one counts only in training.
    expected = spelled(trained(WHOLE, milestone_per_state={"default": "month"}), WHOLE)
    assert "<|ms_month_1|>" in expected
    tokenizer.save(tmp_path / "tok")
    assert (
        spelled(tokenizer, WHOLE) == spelled(DBTokenizer.load(tmp_path / "tok"), WHOLE) == expected
    )
    tokenizer.milestone_per_state = {"default": "hourly"}
    with pytest.raises(ValueError, match="milestone_per_state"):
        tokenizer.encode(WHOLE)


def test_what_was_learned_can_be_edited():
    tokenizer = trained(VISITS, level_threshold=0)
    record = tokenizer.numeric_params["lab", "hb"]
    for edges, bin_, number in [([1, 2, 100], "<|Q2|>", 51), (np.array([20, 30]), "<|Q0|>", 20)]:
        record["edges"] = edges
        assert spelled(tokenizer, VISITS[:1]) == f"<|sos|> <|lab|> hb {bin_} <|eos|>"
        assert tokenizer.decode_to_dataframe(tokenizer.encode(VISITS)[0])[0, -1] == number
    tokenizer.time_delta_params["0"]["edges"] = [1.0, 2.0]
    assert "<|delta_time_0|> <|Q2|>" in spelled(tokenizer, VISITS)

    size = tokenizer.vocab_size
    tokenizer.vocab["glu"] = size
    assert tokenizer.encode(frame(row("lab", "glu")))[0][2] == size
    assert tokenizer.decode([size]) == ["glu"]
    tokenizer.vocab["far"] = size + 5
    with pytest.raises(ValueError, match="each used once"):
        tokenizer.encode(VISITS)


def test_text_modes_can_be_edited():
    tokenizer = trained(NOTES, text_mode_overrides={"note": "bpe"})
    tokenizer.pair_text_modes["lab", "hb"] = "bpe"
    assert "<|lab|> h b" in spelled(tokenizer, NOTES)
    tokenizer.pair_text_modes = {}
    assert "<|lab|> hb" in spelled(tokenizer, NOTES)
    tokenizer.class_text_modes["lab"] = "bpe"
    assert "<|lab|> h b" in spelled(tokenizer, NOTES)


def test_a_fused_concept_that_collides_with_a_class_is_refused_under_compat():
    data = frame(row("a", "b"), row("a:b"))
    with pytest.raises(ValueError, match=r"<\|a:b\|>.*compat=False"):
        trained(data, fuse_class_to_concept=True)


# ---- BPE ----


def test_the_stand_in_for_tiktoken(monkeypatch):
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    tokenizer = trained(NOTES, text_mode_overrides={"note": "bpe"})
    bpe, eos = tokenizer.bpe, tokenizer.vocab["<|eos|>"]
    assert bpe.encode("hi hi!") == [256, 257, ord("!")]
    assert bpe.encode("hi<|eos|>hi", allowed_special="all") == [256, eos, 256]
    assert bpe.encode_batch(["<|eos|>"], disallowed_special=()) == [list(b"<|eos|>")]
    with pytest.raises(ValueError, match="eos"):
        bpe.encode("hi<|eos|>")
    assert [bpe.encode_single_token(each) for each in (b" hi", "<|eos|>")] == [257, eos]
    assert bpe.decode_with_offsets([256, *"é".encode(), eos]) == ("hié<|eos|>", [0, 2, 2, 3])
    assert [bpe.is_special_token(each) for each in (257, eos, bpe.n_vocab)] == [False, True, False]


def test_the_cache_has_the_texts_of_the_last_call():
    tokenizer = trained(NOTES, text_mode_overrides={"note": "bpe"})
    assert tokenizer.bpe_cache == []
    tokenizer.encode(NOTES)
    assert tokenizer.bpe_cache == [[], [256, 257]]
    tokenizer.encode(NOTES[2:])
    assert tokenizer.bpe_cache == []


# ---- Files ----


def test_the_saved_files_are_dbtokens_and_hold_evtoks(tmp_path):
    data = pl.concat([WHOLE, NOTES])
    tokenizer = trained(data, text_mode_overrides={"note": "bpe", ("note", "no"): "concept"})
    for _ in range(2):
        tokenizer.save(tmp_path / "tok")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tok.bpe", "tok.json"]
    assert evtok.Tokenizer.load(tmp_path / "tok.json") == tokenizer.tokenizer

    # As dbtoken would save it again.
    saved = json.loads((tmp_path / "tok.json").read_text())
    del saved["evtok"]
    (tmp_path / "tok.json").write_text(json.dumps(saved))
    other = DBTokenizer.load(tmp_path / "tok")
    assert other.encode(data) == tokenizer.encode(data)
    assert other.pair_text_modes == {("note", "no"): "concept"}


def test_a_tokenizer_that_dbtoken_would_misread_is_saved_in_evtoks_form_alone(tmp_path):
    tokenizer = trained(NOTES, text_mode_default="bpe", compat=False)
    tokenizer.save(tmp_path / "tok")
    assert [path.read_text() for path in tmp_path.iterdir()] == [tokenizer.tokenizer.to_json()]


@pytest.mark.parametrize("name", ["tok.json", "tok.bpe"])
def test_saving_replaces_no_file_of_another_kind(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=name):
        trained(NOTES, text_mode_default="bpe").save(tmp_path / "tok")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


# ---- distribution_utils ----


def test_the_analysis_recommends_what_training_chooses():
    rng = random.Random(1)
    groups = {
        "skewed": [rng.lognormvariate(5, 1) for _ in range(300)],
        "crowded": [100 - int(rng.expovariate(0.3)) for _ in range(200)],
        "signed": [*range(-50, 51), None, float("nan")],
        "constant": [7] * 40,
        "few": range(29),
    }
    data = frame(*(row("lab", text, x) for text, numbers in groups.items() for x in numbers))
    table = analyze_distributions(data, group_col="text_value")
    assert table.select("text_value", "count", "recommendation").rows() == [
        ("skewed", 300, "lognormal"),
        ("crowded", 200, "minmax"),
        ("signed", 101, "normal"),
        ("constant", 40, "normal"),
    ]
    params = trained(data, num_type="continuous", level_threshold=0).numeric_params
    for text, chosen in table.select("text_value", "recommendation").rows():
        assert params["lab", text]["distribution"] == chosen
    signed = table.select("min_val", "normal_mean", "skewness", "minmax_p50", "gamma_p1").row(2)
    assert signed == (-49, 0, 0, 0.5, None)
    assert analyze_distributions(data[:5], group_col="class").is_empty()
