"""MEDS datasets, read as they are."""

from datetime import datetime

import pyarrow as pa
import pytest

from tests.stream.helpers import START, STATIC, build

SCHEMA = pa.schema(
    {
        "subject_id": pa.int64(),
        "time": pa.timestamp("us"),
        "code": pa.string(),
        "numeric_value": pa.float32(),
        "text_value": pa.large_string(),
    }
)
SPEC = {"scheme": "stream", "sources": [{"name": "meds", "path": "meds", "format": "meds"}]}
BORN = datetime(1980, 6, 15)


def shard(*rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, r, strict=False)) for r in rows], SCHEMA)


@pytest.mark.both_backends
@pytest.mark.parametrize("birth", ["MEDS_BIRTH", "MEDS_BIRTH//estimated"])
def test_a_subject(project, birth):
    rows = shard(
        (1, None, "SEX//F"),
        (1, BORN, birth),
        (1, START, "LAB//hb//g/dL", 13.5, "13.5 g/dL"),
        (1, START, "LAB//hb//g/dL", None, "clotted"),
        (1, START, "MEDS_BIRTHDAY"),
        (1, START, "MEDS_DEATH"),
    )
    project.write("meds/data/a/b/0.parquet", rows)
    dataset = build(project, SPEC)
    assert dataset.text() == (
        '<|SEX|> SEX//F <|age_43|> <|LAB|> LAB//hb//g/dL <|L0|> <|LAB|> LAB//hb//g/dL "clotted" '
        "<|MEDS_BIRTHDAY|> MEDS_BIRTHDAY <|MEDS_DEATH|> MEDS_DEATH"
    )
    assert [group["values"] for group in dataset.tokenizer["groups"]] == [[13.5]]
    assert list(dataset.manifest["splits"]) == ["train"]
    assert dataset.manifest["entity_type"] == "int64"


@pytest.mark.parametrize("kind", [pa.timestamp("us"), pa.null()])
def test_a_file_of_static_rows(project, kind):
    rows = shard((1, None, "A"), (1, None, "B")).set_column(1, "time", pa.nulls(2, kind))
    project.write("meds/data/0.parquet", rows)
    dataset = build(project, SPEC)
    assert dataset.text() == "<|A|> A <|B|> B"
    assert dataset.rows()["1"]["times"] == [STATIC, STATIC]


def test_many_codes_are_still_concepts(project):
    project.write("meds/data/0.parquet", shard(*((1, START, f"LAB//{i}") for i in range(100))))
    assert build(project, SPEC).text().split()[1::2] == [f"LAB//{i}" for i in range(100)]


@pytest.mark.both_backends
@pytest.mark.parametrize("absent", [["numeric_value"], ["text_value"], SCHEMA.names[3:]], ids=str)
@pytest.mark.parametrize("name", ["0", "2"])
def test_a_file_may_lack_the_optional_columns(project, absent, name):
    project.write(f"meds/data/{name}.parquet", shard((1, START, "A")).drop_columns(absent))
    assert build(project, SPEC, out="alone").text() == "<|A|> A"
    project.write("meds/data/1.parquet", shard((2, START, "A", 5), (2, START, "A", None, "x")))
    dataset = build(project, SPEC | {"tokenizer": {"min_freq": 1}})
    assert (dataset.text(1), dataset.text(2)) == ("<|A|> A", '<|A|> A <|L0|> <|A|> A "x"')


@pytest.fixture
def divided(project):
    """The folders say otherwise than the splits file, and the list of codes has one more."""
    project.write("meds/data/held_out/0.parquet", shard((1, START, "A//1")))
    project.write("meds/data/train/0.parquet", shard((2, START, "A//2"), (3, START, "B")))
    project.write("meds/metadata/codes.parquet", pa.table({"code": ["A//1", "A//2", "C"]}))
    splits = pa.table({"subject_id": [1, 2, 3], "split": ["train", "tuning", "held_out"]})
    project.write("meds/metadata/subject_splits.parquet", splits)
    return project


@pytest.mark.parametrize("path", ["meds", "meds/", ["meds"]], ids=str)
def test_the_splits_file_decides(divided, path):
    dataset = build(divided, SPEC | {"sources": [SPEC["sources"][0] | {"path": path}]})
    found = {split: list(dataset.rows(split)) for split in dataset.manifest["splits"]}
    assert found == {"train": ["1"], "tuning": ["2"], "held_out": ["3"]}
    assert (dataset.text(2), dataset.text(3)) == ("<|A|> <|unk|>", "<|unk_class|> <|unk|>")
    assert dataset.listed[-7:-4] == ["<|ROW|>", "<|A|>", "A//1"]


def test_the_splits_of_the_spec_come_first(divided):
    dataset = build(divided, SPEC | {"splits": {"train": 1}})
    assert sorted(dataset.rows("train")) == ["1", "2", "3"]


def test_a_missing_code_column_is_named(project):
    project.write("meds/data/0.parquet", shard((1, START, "A")).drop_columns("code"))
    project.write_spec(SPEC)
    project.build_fails(status=2, naming=["code"])


def test_a_folder_that_is_no_dataset_is_named(project):
    project.write("meds/0.parquet", shard((1, START, "A")))
    project.write_spec(SPEC)
    project.build_fails(status=1, naming=["meds/data"])
