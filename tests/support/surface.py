"""The public surface, as lines that each state one promise. Adding to it changes no line."""

import ast
import json
import re

from tests.support import header
from tests.support.command import ROOT

PACKAGE = ROOT / "python"

# Users get these from a function, so their constructors may change.
MADE_BY_EVTOK = {
    "evtok.BPE",
    "evtok.Batches",
    "evtok.Dataset",
    "evtok.DeviceArray",
    "evtok.Tokenizer",
    "evtok.bucket.BucketStream",
}
PROTOCOLS = {"__init__", "__len__", "__iter__", "__next__", "__enter__", "__exit__", "__eq__"}


def of_c(folder):
    yield from header.functions().values()
    yield from header.enumerators()
    yield from header.macros()
    growing = header.sized_structs() + header.library_structs()
    for name, (offset, size) in header.layout(folder).items():
        if "." in name:
            yield f"{name} has {size} bytes at {offset}"
        elif name not in growing:
            yield f"{name} has {size} bytes"


# ---- Python. It is read and not imported, since PyTorch may be absent. ----


def public_modules():
    for path in sorted(PACKAGE.glob("evtok/**/*.py")):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        parts = parts[:-1] if parts[-1] == "__init__" else parts
        if not any(part.startswith("_") for part in parts):
            yield ".".join(parts)


def _tree(module):
    path = PACKAGE.joinpath(*module.split("."))
    return ast.parse(
        (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text()
    )


def exported(module):
    for node in _tree(module).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
            return ast.literal_eval(node.value)
    raise AssertionError(f"{module} is public, so it needs an __all__")


def definition_of(module, name):
    """The class or function, wherever it is imported from. None for a module."""
    for node in ast.walk(_tree(module)):
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
            return node
        if isinstance(node, ast.ImportFrom) and name in [each.name for each in node.names]:
            return None if node.module == module else definition_of(node.module, name)
    raise AssertionError(f"{module} has no {name}")


def _parameters(name, arguments):
    def spelled(parameter, default):
        return parameter.arg + (f"={ast.unparse(default)}" if default else "")

    positional = [each for each in arguments.args if each.arg not in ("self", "cls")]
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    for index, pair in enumerate(zip(positional, defaults, strict=True)):
        yield f"{name}({spelled(*pair)}) at {index}"
    for pair in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
        yield f"{name}({spelled(*pair)})"
    if arguments.vararg:
        yield f"{name}(*)"
    if arguments.kwarg:
        yield f"{name}(**)"


def _members(name, definition):
    yield from (f"{name} is a {ast.unparse(base)}" for base in definition.bases)
    for node in definition.body:
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            yield f"{name}.{node.target.id}"
        if not isinstance(node, ast.FunctionDef):
            continue
        if node.name == "__init__" and name in MADE_BY_EVTOK:
            continue
        if node.name in PROTOCOLS or not node.name.startswith("_"):
            yield f"{name}.{node.name}"
            yield from _parameters(f"{name}.{node.name}", node.args)
    for node in ast.walk(definition):
        assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if assigned and ast.unparse(node.value) == "self" and not node.attr.startswith("_"):
            yield f"{name}.{node.attr}"


def of_python():
    described = set()  # Some are exported twice.
    for module in public_modules():
        for name in exported(module):
            yield (full := f"{module}.{name}")
            definition = definition_of(module, name)
            if definition is None or ast.dump(definition) in described:
                continue
            described.add(ast.dump(definition))
            if isinstance(definition, ast.ClassDef):
                yield from _members(full, definition)
            else:
                yield from _parameters(full, definition.args)


def of_command(evtok):
    commands = evtok.run("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    for command in re.findall(r"^  (\w+)", commands, re.MULTILINE):
        yield command
        page = evtok.run("help", command).stdout
        for flags in re.findall(r"^  (?:(-\w), |    )(--[\w-]+)", page, re.MULTILINE):
            yield from (f"{command} {flag}" for flag in flags if flag)


# ---- The spec. The refusal of a name that is like no other lists all that could stand there. ----

ODD = "q" * 30
ODD_MAP = {ODD: 1}
SOURCE = {"path": "a.csv", "time": "at", "categorical": "kind"}


def _with_source(**keys):
    return {"sources": [SOURCE | keys]}


def _stream(**options):
    return {"scheme": "stream", "tokenizer": options}


PLACES = {
    "": ODD_MAP,
    "scheme=": {"scheme": ODD},
    "entity_type=": {"entity_type": ODD},
    "allow=": {"allow": ODD},
    "splits.": {"splits": {"path": "b.csv", **ODD_MAP}},
    "splits.by=": {"splits": {"by": ODD}},
    "output.": {"output": ODD_MAP},
    "output.format=": {"output": {"format": ODD}},
    "output.layout=": {"output": {"layout": ODD}},
    "views.*.": {"scheme": "features", "views": {"all": ODD_MAP}}
    | {"sources": [{"path": "a.csv", "time": "at"}]},
    "sources.": _with_source(**ODD_MAP),
    "sources.format=": _with_source(format=ODD),
    "sources.on_invalid=": _with_source(on_invalid=ODD),
    "sources.date_at=": _with_source(date_at=ODD),
    "sources.row_order=": _with_source(row_order=ODD),
    "sources.csv.": _with_source(csv=ODD_MAP),
    "sources.columns.*.": _with_source(columns={"new": ODD_MAP}),
    "sources.columns.*.path=": _with_source(columns={"new": {"path": ODD}}),
    "sources.lookup.": _with_source(lookup=[ODD_MAP]),
    "sources.numeric.": _with_source(numeric=[ODD_MAP]),
    "sources.categorical.": _with_source(categorical=[ODD_MAP]),
    "sources.long.": {"scheme": "stream"} | _with_source(categorical=None, long=ODD_MAP),
    "kvt: tokenizer.": {"tokenizer": ODD_MAP},
    "stream: tokenizer.": _stream(**ODD_MAP),
    "stream: tokenizer.text_mode_default=": _stream(text_mode_default=ODD),
    "stream: tokenizer.text_mode_overrides.": _stream(text_mode_overrides=[ODD_MAP]),
    "stream: tokenizer.concept_splitters.": _stream(concept_splitters=[ODD_MAP]),
    "stream: tokenizer.parents.": _stream(parents=ODD_MAP),
    "stream: tokenizer.tie_order.": _stream(tie_order=ODD_MAP),
    "stream: tokenizer.num_type=": _stream(num_type=ODD),
    "stream: tokenizer.num_seq=": _stream(num_seq=ODD),
    "stream: tokenizer.distributions.": _stream(distributions={ODD: ["kind"]}),
    "stream: tokenizer.milestone_per_state.*=": _stream(milestone_per_state={"default": ODD}),
}


def of_spec(project):
    project.write("a.csv", "entity_id,at,kind\n1,1700000000,x\n")
    for place, keys in PLACES.items():
        project.write("spec.yaml", json.dumps(_with_source() | keys))
        refusal = project.evtok.run("fit", "spec.yaml", "-o", "-", status=2).stderr
        assert "; it takes " in refusal, (place, refusal)
        yield from (
            place + name for name in refusal.partition("; it takes ")[2].strip().split(", ")
        )
