"""The GPU path beside the CPU and beside PyTorch, in one run. `make bench-gpu` starts it.

It needs only NumPy, pyarrow and PyTorch. Every way's result is checked against the CPU's.
"""

import argparse
import os
import shutil
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

import evtok
from bench import payments, torch_kvt

SAMPLE_SIZE = 1_000_000
FITTED_ROWS = 5_000_000
CORES = len(os.sched_getaffinity(0))

Arrays = dict[str, Any]


def best_of(
    repeats: int, work: Callable[[], Any], check: Callable[[Any], bool], name: str
) -> float:
    """The least seconds of some runs. Making sure of each result, and freeing it, is not timed."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
        if not check(result):
            sys.exit(f"bench: the result of '{name}' differs from the CPU's")
        del result
    print(f"  {name:<52}{min(seconds):8.2f} s")
    return min(seconds)


def judge(name: str, ratio: float, target: float) -> None:
    print(
        f"  {name:<52}{ratio:8.2f} x   target {target:g}: {'met' if ratio >= target else 'MISSED'}"
    )


def to_device(rows: pa.Table, place: str) -> Arrays:
    arrays = {}
    for name in rows.column_names:
        column = rows[name].chunk(0)
        if pa.types.is_list(column.type):
            arrays[f"{name}.offsets"] = column.offsets.to_numpy().astype(np.int64)
            column = column.values
        values = column.to_numpy()
        arrays[name] = values.view(np.int64) if values.dtype.kind == "M" else values
    return {name: torch.from_numpy(values).to(place) for name, values in arrays.items()}


def in_memory(data: Path, repeats: int) -> None:
    table = pq.read_table(data)
    spec = payments.spec_for(data, SAMPLE_SIZE)
    del spec["sources"][0]["path"]
    spec["sources"][0]["data"] = table.slice(0, FITTED_ROWS)
    tokenizer = evtok.fit(spec, progress=False)

    def on_gpu(threads: int, rows: pa.Table = table) -> Arrays:
        arrays = tokenizer.encode(
            {"payments": rows}, threads=threads, device="cuda", keep_on_device=True
        )
        return {name: torch.from_dlpack(array) for name, array in arrays.items()}

    def on_cpu(threads: int) -> Arrays:
        return to_device(tokenizer.encode({"payments": table}, threads=threads), place)

    place = str(on_gpu(1, table.slice(0, 1000))["val_ids"].device)  # This also starts CUDA.
    name = (
        "Thrust's host back end, so no figure is a GPU's"
        if place == "cpu"
        else torch.cuda.get_device_name()
    )
    print(f"{len(table):,} payments; {CORES} cores; {name}")
    print("From a table in memory to tokens on the device, copies included")
    expected = on_cpu(CORES)

    def agrees(arrays: Arrays) -> bool:
        return "val_ids" in arrays and all(
            torch.equal(arrays[key], expected[key]) for key in arrays
        )

    def measure(name: str, work: Callable[[], Arrays]) -> float:
        seconds = best_of(repeats, work, agrees, name)
        torch.cuda.empty_cache()
        return seconds

    two = measure("evtok on the CPU, 2 threads", partial(on_cpu, 2))
    every = measure(f"evtok on the CPU, all {CORES} cores", partial(on_cpu, CORES))
    peer = measure(
        "the same steps in torch",
        partial(torch_kvt.Encoder(tokenizer.to_json(), place).encode, table),
    )
    measure("evtok on the device, 2 threads", partial(on_gpu, 2))
    ours = measure(f"evtok on the device, all {CORES} cores", partial(on_gpu, CORES))
    judge("the device against the CPU on two cores", two / ours, 5)
    judge("the device against the CPU on all cores", every / ours, 1)
    judge("the device against torch", peer / ours, 1)


def from_files(data: Path, out: Path, repeats: int) -> None:
    print("From Parquet to Parquet, fitting included")
    build = partial(evtok.build, payments.spec_for(data, SAMPLE_SIZE), out, progress=False)
    manifests: list[bytes] = []

    def agrees(_: evtok.Dataset) -> bool:
        manifests.append((out / "manifest.json").read_bytes())  # It has every file's checksums.
        shutil.rmtree(out)
        return manifests[-1] == manifests[0]

    shutil.rmtree(out, ignore_errors=True)
    seconds = {
        threads: best_of(
            repeats, partial(build, threads=threads), agrees, f"the CPU, threads={threads}"
        )
        for threads in sorted({1, 4, 16, CORES}, reverse=True)
    }
    on_gpu = partial(build, threads=CORES, device="cuda")
    ours = best_of(repeats, on_gpu, agrees, f"the device, threads={CORES}")
    print(f"  {'the device against the CPU on all cores':<52}{seconds[CORES] / ours:8.2f} x")
    print(f"  {'the CPU on 4 threads against 1':<52}{seconds[1] / seconds[4]:8.2f} x")
    judge("the CPU on 16 threads against 1", seconds[1] / seconds[16], 10)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-gpu ARGS=...", description=__doc__)
    parser.add_argument("--events", type=int, default=100_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--only", choices=["memory", "files"], help="run one of the two parts")
    parser.add_argument("--folder", type=Path, required=True, help="for the data, which is kept")
    given = parser.parse_args()
    warnings.simplefilter("ignore", evtok.EvtokWarning)
    warnings.filterwarnings("ignore", "The given NumPy array is not writable")
    data = payments.generate(given.folder, given.events)
    if given.only != "files":
        in_memory(data, given.repeats)
    if given.only != "memory":
        from_files(data, given.folder / "out", given.repeats)


if __name__ == "__main__":
    main()
