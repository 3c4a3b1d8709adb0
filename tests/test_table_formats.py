"""Where a Delta, Iceberg or Hudi table cannot be read by its log, it is refused by name."""

import shutil

import deltalake
import pyarrow.parquet as pq
import pytest

import evtok as package
from evtok.fastpragma import DataSource
from tests.support import lakehouse
from tests.support.backends import BACKENDS, RefusedError, build
from tests.support.project import events, source, spec_of


@pytest.fixture(scope="module", params=lakehouse.WRITERS)
def table(request, tmp_path_factory):
    return lakehouse.write(request.param, tmp_path_factory.mktemp("warehouse") / "payments")


@pytest.fixture
def plain(tmp_path):
    pq.write_table(events(x=["a", "b"]), tmp_path / "events.parquet")
    return source(str(tmp_path / "events.parquet"), categorical=["x"])


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_path_that_reaches_its_files(table, backend, tmp_path):
    (tmp_path / "link").symlink_to(table.file.parent)
    (tmp_path / "link.parquet").symlink_to(table.file)
    whole = [table.folder, f"{table.folder}/", table.folder.parent]
    paths = [
        *(whole if backend == "native" or table.format == "Hudi" else []),
        table.file,
        table.file.parent,
        f"{table.file.parent}/*.parquet",
        f"{table.folder.parent}/**/*.parquet",
        tmp_path / "link",
        tmp_path / "link.parquet",
    ]
    for path in paths:
        with pytest.raises(RefusedError, match=table.refusal):
            build(backend, spec_of(source(str(path), categorical=["x"])), tmp_path)


def test_from_within_it(table, evtok):
    within = evtok.inside(table.file.parent)
    within.fails("init", table.file.name, status=1, naming=[f"{table.format} table"])


def test_init(table, evtok):
    for path in (table.folder, table.file):
        evtok.fails("init", path, status=1, naming=[table.refusal])
    with pytest.raises(package.DataError, match=table.refusal):
        package.init(table.file)


def test_lookups_and_splits(table, plain, tmp_path):
    lookup = {"path": str(table.file), "key": "id", "take": {"y": "x"}}
    splits = {"path": str(table.file), "column": "x"}
    for spec in (spec_of(plain | {"lookup": [lookup]}), spec_of(plain, splits=splits)):
        with pytest.raises(package.DataError, match=table.refusal):
            package.build(spec, tmp_path / "out")


def test_labels(table, plain, tmp_path):
    dataset = package.build(spec_of(plain, splits={"train": 1}), tmp_path / "out")
    for path in (table.folder, [table.file]):
        with pytest.raises(package.DataError, match=table.refusal):
            dataset.batches(labels=path, label_columns=["id", "at", "x"])


def test_the_fastpragma_drop_in(table):
    for path in (table.folder, table.file, f"{table.folder}/**/*.parquet"):
        with pytest.raises(package.DataError, match=table.refusal):
            DataSource.from_uri(path, entity_col="id")


def test_what_lies_beside_a_table_is_read(table, plain, tmp_path):
    shutil.copytree(table.folder, tmp_path / "payments")
    for path in (f"{tmp_path}/*.parquet", f"{tmp_path}/payments/../events.parquet"):
        assert package.summary(spec_of(plain | {"path": path}))["sources"][0]["rows"] == 2


def test_a_folder_of_other_metadata_is_no_iceberg_table(plain, tmp_path):
    (tmp_path / "metadata").mkdir()
    for name in ("dataset.json", "vitals.metadata.json", "codes.parquet"):
        (tmp_path / "metadata" / name).touch()
    assert package.summary(spec_of(plain))["sources"][0]["rows"] == 2


@pytest.mark.parametrize("name", ["Delta", "Iceberg"])
def test_the_live_rows_can_be_passed_in_memory(name, tmp_path):
    table = lakehouse.write(name, tmp_path / "payments")
    stored = sum(pq.read_metadata(file).num_rows for file in table.folder.rglob("*.parquet"))
    assert stored > lakehouse.ROWS
    if name == "Delta":
        live = deltalake.DeltaTable(table.folder).to_pyarrow_table(engine="datafusion")
    else:
        live = lakehouse.catalog(table.folder).load_table("db.payments").scan().to_arrow()
    spec = spec_of({"data": live, "time": "at", "categorical": ["x"]})
    [found] = package.summary(spec)["sources"]
    assert (found["rows"], found["entities"]) == (90, 9)
