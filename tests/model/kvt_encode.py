"""Encoding histories as kvt rows, and tallying their cells."""

from bisect import bisect_left
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import accumulate

from tests.model.cells import free_text_of, number_of, value_of
from tests.model.histories import columns_of, event_sources, group_of, number_columns
from tests.model.kvt_fit import escape, magnitude

UNK = 2


def sign_of(number):
    if number is None:
        return "unknown"
    if number == 0:
        return "zero"
    return "negative" if number < 0 else "positive"


class Encoder:
    def __init__(self, spec, tokenizer):
        self.tokenizer = tokenizer
        self.sources = [source["name"] for source in event_sources(spec)]
        self.key_ids = {key: i for i, key in enumerate(tokenizer.keys)}
        self.value_ids = {value: i for i, value in enumerate(tokenizer.values)}
        self.tallies = defaultdict(Counter)  # By (split, key).

    def look_up(self, text):
        return self.value_ids.get(escape(text), UNK)

    def bucket(self, key, group, number):
        if number == 0:
            return self.tokenizer.first_bucket
        cuts = self.tokenizer.cuts_by.get(key, {}).get(group, self.tokenizer.cuts.get(key))
        if number is None or cuts is None:
            return UNK
        middle = Fraction(2 * bisect_left(cuts, number) + 1, 2 * (len(cuts) + 1))
        return self.tokenizer.first_bucket + 1 + int(middle * self.tokenizer.buckets)

    def fields(self, record):
        """Yield (key, value id, whether the cell is missing)."""
        for column in record.source.get("categorical", []):
            text = value_of(record.cells[column])
            yield column, self.look_up(text), not text
        for column in record.source.get("text", []):
            text = free_text_of(record.cells[column])
            listed = column in self.tokenizer.low_cardinality
            yield column, self.look_up(text) if listed else UNK, not text
        for column in number_columns(record.source):
            number = magnitude(record, column)
            yield column, self.bucket(column, group_of(record, column), number), number is None
        for column in columns_of(record.source, "signed"):
            number = number_of(record.cells[column])
            yield f"{column}_sign", self.look_up(sign_of(number)), number is None

    def tally(self, split, key, value_id, missing):
        tally = self.tallies[split, key]
        tally["cells"] += 1
        tally["missing"] += missing
        tally["unknown"] += value_id == UNK and not missing

    def tokens(self, split, record):
        """(key id, value id) for each field, in order of key id."""
        tokens = []
        for key, value_id, missing in self.fields(record):
            self.tally(split, key, value_id, missing)
            if not (missing and record.source.get("skip_missing")):
                tokens.append((self.key_ids[escape(key)], value_id))
        return sorted(tokens)

    def profile_tokens(self, history):
        """(key id, value id, time) for the fields and then the milestones."""
        if history.profile is None:
            return []
        milestones = []
        for name, time in history.profile.milestones.items():
            self.tally(history.split, "lifelong", self.look_up(name), time is None)
            if time is not None:
                milestones.append((self.key_ids["lifelong"], self.look_up(name), time))
        milestones.sort(key=lambda token: token[2])
        fields = self.tokens(history.split, history.profile)
        return [(key_id, value_id, 0) for key_id, value_id in fields] + milestones

    def row(self, history):
        profile = self.profile_tokens(history)
        events = [self.tokens(history.split, event) for event in history.events]
        tokens = [token for event in events for token in event]
        return {
            "entity_id": history.entity,
            "length": len(events),
            "n_tokens": len(tokens) + len(profile),
            "times": [event.time for event in history.events],
            "sources": [self.sources.index(event.source["name"]) for event in history.events],
            "event_offsets": [0, *accumulate(len(event) for event in events)],
            "key_ids": [key_id for key_id, _ in tokens],
            "val_ids": [value_id for _, value_id in tokens],
            "val_pos": [0] * len(tokens),
            "profile_key_ids": [key_id for key_id, _, _ in profile],
            "profile_val_ids": [value_id for _, value_id, _ in profile],
            "profile_val_pos": [0] * len(profile),
            "profile_times": [time for _, _, time in profile],
        }
