"""Text that a browser, a Markdown renderer, a disk or a terminal would act on."""

from tests.support.project import events, source, spec_of

CONTROLS = "\x1b\x07\r\x7f\x9b\u061c\u200e\u200f\u2028\u202e\u2066"
MARKUP = "</td><script>x</script><img src=x>\"'&lt;"
UNRULY = f"../{MARKUP}[a](b) www.a.b {CONTROLS}"


def unruly_spec(project, scheme):
    """A project whose source, column, entity and values are named so, and its run nearly."""
    column = UNRULY.replace(".", "").replace("[a]", "")  # Those would make it a path into a struct.
    cells = [UNRULY] * 4
    project.write("events.parquet", events(**{"id": cells, "run": ["<b>&amp;"] * 4, column: cells}))
    named = source("events.parquet", name=UNRULY)
    if scheme == "features":
        named |= {"run": "run", "references": ["id"], "attributes": [column]}
        project.write_spec({"scheme": scheme, "sources": [named], "views": {"all_ids": "id"}})
    else:
        project.write_spec(spec_of(named | {"categorical": [column]}, scheme=scheme))
