"""The case that shows where a build's time goes."""

import statistics
import time
from pathlib import Path

import evtok
from bench.kvt_cases import payments_spec
from bench.measure import Settings
from bench.report import Report

STEPS = ["open", "read", "fit", "merge", "encode"]


def time_steps(spec: Path, out: Path) -> dict[str, float]:
    """A step reports its progress for the last time as it ends."""
    ends: dict[str, float] = {}
    started = time.perf_counter()
    evtok.build(
        spec, out, overwrite=True, progress=lambda now: ends.update({now.step: time.perf_counter()})
    )
    marks = [started, *(ends[step] for step in STEPS), time.perf_counter()]
    return {step: marks[i + 1] - marks[i] for i, step in enumerate([*STEPS, "commit"])}


def steps(settings: Settings) -> Report:
    """The time of each step, through Python."""
    spec = payments_spec(settings, settings.events)
    runs = [time_steps(spec, settings.scratch / f"out-{i}") for i in range(settings.runs + 1)][1:]
    seconds = {step: statistics.median(run[step] for run in runs) for step in runs[0]}
    total = sum(seconds.values())
    lines = [f"  {step:8}{each:6.2f} s{each / total:6.0%}" for step, each in seconds.items()]
    return Report("\n".join([f"{settings.events:,} payments, by step", *lines]), [], [])
