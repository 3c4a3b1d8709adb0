"""A saved tokenizer learns nothing from held-out data, and is not tested on what it knows."""

import json
import warnings

import pyarrow as pa
import pytest

import evtok
from tests.support.command import ROOT, assert_mentions
from tests.support.project import T0
from tests.support.reader import table_rule
from tests.updating.support import built_shop, quietly, refusal

pytestmark = quietly

DAY = 86400
HALVES = {"splits": {"train": 0.5, "test": 0.5}, "seed": 7}
LAST = {"splits": {"by": "last", "test": 2}}
# Each value is that of two entities on one day.
EVENTS = pa.Table.from_pylist(
    [
        {"id": i, "at": T0 + day * DAY, "shop": f"{i // 2} on {day}"}
        for i in range(40)
        for day in range(4)
    ]
)


def up_to(day):
    return {"splits": {"by": "time", "train": T0 + day * DAY, "test": None}}


def spec_of(keys):
    source = {"name": "visits", "data": EVENTS, "time": "at", "categorical": ["shop"]}
    return {"entity": "id", "sources": [source], **keys}


def rule_of(tokenizer):
    return json.loads(tokenizer.to_json())["split_rule"]


def table_of(folder, rows):
    path = folder / "splits.csv"
    path.write_text("id,split\n" + "".join(f"{id_},{split}\n" for id_, split in rows))
    return {"splits": {"path": str(path)}}


ROWS = [(i, "train" if i < 20 else "test") for i in range(30)]


@pytest.mark.parametrize(
    ("keys", "rule"),
    [
        ({"seed": 3}, {"by": "none"}),
        ({"fit_until": T0 + DAY}, {"by": "none", "until": "2023-11-15T22:13:20Z"}),
        (HALVES, {"by": "share", "seed": 7, "train": 0.5}),
        (up_to(1), {"by": "time", "until": "2023-11-15T22:13:20Z"}),
        (LAST, {"by": "last", "events": 2}),
    ],
)
def test_the_rule_is_recorded_and_the_same_one_adds_nothing(keys, rule):
    old = evtok.fit(spec_of(keys))
    new = evtok.fit(spec_of(keys), extend=old)
    assert (rule_of(old), rule_of(new), new.new_tokens()) == (rule, rule, {})


@pytest.mark.parametrize(
    ("then", "now", "named"),
    [
        (HALVES, HALVES | {"seed": 0}, "`seed: 7`"),
        (HALVES, {}, "share of 0.5"),
        (HALVES, HALVES | {"splits": {"train": 0.9, "test": 0.1}}, "share of 0.5"),
        (HALVES, up_to(3), "share of 0.5"),
        (up_to(1), {}, "2023-11-15T22:13:20Z"),
        (up_to(1), HALVES, "by time"),
        ({"fit_until": T0 + DAY}, {}, "`fit_until`"),
        (LAST, {"splits": {"by": "last", "test": 1}}, "by: last"),
    ],
)
def test_an_extension_that_would_learn_from_held_out_data_is_refused(then, now, named):
    old = evtok.fit(spec_of(then))
    with pytest.raises(evtok.SpecError) as caught:
        evtok.fit(spec_of(now), extend=old)
    assert_mentions(str(caught.value), named, "allow: other_splits")
    assert evtok.fit(spec_of(now | {"allow": "other_splits"}), extend=old).new_tokens()


def test_held_out_entities_may_be_divided_anew():
    keys = HALVES | {"splits": {"train": 0.5, "a": 0.1, "b": 0.4}}
    assert evtok.fit(spec_of(keys), extend=evtok.fit(spec_of(HALVES))).new_tokens() == {}


def test_splits_in_time_may_move_on_but_the_tokenizer_cannot_go_back(tmp_path):
    new = evtok.fit(spec_of(up_to(2)), extend=evtok.fit(spec_of(up_to(1))))
    assert set(new.new_tokens()) == {f"{pair} on 2" for pair in range(20)}
    evtok.build(spec_of(up_to(2)), tmp_path / "now", tokenizer=new)
    for tokenizer in new, evtok.fit(spec_of(up_to(1)), extend=new):
        with pytest.raises(evtok.SpecError, match="up to 2023-11-16T22:13:20Z"):
            evtok.build(spec_of(up_to(1)), tmp_path / "then", tokenizer=tokenizer)


def test_a_table_of_splits_may_grow_but_not_change(tmp_path):
    old = evtok.fit(spec_of(table_of(tmp_path, ROWS)))
    assert rule_of(old) == table_rule(ROWS)
    grown = [*reversed(ROWS), (30, "train"), (31, "train"), (32, "test"), (33, "test")]
    new = evtok.fit(spec_of(table_of(tmp_path, grown)), extend=old)
    assert set(new.new_tokens()) == {f"15 on {day}" for day in range(4)}
    assert rule_of(new) == table_rule(grown)
    swapped = [(i, "train" if i >= 10 else "test") for i in range(30)]
    for rows in swapped, [*ROWS[:-2], (28, "train"), (29, "train")], grown[::-1], ROWS[:25]:
        with pytest.raises(evtok.SpecError, match="table of splits that had 30 rows"):
            evtok.fit(spec_of(table_of(tmp_path, rows)), extend=old)
    with pytest.raises(evtok.SpecError, match="hold out data that it learned from"):
        evtok.build(spec_of(table_of(tmp_path, swapped)), tmp_path / "out", tokenizer=old)


def test_a_tokenizer_with_no_record_needs_the_splits_stated():
    old = evtok.open(ROOT / "tests" / "golden" / "stream").tokenizer
    keys = {"scheme": "stream", "timezone": old.spec["timezone"]}
    with pytest.raises(evtok.SpecError, match="does not record"):
        evtok.fit(spec_of(keys), extend=old)
    assert rule_of(evtok.fit(spec_of(keys | HALVES), extend=old))["seed"] == 7


@pytest.mark.parametrize(
    ("then", "now", "outcome"),
    [
        (HALVES, HALVES | {"seed": 0}, "refused"),
        (HALVES, HALVES | {"splits": {"train": 0.4, "test": 0.6}}, "refused"),
        (LAST, {"splits": {"by": "last", "test": 3}}, "refused"),
        (HALVES, up_to(1), "warned"),
        (up_to(1), HALVES, "warned"),
        (HALVES, HALVES | {"splits": {"train": 0.6, "test": 0.4}}, "built"),
        (HALVES, HALVES | {"seed": 0, "allow": "other_splits"}, "built"),
        (HALVES, {"splits": {"test": 1}}, "built"),
        (HALVES, {}, "built"),
        (up_to(1), up_to(2), "built"),
        ({}, HALVES, "built"),
    ],
)
def test_a_build_with_a_saved_tokenizer(tmp_path, then, now, outcome):
    tokenizer, found = evtok.fit(spec_of(then)), "built"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            evtok.build(spec_of(now), tmp_path / "out", tokenizer=tokenizer)
        except evtok.SpecError:
            found = "refused"
    assert ("warned" if any("other splits" in str(w.message) for w in caught) else found) == outcome


@pytest.mark.parametrize(
    ("built", "extended", "appended"),
    [
        (HALVES, {"splits": {"train": 1}}, HALVES),
        (HALVES, HALVES | {"seed": 0}, HALVES),
        (HALVES, *[HALVES | {"splits": {"train": 0.9, "test": 0.1}}] * 2),
        ({"splits": {"by": "time", "train": T0 + DAY + 600, "test": None}}, up_to(3), {}),
    ],
)
def test_an_append_refuses_a_tokenizer_that_knows_its_held_out_data(
    tmp_path, built, extended, appended
):
    shop = built_shop(tmp_path, **built)
    shop.add_day(range(60), shops="xyz")
    leaky = evtok.fit(shop.spec | extended | {"allow": "other_splits"}, extend=shop.out)
    sound = evtok.fit(shop.spec, extend=shop.out)
    shop.spec |= appended
    assert_mentions(refusal(shop, tokenizer=leaky), "may have learned", "allow: other_splits")
    shop.spec |= built
    assert shop.append(tokenizer=sound).tokenizer == sound


def test_an_append_checks_a_table_against_the_stored_entities(tmp_path):
    rows = [(i, "train" if i < 40 else "test") for i in range(60)]
    shop = built_shop(tmp_path, **table_of(tmp_path, rows))
    shop.add_day(range(60), shops="xyz")
    table_of(tmp_path, [*rows[:-1], (59, "train")])
    leaky = evtok.fit(shop.spec | {"allow": "other_splits"}, extend=shop.out)
    assert_mentions(refusal(shop, tokenizer=leaky), "'59' in the split 'test'")
