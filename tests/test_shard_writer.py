"""pyarrow, Polars and DuckDB read back, bit for bit, what the shard writer was given."""

import os
import subprocess
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

BUILD = Path(os.environ.get("EVTOK_BUILD", Path(__file__).parents[1] / "build"))

NUMBERS = {
    "int32": pa.int32(),
    "int64": pa.int64(),
    "float32": pa.float32(),
    "float64": pa.float64(),
    "time": pa.timestamp("us", "UTC"),
}


def list_of(value_type):
    return pa.list_(pa.field("element", value_type, nullable=False))


COLUMNS = {
    **NUMBERS,
    "größe": pa.string(),
    **{f"event_{name}": list_of(value_type) for name, value_type in NUMBERS.items()},
    "offsets": list_of(pa.int32()),
    **{f"group_{name}": list_of(value_type) for name, value_type in NUMBERS.items()},
}
SCHEMA = pa.schema(pa.field(name, kind, nullable=False) for name, kind in COLUMNS.items())

SHAPES = {
    "one row": {"rows": 1, "max_length": 3},
    "ordinary": {"groups": 2, "rows": 333, "max_length": 60},
    "empty lists and strings": {"groups": 2, "rows": 50, "max_length": 0},
    "many groups": {"groups": 140, "rows": 3, "max_length": 20},
    # Where the huge row fills a page, the next page holds only empty lists.
    "one huge row": {"rows": 4, "max_length": 0, "huge_length": 70_000},
}


def write(folder, values, *, seed=1, groups=1, rows, max_length, huge_length=0):
    """Run the tool, and return the record batches that it gave the writer."""
    arguments = [folder, values, seed, groups, rows, max_length, huge_length]
    subprocess.run([BUILD / "tools" / "write_shard", *map(str, arguments)], check=True)
    with open(folder / "rows.raw", "rb") as raw:
        return [
            pa.record_batch(
                [read_raw(raw, name, rows, str(values)) for name in COLUMNS], schema=SCHEMA
            )
            for _ in range(groups)
        ]


def read_raw(raw, name, rows, plan):
    offsets, values, mapping = (
        pa.py_buffer(raw.read(int.from_bytes(raw.read(8), "little"))) for _ in range(3)
    )
    kind, ends, mapping = (
        COLUMNS[name],
        np.frombuffer(offsets, "<i4"),
        np.frombuffer(mapping, "<i4"),
    )
    is_list = pa.types.is_list(kind)
    value_type, count = (kind.value_type, ends[-1]) if is_list else (kind, rows)
    if kind == pa.string():
        entries = pa.Array.from_buffers(kind, len(ends) - 1, [None, offsets, values])
    else:
        held = values.size // value_type.byte_width
        entries = pa.Array.from_buffers(value_type, held, [None, values])

    form = plan.rstrip("0123456789")
    if name == "offsets" and form in ("cycle", "runs", "codes"):
        places = np.arange(count) - np.repeat(ends[:-1], np.diff(ends))
        entries = pa.array(places * entries[0].as_py(), pa.int32())
    elif form == "cycle":
        entries = entries.take(np.arange(count) % len(entries))
    elif form == "runs":
        entries = entries.take(np.repeat(np.arange(len(entries)), np.diff(mapping, prepend=0)))
    elif form == "codes":
        entries = entries.take(mapping)
    if is_list:
        return pa.Array.from_buffers(kind, rows, [None, offsets], children=[entries])
    return entries


def assert_same_values(got, wanted, name):
    assert got.null_count == 0, name
    if pa.types.is_list(wanted.type):
        np.testing.assert_array_equal(got.value_lengths(), wanted.value_lengths(), name)
        assert_same_values(got.flatten(), wanted.flatten(), name)
    elif wanted.type == pa.string():
        assert got.cast(pa.string()).equals(wanted), name
    else:
        assert got.type == wanted.type, name
        bits = pa.int32() if wanted.type.bit_width == 32 else pa.int64()
        np.testing.assert_array_equal(got.view(bits), wanted.view(bits), name)


def read_with_duckdb(path):
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        return pa.table(connection.read_parquet(str(path)))


def assert_readers_agree(folder, batches):
    wanted = pa.Table.from_batches(batches, SCHEMA)
    parquet, arrow = folder / "rows.parquet", folder / "rows.arrow"
    tables = {
        "pyarrow, Parquet": pq.read_table(parquet),
        "pyarrow, IPC": pa.ipc.open_file(arrow).read_all(),
        "pyarrow, IPC as a stream": pa.ipc.open_stream(arrow.read_bytes()[8:]).read_all(),
        "Polars, Parquet": pl.read_parquet(parquet).to_arrow(),
        "Polars, IPC": pl.read_ipc(arrow).to_arrow(),
        "DuckDB": read_with_duckdb(parquet),
    }
    for reader, table in tables.items():
        table.validate(full=True)
        assert table.column_names == SCHEMA.names, reader
        if reader.startswith("pyarrow"):
            assert table.schema.equals(SCHEMA, check_metadata=reader.endswith("IPC")), reader
        for name in SCHEMA.names:
            got = table[name].combine_chunks()
            assert_same_values(got, wanted[name].combine_chunks(), f"{reader}: {name}")


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("values", ["random", "rising", "extreme", 1, 2, 256, 257])
def test_every_type_and_shape(tmp_path, values, shape):
    assert_readers_agree(tmp_path, write(tmp_path, values, **SHAPES[shape]))


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "form", ["cycle1", "cycle7", "cycle1000", "runs5", "runs1000", "codes5", "codes1000"]
)
def test_columns_that_are_not_laid_out(tmp_path, form, shape):
    assert_readers_agree(tmp_path, write(tmp_path, form, **SHAPES[shape]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "huge_length"),
    [
        *[(values, 0) for values in ["random", "rising", 1, 5000]],
        # The larger number is too many for a dictionary.
        *[(f"{form}{n}", 0) for form in ["cycle", "runs", "codes"] for n in [999, 120_000]],
        (9, 300_000),
    ],
)
def test_many_pages(tmp_path, values, huge_length):
    rows = 3 if huge_length else 140_000
    max_length = 0 if huge_length else 2
    batches = write(tmp_path, values, rows=rows, max_length=max_length, huge_length=huge_length)
    assert_readers_agree(tmp_path, batches)


@pytest.mark.parametrize("rows", [2, 8, 9, 32, 33, 34, 128, 129, 130, 257])
@pytest.mark.parametrize("values", ["rising", 3])
def test_counts_around_block_sizes(tmp_path, values, rows):
    batches = write(tmp_path, values, seed=rows, rows=rows, max_length=4, huge_length=rows)
    assert_readers_agree(tmp_path, batches)


def test_a_file_with_no_groups(tmp_path):
    assert_readers_agree(tmp_path, write(tmp_path, "random", groups=0, rows=1, max_length=0))


@pytest.mark.parametrize(
    ("values", "column", "encoding", "bytes_per_value"),
    [
        (1, "event_time", "RLE_DICTIONARY", 0.1),
        (256, "event_int32", "RLE_DICTIONARY", 1.1),
        (257, "event_float64", "RLE_DICTIONARY", 2.1),
        (10, "größe", "RLE_DICTIONARY", 1.5),
        ("rising", "event_time", "DELTA_BINARY_PACKED", 4.5),
        ("random", "event_time", "PLAIN", 8.1),
    ],
)
def test_the_values_choose_the_encoding(tmp_path, values, column, encoding, bytes_per_value):
    write(tmp_path, values, rows=1000, max_length=200)
    group = pq.read_metadata(tmp_path / "rows.parquet").row_group(0)
    chunk = group.column(SCHEMA.get_field_index(column))
    assert encoding in chunk.encodings
    assert chunk.has_dictionary_page == (encoding == "RLE_DICTIONARY")
    assert chunk.total_uncompressed_size < bytes_per_value * chunk.num_values


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "compression", "bytes_per_value"),
    [("random", "UNCOMPRESSED", 4.1), (7, "ZSTD", 0.5), (16, "ZSTD", 0.6), (600, "ZSTD", 1.6)],
)
def test_the_values_choose_the_compression(tmp_path, values, compression, bytes_per_value):
    """The tool's backend only stores, so all that is saved is saved by Huffman coding."""
    assert_readers_agree(tmp_path, write(tmp_path, values, rows=700, max_length=900))
    group = pq.read_metadata(tmp_path / "rows.parquet").row_group(0)
    chunk = group.column(SCHEMA.get_field_index("event_int32"))
    assert chunk.compression == compression
    assert chunk.total_compressed_size < bytes_per_value * chunk.num_values


def test_parquet_row_groups_tile_the_file(tmp_path):
    write(tmp_path, 5, groups=3, rows=20, max_length=9)
    path = tmp_path / "rows.parquet"
    metadata = pq.read_metadata(path)
    assert metadata.created_by == "evtok"
    assert metadata.schema.column(6).path == "event_int32.list.element"
    groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    assert [group.num_rows for group in groups] == [20, 20, 20]

    position = len(b"PAR1")
    for group in groups:
        chunks = [group.column(i) for i in range(group.num_columns)]
        assert group.total_byte_size == sum(chunk.total_uncompressed_size for chunk in chunks)
        for chunk in chunks:
            assert (chunk.dictionary_page_offset or chunk.data_page_offset) == position
            position += chunk.total_compressed_size
            assert chunk.has_offset_index
    # Between the last page and the footer, each chunk's index lists its one page in a few bytes.
    indexes = path.stat().st_size - 8 - metadata.serialized_size - position
    assert 10 <= indexes / (len(groups) * metadata.num_columns) <= 16


def test_arrow_buffers_are_aligned_and_used_in_place(tmp_path):
    write(tmp_path, "random", groups=3, rows=21, max_length=9)
    with pa.memory_map(str(tmp_path / "rows.arrow")) as file:
        mapped = file.read_buffer()
        reader = pa.ipc.open_file(mapped)
        assert reader.num_record_batches == 3
        for i in range(3):
            for column in reader.get_batch(i).columns:
                for buffer in filter(None, column.buffers()):
                    offset = buffer.address - mapped.address
                    assert 0 < offset < mapped.size
                    assert offset % 64 == 0
