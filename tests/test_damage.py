"""`verify` and the loader both catch a damaged dataset, under every scheme and format."""

import functools
import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from tests.batches.data import SCHEMES, build, frozen, random_events, random_people, spec_of
from tests.support.dataset import read_shard

KINDS = [(scheme, form, "history") for scheme in SCHEMES for form in ["parquet", "arrow"]]
KINDS += [("kvt", "parquet", "long"), ("kvt", "arrow", "long")]
TOKENS = ["val_ids", "val_id", "input_ids", "event_types"]  # Each kind has one of these columns.

READERS = {
    "verify": lambda folder: evtok.open(folder).verify(),
    "loader": lambda folder: [frozen(batch) for batch in evtok.open(folder).batches()],
}


@pytest.fixture(scope="module", params=KINDS, ids="-".join)
def built(request, tmp_path_factory):
    """The folder of this kind of dataset, made from the data of a seed."""
    scheme, form, layout = request.param

    @functools.cache
    def make(seed):
        output = {"format": form} | ({"layout": layout} if layout == "long" else {})
        spec = spec_of(scheme, random_events(seed, 20), random_people(seed, 20), **output)
        return Path(build(tmp_path_factory.mktemp(scheme) / "out", spec).path)

    return make


@pytest.fixture
def folder(built, tmp_path):
    return Path(shutil.copytree(built(0), tmp_path / "out"))


def shards_of(folder):
    dataset = evtok.open(folder)
    return [Path(path) for path in dataset.files("train", view=dataset.views[0])]


def assert_caught(folder, *facts):
    for name, read in READERS.items():
        with pytest.raises(evtok.DataError) as caught:
            read(folder)
        assert all(fact in str(caught.value) for fact in facts), (name, caught.value)


def token_places(shard):
    """Where the file has the bytes of its tokens."""
    table = read_shard(shard)
    (name,) = set(TOKENS) & set(table.column_names)
    if shard.suffix == ".parquet":
        group = pq.read_metadata(shard).row_group(0)
        chunks = map(group.column, range(group.num_columns))
        (chunk,) = (chunk for chunk in chunks if chunk.path_in_schema.split(".")[0] == name)
        end = (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size
        return range(chunk.data_page_offset, end)
    content = pa.py_buffer(shard.read_bytes())
    values = pa.ipc.open_file(content).get_batch(0)[name].buffers()[-1]
    return range(values.address - content.address, values.address - content.address + values.size)


def test_a_missing_shard(folder):
    shard = shards_of(folder)[-1]
    shard.unlink()
    assert_caught(folder, str(shard), "missing")


@pytest.mark.parametrize("kept", [0, -1])
def test_a_truncated_shard(folder, kept):
    shard = shards_of(folder)[-1]
    shard.write_bytes(shard.read_bytes()[:kept])
    assert_caught(folder, str(shard), "truncated")


def flip(shard, content, at):
    shard.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])


def test_a_flipped_bit_among_the_tokens(folder):
    shard = shards_of(folder)[-1]
    content, places = shard.read_bytes(), token_places(shard)
    for at in places[:: len(places) // 8 | 1]:
        flip(shard, content, at)
        assert_caught(folder, str(shard), "altered")


@pytest.mark.slow
def test_a_flipped_bit_anywhere(folder):
    shard = shards_of(folder)[-1]
    content = shard.read_bytes()
    for at in [*range(0, len(content), len(content) // 12 | 1), *range(-200, -1, 23)]:
        flip(shard, content, at)
        assert_caught(folder, str(shard))


@pytest.mark.parametrize("origin", ["this dataset", "another"])
def test_a_foreign_shard(built, folder, origin):
    shard = shards_of(folder)[-1]
    other = shards_of(folder)[0] if origin == "this dataset" else shards_of(built(1))[-1]
    shutil.copy(other, shard)
    assert_caught(folder, str(shard))

    # Again, as if its size happened to be right.
    manifest = json.loads((folder / "manifest.json").read_text())
    (entry,) = (entry for entry in manifest["shards"] if folder / entry["path"] == shard)
    entry["bytes"] = shard.stat().st_size
    (folder / "manifest.json").write_text(json.dumps(manifest))
    assert_caught(folder, entry["path"])


def test_a_shard_that_the_manifest_does_not_list(built, folder):
    """Tools that go by the folder would read it. The loader goes by the manifest."""
    shard, sound = shards_of(folder)[-1], READERS["loader"](folder)
    shutil.copy(shards_of(built(1))[-1], shard.with_stem("part-99999"))
    with pytest.raises(evtok.DataError, match=r"part-99999.* foreign"):
        READERS["verify"](folder)
    assert READERS["loader"](folder) == sound


def test_the_tokenizer_of_another_dataset(built, folder):
    shutil.copy(built(1) / "tokenizer.json", folder)
    assert_caught(folder, "tokenizer.json", "is not the tokenizer")


@pytest.mark.parametrize("name", ["manifest.json", "tokenizer.json"])
def test_a_newer_format_version(folder, name):
    """A later format may lack every other key, and that must not be the complaint."""
    stored = json.loads((folder / name).read_text())
    newer = {"format": stored["format"], "format_version": stored["format_version"] + 1}
    (folder / name).write_text(json.dumps(newer))
    assert_caught(folder, name, f"format_version {newer['format_version']}", "upgrade")


@pytest.mark.parametrize("name", ["manifest.json", "tokenizer.json"])
def test_a_missing_manifest_or_tokenizer(folder, name):
    (folder / name).unlink()
    with pytest.raises(evtok.EvtokError, match=name):
        evtok.open(folder)
