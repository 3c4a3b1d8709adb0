r"""A hook for MkDocs, which reads a bar within a table's code as GitHub does.

GitHub needs `<\|eos\|>` there, and drops the backslashes. Python-Markdown would show them.
"""

import re

ROW = re.compile(r"^\|.*", re.MULTILINE)
CODE = re.compile(r"`[^`]*`")


def without_escapes(row: re.Match[str]) -> str:
    return CODE.sub(lambda code: code[0].replace(r"\|", "|"), row[0])


def on_page_markdown(markdown: str, **_: object) -> str:
    return ROW.sub(without_escapes, markdown)
