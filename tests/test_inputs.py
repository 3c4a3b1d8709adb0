"""However rows are stored and cut into files, the same dataset comes out."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.dataset import snapshot
from tests.support.project import T0, Project, events, source, spec_of
from tests.support.tables import csv_text

ROWS = 600


def make_table():
    """Ties are many, so any change in the order of rows shows."""
    rng = random.Random(0)
    return events(
        id=[f"u{rng.randrange(20)}" for _ in range(ROWS)],
        at=[T0 + rng.randrange(10) for _ in range(ROWS)],
        shop=[rng.choice(["tea", "café", "corner shop", None]) for _ in range(ROWS)],
        amount=[round(rng.gauss(0, 50), 2) for _ in range(ROWS)],
    )


TABLE = make_table()


def spec_for(path, **keys):
    declared = source(path, categorical=["shop"], signed=["amount"], **keys)
    return spec_of(declared, tokenizer={"sample_size": 100})


@pytest.fixture(scope="module")
def expected(evtok, tmp_path_factory):
    project = Project(evtok, tmp_path_factory.mktemp("plain"))
    return snapshot(project.build_and_compare(spec_for("events.csv"), events=TABLE).folder)


def built(project, path, **keys):
    project.write_spec(spec_for(path, **keys))
    return snapshot(project.build().folder)


@pytest.mark.parametrize(
    "suffix",
    ["tsv", "csv.gz", "csv.zst", "csv.bz2", "tsv.gz", "parquet", "arrow", "feather", "ipc"],
)
def test_the_suffix_picks_the_reader(project, expected, suffix):
    project.write(f"events.{suffix}", TABLE)
    assert built(project, f"events.{suffix}") == expected


TEXT_VARIANTS = {
    "semicolons": csv_text(TABLE, ";"),
    "tabs": csv_text(TABLE, "\t"),
    "bars": csv_text(TABLE, "|"),
    "crlf": csv_text(TABLE).replace("\n", "\r\n"),
    "no final line end": csv_text(TABLE).rstrip("\n"),
    "byte order mark": "\ufeff" + csv_text(TABLE),
    "all quoted": '"' + csv_text(TABLE).replace(",", '","').replace("\n", '"\n"')[:-1],
}


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_dialects_are_detected(project, expected, variant):
    project.write("events.csv", TEXT_VARIANTS[variant])
    assert built(project, "events.csv") == expected


def test_a_file_with_no_header_and_an_odd_delimiter(project, expected):
    project.write("events.dat", csv_text(TABLE, "^").split("\n", 1)[1])
    options = {"delimiter": "^", "columns": TABLE.column_names}
    assert built(project, "events.dat", csv=options) == expected


def test_format_overrides_the_suffix(project, expected):
    pq.write_table(TABLE, project.folder / "events.bin")
    assert built(project, "events.bin", format="parquet") == expected


@pytest.mark.parametrize(
    "options",
    [
        {"row_group_size": 7},
        {"use_dictionary": False, "compression": "zstd"},
        {"data_page_version": "2.0", "compression": "gzip"},
        {"dictionary_pagesize_limit": 1, "write_batch_size": 10},
    ],
)
def test_parquet_settings_do_not_matter(project, expected, options):
    pq.write_table(TABLE, project.folder / "events.parquet", **options)
    assert built(project, "events.parquet") == expected


@pytest.mark.parametrize("new_writer", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize(
    "strings", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())], ids=str
)
def test_arrow_files_and_streams_with_any_kind_of_string(project, expected, new_writer, strings):
    columns = {name: TABLE[name] for name in TABLE.column_names}
    for name in ("id", "shop"):
        columns[name] = pa.array(columns[name].cast(pa.string()).to_pylist(), strings)
    table = pa.table(columns)
    with new_writer(project.folder / "events.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=64)
    assert built(project, "events.arrow") == expected


def test_undeclared_columns_of_any_type_are_ignored(project, expected):
    nested = pa.array([{"tags": ["a"], "n": i} for i in range(ROWS)])
    project.write("events.parquet", TABLE.add_column(0, "nested", nested))
    assert built(project, "events.parquet") == expected


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "arrow"])
@pytest.mark.parametrize("seed", range(3))
def test_any_division_into_files(project, expected, suffix, seed):
    rng = random.Random(seed)
    starts = sorted([0, 0, *rng.choices(range(ROWS), k=8)])  # The first file has no rows.
    for i, (start, end) in enumerate(zip(starts, [*starts[1:], ROWS], strict=True)):
        part = TABLE.slice(start, end - start).select(rng.sample(TABLE.column_names, 4))
        project.write(f"parts/{i:02}.{suffix}", part)
    assert built(project, "parts") == expected


@pytest.mark.parametrize(
    "path",
    [
        "parts",
        "parts/",
        "parts/*/?.csv",
        "parts/**/[a-c].csv",
        ["parts/2023/a.csv", "parts/2024"],
        ["parts/2024/c.csv", "parts/2024/b.csv", "parts/2023/a.csv"],
    ],
    ids=str,
)
def test_folders_globs_and_lists_are_read_in_order_of_file_name(project, expected, path):
    project.write("parts/2024/c.csv", TABLE.slice(400))
    project.write("parts/2023/a.csv", TABLE.slice(0, 200))
    project.write("parts/2024/b.csv", TABLE.slice(200, 200))
    project.write("parts/_SUCCESS", "")
    project.write("parts/2024/.b.csv.crc", "not data")
    assert built(project, path) == expected


def test_paths_start_at_the_spec(project, expected):
    project.write("data/events.csv", TABLE)
    project.write("specs [old]/spec.yaml", json.dumps(spec_for("../data/*.csv")))
    assert snapshot(project.build(spec="specs [old]/spec.yaml").folder) == expected


QUOTED_ROW = b'7,100,"a\r\nb"\r\n'


@pytest.mark.slow
@pytest.mark.parametrize("shift", range(len(QUOTED_ROW)))
def test_a_quoted_line_break_at_every_offset_of_a_chunk_edge(project, shift):
    rows = 9 * 2**20 // len(QUOTED_ROW)
    content = b"id,at,x\r\n" + b"u" * shift + QUOTED_ROW * rows
    spec = spec_of(source(categorical=["x"]), tokenizer={"min_freq": 1})
    project.write_spec(spec, events=content)
    dataset = project.build("--threads", 4)
    assert dataset.categories() == ["a\r\nb"]
    assert dataset.manifest["events"] == rows


@pytest.mark.slow
@pytest.mark.parametrize("path", ["events.csv", "events.csv.zst"])
def test_long_quoted_cells_that_read_like_rows(project, path):
    decoy = f'2,{T0},"decoy"\n' * 5_000
    cells = [decoy + str(i % 3) for i in range(400)]
    spec = spec_of(source(path, categorical=["x"]))
    dataset = project.build_and_compare(spec, "--threads", 4, events=events(x=cells))
    assert dataset.manifest["entities"] == 1


def test_a_dictionary_is_known_again_only_with_equal_entries_and_source(project):
    """Batches of an Arrow file bring dictionaries that differ in bytes alone, or in offsets."""
    rows, entries = 1100, [["ab", "c"], ["ab", "c"], ["a", "bc"], ["b", "cd"], ["b", "cd"]]
    indices = pa.array([i % 2 for i in range(rows)], pa.int32())
    for i, words in enumerate(entries):
        shops = pa.DictionaryArray.from_arrays(indices, words)
        project.write(f"{i}.arrow", events(shop=shops, id=[i] * rows))
    sources = [
        source([f"{i}.arrow" for i in range(4)], categorical=["shop"]),
        source("4.arrow", name="other", categorical=["shop"], missing=["b"], skip_missing=True),
    ]
    project.write_spec(spec_of(*sources, tokenizer={"min_entities": 1}))
    dataset = project.build("--threads", "1")
    for i in range(4):
        assert dataset.values("shop", i) == entries[i] * (rows // 2)
    assert dataset.values("shop", 4) == ["cd"] * (rows // 2)
