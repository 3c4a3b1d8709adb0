"""Fitting the kvt vocabularies and cuts. Python orders strings as their UTF-8 bytes do."""

import math
import re
import struct
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from tests.model.cells import free_text_of, number_of, value_of
from tests.model.histories import columns_of, group_of, number_columns
from tests.model.ids import hash_of, mix, xxh64

DEFAULTS = {
    "num_buckets": 100,
    "min_freq": 2,
    "max_values_per_key": 100_000,
    "sample_size": 1_000_000,
}
CONTROL_KEYS = ["[PAD]", "[MASK]", "[UNK]", "[USR]", "[EVT]"]
CONTROL_VALUES = ["[PAD]", "[MASK]", "[UNK]"]
NO_TIME = -(2**63)
SIGNS = ["negative", "positive", "unknown", "zero"]
READS_LIKE_CONTROL = re.compile(r"\\*(\[(PAD|MASK|UNK|USR|EVT)\]|<bucket_[0-9]+>)")


@dataclass
class Tokenizer:
    """The entries of tokenizer.json that fitting decides."""

    keys: list
    values: list
    first_bucket: int
    buckets: int
    cuts: dict
    cuts_by: dict
    low_cardinality: list
    moved: dict | None = None  # What stands at the end of its day, by source and column.


def escape(text):
    return "\\" + text if READS_LIKE_CONTROL.fullmatch(text) else text


def declared(spec, role):
    return {column for source in spec["sources"] for column in columns_of(source, role)}


def key_names(spec):
    names = {f"{column}_sign" for column in declared(spec, "signed")}
    for role in ("categorical", "numeric", "signed", "text"):
        names |= declared(spec, role)
    if declared(spec, "milestones"):
        names.add("lifelong")
    return sorted(names)


def magnitude(record, column):
    number = number_of(record.cells[column])
    if number is not None and column in columns_of(record.source, "signed"):
        return abs(number)
    return number


def training_records(histories):
    """Yield (entity, time, record) for all that fitting may see."""
    for history in histories:
        if history.profile:
            yield history.entity, NO_TIME, history.profile
        for event in history.events:
            yield history.entity, event.time, event


def floor_of(spec, histories):
    options = DEFAULTS | spec.get("tokenizer", {})
    entities = {entity for entity, _, _ in training_records(histories)}
    lowered = options["min_freq"] <= 1 or options.get("compat") or len(entities) < 2
    return options.get("min_entities", 1 if lowered else 2)


def retained(owners, options, floor):
    """`owners` has, for each value, the entity of each of its cells."""
    frequent = [
        value
        for value, entities in owners.items()
        if len(entities) >= options["min_freq"] and len(set(entities)) >= floor
    ]
    frequent.sort(key=lambda value: (-len(owners[value]), value))
    return frequent[: options["max_values_per_key"]]


def sample_of(key, candidates, size):
    def rank(candidate):
        entity, time, number = candidate
        (bits,) = struct.unpack("<Q", struct.pack("<d", number))
        return mix(mix((hash_of(entity) + time) % 2**64) ^ xxh64(key) ^ bits)

    return sorted(candidates, key=rank)[:size] if len(candidates) > size else candidates


def reach_of(sample, floor):
    """The lowest and the highest number that `floor` entities reach, or None."""
    numbers = defaultdict(list)
    for entity, _, number in sample:
        numbers[entity].append(number)
    if len(numbers) < floor:
        return None
    low = sorted(map(min, numbers.values()))[floor - 1]
    high = sorted(map(max, numbers.values()))[-floor]
    return (low, high) if low <= high else None


def kept_within(reach, numbers):
    return [min(max(number, reach[0]), reach[1]) for number in numbers]


def round_between(low, high):
    middle = low / 2 + high / 2
    rounded = (round(middle * 10**places, 0) / 10**places for places in range(16))
    return next((cut for cut in (*rounded, middle) if low < cut < high), low)


def group_cuts(numbers, buckets):
    gaps = list(pairwise(sorted(set(numbers))))
    if len(gaps) >= buckets:
        above = {gap[0]: gap for gap in gaps}
        places = ((len(numbers) - 1) * ((i * (100 / buckets)) / 100) for i in range(1, buckets))
        gaps = [above.get(numbers[math.floor(place)], gaps[-1]) for place in places]
    return [round_between(*gap) for gap in gaps]


def percentile_cuts(sample, buckets):
    cuts = []
    for i in range(1, buckets):
        place = (len(sample) - 1) * ((i * (100 / buckets)) / 100)
        j = math.floor(place)
        t = place - j
        a, b = sample[j], sample[min(j + 1, len(sample) - 1)]
        cuts.append(a + (b - a) * t if t < 0.5 else b - (b - a) * (1 - t))
    return cuts


def observe(spec, histories):
    counts, texts = (defaultdict(lambda: defaultdict(list)) for _ in range(2))
    numbers = defaultdict(list)
    for entity, time, record in training_records(histories):
        for column in record.source.get("categorical", []):
            text = value_of(record.cells[column])
            if text or not record.source.get("skip_missing"):
                counts[column][text].append(entity)
        for column in record.source.get("text", []):
            if text := free_text_of(record.cells[column]):
                texts[column][text].append(entity)
        for column in number_columns(record.source):
            number = magnitude(record, column)
            if number and math.isfinite(number):
                for group in {None, group_of(record, column)}:
                    numbers[column, group].append((entity, time, number))
    return counts, texts, numbers


def grouped_columns(spec):
    items = (s.get(role, []) for s in spec["sources"] for role in ("numeric", "signed"))
    return {item["column"] for listed in items for item in listed if isinstance(item, dict)}


def fit(spec, histories):
    options = DEFAULTS | spec.get("tokenizer", {})
    buckets = options["num_buckets"]
    counts, texts, numbers = observe(spec, histories)
    floor = floor_of(spec, histories)

    categories = declared(spec, "milestones") | set(SIGNS if declared(spec, "signed") else [])
    for key_counts in counts.values():
        categories.update(retained(key_counts, options, floor))
    values = CONTROL_VALUES + [escape(value) for value in sorted(categories)]
    first_bucket = len(values)
    values += [f"<bucket_{k}>" for k in range(buckets + 1)]
    shared = {text for key in texts.values() for text in key if len(set(key[text])) >= floor}
    values += [escape(text) for text in sorted(shared)]

    cuts, cuts_by = {}, {key: {} for key in grouped_columns(spec)}
    for (key, group), candidates in numbers.items():
        sample = sample_of(key, candidates, options["sample_size"])
        if not (reach := reach_of(sample, floor)):
            continue
        ordered = sorted(number for _, _, number in sample)
        if group is None:
            cuts[key] = kept_within(reach, percentile_cuts(ordered, buckets))
        elif found := group_cuts(kept_within(reach, ordered), buckets):
            cuts_by[key][group] = found

    return Tokenizer(
        keys=CONTROL_KEYS + [escape(name) for name in key_names(spec)],
        values=list(dict.fromkeys(values)),
        first_bucket=first_bucket,
        buckets=buckets,
        cuts=cuts,
        cuts_by=cuts_by,
        low_cardinality=sorted(texts),
    )
