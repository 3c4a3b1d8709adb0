import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import workloads  # noqa: E402
from tests.support.command import ROOT, Command  # noqa: E402
from tests.support.project import Project  # noqa: E402

BUILD = Path(os.environ.get("EVTOK_BUILD", ROOT / "build")).absolute()

# Every test runs once for each.
COMMANDS = {"native": [BUILD / "evtok"]}


@pytest.fixture(scope="session", params=COMMANDS)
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
