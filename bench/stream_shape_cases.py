"""The cases that give the stream scheme very many distinct values, and very many columns."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench import payments, shapes
from bench.cap_cases import Shape, case_of
from bench.kvt_cases import evtok_job
from bench.measure import Settings, measure
from bench.report import Report, Target

ROWS_PER_ENTITY = 50
WIDTHS = [100, 4000]
CELLS_PER_EVENT = 4  # How many cells a wide table has for each of --events.


def heads(random: np.random.Generator, rows: int, entities: int) -> dict[str, pa.Array]:
    seconds = 1_700_000_000 + random.integers(0, 10**7, rows)
    ids = random.integers(0, max(1, entities), rows)
    return {"id": pa.array(ids), "time": pa.array(seconds, pa.timestamp("s"))}


def spec_of(data: Path, **source: object) -> shapes.Spec:
    sources = [{"name": "events", "path": str(data), "time": "time", **source}]
    return {"scheme": "stream", "entity": "id", "sources": sources}


def orders(folder: Path, rows: int) -> Path:
    """Nearly every row has a code of its own. One in a hundred has one of a thousand."""

    def tables() -> Iterator[pa.Table]:
        random = np.random.default_rng(5)
        for start in range(0, rows, payments.CHUNK_ROWS):
            numbers = np.arange(start, min(rows, start + payments.CHUNK_ROWS))
            numbers[::100] = random.integers(0, 1000, len(numbers[::100]))
            codes = pc.binary_join_element_wise("ORDER", pa.array(numbers).cast("string"), "//")
            amounts = random.lognormal(3, 1, len(numbers)).round(2)
            columns = heads(random, len(numbers), rows // ROWS_PER_ENTITY)
            yield pa.table({**columns, "code": codes, "amount": amounts})

    return payments.write_once(folder / f"orders-{rows}.parquet", tables())


def category(folder: Path, rows: int) -> shapes.Spec:
    return spec_of(orders(folder, rows), categorical=["code"], numeric=["amount"])


def concept(folder: Path, rows: int) -> shapes.Spec:
    """Each code is a numeric group too."""
    return spec_of(orders(folder, rows), long={"code": "code", "number": "amount"})


def wide(folder: Path, cells: int, width: int) -> shapes.Spec:
    """Half of the columns are numbers, and half are categories of twenty values."""
    rows = max(1, cells // width)
    roles = {
        role: [f"{role}_{i}" for i in range(width // 2)] for role in ("numeric", "categorical")
    }

    def tables() -> Iterator[pa.Table]:
        random = np.random.default_rng(6)
        numbers = {name: random.normal(size=rows).round(2) for name in roles["numeric"]}
        categories = {name: random.integers(0, 20, rows) for name in roles["categorical"]}
        yield pa.table({**heads(random, rows, rows // 10), **numbers, **categories})

    return spec_of(payments.write_once(folder / f"wide-{width}-{rows}.parquet", tables()), **roles)


def widths(settings: Settings) -> Report:
    """The same number of cells in 100 columns and in 4,000."""
    cells, jobs = CELLS_PER_EVENT * settings.events, []
    for width in WIDTHS:
        spec = settings.scratch / f"spec-{width}.yaml"
        spec.write_text(json.dumps(wide(settings.cache, cells, width)))
        jobs.append(replace(evtok_job(settings, f"out-{width}", spec), label=f"{width:,} columns"))
    narrow, broad = runs = measure(jobs, settings.runs)
    target = Target("time, as a multiple", broad.seconds / narrow.seconds, 1.5, at_most=True)
    return Report(f"{cells:,} cells in the stream scheme", runs, [target])


def floors(settings: Settings) -> Report:
    """The payments in the stream scheme, with no privacy floor and with floors of 2 and 11."""
    jobs = []
    no_floor = {"min_freq": 1, "max_values_per_key": 2**63 - 1}
    for floor in [1, 2, 11]:
        spec = shapes.by_merchant(settings.cache, settings.events) | {"scheme": "stream"}
        spec["tokenizer"] = no_floor if floor == 1 else {"min_entities": floor}
        path = settings.scratch / f"spec-{floor}.yaml"
        path.write_text(json.dumps(spec))
        jobs.append(replace(evtok_job(settings, f"out-{floor}", path), label=f"floor {floor}"))
    none, two, eleven = runs = measure(jobs, settings.runs)
    targets = [
        Target("time at 2, as a multiple of none", two.seconds / none.seconds, 1.1, at_most=True),
        Target("time at 11, as a multiple of 2", eleven.seconds / two.seconds, 1.1, at_most=True),
    ]
    return Report(f"{settings.events:,} payments, with amounts by merchant", runs, targets)


CASES = {
    "stream-floor": floors,
    "stream-wide": widths,
    "stream-category": case_of(Shape("A category with a value for each event", category, 2)),
    "stream-concept": case_of(Shape("A concept and a group for each long row", concept, 2)),
}
