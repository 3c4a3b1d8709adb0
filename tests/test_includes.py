"""The check of includes passes what the architecture allows, and fails on all else."""

import re
import subprocess
import sys
from itertools import pairwise

import pytest

from scripts.check_includes import LAYERS
from tests.support.command import ROOT

ALLOWED = {
    "include/evtok.h": "#include <stdint.h>",
    "src/base/text.h": '#include "evtok.h"',
    "src/read/csv/scan.h": '#include "base/text.h"',
    "src/scheme/scheme.h": '#include "read/csv/scan.h"',
    "src/scheme/kvt/kvt.h": '#include "scheme/scheme.h"',
    "src/scheme/kvt/kvt.c": '#include "scheme/kvt/kvt.h"\nconst char *name = "kvt";',
    "src/scheme/stream/stream.h": '#include "scheme/scheme.h"',
    "src/scheme/schemes.c": '#include "scheme/kvt/kvt.h"\n#include "scheme/stream/stream.h"',
    "src/tools/report.h": '#include "scheme/scheme.h"',
    "cli/cli.h": '#include "evtok.h"',
    "cli/console.h": '#include "cli.h"',
    "src/arrow/type.h": '#include "base/text.h"',
    "native/ipc.cc": "#include <arrow/type.h>",
    "native/main.c": '#include "cli.h"',
    "python/ext/module.c": '#include "cli.h"\n#include <Python.h>',
}


def check(root, further_files):
    for path, text in (ALLOWED | further_files).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text + "\n")
    command = [sys.executable, ROOT / "scripts" / "check_includes.py", root]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_what_is_allowed_passes(tmp_path):
    result = check(tmp_path, {})
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("path", "line", "complaint"),
    [
        ("src/base/new.c", '#include "read/csv/scan.h"', "only from the folders above"),
        ("src/base/new.c", "#  include <tools/report.h>", "only from the folders above"),
        ("src/spec/new.c", '#include "../tools/report.h"', "only from the folders above"),
        ("src/read/plan/new.c", '#include "read/csv/scan.h"', "only from the folders above"),
        ("src/read/new.c", '#include "base/text.h"', "no place in LAYERS"),
        ("src/tools/new.c", '#include "cli.h"', "only from the folders above"),
        ("src/tools/new.c", '#include "scheme/kvt/kvt.h"', "headers are its own"),
        ("src/scheme/new.c", '#include "scheme/kvt/kvt.h"', "headers are its own"),
        ("src/scheme/stream/new.c", '#include "scheme/kvt/kvt.h"', "headers are its own"),
        ("src/tools/new.c", 'if (!strcmp(name, "stream")) return;', "which scheme runs"),
        ("src/tools/new.c", "extern const evt_scheme evt_kvt_scheme;", "which scheme runs"),
        ("src/cache/new.c", '#include "base/text.h"', "no place in LAYERS"),
        ("include/new.h", '#include "base/text.h"', "only the public API"),
        ("cli/new.c", '#include "../src/base/text.h"', "only the public API"),
        ("native/new.cc", '#include "base/text.h"', "only the public API"),
        ("python/ext/new.c", '#include "console.h"', "only the public API"),
    ],
)
def test_a_fault_fails_and_is_named(tmp_path, path, line, complaint):
    result = check(tmp_path, {path: line})
    (fault,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert fault.startswith(f"{path}:") and complaint in fault


@pytest.mark.parametrize(
    "includes",
    [
        {"a.h": "b.h", "b.h": "a.h"},
        {"a.c": "b.h", "b.c": "a.h"},
        {"a.c": "b.h", "b.h": "c.h", "c.c": "a.h"},
        {"a.c": "inner/b.h", "inner/b.h": "a.h"},
    ],
)
def test_a_circle_within_a_folder_fails_and_is_named(tmp_path, includes):
    files = {f"src/store/{header}": "" for header in includes.values()}
    files |= {f"src/store/{file}": f'#include "store/{to}"' for file, to in includes.items()}
    result = check(tmp_path, files)
    (fault,) = result.stderr.splitlines()
    place, units = fault.split(": is part of a circle of includes: ")
    assert result.returncode == 1
    assert place in {f"src/store/{file}:1" for file in includes}
    steps = {(f"src/store/{file[:-2]}", f"src/store/{to[:-2]}") for file, to in includes.items()}
    assert set(pairwise(units.split(" -> "))) == steps


def test_two_ways_to_one_header_are_no_circle(tmp_path):
    files = {
        "src/store/a.c": '#include "store/a.h"\n#include "store/b.h"\n#include "store/c.h"',
        "src/store/a.h": "",
        "src/store/b.h": '#include "store/c.h"',
        "src/store/c.h": "",
    }
    assert check(tmp_path, files).returncode == 0


def test_the_order_is_the_documented_one():
    page = (ROOT / "docs/contributing/architecture.md").read_text()
    assert tuple(re.findall(r"^\| `src/(\w+|read/\w+)/` \|", page, re.MULTILINE)) == LAYERS
