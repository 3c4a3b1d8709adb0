"""The rules of the kvt scheme, and the faults of other tools that it avoids.

Most builds are compared with the model as well, so the values spelled out here check both.
"""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.model.cells import time_of
from tests.support.project import SECOND, T0, events, profile_source, source, spec_of

PARQUET = "events.parquet"


def buckets(*numbers):
    return ["[UNK]" if k is None else f"<bucket_{k}>" for k in numbers]


def build_column(project, role, cells, path="events.csv", **options):
    spec = spec_of(source(path, **{role: ["x"]}), tokenizer=options)
    return project.build_and_compare(spec, events=events(x=cells))


def test_the_layout_of_both_vocabularies(project):
    spec = spec_of(
        profile_source(categorical=["plan"], milestones=["opened"]),
        source(categorical=["shop"], signed=["amount"], text=["memo", "note"]),
        tokenizer={"num_buckets": 2, "min_freq": 1},
    )
    dataset = project.build_and_compare(
        spec,
        people=pa.table({"id": [1], "plan": ["plus"], "opened": [None]}),
        events=events(shop=["é", "Z"], amount=[1, 2], memo=["y", "plus"], note=["b", None]),
    )
    assert dataset.tokenizer["keys"] == [
        *["[PAD]", "[MASK]", "[UNK]", "[USR]", "[EVT]"],
        *["amount", "amount_sign", "lifelong", "memo", "note", "plan", "shop"],
    ]
    assert dataset.tokenizer["values"] == [
        *["[PAD]", "[MASK]", "[UNK]"],
        *["Z", "negative", "opened", "plus", "positive", "unknown", "zero", "é"],
        *buckets(0, 1, 2),
        *["b", "y"],
    ]


def test_rare_categories_are_unknown_unless_another_key_kept_them(project):
    table = events(x=["a", "a", "b", "c"], y=["b", "b", "c", "d"])
    dataset = project.build_and_compare(spec_of(source(categorical=["x", "y"])), events=table)
    assert dataset.values("x") == ["a", "a", "b", "[UNK]"]
    assert dataset.tally("y") == (4, 0, 2)


def test_the_cap_on_categories_goes_by_count_and_then_by_value(project):
    dataset = build_column(project, "categorical", list("zzzccbbdd"), max_values_per_key=2)
    assert dataset.categories() == ["b", "z"]


def test_sources_pool_their_counts_and_samples_by_key(project):
    roles = {"categorical": ["shop"], "numeric": ["x"]}
    spec = spec_of(
        source(**roles), source("cash.csv", name="cash", **roles), tokenizer={"num_buckets": 2}
    )
    dataset = project.build_and_compare(
        spec, events=events(shop=["a"], x=[10]), cash=events(shop=["a"], x=[20])
    )
    assert (dataset.categories(), dataset.tokenizer["cuts"]) == (["a"], {"x": [15]})


def test_codes_keep_their_zeros(project):
    dataset = build_column(project, "categorical", ["0042", "042", "42", "NA", None], min_freq=1)
    assert dataset.values("x") == ["0042", "042", "42", "NA", ""]
    assert dataset.tally("x") == (5, 1, 0)


def test_padding_missing_and_unseen_have_three_ids(project):
    dataset = build_column(project, "categorical", ["a", "a", None, None, "b"])
    *_, missing, unseen = dataset.row(1)["val_ids"]
    assert len({dataset.tokenizer["values"].index("[PAD]"), missing, unseen}) == 3


@pytest.mark.slow
def test_ids_do_not_wrap_at_16_bits(project):
    merchants = [f"m{i}" for i in range(70_000)]
    assert build_column(project, "categorical", merchants, min_freq=1).values("x") == merchants


SPELLINGS = {
    "int64": (pa.array([61, 2**53, 2**53 + 1]), ["61", "9007199254740992", "9007199254740993"]),
    "uint64": (pa.array([2**64 - 1], pa.uint64()), ["18446744073709551615"]),
    "int8": (pa.array([-128], pa.int8()), ["-128"]),
    "bool": (pa.array([True, False]), ["true", "false"]),
    "float32": (pa.array([0.1, 1e13, 1e-6], pa.float32()), ["0.1", "1e+13", "0.000001"]),
    "float64": (
        pa.array([3.0, -0.0, 1e-5, 1e-6, 1.5e21, math.nan, math.inf]),
        ["3.0", "-0.0", "0.00001", "1e-6", "1.5e+21", "NaN", "inf"],
    ),
    "decimal": (pa.array([Decimal("1.50"), Decimal("-0.05")]), ["1.50", "-0.05"]),
    "date": (pa.array([date(2024, 1, 2)]), ["2024-01-02"]),
    "milliseconds": (
        pa.array([datetime(2024, 1, 2, 3, 4, 5)], pa.timestamp("ms")),
        ["2024-01-02 03:04:05.000"],
    ),
    "utc": (
        pa.array([datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)]),
        ["2024-01-02 03:04:05.000000+00:00"],
    ),
    "string": (pa.array([" a ", "A"]), [" a ", "A"]),
    "dictionary": (pa.array(["b", None, "a"]).dictionary_encode(), ["b", "", "a"]),
}


@pytest.mark.parametrize("path", [PARQUET, "events.arrow"])
@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_category_is_spelled_by_its_own_type(project, path, kind):
    cells, expected = SPELLINGS[kind]
    spec = spec_of(source(path, categorical=["x"], numeric=["beside"]), tokenizer={"min_freq": 1})
    project.write_spec(
        spec | {"normalize": False}, events=events(x=cells, beside=[0.5] * len(cells))
    )
    assert project.build().values("x") == expected


@pytest.mark.parametrize("role", ["categorical", "text"])
def test_data_never_spells_a_control_token(project, role):
    cells = ["[PAD]", "[MASK]", "[UNK]", "<bucket_2>", "\\[PAD]", "[pad]"]
    dataset = build_column(project, role, cells, min_freq=1)
    assert dataset.values("x") == [*("\\" + cell for cell in cells[:5]), "[pad]"]
    assert dataset.tally("x") == (6, 0, 0)


def test_a_column_never_spells_a_control_token(project):
    table = events(**{"[EVT]": ["a"], "\\": ["a"], "[A": ["a"]})
    project.write_spec(spec_of(source(categorical=["[EVT]", "\\", "[A"])), events=table)
    dataset = project.build()
    assert dataset.tokenizer["keys"][4:] == ["[EVT]", "[A", "\\[EVT]", "\\"]
    assert dataset.row(1)["key_ids"] == [5, 6, 7]


def test_percentile_buckets(project):
    dataset = build_column(project, "numeric", [0, 10, 20, 30, 40, 50], num_buckets=4)
    assert dataset.tokenizer["cuts"] == {"x": [20, 30, 40]}
    assert dataset.values("x") == buckets(0, 1, 1, 2, 3, 4)


@pytest.mark.parametrize("path", ["events.csv", PARQUET])
def test_infinities_take_the_end_buckets_and_nan_is_missing(project, path):
    cells = [1, 2, 3, math.inf, -math.inf, math.nan, None]
    dataset = build_column(project, "numeric", cells, path, num_buckets=4)
    assert dataset.tokenizer["cuts"] == {"x": [1.5, 2, 2.5]}
    assert dataset.values("x") == buckets(1, 2, 4, 4, 1, None, None)
    assert dataset.tally("x") == (7, 2, 0)


def test_many_zeros_do_not_collapse_the_buckets(project):
    spec = spec_of(source(numeric=["x"]), tokenizer={"num_buckets": 5})
    dataset = project.build_and_compare(spec, events=events(x=[0] * 90 + [*range(1, 11)]))
    buckets = [0] * 90 + [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert dataset.values("x") == [f"<bucket_{k}>" for k in buckets]


def test_zero_needs_no_cuts(project):
    dataset = build_column(project, "numeric", [0.0, -0.0, math.inf])
    assert dataset.tokenizer["cuts"] == {}
    assert dataset.values("x") == buckets(0, 0, None)
    assert dataset.tally("x") == (3, 0, 1)


def test_a_float32_is_the_number_that_it_prints_as(project):
    table = events(x=pa.array([0.1], pa.float32()))
    spec = spec_of(source(PARQUET, numeric=["x"]), tokenizer={"num_buckets": 2})
    project.write_spec(spec, events=table)
    assert project.build().tokenizer["cuts"] == {"x": [0.1]}


def test_what_counts_as_a_number(project):
    good = ["+1", "1e3", ".5", "5.", "inf", "Infinity"]
    bad = ["1 2", "1x", "0x10", "1.2.3", "true"]
    dataset = build_column(project, "numeric", [*good, *bad, "nan", ""])
    assert dataset.tally("x") == (13, 7, 0)
    assert dataset.account("events")["cells"] == {"x": {"bad_number": 5}}


@pytest.mark.parametrize("also_numeric", [{}, {"numeric": ["x"]}])
def test_a_signed_field_is_a_magnitude_and_a_sign(project, also_numeric):
    spec = spec_of(source(signed=["x"], **also_numeric), tokenizer={"num_buckets": 2})
    dataset = project.build_and_compare(spec, events=events(x=[-3, 1, -0.0, math.nan, None]))
    assert dataset.values("x") == buckets(2, 1, 0, None, None)
    assert dataset.values("x_sign") == ["negative", "positive", "zero", "unknown", "unknown"]
    assert dataset.tally("x_sign") == (5, 2, 0)


def test_cuts_come_from_a_sample_of_the_given_size(project):
    dataset = build_column(project, "numeric", list(range(1, 501)), sample_size=1, num_buckets=5)
    assert len(set(dataset.tokenizer["cuts"]["x"])) == 1


@pytest.mark.parametrize("seed", range(4))
def test_identical_rows_do_not_skew_a_sample(project, seed):
    """Such rows share a key while they are read, so that all of them are sampled, or none."""
    numbers = [0.5 + seed] * 6000 + list(range(100, 4100))
    times = [T0] * 6000 + list(range(T0, T0 + 4000))
    spec = spec_of(source(numeric=["x"]), tokenizer={"sample_size": 1000, "num_buckets": 10})
    project.write_spec(spec, events=events(at=times, x=numbers))
    cuts = project.build().tokenizer["cuts"]["x"]
    assert cuts[:5] == [0.5 + seed] * 5
    assert cuts[6:] == pytest.approx([1100, 2100, 3100], abs=450)


def test_low_cardinality_text_needs_no_minimum_count(project):
    dataset = build_column(project, "text", ["rent due", "tea", None])
    assert dataset.tokenizer["low_cardinality"] == ["x"]
    assert dataset.values("x") == ["rent due", "tea", "[UNK]"]
    assert dataset.tally("x") == (3, 1, 0)


def test_missing_text_shares_the_id_of_a_missing_category(project):
    spec = spec_of(source(categorical=["shop"], text=["memo"]))
    dataset = project.build_and_compare(spec, events=events(shop=["", ""], memo=["tea", ""]))
    assert dataset.values("memo") == ["tea", ""]


def test_milestones_keep_their_times_and_come_in_order(project):
    dates = {"tied": "1970-01-01", "epoch": "1970-01-01", "born": "1960-01-01", "never": None}
    people = pa.table({"id": [1], "plan": ["a"]} | {name: [at] for name, at in dates.items()})
    spec = spec_of(profile_source(categorical=["plan"], milestones=list(dates), date_at="start"))
    dataset = project.build_and_compare(spec, people=people)
    milestones = [("lifelong", name) for name in ("born", "tied", "epoch")]
    assert dataset.profile(1) == [("plan", "[UNK]"), *milestones]
    assert dataset.row(1)["profile_times"] == [0, time_of("1960-01-01"), 0, 0]


def test_an_integer_milestone_is_in_seconds(project):
    spec = spec_of(profile_source("people.parquet", milestones=["opened"]))
    dataset = project.build_and_compare(spec, people=pa.table({"id": [1, 2], "opened": [5, T0]}))
    assert dataset.row(1)["profile_times"] == [5 * SECOND]


@pytest.mark.parametrize(
    ("sources", "name"),
    [
        ([source(milestones=["x"])], "milestones"),
        ([source(signed=["x"], categorical=["x_sign"])], "x_sign"),
        ([profile_source(milestones=["x"]), source(categorical=["lifelong"])], "lifelong"),
    ],
)
def test_declarations_that_would_lose_or_mix_fields_are_refused(project, sources, name):
    table = events(x=[T0], x_sign=["a"], lifelong=["a"])
    project.write_spec(spec_of(*sources), events=table, people=table)
    project.build_fails(status=2, naming=[name])
