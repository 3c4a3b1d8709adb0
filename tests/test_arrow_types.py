"""Every Arrow type plays the roles of docs/reference/types.md, from files and from memory.

One build holds all the types, each as a column or as a source of its own.
"""

import datetime as dt
from collections import Counter

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from tests.support.arrow_cases import all_cases, gapped, micros
from tests.support.backends import BACKENDS, RefusedError, build, cells_by_key
from tests.support.project import SECOND, T0, events, spec_of

if not hasattr(pa, "decimal32") or int(pa.__version__.split(".")[0]) < 21:
    pytest.skip("this pyarrow cannot write every type", allow_module_level=True)

pytestmark = pytest.mark.filterwarnings("ignore:.*left out 1 row with no")

CASES = all_cases()
WAYS = [(backend, kind) for backend in BACKENDS for kind in ("parquet", "arrow")]
WAYS += [("python", "memory"), ("python", "sliced")]
KEEP_ALL = {"min_freq": 1}
ONE_MOMENT = {"id": {"const": 1}, "at": {"const": T0}}
LONG = 257  # Times four rows is more than the library reads at once, and turns its caches on.


@pytest.fixture(params=WAYS, ids="-".join)
def way(request):
    return request.param


def cases_for(way, meaning):
    fitting = {name: case for name, case in CASES.items() if case.in_parquet or way[1] != "parquet"}
    return {name: case for name, case in fitting.items() if getattr(case, meaning)}


def table_of(cases, repeats=1, **others):
    columns = {name: case.array for name, case in cases.items()} | others
    return pa.concat_tables([pa.table(columns)] * repeats).combine_chunks()


def place(table, kind, folder):
    """The keys with which a source finds the table."""
    if kind == "memory":
        return {"data": table}
    if kind == "sliced":  # An odd offset, in the values and in the bitmaps.
        padded = pa.concat_tables([table.slice(1, 3), table, table]).combine_chunks()
        return {"data": padded.slice(3, table.num_rows)}
    path = folder / f"table.{kind}"
    if kind == "parquet":
        pq.write_table(table, path)
    else:
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table)
    return {"path": str(path)}


def build_one(way, folder, table, tokenizer=KEEP_ALL, normalize=True, **keys):
    source = {"name": "events", "time": "at", **place(table, way[1], folder), **keys}
    return build(way[0], spec_of(source, tokenizer=tokenizer, normalize=normalize), folder)


def names_of(cases):
    return [name + case.path for name, case in cases.items()]


@pytest.mark.parametrize("repeats", [1, LONG])
def test_categories(way, tmp_path, repeats):
    cases = cases_for(way, "texts")
    table = table_of(cases, repeats)
    dataset = build_one(
        way, tmp_path, table, normalize=False, columns=ONE_MOMENT, categorical=names_of(cases)
    )
    expected = {name + c.path: gapped(c.texts, "") * repeats for name, c in cases.items()}
    assert cells_by_key(dataset) == expected


def test_texts(way, tmp_path):
    cases = cases_for(way, "texts")
    dataset = build_one(way, tmp_path, table_of(cases), columns=ONE_MOMENT, text=names_of(cases))
    expected = {name + case.path: gapped(case.texts, "[UNK]") for name, case in cases.items()}
    assert cells_by_key(dataset) == expected


def test_numbers(way, tmp_path):
    """The cuts between three values pin them down, so the twin in float64 must have the same."""
    cases = cases_for(way, "numbers")
    twins = {f"twin_{name}": pa.array(gapped(c.numbers), "float64") for name, c in cases.items()}
    table, numeric = table_of(cases, **twins), [*names_of(cases), *twins]
    dataset = build_one(way, tmp_path, table, columns=ONE_MOMENT, numeric=numeric)
    cells, cuts = cells_by_key(dataset), dataset.tokenizer["cuts"]
    for name, twin in zip(names_of(cases), twins, strict=True):
        assert (cells[name], cuts[name]) == (cells[twin], cuts[twin]), name
        assert cuts[name]


def test_milestones(way, tmp_path):
    cases = cases_for(way, "times")
    table = table_of(cases, id=pa.array(range(4)))
    source = {"name": "people", "profile": True, "milestones": names_of(cases), "date_at": "start"}
    dataset = build(way[0], spec_of(source | place(table, way[1], tmp_path)), tmp_path)
    for entity in range(4):
        names = [value for _, value in dataset.profile(entity)]
        found = dict(zip(names, dataset.row(entity)["profile_times"], strict=True))
        expected = {name + c.path: gapped(c.times)[entity] for name, c in cases.items()}
        assert found == {name: time for name, time in expected.items() if time is not None}


def build_a_source_for_each(way, folder, cases, keys_of, **options):
    placed = place(table_of(cases, x=pa.array(["x"] * 4)), way[1], folder)
    sources = [
        {"name": f"s{i}", "categorical": ["x"], **placed, **keys_of(i, name)}
        for i, name in enumerate(names_of(cases))
    ]
    return build(way[0], spec_of(*sources, **options), folder)


def test_times(way, tmp_path):
    cases = cases_for(way, "times")
    dataset = build_a_source_for_each(
        way,
        tmp_path,
        cases,
        lambda i, name: {"time": name, "columns": {"id": {"const": i}}, "date_at": "start"},
    )
    found = {list(cases)[int(row["entity_id"])]: row["times"] for row in dataset.rows()}
    assert found == {name: case.times for name, case in cases.items()}


def test_entities(way, tmp_path):
    cases = cases_for(way, "ids")
    keys = {"time": "at", "columns": {"at": {"const": T0}}}
    dataset = build_a_source_for_each(way, tmp_path, cases, lambda _, name: keys | {"entity": name})
    found = {(list(cases)[i], row["entity_id"]) for row in dataset.rows() for i in row["sources"]}
    assert found == {(name, text) for name, case in cases.items() for text in case.ids}


@pytest.mark.parametrize("backend", BACKENDS)
def test_int96_holds_placeholder_dates_exactly(backend, tmp_path):
    texts = ["0001-01-01", "1969-12-31 23:59:59.999999", "9999-12-31", "9999-12-31 23:59:59.999999"]
    table = events(x=["a"] * 4).drop_columns("at")
    table = table.append_column("at", pa.array(map(dt.datetime.fromisoformat, texts)))
    path = tmp_path / "old.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert pq.read_metadata(path).schema.column(2).physical_type == "INT96"
    dataset = build(backend, spec_of({"path": path, "time": "at", "categorical": ["x"]}), tmp_path)
    assert dataset.row(1)["times"] == list(map(micros, texts))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_uuid_from_a_writer_that_stores_no_arrow_schema(backend, tmp_path):
    case, path = CASES["uuid"], tmp_path / "events.parquet"
    pq.write_table(events(x=["a"] * 4).set_column(0, "id", case.array), path, store_schema=False)
    dataset = build(backend, spec_of({"path": path, "time": "at", "categorical": ["x"]}), tmp_path)
    assert {row["entity_id"] for row in dataset.rows()} == set(case.ids)


def test_only_a_timestamp_with_no_zone_is_read_in_the_specs_zone(tmp_path):
    noon = micros("2024-07-01 12:00")
    kinds = {"wall": pa.timestamp("us"), "moment": pa.timestamp("us", "Asia/Tokyo")}
    table = pa.table({"id": [1]} | {name: pa.array([noon], kind) for name, kind in kinds.items()})
    source = {"data": table, "profile": True, "milestones": list(kinds)}
    dataset = build("python", spec_of(source, timezone="Europe/Berlin"), tmp_path)
    assert dataset.row(1)["profile_times"] == [noon - 7200 * SECOND, noon]


@pytest.mark.parametrize("kind", ["memory", "sliced", "arrow"])
def test_long_runs(kind, tmp_path):
    values = ["a"] * 2 + [None] * 1500 + ["b"] + ["c"] * 700
    table = events(x=pc.run_end_encode(pa.array(values)))
    dataset = build_one(("python", kind), tmp_path, table, categorical=["x"])
    assert dataset.values("x") == [value or "" for value in values]


def test_a_column_of_nulls_is_missing_in_any_role(way, tmp_path):
    table = events(a=pa.nulls(2), b=pa.nulls(2), c=pa.nulls(2))
    dataset = build_one(way, tmp_path, table, categorical=["a"], numeric=["b"], text=["c"])
    assert [dataset.tally(key)[:2] for key in "abc"] == [(2, 2)] * 3


def test_fields_are_found_in_another_case_but_an_exact_name_wins(tmp_path):
    table = events(Geo=[{"City": "Rome", "zip": "1", "ZIP": "2"}], **{"Geo.zip": ["3"]})
    names = ["geo.city", "Geo.ZIP", "Geo.zip"]
    dataset = build_one(("python", "memory"), tmp_path, table, categorical=names)
    assert cells_by_key(dataset) == dict(zip(names, [["Rome"], ["2"], ["3"]], strict=True))


NESTED = pa.array([{"geo": {"city": "Rome", "zip": 1}, "tags": ["a"]}] * 4)
MAP = pa.array([[("a", 1)]] * 4, pa.map_(pa.string(), pa.int8()))
PERIODS = pa.array(pd.period_range("2024-01", periods=4, freq="M").array)


@pytest.mark.parametrize(
    ("array", "keys", "fact"),
    [
        (CASES["bool"].array, {"numeric": ["v"]}, "booleans, which cannot be read as a number"),
        (CASES["bool"].array, {"entity": "v"}, "booleans, which cannot be read as an entity"),
        (CASES["date32"].array, {"signed": ["v"]}, "dates, which cannot be read as a number"),
        (CASES["time_us"].array, {"time": "v"}, "times of day, which cannot be read as a time"),
        (CASES["duration_s"].array, {"time": "v"}, "durations, which cannot be read as a time"),
        (CASES["uuid"].array, {"numeric": ["v"]}, "UUIDs, which cannot be read as a number"),
        (pa.array([b"\xff"] * 4), {"categorical": ["v"]}, "row 1, column 'v'.*not UTF-8"),
        (pa.array([b"\xff"] * 4), {"entity": "v"}, "row 1, column 'v'.*not UTF-8"),
        (pa.array([2**64 - 1] * 4, "uint64"), {"entity": "v"}, "entity_type: string"),
        (pa.array([2**62] * 4, pa.timestamp("s")), {"time": "v"}, "outside the years"),
        (pa.array([2**31 - 1] * 4, pa.date32()), {"time": "v"}, "outside the years"),
        (PERIODS, {"time": "v"}, "can play no role"),
        (MAP, {"categorical": ["v"]}, "can play no role"),
        (pa.array([[["a"]]] * 4), {"categorical": ["v"]}, "can play no role"),
        (pa.array([[{"a": 1}]] * 4), {"categorical": ["v"]}, "can play no role"),
        (NESTED, {"categorical": ["v.geo"]}, r"'v\.geo\.field'"),
        (NESTED, {"categorical": ["v.geo.cty"]}, r"did you mean 'v\.geo\.city'"),
        (NESTED, {"categorical": ["v.something_else"]}, r"fields are 'v\.geo', 'v\.tags'"),
        (NESTED, {"categorical": ["v.tags[-1]"]}, "no column"),
        (NESTED, {"categorical": ["v.geo[0]"]}, "no column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_role_that_the_type_cannot_play(tmp_path, array, keys, fact):
    table, keys = events(x=["a"] * 4, v=array), {"categorical": ["x"], **keys}
    with pytest.raises(RefusedError, match=fact):
        build_one(("python", "memory"), tmp_path, table, **keys)


@pytest.mark.parametrize("lazy", [False, True])
def test_polars_integers_of_128_bits(tmp_path, lazy):
    wide = pl.Series([-(2**127), 7, 2**127 - 1], dtype=pl.Int128)
    frame = pl.DataFrame({"id": wide, "at": pl.Series([T0] * 3, dtype=pl.Int128), "n": wide})
    frame = frame.with_columns(deep=pl.struct(items=pl.concat_list("id")))
    source = {"time": "at", "categorical": ["deep.items[0]"], "numeric": ["n"]}
    spec = spec_of(source | {"data": frame.lazy() if lazy else frame}, tokenizer=KEEP_ALL)
    dataset = build("python", spec, tmp_path)
    for value in wide:
        assert dataset.values("deep.items[0]", value) == [str(value)]
        assert dataset.row(value)["times"] == [T0 * SECOND]
    assert dataset.tally("n") == (3, 0, 0)


def test_polars_objects_are_refused(tmp_path):
    frame = pl.from_arrow(events(y=[1])).with_columns(x=pl.Series([object()], dtype=pl.Object))
    with pytest.raises(RefusedError, match=r"column 'x'.*Python objects"):
        build("python", spec_of({"data": frame, "time": "at", "categorical": ["x"]}), tmp_path)


SHOPS = ["a/b", "50% off", "x=y", "café +1", None, "%41"]


def write_hive(folder, kind, keys):
    days = [dt.date(2024, 1, 1 + i) for i in range(len(SHOPS))]
    table = pa.table({"id": [1, 2] * 3, "day": days, "shop": SHOPS, "n": range(6), "x": ["x"] * 6})
    options = {"partitioning": keys, "partitioning_flavor": "hive", "format": kind}
    pyarrow.dataset.write_dataset(table, folder / "parts", **options)
    return table


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("kind", ["parquet", "arrow", "csv"])
@pytest.mark.parametrize("keys", [["shop"], ["id", "day", "shop", "n"]], ids=len)
def test_hive_folders_are_columns(tmp_path, backend, kind, keys):
    table = write_hive(tmp_path, kind, keys)
    assert any("__HIVE_DEFAULT_PARTITION__" in str(path) for path in tmp_path.rglob("*"))

    def spec(**where):
        source = {"name": "events", "time": "day", "categorical": ["shop"], "numeric": ["n"]}
        return spec_of(source | where, tokenizer=KEEP_ALL, entity_type="int64")

    dataset = build(backend, spec(path=tmp_path / "parts"), tmp_path)
    plain = build("python", spec(data=table), tmp_path / "plain")
    assert dataset.values("shop") == [shop or "" for shop in SHOPS[::2]]
    assert (dataset.rows(), dataset.tokenizer) == (plain.rows(), plain.tokenizer)


@pytest.mark.parametrize("backend", BACKENDS)
def test_which_folder_counts(tmp_path, backend):
    """A file's own column comes first, then the innermost folder. Names are escaped too."""
    folder = tmp_path / "kind=outer" / "x=folder" / "Kind=inner" / "my%20key=100%" / "empty="
    folder.mkdir(parents=True)
    pq.write_table(events(x=["own"]), folder / "kind=file.parquet")
    expected = {"kind": ["inner"], "x": ["own"], "my key": ["100%"], "empty": [""]}
    source = {"name": "events", "path": folder, "time": "at", "categorical": list(expected)}
    assert cells_by_key(build(backend, spec_of(source, tokenizer=KEEP_ALL), tmp_path)) == expected


def test_where_on_a_folder_and_a_misspelt_folder(tmp_path):
    write_hive(tmp_path, "parquet", ["shop"])
    source = {"path": tmp_path / "parts", "time": "day", "categorical": ["shop"]}
    spec = spec_of(source | {"where": {"shop": ["a/b", "x=y"]}}, tokenizer=KEEP_ALL)
    assert Counter(build("native", spec, tmp_path).values("shop")) == {"a/b": 1, "x=y": 1}
    with pytest.raises(RefusedError, match="did you mean 'shop'"):
        build("native", spec_of(source | {"categorical": ["shopp"]}), tmp_path / "wrong")
