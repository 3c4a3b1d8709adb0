"""Build on a process pool, and count what the driver and all tasks use together.

Run as `python -m bench.pool_build SPEC OUT TASKS`. It writes OUT.json, with the CPU seconds, and
the calls to read() and their bytes as Linux counts them. Imports are left out.
"""

import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import evtok
import evtok._codecs
import evtok._executor
import evtok._parquet
import evtok._storage
import evtok._tables


def used() -> dict[str, float]:
    """By this process, and by its children that have ended."""
    counters = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return {
        "cpu": sum(os.times()[:4]),
        "requests": int(counters["syscr"]),
        "read": int(counters["rchar"]),
        "written": int(counters["wchar"]),
    }


def main(spec: Path, out: Path, tasks: int) -> None:
    before = used()
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        evtok.build(spec, out, executor=pool, tasks=tasks, memory="2G", tmp=out.parent)
    counts = {name: value - before[name] for name, value in used().items()}
    out.with_suffix(".json").write_text(json.dumps(counts))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
