"""An input that changes during a job fails it, by name, and nothing is written."""

import os

import pyarrow as pa
import pytest

import evtok as package
import evtok.dask
from evtok._cluster import Cluster
from tests.support.cluster import local_client
from tests.support.project import events, source, spec_of
from tests.support.tables import write_table

FORMATS = ["csv", "csv.gz", "jsonl", "parquet", "arrow"]


def write(path, values):
    table = events(x=values, id=range(len(values)))
    if path.suffix == ".jsonl":
        path.write_text("".join(f"{row}\n".replace("'", '"') for row in table.to_pylist()))
    else:
        write_table(path, table)
    return path


def overwrite_in_place(path):
    """With the same size and inode, and the old time of modification, as `cp -p` would leave it."""
    old = path.stat()
    data = bytearray(path.read_bytes())
    data[-2] ^= 1
    with path.open("r+b") as file:
        file.write(data)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))


CHANGES = {
    "cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "extended": lambda path: write(path, [f"v{i}" for i in range(500)]),
    "rewritten": overwrite_in_place,
    "removed": os.remove,
}


def meddler(change, path):
    """A source that changes the file when its rows are first asked for."""
    table = events(y=["a"])

    def batches():
        CHANGES[change](path)
        yield from table.to_batches()

    reader = pa.RecordBatchReader.from_batches(table.schema, batches())
    return {"name": "later", "data": reader, "time": "at", "categorical": ["y"]}


def refusal(path, change):
    return pytest.raises(package.StorageError, match=f"{path.name}' changed .* it was {change}")


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_source(suffix, change, tmp_path):
    path = write(tmp_path / f"events.{suffix}", ["a"] * 50)
    spec = spec_of(source(path, categorical=["x"]), meddler(change, path))
    with refusal(path, change):
        package.build(spec, tmp_path / "out", threads=1)
    assert set(tmp_path.iterdir()) <= {path}


@pytest.mark.parametrize("job", [package.fit, package.summary])
def test_other_jobs(job, tmp_path):
    path = write(tmp_path / "events.csv", ["a"] * 50)
    with refusal(path, "extended"):
        job(spec_of(source(path, categorical=["x"]), meddler("extended", path)), threads=1)


def test_a_table_of_splits(tmp_path):
    path = write(tmp_path / "folds.csv", ["train"] * 50)
    spec = spec_of(meddler("rewritten", path), splits={"path": path, "column": "x"})
    with refusal(path, "rewritten"):
        package.build(spec, tmp_path / "out", threads=1)


@pytest.fixture(scope="module")
def client():
    with local_client(1) as started:
        yield started


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("name", "at_round"), [("events.csv", 0), ("kinds.csv", 1)])
def test_between_the_tasks_of_a_cluster(client, name, at_round, change, tmp_path, monkeypatch):
    lookup = {"path": write(tmp_path / "kinds.csv", ["b"] * 50), "key": "id", "take": {"k": "x"}}
    path = write(tmp_path / "events.csv", ["a"] * 50)
    spec = spec_of(source(path, categorical=["x", "k"], lookup=[lookup]))
    start, rounds = Cluster.start, []

    def change_and_start(self, *arguments):
        if len(rounds) == at_round:
            CHANGES[change](tmp_path / name)
        rounds.append(arguments)
        return start(self, *arguments)

    monkeypatch.setattr(Cluster, "start", change_and_start)
    with refusal(tmp_path / name, change):
        package.dask.build(spec, tmp_path / "out", client, tasks=2)
    assert not (tmp_path / "out").exists()
