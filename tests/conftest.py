import os
import re
import signal
import sys
from pathlib import Path

import pytest
from hypothesis.internal.conjecture import providers

pytest.register_assert_rewrite("tests.support")

from tests.support import workloads  # noqa: E402
from tests.support.command import ROOT, Command  # noqa: E402
from tests.support.project import Project  # noqa: E402

BUILD = Path(os.environ.get("EVTOK_BUILD", ROOT / "build")).absolute()

# The package in the build folder, for this process and for those that it starts.
PACKAGE = str(BUILD / "python")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGE, os.environ.get("PYTHONPATH")]))

# Hypothesis also draws constants from whatever modules are loaded, so a seeded test would get other
# examples after other tests. It has no setting for that.
providers._get_local_constants = providers.Constants

# Under nohup, the builds that tests start would ignore SIGHUP too. A handler is not inherited.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)

COMMANDS = {"native": [BUILD / "evtok"], "python": [sys.executable, "-m", "evtok"]}

# The commands differ only in their backends. These tests exercise one, so they run under each;
# EVTOK_ALL_COMMANDS=1 makes every test do so.
CONFORMANCE = re.compile(
    r"""test_backends\.py
    | test_command\.py::test_(the_version|no_command|progress|a_result)
    | test_memory\.py::test_(a_compressed|long_plain|a_stored)
    | test_inputs\.py::test_(the_suffix|format_overrides|parquet|arrow|undeclared)
    | test_failures\.py::test_a_(missing_file|corrupt_file|bad_time_in|file_that_cannot)
    | test_verify\.py::test_a_(sound|flipped|file_that)""",
    re.VERBOSE,
)


def pytest_generate_tests(metafunc):
    chosen = (mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "evtok" in metafunc.fixturenames and "evtok" not in chosen:
        both = (
            CONFORMANCE.search(metafunc.definition.nodeid)
            or metafunc.definition.get_closest_marker("both_backends")
            or os.environ.get("EVTOK_ALL_COMMANDS")
        )
        metafunc.parametrize("evtok", COMMANDS if both else ["native"], indirect=True)


SLOW_FILES = re.compile(
    r"""cloud/ | test_dask | test_executor                    # They start servers or workers.
    | test_outgrowing | test_large_runs | test_determinism    # Their data outgrows a memory cap.
    | test_bench""",
    re.VERBOSE,
)


@pytest.hookimpl(tryfirst=True)  # Before `-m` chooses by the marks.
def pytest_collection_modifyitems(items):
    """`make test` leaves slow tests to `make test-slow`. Whole kinds of them are marked here."""
    for item in items:
        command = item.callspec.params.get("evtok") if hasattr(item, "callspec") else None
        if (
            SLOW_FILES.search(item.nodeid.partition("::")[0])
            or "shared_data" in item.fixturenames
            # Python takes far longer to start than these tests take under the native command.
            or (command == "python" and item.path.name != "test_command.py")
        ):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def evtok(request):
    argv = COMMANDS[request.param]
    if not Path(argv[0]).is_file():
        pytest.fail(f"{argv[0]} is missing; run make", pytrace=False)
    return Command(argv)


@pytest.fixture
def project(evtok, tmp_path):
    return Project(evtok, tmp_path)


@pytest.fixture
def bank(project):
    """A project that holds a copy of the bank example."""
    project.copy_from(ROOT / "examples" / "bank")
    return project


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def payments_spec(tmp_path_factory):
    return workloads.write_payments(tmp_path_factory.mktemp("payments"))


@pytest.fixture(scope="session")
def mixed_spec(tmp_path_factory):
    return workloads.write_mixed(tmp_path_factory.mktemp("mixed"))
