"""The records workload: long rows of patients, in time order, with 2,000 numeric groups."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.payments import CHUNK_ROWS, SPAN, START, cumulative, write_once

CLASSES = ["lab", "vital", "dose", "score"]
PARTS = {"class": "class", "text": "text_value", "number": "numeric_value"}
GROUPS = 2_000
ROWS_PER_PATIENT = 200
ROWS_PER_VISIT = 4
SECOND = 1_000_000


def chunks(rows: int) -> Iterator[pa.Table]:
    """Groups are Zipf-like. One in five has a few levels, and one row in ten has no number."""
    random = np.random.default_rng(0)
    activity = cumulative(random.lognormal(0, 1, max(1, rows // ROWS_PER_PATIENT)))
    popularity = cumulative(1 / np.arange(50.0, GROUPS + 50))
    classes = pa.array([CLASSES[group % len(CLASSES)] for group in range(GROUPS)])
    texts = pa.array([f"test {group} in serum" for group in range(GROUPS)])
    for first in range(0, rows, CHUNK_ROWS):
        count = min(CHUNK_ROWS, rows - first)
        visits = -(-count // ROWS_PER_VISIT)
        earliest, latest = (START + SPAN * row // rows for row in (first, first + count))
        times = np.sort(random.integers(earliest, latest, visits)) // SECOND * SECOND
        patients = np.searchsorted(activity, random.random(visits))
        groups = np.searchsorted(popularity, random.random(count))
        numbers = (random.lognormal(0, 0.5, count) * (1 + groups % 97)).round(2)
        numbers = np.where(groups % 5 == 0, random.integers(0, 5, count), numbers)
        yield pa.table(
            {
                "id": patients.repeat(ROWS_PER_VISIT)[:count],
                "time": times.repeat(ROWS_PER_VISIT)[:count].astype("datetime64[us]"),
                "class": classes.take(groups),
                "text_value": texts.take(groups),
                "numeric_value": pa.array(numbers, mask=random.random(count) < 0.1),
            }
        )


def generate(folder: Path, rows: int) -> Path:
    return write_once(folder / f"records-{rows}.parquet", chunks(rows))


def write_spec(path: Path, data: Path) -> Path:
    source = {"path": str(data), "time": "time", "long": PARTS}
    path.write_text(json.dumps({"scheme": "stream", "entity": "id", "sources": [source]}))
    return path
