"""What a backend must do beyond reading the usual files. Each test runs under both."""

import bz2
import datetime
import gzip
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.conftest import COMMANDS
from tests.support.command import ROOT, Command
from tests.support.project import T0, events, source, spec_of

HEADER = b"id,at,x\n"
ROWS = b"".join(b"%d,%d,v%d\n" % (i % 9, T0 + i, i % 5) for i in range(3000))
PACK = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


def declare(project, path, **keys):
    project.write_spec(spec_of(source(path, **{"categorical": ["x"]} | keys)))


@pytest.mark.slow
@pytest.mark.parametrize("workload", ["bank", "mixed_spec", "payments_spec"])
def test_both_give_the_same_content(request, tmp_path, workload):
    bank = ROOT / "examples" / "bank" / "spec.yaml"
    spec = bank if workload == "bank" else request.getfixturevalue(workload)
    native, python = Command(COMMANDS["native"]), Command(COMMANDS["python"])
    native.run("build", spec, "-o", tmp_path / "a")
    python.run("build", spec, "-o", tmp_path / "b", "--threads", 4)
    checksums = [native.json("info", tmp_path / name)["checksum"] for name in "ab"]
    assert checksums[0] == checksums[1]
    python.run("verify", tmp_path / "a")
    native.run("verify", tmp_path / "b")


@pytest.mark.parametrize("suffix", PACK)
def test_members_that_follow_one_another(project, suffix):
    members = [PACK[suffix](part) for part in (b"", HEADER, ROWS[:1000], ROWS[1000:], b"")]
    project.write(f"events.csv.{suffix}", b"".join(members))
    declare(project, f"events.csv.{suffix}")
    assert project.build().manifest["events"] == 3000


@pytest.mark.parametrize("suffix", PACK)
def test_a_last_member_that_lacks_its_end(project, suffix):
    project.write(f"events.csv.{suffix}", PACK[suffix](HEADER + ROWS) + PACK[suffix](ROWS)[:-3])
    declare(project, f"events.csv.{suffix}")
    project.build_fails(status=1, naming=[f"events.csv.{suffix}"])


def test_int96_times_beyond_the_range_of_nanoseconds(project):
    table = events(at=pa.array([datetime.datetime(2500, 1, 2)], pa.timestamp("us")), x=["a"])
    pq.write_table(table, project.folder / "events.parquet", use_deprecated_int96_timestamps=True)
    declare(project, "events.parquet")
    assert project.evtok.json("summary", "spec.yaml")["sources"][0]["max_time"][:10] == "2500-01-02"


@pytest.mark.parametrize("column", ["at", "nested.at", "listed[0]"])
@pytest.mark.parametrize(
    ("zone", "writer", "hour"),
    [
        (None, "parquet-mr version 1.13.1", 10),
        (None, "parquet-mr-trino version 4", 8),
        (None, "impala version 4.0.0", 8),
        (None, None, 8),
        ("Asia/Tokyo", None, 10),
    ],
)
def test_whether_an_int96_is_an_instant(project, column, zone, writer, hour):
    """`writer` takes the place of Arrow's name in the footer, and saves no schema."""
    times = pa.array([datetime.datetime(2024, 7, 1, 10)], pa.timestamp("us", zone))
    nested = pa.StructArray.from_arrays([pa.array([1]), times], ["n", "at"])
    table = events(x=["a"], nested=nested, listed=pa.ListArray.from_arrays([0, 1], times), at=times)
    path = project.folder / "events.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=not writer)
    if writer:
        own = pq.read_metadata(path).created_by
        path.write_bytes(path.read_bytes().replace(own.encode(), writer.ljust(len(own)).encode()))
    spec = spec_of(source(path.name, time=column, categorical=["x"]), timezone="Europe/Prague")
    project.write_spec(spec)
    [found] = project.evtok.json("summary", "spec.yaml")["sources"]
    assert found["max_time"] == f"2024-07-01T{hour:02}:00:00Z"


def test_a_page_that_fails_its_checksum(project):
    path = project.folder / "events.parquet"
    table = events(x=["marked", "other"])
    pq.write_table(
        table, path, compression="none", write_page_checksum=True, write_statistics=False
    )
    path.write_bytes(path.read_bytes().replace(b"marked", b"marred"))
    declare(project, "events.parquet")
    project.build_fails(status=1, naming=["events.parquet", "checksum"])


def test_a_row_group_that_lacks_a_column(project):
    def parts_of(table):
        pq.write_table(table, path, store_schema=False)
        content = path.read_bytes()
        start = len(content) - 8 - pq.read_metadata(path).serialized_size
        groups = content.index(b"\x16\x02\x19\x1c", start)  # One row, and one row group.
        return content[:start], content[start:groups], content[groups:-8]

    path = project.folder / "events.parquet"
    _, schema, _ = parts_of(events(x=["a"], y=["b"]))
    pages, _, groups = parts_of(events(x=["a"]))
    path.write_bytes(pages + schema + groups + len(schema + groups).to_bytes(4, "little") + b"PAR1")
    declare(project, "events.parquet")
    project.build_fails(status=1, naming=["events.parquet"])


def test_a_dictionary_that_gives_way_to_plain_pages(project):
    values = [f"{i % 30_000:080}" for i in range(60_000)]
    checksums = set()
    for name, options in {
        "fallback": {},
        "plain": {"use_dictionary": False},
        "coded": {"dictionary_pagesize_limit": 1 << 24},
    }.items():
        table = events(id=np.arange(len(values)) % 99, x=values)
        pq.write_table(table, project.folder / "events.parquet", **options)
        declare(project, "events.parquet")
        checksums.add(project.build(out=name).manifest["checksum"])
    assert len(checksums) == 1


def test_columns_after_nested_ones(project):
    table = events(
        nested=[{"a": 1, "b": [{"c": "u", "d": 2.0}]}] * 2,
        pairs=pa.array([[("k", 1)]] * 2, pa.map_(pa.string(), pa.int64())),
        x=["left", "left"],
    )
    project.write("events.parquet", table)
    declare(project, "events.parquet")
    project.build()
    assert project.evtok.json("show", "out")["events"][1]["fields"][0]["value"] == "left"


@pytest.mark.parametrize("new_writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_ipc_offsets_that_point_outside_their_buffer(project, new_writer):
    path = project.folder / "events.arrow"
    table = events(x=["a" * 77, "b" * 77, "c" * 77])
    with new_writer(path, table.schema) as writer:
        writer.write_table(table)
    sound, wild = (np.array([0, end, 154, 231], "<i4").tobytes() for end in (77, 1 << 30))
    path.write_bytes(path.read_bytes().replace(sound, wild))
    declare(project, "events.arrow")
    project.build_fails(status=1, naming=["events.arrow"])


@pytest.mark.parametrize(("start", "fact"), [(b"FEA1", "version 1"), (b"id,at", "not an Arrow")])
def test_a_file_that_is_not_ipc(project, start, fact):
    project.write("events.arrow", start + bytes(100))
    declare(project, "events.arrow")
    project.build_fails(status=1, naming=["events.arrow", fact])


@pytest.mark.parametrize(("command", "imported"), [("info", False), ("show", True)])
def test_python_imports_pyarrow_only_for_a_callback(tmp_path, command, imported):
    spec = ROOT / "examples" / "bank" / "spec.yaml"
    Command(COMMANDS["native"]).run("build", spec, "-o", tmp_path / "out")
    argv = [sys.executable, "-X", "importtime", "-m", "evtok", command, tmp_path / "out"]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    assert ("pyarrow" in done.stderr) == imported
