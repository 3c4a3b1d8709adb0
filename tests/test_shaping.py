"""The keys that shape a source's rows, by example."""

import datetime

import pyarrow as pa
import pytest

import evtok as package
from tests.model.cells import time_of
from tests.support.command import assert_mentions
from tests.support.dataset import Dataset, plain_rows
from tests.support.project import SECOND, T0, events, profile_source, source, spec_of

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

EVERY_CATEGORY = {"min_freq": 1, "num_buckets": 4}

ITEMS = {"path": "items.csv", "key": "item", "take": "label"}


def build(project, table, top=None, **keys):
    spec = spec_of(source(**keys), tokenizer=EVERY_CATEGORY, **top or {})
    project.write_spec(spec, events=table)
    return project.build()


def test_each_value_of_by_has_its_own_cuts(project):
    table = events(test=["a"] * 5 + ["b"] * 5, x=[1, 2, 3, 4, 5, 10, 20, 30, 40, 50])
    dataset = build(project, table, numeric=[{"column": "x", "by": "test"}])
    assert dataset.tokenizer["cuts_by"] == {"x": {"a": [2.5, 3.5, 4.5], "b": [25, 35, 45]}}
    assert dataset.values("x") == [f"<bucket_{k}>" for k in (1, 1, 2, 3, 4)] * 2
    assert "<bucket_4>\n" in project.evtok.run("show", "out", 1).stdout

    project.write("events.csv", events(test=["b", "c", "c", None], x=[5, 5, 0, 5]))
    unseen = project.build("--tokenizer", "out", out="unseen")
    assert unseen.values("x") == ["<bucket_1>", "<bucket_2>", "<bucket_0>", "<bucket_2>"]
    assert unseen.tally("x") == (4, 0, 0)

    project.write_spec(spec_of(source(numeric=["x"])))
    project.build_fails("--tokenizer", "out", "--overwrite", status=2, naming=["'x'", "'by'"])


def test_an_event_with_every_field_skipped_keeps_its_place(project):
    table = events(a=["x", None, None], b=[None, None, -1])
    dataset = build(project, table, categorical=["a"], signed=["b"], skip_missing=True)
    assert dataset.row(1)["event_offsets"] == [0, 1, 1, 3]
    assert "" not in dataset.categories()
    project.evtok.run("verify", "out")


def test_a_long_text_that_is_missing_is_skipped(project):
    spec = spec_of(source(text=["memo"], skip_missing=True), tokenizer={"cardinality_threshold": 0})
    project.write_spec(spec, events=events(memo=["a", None, "b"]))
    dataset = project.build()
    offsets = dataset.row(1)["event_offsets"]
    assert offsets[0] < offsets[1] == offsets[2] < offsets[3]
    assert dataset.tally("memo") == (3, 1, 0)


def test_missing_applies_to_no_id(project):
    project.write("items.csv", "item,label\nNA,Namibia\n")
    table = events(id=["NA", "NA"], item=["NA", " NA "])
    keys = {"missing": ["NA"], "lookup": ITEMS, "where": {"id": "NA"}}
    dataset = build(project, table, categorical=["item", "label"], **keys)
    assert dataset.values("item", "NA") == ["", ""]
    assert dataset.values("label", "NA") == ["Namibia", "Namibia"]


def test_the_word_null_can_be_missing_also_in_serving(project):
    project.write("events.csv", events(a=["NULL", "x"]))
    project.write(
        "spec.yaml",
        "entity: id\ntokenizer: {min_freq: 1}\n"
        "sources: [{path: events.csv, time: at, categorical: a, missing: [NULL]}]",
    )
    dataset = project.build()
    assert dataset.values("a") == ["", "x"]
    served = package.open(dataset.folder).tokenizer.encode({"events": events(a=["NULL", "x"])})
    assert plain_rows(served) == dataset.rows()


@pytest.mark.parametrize("looked_up", [False, True])
def test_typed_sentinels_are_missing_by_their_value(project, looked_up):
    ends = [datetime.datetime(9999, 12, 31), datetime.datetime(2020, 1, 2)]
    table = pa.table({"id": [1, 2], "x": [-999.0, 1.5], "ends": ends})
    keys = {"numeric": ["x"], "milestones": ["ends"], "missing": [-999, "9999-12-31"]}
    if looked_up:
        project.write("more.parquet", table)
        keys["lookup"] = {"path": "more.parquet", "key": "id", "take": ["x", "ends"]}
        table = table.select(["id"])
    spec = spec_of(profile_source("people.parquet", **keys), tokenizer={"min_entities": 1})
    project.write_spec(spec, people=table)
    dataset = project.build()
    assert dataset.profile(1) == [("x", "[UNK]")]
    assert dataset.profile(2) == [("x", "<bucket_1>"), ("lifelong", "ends")]


@pytest.mark.parametrize("sentinel", [-999, -999.0])
def test_a_whole_sentinel_is_missing_also_with_a_zero_fraction(project, sentinel):
    table = events(x=["-999", "-999.0", "-999.00", "-999.5", "-9990", "-99"])
    dataset = build(project, table, categorical=["x"], missing=[sentinel])
    assert dataset.values("x") == ["", "", "", "-999.5", "-9990", "-99"]


def test_a_boolean_can_be_missing(project):
    keys = {"path": "events.parquet", "categorical": ["ok"], "missing": [False]}
    assert build(project, events(ok=[True, False]), **keys).values("ok") == ["true", ""]


@pytest.mark.parametrize(
    "keys",
    [
        {"time": "x"},
        {"entity": "x"},
        {"where": {"x": None}},
        {"columns": {"y": {"first_of": ["x", "item"]}}, "categorical": ["y"]},
        {"categorical": ["x"]},
        {"categorical": ["x"], "missing": ["nan"]},
    ],
    ids=str,
)
def test_nan_from_a_lookup_is_as_the_sources_own(project, keys):
    table = events(item=[1, 2, 3], x=[float(T0), float("nan"), None])
    keys = {"path": "events.parquet", "categorical": ["item"]} | keys
    own = build(project, table, **keys)
    project.write("items.parquet", table.select(["item", "x"]))
    lookup = {"path": "items.parquet", "key": "item", "take": "x"}
    spec = spec_of(source(lookup=lookup, **keys), tokenizer=EVERY_CATEGORY)
    project.write_spec(spec, events=table.drop_columns("x"))
    taken = project.build(out="taken")
    assert (taken.rows(), taken.categories()) == (own.rows(), own.categories())


@pytest.mark.parametrize(("value", "kept"), [(None, "d"), (20_000_000, "b"), ("inf", "c")])
def test_where_does_not_take_a_large_float_for_missing(project, value, kept):
    table = events(n=pa.array([1, 2e7, float("inf"), None], pa.float32()), x=list("abcd"))
    dataset = build(project, table, path="events.parquet", where={"n": value}, categorical=["x"])
    assert dataset.values("x") == [kept]


def test_typed_cells_of_a_lookup_keep_their_meaning(project):
    """An integer id stays one, and a timestamp is not held to the source's `time_format`."""
    cards = {"card": ["a"], "id": [7], "issued": [datetime.datetime(2020, 1, 2, 3)]}
    project.write("cards.parquet", pa.table(cards))
    lookup = {"path": "cards.parquet", "key": "card", "take": ["id", "issued"]}
    people = profile_source(lookup=lookup, time_format="%y%m%d", milestones=["born", "issued"])
    project.write_spec(spec_of(people), people="card,born\na,800102\n")
    dataset = project.build()
    assert dataset.manifest["entity_type"] == "int64"
    assert dataset.row(7)["profile_times"] == [
        time_of("1980-01-02", moved="dates"),
        time_of("2020-01-02T03"),
    ]


def test_first_of_takes_times_of_several_types(project):
    day, moment = datetime.date(2024, 1, 2), datetime.datetime(2024, 1, 2, 9)
    table = events(day=[day, day], moment=[None, moment], x=["summary", "detail"])
    keys = {"columns": {"at": {"first_of": ["moment", "day"]}}, "date_at": "end"}
    dataset = build(project, table, path="events.parquet", categorical=["x"], **keys)
    assert dataset.values("x") == ["detail", "summary"]
    assert dataset.row(1)["times"] == [time_of(moment), time_of("2024-01-03") - 1]


def test_where_compares_typed_cells_by_their_text(project):
    days = [datetime.date(2024, 1, day) for day in (2, 2, 3, 2)]
    table = events(ok=[True, False, True, True], day=days, n=[2.0, 2.0, 2.0, 2.5], x=list("abcd"))
    where = {"ok": True, "day": days[0], "n": 2}
    dataset = build(project, table, path="events.parquet", where=where, categorical=["x"])
    assert dataset.values("x") == ["a"]


@pytest.mark.parametrize("kind", [pa.timestamp("us"), pa.null()])
def test_static_rows_become_the_profile(project, kind):
    """As in a MEDS dataset, where the facts about a subject are rows with no time."""
    project.write("rows/0.parquet", events(id=[1, 2], at=pa.nulls(2, kind), code=["F", "M"]))
    project.write("rows/1.parquet", events(at=[datetime.datetime(2024, 1, 2)], code=["LAB"]))
    facts = profile_source("rows", where={"at": None}, categorical=["code"])
    timed = source("rows", categorical=["code"])
    project.write_spec(spec_of(facts, timed, min_events=0, tokenizer=EVERY_CATEGORY))
    dataset = project.build()
    assert (dataset.profile(1), dataset.values("code", 1)) == ([("code", "F")], ["LAB"])
    assert (dataset.profile(2), dataset.values("code", 2)) == ([("code", "M")], [])
    assert dataset.account("events")["left_out"] == {"no_time": 2}


def test_a_row_that_where_leaves_out_needs_no_valid_time(project):
    text = "id,at,x\n1,total,sum\n1,2024-01-02,a\n"
    dataset = build(project, text, where={"x": "a"}, categorical=["x"])
    assert dataset.account("events")["left_out"] == {"where": 1}


@pytest.mark.parametrize("position", [0, 1500])
@pytest.mark.parametrize(
    "bad", ["1,2024-01-02", "1,2024-01-02,a,b", "1,soon,a", "1,2024-02-30,a", "x,2024-01-02,a"]
)
def test_invalid_rows_are_an_error_unless_they_are_skipped(project, bad, position):
    lines = ["1,2024-01-02,a"] * 2000
    lines.insert(position, bad)
    text = "\n".join(["id,at,x", *lines])
    spec = spec_of(source(categorical=["x"]), entity_type="int64")
    project.write_spec(spec, events=text)
    project.build_fails(status=1, naming=["events.csv", position + 2, "on_invalid"])

    project.change_spec(sources=[source(categorical=["x"], on_invalid="skip")])
    warning = project.evtok.run("build", "spec.yaml", "-o", "out").stderr
    assert_mentions(warning, "invalid", position + 2, "on_invalid")
    column = "id" if bad.startswith("x") else "at"
    assert (f"column '{column}'" in warning) == (bad.count(",") == 2)
    dataset = Dataset(project.folder / "out")
    assert dataset.account("events")["left_out"] == {"invalid": 1}
    assert dataset.values("x") == ["a"] * 2000


def test_a_profile_with_an_invalid_milestone_is_skipped(project):
    people = profile_source(milestones=["joined"], numeric=["age"], on_invalid="skip")
    table = pa.table({"id": [1, 2, 3], "joined": ["2020-01-02", "never", None], "age": ["?"] * 3})
    dataset = project.build_and_compare(spec_of(people), people=table)
    assert dataset.account("people")["left_out"] == {"invalid": 1}


def test_misses_are_warned_about_and_reported(project):
    project.write("items.csv", f"item,at\n1,{T0}\n")
    keys = {"lookup": ITEMS | {"take": "at"}, "categorical": ["item"]}
    project.write_spec(spec_of(source(**keys)), events="id,item\n1,1\n1,2\n1,\n")
    warnings = project.evtok.run("build", "spec.yaml", "-o", "out").stderr
    assert_mentions(warnings, "2 rows have no match in the lookup 'items'", "line 3")
    dataset = Dataset(project.folder / "out")
    assert dataset.row(1)["times"] == [T0 * SECOND]
    assert dataset.account("events")["left_out"] == {"no_time": 2}
    assert "not found in this lookup" in project.evtok.run("info", "out").stdout


@pytest.mark.parametrize("column", ["id", "customer"])
def test_the_tokenizer_keeps_no_chosen_id(project, column):
    keys = {"columns": {"customer": "id"}, "where": {column: "A1001"}}
    dataset = build(project, events(id=["A1001", "B"], x=["a", "b"]), categorical=["x"], **keys)
    assert dataset.manifest["entities"] == 1
    assert "A1001" not in (dataset.folder / "tokenizer.json").read_text()


# ---- Splits from a table ----


def split_by(project, folds):
    project.write("folds.csv", folds)
    events_source = source(entity="id", categorical=["x"])
    spec = {"sources": [events_source], "splits": {"path": "folds.csv"}}
    project.write_spec(spec, events=events(id=[1, 1, 2, 2, 3, 4], x=list("aabbcc")))


def test_a_table_of_splits(project):
    split_by(project, "id,split\n2.0,tuning\n1,train\n1,train\n3,\n9,unused\n")
    dataset = project.build()
    found = {name: [row["entity_id"] for row in dataset.rows(name)] for name in ("train", "tuning")}
    assert found == {"train": ["1"], "tuning": ["2"]}
    assert dataset.categories() == ["a"]
    assert dataset.account("events")["left_out"] == {"no_split": 2}
    project.evtok.run("verify", "out")


@pytest.mark.parametrize(
    ("folds", "status", "facts"),
    [
        ("id,split\n1,train\n1,test\n", 1, ["folds.csv", 3, "'1'", "one split"]),
        ("id,split\n1,train\n2,held out\n", 1, ["folds", "held out"]),
        ("id,split\n1,Train\n", 2, ["'train'"]),
        ("id,split\n9,train\n1,test\n", 1, ["table of splits", "'train'"]),
        ("id,split\n", 1, ["folds", "no entity"]),
        ("id,fold\n1,train\n", 2, ["folds.csv", "'split'"]),
    ],
)
def test_a_bad_table_of_splits(project, folds, status, facts):
    split_by(project, folds)
    project.build_fails(status=status, naming=facts)


# ---- Serving ----


@pytest.fixture
def shop(project):
    """Its events look up a table that is also a source."""
    items = pa.table({"id": [1, 1], "at": [T0, T0], "item": [1, 2], "label": ["pen", "ink"]})
    sales = source(lookup=ITEMS, categorical=["label"])
    stock = source("items.csv", name="items", categorical=["item"])
    tables = {"events": events(item=[2, 3, 1]), "items": items}
    project.write_spec(spec_of(sales, stock, tokenizer=EVERY_CATEGORY), **tables)
    dataset = project.build()
    return package.open(dataset.folder).tokenizer, tables, dataset


def test_serving_takes_the_lookup_or_its_columns(shop):
    tokenizer, tables, dataset = shop
    joined = {"events": events(label=["ink", None, "pen"])}
    assert plain_rows(tokenizer.encode(tables)) == dataset.rows()
    assert plain_rows(tokenizer.encode(tables | joined)) == dataset.rows()
    assert tokenizer.encode(joined)["val_ids"].to_pylist() == [
        [dataset.tokenizer["values"].index(value) for value in dataset.values("label")]
    ]


def test_serving_asks_for_a_lookup_that_it_lacks(shop):
    tokenizer, tables, _ = shop
    with pytest.raises(package.SpecError, match=r"no column 'label'.*lookup 'items'"):
        tokenizer.encode({"events": tables["events"]})


# ---- Errors ----


@pytest.mark.parametrize(
    ("keys", "fact"),
    [
        ({"categorical": "lable"}, "did you mean 'label'"),
        ({"numeric": "sold"}, "cannot be read as a number"),
        ({"columns": {"c": {"concat": ["item", "/", "label"]}}, "text": "c"}, '{const: "/"}'),
        ({"columns": {"a": {"concat": ["id", "item"]}, "b": "a"}, "text": "b"}, "no entity id"),
    ],
)
def test_new_columns_are_checked_like_the_sources_own(project, keys, fact):
    project.write("items.parquet", pa.table({"item": [1], "label": ["pen"], "sold": [True]}))
    lookup = {"path": "items.parquet", "key": "item", "take": ["label", "sold"]}
    project.write_spec(spec_of(source(lookup=lookup, **keys)), events=events(item=[1]))
    project.build_fails(status=2, naming=[fact])


def test_a_key_that_repeats_with_other_cells(project):
    project.write("items.csv", "item,size,label\n7,S,pen\n8,S,ink\n7.0,S,nib\n")
    keys = {"lookup": ITEMS | {"key": ["item", "size"]}, "categorical": ["label"]}
    project.write_spec(spec_of(source(**keys)), events=events(item=[8], size=["S"]))
    project.build_fails(status=1, naming=["items.csv", 4, "'nib'", "'pen'", "'7', 'S'", "`where`"])


CHAIN = {f"c{i}": f"c{i + 1}" for i in range(20)}


@pytest.mark.parametrize(
    ("keys", "facts"),
    [
        ({"columns": {"x": "itme"}}, ["events.csv", "'itme'", "'item'"]),
        ({"columns": {"x": "item", "item": "x"}}, ["'x'", "'item'", "each other"]),
        ({"columns": {"x": "a", "a": {"concat": ["b"]}, "b": "x"}}, ["'x'", "'b'", "each other"]),
        ({"columns": {"x": "c0"} | CHAIN}, ["deep"]),
        ({"columns": {"x": {"concatt": ["item"]}}}, ["concatt", "'concat'"]),
        ({"columns": {"x": {"concat": []}}}, ["concat", "list"]),
        ({"columns": {"x": {"const": [1]}}}, ["const", "single value"]),
        ({"columns": ["id", "at", "x"]}, ["csv: {columns"]),
        ({"columns": {"x": "id"}}, ["'x'", "entity"]),
        ({"where": "item = 1"}, ["where", "{type: [OWNER]}"]),
        ({"where": {"item": {">": 1}}}, ["item", "list of values"]),
        ({"where": {"item": []}}, ["'item'", "no value"]),
        ({"where": {"itme": 1}}, ["'itme'", "'item'"]),
        ({"lookup": {"path": "items.csv", "take": "label"}}, ["'key'"]),
        ({"lookup": {"key": "item", "take": "label"}}, ["'path'"]),
        ({"lookup": ITEMS | {"on": "item"}}, ["'on'"]),
        ({"lookup": ITEMS | {"take": "lable"}}, ["items.csv", "'lable'", "'label'"]),
        ({"lookup": ITEMS | {"key": "x"}}, ["items.csv", "'x'"]),
        ({"lookup": ITEMS | {"take": {"x": "label"}}}, ["events.csv", "'x'", "of its own"]),
        ({"lookup": [ITEMS, ITEMS | {"name": "other"}]}, ["'label'", "twice"]),
        (
            {"lookup": [{"path": "names.csv", "key": "label", "take": "name"}, ITEMS]},
            ["'label'", "'items'", "comes later"],
        ),
        ({"lookup": ITEMS | {"name": "events"}}, ["'events'", "own 'name'"]),
        ({"numeric": [{"column": "item", "by": "id"}]}, ["'id'", "'by'"]),
        ({"numeric": [{"column": "item", "by": "xx"}]}, ["'xx'"]),
        ({"numeric": [{"by": "x"}]}, ["'column'"]),
        ({"on_invalid": "ignore"}, ["ignore", "skip"]),
        ({"date_at": "noon"}, ["noon", "end"]),
        ({"timezone": "Mars/Olympus"}, ["Mars/Olympus"]),
    ],
)
def test_a_bad_shaping_key(project, keys, facts):
    project.write("items.csv", "item,label\n1,pen\n")
    project.write_spec(spec_of(source(categorical=["x"], **keys)), events=events(item=[1], x=["a"]))
    project.build_fails(status=2, naming=["spec.yaml, line", *facts])


def test_where_that_keeps_nothing_is_named(project):
    spec = spec_of(source(categorical=["x"], where={"x": "A"}))
    project.write_spec(spec, events=events(x=["a", "a"]))
    project.build_fails(status=1, naming=["2 not chosen by `where`"])


@pytest.mark.parametrize(
    "values, kept", [(["b", 7], ["a", ""]), ("a", ["b", "", "7"]), (None, ["a", "b", "7"])]
)
def test_not_keeps_the_rows_that_its_values_would_leave_out(project, values, kept):
    table = events(kind=["a", "b", None, "7"])
    dataset = build(project, table, categorical=["kind"], where={"kind": {"not": values}})
    assert dataset.values("kind") == kept
    served = package.Tokenizer.load(dataset.folder).encode({"events": table})
    assert plain_rows(served) == dataset.rows()


@pytest.mark.parametrize("condition", [{"not": []}, {"no": "a"}, {"not": {"not": "a"}}])
def test_a_faulty_negation_is_refused(project, condition):
    project.write_spec(spec_of(source(where={"kind": condition})), events=events(kind=["a"]))
    project.build_fails(status=2, naming=["spec.yaml"])
