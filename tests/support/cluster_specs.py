"""Specs for builds on a cluster. A local build is the oracle, for the bytes and the warnings."""

import csv
import json
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import evtok as package
from tests.features import logs
from tests.support.dataset import snapshot
from tests.support.project import T0, profile_source, source, spec_of

SPLITS = {"train": 0.7, "test": 0.3}

# With this many tasks, the specs of crowded_spec() go through these rounds.
CROWD = 34
ROUNDS = {
    "kvt": ["survey", "read", "shuffle", "sum", "merge", "encode"],
    "stream": ["survey", "read", "shuffle", "fit", "sum", "merge", "encode"],
    # One amount is a word, which takes a second pass.
    "features": ["survey", "read", "shuffle", "sum", "merge", "sum", "fit", "merge", "encode"],
}


def write_tables(folder):
    """Files whose categories come in different orders, and rows that are left out or warned of."""
    random = np.random.default_rng(0)
    for name in "abc":
        rows = 6000
        columns = {
            "id": pa.array(random.integers(0, 400, rows), mask=random.random(rows) < 0.01),
            "at": T0 + random.integers(0, 5000, rows) * 60,
            "shop": [f"{name}{n}" if n % 2 else f"s{n}" for n in random.zipf(1.4, rows) % 300],
            "unit": random.choice(["kg", "m", name], rows),
            "memo": [f"note {n} of {n % 7}" for n in random.integers(0, 900, rows)],
            "amount": random.normal(0, 50, rows).round(1),
            "level": random.integers(0, 4, rows),
        }
        pq.write_table(pa.table(columns), folder / f"{name}.parquet", row_group_size=2000)
    people = "".join(f"{i},{'?' if i == 7 else i % 60}\n" for i in range(400))
    (folder / "people.csv").write_text("id,age\n" + people)


def kvt_spec(folder, **output):
    write_tables(folder)
    roles = {"categorical": ["shop"], "text": ["memo", "unit"], "signed": ["amount"]}
    return spec_of(
        profile_source(folder / "people.csv", numeric=["age"]),
        source(folder / "*.parquet", numeric=[{"column": "level", "by": "unit"}], **roles),
        splits=SPLITS,
        min_events=35,
        max_events=55,
        tokenizer={"sample_size": 500, "bpe_vocab_size": 300},
        output={"shards": 7, **output},
    )


def long_spec(folder):
    return kvt_spec(folder, layout="long", format="arrow")


def stream_spec(folder):
    write_tables(folder)
    return spec_of(
        source(folder / "a.parquet", long={"class": "unit", "text": "shop", "number": "amount"}),
        source(folder / "[bc].parquet", name="wide", text=["memo"], numeric=["level", "amount"]),
        scheme="stream",
        splits=SPLITS,
        tokenizer={"sample_size": 500, "bpe_training_sample": 300, "final_vocab_size": 1500},
        output={"shards": 4},
    )


def periods_spec(folder):
    """The last source is all at midnight, which only the driver looks for."""
    spec = kvt_spec(folder)
    days = "".join(f"{i},2023-11-{14 + i % 4} 00:00:00,{'abc'[i % 3]}\n" for i in range(400))
    (folder / "days.csv").write_text("id,at,code\n" + days)
    spec["sources"].append(source(folder / "days.csv", name="days", categorical=["code"]))
    return spec | {"splits": {"by": "time", "train": T0 + 250_000, "test": None}}


def last_spec(folder):
    return stream_spec(folder) | {"splits": {"by": "last", "validation": 2, "test": 1}}


def features_spec(folder):
    runs = {f"w{i}": logs.random_log(i, 150) for i in range(8)}
    runs["w7"].append(logs.event(10**6, attrs={"only_here": 1}, order_id="o"))
    splits = logs.by_table(folder, **{run: "train" if run < "w6" else "test" for run in runs})
    return logs.write(folder, runs, logs.spec_of(splits=splits))


def words_spec(folder):
    """Only one task meets the word that makes all sizes words, which takes a second pass."""
    for run in range(6):
        last = "XL" if run == 4 else 9
        (folder / f"r{run}.csv").write_text(f"user,at,size\n1,1,{run}\n2,2,{last}\n")
    events = source(folder / "r*.csv", run="file", references="user", attributes="size")
    return {"scheme": "features", "views": {"users": "user"}, "sources": [events]}


def crowded_spec(folder, scheme):
    """One file that is worth sharing among a CROWD. Its notes span lines, and look like rows."""
    random = np.random.default_rng(1)
    with (folder / "all.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "at", "world", "shop", "amount", "note"])
        for n in range(6000):
            amount = "n/a" if n == 4321 else round(random.normal(0, 50), 1)
            shop = f"s{random.zipf(1.3) % 200}"
            note = f'{n},{T0},w0,s0,1,"x"\n' * 16
            writer.writerow([n * 7 % 701, T0 + n % 97, f"w{n % 11}", shop, amount, note])
    if scheme == "features":
        roles = {"run": "world", "type": "shop", "references": "id", "attributes": "amount"}
        events = source(folder / "all.csv", **roles)
        return {"scheme": scheme, "views": {"ids": "id"}, "sources": [events]}
    events = source(folder / "all.csv", categorical=["shop", "world"], numeric=["amount"])
    options = {"tokenizer": {"sample_size": 500}, "output": {"shards": CROWD}}
    return spec_of(events, scheme=scheme, splits=SPLITS, **options)


def nested_spec(folder):
    """Overlapping, newest-first files of lists, as one source with `unique` and one without."""
    for part in range(3):
        with (folder / f"log{part}.jsonl").open("w") as file:
            for user in range(40):
                steps = range(part * 5 + 8, part * 5, -1)
                log = [
                    {"n": n, "at": 1_700_000_000 + n // 2, "more": f'{{"x": {n % 3}}}'}
                    for n in steps
                ]
                print(json.dumps({"id": user, "log": [*log, {"at": 0}]}), file=file)
    keys = {"path": str(folder / "log*.jsonl"), "explode": "log", "time": "log.at"}
    keys |= {"columns": {"file": {"path": "stem"}}, "categorical": ["log.more.x"]}
    tidy = keys | {"name": "tidy", "unique": "log.n", "seq": "log.n", "row_order": "reversed"}
    return {"entity": "id", "sources": [keys | {"name": "raw"}, tidy | {"categorical": ["file"]}]}


def result_of(build, spec, out, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        build(spec, out, *arguments, **options)
    told = [str(each.message) for each in caught if each.category is package.EvtokWarning]
    return snapshot(out), told


def hidden(folder):
    return [path.name for path in folder.iterdir() if path.name.startswith(".")]
