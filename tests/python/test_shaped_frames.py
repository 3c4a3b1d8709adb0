"""Tables in memory under the shaping keys: as sources, as lookups and as the splits."""

import copy

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import evtok
from tests.support.dataset import Dataset
from tests.support.project import T0, events

pytestmark = pytest.mark.filterwarnings("ignore:.*no match in the lookup")

KINDS = {
    "table": lambda table: table,
    "reader": lambda table: table.to_reader(max_chunksize=2),
    "dataset": pyarrow.dataset.dataset,
    "polars": pl.from_arrow,
    "lazy": lambda table: pl.from_arrow(table).lazy(),
    "pandas": lambda table: table.to_pandas(),
    "duckdb": duckdb.from_arrow,
    "dict": lambda table: table.to_pydict(),
}

TABLES = {
    "labs": pa.table(
        {
            "Patient ": [1, 1, 2, 2, 3, 3],
            "stored": [T0, None, T0 + 2, None, T0 + 4, T0 + 5],
            "charted": range(T0 + 10, T0 + 16),
            "version": [9, 10] * 3,
            "code": list("abcabc"),
            "item": [7, 8, 7, 8, 7, 9],
            "panel": list("ppqqpp"),
            "value": [1.0, 20.0, 3.0, 40.0, 5.0, 6.0],
            "state": ["final"] * 4 + ["draft", "final"],
            "Place": [{"ward": "north", "beds": [i, 2]} for i in range(6)],
            "unused": range(6),
        }
    ),
    "items": pa.table(
        {
            "ITEM_ID": [7, 8, 8],
            "title": ["sodium", "glucose", "old"],
            "fluid": [1, 2, 2],
            "current": [True, True, False],
            "unused": range(3),
        }
    ),
    "fluids": pa.table({"fluid": [1, 2], "fluid_name": ["blood", "urine"], "unused": [0, 0]}),
    "folds": pa.table({"who": [1, 2, 3], "fold": ["train", "train", "test"], "unused": range(3)}),
}


def spec_with(table_keys):
    items = {"key": {"item": "item_id"}, "take": {"label": "title", "fluid": "fluid"}}
    items["where"] = {"current": True}
    fluids = {"key": "fluid", "take": ["fluid_name"]}
    labs = {
        "columns": {
            "at": {"first_of": ["stored", "charted"]},
            "code": {"concat": ["version", {"const": "/"}, "code"]},
        },
        "where": {"state": ["final"]},
        "lookup": [items | table_keys("items"), fluids | table_keys("fluids")],
        "time": "at",
        "categorical": ["code", "label", "fluid_name", "place.ward", "Place.beds[0]"],
        "numeric": [{"column": "value", "by": "panel"}],
    }
    return {
        "entity": "patient",
        "sources": [labs | table_keys("labs")],
        "splits": {"entity": "who", "column": "fold"} | table_keys("folds"),
        "tokenizer": {"min_freq": 1},
    }


def held(convert):
    return spec_with(lambda name: {"name": name, "data": convert(TABLES[name])})


@pytest.fixture(scope="module")
def from_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, table in TABLES.items():
        pq.write_table(table, folder / f"{name}.parquet")
    return evtok.build(spec_with(lambda name: {"path": folder / f"{name}.parquet"}), folder / "out")


def test_tables_with_no_name(tmp_path):
    spec = spec_with(lambda name: {"data": TABLES[name]})
    before = copy.deepcopy(spec)
    tokenizer = evtok.build(spec, tmp_path / "out").tokenizer
    assert spec == before
    assert [entry["name"] for entry in tokenizer.spec["sources"][0]["lookup"]] == [
        "lookup",
        "lookup_2",
    ]
    dataset = Dataset(tmp_path / "out")
    assert dataset.values("code") == ["9/a", "10/b"]
    assert dataset.values("label") == ["sodium", "glucose"]
    assert dataset.values("fluid_name") == ["blood", "urine"]
    assert dataset.values("Place.beds[0]") == ["0", "1"]
    assert [(row["entity_id"], row["length"]) for row in dataset.rows("test")] == [("3", 1)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_dataset_of_the_files(from_files, tmp_path, kind):
    dataset = evtok.build(held(KINDS[kind]), tmp_path / "out")
    assert dataset.manifest["checksum"] == from_files.manifest["checksum"]
    assert dataset.tokenizer == from_files.tokenizer


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_can_be_served(from_files, kind):
    tables = {name: TABLES[name] for name in ("labs", "items", "fluids")}
    encode = from_files.tokenizer.encode
    expected = encode(tables)
    assert expected.num_rows == 3
    assert encode({name: KINDS[kind](table) for name, table in tables.items()}) == expected
    assert encode({}, spec=held(KINDS[kind])) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_served_table_may_hold_what_its_lookup_would_take(kind):
    shops = pa.table({"x": ["a"], "city": ["Rome"]})
    lookup = {"name": "shops", "data": shops, "key": "x", "take": "city"}
    source = {"data": events(x=["a"]), "time": "at", "lookup": lookup, "categorical": ["city"]}
    encode = evtok.fit({"entity": "id", "sources": [source], "tokenizer": {"min_freq": 1}}).encode
    expected = encode({"events": events(x=["a"]), "shops": shops})
    assert encode({"events": KINDS[kind](events(city=["Rome"]))}) == expected
    assert encode({"events": KINDS[kind](events(x=["a"], city=["Rome"]))}) == expected


def with_a_failing_column(table):
    return pl.from_arrow(table).lazy().with_columns(unused=pl.repeat("a", pl.len()).cast(pl.Int8))


def with_a_column_of_objects(table):
    return pd.DataFrame(table.to_pydict() | {"unused": [object()] * table.num_rows})


@pytest.mark.parametrize("spoil", [with_a_failing_column, with_a_column_of_objects])
def test_columns_that_no_key_names_are_left_alone(from_files, spoil):
    assert evtok.fit(held(spoil)) == from_files.tokenizer


@pytest.mark.parametrize("kind", ["polars", "pandas", "duckdb"])
def test_faults_are_those_of_files(kind):
    spec = held(KINDS[kind])
    lookup = spec["sources"][0]["lookup"][0]
    lookup["take"] = {"label": "titel", "fluid": "fluid"}
    with pytest.raises(evtok.SpecError, match="did you mean 'title'"):
        evtok.fit(spec)
    lookup["take"] = {"label": "title", "fluid": "fluid", "unused": "title"}
    with pytest.raises(evtok.SpecError, match="a column 'unused' of its own"):
        evtok.fit(spec)


def spec_that_looks_up(first, second):
    lookups = [{"key": "x", "take": "a"} | first, {"key": "x", "take": "b"} | second]
    sources = [
        {"data": events(x=["k"]), "time": "at", "lookup": [lookup], "categorical": [lookup["take"]]}
        for lookup in lookups
    ]
    return {"entity": "id", "sources": sources, "tokenizer": {"min_freq": 1}}


SHARED = pa.table({"x": ["k"], "a": ["one"], "b": ["two"]})


@pytest.mark.parametrize("kind", ["reader", "lazy", "pandas"])
def test_lookups_of_one_name_share_a_table(tmp_path, kind):
    keys = {"name": "both", "data": KINDS[kind](SHARED)}
    evtok.build(spec_that_looks_up(keys, keys), tmp_path / "out")
    dataset = Dataset(tmp_path / "out")
    assert (dataset.values("a"), dataset.values("b")) == (["one"], ["two"])


def test_a_key_of_booleans(tmp_path):
    lookup = {"data": {"x": [False, True], "word": ["no", "yes"]}, "key": "x", "take": "word"}
    source = {"data": events(x=[True, False]), "time": "at", "lookup": lookup, "text": ["word"]}
    evtok.build({"entity": "id", "sources": [source]}, tmp_path / "out")
    assert Dataset(tmp_path / "out").values("word") == ["yes", "no"]


def test_tables_that_would_be_mistaken_for_each_other(tmp_path):
    reader = {"data": SHARED.to_reader()}
    with pytest.raises(evtok.SpecError, match="the same reader"):
        evtok.fit(spec_that_looks_up(reader, reader))
    with pytest.raises(evtok.SpecError, match="two tables are called 'events'"):
        spec = spec_that_looks_up({"data": SHARED}, {"data": SHARED, "name": "events"})
        spec["sources"][0]["name"] = "events"
        evtok.fit(spec)
    with pytest.raises(evtok.SpecError, match="both `data` and `path`"):
        evtok.fit(spec_that_looks_up({"data": SHARED}, {"data": SHARED, "path": "a.csv"}))


def test_a_lookup_does_not_take_the_place_of_a_file_with_its_name(tmp_path):
    pq.write_table(events(x=["k"]), tmp_path / "lookup.parquet")
    lookup = {"data": events(x=["k", "l"], a=[1, 2]), "key": "x", "take": "a"}
    source = {"path": tmp_path / "lookup.parquet", "time": "at", "lookup": lookup, "text": ["a"]}
    with pytest.raises(evtok.SpecError, match="its own 'name'"):
        evtok.fit({"entity": "id", "sources": [source]})


def test_a_split_may_be_called_data(tmp_path):
    source = {"data": events(x=["a"]), "time": "at", "categorical": ["x"]}
    spec = {"entity": "id", "sources": [source], "splits": {"train": 1, "data": 0}}
    assert evtok.build(spec, tmp_path / "out").manifest["splits"]["train"]["entities"] == 1
