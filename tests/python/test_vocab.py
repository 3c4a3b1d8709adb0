"""Looking tokens up, against the stored file."""

import csv
import json

import pyarrow.parquet as pq
import pytest

import evtok
from tests.support.command import ROOT

BANK = ROOT / "examples" / "bank"


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return evtok.build(BANK / "spec.yaml", tmp_path_factory.mktemp("vocab") / "bank")


@pytest.mark.parametrize("spec", ["bank/spec.yaml", "bank/stream.yaml", "shop/spec.yaml"])
def test_every_id_has_one_spelling(spec):
    tokenizer = evtok.fit(ROOT / "examples" / spec)
    for name, size in tokenizer.sizes.items():
        if name != "categorical_values":
            assert list(tokenizer.vocab(name).values()) == list(range(size))
    assert tokenizer.vocab() in [tokenizer.vocab(name) for name in list(tokenizer.sizes)[:2]]


def test_kvt_has_the_stored_spellings_and_special_ids(bank):
    tokenizer, stored = bank.tokenizer, json.loads(bank.tokenizer.to_json())
    assert tokenizer.vocab("key_ids") == stored["key_vocab"]
    assert tokenizer.vocab().items() >= stored["val_vocab"].items()
    special = tokenizer.pad_id, tokenizer.mask_id, tokenizer.unk_id, tokenizer.eos_id
    assert special == (*(stored["val_vocab"][name] for name in ("[PAD]", "[MASK]", "[UNK]")), None)
    assert tokenizer.ids("[MASK]") == [1]
    assert tokenizer.ids("<bucket_?>") == [stored["val_vocab"][f"<bucket_{i}>"] for i in range(10)]


def test_a_field_has_the_ids_that_its_training_cells_got(bank):
    rows, used = pq.read_table(bank.files("train")).to_pylist(), {}
    for row in rows:
        keys, values = (row[name] + row[f"profile_{name}"] for name in ("key_ids", "val_ids"))
        for key, value in zip(keys, values, strict=True):
            used.setdefault(key, set()).add(value)
    categories = {name for s in bank.tokenizer.spec["sources"] for name in s.get("categorical", [])}
    for name, key in bank.tokenizer.vocab("key_ids").items():
        if key in used:
            listed = set(bank.tokenizer.vocab(name).values())
            assert listed >= used[key] - {bank.tokenizer.unk_id}
            assert name not in categories or listed <= used[key]


def test_stream_and_features():
    stream = evtok.fit(BANK / "stream.yaml")
    listed = [token["token"] for token in json.loads(stream.to_json())["tokens"]]
    assert list(stream.vocab())[-len(listed) :] == listed
    names = {number: token for token, number in stream.vocab().items()}
    special = stream.bos_id, stream.eos_id, stream.pad_id, stream.unk_id
    assert [names[number] for number in special] == ["<|sos|>", "<|eos|>", "<|pad|>", "<|unk|>"]
    assert [names[number] for number in stream.ids("<|age_1?|>")] == [
        f"<|age_{age}|>" for age in range(10, 20)
    ]
    rows = csv.DictReader((BANK / "logins.csv").read_text().splitlines())
    assert set(stream.vocab("login")) == {row["outcome"] for row in rows} - {""}

    features = evtok.fit(ROOT / "examples" / "shop" / "spec.yaml")
    for field, values in json.loads(features.to_json())["feature_schema"]["categories"].items():
        assert features.vocab(field).items() >= values.items()


def test_a_name_that_matches_nothing_is_refused(bank):
    with pytest.raises(
        evtok.SpecError, match=r"no vocabulary 'marchant'; it has key_ids.*merchant"
    ):
        bank.tokenizer.vocab("marchant")
    with pytest.raises(evtok.SpecError, match="no token matches"):
        bank.tokenizer.ids("LAB//*")
