"""What `--device` does without a GPU library. tests/gpu has the rest."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import evtok as package
from tests.support.dataset import snapshot
from tests.support.project import events, source, spec_of

TABLE = events(kind=["a", "a"])
SPEC = spec_of({"name": "events", "data": TABLE, "time": "at", "categorical": ["kind"]})


@pytest.fixture
def built(project, monkeypatch):
    monkeypatch.setenv("EVTOK_CUDA_LIBRARY", "/nowhere/libevtok_cuda.so")
    project.write_spec(spec_of(source(categorical=["kind"])), events=TABLE)
    project.build()
    return project


def test_the_cpu_is_the_default(built):
    assert snapshot(built.build("--device", "cpu", out="b").folder) == snapshot(
        built.folder / "out"
    )


@pytest.mark.parametrize("name", ["gpu", "CUDA", "cuda:", "cuda:-1", "cuda:1x", "cuda:" + "9" * 30])
def test_a_wrong_name_is_refused(built, name):
    built.build_fails("--overwrite", "--device", name, status=2, naming=["cuda:N", f"'{name}'"])


def test_a_missing_library_says_how_to_get_it(built):
    naming = ["/nowhere/libevtok_cuda.so", "`make cuda`", "EVTOK_CUDA_LIBRARY"]
    built.build_fails("--overwrite", "--device", "cuda:1", status=1, naming=naming)
    with pytest.raises(package.DeviceError, match="make cuda"):
        package.fit(SPEC).encode({"events": TABLE}, device="cuda")


def test_another_library_or_a_bad_cap_is_refused(built, monkeypatch):
    monkeypatch.setenv("EVTOK_CUDA_LIBRARY", "libm.so.6")
    built.build_fails("--overwrite", "--device", "cuda", status=1, naming=["not the GPU library"])
    monkeypatch.setenv("EVTOK_DEVICE_MEMORY", "plenty")
    built.build_fails("--overwrite", "--device", "cuda", status=2, naming=["'plenty'"])


def test_other_schemes_and_clusters_run_only_on_the_cpu(built):
    built.change_spec(scheme="stream")
    naming = ["the scheme 'stream' runs only on the CPU; leave --device out"]
    built.build_fails("--overwrite", "--device", "cuda", status=2, naming=naming)
    built.change_spec(scheme="kvt")
    refusal = pytest.raises(
        package.SpecError, match="tasks run only on the CPU; leave `device` out"
    )
    with ThreadPoolExecutor(1) as pool, refusal:
        package.build(built.folder / "spec.yaml", built.folder / "b", executor=pool, device="cuda")


def test_python_names_its_own_keywords():
    tokenizer = package.fit(SPEC)
    with pytest.raises(package.SpecError, match=r"^`device` takes cpu, cuda or cuda:N, not 'mps'"):
        tokenizer.encode({"events": TABLE}, device="mps")
    with pytest.raises(package.SpecError, match="such as 'cuda:0'"):
        tokenizer.encode({"events": TABLE}, device=0)
    with pytest.raises(package.SpecError, match="only on a GPU"):
        tokenizer.encode({"events": TABLE}, keep_on_device=True)
