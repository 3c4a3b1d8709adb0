"""Opening a large tokenizer, and showing a long history."""

import json
import random

import numpy as np
import pytest

import evtok
from bench.measure import Job, run_once
from tests.support.dataset import read_shard
from tests.support.project import events, source, spec_of

ROWS = 200_000
NUMBERS = np.arange(ROWS) // 2
LARGE = {
    "values": spec_of(source("events.parquet", categorical=["x"])),
    "cuts": spec_of(source("events.parquet", numeric=[{"column": "x", "by": "group"}])),
    "concepts": spec_of(
        source("events.parquet", categorical=["x"]),
        scheme="stream",
        tokenizer={"final_vocab_size": 2 * ROWS},
    ),
}


def peak_bytes(project, *arguments):
    argv = [*project.evtok.argv, *arguments]
    return run_once(Job("evtok", argv, project.folder / "unused")).peak_mb * 1e6


@pytest.mark.slow
@pytest.mark.parametrize("shape", LARGE)
def test_a_large_tokenizer_is_loaded_without_a_tree(project, shape):
    for name, rows in ("small", 10), ("large", ROWS):
        numbers = NUMBERS[:rows]
        table = events(x=numbers + 10**15, group=numbers % 1000)
        project.write_spec(LARGE[shape], events=table)
        project.evtok.run("build", "spec.yaml", "-o", name)
    size = (project.folder / "large" / "tokenizer.json").stat().st_size
    assert size > 1_500_000
    small, large = (peak_bytes(project, "info", project.folder / out) for out in ("small", "large"))
    assert large - small < 3.5 * size


def test_a_vocabulary_may_list_its_ids_in_any_order(bank):
    tokenizer = evtok.open(bank.build().folder).tokenizer
    stored = json.loads(tokenizer.to_json())
    for name in "key_vocab", "val_vocab":
        stored[name] = dict(random.Random(0).sample(list(stored[name].items()), len(stored[name])))
    (bank.folder / "shuffled.json").write_text(json.dumps(stored))
    bank.evtok.run("build", "spec.yaml", "-o", "again", "--tokenizer", "shuffled.json")
    assert bank.evtok.run("show", "again").stdout == bank.evtok.run("show", "out").stdout


@pytest.mark.parametrize(
    "old, new", [('"Payroll": ', '"Payroll": -'), ('"<bucket_7>"', '"<bucket_07>"')]
)
def test_a_fault_within_a_large_entry_names_its_line(bank, old, new):
    text = (bank.build().folder / "tokenizer.json").read_text()
    line = text[: text.index(old)].count("\n") + 1
    with pytest.raises(evtok.DataError, match=f"line {line}:"):
        evtok.Tokenizer.from_json(text.replace(old, new))


@pytest.mark.slow
@pytest.mark.parametrize("style", [[], ["--json"]], ids=["text", "json"])
def test_a_long_history_is_printed_in_parts(project, style):
    value = "v" * 1000
    spec = spec_of(source("events.parquet", categorical=["x"]))
    for name, rows in ("short", 10), ("long", 20_000):
        project.write_spec(spec, events=events(x=[value] * rows))
        dataset = project.build(out=name)
    short, long = (
        peak_bytes(project, "show", project.folder / out, *style) for out in ("short", "long")
    )
    printed, opened = project.evtok.run("show", "long", *style).stdout, evtok.open(dataset.folder)
    assert long - short < len(printed) / 2
    assert json.loads(printed) == opened.tokens() if style else printed == opened.show()

    with project.evtok.start("show", "long", *style) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert not process.stderr.read()


def test_a_giant_history_is_read_column_by_column(project):
    rows, names = 300_000, [f"c{i}" for i in range(15)]
    columns = {name: (np.arange(rows) + i) % (i + 2) for i, name in enumerate(names)}
    project.write_spec(
        spec_of(source("events.parquet", categorical=names)), events=events(**columns)
    )
    dataset = project.build()
    assert dataset.manifest["tokens"] > 2**22
    history, stored = evtok.open(dataset.folder).history(1), read_shard(dataset.shards()[0])
    for name in stored.column_names:
        assert history[name].equals(stored[name].cast(history[name].type))
