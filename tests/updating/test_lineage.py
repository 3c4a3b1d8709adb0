"""Which tokenizer is which."""

import json

import pytest

import evtok
from tests.support.command import ROOT

LOGINS = {"path": str(ROOT / "examples/bank/logins.csv"), "time": "at", "categorical": ["outcome"]}
SPEC = {"scheme": "stream", "entity": "account_id", "sources": [LOGINS]}


def test_a_datasets_copy_of_a_tokenizer_counts_as_that_tokenizer(tmp_path):
    saved = evtok.fit(SPEC)
    renamed = {**SPEC, "sources": [{**LOGINS, "name": "visits"}]}
    copy = evtok.build(renamed, tmp_path / "copy", tokenizer=saved).tokenizer
    second = evtok.build(SPEC, tmp_path / "second", tokenizer=copy).tokenizer
    assert copy != saved
    assert copy.descends_from(saved)
    assert saved.descends_from(copy)
    assert second.descends_from(saved)
    assert not evtok.fit({**SPEC, "tokenizer": {"n_bins": 5}}).descends_from(saved)


@pytest.mark.parametrize(
    "entry", [{"copy_of": "abc"}, {"ancestors": []}, {"first_new_ids": {"input_ids": -1}}]
)
def test_a_damaged_lineage_is_refused(entry):
    stored = json.loads(evtok.fit(SPEC).to_json())
    with pytest.raises(evtok.DataError, match="cannot load the tokenizer"):
        evtok.Tokenizer.from_json(json.dumps({**stored, **entry}))
