"""Shaping keys in generated specs, against the plain model and against Polars."""

import random

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok as package
from tests.model import pipeline
from tests.support.compare import assert_matches_model, assert_same_rows
from tests.support.dataset import Dataset, plain_rows, snapshot
from tests.support.project import T0, source, spec_of
from tests.support.tables import rows_as_stored

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

EVERY_CATEGORY = {"min_freq": 1, "num_buckets": 4}


def draw_tables(draw, size):
    def cells(count, *values):
        return [draw.choice(values) for _ in range(count)]

    def moments(count, *others):
        """Both changes of the clocks in New York are among them."""
        days = ["2024-03-10", "2024-11-03", "2024-07-01"]
        clocks = ["", " 01:30:00", " 02:30:00", "T12:00:00+02:00"]
        return cells(count, *(day + clock for day in days for clock in clocks), *others)

    ids = [*range(1, 9), -999]
    shelves = [(item, version) for item in range(1, 7) for version in ("9", "10", "09")]
    shelves = [*draw.sample(shelves, 12), (None, "9")]
    items = {
        "item_id": [item for item, _ in shelves],
        "version": [version for _, version in shelves],
        "label": cells(13, "pen", "ink", "né", "NA", None),
        "maker": cells(13, 1, 2, 3, 4, None),
        "price": cells(13, 0.5, 2.25, 80.0, None),
        "state": cells(13, "sold", "sold", "gone"),
    }
    return {
        "people": {
            "id": ids,
            "plan": cells(9, "gold", "NA", None),
            "joined": moments(9, None, None),
            "maker": cells(9, 1, 2, 3, None),
        },
        "events": {
            "id": [1, *cells(size, *ids, None)],
            "payer": cells(size + 1, *ids, None),
            "at": ["2024-01-01 00:00:00", *moments(size, None, None)],
            "logged": moments(size + 1, None),
            "item": [1, *cells(size, *range(1, 8), None)],
            "version": ["9", *cells(size, "9", "10", "09", None)],
            "kind": ["a", *cells(size, "a", "a", "b", "7", "7.0", "NA", " ", None)],
            "amount": cells(size + 1, -999, 0, None, *range(-20, 20, 3)),
        },
        # A row may repeat.
        "items": {name: values + values[:2] for name, values in items.items()},
        "makers": {"maker": [1, 2, 3], "city": cells(3, "Brno", "Oslo"), "founded": moments(3)},
        "folds": {"who": [1, *ids[2:]], "fold": ["train", *cells(7, "train", "held_out", None)]},
    }


def draw_keys(draw, **choices):
    """Each key is left out, or has one of its values."""
    drawn = {key: draw.choice([None, *values]) for key, values in choices.items()}
    return {key: value for key, value in drawn.items() if value is not None}


def draw_spec(draw, paths):
    def table(name, **keys):
        return {"name": name, "path": paths[name], **keys}

    def options():
        return draw_keys(
            draw,
            missing=[["NA", -999], [" "]],
            skip_missing=[True],
            date_at=["end"],
            timezone=["America/New_York", "UTC"],
        )

    items = table(
        "items",
        key={"item": "item_id", "version": "version"},
        take={"name": "label", "maker": "maker", "price": "price"},
        **draw_keys(draw, where=[{"state": "sold"}]),
    )
    makers = table("makers", key=draw.choice(["maker", ["maker"]]), take=["city", "founded"])
    columns = {
        "when": draw.choice(
            ["at", {"first_of": ["at", "logged"]}, {"first_of": ["at", "founded"]}]
        ),
        "code": {"concat": ["version", {"const": "/"}, {"first_of": ["name", {"const": ""}]}]},
        "sum": "amount",
        "channel": {"const": "007"},
        **draw_keys(
            draw,
            id=[{"first_of": ["id", "payer"]}],
            kind=[{"first_of": ["kind", "city", {"const": "none"}]}],
        ),
    }
    conditions = [
        {"kind": ["a", 7, None]},
        {"item": [1, 2, 3], "version": 9},
        {"city": [None, "Oslo"]},
    ]
    shaped = table(
        "events",
        lookup=[items, makers],
        columns=columns,
        time="when",
        categorical=["code", "kind", "channel"],
        text=["city"],
        numeric=["price", {"column": "sum", "by": draw.choice(["item", "code"])}],
        signed=[draw.choice(["amount", {"column": "amount", "by": "kind"}])],
        **options() | draw_keys(draw, where=conditions),
    )
    people = table(
        "people",
        profile=True,
        lookup=makers | {"take": {"home": "city", "founded": "founded"}},
        categorical=["plan", "home"],
        milestones=["joined", "founded"],
        **options(),
    )
    splits = [{"train": 0.7, "test": 0.3}, table("folds", entity="who", column="fold")]
    return spec_of(
        people,
        shaped,
        tokenizer=EVERY_CATEGORY | draw_keys(draw, sample_size=[5]),
        **draw_keys(draw, splits=splits, timezone=["Asia/Tokyo"], until=["2024-11-03 00:00:00"]),
    )


def write_case(project, seed):
    """The spec, its tables, and their rows for the model. Some cases have several vectors."""
    draw = random.Random(seed)
    size = 2500 if seed % 10 == 0 else draw.randrange(20, 120)
    tables = {name: pa.table(columns) for name, columns in draw_tables(draw, size).items()}
    paths = {name: name + draw.choice([".csv", ".parquet", ".arrow"]) for name in tables}
    for name, table in tables.items():
        project.write(paths[name], table)
    spec = draw_spec(draw, paths)
    project.write_spec(spec)
    rows = {name: rows_as_stored(project.folder / paths[name], tables[name]) for name in tables}
    return spec, tables, rows


@pytest.mark.parametrize("seed", range(40))
def test_builds_and_serving_agree_with_the_model(project, seed):
    spec, tables, rows = write_case(project, seed)
    built = package.build(
        project.folder / "spec.yaml", project.folder / "out", threads=1 + seed % 4
    )
    expected = pipeline.build(spec, rows)
    assert_matches_model(Dataset(project.folder / "out"), expected)

    again = project.folder / "again"
    package.build(project.folder / "spec.yaml", again, tokenizer=built.tokenizer, threads=2)
    assert snapshot(again) == snapshot(project.folder / "out")

    del tables["folds"]
    until = spec.get("until")
    served = plain_rows(built.tokenizer.encode(tables, until=until))
    # Before an entity's first event, serving gives its profile alone.
    limits = {"splits": {"train": 1}, "min_events": 0 if until else 1}
    unsplit = pipeline.build(spec | limits, rows, expected.tokenizer)
    assert_same_rows(served, unsplit.rows["train"])


@pytest.mark.parametrize("seed", range(1, 7))
def test_the_long_layout_has_the_same_tokens(project, seed):
    spec, _, rows = write_case(project, seed)
    spec["output"] = {"layout": "long", "shards": 1}
    project.change_spec(output=spec["output"])
    project.build()
    project.evtok.run("verify", "out")
    expected = pipeline.build(spec, rows).rows
    files = sorted((project.folder / "out").rglob("*.parquet"), key=lambda p: p.parts[-3])
    found = [value for path in files for value in pq.ParquetFile(path).read()["val_id"].to_pylist()]
    histories = [row for split in sorted(expected) for row in expected[split]]
    assert found == [
        value for row in histories for value in row["profile_val_ids"] + row["val_ids"]
    ]


@pytest.mark.parametrize("threads", [1, 4])
def test_a_large_shaped_table_gives_what_polars_prepares(project, threads):
    draw, size = random.Random(threads), 30_000
    raw = pl.DataFrame(
        {
            "id": draw.choices(range(300), k=size),
            "at": draw.choices([None, *range(T0, T0 + 5)], k=size),
            "logged": draw.choices(range(T0, T0 + 99), k=size),
            "item": draw.choices(range(60), k=size),
            "kind": draw.choices(["a", "b", "c", "NA"], k=size),
        }
    )
    items = pl.DataFrame({"item": range(50), "label": [f"item {i % 17}" for i in range(50)]})
    prepared = (
        raw.with_columns(pl.col("kind").replace("NA", None))
        .join(items, on="item", how="left", maintain_order="left")
        .filter(pl.col("kind").is_null() | (pl.col("kind") != "c"))
        .with_columns(at=pl.coalesce("at", "logged"), code=pl.col("kind") + ":" + pl.col("label"))
    )
    plain = source("plain.parquet", categorical=["kind", "code"])
    project.write_spec(spec_of(plain), events=prepared.to_arrow())
    expected = project.build(out="plain")

    raw.write_parquet(project.folder / "raw.parquet", row_group_size=4000)
    items.write_csv(project.folder / "items.csv")
    shaping = {
        "path": "raw.parquet",
        "missing": "NA",
        "lookup": [{"path": "items.csv", "key": "item", "take": "label"}],
        "where": {"kind": ["a", "b", None]},
        "columns": {
            "at": {"first_of": ["at", "logged"]},
            "code": {"concat": ["kind", {"const": ":"}, "label"]},
        },
    }
    project.write_spec(spec_of(plain | shaping))
    dataset = project.build("--threads", threads)
    assert dataset.rows() == expected.rows()
    assert dataset.tokenizer == expected.tokenizer
    assert dataset.account("events")["left_out"] == {"where": size - len(prepared)}
    assert dataset.account("events")["cells"] == {
        "items": {"no_match": prepared["label"].null_count()}
    }
