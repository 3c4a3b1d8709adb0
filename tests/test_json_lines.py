"""JSON as input: the scanner against Python's `json`, and builds against the equal CSV."""

import bz2
import codecs
import gzip
import json
import re
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bench.measure import Job, run_once
from tests.conftest import BUILD
from tests.support.command import assert_mentions
from tests.support.dataset import snapshot
from tests.support.project import SECOND, T0, profile_source, source
from tests.support.workloads import SMALLEST_CAP

# ---- The scanner ----

LONG = "a key of more than sixteen bytes"
KEYS = ["a", "b", "a.b", "a[0]", "b.a", "é😀", '"\\', "", "eight_by", LONG, LONG.replace("r", "R")]
PATHS = ["a", "b", "a.b", "a.b.a", "a[0]", "a[1].b", "b[0][1]", "é😀", 'a."\\', "eight_by", LONG]
ABSENT = object()


class Number(str):
    """As it is spelled."""


def load(text):
    return json.loads(text, parse_int=Number, parse_float=Number, parse_constant=Number)


def mend(text):
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def follow(value, rest):
    """`rest` is empty, or starts with a dot or a bracket. Longer keys come first."""
    if not rest:
        return value
    if isinstance(value, list) and (index := re.match(r"\[(\d+)\]", rest)):
        within = int(index[1]) < len(value)
        return follow(value[int(index[1])], rest[index.end() :]) if within else ABSENT
    if isinstance(value, dict) and rest[0] == ".":
        for key in sorted(value, key=len, reverse=True):
            after = rest[1 + len(key) :]
            if not rest[1:].startswith(key) or after[:1] not in ("", ".", "["):
                continue
            if (found := follow(value[key], after)) is not ABSENT:
                return found
    return ABSENT


def plain(value):
    if isinstance(value, dict | list):
        return None
    if value is ABSENT or value is None or (isinstance(value, Number) and value == "NaN"):
        return ""
    return json.dumps(value) if isinstance(value, bool) else mend(value)


def assert_row(cells, record):
    if not isinstance(record, dict):
        assert cells is None
        return
    for path, (raw, cell) in zip(PATHS, cells, strict=True):
        value = follow(record, "." + path)
        assert (load(raw) if raw else ABSENT) == value, path
        assert cell == plain(value), path


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    path = tmp_path_factory.mktemp("json") / "records.json"

    def run(content, piece_size):
        path.write_bytes(content)
        argv = [BUILD / "tools" / "json_cells", path, str(piece_size), *PATHS]
        return json.loads(subprocess.run(argv, capture_output=True, check=True).stdout)

    return run


def escape_all(text):
    units = text.encode("utf-16-be", "surrogatepass").hex().upper()
    return '"' + re.sub("(....)", r"\\u\1", units) + '"'


def spellings(texts):
    def raw(text):
        return json.dumps(mend(text), ensure_ascii=False)

    ways = st.sampled_from([raw, json.dumps, escape_all])
    return st.builds(lambda text, way: way(text), texts, ways)


def documents(gaps):
    """The text of objects, which may repeat a key."""
    gap = st.sampled_from(gaps)
    letters = st.characters() | st.sampled_from('"\\/\b\n\0\x7f{}[],:\ud83d\ude00😀')
    scalars = st.one_of(
        spellings(st.lists(letters, max_size=12).map("".join)),
        st.integers().map(str),
        st.floats().map(json.dumps),
        st.sampled_from(["true", "false", "null", "-0", "0.0E+0", "1e999", '"\\/"']),
    )

    def objects(values):
        entry = st.tuples(
            gap, spellings(st.sampled_from(KEYS)), gap, st.just(":"), gap, values, gap
        )
        return st.lists(entry.map("".join), max_size=4).map(lambda all: f"{{{','.join(all)}}}")

    def lists(values):
        entry = st.tuples(gap, values, gap).map("".join)
        return st.lists(entry, max_size=3).map(lambda all: f"[{','.join(all)}]")

    return objects(st.recursive(scalars, lambda inner: objects(inner) | lists(inner), max_leaves=6))


STRAYS = [bytes([byte]) for byte in b'"\\{}[],:u0e-+. \t\r\x0c\0\x1f\x80\xc3\xffN']


def damaged(texts):
    def damage(text, edits):
        for place, cut, stray in edits:
            at = place % (len(text) + 1)
            text = text[:at] + stray + text[at + cut :]
        return text

    edit = st.tuples(
        st.integers(0, 500), st.sampled_from([0, 1, 1, 500]), st.sampled_from([b"", *STRAYS])
    )
    return st.builds(damage, texts.map(str.encode), st.lists(edit, max_size=2))


def parse(content):
    try:
        return load(content.decode())
    except ValueError:
        return ABSENT


def assert_lines_agree(scan, lines, piece_size=4096):
    # The first line keeps the others from deciding the encoding, or that this is no file of lines.
    lines = [b"{}" + b" " * 256, *lines]
    expected = [(n, parse(line)) for n, line in enumerate(lines, 1) if line.strip(b" \t\r")]
    rows = scan(b"\n".join(lines), piece_size)
    assert [number for number, _ in rows] == [number for number, _ in expected]
    for (_, cells), (_, record) in zip(rows, expected, strict=True):
        assert_row(cells, record)


seeded = settings(
    max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)


@seeded
@given(st.lists(damaged(documents(["", "", " ", "\t\r"])), max_size=8), st.integers(1, 300))
def test_lines_agree_with_python(scan, lines, piece_size):
    assert_lines_agree(scan, lines, piece_size)


@pytest.mark.slow
@seeded
@given(
    damaged(st.lists(documents(["", " ", "\r\n  "]), max_size=4).map(lambda a: ",".join(a) + "]")),
    st.integers(1, 300),
)
def test_arrays_agree_with_python(scan, rest, piece_size):
    content = b"[" + b" " * 256 + rest
    rows, records = scan(content, piece_size), parse(content)
    if records is ABSENT:
        assert "invalid JSON" in rows[-1]
        return
    assert [number for number, _ in rows] == list(range(1, len(records) + 1))
    for (_, cells), record in zip(rows, records, strict=True):
        assert_row(cells, record)


def test_every_small_damage_to_a_record_agrees_with_python(scan):
    record = (
        r'{"a":{"b":[-0.5e+10,true]},"a.b":"\ud83d\ude00\n€","b":[[null,-Infinity]],'
        r'"\u0061":[NaN,{"b":false}],"x":{"y":[10,"",{}]}}'
    ).encode()
    strays = [b"", *(bytes([byte]) for byte in range(256) if byte != ord("\n"))]
    places = range(len(record))
    lines = [record[:at] + stray + record[at + 1 :] for at in places for stray in strays]
    lines += [record[:at] + stray + record[at:] for at in places for stray in STRAYS]
    assert_lines_agree(scan, lines + [record[:at] for at in places])


def test_a_record_may_be_nested_256_deep(scan):
    lines = [b'{"x":' + b"[" * depth + b"]" * depth + b"}" for depth in (255, 256, 1_000_000)]
    assert [cells is None for _, cells in scan(b"\n".join(lines), 4096)] == [False, True, True]


# ---- Builds ----

ROLES = {"categorical": ["type", "attrs.zone", "items[1].sku"], "numeric": ["attrs.qty"]}


def spec_of(*sources, **keys):
    """Even a value that comes once enters the vocabulary."""
    return {"entity": "id", "sources": list(sources), "tokenizer": {"min_freq": 1}, **keys}


def record(i):
    attrs = [{"qty": i % 13 / 4}, {"zone": f'é "{i % 5}" 😀'}, {"zone": None}][i % 3]
    items = [{"sku": f"s{(i + k) % 7}"} for k in range(i % 4)]
    return {"id": i % 50, "at": T0 + i // 200, "type": f"t{i % 3}", "attrs": attrs, "items": items}


def flat(records):
    columns = ["id", "at", *ROLES["categorical"], *ROLES["numeric"]]
    cells = {name: [follow(one, "." + name) for one in records] for name in columns}
    return pa.table({name: [None if c is ABSENT else c for c in cells[name]] for name in columns})


def lines(records, end="\n", **options):
    return "".join(json.dumps(one, **options) + end for one in records)


def build_from(project, name, content, *flags, **keys):
    project.write_spec(spec_of(source(name, **ROLES | keys)), events=content)
    return project.build("--overwrite", *flags)


def contents(dataset):
    return snapshot(dataset.folder / "data"), dataset.tokenizer, dataset.account("events")


FORMS = {
    "lines.jsonl": lines,
    "compact.ndjson": lambda all: lines(all, ensure_ascii=False, separators=",:").rstrip(),
    "sorted.log": lambda all: lines(all, sort_keys=True),
    "windows.txt": lambda all: codecs.BOM_UTF8 + ("\r\n" + lines(all, "\r\n \r\n")).encode(),
    "joined.jsonl": lambda all: "".join("\ufeff" + lines([one]) for one in all),
    "powershell.txt": lambda all: lines(all, "\r\n", ensure_ascii=False).encode("utf-16"),
    "misnamed.csv": lines,
    "array.json": json.dumps,
    "pretty": lambda all: json.dumps(all, indent=2),
    "jq.json": lambda all: lines(all, indent=2),
    "firehose": lambda all: lines(all, ""),
    "cr.jsonl": lambda all: lines(all, "\r"),
    "packed.gz": lambda all: gzip.compress(lines(all).encode(), 1),
    "packed.json.bz2": lambda all: bz2.compress(json.dumps(all).encode(), 1),
    "packed.jsonl.zst": lambda all: pa.compress(lines(all).encode(), "zstd", asbytes=True),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_bytes_of_the_equal_csv(project, name):
    records = [record(i) for i in range(2500)]
    expected = contents(build_from(project, "events.csv", flat(records)))
    assert contents(build_from(project, name, FORMS[name](records))) == expected


@pytest.mark.slow
@pytest.mark.both_backends
@pytest.mark.parametrize("name", ["lines.jsonl", "array.json", "packed.gz"])
def test_threads_change_no_byte(project, name):
    records = [record(i) for i in range(30_000)]
    expected = contents(build_from(project, "events.csv", flat(records)))
    content = FORMS[name](records)
    for threads in (1, 2, 5):
        assert contents(build_from(project, name, content, "--threads", threads)) == expected


def test_the_stream_scheme_reads_it(project):
    records, shards = [record(i) for i in range(300)], []
    for name, content in [("events.csv", flat(records)), ("events.jsonl", lines(records))]:
        project.write_spec(
            spec_of(source(name, **ROLES), scheme="stream", tokenizer={}), events=content
        )
        project.evtok.run("build", "spec.yaml", "-o", "out", "--overwrite")
        shards.append(snapshot(project.folder / "out" / "data"))
    assert shards[0] == shards[1]


def test_an_array_of_several_times_the_cap_is_streamed(project):
    block = "".join(json.dumps(record(i) | {"pad": "p" * 8192}) + "," for i in range(1024)).encode()
    last = json.dumps(record(0)).encode() + b"]"
    content = gzip.compress(b"[") + gzip.compress(block, 1) * 40 + gzip.compress(last)
    project.write_spec(spec_of(source("events.json.gz", **ROLES)), events=content)
    spec, out = project.folder / "spec.yaml", project.folder / "out"
    argv = [*project.evtok.argv, "build", spec, "-o", out, *SMALLEST_CAP]
    assert run_once(Job("evtok", argv, out)).peak_mb * 1e6 < len(block) * 40 / 2
    assert json.loads((out / "manifest.json").read_bytes())["events"] == 1024 * 40 + 1


def values(*texts, key="x"):
    return "".join(f'{{"id":1,"at":{T0 + i},"{key}":{text}}}\n' for i, text in enumerate(texts))


def build_x(project, content, role="categorical", **keys):
    spec = spec_of(source("events.jsonl", **{role: ["x"]} | keys))
    project.write_spec(spec, events=content)
    return project.build("--overwrite")


def test_a_category_is_its_spelling(project):
    texts = ["1.50", "1e2", '"1.50"', "9007199254740993", "true", r'"a\u0000b"', r'"\ud83d"']
    dataset = build_x(project, values(*texts, "null", "NaN", '""'), skip_missing=True)
    expected = ["1.50", "1e2", "1.50", "9007199254740993", "true", "a\0b", "\ufffd"]
    assert dataset.values("x") == expected


def test_ids_are_exact_and_int64_only_by_the_spec(project):
    ids = [2**53, 2**53 + 1, 2**63 - 1, -(2**63)]
    content = lines({"id": one, "at": T0, "x": "a"} for one in [*ids, str(2**53)])
    for keys, kind in [({}, pa.string()), ({"entity_type": "int64"}, pa.int64())]:
        project.write_spec(spec_of(source("e.jsonl", categorical=["x"]), **keys), events=content)
        dataset = project.build("--overwrite")
        assert sorted(int(row["entity_id"]) for row in dataset.rows()) == sorted(ids)
        assert pq.read_schema(dataset.shards()[0]).field("entity_id").type == kind


def test_numbers_are_plain(project):
    project.write_spec(
        spec_of(source("e.jsonl", numeric=["x"])), events=values("1.234", '"2.5"', '"1,5"', "NaN")
    )
    done = project.evtok.run("build", "spec.yaml", "-o", "out")
    assert_mentions(done.stderr, "'1,5'", "line 3")
    assert "NaN" not in done.stderr


def test_times_may_have_an_exponent(project):
    content = '{"id":1,"x":1,"at":1.7000000005E9}\n{"id":1,"x":1,"at":1700000001}\n'
    assert build_x(project, content).row(1)["times"] == [T0 * SECOND + 500_000, (T0 + 1) * SECOND]


def test_lookups_splits_and_partitions(project):
    lookup = {"path": "kinds.json", "key": {"x": "code"}, "take": {"label": "names.en"}}
    spec = spec_of(
        source("log", categorical=["label", "day"], lookup=lookup),
        profile_source("people.jsonl", categorical=["plan.name"]),
        splits={"path": "splits.jsonl", "column": "split"},
    )
    project.write_spec(spec, people='{"id":"1","plan":{"name":"gold"}}')
    project.write("log/day=mon/a.jsonl", values(7))
    project.write("log/day=tue/a.jsonl", values('8,"day":"own"'))
    project.write("log/day=wed/empty.jsonl", "\n")
    project.write("kinds.json", json.dumps([{"code": c, "names": {"en": f"é{c}"}} for c in (7, 8)]))
    project.write("splits.jsonl", '{"id":1,"split":"train"}\n')
    dataset = project.build()
    assert dataset.values("label") == ["é7", "é8"]
    assert dataset.values("day") == ["mon", "own"]
    assert dataset.profile(1) == [("plan.name", "gold")]

    project.write("log/day=mon/a.jsonl", values('7,"label":"own"'))
    project.build_fails("--overwrite", status=2, naming=["'label' of its own"])


def test_the_format_can_be_named_and_a_bracket_alone_is_not_json(project):
    for name in ("json", "jsonl", "ndjson"):
        assert build_x(project, "# note\n" + values(1), format=name, on_invalid="skip").values("x")
    spec = spec_of(source("e.txt", categorical=["[x]"]))
    project.write_spec(spec, events=f"[x],id,at\na,1,{T0}\n")
    assert project.build("--overwrite").values("[x]") == ["a"]


# ---- Errors ----


@pytest.mark.parametrize(
    ("line", "naming"),
    [
        (b'{"id":1,"x":"cut', ["ends too early", '"x":"cut']),
        (b"{'id': 1}", ["Python literals", "'id'"]),
        (b'{"id":1,"other":None}', ["Python literals at 'None}'"]),
        (b'{"id":007}', ["number"]),
        (b'{"other":"C:\\users"}', ["escape", "\\\\"]),
        (b'{"other":"a\tb"}', ["control character"]),
        (b'{"other":"caf\xe9"}', ["UTF-8", "encoding"]),
        (b'{"id":1},', ["more text"]),
        (b'{"id":1, }', ["last comma"]),
        (b"// exported today", ["comment"]),
        (b"```", ["Markdown"]),
        (b"[1]", ["expected an object"]),
        (b"\0\0\0", ["\\u0000"]),
        (b'{"a":' * 300, [256]),
    ],
)
def test_a_malformed_line_is_named_or_skipped(project, line, naming):
    good = values(*range(1500)).encode()
    content = good + b"\n" + line + b"\n" + good
    project.write_spec(spec_of(source("events.jsonl", categorical=["x"])), events=content)
    advice = "json.dumps" if "Python" in str(naming[0]) else "on_invalid: skip"
    project.build_fails(status=1, naming=["'events.jsonl', line 1502", advice, *naming])
    account = build_x(project, content, on_invalid="skip").account("events")
    assert (account["rows_read"], account["left_out"]) == (3001, {"invalid": 1})


def test_another_encoding_can_be_named(project):
    content = values('"é"').encode("cp1252")
    assert build_x(project, content, csv={"encoding": "windows-1252"}).values("x") == ["é"]


def test_faults_in_an_array(project):
    records = [record(i) for i in range(20_000)]
    text = json.dumps(records, indent=1)
    at = text.index('"type"', len(text) // 2)
    spec = spec_of(source("events.json", **ROLES, on_invalid="skip"))
    project.write_spec(spec, events=text[:at] + text[at + 1 :])
    line = text.count("\n", 0, at) + 1
    project.build_fails("--threads", 4, status=1, naming=[f"line {line}:", "double quotes"])
    project.write("events.json", lines(records[:2], indent=1).replace('"at"', "at"))
    project.build_fails(status=1, naming=["line 3:", "double quotes"])
    project.write("events.json", text[:-1] + ",]")
    project.build_fails(status=1, naming=["last comma"])
    project.write("events.json", text[:-1])
    project.build_fails(status=1, naming=["the file ends too early"])

    records[15_000]["at"] = "soon"
    project.write_spec(spec_of(source("events.json", **ROLES)), events=json.dumps(records))
    project.build_fails(status=1, naming=["'events.json', record 15001", "'soon'"])


@pytest.mark.parametrize("start", [b"", b"["])
def test_a_record_beyond_the_limit_is_refused(project, start):
    content = gzip.compress(start + b'{"x":"') + gzip.compress(b"x" * 2**20) * 65
    project.write_spec(spec_of(source("e.json.gz", categorical=["x"])), events=content)
    project.build_fails(status=1, naming=["line 1", "64"])


@pytest.mark.parametrize(("value", "advice"), [('{"k":1}', "'x.k'"), ("[1]", "'x[0]'")])
def test_an_object_or_a_list_has_no_role(project, value, advice):
    project.write_spec(spec_of(source("e.jsonl", categorical=["x"])), events=values(1, value))
    project.build_fails(status=1, naming=["'e.jsonl', line 2", "column 'x'", advice])


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("attrs.zome", "did you mean 'attrs.zone'"),
        ("Type", "did you mean 'type'"),
        ("zone", "did you mean 'attrs.zone'"),
        ("items[9].sku", "did you mean 'items[0].sku'"),
        ("colour", "'id', 'at', 'type'"),
    ],
)
def test_a_path_that_no_record_has_is_refused(project, path, advice):
    content = lines(record(i) for i in range(20))
    project.write_spec(spec_of(source("e.jsonl", categorical=[path])), events=content)
    project.build_fails(status=2, naming=["spec.yaml, line", "'e.jsonl'", f"'{path}'", advice])


def test_one_late_record_is_enough_and_a_saved_tokenizer_only_warns(project):
    project.write("log/a.jsonl", values(*range(3000), key="y"))
    project.write("log/b.jsonl", values(*range(3000), key="y") + values('"rare"'))
    project.write_spec(spec_of(source("log", categorical=["x"], numeric=["y"], skip_missing=True)))
    assert project.build().values("x") == ["rare"]

    (project.folder / "log" / "b.jsonl").unlink()
    done = project.evtok.run("build", "spec.yaml", "-o", "next", "--tokenizer", "out")
    assert_mentions(done.stderr, "warning", "no record", "'x'")
