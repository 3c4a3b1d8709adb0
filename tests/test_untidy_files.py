"""Text files as people and spreadsheets save them give the clean file's dataset."""

import gzip
import io
import json
import lzma
import random
import zipfile

import pyarrow as pa
import pytest
import yaml

from tests.support.dataset import snapshot
from tests.support.project import T0, Project, events, source, spec_of
from tests.support.tables import csv_line, csv_text
from tests.support.workloads import SMALLEST_CAP

ROWS = 150


def make_table():
    rng = random.Random(0)
    shops = ["tea", "café €", "corner shop", "Müller, Söhne", None]
    return events(
        id=[f"u{rng.randrange(20)}" for _ in range(ROWS)],
        at=[f"2024-01-{rng.randint(1, 28):02} 09:{rng.randrange(60):02}:00" for _ in range(ROWS)],
        shop=[rng.choice(shops) for _ in range(ROWS)],
        amount=[round(rng.gauss(0, 50), 2) for _ in range(ROWS)],
        code=[rng.choice(["0042", "042", "42", None]) for _ in range(ROWS)],
    )


TABLE = make_table()
CLEAN = csv_text(TABLE)
HEADER, BODY = CLEAN.split("\n", 1)
CELLS = [
    TABLE.column_names,
    *(["" if cell is None else str(cell) for cell in row.values()] for row in TABLE.to_pylist()),
]


def spec_for(path="events.csv", **keys):
    return spec_of(source(path, categorical=["shop", "code"], signed=["amount"], **keys))


def aligned(*sides, gap="  "):
    widths = [max(map(len, column)) for column in zip(*CELLS, strict=True)]
    forms = [f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True)]
    return "".join(gap.join(forms).format(*row).rstrip() + "\n" for row in CELLS)


def with_rule(text):
    header, body = text.split("\n", 1)
    return f"{header}\n{'-' * len(header)}\n{body}"


LAYOUTS = {
    "cr": CLEAN.replace("\n", "\r"),
    "cr, and a last lf": CLEAN.replace("\n", "\r")[:-1] + "\n",
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 50),
    "sep line": "sep=;\r\n" + csv_text(TABLE, ";"),
    "sep line of an odd delimiter": '"sep=^"\n' + csv_text(TABLE, "^"),
    "title": "Payments, January 2024\n\n" + CLEAN,
    "padded titles": "Payments;;;;\nExported;2024-02-01;;;\n;;;;\n" + csv_text(TABLE, ";"),
    "title that names a column": "shop,all\nid,any\n" + CLEAN,
    "group names": "who,when,what,how much,which\n" + CLEAN,
    "comments": "# from the till; do not edit\n# a|b\n" + csv_text(TABLE, "\t"),
    "empty rows": "\n" + CLEAN.replace("\n", '\n,,,,\n \n,,\n"","","","",""\n', 9) + ",,,,",
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing columns in the header": f"{HEADER},,\n{BODY}",
    "trailing columns in the rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing columns that stop": CLEAN.replace("\n", ",,\n", 17),
    "notes in an unnamed column": CLEAN.replace("\n", ",\n")[:-1] + "checked\n",
    "names in capitals": f"{HEADER.upper()}\n{BODY}",
    "names with spaces": f" {HEADER.replace(',', ' , ')} \n{BODY}",
    "names with unseen spaces": HEADER.replace(",", "\xa0,\u200b") + "\n" + BODY,
    "two byte order marks": "\ufeff\ufeff" + CLEAN,
    "space after commas": "".join(
        ", ".join(csv_line([cell], ",")[:-1] for cell in row) + "\n" for row in CELLS
    ),
    "aligned left": aligned(*"<<<<<"),
    "aligned right": aligned(*">>>>>"),
    "aligned closely": aligned(*">>>>>", gap=" "),
    "aligned report": "Payments of January\n\n" + with_rule(aligned(*"<<<><")),
    "aligned bars": with_rule(aligned(*"<<<><", gap=" | ")).replace("|\n", "| \n"),
    "single spaces": "".join(
        " ".join(f'"{cell}"' if " " in cell or not cell else cell for cell in row) + "\n"
        for row in CELLS
    ),
}
ENCODINGS = {
    "marked utf-16-le": ("\ufeff" + csv_text(TABLE, "\t").replace("\n", "\r\n")).encode(
        "utf-16-le"
    ),
    "marked utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
}


@pytest.fixture(scope="module")
def expected(evtok, tmp_path_factory):
    project = Project(evtok, tmp_path_factory.mktemp("clean"))
    dataset = project.build_and_compare(spec_for(), events=TABLE)
    assert {"0042", "042", "42", "café €"} <= set(dataset.categories())
    return snapshot(dataset.folder)


def built(project, content, path="events.csv", **keys):
    project.write_spec(spec_for(path, **keys), events=content)
    return snapshot(project.build().folder)


@pytest.mark.parametrize("variant", LAYOUTS | ENCODINGS)
def test_an_untidy_file_gives_the_clean_result(project, expected, variant):
    assert built(project, (LAYOUTS | ENCODINGS)[variant]) == expected


@pytest.mark.parametrize("codec, encoding", [("gzip", "utf-16"), ("zstd", "cp1252")])
def test_text_is_decoded_after_it_is_unpacked(project, expected, codec, encoding):
    content = pa.compress(LAYOUTS["title"].encode(encoding), codec, asbytes=True)
    assert built(project, content, f"events.csv.{codec}", csv={"encoding": encoding}) == expected


def test_each_file_of_a_source_has_its_own_habits(project, expected):
    backwards = TABLE.slice(50, 50).select(TABLE.column_names[::-1])
    shouting = TABLE.slice(100).rename_columns([f"{n.upper()} " for n in TABLE.column_names])
    project.write("parts/a.csv", csv_text(TABLE.slice(0, 50), ";").encode("utf-8-sig"))
    project.write("parts/b.csv", ("Title\n" + csv_text(backwards, "\t")).encode("utf-16"))
    project.write("parts/c.parquet", shouting)
    project.write_spec(spec_for("parts"))
    assert snapshot(project.build().folder) == expected


def column_spec(path="events.csv", **keys):
    return spec_of(source(path, categorical=["x"], **keys), tokenizer={"min_freq": 1})


def test_an_exact_name_wins_and_two_loose_ones_are_refused(project):
    project.write_spec(column_spec(), events=f"id,at,X,x\n1,{T0},loose,exact\n")
    assert project.build().categories() == ["exact"]
    project.write("events.csv", f"id,at,X,x \n1,{T0},a,b\n")
    project.build_fails("--overwrite", status=1, naming=["events.csv", "'x'"])


def test_spaces_in_the_header_alone_leave_the_cells_as_they_are(project):
    project.write_spec(
        column_spec() | {"normalize": False}, events=f"id, at, x\n1,{T0}, a\n1,{T0},a \n"
    )
    assert project.build().values("x") == [" a", "a "]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("flags", [["--threads", 1], ["--threads", 4, *SMALLEST_CAP]], ids=str)
def test_the_first_accent_may_come_late(project, encoding, flags):
    plain = f"1,{T0},a,{'p' * 1000}\n" * 3000
    text = f"id,at,x,padding\n{plain}1,{T0},café,\n{plain}1,{T0},€,\n"
    spec = column_spec("events.gz", csv={"encoding": encoding})
    project.write_spec(spec, events=gzip.compress(text.encode(encoding), 1))
    assert sorted(project.build(*flags).categories()) == ["a", "café", "€"]


def test_decoding_streams_under_the_cap(project):
    block = f"1,{T0},é,{'p' * 8192}\n".encode("cp1252") * 1024
    content = gzip.compress(b"id,at,x,padding\n") + gzip.compress(block, 1) * 12
    project.write_spec(column_spec("events.gz", csv={"encoding": "cp1252"}), events=content)
    assert project.build(*SMALLEST_CAP).values("x") == ["é"] * 1024 * 12


@pytest.mark.parametrize(
    "encoding, word",
    [
        ("windows-1250", "Dvořák"),
        ("windows-1252", "café"),
        ("windows-1251", "Москва"),
        ("shift_jis", "表ソフト"),
        ("gbk", "北京市"),
        ("macintosh", "Müller Gärten Zürich"),
        ("cp850", "Köln Gärten Bär"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(project, encoding, word):
    content = f"id,at,x\n1,{T0},a\n1,{T0},{word}\n".encode(encoding)
    project.write_spec(column_spec(), events=content)
    project.build_fails(status=1, naming=["events.csv", "line 3", "encoding"])
    project.write_spec(column_spec(csv={"encoding": encoding}))
    assert project.build().values("x") == ["a", word]


@pytest.mark.parametrize("encoding", ["utf-16le", "utf-16be"])
def test_utf16_with_no_mark_is_refused_until_it_is_named(project, expected, encoding):
    project.write_spec(spec_for(), events=CLEAN.encode(encoding))
    project.build_fails(status=1, naming=["events.csv", "line 1", f"encoding: {encoding}"])
    assert built(project, CLEAN.encode(encoding), csv={"encoding": encoding}) == expected


def test_one_stray_byte_does_not_change_how_the_rest_is_read(project):
    rows = f"1,{T0},it\x92s\n".encode("latin-1") + f"1,{T0},{'p' * 70_000}\n1,{T0},é\n".encode()
    project.write_spec(column_spec(), events=b"id,at,x\n" + rows)
    project.build_fails(status=1, naming=["line 2", "encoding"])


def test_an_unknown_encoding_is_refused_in_the_spec(project):
    project.write_spec(column_spec(csv={"encoding": "klingon"}), events="id,at,x\n")
    project.build_fails(status=2, naming=["spec.yaml", "klingon"])


@pytest.mark.parametrize(
    "encoding, newline, fault, naming",
    [
        ("utf-16", "\r\n", "1,never,a", "never"),
        ("cp1252", "\r", "1,never,a", "never"),
        ("utf-8", "\n", f"1,{T0},a,", "4 cells"),
        ("utf-8", "\n", "End of report", "footer"),
        ("utf-16", "\n", f"1,{T0},\ud800a", "UTF-16"),
        ("utf-8", "\n", f"1,{T0},\ud800", "UTF-8"),
    ],
    ids=range(6),
)
def test_errors_count_every_line(project, encoding, newline, fault, naming):
    lines = ["sep=,", "Title", "", "id,at,x", ",,", f'1,{T0},"é', 'b"']
    lines += [f"1,{T0},é"] * 40_000 + [fault]
    content = newline.join([*lines, ""]).encode(encoding, "surrogatepass")
    project.write_spec(column_spec(csv={"encoding": encoding}), events=content)
    project.build_fails(status=1, naming=[f"line {len(lines)}", naming])


def test_a_late_row_that_does_not_line_up_is_refused(project):
    rows = f"1   {T0}  a\n" * 10_000
    project.write_spec(column_spec(), events=f"id  at          x\n{rows}12345 {T0} a\n")
    project.build_fails(status=1, naming=["line 10002", "line up"])


def zipped():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return content.getvalue()


@pytest.mark.parametrize(
    "path, content",
    [
        ("a.xlsx", zipped()),
        ("a.ODS", zipped()),
        ("a.csv", zipped()),
        ("a.csv", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)),
        ("a.xls", "<html><table></table></html>"),
    ],
    ids=range(5),
)
def test_a_workbook_is_refused_with_advice(project, path, content):
    project.write_spec(spec_for(path), events=content)
    project.build_fails(status=1, naming=[path, "workbook", "as CSV"])


@pytest.mark.parametrize(
    "name, content",
    [
        ("xz", lzma.compress(CLEAN.encode())),
        ("LZ4", pa.compress(CLEAN.encode(), "lz4", asbytes=True)),
    ],
    ids=["xz", "lz4"],
)
def test_another_codec_is_refused_by_name(project, name, content):
    project.write_spec(spec_for("events.packed"), events=content)
    project.build_fails(status=1, naming=["events.packed", name, "unpack"])


def test_text_under_a_workbooks_name_is_read_if_the_spec_says_so(project, expected):
    assert built(project, csv_text(TABLE, "\t"), "events.xls", format="csv") == expected


def test_csv_spectrum_reads_as_its_json_says(project, shared_data):
    paths = sorted((shared_data / "csv-spectrum" / "csvs").glob("*.csv"))
    assert paths
    for path in paths:
        rows = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
        constants = {"id": {"const": "1"}, "at": {"const": "2024-01-01"}}
        declared = source(str(path), categorical=list(rows[0]), columns=constants)
        project.write_spec(spec_of(declared, tokenizer={"min_freq": 1}))
        dataset = project.build(out=path.stem)
        for name in rows[0]:
            assert dataset.values(name) == [row[name] for row in rows], path.name


UNDECLARED = [
    "title",
    "padded titles",
    "comments",
    "sep line",
    "trailing columns",
    "aligned report",
]


@pytest.mark.parametrize("variant", UNDECLARED)
def test_the_header_is_found_with_no_names_to_go_by(project, variant):
    def draft(content):
        project.write("events.csv", content)
        return yaml.safe_load(project.evtok.run("init", "events.csv").stdout)

    assert draft(LAYOUTS[variant]) == draft(CLEAN)
