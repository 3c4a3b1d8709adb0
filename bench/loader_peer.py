"""One epoch of a loader, or the copying of as many bytes.

Run as `python -m bench.loader_peer KIND PATH OUT`. It saves what it counted, and prints its
seconds, imports left out.
"""

import json
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

import numpy as np

# fastpragma's defaults.
PRAGMA: dict[str, Any] = {"max_tokens": 12_000, "max_events": 6500, "max_event_tokens": 24}
KINDS: dict[str, dict[str, Any]] = {
    "masked": PRAGMA,
    "packed": {"max_tokens": 4096},
    "plain": {"max_tokens": 65_536, "targets": None},
}


def opener(kind: str, path: Path) -> Callable[[], Iterable[dict[str, Any]]]:
    """Does the imports."""
    if kind != "fastpragma":
        import pyarrow.parquet  # noqa: F401

        import evtok

        return lambda: evtok.open(path).batches(**KINDS[kind])

    from fastpragma.dataloader import Tokenizer, pragma_dl

    def start() -> Any:
        files, tokenizer = sorted(path.rglob("*.parquet")), Tokenizer.load(path / "tokenizer.json")
        # Its forked workers deadlock in Polars, so it runs as it does by default: with none.
        return pragma_dl(files, shuffle=True, tok=tokenizer, mask=True)

    return start


def count(batches: Iterable[dict[str, Any]]) -> dict[str, Any]:
    totals: Counter[str] = Counter()
    peaks = []
    for batch in batches:
        totals["batches"] += 1
        totals["samples"] += len(batch["uids"])
        totals["tokens"] += len(batch["event_tokens"])
        if isinstance(batch["event_tokens"], np.ndarray):
            totals["bytes"] += len(memoryview(cast(bytes, batch["event_tokens"].base)))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return {**totals, "growth": peaks[-1] / peaks[len(peaks) // 4]}


def copy_seconds(size: int) -> float:
    """Between buffers that no cache holds, as none holds the shards."""
    source, target = np.ones(1 << 28, np.uint8), np.ones(1 << 28, np.uint8)
    started = time.perf_counter()
    for done in range(0, size, len(source)):
        part = min(len(source), size - done)
        target[:part] = source[:part]
    return time.perf_counter() - started


if __name__ == "__main__":
    kind, path, out = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if kind == "memcpy":
        print(copy_seconds(json.loads(path.read_text())["bytes"]))
        sys.exit()
    start = opener(kind, path)
    began = time.perf_counter()
    counted = count(start())
    print(time.perf_counter() - began)
    out.mkdir()
    (out / "counts.json").write_text(json.dumps(counted))
