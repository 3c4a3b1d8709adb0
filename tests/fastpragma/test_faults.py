"""Inputs on which a version of fastpragma gives a wrong result, and the right one for each."""

import math
import warnings
from datetime import datetime

import polars as pl
import pytest

import evtok
from evtok.fastpragma import PRAGMADataset, Tokenizer
from tests.fastpragma.helpers import LATE, events, one_each, profile, read_shards


def dataset_of(folder, *sources, people=None):
    return PRAGMADataset(people, sources, entity_col="uid", out_path=folder)


def spelled(source, key, **options):
    """Fit on a source, and give the vocabulary's names for the tokens of one key."""
    tokenizer = Tokenizer(**options).fit([source], min_freq=1)
    names = {i: name for name, i in tokenizer.val_vocab.items()}
    rows = tokenizer.encode_source(source).collect().filter(key=key).sort("event_idx")
    return [names[i] for i in rows["val_id"]]


@pytest.fixture
def leaky(tmp_path):
    people = profile(uid=[1], lifelong={"opened": [50], "closed": [3000]})
    visits = events(
        uid=[1, 1, 1],
        ts=[100, 2000, 2000],
        cats={"kind": ["past", "future", "future"]},
        conts={"n": [1, 500, 500]},
    )
    return dataset_of(tmp_path, visits, people=people)


def test_the_future_is_kept_with_a_warning_that_counts_it(leaky):
    with pytest.warns(UserWarning, match=r"\b2 events.*drop_future=True"):
        leaky.write_kv(1000)
    assert read_shards(leaky.out_path).filter(key="kind").height == 3


@pytest.mark.parametrize("fitted_before", [False, True])
def test_drop_future_keeps_it_out_of_the_rows_and_of_the_fit(leaky, fitted_before):
    if fitted_before:
        assert "future" in leaky.fit_tokenizer(num_buckets=3).val_vocab
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        leaky.write_kv(1000, drop_future=True)
    rows = read_shards(leaky.out_path)
    assert rows.filter(key="kind").select("value", "logsec").rows() == [("past", 0)]
    assert rows.filter(key="lifelong")["value"].to_list() == ["opened"]
    for tokenizer in (leaky.tokenizer, Tokenizer.load(f"{leaky.out_path}/tokenizer.json")):
        assert "future" not in tokenizer.val_vocab
        assert tokenizer.num_bounds["n"].tolist() == [1] * (2 if fitted_before else 99)


def test_drop_future_leaves_a_tokenizer_that_the_user_set(leaky):
    chosen = leaky.tokenizer = Tokenizer().fit(leaky.sources)
    leaky.write_kv(1000, drop_future=True)
    assert leaky.tokenizer is chosen
    assert "future" in Tokenizer.load(f"{leaky.out_path}/tokenizer.json").val_vocab


def test_events_of_different_sources_stay_apart(tmp_path):
    late, early = (events(uid=[1], ts=[time], cats={"c": ["a"]}) for time in (900, 100))
    dataset_of(tmp_path, late, early).write_kv(LATE)
    assert read_shards(tmp_path).select("time", "event_idx").rows() == [(100, 1), (900, 0)]


def test_rows_are_in_time_order_whatever_the_input(tmp_path):
    dataset_of(tmp_path, events(uid=[1, 1], ts=[900, 100], cats={"c": ["a", "b"]})).write_kv(LATE)
    assert read_shards(tmp_path)["time"].to_list() == [100, 900]


def test_fewer_shards_replace_more(tmp_path):
    source = events(uid=list(range(20)), ts=[1] * 20, cats={"c": ["a"] * 20})
    for shards in (4, 2):
        dataset_of(tmp_path, source).write_kv(LATE, shards)
    assert sorted(read_shards(tmp_path)["uid"]) == list(range(20))


def test_a_category_is_printed_by_its_own_type():
    columns = {
        "big": [2**53, 2**53 + 1],
        "flag": [True, False],
        "narrow": pl.Series([0.1, 61], dtype=pl.Float32),
        "wide": [0.5, 1.5],
    }
    source = one_each(cats=columns)
    assert spelled(source, "big") == ["9007199254740992", "9007199254740993"]
    assert spelled(source, "flag") == ["true", "false"]
    assert spelled(source, "narrow") == ["0.1", "61.0"]


def test_nan_is_unknown_and_infinities_take_the_end_buckets():
    cells = {"x": [1.0, 2.0, 3.0, math.nan, math.inf, -math.inf]}
    source = one_each(conts=cells)
    assert Tokenizer(4).fit([source]).num_bounds["x"].tolist() == [1.5, 2, 2.5]
    assert spelled(source, "x", num_buckets=4)[3:] == ["[UNK]", "<bucket_4>", "<bucket_1>"]
    signs = spelled(one_each(signed_conts=cells), "x_sign")
    assert signs[3:] == ["unknown", "positive", "negative"]


def test_zero_needs_no_cuts():
    assert spelled(one_each(conts={"x": [0, 0]}), "x") == ["<bucket_0>"] * 2


def test_data_spells_no_control_token():
    cells = ["[PAD]", "[MASK]", "<bucket_2>"]
    source = one_each(cats={"c": cells}, texts={"t": ["a [MASK]", "[PAD]", "[UNK] b"]})
    assert spelled(source, "c") == [f"\\{cell}" for cell in cells]
    tokenizer = Tokenizer(cardinality_threshold=1).fit([source])
    ids = tokenizer.encode_source(source).collect().filter(key="t")["val_id"]
    assert ids.min() >= tokenizer.bpe_offset + 3


def test_rows_with_no_time_or_entity_are_left_out_and_counted(tmp_path):
    source = events(uid=[1, 1, None], ts=[1700000000, None, 5], cats={"c": list("abc")})
    with pytest.warns(UserWarning) as caught:
        dataset_of(tmp_path, source).write_kv(LATE)
    assert len(caught) == 2
    assert read_shards(tmp_path).select("value", "logsec").rows() == [("a", 0)]
    assert evtok.open(tmp_path).manifest["sources"][0]["left_out"] == {"no_entity": 1, "no_time": 1}


def test_milestones_keep_their_true_distance():
    cells = {"early": [datetime(1960, 1, 1)], "epoch": [datetime(1970, 1, 1)], "count": [5]}
    people = profile(uid=[1], lifelong=cells)
    rows = Tokenizer().fit([people])._tokenize(people, eval_time=1000).collect()
    assert set(rows["key"]) == {"lifelong"}
    assert rows.select("value", "time").rows() == [
        ("early", -315619200),
        ("epoch", 0),
        ("count", 5),
    ]
    distances = [8 * math.log1p((1000 - time) / 8) for time in rows["time"]]
    assert rows["logsec"].to_list() == pytest.approx(distances)


def test_a_milestone_on_events_is_refused(tmp_path):
    with pytest.raises(ValueError, match="milestones"):
        dataset_of(tmp_path, one_each(lifelong={"opened": [5]})).write_kv(LATE)


def test_unseen_bytes_survive():
    tokenizer = Tokenizer(cardinality_threshold=1).fit([one_each(texts={"t": ["ab ab", "ab c"]})])
    ids = tokenizer.encode_source(one_each(texts={"t": ["zé"]})).collect()["val_id"]
    assert ids.n_unique() == 3
    assert ids.min() >= tokenizer.bpe_offset + 3


def test_long_text_costs_no_other_field_its_row():
    source = one_each(texts={"desc": ["word " * 30, "other"]}, cats={"type": ["a", "a"]})
    rows = Tokenizer(cardinality_threshold=1).fit([source]).encode_source(source).collect()
    assert rows.filter(event_idx=0)["key"].to_list() == ["desc"] * 150 + ["type"]


def test_a_profile_alone_is_a_dataset(tmp_path):
    dataset_of(tmp_path, people=profile(uid=[1, 2], cats={"c": ["a", "a"]})).write_kv(LATE)
    rows = read_shards(tmp_path)
    assert rows.sort("uid").select("uid", "source_idx", "hour").rows() == [(1, -1, 0), (2, -1, 0)]


@pytest.mark.parametrize(
    ("source", "key"),
    [
        (one_each(signed_conts={"x": [1]}, cats={"x_sign": ["a"]}), "x_sign"),
        (profile(uid=[1], lifelong={"opened": [1]}, cats={"lifelong": ["a"]}), "lifelong"),
    ],
)
def test_a_column_cannot_share_a_made_up_key(source, key):
    with pytest.raises(ValueError, match=key):
        Tokenizer().fit([source])
