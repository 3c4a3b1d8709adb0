"""An erased entity leaves no trace, and all others stay as they were."""

import json
import shutil

import pytest

import evtok as package
from tests.features import logs
from tests.support.command import ROOT, assert_mentions
from tests.support.dataset import snapshot
from tests.support.project import T0
from tests.support.reader import Reader, hash_of
from tests.updating.support import (
    Shop,
    assert_same_rows,
    assert_whole,
    built_shop,
    decoded,
    manifest_of,
    quietly,
    refusal,
    rows_of,
    shard_files,
)

pytestmark = quietly

GOLDEN = ROOT / "tests" / "golden"
PEOPLE = [f"person-{i:03}" for i in range(60)]


def files_that_name(folder, entity):
    """Its hash would name it too, to anyone who has the id."""
    traces = entity, f"{hash_of(entity):016x}"
    return [path for path, text in decoded(folder).items() if any(one in text for one in traces)]


@pytest.mark.parametrize(
    ("scheme", "output"),
    [("kvt", {}), ("kvt", {"format": "arrow"}), ("kvt", {"layout": "long"}), ("stream", {})],
)
def test_no_file_has_a_trace_and_only_its_shard_is_written(tmp_path, scheme, output):
    shop = Shop(tmp_path, scheme, output={"shards": 4, **output})
    shop.add_people("1", [f"{person},basic," for person in PEOPLE])
    shop.add_day(PEOPLE * 3)
    shop.build()
    # The first and the last in a shard's order are those that its bounds come from.
    for entity in min(PEOPLE, key=hash_of), PEOPLE[7], max(PEOPLE, key=hash_of):
        before = shard_files(shop.out)
        assert files_that_name(shop.out, entity)
        assert package.erase(shop.out, entity)["erased"] == 1
        assert files_that_name(shop.out, entity) == []
        assert len(before.items() - shard_files(shop.out).items()) == 1
        for path in tmp_path.glob("*.csv"):
            lines = path.read_text().splitlines(keepends=True)
            path.write_text("".join(line for line in lines if entity not in line))
    shop.assert_as_built()
    assert not list(tmp_path.glob(".*"))
    assert manifest_of(shop.out)["sources"] == [
        whole | {"rows_read": whole["rows_read"] + rows, "left_out": {"erased": rows}}
        for whole, rows in zip(manifest_of(tmp_path / "whole")["sources"], (9, 3), strict=True)
    ]


@pytest.mark.both_backends
def test_the_command_says_what_it_did_not_find(project):
    shop = Shop(project.folder)
    shop.add_day([*range(-3, 57)] * 2)
    shop.build()
    project.write("ids.txt", "\ufeff5\r\n\r\nnobody\n5\n")
    done = project.evtok.run("erase", "out", "--from", "ids.txt", "--", -2, 99)
    assert_mentions(done.stdout, "2 entities", "4 events", "Not found: nobody", "Not found: 99")
    assert manifest_of(shop.out)["erased"]["entities"] == 2
    assert_mentions(project.evtok.run("info", "out").stdout, "Erased:")

    before = snapshot(shop.out)
    told = project.evtok.json("erase", "out", 5)
    assert (told["erased"], told["not_found"], told["files_written"]) == (0, ["5"], 0)
    assert snapshot(shop.out) == before
    project.evtok.fails("erase", "out", status=2, naming=["--from"])
    project.evtok.fails("erase", "out", 1, "--kind", "x", status=2)


def test_a_retried_append_does_not_bring_an_entity_back(tmp_path):
    shop = Shop(tmp_path)
    shop.add_people("1", [f"{person},basic," for person in PEOPLE])
    shop.add_day(PEOPLE * 2)
    shop.build()
    package.erase(shop.out, PEOPLE[:2])
    shop.add_day(PEOPLE[2:9])
    shop.append()
    assert files_that_name(shop.out, PEOPLE[0]) == []


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_an_export_of_old_events_does_not_bring_an_entity_back(tmp_path, scheme):
    shop = built_shop(tmp_path, scheme)
    old = (tmp_path / "day-1.csv").read_text().splitlines()[8]
    package.erase(shop.out, 7)
    assert manifest_of(shop.out)["erased"]["before"] == "2023-11-15T23:00:00Z"
    # New entities are welcome, and so are late events of those that stayed.
    shop.add_day([100, 101])
    shop.add_day([3], start=T0)
    assert shop.append().manifest["entities"] == 61

    def export_again():
        (tmp_path / "day-0.csv").write_text(f"id,at,shop,amount\n{old}\n")
        assert_mentions(refusal(shop, package.DataError), "'7'", "erased", "allow: late_entities")

    export_again()
    shop.spec["allow"] = ["repeats"]
    export_again()
    (tmp_path / "day-0.csv").unlink()
    shop.add_day([7])  # Whoever comes again starts a new history.
    assert shop.append().manifest["events"] == 181
    export_again()
    shop.spec["allow"] = ["late_entities"]
    assert shop.append().manifest["events"] == 182


def test_a_new_table_of_profiles_does_not_bring_an_entity_back(tmp_path):
    shop = Shop(tmp_path, min_events=0)
    shop.add_people("1", [f"{person},basic," for person in PEOPLE])
    shop.add_day(PEOPLE)
    shop.build()
    package.erase(shop.out, PEOPLE[0])
    shop.add_people("1", [f"{person},gold," for person in PEOPLE])
    assert_mentions(refusal(shop, package.DataError), PEOPLE[0], "only its profile")
    shop.add_people("1", [f"{person},gold," for person in PEOPLE[1:]])
    assert shop.append().manifest["entities"] == 59


@pytest.mark.parametrize("name", ["report.html", "README.md"])
def test_a_file_of_the_users_is_named_in_words_that_fit(tmp_path, name):
    shop = built_shop(tmp_path)
    (shop.out / name).write_text("mine")
    with pytest.raises(package.SpecError) as caught:
        package.erase(shop.out, 7)
    for message in str(caught.value), refusal(shop):
        assert_mentions(message, "cannot change", name, "run this again")
    (shop.out / name).unlink()
    assert package.erase(shop.out, 7)["erased"] == 1


def test_erasing_makes_up_no_drift(tmp_path):
    shop = built_shop(tmp_path)
    shutil.copytree(shop.out, tmp_path / "before")
    package.erase(shop.out, range(30))
    (field,) = (
        f for f in package.compare(tmp_path / "before", shop.out)["fields"] if f["name"] == "shop"
    )
    assert (field["b"]["cells"], field["psi"]) == (90, 0)


@pytest.mark.parametrize("name", sorted(path.stem for path in GOLDEN.glob("[ks]*.yaml")))
def test_format_1(tmp_path, name):
    out = shutil.copytree(GOLDEN / name, tmp_path / "out")
    reader = Reader(out)
    entity = next(reader.groups())[2][reader.id_column][0].as_py()
    gone = f"'{reader.id_column}': {entity!r},"
    rows = {
        place: kept
        for place, rows in rows_of(out).items()
        if (kept := [row for row in rows if gone not in row])
    }
    assert package.erase(out, entity)["erased"] == 1
    assert_whole(out)
    assert rows_of(out) == rows
    manifest = manifest_of(out)
    moved = sum(source.get("left_out", {}).get("erased", 0) for source in manifest["sources"])
    assert (
        moved + manifest["erased"].get("unattributed_rows", 0) >= manifest["erased"]["events"] > 0
    )
    assert (out / "tokenizer.json").read_bytes() == (GOLDEN / name / "tokenizer.json").read_bytes()


def test_features_of_format_1(tmp_path):
    out = shutil.copytree(GOLDEN / "features", tmp_path / "out")
    lookup = next(out.glob("metadata/runs/*/entity_lookup.jsonl"))
    entry = json.loads(lookup.read_text().splitlines()[0])
    assert package.erase(out, entry["value"], kind=entry["kind"])["erased"] == 1
    assert_whole(out)
    assert entry not in map(json.loads, lookup.read_text().splitlines())


def log_of(run):
    return [
        logs.event(
            seq,
            type="ab"[seq % 2],
            cause=seq - 1 if seq % 3 else None,
            attrs={"n": seq},
            order_id=f"order-{run}-{seq // 2}",
            **({"customer_id": f"person-{seq // 4 % 5}"} if seq % 4 else {}),
        )
        for seq in range(40)
    ]


def events_in(dataset, view):
    return sorted(
        (row["run_id"], seq) for row in logs.rows(dataset, view) for seq in row["source_seq"]
    )


def test_features_loses_the_events_that_name_the_entity(tmp_path):
    runs = {"w0": log_of(0), "w1": log_of(1), "w2": log_of(2)[:4]}
    logs.build(tmp_path, runs)
    out, before = tmp_path / "out", shard_files(tmp_path / "out")
    told = package.erase(out, "person-3")
    assert (told["erased"], told["not_found"]) == (1, [])
    assert_whole(out)
    assert [path for path, text in decoded(out).items() if "person-3" in text] == []
    assert {path for path, _ in before.items() & shard_files(out).items()} == {
        path for path in before if "part-0002" in path
    }
    left = {
        run: [event for event in events if event["refs"].get("customer_id") != "person-3"]
        for run, events in runs.items()
    }
    less = logs.build(tmp_path / "less", left, tokenizer=out)
    assert manifest_of(out)["sources"][0]["rows_kept"] == less.manifest["sources"][0]["rows_kept"]
    for view in logs.VIEWS:
        assert events_in(package.open(out), view) == events_in(less, view)


def test_features_asks_which_kind_an_id_is(tmp_path):
    events = [logs.event(1, order_id="7"), logs.event(2, customer_id="7")]
    dataset = logs.build(tmp_path, {"w0": events, "w1": events})
    with pytest.raises(package.SpecError, match="kind"):
        package.erase(dataset.path, 7)
    package.erase(dataset.path, 7, kind="refs.order_id", run="w1")
    assert events_in(package.open(dataset.path), "global") == [("w0", 1), ("w0", 2), ("w1", 2)]


def test_a_damaged_shard_is_not_given_a_new_checksum(tmp_path):
    shop = Shop(tmp_path, output={"format": "arrow"})
    shop.add_day(range(60))
    shop.build()
    shutil.copytree(shop.out, tmp_path / "copy")
    (shard,) = shop.out.glob("data/*/*")
    data = shard.read_bytes()
    time = (1_700_086_400 * 10**6).to_bytes(8, "little")
    shard.write_bytes(data.replace(time, b"\1" + time[1:]))
    with pytest.raises(package.DataError, match=shard.name):
        package.erase(shop.out, 5)
    shard.write_bytes(data)
    assert_same_rows(shop.out, tmp_path / "copy")
