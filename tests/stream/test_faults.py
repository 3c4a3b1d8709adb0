"""The right result for each of dbtoken's faults F1 to F19. F20 is in tests/training."""

import math
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from evtok import EvtokWarning
from evtok.dbtoken import DBTokenizer
from tests.stream.helpers import BIRTH, START, decoded, frame, row, spelled, trained

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")


def named(tokenizer, data, prefix):
    return [token for token in spelled(tokenizer, data).split() if token.startswith(prefix)]


def facts(data):
    return data.select("class", "text_value", "numeric_value").rows()


def test_f1_ids_follow_the_order_of_bytes():
    tokenizer = trained(frame(row("z", "dd"), row("b", "cc"), row("b", "aa"), row("Z", "bb")))
    expected = ["<|Z|>", "<|b|>", "<|z|>", "bb", "aa", "cc", "dd"]
    assert tokenizer.decode(range(226, tokenizer.vocab_size)) == expected


def test_f2_simultaneous_rows_keep_their_order():
    rows = [row("a", f"t{i * 37 % 60}", at=i % 2, id=3 - i % 3) for i in range(60)]
    expected = sorted(rows, key=lambda each: (each["id"], each["time"]))
    data = frame(*rows)
    assert named(trained(data), data, "t") == [each["text_value"] for each in expected]


def test_f3_a_row_has_the_time_at_which_it_opens():
    data = frame(row("a"), row("b", at=1))
    assert decoded(trained(data), data)["time"].to_list() == data["time"].to_list()


def test_f4_encode_debug_labels_unsorted_rows():
    data = frame(row("b", "y", id=2), row("a", "x", id=1))
    tokens = trained(data).encode_debug(data)["tokens"].to_list()
    assert tokens == [["<|eos|>", "<|sos|>", "<|b|>", "y"], ["<|sos|>", "<|a|>", "x"]]


def test_f5a_a_number_with_no_concept_to_fuse_with_is_factored():
    data = frame(row("weight", None, 70))
    right = trained(data, num_seq="fused", compat=False)
    assert spelled(right, data) == "<|sos|> <|weight|> <|L0|> <|eos|>"
    old = trained(data, num_seq="fused")
    with pytest.warns(EvtokWarning, match="numbers that got no token: 1;"):
        assert spelled(old, data) == "<|sos|> <|weight|> <|eos|>"


def test_f5b_a_number_with_no_group_is_reported():
    tokenizer = trained(frame(row("lab", "x")))
    with pytest.warns(EvtokWarning, match="numbers that got no token: 1;"):
        assert spelled(tokenizer, frame(row("lab", "x", 5))) == "<|sos|> <|lab|> x <|eos|>"


@pytest.mark.parametrize(("compat", "gap"), [(True, ""), (False, "<|delta_time_0|> ")])
def test_f5c_a_gap_with_no_fit_is_reported(compat, gap):
    with pytest.warns(EvtokWarning, match="no positive time deltas"):
        tokenizer = trained(frame(row("a")), compat=compat)
    with pytest.warns(EvtokWarning, match="gaps that got no value: 1;"):
        found = spelled(tokenizer, frame(row("a"), row("a", at=1)))
    assert found == f"<|sos|> <|a|> {gap}<|a|> <|eos|>"


def test_f5d_a_misspelt_override_is_refused():
    with pytest.raises(ValueError, match="Concept"):
        DBTokenizer(text_mode_overrides={"lab": "Concept"})


def test_f6_birth_dates_are_never_saved(tmp_path):
    data = frame(row(*BIRTH, at="1980-06-15", id=918273), row("a", id=918273))
    tokenizer = trained(data)
    assert named(tokenizer, data, "<|age") == ["<|age_43|>"]
    tokenizer.save(tmp_path / "tok")
    text = (tmp_path / "tok.json").read_text()
    assert "1980" not in text
    assert "918273" not in text


@pytest.mark.parametrize("compat", [True, False])
@pytest.mark.parametrize(("minutes", "gap"), [([0, 60, 120, 180], 60), ([0, 1, 3, 6], 2)])
def test_f7_a_bin_with_no_edges_decodes_as_a_typical_value(minutes, gap, compat):
    data = frame(*(row("a", at=each / 60) for each in minutes))
    times = decoded(trained(data, compat=compat), data)["time"].to_list()
    assert times == [START + timedelta(minutes=gap * i) for i in range(4)]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (row("a", at=None), "<|a|> <|age_43|> <|b|>"),
        (row("a", at="1970-01-01"), "<|a|> <|delta_time_0|> <|Q0|> <|age_43|> <|b|>"),
        (row(*BIRTH, at="1990-01-01"), "<|age_43|> <|b|>"),
        (row(*BIRTH, at=None), "<|age_43|> <|b|>"),
    ],
)
def test_f8_a_history_starts_once(other, expected):
    data = frame(other, row(*BIRTH, at="1980-06-15"), row("b"))
    assert spelled(trained(data), data) == f"<|sos|> {expected} <|eos|>"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_seq": "fused"},
        {"fuse_class_to_concept": True, "compat": False},
        {"text_mode_default": "bpe"},
    ],
)
def test_f9_data_is_never_syntax(options, tmp_path):
    data = frame(
        *(row(kind, "x", 1) for kind in ["eos", "Q1", "ms_x", "ROW", "a:b", "delta_time_0"]),
        *(row("a", text, 2) for text in ["<|eos|>", "\\<|eos|>", "a::b", "x::L0", "b:x", "<|a|>"]),
    )
    trained(data, **options).save(tmp_path / "tok")
    tokenizer = DBTokenizer.load(tmp_path / "tok")
    assert len(tokenizer.vocab) == len(tokenizer.ivocab)
    assert tokenizer.encode(data)[0].count(tokenizer.vocab["<|eos|>"]) == 1
    assert facts(decoded(tokenizer, data)) == facts(data)


def test_f9_a_clashing_spelling_gets_a_backslash():
    data = frame(row("eos", "<|eos|>"))
    assert spelled(trained(data), data) == r"<|sos|> \<|eos|> \\<|eos|> <|eos|>"


def test_f9_an_unseen_concept_is_not_a_byte():
    data = frame(row("sex", "F"), row("note", "text"))
    options = {"text_mode_overrides": {"note": "bpe"}}
    with pytest.raises(KeyError, match="'M'"):
        trained(data, **options).encode(frame(row("sex", "M")))
    found = spelled(trained(data, **options, compat=False), frame(row("sex", "M")))
    assert found == "<|sos|> <|sex|> <|unk|> <|eos|>"


@pytest.mark.parametrize(
    ("hours", "right", "old"), [([22, 23.5, 24.5], 1, 2), ([1, 2, 23.5], 2, 1)]
)
def test_f10_a_night_shift_spans_midnight(hours, right, old):
    data = frame(*(row("a", at=hour - START.hour) for hour in hours))
    for compat, count in [(False, right), (True, old)]:
        tokenizer = trained(data, milestone_per_state={"default": "8hr"}, compat=compat)
        assert named(tokenizer, data, "<|ms") == ["<|ms_8hr_2|>"] * count


@pytest.mark.parametrize(("compat", "ages"), [(False, [59, 60]), (True, [60])])
def test_f11_age_changes_on_the_birthday(compat, ages):
    data = frame(row(*BIRTH, at="1960-06-15"), row("a", at="2020-06-05"), row("a", at="2020-06-15"))
    assert named(trained(data, compat=compat), data, "<|age") == [f"<|age_{n}|>" for n in ages]


@pytest.mark.parametrize(("compat", "levels"), [(False, [1, 1, 5, 5]), (True, [1, 5, 5, 5])])
def test_f12_an_unseen_level_goes_to_the_nearest(compat, levels):
    tokenizer = trained(frame(row("a", "x", 1), row("a", "x", 5)), compat=compat)
    asked = frame(*(row("a", "x", number) for number in [-math.inf, 1.01, 4, 9]))
    assert decoded(tokenizer, asked)["numeric_value"].to_list() == levels


def test_f13_a_character_may_span_tokens():
    tokenizer = trained(frame(row("note", "x")), text_mode_default="bpe")
    data = frame(row("note", "é"))
    assert tokenizer.encode(data)[0][2:-1] == list("é".encode())
    assert facts(decoded(tokenizer, data)) == facts(data)


def test_f14_the_birth_class_with_no_text_is_an_ordinary_row():
    data = frame(row(*BIRTH, at="1980-06-15"), row("demographic", None, 5))
    assert spelled(trained(data), data) == "<|sos|> <|age_43|> <|demographic|> <|L0|> <|eos|>"


def test_f15_saving_keeps_awkward_keys(tmp_path):
    data = frame(
        row(*BIRTH, at=None), row("a", "None", 1), row("a", None, 2), row("a||b", "c", 3)
    ).with_columns(id=pl.lit("007"))
    overrides = {("a||b", "c"): "bpe"}
    trained(data, text_mode_overrides=overrides).save(tmp_path / "tok")
    tokenizer = DBTokenizer.load(tmp_path / "tok")
    assert tokenizer.text_mode_overrides == overrides
    assert facts(decoded(tokenizer, data)) == facts(data[1:])


def test_f15_a_dot_in_the_name_is_no_suffix(tmp_path):
    for name in ("v1", "v2"):
        trained(frame(row(name))).save(tmp_path / f"tok.{name}")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tok.v1.json", "tok.v2.json"]
    assert DBTokenizer.load(tmp_path / "tok.v1").class_text_modes == {"v1": "concept"}


def test_f16_bpe_with_no_training_text_has_plain_bytes():
    tokenizer = trained(frame(row("admission")), text_mode_overrides={"admission": "bpe"})
    assert tokenizer.vocab["<|sos|>"] == 256
    assert tokenizer.encode(frame(row("admission", "ER")))[0][2:-1] == list(b"ER")


@pytest.mark.parametrize(("compat", "fitted"), [(False, 1.9), (True, 1)])
def test_f17_gaps_are_fitted_with_their_fractions(compat, fitted):
    data = frame(row("a"), row("a", at=START + timedelta(seconds=1.9)))
    assert trained(data, compat=compat).time_delta_params["0"]["min_threshold"] == fitted


@pytest.mark.parametrize(("compat", "seconds"), [(False, 2700), (True, 0)])
def test_f17_a_gap_is_elapsed_time(compat, seconds):
    times = [datetime(2023, 11, 5, 5, 30, tzinfo=UTC), datetime(2023, 11, 5, 6, 15, tzinfo=UTC)]
    data = frame(row("a"), row("a")).with_columns(
        time=pl.Series(times).dt.convert_time_zone("America/New_York")
    )
    assert decoded(trained(data, compat=compat), data)["time"][1] == START + timedelta(0, seconds)


def test_f18_an_infinity_leaves_the_fit_alone():
    rows = [row("a", "x", i) for i in range(20)]
    infinite = frame(*rows, row("a", "x", math.inf))
    tokenizer = trained(infinite, num_type="continuous")
    assert tokenizer.numeric_params == trained(frame(*rows), num_type="continuous").numeric_params
    assert decoded(tokenizer, infinite)["numeric_value"][-1] == pytest.approx(18.81)


def test_f19_training_again_starts_clean():
    tokenizer = trained(frame(row("old", "x", 1)), text_mode_threshold=1)
    assert tokenizer.classify_token_ids([226, 227]) == ["class", "concept"]
    data = frame(row("new", "some words"), row("new", "more words", 2))
    tokenizer.train(data)
    fresh = trained(data, text_mode_threshold=1)
    assert tokenizer.tokenizer == fresh.tokenizer
    assert tokenizer.final_vocab_size == 4096
    assert tokenizer.classify_token_ids([226, 227]) == ["bpe", "bpe"]
    assert list(tokenizer.numeric_params) == [("new", "more words")]
