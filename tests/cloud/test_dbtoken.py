"""dbtoken's files in a bucket. A local save is the oracle."""

import datetime
import json

import polars as pl
import pytest

import evtok
from evtok.dbtoken import DBTokenizer
from tests.cloud.servers import files_of

EVENTS = pl.DataFrame(
    {
        "id": [1, 1],
        "time": [datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 9)],
        "class": ["note", "note"],
        "text_value": ["no fever", "fever"],
        "numeric_value": [1.0, 2.0],
    }
)


@pytest.fixture
def trained():
    tokenizer = DBTokenizer(text_mode_default="bpe")
    tokenizer.train(EVENTS)
    return tokenizer


def test_a_uri_gets_the_files_that_a_folder_gets(s3, trained, tmp_path):
    trained.save(tmp_path / "tok")
    for _ in range(2):
        trained.save(s3.uri("out/tok"))
    assert s3.files("out") == files_of(tmp_path)
    assert sorted(s3.files("out")) == ["tok.bpe", "tok.json"]
    assert DBTokenizer.load(s3.uri("out/tok")).encode(EVENTS) == trained.encode(EVENTS)


def test_birth_dates_come_with_a_file_of_dbtokens(s3, trained, tmp_path):
    trained.save(tmp_path / "tok")
    saved = json.loads((tmp_path / "tok.json").read_text())
    del saved["evtok"]
    (tmp_path / "tok.json").write_text(json.dumps(saved | {"birth_dates": {"1": "1980-06-15"}}))
    s3.upload(tmp_path, "in")
    with_age = DBTokenizer.load(tmp_path / "tok").encode(EVENTS)
    assert DBTokenizer.load(s3.uri("in/tok")).encode(EVENTS) == with_age != trained.encode(EVENTS)


@pytest.mark.parametrize("name", ["tok.bpe", "tok.json"])
def test_a_file_of_another_kind_is_not_replaced(s3, trained, name):
    s3.put(f"out/{name}", b"mine")
    with pytest.raises(evtok.SpecError, match=name):
        trained.save(s3.uri("out/tok"))
    assert s3.files("out") == {name: b"mine"}
