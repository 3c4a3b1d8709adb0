"""How datasets and tokenizers look in a notebook.

The HTML has no script and no colours, so that it suits any notebook's theme. Names and tokens come
from the data, so every text goes through `_text`. No shard is read, and each list is cut short.
"""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from evtok import _core
from evtok._call import BRIEF

if TYPE_CHECKING:
    from evtok._dataset import Dataset
    from evtok._tokenizer import Tokenizer

_MOST_ROWS = 12
_MOST_TOKENS = 24
_MOST_LINES = 200
_MOST_CHARACTERS = 160
_ROLES = (
    *("time", "run", "type", "categorical", "numeric", "signed", "text", "milestones", "birth"),
    *("long", "references", "attributes"),
)

Cell = str | int


def _text(text: str) -> str:
    """Characters that would be invisible, or would turn the text around, are spelled out."""
    short = text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 1] + "…"
    return html.escape("".join(c if c.isprintable() else ascii(c)[1:-1] for c in short))


def _row(tag: str, cells: Iterable[Cell], numeric: Iterable[bool]) -> str:
    parts = (
        f'<{tag} style="text-align: {"right" if is_number else "left"}">'
        f"{f'{cell:,}' if isinstance(cell, int) else _text(cell)}</{tag}>"
        for cell, is_number in zip(cells, numeric, strict=True)
    )
    return f"<tr>{''.join(parts)}</tr>"


def _table(head: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    if not rows:
        return ""
    numeric = [isinstance(cell, int) for cell in rows[0]]
    body = "".join(_row("td", row, numeric) for row in rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        more = f"and {len(rows) - _MOST_ROWS:,} more"
        body += f'<tr><td colspan="{len(head)}" style="text-align: left">{more}</td></tr>'
    # Jupyter would centre the table, and give all its columns one width.
    return (
        '<table style="margin: 0; table-layout: auto">'
        f"<thead>{_row('th', head, numeric)}</thead><tbody>{body}</tbody></table>"
    )


def _side_by_side(*tables: str) -> str:
    style = "display: flex; flex-wrap: wrap; align-items: start; gap: 1em 2em; margin: 0.5em 0"
    return f'<div style="{style}">{"".join(tables)}</div>'


def _preformatted(text: str) -> str:
    lines = text.rstrip("\n").split("\n")
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more lines"]
    return "<pre>" + "\n".join(map(_text, lines)) + "</pre>"


def _card(title: str, headline: str, *parts: str) -> str:
    # These classes keep Jupyter from typesetting what lies between two dollar signs as a formula.
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x: auto">'
        f"<div><b>{title}</b> {_text(headline)}</div>{''.join(parts)}</div>"
    )


def dataset_headline(dataset: Dataset) -> str:
    return _core.dataset_info(dataset._handle, BRIEF).partition("\n")[0]


def of_dataset(dataset: Dataset) -> str:
    manifest = dataset.manifest
    splits = [
        (name, split["entities"], split["events"], split["tokens"])
        for name, split in manifest["splits"].items()
    ]
    sources = [
        (source["name"], source["rows_read"], source["rows_read"] - source["rows_kept"])
        for source in manifest["sources"]
    ]
    return _card(
        "evtok.Dataset",
        dataset._name,
        f"<div>{_text(dataset_headline(dataset))}</div>",
        f"<div>Tokenizer: {_text(_core.tokenizer_headline(dataset.tokenizer._handle))}</div>",
        _side_by_side(
            _table(("split", "histories", "events", "tokens"), splits),
            _table(("source", "rows read", "left out"), sources),
        ),
        f"<details><summary>info()</summary>{_preformatted(dataset.info())}</details>",
    )


def _columns(declared: Any) -> str:
    """A role has a name, a list of names or of maps with a `column`, or a map of its parts."""
    if isinstance(declared, Mapping):
        return _columns(declared["column"] if "column" in declared else list(declared.values()))
    return ", ".join(map(_columns, declared)) if isinstance(declared, list) else str(declared)


def _some_tokens(tokenizer: Tokenizer) -> str:
    """Tokens at even steps through the vocabulary, whose start has only bytes or control tokens."""
    from evtok import _frames

    table = _frames.table_from(_core.tokenizer_tokens(tokenizer._handle, None, None))
    count = min(len(table), _MOST_TOKENS)
    rows = sorted(
        (table["id"][at].as_py(), table["token"][at].as_py())
        for at in (step * len(table) // count for step in range(count))
    )
    tables = (_table(("id", "token"), rows[at : at + 6]) for at in range(0, count, 6))
    summary = f"{count} of the {len(table):,} tokens in vocab()"
    return f"<details><summary>{summary}</summary>{_side_by_side(*tables)}</details>"


def of_tokenizer(tokenizer: Tokenizer) -> str:
    special = [
        (name, number)
        for name in ("pad_id", "unk_id", "bos_id", "eos_id", "mask_id")
        if (number := getattr(tokenizer, name)) is not None
    ]
    roles = []
    for source in tokenizer._kept.get("sources") or []:
        for at, role in enumerate(role for role in _ROLES if source.get(role)):
            roles.append(("" if at else source["name"], role, _columns(source[role])))
    return _card(
        "evtok.Tokenizer",
        _core.tokenizer_headline(tokenizer._handle),
        _side_by_side(
            _table(("source", "role", "columns"), roles),
            _table(("ids", "size"), list(tokenizer.sizes.items())),
            _table(("special", "id"), special),
        ),
        _some_tokens(tokenizer),
    )


def of_text(title: str, text: str) -> str:
    return _card(title, "", _preformatted(text))
