"""Shards hold about as many tokens each, as far as whole histories allow."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from tests.support.project import T0, source, spec_of


def events_of(path, ids, n_fields=1):
    columns = {"id": ids, "at": T0 + np.arange(len(ids))}
    columns |= {f"x{n}": np.arange(len(ids)) % 3 for n in range(n_fields)}
    pq.write_table(pa.table(columns), path)
    return source(path, name=path.stem, categorical=list(columns)[2:])


def tokens_by_shard(dataset):
    return sorted(
        sum(pq.read_table(file)["n_tokens"].to_pylist()) for file in dataset.files("train")
    )


def build(tmp_path, *sources, **keys):
    return evtok.build(spec_of(*sources, output={"shards": 8}, **keys), tmp_path / "out")


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_histories_of_very_different_lengths(tmp_path, scheme):
    lengths = np.random.default_rng(0).lognormal(2.5, 1.2, 600).astype(int) + 1
    events = events_of(tmp_path / "a.parquet", np.repeat(np.arange(600), lengths))
    dataset = build(tmp_path, events, scheme=scheme)
    tokens = tokens_by_shard(dataset)
    longest = max(
        max(pq.read_table(file)["n_tokens"].to_pylist()) for file in dataset.files("train")
    )
    assert len(tokens) == 8
    assert tokens[-1] - np.mean(tokens) < longest / 2


def test_a_row_weighs_as_much_as_its_tokens(tmp_path):
    narrow = events_of(tmp_path / "narrow.parquet", np.repeat(np.arange(400), 20))
    wide = events_of(tmp_path / "wide.parquet", np.repeat(np.arange(400, 424), 8), n_fields=40)
    tokens = tokens_by_shard(build(tmp_path, narrow, wide))
    assert tokens[-1] - tokens[0] <= 8 * 40


def with_a_giant(tmp_path):
    return events_of(tmp_path / "a.parquet", np.repeat(np.arange(701), [10] * 700 + [20_000]))


def test_the_others_share_what_a_giant_leaves(tmp_path):
    dataset = build(tmp_path, with_a_giant(tmp_path))
    *others, giant = tokens_by_shard(dataset)
    assert len(others) == 7
    assert giant <= 20_500 and others[0] >= 500 and others[-1] <= 1500

    mean = 27_000 / 8
    row = re.search(r"Shards, in tokens\n.*skew\n +train(.*)", dataset.info())[1].split()
    assert row == [f"{others[0]:,}", f"{mean:,.0f}", f"{giant:,}", f"{giant / mean:.2f}"]


def test_a_giant_that_is_trimmed_weighs_what_is_kept(tmp_path):
    tokens = tokens_by_shard(build(tmp_path, with_a_giant(tmp_path), max_events=50))
    assert len(tokens) == 8
    assert tokens[-1] - tokens[0] <= 60


def test_one_shard_has_no_skew_to_report(tmp_path):
    dataset = evtok.build(spec_of(with_a_giant(tmp_path)), tmp_path / "out")
    assert "skew" not in dataset.info()
