"""A dataset appears whole or not at all, and replaces only what it may."""

import os
import signal
import sys
import time
from contextlib import contextmanager

import pytest

from tests.support.command import TIMEOUT, Command
from tests.support.dataset import snapshot
from tests.support.project import events, source, spec_of


def test_a_dataset_is_replaced_only_on_request(bank):
    bank.build()
    bank.build_fails(status=2, naming=["--overwrite"])


def test_overwriting_leaves_no_stale_shard_or_tokenizer(project):
    table = events(id=range(20), x=range(20))
    for shards, buckets in [(4, 100), (2, 10)]:
        spec = spec_of(
            source(numeric=["x"]), output={"shards": shards}, tokenizer={"num_buckets": buckets}
        )
        dataset = project.build_and_compare(spec, "--overwrite", events=table)
        assert (len(dataset.shards()), len(dataset.rows())) == (shards, 20)
    assert {path.name for path in project.folder.iterdir()} == {"events.csv", "out", "spec.yaml"}


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
@pytest.mark.parametrize("name", ["out", "out/notes.txt", "out/manifest.json"])
def test_what_evtok_did_not_write_is_never_replaced(bank, name, flags):
    bank.write(name, '{"format": "something else"}')
    bank.build_fails(*flags, status=2, naming=["out"])


def link_to_a_folder(path):
    (project,) = (folder.parent for folder in path.parents if folder.name == "out")
    (project / "mine").mkdir()
    (project / "mine" / "notes.txt").write_text("mine")
    path.symlink_to(project / "mine")


THINGS = {
    "file": lambda path: path.write_text("mine"),
    "link to nothing": lambda path: path.symlink_to("gone"),
    "link to a folder": link_to_a_folder,
    "pipe": os.mkfifo,
}


@pytest.mark.parametrize("thing", THINGS)
@pytest.mark.parametrize(
    "name", ["notes", ".notes", "_SUCCESS", "data/train/part-00009-evtok-0123456789abcdef.parquet"]
)
def test_a_dataset_with_something_of_the_users_in_it_is_not_replaced(bank, name, thing):
    path = bank.build().folder / name
    THINGS[thing](path)
    bank.build_fails("--overwrite", status=2, naming=[f"out/{name}"])
    assert os.path.lexists(path)


def test_a_link_in_place_of_a_datasets_folder_is_replaced_and_not_followed(bank):
    data = bank.build().folder / "data"
    data.symlink_to(data.rename(bank.folder / "elsewhere"))
    before = snapshot(bank.folder / "elsewhere")
    bank.evtok.run("build", "spec.yaml", "-o", "out", "--overwrite", status=None)
    assert snapshot(bank.folder / "elsewhere") == before
    bank.evtok.run("verify", "out")


@pytest.mark.parametrize("out", ["empty", "empty/"])
def test_an_empty_folder_needs_no_overwrite(bank, out):
    (bank.folder / "empty").mkdir()
    assert bank.build(out=out).manifest["entities"] == 40


@contextmanager
def build_under_way(project, spec):
    """A long build over `out`, stopped once it has made the folder that it writes into."""
    before = set(project.folder.iterdir())
    with project.evtok.start("build", spec, "-o", "out", "--overwrite", "--threads", 1) as process:
        try:
            while not any(path.is_dir() for path in set(project.folder.iterdir()) - before):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.001)
            process.send_signal(signal.SIGSTOP)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_build_cleans_up(bank, mixed_spec, number):
    bank.build()
    before = snapshot(bank.folder), sorted(bank.folder.iterdir())
    with build_under_way(bank, mixed_spec) as process:
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert process.wait(TIMEOUT) in (-number, 128 + number)
    assert (snapshot(bank.folder), sorted(bank.folder.iterdir())) == before


def test_a_build_under_nohup_outlives_its_terminal(bank, mixed_spec):
    bank.evtok = bank.evtok.behind("nohup")
    with build_under_way(bank, mixed_spec) as process:
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGCONT)
        assert process.wait(TIMEOUT) == 0


JOB = """
import signal, sys, threading, evtok
def build():
    evtok.build(sys.argv[2], "out", overwrite=True, threads=1)
"""
JOBS = {
    "plain": ("build()", lambda number: -number),
    "on a thread": ("threading.Thread(target=build).start()", lambda number: -number),
    "with a handler": ("signal.signal({}, lambda *_: sys.exit(7)); build()", lambda number: 7),
}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("job", JOBS)
def test_a_python_job_that_is_told_to_end_cleans_up_first(bank, mixed_spec, job, number):
    bank.build()
    before = snapshot(bank.folder), sorted(bank.folder.iterdir())
    code, status = JOBS[job]
    bank.evtok = Command([sys.executable, "-c", JOB + code.format(int(number))], bank.folder)
    with build_under_way(bank, mixed_spec) as process:
        process.send_signal(number)
        process.send_signal(signal.SIGCONT)
        assert process.wait(TIMEOUT) == status(number)
    assert (snapshot(bank.folder), sorted(bank.folder.iterdir())) == before


def test_a_python_job_gets_its_signals_back_after_a_build(bank):
    code = JOB + "build(); signal.raise_signal(signal.SIGTERM)"
    Command([sys.executable, "-c", code], bank.folder).run("", "spec.yaml", status=-signal.SIGTERM)


def test_a_killed_build_harms_nothing_and_the_next_one_clears_up(bank, mixed_spec):
    dataset = bank.build()
    before, entries = snapshot(dataset.folder), sorted(bank.folder.iterdir())
    with build_under_way(bank, mixed_spec) as process:
        process.kill()
    assert snapshot(dataset.folder) == before
    bank.build("--overwrite")
    assert sorted(bank.folder.iterdir()) == entries


def test_a_file_that_is_added_during_the_build_is_not_lost(bank, mixed_spec):
    dataset = bank.build()
    with build_under_way(bank, mixed_spec) as process:
        bank.write("out/notes.txt", "mine")
        before = snapshot(dataset.folder)
        process.send_signal(signal.SIGCONT)
        assert process.wait(TIMEOUT) == 2
    assert snapshot(dataset.folder) == before


@pytest.mark.slow
def test_two_builds_do_not_share_an_output(bank, mixed_spec):
    with build_under_way(bank, mixed_spec) as process:
        bank.build_fails("--overwrite", status=1, naming=["out"])
        process.send_signal(signal.SIGCONT)
        assert process.wait(TIMEOUT) == 0
    bank.evtok.run("verify", "out")
