"""`seq`, `row_order` and `unique`, and the warnings where data is ambiguous without them."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest

import evtok as package
from tests.support.command import assert_mentions
from tests.support.dataset import plain_rows, stored_rows
from tests.support.project import T0, events, profile_source, source, spec_of

EVERY_VALUE = {"min_freq": 1, "min_entities": 1}
DAY = 86_400


def run(project, spec, *flags, out="out"):
    """Build, and return the warnings."""
    project.write_spec(spec)
    done = project.evtok.run("build", "spec.yaml", "-o", out, "--overwrite", *flags)
    return [line for line in done.stderr.splitlines() if "warning" in line]


def warnings_of(project, *sources):
    return run(project, spec_of(*sources, tokenizer=EVERY_VALUE))


def write_files(project, *tables, suffix="csv"):
    for number, table in enumerate(tables):
        project.write(f"parts/{number}.{suffix}", table)


def left_out(project, out="out"):
    return json.loads((project.folder / out / "manifest.json").read_text())["sources"][0][
        "left_out"
    ]


# ---- Against a plain model ----


def make_file(rng):
    def row():
        return {
            "id": rng.randint(1, 12),
            "at": T0 + rng.randint(0, 3),
            "n": rng.choice([None, -2, 0, 1, 9, 10, 2**60, 2**60 + 1]),
            "txn": rng.choice([None, *map(str, range(12))]),
            "leg": rng.choice([None, "1", "2"]),
            "kind": rng.choice("abcde"),
            "amount": rng.randint(1, 1000),
        }

    return [row() for _ in range(rng.randint(40, 150))]


def in_order(files, keys):
    """The rows that are kept, with those that share a time in their final order."""
    step = -1 if keys.get("row_order") == "reversed" else 1
    rows = [row for file in files for row in file[::step]]
    repeats, seen = set(), set()
    for place, row in sorted(enumerate(rows), key=lambda item: item[1]["at"]):
        key = [row[name] for name in keys.get("unique", [])]
        if any(key) and (row["id"], *key) in seen:
            repeats.add(place)
        seen.add((row["id"], *key))
    kept = [row for place, row in enumerate(rows) if place not in repeats]
    return (
        sorted(kept, key=lambda row: (row["n"] is None, row["n"] or 0)) if "seq" in keys else kept
    )


@pytest.mark.parametrize("seed", range(24))
def test_the_keys_give_the_dataset_of_rows_that_were_put_in_order(project, seed):
    rng = random.Random(seed)
    scheme = ["kvt", "stream", "features"][seed % 3]
    choices = {"seq": "n", "row_order": "reversed", "unique": rng.choice([["txn"], ["txn", "leg"]])}
    keys = {key: value for bit, (key, value) in enumerate(choices.items()) if seed // 3 >> bit & 1}
    roles = {"categorical": ["kind"], "numeric": ["amount"]}
    top = {
        "scheme": scheme,
        "entity": "id",
        "entity_type": "int64",
    }
    if scheme == "features":
        keys.pop("seq", None)
        top, roles = {"scheme": scheme}, roles | {"run": "id"}
    files = [make_file(rng) for _ in range(3)]
    kept = in_order(files, keys)
    project.write("clean.parquet", pa.Table.from_pylist(kept))
    run(project, top | {"sources": [source("clean.parquet", **roles)]}, out="clean")

    if rng.random() < 0.5:
        write_files(
            project, *map(pa.Table.from_pylist, files), suffix=rng.choice(["csv", "parquet"])
        )
    else:
        lists = [[{"rows": file[:7]}, {"rows": file[7:]}] for file in files]
        write_files(project, *map(pa.Table.from_pylist, lists), suffix="parquet")
        keys |= {"explode": "rows", "columns": {name: f"rows.{name}" for name in kept[0]}}
    run(project, top | {"sources": [source("parts", **roles, **keys)]}, "--threads", 3)
    assert stored_rows(project.folder / "out") == stored_rows(project.folder / "clean") != []
    assert left_out(project).get("repeat", 0) == sum(map(len, files)) - len(kept)


# ---- By example ----


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
def test_serving_orders_and_drops_rows_as_a_build_does(project):
    table = events(at=[T0] * 5, n=[2, None, 1, 1, 1], txn=[1, 2, 3, 4, 4], x=list("abcde"))
    keys = {"seq": "n", "row_order": "reversed", "unique": "txn", "categorical": ["x"]}
    project.write_spec(spec_of(source(**keys), tokenizer=EVERY_VALUE), events=table)
    dataset = project.build()
    assert dataset.values("x") == ["e", "c", "a", "b"]
    served = package.Tokenizer.load(dataset.folder).encode({"events": table.to_pydict()})
    assert plain_rows(served) == dataset.rows()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("key", "kept"), [("txn", "abba"), (["txn", "x"], "aba")])
def test_the_elements_of_one_record_are_no_repeats_of_each_other(project, suffix, key, kept):
    lists = [list("abb"), list("abb"), ["a"]]
    cells = lists if suffix == "parquet" else [json.dumps(each) for each in lists]
    write_files(project, events(at=[T0] * 3, txn=[1, 1, 2], x=cells), suffix=suffix)
    lines = source("parts", explode="x", unique=key, categorical=["x"])
    project.write_spec(spec_of(lines, tokenizer=EVERY_VALUE))
    assert project.build().values("x") == list(kept)


def test_seq_orders_the_rows_of_one_source(project):
    project.write("a.csv", events(at=[T0] * 2, n=[9, 8], x=["a9", "a8"]))
    project.write("b.csv", events(at=[T0] * 2, n=[2, 1], x=["b2", "b1"]))
    sources = [source(f"{name}.csv", name=name, seq="n", categorical=["x"]) for name in "ab"]
    project.write_spec(spec_of(*sources, tokenizer=EVERY_VALUE))
    assert project.build().values("x") == ["a8", "a9", "b1", "b2"]


@pytest.mark.parametrize("keys", [{}, {"row_order": "reversed"}, {"explode": "x"}])
def test_a_seq_that_is_no_whole_number_is_invalid(project, keys):
    table = events(n=["1", "2.0", "first"], x=['["a"]'] * 3)
    spec = spec_of(source(seq="n", categorical=["x"], **keys), tokenizer=EVERY_VALUE)
    project.write_spec(spec, events=table)
    project.build_fails(status=1, naming=["line 4", "'first'", "`seq`"])
    spec["sources"][0]["on_invalid"] = "skip"
    (warning,) = run(project, spec)
    assert_mentions(warning, "line 4", "'n'")


def test_a_later_version_of_a_row_does_not_displace_it(project):
    table = events(at=[T0 + 9, T0], txn=[1, 1], x=["refunded", "paid"])
    spec = spec_of(source(unique="txn", categorical=["x"]), tokenizer=EVERY_VALUE)
    project.write_spec(spec, events=table)
    assert project.build().values("x") == ["paid"]


def test_a_key_that_is_missing_repeats_nothing(project):
    table = events(txn=["7", "7.0", "NA", "NA", None, None], x=list("abcdef"))
    keys = {"unique": "txn", "missing": ["NA"], "categorical": ["x"]}
    project.write_spec(spec_of(source(**keys), tokenizer=EVERY_VALUE), events=table)
    assert project.build().values("x") == list("acdef")


def test_a_profile_may_repeat_under_unique(project):
    project.write("people.csv", "id,plan\n1,gold\n1,gold\n")
    people = profile_source(unique=["id", "plan"], categorical=["plan"])
    spec = spec_of(people, source(categorical=["x"]), tokenizer=EVERY_VALUE)
    project.write_spec(spec, events=events(x=["a"]))
    project.build()
    assert left_out(project) == {"repeat": 1}
    project.write("people.csv", "id,plan\n1,gold\n1,basic\n")
    project.build_fails("--overwrite", status=1, naming=["twice"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "top, keys",
    [({"entity": "id", "max_events": 1000}, {}), ({"scheme": "features"}, {"run": "id"})],
)
def test_a_history_larger_than_the_cap_loses_its_repeats(project, top, keys):
    count = 500_000
    first = {"id": np.ones(count, int), "at": T0 + np.arange(count), "txn": np.arange(count)}
    first["x"] = first["txn"] % 100
    # These would be the latest events, long after the rows that they repeat have been trimmed.
    again = {name: cells[: count // 2] for name, cells in first.items()}
    again |= {"at": again["at"] + count, "x": again["x"] + 100}
    write_files(project, pa.table(first), pa.table(again), suffix="parquet")
    keys = keys | {"numeric": ["x"]}
    run(project, top | {"sources": [source("parts/0.parquet", **keys)]}, out="clean")
    run(project, top | {"sources": [source("parts", unique="txn", **keys)]}, "--memory", "64M")
    assert left_out(project) == left_out(project, "clean") | {"repeat": count // 2}
    assert stored_rows(project.folder / "out") == stored_rows(project.folder / "clean") != []


@pytest.mark.parametrize(
    "keys",
    [
        {"unique": []},
        {"unique": True},
        {"unique": "absent"},
        {"seq": "absent"},
        {"row_order": "backwards"},
    ],
)
def test_a_faulty_key_is_refused(project, keys):
    project.write_spec(spec_of(source(categorical=["x"], **keys)), events=events(x=["a"]))
    project.build_fails(status=2, naming=["spec.yaml"])


# ---- Warnings ----


def statement(*days):
    return events(at=[T0 + day * DAY for day in days], n=range(len(days)), x=["a"] * len(days))


def test_a_newest_first_file_with_ties_is_warned_about(project):
    project.write("events.csv", statement(3, 2, 2, 2, 1))
    (warning,) = warnings_of(project, source(categorical=["x"]))
    assert_mentions(warning, "newest first", 3, "line 3", "`row_order: reversed`")
    for keys in {"row_order": "reversed"}, {"row_order": "forward"}, {"seq": "n"}:
        assert warnings_of(project, source(categorical=["x"], **keys)) == []


def test_so_is_one_such_file_among_others(project):
    months = (1, 2, 2, 3, 4), (34, 33, 33, 32, 31), (61, 62, 62, 63, 64)
    write_files(project, *(statement(*days) for days in months))
    (warning,) = warnings_of(project, source("parts", categorical=["x"]))
    assert_mentions(warning, "newest first", "the 2 that", "1.csv', line 3", "source of their own")


@pytest.mark.parametrize("days", [(1, 2, 2, 3), (4, 3, 2, 1), (3, 1, 2, 3, 2, 1, 3, 2, 1)])
def test_other_orders_are_not(project, days):
    project.write("events.csv", statement(*days))
    assert warnings_of(project, source(categorical=["x"])) == []


def test_rows_that_repeat_across_files_are_warned_about(project):
    rows = events(at=[T0, T0 + 1, T0 + 1, T0 + 2, T0 + 3], txn=range(5), x=list("abbcd"))
    write_files(project, rows[:4], rows[1:])
    (warning,) = warnings_of(project, source("parts", categorical=["x"]))
    assert_mentions(warning, "3 rows repeat", "1.csv', line 2", "`unique`")
    assert warnings_of(project, source("parts", categorical=["x"], unique="txn")) == []
    assert left_out(project) == {"repeat": 3}


def test_rows_that_are_equal_by_chance_are_not(project):
    rng = random.Random(0)
    tables = [events(at=[T0 + i for i in range(200)], x=rng.choices("abc", k=200)) for _ in "12"]
    write_files(project, *tables)
    assert warnings_of(project, source("parts", categorical=["x"])) == []


@pytest.mark.parametrize(
    "usual, odd, keys",
    [
        (T0, [0, -1], {}),
        ("2024-06-03", ["9999-12-31", "0001-01-01"], {"date_at": "end"}),
        ("2024-06-03", ["1900-01-01", "1970-01-01"], {"timezone": "Asia/Tokyo"}),
    ],
)
def test_placeholder_times_are_warned_about(project, usual, odd, keys):
    project.write("events.csv", events(id=range(4), at=[usual, odd[0], usual, odd[1]], x=["a"] * 4))
    (warning,) = warnings_of(project, source(categorical=["x"], **keys))
    assert_mentions(warning, "2 times look like placeholders", "'at'", "line 3", "`missing`")
    (warning,) = warnings_of(project, source(categorical=["x"], missing=odd, **keys))
    assert_mentions(warning, "2 rows with no time")


@pytest.mark.parametrize(
    "times",
    [
        [0, 60],
        [0, 40 * DAY],
        ["1950-01-01", "1970-01-01", "2020-01-01"],
        ["2100-01-01", "2101-03-01"],
    ],
)
def test_times_near_the_others_are_not(project, times):
    project.write("events.csv", events(at=times, x=["a"] * len(times)))
    assert warnings_of(project, source(categorical=["x"])) == []


@pytest.mark.parametrize("ids, warned", [("01 02 3", True), ("1 2 3 4", False), ("1", False)])
def test_profiles_that_match_no_entity_are_warned_about(project, ids, warned):
    project.write("people.csv", "id,plan\n" + "".join(f"{each},gold\n" for each in ids.split()))
    project.write("events.csv", events(id=[1, 2, 3], x=["a"] * 3))
    found = warnings_of(project, source(categorical=["x"]), profile_source(categorical=["plan"]))
    assert len(found) == warned
    if warned:
        assert_mentions(found[0], "2 profiles", "'01'", "line 2", "2 entities", "'1'", "`entity`")


def test_the_warnings_do_not_depend_on_threads_or_the_cap(project):
    rng = np.random.default_rng(0)
    count = 150_000
    times = T0 - np.arange(count) // 3000 * DAY
    times[[777, 90_000]] = 0
    rows = pa.table(
        {"id": rng.integers(0, 5000, count), "at": times, "x": rng.integers(0, 999, count)}
    )
    write_files(project, rows[:90_500], rows[-65_000:])
    project.write("people.csv", pa.table({"id": range(100, 5100), "plan": ["gold"] * 5000}))
    spec = spec_of(source("parts", categorical=["x"]), profile_source(categorical=["plan"]))
    alone = run(project, spec, "--threads", 1)
    assert_mentions(
        "\n".join(alone), "placeholders", "newest first", "5,500 rows repeat", "100 profiles"
    )
    assert run(project, spec, "--threads", 4, "--memory", "64M") == alone
