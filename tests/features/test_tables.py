"""Tables as input, in files and in memory."""

import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from tests.features.logs import SOURCE, VIEWS, build, event, random_log, rows, spec_of

CSV = """\
shop,at,order,buyer,qty,price,zip,size,note
7,2024-01-01 00:00:01.5,o1,17850.0,2,3,01067,10,
NA,2024-01-01 00:00:00,o1,,9007199254740993,0.1,10115,XL,hi
7.0,2024-01-01 00:00:01.5,o2,17850,-1,1e3,10115,12,
"""


def csv_spec(folder, **keys):
    (folder / "sales.csv").write_text(CSV)
    source = {
        "path": "sales.csv",
        "run": "shop",
        "time": "at",
        "references": {"order": "order", "customer": "buyer"},
    }
    return {"scheme": "features", "sources": [source | keys]}


def test_a_text_column_is_integers_floats_or_words_as_a_whole(tmp_path):
    spec = csv_spec(tmp_path, attributes=["qty", "price", "zip", "size", "note"], missing=["NA"])
    dataset = build(tmp_path, {}, spec)
    assert dataset.runs == ["7", "NA"]
    first, second = dataset.tokens(run=7)["events"]
    assert first == {
        "seq": 0,
        "type": "sales",
        "timestamp": 1704067201.5,
        "cause": None,
        "index": 0,
        "references": {"customer": "17850", "order": "o1"},
        "attributes": {"price": 3.0, "qty": 2, "size": "10", "zip": "01067"},
    }
    assert (second["seq"], second["references"]["customer"]) == (1, "17850")
    (other,) = dataset.tokens(run="NA")["events"]
    assert other["attributes"] == {
        "note": "hi",
        "price": 0.1,
        "qty": 2**53 + 1,
        "size": "XL",
        "zip": "10115",
    }


def test_roles_say_what_a_column_is(tmp_path):
    dataset = build(tmp_path, {}, csv_spec(tmp_path, categorical=["price"], numeric=["qty"]))
    assert (
        json.dumps(dataset.tokens(run=7)["events"][0]["attributes"]) == '{"price": "3", "qty": 2.0}'
    )


def test_several_sources_share_a_run_its_codes_and_its_positions(tmp_path):
    orders = pl.DataFrame({"t": [5, 1], "id": [1, 2], "by": ["ann", "bo"]})
    visits = pl.DataFrame({"t": [1, 7], "who": ["bo", "cy"]})
    sources = [
        {"name": "order", "data": orders, "time": "t", "references": {"order": "id", "user": "by"}},
        {"name": "visit", "data": visits.lazy(), "time": "t", "references": {"user": "who"}},
    ]
    dataset = evtok.build(
        {"scheme": "features", "sources": sources, "views": {"users": "user"}}, tmp_path / "out"
    )
    assert [(e["type"], e["seq"]) for e in dataset.tokens("bo")["events"]] == [
        ("order", 1),
        ("visit", 2),
    ]
    assert dataset.entities("run")["value"].to_pylist() == ["1", "ann", "2", "bo", "cy"]


@pytest.fixture(scope="module")
def log():
    """Structs have one order of keys, and codes follow that order."""
    events = random_log(3, 200)
    return [each | {"refs": dict(sorted(each["refs"].items()))} for each in events]


def as_table(log):
    table = pa.Table.from_pylist(log)
    refs = pa.struct(sorted(table["refs"].type, key=lambda field: field.name))
    return table.set_column(4, "refs", pa.array([each["refs"] for each in log], refs))


def test_nested_parquet_gives_the_rows_that_json_gives(tmp_path, log):
    expected = build(tmp_path, {"w": log})
    pq.write_table(as_table(log), tmp_path / "w.parquet", row_group_size=64)
    found = build(tmp_path, {}, spec_of({"path": "w.parquet"}), "from_parquet")
    assert all(rows(found, view) == rows(expected, view) for view in VIEWS)


@pytest.mark.parametrize("threads", [1, 2])
def test_serving_gives_the_rows_of_a_build(tmp_path, log, threads):
    table = as_table(log).append_column("world", pa.array(["w"] * len(log)))
    source = {key: value for key, value in SOURCE.items() if key != "path"}
    spec = {
        "scheme": "features",
        "sources": [source | {"run": "world", "data": table}],
        "views": VIEWS,
    }
    dataset = evtok.build(spec, tmp_path / "out")
    assert dataset.tokenizer.encode({"events": table}, threads=threads).to_pylist() == rows(
        dataset, "orders"
    )
    for view in VIEWS:
        served = dataset.tokenizer.encode({"events": table}, view=view, threads=threads)
        assert served.to_pylist() == rows(dataset, view)


@pytest.mark.parametrize("time", [20240101, 45000, 2024])
def test_a_number_is_seconds_whatever_it_looks_like(tmp_path, time):
    (row,) = rows(build(tmp_path, {"w": [event(0, time)]}, spec_of(views=None)), "global")
    assert row["timestamps"] == [time]


def test_another_unit_of_time_can_be_named(tmp_path):
    spec = spec_of({"time_format": "ms"}, views=None)
    assert rows(build(tmp_path, {"w": [event(0, 1500)]}, spec), "global")[0]["timestamps"] == [1.5]


def test_a_number_too_large_for_seconds_needs_its_unit(tmp_path):
    runs = {"w": [event(0, 1.7e12)]}
    with pytest.raises(evtok.SpecError, match="time_format"):
        build(tmp_path, runs, spec_of(views=None))
    dataset = build(tmp_path, runs, spec_of({"time_format": "s"}, views=None))
    assert rows(dataset, "global")[0]["timestamps"] == [1.7e12]
