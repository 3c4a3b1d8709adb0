"""How datasets, tokenizers and comparisons show themselves."""

import shutil

import pytest

import evtok
from tests.support.command import ROOT
from tests.support.page import in_chromium, parse

GOLDEN = ROOT / "tests" / "golden"
TAGS = {"div", "b", "table", "thead", "tbody", "tr", "th", "td", "details", "summary", "pre"}
MARKUP = "</td></pre><img src=x onerror=alert(1)>&amp;"


def tables(thing):
    """The rows of each table, by the name of its first column."""
    found = {}
    for table in parse(thing._repr_html_()).all("table"):
        found.setdefault(table.one("th").text, []).extend(table.rows())
    return found


def test_a_dataset_shows_its_splits_and_sources_without_a_shard(tmp_path):
    folder = shutil.copytree(GOLDEN / "kvt", tmp_path / "out")
    shutil.rmtree(folder / "data")
    dataset = evtok.open(folder)
    assert repr(dataset).startswith(f"<evtok.Dataset '{folder}': 9 histories, 81 events")
    assert tables(dataset) == {
        "split": [["train", "6", "49", "349"], ["test", "3", "32", "298"]],
        "source": [["members", "10", "1"], ["purchases", "50", "9"], ["visits", "46", "6"]],
    }
    assert parse(dataset._repr_html_()).one("pre").text == dataset.info().rstrip()


def test_a_tokenizer_shows_its_columns_and_sizes():
    shown = tables(evtok.Tokenizer.load(GOLDEN / "stream"))
    assert shown["source"] == [
        ["members", "categorical", "plan"],
        ["", "birth", "born"],
        ["purchases", "time", "at"],
        ["", "numeric", "amount"],
        ["", "text", "note"],
        ["visits", "time", "at"],
        ["", "long", "kind, name, result"],
    ]
    assert shown["ids"] == [["input_ids", "520"]]
    assert [name for name, _ in shown["special"]] == ["pad_id", "unk_id", "bos_id", "eos_id"]
    assert shown["id"][0] == ["0", r"\x00"]


@pytest.mark.parametrize("name", ["kvt", "kvt-long", "stream-compat", "features"])
def test_the_tokens_that_are_shown_are_the_vocabularys(name):
    tokenizer = evtok.Tokenizer.load(GOLDEN / name)
    shown, vocab = tables(tokenizer)["id"], tokenizer.vocab()
    assert len(shown) == min(24, len(vocab))
    plain = [(token, int(id)) for id, token in shown if "\\" not in token]
    assert plain and set(plain) <= vocab.items()


def test_much_is_cut_short(tmp_path):
    columns = {f"column {i}" * 20: [f"{i} {row}" for row in range(50)] for i in range(120)}
    data = {"entity_id": [1] * 50, "at": ["2024-01-01"] * 50}
    source = {"time": "at", "categorical": list(columns), "data": data | columns}
    few = {"time": "at", "categorical": ["x"], "data": data | {"x": ["a", None] * 25}}
    sources = [source, *(few | {"name": f"few{i}"} for i in range(14))]
    dataset = evtok.build({"sources": sources}, tmp_path / "out")
    assert tables(dataset)["source"][12:] == [["and 3 more"]]
    assert parse(dataset._repr_html_()).one("pre").text.endswith(" more lines")
    assert tables(dataset.tokenizer)["source"][1][2].endswith("…")
    assert len(dataset.tokenizer._repr_html_()) < 10_000


def test_names_and_values_stay_text_in_chromium(tmp_path):
    values = [MARKUP, "a\u202eb"]
    times = ["2024-01-01", "2024-02-01"] * 2
    data = {"entity_id": [1, 1, 2, 2], "at": times, MARKUP: values * 2}
    source = {"name": MARKUP, "data": data, "time": "at", "categorical": [MARKUP]}
    spec = {"sources": [source], "tokenizer": {"num_buckets": 2}}
    dataset = evtok.build(spec, tmp_path / "<u>")
    assert {MARKUP, r"a\u202eb"} <= {token for _, token in tables(dataset.tokenizer)["id"]}
    things = dataset, dataset.tokenizer, evtok.compare(dataset, at="2024-01-15")
    for thing in things:
        assert MARKUP in parse(thing._repr_html_()).text
    page = '<meta charset="utf-8">' + "".join(thing._repr_html_() for thing in things)
    (tmp_path / "cells.html").write_text(page, encoding="utf-8")
    (shown,) = in_chromium(tmp_path, ("cells.html", 700))
    assert set(shown["tags"]) == TAGS | {"html", "head", "meta", "body"}
    assert not shown["overflows"]
