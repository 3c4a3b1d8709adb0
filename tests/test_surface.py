"""Whatever has been released keeps working, so the lists in tests/surface/ only ever gain lines.

EVTOK_PIN_SURFACE=1 adds what is new to them. It removes nothing.
"""

import os
import struct

import pytest

import evtok as package
from tests.support import surface
from tests.support.command import ROOT


def assert_pinned(name, lines):
    path = ROOT / "tests" / "surface" / f"{name}.txt"
    pinned, found = set(path.read_text().splitlines()), set(lines)
    assert sorted(pinned - found) == [], "these are public, and must stay as they are"
    if os.environ.get("EVTOK_PIN_SURFACE"):
        path.write_text("".join(f"{line}\n" for line in sorted(found)))
    else:
        assert sorted(found - pinned) == [], "hide these, or run with EVTOK_PIN_SURFACE=1"


@pytest.mark.skipif(struct.calcsize("P") != 8, reason="the offsets are those of 64-bit machines")
def test_c(tmp_path):
    assert_pinned("c", surface.of_c(tmp_path))


def test_python():
    assert_pinned("python", surface.of_python())


def test_command(evtok):
    assert_pinned("command", surface.of_command(evtok))


def test_spec(project):
    assert_pinned("spec", surface.of_spec(project))


def test_the_package_has_what_it_exports(bank):
    assert all(hasattr(package, name) for name in package.__all__)
    assert not hasattr(package, "Batch")
    assert isinstance(package.open(bank.build().folder).batches(), package.Batches)
