"""The privacy floor of kvt: what too few entities have reaches no file that is shared."""

import json
import random
import re

import polars as pl
import pyarrow as pa
import pytest

from tests.support.command import assert_mentions
from tests.support.project import T0, events, profile_source, source, spec_of

SHARED = ["tokenizer.json", "manifest.json", "README.md"]
ORDINARY = 60  # Entities, whose numbers all lie between -200 and 200.


def numbers_in(node):
    if isinstance(node, dict):
        node = list(node.values())
    if isinstance(node, list):
        return [number for item in node for number in numbers_in(item)]
    return [node]


def ordinary_row(draw, entity):
    return {
        "id": entity,
        "shop": draw.choice("abc"),
        "kind": draw.choice(["cash", "card"]),
        "memo": " ".join(draw.choices(["tea", "and", "cake", "for", "two", "1", "2"], k=6)),
        "test": draw.choice("xy"),
        "level": round(draw.uniform(-200, 200), 1),
        "amount": round(draw.uniform(-200, 200), 2),
        "balance": draw.randint(-200, 200),
    }


def planted_rows(draw, floor, secrets):
    """One entity fewer than the floor has the secrets, in most of all rows."""
    for entity in draw.sample(range(ORDINARY), floor - 1):
        for _ in range(2000 // (floor - 1)):
            row = ordinary_row(draw, entity) | {"shop": secrets[0], "kind": secrets[1]}
            row |= {"test": draw.choice(["x", secrets[2]]), "memo": f"tea {secrets[3]} cake"}
            outliers = {name: draw.uniform(1e3, 1e6) for name in ("level", "amount", "balance")}
            yield row | {name: size * draw.choice([-1, 1]) for name, size in outliers.items()}


@pytest.mark.parametrize(("seed", "floor"), [(0, None), (1, None), (2, 3), (3, 11)])
def test_what_too_few_entities_have_is_in_no_shared_file(project, seed, floor):
    draw = random.Random(seed)
    secrets = ["".join(draw.choices("ÆЖΩJQXZ", k=9)) for _ in range(5)]
    rows = [ordinary_row(draw, entity % ORDINARY) for entity in range(20 * ORDINARY)]
    rows += planted_rows(draw, floor or 2, secrets)
    draw.shuffle(rows)
    rare = range((floor or 2) - 1)
    people = {
        "id": range(ORDINARY),
        "town": [secrets[4] if i in rare else "Bree" for i in range(ORDINARY)],
        "income": [777_777 if i in rare else i + 1 for i in range(ORDINARY)],
    }
    roles = {"categorical": ["shop"], "text": ["kind", "memo"], "signed": ["amount"]}
    spec = spec_of(
        source(numeric=["balance", {"column": "level", "by": "test"}], **roles),
        profile_source(categorical=["town"], numeric=["income"]),
    )
    table = pa.Table.from_pylist([row | {"at": T0 + i} for i, row in enumerate(rows)])

    def found_under(options):
        tokenizer = options | {"bpe_vocab_size": 400}
        project.write_spec(spec | {"tokenizer": tokenizer}, events=table, people=pa.table(people))
        dataset = project.build("--overwrite")
        text = "".join((dataset.folder / name).read_text() for name in SHARED)
        text += json.dumps(dataset.stored_tokenizer, ensure_ascii=False)
        model = json.loads(dataset.stored_tokenizer["bpe"])["model"]
        words = [secret for secret in secrets if secret in text]
        words += [
            token for token in model["vocab"] if len(token) > 1 and re.search("[JQXZ]", token)
        ]
        cuts = numbers_in([dataset.tokenizer["cuts"], dataset.tokenizer["cuts_by"]])
        assert len(cuts) > 400
        return words, [cut for cut in cuts if abs(cut) > 200]

    assert found_under({"min_entities": floor} if floor else {}) == ([], [])
    words, cuts = found_under({"min_entities": 1})
    assert len(words) > 4
    assert cuts


def two_shoppers(project, **options):
    table = events(id=[1, 1, 2, 2], shop=["mine", "mine", "ours", "ours"])
    table = pa.concat_tables([table, events(shop=["ours"])])
    project.write_spec(spec_of(source(categorical=["shop"]), tokenizer=options), events=table)
    return project.build()


@pytest.mark.parametrize(
    ("options", "floor", "shops"),
    [
        ({}, 2, ["ours"]),
        ({"min_freq": 1}, 1, ["mine", "ours"]),
        ({"compat": True}, 1, ["mine", "ours"]),
        ({"min_entities": 1}, 1, ["mine", "ours"]),
        ({"min_freq": 1, "min_entities": 2}, 2, ["ours"]),
        ({"min_entities": 3}, 3, []),
    ],
)
def test_the_default_and_what_lowers_it(project, options, floor, shops):
    dataset = two_shoppers(project, **options)
    assert dataset.categories() == shops
    assert dataset.stored_tokenizer["spec"]["tokenizer"]["min_entities"] == floor


@pytest.mark.parametrize(("options", "floor"), [({}, 1), ({"min_entities": 2}, 2)])
def test_one_training_entity_lowers_only_the_default(project, options, floor):
    project.write("splits.csv", "id,split\n1,train\n2,test\n")
    table = events(id=[1, 1, 2, 2], shop=["a"] * 4)
    spec = spec_of(source(categorical=["shop"]), splits={"path": "splits.csv"}, tokenizer=options)
    project.write_spec(spec, events=table)
    dataset = project.build()
    assert dataset.stored_tokenizer["spec"]["tokenizer"]["min_entities"] == floor
    assert dataset.categories() == ["a"] * (floor == 1)


def test_a_saved_tokenizer_refuses_another_floor(project):
    two_shoppers(project)
    project.change_spec(tokenizer={"min_entities": 11})
    flags = ["--tokenizer", "out", "--overwrite"]
    project.build_fails(*flags, status=2, naming=["min_entities", 11, 2])


def test_a_rare_group_takes_the_bins_of_its_column(project):
    table = events(
        id=[1, 2, 3, 4, 5, 6, 7, 7],
        test=["common"] * 6 + ["rare"] * 2,
        x=[10, 20, 30, 40, 50, 60, 15, 55],
    )
    spec = spec_of(source(numeric=[{"column": "x", "by": "test"}]), tokenizer={"num_buckets": 8})
    dataset = project.build_and_compare(spec, events=table)
    assert dataset.tokenizer["cuts_by"] == {"x": {"common": [25, 35, 45]}}
    assert [dataset.values("x", i) for i in (1, 2, 3, 6)] == [
        [f"<bucket_{k}>"] for k in (2, 2, 4, 8)
    ]
    assert dataset.values("x", 7) == ["<bucket_1>", "<bucket_7>"]
    assert dataset.stored_tokenizer["held_back"] == {"x": {"groups": 1, "cuts": 2}}


def test_info_and_the_report_say_what_was_held_back(project):
    two_shoppers(project)
    page = project.evtok.run("info", "out").stdout
    assert "min_entities 2 held back 1 value\n" in page
    assert re.search(r"field +values +groups +cuts +merges\n +shop +1 +0 +0 +0\n", page)
    project.evtok.run("report", "out", "-o", "report.html")
    html = (project.folder / "report.html").read_text()
    assert_mentions(html, "held back 1 value", "<tr><td><bdi>shop</bdi></td><td class=n>1</td>")


def test_berka_keeps_the_accounts_that_two_customers_paid(project, shared_data):
    path = shared_data / "berka" / "trans_test.csv.gz"
    roles = {"categorical": ["account"], "numeric": ["amount"], "skip_missing": True}
    payments = source(str(path), time="date", time_format="%y%m%d", **roles)
    project.write_spec({"entity": "account_id", "sources": [payments]})
    dataset = project.build()

    rows = pl.read_csv(path, separator=";", infer_schema=False)
    counts = (
        rows.filter(pl.col("account") != "")
        .group_by("account")
        .agg(cells=pl.len(), customers=pl.col("account_id").n_unique())
    )
    assert dataset.categories() == sorted(counts.filter(pl.col("customers") >= 2)["account"])
    private = counts.filter(pl.col("customers") == 1, pl.col("cells") >= 2)
    assert dataset.stored_tokenizer["held_back"]["account"] == {"values": len(private)}
    assert len(private) > 400
    highest = rows.group_by("account_id").agg(pl.col("amount").cast(pl.Float64).max())["amount"]
    assert max(dataset.tokenizer["cuts"]["amount"]) <= highest.sort()[-2]
