"""One history is picked out of its row group, and is what pyarrow reads there."""

import functools

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from evtok._backend import Backend
from tests.batches.data import build
from tests.model.ids import mix

EVENTS = 90_000  # So that the longer columns have several pages.


@functools.cache
def events_of(entities):
    """Columns that get each of the writer's encodings."""
    random = np.random.default_rng(0)
    return {
        "id": random.integers(0, entities, EVENTS),
        "at": random.integers(1_600_000_000 * 10**6, 1_700_000_000 * 10**6, EVENTS).astype(
            "M8[us]"
        ),
        "kind": random.integers(0, 700, EVENTS),
        "amount": np.where(random.random(EVENTS) < 0.3, np.nan, random.normal(size=EVENTS)),
    }


@pytest.mark.parametrize(
    ("entities", "keys"),
    [
        (900, {}),
        (10**6, {"entity_type": "string", "splits": {"train": 0.9, "test": 0.1}}),
        (900, {"scheme": "stream", "tokenizer": {"num_type": "continuous"}}),
        (900, {"output": {"format": "arrow"}}),
    ],
)
def test_a_picked_row_is_the_stored_one(tmp_path, monkeypatch, entities, keys):
    events = {"data": events_of(entities), "time": "at", "categorical": "kind", "numeric": "amount"}
    people = {
        "data": {"id": [1, 2, -1], "plan": list("aab")},
        "profile": True,
        "categorical": "plan",
    }
    spec = {"entity": "id", "min_events": 0, "sources": [people, events]} | keys
    dataset = build(tmp_path / "out", spec)
    read = (lambda path: pa.ipc.open_file(path).read_all()) if "output" in keys else pq.read_table
    stored = pa.concat_tables(map(read, dataset.files()))
    # With no way to decode a row group, it can only have been picked.
    monkeypatch.delattr(Backend, "open_table")

    special = np.isin(stored["entity_id"].cast(pa.int64()), [1, -1])
    rows = {*np.linspace(0, len(stored) - 1, 60, dtype=int), *np.flatnonzero(special)}
    for row in rows:
        found, wanted = dataset.history(stored["entity_id"][row]), stored.slice(row, 1)
        assert repr(found.to_pylist()) == repr(wanted.to_pylist())  # NaN equals itself as text.
    with pytest.raises(evtok.MissingEntityError):
        dataset.history(-2)


def test_ids_whose_hashes_crowd_together_are_found(tmp_path):
    """The search starts where evenly spread hashes would put an entity."""
    ids = [number for number in range(12_000) if mix(number) >> 61 == 3 or number % 100 == 0]
    events = {"data": {"id": ids, "at": ["2024-01-01"] * len(ids), "kind": ids}, "time": "at"}
    dataset = build(
        tmp_path / "out", {"entity": "id", "sources": [events | {"categorical": "kind"}]}
    )
    assert [dataset.history(n)["entity_id"][0].as_py() for n in ids[::25]] == ids[::25]


def test_damage_to_another_row_is_found(tmp_path):
    events = {"data": events_of(900), "time": "at", "categorical": "kind"}
    dataset = build(tmp_path / "out", {"entity": "id", "sources": [events]})
    (path,) = dataset.files()
    assert pq.read_metadata(path).row_group(0).column(3).has_offset_index
    with open(path, "r+b") as file:
        file.seek(100_000)
        file.write(b"damage")
    with pytest.raises(evtok.DataError, match="a row group's checksum"):
        dataset.history(5)
