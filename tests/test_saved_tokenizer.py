"""`evtok fit`, and `evtok build --tokenizer`."""

import json

import pytest

from tests.model import pipeline
from tests.support.command import assert_mentions
from tests.support.compare import assert_matches_model
from tests.support.dataset import Dataset, snapshot
from tests.support.project import events, source, spec_of
from tests.support.workloads import SMALLEST_CAP

SPEC = spec_of(source(categorical=["shop"], numeric=["amount"]), tokenizer={"num_buckets": 4})
OLD = events(shop=["a", "a", "", ""], amount=[1, 2, 3, 4])


@pytest.fixture
def fitted(project):
    project.write_spec(SPEC, events=OLD)
    project.evtok.run("fit", "spec.yaml", "-o", "saved.json")
    return project


def test_fit_writes_the_tokenizer_that_a_build_does(bank):
    bank.evtok.run("fit", "spec.yaml", "-o", "saved.json")
    built = bank.build().folder / "tokenizer.json"
    assert (bank.folder / "saved.json").read_bytes() == built.read_bytes()


@pytest.mark.slow
def test_fit_does_so_when_it_spills(project, mixed_spec):
    project.evtok.run("fit", mixed_spec, "-o", "saved.json", *SMALLEST_CAP)
    built = project.build(spec=mixed_spec).folder / "tokenizer.json"
    assert (project.folder / "saved.json").read_bytes() == built.read_bytes()


def test_the_tokenizer_holds_no_entity_id_or_path(bank):
    stored = (bank.build().folder / "tokenizer.json").read_text()
    assert "A10" not in stored
    assert ".csv" not in stored


@pytest.mark.parametrize("path", ["out/tokenizer.json", "out"])
def test_a_saved_tokenizer_gives_the_same_dataset(bank, path):
    first = bank.build()
    assert snapshot(bank.build("--tokenizer", path, out="again").folder) == snapshot(first.folder)


def test_new_data_is_encoded_with_its_unknown_rates(fitted):
    new = events(shop=["a", "b", "b", "b", ""] * 2, amount=[1e9, -1e9, 0, None, 2.5] * 2)
    fitted.write("events.csv", new)
    done = fitted.evtok.run("build", "spec.yaml", "-o", "out", "--tokenizer", "saved.json")
    assert_mentions(done.stdout, "shop", "60")

    dataset = Dataset(fitted.folder / "out")
    assert dataset.manifest["splits"]["train"]["fields"]["shop"]["unknown_rate"] == 0.6
    saved = (fitted.folder / "saved.json").read_bytes()
    assert (dataset.folder / "tokenizer.json").read_bytes() == saved

    tokenizer = pipeline.build(SPEC, fitted.model_input(SPEC, events=OLD)).tokenizer
    expected = pipeline.build(SPEC, fitted.model_input(SPEC, events=new), tokenizer)
    assert_matches_model(dataset, expected)


def test_a_saved_tokenizer_needs_no_training_split(fitted):
    fitted.change_spec(splits={"test": 1.0})
    assert len(fitted.build("--tokenizer", "saved.json").rows("test")) == 1


@pytest.mark.parametrize(
    ("change", "fact"),
    [
        ({"tokenizer": {"num_buckets": 10}}, "num_buckets"),
        ({"sources": [source(categorical=["shop", "amount"])]}, "amount"),
        ({"sources": [source(name="refunds", categorical=["shop"])]}, "refunds"),
    ],
)
def test_a_tokenizer_that_does_not_suit_the_spec_is_refused(fitted, change, fact):
    fitted.change_spec(**change)
    fitted.build_fails("--tokenizer", "saved.json", status=2, naming=[fact])


@pytest.mark.parametrize(
    "change",
    [
        {"format": "something else"},
        {"format_version": 999},
        {"val_vocab": {"<bucket_0>": 10**6}},
        {"key_vocab": {}},
        {"num_bounds": {"amount": [1]}},
        {"bpe": "{}"},
    ],
    ids=str,
)
def test_a_damaged_tokenizer_is_refused(fitted, change):
    stored = json.loads((fitted.folder / "saved.json").read_bytes())
    fitted.write("saved.json", json.dumps(stored | change))
    fitted.build_fails("--tokenizer", "saved.json", status=1, naming=["saved.json"])


def test_a_missing_tokenizer_is_not_refitted(fitted):
    fitted.build_fails("--tokenizer", "absent.json", status=1, naming=["absent.json"])
