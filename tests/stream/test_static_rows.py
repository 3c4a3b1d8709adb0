"""A row of a long source whose time is empty: left out, unless it is known to be static."""

import json

import pytest

import evtok
from tests.stream.helpers import PARTS, frame, row, spelled, stream_spec, table, trained
from tests.support.draft import Draft, lines

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")


def rows_of(id_):
    untimed = [row("sex", "F", at=None, id=id_), row("lab", "bnp", at=None, id=id_)]
    return [*untimed, row("lab", "hb", id=id_), row("lab", "bnp", at=5, id=id_)]


ROWS = table(*rows_of(1), *rows_of(2))
SEX, LAB = ["<|sex|>", "F"], ["<|lab|>", "bnp"]


def spec_of(data=ROWS, tokenizer=None, **keys):
    source = {"name": "events", "data": data, "time": "time", "long": PARTS} | keys
    return stream_spec(source, tokenizer=tokenizer or {})


def known_at_first(dataset, entity=1):
    """The tokens of a sample from before any event."""
    (batch,) = dataset.batches("all", at="2020-01-01", entities=[entity])
    return spelled_ids(dataset.tokenizer, batch["input_ids"][0])


def spelled_ids(tokenizer, ids):
    spellings = {id_: token for token, id_ in tokenizer.vocab().items()}
    return [spellings[id_] for id_ in ids.tolist()][1:]


def static_tokens(dataset, entity=1):
    history = dataset.history(entity).to_pylist()[0]
    count = sum(time.year <= 1900 for time in history["times"])
    ids = dataset.history(entity)["input_ids"][0].values.to_numpy()
    return spelled_ids(dataset.tokenizer, ids[: history["event_offsets"][count]])


def without_the_rule(tokenizer, folder):
    stored = json.loads(tokenizer.to_json())
    del stored["static_by_key"]
    (folder / "old.json").write_text(json.dumps(stored))
    return folder / "old.json"


def test_it_is_left_out_and_counted_by_default(tmp_path):
    with pytest.warns(evtok.EvtokWarning, match=r"left out 4 rows with no time.*`static: \[sex"):
        dataset = evtok.build(spec_of(), tmp_path / "out")
    assert static_tokens(dataset) == []
    (source,) = json.loads((tmp_path / "out/manifest.json").read_text())["sources"]
    assert (source["rows_kept"], source["left_out"]) == (4, {"no_time": 4})


def test_an_early_sample_has_only_the_classes_that_are_named(tmp_path):
    assert known_at_first(evtok.build(spec_of(static=["sex"]), tmp_path / "out")) == SEX


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"static": True}, SEX + LAB),
        ({"static": []}, []),
        ({"tokenizer": {"compat": True}}, SEX + LAB),
        ({"tokenizer": {"compat": True}, "static": False}, []),
        ({"long": {"text": "text_value"}, "static": ["F"]}, ["<|events|>", "F"]),
        (
            {"long": {"text": "text_value"}, "static": ["events"]},
            ["<|events|>", "F", "<|events|>", "bnp"],
        ),
        (
            {
                "columns": {"code": {"concat": ["class", {"const": "//"}, "text_value"]}},
                "long": {"code": "code"},
                "static": ["sex"],
            },
            ["<|sex|>", "sex//F"],
        ),
    ],
)
def test_what_the_key_keeps(tmp_path, keys, expected):
    assert static_tokens(evtok.build(spec_of(**keys), tmp_path / "out")) == expected


def test_the_drop_in_keeps_it_without_compat():
    data = frame(*rows_of(1))
    assert spelled(trained(data, compat=False), data).startswith("<|sos|> <|sex|> F <|lab|> bnp")


def test_a_tokenizer_keeps_its_rule_in_builds_extensions_and_serving(tmp_path):
    fitted = evtok.fit(spec_of(static=["sex"]))
    for name, tokenizer in {"same": fitted, "more": evtok.fit(spec_of(), extend=fitted)}.items():
        dataset = evtok.build(spec_of(), tmp_path / name, tokenizer=tokenizer)
        assert static_tokens(dataset) == SEX
        batch = dataset.tokenizer.batch({"events": table(*rows_of(1))}, at="2020-01-01")
        assert spelled_ids(tokenizer, batch["input_ids"][0]) == SEX


def test_a_tokenizer_without_the_rule_keeps_every_row(tmp_path):
    old = without_the_rule(evtok.fit(spec_of(static=True, name="other")), tmp_path)
    assert static_tokens(evtok.build(spec_of(), tmp_path / "out", tokenizer=old)) == SEX + LAB
    evtok.append(spec_of(table(*rows_of(3))), tmp_path / "out")
    assert static_tokens(evtok.open(tmp_path / "out"), 3) == SEX + LAB
    extended = evtok.fit(spec_of(), extend=old)
    assert static_tokens(evtok.build(spec_of(), tmp_path / "b", tokenizer=extended)) == SEX + LAB
    assert static_tokens(evtok.build(spec_of(static=["sex"]), tmp_path / "c", tokenizer=old)) == SEX


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"static": "sex"}, "a list of classes"),
        ({"static": True, "time": None}, "all its rows are static"),
        ({"static": True, "long": None, "categorical": ["class"]}, "only a long source"),
        ({"long": {"text": {"column": "class", "split": ","}}}, "with `categorical: "),
    ],
)
def test_a_key_that_cannot_apply_is_refused(keys, message):
    with pytest.raises(evtok.SpecError, match=message):
        evtok.fit(spec_of(**keys))


def test_init_names_the_classes_that_never_have_a_time(project):
    rows = [f"{i % 5},2024-01-{1 + i % 28:02} 08:00:00,LAB//{i % 3},{i}" for i in range(60)]
    rows += [f"{i},,SEX//{'FM'[i % 2]}," for i in range(5)]
    rows += ["1,,LAB//1,3", "2,,LAB//9,4", "3,,RARE,"]
    project.write("facts.csv", lines("subject_id,time,code,numeric_value", rows))
    assert Draft(project, "facts.csv", "--scheme", "stream").source["static"] == ["SEX"]
