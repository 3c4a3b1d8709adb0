"""What evtok.h declares, and compiling against it."""

import os
import re
import subprocess

from tests.support.command import ROOT, TIMEOUT

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")
TEXT = (ROOT / "include" / "evtok.h").read_text()
CODE = re.sub(r"/\*.*?\*/", "", TEXT, flags=re.DOTALL)


def run(*words, **options):
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, timeout=TIMEOUT, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compile_and_run(folder, body, compiler=CC, flags=("-std=c11",)):
    """Run `body` as main(). The header comes first, so it must stand alone."""
    program = f'#include "evtok.h"\n#include <stdio.h>\nint main(void) {{\n{body}\n}}\n'
    (folder / "main.c").write_text(program)
    run(compiler, *flags, *WARNINGS, "-I", ROOT / "include", "main.c", "-o", "main", cwd=folder)
    return run(folder / "main")


def functions():
    """Each name's prototype, less the names of its parameters."""
    found = {}
    for prototype in re.findall(r"^EVTOK_API (.*?);", CODE, re.DOTALL | re.MULTILINE):
        bare = re.sub(r"\s*(?<=[ *])\w+(?=[,)])", "", " ".join(prototype.split()))
        found[re.search(r"(\w+)\(", bare)[1]] = bare
    return found


def enumerators():
    """As they are written, such as "EVTOK_OK = 0"."""
    bodies = re.findall(r"typedef enum \{(.*?)\}", CODE, re.DOTALL)
    return [item.strip() for body in bodies for item in body.split(",")]


def macros():
    return re.findall(r"^#define (EVTOK_VERSION|\w+_INIT)\b", CODE, re.MULTILINE)


def _names_in(declaration):
    if callback := re.search(r"\(\*(\w+)\)", declaration):
        return [callback[1]]
    return re.findall(r"(\w+)(?:\[\w+\])?\s*(?:,|$)", declaration)


def structs():
    """The fields of each."""
    return {
        name: [field for part in body.split(";") for field in _names_in(part.strip())]
        for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", CODE, re.DOTALL)
    }


def sized_structs():
    return [name for name, fields in structs().items() if fields[0] == "struct_size"]


def library_structs():
    marked = r"The library allocates it(?:(?!\*/).)*\*/\ntypedef struct \{.*?\} (\w+);"
    return re.findall(marked, TEXT, re.DOTALL)


def layout(folder):
    """The offset and the size of each struct, and of each field as "struct.field"."""
    lines = []
    for name, fields in structs().items():
        lines.append(f'printf("{name} 0 %zu\\n", sizeof({name}));')
        for field in fields:
            numbers = f"offsetof({name}, {field}), sizeof((({name} *)0)->{field})"
            lines.append(f'printf("{name}.{field} %zu %zu\\n", {numbers});')
    rows = map(str.split, compile_and_run(folder, "\n".join(lines)).splitlines())
    return {name: (int(offset), int(size)) for name, offset, size in rows}
