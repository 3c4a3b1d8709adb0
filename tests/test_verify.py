"""`evtok verify` passes a sound dataset and names what is wrong with a damaged one."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xxhash

from tests.support.dataset import read_shard


@pytest.fixture(params=["parquet", "arrow"])
def dataset(bank, request):
    bank.change_spec(output={"format": request.param, "shards": 2})
    return bank.build()


def assert_refused(project, *facts):
    project.evtok.fails("verify", "out", status=1, naming=facts)


def save_manifest(dataset):
    (dataset.folder / "manifest.json").write_text(json.dumps(dataset.manifest))


def test_a_sound_dataset_passes_wherever_it_is_moved(bank, dataset):
    save_manifest(dataset)
    dataset.folder.rename(bank.folder / "moved")
    assert bank.evtok.run("verify", "moved").stderr == ""


@pytest.mark.parametrize("place", [0.0, 0.3, 0.6, 0.99])
def test_a_flipped_bit(bank, dataset, place):
    shard = dataset.shards("train")[-1]
    content = bytearray(shard.read_bytes())
    content[int(place * len(content))] ^= 1
    shard.write_bytes(content)
    assert_refused(bank, f"train/{shard.name}")


@pytest.mark.parametrize("pattern", ["manifest.json", "tokenizer.json", "data/train/part-00001.*"])
@pytest.mark.parametrize("damage", ["missing", "cut short"])
def test_a_file_that_is_missing_or_cut_short(bank, dataset, pattern, damage):
    (path,) = dataset.folder.glob(pattern)
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[:-40])
    assert_refused(bank, path.name)


def test_one_shard_in_place_of_another(bank, dataset):
    first, second = dataset.shards("train")
    second.write_bytes(first.read_bytes())
    assert_refused(bank, second.name)


def test_an_edited_tokenizer(bank, dataset):
    path = dataset.folder / "tokenizer.json"
    path.write_bytes(path.read_bytes().replace(b"Payroll", b"Payrolk"))
    assert_refused(bank, "tokenizer")


EDITS = {
    "total": lambda manifest: manifest.update(tokens=manifest["tokens"] + 1),
    "split": lambda manifest: manifest["splits"]["train"].update(events=1),
    "shard": lambda manifest: manifest["shards"][0].update(entities=1000),
    "row group": lambda manifest: manifest["shards"][0]["row_groups"][0].update(last_hash="0" * 16),
    "shard dropped": lambda manifest: manifest["shards"].pop(),
    "accounting": lambda manifest: manifest["sources"][0].update(rows_read=1000),
    "checksum": lambda manifest: manifest.update(checksum="0" * 16),
    "peak": lambda manifest: manifest["shards"][0]["row_groups"][0].update(event_peak=0),
    "end of a row group": lambda manifest: manifest["shards"][0]["row_groups"][0].update(end=9),
    "end past the file": lambda manifest: manifest["shards"][0]["row_groups"][0].update(end=2**40),
    "newer version": lambda manifest: manifest.update(format_version=999),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_manifest(bank, dataset, edit):
    EDITS[edit](dataset.manifest)
    save_manifest(dataset)
    assert_refused(bank)


@pytest.mark.parametrize("column", ["val_ids", "event_offsets", "times"])
def test_wrong_values_behind_a_right_footer_checksum(bank, column):
    dataset = bank.build()
    entry = dataset.manifest["shards"][0]
    path = dataset.folder / entry["path"]
    table = read_shard(path)
    rows = table.to_pylist()
    rows[0][column].reverse()
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    content, end = path.read_bytes(), entry["row_groups"][-1]["end"]
    content += bytes(max(0, end + 1 - len(content)))
    path.write_bytes(content)
    entry.update(bytes=len(content), footer_checksum=xxhash.xxh64_hexdigest(content[end:]))
    save_manifest(dataset)
    assert_refused(bank, path.name)
