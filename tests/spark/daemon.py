"""Spark's daemon, whose Python workers die in a task when a test tells them to.

The file `kill` among the orders says what dies, and names the folder that takes note."""

import json
import os
import signal
from pathlib import Path

import pyarrow.parquet  # noqa: F401  A worker that is forked from here need not import it.
from pyspark import daemon

from evtok import _core
from tests.support import assassin

ORDER = Path(os.environ["EVTOK_TEST_ORDERS"]) / "kill"
EXECUTOR = os.getppid()


def kill_executor():
    os.kill(EXECUTOR, signal.SIGKILL)
    assassin.kill_self()


def obey(path, index, call):
    assassin.disarm()
    if ORDER.exists():
        what, folder = json.loads(ORDER.read_text())
        if what == "always":
            assassin.kill_self()
        assassin.arm(folder, kill_executor if what == "executor" else assassin.kill_self)
    task_run, _core.task_run = _core.task_run, obey
    return task_run(path, index, call)


if __name__ == "__main__":
    _core.task_run = obey
    daemon.manager()
