"""Inputs on buckets: which files are read, table formats, and files that change."""

import shutil
import uuid

import fsspec
import pytest

import evtok as package
from tests.cloud.test_command import rows_of, write_spec
from tests.conftest import COMMANDS
from tests.support import lakehouse
from tests.support.project import source, spec_of
from tests.test_changing_inputs import CHANGES, meddler

pytestmark = pytest.mark.both_backends


@pytest.mark.parametrize("name", lakehouse.WRITERS)
def test_a_table_format_is_refused(evtok, bucket, name, tmp_path):
    table = lakehouse.write(name, tmp_path / "payments")
    bucket.upload(table.folder, "lake/payments")
    file = table.file.relative_to(tmp_path)
    is_read = name != "Hudi" and evtok.argv == COMMANDS["python"]
    for path in ("**/*.parquet", file.parent, file, *([] if is_read else ["payments"])):
        evtok.fails("init", bucket.uri(f"lake/{path}"), status=1, naming=[table.refusal])


@pytest.mark.parametrize("name", ["Delta", "Iceberg"])
def test_the_package_reads_a_tables_live_rows(s3, name, tmp_path):
    table = lakehouse.write(name, tmp_path / "payments")
    s3.upload(table.folder, "lake/payments")
    shutil.rmtree(table.folder)
    entry = {"path": s3.uri("lake/payments"), "time": "at", "categorical": ["day"]}
    [found] = package.summary({"entity": "id", "sources": [entry]})["sources"]
    assert (found["rows"], found["entities"]) == (90, 9)


def test_a_whole_bucket_may_be_the_table(evtok, bucket):
    bucket.put("_delta_log/00000000000000000000.json", "{}")
    bucket.put("day=1/a.csv", rows_of(1))
    evtok.fails("init", bucket.uri("day=1/a.csv"), status=1, naming=["is a Delta table"])


def test_a_folder_has_the_files_that_spark_would_read(evtok, bucket, tmp_path):
    names = ["_day=1/a.csv", "b.csv", "_temporary/0/c.csv", "d.csv._COPYING_", "_e.csv"]
    for entity, name in enumerate(names):
        bucket.put(f"in/{name}", rows_of(entity))
    for path in ("in", "in/**/*.csv*"):
        spec = write_spec(tmp_path, f"'{bucket.uri(path)}'")
        assert evtok.json("summary", spec)["sources"][0]["rows"] == 2


@pytest.mark.parametrize(
    ("change", "text"),
    [("rewritten", rows_of(2)), ("extended", rows_of(1000)), ("cut short", rows_of(1)[:-8])],
    ids=["rewritten", "extended", "cut short"],
)
def test_a_file_that_changes_fails_the_build(evtok, bucket, change, text, tmp_path):
    bucket.put("events.csv", rows_of(1))
    spec = write_spec(tmp_path, bucket.uri("events.csv"))
    bucket.store.put_at(bucket.store.download, bucket.name, "events.csv", text.encode())
    naming = ["events.csv' changed", change]
    evtok.fails("build", spec, "-o", tmp_path / "out", status=1, naming=naming)
    assert not (tmp_path / "out").exists()


def test_a_file_of_fsspec_that_is_rewritten(monkeypatch, tmp_path):
    memory, path = fsspec.filesystem("memory"), f"/{uuid.uuid4().hex}/events.csv"
    memory.pipe(path, rows_of(1).encode())
    monkeypatch.setitem(CHANGES, "rewritten", lambda _: memory.pipe(path, rows_of(2).encode()))
    spec = spec_of(source(f"memory:/{path}", categorical=["kind"]), meddler("rewritten", path))
    with pytest.raises(package.StorageError, match=r"events\.csv' changed .* rewritten"):
        package.build(spec, tmp_path / "out", threads=1)
