"""The files of one source differ in ways that must not show in the dataset."""

import pyarrow as pa

from tests.support.project import events, source, spec_of


def write_parts(project, suffix, *tables, **roles):
    for i, table in enumerate(tables):
        project.write(f"parts/{i}.{suffix}", table)
    project.write_spec(spec_of(source("parts", **roles)))


def test_integers_that_one_file_holds_as_floats_are_the_same_categories(project):
    write_parts(project, "parquet", events(c=[5, 7]), events(c=[5.0, 7.0, None]), categorical=["c"])
    assert project.build().categories() == ["5", "7"]


def test_an_empty_file_without_types_leaves_integer_ids(project):
    empty = pa.table({name: pa.nulls(0) for name in ("id", "at", "c")})
    write_parts(project, "parquet", events(c=["a"]), empty, categorical=["c"])
    assert project.build().manifest["entity_type"] == "int64"


def test_numbers_that_look_like_dates_in_one_file_only_are_refused(project):
    tables = [events(at=[time], c=["a"]) for time in (1_700_000_000, 19000101)]
    write_parts(project, "csv", *tables, categorical=["c"])
    project.build_fails(status=2, naming=["1.csv", "19000101", "time_format"])


def test_a_file_that_is_listed_in_two_spellings_is_refused(project):
    project.write("a.csv", events(c=["a"]))
    listed = source("a.csv", categorical=["c"]) | {"path": ["a.csv", "./a.csv"]}
    project.write_spec(spec_of(listed))
    project.build_fails(status=2, naming=["a.csv", "twice"])
