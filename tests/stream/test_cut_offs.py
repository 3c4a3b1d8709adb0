"""A history that was cut off has not ended, in serving, in a dataset and in a labelled batch."""

import json
from datetime import UTC, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import evtok
from tests.stream.helpers import BIRTH, PARTS, START, row, stream_spec, table
from tests.support.command import ROOT

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

CUT = START + timedelta(hours=5)
EVENTS = table(
    row("sex", "F", at=None),
    row(*BIRTH, at="1980-01-01"),
    *(row("lab", "hb", hour % 5, at=hour) for hour in range(12)),  # It goes on after the cut-off.
    *(row("lab", "hb", hour, at=hour, id=2) for hour in range(3)),  # It has nothing after it.
    row("sex", "M", at=None, id=3),  # It has no timed event.
    row("sex", "M", at=None, id=4),
    row(*BIRTH, at="1990-01-01", id=4),  # Its last event has no token.
)
SPEC = stream_spec(
    {"name": "events", "data": EVENTS, "time": "time", "long": PARTS, "static": True}
)


def id_of(tokenizer, spelling):
    return [each["token"] for each in json.loads(tokenizer.to_json())["tokens"]].index(spelling)


def served(tokenizer, events, **options):
    rows = tokenizer.encode({"events": events}, **options)
    return dict(zip(rows["entity_id"].to_pylist(), rows["input_ids"].to_pylist(), strict=True))


def stored(dataset, entity):
    return dataset.history(entity)["input_ids"][0].as_py()


def samples(dataset, **options):
    batches = dataset.batches("train", batch_size=1, shuffle=False, **options)
    found = [(int(each["entity_ids"][0]), each["input_ids"][0].tolist()) for each in batches]
    assert sum(len(ids) for _, ids in found) <= batches.counts()["tokens"]
    return found


@pytest.mark.parametrize("options", [{}, {"compat": True}, {"num_type": "continuous"}], ids=str)
def test_every_way_to_cut_a_history_off_gives_the_same_tokens(tmp_path, options):
    spec = SPEC | {"tokenizer": options}
    whole = evtok.build(spec, tmp_path / "whole")
    tokenizer, eos = whole.tokenizer, id_of(whole.tokenizer, "<|eos|>")
    known = EVENTS.filter(pc.fill_null(pc.less_equal(EVENTS["time"], CUT), True))
    ended = served(tokenizer, known)
    assert [ids[-1] for ids in ended.values()] == [eos] * 4
    expected = {entity: ids[:-1] for entity, ids in ended.items()}

    assert served(tokenizer, EVENTS, until=CUT) == expected
    assert served(tokenizer, EVENTS, until=CUT, threads=2) == expected
    assert served(tokenizer, known, until=CUT) == expected
    labels = pa.table(
        {"entity_id": [1, 2, 3, 4], "time": [CUT.replace(tzinfo=UTC)] * 4, "label": [0] * 4}
    )
    assert dict(samples(whole, labels=labels)) == expected
    assert dict(samples(whole, until=CUT)) == expected

    cut = evtok.build(spec | {"until": CUT.isoformat()}, tmp_path / "cut", tokenizer=tokenizer)
    cut.verify()
    assert {id_: stored(cut, id_) for id_ in expected} == expected
    assert dict(samples(cut)) == dict(samples(cut, labels=labels)) == expected
    assert cut.batches("train").counts()["tokens"] == sum(map(len, expected.values()))
    windows = {"window": "sliding", "max_events": 2}
    assert samples(cut, **windows) == samples(whole, until=CUT, **windows)


def test_a_tokenizer_of_format_1_ends_a_history_as_it_always_did(tmp_path):
    old = evtok.Tokenizer.load(ROOT / "tests" / "golden" / "stream-continuous")
    spec = SPEC | {"until": CUT.isoformat()}
    dataset = evtok.build(spec, tmp_path / "out", tokenizer=old)
    for entity, ids in samples(dataset):
        assert ids == stored(dataset, entity)
        assert dataset.tokens(entity)["events"][-1]["tokens"][-1] == "<|eos|>"
