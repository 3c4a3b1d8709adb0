"""The privacy floor, `min_freq` and the limit on concepts."""

import json
import math
import random
from datetime import timedelta

import polars as pl
import pyarrow as pa
import pytest

from evtok import Tokenizer
from evtok.dbtoken import DBTokenizer
from tests.stream.helpers import (
    LONG,
    PARTS,
    START,
    build,
    frame,
    row,
    stream_spec,
    table,
    with_splits,
)
from tests.support.dataset import snapshot
from tests.support.workloads import SMALLEST_CAP

SHARED = ["tokenizer.json", "manifest.json", "README.md"]
ORDINARY = 60  # Entities. Their numbers lie within 200 of 0, and their gaps within a month.
MONTH = 31 * 86400
SECRET_LETTERS = "JQXZ"  # No ordinary text has one.
RARE_LEVEL = 0.371
SOURCES = [
    LONG | {"long": PARTS | {"word": "word"}},
    {
        "name": "codes",
        "path": "events.parquet",
        "time": "time",
        "long": {"code": "code", "value": "value"},
    },
    {
        "name": "wide",
        "path": "events.parquet",
        "time": "time",
        "categorical": ["shop", "atc"],
        "numeric": ["flag", {"column": "reading", "by": "test"}],
        "signed": ["amount"],
        "text": ["kind", "memo"],
    },
    {
        "name": "people",
        "path": "people.parquet",
        "profile": True,
        "categorical": ["town"],
        "numeric": ["income"],
        "birth": "born",
    },
]
NUMBERS = ["numeric_value", "reading", "amount"]


def ordinary_row(draw, entity):
    kind = draw.choice(["lab", "drug", "note"])
    words = " ".join(draw.choices(["tea", "and", "cake", "for", "two", "1", "2"], k=6))
    return {
        "id": entity,
        "time": START + timedelta(seconds=draw.randrange(MONTH)),
        "class": kind,
        "text_value": words if kind == "note" else draw.choice("abc"),
        "word": draw.choice(["low", "high"]),
        "code": draw.choice(["lab//a", "lab//b", "stay"]),
        "value": draw.choice(["absent", str(draw.randint(0, 99))]),
        "shop": draw.choice("abc"),
        "atc": "/".join(draw.choices("abc", k=2)),
        "test": draw.choice("xy"),
        "flag": draw.choice([0.0, 1.0]),
        "kind": draw.choice(["cash", "card"]),
        "memo": words,
        **{name: round(draw.uniform(-200, 200), 1) for name in NUMBERS},
    }


def planted_row(draw, entity, secrets):
    """An ordinary row in which about half of the cells hold what only its few entities have."""
    cells = ordinary_row(draw, entity)
    secret = draw.choice(secrets)
    planted = {
        "time": START + timedelta(days=100 * draw.randint(1, 300)),
        **dict.fromkeys(["class", "text_value", "word", "shop", "test", "kind"], secret),
        "code": draw.choice([secret, f"lab//{secret}", f"{secret}//a"]),
        "value": draw.choice([secret, "31337"]),
        "atc": draw.choice([f"a/{secret}", f"{secret}/a"]),
        "flag": RARE_LEVEL,
        "memo": f"tea {secret} cake",
        **{name: draw.choice([None, -4321.5, draw.uniform(1e3, 1e6)]) for name in NUMBERS},
    }
    return cells | {name: cell for name, cell in planted.items() if draw.random() < 0.5}


def planted_tables(seed, floor):
    draw = random.Random(seed)
    secrets = ["".join(draw.choices(SECRET_LETTERS, k=9)) for _ in range(3)]
    rare = draw.sample(range(ORDINARY), floor - 1)
    rows = [ordinary_row(draw, entity % ORDINARY) for entity in range(20 * ORDINARY)]
    rows += [planted_row(draw, draw.choice(rare), secrets) for _ in range(1500)]
    people = {
        "id": range(ORDINARY),
        "town": [secrets[0] if i in rare else "Bree" for i in range(ORDINARY)],
        "income": [777_777 if i in rare else i for i in range(ORDINARY)],
        "born": [START - timedelta(days=365 * (117 if i in rare else 40)) for i in range(ORDINARY)],
    }
    return secrets, {"events": pa.Table.from_pylist(rows), "people": pa.table(people)}


def stored_numbers(record):
    """All that a group, a fallback or a band says of where its numbers lie."""
    for key in ["values", "edges", "typical"]:
        yield from record.get(key, [])
    for key in ["min_threshold", "max_threshold", "mean", "min", "max"]:
        yield from [record[key]] if key in record else []
    if "var" in record:
        yield math.sqrt(record["var"])
    if "mu" in record:
        yield math.exp(record["mu"])


def leaks(dataset, secrets):
    tokenizer = dataset.tokenizer
    text = "".join((dataset.folder / name).read_text() for name in SHARED)
    merges = [piece for piece in dataset.pieces if len(piece) > 1]
    groups = [*tokenizer["groups"], *tokenizer.get("fallbacks", {}).values()]
    numbers = [number for record in groups for number in stored_numbers(record)]
    gaps = [number for record in tokenizer["gaps"] for number in stored_numbers(record)]
    assert len(numbers) > 40 and gaps and merges
    found = {
        "texts": [secret for secret in secrets if secret in text],
        "merges": [piece for piece in merges if set(piece) & set(SECRET_LETTERS.encode())],
        "numbers": [number for number in numbers if abs(number) > 200],
        "levels": [number for number in numbers if number == RARE_LEVEL],
        "gaps": [gap for gap in gaps if gap > MONTH],
    }
    return {kind for kind, some in found.items() if some}


@pytest.mark.parametrize(
    ("seed", "floor", "options"),
    [
        (0, None, {}),
        (1, None, {"num_type": "continuous", "time_scales": [3600, MONTH]}),
        (2, 3, {"num_seq": "fused", "fuse_class_to_concept": True, "time_scales": [MONTH]}),
        (3, 11, {"namespace_concepts_by_class": True, "bin_clip_max": 100}),
        (4, 11, {"num_type": "continuous", "text_mode_default": "bpe", "sample_size": 2000}),
    ],
)
def test_what_too_few_entities_have_is_in_no_shared_file(project, seed, floor, options):
    secrets, tables = planted_tables(seed, floor or 2)

    def leaks_under(out, **more):
        spec = stream_spec(*SOURCES, tokenizer=options | more | {"concept_splitters": {"atc": "/"}})
        return leaks(build(project, spec, out=out, **tables), secrets)

    assert leaks_under("out", **({"min_entities": floor} if floor else {})) == set()
    assert leaks_under("open", min_entities=1) == {"texts", "merges", "numbers", "levels", "gaps"}


def concepts(dataset):
    return [token["piece"] for token in dataset.tokenizer["tokens"] if token["kind"] == "concept"]


def fitted_under(dataset):
    options = dataset.tokenizer["spec"]["tokenizer"]
    return options["min_entities"], options["min_freq"]


def shoppers():
    bought = {1: ["once", "twice", "twice", "both", "often"], 2: ["both", "often", "often"]}
    return table(*(row("shop", text, id=id_) for id_, texts in bought.items() for text in texts))


@pytest.mark.parametrize(
    ("options", "applied", "kept"),
    [
        ({}, (2, 2), "both often"),
        ({"min_entities": 1}, (1, 2), "both often twice"),
        ({"min_freq": 1}, (1, 1), "both often once twice"),
        ({"compat": True}, (1, 1), "both often once twice"),
        ({"compat": True, "min_entities": 2}, (2, 1), "both often"),
        ({"min_freq": 1, "min_entities": 2}, (2, 1), "both often"),
        ({"min_freq": 3}, (2, 3), "often"),
        ({"max_values_per_key": 1}, (2, 2), "often"),
        ({"max_values_per_key": 2, "min_freq": 1}, (1, 1), "both often"),
        ({"min_entities": 3}, (3, 2), ""),
    ],
)
def test_the_defaults_and_what_changes_them(project, options, applied, kept):
    dataset = build(project, stream_spec(tokenizer=options), events=shoppers())
    assert concepts(dataset) == kept.split()
    assert fitted_under(dataset) == applied


@pytest.mark.parametrize(
    ("options", "applied", "kept"),
    [
        ({}, (1, 1), "both often once twice"),
        ({"min_freq": 2}, (1, 2), "twice"),
        ({"min_entities": 2}, (2, 2), ""),
    ],
)
def test_one_training_entity_lowers_only_the_defaults(project, options, applied, kept):
    spec = stream_spec(tokenizer=options, **with_splits(project, train=[1], test=[2]))
    dataset = build(project, spec, events=shoppers())
    assert concepts(dataset) == kept.split()
    assert fitted_under(dataset) == applied


def test_what_is_rare_is_unknown_in_training(project):
    events = pa.concat_tables([shoppers(), table(row("clinic", "both", 1), row("clinic", "x"))])
    dataset = build(project, stream_spec(), events=events)
    assert dataset.text(1) == (
        "<|shop|> <|unk|> <|shop|> <|unk|> <|shop|> <|unk|> <|shop|> both <|shop|> often "
        "<|unk_class|> both <|unk_class|> <|unk|>"
    )
    assert dataset.tokenizer["held_back"] == {
        "(class)": {"values": 1, "groups": 1},
        "shop": {"values": 1},
    }
    assert "clinic" not in project.evtok.run("info", "out").stdout


def test_a_piece_counts_its_entities_in_all_concepts(project):
    events = table(row("atc", "a/x"), row("atc", "a/x"), row("atc", "y/a", id=2))
    spec = stream_spec(tokenizer={"concept_splitters": {"atc": "/"}})
    dataset = build(project, spec, events=events)
    assert (dataset.text(1), dataset.text(2)) == (
        "<|atc|> a <|unk|> <|atc|> a <|unk|>",
        "<|atc|> <|unk|> a",
    )


def labs():
    """Twelve entities have hb from 10 to 21. One has the only two numbers of another test."""
    rows = [row("lab", "hb", 10 + i, id=i) for i in range(12)]
    return table(*rows, row("lab", "rare", -500, id=1), row("lab", "rare", 500, id=1))


@pytest.mark.parametrize("num_seq", ["factored", "fused"])
def test_a_rare_group_takes_the_bins_of_its_class(project, num_seq):
    options = {"n_bins": 3, "bin_clip_min": 30, "bin_clip_max": 70, "num_seq": num_seq}
    dataset = build(project, stream_spec(tokenizer=options), events=labs())
    assert [group["text"] for group in dataset.tokenizer["groups"]] == ["hb"]
    assert dataset.tokenizer["fallbacks"]["lab"]["edges"] == [13.5, 17.5]
    assert dataset.text(1).endswith("<|lab|> <|unk|> <|Q0|> <|lab|> <|unk|> <|Q2|>")
    assert dataset.tally("number") == (14, 0)
    decoded = Tokenizer.load(dataset.folder).decode_events(dataset.rows()["1"]["input_ids"])
    assert decoded["number"].to_pylist()[1:] == [11, 20]


def test_a_rare_group_takes_the_scaling_of_its_class(project):
    options = {"num_type": "continuous", "num_seq": "fused", "continuous_clip_min": 0}
    options["continuous_clip_max"] = 100
    dataset = build(project, stream_spec(tokenizer=options), events=labs())
    history = dataset.rows()["1"]
    assert dataset.text(1) == "<|lab|> hb <|lab|> <|unk|> <|NUM|> <|lab|> <|unk|> <|NUM|>"
    decoded = Tokenizer.load(dataset.folder).decode_events(history["input_ids"], history["values"])
    assert decoded["number"].to_pylist() == pytest.approx([11, 10, 21])


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([0, 0, 1, 1, 0.5], {"type": "level", "values": [0, 1]}),
        ([1, 2, 3, 3, 4, 5], {"type": "bins", "edges": [2.5, 3.5], "typical": [2, 3, 4]}),
    ],
)
def test_a_level_needs_entities_with_that_very_number(project, numbers, expected):
    rows = [row("score", None, number, id=i) for i, number in enumerate(numbers)]
    dataset = build(project, stream_spec(), events=table(*rows, *[rows[-1]] * 3))
    group = dataset.group("score", None)
    assert {key: group[key] for key in expected} == expected


def test_entities_whose_numbers_lie_apart_leave_none(project):
    rows = [row("pay", None, 10 * id_ + i, at=i * id_, id=id_) for id_ in (1, 2) for i in range(3)]
    dataset = build(project, stream_spec(), events=table(*rows))
    assert (dataset.tokenizer["groups"], dataset.tokenizer["gaps"]) == ([], [])
    assert dataset.tally("number") == (6, 6)
    assert dataset.messages.count("`min_entities`") == 3
    assert dataset.tokenizer["held_back"] == {
        "pay": {"groups": 1},
        "(seconds between events)": {"groups": 1},
    }


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
@pytest.mark.parametrize("compat", [True, False])
def test_the_drop_in_keeps_everything(compat):
    tokenizer = DBTokenizer(compat=compat)
    tokenizer.train(frame(row("lab", "mine", 7), row("drug", "yours", id=2)))
    assert {"<|lab|>", "mine", "<|drug|>", "yours"} <= tokenizer.vocab.keys()
    assert tokenizer.numeric_params["lab", "mine"]["values"] == [7]


def many_codes(count):
    """Most codes are rare. Of the rest, some come only after the dictionary and the places fill."""
    draw = random.Random(0)
    numbers = [i if i % 4 else count + draw.randrange(1 + i // 100) for i in range(count)]
    return pa.table(
        {
            "id": [draw.randrange(count // 20) for _ in numbers],
            "time": [START + timedelta(hours=draw.randrange(99)) for _ in numbers],
            "code": [f"{'AB'[n % 2]}{n % 7 * n}{'//' * (n % 3 > 0)}{n:040}é" for n in numbers],
            "x": [draw.randrange(3 if n % 5 else 1000) for n in numbers],
        }
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "options"),
    [
        ({"long": {"code": "code", "number": "x"}}, {}),
        ({"long": {"text": "code", "number": "x"}}, {"text_mode_default": "concept"}),
        ({"categorical": ["code"], "numeric": [{"column": "x", "by": "code"}]}, {}),
    ],
)
def test_more_values_and_groups_than_the_cap_holds(project, source, options):
    events = many_codes(80_000)
    spec = stream_spec({"name": "events", "path": "events.parquet", "time": "time"} | source)
    # Carried values are normalized like the rest.
    spelled = pl.DataFrame(events).with_columns(pl.col("code").str.normalize("NFD")).to_arrow()
    roomy = build(project, spec | {"tokenizer": options}, "--memory", "4G", events=spelled)
    project.evtok.run("build", "spec.yaml", "-o", "capped", "--threads", 3, *SMALLEST_CAP)
    assert snapshot(project.folder / "capped") == snapshot(roomy.folder)
    entities = pl.DataFrame(events).group_by("code").agg(pl.col("id").n_unique())
    assert set(concepts(roomy)) == set(entities.filter(pl.col("id") >= 2)["code"])
    assert len(roomy.tokenizer["groups"]) > 500


def test_the_meds_demo_under_a_floor_of_11(project, shared_data):
    root, floor = shared_data / "mimic-iv-demo-meds", 11
    sources = [{"name": "meds", "path": str(root), "format": "meds"}]
    spec = {"scheme": "stream", "sources": sources, "tokenizer": {"min_entities": floor}}
    project.write_spec(spec)
    project.evtok.run("fit", "spec.yaml", "-o", "tokenizer.json")
    tokenizer = json.loads((project.folder / "tokenizer.json").read_bytes())

    splits = pl.read_parquet(root / "metadata" / "subject_splits.parquet")
    columns = ["subject_id", "code", "numeric_value"]
    rows = (
        pl.concat(pl.read_parquet(path, columns=columns) for path in root.glob("data/*/*.parquet"))
        .join(splits.filter(split="train"), on="subject_id")
        .with_columns(pl.col("code").str.strip_chars())
        .with_columns(kind=pl.col("code").str.split("//").list.first())
        # A number of 32 bits is read as the shortest decimal that gives it.
        .with_columns(x=pl.col("numeric_value").cast(pl.String).cast(pl.Float64).fill_nan(None))
        .filter(pl.col("kind") != "MEDS_BIRTH")
    )
    is_common = pl.col("subject_id").n_unique() >= floor

    def common(some, *keys):
        return set(some.group_by(keys).agg(kept=is_common).filter("kept").drop("kept").rows())

    def reaches(key):
        each = numbers.group_by(key, "subject_id").agg(low=pl.min("x"), high=pl.max("x"))
        low, high = pl.col("low").bottom_k(floor).max(), pl.col("high").top_k(floor).min()
        found = each.filter(pl.len().over(key) >= floor).group_by(key).agg(low, high)
        return {name: (low, high) for name, low, high in found.rows()}

    pieces = {(token["piece"],) for token in tokenizer["tokens"] if "piece" in token}
    assert pieces == common(rows, "code")
    assert {(name,) for name in tokenizer["classes"]} == common(rows, "kind")
    rare = rows.group_by("kind", "code").agg(kept=is_common, facts=pl.len())
    rare = rare.filter(~pl.col("kept"), pl.col("facts") >= 2)["kind"].value_counts()
    for name, count in rare.rows():
        assert name not in tokenizer["classes"] or tokenizer["held_back"][name]["values"] == count

    numbers = rows.drop_nulls("x")
    levels, of_codes, of_classes = common(numbers, "code", "x"), reaches("code"), reaches("kind")
    groups = {group["text"]: group for group in tokenizer["groups"]}
    assert groups.keys() >= {code for code, (low, high) in of_codes.items() if low <= high}
    bounded = [(of_codes[code], group) for code, group in groups.items()]
    bounded += [(of_classes[name], record) for name, record in tokenizer["fallbacks"].items()]
    for (low, high), record in bounded:
        assert all(low <= number <= high for number in stored_numbers(record))
    for code, group in groups.items():
        if group["type"] == "level":
            assert group["values"] == sorted(x for name, x in levels if name == code)
    assert len(pieces) > 500 and len(groups) > 200 and "LAB" in tokenizer["fallbacks"]
