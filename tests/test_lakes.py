"""Delta and Iceberg tables give the rows that their own libraries give."""

import datetime
import json
import shutil
import struct
import sys
import uuid
import zlib
from concurrent.futures import ThreadPoolExecutor

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pyroaring
import pytest
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent
from pyiceberg.manifest import ManifestWriterV2 as ManifestWriter
from pyiceberg.typedef import Record
from pyiceberg.types import StringType

import evtok as package
from tests.conftest import COMMANDS
from tests.support import lakehouse
from tests.support.command import Command
from tests.support.dataset import Dataset
from tests.support.project import T0, source, spec_of

SHOPS = ["tea", "a b/c=%20é", None]
ROLES = {"categorical": ["shop", "x", "day", "device.os"], "numeric": ["n"]}


def rows(start, end):
    numbers = range(start, end)
    return pa.table(
        {
            "id": [n % 10 for n in numbers],
            "at": pa.array([(T0 + n) * 10**6 for n in numbers], pa.timestamp("us", "UTC")),
            "shop": pa.array([SHOPS[n % 3] for n in numbers], pa.string()),
            "day": [datetime.date(2024, 1, 1 + n % 2) for n in numbers],
            "x": [f"x{n % 7}" for n in numbers],
            "n": [n / 2 for n in numbers],
            "device": [{"os": f"os{n % 4}"} if n % 5 else None for n in numbers],
        }
    )


def spec_for(roles=ROLES, **keys):
    entry = {"name": "events", "time": "at", **roles, **keys}
    return spec_of(entry, tokenizer={"min_freq": 1, "min_entities": 1}, timezone="Asia/Tokyo")


def assert_reads_as(path, live, tmp_path, roles=ROLES, **options):
    package.build(spec_for(roles, path=str(path)), tmp_path / "read", overwrite=True, **options)
    package.build(spec_for(roles, data=live), tmp_path / "given", overwrite=True)
    read, given = Dataset(tmp_path / "read"), Dataset(tmp_path / "given")
    assert read.account("events")["rows_read"] == live.num_rows > 0
    assert read.tokenizer == given.tokenizer
    assert read.rows() == given.rows()


def delta_rows(folder):
    return pa.table(deltalake.DeltaTable(folder).scan())


def test_a_delta_table_after_an_overwrite_a_delete_and_a_compaction(tmp_path):
    folder = tmp_path / "my table"
    deltalake.write_deltalake(folder, rows(0, 30), partition_by=["shop", "day"])
    deltalake.write_deltalake(folder, rows(100, 130), mode="overwrite")
    assert_reads_as(folder, delta_rows(folder), tmp_path)
    deltalake.write_deltalake(folder, rows(200, 260), mode="append")
    deltalake.DeltaTable(folder).delete("id = 3")
    assert_reads_as(folder, delta_rows(folder), tmp_path)
    table = deltalake.DeltaTable(folder)
    table.optimize.compact()
    table.create_checkpoint()
    assert delta_rows(folder).num_rows == 81
    assert_reads_as(folder, delta_rows(folder), tmp_path)


def test_a_column_that_a_delta_table_gained_is_missing_in_older_files(tmp_path):
    deltalake.write_deltalake(tmp_path / "t", rows(0, 30).drop_columns(["x", "device"]))
    deltalake.write_deltalake(tmp_path / "t", rows(30, 60), mode="append", schema_mode="merge")
    assert_reads_as(tmp_path / "t", delta_rows(tmp_path / "t"), tmp_path)


def write_as_databricks(folder, deleted):
    """A table with renamed columns and a deletion vector, by the Delta protocol's description."""
    ids = iter(range(1, 99))

    def field(name, kind):
        mapping = {"id": next(ids), "physicalName": f"col-{name}"}
        metadata = {f"delta.columnMapping.{key}": value for key, value in mapping.items()}
        return {"name": name, "type": kind, "nullable": True, "metadata": metadata}

    kinds = {"id": "long", "at": "timestamp", "shop": "string", "day": "date", "x": "string"}
    kinds |= {"n": "double", "device": {"type": "struct", "fields": [field("os", "string")]}}
    table = rows(0, 3000).drop_columns(["shop"])
    device = table["device"].combine_chunks()
    device = pa.StructArray.from_arrays([device.field(0)], ["col-os"], mask=device.is_null())
    table = table.set_column(5, "device", device)
    (folder / "_delta_log").mkdir(parents=True)
    table = table.rename_columns([f"col-{name}" for name in table.column_names])
    pq.write_table(table, folder / "a b.parquet", row_group_size=1100)

    name = uuid.UUID(int=0)  # In Z85, twenty zeros.
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + pyroaring.BitMap(deleted).serialize()
    framed = struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    (folder / f"deletion_vector_{name}.bin").write_bytes(framed)
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1}
    features = ["columnMapping", "deletionVectors"]
    schema = {"type": "struct", "fields": [field(*pair) for pair in kinds.items()]}
    actions = {
        "protocol": {"minReaderVersion": 3, "minWriterVersion": 7}
        | {"readerFeatures": features, "writerFeatures": features},
        "metaData": {
            "id": str(name),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(schema),
            "partitionColumns": ["shop"],
            "configuration": {
                "delta.columnMapping.mode": "name",
                "delta.columnMapping.maxColumnId": "8",
            },
        },
        "add": {
            "path": "a%20b.parquet",
            "partitionValues": {"col-shop": "tea"},
            "size": (folder / "a b.parquet").stat().st_size,
            "modificationTime": 0,
            "dataChange": True,
            "stats": json.dumps({"numRecords": 3000}),
            "deletionVector": vector | {"sizeInBytes": len(bitmap), "cardinality": len(deleted)},
        },
    }
    lines = "".join(json.dumps({kind: action}) + "\n" for kind, action in actions.items())
    (folder / "_delta_log" / f"{0:020}.json").write_text(lines)


def test_deletion_vectors_and_renamed_columns(tmp_path):
    deleted = [0, 7, *range(1100, 2200), 2500]  # With all of one row group.
    write_as_databricks(tmp_path / "my table", deleted)
    live = delta_rows(tmp_path / "my table")
    assert sorted(live["n"].to_pylist()) == [n / 2 for n in range(3000) if n not in set(deleted)]
    assert_reads_as(tmp_path / "my table", live, tmp_path)
    assert "col-" not in str(package.init(tmp_path / "my table"))


def make_iceberg(folder):
    catalog = lakehouse.catalog(folder)
    catalog.create_namespace("db")
    table = catalog.create_table("db.payments", rows(0, 2).schema, location=str(folder))
    with table.update_spec() as update:
        update.add_identity("shop")
    table.append(rows(0, 30))
    return table


def test_an_iceberg_table_after_an_overwrite_a_delete_and_new_names(tmp_path):
    table = make_iceberg(tmp_path / "t")
    first = table.metadata_location
    table.overwrite(rows(100, 160))
    assert_reads_as(tmp_path / "t", table.scan().to_arrow(), tmp_path)
    table.delete("id = 3")
    with table.update_schema() as update:
        update.rename_column("x", "item").rename_column("device.os", "system")
    with table.update_schema() as update:
        update.add_column("x", StringType())
    roles = {"categorical": ["shop", "item", "x", "device.system"]}
    assert_reads_as(tmp_path / "t", table.scan().to_arrow(), tmp_path, roles)
    assert_reads_as(first, rows(0, 30), tmp_path)


def test_position_deletes(tmp_path, monkeypatch):
    table = make_iceberg(tmp_path / "t")
    task = next(task for task in table.scan().plan_files() if task.file.partition[0] == "tea")
    path = tmp_path / "t" / "data" / "deletes.parquet"
    pq.write_table(pa.table({"file_path": [task.file.file_path] * 2, "pos": [0, 4]}), path)
    deletes = DataFile.from_args(
        content=DataFileContent.POSITION_DELETES,
        file_path=str(path),
        file_format=FileFormat.PARQUET,
        partition=Record("tea"),
        record_count=2,
        file_size_in_bytes=path.stat().st_size,
    )
    deletes.spec_id = task.file.spec_id
    # pyiceberg reads such files, but has no call that writes their manifest.
    with monkeypatch.context() as patch:
        patch.setattr(ManifestWriter, "content", lambda _: ManifestContent.DELETES)
        with table.transaction() as change, change.update_snapshot().fast_append() as append:
            append.append_data_file(deletes)
    live = table.scan().to_arrow()
    assert live.num_rows == 28
    assert_reads_as(tmp_path / "t", live, tmp_path)


def test_a_copied_iceberg_table_reads_its_own_files(tmp_path):
    make_iceberg(tmp_path / "t")
    shutil.move(tmp_path / "t", tmp_path / "copy")
    assert_reads_as(tmp_path / "copy", rows(0, 30), tmp_path)


def test_two_latest_metadata_files_are_an_error(tmp_path):
    latest = make_iceberg(tmp_path / "t").metadata_location
    shutil.copy(latest, latest.replace(".metadata.json", "0.metadata.json"))
    with pytest.raises(package.DataError, match="metadata_location"):
        package.summary(spec_for(path=str(tmp_path / "t")))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Delta", "Iceberg"])
def test_the_command_that_pip_installs_drafts_and_builds(name, tmp_path):
    lakehouse.write(name, tmp_path / "payments")
    command = Command(COMMANDS["python"], tmp_path)
    command.run("init", "payments", "-o", "spec.yaml")
    command.run("build", "spec.yaml", "-o", "out")
    assert Dataset(tmp_path / "out").account("payments")["rows_read"] == 90


@pytest.mark.parametrize("name", ["Delta", "Iceberg"])
def test_a_cluster_reads_the_version_that_its_driver_listed(name, tmp_path):
    folder = tmp_path / "t"
    if name == "Delta":
        deltalake.write_deltalake(folder, rows(0, 30), partition_by=["shop"])
    else:
        table = make_iceberg(folder)

    class Meddling(ThreadPoolExecutor):
        """Has the table overwritten before the first task starts."""

        meddled = False

        def submit(self, *arguments, **keys):
            if not self.meddled and name == "Delta":
                deltalake.write_deltalake(folder, rows(100, 110), mode="overwrite")
            elif not self.meddled:
                table.overwrite(rows(100, 110))
            self.meddled = True
            return super().submit(*arguments, **keys)

    with Meddling(2) as executor:
        assert_reads_as(folder, rows(0, 30), tmp_path, executor=executor)
        assert executor.meddled


def test_a_lookup_may_be_a_table(tmp_path):
    deltalake.write_deltalake(tmp_path / "t", pa.table({"x": ["x1"], "city": ["Linz"]}))
    deltalake.write_deltalake(
        tmp_path / "t", pa.table({"x": ["x1"], "city": ["Brno"]}), mode="overwrite"
    )
    lookup = [{"path": str(tmp_path / "t"), "format": "delta", "key": "x", "take": ["city"]}]
    spec = spec_for({"categorical": ["city"]}, data=rows(1, 2), lookup=lookup)
    package.build(spec, tmp_path / "out")
    assert Dataset(tmp_path / "out").values("city") == ["Brno"]


def test_a_missing_extra_and_a_missing_log_are_named(tmp_path, monkeypatch):
    deltalake.write_deltalake(tmp_path / "t", rows(0, 3))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(package.EvtokError, match=r"Delta table.*pip install deltalake"):
        package.summary(spec_for(path=str(tmp_path / "t")))
    shutil.rmtree(tmp_path / "t" / "_delta_log")
    with pytest.raises(package.SpecError, match="format is delta"):
        package.summary(spec_of(source(str(tmp_path / "t"), format="delta", **ROLES)))
