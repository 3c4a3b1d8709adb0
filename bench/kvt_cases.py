"""The cases that build the payments workload with the kvt scheme."""

import sys
from pathlib import Path

from bench import payments
from bench.agree import check_agreement, check_same_content
from bench.measure import Job, Settings, measure, run_once
from bench.report import Report, Target

DEFAULT_SAMPLE_SIZE = 1_000_000


def evtok_job(settings: Settings, name: str, data: Path, *flags: str, sample_size: int) -> Job:
    spec = payments.write_spec(settings.scratch / f"{name}.yaml", data, sample_size)
    output = settings.scratch / name
    label = " ".join(["evtok", data.stem, *flags])
    return Job(label, [settings.evtok, "build", spec, "-o", output, *flags], output)


def polars_job(settings: Settings, data: Path, sample_size: int) -> Job:
    output = settings.scratch / "polars"
    argv: list[str | Path] = [sys.executable, "-m", "bench.polars_kvt", data, output]
    return Job(f"Polars {data.stem}", [*argv, str(sample_size)], output, times_itself=True)


def rivals(settings: Settings, data: Path, sample_size: int) -> list[Job]:
    return [
        evtok_job(settings, "evtok", data, sample_size=sample_size),
        polars_job(settings, data, sample_size),
    ]


def speed(settings: Settings) -> Report:
    """evtok beside the Polars pipeline."""
    data = payments.generate(settings.cache, settings.events)

    # A sample of every row leaves no room for a difference. These runs also warm the page cache.
    exact = rivals(settings, data, settings.events)
    for job in exact:
        run_once(job)
    check_agreement(exact[0].output, exact[1].output, same_sample=True)

    timed = rivals(settings, data, DEFAULT_SAMPLE_SIZE)
    ours, theirs = measure(timed, settings.runs)
    check_agreement(timed[0].output, timed[1].output, same_sample=False)
    return Report(
        f"{settings.events:,} payments; the outputs agree",
        [ours, theirs],
        [Target("times as fast as Polars", theirs.seconds / ours.seconds, 2, at_most=False)],
    )


def memory(settings: Settings) -> Report:
    """Ten times the events, under --memory 512M."""
    small = payments.generate(settings.cache, settings.events)
    large = payments.generate(settings.cache, 10 * settings.events)
    cap = ["--memory", "512M"]
    jobs = [
        evtok_job(settings, name, data, *flags, sample_size=DEFAULT_SAMPLE_SIZE)
        for name, data, flags in [
            ("small", small, []),
            ("capped", large, cap),
            ("capped-8-threads", large, [*cap, "--threads", "8"]),
        ]
    ]
    base, capped, threaded = measure(jobs, settings.runs)
    check_same_content(jobs[1].output, jobs[2].output)

    targets = []
    for name, run in [("default threads", capped), ("8 threads", threaded)]:
        slowdown = run.seconds / (10 * base.seconds)
        targets.append(Target(f"peak MB, {name}", run.peak_mb, 640, at_most=True))
        targets.append(Target(f"growth in time per event, {name}", slowdown, 1.5, at_most=True))
    title = f"{10 * settings.events:,} payments under a memory cap"
    return Report(title, [base, capped, threaded], targets)
