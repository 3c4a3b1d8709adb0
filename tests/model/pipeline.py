"""A whole build."""

from dataclasses import dataclass

from tests.model.histories import group
from tests.model.kvt_encode import Encoder
from tests.model.kvt_fit import Tokenizer, fit, training_records


@dataclass
class Build:
    tokenizer: Tokenizer
    rows: dict  # By split, less the empty ones. Ids are text and times are microseconds.
    accounts: dict  # By source.
    tallies: dict  # By (split, key).


def has_training_data(spec, tables):
    histories, _ = group(spec, tables)
    return any(training_records(spec, histories))


def build(spec, tables, tokenizer=None):
    histories, accounts = group(spec, tables)
    tokenizer = tokenizer or fit(spec, histories)
    encoder = Encoder(spec, tokenizer)
    rows = {}
    for history in histories:
        rows.setdefault(history.split, []).append(encoder.row(history))
    return Build(tokenizer, rows, accounts, dict(encoder.tallies))
