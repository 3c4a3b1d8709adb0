"""One loader over several datasets."""

import collections
import itertools
import json
import pickle

import numpy as np
import pyarrow as pa
import pytest

import evtok
from tests.batches.data import build, frozen, random_events, random_people, samples_of, spec_of

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")  # Of labels.

SHAPES = [
    {"batch_size": 8},
    {"max_tokens": 400, "batch_size": 2},
    {"buckets": "power", "batch_size": 4},
]


@pytest.fixture(scope="module")
def pair(dataset_of, tmp_path_factory):
    """60 entities, and 20 others with the same tokenizer."""
    first = dataset_of("stream")
    spec = spec_of("stream", random_events(1, 20), random_people(1, 20), shards=3)
    return first, build(tmp_path_factory.mktemp("mix") / "out", spec, tokenizer=first.tokenizer)


def origins(batches):
    return [
        pair
        for batch in batches
        for pair in zip(batch["dataset_index"].tolist(), batch["entity_ids"].tolist(), strict=False)
    ]


@pytest.mark.parametrize("weights", [(3, 1), (0.5, 0.5), (1, 9), (79, 1)])
def test_weights_hold_throughout_and_no_sample_comes_again_before_all_have(pair, weights):
    batches = evtok.mix(zip(pair, weights, strict=True)).batches(batch_size=8, shuffle_groups=2)
    share, seen = weights[1] / sum(weights), []
    for _ in range(4):
        counts, found = batches.counts(), origins(batches)
        second = np.cumsum([index for index, _ in found])
        assert (len(found), len(batches)) == (80, 10)
        assert np.abs(second - share * np.arange(1, 81)).max() < 1.5
        assert counts["samples_by_dataset"] == [80 - second[-1], second[-1]]
        seen += found
    for index, size in enumerate([60, 20]):
        ids = [entity for each, entity in seen if each == index]
        for start in range(0, len(ids), size):
            assert len(set(ids[start : start + size])) == len(ids[start : start + size])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_samples_are_those_of_the_datasets(pair, shape):
    weights = [len(each.batches(**shape | {"batch_size": 1})) for each in pair]
    options = shape | {"max_length": 200, "shuffle_groups": 2}
    batches = evtok.mix(zip(pair, weights, strict=True)).batches(**options)
    counts, found = batches.counts(), list(batches)
    own = [{s["entity"]: s for s in samples_of(each.batches(**options))} for each in pair]
    assert samples_of(found) == [own[index][entity] for index, entity in origins(found)]
    assert (len(found), len(origins(found))) == (counts["batches"], counts["samples"])
    assert all((batch["dataset_index"][~batch["sample_mask"]] == -1).all() for batch in found)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_ranks_take_equal_steps_and_resume_on_other_ranks(pair, shape):
    mix = evtok.mix([(pair[0], 0.3), (pair[1], 0.7)])
    options = shape | {"max_length": 32, "epoch": 1, "shuffle_groups": 2, "threads": 2}
    unbroken = [json.dumps(frozen(batch)) for batch in mix.batches(**options)]
    before = [mix.batches(**options, rank=rank, world_size=3) for rank in range(3)]
    seen = [batch for batches in before for batch in itertools.islice(batches, 1)]
    after = [mix.batches(**options, rank=rank, world_size=2) for rank in range(2)]
    for batches in after:
        batches.load_state_dict(json.loads(json.dumps(before[0].state_dict())))
    first, second = list(pickle.loads(pickle.dumps(after[0]))), list(after[1])
    assert len(first) == len(second)
    found = [json.dumps(frozen(batch)) for batch in seen + first + second if not batch["filler"]]
    assert collections.Counter(found) == collections.Counter(unbroken)
    with pytest.raises(evtok.SpecError, match=r"`weights` was \[0.3, 0.7\]"):
        evtok.mix(zip(pair, (1, 1), strict=True)).batches(**options).load_state_dict(
            before[0].state_dict()
        )


def test_labels_go_to_each_dataset_that_has_their_entity(pair):
    labels = pa.table({"entity_id": [50, 3], "time": ["2030-01-01"] * 2, "label": [7, 8]})
    (batch,) = evtok.mix(zip(pair, (2, 1), strict=True)).batches(labels=labels)
    found = zip(origins([batch]), batch["labels"].tolist(), strict=True)
    assert sorted(found) == [((0, 3), 8), ((0, 50), 7), ((1, 3), 8)]


def test_ids_are_texts_if_any_dataset_has_such(pair, tmp_path):
    events = [event | {"id": f"x{event['id']}"} for event in random_events(1, 3)]
    people = [person | {"id": f"x{person['id']}"} for person in random_people(1, 3)]
    texts = build(tmp_path / "out", spec_of("stream", events, people), tokenizer=pair[0].tokenizer)
    found = origins(evtok.mix([(pair[0], 60), (texts, 3)]).batches())
    assert set(found) == {(0, str(i)) for i in range(60)} | {(1, f"x{i}") for i in range(3)}


def test_the_youngest_tokenizer_serves_its_ancestors_rows(pair, tmp_path):
    events = [event | {"kind": "new"} for event in random_events(1, 20)]
    spec = spec_of("stream", events, random_people(1, 20))
    later = build(tmp_path / "out", spec, tokenizer=evtok.fit(spec, extend=pair[0].tokenizer))
    mix = evtok.mix([(pair[0], 3), (later, 1)])
    assert mix.tokenizer == later.tokenizer != pair[0].tokenizer
    found = list(mix.batches(max_length=32))
    own = [
        {s["entity"]: s for s in samples_of(each.batches(max_length=32))} for each in mix.datasets
    ]
    assert samples_of(found) == [own[index][entity] for index, entity in origins(found)]


def test_what_cannot_be_mixed_is_refused(pair, dataset_of, tmp_path):
    with pytest.raises(evtok.SpecError, match="mean different things"):
        evtok.mix([(pair[0], 1), (dataset_of("kvt"), 1)]).batches()
    with pytest.raises(evtok.SpecError, match="mean different things"):
        _ = evtok.mix([(pair[0], 1), (dataset_of("kvt"), 1)]).tokenizer
    for weight in (0, -1, float("nan"), float("inf")):
        with pytest.raises(evtok.SpecError, match="must be a number above 0"):
            evtok.mix([(pair[0], weight)])
    with pytest.raises(evtok.SpecError, match="at least one"):
        evtok.mix([])
    with pytest.raises(TypeError, match="pairs of a Dataset"):
        evtok.mix(pair)
    with pytest.raises(evtok.SpecError, match="has no sample in this split"):
        list(evtok.mix(zip(pair, (1, 1), strict=True)).batches(entities=[50]))


def visits(out, scheme="kvt", ids=range(40), tokenizer=None, **keys):
    """Each entity, which is also a run, has an event in January, February and March."""
    rows = [{"id": i, "at": f"2024-0{month}-10 12:00", "shop": "a"} for i in ids for month in "123"]
    source = {"name": "visits", "data": pa.Table.from_pylist(rows), "time": "at"}
    if scheme == "features":
        source |= {"run": "id", "attributes": ["shop"]}
        keys["views"] = {"all": {"chunk": 8}}
    else:
        source["categorical"], keys["entity"] = ["shop"], "id"
    return build(out, {"scheme": scheme, "sources": [source], **keys}, tokenizer=tokenizer)


@pytest.mark.parametrize("scheme", ["kvt", "features"])
def test_what_one_dataset_holds_out_is_not_trained_on_from_another(tmp_path, scheme):
    splits = {"train": 0.5, "test": 0.5}
    old = visits(tmp_path / "old", scheme, range(12), splits=splits)

    def mixed(name, ids, **keys):
        return evtok.mix(
            [(visits(tmp_path / name, scheme, ids, old.tokenizer, **keys), 1), (old, 1)]
        )

    unsplit = mixed("unsplit", range(12))
    with pytest.raises(evtok.SpecError, match=r"'test' of '.*old' but in 'train' of '.*unsplit'"):
        unsplit.batches("train")
    assert unsplit.batches("all").counts()["samples"] == 24
    with pytest.raises(evtok.SpecError, match="trained on held-out data"):
        mixed("seed", range(12), splits=splits, seed=1, allow="other_splits").batches("test")
    own = old.batches("train").counts()["samples"]
    assert mixed("alike", range(12), splits=splits).batches("train").counts()["samples"] == 2 * own
    assert mixed("others", range(12, 15)).batches("train").counts()["samples"] == own + 3


def test_one_held_out_entity_is_found_in_any_shard_and_under_either_type_of_id(tmp_path):
    old = visits(tmp_path / "old", splits={"train": 0.7, "test": 0.3}, output={"shards": 6})
    (batch,) = old.batches("test", batch_size=40, shuffle=False)
    held_out = batch["entity_ids"].tolist()
    for entity in held_out[0], held_out[len(held_out) // 2], held_out[-1]:
        new = visits(tmp_path / str(entity), "kvt", [str(entity), "x", "y"], old.tokenizer)
        with pytest.raises(evtok.SpecError, match=f"the entity '{entity}' is in the split 'test'"):
            evtok.mix([(old, 1), (new, 1)]).batches("train")


def test_a_period_that_a_later_dataset_trains_on_is_not_evaluated_on(tmp_path):
    def until(end, name, **keys):
        return visits(tmp_path / name, splits={"by": "time", "train": end, "test": None}, **keys)

    old = until("2024-02-01", "old")
    mix = evtok.mix([(old, 1), (until("2024-03-01", "later", tokenizer=old.tokenizer), 1)])
    assert mix.batches("train").counts()["events"] == 40 + 80
    with pytest.raises(evtok.SpecError, match="starts after 2024-02-01T00:00:00Z"):
        mix.batches("test")
    others = until("2024-03-01", "others", tokenizer=old.tokenizer, ids=range(40, 50))
    alike = until("2024-02-01", "alike", tokenizer=old.tokenizer)
    assert evtok.mix([(old, 1), (others, 1)]).batches("test").counts()["samples"] == 50
    assert evtok.mix([(old, 1), (alike, 1)]).batches("test").counts()["samples"] == 80
