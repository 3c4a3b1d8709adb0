"""Installing the build under test, and compiling programs against that as its manual says."""

import os
import re
import sys

import pytest

from tests.conftest import BUILD
from tests.support.command import ROOT
from tests.support.header import run

CACHE = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
MANUAL = (ROOT / "docs/reference/c.md").read_text()

elf_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads an ELF file")


def install(prefix, *options):
    if CACHE["EVTOK_SANITIZE"]:
        pytest.skip("a program without the sanitizers cannot load this library")
    run(CACHE["CMAKE_COMMAND"], "--install", BUILD, "--prefix", prefix, *options)


def pkg_config_in(prefix):
    """An environment in which pkg-config looks there first."""
    folders = [str(next(prefix.glob("**/pkgconfig"))), os.environ.get("PKG_CONFIG_PATH", "")]
    return os.environ | {"PKG_CONFIG_PATH": os.pathsep.join(folders)}


def build_with_cmake(folder, prefix, source, lines):
    """The program `train`, from a project that ends in `lines`."""
    (folder / "train.c").write_text(source)
    start = (
        "cmake_minimum_required(VERSION 3.25)\nproject(train C)\nadd_executable(train train.c)\n"
    )
    (folder / "CMakeLists.txt").write_text(start + lines)
    cmake, build = CACHE["CMAKE_COMMAND"], folder / "build"
    tools = "-G", CACHE["CMAKE_GENERATOR"], f"-DCMAKE_MAKE_PROGRAM={CACHE['CMAKE_MAKE_PROGRAM']}"
    run(cmake, "-S", folder, "-B", build, *tools, f"-DCMAKE_PREFIX_PATH={prefix}")
    run(cmake, "--build", build)
    return build / "train"
