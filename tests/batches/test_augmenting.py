"""Crops, windows in proportion, dropped events and padding on the left."""

import collections
import random

import numpy as np
import pytest

import evtok
from tests.batches.data import (
    SCHEMES,
    build,
    day,
    random_events,
    random_people,
    samples_of,
    spec_of,
    stored_rows,
)

SHAPES = [{"batch_size": 6}, {"max_tokens": 600}, {"buckets": "power", "max_tokens": 900}]


def numbered_events(lengths):
    """Event `n` of each history is on day `n`."""
    return [
        {"id": entity, "world": "w", "at": day(n), "kind": "abc"[n % 3], "amount": 1.0, "memo": "q"}
        for entity, length in enumerate(lengths)
        for n in range(length)
    ]


LENGTHS = [1, 2, 7, 20, 40, 200]


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    spec = spec_of("features", numbered_events(LENGTHS), [], format="arrow")
    return build(tmp_path_factory.mktemp("numbered") / "out", spec)


def days_of(batches):
    """Each sample's entity, and the numbers of its events."""
    start = day(0).timestamp()
    return [
        (int(sample["entity"]), [round((time - start) / 86400) for time in sample["timestamps"]])
        for sample in samples_of(batches)
    ]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_crops_of_a_history_are_side_by_side_in_one_batch(dataset_of, scheme, shape):
    batches = dataset_of(scheme).batches(**shape, crops=3, shuffle_groups=2, threads=1)
    for _ in range(2):
        found = [batch["entity_ids"].astype(int).reshape(-1, 3) for batch in batches]
        assert len(found) == len(batches)
        ids = np.concatenate(found)
        assert (ids == ids[:, :1]).all()
        assert sorted(ids[:, 0]) == list(range(60))


@pytest.mark.parametrize(("least", "sizes"), [(None, range(5, 11)), (2, range(2, 11))])
def test_crops_have_every_length_and_place(numbered, least, sizes):
    batches = numbered.batches(crops=300, max_events=10, min_crop_events=least)
    counts, found = batches.counts(), collections.defaultdict(list)
    for entity, days in days_of(batches):
        assert days == list(range(days[0], days[-1] + 1))
        found[LENGTHS[entity]].append(days)
    assert {len(days) for days in found[20]} == set(sizes)
    assert {len(days) for days in found[7]} == set(range(least or 4, 8))
    assert set().union(*found[20]) == set(range(20))
    assert found[1] == [[0]] * 300
    assert counts["cut_events"] == sum(n - len(set().union(*found[n])) for n in LENGTHS)


@pytest.mark.filterwarnings("ignore:the tokenizer was fitted on events after")
def test_crops_as_of_a_time_have_nothing_later(numbered):
    found = days_of(numbered.batches(crops=20, at=day(9)))
    assert len(found) == 20 * len(LENGTHS)
    assert max(days[-1] for _, days in found) == 9


def test_windows_in_proportion_see_all_events_about_as_often(numbered):
    batches, seen = numbered.batches(window="proportional", max_events=10), collections.Counter()
    for _ in range(60):
        found = days_of(batches)
        windows = collections.Counter(entity for entity, _ in found)
        assert [windows[entity] for entity in range(6)] == [1, 1, 1, 2, 4, 20]
        seen.update(number for entity, days in found if entity == 5 for number in days)
    assert len(seen) == 200
    assert 40 < min(seen.values()) <= max(seen.values()) < 75  # 60 * 200 / 209 is expected.


def test_an_event_is_dropped_with_its_chance_but_never_at_an_end(numbered):
    batches, kept = numbered.batches(event_dropout=0.3), []
    for _ in range(10):
        found = dict(days_of(batches))
        assert all((found[i][0], found[i][-1]) == (0, n - 1) for i, n in enumerate(LENGTHS))
        kept.append(tuple(found[5]))
    assert len(set(kept)) == 10
    assert np.mean([len(days) - 2 for days in kept]) / 198 == pytest.approx(0.7, abs=0.03)


STREAMS = [{}, {"num_type": "discrete"}, {"num_type": "discrete", "num_seq": "fused"}]


@pytest.mark.parametrize(
    ("scheme", "tokenizer"), [("kvt", {}), *(("stream", each) for each in STREAMS)], ids=str
)
def test_dropping_events_gives_the_sample_of_data_without_them(tmp_path, scheme, tokenizer):
    draw, people = random.Random(0), random_people(0)
    events = [event | {"at": day(1500 * draw.random())} for event in random_events(0)]

    def spec(rows):
        spec = spec_of(scheme, rows, people, format="arrow", shards=1)
        return spec | {"tokenizer": spec["tokenizer"] | tokenizer}

    whole = build(tmp_path / "whole", spec(events))
    options = {"batch_size": 60, "shuffle": False, "event_timestamps": True}
    (thinned,) = whole.batches(**options, event_dropout=0.5)
    times = set(thinned["event_timestamps"].ravel().tolist())
    kept = [event for event in events if round(event["at"].timestamp() * 1e6) in times]
    assert 0.4 < len(kept) / len(events) < 0.7
    without = build(tmp_path / "without", spec(kept), tokenizer=whole.tokenizer)
    assert samples_of([thinned]) == samples_of(without.batches(**options))


def test_dropping_events_keeps_the_attributes_of_the_others(dataset_of):
    dataset = dataset_of("features")
    rows = {row["entity_id"]: row for row in stored_rows(dataset)}
    for sample in samples_of(dataset.batches(max_tokens=64, event_dropout=0.5)):
        row = rows[sample["entity"]]
        for at, index in enumerate(sample["source_index"]):
            event = row["source_index"].index(index)
            for group in ("float", "categorical"):
                ours = sample[f"{group}_values"][slice(*sample[f"{group}_offsets"][at : at + 2])]
                assert ours == row[f"{group}_values"][slice(*row[f"{group}_offsets"][event:][:2])]
        assert sample["targets"] == [*sample["event_types"][1:], -100]


def test_a_late_window_keeps_its_start_and_its_room_when_events_are_dropped(dataset_of):
    options = {"batch_size": 9, "window": "sliding", "max_length": 60}
    whole, thinned = (
        samples_of(dataset_of("stream").batches(**options, event_dropout=rate)) for rate in (0, 0.5)
    )
    assert whole != thinned
    for before, after in zip(whole, thinned, strict=True):
        assert len(after["input_ids"]) <= len(before["input_ids"])
        unscored = next(at for at, target in enumerate(before["targets"]) if target >= 0)
        assert after["input_ids"][: unscored + 2] == before["input_ids"][: unscored + 2]
        assert after["input_ids"][-2:] == before["input_ids"][-2:]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("scheme", ["stream", "features"])
def test_padding_on_the_left_moves_samples_and_changes_none(dataset_of, scheme, shape):
    right, left = (
        list(dataset_of(scheme).batches(**shape, padding_side=side)) for side in ("right", "left")
    )
    assert samples_of(left) == samples_of(right)
    for before, after in zip(right, left, strict=True):
        assert ((after["segment_ids"] > 0) == (before["segment_ids"] > 0)[:, ::-1]).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"crops": 5, "batch_size": 32}, "multiple of `crops`, such as 35"),
        ({"crops": 2, "window": "latest"}, "leave out `window`"),
        ({"crops": 9, "max_tokens": 8}, "raise `max_tokens`"),
        ({"min_crop_events": 2}, "is for `crops`"),
        ({"crops": 2, "min_crop_events": 9, "max_events": 8}, "above `max_events`"),
        ({"window": "proportional"}, "needs a size"),
        ({"event_dropout": 1}, "from 0 to below 1"),
        ({"event_dropout": float("nan")}, "from 0 to below 1"),
        ({"padding_side": "left"}, "no padding"),
        ({"padding_side": "top"}, "'right' or 'left'"),
    ],
    ids=str,
)
def test_options_that_cannot_be_met_are_refused(dataset_of, options, words):
    with pytest.raises(evtok.SpecError, match=words):
        dataset_of("kvt").batches(**options)
