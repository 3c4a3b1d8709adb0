"""Every state that an append or an erasure in a bucket passes through is a whole dataset.

The suite looks at some of them, and EVTOK_ALL_FAULTS=1 at all.
"""

import json
import warnings

import pyarrow.parquet as pq
import pytest

import evtok as package
from tests.cloud.servers import Bucket, assert_same_dataset
from tests.cloud.test_commit import ALL_FAULTS
from tests.test_executor import Inline
from tests.updating.support import Shop, nearly_equal_tables, quietly, spec_with

pytestmark = quietly


def append(shop, out, **options):
    package.append(shop.spec, out, **options)


def erase(_, out, **options):
    package.erase(out, [1, 99], **options)


@pytest.fixture
def shop(tmp_path, s3):
    shop = Shop(tmp_path, output={"shards": 2})
    shop.add_day([*range(30)] * 2)
    shop.build()
    package.build(shop.spec, s3.uri("out"))
    shop.add_day([1, 1])
    return shop


def shards_in(files):
    return {name for name in files if "/part-" in name}


@pytest.mark.parametrize("change", [append, erase])
def test_a_kill_at_any_request(shop, s3, change):
    versions = [package.open(shop.out).manifest["checksum"]]
    change(shop, shop.out)
    versions.append(package.open(shop.out).manifest["checksum"])
    before = shards_in(s3.files("out"))
    s3.store.inject({"watched": s3.name})
    change(shop, s3.uri("out"))
    states = {
        frozenset(item for item in state.items() if not item[0].endswith("/")): None
        for state in s3.store.injected("states")
    }
    s3.store.revive()
    assert_same_dataset(s3.files("out"), shop.out)
    assert len(before - shards_in(s3.files("out"))) <= 1

    found, states = [], list(states)
    for number, state in enumerate(states if ALL_FAULTS else [*states[:-1:5], states[-1]]):
        bucket = Bucket(s3.store, f"{s3.name}-{number}")
        for name, data in state:
            bucket.put(name, data)
        dataset = package.open(bucket.uri("out"))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            dataset.verify()
        found.append(versions.index(dataset.manifest["checksum"]))
        change(shop, bucket.uri("out"))
        assert_same_dataset(bucket.files("out"), shop.out)
    assert found == sorted(found)
    assert set(found) == {0, 1}


@pytest.mark.both_backends
def test_the_command(evtok, shop, s3):
    for out in shop.out, s3.uri("out"):
        evtok.run("append", shop.write_spec(), "-o", out)
        evtok.run("erase", out, 2, 3)
    assert_same_dataset(s3.files("out"), shop.out)


def test_on_a_cluster(shop, s3):
    for change in append, erase:
        change(shop, shop.out)
        change(shop, s3.uri("out"), executor=Inline(), tasks=2)
        assert_same_dataset(s3.files("out"), shop.out)


def test_a_large_object_is_known_by_its_tag_to_the_command_and_the_package(evtok, s3, tmp_path):
    for number, table in enumerate(nearly_equal_tables(90_000)):
        pq.write_table(table, tmp_path / "part", compression="none", use_dictionary=False)
        s3.put(f"in/{number}.parquet", (tmp_path / "part").read_bytes())
    (tmp_path / "spec.yaml").write_text(json.dumps(spec_with(path=s3.uri("in/0.parquet"))))
    evtok.run("build", tmp_path / "spec.yaml", "-o", tmp_path / "out")
    dataset = package.append(spec_with(path=s3.uri("in/*.parquet")), tmp_path / "out")
    assert (dataset.manifest["entities"], len(dataset.manifest["inputs"])) == (2, 2)
