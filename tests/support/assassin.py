"""Killing the workers of any cluster, in the middle of a task."""

import contextlib
import os
import signal
from pathlib import Path

from evtok import _core

_TASK_RUN = _core.task_run


def kill_self():
    os.kill(os.getpid(), signal.SIGKILL)


def arm(folder, kill=kill_self):
    """For a worker. In each round, the first to have done some of its task calls `kill`.

    It leaves a file with the round's name in `folder`."""

    def run_and_die(path, index, call):
        def die(step="done", *_):
            if step not in ("open", "load"):
                with contextlib.suppress(FileExistsError):
                    (Path(folder) / Path(os.fsdecode(path)).name).touch(exist_ok=False)
                    kill()

        call.on_progress = die
        attempt_id = _TASK_RUN(path, index, call)
        die()
        return attempt_id

    _core.task_run = run_and_die


def disarm():
    _core.task_run = _TASK_RUN


def rounds_in(folder):
    """Those in which a worker died, in order."""
    return [name.partition(".")[2] for name in sorted(os.listdir(folder))]
