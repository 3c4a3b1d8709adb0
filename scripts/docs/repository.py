"""A hook for MkDocs, which makes the links that leave docs/ work on the site.

A page links to an example or a header by its relative path, so that the link works in a clone. This
copies each such file to repository/ on the site, and points the link there. Markdown becomes a
page, source code a page that shows it, and a folder a list of its files. Any other file is served
as it is.
"""

import os.path
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
ON_SITE = Path("repository")

LANGUAGES = {".c": "c", ".h": "c", ".cc": "cpp", ".cu": "cuda", ".py": "python", ".yaml": "yaml"}
LANGUAGES |= {".yml": "yaml", ".toml": "toml", ".cmake": "cmake", "": "text"}

# The first two branches pass over code, in which nothing is a link.
LINK = re.compile(
    r"""^```(?s:.*?)^```$ | `[^`\n]*`
    | (?P<opening>\]\(|<img\ src=") (?P<path>[\w.][^)"\#:\s]*) (?=[)"\#])""",
    re.MULTILINE | re.VERBOSE,
)


def linked_paths(markdown: str, page: Path) -> list[Path]:
    paths = [match["path"] for match in LINK.finditer(markdown) if match["path"]]
    return [(page.parent / path).resolve() for path in paths]


def is_copied(path: Path) -> bool:
    """A link to anything else is left as it is, for MkDocs to report."""
    return path.exists() and path.is_relative_to(ROOT) and not path.is_relative_to(DOCS)


def uri_of(path: Path) -> Path:
    """Where on the site a link to this file or folder leads."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS)
    uri = ON_SITE / path.relative_to(ROOT)
    if path.is_dir():
        return uri / "README.md"
    return uri.with_name(f"{uri.name}.md") if path.suffix in LANGUAGES else uri


def source_page(path: Path) -> str:
    return (
        f"---\nsearch: {{exclude: true}}\nhide: [navigation, toc]\n---\n"
        f"# `{path.relative_to(ROOT)}`\n\n"
        f'<a href="{path.name}" download>Download this file</a>\n\n'
        f"``````{LANGUAGES[path.suffix]}\n{path.read_text('utf-8')}``````\n"
    )


def folder_page(folder: Path) -> str:
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    items = "".join(f"- [`{path.name}`]({path.name})\n" for path in entries)
    return f"---\nsearch: {{exclude: true}}\n---\n# `{folder.relative_to(ROOT)}`\n\n{items}"


def add_copy(files: Files, config: MkDocsConfig, path: Path) -> None:
    """Add a file or a folder to the site, and all that it links to."""
    if not is_copied(path) or files.get_file_from_path(uri := uri_of(path).as_posix()):
        return
    page = path / "README.md" if path.is_dir() else path
    if page.suffix == ".md":
        markdown = page.read_text("utf-8") if page.exists() else folder_page(path)
        files.append(File.generated(config, uri, content=markdown))
        for linked in linked_paths(markdown, page):
            add_copy(files, config, linked)
        return
    download = (ON_SITE / path.relative_to(ROOT)).as_posix()
    files.append(File.generated(config, download, content=path.read_bytes()))
    if uri != download:
        files.append(File.generated(config, uri, content=source_page(path)))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for file in files.documentation_pages():
        for path in linked_paths(file.content_string, DOCS / file.src_uri):
            add_copy(files, config, path)
    for name in ("CHANGELOG.md", "CONTRIBUTING.md", "examples/README.md"):  # The nav has these.
        add_copy(files, config, ROOT / name)
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    uri = Path(page.file.src_uri)
    origin = ROOT / uri.relative_to(ON_SITE) if uri.is_relative_to(ON_SITE) else DOCS / uri

    def redirect(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        path = (origin.parent / match["path"]).resolve()
        if not is_copied(path) and not path.is_relative_to(DOCS):
            return match[0]
        return match["opening"] + os.path.relpath(uri_of(path), uri.parent)

    return LINK.sub(redirect, markdown)
