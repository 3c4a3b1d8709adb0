"""Windows, limits, shapes and targets, against a plain model."""

import json
import random
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest

import evtok
from tests.batches.data import SCHEMES, build, day, frozen, samples_of, stored_rows
from tests.batches.model import IGNORE, MODELS

SHAPES = [
    {"batch_size": 7},
    {"max_tokens": 3000},
    {"max_tokens": 6000, "batch_size": 3},
    {"buckets": "two_bit", "batch_size": 4},
    {"buckets": "power", "max_tokens": 2048},
]


def in_order(samples):
    return sorted(samples, key=lambda sample: json.dumps(sample, sort_keys=True).replace(".0", ""))


def random_options(seed, scheme):
    draw = random.Random(seed)
    choices = {
        "max_events": draw.choice([1, 4]),
        "since": day(draw.randrange(600)),
        "until": day(draw.randrange(600, 1500)),
    }
    if scheme != "features":
        choices |= {
            "max_event_tokens": draw.choice([1, 2, 5, 9]),
            "max_profile_tokens": draw.choice([1, 6]),
            "max_milestones": 1,
        }
    options = {name: value for name, value in choices.items() if draw.random() < 0.5}
    if "max_events" in options and draw.random() < 0.6:
        options |= {"window": "sliding", "stride": draw.choice([None, 2, 6])}
    return options


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("scheme", SCHEMES)
def test_samples_agree_with_the_model(dataset_of, scheme, seed):
    dataset = dataset_of(scheme, ["arrow", "parquet"][seed % 2])
    options = random_options(seed, scheme) | ({"targets": None} if scheme == "kvt" else {})
    model = MODELS[scheme](dataset.tokenizer)
    expected = [sample for row in stored_rows(dataset) for sample in model.samples(row, options)]
    batches = dataset.batches(**options, **SHAPES[seed % len(SHAPES)], seed=seed, shuffle_groups=3)
    counts, found = batches.counts(), list(batches)
    assert in_order(samples_of(found)) == in_order(expected)
    assert (counts["batches"], counts["samples"]) == (len(found), len(expected))
    for name in ("cut_events", "cut_tokens"):
        assert counts[name] == sum(batch[name] for batch in found)
    for batch in found:
        assert (
            batch["n_targets"] == (batch.get("targets", batch.get("event_labels")) != IGNORE).sum()
        )
        assert batch["max_seqlen"] == np.diff(batch["cu_seqlens"]).max()


def test_the_long_layout_gives_the_same_batches(dataset_of):
    flat, usual = dataset_of("kvt", "parquet", layout="long"), dataset_of("kvt")
    assert in_order(samples_of(flat.batches())) == in_order(samples_of(usual.batches()))


def size_of(sample):
    if "events" in sample:
        return sum(map(len, [sample["profile"], sample["lifelong"], *sample["events"]]))
    return len(sample["position_ids"])


@pytest.mark.parametrize("length", [4, 5, 9, 40])
@pytest.mark.parametrize("window", ["latest", "random", "sliding"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_no_sample_exceeds_max_length_and_all_that_is_cut_is_counted(
    dataset_of, scheme, window, length
):
    whole = dataset_of(scheme).batches().counts()
    batches = dataset_of(scheme).batches(window=window, max_length=length, max_tokens=100)
    counts, samples = batches.counts(), samples_of(batches)
    assert max(map(size_of, samples)) <= length
    assert counts["events"] + counts["cut_events"] == whole["events"]
    assert 0 <= counts["tokens"] - sum(map(size_of, samples)) <= len(samples) * (scheme == "stream")
    assert (
        (counts["cut_events"] == 0) if window == "sliding" else (len(samples) == whole["samples"])
    )


BUDGETS = [
    {"max_tokens": 20},
    {"max_tokens": 60, "batch_size": 3},
    {"max_tokens": 20, "buckets": "power"},
    {"max_tokens": 20, "since": day(100), "until": day(1400)},
]


def events_by_entity(samples):
    """What marks each event: its calendar, its place in the source, or the tokens it predicts."""
    found = {}
    for sample in samples:
        marks = sample.get("cal") or sample.get("source_seq") or sample["targets"]
        found.setdefault(sample["entity"], Counter()).update(
            str(mark) for mark in marks if mark != IGNORE
        )
    return found


@pytest.mark.parametrize("budget", BUDGETS, ids=str)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_budget_alone_drops_no_event(dataset_of, scheme, budget):
    # No event of `stream` is longer than this, so that all its tokens are there to compare.
    budget = budget | {"max_tokens": budget["max_tokens"] * (8 if scheme == "stream" else 1)}
    span = {name: budget[name] for name in ("since", "until") if name in budget}
    whole, batches = (dataset_of(scheme).batches(**options) for options in (span, budget))
    counts = batches.counts()
    assert counts["samples"] > whole.counts()["samples"]
    assert (counts["events"], counts["cut_events"]) == (whole.counts()["events"], 0)
    assert events_by_entity(samples_of(batches)) == events_by_entity(samples_of(whole))


@pytest.mark.parametrize("limit", [{"window": "latest"}, {"max_length": 99}, {"max_events": 99}])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_limit_on_a_sample_keeps_the_latest_window(dataset_of, scheme, limit):
    batches, latest = (
        dataset_of(scheme).batches(max_tokens=20, **options)
        for options in (limit, limit | {"window": "latest"})
    )
    assert batches.counts()["samples"] == 60
    assert batches.counts()["cut_events"] > 0
    assert samples_of(batches) == samples_of(latest)


def test_an_epoch_of_the_meds_demo_has_every_event(shared_data, tmp_path):
    source = {"path": str(shared_data / "mimic-iv-demo-meds"), "format": "meds"}
    spec = {"scheme": "stream", "sources": [source], "tokenizer": {"final_vocab_size": 8192}}
    dataset = build(tmp_path / "out", spec)
    stored = sum(
        pq.read_table(path)["n_tokens"].to_numpy().sum() for path in dataset.files("train")
    )
    batches = dataset.batches("train", max_tokens=2048)
    assert (batches.counts()["cut_events"], batches.counts()["cut_tokens"]) == (0, 0)
    # Each token but a history's first is a target, once.
    assert sum(batch["n_targets"] for batch in batches) == stored - 80


def test_the_latest_window_has_as_many_whole_events_as_fit(dataset_of):
    whole, cut = (
        {
            sample["entity"]: sample
            for sample in samples_of(dataset_of("kvt").batches(targets=None, **limit))
        }
        for limit in ({}, {"max_length": 80})
    )
    for entity, sample in cut.items():
        events, kept = whole[entity]["events"], len(sample["events"])
        assert sample["events"] == events[-kept:]
        assert kept == len(events) or size_of(sample) + len(events[-kept - 1]) > 80
    assert cut != whole


def test_a_long_text_does_not_evict_another_field(tmp_path):
    data = {
        "entity_id": [1, 1],
        "t": [1, 2],
        "desc": [" ".join(f"w{i}" for i in range(30)), "x"],
        "type": ["a", "a"],
    }
    source = {"data": data, "time": "t", "text": "desc", "categorical": "type"}
    dataset = build(
        tmp_path / "out", {"sources": [source], "tokenizer": {"cardinality_threshold": 1}}
    )
    (batch,) = dataset.batches(max_event_tokens=24, targets=None)
    assert batch["event_tokens"][:24, 0].tolist() == [5] * 23 + [6]
    assert batch["event_tokens"][:23, 2].tolist() == list(range(23))
    assert batch["cut_tokens"] == dataset.manifest["tokens"] - len(batch["event_tokens"]) > 0


def histories(folder, lengths, **keys):
    ids = [entity for entity, length in enumerate(lengths) for _ in range(length)]
    data = {"id": ids, "t": list(range(len(ids))), "kind": [f"k{i % 7}" for i in range(len(ids))]}
    source = {"data": data, "time": "t", "type": "kind", "references": "id"}
    return build(
        folder / "out", {"scheme": "features", "sources": [source], "views": {"v": "id"}, **keys}
    )


def test_packed_samples_do_not_see_each_other(tmp_path):
    (batch,) = histories(tmp_path, [3, 2]).batches(max_tokens=6, shuffle=False)
    assert batch["cu_seqlens"].tolist() == [0, 3, 5]
    assert batch["position_ids"].tolist() == [[0, 1, 2, 0, 1, 0]]
    assert batch["segment_ids"].tolist() == [[1, 1, 1, 2, 2, 0]]
    assert batch["event_types"].tolist() == [[2, 3, 4, 5, 6, 0]]
    assert batch["targets"].tolist() == [[3, 4, IGNORE, 6, IGNORE, IGNORE]]
    assert batch["n_targets"] == 3


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("scheme", ["stream", "features"])
def test_only_rows_of_one_sample_have_an_attention_mask(dataset_of, scheme, shape):
    name = "token_mask" if "max_tokens" in shape and "buckets" not in shape else "attention_mask"
    for batch in dataset_of(scheme).batches(**shape):
        assert batch.keys() & {"token_mask", "attention_mask"} == {name}
        assert np.array_equal(batch[name], batch["segment_ids"] > 0)


def test_a_window_rebases_each_group(tmp_path):
    data = {"t": [0, 1, 2], "r": [["a", "b"], ["a"], ["a", "c"]]}
    dataset = build(
        tmp_path / "out",
        {"scheme": "features", "sources": [{"data": data, "time": "t", "references": "r"}]},
    )
    (batch,) = dataset.batches(since=1)
    assert (batch["reference_offsets"].tolist(), batch["reference_codes"].tolist()) == (
        [0, 1, 3],
        [0, 0, 2],
    )


def test_random_windows_do_not_starve_the_ends(tmp_path):
    count = 6500
    batches = histories(tmp_path, [10] * count).batches(
        window="random", max_events=4, batch_size=count
    )
    (first,), (second,) = batches, batches
    windows = Counter(tuple(seqs[seqs >= 0] % 10) for seqs in first["source_seq"])
    assert set(windows) == {
        tuple(range(max(start, 0), min(start + 4, 10))) for start in range(-3, 10)
    }
    assert all(abs(seen - count / 13) < 100 for seen in windows.values())
    assert sorted(first["source_seq"].tolist()) != sorted(second["source_seq"].tolist())


@pytest.mark.slow
@pytest.mark.parametrize("spread", [90, 250])
def test_packing_leaves_under_one_percent(tmp_path, spread):
    draw = random.Random(0)
    lengths = [draw.randint(260 - spread, 260 + spread) for _ in range(3000)]
    batches = histories(tmp_path, lengths).batches(max_tokens=2048, shuffle_groups=99)
    counts, masks = batches.counts(), np.array([batch["token_mask"] for batch in batches])
    assert masks.sum() == sum(lengths)
    assert counts["padding"] == (~masks).sum() < 0.01 * masks.size


@pytest.mark.parametrize("scheme", SCHEMES)
def test_buckets_have_few_shapes(dataset_of, scheme):
    batches = dataset_of(scheme).batches(buckets="power", max_tokens=1024, min_length=64)
    for batch in batches:
        slots = len(batch["sample_mask"])
        rows = slots - (scheme == "kvt")
        assert rows in (1, 2, 4, 8, 16)
        for name, array in batch.items():
            sizes = () if name in ("entity_ids", "run_ids", "uids") else array.shape
            slack = name.endswith("offsets") or name == "cu_seqlens"
            sizes = [size - slack for size in sizes if size != 3]
            assert all(size == slots or size.bit_count() == 1 for size in sizes), name


@pytest.mark.parametrize("shape", [{"batch_size": 4}, {"max_tokens": 1024}])
def test_the_padding_of_a_kvt_bucket_belongs_to_no_sample(dataset_of, shape):
    dataset = dataset_of("kvt")
    (filler,) = dataset.batches(buckets="power", rank=999, world_size=1000, **shape)
    for batch in [*dataset.batches(buckets="power", **shape), filler]:
        sizes, real = np.diff(batch["event_offsets"]), batch["event_mask"]
        assert batch["event_offsets"][-1] == len(batch["event_tokens"])
        assert np.array_equal(np.repeat(real, sizes), batch["token_mask"])
        assert np.array_equal(batch["sample_mask"][batch["event_user"]], real)
        assert sizes[~real].max(initial=0) <= 32
        events = np.bincount(batch["event_user"], minlength=len(batch["sample_mask"]))
        assert np.array_equal(np.diff(batch["history_offsets"]), events + 1)


def test_a_masked_batch_has_a_target_however_small_it_is(dataset_of):
    options = {"batch_size": 1, "max_events": 1, "max_event_tokens": 2, "shuffle": False}
    rates = {"token": 1e-9, "event": 0, "key": 0, "unknown": 0}
    masked = dataset_of("kvt").batches(masking=rates, **options)
    for batch, clear in zip(
        masked, dataset_of("kvt").batches(targets=None, **options), strict=True
    ):
        mask, values = batch["mlm_mask"], clear["event_tokens"][:, 1]
        assert batch["n_targets"] == mask.sum() == 1
        assert np.array_equal(batch["event_labels"], np.where(mask, values, IGNORE))
        assert np.array_equal(batch["event_tokens"][:, 1], np.where(mask, 1, values))


def test_masking_has_pragmas_rates_and_touches_only_values(dataset_of):
    dataset = dataset_of("kvt")
    (clear,) = dataset.batches(batch_size=99, shuffle=False, targets=None)
    tokens, chosen, unknown = clear["event_tokens"], 0, 0
    for seed in range(40):
        (batch,) = dataset.batches(batch_size=99, shuffle=False, seed=seed)
        mask, values = batch["mlm_mask"], batch["event_tokens"][:, 1]
        assert np.array_equal(batch["event_tokens"][:, ::2], tokens[:, ::2])
        assert np.array_equal(batch["event_labels"], np.where(mask, tokens[:, 1], IGNORE))
        assert np.array_equal(values == 1, mask)
        assert (values[~mask & (values != tokens[:, 1])] == 2).all()
        assert batch["n_targets"] == mask.sum()
        known = tokens[:, 1] != 2
        chosen += (values != tokens[:, 1])[known].mean() / 40
        unknown += (values == 2)[known].mean() / 40
    assert chosen == pytest.approx(1 - 0.85 * 0.9 * 0.9, abs=0.015)
    assert unknown / chosen == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("by", ["event", "key"])
def test_masking_by_event_or_key_takes_all_of_one_or_none(dataset_of, by):
    rates = {"token": 0, "event": 0, "key": 0, "unknown": 0, by: 0.5}
    (batch,) = dataset_of("kvt").batches(batch_size=99, masking=rates)
    events = np.repeat(np.arange(len(batch["event_user"])), np.diff(batch["event_offsets"]))
    groups = (
        events if by == "event" else batch["event_user"][events] * 100 + batch["event_tokens"][:, 0]
    )
    assert len(set(zip(groups, batch["mlm_mask"], strict=True))) == len(set(groups))
    assert 0.3 < batch["mlm_mask"].mean() < 0.7


def test_a_milestone_in_1970_is_one_and_the_calendar_is_local(tmp_path):
    people = {
        "data": {"entity_id": [1], "since": ["1970-01-01T00:00:00Z"]},
        "profile": True,
        "milestones": "since",
        "date_at": "start",
    }
    events = {
        "data": {"entity_id": [1], "t": ["1970-01-01T23:30:00Z"], "k": ["a"]},
        "time": "t",
        "categorical": "k",
    }
    (batch,) = build(
        tmp_path / "out", {"sources": [people, events], "timezone": "+02:00"}
    ).batches()
    assert (batch["profile"].shape, batch["lifelong"].shape) == ((1, 0, 3), (1, 1, 3))
    assert batch["lifelong_time"][0, 0] == pytest.approx(8 * np.log1p(84_600 / 8))
    assert batch["cal"].tolist() == [[1, 5, 2]]


def test_arrays_are_not_copies_and_outlive_their_loader(dataset_of):
    batches = dataset_of("stream").batches(batch_size=2)
    first = next(iter(batches))
    kept = frozen(first)
    assert not first["input_ids"].flags.owndata
    assert first["input_ids"].flags.writeable
    assert sum(1 for _ in batches) == 29
    del batches
    assert frozen(first) == kept


@pytest.mark.parametrize(
    ("scheme", "options", "words"),
    [
        ("kvt", {"split": "tests"}, "no split 'tests'.*'train'"),
        ("features", {"view": "peeple"}, "'people', 'all'"),
        ("kvt", {"batch_size": 0}, "batch_size"),
        ("kvt", {"max_tokens": 2**31}, "max_tokens"),
        ("kvt", {"batch_size": 8, "max_tokens": 4}, "below `batch_size`"),
        ("kvt", {"buckets": "power", "batch_size": 2, "max_tokens": 64}, "not both"),
        ("kvt", {"window": "first"}, "'random' or 'sliding' or 'latest'"),
        ("kvt", {"window": "random"}, "needs a size"),
        ("kvt", {"stride": 2}, "sliding"),
        ("kvt", {"stride": 2, "max_tokens": 64}, "sliding"),
        ("kvt", {"until": "20240101"}, "`until` is '20240101'"),
        ("kvt", {"since": day(2), "until": day(1)}, "after `until`"),
        ("kvt", {"targets": "next"}, "'masked'"),
        ("kvt", {"masking": {"token": 2}}, "0 to 1"),
        ("kvt", {"masking": {"p_tok": 0.1}}, "token, event"),
        ("kvt", {"rank": 2, "world_size": 2}, "`rank` is 2"),
        ("stream", {"masking": {}}, "`masking` is for"),
        ("stream", {"max_length": 3}, "4 tokens"),
        ("features", {"max_event_tokens": 3}, "each event is one token"),
    ],
)
def test_bad_options_are_refused_at_once(dataset_of, scheme, options, words):
    with pytest.raises(evtok.SpecError, match=words):
        dataset_of(scheme).batches(**options)
    with pytest.raises(TypeError, match="no option 'batchsize'"):
        dataset_of(scheme).batches(batchsize=3)
