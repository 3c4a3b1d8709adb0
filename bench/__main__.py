"""Choose cases, run them and print their figures."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import (
    bpe_cases,
    cap_cases,
    cluster_cases,
    fastpragma_cases,
    features_cases,
    generation_cases,
    json_cases,
    kvt_cases,
    loader_cases,
    meds_cases,
    scaling_cases,
    serving_cases,
    shape_cases,
    step_cases,
    stream_cases,
    stream_shape_cases,
    update_cases,
    window_cases,
)
from bench.measure import ROOT, BenchError, Settings
from bench.plot import draw
from bench.report import Report, print_report

CASES: dict[str, Callable[[Settings], Report]] = {
    "kvt-speed": kvt_cases.speed,
    "kvt-arrow": kvt_cases.to_arrow,
    "kvt-csv": kvt_cases.from_csv,
    "kvt-untidy": kvt_cases.untidy,
    "kvt-python": kvt_cases.through_python,
    "kvt-threads": kvt_cases.threads,
    "kvt-floor": kvt_cases.floor,
    "kvt-steps": step_cases.steps,
    "kvt-memory": kvt_cases.memory,
    "kvt-large": kvt_cases.large,
    "kvt-huge": kvt_cases.huge,
    "kvt-shapes": shape_cases.awkward,
    "bpe": bpe_cases.speed,
    "fastpragma": fastpragma_cases.speed,
    "serving": serving_cases.speed,
    "serving-batch": serving_cases.batch,
    "history": serving_cases.history,
    "dbtoken": stream_cases.speed,
    "cocoa": meds_cases.beside_cocoa,
    "stream-memory": stream_cases.memory,
    "generation": generation_cases.speed,
    "features": features_cases.speed,
    "features-memory": features_cases.memory,
    "loader": loader_cases.speed,
    "loader-peer": loader_cases.beside_fastpragma,
    "loader-ranks": scaling_cases.ranks,
    "loader-windows": scaling_cases.long_histories,
    "windows": window_cases.growth,
    "update-kvt": update_cases.kvt,
    "update-stream": update_cases.stream,
    "json-read": json_cases.read,
    "cluster-tasks": cluster_cases.tasks,
    "cluster-spark": cluster_cases.beside_spark_sql,
    **cap_cases.CASES,
    **stream_shape_cases.CASES,
}
ONLY_BY_NAME = {"kvt-huge"}
MEDS_DEMO = ROOT.parent / "shared" / "data" / "mimic-iv-demo-meds"  # Where the tests look too.


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:17}{case.__doc__}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Time evtok against its targets. A miss is marked, and is not a failure.",
        epilog=f"cases:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all but kvt-huge")
    parser.add_argument("--events", type=int, default=5_000_000, help="default: %(default)s")
    parser.add_argument("--runs", type=int, default=3, help="of each command; default: 3")
    parser.add_argument(
        "--no-growth", action="store_true", help="in the cap- cases, leave out ten times the size"
    )
    parser.add_argument("--evtok", type=Path, default=ROOT / "build" / "evtok", help="the command")
    parser.add_argument(
        "--cache", type=Path, default=ROOT / "build" / "bench", help="a folder for generated data"
    )
    parser.add_argument(
        "--meds", type=Path, metavar="FOLDER", help="the MIMIC-IV demo in MEDS, for the case cocoa"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the speeds, as SVG")
    arguments = parser.parse_args()
    for name in arguments.cases:
        if name not in CASES:
            parser.error(f"no case '{name}'; choose from {', '.join(CASES)}")
    if arguments.events < 1 or arguments.runs < 1:
        parser.error("--events and --runs must be at least 1")
    if not arguments.evtok.is_file():
        parser.error(f"{arguments.evtok} is missing; run make")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    evtok, cache = arguments.evtok.resolve(), arguments.cache.resolve()
    cache.mkdir(parents=True, exist_ok=True)
    print(f"{os.cpu_count()} cores; median wall time and highest RSS of {arguments.runs} runs")
    reports = {}
    meds = arguments.meds or (MEDS_DEMO if MEDS_DEMO.is_dir() else None)
    left_out = ONLY_BY_NAME if meds else {*ONLY_BY_NAME, "cocoa"}
    for name in arguments.cases or [name for name in CASES if name not in left_out]:
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            sizes = arguments.events, arguments.runs
            settings = Settings(evtok, cache, Path(scratch), *sizes, not arguments.no_growth, meds)
            try:
                reports[name] = CASES[name](settings)
            except BenchError as error:
                sys.exit(f"bench: {name}: {error}")
        print_report(reports[name])
        if arguments.plot:
            arguments.plot.write_text(draw(reports))


if __name__ == "__main__":
    main()
