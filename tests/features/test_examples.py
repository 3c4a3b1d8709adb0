"""The examples of the features scheme, and the benchmark's peer."""

import csv
import gzip
import json
import subprocess
import sys
from collections import Counter

import pytest

import evtok
from bench import features_cases, sqlite_features
from bench.measure import BenchError
from tests.features.logs import rows
from tests.support.command import ROOT
from tests.support.dataset import snapshot

EXAMPLES = ROOT / "examples"


def lengths(dataset, view):
    return {row["entity_id"]: row["length"] for row in rows(dataset, view)}


def test_the_shop_is_what_its_generator_writes_and_fills_every_split(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "shop/generate.py", tmp_path / "worlds"], check=True)
    assert snapshot(tmp_path / "worlds") == snapshot(EXAMPLES / "shop/worlds")
    dataset = evtok.build(EXAMPLES / "shop/spec.yaml", tmp_path / "out")
    assert all(
        dataset.files(split, view=view) for split in dataset.splits for view in dataset.views
    )


def test_the_benchmarks_peer_agrees_and_a_difference_is_noticed(tmp_path):
    files = features_cases.generate(tmp_path, 2, 5000)
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    evtok.build(features_cases.write_spec(tmp_path / "spec.yaml", files), ours)
    for ordinal, path in enumerate(files):
        sqlite_features.build_run(ours / "metadata", theirs, ordinal, path)
    features_cases.check_agreement(ours, theirs)
    first, second = sorted(theirs.glob("orders/train/*"))
    first.write_bytes(second.read_bytes())
    with pytest.raises(BenchError, match="orders"):
        features_cases.check_agreement(ours, theirs)


def test_online_retail(shared_data, tmp_path):
    dataset = evtok.build(EXAMPLES / "online-retail-features.yaml", tmp_path / "out")
    lines = []
    for path in (shared_data / "online-retail/by-day").glob("*.csv.gz"):
        with gzip.open(path, "rt", newline="") as file:
            lines += csv.DictReader(file)
    assert dataset.runs == ["run"]
    for view, column, count in [
        ("invoices", "InvoiceNo", 25_900),
        ("customers", "CustomerID", 4_372),
        ("products", "StockCode", 4_070),
    ]:
        expected = Counter(line[column].removesuffix(".0") for line in lines if line[column])
        assert lengths(dataset, view) == expected
        assert len(expected) == count


def test_fhir(shared_data, tmp_path):
    dataset = evtok.build(EXAMPLES / "mimic-fhir.yaml", tmp_path / "out")
    named, recorded = Counter(), set()
    for path in (shared_data / "mimic-iv-demo-fhir/fhir").glob("*.gz"):
        with gzip.open(path, "rt") as file:
            for resource in map(json.loads, file):
                own = f"{resource['resourceType']}/{resource['id']}"
                recorded.add(own)
                others = [
                    resource[key]["reference"]
                    for key in ("subject", "encounter")
                    if key in resource
                ]
                named.update([own, *others])
    patients, encounters = lengths(dataset, "patients"), lengths(dataset, "encounters")
    assert patients | encounters == {
        id: n for id, n in named.items() if id.startswith(("Patient/", "Encounter/"))
    }
    assert (len(patients), len(encounters), len(encounters.keys() - recorded)) == (100, 497, 222)
