"""tokenizer.batch() on raw rows gives the loader's batch."""

import functools
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import evtok
from tests.batches.data import (
    SCHEMES,
    build,
    day,
    frozen,
    random_events,
    random_people,
    samples_of,
    spec_of,
)

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

ENTITIES = 12
EVENTS, PEOPLE = random_events(1, ENTITIES), random_people(1, ENTITIES)
VARIANTS = {
    "kvt": ("kvt", {}),
    "stream": ("stream", {"keep_birth": True}),
    "stream of ids": ("stream", {"keep_birth": True, "num_type": "discrete", "gap_edges": ["9d"]}),
    "features": ("features", None),
}


def tables_of(spec):
    return {source["name"]: source["data"] for source in spec["sources"]}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A dataset, and the tables that it was built from."""

    @functools.cache
    def make(variant, **keys):
        scheme, tokenizer = VARIANTS[variant]
        spec = spec_of(scheme, EVENTS, PEOPLE, format="arrow", shards=1) | keys
        if tokenizer:
            spec["tokenizer"] |= tokenizer
        if scheme == "features":
            # A dataset's runs go by their names, and a request's by their hashes.
            events = [event | {"world": "w"} for event in EVENTS]
            spec["sources"][0]["data"] = pa.Table.from_pylist(events)
        return build(tmp_path_factory.mktemp("served") / "out", spec), tables_of(spec)

    return make


def draw_time(draw):
    return draw.choice([day(draw.uniform(-50, 1600)), draw.choice(EVENTS)["at"]])


def draw_moment(draw, scheme):
    kind = draw.choice(["time", "time", "table", "labels", "until", "none"])
    options = {"at": draw_time(draw) if kind == "time" else None}
    if kind in ("table", "labels"):
        rows = [(draw.randrange(ENTITIES + 1), draw_time(draw)) for _ in range(draw.randint(1, 6))]
        table = {"entity_id": [row[0] for row in rows], "time": [row[1] for row in rows]}
        options |= (
            {"at": table} if kind == "table" else {"labels": table | {"label": table["entity_id"]}}
        )
    elif draw.random() < 0.3:
        options["entities"] = draw.sample(range(ENTITIES), 3)
    if kind == "until":
        options["until"] = draw_time(draw)
    if kind != "none":
        options["inclusive"] = draw.random() < 0.7
        options["close"] = scheme == "stream" and draw.choice([False, True, "gap"])
    if kind not in ("until", "none"):
        options["lag"] = draw.choice([None, "36h", timedelta(100)])
    return options, kind not in ("table", "labels")


def draw_options(draw, scheme):
    options, any_window = draw_moment(draw, scheme)
    options |= draw.choice([{}, {"max_events": draw.randint(1, 8)}, {"max_length": 200}])
    if any_window and options.keys() & {"max_events", "max_length"}:
        options["window"] = draw.choice(["latest", "sliding", "random"])
    if scheme == "features":
        options["view"] = draw.choice([None, "people", "all"] if any_window else [None])
    elif draw.random() < 0.4:
        limits = ["max_event_tokens", "max_profile_tokens", "max_milestones"]
        options[draw.choice(limits)] = draw.randint(1, 5)
    if "window" not in options and draw.random() < 0.3:
        options["crops"] = draw.choice([1, 3])
    options["event_dropout"] = draw.choice([0, 0, 0.4])
    options["padding_side"] = draw.choice(["right", "right" if scheme == "kvt" else "left"])
    own = "masked" if scheme == "kvt" else "next"
    return options | {
        "since": draw.choice([None, None, None, day(-60)]),
        "targets": draw.choice(["auto", None, own]),
        "event_timestamps": draw.random() < 0.5,
        "seed": draw.randrange(99),
    }


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_served_batch_is_the_loader_s(served, variant):
    scheme = VARIANTS[variant][0]
    dataset, tables = served(variant, **({} if scheme == "features" else {"min_events": 0}))
    draw, n_samples = random.Random(variant), 0
    for _ in range(120):
        options = draw_options(draw, scheme)
        shape = draw.choice([{}, {}, {"max_tokens": 8000}, {"max_tokens": 9000, "batch_size": 3}])
        found = dataset.tokenizer.batch(tables, **options, **shape)
        wanted = list(
            dataset.batches("all", shuffle=False, **options, **shape or {"batch_size": 999})
        )
        n_samples += len(found["entity_ids"])
        assert found["filler"] == (not wanted), options
        for batch in wanted:
            assert frozen(found) == frozen(batch), options
            assert [getattr(array, "dtype", None) for array in found.values()] == [
                getattr(array, "dtype", None) for array in batch.values()
            ]
    assert n_samples > 500


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_one_entity_s_rows_so_far_are_enough(served, scheme):
    dataset, _ = served(scheme)
    options = {"at": day(900), "close": scheme == "stream", "buckets": "power", "batch_size": 1}
    for entity in range(ENTITIES):
        rows = {
            "events": [e for e in EVENTS if e["id"] == entity and e["at"] <= options["at"]],
            "people": [person for person in PEOPLE if person["id"] == entity],
        }
        tables = {name: pa.Table.from_pylist(table) for name, table in rows.items() if table}
        found = dataset.tokenizer.batch(tables, **options)
        wanted = dataset.batches("all", entities=entity, shuffle=False, **options)
        assert [frozen(found)] * (not found["filler"]) == list(map(frozen, wanted))


@pytest.mark.parametrize("as_table", [False, True])
def test_an_entity_s_crops_do_not_depend_on_the_others(served, as_table):
    dataset, tables = served("stream", min_events=0)
    ids = list(range(ENTITIES))
    asked = {"at": day(1600), "entities": ids}
    if as_table:
        asked = {"at": {"entity_id": ids, "time": [day(1600)] * ENTITIES}}
    options = asked | {"crops": 2, "max_events": 4}
    wanted = samples_of(dataset.batches("all", shuffle=False, **options))
    for entity in ids:
        own = {name: table.filter(pc.field("id") == entity) for name, table in tables.items()}
        found = samples_of([dataset.tokenizer.batch(own, **options)])
        assert found == [sample for sample in wanted if sample["entity"] == entity] != []


def test_a_request_may_hold_several_runs(dataset_of):
    dataset, events = dataset_of("features"), pa.Table.from_pylist(random_events(0))
    at = {"entity_id": [3, 4], "time": [day(900), day(1200)], "run_id": ["w3", "w4"]}
    found = dataset.tokenizer.batch({"events": events}, at=at)
    (wanted,) = dataset.batches(at=at, shuffle=False)
    for batch in (found, wanted):
        batch["rows"] = sorted(zip(batch["run_ids"], batch["event_types"].tolist(), strict=True))
    assert found["rows"] == wanted["rows"]


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_the_spec_s_limits_do_not_look_past_the_time(served, scheme):
    dataset, tables = served(scheme, min_events=3, max_events=4)
    early = pa.Table.from_pylist([event for event in EVENTS if event["at"] <= day(400)])
    found, wanted = (
        dataset.tokenizer.batch(tables | {"events": events}, at=day(400))
        for events in (tables["events"], early)
    )
    assert frozen(found) == frozen(wanted)
    assert set(found["entity_ids"]) >= set(early["id"].to_pylist())
    (trimmed,) = dataset.batches(at=day(1600), shuffle=False)
    late = dataset.tokenizer.batch(tables, at=day(1600), entities=trimmed["entity_ids"])
    assert frozen(late) == frozen(trimmed)
    with pytest.warns(evtok.EvtokWarning, match="`max_events` dropped"):
        dataset.tokenizer.batch(tables, at={"id": [1], "time": [day(400)]})


def test_a_spec_names_other_columns(served):
    dataset, tables = served("stream")
    spec = dataset.tokenizer.spec
    spec["sources"][1]["time"] = "when"
    renamed = tables | {"events": tables["events"].rename_columns({"at": "when"})}
    found = dataset.tokenizer.batch(renamed, at=day(900), spec=spec)
    assert frozen(found) == frozen(dataset.tokenizer.batch(tables, at=day(900)))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_threads_share_a_tokenizer(served, scheme):
    dataset, tables = served(scheme)

    def serve(number):
        return frozen(dataset.tokenizer.batch(tables, at=day(900), threads=1 + number % 2))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(serve, range(8))) == [serve(0)] * 8


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"batch_size": 2}, evtok.SpecError, r"need \d+ batches of that shape"),
        ({"max_tokens": 16}, evtok.SpecError, r"need \d+ batches of that shape"),
        ({"view": "nope"}, evtok.SpecError, "there is no view 'nope'"),
        ({"shuffle": True}, TypeError, "no option 'shuffle'"),
        ({"max_len": 3}, TypeError, "no option 'max_len'"),
        ({"at": "soon"}, evtok.SpecError, "`at` is 'soon'"),
    ],
)
def test_mistakes_are_named(served, options, error, message):
    dataset, tables = served("kvt")
    with pytest.raises(error, match=message):
        dataset.tokenizer.batch(tables, **{"at": day(900)} | options)
