"""Comparing a dataset with what the model built."""

from collections import Counter
from dataclasses import asdict
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import pytest


def totals(rows):
    return {
        "entities": len(rows),
        "events": sum(row["length"] for row in rows),
        "tokens": sum(row["n_tokens"] for row in rows),
    }


def assert_holds(entry, expected):
    """A JSON map has at least the expected entries."""
    assert {key: entry[key] for key in expected} == expected


def assert_same_rows(found, expected):
    assert [row["entity_id"] for row in found] == [row["entity_id"] for row in expected]
    for found_row, expected_row in zip(found, expected, strict=True):
        assert found_row == expected_row


def assert_same_account(found, expected):
    assert (found["rows_read"], found["rows_kept"]) == (expected.rows_read, expected.rows_kept)
    assert found.get("left_out", {}) == dict(expected.left_out)
    cells = {
        (column, what): count
        for column, counts in found.get("cells", {}).items()
        for what, count in counts.items()
    }
    assert cells == dict(expected.cells)


def assert_same_lengths(found, rows):
    lengths = [row["length"] for row in rows]
    bins = Counter(length.bit_length() for length in lengths)
    assert (found["min"], found["max"]) == (
        Context(2, ROUND_FLOOR).create_decimal(min(lengths)),
        Context(2, ROUND_CEILING).create_decimal(max(lengths)),
    )
    assert found["bins"] == [bins[k] for k in range(max(bins) + 1)]


def assert_same_tallies(manifest, expected):
    found = {
        (split, key): tally
        for split, entry in manifest["splits"].items()
        for key, tally in entry.get("fields", {}).items()
        if tally["cells"]
    }
    assert found.keys() == expected.keys()
    for place, tally in expected.items():
        rate = pytest.approx(tally["unknown"] / tally["cells"])
        assert found[place] == {**tally, "unknown_rate": rate}, place


def assert_matches_model(dataset, expected):
    manifest = dataset.manifest
    assert_holds(dataset.tokenizer, asdict(expected.tokenizer))

    assert {path.parent.name for path in dataset.shards()} == set(expected.rows)
    for split, rows in expected.rows.items():
        assert_same_rows(dataset.rows(split), rows)
        assert_holds(manifest["splits"][split], totals(rows))
        assert_same_lengths(manifest["splits"][split]["lengths"], rows)
        period = manifest["splits"][split].get("period", {"events": 0})
        assert period["events"] == expected.own_events[split]
    assert_holds(manifest, totals([row for rows in expected.rows.values() for row in rows]))

    for source, account in expected.accounts.items():
        assert_same_account(dataset.account(source), account)
    assert_same_tallies(manifest, expected.tallies)
