"""The case that reads the shop log, which is JSON Lines."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from bench import polars_json, shop_log
from bench.measure import BenchError, Job, Settings, measure
from bench.report import Report, Target


def check_summary(summary: str, data: Path) -> None:
    """`summary` is what `evtok summary --json` printed for the data."""
    (source,) = json.loads(summary)["sources"]
    span = [datetime.fromisoformat(source[key]).timestamp() for key in ("min_time", "max_time")]
    ours = [source["rows"], source["entities"], *span]
    events = polars_json.read(data)
    customers, times = events["refs"].struct["customer_id"], events["timestamp"]
    theirs = [events.height, customers.n_unique(), times.min(), times.max()]
    if ours != theirs:
        raise BenchError(f"rows, entities and times differ: evtok has {ours}, Polars {theirs}")


def read(settings: Settings) -> Report:
    """Reading JSON Lines, beside Polars' read_ndjson."""
    data = shop_log.generate(settings.cache, settings.events)
    spec = shop_log.write_spec(settings.scratch / "spec.yaml", data)
    summary: list[str | Path] = [settings.evtok, "summary", spec, "--json"]

    # This run also warms the page cache.
    done = subprocess.run(summary, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BenchError(f"evtok summary failed: {done.stderr.strip()}")
    check_summary(done.stdout, data)

    no_output = settings.scratch / "none"
    peer: list[str | Path] = [sys.executable, "-m", "bench.polars_json", data]
    jobs = [
        Job("evtok summary", summary, no_output),
        Job("Polars read_ndjson", peer, no_output, times_itself=True),
    ]
    ours, theirs = measure(jobs, settings.runs)
    return Report(
        f"{settings.events:,} nested events, {data.stat().st_size / 1e6:,.0f} MB; the counts agree",
        [ours, theirs],
        [Target("times as fast as Polars", theirs.seconds / ours.seconds, 1, at_most=False)],
    )
