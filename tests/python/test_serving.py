"""Tokenizer.encode gives the rows that a build writes."""

import datetime
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evtok
from tests.support.project import T0

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

TIMES = st.integers(T0, T0 + 20)
WORDS = st.none() | st.sampled_from(["a", "b", "né", "[PAD]", "two words"])
NUMBERS = st.none() | st.floats(-5, 5) | st.sampled_from([0.0, float("nan"), float("inf")])
SOURCES = [
    {"name": "people", "profile": True, "categorical": ["plan"], "milestones": ["joined"]},
    {"name": "orders", "time": "at", "signed": ["amount"], "text": ["memo"]},
    {"name": "visits", "time": "at", "categorical": ["page"], "numeric": ["stay"]},
]


@st.composite
def tables(draw, ids):
    def table(entities, **columns):
        size = {"min_size": len(entities), "max_size": len(entities)}
        drawn = {
            name: pa.array(draw(st.lists(values, **size)), kind)
            for name, (values, kind) in columns.items()
        }
        whole = pa.table({"id": entities, **drawn})
        cut = draw(st.integers(0, len(entities)))
        return pa.concat_tables([whole.slice(0, cut), whole.slice(cut)])

    time, word = (TIMES, pa.timestamp("s")), (WORDS, pa.string())
    number, entities = (NUMBERS, pa.float64()), st.lists(ids, min_size=1, max_size=15)
    return {
        "people": table(draw(st.lists(ids, min_size=1, unique=True)), plan=word, joined=time),
        "orders": table(draw(entities), at=time, amount=number, memo=word),
        "visits": table(draw(entities), at=time, page=word, stay=number),
    }


def with_data(spec, data):
    return spec | {"sources": [source | {"data": data[source["name"]]} for source in SOURCES]}


def stored_rows(dataset):
    return [row for path in dataset.files() for row in pq.ParquetFile(path).read().to_pylist()]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    data=st.data(),
    ids=st.sampled_from([st.integers(-2, 4), st.sampled_from(["7", "007", "é", "x"])]),
    max_events=st.none() | st.integers(1, 4),
    until=st.none() | TIMES.map(lambda s: datetime.datetime.fromtimestamp(s, datetime.UTC)),
)
def test_serving_equals_a_build(data, ids, max_events, until):
    spec = {"entity": "id", "min_events": 0, "max_events": max_events}
    spec["tokenizer"] = {"num_buckets": 4, "min_freq": 1}
    tokenizer = evtok.fit(with_data(spec, data.draw(tables(ids))))
    unseen = data.draw(tables(ids))
    with tempfile.TemporaryDirectory() as folder:
        spec = with_data(spec | {"until": until}, unseen)
        expected = stored_rows(evtok.build(spec, Path(folder, "out"), tokenizer=tokenizer))
    assert tokenizer.encode(unseen, until=until).to_pylist() == expected
    assert tokenizer.encode({}, spec=spec).to_pylist() == expected


def test_the_long_layout_equals_that_of_a_build(bank_dataset, bank_spec, bank_tables, tmp_path):
    tokenizer = bank_dataset.tokenizer
    spec = bank_spec() | {"output": {"layout": "long", "shards": 1}, "splits": {"train": 1}}
    expected = stored_rows(evtok.build(spec, tmp_path / "out", tokenizer=tokenizer))
    served = tokenizer.encode(bank_tables, layout="long")
    assert served.select(list(expected[0])).to_pylist() == expected


def test_a_source_that_is_given_no_table_has_no_rows(bank_dataset, bank_tables):
    encode = bank_dataset.tokenizer.encode
    empty = {name: table.slice(0, 0) for name, table in bank_tables.items()}
    logins = {"logins": bank_tables["logins"]}
    assert encode(logins) == encode(empty | logins)
    assert sum(encode(logins)["length"].to_pylist()) == bank_tables["logins"].num_rows
    assert encode({}).num_rows == 0


def test_a_spec_can_name_another_time_column(bank_dataset, bank_tables):
    tokenizer, logins = bank_dataset.tokenizer, bank_tables["logins"]
    spec = tokenizer.spec
    spec["sources"][2]["time"] = "when"
    renamed = logins.rename_columns(["when" if n == "at" else n for n in logins.column_names])
    assert tokenizer.encode({"logins": renamed}, spec=spec) == tokenizer.encode({"logins": logins})
    assert tokenizer.spec != spec


@pytest.fixture(scope="module")
def plain():
    table = pa.table({"entity_id": [1, 2], "at": [T0, T0 + 9], "kind": ["a", "a"], "spare": [0, 1]})
    source = {"name": "orders", "data": table, "time": "at", "categorical": ["kind"]}
    return evtok.fit({"sources": [source]}), {"orders": table}


def test_the_default_entity_column_is_read_from_any_frame(plain):
    tokenizer, tables = plain
    frame = tables["orders"].to_pandas()
    source = {"name": "orders", "data": frame, "time": "at", "categorical": ["kind"]}
    splits = {"data": frame.assign(split="train")}
    assert evtok.fit({"sources": [source], "splits": splits}).vocab() == tokenizer.vocab()


def test_keywords_go_over_the_spec(plain):
    tokenizer, tables = plain
    spec = tokenizer.spec | {"output": {"layout": "long"}}
    assert "length" in tokenizer.encode(tables, spec=spec, layout="history").column_names
    assert tokenizer.encode(tables, spec=spec, eval_time=str(T0))["time"].to_pylist() == [T0]
    with pytest.raises(evtok.SpecError, match="must be a dict"):
        tokenizer.encode(tables, spec="spec.yaml")


def test_a_misspelt_source_gets_the_nearest_name(plain):
    tokenizer, tables = plain
    with pytest.raises(evtok.SpecError, match="did you mean 'orders'"):
        tokenizer.encode({"order": tables["orders"]})


def test_rows_decode_after_a_trip_through_duckdb(plain):
    tokenizer, tables = plain
    rows = tokenizer.encode(tables)
    assert tokenizer.decode(duckdb.from_arrow(rows)) == tokenizer.decode(rows)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["history", "long"])
def test_threads_change_no_row(payments_spec, layout):
    (path,) = payments_spec.parent.glob("*.parquet")
    tables = {"payments": pq.read_table(path)[:200_000]}
    tokenizer = evtok.fit(payments_spec)
    assert tokenizer.encode(tables, layout=layout, threads=3) == tokenizer.encode(
        tables, layout=layout
    )
    assert len(tokenizer.encode({}, threads=3)) == 0
