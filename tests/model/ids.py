"""Entity ids: their hash, shard and split."""

import re

import xxhash

from tests.model.cells import value_of

MASK = 2**64 - 1


def mix(x):
    x = (x + 0x9E3779B97F4A7C15) & MASK
    x = ((x ^ x >> 30) * 0xBF58476D1CE4E5B9) & MASK
    x = ((x ^ x >> 27) * 0x94D049BB133111EB) & MASK
    return x ^ x >> 31


def xxh64(text):
    return xxhash.xxh64_intdigest(text.encode())


def is_int64(text):
    return bool(re.fullmatch(r"0|-?[1-9][0-9]*", text)) and -(2**63) <= int(text) < 2**63


def id_of(cell):
    """An id is text, and the float spelling of an integer is that integer."""
    text = value_of(cell)
    whole = text.removesuffix(".0")
    return whole if is_int64(whole) else text


def hash_of(entity):
    return mix(int(entity)) if is_int64(entity) else xxh64(entity)


def shard_of(entity, shards):
    return (hash_of(entity) >> 48) * shards >> 16


def split_of(entity, spec):
    shares = spec.get("splits", {"train": 1})
    names = sorted(shares, key=lambda name: (name != "train", name))
    draw = (mix(hash_of(entity) ^ mix(spec.get("seed", 0))) >> 11) / 2**53
    total = 0
    for name in names:
        total += shares[name]
        if total > draw:
            return name
    return names[-1]
