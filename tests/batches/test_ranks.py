"""A rank decodes only its own row groups, and what it counts of the others is enough."""

import itertools
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from tests.batches.data import SCHEMES, build, frozen

ENTITIES = 1500


def spec_of(scheme, lengths, **output):
    draw = np.random.default_rng(0)
    ids = np.repeat(np.arange(len(lengths)), lengths)
    amounts = pa.array(draw.uniform(1, 9, len(ids)), mask=draw.random(len(ids)) < 0.3)
    times = 1_600_000_000 + draw.integers(0, 10**8, len(ids))
    table = pa.table({"id": ids, "at": times, "kind": draw.integers(0, 5, len(ids)), "n": amounts})
    source = {"name": "events", "data": table, "time": "at"}
    if scheme == "features":
        table = table.append_column("world", pa.array(ids % 12))
        source |= {"data": table, "run": "world", "type": "kind", "references": "id"}
        return {"scheme": scheme, "sources": [source], "views": {"people": "id"}, "output": output}
    source |= {"categorical": "kind", "numeric": "n"}
    output = {"shards": 12} | output
    return {"scheme": scheme, "entity": "id", "sources": [source], "output": output}


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    lengths = 1 + np.random.default_rng(1).lognormal(2, 1, ENTITIES).astype(int)
    return {
        scheme: build(tmp_path_factory.mktemp(scheme) / "out", spec_of(scheme, lengths))
        for scheme in SCHEMES
    }


def copy_of(dataset, folder):
    return evtok.open(shutil.copytree(dataset.path, folder / "copy"))


def spoil_events(path):
    """Overwrite the pages of every list, and leave the columns of single values."""
    data, group = bytearray(Path(path).read_bytes()), pq.read_metadata(path).row_group(0)
    for column in map(group.column, range(group.num_columns)):
        if ".list." in column.path_in_schema:
            start = column.dictionary_page_offset or column.data_page_offset
            data[start : start + column.total_compressed_size] = bytes(column.total_compressed_size)
    Path(path).write_bytes(data)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 16},
        {"batch_size": 16, "window": "random", "max_length": 20},
        {"batch_size": 16, "window": "proportional", "max_length": 20},
        {"batch_size": 16, "crops": 2},
        {"max_tokens": 128},
        {"max_tokens": 128, "shuffle": False},
        {"batch_size": 4, "buckets": "power"},
    ],
    ids=str,
)
def test_a_rank_needs_no_event_of_another(datasets, tmp_path, options):
    options = options | {
        "rank": 2,
        "world_size": 6,
        "shuffle_groups": 3 - ("batch_size" in options),
    }
    expected = [frozen(batch) for batch in datasets["kvt"].batches(**options)]
    own = {entity for batch in expected for entity in batch["entity_ids"]}
    copy = copy_of(datasets["kvt"], tmp_path)
    blocks = itertools.count()
    if "max_tokens" in options:  # These blocks are neighbours, and one that it reads is read whole.
        blocks = (number // 3 for number in itertools.count())
    files = dict(zip(copy.files(), blocks, strict=False))
    needed = {
        block
        for path, block in files.items()
        if own & set(pq.read_table(path, columns=["entity_id"])["entity_id"].to_pylist())
    }
    spoiled = [path for path, block in files.items() if block not in needed]
    for path in spoiled:
        spoil_events(path)
    assert len(spoiled) >= 6
    batches = copy.batches(**options)
    assert (len(batches), [frozen(batch) for batch in batches]) == (len(expected), expected)


def random_options(draw):
    length = draw.choice([16, 48, 100, 256])
    shape = draw.choice(
        [
            {"batch_size": 50},
            {"max_tokens": length},
            {"max_tokens": 2 * length, "batch_size": 2},
            {"max_tokens": 4 * length, "buckets": "two_bit"},
        ]
    )
    limits = draw.choice([{}, {"max_length": length // 2}, {"max_events": length // 4}])
    if limits:
        limits["window"] = draw.choice(["latest", "random", "sliding", "proportional"])
    return shape | limits | {"shuffle_groups": draw.choice([2, 6]), "shuffle": draw.random() < 0.8}


def windows_of(batches):
    """Each sample's entity, size and last time."""
    return sorted(
        sample
        for batch in batches
        for sample in zip(
            batch["entity_ids"].tolist(),
            np.diff(batch["cu_seqlens"]).tolist(),
            batch["last_event_time"].tolist(),
            strict=False,
        )
    )


@pytest.fixture(scope="module")
def without_peaks(datasets, tmp_path_factory):
    """The same datasets, whose batches can only be counted by planning them all."""
    copies = {}
    for scheme, dataset in datasets.items():
        path = Path(copy_of(dataset, tmp_path_factory.mktemp(scheme)).path, "manifest.json")
        manifest = json.loads(path.read_text())
        for group in (group for shard in manifest["shards"] for group in shard["row_groups"]):
            del group["event_peak"], group["profile_peak"]
        path.write_text(json.dumps(manifest))
        copies[scheme] = evtok.open(path.parent)
    return copies


@pytest.mark.parametrize("seed", range(18))
def test_counting_from_sizes_loses_no_sample_and_adds_few_batches(datasets, without_peaks, seed):
    options = random_options(random.Random(seed))
    quick, exact = (
        each[SCHEMES[seed % 3]].batches(**options) for each in (datasets, without_peaks)
    )
    found, counts = list(quick), quick.counts()
    assert len(found) == len(quick) == counts["batches"] <= 1.03 * len(exact) + 1
    assert not any(batch["filler"] for batch in found)
    budget = options.get("max_tokens", np.inf)
    assert all(batch["cu_seqlens"][-1] <= budget for batch in found)
    ours, theirs = windows_of(found), windows_of(exact)
    if options.get("window") in ("random", "proportional"):  # A plan may be drawn again.
        ours, theirs = ([sample[0] for sample in each] for each in (ours, theirs))
    assert ours == theirs
    assert len(ours) == counts["samples"]


def test_each_step_mixes_row_groups_and_each_epoch_deals_them_anew(datasets):
    dataset = datasets["kvt"]
    shard_of = {
        entity: number
        for number, path in enumerate(dataset.files())
        for entity in pq.read_table(path, columns=["entity_id"])["entity_id"].to_pylist()
    }
    batches, shares = dataset.batches(batch_size=32, shuffle_groups=3, rank=1, world_size=4), set()
    for _ in range(4):
        shards = [{shard_of[entity] for entity in batch["uids"]} for batch in batches]
        assert min(map(len, shards)) >= 3
        shares.add(frozenset().union(*shards))
    assert len(shares) == 4


@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_long_histories_are_decoded_once_if_they_fit_the_cache(tmp_path, file_format):
    dataset = build(tmp_path / "out", spec_of("stream", [300] * 20, shards=3, format=file_format))
    options = {"batch_size": 4, "window": "random", "max_events": 8}
    expected = [frozen(batch) for batch in dataset.batches(**options, epoch=1)]
    kept = dataset.batches(**options)
    others = [
        dataset.batches(**options, cache=0),
        dataset.batches(**options, cache="1K"),
        dataset.batches(batch_size=4),  # These use all that they decode.
    ]
    for batches in (kept, *others):
        list(batches)
    for path in dataset.files():
        Path(path).unlink()
    assert [frozen(batch) for batch in kept] == expected
    for batches in others:
        with pytest.raises(evtok.DataError, match="is missing"):
            list(batches)
