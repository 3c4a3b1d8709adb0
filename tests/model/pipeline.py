"""A whole build."""

import math
from collections import Counter
from dataclasses import dataclass, replace

from tests.model.histories import as_of, group, read_all, training_histories
from tests.model.kvt_encode import Encoder
from tests.model.kvt_fit import Tokenizer, fit
from tests.model.times import settle_dates, until_of


@dataclass
class Build:
    tokenizer: Tokenizer
    rows: dict  # By split, less the empty ones. Ids are text and times are microseconds.
    accounts: dict  # By source.
    tallies: dict  # By (split, key).
    own_events: Counter  # By split, if they are in time.


def has_training_data(spec, tables):
    whole, _ = read_all(spec, tables, settle_dates(spec, tables))
    training = training_histories(spec, whole)
    if any(history.events for history in whole if history.split == "train"):
        return any(history.events for history in training)
    return any(history.profile for history in training)


def build(spec, tables, tokenizer=None):
    moved = tokenizer.moved if tokenizer else settle_dates(spec, tables)
    whole, accounts = read_all(spec, tables, moved)
    tokenizer = tokenizer or replace(fit(spec, training_histories(spec, whole)), moved=moved)
    encoder = Encoder(spec, tokenizer)
    rows, own_events = {}, Counter()
    is_long = spec.get("output", {}).get("layout") == "long"
    for history in group(spec, whole, accounts):
        if is_long and until_of(spec) == math.inf and history.events:
            history = as_of(history, history.events[-1].time)
        rows.setdefault(history.split, []).append(encoder.row(history))
        own_events[history.split] += history.own_events
    return Build(tokenizer, rows, accounts, dict(encoder.tallies), own_events)
