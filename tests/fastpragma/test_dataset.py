"""PRAGMADataset, and the figures that fastpragma's documentation gives for MovieLens."""

import datetime
import warnings

import polars as pl
import pyarrow.parquet as pq
import pytest

import evtok
from evtok import fastpragma
from evtok.fastpragma import PRAGMADataset, Tokenizer
from tests.fastpragma.helpers import LATE, events, movielens, profile, read_shards, shard_files


@pytest.fixture
def small(tmp_path):
    people = profile(
        uid=[1, 2, 3], cats={"plan": ["a", "a", "b"]}, lifelong={"since": [0, 9, None]}
    )
    visits = events(
        uid=[1, 1, 2],
        ts=[5, 6, 7],
        name="visits",
        cats={"evt": list("xxy")},
        conts={"n": [1, 2, 3]},
    )
    return PRAGMADataset(people, [visits], entity_col="uid", out_path=tmp_path / "out")


def test_fitting_saves_the_tokenizer_and_is_not_repeated(small, tmp_path, capsys):
    tokenizer = small.fit_tokenizer(num_buckets=4)
    assert tokenizer is small.tokenizer
    assert {"plan", "evt", "n"} <= set(tokenizer.key_vocab)
    assert Tokenizer.load(tmp_path / "out" / "tokenizer.json").to_dict() == tokenizer.to_dict()
    assert small.fit_tokenizer(num_buckets=4) is tokenizer
    assert small.write_kv(LATE, 2) == (str(tmp_path / "out"), 9, 11)
    assert capsys.readouterr().out.splitlines() == [
        "Keys: 9, Vals: 11, BPE: none",
        "tokenizer found",
        "tokenizing profile",
        "tokenizing event source 0: visits",
        "combining sources",
    ]


def test_an_entity_with_no_events_keeps_its_profile(small):
    small.write_kv(LATE)
    assert read_shards(small.out_path).filter(uid=3)["value"].to_list() == ["b"]


@pytest.mark.parametrize("engine", ["in-memory", "auto"])
def test_the_engine_goes_to_polars_and_changes_no_row(small, engine):
    small.write_kv(LATE, 1)
    streamed = read_shards(small.out_path)
    small.engine = engine
    small.write_kv(LATE, 1)
    assert read_shards(small.out_path).equals(streamed)
    small.engine = "steam"
    with pytest.raises(ValueError, match="engine"):
        small.write_kv(LATE, 1)


@pytest.mark.parametrize(
    "eval_time",
    [
        891388800,
        891388800.7,
        "891388800",
        891388800_700,
        "1998-04-01",
        "1998/04/01",
        "1998-04-01 00:00:00.7",
        "1998-04-01T02:00:00+02:00",
        datetime.date(1998, 4, 1),
        datetime.datetime(1998, 4, 1),
    ],
)
def test_spellings_of_eval_time(eval_time):
    people = profile(uid=[1], lifelong={"since": [891388800 - 24]})
    rows = Tokenizer().fit([people])._tokenize(people, eval_time).collect()
    assert rows["logsec"].item() == pytest.approx(11.090354888959125)


def test_an_eval_time_with_its_year_last_must_show_which_is_the_day():
    people = profile(uid=[1], lifelong={"since": [891302400 - 24]})
    tokenizer = Tokenizer().fit([people])
    rows = tokenizer._tokenize(people, "31/03/1998").collect()
    assert rows["logsec"].item() == pytest.approx(11.090354888959125)
    with pytest.raises(ValueError, match="day or its month"):
        tokenizer._tokenize(people, "01/04/1998")


@pytest.mark.parametrize("per_second", [1e3, 10**3, 10**6, 10**9])
def test_times_may_count_parts_of_a_second(tmp_path, per_second):
    counts = [seconds * per_second for seconds in (891388800 - 24, 891388800)]
    source = events(uid=[1, 1], ts=counts, cats={"c": ["a", "a"]})
    dataset = PRAGMADataset(events=[source], entity_col="uid", out_path=tmp_path)
    dataset.write_kv(LATE)
    rows = read_shards(tmp_path).select("time", pl.col("logsec").round(2), "hour", "dom").rows()
    assert rows == [(891388776, 11.09, 23, 31), (891388800, 0, 0, 1)]
    assert dataset.show_summary()["max_time"].item() == 891388800


def test_the_summary_prints_the_sizes_once_there_is_a_tokenizer(small, capsys):
    small.show_summary()
    small.fit_tokenizer(num_buckets=4)
    small.show_summary()
    assert capsys.readouterr().out.splitlines()[1:] == [
        "sources: 2",
        "key vocab: 9",
        "val vocab: 11",
        "num fields: 1",
        "low-card text fields: 0",
        "bpe vocab: none",
    ]


def test_sources_may_share_a_name(tmp_path):
    twins = [events(uid=[1], ts=[i], cats={"c": ["a"]}, name="df") for i in range(3)]
    PRAGMADataset(events=twins, entity_col="uid", out_path=tmp_path).write_kv(LATE)
    assert sorted(read_shards(tmp_path)["source_idx"]) == [0, 1, 2]


def test_ids_may_be_unsigned_hashes(tmp_path):
    source = events(uid=pl.Series([2**64 - 1], dtype=pl.UInt64), ts=[1], cats={"c": ["a"]})
    dataset = PRAGMADataset(events=[source], entity_col="uid", out_path=tmp_path)
    dataset.write_kv(LATE)
    assert read_shards(tmp_path)["uid"].item() == 2**64 - 1
    assert dataset.tokenizer.encode_source(source).collect()["uid"].item() == 2**64 - 1


def test_a_repeated_profile_row_is_refused(tmp_path):
    people = profile(uid=[77, 77], cats={"plan": ["a", "b"]})
    with pytest.raises(ValueError, match="77"):
        PRAGMADataset(people, entity_col="uid", out_path=tmp_path).write_kv(LATE)


def test_a_uri_takes_the_tokenizer_and_then_the_shards(small, tmp_path):
    uri = f"memory://{tmp_path.name}/out"
    dataset = PRAGMADataset(small.profile, small.events, "uid", uri)
    tokenizer = dataset.fit_tokenizer(num_buckets=4)
    assert Tokenizer.load(f"{uri}/tokenizer.json").to_dict() == tokenizer.to_dict()
    assert dataset.write_kv(LATE, 2)[0] == uri
    assert evtok.open(uri).manifest["entities"] == 3
    assert tokenizer.save(f"{uri}.json") == f"{uri}.json"


@pytest.fixture(scope="module")
def ratings(shared_data, tmp_path_factory):
    people, given = movielens(fastpragma, shared_data)
    dataset = PRAGMADataset(people, [given], "user_id", tmp_path_factory.mktemp("movielens"))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        dataset.write_kv(eval_time="1998-04-01T00:00:00", n_shards=4)
    return dataset, read_shards(dataset.out_path), [str(warning.message) for warning in caught]


def test_movielens_summary(ratings):
    summary = ratings[0].show_summary()
    assert summary.drop("min_time", "max_time").rows() == [
        (0, "users", "profile", 943, 943, "user_id", None, 2, 1, 0, 0, 0),
        (1, "ratings", "event", 100000, 943, "user_id", "timestamp", 1, 1, 0, 0, 0),
    ]
    assert summary.select("min_time", "max_time").rows() == [(None, None), (874724710, 893286638)]


def test_movielens_tokenizer_and_files(ratings):
    dataset, _, (warning,) = ratings
    tokenizer = dataset.tokenizer
    assert (tokenizer.n_keys, tokenizer.n_vals, tokenizer.bpe_tokenizer) == (10, 1668, None)
    assert list(tokenizer.num_bounds) == ["age", "rating"]
    folders = [path.parent.name for path in shard_files(dataset.out_path)]
    assert folders == [f"shard_id={n}" for n in range(4)]
    assert "9,359" in warning


def test_movielens_rows(ratings):
    dataset, rows, _ = ratings
    people, given = rows.filter(source_idx=-1), rows.filter(source_idx=0)
    assert (rows.shape, people.height, given.height) == ((202829, 15), 2829, 200000)
    assert people.select("event_idx", "logsec").unique().rows() == [(-1, 0)]
    assert given["event_idx"].unique_counts().to_list() == [2] * 100_000
    assert rows.n_unique(["user_id", "shard_id"]) == 943
    assert not any(rows.null_count().row(0))
    assert rows["key_id"].max() < dataset.tokenizer.n_keys
    assert rows["val_id"].max() < dataset.tokenizer.n_vals
    assert set(given.group_by("user_id").agg(pl.min("logsec"))["logsec"]) == {0}
    for column, first, last in [("hour", 0, 23), ("dow", 1, 7), ("dom", 1, 31)]:
        assert set(given[column]) == set(range(first, last + 1))


def test_movielens_first_user(ratings):
    rows = ratings[1].filter(user_id=1)
    token = ["key", "key_id", "value", "val_id", "vtype"]
    assert rows.filter(source_idx=-1).sort("key").select(token).rows() == [
        ("age", 5, "24", 1589, "num"),
        ("gender", 6, "M", 1545, "cat"),
        ("occupation", 8, "technician", 1565, "cat"),
    ]
    event = rows.filter(event_idx=202).sort("key")
    assert event.select(token).rows() == [
        ("movie_id", 7, "61", 1118, "cat"),
        ("rating", 9, "4", 1612, "num"),
    ]
    when = event.select("time", pl.col("logsec").round(5), "hour", "dow", "dom")
    assert when.rows() == [(878542420, 113.22252, 7, 1, 3)] * 2
    distances = rows.filter(key="movie_id").sort("time")["logsec"]
    assert distances.is_sorted(descending=True)
    assert distances[-1] == 0


def test_the_steps_are_printed_before_the_work(small, capsys):
    small.fit_tokenizer()
    small.events = [events(uid=[1, 1, 1], ts=[1, 2, 2**62], conts={"n": [1, 2, 3]})]
    with pytest.raises(ValueError, match="ts"):
        small.write_kv(LATE)
    assert capsys.readouterr().out.endswith("combining sources\n")


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_a_source_is_encoded_when_it_is_collected(tmp_path, engine):
    path = tmp_path / "visits.csv"
    path.write_text("uid,ts,c\n1,0,a\n1,9,a\n")
    source = fastpragma.DataSource.from_file(path, cats=["c"], time_col="ts", entity_col="uid")
    tokenizer = Tokenizer().fit([source])
    known = tokenizer.val_vocab["a"]
    rows, timed = tokenizer.encode_source(source), tokenizer._tokenize(source)
    path.write_text("uid,ts,c\n2,0,a\n2,24,b\n")
    tokenizer.fit([source])
    assert rows.select("uid", "val_id").collect(engine=engine).rows() == [(2, known), (2, 2)]
    for first in (timed.head(1), timed.filter(time=0)):
        assert first.collect(engine=engine)["logsec"].item() == pytest.approx(11.090354888959125)


@pytest.mark.parametrize(
    "ids",
    [
        pl.Series([3], dtype=pl.UInt8),
        pl.Series([3.0]),
        pl.Series(["a"], dtype=pl.Categorical),
        pl.Series([b"ab"]),
        pl.Series([datetime.date(2020, 1, 2)]),
        pl.Series([datetime.datetime(2020, 1, 2, 3)]),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_encoded_ids_keep_their_type(ids):
    source = events(uid=ids, ts=[1], cats={"c": ["a"]})
    found = Tokenizer().fit([source]).encode_source(source).collect()["uid"]
    assert found.equals(ids, check_dtypes=True)


@pytest.mark.parametrize(
    "ids",
    [
        pl.Series([-128, 0, 127], dtype=pl.Int8),
        pl.Series([-(2**15), 2**15 - 1], dtype=pl.Int16),
        pl.Series([-(2**31), *range(600), 2**31 - 1], dtype=pl.Int32),
        pl.Series([0, 255], dtype=pl.UInt8),
        pl.Series([0, 2**16 - 1], dtype=pl.UInt16),
        pl.Series([0, 2**32 - 1], dtype=pl.UInt32),
        pl.Series([*range(600), 2**64 - 1], dtype=pl.UInt64),
        pl.Series([-3, 2**24 - 1], dtype=pl.Float32),
        pl.Series([-3, 2**53 - 1], dtype=pl.Float64),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_shards_have_ids_in_their_own_type(tmp_path, ids):
    source = events(uid=ids, ts=[1] * len(ids), cats={"c": ["a"] * len(ids)})
    PRAGMADataset(None, [source], "uid", tmp_path).write_kv(LATE, 1)
    assert read_shards(tmp_path)["uid"].sort().equals(ids, check_dtypes=True)
    by_arrow = pq.read_table(shard_files(tmp_path)[0], partitioning=None)["uid"]
    assert by_arrow.sort().combine_chunks().equals(ids.to_arrow())
    dataset = evtok.open(tmp_path)
    dataset.verify()
    assert dataset.history(int(ids[-1]))["length"].to_pylist() == [1]


@pytest.mark.parametrize(
    ("id_", "id_type"),
    [
        *[(128, "int8"), (-1, "uint64"), (2**24 + 1, "float32")],
        *[("07", "int32"), ("a", "uint64"), (str(2**64), "uint64"), ("7", "float64")],
    ],
)
def test_an_id_that_its_stored_type_would_change_is_refused(tmp_path, id_, id_type):
    source = {"data": pl.DataFrame({"uid": [id_], "ts": [1], "n": [1]}), "numeric": "n"}
    source |= {"entity": "uid", "time": "ts", "time_format": "s"}
    spec = {"sources": [source], "output": {"layout": "long", "id_type": id_type}}
    with pytest.raises(evtok.DataError, match=f"cannot be stored as {id_type}"):
        evtok.build(spec | {"tokenizer": {"compat": True}}, tmp_path / "out")
    with pytest.raises(evtok.SpecError, match="layout: long"):
        evtok.build(spec | {"output": {"id_type": id_type}}, tmp_path / "out")


def test_erasing_an_entity_keeps_the_type_of_ids(tmp_path):
    source = events(uid=pl.Series([1, 2], dtype=pl.UInt16), ts=[1, 1], cats={"c": ["a", "a"]})
    PRAGMADataset(None, [source], "uid", tmp_path).write_kv(LATE, 1)
    evtok.erase(tmp_path, [1])
    assert read_shards(tmp_path)["uid"].equals(pl.Series([2], dtype=pl.UInt16), check_dtypes=True)
    evtok.open(tmp_path).verify()
