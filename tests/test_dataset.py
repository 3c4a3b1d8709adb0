"""What a build writes: shards that other tools read, and a manifest that describes them."""

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xxhash

import evtok
from tests.model import pipeline
from tests.model.ids import hash_of
from tests.support.compare import assert_holds, assert_same_rows
from tests.support.dataset import plain_rows, read_shard
from tests.support.project import events, read_example, source, spec_of

TIME = pa.timestamp("us", "UTC")
LIST_COLUMNS = {
    "times": TIME,
    "sources": pa.int32(),
    "event_offsets": pa.int32(),
    "key_ids": pa.int32(),
    "val_ids": pa.int32(),
    "val_pos": pa.int32(),
    "profile_key_ids": pa.int32(),
    "profile_val_ids": pa.int32(),
    "profile_val_pos": pa.int32(),
    "profile_times": TIME,
}


def read_with_duckdb(paths):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return pa.table(connection.read_parquet([str(path) for path in paths]))


READERS = {
    ("pyarrow", "parquet"): lambda paths: pq.read_table(paths[0].parent),
    ("pyarrow", "arrow"): lambda paths: pa.concat_tables(map(read_shard, paths)),
    ("polars", "parquet"): lambda paths: pl.read_parquet(paths).to_arrow(),
    ("polars", "arrow"): lambda paths: pl.concat(map(pl.read_ipc, paths)).to_arrow(),
    ("duckdb", "parquet"): read_with_duckdb,
}


@pytest.mark.parametrize(("reader", "file_format"), READERS)
def test_other_tools_read_the_shards(bank, reader, file_format):
    bank.change_spec(output={"format": file_format, "shards": 3})
    dataset = bank.build()
    assert {path.suffix for path in dataset.shards()} == {f".{file_format}"}
    for split, rows in pipeline.build(*read_example(bank.folder / "spec.yaml")).rows.items():
        table = READERS[reader, file_format](dataset.shards(split))
        assert_same_rows(plain_rows(table), rows)


@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
@pytest.mark.parametrize("entity_type", ["int64", "string"])
def test_columns_have_their_documented_order_and_types(project, file_format, entity_type):
    spec = spec_of(
        source(categorical=["x"]), entity_type=entity_type, output={"format": file_format}
    )
    dataset = project.build_and_compare(spec, events=events(x=["a", "a"]))
    assert_holds(dataset.manifest, {"entity_type": entity_type, "file_format": file_format})

    schema = read_shard(dataset.shards()[0]).schema
    assert schema.names == ["entity_id", "length", "n_tokens", *LIST_COLUMNS]
    assert schema.types[:3] == [pa.type_for_alias(entity_type), pa.int64(), pa.int64()]
    assert all(pa.types.is_list(kind) for kind in schema.types[3:])
    assert [kind.value_type for kind in schema.types[3:]] == list(LIST_COLUMNS.values())


def counts_of(table):
    return {
        "entities": len(table),
        "events": table["length"].to_numpy().sum(),
        "tokens": table["n_tokens"].to_numpy().sum(),
    }


def assert_describes_shard(entry, path, split):
    step = 2**64 >> max(0, (split["entities"] // 32).bit_length() - 1)
    content = path.read_bytes()
    assert_holds(entry, {"view": "data", "split": path.parent.name, "bytes": len(content)})
    file = pq.ParquetFile(path)
    assert_holds(entry, counts_of(file.read(["length", "n_tokens"])))
    assert len(entry["row_groups"]) == file.num_row_groups
    start = 0
    for i, group in enumerate(entry["row_groups"]):
        last = file.metadata.row_group(i).column(file.metadata.num_columns - 1)
        end = (last.dictionary_page_offset or last.data_page_offset) + last.total_compressed_size
        table = file.read_row_group(i)
        ids = table["entity_id"].to_pylist()
        steps = [np.diff(offsets) for offsets in table["event_offsets"].to_pylist()]
        assert group == counts_of(table) | {
            "event_peak": max(map(max, steps)),
            "profile_peak": max(map(len, table["profile_key_ids"].to_pylist())),
            "first_hash": f"{hash_of(str(ids[0])) // step * step:016x}",
            "last_hash": f"{hash_of(str(ids[-1])) // step * step + step - 1:016x}",
            "end": end,
            "checksum": xxhash.xxh64_hexdigest(content[start:end]),
        }
        start = end
    assert entry["footer_checksum"] == xxhash.xxh64_hexdigest(content[start:])


@pytest.mark.slow
@pytest.mark.parametrize("workload", ["payments_spec", "mixed_spec"])
def test_the_manifest_describes_every_file(project, request, workload):
    dataset = project.build(spec=request.getfixturevalue(workload))
    manifest = dataset.manifest
    assert_holds(manifest, {"format": "evtok-dataset", "format_version": 2, "scheme": "kvt"})
    tokenizer = (dataset.folder / "tokenizer.json").read_bytes()
    assert manifest["tokenizer_checksum"] == xxhash.xxh64_hexdigest(tokenizer)

    entries = {dataset.folder / entry["path"]: entry for entry in manifest["shards"]}
    assert sorted(entries) == dataset.shards()
    for path, entry in entries.items():
        assert_describes_shard(entry, path, manifest["splits"][entry["split"]])
    for account in manifest["sources"]:
        left_out = sum(account.get("left_out", {}).values())
        assert account["rows_read"] == account["rows_kept"] + left_out


def test_the_checksum_follows_the_content(bank):
    first = bank.build(out="first").manifest["checksum"]
    assert bank.build(out="again").manifest["checksum"] == first
    bank.change_spec(seed=1)
    assert bank.build(out="reseeded").manifest["checksum"] != first


def test_the_card_names_the_splits_and_the_checksum(bank):
    dataset = bank.build()
    names = {path.name for path in dataset.folder.iterdir()}
    assert names == {"README.md", "data", "manifest.json", "tokenizer.json"}
    front_matter = (dataset.folder / "README.md").read_text().split("---\n")[1]
    for fact in ("data/train/", "data/validation/", "data/test/", dataset.manifest["checksum"]):
        assert fact in front_matter


def test_more_shards_than_entities(project):
    spec = spec_of(source(categorical=["x"]), output={"shards": 100})
    dataset = project.build_and_compare(spec, events=events(id=[1, 2, 3], x=["a", "a", "a"]))
    assert [len(read_shard(path)) for path in dataset.shards()] == [1, 1, 1]
    project.evtok.run("verify", "out")
    (batch,) = evtok.open(dataset.folder).batches()
    assert sorted(batch["entity_ids"].tolist()) == ["1", "2", "3"]
