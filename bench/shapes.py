"""The payments workload, bent into shapes that catch a pipeline out. Each gives a spec."""

import binascii
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from bench import payments
from bench.payments import ENTITY, TIME

SAMPLE_SIZE = 1_000_000
WIDE_COLUMNS = 200
VERY_WIDE_COLUMNS = 2000
WIDE_ROW_GROUP = 32_768
TOKENS_PER_PAYMENT = 7
ROWS_PER_FILE = 500  # Which makes 10,000 files of 5 million events.

Spec = dict[str, Any]


def payment_chunks(folder: Path, events: int) -> Iterator[pa.Table]:
    with pq.ParquetFile(payments.generate(folder, events)) as file:
        for group in range(file.num_row_groups):
            yield file.read_row_group(group)


def with_ids(table: pa.Table, ids: NDArray[np.int64] | pa.Array) -> pa.Table:
    return table.set_column(0, ENTITY, pa.array(ids))


def spec_of(folder: Path, name: str, events: int, tables: Iterator[pa.Table]) -> Spec:
    data = payments.write_once(folder / f"{name}-{events}.parquet", tables)
    return payments.spec_for(data, SAMPLE_SIZE)


def usual(folder: Path, events: int) -> Spec:
    return payments.spec_for(payments.generate(folder, events), SAMPLE_SIZE)


def singles(folder: Path, events: int) -> Spec:
    """Every entity has one event."""
    tables = (
        with_ids(table, np.arange(len(table)) + i * payments.CHUNK_ROWS)
        for i, table in enumerate(payment_chunks(folder, events))
    )
    return spec_of(folder, "singles", events, tables)


def giant(folder: Path, events: int) -> Spec:
    """One entity has a tenth of all events."""
    tables = (
        with_ids(table, np.where(np.arange(len(table)) % 10, table[ENTITY].to_numpy(), -1))
        for table in payment_chunks(folder, events)
    )
    return spec_of(folder, "giant", events, tables)


def random_words(rows: int, seed: int) -> pa.Array:
    """Texts of six words, each of 4 to 12 random letters. Hardly any word occurs twice."""
    random = np.random.default_rng(seed)
    ends = np.cumsum(random.integers(5, 14, 6 * rows))  # With a space before each.
    letters = random.integers(ord("a"), ord("z") + 1, ends[-1], np.uint8)
    letters[0] = letters[ends[:-1]] = ord(" ")
    offsets = np.concatenate([[0], ends[5::6]]).astype(np.int32)
    return pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(letters))


def notes(folder: Path, events: int) -> Spec:
    """Each event is a text of random words."""

    def tables() -> Iterator[pa.Table]:
        for first in range(0, events, payments.CHUNK_ROWS):
            rows = np.arange(first, min(first + payments.CHUNK_ROWS, events))
            ids, times = rows // payments.EVENTS_PER_ENTITY, rows + 1_700_000_000
            yield pa.table({ENTITY: ids, TIME: times, "note": random_words(len(rows), first)})

    data = payments.write_once(folder / f"notes-{events}.parquet", tables())
    source = {"path": str(data), "time": TIME, "text": ["note"]}
    return {"entity": ENTITY, "sources": [source]}


def random_uuids(random: np.random.Generator, count: int) -> pa.Array:
    digits = np.frombuffer(binascii.hexlify(random.bytes(16 * count)), np.uint8).reshape(count, 32)
    spelled = np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1)
    return pa.array(spelled.view("S36").ravel()).cast(pa.string())


def uuids(folder: Path, events: int) -> Spec:
    """The ids are UUIDs, and the events are in no order."""

    def tables() -> Iterator[pa.Table]:
        random = np.random.default_rng(1)
        names = random_uuids(random, events // payments.EVENTS_PER_ENTITY + 1)
        for table in payment_chunks(folder, events):
            times = payments.START + random.integers(0, payments.SPAN, len(table))
            scattered = table.set_column(1, TIME, pa.array(times.astype("datetime64[us]")))
            yield with_ids(scattered, names.take(table[ENTITY].to_numpy()))

    return spec_of(folder, "uuids", events, tables())


def wide(folder: Path, events: int, width: int = WIDE_COLUMNS) -> Spec:
    """Half are categories and half are numbers. There are fewer rows, for as many tokens."""
    rows = max(1, events * TOKENS_PER_PAYMENT // width)
    categories = [f"category_{i}" for i in range(width // 2)]
    numbers = [f"number_{i}" for i in range(width // 2)]

    def tables() -> Iterator[pa.Table]:
        random = np.random.default_rng(2)
        labels = pa.array([f"value_{i}" for i in range(300)])
        for chunk in payments.chunks(rows):
            for batch in chunk.select([ENTITY, TIME]).to_batches(WIDE_ROW_GROUP):
                columns = {name: batch[name] for name in (ENTITY, TIME)}
                for category, number in zip(categories, numbers, strict=True):
                    columns[category] = labels.take(random.integers(0, len(labels), len(batch)))
                    columns[number] = random.normal(2500, 2000, len(batch)).round(2)
                yield pa.table(columns)

    spec = spec_of(folder, f"wide-{width}", events, tables())
    spec["sources"][0].update(categorical=categories, numeric=numbers, signed=[])
    return spec


def very_wide(folder: Path, events: int) -> Spec:
    return wide(folder, events, VERY_WIDE_COLUMNS)


def very_wide_stream(folder: Path, events: int) -> Spec:
    """One history must fit the cap, and 1,000 such rows are too many tokens for 256M."""
    return very_wide(folder, events) | {"scheme": "stream", "max_events": 256}


def split_by_table(folder: Path, entities: int) -> Spec:
    """A table gives every entity its split, and a quarter of them have one payment each."""

    def folds() -> Iterator[pa.Table]:
        random = np.random.default_rng(3)
        names = pa.array(["train"] * 8 + ["validation", "test"])
        for first in range(0, entities, payments.CHUNK_ROWS):
            ids = first + random.permutation(min(payments.CHUNK_ROWS, entities - first))
            yield pa.table({ENTITY: ids, "split": names.take(random.integers(0, 10, len(ids)))})

    table = payments.write_once(folder / f"folds-{entities}.parquet", folds())
    return singles(folder, max(1, entities // 4)) | {"splits": {"path": str(table)}}


def one_run(folder: Path, events: int) -> Spec:
    """For the features scheme: payments of an account and a merchant, in three views."""
    source = {
        "name": "payments",
        "path": str(payments.generate(folder, events)),
        "time": TIME,
        "type": "channel",
        "references": [ENTITY, "merchant"],
        "attributes": ["category", "country", payments.SIGNED, payments.NUMERIC],
    }
    views = {"accounts": ENTITY, "merchants": "merchant", "global": {"chunk": 4096}}
    # The busiest merchant has a tenth of all payments, and one history must fit the cap.
    return {"scheme": "features", "sources": [source], "views": views, "max_events": 100_000}


def small_files(folder: Path, events: int) -> Spec:
    """The same rows, in Parquet files of a few hundred each."""
    data = folder / f"files-{events}"
    if not data.exists():
        partial = data.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        with pq.ParquetFile(payments.generate(folder, events)) as file:
            for i, batch in enumerate(file.iter_batches(ROWS_PER_FILE)):
                pq.write_table(pa.table(batch), partial / f"{i:07}.parquet")
        partial.rename(data)
    return payments.spec_for(data, SAMPLE_SIZE)


def receipts(folder: Path, events: int) -> Spec:
    """Nearly every event has a category of its own, as a receipt's number is."""

    def tables() -> Iterator[pa.Table]:
        random = np.random.default_rng(3)
        for i, table in enumerate(payments.chunks(events)):
            numbers = np.arange(len(table)) + i * payments.CHUNK_ROWS
            # One in a thousand is a standing order, so that the vocabulary is not empty.
            numbers[::1000] = random.integers(0, 1000, len(numbers[::1000]))
            labels = pc.binary_join_element_wise("receipt", pa.array(numbers).cast("string"), "-")
            yield table.append_column("receipt", labels)

    spec = spec_of(folder, "receipts", events, tables())
    spec["sources"][0]["categorical"].append("receipt")
    return spec


def by_merchant(folder: Path, events: int) -> Spec:
    """Each merchant's amounts have bins of their own."""
    spec = usual(folder, events)
    spec["sources"][0]["signed"] = [{"column": payments.SIGNED, "by": "merchant"}]
    return spec


AWKWARD: dict[str, Callable[[Path, int], Spec]] = {
    "one event each": singles,
    "one giant": giant,
    "shuffled UUIDs": uuids,
    "200 columns": wide,
    "small files": small_files,
}
