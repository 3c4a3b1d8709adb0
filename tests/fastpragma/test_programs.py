"""The documented programs run, and the benchmark's checks would notice a difference."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest

import evtok
from bench import fastpragma_peer, payments, serving_cases
from bench.fastpragma_cases import check_long_agreement
from bench.measure import BenchError, Settings
from evtok import fastpragma
from tests.fastpragma.helpers import read_shards, shard_files
from tests.support.command import ROOT

BUILD = Path(os.environ.get("EVTOK_BUILD", ROOT / "build")).absolute()


def test_the_example_in_the_manual(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/guides/from-fastpragma.md").read_text(), re.S
    )
    names = {}
    exec(code, names)
    assert read_shards(names["path"])["key_id"].max() == names["n_keys"] - 1


def test_the_c_example_gives_what_python_gives(tmp_path):
    tokenizer = evtok.fit(ROOT / "examples" / "bank" / "spec.yaml")
    tokenizer.save(tmp_path / "tokenizer.json")
    printed = subprocess.check_output(
        [BUILD / "examples" / "serve", tmp_path / "tokenizer.json"], text=True
    )
    table = {
        "account_id": ["A2001"] * 3,
        "booked_at": [1717232400, 1717254000, 1717322400],
        "merchant": ["Corner Grocer", "Elm Pharmacy", "New Shop"],
        "amount": [-22.5, -6.25, 40.0],
        "balance": [377.5, 371.25, 411.25],
        "memo": ["weekly shop", "", ""],
    }
    (row,) = tokenizer.encode({"payments": table}).to_pylist()
    for name in ("key_ids", "val_ids"):
        assert f"{name}: {' '.join(map(str, row[name]))}\n" in printed
    assert "Corner Grocer" in printed


def test_c_and_polars_serve_the_same_row(tmp_path):
    settings = Settings(BUILD / "evtok", tmp_path, tmp_path, events=2000, runs=1)
    jobs = serving_cases.rivals(settings, calls=1)
    ours, theirs = (serving_cases.output_of(job.argv).splitlines()[:-1] for job in jobs)
    assert ours == theirs
    assert "n_tokens 700" in ours


@pytest.mark.parametrize("column", ["val_id", "logsec", "hour"])
def test_other_long_rows_are_a_disagreement(tmp_path, column):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    fastpragma_peer.build(fastpragma, str(payments.generate(tmp_path, 200)), str(ours))
    shutil.copytree(ours, theirs)
    check_long_agreement(ours, theirs)
    shard = shard_files(theirs)[0]
    pl.read_parquet(shard.read_bytes()).with_columns(pl.col(column) + 1).write_parquet(shard)
    with pytest.raises(BenchError, match=column):
        check_long_agreement(ours, theirs)
