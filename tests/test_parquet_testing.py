"""The files of apache/parquet-testing read as pyarrow reads them, under both backends."""

import math
import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.backends import BACKENDS, RefusedError, build, cells_by_key
from tests.support.command import ROOT
from tests.support.project import T0, spec_of

FOLDER = ROOT.parent / "shared" / "data" / "parquet-testing"
if not FOLDER.is_dir():
    pytest.skip("parquet-testing is not in ../shared/data", allow_module_level=True)

FILES = sorted(path.name for path in FOLDER.glob("*.parquet"))
KEEP_ALL = {"min_freq": 1, "max_values_per_key": 1_000_000}
MOMENT = re.compile(r"([+-]?\d+-\d\d-\d\d) ([\d:.]+)(\+00:00)?")


def spec_for(path, names):
    """With one entity and one time, the events stay in the order of the rows."""
    source = {"name": "events", "path": path, "entity": "one", "time": "now", "categorical": names}
    source["columns"] = {"one": {"const": 1}, "now": {"const": T0}}
    return spec_of(
        source, tokenizer=KEEP_ALL, normalize=False, output={"shards": 1, "format": "arrow"}
    )


def leaves(name, array):
    """The flat columns, and those that a dotted name or [0] reaches."""
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from leaves(f"{name}.{field.name}", child)
    elif pa.types.is_list(array.type):
        firsts = [items[0] if items else None for items in array.to_pylist()]
        yield from leaves(f"{name}[0]", pa.array(firsts, array.type.value_type))
    elif not pa.types.is_nested(array.type):
        yield name, array


def is_text(array):
    if "binary" not in str(array.type):
        return True
    cells = [cell for cell in array.to_pylist() if cell]
    if pa.types.is_fixed_size_binary(array.type) and any(b"\0" in cell for cell in cells):
        return False
    return all(cell.decode(errors="ignore").encode() == cell for cell in cells)


def exact_float(value):
    return "NaN" if math.isnan(value) else float(value).hex()


def pyarrows_values(array):
    if pa.types.is_timestamp(array.type):
        return array.cast(pa.int64()).to_pylist()
    values = array.to_pylist()
    if pa.types.is_floating(array.type):
        return [None if value is None else exact_float(value) for value in values]
    return [None if value in ("", b"") else value for value in values]


def parser_of(kind):
    """From a category back to its value. It loses nothing, so that equal means exactly equal."""
    if pa.types.is_timestamp(kind):
        return lambda text: int(
            np.datetime64("T".join(MOMENT.fullmatch(text).group(1, 2)), kind.unit).astype("int64")
        )
    if pa.types.is_floating(kind):
        return lambda text: exact_float(float(text) if kind == pa.float64() else np.float32(text))
    if pa.types.is_boolean(kind):
        return {"true": True, "false": False}.__getitem__
    if pa.types.is_integer(kind):
        return int
    if pa.types.is_decimal(kind):
        return Decimal
    return str.encode if "binary" in str(kind) else str


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:source 'events' has no rows")
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", FILES)
def test_every_column_is_equal_or_refused(name, backend, tmp_path, record_property):
    path = FOLDER / name
    table = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    whole = {column: table[column].combine_chunks() for column in table.column_names}
    columns = dict(leaf for item in whole.items() for leaf in leaves(*item))
    readable = {column: array for column, array in columns.items() if is_text(array)}

    cells = {}
    if table.num_rows == 0:
        with pytest.raises(RefusedError, match="rows read: 0"):
            build(backend, spec_for(path, list(readable)), tmp_path)
    elif readable:
        cells = cells_by_key(build(backend, spec_for(path, list(readable)), tmp_path))
    for column, array in readable.items():
        parse = parser_of(array.type)
        found = [parse(text) if text else None for text in cells.get(column, [])]
        assert found == pyarrows_values(array), column

    refusals = dict.fromkeys(columns.keys() - readable.keys(), "is not UTF-8 text")
    for column in whole.keys() - columns.keys():
        kind = whole[column].type
        is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind)
        plain = is_list and not pa.types.is_nested(kind.value_type)
        refusals[column] = "list: true" if plain else "can play no role"
    for column, fact in refusals.items():
        with pytest.raises(RefusedError, match=fact):
            build(backend, spec_for(path, [column]), tmp_path / "refused")

    record_property("flat_equal", len(readable.keys() & whole.keys()))
    record_property("flat_refused", len(refusals.keys() & columns.keys() & whole.keys()))
    record_property("nested_parts_equal", len(readable.keys() - whole.keys()))


def flip_a_byte_in_a_page(content):
    return content[:200] + bytes([content[200] ^ 1]) + content[201:]


DAMAGE = {
    "a page that fails its checksum": flip_a_byte_in_a_page,
    "cut short": lambda content: content[:-100],
    "no page headers": lambda content: content[:4] + bytes(1000) + content[1004:],
    "a footer of ones": lambda content: content[:-108] + b"\xff" * 100 + content[-8:],
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("damage", DAMAGE)
def test_what_pyarrow_refuses_gets_an_error_that_names_the_file(damage, backend, tmp_path):
    path = tmp_path / "damaged.parquet"
    sound = FOLDER / "datapage_v1-uncompressed-checksum.parquet"
    path.write_bytes(DAMAGE[damage](sound.read_bytes()))
    with pytest.raises((OSError, pa.ArrowException)):
        pq.ParquetFile(path, page_checksum_verification=True).read()
    with pytest.raises(RefusedError, match=r"damaged\.parquet"):
        build(backend, spec_for(path, ["a", "b"]), tmp_path)
