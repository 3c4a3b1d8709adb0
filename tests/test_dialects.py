"""Other programs' quotes, escapes and delimiters, and the marks and units of their numbers."""

import csv
import gzip
import io
import random

import pyarrow as pa
import pyarrow.orc
import pytest

from tests.support.dataset import snapshot
from tests.support.project import SECOND, T0, events, profile_source, source, spec_of

KEEP_ALL = {"min_freq": 1, "min_entities": 1}
FILLER = f"1,{T0},a\n" * 6000  # More than the head that a file's dialect is judged by.


def spec_for(path="events.csv", **keys):
    return spec_of(source(path, categorical=["x"], **keys), tokenizer=KEEP_ALL)


def read(project, content, path="events.csv", **keys):
    project.write_spec(spec_for(path, **keys), events=content)
    return project.build("--overwrite").values("x")


def random_cells(alphabet):
    rng = random.Random(0)
    return [f"a{''.join(rng.choices(alphabet, k=rng.randrange(6)))}z" for _ in range(300)]


@pytest.mark.parametrize(
    "keys, options",
    [
        ({"escape": "\\"}, {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}),
        ({}, {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_ALL}),
        ({"quote": '"'}, {}),
        ({"quote": '"', "escape": '"'}, {}),
        ({"quote": "'"}, {"quotechar": "'"}),
        (
            {"quote": "none", "escape": "\\"},
            {"quoting": csv.QUOTE_NONE, "quotechar": None, "escapechar": "\\"},
        ),
    ],
    ids=["escaped", "escaped, detected", "doubled", "doubled, named", "single", "unquoted"],
)
def test_what_pythons_writer_wrote_is_read_back(project, keys, options):
    cells, text = random_cells(",\"'\\\n b"), io.StringIO()
    rows = [["id", "at", "x"], *([1, T0 + i, cell] for i, cell in enumerate(cells))]
    csv.writer(text, lineterminator="\n", **options).writerows(rows)
    assert read(project, text.getvalue(), csv=keys) == cells


def test_sparks_escapes_leave_a_path_outside_quotes_alone(project):
    content = f'id,x,at\n1,"24\\", oak",{T0}\n1,C:\\new\\,{T0}\n1,"a \\"b\\"",{T0}\n'
    assert read(project, content) == ['24", oak', "C:\\new\\", 'a "b"']


def test_a_quoted_path_may_end_in_a_backslash(project):
    assert read(project, f'id,x,at\n1,"C:\\",{T0}\n1,"D:\\",{T0}\n') == ["C:\\", "D:\\"]


@pytest.mark.parametrize("cell", ['The "Blue" mug', '24", oak', '24"'])
def test_a_late_escape_is_an_error_that_names_the_key(project, cell):
    escaped = cell.replace('"', '\\"')
    project.write_spec(spec_for(), events=f'id,at,x\n{FILLER}1,{T0},"{escaped}"\n')
    project.build_fails(status=1, naming=["line 6002", "escape: '\\'"])
    project.write_spec(spec_for(csv={"escape": "\\"}))
    assert project.build().values("x")[-1] == cell


@pytest.mark.parametrize("delimiter", ["\t", ",", "|"])
@pytest.mark.parametrize("on_invalid", ["error", "skip"])
def test_a_stray_quote_swallows_no_rows(project, delimiter, on_invalid):
    cells = ["hose", '"red kettle', "socks", 'monitor 27"']
    content = "id,at,x\n" + "".join(f"1,{T0},{cell}\n" for cell in cells)
    content = content.replace(",", delimiter)
    project.write_spec(spec_for(on_invalid=on_invalid), events=content)
    project.build_fails(status=1, naming=["line 3", "quote: none"])
    assert read(project, content, csv={"quote": "none"}) == cells
    assert len(read(project, content, csv={"quote": '"'})) == 2


def test_prose_of_several_lines_is_no_stray_quote(project):
    cell = "Dear Ann\nthanks, 2 came, as ordered"
    assert read(project, f'id,at,x\n1,{T0},"{cell}"\n') == [cell]


@pytest.mark.parametrize("delimiter", ["::", "|~|", "¦", " - "])
def test_a_delimiter_may_have_several_bytes(project, delimiter):
    rows = [["id", "at", "x"], ["1", str(T0), "a: b|c-d"], ["1", str(T0), f'"e{delimiter}f"']]
    content = "".join(delimiter.join(row) + "\r\n" for row in rows)
    keys = {} if delimiter == "::" else {"delimiter": delimiter}
    assert read(project, content, csv=keys) == ["a: b|c-d", f"e{delimiter}f"]


@pytest.mark.parametrize(
    "keys", [{"quote": "ab"}, {"escape": ","}, {"delimiter": "^", "quote": "^"}]
)
def test_a_mark_that_cannot_work_is_refused(project, keys):
    project.write_spec(spec_for(csv=keys), events="id,at,x\n")
    project.build_fails(status=2, naming=["spec.yaml", "one mark"])


@pytest.mark.parametrize("again", ["id,x", '\ufeff"id","x"', "\ufeffid,x\r"])
def test_a_header_that_comes_again_is_no_row(project, again):
    spec = spec_of(profile_source(categorical=["x"]), tokenizer=KEEP_ALL)
    project.write_spec(spec, people=f"id,x\n1,a\n{again}\nid,b\n{again}\n")
    dataset = project.build()
    assert dataset.account("people")["rows_read"] == 2
    assert dataset.categories() == ["a", "b"]


def test_a_header_that_comes_again_in_another_order_is_refused(project):
    content = f"id,at,x\n1,{T0},a\nid,x,at\n1,b,{T0}\n"
    project.write_spec(spec_for(on_invalid="skip"), events=content)
    project.build_fails(status=1, naming=["line 3", "another order"])


@pytest.mark.parametrize("unit, seconds", [("min", 60), ("h", 3600), ("d", 86400)])
@pytest.mark.parametrize("path", ["events.csv", "events.parquet"])
def test_times_may_count_minutes_hours_or_days(project, unit, seconds, path):
    counts = [-90, 0, 0.25, 1440]
    read(project, events(at=counts, x=["a"] * 4), path, time_format=unit, date_at="start")
    assert project.build("--overwrite").row(1)["times"] == [n * seconds * SECOND for n in counts]


def test_a_whole_day_is_a_date(project):
    project.write_spec(spec_for(time_format="d", date_at="end"), events="id,at,x\n1,2,a\n")
    assert project.build().row(1)["times"] == [3 * 86400 * SECOND - 1]


MARKED = {
    "50.90 CR": 50.9,
    "12.00 DR": -12,
    "7.25Dr.": -7.25,
    "DR 3": -3,
    '="8.5"': 8.5,
    "<0.01": 0.01,
    "> 50": 50,
    "≤-2": -2,
    ">=9.5": 9.5,
}


@pytest.mark.parametrize("path, mark", [("a.csv", "."), ("a.csv", ","), ("a.parquet", ".")])
def test_marked_numbers_give_the_plain_numbers_tokens(project, path, mark):
    def build(cells, out):
        spec = spec_of(source(path, signed=["x"]), tokenizer=KEEP_ALL)
        project.write_spec(spec, events=events(x=cells))
        assert "warning" not in project.evtok.run("build", "spec.yaml", "-o", out).stderr
        return snapshot(project.folder / out / "data")

    cells = [cell.replace(".", mark).replace("Dr,", "Dr.") for cell in MARKED]
    assert build(cells, "marked") == build([str(n) for n in MARKED.values()], "plain")
    info = project.evtok.json("info", "marked")
    assert info["sources"][0]["cells"] == {"x": {"bound": 4}}


def test_doubtful_marks_and_older_tokenizers_give_no_number(project):
    table = events(x=["1", "-12 DR", "<<3", "<5", "6 DR"])
    project.write_spec(spec_of(source(numeric=["x"])), events=table)
    assert project.build().account("events")["cells"] == {"x": {"bad_number": 2, "bound": 1}}
    project.change_spec(normalize=False)
    assert project.build("--overwrite").account("events")["cells"] == {"x": {"bad_number": 4}}


def orc():
    sink = pa.BufferOutputStream()
    pyarrow.orc.write_table(events(x=["a"]), sink)
    return sink.getvalue().to_pybytes()


XES = '<?xml version="1.0"?>\n<log xes.version="1.0">\n<trace>\n</trace>\n</log>\n'
PYTHON = "{'id': 1, 'at': 5, 'x': True}\n"


@pytest.mark.parametrize(
    "path, content, name",
    [
        ("log.xes", XES, "an XES log"),
        ("log.xes.gz", gzip.compress(XES.encode("utf-16")), "an XES log"),
        ("rows.csv", "<rows>\n<row id='1'></row>\n</rows>\n", "XML"),
        ("rows.json", "<!DOCTYPE html>\n<p>Not found", "HTML"),
        ("part-0", b"Obj\x01\x04\x14avro.codec\x08null", "Avro"),
        ("part-0", orc(), "ORC"),
        ("rows.json", PYTHON, "Python literals"),
        ("rows.txt", f"[{PYTHON}]", "Python literals"),
        ("rows.jsonl", '{"id": 1, "at": 5, "x": "a"}\n' + PYTHON, "Python literals"),
    ],
    ids=range(9),
)
def test_other_formats_are_refused_by_name(project, path, content, name):
    project.write_spec(spec_for(path), events=content)
    message = project.evtok.run("build", "spec.yaml", "-o", "out", status=1).stderr
    assert name in message
    assert path in message
    assert "skip" not in message


def test_headers_that_only_look_like_other_formats_are_read(project):
    assert read(project, f"<TICKER>,id,at,x\nA,1,{T0},a\n") == ["a"]
    assert read(project, f"ORCID,id,at,x\nA,1,{T0},a\n") == ["a"]
