"""Building and opening through the Python package. A local build is the oracle."""

import uuid

import fsspec
import pytest

import evtok
import evtok.dask
from tests.cloud.servers import files_of
from tests.support.cluster import local_client


@pytest.fixture
def local(spec, tmp_path):
    evtok.build(spec, tmp_path / "local")
    return tmp_path / "local"


def test_storage_options_reach_a_build(bucket, s3, gs, spec, local, monkeypatch):
    # Whatever ignores the options meets the wrong server.
    monkeypatch.setenv("AWS_ENDPOINT_URL", gs.store.endpoint)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", s3.store.endpoint)
    options = {"endpoint_url": bucket.store.endpoint}
    bucket.upload(spec.parent, "in")
    evtok.build(bucket.uri("in/spec.yaml"), bucket.uri("out"), storage_options=options)
    assert bucket.files("out") == files_of(local)
    dataset = evtok.open(bucket.uri("out"), storage_options=options)
    assert dataset.manifest == evtok.open(local).manifest


@pytest.mark.parametrize("by_scheme", [True, False])
def test_a_file_system_of_fsspec(spec, local, by_scheme):
    memory, root = fsspec.filesystem("memory"), f"/{uuid.uuid4().hex}"
    memory.pipe({f"{root}/{name}": data for name, data in files_of(spec.parent).items()})
    prefix, options = ("memory:/", {}) if by_scheme else ("", {"filesystem": memory})
    for _ in range(2):
        evtok.build(f"{prefix}{root}/spec.yaml", f"{prefix}{root}/out", overwrite=True, **options)
    names = memory.find(f"{root}/out")
    built = {name.removeprefix(f"{root}/out/"): memory.cat_file(name) for name in names}
    assert built == files_of(local)


def test_a_cluster_builds_through_buckets(s3, gs, spec, local):
    with local_client(1) as client:
        for bucket in s3, gs:
            bucket.upload(spec.parent, "in")
            evtok.dask.build(bucket.uri("in/spec.yaml"), bucket.uri("out"), client, tasks=2)
            assert bucket.files("out") == files_of(local)
