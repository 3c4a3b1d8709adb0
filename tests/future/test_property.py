"""Change anything after a cut-off, a label's time or the training period: nothing before it may."""

import json
import random
from datetime import UTC

import pyarrow.parquet as pq
import pytest

import evtok
from tests.batches.data import samples_of
from tests.future.data import (
    SCHEMES,
    as_arrow,
    built,
    day,
    labels_at,
    other_future,
    patients,
    spec_of,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore::evtok.EvtokWarning"),
    pytest.mark.parametrize("scheme", SCHEMES),
    pytest.mark.parametrize("seed", range(4)),
]

LIMITS = [{}, {"min_events": 0}, {"min_events": 4}, {"max_events": 5}]
WINDOWS = [
    {},
    {"max_length": 24},
    {"window": "sliding", "max_length": 30},
    {"window": "random", "max_events": 3},
    {"max_tokens": 64},
]


def two_futures(seed):
    draw = random.Random(seed)
    cut = day(draw.randrange(40, 70), draw.choice([0, 8, 23]))
    tables = patients(seed)
    return cut, tables, other_future(tables, cut, seed)


def samples(dataset, split="train", **options):
    found = samples_of(dataset.batches(split, shuffle=False, **options))
    assert found
    return sorted(found, key=repr)


def stored(dataset, split="train"):
    return [row for path in dataset.files(split) for row in pq.read_table(path).to_pylist()]


def test_fit_until(scheme, seed):
    cut, *futures = two_futures(seed)
    keys = {"splits": {"train": 0.8, "test": 0.2}} | LIMITS[seed]
    first, second = (evtok.fit(spec_of(scheme, each, fit_until=cut, **keys)) for each in futures)
    assert first.to_json() == second.to_json()
    whole = evtok.fit(spec_of(scheme, futures[0], **keys))
    learned = [json.loads(each.to_json()) | {"split_rule": None} for each in (first, whole)]
    assert learned[0] != learned[1]


def test_until(tmp_path, scheme, seed):
    cut, *futures = two_futures(seed)
    first, second = (
        built(tmp_path / str(i), scheme, each, until=cut, **LIMITS[seed])
        for i, each in enumerate(futures)
    )
    assert first.tokenizer.to_json() == second.tokenizer.to_json()
    assert stored(first) == stored(second)
    served = [first.tokenizer.encode(as_arrow(each), until=cut).to_pylist() for each in futures]
    assert served[0] == served[1]


def test_the_training_period(tmp_path, scheme, seed):
    cut, *futures = two_futures(seed)
    splits = {"by": "time", "train": cut, "validation": day(85), "test": None}
    first, second = (
        built(tmp_path / str(i), scheme, each, splits=splits, **LIMITS[seed])
        for i, each in enumerate(futures)
    )
    assert first.tokenizer.to_json() == second.tokenizer.to_json()
    assert stored(first) == stored(second)
    assert stored(first, "test") != stored(second, "test")
    for options in WINDOWS:
        assert samples(first, **options) == samples(second, **options)


def test_a_later_period(tmp_path, scheme, seed):
    cut, *futures = two_futures(seed)
    splits = {"by": "time", "train": day(30), "validation": cut, "test": None}
    first, second = (
        built(tmp_path / str(i), scheme, each, splits=splits, **LIMITS[seed])
        for i, each in enumerate(futures)
    )
    for options in [*WINDOWS, {"labels": labels_at(day(35), cut)}]:
        assert samples(first, "validation", **options) == samples(second, "validation", **options)


def test_the_last_events(tmp_path, scheme, seed):
    tables, draw = patients(seed), random.Random(seed)
    tables["diagnoses"] = []
    changed = tables | {"labs": sorted(tables["labs"], key=lambda row: (row["id"], row["at"]))}
    labs = changed["labs"]
    for i, row in enumerate(labs):
        if i + 2 >= len(labs) or labs[i + 2]["id"] != row["id"]:
            labs[i] = row | {
                "at": day(200 + i),
                "code": "new",
                "value": draw.uniform(99, 999),
                "note": "unheard of",
            }
    splits = {"by": "last", "validation": 1, "test": 1}
    first, second = (
        built(tmp_path / str(i), scheme, each, splits=splits, **LIMITS[seed])
        for i, each in enumerate([tables, changed])
    )
    assert first.tokenizer.to_json() == second.tokenizer.to_json()
    assert stored(first) == stored(second)
    assert stored(first, "validation") != stored(second, "validation")


@pytest.mark.parametrize("min_events", [0, 1])
def test_labels_and_the_cut_off_of_batches(tmp_path, scheme, seed, min_events):
    cut, *futures = two_futures(seed)
    first, second = (
        built(tmp_path / str(i), scheme, each, fit_until=cut, min_events=min_events)
        for i, each in enumerate(futures)
    )
    for options in WINDOWS:
        options = options | {"until": cut.replace(tzinfo=UTC)}
        assert samples(first, **options) == samples(second, **options)
    if min_events > 0:
        return  # An entity whose only events are later is then in just one of the datasets.
    for options in [{}, {"max_length": 24}, {"max_events": 2, "max_milestones": 1}]:
        options = options | {"labels": labels_at(day(20, 8), cut)}
        assert samples(first, **options) == samples(second, **options)
