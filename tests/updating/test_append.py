"""What an append adds, what it leaves alone, and what it refuses."""

import json
import shutil

import polars as pl
import pyarrow.parquet as pq
import pytest

import evtok as package
from tests.features import logs
from tests.support.command import ROOT, assert_mentions
from tests.support.dataset import snapshot
from tests.support.project import T0, source
from tests.support.workloads import SMALLEST_CAP
from tests.updating.support import (
    SCHEMES,
    Shop,
    assert_same_rows,
    assert_whole,
    built_shop,
    manifest_of,
    quietly,
    refusal,
    rows_of,
    shard_files,
)

pytestmark = quietly

HALVES = {"train": 0.5, "test": 0.5}


@SCHEMES
@pytest.mark.both_backends
def test_the_command_adds_new_and_late_events_and_a_retry_adds_nothing(project, scheme):
    shop = built_shop(project.folder, scheme, splits=HALVES)
    shop.add_day(range(50, 70))
    shop.add_day(range(5), start=T0)
    told = project.evtok.json("append", shop.write_spec(), "-o", "out")
    assert (told["new_inputs"], told["known_inputs"]) == (2, 1)
    assert (told["entities"], told["events"]) == (10, 25)
    shop.assert_as_built()
    (account,) = manifest_of(shop.out)["sources"]
    assert account["rows_read"] == account["rows_kept"] == 205

    before = snapshot(shop.out), shard_files(shop.out)
    (project.folder / "day-3.csv").rename(project.folder / "day-3-again.csv")
    assert_mentions(project.evtok.run("append", "spec.yaml", "-o", "out").stdout, "0 new", 3)
    assert (snapshot(shop.out), shard_files(shop.out)) == before


@SCHEMES
def test_it_needs_no_old_file_and_writes_only_the_shards_that_change(tmp_path, scheme):
    shop = built_shop(tmp_path, scheme, output={"shards": 6})
    before = shard_files(shop.out)
    (tmp_path / "day-1.csv").rename(tmp_path / "gone")
    shop.add_day([7, 7])
    shop.append()
    assert len(before.items() - shard_files(shop.out).items()) == 1
    (tmp_path / "gone").rename(tmp_path / "day-1.csv")
    shop.assert_as_built()


def test_an_entity_keeps_its_split_whatever_the_spec_says_now(tmp_path):
    table = tmp_path / "splits.csv"

    def assign(train):
        lines = (f"{i},{'train' if i in train else 'test'}\n" for i in range(70))
        table.write_text("id,split\n" + "".join(lines))

    assign(range(40))
    shop = built_shop(tmp_path, splits={"path": str(table)})
    assign(range(30, 65))
    shop.add_day(range(70))
    shop.append()
    assign([*range(40), *range(60, 65)])
    shop.spec["allow"] = "other_splits"
    shop.assert_as_built()


@SCHEMES
def test_a_new_profile_replaces_the_stored_one(tmp_path, scheme):
    shop = Shop(tmp_path, scheme)
    roles = {"birth": "born"} if scheme == "stream" else {}
    people = {i: f"{i},{'ab'[i % 2]},19{i + 20}-01-01" for i in range(62)}
    shop.add_people("1", people.values(), **roles)
    shop.add_day([*range(60)] * 3)
    shop.build()

    changed = {3: "3,a,1999-01-01", 4: "4,b,"}
    shop.add_people("2", changed.values(), **roles)
    shop.add_day([3, 9, 61])
    shop.append()
    shop.add_day([3, 4, 60])
    shop.append()
    account = manifest_of(shop.out)["sources"][1]
    assert (account["rows_read"], account["rows_kept"]) == (64, 62)
    assert account["left_out"] == {"replaced": 2}

    (tmp_path / "people-2.csv").unlink()
    shop.add_people("1", (people | changed).values(), **roles)
    shop.assert_as_built()


def test_ages_take_the_latest_profile(tmp_path):
    shop = Shop(tmp_path, "stream")
    shop.add_people("1", [f"{i},a,1950-01-01" for i in (1, *range(10, 20))], birth="born")
    shop.add_day([1, 2, 3])
    shop.build()
    shop.add_people("2", ["1,a,1980-01-01"], birth="born")
    shop.append()
    (tmp_path / "people-2.csv").unlink()
    shop.add_day([1])
    assert_mentions(refusal(shop, package.DataError), "date of birth", "1")
    del shop.spec["sources"][1]
    assert_mentions(refusal(shop, package.DataError), "date of birth")


def test_a_table_in_memory_is_remembered_too(tmp_path):
    shop = built_shop(tmp_path)
    frame = pl.read_csv(shop.add_day(range(55, 65)))
    events = {key: value for key, value in shop.spec["sources"][0].items() if key != "path"}
    for _ in range(2):
        package.append(shop.spec | {"sources": [events | {"data": frame}]}, shop.out)
        shop.assert_as_built()


@SCHEMES
def test_an_extended_tokenizer_leaves_stored_events_their_tokens(tmp_path, scheme):
    shop = built_shop(tmp_path, scheme, output={"shards": 3})
    old, before = package.Tokenizer.load(shop.out), rows_of(shop.out)
    shop.add_day([*range(100, 160)] * 2, shops="xyz")
    (tmp_path / "calls.csv").write_text(
        "id,at,topic\n" + "".join(f"{i},{T0 + i},loan\n" for i in range(100, 160))
    )
    shop.spec["sources"].append(source(str(tmp_path / "calls.csv"), categorical=["topic"]))
    shop.spec["sources"][1]["name"] = "calls"
    new = package.fit(shop.spec, extend=old)
    dataset = shop.append(tokenizer=new)
    assert dataset.tokenizer.descends_from(old)
    assert not old.descends_from(dataset.tokenizer)
    shop.assert_as_built()
    after = "\n".join(row for rows in rows_of(shop.out).values() for row in rows)
    assert all(row[:-1] in after for rows in before.values() for row in rows)


def test_a_tokenizer_of_another_line_is_refused(tmp_path):
    shop = built_shop(tmp_path)
    shop.add_day(range(60), shops="xyz")
    assert_mentions(refusal(shop, tokenizer=package.fit(shop.spec)), "fit --extend")


@pytest.mark.parametrize(
    ("built", "now", "reason"),
    [
        ({"output": {"layout": "long"}}, {}, "long layout"),
        ({"splits": {"by": "last", "test": 1}}, {}, "by: last"),
        ({"min_events": 4}, {}, "`min_events` has left out"),
        ({"until": T0 + 86400 + 700}, {"until": T0 + 10**6}, "hole"),
        ({}, {"until": T0 + 10**6}, "`until`"),
        ({}, {"max_events": 2}, "`max_events`"),
        ({}, {"seed": 5}, "`seed`"),
        ({}, {"timezone": "Asia/Tokyo"}, "timezone"),
        ({"splits": HALVES}, {"splits": {"train": 0.5, "other": 0.5}}, "`splits`"),
    ],
)
def test_what_cannot_be_merged_rightly_is_refused(tmp_path, built, now, reason):
    shop = Shop(tmp_path, **built)
    shop.add_day([*range(60)] * 3 + [*range(30)])
    shop.build()
    shop.add_day(range(60))
    shop.spec |= now
    assert_mentions(refusal(shop), reason)


@pytest.mark.parametrize("key", ["seq", "tie_order"])
def test_a_tie_that_cells_would_decide_is_refused(tmp_path, key):
    shop = Shop(tmp_path, "stream", tokenizer={key: {"codes": True}} if key == "tie_order" else {})
    if key == "seq":
        shop.spec["sources"][0]["seq"] = "amount"
    shop.add_day(range(60))
    shop.build()
    shop.add_day([0], "b", start=T0 + 86400)
    assert_mentions(refusal(shop, package.DataError), f"`{key}`")


def test_format_1_and_no_dataset_are_refused(project):
    project.copy_from(ROOT / "tests" / "golden")
    project.evtok.fails("append", "kvt.yaml", "-o", "kvt", status=2, naming=["format 1"])
    done = project.evtok.run("append", "kvt.yaml", "-o", "nothing", status=None)
    assert done.returncode != 0
    assert not (project.folder / "nothing").exists()


def test_features_gains_runs(tmp_path):
    runs = {f"w{i}": logs.random_log(i, 60) for i in range(5)}
    spec = logs.spec_of(splits=HALVES)
    whole = logs.build(tmp_path / "whole", runs, spec)
    first = {run: runs[run] for run in ("w1", "w3", "w4")}
    logs.build(tmp_path, first, spec, tokenizer=whole.tokenizer)
    out, before = tmp_path / "out", shard_files(tmp_path / "out")
    for _ in range(2):
        package.append(logs.write(tmp_path, runs, spec), out)
        assert_same_rows(out, tmp_path / "whole" / "out")
    assert before.items() <= shard_files(out).items()
    assert manifest_of(out)["sources"] == whole.manifest["sources"]

    logs.write(tmp_path, {"w1": logs.random_log(9, 60)}, spec)
    with pytest.raises(package.EvtokError, match="w1"):
        package.append(tmp_path / "spec.yaml", out)


@pytest.mark.slow
def test_under_the_smallest_cap(project, payments_spec):
    spec = json.loads(payments_spec.read_text()) | {"tokenizer": {}, "output": {"format": "arrow"}}
    table = pq.read_table(spec["sources"][0]["path"]).slice(0, 400_000)
    pq.write_table(table.slice(0, 100_000), project.folder / "1.parquet")
    spec["sources"][0]["path"] = "*.parquet"
    project.write_spec(spec)
    project.build()
    shutil.copytree(project.folder / "out", project.folder / "free")
    pq.write_table(table.slice(100_000), project.folder / "2.parquet")
    for out, flags in ("out", SMALLEST_CAP), ("free", []):
        project.evtok.run("append", "spec.yaml", "-o", out, *flags)
        project.evtok.run("erase", out, 1, 2, 3, *flags)
    assert snapshot(project.folder / "out") == snapshot(project.folder / "free")
    project.evtok.run("verify", "out")


def test_an_append_to_a_dataset_that_was_erased_to_nothing(tmp_path):
    shop = built_shop(tmp_path)
    package.erase(shop.out, range(60))
    assert_whole(shop.out)
    shop.add_day([1, 2])
    shop.append()
    (tmp_path / "day-1.csv").unlink()
    shop.assert_as_built()
