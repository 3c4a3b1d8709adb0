"""The cases that serve one history: from raw rows in memory, and from a dataset.

Run as `python -m bench.serving_cases WORK ARGUMENT...`, it does that work many times, and prints
its seconds of CPU time.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import evtok
from bench import payments
from bench.measure import ROOT, BenchError, Job, Settings, measure
from bench.report import Report, Target

FIT_EVENTS = 1_000_000
HISTORY_EVENTS = 100
CALLS = 10_000
LOOK_UPS = 500
AT = "2025-01-01T00:00:00Z"
FORMATS = {pa.int64(): "l", pa.float64(): "g", pa.timestamp("us"): "tsu:", pa.string(): "u"}


def output_of(argv: list[str | Path]) -> str:
    done = subprocess.run(argv, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"{argv[0]} failed: {done.stderr.strip()}")
    return done.stdout


def make_history(data: Path) -> pa.Table:
    """The workload's first events, as if one account had made them all."""
    events = pq.read_table(data).take(list(range(HISTORY_EVENTS)))
    return events.set_column(0, payments.ENTITY, pa.array([7] * HISTORY_EVENTS))


def write_buffers(history: pa.Table, folder: Path) -> list[str | Path]:
    """Put each column's Arrow buffers in files, and return the arguments that name them."""
    arguments: list[str | Path] = []
    for field in history.schema:
        arguments += [field.name, FORMATS[field.type]]
        buffers = history[field.name].combine_chunks().buffers()[1:]
        for i, buffer in enumerate(buffers):
            path = folder / f"{field.name}.{i}"
            path.write_bytes(buffer)
            arguments.append(path)
        arguments += ["-"] * (2 - len(buffers))
    return arguments


def prepare(settings: Settings, calls: int, at: str) -> tuple[list[str | Path], list[str | Path]]:
    """The command that serves from C, and the arguments of one that does so in Python."""
    folder = settings.scratch
    data = payments.generate(settings.cache, max(HISTORY_EVENTS, min(settings.events, FIT_EVENTS)))
    tokenizer = folder / "tokenizer.json"
    spec = payments.write_spec(folder / "spec.yaml", data, FIT_EVENTS)
    output_of([settings.evtok, "fit", spec, "-o", tokenizer])

    history, history_file = make_history(data), folder / "history.parquet"
    pq.write_table(history, history_file)
    serve = settings.evtok.parent / "bench-tools" / "serve"
    columns = write_buffers(history, folder)
    from_c: list[str | Path] = [
        serve,
        tokenizer,
        "payments",
        str(len(history)),
        str(calls),
        at,
        *columns,
    ]
    return from_c, [tokenizer, history_file, str(calls)]


def agreeing_jobs(settings: Settings, commands: dict[str, list[str | Path]]) -> list[Job]:
    """Both are run once, and must print the same."""
    folder = settings.scratch
    ours, theirs = (output_of(argv).split()[:-1] for argv in commands.values())
    if ours != theirs:
        raise BenchError("the rows differ")
    return [Job(name, argv, folder / "none", times_itself=True) for name, argv in commands.items()]


def rivals(settings: Settings, calls: int) -> list[Job]:
    from_c, arguments = prepare(settings, calls, "-")
    # On so few rows Polars is faster without its thread pool.
    polars = ["/usr/bin/env", "POLARS_MAX_THREADS=1", sys.executable, "-m", "bench.polars_serve"]
    return agreeing_jobs(settings, {"evtok from C": from_c, "Polars": [*polars, *arguments]})


def speed(settings: Settings) -> Report:
    """One history of 100 events, from C and in Polars."""
    ours, theirs = measure(rivals(settings, CALLS), settings.runs)
    each = [f"{run.seconds / CALLS * 1e6:.1f}" for run in (ours, theirs)]
    return Report(
        f"{CALLS:,} calls for {HISTORY_EVENTS} events, at {each[0]} and {each[1]} microseconds "
        "each; the rows agree",
        [ours, theirs],
        [Target("times as fast as Polars", theirs.seconds / ours.seconds, 15, at_most=False)],
    )


def batch_seconds(tokenizer_file: str, history_file: str, calls: str) -> float:
    tokenizer = evtok.Tokenizer.load(tokenizer_file)
    tables = {"payments": pq.read_table(history_file)}
    print(*tokenizer.batch(tables, at=AT)["event_tokens"].flat)
    began = time.process_time()
    for _ in range(int(calls)):
        tokenizer.batch(tables, at=AT)
    return time.process_time() - began


def batch(settings: Settings, calls: int = CALLS) -> Report:
    """The batch of one history of 100 events, from C and from Python."""
    from_c, arguments = prepare(settings, calls, AT)
    from_python = [sys.executable, "-m", "bench.serving_cases", "batch", *arguments]
    jobs = agreeing_jobs(settings, {"from C": from_c, "from Python": from_python})
    runs = measure(jobs, settings.runs)
    targets = [
        Target(f"microseconds of CPU {run.label}", run.seconds / calls * 1e6, limit, at_most=True)
        for run, limit in zip(runs, (50, 500), strict=True)
    ]
    return Report(f"{calls:,} calls for {HISTORY_EVENTS} events; the tokens agree", runs, targets)


def history_seconds(path: str, calls: str) -> float:
    """Entities of all shards, whose files have been read once."""
    dataset, random = evtok.open(path), np.random.default_rng(0)
    stored = pa.concat_tables(
        pq.read_table(file, columns=["entity_id", "length"]) for file in dataset.files()
    )
    wanted = stored.take(random.integers(0, len(stored), int(calls))).to_pylist()
    dataset.verify()
    began = time.process_time()
    rows = [dataset.history(row["entity_id"]) for row in wanted]
    seconds = time.process_time() - began
    if [len(row["times"][0]) for row in rows] != [row["length"] for row in wanted]:
        raise BenchError("the histories differ")
    return seconds


def history(settings: Settings, calls: int = LOOK_UPS) -> Report:
    """One entity's history from a dataset of ten times --events, in Parquet."""
    folder = settings.scratch
    data = payments.generate(settings.cache, 10 * settings.events)
    spec = payments.write_spec(folder / "spec.yaml", data, FIT_EVENTS)
    output_of([settings.evtok, "build", spec, "-o", folder / "out"])
    argv = [sys.executable, "-m", "bench.serving_cases", "history", str(folder / "out"), str(calls)]
    (run,) = measure([Job("history()", argv, folder / "none", times_itself=True)], settings.runs)
    return Report(
        f"{calls:,} random entities among {len(evtok.open(folder / 'out')):,}",
        [run],
        [Target("milliseconds of CPU for each", run.seconds / calls * 1e3, 3, at_most=True)],
    )


if __name__ == "__main__":
    work: dict[str, Callable[..., float]] = {"batch": batch_seconds, "history": history_seconds}
    print(work[sys.argv[1]](*sys.argv[2:]))
