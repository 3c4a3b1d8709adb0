"""Tokens back to events."""

import math
import random
import warnings
from bisect import bisect_right
from datetime import UTC, datetime
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtok
from evtok.dbtoken import DBTokenizer
from tests.model.stream_facts import histories_of
from tests.stream import cases
from tests.stream.helpers import decoded, frame, row, stream_spec, trained

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")


def fitted(options, name, seed):
    """BPE has no token for an empty text, so there are none."""
    rows = [each for each in cases.Maker(seed).rows(name) if each.get("text_value") != ""]
    source = {"name": name, **cases.SOURCES[name]}
    spec = stream_spec(source | {"data": cases.as_table(rows)}, tokenizer=options)
    spec["normalize"] = False  # Decoding is compared with the texts as they were given.
    return evtok.fit(spec), {name: cases.as_table(rows)}, histories_of(spec, {name: rows})


def assert_close(found, number, record):
    """As close as the record lets it be."""
    if record["type"] == "level":
        assert found == number
    elif record["type"] == "bins":
        assert bisect_right(record["edges"], found) == bisect_right(record["edges"], number)
    else:
        wanted = min(max(number, record["min_threshold"]), record["max_threshold"])
        assert found == pytest.approx(wanted, rel=1e-9, abs=2e-6)


def assert_same_gaps(events, times, learned, limits):
    records = list(learned.time_delta_params.values())
    for (first, second), (start, end) in zip(pairwise(events), pairwise(times), strict=True):
        found = (second["time"] - first["time"]).total_seconds()
        gap = (end - start).total_seconds() if start else 0
        if gap == 0:
            assert found == 0
        else:
            assert_close(found, gap, records[sum(limit < gap for limit in limits)])


@cases.quick(80)
@given(options=cases.OPTIONS, name=cases.one_of("results", "visits"), seed=st.integers(0, 10**6))
def test_decoding_gives_back_what_was_encoded(options, name, seed):
    exact = {"compat": False, "continuous_clip_values": True}
    exact |= {"min_freq": 1, "min_entities": 1, "max_values_per_key": 100}
    options = cases.without_unreached_state(options | exact)
    tokenizer, tables, histories = fitted(options, name, seed)
    learned = DBTokenizer.from_tokenizer(tokenizer)
    rows = tokenizer.encode(tables).to_pylist()
    assert len(rows) == len(histories)
    for each in rows:
        events = tokenizer.decode_events(each["input_ids"], each.get("values")).to_pylist()
        given_ = [(e.time, f) for e in histories[str(each["entity_id"])].events for f in e.facts]
        assert [(e["class"], e["text"], e["word"], e["number"] is None) for e in events] == [
            (fact.kind, fact.text, fact.word, fact.number is None) for _, fact in given_
        ]
        for event, (_, fact) in zip(events, given_, strict=True):
            if fact.number is not None:
                record = learned.numeric_params[fact.kind, fact.text]
                assert_close(event["number"], fact.number, record)
        times = [time for time, _ in given_]
        assert_same_gaps(events, times, learned, options.get("time_scales", []))


@cases.quick(25)
@given(options=cases.OPTIONS, seed=st.integers(0, 10**6))
def test_any_ids_and_values_decode_to_a_valid_table(options, seed):
    tokenizer, tables, _ = fitted(options, "results", seed)
    learned = DBTokenizer.from_tokenizer(tokenizer)
    rng, size = random.Random(seed), learned.vocab_size
    likely = [id_ for ids in tokenizer.encode(tables)["input_ids"].to_pylist() for id_ in ids]
    pools = [likely, likely, range(size), [-1, size, 2**32 + 1, -(2**63), 2**63 - 1]]
    ids = [rng.choice(rng.choice(pools)) for _ in range(2000)]
    values = [rng.choice([0.5, -3, 1e300, math.inf, -math.inf, math.nan]) for _ in ids]

    events = tokenizer.decode_events(ids, values)

    events.validate(full=True)
    opening = ("class", "unknown_class")
    facts, ended = 0, False
    for kind in learned.classify_token_ids(ids):
        ended = (ended or kind == "eos") and kind != "sos" and not learned.compat
        facts += kind.startswith(opening) and not ended
    assert len(events) == facts
    order = [(event["history"], event["time"]) for event in events.to_pylist()]
    assert order == sorted(order)
    assert len(learned.get_numeric_context(ids)) == len(ids)


def test_an_empty_concept_keeps_its_own_numbers():
    data = frame(row("lab", "", 1), row("lab", None, 2))
    found = decoded(trained(data), data)
    assert found.select("text_value", "numeric_value").rows() == [("", 1), (None, 2)]


def test_a_value_on_an_earlier_piece_is_not_the_number_of_the_whole():
    data = frame(*(row("lab", "a", i) for i in range(20)), row("lab", "a/b"))
    options = {"num_type": "continuous", "num_seq": "fused", "concept_splitters": {"lab": "/"}}
    tokenizer = trained(data, **options)
    ids = [tokenizer.vocab[token] for token in ["<|sos|>", "<|lab|>", "a", "b", "<|lab|>", "a"]]
    found = tokenizer.decode_to_dataframe(ids, [0.0] * len(ids))
    assert found.select("text_value", "numeric_value").rows() == [("a/b", None), ("a", 9.5)]


@pytest.mark.parametrize("name", ["normal", "gamma", "minmax"])
@pytest.mark.parametrize("numbers", [(1e160, 1.7e308), (-1.7e308, 1.7e308)])
def test_numbers_too_large_to_fit_are_reported_and_kept(name, numbers):
    data = frame(*(row("lab", "x", number) for number in numbers))
    options = {"num_type": "continuous", "level_threshold": 0, "continuous_clip_values": False}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        tokenizer = trained(data, distributions={name: ["lab"]}, **options)
    overflows = name != "minmax" or numbers[0] < 0
    assert any("could not be computed" in str(each.message) for each in caught) == overflows
    assert decoded(tokenizer, data)["numeric_value"][-1] == pytest.approx(numbers[-1])


def test_a_bin_decodes_as_its_median_or_with_compat_by_its_edges():
    data = frame(*(row("lab", "x", i) for i in range(1, 101)))
    asked = frame(*(row("lab", "x", i) for i in (-5, 3, 60, 1000)))
    medians = decoded(trained(data, n_bins=4, compat=False), asked)
    assert medians["numeric_value"].to_list() == [1, 27, 75, 99]
    middles = decoded(trained(data, n_bins=4), asked)
    assert middles["numeric_value"].to_list() == [2.5, 27, 75, 98.5]


def test_the_clock_stops_at_the_end_of_the_year_9999():
    learned = trained(frame(row("a"), row("a", at=10**6)))
    ids = [learned.vocab[f"<|{name}|>"] for name in ["sos", *["delta_time_0", "Q0"] * 99, "a"]]
    (event,) = learned.tokenizer.decode_events(ids).to_pylist()
    assert event["time"] == datetime.max.replace(tzinfo=UTC)


def test_values_must_match_the_ids():
    tokenizer = trained(frame(row("a"))).tokenizer
    assert len(tokenizer.decode_events([])) == 0
    with pytest.raises(ValueError, match="value"):
        tokenizer.decode_events([0, 1], [0.5])
    with pytest.raises(evtok.SpecError, match="64-bit"):
        tokenizer.decode_events([2**70])
