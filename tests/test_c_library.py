"""The library as a C or C++ program meets it: the header, the symbols, and an installation."""

import re

import pytest

import evtok as package
from tests.conftest import BUILD
from tests.support import header
from tests.support.command import ROOT
from tests.support.header import run
from tests.support.installation import MANUAL, build_with_cmake, elf_only, install, pkg_config_in


def block_of(language):
    """The manual's first."""
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        (header.CC, ["-std=c11"]),
        (header.CXX, ["-std=c++11", "-xc++"]),
        (header.CXX, ["-std=c++20", "-xc++"]),
    ],
    ids=["c11", "c++11", "c++20"],
)
def test_the_header_stands_alone_and_each_sized_struct_has_its_macro(tmp_path, compiler, flags):
    check = """{{
        {0} made = {1}_INIT;
        if (made.struct_size != sizeof made) return 1;
    }}"""
    body = "\n".join(check.format(name, name.upper()) for name in header.sized_structs())
    header.compile_and_run(tmp_path, body, compiler, flags)


def test_no_sized_struct_ends_in_padding(tmp_path):
    """A later field would land there, where an older program has garbage."""
    layout, fields = header.layout(tmp_path), header.structs()
    assert "evtok_options" in header.sized_structs()
    for name in header.sized_structs():
        assert sum(layout[f"{name}.{fields[name][-1]}"]) == layout[name][1], name


def test_every_enumerator_states_its_value():
    assert [item for item in header.enumerators() if not re.fullmatch(r"\w+ = \d+", item)] == []


@elf_only
def test_the_library_exports_just_what_the_header_declares():
    symbols = run("nm", "--dynamic", "--defined-only", "--format=posix", BUILD / "libevtok.so")
    exported = {line.split()[0] for line in symbols.splitlines()}
    assert exported == set(header.functions())
    assert exported == set(re.findall(r"\b(evtok_\w+)\(", header.CODE))


@elf_only
def test_the_soname_never_changes():
    assert "soname: [libevtok.so.0]" in run("readelf", "--dynamic", BUILD / "libevtok.so")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    install(folder, "--component", "library")
    return folder


def assert_prints_the_batches(program, out):
    printed = run(program, ROOT / "examples" / "bank", out).splitlines()
    batches = package.open(out).batches(max_tokens=512)
    assert printed == [f"1 x 512 ids, {batch['n_targets']} targets" for batch in batches]
    assert len(printed) > 1


@pytest.mark.parametrize("start", ["cc", pytest.param("cc -static", marks=elf_only)])
def test_the_manuals_example_with_pkg_config(prefix, tmp_path, start):
    (tmp_path / "train.c").write_text(block_of("c"))
    (line,) = re.findall(rf"^    ({start} train\.c .*)", MANUAL, re.MULTILINE)
    environment = pkg_config_in(prefix)
    run("sh", "-c", " ".join([line, "-std=c11", *header.WARNINGS]), cwd=tmp_path, env=environment)
    assert_prints_the_batches(tmp_path / "a.out", tmp_path / "out")


@pytest.mark.parametrize("target", ["evtok::evtok", "evtok::evtok_static"])
def test_the_manuals_example_with_cmake(prefix, tmp_path, target):
    lines = block_of("cmake").replace("evtok::evtok)", f"{target})")
    program = build_with_cmake(tmp_path, prefix, block_of("c"), lines)
    assert_prints_the_batches(program, tmp_path / "out")
