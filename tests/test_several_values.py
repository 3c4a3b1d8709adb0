"""Categories with several values in a cell, and the hash buckets of kvt."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok as package
from tests.model.ids import xxh64
from tests.stream import helpers
from tests.support.cluster_specs import result_of
from tests.support.dataset import snapshot
from tests.support.project import T0, events, profile_source, source, spec_of
from tests.support.workloads import SMALLEST_CAP

CELLS = [["E11", "I10"], ["I10"], [], ["I10", "E11", "N18"], ["N18", "E11"]]
SPLIT, LIST = {"column": "codes", "split": ";"}, {"column": "codes", "list": True}


def json_lines(cells):
    records = ({"id": 1, "at": T0 + i, "codes": cell} for i, cell in enumerate(cells))
    return "".join(json.dumps(record) + "\n" for record in records)


def lists(kind, cells=CELLS):
    return events(codes=pa.array(cells, kind))


UNTIDY = [" E11 ; I10;", ";I10;NA", " ", "I10;;E11;N18", "N18;E11"]
WITH_NULLS = [["E11", None, "I10 "], ["I10", "", "NA"], None, *CELLS[3:]]
FORMS = {
    "text": ("a.csv", SPLIT, events(codes=[";".join(cell) for cell in CELLS])),
    "untidy": ("a.parquet", SPLIT, events(codes=UNTIDY)),
    "long delimiter": ("a.csv", SPLIT | {"split": "||"}, events(codes=list(map("||".join, CELLS)))),
    "list": ("a.parquet", LIST, lists(pa.list_(pa.string()), WITH_NULLS)),
    "large list": ("a.arrow", SPLIT, lists(pa.large_list(pa.large_string()))),
    "JSON in text": ("a.csv", LIST, events(codes=list(map(json.dumps, CELLS)))),
    "JSON": ("a.jsonl", LIST, json_lines([WITH_NULLS[0], "I10", *WITH_NULLS[2:]])),
}


@pytest.mark.parametrize(("path", "column", "content"), FORMS.values(), ids=FORMS)
def test_each_value_is_a_token(project, path, column, content):
    project.write_spec(spec_of(source(path, categorical=[column], missing=["NA"])), events=content)
    dataset = project.build()
    assert dataset.categories() == ["E11", "I10", "N18"]
    assert dataset.values("codes") == [value for cell in CELLS for value in cell or ["[UNK]"]]
    assert dataset.row(1)["val_pos"] == [0, 1, 0, 0, 0, 1, 2, 0, 1]
    assert dataset.row(1)["event_offsets"] == [0, 2, 3, 4, 7, 9]
    assert dataset.tally("codes") == (9, 1, 0)


def test_show_serving_batches_and_the_long_layout(project):
    table = FORMS["text"][2]
    spec = spec_of(source(categorical=[SPLIT], skip_missing=True))
    project.write_spec(spec, events=table)
    stored = project.build().row(1)["val_ids"]
    assert "codes=I10  codes=E11  codes=N18\n" in project.evtok.run("show", "out", "1").stdout
    dataset = package.open(project.folder / "out")
    for given in (table, lists(pa.list_(pa.string()))):
        assert dataset.tokenizer.encode({"events": given})["val_ids"].to_pylist() == [stored]
    (batch,) = dataset.batches("train", targets=None)
    assert batch["event_tokens"].reshape(-1, 3)[:, 1].tolist() == stored
    long = dataset.tokenizer.encode({"events": table}, layout="long")
    assert long["value"].to_pylist() == [value for cell in CELLS for value in cell]
    assert long["val_id"].to_pylist() == stored

    project.change_spec(sources=[source(categorical=["codes"])])
    project.evtok.fails(
        "build", "spec.yaml", "-o", "b", "--tokenizer", "out", status=2, naming=["several values"]
    )


def test_stream_has_a_fact_for_each_value(project):
    many = [str(i) for i in range(150)]
    table = events(codes=[[1, 2], None, list(range(150))], kind=["a", "b", "c"])
    spec = spec_of(source("a.parquet", categorical=[LIST, "kind"]), scheme="stream")
    tokens = helpers.build(project, spec, events=table).text().split()
    assert [token for token in tokens if token[0] != "<"] == ["1", "2", "a", "b", *many, "c"]
    assert tokens.count("<|codes|>") == 152


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_the_floor_counts_each_value(project, scheme):
    table = pa.table({"id": [1, 2], "codes": ["both;secret;secret", "other;both"]})
    spec = spec_of(profile_source(categorical=[SPLIT]), scheme=scheme)
    project.write_spec(spec, people=table)
    stored = project.evtok.run("fit", "spec.yaml", "-o", "-").stdout
    assert ('"both"' in stored, "secret" in stored, '"other"' in stored) == (True, False, False)


@pytest.mark.parametrize(
    ("path", "column", "content", "naming"),
    [
        ("a.parquet", "codes", lists(pa.list_(pa.string())), "{column: codes, list: true}"),
        ("a.jsonl", "codes", json_lines(CELLS), "{column: codes, list: true}"),
        ("a.jsonl", LIST, json_lines([["a"], [["b"]]]), "line 2"),
        ("a.parquet", LIST, events(codes=[[{"a": 1}]]), "objects"),
        ("a.csv", LIST, events(codes=["['a', 'b']"]), "as Python prints it"),
        ("a.csv", LIST, events(codes=['["a", ']), "line 2"),
        ("a.parquet", SPLIT, events(codes=[b"a\xffb"]), "UTF-8"),
        ("a.csv", SPLIT | {"split": True}, events(codes=["a"]), "list: true"),
    ],
)
def test_a_fault_names_its_cause(project, path, column, content, naming):
    project.write_spec(spec_of(source(path, categorical=[column])), events=content)
    done = project.evtok.run("build", "spec.yaml", "-o", "out", status=None)
    assert done.returncode in (1, 2)
    assert naming in done.stderr


# ---- Hash buckets ----


def test_values_outside_the_vocabulary_share_the_buckets(project):
    table = events(
        id=[1, 2, 1, 1],
        shop=["a", "a", "rare", None],
        kind=["t", "t", "odd", None],
        codes=["a", "a", "a;x", None],
        memo=["one two", "two one", "one", "two"],
    )
    roles = {"categorical": ["shop", SPLIT], "text": ["kind", "memo"]}
    options = {"hash_buckets": 5, "cardinality_threshold": 3, "bpe_vocab_size": 270}
    project.write_spec(spec_of(source(**roles), tokenizer=options), events=table)
    built = project.build()
    assert [built.tally(key) for key in ("shop", "kind", "codes")] == [(4, 1, 1)] * 2 + [(5, 1, 1)]
    rare, odd, x = (f"<hash_{xxh64(value) % 5}>" for value in ("rare", "odd", "x"))
    lines = project.evtok.run("show", "out", "1").stdout.splitlines()
    assert f"codes=a  codes={x}  kind={odd}  memo=one" in lines[2]
    assert lines[2].endswith(f"shop={rare}")
    assert lines[3].endswith("shop=[UNK]")

    tokenizer = package.open(built.folder).tokenizer
    assert tokenizer.vocab("shop").keys() == {"a", *(f"<hash_{i}>" for i in range(5))}
    assert tokenizer.vocab()[rare] in built.row(1)["val_ids"]
    served = tokenizer.encode({"events": table})["val_ids"].to_pylist()
    assert sorted(served) == sorted(row["val_ids"] for row in built.rows())
    assert project.build("--tokenizer", "out", out="again").rows() == built.rows()
    project.evtok.run("verify", "out")
    project.evtok.run("report", "out", "-o", "report.html")


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_neither_the_cap_nor_a_cluster_changes_a_byte(project, scheme):
    """The shops outgrow their dictionary under the cap."""
    random, rows = np.random.default_rng(0), 30_000
    shops = [f"{n % 9}/{n:0100}" for n in random.integers(0, 200_000, rows)]
    codes = [f"c{a};c{b}" for a, b in random.zipf(1.3, (rows, 2)) % 10_000]
    table = events(
        id=np.arange(rows) % 500, at=T0 + np.arange(rows) // 2000, shop=shops, codes=codes
    )
    pq.write_table(table, project.folder / "a.parquet", row_group_size=10_000)
    options = {"hash_buckets": 16}
    if scheme == "stream":
        by_prefix = {"prefix": "1/", "delimiter": "/"}
        options |= {"parents": {"pieces": by_prefix}, "tie_order": {"codes": True}}
    entry = source(str(project.folder / "a.parquet"), categorical=["shop", SPLIT])
    spec = spec_of(entry, scheme=scheme, tokenizer=options)
    project.write_spec(spec)
    project.evtok.run("build", "spec.yaml", "-o", "capped", *SMALLEST_CAP)
    with ThreadPoolExecutor(1) as pool:
        found, _ = result_of(package.build, spec, project.folder / "out", executor=pool, tasks=2)
    assert found == snapshot(project.folder / "capped")
