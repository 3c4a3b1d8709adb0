"""Under `ulimit -v` or `-d`, a build with default settings spills, and writes the same bytes."""

import subprocess
import sys

import pytest

from bench import payments
from tests.conftest import COMMANDS
from tests.support.command import TIMEOUT
from tests.support.dataset import snapshot

BUILD = "import evtok, sys; evtok.build(sys.argv[1], sys.argv[3])"
WAYS = {
    "native": [*COMMANDS["native"], "build"],
    "python": [*COMMANDS["python"], "build"],
    "package": [sys.executable, "-c", BUILD],
    "package after pyarrow": [sys.executable, "-c", f"import pyarrow; {BUILD}"],
}


def build(way, spec, out, limit="-v unlimited"):
    # NumPy maps memory for each core, which would move the limits that matter with the machine.
    script = f'ulimit {limit} && OPENBLAS_NUM_THREADS=1 exec "$@"'
    argv = ["sh", "-c", script, "sh", *WAYS[way], spec, "-o", out]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=TIMEOUT)
    assert done.returncode == 0, done.stderr
    return snapshot(out)


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    """A spec whose records alone take some 130 MB, and what it gives without a limit."""
    folder = tmp_path_factory.mktemp("payments")
    spec = payments.write_spec(folder / "spec.yaml", payments.generate(folder, 2_000_000), 10_000)
    return spec, build("native", spec, folder / "out")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("way", "limit"),
    [
        ("native", "-v 400000"),
        ("native", "-d 200000"),
        ("python", "-v 700000"),
        ("package", "-v 700000"),
        # Just enough for Arrow's default allocator to reserve its GiB, and leave nothing.
        ("native", "-v 1200000"),
        ("package after pyarrow", "-v 1500000"),
    ],
)
def test_a_limit_changes_nothing(workload, way, limit, tmp_path):
    spec, wanted = workload
    assert build(way, spec, tmp_path / "out", limit) == wanted
