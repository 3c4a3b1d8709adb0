"""What a sample knows at its own time, and the warnings about labels."""

import json
import warnings
from datetime import UTC, datetime

import pyarrow as pa
import pytest

import evtok
from tests.batches.data import samples_of
from tests.future.data import SCHEMES, as_arrow, built, day, labels_at, patients, spec_of
from tests.stream.helpers import BIRTH, PARTS, row, stream_spec, table

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")


def one_patient(**milestones):
    labs = [{"id": 1, "at": day(number, 8), "code": "a"} for number in range(1, 9)]
    return {
        "people": [{"id": 1, "sex": "F", "born": day(-999)} | milestones],
        "labs": labs,
        "diagnoses": [],
    }


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_events": 3},
        {"max_length": 14},
        {"window": "sliding", "max_length": 14},
        {"window": "random", "max_length": 14},
        {"max_tokens": 26},
        {"buckets": "power"},
    ],
    ids=str,
)
def test_a_death_after_the_last_event_is_in_no_window(tmp_path, options):
    dead = built(tmp_path / "dead", "kvt", one_patient(moved=day(4), died=day(9)))
    alive = built(tmp_path / "alive", "kvt", one_patient(moved=day(4)))
    found = samples_of(dead.batches(shuffle=False, **options))
    assert found == samples_of(alive.batches(shuffle=False, **options))
    for sample in found:
        *_, last_day = sample["cal"][-1]
        assert len(sample["lifelong"]) == 1 + (last_day > day(4).day)


def test_a_sample_with_a_later_time_has_it(tmp_path):
    dataset = built(tmp_path / "out", "kvt", one_patient(died=day(9)))
    for at, count in (day(9, 8), 1), (day(10), 2):
        for options in {"until": at}, {"labels": labels_at(at, entities=[1])}:
            (sample,) = samples_of(dataset.batches(**options))
            assert len(sample["lifelong"]) == count


@pytest.mark.parametrize("scheme", SCHEMES)
def test_before_the_first_event_serving_gives_the_profile_as_a_label_does(tmp_path, scheme):
    tables = one_patient(died=day(9))
    dataset = built(tmp_path / "out", scheme, tables)
    (sample,) = samples_of(dataset.batches(labels=labels_at(day(0), entities=[1])))
    (served,) = dataset.tokenizer.encode(as_arrow(tables), until=day(0)).to_pylist()
    if scheme == "kvt":
        assert served["length"] == 0
        assert served["profile_val_ids"] == [
            value for _, value, _ in sample["profile"] + sample["lifelong"]
        ]
    else:
        assert served["input_ids"] == sample["input_ids"]


@pytest.mark.parametrize(
    ("born", "static"), [("1980-01-01", 1900), ("1900-01-01", 1900), ("1899-12-31", 1)]
)
@pytest.mark.parametrize("has_static", [True, False])
def test_no_event_passes_for_static(tmp_path, born, static, has_static):
    rows = [row("sex", "F", at=None)] * has_static + [row(*BIRTH, at=born), row("lab", "hb")]
    spec = stream_spec(
        {"name": "events", "data": table(*rows), "time": "time", "long": PARTS, "static": True}
    )
    dataset = evtok.build(spec, tmp_path / "out")
    dataset.verify()
    shown = [event["time"] and event["time"][:10] for event in dataset.tokens(1)["events"]]
    assert shown == [None] * has_static + [born, "2024-01-02"]
    if has_static:
        assert dataset.history(1)["times"][0][0].as_py() == datetime(static, 1, 1, tzinfo=UTC)


def test_a_birth_at_the_end_of_its_day_gives_no_age_that_morning(tmp_path):
    facts = [(day(0), "MEDS_BIRTH"), (day(0, 9), "LAB"), (day(1, 9), "LAB")]
    data = pa.Table.from_pylist([{"id": 1, "at": at, "code": code} for at, code in facts])
    source = {"data": data, "time": "at", "date_at": "end", "long": {"code": "code"}}
    dataset = evtok.build({"scheme": "stream", "entity": "id", "sources": [source]}, tmp_path / "o")
    aged = [
        event["time"] for event in dataset.tokens(1)["events"] if "<|age_0|>" in event["tokens"]
    ]
    assert aged == ["2024-01-02T09:00:00Z"]

    (batch,) = dataset.batches("train", labels=labels_at(day(0, 12), entities=[1]))
    served = dataset.tokenizer.encode({"events": data}, until=day(0, 12))
    assert batch["input_ids"].tolist() == served["input_ids"].to_pylist()


def warnings_of(dataset, *times, split="train"):
    with warnings.catch_warnings(record=True, action="always") as caught:
        list(dataset.batches(split, labels=labels_at(*times, entities=[1])))
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("saved", [False, True])
def test_labels_before_the_last_fitted_event_get_one_warning(tmp_path, scheme, saved):
    for fit_until, last in (None, 8), (day(5), 4), (day(500), 8):
        dataset = built(tmp_path / str(fit_until), scheme, one_patient(), fit_until=fit_until)
        if saved:
            dataset = built(
                tmp_path / f"{fit_until} saved", scheme, one_patient(), dataset.tokenizer
            )
        for early in day(2), day(last, 7):
            (message,) = warnings_of(dataset, early, early, day(20))
            assert "`fit_until`" in message
        assert warnings_of(dataset, day(last, 8), day(last, 9), day(20)) == []


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("floor", "expected"), [(1, day(41)), (2, day(21)), (3, day(11)), (4, None)]
)
def test_the_last_fitted_day_is_one_that_enough_entities_reach(scheme, floor, expected):
    visits = (1, 30), (2, 20), (1, 40), (3, 10), (2, 5), (1, 35), (3, 1)
    labs = [{"id": entity, "at": day(number, 8), "code": "a"} for entity, number in visits]
    spec = spec_of(scheme, {"people": [], "labs": labs, "diagnoses": []})
    spec["tokenizer"]["min_entities"] = floor
    stored = json.loads(evtok.fit(spec).to_json())
    assert stored.get("fitted_until") == (expected and expected.isoformat() + "Z")


def test_an_entity_that_starts_after_a_split_is_not_said_to_be_absent(tmp_path):
    tables = one_patient()
    tables["people"].append({"id": 2, "sex": "M"})
    tables["labs"].append({"id": 2, "at": day(30, 8), "code": "a"})
    splits = {"by": "time", "train": day(20), "test": None}
    dataset = built(tmp_path / "out", "kvt", tables, splits=splits)
    with pytest.warns(evtok.EvtokWarning) as caught:
        dataset.batches("train", labels=labels_at(day(10), entities=[1, 2]))
    (message,) = (str(warning.message) for warning in caught)
    assert "1 of 2 labels are of entities that have no history by the end of this split" in message
    assert "`min_events: 0`" in message


def test_labels_far_outside_the_data_get_one_too(tmp_path):
    dataset = built(tmp_path / "out", "kvt", one_patient())
    (message,) = warnings_of(dataset, day(20), day(900), day(9000))
    assert "2 of 3 labels lie far outside" in message
    assert "1 of 1 labels lie far outside" in warnings_of(dataset, datetime(1970, 1, 20))[0]


def test_a_split_in_time_needs_no_warning(tmp_path):
    dataset = built(
        tmp_path / "out",
        "kvt",
        patients(0),
        splits={"by": "time", "train": day(50), "test": None},
        min_events=0,
    )
    assert (
        warnings_of(dataset, day(20), day(60))
        == warnings_of(dataset, day(20), day(60), split="test")
        == []
    )
