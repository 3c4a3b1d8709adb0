"""The manual's examples run, and its links lead somewhere. tests/support/docs.py has the rules."""

import json
import re

import pytest

from tests.support.command import ROOT
from tests.support.docs import BLOCK, PAGES, Session, blocks_of, read_blocks, shows

TASKS = [
    "payments",
    "health-records",
    "recommenders",
    "evaluation",
    "many-gpus",
    "serving",
    "updating",
    "clusters",
]


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_run(evtok, tmp_path, page):
    Session(evtok, tmp_path).run_page(page)
    for block in read_blocks(page):
        if block.language == "json":
            json.loads(block.code)


@pytest.mark.parametrize(
    "text",
    [
        "```python\nassert False\n```\n",
        "```python\nprint(1)\n```\n\n```text\n2\n...\n```\n",
        "```pyton\n1\n```\n",
        "\n\n    evtok show nowhere\n",
        "\n\n    make nothing\n",
        "\n\n    git status\n",
        "\n\n    python nothing.py\n",
        "```yaml\ncategorial: [kind]\n```\n",
        "```yaml\ntokenizer: {num_buckets: many}\n```\n",
        "```yaml\npath: examples/gone.csv\n```\n",
    ],
)
def test_a_wrong_example_is_noticed(evtok, tmp_path, text):
    (block,) = blocks_of(text, "page.md")
    with pytest.raises(AssertionError):
        Session(evtok, tmp_path).run(block)


def test_only_what_follows_from_a_block_that_cannot_run_is_passed_over(evtok, tmp_path):
    codes = "import torch\nmodel = 1", "loss = model", "print(loss)", "print(misspelled)"
    *following, wrong = blocks_of("".join(f"```python\n{code}\n```\n" for code in codes), "page.md")
    session = Session(evtok, tmp_path)
    for block in following:
        session.run(block)
    with pytest.raises(NameError, match="misspelled"):
        session.run(wrong)


def test_no_block_needs_more_than_one_suite_has():
    blocks = [block for page in PAGES for block in read_blocks(page)]
    # Only tests/gpu has two things.
    assert [b.place for b in blocks if len(b.needs) > 1 and b.needs != {"gpu", "torch"}] == []


def test_only_a_trained_models_decimals_may_be_a_little_off():
    assert shows("epoch 1: ... 0.81\n", "epoch 1: loss 0.83\n", tolerance=0.05)
    assert not shows("loss 0.81", "loss 0.83")
    assert not shows("loss 0.81", "loss 0.71", tolerance=0.05)
    assert not shows("100 steps", "101 steps", tolerance=0.05)


def prose(path):
    return BLOCK.sub("", path.read_text("utf-8"))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(path):
    text = re.sub(r"`[^`\n]*`", "", prose(path))
    return [link for link in re.findall(r'(?:\]\(|src=")([^)"]+)', text) if "://" not in link]


@pytest.mark.parametrize("page", [*PAGES, "tests/golden/README.md"])
def test_a_pages_links_resolve(page):
    broken = []
    for link in links(ROOT / page):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_home_page_leads_to_every_page():
    listed = {f"docs/{link.partition('#')[0]}" for link in links(ROOT / "docs" / "index.md")}
    assert {page for page in PAGES if page.startswith("docs/")} - listed == {"docs/index.md"}


@pytest.mark.parametrize("page", ["index", "tutorial", *(f"guides/{name}" for name in TASKS)])
def test_what_teaches_needs_no_checkout(page):
    code = "".join(block.code for block in read_blocks(f"docs/{page}.md"))
    assert not re.search(r"examples/|build/evtok|^make\b", code, re.MULTILINE)
