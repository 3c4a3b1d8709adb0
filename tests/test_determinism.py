"""The bytes of a dataset depend on its spec and rows, and the tokenizer's on `train` alone."""

import os

import pyarrow as pa
import pytest

from tests.model.ids import split_of
from tests.support.dataset import snapshot
from tests.support.project import Project, events, read_example, source, spec_of
from tests.support.workloads import SMALLEST_CAP

# Nobody can create a file there, so a build fails if and only if it spills.
NO_SCRATCH = ["--tmp", "/proc"]


@pytest.fixture(scope="module", params=["payments_spec", "mixed_spec"])
def large_spec(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def unspilled(evtok, large_spec, tmp_path_factory):
    project = Project(evtok, tmp_path_factory.mktemp("unspilled"))
    dataset = project.build("--threads", 1, "--memory", "4G", *NO_SCRATCH, spec=large_spec)
    return snapshot(dataset.folder)


@pytest.mark.parametrize("threads", [2, 8])
def test_threads_change_no_byte(project, large_spec, unspilled, threads):
    dataset = project.build("--threads", threads, "--memory", "4G", *NO_SCRATCH, spec=large_spec)
    assert snapshot(dataset.folder) == unspilled


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_spilling_changes_no_byte(project, large_spec, unspilled, threads):
    flags = ["--threads", threads, *SMALLEST_CAP]
    project.build_fails(*flags, *NO_SCRATCH, spec=large_spec, status=1, naming=["/proc", "--tmp"])

    scratch = project.folder / "scratch"
    scratch.mkdir()
    dataset = project.build(*flags, "--tmp", scratch, spec=large_spec)
    assert snapshot(dataset.folder) == unspilled
    assert list(scratch.iterdir()) == []


def test_spilling_beside_the_output_leaves_nothing_behind(project, large_spec, unspilled):
    dataset = project.build(*SMALLEST_CAP, spec=large_spec)
    assert snapshot(dataset.folder) == unspilled
    assert list(project.folder.iterdir()) == [dataset.folder]


def test_place_zone_and_locale_change_no_byte(bank, evtok, tmp_path_factory):
    elsewhere = Project(evtok, tmp_path_factory.mktemp("elsewhere"))
    elsewhere.copy_from(bank.folder)
    environment = os.environ | {"TZ": "Asia/Kolkata", "LC_ALL": "de_DE.UTF-8"}
    spec, out = elsewhere.folder / "spec.yaml", elsewhere.folder / "other"
    evtok.run("build", spec, "-o", out, env=environment)
    assert snapshot(out) == snapshot(bank.build().folder)


def rewrite_split(project, split):
    """Give every row of the split's entities other values, and repeat their events."""
    spec, tables = read_example(project.folder / "spec.yaml")
    changes = {
        "accounts": {"plan": "gold", "age": "120"},
        "payments": {"merchant": "Casino", "amount": "-1e9", "balance": "1e9", "memo": "chips"},
        "logins": {"device": "watch"},
    }
    for name, rows in tables.items():
        chosen = [row for row in rows if split_of(row["account_id"], spec) == split]
        for row in chosen:
            row.update(changes[name])
        extra = [] if name == "accounts" else chosen
        project.write(f"{name}.csv", pa.Table.from_pylist(extra + rows))


@pytest.mark.parametrize("sample_size", [20, 1_000_000])
def test_only_training_rows_shape_the_tokenizer(bank, sample_size):
    bank.change_spec(tokenizer={"sample_size": sample_size})
    before = snapshot(bank.build().folder)

    rewrite_split(bank, "validation")
    after = snapshot(bank.build("--overwrite").folder)
    assert after["tokenizer.json"] == before["tokenizer.json"]
    assert after["manifest.json"] != before["manifest.json"]

    rewrite_split(bank, "train")
    after = snapshot(bank.build("--overwrite").folder)
    assert after["tokenizer.json"] != before["tokenizer.json"]


def test_the_tokenizer_is_the_same_without_the_validation_rows(project):
    spec = spec_of(
        source(categorical=["code"], numeric=["x"]), splits={"train": 0.5, "validation": 0.5}
    )
    member = {split_of(str(entity), spec): entity for entity in range(20)}
    table = events(
        id=[member["train"]] * 3 + [member["validation"]] * 2,
        code=["A", "A", "A", "Z", "Z"],
        x=[1, 2, 3, 1e9, 1e9],
    )
    whole = project.build_and_compare(spec, events=table)
    assert whole.categories() == ["A"]
    assert whole.tally("code", "validation") == (2, 0, 2)

    project.write("events.csv", table.slice(0, 3))
    part = project.build(out="part")
    assert snapshot(part.folder)["tokenizer.json"] == snapshot(whole.folder)["tokenizer.json"]
