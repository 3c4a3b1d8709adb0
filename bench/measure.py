"""Timing commands, each run in a process of its own."""

import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LONG_RUN = 30  # Seconds. A job that takes longer varies little, and is run once.


class BenchError(Exception):
    """No figure may be reported: a command failed, or two outputs differ."""


@dataclass(frozen=True)
class Settings:
    """What the command line gives to every case."""

    evtok: Path
    cache: Path  # Generated data, kept from one run to the next.
    scratch: Path  # Outputs, removed after the case.
    events: int
    runs: int
    growth: bool = True  # Whether the cases under a cap also build ten times the size.
    meds: Path | None = None  # A real MEDS dataset.


@dataclass(frozen=True)
class Job:
    label: str
    argv: Sequence[str | Path]
    output: Path  # A folder, removed before each run.
    times_itself: bool = False  # Its output is its seconds, which leave its imports out.


@dataclass(frozen=True)
class Measurement:
    label: str
    seconds: float
    peak_mb: float
    cpu_seconds: float  # Of the whole process, in user and system mode.


def run_once(job: Job) -> Measurement:
    shutil.rmtree(job.output, ignore_errors=True)
    os.sync()  # Or else a job that syncs its files would wait for those of the job before.
    launcher = [sys.executable, "-I", "-S", str(ROOT / "bench" / "launch.py")]
    done = subprocess.run(
        [*launcher, *job.argv], cwd=ROOT, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise BenchError(f"{job.label} failed: {done.stderr.strip()}")
    *printed, wall, peak, cpu = done.stdout.split()
    seconds = printed[-1] if job.times_itself else wall
    return Measurement(job.label, float(seconds), int(peak) / 1e6, float(cpu))


def measure(jobs: Sequence[Job], runs: int) -> list[Measurement]:
    """Each job's median time and highest peak. Jobs take turns, so that drift hits all alike."""
    results: list[list[Measurement]] = [[] for _ in jobs]
    for _ in range(runs):
        for job, done in zip(jobs, results, strict=True):
            if not done or done[0].seconds < LONG_RUN:
                done.append(run_once(job))
    return [
        Measurement(
            done[0].label,
            statistics.median(result.seconds for result in done),
            max(result.peak_mb for result in done),
            statistics.median(result.cpu_seconds for result in done),
        )
        for done in results
    ]
