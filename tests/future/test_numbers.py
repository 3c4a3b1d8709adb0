"""Rows after a cut-off do not decide how the numbers before it are read."""

import pytest

from tests.support.project import source, spec_of


def write(project, early, late, key="until"):
    rows = [f'1,2024-01-01 08:00,"{cell}"\n' for cell in early]
    rows += [f'1,2024-03-01 08:00,"{cell}"\n' for cell in late]
    spec = spec_of(source(numeric=["x"]), tokenizer={"num_buckets": 2}, **{key: "2024-02-01"})
    project.write_spec(spec, events="id,at,x\n" + "".join(rows))


@pytest.mark.parametrize(
    ("early", "late", "key", "median"),
    [
        (["1.5", "2.250", "3.5"], ["1,5"] * 9, "until", 2.25),
        (["1,5", "2.250", "1,5", "2.250", "2.250"], ["1.5"] * 9, "until", 2250),
        (["2.250"], ["1.5"], "fit_until", 2.25),
        (["7"], ["1.000", "1,5"], "fit_until", 7),
    ],
)
def test_the_early_rows_settle_the_decimal_mark(project, early, late, key, median):
    write(project, early, late, key)
    assert project.build().tokenizer["cuts"] == {"x": [median]}


@pytest.mark.parametrize(("early", "late"), [("2.250", "1,5"), ("2,250", "1,5"), ("2,250", "1.5")])
def test_where_only_later_rows_could_the_build_stops(project, early, late):
    write(project, [early], [late])
    project.build_fails(status=2, naming=[early, "decimal"])
