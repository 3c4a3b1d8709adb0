"""Comparing datasets, against counts that are taken from the raw rows."""

import datetime
import math
import pickle
import random
from collections import Counter

import pyarrow as pa
import pytest

import evtok
from tests.support.page import in_chromium, parse
from tests.support.project import T0, events
from tests.support.unruly import CONTROLS, MARKUP, UNRULY
from tests.updating.months import DAYS, month, sales, spec_of
from tests.updating.support import Shop

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

SCHEMES = ["kvt", "stream", "features"]
SECOND_MONTH = T0 + 30 * DAYS


def build(folder, table, scheme, tokenizer=None, numeric=("price",), **keys):
    roles = {"categorical": ["product"], "numeric": list(numeric)}
    options = {} if scheme == "features" else {"min_freq": 1}
    spec = spec_of(sales(table, **roles), scheme=scheme, **options) | keys
    return evtok.build(spec, folder, tokenizer=tokenizer)


def field(comparison, name):
    (found,) = [
        each for each in comparison["fields"] if (each["name"], each["within"]) == (name, None)
    ]
    return found


def psi(a, b):
    """Of two Counters."""
    shares = [
        [side[key] / side.total() or min(1e-4, 0.5 / side.total()) for side in (a, b)]
        for key in a | b
    ]
    return sum((after - before) * math.log(after / before) for before, after in shares)


def assert_products(comparison, before, after):
    a, b = (Counter(table["product"].to_pylist()) for table in (before, after))
    found = field(comparison, "product")
    assert found["psi"] == pytest.approx(psi(a, b))
    moved = {name: b[name] / b.total() - a[name] / a.total() for name in a | b}
    wanted = {
        "came": b.keys() - a.keys(),
        "went": a.keys() - b.keys(),
        "rose": {name for name in a.keys() & b.keys() if moved[name] > 0},
        "fell": {name for name in a.keys() & b.keys() if moved[name] < 0},
    }
    for direction, names in wanted.items():
        largest = sorted(names, key=lambda name: (-abs(moved[name]), name))[:10]
        assert found[direction] == [{"value": name, "a": a[name], "b": b[name]} for name in largest]
        assert found["totals"][direction] == len(names) > 0


@pytest.mark.parametrize("scheme", SCHEMES)
def test_two_datasets_and_two_periods_give_the_counts_of_the_rows(tmp_path, scheme):
    both = build(tmp_path / "both", pa.concat_tables([month(0), month(1)]), scheme)
    a, b = (build(tmp_path / str(i), month(i), scheme, both.tokenizer) for i in range(2))
    apart, within = evtok.compare(a, b), evtok.compare(both, at=SECOND_MONTH)
    for comparison in apart, within:
        assert_products(comparison, month(0), month(1))
        assert (comparison["a"]["events"], comparison["b"]["events"]) == (400, 400)
        ranges = field(comparison, "price")["ranges"]
        counts = [Counter({i: each[side] for i, each in enumerate(ranges)}) for side in "ab"]
        assert field(comparison, "price")["psi"] == pytest.approx(psi(*counts))
        assert [side.total() for side in counts] == [400, 400]
        assert 8 <= len(ranges) <= 11
        for each in ranges:
            low, _, high = (
                each["value"].replace("up", "-inf").replace("from ", "").partition(" to ")
            )
            for side, table in zip("ab", [month(0), month(1)], strict=True):
                inside = sum(
                    float(low) <= price <= float(high or "inf")
                    for price in table["price"].to_pylist()
                )
                assert inside == pytest.approx(each[side], abs=2)
    assert field(apart, "price") == field(within, "price")
    same = evtok.compare(a, a, threshold=1e-9)
    assert ({each["psi"] for each in same["fields"]}, same["drifted"]) == ({0}, 0)


def test_periods_have_their_start_and_lack_their_end(tmp_path):
    table = events(product=list("abcde"), price=[1.0] * 5)
    dataset = build(tmp_path / "out", table, "kvt")
    start = datetime.datetime.fromtimestamp(T0, datetime.UTC)
    found = evtok.compare(dataset, period_a=(start, T0 + 2), period_b=f"{T0 + 3}..")
    changes = field(found, "product")
    assert [each["value"] for each in changes["went"] + changes["came"]] == list("abde")


def test_under_splits_in_time_an_event_counts_once(tmp_path):
    table = pa.concat_tables([month(0), month(1)])
    splits = {"by": "time", "train": T0 + 20 * DAYS, "test": T0 + 60 * DAYS}
    whole = build(tmp_path / "whole", table, "kvt")
    dataset = build(tmp_path / "out", table, "kvt", whole.tokenizer, splits=splits)
    found, expected = (evtok.compare(each, at=SECOND_MONTH) for each in (dataset, whole))
    assert_products(found, month(0), month(1))
    assert [found[side]["histories"] for side in "ab"] == [30, 30]
    assert found["fields"] == expected["fields"]
    late = sum(time > splits["train"] for time in table["at"].to_pylist())
    assert evtok.compare(dataset, dataset, split="test")["b"]["events"] == late


def test_profiles_that_were_replaced_make_up_no_drift(tmp_path):
    shop = Shop(tmp_path)
    shop.add_day(range(60))
    for first in 0, 1:
        shop.add_people("1", [f"{i},{'ab'[(i + first) % 2]}," for i in range(60)])
        (shop.append if first else shop.build)()
    shop.assert_as_built()
    found = field(evtok.compare(tmp_path / "whole", shop.out), "plan")
    assert (found["b"]["cells"], found["psi"]) == (60, 0)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_unknown_and_missing_rates(tmp_path, scheme):
    before = events(product=["a"] * 20, price=[float(i) for i in range(1, 21)])
    after = events(product=["a"] * 10 + ["new"] * 4 + [None] * 6, price=[None] * 5 + [2.0] * 15)
    a = build(tmp_path / "a", before, scheme)
    comparison = evtok.compare(a, build(tmp_path / "b", after, scheme, a.tokenizer))
    assert field(comparison, "product")["a"] == {"cells": 20, "unknown_rate": 0, "missing_rate": 0}
    assert field(comparison, "product")["b"] == {
        "cells": 20,
        "unknown_rate": 0.2,
        "missing_rate": 0.3,
    }
    assert field(comparison, "price")["b"] == {"cells": 20, "unknown_rate": 0, "missing_rate": 0.25}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_column_that_goes_empty_has_drifted(tmp_path, scheme):
    later = month(0).set_column(
        1, "at", [[time + 30 * DAYS for time in month(0)["at"].to_pylist()]]
    )
    later = later.set_column(3, "price", pa.nulls(400, pa.float64()))
    dataset = build(tmp_path / "out", pa.concat_tables([month(0), later]), scheme)
    comparison = evtok.compare(dataset, at=SECOND_MONTH, threshold=0.25)
    assert field(comparison, "price")["b"]["missing_rate"] == 1
    assert field(comparison, "price")["drifted"]
    assert field(comparison, "product")["psi"] == 0


def test_a_missing_text_is_not_taken_for_an_unknown_one(tmp_path):
    table = events(note=["a", "a", None, "a"])
    dataset = evtok.build(spec_of(sales(table, text=["note"])), tmp_path / "out")
    rates = field(evtok.compare(dataset, at=T0 + 2), "note")["b"]
    assert rates == {"cells": 2, "unknown_rate": 0, "missing_rate": 0.5}


def draws(seed, scale=1.0, rows=3000):
    draw = random.Random(seed)
    return events(
        id=[draw.randrange(100) for _ in range(rows)],
        product=[f"p{draw.randrange(1000)}" for _ in range(rows)],
        price=[scale * draw.lognormvariate(0, 1) for _ in range(rows)],
        count=[float(draw.choice([1, 1, 1, 2, 2, 6, 12, 24])) for _ in range(rows)],
    )


@pytest.mark.parametrize("scheme", SCHEMES)
def test_tokenizers_with_other_cuts_neither_make_drift_up_nor_hide_it(tmp_path, scheme):
    a, alike, shifted = (
        build(tmp_path / str(seed), draws(seed, scale), scheme, numeric=["price", "count"])
        for seed, scale in enumerate([1, 1, 3])
    )
    calm = evtok.compare(a, alike, threshold=0.02)
    assert (calm["related_tokenizers"], calm["drifted"]) == (False, 0)
    drifting = evtok.compare(a, shifted, threshold=0.25)
    assert [each["name"] for each in drifting["fields"] if each["drifted"]] == ["price"]
    # Between two normal distributions, the index is the square of their distance in deviations.
    assert field(drifting, "price")["psi"] == pytest.approx(math.log(3) ** 2, rel=0.3)


def test_a_few_rows_do_not_drift(tmp_path):
    dataset = build(tmp_path / "out", events(product=list("aabb"), price=[1.0] * 4), "kvt")
    comparison = evtok.compare(dataset, at=T0 + 2, threshold=0.25)
    assert field(comparison, "product")["psi"] > 1
    assert comparison["drifted"] == 0
    assert "may be chance" in str(comparison)


@pytest.mark.parametrize("rows", [3, 8, 30])
def test_a_few_numbers_beside_many_do_not_drift(tmp_path, rows):
    dataset = build(tmp_path / "out", draws(0, rows=600), "features")
    for start in range(T0, T0 + 10 * rows, rows):
        found = evtok.compare(dataset, period_a=(start, start + rows), period_b=(T0 + 300, None))
        assert not field(found, "price")["significant"]


def test_a_sample_says_that_it_is_one(tmp_path):
    dataset = build(tmp_path / "out", draws(0), "kvt", output={"shards": 6})
    side = evtok.compare(dataset, dataset, sample=20000)["a"]
    assert side["sampled"]
    assert 0 < side["events"] < 3000


@pytest.fixture
def two_months(project):
    build(project.folder / "out", pa.concat_tables([month(0), month(1)]), "kvt")
    return project


def test_the_command_and_the_package_agree_and_the_threshold_sets_the_status(two_months):
    run, words = two_months.evtok.run, ["compare", "out", "--at", SECOND_MONTH]
    comparison = evtok.compare(two_months.folder / "out", at=SECOND_MONTH)
    assert two_months.evtok.json(*words) == comparison
    assert run(*words).stdout == str(comparison) == str(pickle.loads(pickle.dumps(comparison)))
    assert run(*words, "-o", "-").stdout == comparison.html
    largest = field(comparison, "product")["psi"]
    assert "0 of 3 fields drifted" in run(*words, "--threshold", largest + 0.01).stdout
    done = run(*words, "--threshold", largest - 0.01, "-o", "page.html", status=3)
    assert "1 of 3 fields drifted" in done.stdout
    assert parse((two_months.folder / "page.html").read_text()).one(".drifted").text == "drifted"


@pytest.mark.parametrize(
    ("words", "status", "naming"),
    [
        ([], 2, "a second dataset"),
        (["--at", "soon"], 2, "'soon'"),
        (["--at", "2001-01-01"], 1, "A has no event in its period"),
        (["--period-a", "2023-11-20"], 2, "FROM..TO"),
        (["--period-b", "2023-12-01..2023-12-01"], 2, "is empty"),
        (["--at", "2023-12-01", "--period-a", "..2023-12-01"], 2, "not both"),
        (["out", "--threshold", "0,25"], 2, "--threshold"),
        (["out", "--split", "tset"], 2, "no split 'tset'"),
        (["out", "--view", "all"], 2, "view"),
        (["out", "-o", "out/manifest.json"], 2, "manifest.json"),
        (["gone"], 1, "gone"),
    ],
)
def test_mistakes_are_named(two_months, words, status, naming):
    two_months.evtok.fails("compare", "out", *words, status=status, naming=[naming])


def test_schemes_must_be_the_same(tmp_path):
    a, b = (build(tmp_path / scheme, month(0), scheme) for scheme in SCHEMES[:2])
    with pytest.raises(evtok.SpecError, match="A has the scheme 'kvt' and B has 'stream'"):
        evtok.compare(a, b)


def test_chromium_shows_the_figures_and_obeys_no_text(two_months):
    folder = two_months.folder
    comparison = evtok.compare(
        folder / "out", at=SECOND_MONTH, threshold=0.25, out=folder / "shop.html"
    )
    column = UNRULY.replace(".", "").replace("[a]", "")  # Those would make it a path.
    table = events(**{column: [UNRULY, UNRULY, "a", MARKUP], "n": [1.0, 2.0, 3.0, 4.0]})
    source = sales(table, numeric=[{"column": "n", "by": column}], categorical=[column])
    dataset = evtok.build(spec_of(source, scheme="stream"), folder / "unruly")
    text = str(evtok.compare(dataset, at=T0 + 2, out=folder / "unruly.html"))
    assert MARKUP in text
    assert not set(CONTROLS) & set(text)

    frames = [("shop.html", 1200), ("shop.html", 380), ("unruly.html", 380)]
    wide, narrow, unruly = in_chromium(folder, *frames)
    page = parse(wide["html"])
    rows = [(row[0], float(row[1]), row[-1]) for row in page.one(".indices").rows()]
    assert rows == [
        (each["name"], round(each["psi"], 3), "drifted" * each["drifted"])
        for each in comparison["fields"]
    ]
    shares = {name: (a, b) for name, a, b in page.one(".card").rows()}
    came = field(comparison, "product")["came"][0]
    assert [float(share.removesuffix("%")) for share in shares[came["value"]]] == pytest.approx(
        [0, came["b"] / 4], abs=0.06
    )
    assert not (wide["overflows"] or narrow["overflows"] or unruly["overflows"])
    assert set(unruly["tags"]) <= set(wide["tags"])
    assert MARKUP in [row[0] for row in parse(unruly["html"]).one(".fields").rows()]


@pytest.mark.parametrize("rows", [(2000, 2000), (4000, 500)], ids=str)
@pytest.mark.parametrize("replaced", [0, 0.5, 1])
def test_rare_values_that_are_replaced_by_others_have_drifted(tmp_path, rows, replaced):
    draw = random.Random(0)
    codes = [draw.randrange(300) for _ in range(sum(rows))]
    codes[rows[0] :] = [code + 1000 * (code < 300 * replaced) for code in codes[rows[0] :]]
    times = ["2024-01-10"] * rows[0] + ["2024-02-10"] * rows[1]
    table = pa.table({"id": [i % 50 for i in range(len(codes))], "at": times, "code": codes})
    source = {"name": "sales", "data": table, "time": "at", "categorical": ["code"]}
    floors = {"min_freq": 1, "min_entities": 1}
    spec = {"entity": "id", "sources": [source], "tokenizer": floors}
    comparison = evtok.compare(evtok.build(spec, tmp_path / "out"), at="2024-02-01", threshold=0.25)
    (field,) = (field for field in comparison["fields"] if field["name"] == "code")
    assert field["drifted"] == (replaced > 0)
    assert field["psi"] > 3 * replaced if replaced else field["psi"] < 0.1
