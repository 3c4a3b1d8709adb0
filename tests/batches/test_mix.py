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
