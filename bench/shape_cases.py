"""The case that builds awkward shapes of data, each at two sizes."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pyarrow.dataset

from bench import shapes
from bench.agree import check_events
from bench.kvt_cases import evtok_job
from bench.measure import Measurement, Settings, measure
from bench.report import Report, Target

LINEAR = 1.3  # The growth in time per token that still counts as linear.


def time_per_token(
    settings: Settings, label: str, shape: Callable[[Path, int], shapes.Spec], events: int
) -> tuple[Measurement, float]:
    spec = shape(settings.cache, events)
    path = settings.scratch / "spec.yaml"
    path.write_text(json.dumps(spec))
    job = evtok_job(settings, "out", path)
    rows = pyarrow.dataset.dataset(spec["sources"][0]["path"]).count_rows()
    (run,) = measure([replace(job, label=f"{label}, {rows:,} rows")], settings.runs)
    return run, run.seconds / check_events(job.output, rows)


def awkward(settings: Settings) -> Report:
    """Awkward shapes beside the payments workload, and at ten times the size."""
    base, usual = time_per_token(settings, "payments", shapes.usual, settings.events)
    runs, targets = [base], []
    for label, shape in shapes.AWKWARD.items():
        small, each = time_per_token(settings, label, shape, settings.events)
        large, each_large = time_per_token(settings, label, shape, 10 * settings.events)
        runs += [small, large]
        targets.append(Target(f"{label}: time per token", each / usual, 3, at_most=True))
        targets.append(Target(f"{label}: its growth", each_large / each, LINEAR, at_most=True))
    return Report("Awkward shapes; the shards hold every event", runs, targets)
