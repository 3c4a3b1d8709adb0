"""Columns of every Arrow type, each with what it means in the roles that it can play."""

import datetime as dt
import uuid
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tests.support.project import SECOND, T0

EPOCH = dt.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Case:
    """Four cells, of which the third is missing. The meanings are those of the other three."""

    array: pa.Array
    texts: list
    numbers: list | None = None
    times: list | None = None  # Microseconds.
    ids: list | None = None
    path: str = ""
    in_parquet: bool = True


def gapped(values, gap=None):
    return [*values[:2], gap, values[2]]


def column(values, kind):
    return pa.array(gapped(values), kind)


def micros(text):
    return (dt.datetime.fromisoformat(text) - EPOCH) // dt.timedelta(microseconds=1)


def integers(kind, values, timed=False):
    texts = list(map(str, values))
    times = [value * SECOND for value in values] if timed else None
    return Case(column(values, kind), texts, list(map(float, values)), times, texts)


def floats(kind):
    array = pa.array(np.array([-2.5, 7, 0, 0.125], kind), mask=np.arange(4) == 2)
    return Case(array, ["-2.5", "7.0", "0.125"], [-2.5, 7, 0.125], ids=["-2.5", "7", "0.125"])


def decimals(kind, texts, timed=False, in_parquet=True):
    values = list(map(Decimal, texts))
    times = [int(value * SECOND) for value in values] if timed else None
    ids = [str(int(value)) if value == int(value) else str(value) for value in values]
    return Case(column(values, kind), texts, list(map(float, values)), times, ids, "", in_parquet)


def strings(kind, **keys):
    texts = [f"{T0}.500000", f"{T0 + 1}.250000", f"{T0 + 2}.125000"]  # Too long for a view's own.
    times = [int(Decimal(text) * SECOND) for text in texts]
    array = column(texts, pa.string()).cast(kind)
    return Case(array, texts, list(map(float, texts)), times, texts, **keys)


def words(kind, texts=("é", "tea", "a long name of a shop"), **keys):
    return Case(column(texts, pa.string()).cast(kind), list(texts), ids=list(texts), **keys)


def dates(kind):
    texts = ["0001-01-01", "1969-12-31", "9999-12-31"]
    array = column(list(map(dt.date.fromisoformat, texts)), kind)
    return Case(array, texts, times=list(map(micros, texts)), ids=texts)


def timestamps(unit, zone):
    digits = {"s": 0, "ms": 3, "us": 6, "ns": 9}[unit]
    wide = ["0001-01-01 00:00:00", "1969-12-31 23:59:59", "9999-12-31 23:59:59"]
    narrow = ["1700-01-01 00:00:00", "1969-12-31 23:59:59", "2200-07-01 12:00:00"]
    seconds = narrow if unit == "ns" else wide
    fraction = "123456789"[:digits]
    ticks = [micros(text) // SECOND * 10**digits + int(fraction or 0) for text in seconds]
    texts = [f"{text}.{fraction or '000'}{'+00:00' if zone else ''}" for text in seconds]
    times = [tick * SECOND // 10**digits for tick in ticks]
    return Case(column(ticks, pa.timestamp(unit, zone)), texts, times=times, ids=texts)


def clocks(kind, per_second, fraction):
    ticks = [0, 3661 * per_second, 86400 * per_second - 1]
    return Case(column(ticks, kind), ["00:00:00", "01:01:01", "23:59:59" + fraction])


def durations(unit, digits):
    ticks = [-90 * 10**digits, 1, 86400 * 10**digits]
    seconds = [Decimal(tick).scaleb(-digits) for tick in ticks]
    texts = [f"{value:.{digits}f}" for value in seconds]
    return Case(column(ticks, pa.duration(unit)), texts, list(map(float, seconds)))


def uuids():
    values = [uuid.UUID(int=0), uuid.UUID(int=2**128 - 1), uuid.UUID(int=0x1234_5678_9ABC << 70)]
    storage = column([value.bytes for value in values], pa.binary(16))
    texts = list(map(str, values))
    return Case(pa.ExtensionArray.from_storage(pa.uuid(), storage), texts, ids=texts)


def coded(case, indices):
    """The missing cell is a null index, and the dictionary has an unused entry in front."""
    entries = pa.concat_arrays([case.array[1:2], case.array[:2], case.array[3:]])
    array = pa.DictionaryArray.from_arrays(column([1, 2, 3], indices), entries)
    return replace(case, array=array)


def with_null_entry(case):
    array = pa.DictionaryArray.from_arrays(pa.array(range(4), pa.int8()), case.array)
    return replace(case, array=array, in_parquet=False)


def in_struct(case, name="x"):
    """The struct is null where the cell is missing, and its field is not."""
    filled = pa.concat_arrays([case.array[:2], case.array[:1], case.array[3:]])
    fields = [pa.array(range(4)), filled]
    array = pa.StructArray.from_arrays(fields, ["a", name], mask=pa.array(np.arange(4) == 2))
    return replace(case, array=array, path=f".{name}{case.path}")


def in_list(case, kind, in_parquet=True):
    """The cell is each list's second element, and the missing one's list is too short."""
    first, second, _, last = case.array.to_pylist()
    third = None if pa.types.is_fixed_size_list(kind) else [first]
    array = pa.array([[last, first], [None, second], third, [first, last]], kind)
    return replace(case, array=array, path=f"[1]{case.path}", in_parquet=in_parquet)


def in_runs(case, ends):
    array = pc.run_end_encode(case.array, run_end_type=ends)
    return replace(case, array=array, in_parquet=False)


def _flat_cases():
    cases = {
        "bool": Case(column([True, False, True], pa.bool_()), ["true", "false", "true"]),
        "uint64": integers(pa.uint64(), [1, 2**63, 2**64 - 1]),
        "int64": integers(pa.int64(), [-(2**63), 2**53 + 1, 2**63 - 1]),
        "fixed_binary": words(pa.binary(3), ["EUR", "USD", "é!"]),
        "date32": dates(pa.date32()),
        "date64": dates(pa.date64()),
        "time_s": clocks(pa.time32("s"), 1, ""),
        "time_ms": clocks(pa.time32("ms"), 10**3, ".999"),
        "time_us": clocks(pa.time64("us"), 10**6, ".999999"),
        "time_ns": clocks(pa.time64("ns"), 10**9, ".999999999"),
        "decimal128": decimals(pa.decimal128(38, 2), ["-0.05", "7.00", "9" * 36 + ".25"]),
        "decimal256": decimals(pa.decimal256(76, 1), ["-" + "8" * 70 + ".5", "7.0", "0.1"]),
        "decimal_seconds": decimals(
            pa.decimal128(13, 3), [f"{T0 + i}.125" for i in range(3)], True
        ),
    }
    for bits in (8, 16, 32):
        half = 2 ** (bits - 1)
        cases[f"int{bits}"] = integers(f"int{bits}", [-half, 7, half - 1])
        cases[f"uint{bits}"] = integers(f"uint{bits}", [1, half, 2 * half - 1])
    for kind in ("int32", "uint32", "int64", "uint64"):
        cases[f"{kind}_seconds"] = integers(kind, [T0, T0 + 1, T0 + 2], timed=True)
    for kind in ("float16", "float32", "float64"):
        cases[kind] = floats(kind)
    for name in ("string", "large_string", "binary", "large_binary", "string_view", "binary_view"):
        cases[f"{name}_digits"] = strings(getattr(pa, name)())
        cases[name] = words(getattr(pa, name)())
    for unit, digits in {"s": 0, "ms": 3, "us": 6, "ns": 9}.items():
        cases[f"duration_{unit}"] = durations(unit, digits)
        for zone in (None, "UTC", "America/New_York", "+05:30"):
            cases[f"timestamp_{unit}_{zone}"] = timestamps(unit, zone)
    cases["decimal32"] = decimals(pa.decimal32(9, 2), ["-0.05", "7.00", "9999999.99"])
    cases["decimal64"] = decimals(pa.decimal64(18, 2), ["-0.05", "7.00", "9" * 16 + ".99"])
    cases["uuid"] = uuids()
    texts = ['"tea"', "[1, 2]", '{"a": null}']
    array = pa.ExtensionArray.from_storage(pa.json_(), column(texts, pa.string()))
    cases["json"] = Case(array, texts, ids=texts)
    return cases


def all_cases():
    cases = _flat_cases()
    digits, moments = cases["string_digits"], cases["timestamp_ms_UTC"]
    for kind in ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"):
        cases[f"dictionary_by_{kind}"] = coded(digits, kind)
    for name in ("int64_seconds", "float64", "decimal128", "date32", "timestamp_ms_UTC"):
        cases[f"dictionary_of_{name}"] = coded(cases[name], pa.int32())
    cases["dictionary_with_a_null"] = with_null_entry(digits)
    for name in ("string_digits", "int64_seconds", "bool", "uuid", "dictionary_by_int32"):
        cases[f"struct_of_{name}"] = in_struct(cases[name])
    cases["struct_in_struct"] = in_struct(in_struct(moments, "with.dot"), "inner")
    cases["list"] = in_list(digits, pa.list_(pa.string()))
    cases["large_list"] = in_list(digits, pa.large_list(pa.string()))
    cases["fixed_list"] = in_list(digits, pa.list_(pa.string(), 2), in_parquet=False)
    cases["list_view"] = in_list(digits, pa.list_view(pa.string()), in_parquet=False)
    cases["large_list_view"] = in_list(digits, pa.large_list_view(pa.string()), in_parquet=False)
    cases["list_in_struct"] = in_struct(cases["list"])
    inner = cases["struct_of_int64_seconds"]
    cases["struct_in_list"] = in_list(inner, pa.list_(inner.array.type))
    cases["list_in_list"] = in_list(cases["list"], pa.list_(cases["list"].array.type))
    cases["runs_by_int16"] = in_runs(digits, pa.int16())
    cases["runs_by_int32"] = in_runs(moments, pa.int32())
    cases["runs_by_int64"] = in_runs(cases["decimal128"], pa.int64())
    return cases
