"""The other ways to a device: the native command, C, the drop-in, the manual and the benchmark."""

import ctypes
import re
import subprocess
import sys

import polars as pl
import pytest
import torch

import evtok as package
from evtok.fastpragma import DataSource, PRAGMADataset
from tests.conftest import BUILD
from tests.fastpragma.helpers import LATE
from tests.gpu import support
from tests.support import header
from tests.support.command import ROOT
from tests.support.dataset import snapshot
from tests.support.docs import Session, pages_that_need

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")


def has_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def test_the_command_gives_the_same_files(bank, monkeypatch):
    on_device = bank.build("--device", "cuda:0", out="other")
    assert snapshot(on_device.folder) == snapshot(bank.build("--device", "cpu").folder)
    monkeypatch.setenv("EVTOK_DEVICE_MEMORY", "1K")
    bank.build_fails("--overwrite", "--device", "cuda", status=1, naming=["too little memory"])


@pytest.mark.both_backends
@pytest.mark.skipif(has_driver(), reason="this machine has NVIDIA's driver")
def test_the_real_library_is_found_in_the_build_folder_and_asks_for_a_driver(bank, monkeypatch):
    bank.build()
    monkeypatch.delenv("EVTOK_CUDA_LIBRARY")
    naming = ["cuda:0: NVIDIA's driver (libcuda.so.1) is not installed"]
    bank.build_fails("--overwrite", "--device", "cuda", status=1, naming=naming)


def test_the_real_library_has_both_targets_and_shares_nothing_with_its_process():
    library = BUILD / "libevtok_cuda.so"
    symbols = header.run("nm", "--dynamic", "--defined-only", "--format=posix", library)
    names = {line.split()[0] for line in symbols.splitlines()}
    ours = {name for name in names if re.search("cuda|cub|thrust|evt", name, re.IGNORECASE)}
    assert ours == {"evtok_cuda_api", "evtok_cuda_total"}
    assert b"sm_80" in library.read_bytes() and b"sm_90" in library.read_bytes()
    for path in (library, BUILD / "evtok", *BUILD.glob("python/evtok/_core*.so")):
        needed = [
            line for line in header.run("readelf", "-d", path).splitlines() if "NEEDED" in line
        ]
        assert needed and not any("cuda" in line for line in needed)


@pytest.mark.parametrize("page", pages_that_need("gpu"))
def test_a_pages_examples_run(evtok, tmp_path, page):
    with support.device_work() as work:
        Session(evtok, tmp_path, has=["gpu", "torch"]).run_page(page)
    assert work["ids_made"] > 0 or page != "docs/guides/gpu.md"


def test_the_benchmark_runs_and_its_peer_agrees(tmp_path):
    words = ["-m", "bench.gpu", "--events", "20000", "--repeats", "1", "--folder", tmp_path]
    done = subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "the same steps in torch" in done.stdout


# ---- The drop-in ----


def write_kv(out, engine, seen=None):
    """`seen` gets the size of each batch that the source's query is run on."""
    table = support.payments(150_000 if seen is not None else 2000)

    def note(frame):
        seen.append(len(frame))
        return frame

    frame = pl.from_arrow(table).lazy()
    frame = frame if seen is None else frame.map_batches(note, streamable=True)
    events = DataSource(frame, ["kind"], ["amount"], time_col="at", entity_col="id", name="paid")
    PRAGMADataset(events=[events], entity_col="id", out_path=out, engine=engine).write_kv(LATE, 2)
    return snapshot(out)


@pytest.mark.parametrize(
    "engine", [pl.GPUEngine(device=0, raise_on_fail=True), "gpu"], ids=["object", "name"]
)
def test_a_gpu_engine_tokenizes_on_the_device_with_no_cudf(tmp_path, engine):
    with support.device_work() as work:
        assert write_kv(tmp_path / "a", engine) == write_kv(tmp_path / "b", "streaming")
    assert (work["rows_sorted"], work["ids_made"]) == (2000, 4000)


def test_a_gpu_engine_streams_its_sources(tmp_path):
    seen = []
    write_kv(tmp_path, pl.GPUEngine(raise_on_fail=True), seen)
    assert sum(seen) == 150_000 and max(seen) < 150_000


def test_with_no_number_the_gpu_is_the_one_that_torch_has_chosen(tmp_path, monkeypatch):
    """Choosing a second GPU takes a machine that has one, so torch's two answers are set here."""
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 42)
    tables = {"payments": support.payments(100)}
    spec = support.spec_of(support.source(tables["payments"]))
    tokenizer = package.build(spec, tmp_path / "a", device="cuda:0").tokenizer
    for work in (
        lambda: package.build(spec, tmp_path / "b", device="cuda"),
        lambda: tokenizer.encode(tables, device=torch.device("cuda")),
        lambda: write_kv(tmp_path / "c", pl.GPUEngine(raise_on_fail=True)),
    ):
        with pytest.raises(package.DeviceError, match="cuda:42: there is no such device"):
            work()


def test_a_device_that_fails_raises_or_gives_way_to_the_cpu(tmp_path):
    before = write_kv(tmp_path / "a", "streaming")
    with pytest.raises(package.DeviceError, match="cuda:42: there is no such device"):
        write_kv(tmp_path / "a", pl.GPUEngine(device=42, raise_on_fail=True))
    assert snapshot(tmp_path / "a") == before
    fell_back = pytest.warns(package.EvtokWarning, match="on the CPU instead: cuda:0: too little")
    with support.device_memory("1K"), fell_back:
        assert write_kv(tmp_path / "b", pl.GPUEngine()) == before
