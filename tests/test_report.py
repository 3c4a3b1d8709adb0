"""`evtok report`, against counts that pyarrow makes from the inputs and the shards."""

import random
import re
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import evtok as package
from tests.features.test_reading import write_foreign
from tests.support.command import ROOT, assert_mentions
from tests.support.page import in_chromium, parse
from tests.support.project import T0, events, source, spec_of
from tests.support.unruly import MARKUP, unruly_spec

BANK = ROOT / "examples" / "bank"
DAY = 86400


def report(project, *flags, spec="spec.yaml", name="page.html"):
    project.evtok.run("build", spec, "-o", "out", "--overwrite")
    project.evtok.run("report", "out", "-o", name, *flags)
    return parse((project.folder / name).read_text())


def number(text):
    return float(text.replace(",", "").removesuffix("%"))


def card(page, title):
    (found,) = [card for card in page.all(".card") if card.one("h4").text == title]
    return {label: number(count) for label, count in found.rows()}


def chart(page, name):
    titles = (title.text.rpartition(": ") for title in page.one(name).all("title"))
    return {label: number(count) for label, _, count in titles}


def counts(column):
    return {pair["values"]: pair["counts"] for pair in pc.value_counts(column).to_pylist()}


def bank_table(name):
    return pyarrow.csv.read_csv(BANK / f"{name}.csv")


def bank_days():
    times = bank_table("payments")["booked_at"].to_pylist() + bank_table("logins")["at"].to_pylist()
    return Counter(time.strftime("%Y-%m-%d") for time in times)


def assert_ranges_hold(ranges, values, slack=0):
    """Each range has the values between its ends. Those within `slack` may be in the next."""
    assert sum(ranges.values()) == len(values)
    for label, count in ranges.items():
        ends = [float(end) for end in re.findall(r"-?[\d.]+(?:e[+-]?\d+)?", label)]
        low = -float("inf") if label.startswith("up to") else ends[0]
        high = float("inf") if label.startswith("from") else ends[-1]
        inside = sum(low + slack <= value <= high - slack for value in values)
        assert inside <= count <= sum(low - slack <= value <= high + slack for value in values)


def assert_is_of_the_bank(page):
    payments, logins = bank_table("payments"), bank_table("logins")
    assert card(page, "merchant") == counts(payments["merchant"])
    assert card(page, "(source)") == {"payments": len(payments), "logins": len(logins)}
    assert card(page, "plan") == counts(bank_table("accounts")["plan"])
    assert_ranges_hold(card(page, "balance"), payments["balance"].to_pylist(), slack=0.01)
    assert chart(page, ".timeline") == bank_days()
    lengths = Counter(payments["account_id"].to_pylist() + logins["account_id"].to_pylist())
    starts = (1 << length.bit_length() - 1 for length in lengths.values())
    assert chart(page, ".lengths") == Counter(f"{start}-{2 * start - 1}" for start in starts)
    assert len(page.all(".history")) == 3


@pytest.mark.parametrize("output", [{}, {"format": "arrow"}, {"layout": "long"}])
def test_the_counts_are_those_of_the_input(bank, output):
    bank.change_spec(output=output)
    assert_is_of_the_bank(report(bank))


def test_chromium_shows_those_counts_and_obeys_no_text(bank):
    report(bank, name="bank.html")
    unruly_spec(bank, "features")
    report(bank, name="unruly.html")
    frames = [("bank.html", 1200), ("bank.html", 380), ("unruly.html", 380)]
    wide, narrow, unruly = in_chromium(bank.folder, *frames)
    assert_is_of_the_bank(parse(wide["html"]))
    days = [count for _, count in sorted(bank_days().items())]
    scale = max(wide["bars"]) / max(days)
    assert wide["bars"] == pytest.approx([count * scale for count in days], abs=2)
    assert len(wide["colours"]) > 5
    assert not (wide["overflows"] or narrow["overflows"] or unruly["overflows"])
    assert set(unruly["tags"]) <= {*wide["tags"], "h2"}
    assert MARKUP in parse(unruly["html"]).one(".fields").text


@pytest.mark.parametrize(
    "options", [{}, {"num_seq": "fused", "fuse_class_to_concept": True}, {"num_type": "continuous"}]
)
def test_a_stream_has_classes_texts_and_the_numbers_of_each(bank, options):
    payments = bank_table("payments")
    amounts = {"column": "amount", "by": "merchant"}
    spec = source("payments.csv", time="booked_at", numeric=[amounts], text=["memo"])
    options |= {"continuous_clip_values": False, "text_mode_overrides": {"memo": "bpe"}}
    bank.write_spec(spec_of(spec, entity="account_id", scheme="stream", tokenizer=options))
    page = report(bank)
    memos = counts(payments["memo"].filter(pc.not_equal(payments["memo"], "")))
    assert card(page, "(class)") == {"amount": len(payments), "memo": sum(memos.values())}
    assert card(page, "memo") == memos
    assert card(page, "amount") == counts(payments["merchant"])
    paid = payments.filter(pc.equal(payments["merchant"], "Elm Pharmacy"))["amount"].to_pylist()
    assert_ranges_hold(card(page, "amount · Elm Pharmacy"), paid, slack=0.001)


@pytest.mark.parametrize(
    ("options", "endings"),
    [
        ({}, [""]),
        ({"time_scales": [60, 3600]}, [" · up to 60", " · 60 to 3600", " · over 3600"]),
        ({"time_scales": [60], "time_scale_names": ["soon", "later"]}, [" · soon", " · later"]),
    ],
)
def test_gaps_go_by_the_name_or_the_range_of_their_time_scale(project, options, endings):
    table = events(id=[1] * 4, at=[0, 60, 660, 9000], x=list("abab"))
    spec = spec_of(source(categorical=["x"]), scheme="stream", tokenizer=options)
    project.write_spec(spec, events=table)
    page = report(project)
    found = [card(page, f"(seconds between events){ending}") for ending in endings]
    assert sum(sum(each.values()) for each in found) == 3


def test_events_that_are_in_no_history_of_an_entity_are_called_so(project):
    table = events(id=[1, 1, 2, 2], order=[7, 7, 8, None], at=[0, 1, 2, 3])
    named = source("events.parquet", references=["id", "order"])
    spec = {"scheme": "features", "sources": [named], "views": {"orders": "order"}}
    project.write_spec(spec, events=table)
    assert ["events in no entity's history", "25.00%", "0%"] in report(project).one(".rates").rows()


def test_each_view_of_features_has_its_own_counts(project):
    draw = random.Random(1)
    table = events(
        id=[draw.randrange(9) for _ in range(400)],
        order=[draw.choice([None, i // 3]) for i in range(400)],
        at=[i * 7 for i in range(400)],
        size=[draw.randrange(-50, 5000) for _ in range(400)],
        kind=draw.choices("abc", k=400),
    )
    named = source("events.parquet", references=["id", "order"], attributes=["size", "kind"])
    views = {"people": "id", "orders": "order"}
    project.write_spec({"scheme": "features", "sources": [named], "views": views}, events=table)
    people, orders = report(project).all("article")
    for page, rows in [(people, table), (orders, table.filter(pc.is_valid(table["order"])))]:
        assert card(page, "kind") == counts(rows["kind"])
        assert_ranges_hold(card(page, "size"), rows["size"].to_pylist())
        minutes = Counter(f"{at // 60 * 60:,} s" for at in rows["at"].to_pylist())
        assert chart(page, ".timeline") == minutes


def test_rows_that_were_left_out_and_unknown_values_are_told(project):
    table = events(id=[1, 1, 2, 2, None], x=["a", "a", "b", None, "a"], n=["1", "?", "2", "3", "4"])
    spec = spec_of(source(categorical=["x"], numeric=["n"]), tokenizer={"min_entities": 1})
    project.write_spec(spec, events=table)
    page = report(project)
    assert page.one(".accounts").rows() == [
        ["events", "5", "4", "1", ""],
        ["1 row with no entity"],
        ["1 cell of n: not a number, read as missing"],
    ]
    assert page.one(".rates").rows() == [["x", "25.00%", "25.00%"], ["n", "0%", "25.00%"]]


@pytest.mark.parametrize(("days", "form"), [(3, "%Y-%m-%d %H:00"), (900, "%Y-%m"), (-40000, "%Y")])
def test_the_period_follows_the_span(project, days, form):
    draw = random.Random(days)
    seconds = [T0 + int(draw.random() * days * DAY) for _ in range(300)]
    times = pa.array(seconds, pa.timestamp("s"))
    table = events(id=[i % 20 for i in range(300)], at=times, x=["a"] * 300)
    project.write_spec(spec_of(source("events.parquet", categorical=["x"])), events=table)
    assert chart(report(project), ".timeline") == counts(pc.strftime(times, form))


def test_padding_is_that_of_the_batches_that_the_loader_makes(bank):
    rows = report(bank, spec="stream.yaml").one(".padding").rows()
    dataset = package.open(bank.folder / "out")
    assert len(rows) == 4
    for _, options, n_batches, _, padding, _ in rows:
        pairs = (option.split("=") for option in options.split(", "))
        keywords = {key: int(text) if text.isdigit() else text.strip('"') for key, text in pairs}
        masks = [batch["segment_ids"] > 0 for batch in dataset.batches("train", **keywords)]
        used = sum(mask.sum() for mask in masks) / sum(mask.size for mask in masks)
        assert number(n_batches) == len(masks)
        # A plan keeps a place for the age in a window that starts late, even where none is known.
        assert number(padding) == pytest.approx(100 - 100 * used, abs=0.05)


def test_a_sample_is_named_and_only_its_shards_are_read(bank):
    bank.change_spec(output={"shards": 4}, splits={"train": 1})
    assert not report(bank, "--sample", "all").all(".note")
    first, *others = sorted((bank.folder / "out").glob("data/train/*"))
    for path in others:
        path.unlink()
    bank.evtok.run("report", "out", "-o", "page.html", "--sample", "1")
    page, read = parse((bank.folder / "page.html").read_text()), pq.read_table(first)
    assert_mentions(page.one(".note").text, "1 of 4 row groups", len(read))
    assert sum(chart(page, ".timeline").values()) == pc.sum(read["length"]).as_py()
    assert sum(chart(page, ".lengths").values()) == 40
    bank.evtok.fails("report", "out", "-o", "other.html", status=1, naming=["missing"])
    assert not (bank.folder / "other.html").exists()


@pytest.mark.slow
def test_endless_values_and_fields_leave_the_page_small(project):
    size = 31_000
    table = events(x=[f"{i:0200}" for i in range(size)], kind=[f"k{i % 9000}" for i in range(size)])
    named = source("events.parquet", long={"class": "kind", "text": "x"})
    project.write_spec(spec_of(named, scheme="stream"), events=table)
    assert "Not shown: over" in report(project, "--memory", "64M").text
    assert (project.folder / "page.html").stat().st_size < 1_000_000

    named = source("events.parquet", references=["id"], attributes=["x"])
    project.write_spec({"scheme": "features", "sources": [named], "views": {"ids": "id"}})
    page = report(project)
    assert "only the first 30,000" in page.text
    assert card(page, "x")["all others"] == size - 10


def test_python_gives_the_same_bytes_wherever_the_dataset_is(bank):
    report(bank)
    text = (bank.folder / "page.html").read_text()
    dataset = package.open((bank.folder / "out").rename(bank.folder / "moved"))
    assert dataset.report() == dataset.report(bank.folder / "again.html", sample="all") == text
    assert (bank.folder / "again.html").read_text() == text
    assert not re.search(r"<script|<link|src=|url\(|http:|https:", text)
    for sample in -1, 0, 10**30:
        with pytest.raises(package.SpecError, match="sample"):
            dataset.report(sample=sample)
    with pytest.raises(package.SpecError, match="not a report"):
        dataset.report(out=dataset.files()[0])


def test_bad_usage_and_a_small_cap_are_refused(bank):
    bank.build()
    bank.evtok.fails("report", "out", status=2, naming=["-o"])
    bank.evtok.fails("report", "out", "-o", "x", "--sample", "1k", status=2, naming=["--sample"])
    bank.evtok.fails("report", "out", "-o", "x", "--memory", "20K", status=1, naming=["memory"])
    bank.evtok.fails("report", "out", "-o", "out", status=2, naming=["out"])


def test_another_tools_dataset_has_a_report_with_no_accounting(tmp_path):
    write_foreign(tmp_path)
    page = parse(package.open(tmp_path).report())
    assert "Another tool" in page.text
    assert page.all(".token")
