"""A build that is killed or interrupted at any moment leaves one dataset, whole."""

import contextlib
import json
import random
import signal
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import evtok
from tests.support.command import TIMEOUT
from tests.support.dataset import snapshot
from tests.support.project import T0, events, source, spec_of
from tests.support.workloads import SMALLEST_CAP

PHASES = ["starting", "building", "committing", "clearing"]


def has_scratch_file(process):
    """It has no name, so it shows only among the process's descriptors."""
    with contextlib.suppress(OSError):
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(str(link.readlink()).endswith("(deleted)") for link in links)
    return False


class Rebuilds:
    """Builds of a spec over a small dataset of other data."""

    def __init__(self, project, spec, *flags):
        self.project, self.out = project, project.folder / "out"
        self.arguments = ["build", spec, "-o", "out", "--overwrite", *flags]
        (project.folder / "scratch").mkdir()
        project.write("old.csv", events(id=range(40), x=["a"] * 40))
        self.build_old()
        self.entries = self.list_entries()
        self.versions = {"old": snapshot(self.out)}
        self.seconds = self.time_phases()
        self.versions["new"] = snapshot(self.out)
        self.build_old()

    def build_old(self):
        log = source(self.project.folder / "old.csv", categorical=["x"])
        spec = spec_of(log, output={"format": "arrow", "shards": 4})
        evtok.build(spec, self.out, overwrite=True, threads=1)
        self.old_inode = self.out.stat().st_ino

    def list_entries(self):
        return sorted([*self.project.folder.iterdir(), *self.project.folder.glob("scratch/*")])

    def has_begun(self, phase, process):
        stage = self.project.folder / ".out.evtok-new"
        if process.poll() is not None or self.out.stat().st_ino != self.old_inode:
            return True
        if phase == "spilling":
            return has_scratch_file(process)
        if phase == "committing":
            return any(stage.glob("*/manifest.json"))
        return phase == "starting" or (phase == "building" and stage.exists())

    def wait_for(self, phase, process):
        deadline = time.monotonic() + TIMEOUT
        while not self.has_begun(phase, process):
            assert time.monotonic() < deadline
            time.sleep(0.0001)
        return time.monotonic()

    def time_phases(self):
        with self.project.evtok.start(*self.arguments) as process:
            moments = [self.wait_for(phase, process) for phase in PHASES]
            assert process.wait() == 0, process.stderr.read()
        return dict(zip(PHASES, np.diff([*moments, time.monotonic()]), strict=True))

    def stop(self, number, phase, seconds):
        """Signal a build so long into a phase. Gives the version that is left, and its status."""
        with self.project.evtok.start(*self.arguments) as process:
            try:
                self.wait_for(phase, process)
                time.sleep(seconds)
                process.send_signal(number)
                status = process.wait(TIMEOUT)
            finally:
                process.kill()
        left = snapshot(self.out)
        assert left in self.versions.values()
        return ("old" if left == self.versions["old"] else "new"), status

    def kill_and_rebuild(self, phase, seconds):
        """Gives the version that the kill left, and whether it left anything else."""
        version, status = self.stop(signal.SIGKILL, phase, seconds)
        assert status in (0, -signal.SIGKILL)
        littered = self.list_entries() != self.entries
        self.build_old()
        assert (self.list_entries(), snapshot(self.out)) == (self.entries, self.versions["old"])
        return version, littered


@pytest.fixture
def rebuilds(project):
    rows = np.arange(20_000)
    spec = spec_of(source(categorical=["shop"], numeric=["x"]), output={"shards": 8})
    project.write_spec(spec, events=events(id=rows % 500, at=T0 + rows, shop=rows % 7, x=rows))
    return Rebuilds(project, "spec.yaml")


def moments(rebuilds, count):
    """The commit is a sliver of a build's time, so each phase gets its own share of them."""
    draw = random.Random(count)
    for phase in draw.choices(PHASES, weights=[1, 4, 3, 2], k=count):
        yield phase, draw.uniform(0, rebuilds.seconds[phase])


@pytest.mark.slow
def test_a_hundred_kills_each_leave_a_whole_dataset_and_the_next_build_clears_up(rebuilds):
    outcomes = Counter(rebuilds.kill_and_rebuild(*moment) for moment in moments(rebuilds, 100))
    assert outcomes["old", True] > 0
    assert outcomes["new", True] + outcomes["new", False] > 0


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="it needs /proc to see a spill")
def test_a_kill_leaves_no_scratch_file(project, payments_spec):
    rebuilds = Rebuilds(project, payments_spec, *SMALLEST_CAP, "--tmp", "scratch")
    delays = [0, *(random.Random(i).uniform(0, rebuilds.seconds["building"]) for i in range(2))]
    outcomes = [rebuilds.kill_and_rebuild("spilling", seconds) for seconds in delays]
    assert ("old", True) in outcomes


def test_an_interrupt_at_any_moment_leaves_nothing_else(rebuilds):
    for moment in moments(rebuilds, 20):
        version, status = rebuilds.stop(signal.SIGINT, *moment)
        assert rebuilds.list_entries() == rebuilds.entries
        assert status in (-signal.SIGINT, 128 + signal.SIGINT) or (status, version) == (0, "new")
        rebuilds.build_old()


def test_builds_that_start_together_do_not_mix(rebuilds):
    project = rebuilds.project
    old = spec_of(source("old.csv", categorical=["x"]), output={"format": "arrow", "shards": 4})
    project.write("old.yaml", json.dumps(old))
    whole = [rebuilds.versions["new"], snapshot(project.build(spec="old.yaml", out="old").folder)]
    entries = rebuilds.list_entries()
    for _ in range(4):
        with contextlib.ExitStack() as stack:
            processes = [
                stack.enter_context(project.evtok.start("build", spec, "-o", "out", "--overwrite"))
                for spec in ["spec.yaml", "old.yaml"] * 2
            ]
            errors = [process.communicate(timeout=TIMEOUT)[1] for process in processes]
        finished = [process.returncode == 0 for process in processes]
        for done, error in zip(finished, errors, strict=True):
            assert done or "another build is writing to 'out'" in error
        assert snapshot(rebuilds.out) in [whole[i % 2] for i in range(4) if finished[i]]
        assert rebuilds.list_entries() == entries
