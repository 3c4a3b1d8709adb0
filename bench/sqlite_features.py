"""The retail_events method: Python's json, grouping in SQLite, and pyarrow. One process per core.

Usage: python -m bench.sqlite_features METADATA OUT FILE...
It is given the vocabulary, puts every run in `train`, and prints its seconds.
"""

import gc
import json
import marshal
import multiprocessing
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

VIEWS = {"orders": "refs.order_id", "customers": "refs.customer_id"}
CHUNK = 4096
UNKNOWN = 1

I32, I64, F64 = pa.int32(), pa.int64(), pa.float64()
PER_EVENT = {
    "event_types": I32,
    "timestamps": F64,
    "source_seq": I64,
    "source_index": I64,
    "causation_seq": I64,
}
GROUPS = {
    "reference_offsets": {"reference_codes": I64, "reference_types": I32},
    "categorical_offsets": {"categorical_fields": I32, "categorical_values": I32},
    "integer_offsets": {"integer_fields": I32, "integer_values": I64},
    "float_offsets": {"float_fields": I32, "float_values": F64},
}

Pair = tuple[int, Any]
History = tuple[str, int, list[Any]]


class Encoder:
    """For one run."""

    def __init__(self, metadata: Path) -> None:
        self.types = json.loads((metadata / "event_vocab.json").read_text())
        schema = json.loads((metadata / "feature_schema.json").read_text())
        self.kinds = {
            name.removeprefix("refs."): id for name, id in schema["reference_types"].items()
        }
        self.words, self.categories = schema["categorical_fields"], schema["categories"]
        self.integers, self.floats = schema["integer_fields"], schema["float_fields"]
        self.codes: dict[tuple[int, str], int] = {}

    def add(self, name: str, value: Any, groups: tuple[list[Pair], ...]) -> None:
        if isinstance(value, bool):
            value = "true" if value else "false"
        if isinstance(value, str):
            groups[0].append((self.words[name], self.categories[name].get(value, UNKNOWN)))
        elif isinstance(value, dict):
            for key, part in value.items():
                self.add(f"{name}.{key}", part, groups)
        elif isinstance(value, list):
            for part in value:
                self.add(name, part, groups)
        elif name in self.integers:
            groups[1].append((self.integers[name], value))
        elif value is not None:
            groups[2].append((self.floats[name], float(value)))

    def encode(self, index: int, event: dict[str, Any]) -> tuple[Any, ...]:
        keys = [(self.kinds[kind], value) for kind, value in event["refs"].items()]
        references = [(self.codes.setdefault(key, len(self.codes)), key[0]) for key in keys]
        references.sort(key=itemgetter(1))
        groups: tuple[list[Pair], ...] = [], [], []
        self.add("attrs", event["attrs"], groups)
        for group in groups:
            if len(group) > 1:
                group.sort(key=itemgetter(0))
        cause = event["causation_seq"]
        kind = self.types.get(event["type"], UNKNOWN)
        head = kind, event["timestamp"], event["seq"], index, -1 if cause is None else cause
        return *head, references, *groups


def load(path: Path, encoder: Encoder) -> sqlite3.Connection:
    database = sqlite3.connect(":memory:")
    database.execute("create table events (id integer primary key, time, seq, payload)")
    database.execute("create table members (kind, code, id)")
    anchors = {encoder.kinds[kind.removeprefix("refs.")] for kind in VIEWS.values()}
    members: list[tuple[int, int, int]] = []

    def rows() -> Iterator[tuple[Any, ...]]:
        with path.open(encoding="utf-8") as file:
            for index, line in enumerate(file):
                event = encoder.encode(index, json.loads(line))
                members.extend([(kind, code, index) for code, kind in event[5] if kind in anchors])
                yield index, event[1], event[2], marshal.dumps(event)

    database.executemany("insert into events values (?, ?, ?, ?)", rows())
    database.executemany("insert into members values (?, ?, ?)", members)
    return database


def entity_histories(
    database: sqlite3.Connection, kind: int, names: list[str]
) -> Iterator[History]:
    query = "select code, payload from members join events using (id) where kind = ?"
    found = database.execute(f"{query} order by code, time, seq", [kind])
    for code, rows in groupby(found, itemgetter(0)):
        yield names[code], code, [marshal.loads(row[1]) for row in rows]


def chunks(database: sqlite3.Connection) -> Iterator[History]:
    found = database.execute("select payload from events order by time, seq")
    for number, rows in enumerate(iter(lambda: found.fetchmany(CHUNK), [])):
        yield f"chunk-{number}", -1, [marshal.loads(row[0]) for row in rows]


def lists(ends: Iterable[int], values: Iterable[Any], kind: pa.DataType) -> pa.Array:
    return pa.ListArray.from_arrays(pa.array([0, *ends], I32), pa.array(values, kind))


def table_of(run: str, histories: list[History]) -> pa.Table:
    ids, codes, events = zip(*histories, strict=True)
    lengths = list(map(len, events))
    ends = list(accumulate(lengths))
    parts = list(zip(*chain.from_iterable(events), strict=True))
    columns = {
        "run_id": [run] * len(ids),
        "entity_id": ids,
        "entity_code": codes,
        "length": lengths,
    }
    for (name, kind), values in zip(PER_EVENT.items(), parts, strict=False):
        columns[name] = lists(ends, values, kind)
    for (name, pair), entries in zip(GROUPS.items(), parts[len(PER_EVENT) :], strict=True):
        sizes = list(map(len, entries))
        spans = zip([0, *ends], ends, strict=False)
        offsets = [list(accumulate(sizes[start:end], initial=0)) for start, end in spans]
        columns[name] = pa.array(offsets, pa.list_(I64))
        flat = list(chain.from_iterable(entries))
        for side, (column, kind) in enumerate(pair.items()):
            totals = accumulate(map(itemgetter(-1), offsets))
            columns[column] = lists(totals, list(map(itemgetter(side), flat)), kind)
    return pa.table(columns)


def build_run(metadata: Path, out: Path, ordinal: int, path: Path) -> None:
    encoder = Encoder(metadata)
    database = load(path, encoder)
    names = [value for _, value in encoder.codes]
    views = {"global": chunks(database)}
    for view, kind in VIEWS.items():
        views[view] = entity_histories(database, encoder.kinds[kind.removeprefix("refs.")], names)
    for view, histories in views.items():
        file = out / view / "train" / f"part-{ordinal:04}-0000.parquet"
        file.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table_of(path.stem, list(histories)), file, compression="zstd")

    kinds = {id: f"refs.{name}" for name, id in encoder.kinds.items()}
    lookup = out / "metadata" / "runs" / path.stem / "entity_lookup.jsonl"
    lookup.parent.mkdir(parents=True)
    with lookup.open("w", encoding="utf-8") as lines:
        for code, (id, value) in enumerate(encoder.codes):
            lines.write(json.dumps({"code": code, "kind": kinds[id], "value": value}) + "\n")


def build(metadata: Path, out: Path, paths: Iterable[Path]) -> None:
    ordered = sorted(paths, key=lambda path: path.stem)
    tasks = [(metadata, out, ordinal, path) for ordinal, path in enumerate(ordered)]
    # The collector would walk millions of tuples again and again, and none is in a cycle.
    with multiprocessing.Pool(initializer=gc.disable) as pool:
        pool.starmap(build_run, tasks, chunksize=1)


if __name__ == "__main__":
    start = time.perf_counter()
    build(Path(sys.argv[1]), Path(sys.argv[2]), map(Path, sys.argv[3:]))
    print(time.perf_counter() - start)
