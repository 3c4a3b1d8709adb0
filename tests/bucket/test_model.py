"""Seeded random streams, against the plain model."""

import random

import pytest

from evtok import BPE, bucket
from tests.model import bucket as model


def ragged(length):
    """Some of these shapes have no rows, and some are too short."""
    return length % 7, length // 3 * 3 + 1


def draw_shapes(draw):
    """Ours, and the model's."""
    name = draw.choice(["by_power", "by_power_budget", "by_two_bits", "by_two_bits_budget", None])
    if not name:
        return ragged, ragged
    arguments = [draw.randint(-2, 200) if "budget" in name else draw.randint(1, 9)]
    arguments.append(draw.randint(-1, 12))
    if "power" in name:
        arguments.append(draw.choice([1.1, 1.25, 1.5, 2, 2.5, 3, 10]))
    return getattr(bucket, name)(*arguments), model.shape_function(name, *arguments)


def draw_ids(draw):
    return [draw.randint(-3, 3) for _ in range(draw.randint(0, draw.choice([4, 60])))]


def draw_options(draw):
    return {"batch_padding": draw.random() < 0.5, "pad_id": draw.randint(-1, 1)}


@pytest.mark.parametrize("seed", range(40))
def test_the_core_on_the_callers_clock(seed):
    draw = random.Random(seed)
    ours, theirs = draw_shapes(draw)
    options = draw_options(draw) | {"max_delay": draw.choice([None, 1, 5, 30])}
    got, wanted = bucket.Buckets(ours, **options), model.Buckets(theirs, **options)
    now = draw.randint(-100, 100)
    for reference in range(200):
        now += draw.choice([0, 0, 0.25, 1, 4])
        ids = draw_ids(draw)
        got.push(ids, reference, now)
        wanted.push(ids, reference, now)
        assert got.deadline == wanted.deadline
        if draw.random() < 0.4:
            assert list(map(model.plain, got.poll(now))) == wanted.poll(now)
    assert list(map(model.plain, got.flush())) == wanted.flush()


@pytest.mark.parametrize("source", ["ids", "callback", "bpe"])
@pytest.mark.parametrize("seed", range(15))
def test_any_threads_and_queues_give_the_models_buckets(seed, source):
    draw = random.Random(seed)
    ours, theirs = draw_shapes(draw)
    options = draw_options(draw)
    rows = [draw_ids(draw) if draw.random() < 0.95 else None for _ in range(400)]
    tokenizer, sentences = (list if source == "callback" else None), rows
    if source == "bpe":
        sentences = [7 if row is None else "".join("ab cé東!"[i] for i in row) for row in rows]
        texts = [text for text in sentences if text != 7]
        tokenizer = BPE.train(texts, 280)
        encoded = iter(tokenizer.encode(texts).to_pylist())
        rows = [None if row is None else next(encoded) for row in rows]

    wanted = model.Buckets(theirs, **options)
    for position, row in enumerate(rows):
        wanted.push(row, position)
    limits = {"max_pending": draw.choice([1, 5, None]), "max_ready": draw.choice([1, None])}
    bucketizer = bucket.Bucketizer(
        tokenizer, ours, threads=draw.randint(-1, 5), **options, **limits
    )
    assert list(map(model.plain, bucketizer.run(sentences))) == wanted.flush()


def test_a_large_bucket_grows_with_its_rows():
    rows = [[number] * 1000 for number in range(300)]
    (got,) = bucket.Bucketizer(shapes=lambda n: (1 << 40, n)).run(rows)
    assert got.ids.tolist() == rows


def test_a_base_just_above_one():
    shapes = bucket.by_power(1, 1, 1 + 2**-52)
    assert [shapes(n).length for n in (1, 2, 1000, 10**9)] == [1, 2, 1000, 10**9]
