"""Very wide files and very long tables of splits under a cap, and what must still fit it."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.dataset import snapshot
from tests.support.project import T0, events, source, spec_of
from tests.support.workloads import SMALLEST_CAP


def assert_cap_changes_nothing(project):
    project.evtok.run("build", "spec.yaml", "-o", "capped", *SMALLEST_CAP, "--threads", "3")
    project.evtok.run("build", "spec.yaml", "-o", "out", "--memory", "8G")
    assert snapshot(project.folder / "capped") == snapshot(project.folder / "out")
    return json.loads((project.folder / "out" / "manifest.json").read_text())["sources"][0]


def wide_table(rows, copies):
    """Columns of many types, each some times over, with nulls."""
    random = np.random.default_rng(0)
    columns = {}
    for i in range(copies):
        numbers = random.integers(0, 9, rows)
        gaps = numbers == 0
        words = pa.array(np.char.add("a word of some length ", numbers.astype(str)), mask=gaps)
        columns |= {
            f"n_float{i}": pa.array(numbers / 4, mask=gaps),
            f"n_small{i}": pa.array(numbers, pa.int8()),
            f"n_decimal{i}": pa.array(numbers, pa.int8()).cast(pa.decimal128(9, 2)),
            f"c_text{i}": words,
            f"c_large{i}": words.cast(pa.large_string()),
            f"c_view{i}": words.cast(pa.string_view()),
            f"c_coded{i}": words.dictionary_encode(),
            f"c_flag{i}": pa.array(numbers > 4, mask=gaps),
            f"s{i}": pa.StructArray.from_arrays(
                [pa.ListArray.from_arrays(np.arange(rows + 1), words)], ["tags"]
            ),
        }
    return events(id=np.arange(rows) % 40, at=T0 + np.arange(rows), **columns)


@pytest.mark.both_backends
@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_a_very_wide_parquet_file_is_read_in_bands(project, scheme):
    table = wide_table(700, 80)
    pq.write_table(table, project.folder / "events.parquet", row_group_size=500)
    names = table.column_names
    categories = [name for name in names if name.startswith("c_")]
    wide = source(
        "events.parquet",
        numeric=[name for name in names if name.startswith("n_")],
        categorical=[*categories, *(f"{name}.tags[0]" for name in names if name[0] == "s")],
        where={"n_small3": list(range(8))},
    )
    project.write_spec(spec_of(wide, scheme=scheme))
    left_out = assert_cap_changes_nothing(project)["left_out"]
    assert left_out["where"] == table["n_small3"].to_pylist().count(8)


def write_folds(project, ids, folds):
    """Every tenth entity of the table has an event, and so has one that it lacks."""
    project.write("folds.parquet", pa.table({"id": ids, "split": folds}))
    named = pa.concat_arrays([ids[::10], pa.array([-5]).cast(ids.type)])
    spec = spec_of(source("events.parquet", categorical=["x"]), splits={"path": "folds.parquet"})
    project.write_spec(spec, events=events(id=named, x=np.arange(len(named)) % 3))


@pytest.mark.parametrize(("count", "width"), [(400_000, 0), (40_000, 120)], ids=["numbers", "text"])
def test_a_table_of_splits_need_not_fit_the_cap(project, count, width):
    ids = pa.array([f"e{i:0{width}}" for i in range(count)] if width else np.arange(count))
    folds = np.array(["test", "train", "train", "", "validation", "train", "a"])[
        np.arange(count) % 7
    ]
    write_folds(project, ids, folds)
    left_out = assert_cap_changes_nothing(project)["left_out"]
    for split in ["train", "validation", "test", "a"]:
        written = pq.read_table(project.folder / "out" / "data" / split)["entity_id"].to_pylist()
        assert set(written) == set(ids[::10].filter(folds[::10] == split).to_pylist())
    assert left_out["no_split"] == sum(folds[::10] == "") + 1


def test_the_first_row_that_moves_an_entity_of_a_large_table_is_named(project):
    ids = np.concatenate([np.arange(200_000), [5, 70, 6]])
    write_folds(project, pa.array(ids), ["train"] * 200_001 + ["test"] * 2)
    project.build_fails(*SMALLEST_CAP, status=1, naming=["row 200002", "'70'", "'test'", "'train'"])


def assert_advice_does(project, *naming):
    refused = project.evtok.run("build", "spec.yaml", "-o", "out", *SMALLEST_CAP, status=1).stderr
    assert all(fact in refused for fact in naming), refused
    advised = re.search(r"pass --memory (\d+M)", refused)[1]
    project.evtok.run("build", "spec.yaml", "-o", "out", "--memory", advised)


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_a_long_history_is_refused_with_a_cap_that_does(project, scheme):
    rows = 1_200_000
    table = events(id=[77] * rows, at=T0 + np.arange(rows), x=np.arange(rows) % 5, y=np.ones(rows))
    spec = spec_of(source("events.parquet", categorical=["x"], numeric=["y"]), scheme=scheme)
    project.write_spec(spec | {"tokenizer": {"sample_size": 1000}}, events=table)
    assert_advice_does(project, "entity '77' has 1,200,000 rows", "max_events")


@pytest.mark.parametrize(
    "splits", [{"by": "last", "test": 1}, {"by": "time", "train": T0 + 600_000, "test": None}]
)
def test_max_events_is_not_advised_where_splits_in_time_need_the_whole_history(project, splits):
    rows = 1_200_000
    table = events(id=[77] * rows, at=T0 + np.arange(rows), x=np.arange(rows) % 5, y=np.ones(rows))
    spec = spec_of(source("events.parquet", categorical=["x"], numeric=["y"]), splits=splits)
    project.write_spec(spec | {"max_events": 100}, events=table)
    assert_advice_does(project, "entity '77' has 1,200,000 rows", "splits in time need all of it")


def test_a_large_lookup_is_refused_with_a_cap_that_does(project):
    notes = pa.array([f"{i:01000}" for i in range(100)]).take(np.arange(90_000) % 100)
    project.write("shops.parquet", pa.table({"shop": np.arange(90_000), "note": notes}))
    lookup = {"path": "shops.parquet", "key": "shop", "take": ["note"]}
    project.write_spec(
        spec_of(source(categorical=["note"], lookup=[lookup])), events=events(shop=[1, 2, 3])
    )
    assert_advice_does(project, "shops.parquet", "90,000 rows")


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_a_large_vocabulary_is_refused_with_a_cap_that_does(project, scheme):
    rows = 60_000
    table = events(id=np.arange(rows), x=[f"{i:0500}" for i in range(rows)])
    tokenizer = {"min_freq": 1, "min_entities": 1, "max_values_per_key": rows}
    spec = spec_of(source("events.parquet", categorical=["x"]), scheme=scheme, tokenizer=tokenizer)
    project.write_spec(spec, events=table)
    assert_advice_does(project, "60,000 of them of 'x'", "max_values_per_key")
