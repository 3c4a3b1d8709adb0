"""An event with only a date stands at the end of its day."""

import json
from datetime import UTC, date, datetime, time

import pyarrow as pa
import pytest

import evtok as package
from tests.batches.data import build, samples_of
from tests.future.data import SCHEMES, day, labels_at
from tests.model.cells import time_of
from tests.support.command import ROOT
from tests.support.project import events, source, spec_of

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

DIAGNOSES = "id,at,code\n1,2024-04-02 00:00:00,sepsis\n1,2024-04-09 00:00:00,anaemia\n"
LABS = "id,at,code\n1,2024-04-02 08:30:00,lactate\n1,2024-04-09 14:10:00,ferritin\n"
END = datetime.combine(day(1), time.max, UTC)
MIDNIGHT = day(1).replace(tzinfo=UTC)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("date_at", ["end", None, "start"])
def test_a_diagnosis_stamped_at_midnight_follows_the_tests_of_its_day(project, scheme, date_at):
    diagnoses = source("diagnoses.csv", name="diagnoses", categorical=["code"], date_at=date_at)
    labs = source("labs.csv", name="labs", categorical=["code"])
    spec = spec_of(
        diagnoses, labs, scheme=scheme, tokenizer={"min_freq": 1} if scheme == "kvt" else {}
    )
    project.write_spec(spec, diagnoses=DIAGNOSES, labs=LABS)
    project.evtok.run("build", "spec.yaml", "-o", "out")
    lines = project.evtok.run("show", "out", 1).stdout.splitlines()[1:]
    expected = [
        ("2024-04-02T08:30:00Z", "lactate"),
        ("2024-04-02", "sepsis"),
        ("2024-04-09T14:10:00Z", "ferritin"),
        ("2024-04-09", "anaemia"),
    ]
    if date_at == "start":
        expected = sorted((at if "T" in at else at + "T00:00:00Z", code) for at, code in expected)
    for line, (at, code) in zip(lines, expected, strict=True):
        assert line.split()[0] == at
        assert code in line


@pytest.mark.parametrize(
    ("path", "cells"),
    [
        ("events.csv", ["2024-03-10"]),
        ("events.csv", ["2024-03-10 00:00:00"]),
        ("events.csv", ["2024-03-10T00:00:00+09:00"]),
        ("events.csv", [1710028800]),
        ("events.parquet", [date(2024, 3, 10)]),
        ("events.parquet", [datetime(2024, 3, 10)]),
        ("events.parquet", [datetime(2024, 3, 10, tzinfo=UTC)]),
        ("events.parquet", [datetime(2024, 3, 10, 5, tzinfo=UTC)]),
    ],
    ids=str,
)
def test_a_date_in_any_spelling_ends_with_its_day_in_the_zone(project, path, cells):
    spec = spec_of(source(path, categorical=["x"]), timezone="America/New_York")
    project.write_spec(spec, events=events(at=cells, x=["a"]))
    assert project.build().row(1)["times"] == [time_of("2024-03-10T23:59:59.999999-04:00")]
    assert "\n2024-03-10  " in project.evtok.run("show", "out", 1).stdout


@pytest.mark.slow
@pytest.mark.both_backends
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_one_time_of_day_anywhere_keeps_every_midnight_where_it_is(project, suffix):
    count = 70_000
    project.write(f"events/a.{suffix}", events(at=[day(1)] * count, x=["a"] * count))
    project.write(
        f"events/b.{suffix}", events(at=[day(1)] * count + [day(1, 1)], x=["a"] * (count + 1))
    )
    project.write_spec(spec_of(source("events", categorical=["x"])))
    assert set(project.build().row(1)["times"]) == {time_of(day(1)), time_of(day(1, 1))}


def test_among_times_of_day_only_bare_dates_move_unless_the_spec_says_end(project):
    table = events(at=["2024-01-02", "2024-01-03 00:00", "2024-01-04 08:00"], x=["a"] * 3)
    for date_at, second in [(None, "2024-01-03"), ("end", "2024-01-03T23:59:59.999999")]:
        project.write_spec(spec_of(source(categorical=["x"], date_at=date_at)), events=table)
        expected = ["2024-01-02T23:59:59.999999", second, "2024-01-04T08:00"]
        assert project.build(out=str(date_at)).row(1)["times"] == list(map(time_of, expected))


def in_memory(scheme, *times, name="events", tokenizer=None, **keys):
    table = events(at=list(times), x=["a"] * len(times))
    entry = {"name": name, "data": table, "time": "at", "categorical": "x", **keys}
    return spec_of(entry, scheme=scheme, tokenizer=tokenizer)


def served(tokenizer, *times, name="events", **options):
    table = events(at=list(times), x=["a"] * len(times))
    return tokenizer.encode({name: table}, **options)["times"][0].as_py()


def stored(dataset):
    return dataset.history(1)["times"][0].as_py()


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    ("fitted", "keys", "expected"),
    [([day(0)], {}, END), ([day(0, 8)], {}, MIDNIGHT), ([day(0)], {"date_at": "start"}, MIDNIGHT)],
)
def test_what_fitting_settled_holds_for_new_data(tmp_path, scheme, fitted, keys, expected):
    text = package.fit(in_memory(scheme, *fitted, **keys)).to_json()
    tokenizer = package.Tokenizer.from_json(text)
    for times in [day(1)], [day(1), day(2, 8)]:
        assert served(tokenizer, *times)[0] == expected
        assert served(tokenizer, *times, until=day(9))[0] == expected
        dataset = build(tmp_path / str(len(times)), in_memory(scheme, *times), tokenizer=tokenizer)
        assert stored(dataset)[0] == served(dataset.tokenizer, *times)[0] == expected


def test_a_source_that_is_new_to_a_stream_tokenizer_is_settled_by_the_build(tmp_path):
    tokenizer = package.fit(in_memory("stream", day(0, 8)))
    dataset = build(tmp_path / "out", in_memory("stream", day(1), name="new"), tokenizer=tokenizer)
    assert stored(dataset) == served(dataset.tokenizer, day(1), name="new") == [END]


def test_a_stream_of_batches_is_still_read_whole(tmp_path):
    spec = in_memory("kvt", *[day(1)] * 3000)
    table = spec["sources"][0]["data"]
    spec["sources"][0]["data"] = pa.RecordBatchReader.from_batches(
        table.schema, table.to_batches(100)
    )
    assert stored(build(tmp_path / "out", spec)) == [END] * 3000


@pytest.mark.parametrize("scheme", SCHEMES)
def test_compat_keeps_dates_at_the_start(tmp_path, scheme):
    spec = in_memory(scheme, day(1).date(), tokenizer={"compat": True})
    assert stored(build(tmp_path / "out", spec)) == [MIDNIGHT]


@pytest.mark.parametrize(("date_at", "expected"), [(None, MIDNIGHT), ("end", END)])
def test_so_does_features(tmp_path, date_at, expected):
    table = events(at=[day(1).date()], x=["a"])
    spec = {
        "scheme": "features",
        "sources": [{"data": table, "time": "at", "type": "x", "date_at": date_at}],
    }
    (batch,) = build(tmp_path / "out", spec).batches()
    assert batch["timestamps"].tolist() == [[expected.timestamp()]]


@pytest.mark.parametrize(
    ("cell", "date_at", "expected"),
    [(day(1).date(), None, MIDNIGHT), (day(1).date(), "end", END), (day(1), "end", MIDNIGHT)],
)
def test_a_tokenizer_of_format_1_reads_dates_as_it_always_did(tmp_path, cell, date_at, expected):
    old = package.Tokenizer.load(ROOT / "tests" / "golden" / "stream-continuous")
    dataset = build(tmp_path / "out", in_memory("stream", cell, date_at=date_at), tokenizer=old)
    assert stored(dataset) == served(dataset.tokenizer, cell) == [expected]


@pytest.mark.parametrize("damage", [{"events": {"at": "noon"}}, {"events": ["none"]}, []], ids=str)
def test_a_damaged_rule_is_refused(damage):
    stored = json.loads(package.fit(in_memory("kvt", day(0))).to_json())
    with pytest.raises(package.EvtokError, match="line"):
        package.Tokenizer.from_json(json.dumps(stored | {"moved_to_end_of_day": damage}))


def test_a_label_in_the_morning_does_not_see_that_days_dates(tmp_path):
    dataset = build(tmp_path / "out", in_memory("kvt", day(0).date(), day(1).date()))
    labels = labels_at(day(1), day(1, 8), day(2), entities=[1])
    found = samples_of(dataset.batches(labels=labels, shuffle=False))
    assert [len(sample["events"]) for sample in found] == [1, 1, 2]
