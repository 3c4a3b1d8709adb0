"""Generated options, and seeded tables that hold much of what the options act on."""

import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from tests.stream.helpers import BIRTH, PARTS

TEXTS = {
    "lab": ["hb", "hb", "hb", "glu", "glu", "a/b", "", None],
    "drug": ["a", "a/b", "b/a", "a//é", "/", "心臓病", "", None],
    "note": ["no pain", "it's 120/80", "café", "pain\n", "hb", None],
    "admit": [None, "er"],
    "leave": [None],
}
NUMBERS = [
    lambda rng: rng.choice([-1.0, 0.0, 0.5, 2.0, 7.0]),
    lambda rng: rng.gauss(0, 3),
    lambda rng: rng.gauss(300, 20),
    lambda rng: rng.lognormvariate(1, 1.2),
    lambda rng: float(max(0, rng.randint(-20, 12))),
    lambda rng: 100.0 - int(rng.expovariate(0.3)),
]
# Around a change of clocks in New York, a leap day, and a year with 53 weeks.
ORIGINS = [datetime(*day, tzinfo=UTC) for day in [(2023, 11, 5), (2024, 2, 28), (2020, 12, 30)]]
SPANS = [(0.3, 20), (900, 60), (3600, 100), (86400, 800), (1, 0)]  # Seconds in a step, and steps.
ENTITIES = range(1, 6)
TIME = pa.timestamp("us", "UTC")
TYPES = {"id": pa.int64(), "time": TIME, "born": TIME}
TYPES |= dict.fromkeys(["numeric_value", "dose", "reading", "height"], pa.float64())
SOURCES = {
    "events": {"time": "time", "long": PARTS, "static": ["lab", "note", BIRTH[0]]},
    "results": {"time": "time", "long": PARTS | {"word": "word"}},
    "visits": {
        "time": "time",
        "categorical": ["admit", "drug"],
        "numeric": ["dose", {"column": "reading", "by": "item"}],
        "text": ["note"],
    },
    "scores": {"long": {"number": "numeric_value", "word": "word"}},
    "people": {"profile": True, "categorical": ["sex"], "numeric": ["height"], "birth": "born"},
}


def quick(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],  # A seed does not shrink, and trying takes minutes.
        suppress_health_check=[HealthCheck.too_slow],
    )


def one_of(*values):
    return st.sampled_from(values)


PERIODS = one_of("none", "week", "month", "daily", "12hr", "8hr")
OVERRIDES = [
    {"class": "drug", "mode": "bpe"},
    {"class": "note", "mode": "concept"},
    {"class": "note", "text": "hb", "mode": "concept"},
    {"class": "lab", "text": "glu", "mode": "bpe"},
]


def without_unreached_state(options):
    if "initial_state" in options and not options["compat"]:
        options["milestone_per_state"].pop("default", None)
    return options


OPTIONS = st.fixed_dictionaries(
    {
        "num_type": one_of("discrete", "continuous"),
        "num_seq": one_of("factored", "fused"),
        "compat": st.booleans(),
        "final_vocab_size": one_of(300, 540, 4096),
        "state_transitions": st.just({"in": ["admit", "drug"], "out": ["leave", "drug"]}),
        "milestone_per_state": st.dictionaries(one_of("default", "in", "out"), PERIODS),
    },
    optional={
        "text_mode_default": one_of("auto", "bpe", "concept"),
        "text_mode_threshold": one_of(0, 3, 5),
        "text_mode_overrides": st.lists(st.sampled_from(OVERRIDES), unique_by=str),
        "concept_splitters": one_of({"drug": "/"}, {"drug": [1, 2, None], "lab": "/"}),
        "fuse_class_to_concept": st.booleans(),
        "namespace_concepts_by_class": st.booleans(),
        "n_bins": one_of(1, 2, 3, 5, 17),
        "level_threshold": one_of(0, 2, 5),
        "bin_clip_min": one_of(0, 12.5),
        "bin_clip_max": one_of(60, 100),
        "continuous_clip_min": one_of(0, 10),
        "continuous_clip_max": one_of(75, 100),
        "continuous_clip_values": st.booleans(),
        "distributions": one_of(
            {"gamma": ["lab"], "minmax": ["dose", "lab"]},
            {"lognormal": ["lab", "dose"], "minmax": [{"class": "lab", "text": "glu"}]},
        ),
        "time_scales": one_of([3600], [1, 900, 86400], [1e10]),
        "min_entities": one_of(1, 2, 3),
        "min_freq": one_of(1, 2, 9),
        "max_values_per_key": one_of(0, 2, 4),
        "initial_state": st.just("in"),
        "milestone_shift_start": one_of(0, 23),
    },
).map(without_unreached_state)


def with_gap_edges(options, edges):
    options.pop("time_scales", None)
    return without_unreached_state(options | {"compat": False, "gap_edges": edges})


WITH_GAP_EDGES = st.builds(
    with_gap_edges, OPTIONS, one_of([2], [900, 3600], [7200, 86400, 200000, 2592000])
)


class Maker:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.origin, self.span, self.shapes = rng.choice(ORIGINS), rng.choice(SPANS), {}

    def time(self):
        step, steps = self.span
        time = self.origin + timedelta(seconds=step * self.rng.randint(0, steps))
        return time if self.rng.random() < 0.95 else None

    def born(self):
        days = self.rng.choice([-1, 0, 365, 14605, 14610, 44190])
        return self.rng.choice([None, self.origin - timedelta(days=days)])

    def number(self, *group):
        shape = self.shapes.setdefault(group, self.rng.choice(NUMBERS))
        return shape(self.rng) if self.rng.random() < 0.8 else None

    def long_row(self):
        if self.rng.random() < 0.04:
            kind, text, time = *BIRTH, self.born()
        else:
            kind = self.rng.choice(["lab"] * 5 + list(TEXTS))
            text, time = self.rng.choice(TEXTS[kind]), self.time()
        return {
            "time": time,
            "class": kind,
            "text_value": text,
            "numeric_value": self.number(kind, text),
            "word": self.rng.choice([None, "high", "très bas"]),
        }

    def wide_row(self):
        return {
            "time": self.time(),
            **{name: self.rng.choice(TEXTS[name]) for name in ("admit", "drug", "note")},
            "item": self.rng.choice(["hr", "bp", None]),
            **{name: self.number(name) for name in ("dose", "reading")},
        }

    def person(self):
        sex = self.rng.choice(["F", "M", None])
        return {"sex": sex, "height": self.number("height"), "born": self.born()}

    def rows(self, name):
        if name == "people":
            return [{"id": id_, **self.person()} for id_ in self.rng.sample(ENTITIES, 3)]
        make = self.wide_row if name == "visits" else self.long_row
        count = self.rng.choice([4, 25, 250])
        return [{"id": self.rng.choice(ENTITIES), **make()} for _ in range(count)]


def source_named(name):
    return {"name": name, "path": f"{name}.parquet", **SOURCES[name]}


def as_table(rows):
    return pa.Table.from_pylist(rows, pa.schema({k: TYPES.get(k, pa.string()) for k in rows[0]}))
