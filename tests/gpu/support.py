"""Comparing the device with the CPU. EVTOK_CUDA_LIBRARY names the library under test.

test_bytes, test_arrays and test_errors also run on a GPU machine that has only NumPy, pyarrow and
PyTorch, so they and this module use unittest.
"""

import contextlib
import ctypes
import os
import tempfile
import unittest
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa

import evtok

LIBRARY = os.environ["EVTOK_CUDA_LIBRARY"]
ON_GPU = "EVTOK_TEST_GPU" in os.environ
TOTALS = ["pieces", "rows_sorted", "ids_made", "bytes_up", "bytes_down", "bytes_held"]

START = 1_704_067_200  # 2024-01-01, in seconds.
DAY = 86_400


def totals():
    """As cuda/totals.h has them."""
    total = ctypes.CDLL(LIBRARY).evtok_cuda_total
    total.restype = ctypes.c_int64
    return {name: total(index) for index, name in enumerate(TOTALS)}


@contextlib.contextmanager
def device_work():
    """Gives a Counter, which afterwards has what the library did within."""
    before, done = totals(), Counter()
    yield done
    done.update({name: value - before[name] for name, value in totals().items()})


def device_memory(size):
    return mock.patch.dict(os.environ, EVTOK_DEVICE_MEMORY=size or "")


def files_of(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def outcome(work):
    """What `work` returns or how it is refused, and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", evtok.EvtokWarning)
        try:
            result = work()
        except (evtok.DataError, evtok.SpecError) as error:
            result = repr(error)
    return result, [str(each.message) for each in caught if each.category is evtok.EvtokWarning]


def build_on_both(spec, folder, **options):
    """Assert that the files and warnings are the same. Give the dataset and the device's work."""

    def build(device):
        out = Path(tempfile.mkdtemp(dir=folder)) / "out"
        return evtok.build(spec, out, device=device, **options), files_of(out)

    with device_work() as idle:
        expected, advice = outcome(lambda: build("cpu"))
    with device_work() as work:
        found, same_advice = outcome(lambda: build("cuda"))
    assert not any(idle.values()) and work["bytes_held"] == 0
    assert same_advice == advice
    if isinstance(expected, str):
        assert found == expected
        return None, work
    assert not isinstance(found, str), found
    assert sorted(found[1]) == sorted(expected[1])
    assert [name for name, data in expected[1].items() if found[1][name] != data] == []
    return found[0], work


def to_numpy(array):
    import torch

    return torch.from_dlpack(array).cpu().numpy() if ON_GPU else np.from_dlpack(array)


def flat_columns(table):
    """An Arrow table as `keep_on_device` lays it out."""
    arrays = {}
    for name in table.column_names:
        column = table[name].combine_chunks()
        if pa.types.is_string(column.type):
            texts = [text.encode() for text in column.to_pylist()]
            arrays[name] = np.frombuffer(b"".join(texts), np.uint8)
            arrays[f"{name}.offsets"] = np.cumsum([0, *map(len, texts)], dtype=np.int64)
            continue
        is_list = pa.types.is_list(column.type)
        values = (column.flatten() if is_list else column).to_numpy()
        arrays[name] = values.view(np.int64) if values.dtype.kind == "M" else values
        if is_list:
            lengths = column.value_lengths().to_numpy()
            arrays[f"{name}.offsets"] = np.cumsum([0, *lengths], dtype=np.int64)
    return arrays


def encode_on_both(tokenizer, tables, **options):
    """Assert that the rows are the same, returned or kept. Give the work of keeping them."""
    expected = outcome(lambda: tokenizer.encode(tables, **options))
    with device_work() as returning:
        assert outcome(lambda: tokenizer.encode(tables, device="cuda", **options)) == expected
    with device_work() as work:
        kept, advice = outcome(
            lambda: tokenizer.encode(tables, device="cuda", keep_on_device=True, **options)
        )
    assert advice == expected[1]
    if isinstance(expected[0], str):
        assert kept == expected[0]
        return work
    assert returning["ids_made"] == work["ids_made"]
    wanted = flat_columns(expected[0])
    assert list(kept) == list(wanted)
    for name, values in wanted.items():
        found = to_numpy(kept[name])
        assert (found.dtype, found.tobytes()) == (values.dtype, values.tobytes()), name
    return work


def payments(rows, seed=0, *, entities=300, ordered=False, string_ids=False):
    """Many rows share a time, some are before 1970, and every field has nulls and rare values."""
    random = np.random.default_rng(seed)

    def with_nulls(values):
        return pa.array(values, mask=random.random(rows) < 0.1)

    def words(prefix, numbers):
        return with_nulls([f"{prefix}{number}" for number in numbers])

    ids = random.integers(-entities // 10, entities, rows)
    times = START + random.integers(0, 60, rows) * DAY + 60
    times[random.random(rows) < 0.02] = -DAY - 60
    odd = random.choice([0.0, -0.0, np.nan, np.inf, -np.inf, 1e-300], rows)
    return pa.table(
        {
            "id": [f"é{number}" if number % 3 else str(number) for number in ids]
            if string_ids
            else ids,
            "at": (np.sort(times) if ordered else times).astype("datetime64[s]"),
            "shop": words("shop", random.zipf(1.3, rows) % 700),
            "kind": words("kind", random.integers(0, 4, rows)),
            "amount": with_nulls((random.normal(0, 30, rows)).round(1)),
            "balance": with_nulls(
                np.where(random.random(rows) < 0.1, odd, random.normal(size=rows))
            ),
            "items": with_nulls(random.integers(0, 9, rows)),
            "never": pa.nulls(rows, pa.float64()),
            "memo": words("paid for the order ", random.integers(0, 400, rows)),
            "note": words("n", random.integers(0, 3, rows)),
            "tags": words("a;b;", random.integers(0, 5, rows)),
            "line": random.integers(-20, 20, rows),
        }
    )


def people(entities=320):
    ids = np.arange(entities)
    opened = pa.array((START + ids % 90 * DAY + 60).astype("datetime64[s]"), mask=ids % 7 == 0)
    return pa.table({"id": ids, "plan": ids % 3, "age": ids % 50, "opened": opened})


PLAIN = {"categorical": ["shop", "kind"], "signed": ["amount"], "numeric": ["balance", "never"]}
PLAIN_WIDTH = 6  # The amount has two tokens.
PROFILE = {"profile": True, "categorical": ["plan"], "numeric": ["age"], "milestones": ["opened"]}


def source(table, name="payments", **keys):
    return {"name": name, "data": table, "time": "at", **PLAIN, **keys}


def spec_of(*sources, **keys):
    return {"entity": "id", "sources": list(sources), **keys}


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(warnings.catch_warnings())
        warnings.simplefilter("ignore", evtok.EvtokWarning)
