"""build, fit and open; Dataset and Tokenizer; errors and warnings."""

import gc
import json
import pickle
import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet as pq
import pytest

import evtok
from tests.conftest import COMMANDS
from tests.python.conftest import BANK
from tests.python.test_sources import spec_with
from tests.support.command import ROOT, Command
from tests.support.project import events

SPEC = BANK / "spec.yaml"


def test_the_oldest_pyarrow_that_is_tested_is_the_lower_bound():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bound = next(need for need in needs if need.startswith("pyarrow"))
    assert bound.replace(">=", "==") in (ROOT / "requirements" / "oldest.txt").read_text()


def test_descriptions_are_those_of_the_command(bank_dataset):
    command = Command(COMMANDS["native"])
    assert bank_dataset.manifest == json.loads(Path(bank_dataset.path, "manifest.json").read_text())
    assert bank_dataset.info() == command.run("info", bank_dataset.path).stdout
    assert bank_dataset.show("A1007") == command.run("show", bank_dataset.path, "A1007").stdout
    assert bank_dataset.tokens() == command.json("show", bank_dataset.path)
    assert evtok.summary(SPEC) == command.json("summary", SPEC)


def test_a_history_is_its_row_in_the_files(bank_dataset):
    stored = pa.concat_tables(map(pq.read_table, bank_dataset.files()))
    assert stored.num_rows == len(bank_dataset) == 40
    for index, entity in enumerate(stored["entity_id"]):
        assert bank_dataset.history(entity).to_pylist() == stored.slice(index, 1).to_pylist()


def test_integer_ids_and_the_files_of_a_split(tmp_path):
    dataset = evtok.build(spec_with(events(id=[7, 8], x=["a", "a"])), tmp_path / "out")
    assert dataset.history(7) == dataset.history("7")
    assert dataset.files("train") == [str(path) for path in tmp_path.rglob("*.parquet")]
    with pytest.raises(ValueError, match="train"):
        dataset.files("test")


def test_decode_spells_out_what_show_does(bank_dataset):
    shown = bank_dataset.tokens("A1007")
    del shown["split"]
    assert bank_dataset.tokenizer.decode(bank_dataset.history("A1007")) == [shown]
    with pytest.raises(ValueError):
        bank_dataset.tokenizer.decode(pa.table({"entity_id": ["A"]}))


def test_a_tokenizer_survives_every_round_trip(bank_dataset, tmp_path):
    tokenizer = evtok.fit(SPEC)
    tokenizer.save(tmp_path / "t.json")
    copies = [
        bank_dataset.tokenizer,
        evtok.Tokenizer.load(tmp_path / "t.json"),
        evtok.Tokenizer.load(bank_dataset.path),
        evtok.Tokenizer.from_json(tokenizer.to_json()),
        pickle.loads(pickle.dumps(tokenizer)),
    ]
    assert set(copies) == {tokenizer}
    assert tokenizer != evtok.fit(spec_with(events(x=["a"])))
    assert "15 keys" in repr(tokenizer)


def test_a_tokenizer_outlives_its_dataset(bank_dataset):
    tokenizer = evtok.open(bank_dataset.path).tokenizer
    gc.collect()
    assert tokenizer == bank_dataset.tokenizer


def test_a_build_with_a_given_tokenizer(bank_dataset, bank_spec, tmp_path):
    spec = bank_spec(lambda table: table.slice(0, 20))
    for given in bank_dataset.tokenizer, bank_dataset.path:
        dataset = evtok.build(spec, tmp_path / "out", tokenizer=given, overwrite=True)
        assert dataset.tokenizer == bank_dataset.tokenizer != evtok.fit(spec)


def test_a_pickled_dataset_is_found_again_unless_it_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset = evtok.build(SPEC, "out")
    pickled = pickle.dumps(dataset)
    monkeypatch.chdir(ROOT)
    assert pickle.loads(pickled).history("A1007") == dataset.history("A1007")
    evtok.build(spec_with(events(x=["a"])), tmp_path / "out", overwrite=True)
    with pytest.raises(evtok.DataError, match="changed"):
        pickle.loads(pickled)


def test_verify_finds_damage(bank_dataset, tmp_path):
    dataset = evtok.open(shutil.copytree(bank_dataset.path, tmp_path / "copy"))
    dataset.verify()
    Path(dataset.files("train")[0]).write_bytes(b"PAR1")
    with pytest.raises(evtok.DataError, match="part-00000"):
        dataset.verify()


def test_a_file_system_serves_every_path(bank_dataset, tmp_path):
    shutil.copytree(BANK, tmp_path / "bank")
    given = {"filesystem": pa.fs.SubTreeFileSystem(str(tmp_path), pa.fs.LocalFileSystem())}
    dataset = evtok.build("bank/spec.yaml", "out", **given)
    dataset.verify()
    dataset.tokenizer.save("t.json", **given)
    assert evtok.Tokenizer.load("t.json", **given) == evtok.Tokenizer.load(tmp_path / "t.json")
    assert evtok.open(tmp_path / "out").manifest["checksum"] == bank_dataset.manifest["checksum"]
    assert evtok.open("out", **given).history("A1007") == bank_dataset.history("A1007")


def test_a_secret_reaches_no_message_and_no_chained_exception():
    class Failing(pa.fs.FSSpecHandler):
        def get_file_info(self, paths):
            raise PermissionError("refused for hunter22")

    with pytest.raises(evtok.StorageError, match="refused") as caught:
        evtok.open(
            "hunter22",
            filesystem=pa.fs.PyFileSystem(Failing(SimpleNamespace(protocol="failing"))),
            storage_options={"secret": "hunter22"},
        )
    assert "hunter22" not in str(caught.value)
    assert caught.value.__cause__ is None and caught.value.__context__ is None


@pytest.mark.parametrize(
    ("builtin", "action"),
    [
        (FileNotFoundError, lambda dataset: evtok.open(dataset.path + "-absent")),
        (FileNotFoundError, lambda dataset: evtok.fit(dataset.path + ".yaml")),
        (OSError, lambda dataset: dataset.tokenizer.save(dataset.path + "/README.md/t.json")),
        (KeyError, lambda dataset: dataset.history("nobody")),
        (KeyError, lambda dataset: dataset.show("nobody")),
        (ValueError, lambda dataset: evtok.build(SPEC, dataset.path)),
        (ValueError, lambda dataset: evtok.fit(SPEC, threads=0)),
        (ValueError, lambda dataset: evtok.fit(SPEC, memory="lots")),
        (ValueError, lambda dataset: evtok.fit(spec_with(events(at=["soon"], x=["a"])))),
        (ValueError, lambda dataset: evtok.Tokenizer.from_json("{}")),
        (ValueError, lambda dataset: dataset.tokenizer.encode({"paymnts": events(x=["a"])})),
        (ValueError, lambda dataset: dataset.tokenizer.encode(events(x=["a"]))),
    ],
)
def test_an_error_is_also_the_builtin_that_fits(bank_dataset, builtin, action):
    with pytest.raises(evtok.EvtokError) as caught:
        action(bank_dataset)
    assert isinstance(caught.value, builtin)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.slow
def test_a_cap_that_is_too_small_is_a_memory_error():
    receipts = [f"{i:0200}" for i in range(500_000)]
    with pytest.raises(MemoryError) as caught:
        spec = spec_with(events(id=range(len(receipts)), x=receipts))
        keep_all = {"min_freq": 1, "max_values_per_key": len(receipts)}
        evtok.fit(spec | {"tokenizer": keep_all}, memory="64M")
    assert isinstance(caught.value, evtok.MemoryCapError)


def test_a_warning_points_at_the_caller():
    with pytest.warns(evtok.EvtokWarning, match="1 row") as caught:
        evtok.fit(spec_with(events(id=[1, None], x=["a", "b"])))
    assert [warning.filename for warning in caught] == [__file__]


def test_threads_build_and_serve_at_once(bank_dataset, bank_tables, tmp_path):
    def work(index):
        built = evtok.build(SPEC, tmp_path / str(index), threads=3)
        served = [bank_dataset.tokenizer.encode(bank_tables) for _ in range(10)]
        return built.manifest, served

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [work(4)] * 4


def test_files_on_a_given_file_system_are_its_own_paths(tmp_path):
    system = pyarrow.fs.SubTreeFileSystem(str(tmp_path), pyarrow.fs.LocalFileSystem())
    dataset = evtok.build(spec_with(events(x=["a"])), "out", filesystem=system)
    assert [system.get_file_info(path).is_file for path in dataset.files()] == [True]
    assert pickle.loads(pickle.dumps(dataset)).path == "out"


def test_the_text_of_a_draft_in_place_of_its_path(tmp_path):
    with pytest.raises(evtok.SpecError, match=r"^give a spec as a path or a dict.*out="):
        evtok.build(evtok.init(BANK / "payments.csv"), tmp_path / "out")


def test_a_list_in_place_of_the_paths_of_a_draft():
    with pytest.raises(TypeError, match=r"evtok\.init\(\*paths\)"):
        evtok.init([BANK / "payments.csv"])


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
@pytest.mark.parametrize(
    ("scheme", "given", "advised"),
    [
        ("stream", "num_buckets", "n_bins"),
        ("kvt", "n_bins", "num_buckets"),
        ("stream", "cardinality_threshold", "text_mode_threshold"),
        ("kvt", "final_vocab_size", "bpe_vocab_size"),
        ("kvt", "min_frequency", "min_freq"),
    ],
)
def test_an_options_other_name_leads_to_the_schemes_own(scheme, given, advised):
    source = {"data": events(x=["a"]), "time": "at", "categorical": ["x"]}
    spec = {"scheme": scheme, "entity": "id", "sources": [source]}
    with pytest.raises(evtok.SpecError, match=f"'{given}' .* '{advised}'"):
        evtok.fit(spec | {"tokenizer": {given: 300}})
    assert evtok.fit(spec | {"tokenizer": {advised: 300}}).spec["tokenizer"][advised] == 300
