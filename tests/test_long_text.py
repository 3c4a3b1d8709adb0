"""Text of high cardinality in the kvt scheme, which goes through BPE."""

import json
import random

import pytest

from tests.model.ids import hash_of, mix, split_of, xxh64
from tests.support.dataset import snapshot
from tests.support.project import T0, events, source, spec_of
from tests.support.workloads import SMALLEST_CAP

WORDS = ["card", "payment", "café", "東京", "🙂", "[MASK]", "[UNK]", "it's", "\n", "2024", "ref"]


def sentences(count, seed=0, words=4):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=words)) + f" {rng.randrange(999)}" for _ in range(count)]


def shown(project, key, out="out"):
    history = json.loads(project.evtok.run("show", out, 1, "--json").stdout)
    fields = [field for event in history["events"] for field in event["fields"]]
    return [field for field in fields if field["key"] == key]


def test_no_training_text_is_lost_and_none_spells_a_special_token(project):
    memos = sentences(200)
    table = events(memo=[*memos, None], a=["x"] * 201, z=["y"] * 201)
    project.write_spec(spec_of(source(text=["memo"], categorical=["a", "z"])), events=table)
    dataset = project.build()
    offset = dataset.stored_tokenizer["bpe_offset"]
    assert offset == len(dataset.tokenizer["values"])

    fields = shown(project, "memo")
    assert [field["value"] for field in fields] == [*memos, "[UNK]"]
    assert min(i for field in fields[:-1] for i in field["val_ids"]) >= offset + 3
    assert dataset.tally("memo") == (201, 1, 0)

    row = dataset.row(1)
    sizes = [len(field["val_ids"]) for field in fields]
    assert row["val_pos"] == [i for size in sizes for i in [0, *range(size), 0]]
    assert row["event_offsets"][1:3] == [sizes[0] + 2, sizes[0] + sizes[1] + 4]
    project.evtok.run("verify", "out")

    project.write("events.csv", events(memo=["cardПривет\x00\x7f ref"], a=["x"], z=["y"]))
    project.build("--tokenizer", "out", out="new")
    assert [field["value"] for field in shown(project, "memo", "new")] == ["card[UNK] ref"]


@pytest.mark.parametrize(("distinct", "looked_up"), [(3, ["memo"]), (4, [])])
def test_the_threshold_counts_strings_that_are_not_empty(project, distinct, looked_up):
    spec = spec_of(source(text=["memo"]), tokenizer={"cardinality_threshold": 3})
    project.write_spec(spec, events=events(memo=[*"abcd"[:distinct], ""]))
    dataset = project.build()
    assert dataset.tokenizer["low_cardinality"] == looked_up
    assert (dataset.stored_tokenizer["bpe"] is None) == bool(looked_up)


def test_training_sees_just_the_sample_of_the_training_texts(project):
    memos, ids = sentences(3000), [i % 40 for i in range(3000)]
    spec = spec_of(source(text=["memo"]), splits={"train": 0.5, "test": 0.5})
    project.write_spec(
        spec | {"tokenizer": {"sample_size": 300}}, events=events(id=ids, memo=memos)
    )
    sampled = project.build().stored_tokenizer["bpe"]

    def rank(row):
        seed = mix((hash_of(str(ids[row])) + (T0 + row) * 10**6) % 2**64)
        return mix(seed ^ xxh64("memo") ^ xxh64(memos[row]))

    training = [row for row in range(3000) if split_of(str(ids[row]), spec) == "train"]
    chosen = events(id=ids, memo=memos).take(sorted(training, key=rank)[:300])
    project.write_spec(spec_of(source(text=["memo"])), events=chosen)
    assert project.build(out="chosen").stored_tokenizer["bpe"] == sampled


@pytest.mark.slow
def test_a_sample_that_spills_gives_the_same_bytes(project):
    memos = sentences(60_000, words=60)
    table = events(id=[i % 500 for i in range(len(memos))], memo=memos)
    project.write_spec(
        spec_of(source(text=["memo"]), tokenizer={"sample_size": 30_000}), events=table
    )
    roomy = project.build("--threads", 3, out="roomy")
    assert snapshot(project.build(*SMALLEST_CAP).folder) == snapshot(roomy.folder)
