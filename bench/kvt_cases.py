"""The cases that build the payments workload with the kvt scheme."""

import json
import sys
from pathlib import Path

from bench import payments
from bench.agree import check_agreement, check_events, check_same_content, size_of_shards
from bench.measure import Job, Settings, measure, run_once
from bench.report import Report, Target

DEFAULT_SAMPLE_SIZE = 1_000_000


def evtok_job(settings: Settings, name: str, spec: Path, *flags: str) -> Job:
    output = settings.scratch / name
    argv: list[str | Path] = [settings.evtok, "build", spec, "-o", output, *flags]
    return Job(" ".join(["evtok", spec.stem, *flags]), argv, output)


def payments_spec(settings: Settings, events: int) -> Path:
    data = payments.generate(settings.cache, events)
    return payments.write_spec(settings.scratch / f"{data.stem}.yaml", data, DEFAULT_SAMPLE_SIZE)


def rivals(settings: Settings, data: Path, sample_size: int, output_format: str) -> list[Job]:
    spec = settings.scratch / f"{data.stem}.yaml"
    payments.write_spec(spec, data, sample_size, output_format)
    output = settings.scratch / "polars"
    argv: list[str | Path] = [sys.executable, "-m", "bench.polars_kvt", data, output]
    argv += [str(sample_size), output_format]
    return [
        evtok_job(settings, "evtok", spec),
        Job(f"Polars {data.stem}", argv, output, times_itself=True),
    ]


def beside_polars(settings: Settings, data: Path, output_format: str, target: float) -> Report:
    # A sample of every row leaves no room for a difference. These runs also warm the page cache.
    exact = rivals(settings, data, settings.events, output_format)
    for job in exact:
        run_once(job)
    check_agreement(exact[0].output, exact[1].output, same_sample=True)

    timed = rivals(settings, data, DEFAULT_SAMPLE_SIZE, output_format)
    ours, theirs = measure(timed, settings.runs)
    check_agreement(timed[0].output, timed[1].output, same_sample=False)
    forms = f"{data.suffix.removeprefix('.')} to {output_format}"
    return Report(
        f"{settings.events:,} payments, {forms}; the outputs agree",
        [ours, theirs],
        [Target("times as fast as Polars", theirs.seconds / ours.seconds, target, at_most=False)],
    )


def speed(settings: Settings) -> Report:
    """evtok beside the Polars pipeline, from Parquet to Parquet."""
    data = payments.generate(settings.cache, settings.events)
    report = beside_polars(settings, data, "parquet", 3)
    ours, theirs = report.measurements
    sizes = [size_of_shards(settings.scratch / name) for name in ("evtok", "polars")]
    report.targets.append(
        Target("share of its memory", ours.peak_mb / theirs.peak_mb, 0.4, at_most=True)
    )
    report.targets.append(
        Target("share of its files' size", sizes[0] / sizes[1], 1.05, at_most=True)
    )
    return report


def to_arrow(settings: Settings) -> Report:
    """The same, to Arrow IPC."""
    return beside_polars(settings, payments.generate(settings.cache, settings.events), "arrow", 3)


def from_csv(settings: Settings) -> Report:
    """The same, from CSV."""
    data = payments.generate_csv(settings.cache, settings.events)
    return beside_polars(settings, data, "parquet", 6)


def untidy(settings: Settings) -> Report:
    """With splits, missing cells, string ids and times out of order, beside the plain build."""
    spec = payments.spec_for(
        payments.generate_untidy(settings.cache, settings.events), DEFAULT_SAMPLE_SIZE
    )
    spec["splits"] = {"train": 0.8, "validation": 0.1, "test": 0.1}
    path = settings.scratch / "untidy.yaml"
    path.write_text(json.dumps(spec))
    jobs = [
        evtok_job(settings, "plain", payments_spec(settings, settings.events)),
        evtok_job(settings, "untidy", path),
    ]
    plain, run = measure(jobs, settings.runs)
    check_events(jobs[1].output, settings.events)
    return Report(
        f"{settings.events:,} payments, plain and untidy",
        [plain, run],
        [Target("times the plain build's time", run.seconds / plain.seconds, 1.6, at_most=True)],
    )


def through_python(settings: Settings) -> Report:
    """evtok.build beside the native command."""
    spec = payments_spec(settings, settings.events)
    native = evtok_job(settings, "native", spec)
    output = settings.scratch / "python"
    argv: list[str | Path] = [sys.executable, "-m", "bench.python_build", spec, output]
    python = Job("evtok.build", argv, output, times_itself=True)
    start_up = Job("evtok --version", [settings.evtok, "--version"], settings.scratch / "none")
    command, package, idle = measure([native, python, start_up], settings.runs)
    check_same_content(native.output, output)
    share = package.seconds / (command.seconds - idle.seconds)
    return Report(
        f"{settings.events:,} payments, start-up aside; the outputs agree",
        [command, package, idle],
        [Target("time, as a share of the command's", share, 1.15, at_most=True)],
    )


def threads(settings: Settings) -> Report:
    """Two threads beside one."""
    spec = payments_spec(settings, settings.events)
    jobs = [evtok_job(settings, f"on-{count}", spec, "--threads", count) for count in "12"]
    one, two = measure(jobs, settings.runs)
    check_same_content(jobs[0].output, jobs[1].output)
    return Report(
        f"{settings.events:,} payments; the outputs are equal",
        [one, two],
        [Target("times as fast on two threads", one.seconds / two.seconds, 1.7, at_most=False)],
    )


def floor(settings: Settings) -> Report:
    """The privacy floor at 2 and at 11, beside none."""
    spec = payments.spec_for(
        payments.generate(settings.cache, settings.events), DEFAULT_SAMPLE_SIZE
    )
    jobs = []
    for least in (1, 2, 11):
        path = settings.scratch / f"min-entities-{least}.yaml"
        path.write_text(json.dumps(spec | {"tokenizer": {"min_entities": least}}))
        jobs.append(evtok_job(settings, path.stem, path))
    none, two, eleven = measure(jobs, settings.runs)
    targets = [
        Target("time at 2, over that at 1", two.seconds / none.seconds, 1.1, at_most=True),
        Target("time at 11, over that at 2", eleven.seconds / two.seconds, 1.1, at_most=True),
    ]
    return Report(f"{settings.events:,} payments", [none, two, eleven], targets)


def memory(settings: Settings) -> Report:
    """Ten times the events, under --memory 512M."""
    small = payments_spec(settings, settings.events)
    large = payments_spec(settings, 10 * settings.events)
    jobs = [
        evtok_job(settings, "small", small),
        evtok_job(settings, "capped", large, "--memory", "512M"),
        evtok_job(settings, "capped-8-threads", large, "--memory", "512M", "--threads", "8"),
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


def growth_under_1g(settings: Settings, events: int) -> Report:
    """From `events` to ten times as many."""
    jobs = [
        evtok_job(settings, name, payments_spec(settings, times * events), "--memory", "1G")
        for name, times in [("small", 1), ("large", 10)]
    ]
    base, run = measure(jobs, settings.runs)
    check_events(jobs[1].output, 10 * events)
    return Report(
        f"{10 * events:,} payments under a memory cap",
        [base, run],
        [
            Target("peak MB", run.peak_mb, 1150, at_most=True),
            Target("growth in time per event", run.seconds / base.seconds / 10, 1.3, at_most=True),
        ],
    )


def large(settings: Settings) -> Report:
    """Twice and twenty times the events, under --memory 1G."""
    return growth_under_1g(settings, 2 * settings.events)


def huge(settings: Settings) -> Report:
    """Ten and a hundred times the events, under --memory 1G. Only by name: it takes 40 GB."""
    return growth_under_1g(settings, 10 * settings.events)
