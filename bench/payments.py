"""The payments workload: events in time order, in one Parquet file."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

ENTITY = "account_id"
TIME = "booked_at"
CATEGORIES = {"merchant": 50_000, "category": 300, "country": 20, "channel": 5}
SIGNED = "amount"
NUMERIC = "balance"

EVENTS_PER_ENTITY = 50
MISSING_SHARE = 0.05
CHUNK_ROWS = 1024 * 1024  # pyarrow's default row group, so streaming changes nothing in the file.
START = 1_704_067_200_000_000  # 2024-01-01, in microseconds.
SPAN = 365 * 86_400_000_000


def cumulative(weights: NDArray[np.float64]) -> NDArray[np.float64]:
    sums = np.cumsum(weights)
    return np.asarray(sums / sums[-1])


def draw(random: np.random.Generator, shares: NDArray[np.float64], rows: int) -> NDArray[np.intp]:
    """Indices by their cumulative `shares`. Searching in order keeps millions of them in cache."""
    points = random.random(rows)
    order = np.argsort(points)
    picks = np.empty(rows, dtype=np.intp)
    picks[order] = np.searchsorted(shares, points[order])
    return picks


def chunks(events: int) -> Iterator[pa.Table]:
    random = np.random.default_rng(0)
    activity = cumulative(random.lognormal(0, 1.2, max(1, events // EVENTS_PER_ENTITY)))
    zipf = cumulative(1.0 / np.arange(1.0, CATEGORIES["merchant"] + 1))
    labels = {
        name: pa.array([f"{name}_{i}" for i in range(count)]) for name, count in CATEGORIES.items()
    }
    for first in range(0, events, CHUNK_ROWS):
        rows = min(CHUNK_ROWS, events - first)
        earliest, latest = (START + SPAN * row // events for row in (first, first + rows))
        columns = {
            ENTITY: draw(random, activity, rows),
            TIME: np.sort(random.integers(earliest, latest, rows)).astype("datetime64[us]"),
        }
        for name, count in CATEGORIES.items():
            if name == "merchant":
                picks = draw(random, zipf, rows)
            else:
                picks = random.integers(0, count, rows)
            columns[name] = labels[name].take(picks)
        signs = np.where(random.random(rows) < 0.8, -1.0, 1.0)
        columns[SIGNED] = (signs * random.lognormal(3, 1.3, rows)).round(2)
        columns[NUMERIC] = random.normal(2500, 2000, rows).round(2)
        yield pa.table(columns)


def write_once(path: Path, tables: Iterator[pa.Table]) -> Path:
    """Write the tables to a Parquet file, unless it is there already."""
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    first = next(tables)
    with pq.ParquetWriter(partial, first.schema) as writer, ThreadPoolExecutor(1) as thread:
        writing = thread.submit(writer.write_table, first)
        for table in tables:  # It is made while the one before is written.
            writing.result()
            writing = thread.submit(writer.write_table, table)
        writing.result()
    return partial.rename(path)


def generate(folder: Path, events: int) -> Path:
    return write_once(folder / f"payments-{events}.parquet", chunks(events))


def generate_files(folder: Path, events: int, count: int) -> Path:
    """The same rows in a folder of `count` files, in their order."""
    path = folder / f"payments-{events}-in-{count}"
    if path.exists():
        return path
    partial = path.with_suffix(".partial")
    partial.mkdir(exist_ok=True)
    with pq.ParquetFile(generate(folder, events)) as source:
        for number, batch in enumerate(source.iter_batches(-(-events // count))):
            pq.write_table(pa.table(batch), partial / f"{number:05}.parquet")
    return partial.rename(path)


def untidy_chunks(events: int) -> Iterator[pa.Table]:
    random = np.random.default_rng(1)
    for table in chunks(events):
        rows = len(table)
        ids = pc.utf8_lpad(table[ENTITY].cast(pa.string()), 8, "0")
        columns = {
            ENTITY: pc.binary_join_element_wise("acct", ids, "-"),
            TIME: random.integers(START, START + SPAN, rows).astype("datetime64[us]"),
        }
        for name in [*CATEGORIES, SIGNED, NUMERIC]:
            columns[name] = pc.if_else(random.random(rows) < MISSING_SHARE, None, table[name])
        yield pa.table(columns)


def generate_untidy(folder: Path, events: int) -> Path:
    """The same rows with string ids, times in no order, and missing cells in every field."""
    return write_once(folder / f"payments-untidy-{events}.parquet", untidy_chunks(events))


def generate_csv(folder: Path, events: int) -> Path:
    """The same rows with ISO times, and no quotes."""
    path = folder / f"payments-{events}.csv"
    if path.exists():
        return path
    partial = path.with_suffix(".partial")
    with pq.ParquetFile(generate(folder, events)) as source, partial.open("wb") as file:
        file.write(f"{','.join(source.schema_arrow.names)}\n".encode())
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        for batch in source.iter_batches():
            pyarrow.csv.write_csv(batch, file, options)
    return partial.rename(path)


def spec_for(data: Path, sample_size: int, output_format: str = "parquet") -> dict[str, Any]:
    source = {
        "name": "payments",
        "path": str(data),
        "time": TIME,
        "categorical": list(CATEGORIES),
        "signed": [SIGNED],
        "numeric": [NUMERIC],
    }
    tokenizer = {"sample_size": sample_size}
    spec: dict[str, Any] = {"entity": ENTITY, "sources": [source], "tokenizer": tokenizer}
    if data.suffix == ".csv":
        spec["entity_type"] = "int64"
    if output_format != "parquet":
        spec["output"] = {"format": output_format}
    return spec


def write_spec(path: Path, data: Path, sample_size: int, output_format: str = "parquet") -> Path:
    path.write_text(json.dumps(spec_for(data, sample_size, output_format), indent=2))
    return path
