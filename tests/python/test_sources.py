"""Specs that are dicts, and the tables that they hold."""

import datetime
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import evtok
from tests.python.conftest import BANK
from tests.support.project import T0, events


class OnlyAStream:
    def __init__(self, table):
        self.readers = [table.to_reader(max_chunksize=7)]

    def __arrow_c_stream__(self, requested_schema=None):
        return self.readers.pop().__arrow_c_stream__(requested_schema)


KINDS = {
    "table": lambda table: table,
    "batch": lambda table: table.combine_chunks().to_batches()[0],
    "reader": lambda table: table.to_reader(max_chunksize=50),
    "dataset": pyarrow.dataset.dataset,
    "stream": OnlyAStream,
    "polars": pl.from_arrow,
    "polars with categories": lambda t: pl.from_arrow(t).cast({pl.String: pl.Categorical}).lazy(),
    "lazy": lambda table: pl.from_arrow(table).lazy().with_columns(extra=1),
    "pandas": lambda table: table.to_pandas(),
    "pandas with an index": lambda table: table.to_pandas().set_index("account_id"),
    "duckdb": duckdb.from_arrow,
    "dict": lambda table: table.to_pydict(),
}


def spec_with(data, **keys):
    source = {"data": data, "time": "at", "categorical": ["x"]}
    return {"entity": "id", "sources": [source], **keys}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_gives_the_dataset_of_the_files(
    bank_dataset, bank_spec, tmp_path, kind
):
    dataset = evtok.build(bank_spec(KINDS[kind]), tmp_path / "out")
    assert dataset.manifest["checksum"] == bank_dataset.manifest["checksum"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_can_be_served(bank_dataset, bank_tables, kind):
    encode = bank_dataset.tokenizer.encode
    assert encode({name: KINDS[kind](t) for name, t in bank_tables.items()}) == encode(bank_tables)


@pytest.mark.parametrize("kind", KINDS)
def test_a_misspelt_column_gets_the_nearest_name_and_no_line(bank_spec, kind):
    spec = bank_spec(KINDS[kind])
    spec["sources"][1]["categorical"] = ["merchnt"]
    with pytest.raises(evtok.SpecError, match=r"merchnt.*merchant") as caught:
        evtok.fit(spec)
    assert "line" not in str(caught.value)


def test_long_relations_of_one_connection_are_all_read_whole():
    connection = duckdb.connect()
    query = f"select range % 50 as id, {T0} + range as at, 'a' as x from range(300000)"
    spec = spec_with(connection.sql(query))
    spec["sources"] += spec_with(connection.sql(query))["sources"]
    sources = evtok.summary(spec)["sources"]
    assert [(s["name"], s["rows"]) for s in sources] == [("events", 300000), ("events_2", 300000)]


def test_a_lazy_column_that_is_not_declared_is_not_computed():
    frame = pl.from_arrow(events(x=["a", "a"])).lazy().with_columns(bad=pl.col("x").cast(pl.Int8))
    assert evtok.summary(spec_with(frame))["sources"][0]["rows"] == 2


@pytest.mark.parametrize("make", [pd.DataFrame, dict])
def test_mixed_types_matter_only_in_a_declared_column(make):
    columns = {"id": [1, 1], "at": [T0, T0], "x": ["a", "b"], "y": ["a", object()], 7: [1, 2]}
    assert evtok.summary(spec_with(make(columns)))["sources"][0]["rows"] == 2
    with pytest.raises(evtok.DataError, match="column 'x'"):
        evtok.summary(spec_with(make(columns | {"x": ["a", 1.5]})))


def test_columns_of_unequal_length():
    with pytest.raises(evtok.DataError, match="'x' has 2"):
        evtok.fit(spec_with({"id": [1], "at": [T0], "x": ["a", "b"]}))


@pytest.mark.parametrize("sound_batches", [0, 3])
def test_a_streams_own_exception_comes_back(tmp_path, sound_batches):
    table, failure = events(x=["a"]), ZeroDivisionError("mine")

    def batches():
        yield from table.to_batches() * sound_batches
        raise failure

    reader = pa.RecordBatchReader.from_batches(table.schema, batches())
    with pytest.raises(ZeroDivisionError) as caught:
        evtok.build(spec_with(reader), tmp_path / "out")
    assert caught.value is failure
    assert not any(tmp_path.iterdir())


def test_a_lazy_querys_own_exception_comes_back():
    frame = pl.from_arrow(events(x=["a"])).lazy().with_columns(pl.col("x").cast(pl.Int8))
    with pytest.raises(pl.exceptions.InvalidOperationError):
        evtok.fit(spec_with(frame))


@pytest.mark.parametrize(
    "until",
    [
        datetime.date(2024, 3, 1),
        datetime.datetime(2024, 3, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=1))),
        pd.Timestamp("2024-03-01"),
        np.datetime64("2024-03-01T00:00:00", "ns"),
    ],
)
def test_dates_paths_and_numpy_numbers_in_a_dict(tmp_path, until):
    source = {"path": Path(BANK, "logins.csv"), "time": "at", "categorical": ("device",)}
    spec = {"entity": "account_id", "sources": [source], "until": until, "seed": np.int64(3)}
    manifest = evtok.build(spec, tmp_path / "out").manifest
    assert (manifest["until"][:10], manifest["seed"]) == ("2024-03-01", 3)


def test_the_callers_dict_is_left_alone():
    spec = spec_with(events(x=["a"]))
    evtok.fit(spec)
    assert spec == spec_with(events(x=["a"]))


@pytest.mark.parametrize(
    ("change", "fact"),
    [
        ({"path": "a.csv"}, "both"),
        ({"data": [1, 2]}, "is a list"),
        ({"data": None}, "path"),
        ({"numerc": ["x"]}, "numeric"),
        ({"time": object()}, "type object"),
    ],
)
def test_a_bad_source(change, fact):
    spec = spec_with(events(x=["a"]))
    spec["sources"][0] |= {"name": "events", **change}
    with pytest.raises(evtok.SpecError, match=fact) as caught:
        evtok.fit(spec)
    assert "line" not in str(caught.value)


def spec_of(data, **source):
    return {"sources": [{"data": data, "time": "at", "categorical": ["kind"], **source}]}


PLAIN = pa.table({"entity_id": range(50), "at": range(50), "kind": ["a", "b"] * 25})


def test_a_refused_job_leaves_a_one_shot_stream_unread(tmp_path):
    reader = PLAIN.to_reader(max_chunksize=5)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "notes.txt").touch()
    with pytest.raises(evtok.SpecError, match="choose another output"):
        evtok.build(spec_of(reader), tmp_path / "taken")
    with pytest.raises(evtok.SpecError, match="no column 'when'"):
        evtok.build(spec_of(reader, time="when"), tmp_path / "out")
    assert len(evtok.build(spec_of(reader), tmp_path / "out")) == 50


def test_a_source_with_no_rows_is_warned_about(tmp_path):
    spec = {"sources": [*spec_of(PLAIN)["sources"], *spec_of(PLAIN[:0], name="spent")["sources"]]}
    with pytest.warns(evtok.EvtokWarning, match="source 'spent' has no rows"):
        evtok.build(spec, tmp_path / "out")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("threads", [1, 2])
def test_a_source_that_serving_leaves_out_is_not_warned_about(threads):
    first, second = spec_of(PLAIN, name="first"), spec_of(PLAIN, name="second")
    tokenizer = evtok.fit({"sources": [*first["sources"], *second["sources"]]})
    assert len(tokenizer.encode({"second": PLAIN}, threads=threads)) == 50


def test_errors_name_keywords_and_not_flags(tmp_path):
    evtok.build(spec_of(PLAIN), tmp_path / "out")
    with pytest.raises(evtok.SpecError, match="pass overwrite=True"):
        evtok.build(spec_of(PLAIN), tmp_path / "out")
