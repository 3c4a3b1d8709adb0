"""The scheme in spec files: its sources, untidy data, and what training never saw."""

import math
from collections import Counter

import pyarrow as pa
import pytest

from evtok import Tokenizer
from tests.stream.helpers import BIRTH, LONG, STATIC, build, row, stream_spec, table, with_splits
from tests.support.command import assert_mentions


def from_csv(**keys):
    return {"name": "events", "path": "events.csv", "time": "time", **keys}


def numbered(project, numbers, **options):
    rows = table(*(row("a", "x", number) for number in numbers))
    return build(project, stream_spec(tokenizer=options), events=rows)


def test_ties_keep_the_order_of_the_rows(project):
    rows = table(*(row("item", text) for text in "925"))
    assert build(project, stream_spec(), events=rows).text() == "<|item|> 9 <|item|> 2 <|item|> 5"


def test_infinity_is_in_the_top_bin_and_nan_is_missing(project):
    options = {"level_threshold": 0, "n_bins": 3, "bin_clip_min": 0, "bin_clip_max": 100}
    dataset = numbered(project, [1, 2, 3, math.inf, math.nan, None], **options)
    assert dataset.group("a", "x")["edges"] == [1.5, 2.5]
    assert dataset.text().replace("<|a|> ", "") == "x <|Q0|> x <|Q1|> x <|Q2|> x <|Q2|> x x"


def test_repeated_values_leave_no_bin_empty(project):
    dataset = numbered(project, [0] * 90 + list(range(1, 11)), n_bins=5)
    edges = dataset.group("a", "x")["edges"]
    assert edges == sorted(set(edges))
    counts = Counter(token for token in dataset.text().split() if token.startswith("<|Q"))
    assert sorted(counts) == [f"<|Q{i}|>" for i in range(5)]
    assert counts["<|Q0|>"] == 90


def test_validation_data_does_not_shape_the_tokenizer(project):
    train = [row("lab", "A", i, at=i) for i in (1, 2, 3)]
    other = [row("lab", "Z", 1e9, id=2), row("new", "A", id=2, at=99), row("lab", "A", 7, id=2)]
    spec = stream_spec(**with_splits(project, train=[1], validation=[2]))
    both = build(project, spec, events=table(*train, *other))
    assert both.tokenizer == build(project, spec, out="alone", events=table(*train)).tokenizer


def test_ids_pass_16_bits(project):
    names = [f"m{i}" for i in range(70_000)]
    source = from_csv(path="events.parquet", categorical=["merchant"])
    rows = pa.table(
        {"id": [1] * len(names), "time": ["2024-01-02"] * len(names), "merchant": names}
    )
    dataset = build(project, stream_spec(source), events=rows)
    events = Tokenizer.load(dataset.folder).decode_events(dataset.rows()["1"]["input_ids"])
    assert events["text"].to_pylist() == names


def test_codes_keep_their_zeros_and_missing_is_not_unseen_or_padding(project):
    rows = "id,time,code\n" + "".join(f"1,,{code}\n" for code in ["0042", "042", "42", ""])
    spec = stream_spec(
        from_csv(long={"text": "code"}, static=True), **with_splits(project, train=[1], test=[2])
    )
    dataset = build(project, spec, events=rows + "2,,b\n2,,\n")
    assert dataset.text(1) == "<|events|> 0042 <|events|> 042 <|events|> 42 <|events|>"
    assert dataset.text(2) == "<|events|> <|unk|> <|events|>"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "<|unk_class|> a <|lab|> <|unk|> <|lab|> b <|drug|> a <|unk|>"),
        ({"compat": True}, "<|ROW|> a <|lab|> <|ROW|> <|lab|> b <|drug|> a <|ROW|>"),
        (
            {"fuse_class_to_concept": True, "num_seq": "fused"},
            "<|unk_class|> <|unk|> <|lab|> <|unk|> <|lab:b|> <|drug:a|> <|unk|>",
        ),
    ],
)
def test_the_unseen_falls_back_and_is_counted(project, options, expected):
    seen = [row("lab", "a", 1), row("lab", "b"), row("drug", "a/b")]
    unseen = [("new", "a"), ("lab", "c"), ("lab", "b", 5), ("drug", "a/z")]
    splits = with_splits(project, train=[1], test=[2])
    spec = stream_spec(tokenizer=options | {"concept_splitters": {"drug": "/"}}, **splits)
    dataset = build(project, spec, events=table(*seen, *(row(*each, id=2) for each in unseen)))
    assert dataset.text(2) == expected
    assert dataset.tally("class", "test") == (4, 1)
    assert dataset.tally("text", "test") == (4, 3 if "num_seq" in options else 2)
    assert dataset.tally("number", "test") == (1, 1)
    assert dataset.tally("number", "train") == (1, 0)


def test_a_value_column_mixes_numbers_and_words(project):
    rows = "id,time,item,value\n1,,hb,13\n1,,hb,très bas\n1,,,1e1\n1,,,high\n1,,hb,\n"
    spec = stream_spec(from_csv(name="lab", long={"text": "item", "value": "value"}, static=True))
    dataset = build(project, spec, lab=rows)
    assert dataset.text().replace("<|lab|> ", "| ") == (
        '| hb <|L0|> | hb "très bas" | <|L0|> | <|word|> "high" | hb'
    )
    assert [group["text"] for group in dataset.tokenizer["groups"]] == [None, "hb"]
    assert (dataset.tally("word"), dataset.tally("number")) == ((2, 0), (2, 0))


def test_a_profile_and_a_wide_source(project):
    people = {"name": "people", "path": "people.csv", "profile": True, "birth": "born"}
    visits = from_csv(categorical=["ward"], numeric=[{"column": "value", "by": "item"}])
    dataset = build(
        project,
        stream_spec(people | {"categorical": ["sex"]}, visits),
        people="id,sex,born\n1,F,1980-06-15\n",
        events="id,time,ward,item,value\n1,2024-01-02,icu,hr,80\n1,2024-01-03,,hr,\n",
    )
    assert dataset.text() == "<|sex|> F <|age_43|> <|ward|> icu <|value|> hr <|L0|>"
    history = dataset.rows()["1"]
    assert (history["times"][0], history["event_offsets"]) == (STATIC, [0, 3, 9, 10])


def test_max_events_spares_static_and_birth_rows(project):
    rows = [row("sex", "F", at=None), row(*BIRTH, at="1980-06-15")]
    rows += [row("a", text, at=i) for i, text in enumerate("xyz")]
    dataset = build(
        project, stream_spec(LONG | {"static": ["sex"]}, max_events=1), events=table(*rows)
    )
    assert dataset.text() == "<|sex|> F <|age_43|> <|a|> z"


def test_options_name_codes_as_they_are_written(project):
    project.write("events.parquet", table(row("007", "1.50"), row("7", "1.5"), row("007", "1.5")))
    project.write(
        "spec.yaml",
        f"scheme: stream\nentity: id\nsources: [{LONG}]\n"
        "tokenizer: {text_mode_overrides: [{class: 007, text: 1.50, mode: bpe}]}\n",
    )
    project.evtok.run("build", "spec.yaml", "-o", "out")
    assert '<|007|> "1.50"' in project.evtok.run("show", "out").stdout


def test_show_and_verify(project):
    rows = [row("sex", "F", at=None), row("note", "é")]
    rows += [row("lab", "x", number, at=1) for number in (1, 3, math.inf)]
    options = {"num_type": "continuous", "level_threshold": 0, "continuous_clip_values": False}
    options |= {"text_mode_overrides": {"note": "bpe"}, "final_vocab_size": 1}
    spec = stream_spec(LONG | {"static": ["sex"]}, tokenizer=options)
    dataset = build(project, spec, events=table(*rows))
    lines = [" ".join(line.split()) for line in project.evtok.run("show", "out").stdout.split("\n")]
    assert lines[1:3] == ["static <|sos|> <|sex|> F", '2024-01-02T08:00:00Z <|note|> "é"']
    assert lines[4] == "2024-01-02T09:00:00Z <|lab|> x <|NUM|>(1.02)"
    assert "inf" in lines[5]
    events = project.evtok.json("show", "out", 1)["events"]
    assert [id_ for event in events for id_ in event["ids"]] == dataset.rows()["1"]["input_ids"]
    assert events[0]["time"] is None
    assert events[3]["values"] == [None, None, pytest.approx(1 / 0.98)]

    project.evtok.run("verify", "out")
    (shard,) = dataset.folder.glob("data/train/*")
    shard.write_bytes(shard.read_bytes().replace(b"PAR1", b"PAR2", 1))
    done = project.evtok.run("verify", "out", status=1)
    assert_mentions(done.stdout + done.stderr, shard.name)


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ({"n_bin": 3}, ["n_bin", "n_bins"]),
        ({"n_bins": 0}, ["n_bins"]),
        ({"num_seq": "fuse"}, ["fused"]),
        ({"text_mode_overrides": "bpe"}, ["text_mode_overrides"]),
        ({"text_mode_overrides": [{"class": "a"}]}, ["mode"]),
        ({"text_mode_overrides": [{"text": "a", "mode": "bpe"}]}, ["class"]),
        ({"text_mode_overrides": {"a": "auto"}}, ["auto", "concept"]),
        ({"concept_splitters": {"a": [2, 3]}}, ["null"]),
        ({"concept_splitters": {"a": [0, None]}}, ["positive"]),
        ({"distributions": {"lognorm": ["a"]}}, ["lognorm"]),
        ({"distributions": ["normal"]}, ["distributions"]),
        ({"time_scales": [0]}, ["time_scales", "positive"]),
        ({"time_scales": [1], "time_scale_names": ["a", "a"]}, ["'a'"]),
        ({"state_transitions": {"in": [["a"]]}}, ["classes"]),
        ({"milestone_per_state": {"in": "day"}}, ["daily"]),
        ({"bin_clip_min": 60, "bin_clip_max": 40}, ["bin_clip_min"]),
        ({"continuous_clip_max": 0}, ["continuous_clip_max"]),
        ({"bpe_training_sample": 1.5}, ["bpe_training_sample"]),
        ({"bpe_training_sample": 0}, ["bpe_training_sample"]),
        ({"split_pattern": "("}, ["pattern"]),
    ],
    ids=str,
)
def test_bad_options(project, options, naming):
    project.write_spec(stream_spec(tokenizer=options), events=table(row("a")))
    project.build_fails(status=2, naming=["spec.yaml", *naming])


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        ({"long": {"klass": "class"}}, ["klass", "class"]),
        ({"long": {"class": "clas"}}, ["clas"]),
        ({"long": {"class": "class", "text": "class"}}, ["one role"]),
        ({"long": {"code": "class", "text": "text_value"}}, ["'code'", "'text'"]),
        ({"long": {"value": "class", "word": "text_value"}}, ["'value'", "'word'"]),
        ({"categorical": ["class"]}, ["categorical"]),
        ({"profile": True, "time": None}, ["profile"]),
        ({"long": None}, ["nothing to tokenize"]),
    ],
    ids=str,
)
def test_bad_sources(project, keys, naming):
    project.write_spec(stream_spec(LONG | keys), events=table(row("a")))
    project.build_fails(status=2, naming=naming)
