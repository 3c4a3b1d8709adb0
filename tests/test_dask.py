"""Builds on a Dask cluster. A local build is the oracle, for the bytes and for the warnings."""

import json
import re
import signal
import socket
import sys
import time

import distributed
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok as package
import evtok.dask
from tests.support.assassin import rounds_in
from tests.support.cluster import Assassin, local_client
from tests.support.cluster_specs import (
    CROWD,
    ROUNDS,
    crowded_spec,
    features_spec,
    hidden,
    kvt_spec,
    last_spec,
    long_spec,
    periods_spec,
    result_of,
    stream_spec,
    words_spec,
)
from tests.support.command import ROOT, TIMEOUT
from tests.support.dataset import snapshot
from tests.support.project import T0, spec_of

BANK = ROOT / "examples" / "bank" / "spec.yaml"


@pytest.fixture(scope="module")
def client():
    with local_client(3, "forkserver") as started:
        yield started


@pytest.mark.parametrize(
    "make", [kvt_spec, long_spec, stream_spec, periods_spec, last_spec, features_spec, words_spec]
)
def test_a_cluster_writes_the_same_bytes(client, tmp_path, make):
    spec = make(tmp_path)
    local = result_of(package.build, spec, tmp_path / "local")
    assert local[1] or make is words_spec
    for tasks, threads in (1, 2), (5, None):
        out = tmp_path / f"by-{tasks}"
        assert result_of(evtok.dask.build, spec, out, client, tasks=tasks, threads=threads) == local
    assert hidden(tmp_path) == []


@pytest.mark.parametrize("scheme", ROUNDS)
def test_a_worker_is_killed_in_each_round(client, tmp_path, scheme):
    spec, deaths = crowded_spec(tmp_path, scheme), tmp_path / "deaths"
    deaths.mkdir()
    client.register_plugin(Assassin(deaths))
    try:
        found = result_of(evtok.dask.build, spec, tmp_path / "out", client, tasks=CROWD)
    finally:
        client.wait_for_workers(3, timeout=120)
        client.unregister_worker_plugin(Assassin.name)
    assert rounds_in(deaths) == ROUNDS[scheme]
    assert found == result_of(package.build, spec, tmp_path / "local")
    assert hidden(tmp_path) == []


def test_a_skewed_sample_is_taken_again_as_in_a_local_build(client, tmp_path):
    rows = pa.table({"id": [7] * 9000, "at": [T0] * 9000, "x": [1.5] * 5000 + [2.5] * 4000})
    pq.write_table(rows, tmp_path / "same.parquet", row_group_size=2000)
    numbers = {"path": str(tmp_path / "same.parquet"), "time": "at", "numeric": ["x"]}
    spec = {"entity": "id", "sources": [numbers], "tokenizer": {"sample_size": 500}}
    local = result_of(package.build, spec, tmp_path / "local")
    assert result_of(evtok.dask.build, spec, tmp_path / "out", client, tasks=3) == local
    cuts = json.loads((tmp_path / "out" / "tokenizer.json").read_text())["num_bounds"]["x"]
    assert (cuts[44], cuts[66]) == (1.5, 2.5)


@pytest.mark.parametrize("make", [kvt_spec, stream_spec, features_spec])
def test_a_saved_tokenizer(client, tmp_path, make):
    spec = make(tmp_path)
    result_of(package.build, spec, tmp_path / "first")
    saved = {"tokenizer": tmp_path / "first"}
    local = result_of(package.build, spec, tmp_path / "local", **saved)
    assert result_of(evtok.dask.build, spec, tmp_path / "out", client, tasks=3, **saved) == local


def test_tasks_spill_under_their_cap(client, tmp_path, mixed_spec):
    local = result_of(package.build, mixed_spec, tmp_path / "local")
    small = {"tasks": 2, "memory": "64M"}
    assert result_of(evtok.dask.build, mixed_spec, tmp_path / "out", client, **small) == local
    with pytest.raises(package.StorageError, match="/proc"):
        evtok.dask.build(mixed_spec, tmp_path / "none", client, tmp="/proc", **small)


def test_bad_data_gives_the_local_error_and_keeps_the_old_dataset(client, tmp_path):
    spec = kvt_spec(tmp_path)
    old = result_of(package.build, spec, tmp_path / "out")[0]
    with (tmp_path / "people.csv").open("a") as people:
        people.write("3,40\n")
    with pytest.raises(package.DataError, match="twice") as local:
        result_of(package.build, spec, tmp_path / "out", overwrite=True)
    with pytest.raises(package.DataError) as found:
        result_of(evtok.dask.build, spec, tmp_path / "out", client, overwrite=True)
    task, _, cause = str(found.value).partition(": ")
    assert re.fullmatch(r"fit task \d of \d", task)
    assert cause == str(local.value)
    assert snapshot(tmp_path / "out") == old


def test_an_interrupted_build_leaves_nothing(client, tmp_path, mixed_spec):
    def interrupt(progress):
        if progress.step == "read":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evtok.dask.build(mixed_spec, tmp_path / "out", client, progress=interrupt)
    deadline = time.monotonic() + 60
    running = lambda dask_worker: dask_worker.state.executing_count  # noqa: E731
    while any(client.run(running).values()) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert list(tmp_path.iterdir()) == []


def test_mistakes(client, tmp_path):
    table = spec_of({"data": pa.table({"id": [1], "at": [T0]}), "time": "at", "numeric": "at"})
    with pytest.raises(package.SpecError, match="write it to a file"):
        evtok.dask.build(table, tmp_path / "out", client)
    for tasks in 0, 10**30:
        with pytest.raises(package.SpecError, match="from 1 to 4,096"):
            evtok.dask.build(BANK, tmp_path / "out", client, tasks=tasks)
    with pytest.raises(TypeError, match="Client"):
        evtok.dask.build(BANK, tmp_path / "out", "tcp://127.0.0.1:1")
    closed = distributed.Client(client.scheduler.address, set_as_default=False)
    closed.close()
    with pytest.raises(package.SpecError, match="must be open"):
        evtok.dask.build(BANK, tmp_path / "out", closed)


def test_workers_that_lack_the_package_survive(client, tmp_path):
    workers = client.nthreads()
    client.run(lambda: sys.modules.update({"evtok._cluster": None}))
    try:
        with pytest.raises(package.SpecError, match="a worker cannot import evtok"):
            evtok.dask.build(BANK, tmp_path / "out", client, tasks=1)
    finally:
        client.run(lambda: sys.modules.pop("evtok._cluster"))
    assert client.nthreads() == workers


@pytest.mark.parametrize("evtok", ["python"], indirect=True)
def test_an_error_names_its_worker_and_the_option(client, bank, tmp_path):
    with pytest.raises(package.SpecError, match=r"^on the worker tcp://127.* with `tmp`"):
        evtok.dask.build(BANK, tmp_path / "out", client, tasks=1, tmp=tmp_path / "none")
    options = "--scheduler", client.scheduler.address, "--tmp", tmp_path / "none"
    bank.build_fails(*options, status=2, naming=["on the worker", "with --tmp"])


@pytest.mark.parametrize("evtok", ["python"], indirect=True)
def test_the_command_takes_a_scheduler(client, bank):
    before = len(client.get_task_stream())
    bank.build("--scheduler", client.scheduler.address)
    assert len(client.get_task_stream()) > before
    assert snapshot(bank.folder / "out") == snapshot(bank.build(out="local").folder)


@pytest.mark.parametrize("evtok", ["python"], indirect=True)
def test_the_command_takes_a_number_of_tasks(client, bank):
    with distributed.get_task_stream(client) as stream:
        bank.build("--scheduler", client.scheduler.address, "--tasks", 2)
    assert {task["key"].rpartition("-")[2] for task in stream.data} == {"0", "1"}


@pytest.mark.parametrize("evtok", ["python"], indirect=True)
def test_an_address_without_a_port(bank):
    bank.build_fails("--scheduler", "127.0.0.1", status=2, naming=["tcp://", "missing port"])


@pytest.mark.parametrize("evtok", ["python"], indirect=True)
def test_an_interrupt_ends_the_wait_for_a_scheduler(evtok, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(TIMEOUT)
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        process = evtok.start("build", BANK, "-o", tmp_path / "out", "--scheduler", address)
        with process, silent.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT) == -signal.SIGINT


@pytest.mark.parametrize("evtok", ["python"], indirect=True)
def test_a_lost_scheduler_ends_the_build(evtok, tmp_path):
    with local_client(0) as own:
        address = own.scheduler.address
        process = evtok.start("build", BANK, "-o", tmp_path / "out", "--scheduler", address)
        while not own.cluster.scheduler.tasks and process.poll() is None:
            time.sleep(0.02)
    errors = process.communicate(timeout=TIMEOUT)[1]
    assert errors == "evtok: error: the connection to the Dask scheduler was lost\n"
    assert (process.returncode, list(tmp_path.iterdir())) == (1, [])


def test_the_native_command_says_where_to_find_it(bank):
    bank.build_fails("--scheduler", "tcp://127.0.0.1:1", status=2, naming=["pip"])
