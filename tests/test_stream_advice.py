"""What the stream scheme says of likely mistakes, and what it lets a user mix."""

import datetime
import warnings

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from evtok.dbtoken import DBTokenizer
from tests.support.project import T0

TABLE = pa.table({"entity_id": [1] * 3, "at": [T0, T0 + 1, T0 + 5], "v": ["1", "NEG", "nan"]})


def spec_of(table=TABLE, **options):
    source = {"name": "lab", "data": table, "time": "at", "long": {"value": "v"}}
    return {"scheme": "stream", "sources": [source], "tokenizer": options}


def test_a_state_that_is_never_entered_is_refused():
    with pytest.raises(evtok.SpecError, match="ever in the state 'outp'"):
        evtok.fit(spec_of(milestone_per_state={"outp": "week"}))


def test_a_class_that_training_lacks_is_warned_about():
    with pytest.warns(evtok.EvtokWarning, match="class 'Lab', which training never saw"):
        evtok.fit(spec_of(state_transitions={"ill": ["Lab"]}))


@pytest.mark.parametrize("splitter", [3, [3, 2]])
def test_a_splitter_that_is_neither_kind_is_refused(splitter):
    with pytest.raises(evtok.SpecError, match="splitter of 'lab'"):
        evtok.fit(spec_of(concept_splitters={"lab": splitter}))


@pytest.mark.parametrize("compat", [False, True])
def test_words_decode_from_a_column_of_lists(tmp_path, compat):
    dataset = evtok.build(spec_of(compat=compat), tmp_path / "out")
    ids = dataset.history(1)["input_ids"]
    for given in (ids, ids[0], ids.chunk(0)):
        facts = dataset.tokenizer.decode_events(given).to_pydict()
        assert (facts["text"], facts["word"]) == ([None] * 3, [None, "NEG", None])


def test_a_build_warns_of_numbers_that_got_no_token(tmp_path):
    tokenizer = evtok.fit(spec_of(TABLE[1:]))
    with pytest.warns(evtok.EvtokWarning, match="numbers that got no token: 1"):
        evtok.build(spec_of(), tmp_path / "out", tokenizer=tokenizer)


def test_bpe_with_no_training_text_asks_for_no_room():
    with warnings.catch_warnings(action="error"):
        evtok.fit(spec_of(TABLE.take([0, 2]), final_vocab_size=1))


def test_the_drop_in_takes_a_tokenizer_of_other_sources():
    tokenizer = DBTokenizer.from_tokenizer(evtok.fit(spec_of()))
    row = {"id": 1, "time": datetime.datetime(2024, 1, 1), "class": "lab", "text_value": None}
    ids, _ = tokenizer.encode(pl.DataFrame([row | {"numeric_value": 1.0}]))
    assert tokenizer.decode(ids) == ["<|sos|>", "<|lab|>", "<|L0|>", "<|eos|>"]


def write_meds(root, subject, split=None):
    (root / "data").mkdir(parents=True)
    times = pa.array([T0, T0 + 1], pa.timestamp("s"))
    rows = {"subject_id": [subject] * 2, "time": times, "code": ["A", "B"]}
    pq.write_table(pa.table(rows), root / "data" / "0.parquet")
    if split:
        (root / "metadata").mkdir()
        table = pa.table({"subject_id": [subject], "split": [split]})
        pq.write_table(table, root / "metadata" / "subject_splits.parquet")
    return {"path": root, "format": "meds"}


def test_every_meds_source_brings_its_splits(tmp_path):
    bare, other = write_meds(tmp_path / "a", 1), write_meds(tmp_path / "b", 2)
    train, held = write_meds(tmp_path / "c", 3, "train"), write_meds(tmp_path / "d", 4, "held_out")

    def build(*sources):
        return evtok.build(
            {"scheme": "stream", "sources": sources}, tmp_path / "out", overwrite=True
        )

    assert build(train, held).splits == ["train", "held_out"]
    with pytest.warns(evtok.EvtokWarning, match="all is in 'train'"):
        assert len(build(bare, other)) == 2
    with pytest.raises(evtok.MissingFileError, match="subject_splits"):
        build(bare, held)
