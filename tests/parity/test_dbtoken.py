"""The drop-in beside the released dbtoken."""

import contextlib
import datetime
import io
import itertools
import sys

import dbtoken
import fsspec
import numpy as np
import polars as pl
import pytest
import torch
from dbtoken import distribution_utils, metrics
from polars.testing import assert_frame_equal

import evtok.dbtoken

pytestmark = pytest.mark.filterwarnings("ignore")

WORDS = ["fever", "no", "pain", "café", "naïve", "心臓", "🙂", "120/80", "it's", "\n", " ", "X"]
TIMING = {
    "time_scales": [3600.0, 86400.0, 1e10],
    "time_scale_names": ["brief", "day", "long", "never"],
    "state_transitions": {"in": ["admission"], "icu": ["icu"], "out": ["discharge", "icu_out"]},
    "initial_state": "new",
    "milestone_per_state": {"new": "month", "in": "8hr", "icu": "12hr", "out": "week"},
    "milestone_shift_start": 6,
}
COMBINATIONS = [
    {"num_type": kind, "num_seq": placement, "text_mode_default": mode}
    for kind, placement, mode in itertools.product(
        ["discrete", "continuous"], ["fused", "factored"], ["concept", "bpe", "auto"]
    )
]
FURTHER = [
    {"n_bins": 2, "level_threshold": 0, "milestone_per_state": {"default": "daily"}},
    {"n_bins": 1, "level_threshold": 3},
    {"n_bins": 57, "bin_clip_min": 0, "bin_clip_max": 100, "num_seq": "fused"},
    {"n_bins": 5, "bin_clip_min": 12.5, "bin_clip_max": 60},
    {"concept_splitters": {"drug": "/", "code": [1, 2, None]}, "num_seq": "fused"},
    {"concept_splitters": {"drug": "/"}, "fuse_class_to_concept": True, "num_seq": "fused"},
    {"concept_splitters": {"code": [3, None]}, "namespace_concepts_by_class": True},
    {"fuse_class_to_concept": True, "namespace_concepts_by_class": True, "num_type": "continuous"},
    {"fuse_class_to_concept": True, "num_type": "continuous", "num_seq": "fused"},
    {"text_mode_overrides": {"drug": "bpe", ("note", "no"): "concept", ("lab", "normal"): "bpe"}},
    {"text_mode_threshold": 3, "final_vocab_size": 700, "split_pattern": r"\S+|\s"},
    {
        "num_type": "continuous",
        "distributions": {"gamma": ["lab"], "minmax": ["drug", "lab"], "lognormal": ["weight"]},
        "continuous_clip_values": False,
        "continuous_clip_min": 5,
    },
]


def generated(seed, rows=4000, zone=None):
    """Unsorted, with static rows, ties, and numbers of many shapes."""
    rng = np.random.default_rng(seed)
    labs = {
        "normal": lambda: rng.normal(100, 15),
        "signed": lambda: rng.normal(0, 2),
        "skewed": lambda: rng.lognormal(1, 1.2),
        "saturation": lambda: float(min(100, round(101 - rng.exponential(3)))),
        "spike": lambda: 0.0 if rng.random() < 0.7 else float(rng.integers(1, 40)),
        "level": lambda: float(rng.choice([-1, 0.5, 2, 7])),
        "uniform": lambda: rng.uniform(0, 500),
        "sometimes": lambda: rng.choice([None, float("nan"), round(rng.normal(5, 1), 1)]),
    }

    def fact():
        kind, lab = rng.random(), str(rng.choice(list(labs)))
        if kind < 0.5:
            return "lab", lab, labs[lab]()
        if kind < 0.6:
            return "note", rng.choice([" ".join(rng.choice(WORDS, rng.integers(0, 5))), None]), None
        if kind < 0.7:
            return (
                "drug",
                "/".join(rng.choice(["a", "b", "é", ""], rng.integers(1, 4))),
                labs[lab](),
            )
        if kind < 0.8:
            return "code", str(rng.choice(["I10", "E119", "é", "Z0000"])), None
        if kind < 0.9:
            return "weight", None, rng.normal(70, 9)
        return str(rng.choice(["admission", "discharge", "icu", "icu_out"])), None, None

    records, start = [], datetime.datetime(2019, 12, 20)
    for patient in rng.permutation(40).tolist():
        if patient % 5 == 0:
            records.append((patient, None, "sex", "F", None))
        elif patient % 5 != 1:
            born = start - datetime.timedelta(days=int(rng.integers(0, 130 * 365)))
            records.append((patient, born, "demographic", "birth_date", None))
        gaps = rng.lognormal(8, 3.5, rows // 40).clip(max=4e7) * (rng.random(rows // 40) < 0.7)
        for seconds in np.cumsum(gaps):
            records.append((patient, start + datetime.timedelta(seconds=seconds), *fact()))
    schema = {"id": pl.Int64, "time": pl.Datetime("us"), "class": pl.String}
    schema |= {"text_value": pl.String, "numeric_value": pl.Float64}
    frame = pl.DataFrame(records, schema=schema, orient="row").sample(
        fraction=1, shuffle=True, seed=1
    )
    if zone:
        frame = frame.with_columns(
            pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        )
    return frame


def trained_pair(frame, options):
    theirs, ours = dbtoken.DBTokenizer(**options), evtok.dbtoken.DBTokenizer(**options)
    with contextlib.redirect_stdout(io.StringIO()):
        theirs.train(frame)
    ours.train(frame)
    return theirs, ours


def loaded(theirs, folder):
    theirs.save(folder / "saved")
    return evtok.dbtoken.DBTokenizer.load(folder / "saved")


def assert_close(ours, theirs):
    assert (ours is None) == (theirs is None)
    if ours is not None:
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)


def assert_same_tokens(theirs, ours, frame):
    their_ids, their_vals, their_rows = theirs.encode(frame, return_row_idx=True)
    ids, vals, rows = ours.encode(frame, return_row_idx=True)
    assert ours.decode(ids) == theirs.decode(their_ids)
    assert ours.classify_token_ids(ids) == theirs.classify_token_ids(their_ids)
    assert_close(vals, their_vals)
    assert rows.tolist() == their_rows.tolist()
    assert ours.vocab.keys() == theirs.vocab.keys()
    assert ours.final_vocab_size == theirs.final_vocab_size
    assert ours.class_text_modes == theirs.class_text_modes
    return their_ids, their_vals


@pytest.mark.parametrize("options", [c | TIMING for c in COMBINATIONS] + FURTHER, ids=str)
def test_generated_tables(options, tmp_path):
    frame = generated(len(str(options)))
    theirs, ours = trained_pair(frame, options)
    ids, vals = assert_same_tokens(theirs, ours, frame)

    taken_over = loaded(theirs, tmp_path)
    our_ids, our_vals = taken_over.encode(frame)
    assert our_ids == ids
    assert_close(our_vals, vals)
    for name in ("vocab", "numeric_params", "time_delta_params", "concept_token_meta"):
        assert getattr(taken_over, name) == getattr(theirs, name)
    for name in ("pair_text_modes", "has_bpe_classes", *options):
        assert getattr(taken_over, name) == getattr(theirs, name)
    assert taken_over.classify_token_ids(ids) == theirs.classify_token_ids(ids)
    if theirs.bpe:
        assert taken_over.bpe.n_vocab == ours.bpe.n_vocab == theirs.bpe.n_vocab
        assert taken_over.bpe_cache == theirs.bpe_cache

    ours.save(tmp_path / "ours")
    handed_back = dbtoken.DBTokenizer.load(tmp_path / "ours")
    ids, vals = handed_back.encode(frame)
    our_ids, our_vals = ours.encode(frame)
    assert our_ids == ids
    assert_close(our_vals, vals)
    assert handed_back.decode(ids) == ours.decode(ids)


def test_encoding_in_chunks():
    frame = generated(5, rows=800).sort("id", "time", maintain_order=True)
    theirs, ours = trained_pair(frame.filter(pl.col("class") != "demographic"), TIMING)
    for chunk in frame.iter_slices(33):
        assert_same_tokens(theirs, ours, chunk)
        assert_frame_equal(ours.encode_debug(chunk), theirs.encode_debug(chunk))


def test_edits_after_training():
    frame = generated(6, rows=800)
    pair = trained_pair(frame, {"time_scales": [3600.0]})
    for tokenizer in pair:
        tokenizer.time_scales = [60.0]
        tokenizer.state_transitions = {"in": ["admission"]}
        tokenizer.milestone_per_state["in"] = "daily"
        tokenizer.numeric_params["lab", "normal"]["edges"] = [90.0, 110.0]
    assert_same_tokens(*pair, frame)


def test_the_stand_in_for_tiktoken(tmp_path, monkeypatch):
    theirs, _ = trained_pair(generated(7, rows=800), {"text_mode_overrides": {"note": "bpe"}})
    assert type(loaded(theirs, tmp_path).bpe) is type(theirs.bpe)
    ours = loaded(theirs, tmp_path)
    monkeypatch.setitem(sys.modules, "tiktoken", None)
    text = "no 心臓<|eos|> 🙂<|age_3|>"
    ids = theirs.bpe.encode(text, allowed_special={"<|eos|>"}, disallowed_special=())
    for call in [
        lambda bpe: bpe.encode(text, allowed_special={"<|eos|>"}, disallowed_special=()),
        lambda bpe: bpe.encode_to_numpy(text, disallowed_special=()).tolist(),
        lambda bpe: bpe.encode_ordinary_batch([text, ""], num_threads=1),
        lambda bpe: (bpe.decode_with_offsets(ids), bpe.decode_batch([ids, ids[:2]])),
        lambda bpe: (bpe.token_byte_values(), bpe.special_tokens_set, bpe.max_token_value),
    ]:
        assert call(ours.bpe) == call(theirs.bpe)


@pytest.mark.parametrize("options", [{}, {"clip_min": 5, "percentiles": [1, 10, 50, 90, 99]}])
def test_the_analysis_of_distributions(options):
    frame = generated(8).filter(pl.col("numeric_value").is_not_nan(), pl.col("class") == "lab")
    ours, theirs = (
        module.analyze_distributions(frame, group_col="text_value", **options)
        .sort("text_value")
        .with_columns(pl.col("recommendation").replace("gamma", "normal"))
        for module in (evtok.dbtoken.distribution_utils, distribution_utils)
    )
    assert_frame_equal(ours, theirs, check_column_order=False, check_dtypes=False, abs_tol=2e-3)


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata"])
def test_calendars_follow_the_columns_zone(zone):
    frame = generated(1, zone=zone)
    assert_same_tokens(*trained_pair(frame, TIMING), frame)


@pytest.mark.parametrize("kind", [pl.String, pl.UInt64, pl.Int16, pl.Float64])
def test_patients_come_in_the_order_of_their_ids(kind):
    frame = generated(2, rows=400).with_columns(pl.col("id").cast(kind))
    assert_same_tokens(*trained_pair(frame, {}), frame)


def ascii_only(frame):
    """dbtoken breaks a character that spans tokens."""
    return frame.with_columns(pl.col("text_value").str.replace_all(r"[^ -~]", "?"))


@pytest.mark.parametrize("options", [c | TIMING for c in COMBINATIONS] + FURTHER[4:10], ids=str)
def test_reading_tokens(options, tmp_path):
    frame = ascii_only(generated(3, rows=1600)).sort("id", "time", maintain_order=True)
    # Without an empty text, which BPE gives no token, a sequence tells every group.
    frame = frame.filter(pl.col("text_value").ne_missing(""))
    theirs, ours = trained_pair(frame, options)
    assert_frame_equal(ours.encode_debug(frame), theirs.encode_debug(frame))

    ours = loaded(theirs, tmp_path)
    ids, vals = theirs.encode(frame)
    assert ours.get_numeric_context(ids) == theirs.get_numeric_context(ids)
    found, expected = ours.decode_to_dataframe(ids, vals), theirs.decode_to_dataframe(ids, vals)
    assert_frame_equal(found.drop("time"), expected.drop("time"))
    # dbtoken gives each row the time of the next, so only a patient's last times agree.
    last = [
        table.group_by("id").agg(pl.col("time").max()).sort("id") for table in (found, expected)
    ]
    assert_frame_equal(*last)


class Model(torch.nn.Module):
    def __init__(self, size):
        super().__init__()
        torch.manual_seed(0)
        self.table = torch.nn.Embedding(size, size + 2).double()

    def forward(self, ids, *continuous):
        out = self.table(ids)
        logits = out[..., 2:].contiguous()
        if not continuous:
            return logits, None
        return logits, out[..., 0] * 3, out[..., 1].exp() / 20, None, None, None


@pytest.mark.parametrize("tail_mode", ["width", "censored"])
@pytest.mark.parametrize("options", [*COMBINATIONS, *FURTHER[5:9:3]], ids=str)
def test_bits_per_row(options, tail_mode, tmp_path):
    frame = ascii_only(generated(4, rows=1600)).filter(pl.col("text_value").ne_missing(""))
    theirs, _ = trained_pair(frame, options | {"final_vocab_size": 700})
    ids, vals = theirs.encode(frame)
    # One window, since dbtoken forgets the context between them.
    x, v = torch.tensor([ids]), torch.tensor([vals or [0.0, 0.0]], dtype=torch.float64)
    batch = (x[:, :-1], v[:, :-1], x[:, 1:], v[:, 1:]) if vals else (x[:, :-1], x[:, 1:])
    arguments = {"model_type": theirs.num_type, "tail_mode": tail_mode}
    model = Model(max(theirs.vocab.values()) + 1)
    expected = metrics.bits_per_row(model, theirs, [batch], **arguments)
    found = evtok.dbtoken.metrics.bits_per_row(
        model, loaded(theirs, tmp_path), [batch], **arguments
    )
    assert found.pop("tail_mode") == expected.pop("tail_mode")
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.fixture(scope="module")
def mimic(shared_data):
    def table(name, time, kind, text=None, number=None):
        path = shared_data / "mimic-iv-demo" / f"{name}.csv.gz"
        return pl.read_csv(path, infer_schema=False).select(
            pl.col("subject_id").cast(pl.Int64).alias("id"),
            time.str.to_datetime().alias("time"),
            pl.lit(kind).alias("class"),
            pl.lit(None, pl.String).alias("text_value")
            if text is None
            else text.alias("text_value"),
            (pl.col(number) if number else pl.lit(None)).cast(pl.Float64).alias("numeric_value"),
        )

    col = pl.col
    born = pl.format("{}-07-01", col("anchor_year").cast(int) - col("anchor_age").cast(int))
    return pl.concat(
        [
            table("hosp/patients", born, "demographic", pl.lit("birth_date")),
            table("hosp/admissions", col("admittime"), "admission", col("admission_type")),
            table("hosp/admissions", col("dischtime"), "discharge", col("discharge_location")),
            table("icu/icustays", col("intime"), "icu", col("first_careunit"), "los"),
            table("icu/icustays", col("outtime"), "icu_out"),
            table("hosp/labevents", col("charttime"), "lab", col("itemid"), "valuenum"),
            table("hosp/emar", col("charttime"), "medication", col("medication")),
        ]
    )


@pytest.mark.parametrize(
    "options", [c | TIMING for c in COMBINATIONS[0::3] + COMBINATIONS[1::3]], ids=str
)
def test_mimic(options, mimic, tmp_path):
    theirs, ours = trained_pair(mimic, options)
    ids, _ = assert_same_tokens(theirs, ours, mimic)
    assert loaded(theirs, tmp_path).encode(mimic)[0] == ids


@pytest.mark.parametrize("options", [*COMBINATIONS[:2], COMBINATIONS[6] | TIMING, FURTHER[9]])
@pytest.mark.parametrize("bare", [False, True])
def test_printed_lines(tmp_path, capsys, options, bare):
    frame, printed = generated(0, rows=400), []
    if bare:
        frame = frame.filter(pl.col("class") == "note").unique("id", maintain_order=True)
    for module in (dbtoken, evtok.dbtoken):
        tokenizer = module.DBTokenizer(**options)
        tokenizer.train(frame)
        tokenizer.save(tmp_path / "tok")
        module.DBTokenizer.load(tmp_path / "tok")
        printed.append(capsys.readouterr().out.splitlines())
    assert printed[1] == printed[0]


def test_what_was_saved_to_a_uri_loads_in_dbtoken(tmp_path):
    frame, ours = generated(0, rows=400), evtok.dbtoken.DBTokenizer(text_mode_default="bpe")
    ours.train(frame)
    ours.save("memory://parity/tok")
    for name in ("tok.json", "tok.bpe"):
        fsspec.filesystem("memory").get_file(f"/parity/{name}", tmp_path / name)
    assert dbtoken.DBTokenizer.load(tmp_path / "tok").encode(frame) == ours.encode(frame)
