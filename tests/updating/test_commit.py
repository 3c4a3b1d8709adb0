"""Appends and erasures commit as builds do, here or on a cluster.

The suite injects a fault at some system calls of each kind, and EVTOK_ALL_FAULTS=1 at every one.
"""

import os
import random
import shutil
import signal
import sys
import time
from collections import Counter
from functools import partial

import pytest

import evtok as package
import evtok.dask
from tests.support import cluster_specs
from tests.support.cluster import local_client
from tests.support.command import Command
from tests.support.dataset import snapshot
from tests.test_executor import Inline
from tests.updating.support import Shop, manifest_of, quietly

pytestmark = quietly

STRIDE = 1 if os.environ.get("EVTOK_ALL_FAULTS") else 6
ARGUMENTS = {"append": ["append", "spec.yaml", "-o", "out"], "erase": ["erase", "out", 1, 2, 3]}


class Change:
    """One command on a dataset, with what it finds and what it leaves."""

    def __init__(self, project, name):
        self.project, self.arguments = project, ARGUMENTS[name]
        shop = Shop(project.folder, output={"shards": 3})
        shop.add_day([*range(300)] * 2)
        shop.build()
        shop.add_day([1, 301])
        shop.write_spec()
        self.out, self.saved = shop.out, shutil.copytree(shop.out, project.folder / "saved")
        self.entries = sorted(project.folder.iterdir())
        self.versions = {"old": snapshot(self.out)}
        project.evtok.run(*self.arguments)
        self.versions["new"] = snapshot(self.out)

    def restore(self):
        shutil.rmtree(self.out)
        shutil.copytree(self.saved, self.out, copy_function=os.link)

    def finish(self):
        """Gives the version that is there. The same command then ends as if nothing had gone
        wrong, and clears up."""
        (version,) = (name for name, files in self.versions.items() if files == snapshot(self.out))
        self.project.evtok.run(*self.arguments)
        assert snapshot(self.out) == self.versions["new"]
        assert sorted(self.project.folder.iterdir()) == self.entries
        return version


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("strace"), reason="strace is what kills at a system call")
@pytest.mark.parametrize("name", ARGUMENTS)
@pytest.mark.parametrize("fault", ["signal=KILL", "error=EIO"])
def test_a_kill_or_a_failure_at_each_step(project, name, fault):
    change, outcomes = Change(project, name), Counter()
    calls = "mkdir,mkdirat,write,pwrite64,fsync,link,linkat,rename,renameat2,unlink,unlinkat,rmdir"

    def run(*flags):
        change.restore()
        traced = project.evtok.behind("strace", "-fqq", "-o", "/dev/stderr", *flags)
        return traced.run(*change.arguments, "--quiet", "--threads", 1, status=None)

    log = run("-e", f"trace={calls}").stderr
    for call in calls.split(","):
        for number in range(1, log.count(f" {call}(") + 1, STRIDE):
            done = run("-e", f"trace={call}", "-e", f"inject={call}:{fault}:when={number}")
            version = change.finish()
            assert version == "new" or done.returncode != 0, (call, number)
            outcomes[version] += 1
    assert outcomes.keys() == {"old", "new"}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_kills_at_any_moment(project, name):
    change, draw = Change(project, name), random.Random(0)
    for _ in range(4):
        change.restore()
        with project.evtok.start(*change.arguments) as process:
            while process.poll() is None and not (project.folder / ".out.evtok-new").exists():
                time.sleep(0.0001)
            time.sleep(draw.uniform(0, 0.02))
            process.send_signal(signal.SIGKILL)
        change.finish()


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_full_disk_leaves_the_dataset_as_it_was(project, name):
    change = Change(project, name)
    change.restore()
    done = project.limit_file_size(600).evtok.run(*change.arguments, status=None)
    assert done.returncode != 0
    assert sorted(project.folder.iterdir()) == change.entries
    assert change.finish() == "old"


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["kvt", "stream", "features"])
def test_a_cluster_writes_the_same_files(tmp_path, scheme):
    spec = getattr(cluster_specs, f"{scheme}_spec")(tmp_path)
    later, ids = tmp_path / "c.parquet", range(0, 400, 9)
    if scheme == "features":
        later, ids = tmp_path / "logs" / "w3.jsonl", ["p1", "p2"]
    else:
        spec.pop("min_events", None)
    later.rename(tmp_path / "later")
    package.build(spec, tmp_path / "here")
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    (tmp_path / "later").rename(later)

    executor = Inline()
    for change in partial(package.append, spec), partial(package.erase, ids=ids):
        for _ in range(2):
            change(tmp_path / "here")
            change(tmp_path / "there", executor=executor, tasks=3)
            assert snapshot(tmp_path / "there") == snapshot(tmp_path / "here")
            assert manifest_of(tmp_path / "there") == manifest_of(tmp_path / "here")
    assert executor.tasks["encode"] > 0
    assert executor.tasks["rewrite"] > 1
    assert cluster_specs.hidden(tmp_path) == []


@pytest.mark.slow
def test_on_dask(tmp_path):
    shop = Shop(tmp_path, output={"shards": 3})
    shop.add_day([*range(60)] * 2)
    shop.build()
    shop.add_day(range(55, 65))
    with local_client(1, "forkserver") as client:
        package.dask.append(shop.spec, shop.out, client)
        shop.assert_as_built()
        flags = ["--scheduler", client.scheduler.address]
        told = Command([sys.executable, "-m", "evtok"]).json("erase", shop.out, 3, 99, *flags)
    assert (told["erased"], told["not_found"]) == (1, ["99"])
