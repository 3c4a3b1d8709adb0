"""Splits in time. tests/test_model.py has their rows and counts for `kvt`."""

import json
from collections import Counter
from datetime import UTC

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok as package
from tests.batches.data import build, samples_of
from tests.future.data import SCHEMES, built, day, labels_at, patients
from tests.support.command import assert_mentions
from tests.support.project import events, source, spec_of

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

ENDS = {"train": day(40), "validation": day(70), "test": day(90)}
BY_TIME = {"by": "time"} | ENDS
BY_LAST = {"by": "last", "test": 1, "validation": 3}
LENGTHS = {1: 30, 2: 12, 3: 4, 4: 2, 5: 1}


def stored(dataset, split):
    return [row for path in dataset.files(split) for row in pq.read_table(path).to_pylist()]


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("limits", [{}, {"min_events": 3, "max_events": 6}], ids=str)
def test_each_split_holds_what_a_build_until_its_end_does(tmp_path, scheme, limits):
    tables = patients(1)
    dataset = built(tmp_path / "out", scheme, tables, splits=BY_TIME, **limits)
    dataset.verify()
    alone = built(tmp_path / "fit", scheme, tables, until=ENDS["train"], **limits)
    found, expected = (json.loads(each.tokenizer.to_json()) for each in (dataset, alone))
    assert found == expected | {"split_rule": found["split_rule"]}
    for split, end in ENDS.items():
        until = built(tmp_path / split, scheme, tables, dataset.tokenizer, until=end, **limits)
        assert stored(dataset, split) == stored(until, "train")
    for row in stored(dataset, "test"):
        assert dataset.history(row["entity_id"]).to_pylist() == [row]


def numbered(folder, scheme, splits):
    """Each event's code is its entity and its position. The event at position i is on day 3 i."""
    rows = [
        {"id": id_, "at": day(3 * i, 8), "x": f"{id_}:{i}"}
        for id_, n in LENGTHS.items()
        for i in range(n)
    ]
    people = {
        "name": "people",
        "data": pa.table({"id": [1, 2], "sex": ["F", "F"]}),
        "profile": True,
        "categorical": "sex",
    }
    entry = {"name": "events", "data": pa.Table.from_pylist(rows), "time": "at", "categorical": "x"}
    spec = spec_of(people, entry, scheme=scheme)
    # Two entities have each code, so that the tokenizer keeps them all.
    twice = pa.Table.from_pylist(rows + [row | {"id": -row["id"]} for row in rows])
    tokenizer = package.fit(spec_of(people, entry | {"data": twice}, scheme=scheme))
    vocabulary = json.loads(tokenizer.to_json())
    if scheme == "kvt":
        names = list(vocabulary["val_vocab"])
    else:
        names = [token.get("piece", token["token"]) for token in vocabulary["tokens"]]
    return build(folder, spec | {"splits": splits}, tokenizer=tokenizer), names


def windows(dataset, names, split, **options):
    """For each sample: the codes of its events, and of its targets. `kvt` masks all it may."""
    kvt = "val_ids" in dataset.tokenizer.sizes
    masking = {"masking": {"token": 1, "unknown": 0}} if kvt else {}
    batches = dataset.batches(split, **options, **masking)
    for sample in samples_of(batches):
        if kvt:
            targets = [names[id_] for (id_,) in sample["event_labels"] if id_ >= 0]
            held = [
                names[value] for ((_, value, _),) in sample["events"] if names[value] != "[MASK]"
            ] + targets
        else:
            held = [names[id_] for id_ in sample["input_ids"]]
            targets = [names[id_] for id_ in sample["targets"] if id_ >= 0]
            assert "<|eos|>" not in held
            assert split == "train" or "F" not in targets
        yield [[code for code in codes if code[0].isdigit()] for codes in (held, targets)]


def own_codes(splits, split):
    def is_own(i, n):
        if splits is BY_LAST:
            return split == ("test" if i == n - 1 else "validation" if i >= n - 4 else "train")
        return split == next(name for name, end in ENDS.items() if day(3 * i, 8) <= end)

    return [f"{id_}:{i}" for id_, n in LENGTHS.items() for i in range(n) if is_own(i, n)]


def position(code):
    return int(code.partition(":")[2])


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("splits", [BY_TIME, BY_LAST], ids=["time", "last"])
def test_each_event_is_a_target_once_and_in_its_own_split(tmp_path, scheme, splits):
    dataset, names = numbered(tmp_path / "out", scheme, splits)
    dataset.verify()
    for split in ENDS:
        own = Counter(own_codes(splits, split))
        assert dataset.manifest["splits"][split]["period"]["events"] == own.total()
        kinds = [
            {},
            {"max_tokens": 24},
            {"buckets": "power"},
            {"window": "sliding", "max_events": 1},
        ]
        kinds += [{"window": "sliding", "max_events": 5, "stride": 2}] * (split != "train")
        for options in kinds:
            found = list(windows(dataset, names, split, **options))
            assert Counter(code for _, targets in found for code in targets) == own
            for held, targets in found:
                assert targets
                assert held[-len(targets) :] == targets
                assert list(map(position, held)) == list(
                    range(position(held[0]), position(held[-1]) + 1)
                )
                assert options or position(held[0]) == 0


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("window", ["sliding", "random", "latest"])
def test_a_window_of_a_later_split_is_filled_with_context(tmp_path, scheme, window):
    dataset, names = numbered(tmp_path / "out", scheme, BY_TIME)
    own = set(own_codes(BY_TIME, "validation"))
    for seed in range(5):
        found = list(windows(dataset, names, "validation", window=window, max_events=6, seed=seed))
        assert len(found) == (4 if window == "sliding" else 1)
        for held, targets in found:
            assert len(held) == 6
            assert targets
            assert own >= set(targets)
            assert window != "sliding" or len(targets) <= 3


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_label_goes_by_its_time_and_sees_all_before_it(tmp_path, scheme):
    tables, times = patients(2), [day(20), day(40), day(40, 1), day(80), day(95)]
    dataset = built(tmp_path / "out", scheme, tables, splits=BY_TIME, min_events=0)
    whole = built(tmp_path / "whole", scheme, tables, dataset.tokenizer, min_events=0)
    labels = labels_at(*times)
    everything = samples_of(whole.batches(labels=labels))
    for split, inside in zip(ENDS, [times[:2], times[2:3], times[3:4]], strict=True):
        batches = dataset.batches(split, labels=labels)
        expected = [
            each for each in everything if labels["time"][each["label"][1]].as_py() in inside
        ]
        assert sorted(samples_of(batches), key=repr) == sorted(expected, key=repr)
        assert batches.counts()["labels_in_other_splits"] == len(labels) // 5 * (5 - len(inside))


def test_labels_are_refused_where_the_last_events_are_held_out(tmp_path):
    dataset, _ = numbered(tmp_path / "out", "kvt", BY_LAST)
    with pytest.raises(package.SpecError, match="by: time"):
        list(dataset.batches(labels=labels_at(day(9).replace(tzinfo=UTC))))


@pytest.fixture
def small(project):
    splits = {"by": "time", "train": "2024-01-03", "validation": "2024-01-04", "test": None}
    table = events(at=["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-04"], x=["a"] * 4)
    project.write_spec(spec_of(source(categorical=["x"]), splits=splits), events=table)
    return project


def test_info_the_card_and_the_report_give_the_periods(small):
    dataset = small.build()
    period = {"after": "2024-01-03T00:00:00Z", "until": "2024-01-04T00:00:00Z", "events": 1}
    assert dataset.manifest["splits"]["validation"]["period"] == period
    assert dataset.account("events")["rows_kept"] == 4
    words = "after 2024-01-03T00:00:00Z, until 2024-01-04T00:00:00Z"
    assert_mentions(small.evtok.run("info", "out").stdout, words)
    assert_mentions((dataset.folder / "README.md").read_text(), words)
    assert_mentions(small.evtok.run("show", "out", 1).stdout, "(test): 4 events")
    small.evtok.run("report", "out", "-o", "report.html")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"until": "2024-01-02T00:00:00Z"}, "after the end of its split"),
        ({"events": 1}, "but it has 2"),
    ],
)
def test_verify_checks_the_periods(small, change, words):
    manifest = small.build().manifest
    manifest["splits"]["train"]["period"] |= change
    small.write("out/manifest.json", json.dumps(manifest))
    small.evtok.fails("verify", "out", status=1, naming=[words])


def test_a_repeat_is_counted_once(small):
    table = events(at=["2024-01-01", "2024-01-01", "2024-01-04"], x=["a", "a", "b"])
    splits = {"by": "time", "train": "2024-01-03", "test": None}
    small.write_spec(spec_of(source(categorical=["x"], unique=["x"]), splits=splits), events=table)
    assert small.build().account("events")["left_out"] == {"repeat": 1}


def test_a_split_with_no_event_of_its_own_is_warned_of(small):
    small.change_spec(splits={"by": "time", "train": "2025-01-01", "test": "2026-01-01"})
    assert (
        "no event falls in the split 'test'"
        in small.evtok.run("build", "spec.yaml", "-o", "out").stderr
    )


@pytest.mark.parametrize(
    ("keys", "status", "words"),
    [
        ({"splits": {"by": "date", "train": "2024-01-01"}}, 2, "time"),
        ({"splits": {"train": "2024-01-01", "test": "2025-01-01"}}, 2, "`by: time`"),
        ({"splits": {"by": "time"}}, 2, "name the splits"),
        ({"splits": {"by": "time", "train": 0.8, "test": 0.2}}, 2, "the time at which it ends"),
        ({"splits": {"by": "time", "train": 20240101}}, 2, "a time such as"),
        (
            {"splits": {"by": "time", "train": "2024-02-01", "test": "2024-01-01"}},
            2,
            "must end after 'train'",
        ),
        ({"splits": {"by": "time", "train": None, "test": None}}, 2, "another time"),
        ({"splits": {"by": "time", "test": "2025-01-01"}}, 2, "no split is named 'train'"),
        ({"splits": {"by": "time", "train": "2020-01-01", "test": None}}, 1, "the end of 'train'"),
        ({"splits": {"by": "last", "train": 1}}, 2, "leave it out"),
        ({"splits": {"by": "last", "test": 0}}, 2, "'test'"),
        ({"splits": {"by": "last", "test": 4}}, 1, "held out"),
        ({"output": {"layout": "long"}}, 2, "context for targets"),
        ({"scheme": "features", "entity": None}, 2, "split by run"),
    ],
    ids=str,
)
def test_mistakes(small, keys, status, words):
    small.change_spec(**keys)
    small.build_fails(status=status, naming=[words])
