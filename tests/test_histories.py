"""Which rows make up a history, in what order, and what becomes of the others."""

import random

import pyarrow as pa
import pytest

from tests.model.cells import time_of
from tests.support.command import assert_mentions
from tests.support.project import SECOND, T0, events, profile_source, source, spec_of

KEEP_ALL = {"min_freq": 1}


def test_ties_keep_the_order_of_sources_and_then_of_rows(project):
    spec = spec_of(
        source("z.csv", name="first", categorical=["item"]),
        source("a.csv", name="second", categorical=["item"]),
        tokenizer=KEEP_ALL,
    )
    dataset = project.build_and_compare(
        spec,
        first=events(at=[T0] * 3, item=[9, 2, 5]),
        second=events(at=[T0, T0 - 1], item=[1, 7]),
    )
    assert dataset.values("item") == ["7", "9", "2", "5", "1"]
    assert dataset.row(1)["sources"] == [1, 0, 0, 0, 1]
    assert dataset.row(1)["event_offsets"] == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("spread", [2, 10, 1000])
@pytest.mark.parametrize("entity", [7, "seven"])
def test_events_are_ordered_however_far_they_are_from_their_places(project, spread, entity):
    rng = random.Random(spread)
    times = [T0 + i // 2 + rng.randrange(spread) for i in range(300)]
    table = events(id=[entity] * len(times), at=times, row=range(len(times)))
    project.write_spec(spec_of(source(categorical=["row"]), tokenizer=KEEP_ALL), events=table)
    expected = sorted(range(len(times)), key=times.__getitem__)
    assert project.build().values("row", str(entity)) == list(map(str, expected))


def test_each_history_holds_its_own_events(project):
    spec = spec_of(source(categorical=["x"]), tokenizer=KEEP_ALL)
    dataset = project.build_and_compare(spec, events=events(id=[1, 2, 1, 2], x=list("prqs")))
    assert [dataset.values("x", entity) for entity in (1, 2)] == [["p", "q"], ["r", "s"]]


def test_ids_compare_as_text(project):
    spec = spec_of(
        source("typed.parquet", name="typed", categorical=["x"]), source(categorical=["x"])
    )
    dataset = project.build_and_compare(
        spec,
        typed=events(id=[7, 2**53, 2**53 + 1], x=["a"] * 3),
        events=events(id=["7", "7.0", "007", "9007199254740993"], x=["a"] * 4),
    )
    lengths = {row["entity_id"]: row["length"] for row in dataset.rows()}
    assert lengths == {"7": 3, "007": 1, "9007199254740992": 1, "9007199254740993": 2}
    assert dataset.manifest["entity_type"] == "string"


def test_an_id_that_is_no_int64_is_refused_where_the_spec_asks_for_one(project):
    spec = spec_of(source(categorical=["x"]), entity_type="int64")
    project.write_spec(spec, events=events(id=["1", "A-17"], x=["a", "a"]))
    project.build_fails(status=1, naming=["events.csv", "A-17"])


@pytest.mark.parametrize("path", ["events.csv", "events.parquet"])
def test_rows_without_entity_or_time_are_counted_and_warned_about(project, path):
    table = events(id=[1] * 4 + [None] * 17, at=[T0, None] * 10 + [T0], x=["a"] * 21)
    dataset = project.build_and_compare(spec_of(source(path, categorical=["x"])), events=table)
    assert dataset.account("events")["left_out"] == {"no_entity": 17, "no_time": 2}
    assert dataset.row(1)["times"] == [T0 * SECOND] * 2
    warnings = project.evtok.run("build", "spec.yaml", "-o", "again").stderr
    assert_mentions(warnings, "warning", "events", 17, 2)


def test_a_bad_number_is_warned_about_with_its_first_example(project):
    project.write_spec(spec_of(source(numeric=["dose"])), events=events(dose=["1", "1-2", "lots"]))
    warnings = project.evtok.run("build", "spec.yaml", "-o", "out").stderr
    assert_mentions(warnings, "warning", "dose", "1-2")
    assert "lots" not in warnings


def test_until_is_inclusive_and_keeps_the_future_out(project):
    until, later = "2024-06-01T00:00:00", "2024-06-01T00:00:00.000001"
    spec = spec_of(
        profile_source(milestones=["opened", "closed"], date_at="start"),
        source(categorical=["x"]),
        until=until,
        tokenizer=KEEP_ALL,
    )
    dataset = project.build_and_compare(
        spec,
        people=pa.table({"id": [1], "opened": [until], "closed": [later]}),
        events=events(at=[until, later], x=["past", "future"]),
    )
    assert dataset.values("x") == ["past"]
    assert "future" not in dataset.tokenizer["values"]
    assert dataset.profile(1) == [("lifelong", "opened")]
    assert dataset.account("events")["left_out"] == {"after_until": 1}
    assert dataset.account("people")["cells"] == {"closed": {"after_until": 1}}
    assert time_of(dataset.manifest["until"]) == time_of(until)


def test_events_after_fit_until_are_encoded_but_not_fitted_on(project):
    spec = spec_of(source(categorical=["x"]), fit_until="2024-06-02", tokenizer=KEEP_ALL)
    table = events(at=["2024-06-01", "2024-06-02", "2024-06-03"], x=["old", "new", "old"])
    dataset = project.build_and_compare(spec, events=table)
    assert dataset.values("x") == ["old", "[UNK]", "old"]


def test_max_events_keeps_the_latest(project):
    spec = spec_of(source(categorical=["x"]), max_events=1, tokenizer=KEEP_ALL)
    dataset = project.build_and_compare(spec, events=events(at=[900, 100], x=["late", "early"]))
    assert dataset.row(1)["times"] == [900 * SECOND]
    assert dataset.categories() == ["late"]
    assert dataset.account("events")["left_out"] == {"max_events": 1}


@pytest.mark.parametrize(
    ("limit", "kept"),
    [({}, ["1", "2", "4"]), ({"min_events": 0}, ["1", "2", "3", "4"]), ({"min_events": 2}, ["1"])],
)
def test_min_events_leaves_out_short_histories_with_their_profiles(project, limit, kept):
    spec = spec_of(profile_source(numeric=["age"]), source(categorical=["x"]), **limit)
    dataset = project.build_and_compare(
        spec,
        people=pa.table({"id": [1, 2, 3], "age": [30, 40, 50]}),
        events=events(id=[1, 1, 2, 4], x=["a"] * 4),
    )
    assert sorted(row["entity_id"] for row in dataset.rows()) == kept


def test_a_profile_alone_makes_a_dataset(project):
    people = pa.table({"id": [1, 2], "plan": ["a", "a"]})
    spec = spec_of(profile_source(categorical=["plan"]))
    dataset = project.build_and_compare(spec, people=people)
    assert dataset.profile(2) == [("plan", "a")]
    assert dataset.row(2)["event_offsets"] == [0]


def test_splits_follow_their_shares_and_the_seed(project):
    table = events(id=range(2000), x=["a"] * 2000)
    members = []
    for seed in (0, 1):
        spec = spec_of(source(categorical=["x"]), splits={"train": 0.9, "test": 0.1}, seed=seed)
        dataset = project.build_and_compare(spec, "--overwrite", events=table)
        members.append({row["entity_id"] for row in dataset.rows("test")})
        assert 150 < len(members[-1]) < 250
    assert len(members[0] & members[1]) < 50


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"min_events": 5}, "min_events"),
        ({"until": "2000-01-01"}, "until"),
        ({"splits": {"train": 0.000001, "test": 0.999999}}, "train"),
    ],
)
def test_nothing_to_fit_on_is_an_error_that_says_why(project, keys, reason):
    project.write_spec(spec_of(source(categorical=["x"]), **keys), events=events(x=["a", "a"]))
    project.build_fails(status=1, naming=[reason])
