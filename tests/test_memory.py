"""Inputs that are awkward under a memory cap."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from bench.measure import Job, run_once
from tests.support.dataset import snapshot
from tests.support.project import T0, events, source, spec_of
from tests.support.workloads import SMALLEST_CAP


def test_a_compressed_file_of_ten_times_the_cap_is_streamed(project):
    padding = "p" * 8192
    block = "".join(f"{i % 50},{T0 + i},v{i % 7},{padding}\n" for i in range(1024)).encode()
    blocks = 80  # Of 8 MiB each.
    content = gzip.compress(b"id,at,x,padding\n") + gzip.compress(block, 1) * blocks
    project.write_spec(spec_of(source("events.csv.gz", categorical=["x"])), events=content)

    spec, capped = project.folder / "spec.yaml", project.folder / "capped"
    argv = [*project.evtok.argv, "build", spec, "-o", capped, *SMALLEST_CAP]
    assert run_once(Job("evtok", argv, capped)).peak_mb * 1e6 < len(block) * blocks / 2

    uncapped = project.build()
    assert uncapped.manifest["events"] == 1024 * blocks
    assert snapshot(capped) == snapshot(uncapped.folder)


GIANT = 987_654_321


def write_giant(project, rows):
    """Every second row belongs to one entity."""
    position = np.arange(rows)
    numbers = dict.fromkeys("abcd", position % 97 + 1.0)
    table = events(id=np.where(position % 2, GIANT, position // 200), at=T0 + position, **numbers)
    spec = spec_of(source("events.parquet", numeric=list(numbers)), tokenizer={"sample_size": 1000})
    project.write_spec(spec, events=table)


def longest(dataset):
    return dataset.manifest["splits"]["train"]["lengths"]["max"]


def test_a_giant_history_that_fits_the_cap_is_built(project):
    write_giant(project, 100_000)
    assert longest(project.build(*SMALLEST_CAP)) == 50_000


@pytest.mark.slow
def test_a_giant_history_out_of_order_with_a_string_id_is_built(project):
    rows = 420_000
    table = events(id=["one-long-entity-id"] * rows, at=T0 - np.arange(rows), x=np.arange(rows) % 7)
    project.write_spec(spec_of(source("events.csv", numeric=["x"])), events=table)
    assert longest(project.build(*SMALLEST_CAP)) == rows


@pytest.mark.slow
def test_a_history_beyond_the_cap_is_refused_by_name_and_max_events_helps(project):
    write_giant(project, 4_000_000)
    project.build_fails(*SMALLEST_CAP, status=1, naming=[GIANT, "max_events"])

    project.change_spec(max_events=1000)
    dataset = project.build(*SMALLEST_CAP)
    assert longest(dataset) == 1000
    assert dataset.account("events")["left_out"] == {"max_events": 1_999_000}


def write_receipts(project, rows, **keys):
    """Most receipts occur once. Others occur often, but only once the dictionary is full."""
    random = np.random.default_rng(0)
    position = np.arange(rows)
    late = (position > rows / 2) & (random.random(rows) < 0.3)
    numbers = np.where(late, rows + random.zipf(1.3, rows) % 5000, position)
    receipts = pa.array([f"{i:0{40 + i % 60}}" for i in numbers], mask=random.random(rows) < 0.01)
    table = events(id=position // 50 % 1000, at=T0 + position, receipt=receipts, shop=numbers % 7)
    padded = pc.if_else(position % 2 == 1, pc.utf8_rpad(receipts, 101), receipts)
    spec = spec_of(source("events.parquet", categorical=["receipt", "shop"]), **keys)
    project.write_spec(spec, events=table.set_column(2, "receipt", padded))
    return table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rows", "keys"),
    [
        (600_000, {"tokenizer": {"max_values_per_key": 500, "min_entities": 3}}),
        (100_000, {"tokenizer": {"min_freq": 1}, "max_events": 70}),
        (100_000, {"output": {"layout": "long"}, "splits": {"train": 0.5, "test": 0.5}}),
    ],
)
def test_a_category_too_large_for_its_dictionary_gives_the_same_bytes(project, rows, keys):
    write_receipts(project, rows, **keys)
    project.evtok.run("build", "spec.yaml", "-o", "capped", *SMALLEST_CAP)
    project.evtok.run("build", "spec.yaml", "-o", "free", "--memory", "16G")
    assert snapshot(project.folder / "capped") == snapshot(project.folder / "free")


def test_counts_that_spill_are_exact(project):
    table = write_receipts(project, 200_000, tokenizer={"max_values_per_key": 300})
    counts = table.group_by("receipt").aggregate([("id", "count"), ("id", "count_distinct")])
    shared = [
        (-count["id_count"], count["receipt"] or "")
        for count in counts.to_pylist()
        if count["id_count_distinct"] >= 2
    ]
    receipts = set(project.build(*SMALLEST_CAP).categories()) - set("0123456")
    assert receipts == {receipt for _, receipt in sorted(shared)[:300]}


@pytest.mark.parametrize("cap", ["1M", "63M"])
def test_a_cap_below_the_smallest_is_refused(bank, cap):
    bank.build_fails("--memory", cap, status=2, naming=["64"])


def peak_mb(project, *flags):
    spec, out = project.folder / "spec.yaml", project.folder / "out"
    return run_once(
        Job("evtok", [*project.evtok.argv, "build", spec, "-o", out, *flags], out)
    ).peak_mb


@pytest.mark.slow
def test_long_plain_strings_are_read_a_few_rows_at_a_time(project):
    rows = 40_000
    table = events(id=np.arange(rows) % 50, x=["ab"[i % 2] * 8000 for i in range(rows)])
    pq.write_table(table, project.folder / "events.parquet", use_dictionary=False)
    project.write_spec(spec_of(source("events.parquet", categorical=["x"])))
    assert peak_mb(project, *SMALLEST_CAP) < table.nbytes / 2e6


def test_a_stored_batch_beyond_the_cap_is_refused_by_file(project):
    rows = 3_000_000
    table = events(id=np.arange(rows), at=T0 + np.arange(rows), x=np.ones(rows))
    with pa.ipc.new_file(project.folder / "events.arrow", table.schema) as writer:
        writer.write_table(table)
    project.write_spec(spec_of(source("events.arrow", numeric=["x"])))
    project.build_fails(*SMALLEST_CAP, status=1, naming=["events.arrow", "--memory"])


def test_more_threads_do_not_make_a_wide_file_outgrow_the_cap(project):
    names = [f"c{i}" for i in range(1000)]
    rows = "".join(f"{i % 50},{T0 + i}{',1' * len(names)}\n" for i in range(4000))
    content = f"id,at,{','.join(names)}\n{rows}".encode()
    project.write_spec(spec_of(source("events.csv", numeric=names)), events=content)
    assert project.build("--memory", "128M", "--threads", 8).manifest["events"] == 4000
