"""Gaps as fixed intervals."""

import json
from datetime import timedelta

import pytest

import evtok
from tests.stream.helpers import LONG, build, row, stream_spec, table

ETHOS = ["5min", "15min", "1h", "2h", "6h", "12h", "1d", "3d", "1w", "2w", "1mo", "3mo", "6mo"]
SOURCE = {key: value for key, value in LONG.items() if key != "path"} | {"date_at": "start"}


def fitted(rows, **options):
    return evtok.fit(stream_spec(SOURCE | {"data": table(*rows)}, tokenizer=options))


def gap_tokens(tokenizer, hours):
    (ids,) = tokenizer.encode({"events": table(row("a"), row("a", at=hours))})["input_ids"]
    names = {number: token for token, number in tokenizer.vocab().items()}
    return [names[id_][len("<|delta_time_") : -2] for id_ in ids.as_py()[2:-2]]


@pytest.mark.parametrize("options", [{}, {"num_seq": "fused"}, {"num_type": "continuous"}], ids=str)
def test_a_gap_is_its_interval_and_a_long_one_is_counted_out(options):
    tokenizer = fitted([row("a")], gap_edges=ETHOS, **options)
    assert gap_tokens(tokenizer, 2 / 60) == ["0-5min"]
    assert gap_tokens(tokenizer, 1) == ["1h-2h"]
    assert gap_tokens(tokenizer, 180 * 24) == ["6mo"]
    assert gap_tokens(tokenizer, 400 * 24) == ["6mo", "6mo", "1mo", "1w", "3d"]
    assert gap_tokens(tokenizer, 50) == ["1d", "1d", "2h-6h"]
    assert gap_tokens(tokenizer, 1980 * 24) == ["6mo_x10", "6mo"]


def test_the_finest_edge_still_gives_the_exact_time_of_a_gap_of_centuries():
    rows = [row("a", at="1001-01-01T00:00:00.000001"), row("a", at="8999-12-31T23:59:59.999999")]
    tokenizer = fitted(rows, gap_edges="1us")
    (ids,) = tokenizer.encode({"events": table(*rows)})["input_ids"]
    times = tokenizer.decode_events(ids, start=rows[0]["time"])["time"].to_pylist()
    assert [time.replace(tzinfo=None) for time in times] == [each["time"] for each in rows]


def test_an_interval_decodes_as_its_mean_within_the_floor():
    hours = {1: [0, 2, 4, 27.5], 2: [0, 2, 4, 27.5, 27.6], 3: [0, 26]}  # 26 leaves 2 over a day.
    rows = [row("a", at=at, id=id_) for id_, some in hours.items() for at in some]
    stored = json.loads(fitted(rows, gap_edges=["1min", "1h", "1d"]).to_json())
    # One entity alone has the gap of six minutes, so its interval says nothing of it.
    assert stored["gap_lengths"][:5] == pytest.approx(
        [30, (60 * 3600) ** 0.5, 3600 * (5 * 2 + 2 * 23.5) / 7, 86400, 864000]
    )


@pytest.mark.parametrize("edge", ["90m", "1.5 Hours", "5400", 5400, timedelta(minutes=90)], ids=str)
def test_ways_to_write_an_edge(edge):
    assert json.loads(fitted([row("a")], gap_edges=[edge]).to_json())["gap_lengths"][1] == 5400


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ({"gap_edges": ["1d", "24h"]}, "24h is no longer than 1d"),
        ({"gap_edges": [0]}, "must rise"),
        ({"gap_edges": ["1M"]}, "'1M', which is no length of time"),
        ({"gap_edges": ["-1h"]}, "no length of time"),
        ({"gap_edges": ["1e9y"]}, "no length of time"),
        ({"gap_edges": []}, "from 1 to 238"),
        ({"gap_edges": list(range(1, 240))}, "from 1 to 238"),
        ({"gap_edges": ["1h"], "time_scales": [60]}, "time_scales"),
        ({"gap_edges": ["1h"], "compat": True}, "compat"),
    ],
)
def test_bad_edges(options, naming):
    with pytest.raises(evtok.SpecError, match=naming):
        fitted([row("a")], **options)


def test_show_and_the_report_name_the_intervals(project):
    spec = stream_spec(tokenizer={"gap_edges": ["1h", "1d"]})
    dataset = build(project, spec, events=table(row("a"), row("a", at=50)))
    assert dataset.tally("gap") == (1, 0)
    shown = project.evtok.run("show", "out", "1").stdout
    assert "<|delta_time_1d|> <|delta_time_1d|> <|delta_time_1h-1d|> <|a|>" in shown
    project.evtok.run("report", "out", "-o", "report.html")
    assert "seconds between events" in (project.folder / "report.html").read_text()
