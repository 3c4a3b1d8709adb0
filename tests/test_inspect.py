"""`evtok summary`, `info` and `show`."""

from itertools import pairwise

import pytest

from tests.model.cells import time_of
from tests.support.command import assert_mentions
from tests.support.compare import assert_holds
from tests.support.project import SECOND, T0, events, read_example, source, spec_of

ROLES = ["categorical", "numeric", "signed", "text", "milestones"]


def test_summary_describes_each_source(bank):
    spec, tables = read_example(bank.folder / "spec.yaml")
    summaries = bank.evtok.json("summary", "spec.yaml")["sources"]
    page = bank.evtok.run("summary", "spec.yaml").stdout
    for summary, declared in zip(summaries, spec["sources"], strict=True):
        rows = tables[declared["name"]]
        expected = {
            "name": declared["name"],
            "kind": "profile" if declared.get("profile") else "event",
            "files": 1,
            "rows": len(rows),
            "entities": len({row["account_id"] for row in rows}),
            "entity": "account_id",
            "time": declared.get("time"),
        }
        assert_holds(summary, expected | {role: declared.get(role, []) for role in ROLES})
        assert_mentions(page, expected["name"], expected["rows"], expected["entities"])

        times = [time_of(row[declared["time"]]) for row in rows] if "time" in declared else []
        assert time_of(summary["min_time"]) == min(times, default=None)
        assert time_of(summary["max_time"]) == max(times, default=None)


def test_summary_counts_over_files_and_tells_what_is_left_out(project):
    project.write("parts/a.csv", events(id=[1, 2, None], x=["a"] * 3))
    project.write("parts/b.csv", events(id=[2, 2], at=[T0 + 60, None], x=["a"] * 2))
    project.write_spec(spec_of(source("parts", categorical=["x"])))
    (summary,) = project.evtok.json("summary", "spec.yaml")["sources"]
    assert_holds(summary, {"files": 2, "rows": 5, "entities": 2})
    assert summary["left_out"] == {"no_entity": 1, "no_time": 1}
    assert time_of(summary["max_time"]) == (T0 + 60) * SECOND


def test_info_gives_the_manifest_and_a_page(bank):
    bank.change_spec(max_events=5)
    dataset = bank.build()
    manifest = dataset.manifest
    assert bank.evtok.json("info", "out") == manifest

    page = bank.evtok.run("info", "out").stdout
    for name, split in manifest["splits"].items():
        assert_mentions(page, name, split["entities"], split["events"], split["tokens"])
    payments = dataset.account("payments")
    assert_mentions(page, "payments", payments["rows_read"], payments["left_out"]["max_events"])


def assert_fields_spell(dataset, fields, key_ids, val_ids):
    assert [field["key_id"] for field in fields] == key_ids
    assert [field["val_ids"] for field in fields] == [[value_id] for value_id in val_ids]
    assert [(field["key"], field["value"]) for field in fields] == dataset.spell(key_ids, val_ids)


def assert_shows_row(dataset, shown, row):
    assert_holds(shown, {key: row[key] for key in ("entity_id", "length", "n_tokens")})
    assert_fields_spell(dataset, shown["profile"], row["profile_key_ids"], row["profile_val_ids"])
    assert [time_of(field.get("time", 0)) for field in shown["profile"]] == row["profile_times"]

    assert [time_of(event["time"]) for event in shown["events"]] == row["times"]
    names = [["payments", "logins"][i] for i in row["sources"]]
    assert [event["source"] for event in shown["events"]] == names
    for event, (start, end) in zip(shown["events"], pairwise(row["event_offsets"]), strict=True):
        tokens = row["key_ids"][start:end], row["val_ids"][start:end]
        assert_fields_spell(dataset, event["fields"], *tokens)


@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_show_finds_entities_in_every_split_and_shard(bank, file_format):
    bank.change_spec(output={"format": file_format, "shards": 3})
    dataset = bank.build()
    for split in ("train", "validation", "test"):
        for row in dataset.rows(split)[::3]:
            shown = bank.evtok.json("show", "out", row["entity_id"])
            assert shown["split"] == split
            assert_shows_row(dataset, shown, row)


def test_show_starts_with_the_first_history(bank):
    dataset = bank.build()
    assert_shows_row(dataset, bank.evtok.json("show", "out"), dataset.rows("train")[0])


def test_show_spells_tokens_for_people(bank):
    dataset = bank.build()
    page = bank.evtok.run("show", "out", "A1001").stdout
    assert_mentions(page, "A1001", "student", "opened", "2023-06-20", "payments", "amount")
    assert_mentions(page, *dataset.values("merchant", "A1001"))


def test_show_gives_the_range_of_a_bucket(project):
    spec = spec_of(source("events.parquet", numeric=["x"]), tokenizer={"num_buckets": 4})
    project.write_spec(spec, events=events(id=[7] * 5, x=[10, 20, 30, 40, 50]))
    project.build()
    shown = project.evtok.json("show", "out", 7)
    assert shown["entity_id"] == 7
    assert [event["fields"][0]["range"] for event in shown["events"][2:4]] == [[20, 30], [30, 40]]


def test_show_names_an_entity_that_is_not_there(bank):
    bank.build()
    bank.evtok.fails("show", "out", "nobody", status=1, naming=["nobody"])
