"""The worked values of the Go package `bucket`, and the faults of it that evtok does not share."""

import math
import threading

import pytest

from evtok import DataError, SpecError
from evtok.bucket import (
    Bucketizer,
    Buckets,
    by_power,
    by_power_budget,
    by_two_bits,
    by_two_bits_budget,
    two_bit_bucket_len,
)
from tests.model.bucket import plain
from tests.support.command import TIMEOUT


def counting(*lengths):
    return [list(range(1, length + 1)) for length in lengths]


def run(shapes, sentences, tokenizer=None, **options):
    return list(Bucketizer(tokenizer, shapes, **options).run(sentences))


def references(buckets):
    return [bucket.references for bucket in buckets]


def test_two_bit_lengths():
    lengths = [-7, -1, 0, 1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 17, 32, 33, 1000, 1025, 6500]
    rounded = [-7, -1, 0, 1, 2, 3, 4, 6, 6, 8, 12, 12, 16, 24, 32, 48, 1024, 1536, 8192]
    assert [two_bit_bucket_len(length) for length in lengths] == rounded


@pytest.mark.parametrize(
    ("shapes", "wanted"),
    [
        (by_power(32, 8, 2), {0: 8, 1: 8, 7: 8, 8: 8, 9: 16, 16: 16, 17: 32, 32: 32, 33: 64}),
        (by_power(32, 10, 10), {1: 10, 10: 10, 11: 100, 100: 100, 101: 1000}),
        (by_power(32, 1, 2), {0: 1, 1: 1}),
        (by_power(32, 1, 10), {0: 1, 1: 1}),
        (by_power(32, 10, 2), {0: 16}),
        (by_two_bits(32, 5), {0: 6, 7: 8}),
    ],
    ids=str,
)
def test_lengths_with_a_fixed_batch_size(shapes, wanted):
    assert {n: shapes(n) for n in wanted} == {n: (32, length) for n, length in wanted.items()}


@pytest.mark.parametrize(
    ("base", "wanted"),
    [
        (1.5, [1, 2, 3, 5, 7, 11, 17, 25, 38, 57, 86, 129]),
        (1.25, [1, 2, 3, 4, 5, 7, 9, 11, 14, 18, 22, 28]),
    ],
)
def test_fractional_bases_round_down_after_the_power(base, wanted):
    assert sorted({by_power(1, 1, base)(n).length for n in range(wanted[-1] + 1)}) == wanted


@pytest.mark.parametrize(
    ("shapes", "wanted"),
    [
        (by_power_budget(256, 8, 2), {1: (32, 8), 9: (16, 16), 17: (8, 32)}),
        (by_power_budget(256, 8, 2), {256: (1, 256), 257: (1, 512)}),
        (by_power_budget(300, 10, 10), {10: (30, 10), 11: (3, 100), 101: (1, 1000)}),
        (by_two_bits_budget(128, 4), {1: (32, 4), 5: (21, 6), 7: (16, 8), 9: (10, 12)}),
        (by_two_bits_budget(128, 4), {128: (1, 128), 129: (1, 192)}),
        (by_two_bits_budget(0, 4), {1: (1, 4)}),
        (by_power_budget(-5, 4), {1: (1, 4)}),
    ],
    ids=str,
)
def test_budgets(shapes, wanted):
    assert {n: shapes(n) for n in wanted} == wanted


def test_defaults():
    assert [bucket.shape for bucket in run(None, counting(*[1] * 33, 9))] == [
        (32, 8),
        (1, 8),
        (1, 16),
    ]


def test_a_custom_function_gets_the_raw_length():
    buckets = run(lambda n: (2, n), counting(0, 3, 0))
    assert [bucket.shape for bucket in buckets] == [(2, 0), (1, 3)]


def test_buckets_are_keyed_by_rows_and_length():
    assert references(run(lambda n: (n + 1, 4), counting(1, 2, 1, 2))) == [[0, 2], [1, 3]]


def test_the_padding_example():
    """The Go package flushes in any order. Here the older bucket, of length 8, is first."""
    assert [plain(bucket) for bucket in run(by_power(2, 4), counting(3, 5, 0, 4), pad_id=99)] == [
        ([[1, 2, 3, 99], [99, 99, 99, 99]], [3, 0], [0, 2], 2, 3, False),
        ([[1, 2, 3, 4, 5, 99, 99, 99]], [5], [1], 1, 5, False),
        ([[1, 2, 3, 4]], [4], [3], 1, 4, False),
    ]


def test_a_token_that_equals_the_pad_id_counts():
    (bucket,) = run(by_power(2, 4), [[99, 1, 99]], pad_id=99)
    assert bucket.non_pad_tokens == 3
    assert bucket.mask.tolist() == [[True, True, True, False]]


def test_no_input_gives_no_bucket():
    assert run(None, [], batch_padding=True, max_delay=1) == []


def test_age_runs_from_the_first_row_and_younger_buckets_stay():
    buckets = Buckets(by_power(3, 1), max_delay=10)
    for now, ids in enumerate(counting(4, 1, 2, 4)):
        buckets.push(ids, now, now)
    assert buckets.deadline == 10
    assert buckets.poll(9.999999) == []
    assert references(buckets.poll(11)) == [[0, 3], [1]]
    assert buckets.deadline == 12
    buckets.push([1, 2], "late", 50)  # A row may still join an overdue bucket.
    assert references(buckets.poll(50)) == [[2, "late"]]
    assert buckets.deadline is None


def test_the_bucket_after_a_full_one_has_a_fresh_clock():
    buckets = Buckets(by_power(2, 1), max_delay=10)
    for now in 0, 1, 7:
        buckets.push([1], now, now)
    assert references(buckets.poll(16)) == [[0, 1]]
    assert buckets.deadline == 17


def test_a_clock_that_goes_back_stands_still():
    buckets = Buckets(max_delay=10)
    buckets.poll(100)
    buckets.push([1], now=5)
    assert buckets.deadline == 110


@pytest.mark.parametrize("delay", [None, 0, -1, math.inf])
def test_no_delay(delay):
    buckets = Buckets(max_delay=delay)
    buckets.push([1])
    assert (buckets.deadline, buckets.poll(1e12), len(buckets.flush())) == (None, [], 1)


@pytest.mark.parametrize(("batch_padding", "wanted"), [(False, ["a"]), (True, ["a", None, None])])
def test_batch_padding_governs_timed_and_final_flushes(batch_padding, wanted):
    buckets = Buckets(by_power(3, 2), max_delay=1, batch_padding=batch_padding, pad_id=-1)
    for take in lambda: buckets.poll(1), buckets.flush:
        buckets.push([7], "a")
        (bucket,) = take()
        assert bucket.references == wanted
        assert bucket.ids.tolist() == [[7, -1], [-1, -1], [-1, -1]][: len(wanted)]


@pytest.mark.parametrize("base", [2, 3, 4, 5, 6, 7, 10])
def test_fault_exact_powers_overshoot(base):
    shapes = by_power(1, 1, base)
    for power in (base**k for k in range(60) if base ** (k + 1) < 1 << 59):
        assert (shapes(power).length, shapes(power + 1).length) == (power, power * base)


def test_fault_silent_truncation():
    failed, fine = run(lambda n: (1, 4), counting(6, 4))
    assert isinstance(failed.error, DataError)
    assert str(failed.error) == "the shape 1 x 4 is too short for a sentence of length 6"
    assert (failed.references, fine.references, fine.error) == ([0], [1], None)
    for base in 1, 0.5, 0, -2, math.nan, math.inf:
        for shapes in by_power, by_power_budget:
            with pytest.raises(SpecError, match="above 1"):
                shapes(32, 8, base)


def test_fault_an_empty_sentence_with_no_minimum():
    for shapes in by_power_budget(64, 0), by_two_bits_budget(64, 0), by_power(64, 0):
        assert run(shapes, [[]], batch_padding=True)[0].shape == (64, 1)


def test_fault_no_validation():
    for shapes in by_power, by_two_bits:
        with pytest.raises(SpecError, match="batch size must be at least 1"):
            shapes(0)
        with pytest.raises(SpecError, match="overflows"):
            shapes(1 << 40, 1 << 40)
        with pytest.raises(DataError, match="overflows"):
            shapes(1 << 40)(1 << 40)
    assert two_bit_bucket_len(3 << 61) == 3 << 61
    for rounding in two_bit_bucket_len, by_power(1), by_power(1, 1, 2.5), by_two_bits(1):
        with pytest.raises(DataError, match="overflows"):
            rounding((3 << 61) + 1)
    assert "overflows" in str(run(lambda n: (1 << 40, 1 << 40), [[1]])[0].error)
    assert "has no rows" in str(run(lambda n: (0, 4), [[1]])[0].error)


def test_fault_error_is_never_set():
    failed, fine = run(None, ["1", "x", "2"], lambda text: [int(text)], batch_padding=True)
    assert type(failed.error) is ValueError
    assert (failed.shape, plain(failed)) == ((1, 0), ([[]], [0], [1], 1, 0, True))
    assert (fine.references[:3], fine.error) == ([0, 2, None], None)


def test_fault_output_is_not_reproducible():
    assert [bucket.shape.length for bucket in run(None, counting(1, 9, 17))] == [8, 16, 32]
    assert [bucket.shape.length for bucket in run(None, counting(17, 1, 9))] == [32, 8, 16]
    done = [threading.Event() for _ in range(4)]

    def last_one_first(number):
        assert number == 3 or done[number + 1].wait(TIMEOUT)
        done[number].set()
        return [number]

    assert references(run(by_power(2), range(4), last_one_first, threads=4)) == [[0, 1], [2, 3]]


def test_fault_padding_can_pass_for_data():
    (bucket,) = run(by_power(2, 4), [[1, 2]], batch_padding=True)
    assert bucket.ids.tolist() == [[1, 2, 0, 0], [0, 0, 0, 0]]
    assert (bucket.lengths.tolist(), bucket.n_sentences) == ([2, 0], 1)
