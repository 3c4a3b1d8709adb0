"""The cases that count a loader's CPU time: as one of many ranks, and on long histories."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from bench.loader_cases import build, counts
from bench.loader_peer import PRAGMA
from bench.measure import ROOT, BenchError, Job, Settings, measure, run_once
from bench.report import Report, Target

RANKS = 64
TIMED_RANKS = (0, 21, 42)
SHAPES: dict[str, dict[str, Any]] = {
    "packed": {"max_tokens": 4096},
    "PRAGMA's limits": PRAGMA,
    "padded": {"batch_size": 32, "max_length": 512},
}

MEDS_SPEC = ROOT / "examples" / "mimic-meds.yaml"
PEER = ROOT / ".venv-meds" / "bin"
EPOCHS = 20
WINDOWS: dict[str, Any] = {"batch_size": 32, "window": "random", "max_length": 512}


def job(settings: Settings, label: str, path: Path, epochs: int, **options: Any) -> Job:
    python = PEER / "python" if label == "meds-torch-data" else sys.executable
    out = settings.scratch / label
    argv = [python, "-m", "bench.scaling_peer", path, str(epochs), json.dumps(options), out]
    return Job(label, argv, out, times_itself=True)


def ranks(settings: Settings) -> Report:
    """The CPU time of one rank of 64 over that of one alone, on ten times --events in Parquet."""
    path = build(settings, 10 * settings.events)
    runs, targets = [], []
    for name, options in SHAPES.items():
        jobs = [job(settings, f"{name}, alone", path, 1, **options)] + [
            job(settings, f"{name}, rank {rank}", path, 1, **options, rank=rank, world_size=RANKS)
            for rank in TIMED_RANKS
        ]
        alone, *shared = measure(jobs, settings.runs)
        steps = [counts(each)["batches"] for each in jobs]
        if set(steps[1:]) != {-(-steps[0] // RANKS)}:
            raise BenchError(f"{name}: the ranks do not share the epoch's steps: {steps}")
        slowest = max(shared, key=lambda run: run.seconds)
        runs += [alone, slowest]
        ratio = alone.seconds / slowest.seconds
        targets.append(Target(f"{name}: times as little", ratio, 20, at_most=False))
    title = f"CPU seconds of a first epoch of {10 * settings.events:,} payments, on {RANKS} ranks"
    return Report(title, runs, targets)


def repeat_meds(demo: Path, out: Path, rows: int) -> None:
    """Copies of the subjects under new ids, up to about that many rows."""
    files = {path.relative_to(demo): pq.read_table(path) for path in demo.glob("data/*/*.parquet")}
    copies = -(-rows // sum(map(len, files.values())))
    splits = Path("metadata", "subject_splits.parquet")
    shutil.copytree(demo / "metadata", out / "metadata", copy_function=shutil.copyfile)
    (out / "metadata").chmod(0o755)
    for name, table in (files | {splits: pq.read_table(demo / splits)}).items():
        column = table.schema.get_field_index("subject_id")
        parts = [
            table.set_column(column, "subject_id", pc.add(table["subject_id"], copy * 10**9))
            for copy in range(copies)
        ]
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.concat_tables(parts), out / name)


def tensorize(meds: Path, out: Path) -> None:
    """The peer's own preparation, which is not timed."""
    if subprocess.run([ROOT / "scripts" / "parity", "--setup-meds"], check=False).returncode != 0:
        raise BenchError("meds-torch-data could not be installed")
    done = subprocess.run(
        [PEER / "MTD_preprocess", f"MEDS_dataset_dir={meds}", f"output_dir={out}"],
        env=os.environ | {"PATH": f"{PEER}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        raise BenchError(f"meds-torch-data could not prepare the data: {done.stderr[-2000:]}")


def long_histories(settings: Settings) -> Report:
    """Random windows of the MEDS demo, repeated to --events rows, beside meds-torch-data."""
    spec = yaml.safe_load(MEDS_SPEC.read_text())
    demo = (MEDS_SPEC.parent / spec["sources"][0]["path"]).resolve()
    if not demo.is_dir():
        return Report(f"Random windows: not measured, since {demo} is missing", [], [])
    folder = settings.cache / f"meds-{settings.events}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        repeat_meds(demo, partial / "meds", settings.events)
        tensorize(partial / "meds", partial / "tensors")
        partial.rename(folder)
    spec["sources"][0]["path"] = str(folder / "meds")
    path, out = settings.scratch / "spec.yaml", settings.scratch / "out"
    path.write_text(json.dumps(spec))
    run_once(Job("build", [settings.evtok, "build", path, "-o", out], out))

    variants: dict[str, dict[str, Any]] = {
        "512 tokens": {},
        "512 events": {"max_length": None, "max_events": 512},
        "512 tokens, no cache": {"cache": 0},
        "512 tokens, no cache, in proportion": {"cache": 0, "window": "proportional"},
    }
    jobs = [job(settings, "meds-torch-data", folder / "tensors", EPOCHS)] + [
        job(settings, label, out, 1 if "window" in options else EPOCHS, **WINDOWS | options)
        for label, options in variants.items()
    ]
    runs = measure(jobs, settings.runs)
    theirs, *ours = (counts(each) for each in jobs)
    if any(theirs["samples"] != each["samples"] for each in ours[:-1]):
        raise BenchError(f"the loaders gave different numbers of windows: {theirs} and {ours}")
    rate = theirs["batches"] / runs[0].seconds
    targets = [
        Target(f"{run.label}: times its batches", each["batches"] / run.seconds / rate, 3, False)
        for run, each in zip(runs[1:], ours, strict=True)
    ]
    title = f"CPU seconds of {theirs['batches']} batches of 32 random windows, in {EPOCHS} epochs"
    return Report(f"{title}; in proportion, of {ours[-1]['batches']} in one", runs, targets)
