"""Fitting, encoding and saving with the drop-in's Tokenizer."""

import datetime
import io
import json
import math
import pickle
import sys

import polars as pl
import pytest

from evtok import BPE
from evtok.fastpragma import Tokenizer
from tests.fastpragma.helpers import events, one_each, profile

NOTES = ["annual billing", "annual billing", "trial month", "trial month"]
BIOS = ["walks the dog at dawn", "bakes the bread", "repairs the clocks", "sings in the choir"]


@pytest.fixture
def people():
    return profile(uid=[1, 2, 3, 4], texts={"note": NOTES, "bio": BIOS})


@pytest.fixture
def tokenizer(people):
    return Tokenizer(num_buckets=10, cardinality_threshold=2, bpe_vocab_size=50).fit([people])


def test_only_varied_text_is_split(people, tokenizer):
    assert tokenizer.lowcard_text_keys == {"note"}
    assert tokenizer.bpe_tokenizer is not None
    assert tokenizer.n_keys == 7
    rows = tokenizer._tokenize(people, eval_time="2024-01-01").collect().filter(uid=1)
    assert rows.filter(key="note")["val_id"].to_list() == [tokenizer.val_vocab[NOTES[0]]]
    bio = rows.filter(key="bio")
    assert bio["val_pos"].to_list() == list(range(len(BIOS[0])))
    assert bio["val_id"].is_between(tokenizer.bpe_offset, tokenizer.n_vals - 1).all()


def test_without_the_tokenizers_package_the_bpe_model_is_evtoks(people, tokenizer, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    rows = tokenizer.encode_source(people).collect().filter(uid=2, key="bio")
    ids = (rows["val_id"] - tokenizer.bpe_offset).to_list()
    assert tokenizer.bpe_tokenizer.encode(BIOS[1]) == ids


@pytest.mark.parametrize("way", ["file", "dict", "pickle"])
def test_a_copy_encodes_alike(people, tokenizer, tmp_path, way):
    other = {
        "file": lambda: Tokenizer.load(tokenizer.save(tmp_path / "new" / "tokenizer.json")),
        "dict": lambda: Tokenizer.from_dict(json.loads(json.dumps(tokenizer.to_dict()))),
        "pickle": lambda: pickle.loads(pickle.dumps(tokenizer)),
    }[way]()
    assert other.to_dict() == tokenizer.to_dict()
    assert other.bpe_offset == len(other.val_vocab)
    assert other.encode_source(people).collect().equals(tokenizer.encode_source(people).collect())


def test_numbers_take_percentile_buckets():
    source = one_each(conts={"x": [0, 10, 20, 30, 40, 50]})
    tokenizer = Tokenizer(num_buckets=4).fit(source)
    assert tokenizer.num_bounds["x"].tolist() == [20, 30, 40]
    ids = tokenizer.encode_source(source).collect()["val_id"].to_list()
    assert ids == [tokenizer.val_vocab[f"<bucket_{k}>"] for k in (0, 1, 1, 2, 3, 4)]


def test_the_options_of_fit_bound_the_vocabulary_and_the_sample():
    source = one_each(cats={"c": list("aaabbc")}, conts={"x": [1, 2, 3, 4, 5, 6]})
    assert "c" in Tokenizer().fit([source], min_freq=1).val_vocab
    tokenizer = Tokenizer().fit([source], max_values_per_key=1, sample_size=1)
    assert {"a", "b", "c"} & set(tokenizer.val_vocab) == {"a"}
    assert len(set(tokenizer.num_bounds["x"])) == 1


def test_a_key_that_was_not_fitted_is_unknown(tokenizer):
    rows = tokenizer.encode_source(one_each(cats={"other": ["trial month"]})).collect()
    assert rows.select("key", "key_id").row(0) == ("other", 2)


def test_edited_attributes_take_effect():
    source = one_each(conts={"x": [1, 2, 3]})
    tokenizer = Tokenizer(num_buckets=2).fit([source])
    tokenizer.num_bounds["x"][0] = 100
    ids = tokenizer.encode_source(source).collect()["val_id"]
    assert set(ids) == {tokenizer.val_vocab["<bucket_1>"]}


def test_the_reference_for_logsec_can_be_given():
    source = events(uid=[1, 2, 2, 3, 3], ts=[100, 100, 900, 100, 108], cats={"c": ["a"] * 5})
    latest = pl.LazyFrame({"uid": [1, 2], "max_epoch": [124, 108]})
    rows = Tokenizer().fit([source])._tokenize(source, entity_max_ts=latest).collect()
    expected = [8 * math.log(each) for each in (4, 2, 1, 2, 1)]
    assert rows.sort("event_idx")["logsec"].to_list() == pytest.approx(expected)


def test_misuse_is_explained(people, tokenizer):
    with pytest.raises(ValueError, match="fit"):
        Tokenizer().encode_source(people)
    with pytest.raises(ValueError, match="eval_time"):
        tokenizer._tokenize(people)


@pytest.mark.parametrize("kind", [io.StringIO, io.BytesIO])
def test_a_file_object_takes_the_place_of_a_path(tokenizer, kind):
    file = kind()
    assert tokenizer.save(file) is file
    file.seek(0)
    assert Tokenizer.load(file).to_dict() == tokenizer.to_dict()


def test_the_bpe_model_can_be_replaced(people, tokenizer):
    model = tokenizer.bpe_tokenizer = BPE.train(BIOS * 2, 300)
    rows = tokenizer.encode_source(people).collect().filter(uid=2, key="bio")
    assert (rows["val_id"] - tokenizer.bpe_offset).to_list() == model.encode(BIOS[1])
    assert tokenizer.n_vals == tokenizer.bpe_offset + len(model)


@pytest.mark.parametrize(
    ("cells", "cut", "buckets"),
    [
        (pl.Series([False, True, None]), 1, ["<bucket_0>", "<bucket_1>", "[UNK]"]),
        (pl.Series([datetime.date(1970, 1, day) for day in (2, 4)]), 2, None),
        (pl.Series([1000, 3000]).cast(pl.Datetime("ms")), 2e6, None),
        (pl.Series([1000, 3000]).cast(pl.Duration("ns")), 2, None),
        (pl.Series([datetime.time(0, 0, second) for second in (1, 3)]), 2e6, None),
        (pl.Series([2**100, 3 * 2**100], dtype=pl.Int128), 2**101, None),
    ],
    ids=lambda each: str(getattr(each, "dtype", "")),
)
def test_other_types_are_numbers_too(cells, cut, buckets):
    source = one_each(conts={"x": cells})
    tokenizer = Tokenizer(num_buckets=2).fit([source])
    assert tokenizer.num_bounds["x"].tolist() == [cut]
    ids = tokenizer.encode_source(source).collect()["val_id"].to_list()
    assert ids == [tokenizer.val_vocab[name] for name in buckets or ["<bucket_1>", "<bucket_2>"]]


def test_ids_and_categories_may_have_128_bits():
    wide = pl.Series([2**100, 2**100], dtype=pl.Int128)
    source = events(uid=wide, ts=[1, 2], cats={"c": wide})
    rows = Tokenizer().fit([source]).encode_source(source).collect()
    assert rows.select("uid", "value", "val_id").rows() == [(2**100, str(2**100), 3)] * 2


def test_a_source_with_no_fields_has_no_tokens(people, tokenizer):
    assert tokenizer.encode_source(events(uid=[1], ts=[1])).collect().shape == (0, 9)
    bare = tokenizer._tokenize(profile(uid=[1]), "2024-01-01").collect()
    assert bare.equals(tokenizer._tokenize(people, "2024-01-01").collect().clear())
