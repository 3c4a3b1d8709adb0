"""Hypothesis strategies for a spec with its tables. Pools are small, so that values repeat."""

import math
from datetime import datetime, timedelta

import pyarrow as pa
from hypothesis import strategies as st

INTEGER_IDS = [1, 2, 3, 7, 0, -5, 2**53, 2**53 + 1, 2**63 - 1, -(2**63)]
STRING_IDS = ["1", "7", "7.0", "007", "+7", "a", "é", "NA", "x y", "9223372036854775808"]
WORDS = ["a", "b", "B", "é", "日本", "", " a", "NA", "042", "42", 'say "a,b"', "x\r\ny"]
LOADED_WORDS = ["[PAD]", "[UNK]", "[EVT]", "\\[MASK]", "<bucket_1>", "<bucket_", "zero", "opened"]
ODD_FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf, 1e-7, 1.5e21, 0.1]
NUMBER_SPELLINGS = [
    "1",
    "+1",
    "-2.50",
    "1e3",
    ".5",
    "5.",
    "0",
    "-Infinity",
    "nan",
    "",
    "n/a",
    "0x1",
]

START = datetime(2024, 1, 1)
MOMENTS = [START + timedelta(hours=hours) for hours in range(6)]
ODD_MOMENTS = [START + timedelta(hours=3, microseconds=1), datetime(1969, 12, 31, 23, 59, 59, 5)]

WORD = st.sampled_from(WORDS) | st.sampled_from(LOADED_WORDS)
ANY_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=3)
FLOAT = st.sampled_from(ODD_FLOATS) | st.floats(-1e6, 1e6) | st.integers(-3, 3).map(float)
TIME = (pa.timestamp("us"), st.sampled_from(MOMENTS + ODD_MOMENTS))
MIDNIGHTS = [START - timedelta(days=days) for days in range(3)]
# The last is all midnight only up to some cut-offs, or in some splits.
TIMES = [
    TIME,
    TIME,
    (pa.timestamp("us"), st.sampled_from(MIDNIGHTS)),
    (pa.timestamp("us"), st.sampled_from([*MIDNIGHTS, *MIDNIGHTS, MOMENTS[4]])),
]

# The ways to store a column of each role, as (type, cells).
NUMBER_COLUMNS = [
    (pa.float64(), FLOAT),
    (pa.int64(), st.integers(-5, 20)),
    (pa.string(), st.sampled_from(NUMBER_SPELLINGS)),
]
COLUMNS = {
    "categorical": [
        (pa.string(), WORD),
        (pa.large_string(), WORD | ANY_TEXT),
        (pa.int32(), st.integers(-1, 3)),
        (pa.bool_(), st.booleans()),
        (pa.float64(), st.sampled_from(ODD_FLOATS)),
    ],
    "numeric": NUMBER_COLUMNS,
    "signed": NUMBER_COLUMNS,
    "text": [(pa.string(), WORD)],
    "milestones": TIMES,
}

# Sources draw from the same names, so that they often share a key.
EVENT_FIELDS = {
    "shop": "categorical",
    "Kind": "categorical",
    "größe": "categorical",
    "balance": "numeric",
    "amount_due": "numeric",
    "amount": "signed",
    "memo": "text",
    "note": "text",
}
PROFILE_FIELDS = {"opened": "milestones", "closed": "milestones"} | EVENT_FIELDS

CUT_OFF = st.sampled_from(MOMENTS[2:]).map(datetime.isoformat)
SPLITS = [
    {"train": 0.5, "validation": 0.5},
    {"validation": 0.25, "train": 0.5, "test": 0.25},
    {"a": 0.1, "train": 0.9},
]
SPLITS_IN_TIME = [
    {"by": "time", "train": MOMENTS[2].isoformat(), "test": MOMENTS[4].isoformat()},
    {"by": "time", "test": None, "validation": MOMENTS[3].isoformat(), "train": "2024-01-01"},
    {"by": "last", "test": 1, "validation": 2},
    {"by": "last", "test": 2},
]
TOKENIZER_OPTIONS = {
    "num_buckets": st.integers(2, 12),
    "min_freq": st.integers(1, 3),
    "min_entities": st.integers(1, 3),
    "max_values_per_key": st.integers(1, 4),
    "sample_size": st.integers(1, 8),
}
OUTPUT_OPTIONS = {"format": st.sampled_from(["parquet", "arrow"]), "shards": st.integers(1, 5)}
SPEC_KEYS = {
    "splits": st.sampled_from(SPLITS),
    "seed": st.integers(0, 2**32),
    "until": CUT_OFF,
    "fit_until": CUT_OFF,
    "min_events": st.integers(0, 3),
    "max_events": st.integers(3, 6),
    "tokenizer": st.fixed_dictionaries({}, optional=TOKENIZER_OPTIONS),
    "output": st.fixed_dictionaries({}, optional=OUTPUT_OPTIONS),
}


@st.composite
def columns(draw, kind, rows):
    """About one cell in eight is null."""
    arrow_type, cell = kind
    cells = [None if draw(st.integers(0, 7)) == 7 else draw(cell) for _ in range(rows)]
    return pa.array(cells, arrow_type)


@st.composite
def id_columns(draw, profile):
    arrow_type, pool = draw(st.sampled_from([(pa.int64(), INTEGER_IDS), (pa.string(), STRING_IDS)]))
    if profile:
        distinct = [entity for entity in pool if entity != "7.0"]
        ids = draw(st.permutations([*distinct, None]))
        return pa.array(ids[draw(st.integers(0, len(ids))) :], arrow_type)
    ids = st.sampled_from(pool[: draw(st.sampled_from([2, 4, len(pool)]))])
    return draw(columns((arrow_type, ids), draw(st.sampled_from([12, 30, 5, 1, 0]))))


@st.composite
def sources(draw, name, profile):
    source = {"name": name, "path": name + draw(st.sampled_from([".parquet", ".csv"]))}
    entity = draw(st.sampled_from(["id", "owner"]))
    if entity != "id":
        source["entity"] = entity
    table = {entity: draw(id_columns(profile))}
    rows = len(table[entity])
    if profile:
        source["profile"] = True
    else:
        source["time"] = "at"
        table["at"] = draw(columns(draw(st.sampled_from(TIMES)), rows))

    fields = PROFILE_FIELDS if profile else EVENT_FIELDS
    names = draw(st.permutations(list(fields)))
    for column in names[: draw(st.integers(1, 6))]:
        source.setdefault(fields[column], []).append(column)
        table[column] = draw(columns(draw(st.sampled_from(COLUMNS[fields[column]])), rows))
    table["undeclared"] = pa.array(["x"] * rows, pa.string())
    return source, pa.table(table).select(draw(st.permutations(list(table))))


@st.composite
def specs_with_tables(draw, splits=()):
    names = ["card", "app", "branch"][: draw(st.sampled_from([1, 2, 3, 2, 0]))]
    has_events = bool(names)
    if not has_events or draw(st.booleans()):
        names.insert(draw(st.integers(0, len(names))), "people")
    drawn = [draw(sources(name, profile=name == "people")) for name in names]

    spec = {"entity": "id", "sources": [source for source, _ in drawn]}
    spec |= draw(st.fixed_dictionaries({}, optional=SPEC_KEYS))
    if splits:
        spec["splits"] = draw(st.sampled_from(splits))
    if not has_events:
        spec.pop("min_events", None)
    return spec, {source["name"]: table for source, table in drawn}
