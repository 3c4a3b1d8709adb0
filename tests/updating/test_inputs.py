"""An append takes every input that is new, and no event twice."""

import gzip
import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem

import evtok
from tests.support.command import assert_mentions
from tests.support.dataset import snapshot
from tests.support.project import T0
from tests.support.reader import file_digest
from tests.test_executor import Inline
from tests.updating.support import (
    SCHEMES,
    Shop,
    built_shop,
    manifest_of,
    nearly_equal_tables,
    quietly,
    refusal,
    spec_with,
)

pytestmark = quietly


# ---- Knowing an input ----


@pytest.mark.parametrize("kind", ["csv", "parquet", "elsewhere", "memory"])
def test_large_inputs_that_differ_in_one_cell_are_told_apart(tmp_path, kind):
    out, specs = tmp_path / "out", []
    options = {"filesystem": LocalFileSystem()} if kind == "elsewhere" else {}
    for number, table in enumerate(nearly_equal_tables(90_000)):
        path = tmp_path / f"{number}.{'csv' if kind == 'csv' else 'parquet'}"
        if kind == "csv":
            pl.DataFrame(table).write_csv(path)
        else:
            pq.write_table(table, path, compression="none", use_dictionary=False)
        assert path.stat().st_size > 2**20
        specs.append(spec_with(data=table) if kind == "memory" else spec_with(path=str(path)))
    evtok.build(specs[0], out, **options)
    if kind == "csv":  # A text file that starts alike is taken for an edit.
        with pytest.raises(evtok.SpecError, match="has changed"):
            evtok.append(specs[1], out)
        return
    for spec, threads in (specs[1], 1), (specs[0], 3), (specs[1], 3):
        assert evtok.append(spec, out, threads=threads, **options).manifest["entities"] == 2
    assert len(manifest_of(out)["inputs"]) == 2


@pytest.mark.parametrize("shop", ["a", "abcde", "abcdefghijk", "a" * 17])
@pytest.mark.parametrize("form", ["text", "list", "exploded", "json"])
def test_every_byte_of_a_table_in_memory_counts(tmp_path, shop, form):
    roles = {
        "text": {"categorical": ["shop"]},
        "list": {"categorical": [{"column": "shop", "list": True}]},
        "exploded": {"categorical": ["shop"], "explode": "shop"},
        "json": {"categorical": [{"column": "shop.names", "list": True}]},
    }[form]
    names = [shop, *(shop[:i] + "z" + shop[i + 1 :] for i in range(0, len(shop), 2))]
    for count, name in enumerate(names, 1):
        cell = {"text": name, "json": json.dumps({"names": [name]})}.get(form, ["x", name])
        table = pa.table({"id": [1], "at": [T0], "shop": [cell]})
        source = {"name": "visits", "data": table, "time": "at", **roles}
        spec = {"entity": "id", "sources": [source], "allow": "repeats"}
        (evtok.append if count > 1 else evtok.build)(spec, tmp_path / "out")
    evtok.append(spec, tmp_path / "out")
    assert len(manifest_of(tmp_path / "out")["inputs"]) == len(names)


def test_a_digest_is_as_documented_wherever_it_is_taken(tmp_path):
    """Bytes that no reader looks at make a file large enough for a round of tasks."""
    small, large = tmp_path / "0.parquet", tmp_path / "1.parquet"
    pq.write_table(next(nearly_equal_tables(100)), small)
    data = small.read_bytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    with large.open("wb") as file:
        file.write(data[:footer])
        file.seek(2**28)
        file.write(data[footer:])
    executor, spec = Inline(), spec_with(path=str(tmp_path / "*.parquet"))
    there = evtok.build(spec, tmp_path / "there", executor=executor, tasks=2).manifest
    assert executor.tasks["hash"] == 2
    assert there == evtok.build(spec, tmp_path / "here", threads=3).manifest
    assert [each["digest"] for each in there["inputs"]] == [file_digest(small), file_digest(large)]


def test_a_known_file_that_has_grown_is_refused(tmp_path):
    shop = built_shop(tmp_path)
    with (tmp_path / "day-1.csv").open("a") as file:
        file.write(f"1,{T0},a,1\n")
    assert_mentions(refusal(shop, evtok.EvtokError), "day-1.csv")


# ---- Events that are stored already ----


@SCHEMES
@pytest.mark.parametrize("change", ["corrected", "compressed", "reversed", "exported with more"])
def test_stored_events_in_other_bytes_are_refused(tmp_path, scheme, change):
    shop = built_shop(tmp_path, scheme)
    first, second = tmp_path / "day-1.csv", shop.add_day([*range(8, 60)] * 9)
    header, *lines = first.read_text().splitlines(keepends=True)
    if change == "corrected":
        first.write_text(first.read_text().replace(",a,", ",b,", 1))
    elif change == "reversed":
        first.write_text("".join([header, *reversed(lines)]))
    elif change == "compressed":
        (tmp_path / "day-1.csv.gz").write_bytes(gzip.compress(first.read_bytes()))
        shop.spec["sources"][0]["path"] = [str(tmp_path / "day-1.csv.gz"), str(second)]
    else:
        pl.concat(map(pl.read_csv, [first, second])).write_parquet(tmp_path / "all.parquet")
        shop.spec["sources"][0]["path"] = str(tmp_path / "all.parquet")
    assert_mentions(refusal(shop, evtok.DataError), "is stored already")


@SCHEMES
@pytest.mark.parametrize("lists_earlier_files", [False, True])
def test_one_repeat_among_late_events_is_refused_unless_allowed(
    tmp_path, scheme, lists_earlier_files
):
    shop = built_shop(tmp_path, scheme)
    every = shop.spec["sources"][0]["path"]
    repeat = (tmp_path / "day-1.csv").read_text().splitlines(keepends=True)[43]
    day = shop.add_day(range(60), start=T0)
    # The instant also has an event that is new.
    day.write_text(day.read_text() + repeat.replace(",a,", ",b,") + repeat)
    shop.spec["sources"][0]["path"] = every if lists_earlier_files else str(day)
    message = refusal(shop, evtok.DataError)
    assert_mentions(message, "'42'", "2023-11-15T22:18:14Z", "allow: repeats")
    shop.spec["allow"] = ["repeats"]
    assert shop.append().manifest["events"] == 242
    shop.spec["sources"][0]["path"] = every
    shop.assert_as_built()


@SCHEMES
def test_other_events_at_stored_times_are_added(tmp_path, scheme):
    shop = built_shop(tmp_path, scheme)
    shop.add_day(range(60), "bca", start=T0 + 86400)
    assert shop.append().manifest["events"] == 240
    shop.assert_as_built()


@SCHEMES
def test_a_repeat_is_refused_although_an_extension_has_changed_its_tokens(tmp_path, scheme):
    shop = built_shop(tmp_path, scheme)
    day = shop.add_day(range(60), "xyz")
    shop.append()
    (tmp_path / "day-3.csv").write_text("id,at,shop,amount\n" + day.read_text().splitlines()[9])
    extended = evtok.fit(shop.spec, extend=shop.out)
    assert_mentions(refusal(shop, evtok.DataError, tokenizer=extended), "'8'", "older tokens")


# ---- Profiles ----


def plans_of(shop):
    dataset = evtok.open(shop.out)
    return "".join(dataset.show(i).split("plan=")[1][0] for i in range(2))


def write_plans(shop, name, plans):
    """A plan for each entity from 0 on, or none for a dash."""
    shop.add_people(name, [f"{i},{plan}," for i, plan in enumerate(plans) if plan != "-"])


OTHERS = "ab" * 29


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("with_events", [False, True])
def test_a_table_of_profiles_may_go_back_to_an_earlier_version(tmp_path, in_memory, with_events):
    shop = Shop(tmp_path)
    for plan in "abaaba":
        write_plans(shop, "1", plan + "a" + OTHERS)
        if in_memory:
            people = shop.spec["sources"][1]
            people |= {"name": "people", "data": pl.read_csv(tmp_path / "people-1.csv")}
            del people["path"]
        if with_events or not shop.days:
            shop.add_day(range(60))
        (shop.append if shop.out.exists() else shop.build)()
        assert plans_of(shop) == plan + "a"
    shop.assert_as_built()


@pytest.mark.parametrize(
    "steps",
    [
        # The files that each append lists, and the plans that the first two entities then have.
        [({"2": "b"}, "ba"), ({"1": "aa" + OTHERS}, "aa")],
        [({"2": "b"}, "ba"), ({"3": "a"}, "aa"), ({"4": "b"}, "ba")],
        [
            ({"2": "b", "3": "-b"}, "bb"),
            ({"2": "a", "3": "-b"}, "ab"),
            ({"2": "b", "3": "-b"}, "bb"),
        ],
        [({"1": ..., "2": "b"}, "ba"), ({"1": ..., "2": "a"}, "aa"), ({"1": ..., "2": "b"}, "ba")],
        [({"1": ..., "2": "b"}, "ba"), ({"1": ..., "2": "b", "3": ...}, "aa")],
        # A first table that is listed beside its changes does not undo them.
        [({"1": ..., "2": "b"}, "ba"), ({"1": ..., "2": "-b"}, "bb"), ({"1": ...}, "bb")],
        [({"2": "b"}, "ba"), ({"1": ..., "2": "b"}, "ba")],
        [({"1": ..., "2": "b"}, "ba"), ({"1": ..., "1 copy": ..., "2": "b"}, "ba")],
    ],
)
def test_files_of_profiles_may_go_back_too(tmp_path, steps):
    shop = Shop(tmp_path)
    write_plans(shop, "1", "aa" + OTHERS)
    shop.add_day(range(60))
    shop.build()
    for files, expected in steps:
        for path in tmp_path.glob("people-*.csv"):
            path.unlink()
        for name, plans in files.items():
            write_plans(shop, name, "aa" + OTHERS if plans is ... else plans)
        shop.append()
        assert plans_of(shop) == expected
        before = snapshot(shop.out)
        shop.append()
        assert snapshot(shop.out) == before, "a retry changes nothing"


def test_an_old_job_does_not_undo_later_profiles(tmp_path):
    shop = Shop(tmp_path)
    for plan in "ab":
        write_plans(shop, "1", plan + "a" + OTHERS)
        last = shop.add_day(range(60))
        (shop.append if shop.out.exists() else shop.build)()
    last.unlink()
    write_plans(shop, "1", "aa" + OTHERS)
    assert_mentions(refusal(shop), "people-1.csv", "earlier job")


# ---- Files that come again ----


@SCHEMES
@pytest.mark.parametrize("more", ["", f"7,{T0},c,1\n"], ids=["copy", "longer"])
def test_an_export_that_ran_twice_before_the_append_is_refused(tmp_path, scheme, more):
    shop = built_shop(tmp_path, scheme)
    again = tmp_path / "day-2-again.csv"
    again.write_text(shop.add_day(range(60)).read_text() + more)
    assert_mentions(refusal(shop, evtok.DataError), "60 rows repeat", "day-2", "allow: repeats")
    shop.spec["allow"] = ["repeats"]
    assert shop.append().manifest["events"] == 300 + bool(more)
    shop.assert_as_built()


def test_new_files_may_each_state_a_birth(tmp_path):
    long = {"class": "class", "text": "text"}
    source = {"name": "facts", "path": str(tmp_path / "*.csv"), "time": "at", "long": long}
    spec = {"scheme": "stream", "entity": "id", "sources": [source]}
    for day in 1, 2, 3:
        rows = (
            f"{i},1980-01-01,demographic,birth_date\n{i},2024-01-0{day},visit,clinic\n"
            for i in range(5)
        )
        (tmp_path / f"{day}.csv").write_text("id,at,class,text\n" + "".join(rows))
        if day == 1:
            evtok.build(spec, tmp_path / "out")
    assert evtok.append(spec, tmp_path / "out").manifest["events"] == 30


def test_a_file_that_an_erased_entity_was_taken_out_of_is_to_be_left_out(tmp_path):
    shop = built_shop(tmp_path)
    evtok.erase(shop.out, 7)
    old, every = tmp_path / "day-1.csv", shop.spec["sources"][0]["path"]
    lines = old.read_text().splitlines(keepends=True)
    old.write_text("".join(line for line in lines if not line.startswith("7,")))
    new = shop.add_day([1, 2])
    assert_mentions(refusal(shop, evtok.DataError), "erased", "leave it out of the spec")
    shop.spec["sources"][0]["path"] = str(new)
    assert shop.append().manifest["events"] == 179
    shop.spec["sources"][0]["path"], shop.spec["allow"] = every, ["repeats"]
    with pytest.warns(evtok.EvtokWarning, match="177 stored events.*there twice"):
        shop.append()


def test_a_tokenizer_that_the_dataset_has_outgrown_is_named_as_that(tmp_path):
    shop = built_shop(tmp_path)
    old = evtok.Tokenizer.load(shop.out)
    shop.add_day(range(60), "xyz")
    shop.append(tokenizer=evtok.fit(shop.spec, extend=old))
    assert_mentions(refusal(shop, tokenizer=old), "extended since", "give no tokenizer")
