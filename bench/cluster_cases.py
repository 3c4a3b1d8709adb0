"""The cases that build the payments workload in tasks."""

import dataclasses
import json
import shutil
import sys
from pathlib import Path

from bench import payments
from bench.agree import check_agreement, check_events, check_same_content
from bench.kvt_cases import DEFAULT_SAMPLE_SIZE, evtok_job, payments_spec
from bench.measure import BenchError, Job, Settings, measure, run_once
from bench.report import Report, Target

TASKS = (16, 128, 1024)
WARM_UP_SHARE = 25


def tasks(settings: Settings, counts: tuple[int, int, int] = TASKS) -> Report:
    """Ten times the events in 16, 128 and 1,024 tasks: CPU, requests and bytes."""
    events, most = 10 * settings.events, counts[-1]
    # With a file and a shard for each, no task of any round is idle.
    spec = payments.spec_for(
        payments.generate_files(settings.cache, events, most), DEFAULT_SAMPLE_SIZE
    )
    path = settings.scratch / "tasks.yaml"
    path.write_text(json.dumps(spec | {"output": {"shards": most}}))

    runs, used, first = [], [], settings.scratch / f"tasks-{counts[0]}"
    for count in counts:
        output = settings.scratch / f"tasks-{count}"
        argv: list[str | Path] = [
            sys.executable,
            "-m",
            "bench.pool_build",
            path,
            output,
            str(count),
        ]
        run = run_once(Job(f"{count} tasks", argv, output))
        check_same_content(first, output)
        if output != first:
            shutil.rmtree(output)
        used.append(own := json.loads(output.with_suffix(".json").read_text()))
        label = (
            f"{count:,} tasks: {own['requests']:,} requests, {own['read'] / 1e6:,.0f} MB read, "
            f"{own['written'] / 1e6:,.0f} MB written"
        )
        runs.append(dataclasses.replace(run, label=label, cpu_seconds=own["cpu"]))
    check_events(first, events)

    def growth(name: str, base: int) -> float:
        return float(used[-1][name] / used[base][name])

    return Report(
        f"{events:,} payments on a process pool; the outputs are equal",
        runs,
        [
            Target(f"CPU at {most:,} tasks, over {counts[0]}", growth("cpu", 0), 2, at_most=True),
            # In proportion to the tasks would be 8, and to their square 64.
            Target(f"requests, over {counts[1]} tasks", growth("requests", 1), 16, at_most=True),
            Target(f"bytes read, over {counts[1]} tasks", growth("read", 1), 8, at_most=True),
        ],
    )


def check_cuts(ours: Path, theirs: Path) -> None:
    """Two samples give other cuts, but none should pass its neighbours."""
    own, other = (json.loads((path / "tokenizer.json").read_text()) for path in (ours, theirs))
    for name, cuts in own["num_bounds"].items():
        found = other["num_bounds"][name]
        if not all(cuts[i - 1] <= found[i] <= cuts[i + 1] for i in range(1, len(cuts) - 1)):
            raise BenchError(f"the cuts of '{name}' differ")


def beside_spark_sql(settings: Settings) -> Report:
    """Four times the events: evtok.spark.build beside PySpark SQL, on the same cores."""
    events = 4 * settings.events
    data = [payments.generate(settings.cache, count) for count in (events, events // WARM_UP_SHARE)]
    jobs = [evtok_job(settings, "local", payments_spec(settings, events))]
    for tool, label in ("evtok", "evtok.spark.build"), ("sql", "PySpark SQL"):
        output = settings.scratch / tool
        argv: list[str | Path] = [sys.executable, "-m", "bench.spark_kvt", tool, *data, output]
        jobs.append(Job(label, [*argv, str(DEFAULT_SAMPLE_SIZE)], output, times_itself=True))
    local, ours, theirs = measure(jobs, settings.runs)
    check_same_content(jobs[0].output, jobs[1].output)
    check_agreement(jobs[1].output, jobs[2].output, same_sample=False)
    check_cuts(jobs[1].output, jobs[2].output)
    return Report(
        f"{events:,} payments; the outputs agree. Memory and CPU leave the JVM out",
        [local, ours, theirs],
        [
            Target("times as fast on Spark", theirs.seconds / ours.seconds, 5, at_most=False),
            Target("times as fast by itself", theirs.seconds / local.seconds, 5, at_most=False),
        ],
    )
