"""A report as a tree, and as Chromium shows it."""

import json
import shutil
import subprocess
from dataclasses import dataclass, field
from html.parser import HTMLParser

import pytest


@dataclass
class Element:
    tag: str
    classes: list = field(default_factory=list)
    children: list = field(default_factory=list)

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    def all(self, selector):
        """The elements below this one that have a tag, or a ".class"."""
        found = []
        for child in self.children:
            if isinstance(child, Element):
                if selector in (child.tag, *(f".{name}" for name in child.classes)):
                    found.append(child)
                found += child.all(selector)
        return found

    def one(self, selector):
        return self.all(selector)[0]

    def rows(self):
        return [[cell.text for cell in row.all("td")] for row in self.all("tr") if row.all("td")]


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("")]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, (dict(attrs).get("class") or "").split())
        self.open[-1].children.append(element)
        if tag != "meta":
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def parse(text):
    """Every element must be closed, and in order."""
    parser = _Parser()
    parser.feed(text)
    (root,) = parser.open
    return root


# The report can run no script, so a page around it takes the measurements.
_FRAMES = """<!DOCTYPE html><body>%s<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    html: page.documentElement.outerHTML,
    tags: [...new Set([...page.querySelectorAll("*")].map(element => element.localName))],
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    bars: [...page.querySelectorAll(".timeline g")].map(bar => bar.getBBox().height),
    colours: [...new Set([...page.querySelectorAll(".token")].map(
      token => getComputedStyle(token).backgroundColor))],
  })));
</script></body>"""


def in_chromium(folder, *frames):
    """What Chromium makes of each (file in the folder, width in pixels)."""
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("Chromium is missing; `scripts/setup browser` installs it")
    tags = "".join(f'<iframe src="{name}" width={width}></iframe>' for name, width in frames)
    (folder / "frames.html").write_text(_FRAMES % tags)
    flags = [
        "--headless",
        "--no-sandbox",  # It refuses to run as root with one.
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--allow-file-access-from-files",
        f"--user-data-dir={folder / 'profile'}",
        "--dump-dom",
    ]
    argv = [chromium, *flags, (folder / "frames.html").as_uri()]
    done = subprocess.run(argv, capture_output=True, encoding="utf-8", timeout=120, check=True)
    return json.loads(parse(done.stdout).one("pre").text)
