"""The manifest, the card and the tokenizer's spec name no entity."""

import json
import re

import numpy as np
import pytest

import evtok
from tests.support.project import events, source, spec_of
from tests.support.reader import Reader, hash_of

SHARED = ("manifest.json", "README.md", "tokenizer.json")


def unmix(value):
    """The integer whose hash this is: SplitMix64, backwards."""
    for shift, factor in (31, 0x94D049BB133111EB), (27, 0xBF58476D1CE4E5B9), (30, 1):
        value ^= value >> shift ^ value >> 2 * shift
        value = value * pow(factor, -1, 2**64) % 2**64
    return (value - 0x9E3779B97F4A7C15) % 2**64


def shared_text(dataset):
    return "".join((dataset.folder / name).read_text() for name in SHARED)


def build_ids(project, ids, out="out", **keys):
    spec = spec_of(source("events.parquet", categorical=["x"]), **keys)
    project.write_spec(spec, events=events(id=ids, x=["a"] * len(ids)))
    return project.build(out=out)


def ranges(dataset):
    return [
        (int(group["first_hash"], 16), int(group["last_hash"], 16))
        for shard in dataset.manifest["shards"]
        for group in shard["row_groups"]
    ]


@pytest.mark.parametrize("count", [1, 3, 100, 5000])
def test_no_hash_inverts_to_an_id_and_every_entity_is_found(project, count):
    ids = list(range(10_000, 10_000 + count))
    assert unmix(hash_of("10000")) == 10_000
    dataset = build_ids(project, ids, output={"shards": 16})
    words = re.findall("[0-9a-f]{16}", shared_text(dataset))
    assert len(words) > 3
    assert not {unmix(int(word, 16)) for word in words} & set(ids)

    hashes = [hash_of(str(id_)) for id_ in ids]
    for first, last in ranges(dataset):
        assert sum(first <= value <= last for value in hashes) >= min(count, 16)

    project.evtok.run("verify", "out")
    opened = evtok.open(dataset.folder)
    for id_ in ids[:: 1 + count // 200]:
        assert f"Entity {id_} " in opened.show(id_)
    project.evtok.fails("show", "out", "9999", status=1, naming=["9999"])


def test_where_shards_are_cut_shows_only_steps_that_many_entities_share(project):
    ids = np.random.default_rng(0).choice(10_000, 3000, replace=False)
    found = ranges(build_ids(project, ids, output={"shards": 4}))
    step = 2**64 // 64  # With about 47 entities in each.
    assert len(found) == 4
    assert [(first % step, (last + 1) % step) for first, last in found] == [(0, 0)] * 4


@pytest.mark.parametrize("count", [2, 40])
def test_other_entities_give_the_same_ranges(project, count):
    random = np.random.default_rng(count)
    shards = {"shards": 1}
    one, other = (
        build_ids(project, random.choice(10_000, count, replace=False), name, output=shards)
        for name in ("one", "other")
    )
    assert ranges(one) == ranges(other)


def test_the_longest_and_shortest_history_are_rounded(project):
    dataset = build_ids(project, [1] * 12_345 + [2] * 678 + [3] * 1000)
    lengths = dataset.manifest["splits"]["train"]["lengths"]
    assert (lengths["min"], lengths["max"]) == (670, 13_000)
    project.evtok.run("verify", "out")


def test_verify_finds_shards_out_of_order_within_one_range(project):
    dataset = build_ids(project, list(range(20)), output={"shards": 2})
    shards = dataset.manifest["shards"]
    shards.reverse()
    (dataset.folder / "manifest.json").write_text(json.dumps(dataset.manifest))
    dataset.manifest["checksum"] = Reader(dataset.folder).content_checksum()
    (dataset.folder / "manifest.json").write_text(json.dumps(dataset.manifest))
    project.evtok.fails("verify", "out", status=1, naming=["do not follow", shards[1]["path"]])


IDS = ["P7731", "P9052"]
BY_ID = {"name": "people", "path": "people.csv", "key": {"id": "person"}, "take": "plan"}
LISTED_IDS = {
    "the entity column": {"where": {"id": IDS}},
    "a column made from it": {
        "columns": {"tagged": {"concat": ["x", "id"]}},
        "where": {"tagged": ["a" + id_ for id_ in IDS]},
    },
    "a column that it is made from": {
        "entity": "key",
        "columns": {"key": {"concat": ["x", {"const": "/"}, "id"]}},
        "where": {"id": IDS},
    },
    "a lookup's key": {"lookup": [BY_ID | {"where": {"person": IDS}}]},
    "a column that a lookup takes": {
        "entity": "owner",
        "lookup": [BY_ID | {"take": {"owner": "person"}, "where": {"person": IDS}}],
    },
}


@pytest.mark.parametrize("place", LISTED_IDS)
def test_ids_that_the_spec_lists_are_not_stored(project, place):
    project.write("people.csv", "person,plan\n" + "".join(f"{id_},plus\n" for id_ in IDS))
    keys = LISTED_IDS[place]
    where = keys.get("where", {}) | {"kind": ["kept"]}
    spec = spec_of(source(categorical=["kind"], **keys | {"where": where}))
    project.write_spec(spec, events=events(id=IDS, x=["a", "a"], kind=["kept", "kept"]))
    dataset = project.build()
    assert dataset.manifest["entities"] == 2
    assert not [id_ for id_ in IDS if id_ in shared_text(dataset)]
    stored = json.loads((dataset.folder / "tokenizer.json").read_text())
    assert stored["spec"]["sources"][0]["where"] == {"kind": ["kept"]}


@pytest.mark.parametrize(
    ("floor", "years"), [(1, [1911, 2031]), (2, [1950, 2020]), (3, [1960, 2010])]
)
def test_the_years_are_those_that_the_floor_reaches(project, floor, years):
    spans = [(1911, 2000), (1950, 2031), (1960, 2020), (1970, 2010)]
    times = [f"{year}-06-01 12:00" for span in spans for year in span]
    table = events(id=[1, 1, 2, 2, 3, 3, 4, 4], at=times, x=["a"] * 8)
    spec = spec_of(source(categorical=["x"]), tokenizer={"min_entities": floor})
    project.write_spec(spec, events=table)
    manifest = project.build().manifest
    assert [manifest["first_year"], manifest["last_year"]] == years
