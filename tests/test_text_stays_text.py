"""Names and values that look like markup, paths or terminal codes are shown, and never obeyed."""

import json
import re

import pytest
import yaml

from tests.support.page import parse
from tests.support.project import events, source, spec_of
from tests.support.unruly import CONTROLS, MARKUP, UNRULY, unruly_spec


def assert_harmless(text):
    assert not set(text) & set(CONTROLS)


def run_all(project, *lines, status=0):
    printed = []
    for line in lines:
        done = project.evtok.run(*line, status=status, encoding=None)
        printed.append((done.stdout + done.stderr).decode())
        assert_harmless(printed[-1])
    return printed


@pytest.mark.parametrize("scheme", ["kvt", "stream", "features"])
def test_the_terminal_the_card_and_the_report_get_only_text(project, scheme):
    unruly_spec(project, scheme)
    out = "out" + CONTROLS
    built, *_, shown, as_json, _ = run_all(
        project,
        ["build", "spec.yaml", "-o", out],
        ["summary", "spec.yaml"],
        ["summary", "spec.yaml", "--json"],
        ["info", out],
        ["info", out, "--json"],
        ["show", out],
        ["show", out, "--json"],
        ["report", out, "-o", "page" + CONTROLS],
    )
    assert "Built out\\u001b" in built
    assert "\\u202e" in shown
    assert json.loads(as_json)["entity_id"] == UNRULY

    card = (project.folder / out / "README.md").read_bytes().decode()
    assert_harmless(card)
    assert not re.search(r"<|\]\(|www\.|://", card)
    assert yaml.safe_load(card.split("---\n")[1])["configs"]

    text = (project.folder / ("page" + CONTROLS)).read_bytes().decode()
    assert_harmless(text)
    page = parse(text)
    assert not page.all("script") + page.all("img")
    assert MARKUP in page.one(".accounts").text
    assert MARKUP in page.one(".history").text
    assert not page.one(".history").all("b")


def test_errors_warnings_and_drafts_quote_text_safely(project):
    table = events(**{UNRULY: [UNRULY, "1"], "kind": ["a", "b"]})
    project.write_spec(spec_of(source("events.parquet", numeric=[UNRULY])), events=table)
    warned, *_ = run_all(
        project,
        ["build", "spec.yaml", "-o", "out"],
        ["init", "events.parquet", "--entity", "id"],
        ["init", "events.parquet", "--entity", "id", "-o", "draft" + CONTROLS],
    )
    assert "warning" in warned
    run_all(project, ["show", "out", UNRULY], ["info", CONTROLS], status=1)
    run_all(
        project, [CONTROLS], ["info", "--" + CONTROLS], ["build", CONTROLS, "-o", "x"], status=2
    )


@pytest.mark.parametrize("name", ["../up", "a/b", ".", "a\x1b", "a\u202e", "a b", "*"])
def test_a_split_or_a_view_cannot_have_a_name_that_is_no_plain_folder(project, name):
    table = events(x=["a"])
    splits = {"train": 0.5, name: 0.5}
    project.write_spec(spec_of(source(categorical=["x"]), splits=splits), events=table)
    project.build_fails(status=2, naming=["cannot name a split"])
    project.write_spec(
        {"scheme": "features", "sources": [source(references=["id"])], "views": {name: "id"}}
    )
    project.build_fails(status=2, naming=["cannot name a view"])


@pytest.mark.parametrize("name", ["../up", "..", "a\\b", "a\x1b", "a\x9b", "a\u202e"])
def test_nor_can_a_run(project, name):
    named = source("events.parquet", run="run", references=["id"])
    spec = {"scheme": "features", "sources": [named], "views": {"ids": "id"}}
    project.write_spec(spec, events=events(run=[name]))
    project.build_fails(status=1, naming=["cannot name a run"])
