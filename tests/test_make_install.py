"""What `make install` gives beside libevtok: the Arrow backend, the command and its completions."""

import os
import re
import shutil
import sys

import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import evtok as package
from tests.conftest import BUILD
from tests.support import header
from tests.support.command import ROOT
from tests.support.header import run
from tests.support.installation import MANUAL, build_with_cmake, elf_only, install, pkg_config_in

EXAMPLE = ROOT / "examples/c/arrow/parquet.c"
SPEC = """
entity: account_id
sources: [{path: payments.%s, time: booked_at, categorical: merchant, numeric: amount}]
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after installing, so nothing in it may depend on where it was put."""
    folder = tmp_path_factory.mktemp("installed")
    install(folder / "first")
    yield (folder / "first").rename(folder / "prefix")
    shutil.rmtree(folder)  # Arrow's libraries are large.


def assert_reads_parquet(program, folder):
    """From Parquet, the example must give what Python gives from the same rows as CSV."""
    table = csv.read_csv(shutil.copy(ROOT / "examples/bank/payments.csv", folder))
    pq.write_table(table, folder / "payments.parquet")
    for suffix in ("csv", "parquet"):
        (folder / f"{suffix}.yaml").write_text(SPEC % suffix)
    printed = run(program, "parquet.yaml", "from-c", cwd=folder)

    expected = package.build(folder / "csv.yaml", folder / "from-python")
    count = len(list(expected.batches(max_tokens=512)))
    assert printed == f"{expected.show().rstrip()}\n{count} batches\n"
    assert pq.read_table(package.open(folder / "from-c").files()) == pq.read_table(expected.files())


def test_parquet_from_c_with_pkg_config(prefix, tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    (line,) = re.findall(r"^    (cc parquet\.c .*)", MANUAL, re.MULTILINE)
    line = " ".join([line, "-std=c11", *header.WARNINGS])
    run("sh", "-c", line, cwd=tmp_path, env=pkg_config_in(prefix))
    assert_reads_parquet(tmp_path / "parquet", tmp_path)


def test_parquet_from_c_with_cmake(prefix, tmp_path):
    (lines,) = re.findall(r"```cmake\n([^`]*evtok::arrow[^`]*)```", MANUAL)
    assert_reads_parquet(build_with_cmake(tmp_path, prefix, EXAMPLE.read_text(), lines), tmp_path)


def test_cmake_says_when_the_backend_is_not_installed(tmp_path):
    install(tmp_path / "prefix", "--component", "library")
    lines = "find_package(evtok REQUIRED COMPONENTS arrow)\n"
    with pytest.raises(AssertionError, match=r"no\s+component\s+'arrow'"):
        build_with_cmake(tmp_path, tmp_path / "prefix", "", lines)


@elf_only
def test_nothing_needs_the_checkout(prefix):
    (backend,) = prefix.glob("lib*/**/libevtok_arrow.so")
    ours = [str(ROOT), str(BUILD), os.path.realpath(sys.prefix)]
    texts = [run("ldd", file) for file in (backend, prefix / "bin/evtok")]
    assert all("libparquet" in text and "not found" not in text for text in texts)
    texts += [file.read_text() for file in prefix.rglob("*") if file.suffix in (".pc", ".cmake")]
    assert [folder for folder in ours for text in texts if f"{folder}/" in text] == []


@elf_only
def test_the_backend_exports_just_what_its_header_declares(prefix):
    (backend,) = prefix.glob("lib*/**/libevtok_arrow.so")
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", backend).split()
    declared = re.findall(r"EVTOK_API .*?(\w+)\(", (prefix / "include/evtok_arrow.h").read_text())
    assert symbols == declared == ["evtok_arrow_backend", "evtok_arrow_finish"]
    assert "soname: [libevtok_arrow.so.0]" in run("readelf", "--dynamic", backend)


@pytest.mark.parametrize(
    ("shell", "path"),
    [
        ("bash", "bash-completion/completions/evtok"),
        ("zsh", "zsh/site-functions/_evtok"),
        ("fish", "fish/vendor_completions.d/evtok.fish"),
    ],
)
def test_each_shells_completions(prefix, shell, path):
    assert (prefix / "share" / path).read_text() == run(prefix / "bin/evtok", "completion", shell)
