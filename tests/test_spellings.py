"""Local spellings of times and numbers give the dataset that plain ones give."""

import csv
import io
import random
from datetime import datetime, timedelta

import pytest

from tests.model.cells import time_of
from tests.support.project import T0, source, spec_of

# More rows than are read to settle a column that raises no doubt.
MANY = 70_000


def text_of(delimiter=",", **columns):
    rows = len(next(iter(columns.values())))
    columns = {"id": [1] * rows, "at": range(T0, T0 + rows), "x": [1] * rows} | columns
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def write(project, *texts, folder="raw", **keys):
    for i, text in enumerate(texts):
        project.write(f"{folder}/{i}.csv", text)
    project.write_spec(
        spec_of(source(f"{folder}/*.csv", **{"numeric": ["x"], "date_at": "start"} | keys))
    )


def content(dataset):
    return dataset.rows(), dataset.tokenizer


def assert_builds_like(project, clean, **keys):
    """The project as it stands, against one of these clean files."""
    dataset = project.build()
    write(project, *clean, folder="clean", **keys)
    assert content(dataset) == content(project.build(out="expected"))
    return dataset


# ---- Times ----

TIME_SPELLINGS = [
    "{t.month}/{t.day}/{t.year} {t.hour}:{t:%M}",
    "{t:%d/%m/%Y %H:%M:%S}",
    "{t.day}.{t.month}.{t.year} {t:%H:%M}",
    "{t:%m-%d-%Y %I:%M:%S %p}",
    "{t.month}/{t.day}/{t:%y, %I:%M %p}",
    "{t:%Y/%m/%d %H:%M:%S.%f}",
    "{t.year}-{t.month}-{t.day} {t.hour}:{t:%M}",
    "{t:%d-%b-%y %I.%M.%S.%f %p}",
    "{t:%A, %B %d, %Y at %I:%M %p}",
    "{t:%a, %d %b %Y %H:%M:%S} GMT",
    "{t:%a %b %d %H:%M:%S %Y}",
    "{t:%Y%m%dT%H%M%S}Z",
    "{east:%d/%b/%Y:%H:%M:%S} +0530",
    "{east:%a %b %d %Y %H:%M:%S} GMT+0530 (India Standard Time)",
    "{east:%Y-%m-%dT%H:%M}+05:30[Asia/Kolkata]",
]


@pytest.mark.parametrize("spelling", TIME_SPELLINGS)
def test_times_build_like_iso_ones(project, spelling):
    draw = random.Random(1)
    times = [datetime(2010, 1, 1) + timedelta(minutes=draw.randrange(10**6)) for _ in range(100)]
    cells = [spelling.format(t=t, east=t + timedelta(hours=5.5)) for t in times]
    write(project, text_of(at=cells))
    assert_builds_like(project, [text_of(at=[t.isoformat() for t in times])])


def test_the_last_cell_can_settle_the_order(project):
    write(project, text_of(at=["12/1/2010 8:26"] * MANY + ["12/13/2010 9:02"]))
    times = project.build().row(1)["times"]
    assert times == [time_of("2010-12-01T08:26")] * MANY + [time_of("2010-12-13T09:02")]


@pytest.mark.parametrize(
    ("other", "expected"), [("13/05/2020", "2020-04-03"), ("05/13/2020", "2020-03-04")]
)
def test_another_file_can_settle_the_order(project, other, expected):
    write(project, text_of(at=["03/04/2020"]), text_of(at=[other]))
    assert project.build().row(1)["times"] == [time_of(expected), time_of("2020-05-13")]


def test_a_file_in_another_spelling_does_not_keep_the_order_open(project):
    write(project, *[text_of(at=[cell]) for cell in ["2020-01-01", "03/04/2020", "13/05/2020"]])
    expected = ["2020-01-01", "2020-04-03", "2020-05-13"]
    assert project.build().row(1)["times"] == [time_of(day) for day in expected]


@pytest.mark.parametrize("others", [[], ["05/06/2020"], ["13/05/2020", "05/13/2020"]])
def test_an_open_order_stops_with_both_patterns(project, others):
    write(project, *[text_of(at=[cell]) for cell in ["03/04/2020", *others]])
    choices = ['time_format: "%d/%m/%Y %X"', 'time_format: "%m/%d/%Y %X"']
    project.build_fails(status=2, naming=["0.csv", "'at'", "03/04/2020", *choices])


def test_the_advised_pattern_reads_dates_with_and_without_a_clock(project):
    write(project, text_of(at=["03/04/2020", "3/4/2020 5:06 PM"]), time_format="%d/%m/%Y %X")
    assert project.build().row(1)["times"] == [time_of("2020-04-03"), time_of("2020-04-03T17:06")]


def test_a_cell_in_the_other_order_is_an_error(project):
    write(project, text_of(at=["13/04/2020", "03/04/2020", "04/13/2020"]))
    project.build_fails(status=1, naming=["0.csv", 4, "04/13/2020"])


# ---- Numbers ----


def styled(value, decimal, thousands, positive, negative):
    digits = f"{abs(value):,.2f}".translate({ord(","): thousands, ord("."): decimal})
    return (negative if value < 0 else positive).format(digits)


@pytest.mark.parametrize(
    ("delimiter", "style"),
    [
        (";", (",", "", "{}", "-{}")),
        (",", (",", "", "{}", "-{}")),
        (",", (".", ",", "${}", "(${})")),
        (",", (".", ",", " £ {} ", "-£{}")),
        (";", (",", ".", "{} €", "{}- €")),
        ("\t", (",", " ", "{}", "\u2212{}")),
        (";", (",", "\xa0", "{}\xa0Kč", "-{}\xa0Kč")),
        ("|", (",", "\u202f", "{}", "({})")),
        (";", (".", "'", "CHF {}", "CHF -{}")),
    ],
)
def test_numbers_build_like_plain_ones(project, delimiter, style):
    draw = random.Random(2)
    values = [round(draw.uniform(-1, 1) * 10 ** draw.randrange(1, 9), 2) for _ in range(200)]
    write(project, text_of(delimiter, x=[styled(value, *style) for value in values]))
    assert_builds_like(project, [text_of(x=values)])


@pytest.mark.parametrize(
    ("delimiter", "cells", "keys", "values"),
    [
        (",", ["₹12,34,567", "₹1,234"], {}, [1234567, 1234]),
        (",", ["1.234", "5.678"], {}, ["1.2340", "5.6780"]),
        (",", ["1,234", "5,678"], {"csv": {"decimal": "."}}, [1234, 5678]),
        (",", ["1,234", "5,678"], {"csv": {"decimal": ","}}, [1.234, 5.678]),
        (";", ["1.234", "5.678"], {"csv": {"decimal": ","}}, [1234, 5678]),
        (";", ["1,5", "n/a", "-", "2,5"], {"missing": ["-"]}, [1.5, "n/a", "", 2.5]),
    ],
)
def test_what_a_column_means(project, delimiter, cells, keys, values):
    write(project, text_of(delimiter, x=cells), **keys)
    assert_builds_like(project, [text_of(x=values)])


@pytest.mark.parametrize(("delimiter", "cell"), [(",", "1,234"), (";", "1,234"), (";", "1.234")])
def test_an_open_decimal_mark_stops_the_build(project, delimiter, cell):
    write(project, text_of(delimiter, x=["17", cell, cell]))
    project.build_fails(status=2, naming=["0.csv", "'x'", cell, "csv: {decimal:"])


@pytest.mark.parametrize(
    ("delimiter", "early", "late", "values"),
    [
        (",", "1,234", "1,234.5", (1234, 1234.5)),
        (",", "7", "$1,234.5", (7, 1234.5)),
        (";", "1.234", "2,5", (1234, 2.5)),
        (";", "7", "2,5", (7, 2.5)),
    ],
)
def test_the_last_cell_can_settle_the_mark(project, delimiter, early, late, values):
    write(project, text_of(delimiter, x=[early] * (MANY // 2) + [late]))
    assert_builds_like(project, [text_of(x=[values[0]] * (MANY // 2) + [values[1]])])


@pytest.mark.parametrize("late", ["1,234", "2,5"])
def test_a_comma_after_many_whole_numbers_is_not_guessed_at(project, late):
    write(project, text_of(x=[7] * MANY + [late]))
    project.build_fails(status=1, naming=["0.csv", late, "csv: {decimal:"])


def test_another_file_can_settle_the_mark(project):
    write(project, text_of(";", x=["1.234"]), text_of(";", x=["2,5"]))
    assert_builds_like(project, [text_of(x=[1234]), text_of(x=[2.5])])


def test_a_file_with_another_delimiter_has_no_say(project):
    write(project, text_of(x=["1.234"]), text_of(";", x=["2,5"]))
    assert_builds_like(project, [text_of(x=["1.2340"]), text_of(x=[2.5])])


def test_another_column_can_settle_the_mark(project):
    write(project, text_of(";", x=["1.234", "7"], y=["2,5", "3"]), numeric=["x", "y"])
    assert_builds_like(project, [text_of(x=[1234, 7], y=[2.5, 3])], numeric=["x", "y"])


def test_a_looked_up_number_has_the_mark_of_its_table(project):
    project.write("prices.csv", "item;price\na;1.234\nb;2,5\n")
    lookup = {"path": "prices.csv", "key": "item", "take": ["price"]}
    text = text_of(item=["a", "b"], x=[1.5, 2.5])
    write(project, text, numeric=["x", "price"], lookup=[lookup])
    assert_builds_like(project, [text_of(x=[1.5, 2.5], price=[1234, 2.5])], numeric=["x", "price"])


def test_rows_that_where_leaves_out_have_no_say(project):
    text = text_of(";", x=["1,234", "2,5", "3.5", "4.5"], kind=["a", "a", "b", "b"])
    write(project, text, where={"kind": ["a"]})
    assert_builds_like(project, [text_of(x=[1.234, 2.5])])


def test_where_compares_a_number_as_it_is_written(project):
    write(project, text_of(";", x=["1,5", "2,5", "3,5"]), where={"x": ["1,5", "2,5"]})
    assert_builds_like(project, [text_of(x=[1.5, 2.5])])


def test_a_cell_with_the_other_mark_is_an_error(project):
    write(project, text_of(";", x=["1,5", "2,5", "3.5"]))
    project.build_fails(status=1, naming=["0.csv", 4, "3.5", "csv: {decimal:"])


def test_skipping_a_cell_with_the_other_mark_is_counted(project):
    write(project, text_of(";", x=["1,5", "2,5", "3.5"]), on_invalid="skip")
    dataset = assert_builds_like(project, [text_of(x=[1.5, 2.5])])
    assert dataset.account("events")["left_out"]["invalid"] == 1
