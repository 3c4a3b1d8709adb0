"""The case that runs one fastpragma program with the release and with the drop-in."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import polars as pl

from bench import payments
from bench.measure import ROOT, BenchError, Job, Settings, measure, run_once
from bench.report import Report, Target

EVENTS = 1_000_000  # Up to sample_size the two must agree exactly, so --events cannot exceed it.
PYTHON = ROOT / ".venv-parity" / "bin" / "python"
MODULES = ["evtok.fastpragma", "fastpragma.data"]
STATE = ["key_vocab", "val_vocab", "num_bounds"]


def install_references() -> None:
    if subprocess.run([ROOT / "scripts" / "parity", "--setup"], check=False).returncode != 0:
        raise BenchError("the tools that evtok replaces could not be installed")


def read_column(folder: Path, name: str) -> pl.Series:
    rows = pl.scan_parquet(sorted(folder.rglob("*.parquet")), hive_partitioning=False)
    return rows.sort("event_idx", "key_id").select(name).collect().to_series()


def check_long_agreement(ours: Path, theirs: Path) -> None:
    """Every cell must agree, except `shard_id`: each has its own hash."""
    tokenizers = [json.loads((path / "tokenizer.json").read_text()) for path in (ours, theirs)]
    for entry in STATE:
        if tokenizers[0][entry] != tokenizers[1][entry]:
            raise BenchError(f"the tokenizers differ in '{entry}'")

    schemas = [pl.read_parquet_schema(next(path.rglob("*.parquet"))) for path in (ours, theirs)]
    if dict(schemas[0]) != dict(schemas[1]):
        raise BenchError(f"the columns differ: {schemas[0]} and {schemas[1]}")

    for name in schemas[0].keys() - {"shard_id"}:
        first, second = (read_column(path, name) for path in (ours, theirs))
        if name == "logsec" and len(first) == len(second):
            # Two libraries' log1p may differ in the last bit.
            same = bool(((first - second).abs() < 1e-12).all(ignore_nulls=False))
        else:
            same = first.equals(second)
        if not same:
            raise BenchError(f"the datasets differ in column '{name}'")


def peer_job(settings: Settings, module: str, data: Path | None) -> Job:
    output = settings.scratch / module
    argv: list[str | Path] = [PYTHON, "-m", "bench.fastpragma_peer", module]
    return Job(module, [*argv, data, output] if data else argv, output, times_itself=True)


def speed(settings: Settings) -> Report:
    """The drop-in beside the released fastpragma."""
    install_references()
    events = min(settings.events, EVENTS)
    data = payments.generate(settings.cache, events)
    imports = [run_once(peer_job(settings, module, None)) for module in MODULES]

    jobs = [peer_job(settings, module, data) for module in MODULES]
    for job in jobs:
        run_once(job)
    check_long_agreement(jobs[0].output, jobs[1].output)

    ours, theirs = (
        replace(run, peak_mb=run.peak_mb - idle.peak_mb)
        for run, idle in zip(measure(jobs, settings.runs), imports, strict=True)
    )
    return Report(
        f"{events:,} payments in the long layout, imports left out; the outputs agree",
        [ours, theirs],
        [
            Target(
                "times as fast as the release", theirs.seconds / ours.seconds, 20, at_most=False
            ),
            Target("share of its memory", ours.peak_mb / theirs.peak_mb, 0.5, at_most=True),
        ],
    )
