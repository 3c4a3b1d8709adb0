"""A run that is too large for one worker gives what it gives when one worker holds it."""

import json
import re

import numpy as np
import pyarrow as pa
import pytest

from tests.features.logs import VIEWS, by_table, event, random_log, spec_of, write
from tests.support.dataset import snapshot

# Under this cap, a run of over 4 MiB is shared. One thread with a roomy cap holds any of these.
SHARED = ["--memory", "64M", "--threads", "3"]
WHOLE = ["--memory", "4G", "--threads", "1"]


@pytest.fixture(scope="module")
def log():
    return list(map(json.dumps, random_log(0, 36_000)))


def assert_same_both_ways(project):
    whole = project.evtok.run("build", "spec.yaml", "-o", "whole", *WHOLE)
    shared = project.evtok.run("build", "spec.yaml", "-o", "shared", *SHARED)
    assert snapshot(project.folder / "shared") == snapshot(project.folder / "whole")
    assert re.findall("warning.*", shared.stderr) == re.findall("warning.*", whole.stderr)
    return json.loads((project.folder / "shared" / "manifest.json").read_text())


MANY_VIEWS = {"orders": "refs.order_id", "again": "refs.order_id", "few": {"chunk": 7}}


@pytest.mark.parametrize(
    "spec",
    [
        spec_of(views=VIEWS | {"customers": "refs.order_id"}),
        spec_of({"seq": None, "run": None}, views=MANY_VIEWS, output={"format": "arrow"}),
        spec_of({"run": None}, views={"o": "refs.parts"}, splits={"train": 0.9, "test": 0.1}),
    ],
    ids=["views", "no seq", "split by entity"],
)
def test_a_shared_run_has_the_bytes_of_a_whole_one(project, log, spec):
    write(project.folder, {"big": log}, spec)
    manifest = assert_same_both_ways(project)
    assert max(len(shard["row_groups"]) for shard in manifest["shards"]) > 1


def test_large_runs_beside_small_ones_and_in_no_split(project, log):
    splits = by_table(project.folder, big="test", small="train")
    runs = {"big": log, "small": log[:50], "unlisted": log}
    write(project.folder, runs, spec_of(views={"orders": "refs.order_id"}, splits=splits))
    assert assert_same_both_ways(project)["sources"][0]["left_out"]["no_split"] == len(log)


def table_of(rows, **columns):
    numbers = np.arange(rows)
    return pa.table({"at": numbers // 1000, "order": numbers * 7 % (rows // 3), **columns})


def table_spec(path="events.parquet", **keys):
    source = {"name": "events", "path": path, "time": "at", "references": ["order"], **keys}
    return {"scheme": "features", "sources": [source], "views": {"orders": "order"}}


def test_limits_on_events_cut_the_same_row_groups(project):
    numbers = np.arange(150_000)
    orders = np.where(numbers % 2, numbers // 16, numbers * 7 % 30_011)
    spec = table_spec() | {"min_events": 3, "max_events": 5}
    project.write_spec(spec, events=table_of(len(numbers), order=orders))
    (shard,) = assert_same_both_ways(project)["shards"]
    assert len(shard["row_groups"]) > 1


def test_the_manifest_has_the_years_of_a_shared_run(project):
    times = np.full(150_000, 1_700_000_000)
    times[[70_000, 80_000]] = 1_800_000_000, 1_600_000_000
    project.write_spec(table_spec(), events=table_of(len(times), at=times))
    manifest = assert_same_both_ways(project)
    assert (manifest["first_year"], manifest["last_year"]) == (2020, 2027)


def test_a_large_vocabulary_is_refused_with_a_cap_that_does(project):
    receipts = [f"{i:0100}" for i in range(150_000)]
    project.write_spec(
        table_spec(attributes=["receipt"]), events=table_of(150_000, receipt=receipts)
    )
    refused = project.evtok.run("build", "spec.yaml", "-o", "out", *SHARED, status=1).stderr
    assert "150,000 of them of 'receipt'" in refused
    assert "make it a reference" in refused
    advised = re.search(r"--memory (\d+M)", refused)[1]
    project.evtok.run("build", "spec.yaml", "-o", "out", "--memory", advised, "--threads", "3")


def test_two_runs_in_one_partition(project):
    # The hashes of these two names have the same top 16 bits.
    runs = np.where(np.arange(90_000) % 9, 107, 632)
    project.write_spec(table_spec(run="world"), events=table_of(90_000, world=runs))
    assert len({shard["run"] for shard in assert_same_both_ways(project)["shards"]}) == 2


def test_a_second_pass_of_fitting_shares_the_run_too(project):
    codes = np.where(np.arange(120_000) % 1000, (np.arange(120_000) % 50).astype(str), "n/a")
    spec = table_spec("events.csv", attributes=["code"])
    project.write_spec(spec, events=table_of(120_000, code=codes))
    assert_same_both_ways(project)


def test_errors_name_the_first_rows_at_fault(project, log):
    repeats = [event(seq, order_id=1) for seq in (10**6 + 1, 10**6, 10**6 + 1, 10**6, 10**6)]
    write(project.folder, {"big": [*log, *repeats]}, spec_of())
    project.build_fails(*SHARED, status=1, naming=["`seq` 1000000", "line 36002", "line 36004"])

    inexact = event(10**6, attrs={"price": 2**60 + 1})
    write(project.folder, {"big": [*log[:9000], inexact, *log[9000:], inexact]}, spec_of())
    project.build_fails(*SHARED, status=1, naming=["line 9001", "attrs.price"])


def test_a_history_beyond_the_cap_is_refused_with_a_cap_that_does(project):
    orders = np.where(np.arange(400_000) % 4, 7, 8)
    project.write_spec(table_spec(), events=table_of(400_000, order=orders))
    refused = project.evtok.run("build", "spec.yaml", "-o", "out", *SHARED, status=1).stderr
    assert "'7' in the view 'orders' of the run 'run' has 300,000 events" in refused
    advised = re.search(r"--memory (\d+M)", refused)[1]
    project.evtok.run("build", "spec.yaml", "-o", "out", "--memory", advised, "--threads", "3")
    project.change_spec(max_events=1000)
    project.evtok.run("build", "spec.yaml", "-o", "trimmed", *SHARED)
