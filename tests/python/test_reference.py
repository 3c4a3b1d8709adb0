"""What the API reference and type checkers are made from: docstrings, and the extension's stub."""

import ast
import inspect
import re

import evtok
from evtok import _core
from tests.support import surface


def public_definitions():
    for module in surface.public_modules():
        for name in surface.exported(module):
            if definition := surface.definition_of(module, name):
                yield f"{module}.{name}", definition
                # Of overloads the last is the function, but of a property the first.
                methods = {
                    node.name: node
                    for node in definition.body
                    if isinstance(node, ast.FunctionDef)
                    and not any("setter" in ast.unparse(each) for each in node.decorator_list)
                }
                for method, node in methods.items():
                    if isinstance(definition, ast.ClassDef) and not method.startswith("_"):
                        yield f"{module}.{name}.{method}", node


def listed(section, docstring):
    entries = re.search(rf"^{section}:\n((?:    .*\n)+)", docstring + "\n", re.MULTILINE)
    return re.findall(r"^    \**(\w+):", entries[1], re.MULTILINE) if entries else []


def test_every_public_name_has_a_docstring_whose_arguments_exist():
    for name, node in public_definitions():
        assert (docstring := ast.get_docstring(node)), name
        parameters = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        assert set(listed("Args", docstring)) <= parameters, name


def test_every_option_of_batches_is_described():
    described = [
        listed("Attributes", ast.get_docstring(surface.definition_of("evtok", name)))
        for name in ("SampleOptions", "BatchOptions")
    ]
    assert described[0] == list(evtok.SampleOptions.__annotations__)
    assert described[0] + described[1] == list(evtok.BatchOptions.__annotations__)


def test_the_stub_has_just_the_functions_of_the_extension():
    stub = ast.parse((surface.PACKAGE / "evtok" / "_core.pyi").read_text())
    declared = {node.name for node in stub.body if isinstance(node, ast.FunctionDef)}
    assert declared == {name for name, member in vars(_core).items() if inspect.isbuiltin(member)}
