"""Length bucketing: a stream of sentences in, padded batches of a few shapes out."""

from evtok.bucket._bucketizer import Bucketizer
from evtok.bucket._buckets import Bucket, Buckets
from evtok.bucket._shapes import (
    Shape,
    by_power,
    by_power_budget,
    by_two_bits,
    by_two_bits_budget,
    two_bit_bucket_len,
)
from evtok.bucket._stream import BucketStream

__all__ = [
    "Bucket",
    "BucketStream",
    "Bucketizer",
    "Buckets",
    "Shape",
    "by_power",
    "by_power_budget",
    "by_two_bits",
    "by_two_bits_budget",
    "two_bit_bucket_len",
]
