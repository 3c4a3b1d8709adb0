"""The cases that read the payments workload as shuffled batches."""

import json
import sys
from pathlib import Path
from typing import Any

from bench import payments
from bench.fastpragma_cases import PYTHON, install_references
from bench.measure import BenchError, Job, Settings, measure, run_once
from bench.report import Report, Target


def build(settings: Settings, events: int, **output: Any) -> Path:
    out = settings.scratch / "-".join(map(str, ["data", events, *output.values()]))
    path = payments.write_spec(
        settings.scratch / "spec.yaml", payments.generate(settings.cache, events), 1_000_000
    )
    path.write_text(json.dumps(json.loads(path.read_text()) | {"output": output}))
    run_once(Job("build", [settings.evtok, "build", path, "-o", out], out))
    return out


def job(settings: Settings, label: str, kind: str, path: Path) -> Job:
    python, out = PYTHON if kind == "fastpragma" else sys.executable, settings.scratch / label
    return Job(label, [python, "-m", "bench.loader_peer", kind, path, out], out, times_itself=True)


def counts(done: Job) -> dict[str, Any]:
    return dict(json.loads((done.output / "counts.json").read_text()))


def beside_fastpragma(settings: Settings) -> Report:
    """Masked batches beside fastpragma's loader, on a fifth of --events."""
    install_references()
    events = settings.events // 5
    jobs = [
        job(settings, "evtok", "masked", build(settings, events)),
        job(
            settings,
            "fastpragma",
            "fastpragma",
            build(settings, events, layout="long", shards=8),
        ),
    ]
    ours, theirs = measure(jobs, settings.runs)
    seen = [counts(each) for each in jobs]
    # fastpragma lets a long history exceed the budget, where evtok cuts it.
    if (
        seen[0]["samples"] != seen[1]["samples"]
        or not 0.9 < seen[0]["tokens"] / seen[1]["tokens"] <= 1
    ):
        raise BenchError(f"the loaders gave different data: {seen}")
    ratio = seen[0]["tokens"] / ours.seconds / (seen[1]["tokens"] / theirs.seconds)
    return Report(
        f"{events:,} payments from Parquet, shuffled and masked",
        [ours, theirs],
        [Target("times as fast for each token", ratio, 20, at_most=False)],
    )


def speed(settings: Settings) -> Report:
    """Batches from Arrow and Parquet shards, their padding, and memory at ten times --events."""
    arrow, parquet = (
        build(settings, settings.events, format=name) for name in ("arrow", "parquet")
    )
    plain = job(settings, "Arrow", "plain", arrow)
    jobs = [
        plain,
        job(settings, "memcpy of its bytes", "memcpy", plain.output / "counts.json"),
        job(settings, "Arrow, masked", "masked", arrow),
        job(settings, "Arrow, packed to 4,096", "packed", arrow),
        job(settings, "Parquet, masked", "masked", parquet),
        job(settings, "ten times the data", "masked", build(settings, 10 * settings.events)),
    ]
    runs = measure(jobs, settings.runs)
    packed = counts(jobs[3])
    return Report(
        f"{settings.events:,} payments, {counts(plain)['tokens']:,} tokens, shuffled",
        runs,
        [
            Target(
                "share of memcpy's rate", runs[1].seconds / runs[0].seconds, 0.25, at_most=False
            ),
            Target(
                "padding, in percent",
                100 - 100 * packed["tokens"] / packed["batches"] / 4096,
                1,
                at_most=True,
            ),
            Target("memory, end over first quarter", counts(jobs[-1])["growth"], 1.2, at_most=True),
            Target(
                "memory at ten times the data",
                runs[-1].peak_mb / runs[4].peak_mb,
                1.2,
                at_most=True,
            ),
        ],
    )
