"""The grammar, the clock and MEDS tables, on built sequences and on random walks."""

import base64
import json
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import meds
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evtok
from tests.stream import cases
from tests.stream.helpers import BIRTH, START, row, stream_spec, table

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

PARENTS = pa.table(
    {
        "code": ["lab//glu", "drug//a/b", "a/b", "b/a", "glu", "b"],
        "parent_codes": [["lab//hb"], ["ATC/A"], ["a"], ["hb"], ["hb"], ["a"]],
    }
)
RICHER = st.fixed_dictionaries(
    {},
    optional={
        "hash_buckets": cases.one_of(1, 3),
        "max_age": cases.one_of(0, 40),
        "tie_order": st.just(["drug", "lab"]),
        "parents": cases.one_of("pieces", "table"),
        "concept_splitters": st.just([{"prefix": "drug//", "delimiter": "/", "widths": [1]}]),
    },
)
CODES = {
    "time": "time",
    "static": True,
    "long": {"code": "code", "number": "numeric_value", "word": "word"},
}
TIMING = {"time_delta", "time_delta_fused", "milestone", "age"}
LAST_SECOND = 253402300800  # Of the year 9999, where decoded times stop.
SOURCES = cases.SOURCES | {"codes": CODES}


def combined(options, richer):
    return options if options["compat"] else options | richer


OPTIONS = st.builds(combined, cases.OPTIONS | cases.WITH_GAP_EDGES, RICHER)
NAMES = cases.one_of(
    ["codes"], ["codes"], ["events"], ["results"], ["visits", "people"], [*SOURCES]
)


def tables_of(names, seed):
    maker, tables = cases.Maker(seed), {}
    for name in names:
        rows = maker.rows("results" if name == "codes" else name)
        for each in rows if name == "codes" else []:
            parts = [part for part in (each["class"], each["text_value"]) if part is not None]
            each["code"] = "MEDS_BIRTH" if tuple(parts) == BIRTH else "//".join(parts)
        tables[name] = cases.as_table(rows)
    return tables


def fitted(options, names, seed, folder):
    """One in three is an extension, whose new ids follow all the old."""
    if options.get("parents") == "table":
        pq.write_table(PARENTS, folder / "codes.parquet")
        options = options | {"parents": {"path": str(folder / "codes.parquet"), "public": True}}
    tokenizer = None
    for rows in [3, None] if seed % 3 == 0 and not options["compat"] else [None]:
        tables = tables_of(names, seed)
        sources = [{"name": name, "data": tables[name][:rows], **SOURCES[name]} for name in names]
        spec = stream_spec(*sources, tokenizer=options, timezone="America/New_York")
        tokenizer = evtok.fit(spec, extend=tokenizer)
    return tokenizer


def as_matrix(tokenizer, rows):
    width = max(map(len, rows))
    return np.array([[tokenizer.pad_id] * (width - len(ids)) + ids for ids in rows])


def assert_allowed(tokenizer, rows):
    matrix, names = as_matrix(tokenizer, rows), list(tokenizer.vocab())
    for at, column in enumerate(matrix.T):
        allowed = tokenizer.allowed_next(matrix[:, :at])[np.arange(len(matrix)), column]
        for i in np.flatnonzero(~allowed & (column != tokenizer.pad_id)):
            pytest.fail(f"not allowed: {[names[id_] for id_ in matrix[i, : at + 1][-8:]]}")


def walks(tokenizer, kinds, rng):
    """Each step draws a kind of token first, so that a small kind comes as often as others."""
    matrix = np.empty((6, 0), np.int64)
    for step in range(1000):
        column = []
        for allowed in tokenizer.allowed_next(matrix):
            assert allowed.any()
            # It stands for one of three things, which decoding cannot tell apart.
            ids = np.flatnonzero(allowed & (kinds != "row"))
            found = set(kinds[ids])
            if not found:
                return matrix[:0]
            others = sorted(found - {"eos"})
            kind = "eos" if "eos" in found and (step > 60 or not others) else rng.choice(others)
            column.append(rng.choice(ids[kinds[ids] == kind]))
        matrix = np.column_stack([matrix, column])
        if set(column) == {tokenizer.pad_id}:
            return matrix
    raise AssertionError("the walks do not end")


def stored_tokens(tokenizer):
    """Each id's entry, read from the tokenizer's file."""
    stored = json.loads(tokenizer.to_json())
    pieces = [base64.b64decode(line.split()[0]) for line in (stored["bpe"] or "").splitlines()]
    listed, offset = stored["tokens"], stored.get("bpe_offset", 0)
    return listed[:offset] + [{"kind": "bpe", "bytes": piece} for piece in pieces] + listed[offset:]


def bytes_of(token):
    if token["kind"] in ("unknown_concept", "unknown_text"):
        return token["token"].encode()
    return token.get("bytes") or token.get("piece", "").encode()


def assert_nothing_is_skipped(tokenizer, tokens, ids, options):
    values = np.full(len(ids), 0.5)
    events = tokenizer.decode_events([ids], [values]).to_pylist()
    elapsed = tokenizer.elapsed(ids, values)
    kinds = [tokens[id_]["kind"] for id_ in ids]
    firsts = [at for at, kind in enumerate(kinds) if kind.startswith(("class", "unknown_class"))]
    assert len(events) == len(firsts)
    assert [event["time"].timestamp() for event in events] == pytest.approx(
        np.minimum(elapsed[firsts], LAST_SECOND), abs=1e-3
    )
    assert set(kinds[: firsts[0] if firsts else 0]) <= TIMING | {"sos", "Q", "num_marker"}
    any_number = options["num_type"] == "continuous" and options["num_seq"] == "fused"
    has_gaps = json.loads(tokenizer.to_json())["gaps"] or "gap_edges" in options
    for event, first, end in zip(events, firsts, [*firsts[1:], len(ids)], strict=False):
        stop = next((at for at in range(first, end) if kinds[at] in TIMING), end)
        said = b"".join(bytes_of(tokens[id_]) for id_ in ids[first:stop])
        found = ((event["text"] or "") + (event["word"] or "")).replace("/", "")
        # <|unk_text|> may have taken a part of a character.
        if b"unk_text" in said:
            assert found.replace("\ufffd", "") == said.decode(errors="ignore").replace("/", "")
        else:
            assert found == said.decode().replace("/", "")
        numbers = sum(kind.endswith(("Q", "L", "num_marker")) for kind in kinds[first:stop])
        assert numbers == (event["number"] is not None) or (any_number and numbers == 0)
        if has_gaps and kinds[min(stop, end - 1)].startswith("time_delta"):
            assert elapsed[end - 1] > elapsed[first] or elapsed[first] > LAST_SECOND


@cases.quick(60)
@given(options=OPTIONS, names=NAMES, seed=st.integers(0, 10**6))
def test_all_that_is_built_is_allowed(tmp_path_factory, options, names, seed):
    tokenizer = fitted(options, names, seed, tmp_path_factory.getbasetemp())
    for tables in (tables_of(names, seed), tables_of(names, seed + 1)):
        rows = tokenizer.encode(tables)["input_ids"].to_pylist()
        assert_allowed(tokenizer, [ids[:300] for ids in rows])


@pytest.mark.slow
@cases.quick(60)
@given(options=OPTIONS, names=NAMES, seed=st.integers(0, 10**6))
def test_all_that_is_allowed_decodes_and_keeps_the_time(tmp_path_factory, options, names, seed):
    tokenizer = fitted(options, names, seed, tmp_path_factory.getbasetemp())
    tokens = stored_tokens(tokenizer)
    matrix = walks(tokenizer, np.array([token["kind"] for token in tokens]), random.Random(seed))
    for ids in matrix:
        assert_nothing_is_skipped(tokenizer, tokens, ids, options)
    meds.DataSchema.validate(tokenizer.decode_events(matrix, format="meds"))


# ---- A small clinic, whose every token is known ----


def clinic_events():
    rows = []
    for subject in range(4):
        rows += [(subject, None, "SEX//F", None, None)]
        rows += [(subject, datetime(1980, 1, 1), "MEDS_BIRTH", None, None)]
        for day in (0, 1, 2, 30):
            time = START + timedelta(days=day)
            rows += [(subject, time, "LAB//hb", 10.0 + day % 2, None)]
            rows += [
                (subject, time, "LAB//urine", None, "NEG"),
                (subject, time, "RX//a", None, None),
            ]
        rows += [(subject, START + timedelta(days=31), "MEDS_DEATH", None, None)]
    names = ["subject_id", "time", "code", "numeric_value", "text_value"]
    return meds.DataSchema.align(pa.table(list(zip(*rows, strict=True)), names=names))


def clinic_spec(**options):
    parts = {"code": "code", "number": "numeric_value", "word": "text_value"}
    source = {"name": "events", "data": clinic_events(), "time": "time", "long": parts}
    source["static"] = ["SEX"]
    options = {"gap_edges": ["1h", "1d"], "milestone_per_state": {"default": "month"}} | options
    return {"scheme": "stream", "entity": "subject_id", "sources": [source], "tokenizer": options}


@pytest.fixture(scope="module")
def clinic():
    return evtok.fit(clinic_spec())


def ids_of(tokenizer, text):
    return [tokenizer.vocab()[token] for token in text.split()]


def after(tokenizer, text, ending=""):
    allowed = tokenizer.allowed_next(ids_of(tokenizer, text))
    return {token for token, id_ in tokenizer.vocab().items() if allowed[id_] and ending in token}


def test_a_long_gap_has_one_spelling():
    tokenizer = evtok.fit(clinic_spec(gap_edges=["1h", "1d", "3d", "1w"]))
    start = "<|sos|> <|RX|> RX//a <|delta_time_3d|> <|delta_time_3d|>"
    assert after(tokenizer, start, "delta") == {"<|delta_time_0-1h|>", "<|delta_time_1h-1d|>"}


def test_the_grammar_is_no_looser_than_encoding(clinic):
    classes = {"<|LAB|>", "<|RX|>", "<|SEX|>", "<|MEDS_DEATH|>", "<|unk_class|>"}
    assert after(clinic, "") == after(clinic, "<|pad|>") == {"<|sos|>"}
    assert after(clinic, "<|sos|> <|eos|>") == {"<|pad|>"}
    assert after(clinic, "<|sos|> <|LAB|>") == {"LAB//hb", "LAB//urine", "<|unk|>"}
    assert after(clinic, "<|sos|> <|LAB|> LAB//hb", "<|L") == {"<|L0|>", "<|L1|>", "<|LAB|>"}
    assert after(clinic, "<|sos|> <|RX|> RX//a", "<|L") == {"<|LAB|>"}
    assert after(clinic, "<|sos|> <|RX|> RX//a", "<|Q") == set()
    start = "<|sos|> <|age_118|> <|RX|> RX//a"
    assert after(clinic, start, "age") == after(clinic, start, "ms_") == set()
    ages, months = {"<|age_119|>", "<|age_120|>"}, {f"<|ms_month_{i + 1}|>" for i in range(12)}
    assert after(clinic, f"{start} <|delta_time_0-1h|>") == classes | ages | months
    assert after(clinic, f"{start} <|delta_time_0-1h|> <|ms_month_1|>") == classes | ages
    intervals = {"<|delta_time_0-1h|>", "<|delta_time_1h-1d|>"}
    assert after(clinic, start + " <|delta_time_1d|>" * 8, "delta") == {
        *intervals,
        "<|delta_time_1d|>",
    }
    assert after(clinic, start + " <|delta_time_1d|>" * 9, "delta") == intervals


@pytest.mark.parametrize("options", [{"max_events": 2}, {"max_length": 24}], ids=str)
def test_windows_are_allowed(tmp_path, options):
    dataset = evtok.build(clinic_spec(), tmp_path / "out")
    for batch in dataset.batches(window="sliding", stride=1, **options):
        rows = zip(batch["input_ids"], batch["attention_mask"], strict=True)
        assert_allowed(dataset.tokenizer, [ids[mask == 1].tolist() for ids, mask in rows])


def test_an_answer_depends_on_no_earlier_call(clinic):
    rows = np.array(clinic.encode({"events": clinic_events()})["input_ids"].to_pylist())
    rng = np.random.default_rng(0)
    asked = [
        np.roll(rows, rng.integers(3), 1)[: rng.integers(3, 5), : rng.integers(9)]
        for _ in range(60)
    ]
    expected = [evtok.Tokenizer.from_json(clinic.to_json()).allowed_next(ids) for ids in asked]
    with ThreadPoolExecutor(2) as pool:
        assert all(map(np.array_equal, pool.map(clinic.allowed_next, asked), expected))


def test_ids_may_come_in_any_form(clinic):
    first, second = ids_of(clinic, "<|sos|> <|LAB|>"), ids_of(clinic, "<|sos|> <|RX|> RX//a")
    expected = np.array([clinic.allowed_next(first), clinic.allowed_next(second)])
    left, right = as_matrix(clinic, [first, second]), np.array([[*first, -100], second], np.int32)
    for ids in ([first, second], pa.array([first, second]), left, np.asfortranarray(left), right):
        assert np.array_equal(clinic.allowed_next(ids), expected)
    assert np.array_equal(clinic.allowed_next(left[None]), expected[None])
    assert clinic.allowed_next(left[:0]).shape == (0, clinic.sizes["input_ids"])


def test_elapsed_starts_again_with_each_history(clinic):
    day, ten = "<|delta_time_1d|>", "<|delta_time_1d_x10|>"
    ids = ids_of(clinic, f"<|pad|> <|sos|> {ten} {day} <|RX|> <|eos|> {day} <|sos|> {day}")
    days = [0, 0, 10, 11, 11, 11, 11, 0, 1]
    assert (clinic.elapsed(np.array([ids, ids])) / 86400).tolist() == [days, days]
    assert [list(each / 86400) for each in clinic.elapsed([ids[:3], ids])] == [days[:3], days]


def test_elapsed_needs_the_values_that_hold_the_gaps():
    tokenizer = evtok.fit(clinic_spec(gap_edges=None, num_type="continuous"))
    with pytest.raises(evtok.SpecError, match="give the values"):
        tokenizer.elapsed([tokenizer.bos_id])


def test_other_schemes_are_refused():
    source = {"data": table(row("a")), "time": "time", "categorical": ["class"]}
    tokenizer = evtok.fit({"entity": "id", "sources": [source]})
    for call in (tokenizer.allowed_next, tokenizer.elapsed):
        with pytest.raises(evtok.SpecError, match="'stream'"):
            call([1])


def test_meds_comes_back_as_it_went_in_but_for_births(clinic):
    events = clinic_events()
    rows = clinic.encode({"events": events}).sort_by("entity_id")
    expected = [each for each in events.to_pylist() if each["code"] != "MEDS_BIRTH"]
    for ids in (rows["input_ids"], rows["input_ids"].combine_chunks().flatten()):
        found = clinic.decode_events(ids, start=START, format="meds")
        meds.DataSchema.validate(found)
        assert found.to_pylist() == expected
    named = clinic.decode_events(rows["input_ids"], format="meds", subject_ids=["9", "7", "5", "3"])
    assert named["subject_id"].unique().to_pylist() == [9, 7, 5, 3]


def test_a_class_and_a_concept_make_a_code_and_free_text_does_not():
    rows = table(row("lab", "hb", 5), row("note", "ok"), row("admit"))
    source = {"name": "events", "data": rows, **cases.SOURCES["events"]}
    tokenizer = evtok.fit(stream_spec(source, tokenizer={"text_mode_overrides": {"note": "bpe"}}))
    found = tokenizer.decode_events(tokenizer.encode({"events": rows})["input_ids"], format="meds")
    assert found.select(["code", "numeric_value", "text_value"]).to_pydict() == {
        "code": ["lab//hb", "note", "admit"],
        "numeric_value": [5, None, None],
        "text_value": [None, "ok", None],
    }


def test_the_number_of_an_empty_free_text_decodes():
    rows = table(row("note", "", 5), row("note", "ok"))
    source = {"name": "events", "data": rows, **cases.SOURCES["events"]}
    tokenizer = evtok.fit(stream_spec(source, tokenizer={"text_mode_default": "bpe"}))
    found = tokenizer.decode_events(tokenizer.encode({"events": rows})["input_ids"])
    assert found["number"].to_pylist() == [5, None]


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ({"format": "MEDS"}, "'meds'"),
        ({"subject_ids": [1]}, "set that too"),
        ({"format": "meds", "subject_ids": [1, 2]}, "one id for each"),
        ({"format": "meds", "subject_ids": ["A1"]}, "integers"),
    ],
    ids=str,
)
def test_bad_options_of_decoding(clinic, options, naming):
    with pytest.raises(evtok.SpecError, match=naming):
        clinic.decode_events([[clinic.bos_id]], **options)
