"""Check that includes run one way, as docs/contributing/architecture.md gives it, and never in a
circle.

Usage: python scripts/check_includes.py [ROOT]
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

# The folders of src/. Each may include from those before it.
LAYERS = (
    "base",
    "text",
    "arrow",
    "store",
    "spec",
    "chunk",
    "read/plan",
    "read/csv",
    "read/json",
    "read/cells",
    "read/shape",
    "read/inspect",
    "read/convert",
    "group",
    "stats",
    "device",
    "bpe",
    "scheme",
    "dataset",
    "bucketizer",
    "loader",
    "pipeline",
    "compat",
    "tools",
)
# What each user of the library may include, beside its own folder and the public header.
USERS = {
    "include": (),
    "cli": (),
    "native": ("cli/cli.h", "include/evtok_arrow.h"),
    "python/ext": ("cli/cli.h", "src/text/nfc.h", "src/loader/label_files.h"),
}
PUBLIC_HEADER = "include/evtok.h"
LIST_OF_SCHEMES = "src/scheme/schemes.c"

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def resolve(root: Path, file: Path, quote: str, name: str) -> str | None:
    """The project's header that an include names. None for one of the system or a library."""
    folders = [root / "include", root / "cli"]
    # Elsewhere src/ is not searched, and <arrow/type.h> is Arrow's own.
    if quote == '"' or file.is_relative_to(root / "src"):
        folders.insert(0, root / "src")
    if quote == '"':
        folders.insert(0, file.parent)
    for folder in folders:
        header = (folder / name).resolve()
        if header.is_file() and header.is_relative_to(root):
            return header.relative_to(root).as_posix()
    return None


def layer_of(path: str) -> int | None:
    return next((i for i, name in enumerate(LAYERS) if path.startswith(f"src/{name}/")), None)


def includes_of(root: Path, file: Path) -> Iterator[tuple[int, str]]:
    """The project's headers that a file includes, each after its line number."""
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        include = INCLUDE.match(line)
        if include and (header := resolve(root, file, include[1], include[2])):
            yield number, header


def scheme_of(path: str) -> str | None:
    parts = PurePosixPath(path).parts
    return parts[2] if parts[:2] == ("src", "scheme") and len(parts) > 3 else None


def fault_of_include(path: str, header: str) -> str | None:
    if header == PUBLIC_HEADER:
        return None
    for folder, allowed in USERS.items():
        if path.startswith(f"{folder}/"):
            fine = header.startswith(f"{folder}/") or header in allowed
            return None if fine else f"{folder}/ may use only the public API"
    own, other = layer_of(path), layer_of(header)
    if own is not None and (other is None or other > own):
        return f"src/{LAYERS[own]}/ may include only from the folders above it"
    if scheme_of(header) not in (None, scheme_of(path)) and path != LIST_OF_SCHEMES:
        return "a scheme's headers are its own; go through the table in scheme/scheme.h"
    return None


def naming_of(schemes: list[str]) -> re.Pattern[str]:
    """The two ways to ask which scheme runs: by its name as a string, or by its table."""
    names = "|".join(map(re.escape, schemes))
    return re.compile(rf'"({names})"|\bevt_({names})_scheme\b')


def faults_of_file(root: Path, file: Path, naming: re.Pattern[str]) -> Iterator[str]:
    path = file.relative_to(root).as_posix()
    if path.startswith("src/") and layer_of(path) is None:
        yield f"{path}: its folder has no place in LAYERS"
    for number, header in includes_of(root, file):
        if fault := fault_of_include(path, header):
            yield f"{path}:{number}: includes {header}, but {fault}"
    for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
        if not path.startswith("src/scheme/") and (named := naming.search(line)):
            yield f"{path}:{number}: has {named[0]}, but only src/scheme/ may ask which scheme runs"


def unit_of(path: str) -> str:
    """A source file and its header count as one unit, named without their suffix."""
    return PurePosixPath(path).with_suffix("").as_posix()


def circles(root: Path, files: list[Path]) -> Iterator[str]:
    """Units that include each other, directly or through others, so that none can be read first."""
    places: dict[str, dict[str, str]] = {}  # For each unit, where it includes each other one.
    for file in files:
        path = file.relative_to(root).as_posix()
        for number, header in includes_of(root, file):
            # An include that runs the wrong way between folders has been reported already.
            if unit_of(header) != unit_of(path) and not fault_of_include(path, header):
                places.setdefault(unit_of(path), {}).setdefault(unit_of(header), f"{path}:{number}")
    while True:
        try:
            TopologicalSorter(places).prepare()
            return
        except CycleError as error:
            units = error.args[1][::-1]
            place = places[units[0]].pop(units[1])
            yield f"{place}: is part of a circle of includes: {' -> '.join(units)}"


def faults_of_tree(root: Path) -> Iterator[str]:
    naming = naming_of([each.name for each in (root / "src/scheme").iterdir() if each.is_dir()])
    files = [
        file
        for folder in ("src", *USERS)
        for file in sorted((root / folder).rglob("*"))
        if file.suffix in (".c", ".cc", ".h")
    ]
    for file in files:
        yield from faults_of_file(root, file, naming)
    yield from circles(root, files)


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    faults = list(faults_of_tree(root.resolve()))
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
