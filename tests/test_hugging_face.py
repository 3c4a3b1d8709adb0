"""Hugging Face `datasets` loads what evtok writes, with no further arguments."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import evtok
from tests.support.command import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def load_dataset(tmp_path_factory):
    """It reads its settings when it is imported. These keep it off the network and the home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hf")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_UPDATE_DOWNLOAD_COUNTS", "0")
        import datasets

        datasets.disable_progress_bars()
        yield datasets.load_dataset


def build(folder, example, name, **keys):
    shutil.copytree(ROOT / "examples" / example, folder / example, dirs_exist_ok=True)
    path = folder / example / name
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | keys, sort_keys=False))
    return evtok.build(path, folder / "out", overwrite=True)


def stored(dataset, split, view=None):
    tables = [
        pq.read_table(path) if path.endswith("parquet") else pa.ipc.open_file(path).read_all()
        for path in dataset.files(split, view=view)
    ]
    return pa.concat_tables(tables).to_pylist()


@pytest.mark.slow
@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_each_view_of_features_is_a_configuration(load_dataset, tmp_path, file_format):
    dataset = build(tmp_path, "shop", "spec.yaml", output={"format": file_format})
    for view, split in [("orders", "train"), ("customers", "test"), ("global", "validation")]:
        expected = stored(dataset, split, view)
        assert load_dataset(dataset.path, view, split=split).to_list() == expected
        assert list(load_dataset(dataset.path, view, split=split, streaming=True)) == expected
    assert load_dataset(dataset.path)["train"].to_list() == stored(dataset, "train", "orders")


@pytest.mark.parametrize("name", ["spec.yaml", "stream.yaml"])
def test_the_other_schemes_need_no_configuration(load_dataset, tmp_path, name):
    dataset = build(tmp_path, "bank", name)
    loaded = load_dataset(dataset.path)
    assert set(loaded) == {split for split in dataset.splits if dataset.files(split)}
    assert all(loaded[split].to_list() == stored(dataset, split) for split in loaded)
    streamed = load_dataset(dataset.path, streaming=True)["train"]
    assert [row["entity_id"] for row in streamed] == list(loaded["train"]["entity_id"])


@pytest.mark.parametrize(("example", "view"), [("shop", "orders"), ("bank", "data")])
def test_overwriting_gives_the_new_rows_and_not_the_cache(load_dataset, tmp_path, example, view):
    seen = []
    for limit in (3, 2):
        dataset = build(tmp_path, example, "spec.yaml", max_events=limit)
        seen.append(load_dataset(dataset.path, view, split="train").to_list())
        assert seen[-1] == stored(dataset, "train", view)
    assert seen[0] != seen[1]
