"""Samples as of a moment: `at`, `entities`, `lag`, the split "all", their times, and closing."""

import functools
import pickle
import warnings
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from tests.batches.data import (
    SCHEMES,
    build,
    day,
    frozen,
    random_events,
    random_people,
    samples_of,
    spec_of,
)

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

EVENTS, PEOPLE = random_events(0), random_people(0)
NO_TIME = -(2**63)
TICK = timedelta(microseconds=1)


def micros(time):
    return round(time.timestamp() * 1e6)


def times_of(entity):
    return sorted(event["at"] for event in EVENTS if event["id"] == entity)


def slots(batches, *names):
    """For each sample, its entity and its entries of those arrays."""
    return [
        (int(entity), *(batch[name][i].item() for name in names))
        for batch in batches
        for i, entity in enumerate(batch["entity_ids"])
    ]


@pytest.fixture(scope="module")
def variant(tmp_path_factory):
    @functools.cache
    def make(scheme, splits=None, **tokenizer):
        spec = spec_of(scheme, EVENTS, PEOPLE, format="arrow")
        spec |= {"splits": dict(splits)} if splits else {}
        if tokenizer:
            spec["tokenizer"] |= tokenizer
        return build(tmp_path_factory.mktemp("variant") / "out", spec)

    return make


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("options", "margin"),
    [
        ({}, timedelta(0)),
        ({"inclusive": False}, TICK),
        ({"lag": "30d"}, timedelta(30)),
        ({"lag": timedelta(30), "inclusive": False}, timedelta(30) + TICK),
    ],
)
def test_a_sample_has_the_events_that_are_known_at_its_time(dataset_of, scheme, options, margin):
    at = times_of(3)[-1] + timedelta(margin.days)  # An event is at the very cut-off.
    known = {entity: [t for t in times_of(entity) if t <= at - margin] for entity in range(60)}
    batches = list(dataset_of(scheme).batches(at=at, event_timestamps=True, **options))
    assert sorted(slots(batches, "prediction_time", "last_event_time")) == [
        (entity, micros(at), micros(times[-1])) for entity, times in known.items() if times
    ]
    for batch in batches:
        assert batch["n_targets"] == 0
        for i, entity in enumerate(batch["entity_ids"]):
            times, stamps = known[int(entity)], batch["event_timestamps"]
            own = stamps[batch["event_user"] == i] if scheme == "kvt" else stamps[i]
            assert set(own.tolist()) - {NO_TIME} == set(map(micros, times))
            assert batch["time_since_last_event"][i] == np.float32((at - times[-1]).total_seconds())


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
@pytest.mark.parametrize(
    "options", [{}, {"max_length": 24}, {"max_tokens": 64, "buckets": "power"}]
)
def test_later_rows_change_nothing(variant, tmp_path, scheme, options):
    whole = variant(scheme, keep_birth=True) if scheme == "stream" else variant(scheme)
    at, known = day(700), day(600)
    people = [p | {"moved": p["moved"] if (p["moved"] or at) < known else None} for p in PEOPLE]
    spec = spec_of(scheme, [e for e in EVENTS if e["at"] < known], people, format="arrow")
    del spec["tokenizer"]
    early = build(tmp_path / "early", spec, tokenizer=whole.tokenizer)
    options = options | {"at": at, "lag": "100d", "inclusive": False, "event_timestamps": True}
    options |= {"shuffle": False, "close": scheme == "stream"}
    assert list(map(frozen, whole.batches(**options))) == list(
        map(frozen, early.batches(**options))
    )


def test_milestones_are_known_by_the_lag_and_measured_to_the_time(dataset_of):
    person = next(person for person in PEOPLE if person["moved"])
    options = {"at": person["moved"] + timedelta(2), "entities": [person["id"]]}
    (now,), (late,) = (
        samples_of(dataset_of("kvt").batches(**options, lag=d)) for d in ("2d", "3d")
    )
    assert now["lifelong_time"][-1] == np.float32(8 * np.log1p(2 * 86400 / 8))
    assert late["lifelong_time"] == now["lifelong_time"][:-1]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_table_gives_the_samples_of_labels(dataset_of, scheme, tmp_path):
    rows = [(entity, day(n)) for entity in (3, 8, 999) for n in (-5, 400, 1600)]
    table = pa.Table.from_pylist(
        [{"entity_id": e, "time": time, "run_id": f"w{e % 5}"} for e, time in rows]
    )
    pq.write_table(table, tmp_path / "asked.parquet")
    dataset = dataset_of(scheme)
    (wanted,) = dataset.batches(labels=table.append_column("label", [[1] * len(rows)]))
    wanted["at_rows"] = wanted.pop("label_rows")
    del wanted["labels"]
    for at in (table, str(tmp_path / "asked.parquet")):
        with pytest.warns(evtok.EvtokWarning) as caught:
            batches = dataset.batches(at=at)
        assert "3 of 9 rows of `at` are of entities that" in str(caught[0].message)
        assert list(map(frozen, batches)) == [frozen(wanted | {"n_targets": 0})]
    assert batches.counts()["asked_with_no_history"] == 9 - len(wanted["entity_ids"])
    assert slots([wanted], "prediction_time") == [
        (rows[row][0], micros(rows[row][1])) for row in wanted["at_rows"]
    ]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_entities_keep_their_own_windows(dataset_of, scheme):
    options = {"window": "sliding", "max_events": 4, "shuffle": False}
    every = samples_of(dataset_of(scheme).batches(**options))
    for given in ([8, 3, 41, 3], np.array([3, 8, 41]), {"id": ["41", "8", "3"]}):
        if scheme == "features" and isinstance(given, dict):
            given = {"entity_id": [3, 8, 41, 4], "run_id": ["w3", "w3", "w1", "w0"]}
        batches = pickle.loads(pickle.dumps(dataset_of(scheme).batches(entities=given, **options)))
        assert samples_of(batches) == [s for s in every if int(s["entity"]) in (3, 8, 41)]
    assert list(dataset_of(scheme).batches(entities=[])) == []


def test_only_a_history_that_is_asked_for_has_a_sample_before_its_first_event(dataset_of):
    assert list(dataset_of("kvt").batches(at=day(-1))) == []
    (batch,) = dataset_of("kvt").batches(at=day(-1), entities=3, batch_size=2, buckets="power")
    assert batch["prediction_time"][:2].tolist() == [micros(day(-1)), NO_TIME]
    assert batch["last_event_time"][:2].tolist() == [NO_TIME, NO_TIME]
    assert frozen(batch)["time_since_last_event"][:2] == [None, 0]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_without_a_cut_off_a_window_is_as_of_its_last_event(dataset_of, scheme):
    batches = dataset_of(scheme).batches(window="sliding", max_events=1)
    assert sorted(
        slots(batches, "prediction_time", "last_event_time", "time_since_last_event")
    ) == [
        (entity, micros(time), micros(time), 0) for entity in range(60) for time in times_of(entity)
    ]


@pytest.mark.parametrize(
    "splits",
    [
        {"train": 0.5, "validation": 0.2, "test": 0.3},
        {"by": "time", "train": day(500), "validation": day(900), "test": None},
        {"by": "last", "validation": 1, "test": 1},
    ],
)
def test_the_split_all_has_every_history_once(variant, splits):
    dataset = variant("kvt", tuple(splits.items()))
    for at in (None, day(700)):
        found = samples_of(dataset.batches("all", at=at))
        wanted = [(e, sum(time <= (at or time) for time in times_of(e))) for e in range(60)]
        assert sorted((s["entity"], len(s["events"])) for s in found) == [w for w in wanted if w[1]]
    if splits.get("by") == "time":
        found = slots(dataset.batches("validation", at=day(700)))
        assert sorted(found) == [(entity,) for entity, count in wanted if count]
    if "by" in splits:
        with pytest.raises(evtok.SpecError, match=r"this split is of the time|the split 'all'"):
            dataset.batches("train", at=day(700))
    else:
        counts = dataset.batches("test", entities=range(61)).counts()
        assert counts["asked_in_other_splits"] == 60 - counts["samples"] > 0
        assert (counts["asked"], counts["asked_with_no_history"]) == (61, 1)


def test_kvt_tells_each_event_s_source(tmp_path):
    sources = [
        {"name": name, "data": {"id": [1, 1], "t": times, name: ["x", "y"]}, "time": "t"}
        | {"categorical": name}
        for name, times in (("a", [day(1), day(4)]), ("b", [day(2), day(3)]))
    ]
    dataset = build(tmp_path / "out", {"entity": "id", "sources": sources})
    assert [b["event_source"].tolist() for b in dataset.batches(max_events=3)] == [[1, 1, 0]]


@pytest.mark.parametrize(
    "tokenizer",
    [{}, {"num_type": "discrete", "num_seq": "fused"}, {"gap_edges": ("1d", "7d", "90d")}],
)
def test_a_sample_closes_as_a_fact_at_its_time_would_start(variant, tokenizer):
    dataset = variant("stream", keep_birth=True, milestone_per_state=None, **tokenizer)
    at, names = day(800), {n: token for token, n in dataset.tokenizer.vocab().items()}
    events = [event for event in EVENTS if event["at"] <= at]
    events += [{"id": entity, "at": at, "kind": "a"} for entity in range(60)]
    tables = {"events": pa.Table.from_pylist(events), "people": pa.Table.from_pylist(PEOPLE)}
    rows = dataset.tokenizer.encode(tables, until=at).to_pylist()
    wanted = {row["entity_id"]: row for row in rows}
    options = {"at": at, "entities": range(60), "targets": "next"}
    open_ended = {s["entity"]: s for s in samples_of(dataset.batches(**options))}
    closed = samples_of(dataset.batches(**options, close=True))
    for sample in closed:
        row, before = wanted[sample["entity"]], open_ended[sample["entity"]]
        assert sample["input_ids"] == row["input_ids"][:-2]  # Less the fact's class and concept.
        if "values" in row:
            assert sample["values"] == frozen({0: np.float32(row["values"][:-2])})[0]
        added = len(sample["input_ids"]) - len(before["input_ids"])
        assert sample["targets"] == before["targets"] + [-100] * added
    assert sum(names[sample["input_ids"][-1]].startswith("<|age_") for sample in closed) > 10

    short = samples_of(dataset.batches(**options, close=True, max_length=24))
    assert max(len(sample["input_ids"]) for sample in short) <= 24
    for sample, full in zip(short, closed, strict=True):
        added = len(full["input_ids"]) - len(open_ended[sample["entity"]]["input_ids"])
        assert sample["input_ids"][::-1][:added] == full["input_ids"][::-1][:added]


@pytest.mark.parametrize("keep_birth", [True, False])
def test_a_birth_row_gives_an_age_once_it_is_known(tmp_path, keep_birth):
    data = {"id": [1, 1, 1], "t": [day(0), day(10), day(20)], "code": ["MEDS_BIRTH", "A", "A"]}
    source = {"data": data, "time": "t", "date_at": "start", "long": {"code": "code"}}
    static = {"data": {"id": [1], "code": ["F"]}, "long": {"code": "code"}}
    spec = {"scheme": "stream", "entity": "id", "sources": [source, static]}
    dataset = build(tmp_path / "out", spec | {"tokenizer": {"keep_birth": keep_birth}})
    dataset.verify()
    names = {number: token for token, number in dataset.tokenizer.vocab().items()}

    def ages(at, close=True, **options):
        (batch,) = dataset.batches(at=at, entities=1, close=close, **options)
        tokens = [names[number] for number in batch["input_ids"][0]]
        return [token for token in tokens if "age" in token], batch["last_event_time"].item()

    assert ages(day(366), "gap") == (["<|age_0|>"], micros(day(20)))
    if not keep_birth:
        with pytest.raises(evtok.SpecError, match="keep_birth"):
            ages(day(366))
        return
    assert ages(day(365)) == (["<|age_0|>"], micros(day(20)))
    assert ages(day(366)) == (["<|age_0|>", "<|age_1|>"], micros(day(20)))
    assert ages(day(1)) == (["<|age_0|>"], NO_TIME)
    assert ages(day(1), lag="2d") == ([], NO_TIME)


def test_a_state_is_of_its_own_moment(dataset_of):
    dataset, options = dataset_of("kvt"), {"at": day(700), "entities": [3, 8]}
    state = dataset.batches(**options).state_dict()
    dataset.batches(**options | {"entities": [8, 3]}).load_state_dict(state)
    for other in ({"at": day(701)}, {"lag": 1}, {"inclusive": False}, {"entities": [3]}):
        with pytest.raises(evtok.SpecError, match="other batches"):
            dataset.batches(**options | other).load_state_dict(state)


def test_a_time_after_the_dataset_s_cut_off_is_warned_of(tmp_path):
    dataset = build(tmp_path / "out", spec_of("kvt", EVENTS, PEOPLE) | {"until": day(700)})
    with pytest.warns(evtok.EvtokWarning, match="the dataset was cut off at"):
        dataset.batches(at=day(702), lag="1d")
    with warnings.catch_warnings(action="error"):
        dataset.batches(at=day(702), lag="2d")


def test_a_null_time_is_not_taken_for_no_cut_off(dataset_of):
    with pytest.raises(TypeError, match="`at` must be a datetime"):
        dataset_of("kvt").batches(at=pa.scalar(None, pa.timestamp("s")))


TABLE = {"entity_id": [3], "time": [day(1)], "label": [1]}


@pytest.mark.parametrize(
    ("scheme", "options", "message"),
    [
        ("kvt", {"at": "yesterday"}, "`at` is 'yesterday', and must be"),
        ("kvt", {"at": ["2024-01-01"]}, "says whose each time is"),
        ("kvt", {"at": pa.array([day(1)])}, "says whose each time is"),
        ("kvt", {"at": 20240101}, "`at` is '20240101'"),
        ("kvt", {"at": day(1), "labels": TABLE}, "only one of `labels` and `at`"),
        ("kvt", {"at": TABLE, "entities": [3]}, "names its own entities"),
        ("kvt", {"at": TABLE, "window": "random", "max_events": 2}, "each row of `at` has one"),
        ("kvt", {"at": {"entity_id": [3]}}, "rows of `at` have no column 'prediction_time'"),
        ("kvt", {"at": day(1), "since": day(2)}, "`since` is after `at`"),
        ("kvt", {"lag": "1d"}, "set `at` or `labels` too"),
        ("kvt", {"at": day(1), "lag": timedelta(-1)}, "`lag` is '-86400"),
        ("kvt", {"inclusive": False}, "no cut-off to exclude"),
        ("kvt", {"entities": [1, "a"]}, "all integers or all strings"),
        ("kvt", {"entities": [1, None]}, "`entities`, row 1"),
        ("kvt", {"at": day(1), "close": True}, "no tokens to `close`"),
        ("stream", {"close": "gap"}, "set `at` or `labels` too"),
        ("stream", {"at": day(1), "close": True}, "keep_birth"),
        ("stream", {"at": day(900), "close": "gap", "max_length": 4}, "needs room for 5 tokens"),
    ],
)
def test_mistakes_are_named(dataset_of, scheme, options, message):
    with pytest.raises(evtok.EvtokError, match=message):
        list(dataset_of(scheme).batches(**options))
