"""The cases that build shapes of data which are too large for memory, under a small cap.

To add one, write a function that makes its data and gives its spec, and list it in SHAPES.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bench import shapes
from bench.agree import check_same_content
from bench.kvt_cases import evtok_job
from bench.measure import Job, Settings, measure, run_once
from bench.report import Report, Target
from bench.shape_cases import LINEAR

CAP_MIB = 256
SLACK_MIB = 64  # For the program itself, its stacks and its libraries.


@dataclass(frozen=True)
class Shape:
    title: str
    # Writes data of a size into a folder, unless it is there already, and gives its spec.
    spec: Callable[[Path, int], shapes.Spec]
    share: float = 1  # Its size, as a multiple of --events.


SHAPES: dict[str, Shape] = {
    "cap-payments": Shape("The payments as they are", shapes.usual),
    "cap-category": Shape("A category with a value for each event, in kvt", shapes.receipts, 2),
    "cap-by": Shape("Amounts binned by merchant", shapes.by_merchant),
    "cap-words": Shape("BPE on six random words in each row", shapes.notes, 0.4),
    "cap-features": Shape("One run of features in three views", shapes.one_run),
    "cap-wide": Shape("2,000 columns of Parquet, in kvt", shapes.very_wide),
    "cap-wide-stream": Shape("2,000 columns of Parquet, in stream", shapes.very_wide_stream),
    "cap-splits": Shape("A table of splits", shapes.split_by_table, 4),
}


def build_job(settings: Settings, shape: Shape, size: int, name: str, *flags: str) -> Job:
    spec = settings.scratch / f"spec-{size}.yaml"
    spec.write_text(json.dumps(shape.spec(settings.cache, size)))
    return replace(evtok_job(settings, name, spec, *flags), label=f"{size:,}, {name}")


def under_cap(shape: Shape, settings: Settings) -> Report:
    """Build the shape with the cap and without, and then with the cap at ten times the size."""
    size = max(1, round(shape.share * settings.events))
    cap = ["--memory", f"{CAP_MIB}M"]
    capped = build_job(settings, shape, size, "capped", *cap)
    uncapped = build_job(settings, shape, size, "uncapped")
    small, free = measure([capped, uncapped], settings.runs)
    check_same_content(capped.output, uncapped.output)

    most_mb = round((CAP_MIB + SLACK_MIB) * 2**20 / 1e6)
    runs, targets = [free, small], [Target("peak MB", small.peak_mb, most_mb, at_most=True)]
    if settings.growth:
        shutil.rmtree(uncapped.output)
        large = run_once(build_job(settings, shape, 10 * size, "capped", *cap))
        growth = large.seconds / small.seconds / 10
        runs.append(large)
        targets.append(Target("peak MB at ten times", large.peak_mb, most_mb, at_most=True))
        targets.append(Target("growth in time per event", growth, LINEAR, at_most=True))
    return Report(f"{shape.title}, under --memory {CAP_MIB}M; the outputs are equal", runs, targets)


def case_of(shape: Shape) -> Callable[[Settings], Report]:
    def case(settings: Settings) -> Report:
        return under_cap(shape, settings)

    case.__doc__ = f"{shape.title}, under --memory {CAP_MIB}M."
    return case


CASES = {name: case_of(shape) for name, shape in SHAPES.items()}
