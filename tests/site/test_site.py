"""The site that `make docs` has built. `make test-docs` runs these."""

import os
import re
from collections import Counter
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.support.command import ROOT

SITE = Path(os.environ.get("EVTOK_BUILD", ROOT / "build")).absolute() / "site"
BLOCKS = {"h1", "h2", "h3", "h4", "ol", "ul", "li", "pre", "table", "td", "em", "strong"}
MARKDOWN = [*sorted((ROOT / "docs").rglob("*.md")), ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]


class Html(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.ids, self.links, self.loads, self.tags, self.text = set(), [], [], Counter(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags[tag] += 1
        self.ids.add(attributes.get("id"))
        if address := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).append(address)

    def handle_data(self, data):
        self.text += data


@cache
def whole(path):
    return Html(path.read_text("utf-8"))


def article(path):
    return Html(re.search(r"<article.*</article>", path.read_text("utf-8"), re.DOTALL)[0])


def pages():
    found = [path for path in sorted(SITE.rglob("*.html")) if path.name != "404.html"]
    assert len(found) > len(MARKDOWN)
    return found


def surface(name):
    return (ROOT / "tests" / "surface" / f"{name}.txt").read_text().splitlines()


def test_every_link_leads_to_a_file_and_an_anchor_of_the_site():
    broken = []
    for page in pages():
        for link in map(urlsplit, whole(page).links + whole(page).loads):
            if link.scheme:
                continue
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            if not (target.is_relative_to(SITE.resolve()) and target.is_file()) or (
                link.fragment and unquote(link.fragment) not in whole(target).ids
            ):
                broken.append((page.name, link.geturl()))
    assert broken == []


def test_nothing_is_loaded_from_another_host():
    assert [url for page in pages() for url in whole(page).loads if urlsplit(url).netloc] == []
    for sheet in SITE.rglob("*.css"):
        assert not re.search(r"""@import|url\(["']?(https?:)?//""", sheet.read_text("utf-8"))


@pytest.mark.parametrize(
    "path", [path for path in MARKDOWN if "-api" not in path.name], ids=lambda path: path.name
)
def test_a_page_has_the_structure_that_github_gives_it(path):
    """Python-Markdown is not CommonMark. It differs above all in what belongs to a list."""
    in_docs = path.is_relative_to(ROOT / "docs")
    uri = path.relative_to(ROOT / "docs") if in_docs else Path("repository", path.name)
    built = article(SITE / uri.with_suffix(".html"))
    expected = Html(MarkdownIt().enable("table").render(path.read_text("utf-8")))
    assert {tag: built.tags[tag] for tag in BLOCKS} == {tag: expected.tags[tag] for tag in BLOCKS}
    assert built.text.count("\\") == expected.text.count("\\")


def test_a_linked_file_can_be_read_and_downloaded():
    header = (ROOT / "include/evtok.h").read_text("utf-8")
    assert (SITE / "repository/include/evtok.h").read_text("utf-8") == header
    assert header in article(SITE / "repository/include/evtok.h.html").text


def test_the_c_api_has_every_public_name():
    page = article(SITE / "reference/c-api.html")
    functions = {match[1] for line in surface("c") if (match := re.search(r"(\w+)\(", line))}
    in_headings = {name for anchor in page.ids - {None} for name in anchor.split("-")}
    assert len(functions) > 100 and functions - in_headings == set()
    names = {name for line in surface("c") for name in re.findall(r"\w+", line.split(" ")[0])}
    assert names - set(re.findall(r"\w+", page.text)) == set()


def documented_in_python():
    """A member has a heading of its own, or is among its class's attributes or parameters."""
    path = SITE / "reference/python-api.html"
    names = set(article(path).ids)
    for owner, html in re.findall(r'(?s)<h3 id="(.*?)"(.*?)(?=<h[234])', path.read_text("utf-8")):
        items = re.findall(r'(?:<b><code>(?:<[^>]*>)*|<span class="n">)(\w+)', html)
        names |= {f"{owner}.{item}" for item in items}
    return names


def test_the_python_api_has_every_public_name():
    """A name that several modules export is shown once."""
    aliases = {
        "evtok.bpe.": "evtok.",
        "evtok.errors.": "evtok.",
        "evtok.dbtoken.tokenizer.": "evtok.dbtoken.",
        "evtok.fastpragma.data.": "evtok.fastpragma.",
    }
    modules = {"evtok.dbtoken.distribution_utils", "evtok.dbtoken.metrics"}
    names = {line for line in surface("python") if re.fullmatch(r"[\w.]+", line)} - modules
    for alias, shown in aliases.items():
        names = {name.replace(alias, shown) for name in names}
    names = {name for name in names if "__" not in name}  # The class's docstring tells of those.
    names.discard("evtok.hf.Trainer.gather_function")  # Transformers documents it.
    assert len(names) > 200 and sorted(names - documented_in_python()) == []
