"""A build that fails gives one message and the right status, and harms no earlier output."""

import shutil
import subprocess

import pyarrow as pa
import pytest

from tests.support.dataset import snapshot
from tests.support.project import events, profile_source, source, spec_of
from tests.support.workloads import SMALLEST_CAP

OVERWRITE = "--overwrite"


@pytest.fixture
def rebuild(project):
    """A project whose `out` already holds a dataset."""
    project.write_spec(spec_of(source(categorical=["shop"])), events=events(shop=["a", "a"]))
    project.build()
    return project


@pytest.mark.parametrize("path", ["absent.csv", "absent.parquet", "absent/*.csv"])
def test_a_missing_file(rebuild, path):
    rebuild.write_spec(spec_of(source(path, categorical=["shop"])))
    rebuild.build_fails(OVERWRITE, status=1, naming=[path])


@pytest.mark.parametrize("path", ["events.csv", "events.parquet"])
@pytest.mark.parametrize(
    ("right", "wrong", "line"), [("owner", "ownr", 1), ("booked", "boked", 4), ("shop", "shpo", 5)]
)
def test_a_missing_column(rebuild, path, right, wrong, line):
    spec = f"entity: owner\nsources:\n  - path: {path}\n    time: booked\n    categorical: [shop]\n"
    rebuild.write("spec.yaml", spec.replace(right, wrong))
    rebuild.write(path, events(shop=["a"]).rename_columns(["owner", "booked", "shop"]))
    rebuild.build_fails(OVERWRITE, status=2, naming=["spec.yaml", line, wrong, right])


def test_a_column_missing_from_a_later_file(rebuild):
    rebuild.write("parts/a.csv", events(shop=["a"]))
    rebuild.write("parts/b.csv", events(other=["a"]))
    rebuild.write_spec(spec_of(source("parts", categorical=["shop"])))
    rebuild.build_fails(OVERWRITE, status=2, naming=["b.csv", "shop"])


@pytest.mark.parametrize("ids", [["4711", "8", "4711"], ["4711", "8", "4711.0"]])
def test_a_repeated_profile_entity(rebuild, ids):
    people = pa.table({"id": ids, "age": [1, 2, 3]})
    rebuild.write_spec(spec_of(profile_source(numeric=["age"])), people=people)
    rebuild.build_fails(OVERWRITE, status=1, naming=["people", 4711])


@pytest.mark.parametrize("suffix", ["csv", "csv.gz"])
@pytest.mark.parametrize("rows", [5, 400_000])
def test_a_bad_time(rebuild, suffix, rows):
    # The line is that of the file, where the first row takes two.
    text = 'id,booked,shop\n1,2024-01-01,"a\nb"\n' + "1,2024-01-02 10:00:00,a\n" * rows
    text += "1,yesterday,a\n1,2024-01-03,a\n1,tomorrow,a\n"
    with pa.output_stream(str(rebuild.folder / f"late.{suffix}")) as file:
        file.write(text.encode())
    rebuild.write_spec(spec_of(source(f"late.{suffix}", time="booked", categorical=["shop"])))
    facts = [f"late.{suffix}", rows + 4, "booked", "yesterday"]
    rebuild.build_fails(OVERWRITE, "--threads", 4, status=1, naming=facts)


def test_a_bad_time_in_parquet(rebuild):
    table = events(booked=["2024-01-01", "2024-02-30"], shop=["a", "a"])
    spec = spec_of(source("events.parquet", time="booked", categorical=["shop"]))
    rebuild.write_spec(spec, events=table)
    rebuild.build_fails(OVERWRITE, status=1, naming=["events.parquet", "booked", "2024-02-30"])


@pytest.mark.parametrize(
    "bad_row", [b"1,100\n", b"1,100,a,extra\n", b'1,100,"never closed\n', b"1,100,\x81\n"]
)
def test_a_malformed_row(rebuild, bad_row):
    rebuild.write("events.csv", b"id,at,shop\n" + b"1,100,a\n" * 35 + bad_row)
    rebuild.build_fails(OVERWRITE, status=1, naming=["events.csv", 37])


DAMAGES = {
    "cut short": lambda content: content[: len(content) // 2],
    "overwritten at the start": lambda content: content[:4] + b"\xff" * 200 + content[204:],
    "not that format": lambda content: b"\x89PNG\r\n\x1a\n" + content[8:40],
}


@pytest.mark.parametrize("suffix", ["parquet", "csv.gz", "csv.zst", "csv.bz2"])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_corrupt_file(rebuild, suffix, damage):
    name = f"events.{suffix}"
    table = events(id=range(5000), shop=["a"] * 5000)
    rebuild.write_spec(spec_of(source(name, categorical=["shop"])), events=table)
    rebuild.write(name, DAMAGES[damage]((rebuild.folder / name).read_bytes()))
    rebuild.build_fails(OVERWRITE, status=1, naming=[name])


SPEC = "entity: id\nsources:\n  - path: events.csv\n    time: at\n    categorical: [shop]\n"


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        (SPEC + "max_event: 3\n", [6, "max_events"]),
        (SPEC.replace("categorical", "categorcal"), [5, "categorcal", "categorical"]),
        (SPEC + "tokenizer: {num_bukets: 3}\n", [6, "num_bukets", "num_buckets"]),
        (SPEC + "tokenizer: {num_buckets: 0}\n", [6, "num_buckets"]),
        (SPEC + "splits: {train: 0.8, test: 0.8}\n", [6]),
        (SPEC + "until: soon\n", [6, "soon"]),
        (SPEC + "scheme: kvx\n", [6, "kvx", "kvt"]),
        (SPEC + "timezone: Mars/Olympus\n", [6, "Mars/Olympus"]),
        (SPEC + "    numeric: [shop]\n", ["shop"]),
        (SPEC.replace("    time: at\n", ""), ["time"]),
        (SPEC.replace("[shop]", "[shop"), []),
        ("entity: id\n", ["sources"]),
        ("", []),
    ],
)
def test_a_bad_spec(rebuild, text, facts):
    rebuild.write("spec.yaml", text)
    rebuild.build_fails(OVERWRITE, status=2, naming=["spec.yaml", *facts])


@pytest.mark.slow
@pytest.mark.parametrize("cap", [[], SMALLEST_CAP], ids=["shards", "scratch"])
def test_a_file_that_cannot_grow(rebuild, mixed_spec, cap):
    limited = rebuild.limit_file_size(100_000)
    limited.build_fails(OVERWRITE, *cap, spec=mixed_spec, status=1, naming=["too large"])


def test_fit_keeps_the_earlier_tokenizer_when_it_cannot_write(bank):
    bank.write("tokenizer.json", '{"format": "evtok-tokenizer", "format_version": 1}')
    before = snapshot(bank.folder)
    evtok = bank.limit_file_size(100).evtok
    evtok.fails("fit", "spec.yaml", "-o", "tokenizer.json", status=1, naming=["too large"])
    assert snapshot(bank.folder) == before


# The mount lives in a namespace of its own, so what is left on it is copied out.
IN_NAMESPACE = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
MOUNT = "mount -t tmpfs -o size=256k tmpfs disk"
ON_TINY_DISK = f'{MOUNT} && cp -r out disk && "$@"; status=$?; cp -r disk left; exit $status'


def test_a_full_disk(rebuild, mixed_spec):
    (rebuild.folder / "disk").mkdir()
    if not shutil.which("unshare"):
        pytest.skip("mounting a tmpfs takes unshare")
    if subprocess.run([*IN_NAMESPACE, MOUNT], cwd=rebuild.folder, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not allowed here")

    evtok = rebuild.evtok.behind(*IN_NAMESPACE, ON_TINY_DISK, "sh")
    evtok.fails("build", mixed_spec, "-o", "disk/out", OVERWRITE, status=1, naming=["disk", "full"])
    left = rebuild.folder / "left"
    assert list(left.iterdir()) == [left / "out"]
    assert snapshot(left / "out") == snapshot(rebuild.folder / "out")
