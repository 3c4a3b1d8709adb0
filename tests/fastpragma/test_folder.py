"""`out_path`: the user's files stay, and the tokenizer in hand always suits the shards."""

import contextlib
import json
import uuid
from pathlib import Path

import fsspec
import polars as pl
import pytest

import evtok
from evtok.fastpragma import DataSource, PRAGMADataset, Tokenizer
from tests.fastpragma.helpers import LATE, events, read_shards, shard_files

SOURCE = events(uid=list(range(20)), ts=list(range(20)), conts={"n": list(range(1, 21))})


def dataset_in(folder):
    return PRAGMADataset(events=[SOURCE], entity_col="uid", out_path=folder)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_suits(tokenizer, folder):
    assert Tokenizer.load(Path(folder, "tokenizer.json")).to_dict() == tokenizer.to_dict()
    rows = read_shards(folder)
    assert sorted(rows["uid"]) == list(range(20))
    assert rows["val_id"].max() == tokenizer.n_vals - 1
    evtok.open(folder).verify()


def test_fitting_after_writing_keeps_the_tokenizer(tmp_path, capsys):
    dataset = dataset_in(tmp_path)
    dataset.write_kv(LATE, 2)
    with pytest.warns(evtok.EvtokWarning, match="`tokenizer` to None"):
        tokenizer = dataset.fit_tokenizer(num_buckets=10)
    assert capsys.readouterr().out.endswith("tokenizer found\n")
    assert tokenizer.n_vals == 104
    assert_suits(tokenizer, tmp_path)


@pytest.mark.filterwarnings("error")
def test_a_tokenizer_that_was_assigned_is_kept(tmp_path):
    dataset = dataset_in(tmp_path)
    chosen = dataset.tokenizer = Tokenizer(num_buckets=3).fit([SOURCE])
    assert dataset.fit_tokenizer() is chosen
    assert dataset.write_kv(LATE, 2)[2] == 7
    assert_suits(chosen, tmp_path)


def test_a_fit_that_a_cut_off_repeats_reaches_the_object_in_hand(tmp_path):
    dataset = dataset_in(tmp_path)
    tokenizer = dataset.fit_tokenizer(num_buckets=2)
    dataset.write_kv(4, 1, drop_future=True)
    assert tokenizer is dataset.tokenizer
    assert tokenizer.num_bounds["n"].tolist() == [3]


def test_another_tokenizer_sets_the_shards_aside_until_the_next_write(tmp_path):
    dataset_in(tmp_path).write_kv(LATE, 4)
    before = contents(tmp_path)
    dataset_in(tmp_path).fit_tokenizer()
    assert contents(tmp_path) == before

    dataset = dataset_in(tmp_path)
    with pytest.warns(evtok.EvtokWarning, match="call write_kv"):
        tokenizer = dataset.fit_tokenizer(num_buckets=10)
    assert shard_files(tmp_path) == []
    assert Tokenizer.load(tmp_path / "tokenizer.json").n_vals == tokenizer.n_vals == 14
    dataset_in(tmp_path).fit_tokenizer()
    assert contents(tmp_path) == before

    with pytest.warns(evtok.EvtokWarning):
        dataset_in(tmp_path).fit_tokenizer(num_buckets=10)
    dataset.write_kv(LATE, 2)
    assert_suits(tokenizer, tmp_path)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.filterwarnings("error")
def test_shards_are_written_beside_other_files(tmp_path):
    mine = {".gitkeep": b"", "README.md": b"Mine", "runs/1/loss": b"2", "shard_id=3/notes": b"n"}
    for name, text in mine.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text)
    for shards in (4, 2):
        dataset = dataset_in(tmp_path)
        tokenizer = dataset.fit_tokenizer(num_buckets=5)
        dataset.write_kv(LATE, shards)
        assert_suits(tokenizer, tmp_path)
        found = contents(tmp_path)
        assert mine.items() <= found.items()
        assert len(found) == len(mine) + shards + 2
    assert [path.name for path in tmp_path.glob(".*")] == [".gitkeep"]


def test_the_current_folder_may_hold_both_the_sources_and_the_shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SOURCE.df.collect().write_csv("visits.csv")
    Path("manifest.json").write_text("[]")
    roles = {"conts": ["n"], "time_col": "ts", "entity_col": "uid"}
    PRAGMADataset(None, [DataSource.from_file("*.csv", **roles)], "uid", ".").write_kv(LATE, 2)
    assert sorted(read_shards(tmp_path)["uid"]) == list(range(20))
    assert Path("manifest.json").read_text() == "[]"


@pytest.mark.parametrize("fit_first", [False, True])
def test_what_another_tool_left_in_the_way_is_kept_apart(tmp_path, fit_first):
    (tmp_path / "shard_id=7").mkdir()
    pl.DataFrame({"uid": [99]}).write_parquet(tmp_path / "shard_id=7/00000000.parquet")
    (tmp_path / "tokenizer.json").write_text('{"key_vocab": {}}')
    theirs = contents(tmp_path)
    dataset = dataset_in(tmp_path)
    with pytest.warns(evtok.EvtokWarning, match=r"shard_id=7.* 1 more.*\.evtok-replaced"):
        if fit_first:
            dataset.fit_tokenizer()
        dataset.write_kv(LATE, 2)
    assert_suits(dataset.tokenizer, tmp_path)
    (kept,) = (tmp_path / ".evtok-replaced").iterdir()
    assert contents(kept) == {f"{name}.old": text for name, text in theirs.items()}


def test_a_fit_that_equals_another_tools_moves_none_of_its_files(tmp_path):
    (tmp_path / "shard_id=7").mkdir()
    pl.DataFrame({"uid": [99]}).write_parquet(tmp_path / "shard_id=7/00000000.parquet")
    (tmp_path / "tokenizer.json").write_text(json.dumps(Tokenizer().fit([SOURCE]).to_dict()))
    theirs = contents(tmp_path)
    dataset_in(tmp_path).fit_tokenizer()
    assert contents(tmp_path) == theirs


@pytest.mark.parametrize("fails", [False, True])
def test_stale_shards_come_back_over_nothing_that_took_their_place(tmp_path, fails):
    dataset_in(tmp_path).write_kv(LATE, 2)
    dataset = dataset_in(tmp_path)
    with pytest.warns(evtok.EvtokWarning, match="call write_kv"):
        dataset.fit_tokenizer(num_buckets=10)
    mine = {"tokenizer.json": b'{"mine": 1}', "manifest.json": b'{"mine": 2}'}
    for name, text in mine.items():
        (tmp_path / name).write_bytes(text)
    if fails:
        dataset.events = [events(uid=[1, 1, 1], ts=[1, 2, 2**62], conts={"n": [1, 2, 3]})]
    outcome = pytest.raises(ValueError, match="ts") if fails else contextlib.nullcontext()
    with pytest.warns(evtok.EvtokWarning, match="evtok-replaced"), outcome:
        dataset.write_kv(LATE, 2)
    assert set(mine.values()) <= set(contents(tmp_path).values())


@pytest.mark.parametrize("shared", [False, True])
def test_a_dataset_of_another_kind_is_left_whole(tmp_path, shared):
    source = {"data": SOURCE.df, "entity": "uid", "time": "ts", "time_format": "s", "numeric": "n"}
    evtok.build({"sources": [source]}, tmp_path)
    if shared:
        (tmp_path / ".gitkeep").touch()
    before, dataset = contents(tmp_path), dataset_in(tmp_path)
    for call in (dataset.fit_tokenizer, lambda: dataset.write_kv(LATE, 2)):
        with pytest.raises(evtok.SpecError, match="choose another `out_path`"):
            call()
    assert contents(tmp_path) == before


@pytest.mark.parametrize("fit_first", [False, True])
def test_what_the_release_wrote_over_evtoks_shards_is_not_deleted(tmp_path, fit_first):
    dataset_in(tmp_path).write_kv(LATE, 1)
    theirs = {"shard_id=0/00000000.parquet": b"theirs", "tokenizer.json": b'{"key_vocab": {}}'}
    for name, text in theirs.items():
        (tmp_path / name).write_bytes(text)
    dataset = dataset_in(tmp_path)
    with pytest.warns(evtok.EvtokWarning, match="evtok-replaced"):
        if fit_first:
            dataset.fit_tokenizer()
        dataset.write_kv(LATE, 2)
    assert_suits(dataset.tokenizer, tmp_path)
    assert set(theirs.values()) <= set(contents(tmp_path).values())


@pytest.mark.parametrize("shared", [False, True])
def test_a_write_mends_a_dataset_that_lost_its_tokenizer(tmp_path, shared):
    if shared:
        (tmp_path / ".gitkeep").touch()
    dataset = dataset_in(tmp_path)
    dataset.write_kv(LATE, 4)
    (tmp_path / "tokenizer.json").unlink()
    dataset.write_kv(LATE, 2)
    assert_suits(dataset.tokenizer, tmp_path)


@pytest.mark.filterwarnings("error")
def test_a_source_in_a_shards_folder_stays_there(tmp_path):
    path = tmp_path / "shard_id=0/visits.parquet"
    path.parent.mkdir()
    SOURCE.df.collect().write_parquet(path)
    source = DataSource.from_file(path, conts=["n"], time_col="ts", entity_col="uid")
    dataset = PRAGMADataset(None, [source], "uid", tmp_path)
    dataset.fit_tokenizer()
    dataset.write_kv(LATE, 2)
    assert pl.read_parquet(path, hive_partitioning=False).equals(SOURCE.df.collect())


def test_an_edited_card_is_not_lost(tmp_path):
    dataset_in(tmp_path).write_kv(LATE, 2)
    edited = (tmp_path / "README.md").read_bytes() + b"Ask before you share this."
    (tmp_path / "README.md").write_bytes(edited)
    with pytest.warns(evtok.EvtokWarning, match="README"):
        dataset_in(tmp_path).write_kv(LATE, 3)
    assert edited in contents(tmp_path).values()


def test_a_write_that_fails_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / ".gitkeep").touch()
    dataset_in(tmp_path).write_kv(LATE, 2)
    before = contents(tmp_path)
    late = events(uid=[1, 1, 1], ts=[1, 2, 2**62], conts={"n": [1, 2, 3]})
    with pytest.raises(ValueError, match="ts"):
        PRAGMADataset(events=[late], entity_col="uid", out_path=tmp_path).write_kv(LATE)
    assert contents(tmp_path) == before


def test_a_uri_may_hold_other_files():
    uri, files = f"memory://{uuid.uuid4().hex}/out", fsspec.filesystem("memory")
    files.pipe(f"{uri}/_SUCCESS", b"mine")
    dataset_in(uri).write_kv(LATE, 4)
    dataset = dataset_in(uri)
    with pytest.warns(evtok.EvtokWarning, match="call write_kv"):
        dataset.fit_tokenizer(num_buckets=10)
    dataset.write_kv(LATE, 2)
    written = evtok.open(uri)
    written.verify()
    assert written.tokenizer.sizes["val_ids"] == 14
    assert len(files.find(uri)) == len(written.files()) + 3
    assert files.cat(f"{uri}/_SUCCESS") == b"mine"


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    dataset = dataset_in("~/out")
    assert dataset.write_kv(LATE, 2)[0] == str(tmp_path / "home/out")
    dataset.tokenizer.save("~/copy.json")
    assert_suits(Tokenizer.load("~/copy.json"), tmp_path / "home/out")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.filterwarnings("ignore:.*call write_kv")
def test_rewrites_beside_a_manifest_of_the_users_leave_no_old_shard(tmp_path):
    (tmp_path / "manifest.json").write_text("[]")
    for shards, buckets in [(4, 5), (3, 5), (2, 9)]:
        dataset = dataset_in(tmp_path)
        tokenizer = dataset.fit_tokenizer(num_buckets=buckets)
        dataset.write_kv(LATE, shards)
        assert len(contents(tmp_path)) == len(shard_files(tmp_path)) + 3 == shards + 3
        assert read_shards(tmp_path)["val_id"].max() == tokenizer.n_vals - 1
    assert (tmp_path / "manifest.json").read_text() == "[]"

    (tmp_path / "manifest.json").unlink()
    dataset.write_kv(LATE, 1)
    assert_suits(tokenizer, tmp_path)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.filterwarnings("ignore:.*call write_kv")
@pytest.mark.parametrize("other", [None, ".gitkeep", "manifest.json"])
def test_a_write_that_fails_after_a_refit_brings_no_stale_shard_back(tmp_path, other):
    if other:
        (tmp_path / other).write_text("[]")
    dataset_in(tmp_path).write_kv(LATE, 2)
    dataset = dataset_in(tmp_path)
    tokenizer = dataset.fit_tokenizer(num_buckets=10)
    before = contents(tmp_path)
    dataset.events = [events(uid=[1, 1, 1], ts=[1, 2, 2**62], conts={"n": [1, 2, 3]})]
    with pytest.raises(ValueError, match="ts"):
        dataset.write_kv(LATE, 2)
    assert contents(tmp_path) == before
    assert shard_files(tmp_path) == []
    assert Tokenizer.load(tmp_path / "tokenizer.json").to_dict() == tokenizer.to_dict()
