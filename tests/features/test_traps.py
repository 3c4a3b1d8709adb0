"""The traps of the format, each with its right result."""

import pyarrow as pa
import pytest

import evtok
from tests.features.logs import VIEWS, build, by_table, event, metadata, rows, spec_of

GLOBAL = spec_of(views=None)


def refused(folder, events, pattern, spec=GLOBAL):
    with pytest.raises(evtok.DataError, match=pattern):
        build(folder, {"w": events}, spec)
    assert not (folder / "out").exists()


def test_1_an_id_in_two_views_is_two_entities(tmp_path):
    dataset = build(tmp_path, {"w": [event(0, order_id=17), event(1, customer_id="17")]})
    order, customer = (dataset.tokens(17, view=view) for view in ("orders", "customers"))
    assert (order["entity_code"], customer["entity_code"]) == (0, 1)
    assert (order["events"][0]["seq"], customer["events"][0]["seq"]) == (0, 1)
    with pytest.raises(evtok.SpecError, match="'orders' and 'customers'; name the view"):
        dataset.history(17)


def test_2_an_event_in_three_views_counts_once(tmp_path):
    dataset = build(tmp_path, {"w": [event(5, order_id=["o", "o"], customer_id="c")]})
    assert [row["source_seq"] for view in VIEWS for row in rows(dataset, view)] == [[5]] * 3
    manifest = dataset.manifest
    assert manifest["events"] == manifest["splits"]["train"]["events"] == 1
    assert manifest["sources"][0]["rows_kept"] == 1
    assert dataset.info().startswith("3 histories of 1 event in")


def test_3_what_only_a_test_run_has_is_unknown(tmp_path):
    runs = {
        "a": [event(0, type="old", attrs={"zone": "A"})],
        "b": [event(0, type="new", attrs={"zone": "Z"})],
    }
    dataset = build(tmp_path, runs, GLOBAL | {"splits": by_table(tmp_path, a="train", b="test")})
    (row,) = rows(dataset, "global", "test")
    assert row["event_types"] == row["categorical_values"] == [1]
    assert not {'"new"', '"Z"'} & set(dataset.tokenizer.to_json().replace(":", " ").split())
    assert metadata(dataset, "split_manifest.json")["fitted_runs"] == ["a"]
    fields = dataset.manifest["splits"]["test"]["fields"]
    assert fields["type"]["unknown"] == fields["category attrs.zone"]["unknown"] == 1


def test_4_a_code_is_resolved_within_its_run(tmp_path):
    runs = {
        "a": [event(0, order_id="x", customer_id="c")],
        "b": [event(0, order_id="y", customer_id="c")],
    }
    dataset = build(tmp_path, runs)
    both = pa.concat_tables([dataset.history("x"), dataset.history("y")])
    assert both["entity_code"].to_pylist() == [0, 0]
    assert [h["events"][0]["references"]["refs.order_id"] for h in dataset.decode(both)] == [
        "x",
        "y",
    ]
    assert dataset.tokenizer.decode(both)[0]["events"][0]["references"]["refs.order_id"] == {
        "code": 0
    }
    assert '"x"' not in dataset.tokenizer.to_json()
    with pytest.raises(evtok.SpecError, match="'a' and 'b'; name the run"):
        dataset.history("c")
    assert dataset.tokens("c", run="b")["run_id"] == "b"


def test_5_negative_and_repeated_seqs_are_refused(tmp_path):
    refused(tmp_path, [event(0), event(-1, 5)], r"w.jsonl.*line 2.*'-1'")
    refused(tmp_path, [event(7), event(3), event(7, 9)], r"`seq` 7: in .*line 1.* and in .*line 3")
    refused(tmp_path, [event(0, cause=-2)], r"line 1.*causation_seq")
    assert len(build(tmp_path, {"w": [event(7)], "v": [event(7)]}, GLOBAL)) == 2


def test_6_integers_never_pass_through_a_double(tmp_path):
    odd = 2**53 + 1
    refused(tmp_path, [event(0, attrs={"n": 2**63})], "line 1.*beyond 64 bits")
    refused(
        tmp_path,
        [event(0, attrs={"n": 0.5}), event(1, attrs={"n": odd})],
        f"line 2.*attrs.n.*{odd}",
    )
    events = [
        event(odd, 1, attrs={"n": odd, "x": 0.5}, order_id=odd),
        event(2**63 - 1, 2, cause=odd, attrs={"x": 2**53}),
    ]
    dataset = build(tmp_path, {"w": events}, GLOBAL)
    (row,) = rows(dataset, "global")
    assert (row["integer_values"], row["float_values"]) == ([odd], [0.5, 2.0**53])
    assert (row["source_seq"], row["causation_seq"]) == ([odd, 2**63 - 1], [-1, odd])
    assert dataset.entities("w")["value"].to_pylist() == [str(odd)]


def test_7_index_seq_and_line_are_three_things(tmp_path):
    lines = [event(7, 50), "", "{broken", event(1, 10, cause=7), event(2, 20, cause=0)]
    refused(tmp_path, lines, "w.jsonl.*line 3")
    dataset = build(tmp_path, {"w": lines}, spec_of({"on_invalid": "skip"}, views=None))
    (row,) = rows(dataset, "global")
    assert (row["source_seq"], row["source_index"]) == ([1, 2, 7], [1, 2, 0])
    assert row["causation_seq"] == [7, 0, -1]
    assert dataset.manifest["splits"]["train"]["fields"]["cause"]["unknown"] == 1
    assert "1 cause that matches no event" in dataset.warned


@pytest.mark.parametrize("group", ["reference", "categorical", "integer", "float"])
@pytest.mark.parametrize(
    ("offsets", "words"),
    [
        ([0, 3, 2, 5], "below"),
        ([2, 2, 3, 5], "starts at 2"),
        ([0, 2, 5], "3 entries"),
        ([0, 2, 3, 4], "ends at 4"),
    ],
)
def test_8_offsets_that_break_a_rule_are_refused(tmp_path, group, offsets, words):
    events = [
        event(i, attrs={"c": ["a"] * n, "i": [1] * n, "f": [0.5] * n}, order_id=["o"] * n)
        for i, n in enumerate([2, 1, 2])
    ]
    dataset = build(tmp_path, {"w": events}, GLOBAL)
    (row,) = rows(dataset, "global")
    assert row[f"{group}_offsets"] == [0, 2, 3, 5]
    with pytest.raises(evtok.DataError, match=f"{group}_offsets.*{words}"):
        dataset.decode(pa.Table.from_pylist([row | {f"{group}_offsets": offsets}]))


def test_9_what_has_no_place_in_a_row_is_counted(tmp_path):
    runs = {
        "a": [event(0, attrs={"n": 1, "gone": None}, order_id="o"), event(1)],
        "b": [event(0, attrs={"n": [1.5, "x", 2], "new": 3}, order_id="o", truck="t")],
    }
    spec = spec_of(
        views={"orders": "refs.order_id"}, splits=by_table(tmp_path, a="train", b="test")
    )
    dataset = build(tmp_path, runs, spec)
    train, test = (dataset.manifest["splits"][name]["fields"] for name in ("train", "test"))
    assert (test["attribute"]["cells"], test["attribute"]["unknown"]) == (4, 3)
    assert (test["reference"]["unknown"], train["entity view"]["unknown"]) == (1, 1)
    assert dataset.manifest["sources"][0]["left_out"] == {"no_view": 1}
    for words in ("2 values of 'attrs.n'", "1 value of 'attrs.new'", "'refs.truck'", "b.jsonl"):
        assert words in dataset.warned


@pytest.mark.parametrize("name", ["a/b", "..", ".", "/etc", "a\\b", "x" * 300, "tab\t"])
def test_10_a_run_that_cannot_name_a_folder_is_refused(tmp_path, name):
    spec = spec_of({"run": "world"}, views=None)
    refused(
        tmp_path,
        [event(0) | {"world": "fine"}, event(1) | {"world": name}],
        "line 2.*cannot name a run",
        spec,
    )
