"""A hook for MkDocs, which fills in the two API pages.

In a clone those pages have only comments where the reference goes:

    <!-- python: evtok.build evtok.fit -->    these names, from their docstrings
    <!-- c: include/evtok.h -->               that header, section by section
"""

import os.path
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]

PYTHON = re.compile(r"^<!-- python: (.*?) -->$", re.MULTILINE | re.DOTALL)
C = re.compile(r"^<!-- c: (\S+) -->$", re.MULTILINE)

# These come from functions and methods, so the page must not show how to construct them.
NO_CONSTRUCTOR = {"Batches", "BPE", "BucketStream", "Comparison", "Dataset", "Mix", "Tokenizer"}

SECTION = re.compile(r"^/\* ---- (?P<title>.*?) ----(?P<comment>(?s:.*?))\*/\n", re.MULTILINE)
LEADING_COMMENT = re.compile(r"/\*((?s:.*?))\*/\n")
DECLARED = re.compile(
    r"""^EVTOK_API [^(]*? (\w+)\(       # A function.
    | ^typedef\ [^(\n]* \(\*(\w+)\)     # A callback.
    | ^(?:typedef\ [^(\n]*|\})\ (\w+);  # Any other type.
    | ^\#define\ (EVTOK_\w+)\b(?<!_INIT)""",
    re.MULTILINE | re.VERBOSE,
)
# What Markdown would take for markup, and the names that get a link. Code is left alone.
IN_COMMENT = re.compile(r"(?P<code>`[^`]*`)|(?P<name>\*?\b(?:evtok|EVTOK)?_\w+(?:\(\))?)|[<*\[]")
PAGE_PATH = re.compile(r"\bdocs/([\w/-]+)\.md\b")


def paragraphs(code: str) -> Iterator[str]:
    """The runs of lines between blank ones, apart from those within braces."""
    pending = ""
    for part in code.strip().split("\n\n"):
        pending += part
        if pending.count("{") > pending.count("}"):
            pending += "\n\n"
        elif pending:
            yield pending
            pending = ""


def names_in(code: str) -> list[str]:
    return ["".join(groups) for groups in DECLARED.findall(code)]


def prose(comment: str, anchors: dict[str, str]) -> str:
    def mark_up(match: re.Match[str]) -> str:
        if not match["name"]:
            return match["code"] or {"<": "&lt;"}.get(match[0], "\\" + match[0])
        anchor = anchors.get(match[0].removesuffix("()"))
        return f"[`{match[0]}`](#{anchor})" if anchor else f"`{match[0]}`"

    return IN_COMMENT.sub(mark_up, re.sub(r"^ \* ?", "", comment, flags=re.MULTILINE).strip())


def without_export_macro(code: str) -> str:
    """Move a function's further lines left too, so that its parameters stay in line."""
    macro = "EVTOK_API "
    if macro not in code:
        return code
    return re.sub(rf"^({macro}| {{{len(macro)}}})", "", code, flags=re.MULTILINE)


def entry(paragraph: str, anchors: dict[str, str]) -> str:
    """Declarations that share a comment share an entry."""
    comment = LEADING_COMMENT.match(paragraph)
    code = paragraph[comment.end() :] if comment else paragraph
    names = names_in(code)
    heading = "### " + ", ".join(f"`{name}`" for name in names) if names else ""
    explanation = prose(comment[1], anchors) if comment else ""
    return f"{heading}\n\n```c\n{without_export_macro(code)}\n```\n\n{explanation}\n\n"


def header_reference(header: str) -> str:
    """The page has the heading for what comes before the header's first section."""
    opening = header[len("/*") : header.index("*/")].rpartition(" * Conventions\n")[2]
    body = header.partition('extern "C" {\n#endif')[2].rpartition("#ifdef __cplusplus")[0]
    parts = ["", opening, *SECTION.split(body)]
    sections = [parts[i : i + 3] for i in range(0, len(parts), 3)]
    # Arrow's own structs are documented by Arrow.
    sections = [section for section in sections if "ARROW_C_DATA_INTERFACE" not in section[2]]
    groups = [names_in(paragraph) for *_, code in sections for paragraph in paragraphs(code)]
    anchors = {name: "-".join(group).lower() for group in groups for name in group}

    markdown = ""
    for title, comment, code in sections:
        markdown += f"## {title}\n\n" if title else ""
        markdown += prose(comment, anchors).replace("\n - ", "\n\n- ") + "\n\n"
        markdown += "".join(entry(paragraph, anchors) for paragraph in paragraphs(code))
    return markdown


def python_reference(name: str) -> str:
    """An instruction for mkdocstrings."""
    if name.removeprefix("evtok.").removeprefix("bucket.") in NO_CONSTRUCTOR:
        return f"::: {name}\n    options: {{merge_init_into_class: false}}\n\n"
    return f"::: {name}\n\n"


def on_page_markdown(markdown: str, **_: object) -> str:
    markdown = PYTHON.sub(lambda names: "".join(map(python_reference, names[1].split())), markdown)
    return C.sub(lambda path: header_reference((ROOT / path[1]).read_text("utf-8")), markdown)


def on_page_content(html: str, page: Page, **_: object) -> str:
    """A comment names a page of the manual by its path. Make that a link."""
    uri = Path(page.file.src_uri)
    if not uri.stem.endswith("-api"):
        return html

    def link(match: re.Match[str]) -> str:
        title = (ROOT / match[0]).read_text("utf-8").partition("\n")[0].removeprefix("# ")
        return f'<a href="{os.path.relpath(match[1], uri.parent)}.html">{title}</a>'

    return PAGE_PATH.sub(link, html)
