"""Faults that other tools have in reading events, each as JSON Lines with the right result."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.project import SECOND, T0, source, spec_of


def write(project, columns, **keys):
    """Unless `at` is among the columns, all events are at one instant."""
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    content = "".join(json.dumps({"id": 1, "at": T0, "x": "a"} | row) + "\n" for row in rows)
    roles = {} if "numeric" in keys else {"categorical": ["x"]}
    project.write_spec(spec_of(source("events.jsonl", **roles | keys)), events=content)


def microseconds(*fields):
    return int(datetime(*fields, tzinfo=UTC).timestamp()) * SECOND


@pytest.mark.parametrize(
    ("text", "zone", "utc"),
    [
        ("2021-05-01 10:00:00+02:00", "UTC", (2021, 5, 1, 8)),
        ("2024-11-03 01:30", "America/New_York", (2024, 11, 3, 5, 30)),
        ("2024-03-10 02:30", "America/New_York", (2024, 3, 10, 7, 30)),
        ("9999-12-31", "UTC", (9999, 12, 31)),
        ("0001-01-01", "UTC", (1, 1, 1)),
    ],
)
def test_offsets_clock_changes_and_placeholder_dates(project, text, zone, utc):
    write(project, {"at": [text]}, timezone=zone, date_at="start")
    assert project.build().row(1)["times"] == [microseconds(*utc)]


def test_a_wrong_time_format_drops_no_row_unasked(project):
    times = {"at": ["2020-04-02", "03/04/2020"]}
    write(project, times, time_format="%Y-%m-%d")
    project.build_fails(status=1, naming=["'events.jsonl', line 2", "'at'", "'03/04/2020'"])
    write(project, times, time_format="%Y-%m-%d", on_invalid="skip")
    assert project.build().account("events")["left_out"] == {"invalid": 1}


def test_ties_keep_the_order_of_the_lines(project):
    write(project, {"x": [9, 2, 5] * 2})
    assert project.build().values("x") == ["9", "2", "5"] * 2


def test_codes_keep_their_zeros(project):
    write(project, {"x": ["0042", "042", "42", ""] * 2})
    dataset = project.build()
    assert {"0042", "042", "42"} <= set(dataset.categories())
    assert dataset.tally("x") == (8, 2, 0)


def test_infinity_does_not_ruin_the_bins(project):
    write(project, {"x": [1, 2, 3]}, numeric=["x"])
    finite = project.build().stored_tokenizer["num_bounds"]
    write(project, {"x": [1, 2, 3, float("inf"), float("nan"), None]}, numeric=["x"])
    dataset = project.build("--overwrite")
    assert dataset.stored_tokenizer["num_bounds"] == finite
    assert dataset.values("x")[3] == "<bucket_100>"  # The top one, by default.
    assert dataset.tally("x") == (6, 2, 0)


def test_a_log_with_no_row_left_says_why(project):
    write(project, {"id": [None, None]})
    project.build_fails(status=1, naming=["nothing to fit on", "no entity"])
