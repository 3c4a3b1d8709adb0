"""The ways in which a file may spell a time."""

from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.model.cells import time_of
from tests.support.project import T0, events, source, spec_of


def write_times(project, cells, path="events.csv", time_format=None, **keys):
    declared = {"time_format": time_format} if time_format else {}
    spec = spec_of(source(path, categorical=["x"], date_at="start", **declared), **keys)
    project.write_spec(spec, events=events(at=cells, x=["a"] * len(cells)))


def built_times(project):
    return project.build().row(1)["times"]


@pytest.mark.parametrize(
    ("cell", "time_format", "expected"),
    [
        ("2021-05-01", None, "2021-05-01T00:00"),
        ("2021-05-01 10:00:00+02:00", None, "2021-05-01T08:00"),
        ("2021-05-01T10:00:00.123456Z", None, "2021-05-01T10:00:00.123456"),
        ("9999-12-31", None, "9999-12-31"),
        ("0001-01-01", None, "0001-01-01"),
        ("1700000000", None, "2023-11-14T22:13:20"),
        ("1700000000.25", None, "2023-11-14T22:13:20.25"),
        ("1700000000123", "ms", "2023-11-14T22:13:20.123"),
        ("1700000000123456", "us", "2023-11-14T22:13:20.123456"),
        ("1700000000123456789", "ns", "2023-11-14T22:13:20.123456"),
        ("960728", "%y%m%d", "1996-07-28"),
        ("03/04/2020 17:05", "%d/%m/%Y %H:%M", "2020-04-03T17:05"),
    ],
)
def test_times_in_text(project, cell, time_format, expected):
    write_times(project, [cell], time_format=time_format)
    assert built_times(project) == [time_of(expected)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (pa.array([date(2021, 5, 1)]), "2021-05-01"),
        (pa.array([T0], pa.int32()), "2023-11-14T22:13:20"),
        (pa.array([T0], pa.timestamp("s")), "2023-11-14T22:13:20"),
        (pa.array([T0 * 1000 + 1], pa.timestamp("ms", "Asia/Tokyo")), "2023-11-14T22:13:20.001"),
        (pa.array([-1], pa.timestamp("ns")), "1969-12-31T23:59:59.999999"),
        (pa.array(["2021-05-01T10:00:00-04:00"]), "2021-05-01T14:00"),
    ],
)
@pytest.mark.parametrize("path", ["events.parquet", "events.arrow"])
def test_typed_times(project, path, cells, expected):
    write_times(project, cells, path)
    assert built_times(project) == [time_of(expected)]


def test_placeholder_dates_stored_as_int96(project):
    moments = [datetime(1, 1, 1), datetime(9999, 12, 31)]
    project.write_spec(spec_of(source("events.parquet", categorical=["x"], date_at="start")))
    table = events(at=moments, x=["a", "a"])
    pq.write_table(table, project.folder / "events.parquet", use_deprecated_int96_timestamps=True)
    assert built_times(project) == [time_of(moment) for moment in moments]


def test_a_clock_change_loses_no_row(project):
    cells = ["2024-03-10 02:30", "2024-07-01 12:00", "2024-07-01 18:00Z", "2024-11-03 01:30"]
    write_times(project, cells, timezone="America/New_York")
    skipped, summer, with_offset, repeated = built_times(project)
    assert skipped == time_of("2024-03-10T07:30")
    assert (summer, with_offset) == (time_of("2024-07-01T16:00"), time_of("2024-07-01T18:00"))
    assert repeated == time_of("2024-11-03T05:30")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1700000000123", "1700000000124"], "2023-11-14T22:13:20.123"),
        (["20240131", "20240229"], "2024-01-31"),
    ],
)
def test_numbers_that_are_plainly_not_seconds_are_read_rightly(project, cells, expected):
    write_times(project, cells)
    assert built_times(project)[0] == time_of(expected)


@pytest.mark.parametrize(
    ("cells", "time_format", "expected"),
    [
        (["45292", "2958465"], "excel", "2024-01-01"),
        (["45292.3981597222", "45300"], "excel", "2024-01-01T09:33:21"),
        (["45292,5", "45300,25"], "excel", "2024-01-01T12:00"),
        ([45292, 45300], "excel", "2024-01-01"),
        ([45292.75, 45300.0], "excel", "2024-01-01T18:00"),
        (["2019", "2020"], "%Y", "2019-01-01"),
        ([202312, 202401], "%Y%m", "2023-12-01"),
        (["960728", "961231"], "%y%m%d", "1996-07-28"),
        (["280796", "311296"], "%d%m%y", "1996-07-28"),
        (["072896", "123196"], "%m%d%y", "1996-07-28"),
        ([1022024, 15022024], "%d%m%Y", "2024-02-01"),
        (["01022024", "01032024"], "%m%d%Y", "2024-01-02"),
        (["2024013122", "2024013123"], "%Y%m%d%H", "2024-01-31T22:00"),
    ],
)
def test_dates_that_may_be_seconds_are_refused_with_the_format_that_reads_them(
    project, cells, time_format, expected
):
    path = "events.csv" if isinstance(cells[0], str) else "events.parquet"
    write_times(project, cells, path)
    project.build_fails(status=2, naming=["'at'", time_format, "time_format: s"])
    write_times(project, cells, path, time_format)
    assert built_times(project)[0] == time_of(expected)


def test_serial_days_are_wall_clock_times(project):
    write_times(project, ["45292.5"], time_format="excel", timezone="Europe/Paris")
    assert built_times(project) == [time_of("2024-01-01T11:00")]


@pytest.mark.parametrize("cell", ["20240231", "19870000", "99999999"])
def test_an_impossible_date_does_not_turn_its_column_into_seconds(project, cell):
    write_times(project, ["20240131", cell, "20240201"])
    project.build_fails(status=1, naming=["line 3", cell, "missing"])


@pytest.mark.parametrize(
    ("cell", "status"), [("030420", 2), ("03/04/2020", 2), ("12/31/45", 2), ("week 3", 1)]
)
def test_a_format_that_would_be_a_guess_is_refused(project, cell, status):
    write_times(project, [cell, cell])
    project.build_fails(status=status, naming=["time_format", cell])


def test_a_cell_that_breaks_the_given_format_is_an_error(project):
    write_times(project, ["2020-01-01"] * 5 + ["03/04/2020"], time_format="%Y-%m-%d")
    project.build_fails(status=1, naming=["events.csv", 7, "'at'", "03/04/2020", "on_invalid"])


@pytest.mark.parametrize("keys", [{}, {"time_format": "%Y-%m-%d"}])
def test_skipping_a_bad_time_is_counted(project, keys):
    spec = spec_of(source(categorical=["x"], on_invalid="skip", date_at="start", **keys))
    table = events(at=["2020-01-01", "03/04/2020", "2020-01-02"], x=["a"] * 3)
    project.write_spec(spec, events=table)
    dataset = project.build()
    assert dataset.row(1)["times"] == [time_of("2020-01-01"), time_of("2020-01-02")]
    assert dataset.account("events")["left_out"]["invalid"] == 1


def test_placeholder_dates_in_a_local_spelling(project):
    write_times(project, ["01.01.0001", "31.12.9999"])
    assert built_times(project) == [time_of("0001-01-01"), time_of("9999-12-31")]


def test_each_source_may_have_its_own_timezone(project):
    tokyo = source("tokyo.csv", name="tokyo", categorical=["x"], timezone="Asia/Tokyo")
    spec = spec_of(source(categorical=["x"]), tokyo, timezone="America/New_York")
    table = events(at=["7/13/2024 12:00", "7/14/2024 12:00 UTC"], x=["a", "a"])
    project.write_spec(spec, events=table, tokyo=table)
    expected = ["2024-07-13T03:00", "2024-07-13T16:00", "2024-07-14T12:00", "2024-07-14T12:00"]
    assert built_times(project) == [time_of(moment) for moment in expected]


@pytest.mark.parametrize(
    ("date_at", "expected"),
    [
        ("start", ["2024-03-30T23:00", "2024-04-01T22:00"]),
        ("end", ["2024-03-31T21:59:59.999999", "2024-04-02T21:59:59.999999"]),
        (None, ["2024-03-31T21:59:59.999999", "2024-04-02T21:59:59.999999"]),
    ],
)
@pytest.mark.parametrize(
    ("path", "cells"),
    [
        ("events.csv", ["2024-03-31", "2024-04-02 00:00"]),
        ("events.csv", ["31.3.2024", "2.4.2024 0:00"]),
        ("events.csv", ["20240331", "202404020000"]),
        ("events.parquet", [date(2024, 3, 31)]),
    ],
)
def test_date_at_moves_dates_and_midnights(project, path, cells, date_at, expected):
    entry = source(path, categorical=["x"], date_at=date_at, timezone="Europe/Prague")
    project.write_spec(spec_of(entry), events=events(at=cells, x=["a"] * len(cells)))
    assert built_times(project) == list(map(time_of, expected))[: len(cells)]
