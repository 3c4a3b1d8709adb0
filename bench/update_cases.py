"""The cases that change a dataset, beside building it again."""

import json
import os
import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from bench import payments
from bench.agree import check_events, shards_of
from bench.kvt_cases import DEFAULT_SAMPLE_SIZE, evtok_job
from bench.measure import BenchError, Job, Measurement, Settings, run_once
from bench.report import Report, Target

NEW_SHARE = 0.01


def later_payments(data: Path, count: int) -> Iterator[pa.Table]:
    """The first `count` payments again, a year later: of the same accounts, all over the shards."""
    with pq.ParquetFile(data) as source:
        first = pl.DataFrame(pa.table(next(source.iter_batches(count))))
    later = pl.col(payments.TIME) + pl.duration(microseconds=payments.SPAN)
    yield first.with_columns(later).to_arrow().cast(source.schema_arrow)


def write_spec(path: Path, scheme: str, *files: Path) -> Path:
    spec = payments.spec_for(files[0], DEFAULT_SAMPLE_SIZE)
    spec["scheme"] = scheme
    spec["sources"][0]["path"] = list(map(str, files))
    path.write_text(json.dumps(spec))
    return path


def change(settings: Settings, label: str, stored: Path, *arguments: str | Path) -> Measurement:
    """Each run changes a copy, which is made of links: no file is ever written in place."""
    copy, runs = settings.scratch / "copy", []
    for _ in range(settings.runs):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(stored, copy, copy_function=os.link)
        runs.append(run_once(Job(label, [settings.evtok, *arguments], settings.scratch / "none")))
    return sorted(runs, key=lambda run: run.cpu_seconds)[(len(runs) - 1) // 2]


def digest(dataset: Path) -> int:
    """Of all rows, in any order."""
    hashes = shards_of(dataset).select(pl.struct(pl.all()).hash().sum())
    return int(hashes.collect(engine="streaming").item())


def beside_a_build(settings: Settings, scheme: str) -> Report:
    events = 10 * settings.events
    added = max(1, round(NEW_SHARE * events))
    old = payments.generate(settings.cache, events)
    new = payments.write_once(settings.scratch / "later.parquet", later_payments(old, added))
    first = evtok_job(settings, "first", write_spec(settings.scratch / "old.yaml", scheme, old))
    run_once(first)
    spec, copy = (
        write_spec(settings.scratch / "all.yaml", scheme, old, new),
        settings.scratch / "copy",
    )

    again = evtok_job(settings, "again", spec, "--tokenizer", str(first.output))
    builds = [
        run_once(Job("building again", again.argv, again.output)) for _ in range(settings.runs)
    ]
    build = statistics.median_low(run.cpu_seconds for run in builds)
    append = change(settings, "appending 1%", first.output, "append", spec, "-o", copy)
    check_events(copy, events + added)
    if digest(copy) != digest(again.output):
        raise BenchError("the append and the build differ")
    erase = change(settings, "erasing one entity", again.output, "erase", copy, "0")
    return Report(
        f"Changing {events:,} payments in {scheme}, beside building again with the same tokenizer",
        [next(run for run in builds if run.cpu_seconds == build), append, erase],
        [
            Target("append / build, in CPU time", append.cpu_seconds / build, 1, at_most=True),
            Target("erase / build, in CPU time", erase.cpu_seconds / build, 0.05, at_most=True),
        ],
    )


def kvt(settings: Settings) -> Report:
    """Appending 1% and erasing one entity, at ten times the events."""
    return beside_a_build(settings, "kvt")


def stream(settings: Settings) -> Report:
    """The same in stream."""
    return beside_a_build(settings, "stream")
