"""Builds against the plain model, on generated tables."""

import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.model import stream
from tests.model.stream_facts import histories_of
from tests.stream import cases
from tests.stream.helpers import STATIC, build, stream_spec, with_splits
from tests.support.project import Project

NAMES = st.lists(st.sampled_from(list(cases.SOURCES)), min_size=1, max_size=3, unique=True)


def values_of(events):
    return [math.nan if value is None else value for event in events for _, value in event]


def assert_same_events(found, expected):
    assert [[t for t, _ in event] for event in found] == [[t for t, _ in e] for e in expected]
    assert values_of(found) == pytest.approx(values_of(expected), rel=1e-7, abs=1e-7, nan_ok=True)


@cases.quick(120)
@given(
    options=cases.OPTIONS | cases.WITH_GAP_EDGES,
    names=NAMES.filter(lambda names: names != ["people"]),
    seed=st.integers(0, 10**6),
    zone=cases.one_of("UTC", "America/New_York"),
    threads=cases.one_of(1, 3),
)
def test_a_build_agrees_with_the_model(
    evtok, tmp_path_factory, options, names, seed, zone, threads
):
    project = Project(evtok, tmp_path_factory.mktemp("generated"))
    maker = cases.Maker(seed)
    rows = {name: maker.rows(name) for name in names}
    splits = with_splits(project, train=[1, 2, 3], test=[4, 5])
    spec = stream_spec(*map(cases.source_named, names), tokenizer=options, timezone=zone, **splits)
    spec["normalize"] = False  # The model takes texts as they are given.
    for source in spec["sources"]:
        source["date_at"] = "start"  # And times too.
    histories = histories_of(spec, rows)
    training = [histories[entity] for entity in "123" if entity in histories]
    assume(training)
    model = stream.Tokenizer(spec, training)

    tables = {name: cases.as_table(rows[name]) for name in names}
    dataset = build(project, spec, "--threads", threads, **tables)

    assert sorted(dataset.listed) == sorted(model.listed)
    assert dataset.pieces[256:] == model.bpe.tokens[256:]
    found = dataset.rows()
    assert found.keys() == histories.keys()
    for entity, history in histories.items():
        assert found[entity]["times"] == [event.time or STATIC for event in history.events]
        assert_same_events(dataset.events(found[entity]), model.encode(history))
    project.evtok.run("verify", "out")
