"""Likely mistakes in a spec, and what is said about them."""

import json

import pytest

import evtok
from tests.features.logs import build, event, spec_of

RUNS = {"w": [event(0, order_id="o", customer_id="c")]}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (spec_of(views={"orders": None}), "view 'orders' needs a kind of reference"),
        (spec_of(views={"global": 4096}), r"such as \{chunk: 4096\}"),
        (spec_of({"references": ["refs", "refs"]}), "under 'references' already"),
        (spec_of({"time": None}), "needs a 'time' column$"),
        (spec_of(schema="absent"), r"line \d+: 'schema' must be a folder with event_vocab"),
        (spec_of(metadata="."), r"line \d+: the output is within the 'metadata' folder"),
    ],
)
def test_a_spec_that_cannot_be_meant_is_refused(tmp_path, spec, words):
    with pytest.raises(evtok.SpecError, match=words):
        build(tmp_path, RUNS, spec)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["logs", "spec.yaml"]


@pytest.mark.parametrize(
    ("vocab", "schema", "words"),
    [
        ({"e": "x"}, {}, 'in event_vocab, "e"'),
        ({"e": 0}, {"float_fields": 7}, 'in feature_schema, "float_fields"'),
    ],
)
def test_a_fault_in_a_frozen_file_names_its_place(tmp_path, vocab, schema, words):
    (tmp_path / "frozen").mkdir()
    (tmp_path / "frozen/event_vocab.json").write_text(json.dumps(vocab))
    (tmp_path / "frozen/feature_schema.json").write_text(json.dumps(schema))
    with pytest.raises(evtok.DataError, match=f"'frozen': {words}"):
        build(tmp_path, RUNS, spec_of(schema="frozen"))


def test_files_of_one_name_are_one_run_unless_their_folders_tell_them_apart(tmp_path):
    runs = {"world=a/events": RUNS["w"], "world=b/events": [event(1)]}
    for world in "ab":
        (tmp_path / f"logs/world={world}").mkdir(parents=True)
    merged = build(tmp_path, runs, spec_of({"path": "logs"}))
    assert "`run: file` makes one run, 'events', of" in merged.warned
    apart = build(tmp_path, runs, spec_of({"path": "logs", "run": "world"}), out="apart")
    assert (apart.runs, apart.warned) == (["a", "b"], "")


def test_a_row_with_no_run_is_called_so(tmp_path):
    events = [RUNS["w"][0] | {"world": "a"}, event(1)]
    dataset = build(tmp_path, {"w": events}, spec_of({"run": "world"}))
    assert "left out 1 row with no run" in dataset.warned


def test_a_column_called_file_names_runs_once_it_is_renamed(tmp_path):
    spec = spec_of({"run": "world", "columns": {"world": "file"}})
    assert build(tmp_path, {"w": [RUNS["w"][0] | {"file": "a"}]}, spec).runs == ["a"]
