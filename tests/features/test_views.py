"""Rows, views and metadata against the reference's example and a plain model."""

import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from tests.features import model
from tests.features.logs import (
    VIEWS,
    build,
    by_table,
    event,
    metadata,
    random_log,
    restored,
    rows,
    spec_of,
    write,
)
from tests.support.dataset import snapshot

WORKED = [
    event(7, 100.0, "placed", order_id="order-123", customer_id="customer-456"),
    event(9, 120.0, "picked", 7, order_id="order-123"),
    event(15, 300.0, "shipped", 9, order_id="order-123", shipment_id="shipment-789"),
]


def freeze(folder, vocab, schema):
    (folder / "frozen").mkdir()
    (folder / "frozen" / "event_vocab.json").write_text(json.dumps(vocab))
    (folder / "frozen" / "feature_schema.json").write_text(json.dumps(schema))
    return "frozen"


def test_the_references_example(tmp_path):
    kinds = {"refs.order_id": 1, "refs.customer_id": 2, "refs.shipment_id": 3}
    frozen = freeze(
        tmp_path, {"placed": 12, "picked": 28, "shipped": 41}, {"reference_types": kinds}
    )
    dataset = build(tmp_path, {"world-A": WORKED}, spec_of(schema=frozen))
    (row,) = rows(dataset, "orders")
    assert list(row.values())[:12] == [
        *("world-A", "order-123", 0, 3),
        *([12, 28, 41], [100.0, 120.0, 300.0], [7, 9, 15], [0, 1, 2], [-1, 7, 9]),
        *([0, 2, 3, 5], [0, 1, 0, 0, 2], [1, 2, 1, 1, 3]),
    ]
    assert row["integer_offsets"] == [0, 0, 0, 0]
    assert list(map(restored, dataset.tokens("order-123")["events"])) == WORKED
    assert dataset.entities("world-A")["value"].to_pylist() == [
        "order-123",
        "customer-456",
        "shipment-789",
    ]
    assert metadata(dataset, "feature_schema.json") == {"reference_types": kinds}
    assert metadata(dataset, "split_manifest.json")["fitted_runs"] is None


def test_the_columns_have_the_formats_names_and_types(tmp_path):
    schema = pq.read_schema(build(tmp_path, {"w": WORKED}).files()[0])
    found = {f.name: str(f.type.value_type if pa.types.is_list(f.type) else f.type) for f in schema}
    narrow = {"event_types", "reference_types", "categorical_values"}
    for name, kind in found.items():
        expected = "int32" if name in narrow or name.endswith("_fields") else "int64"
        expected = "double" if name in ("timestamps", "float_values") else expected
        assert kind == ("string" if name.endswith("_id") else expected), name
    assert len(found) == 21


@pytest.mark.parametrize("seed", range(6))
def test_a_build_agrees_with_the_model(tmp_path, seed):
    runs = {f"w{i}": random_log(10 * seed + i, 40 + 60 * i) for i in range(5)}
    views = VIEWS | {"global": {"chunk": 64}, "parts": "refs.parts"}
    spec = spec_of(
        views=views,
        splits=by_table(tmp_path, w0="test", w1="train", w2="validation", w3="train", w4="train"),
    )
    dataset = build(tmp_path, runs, spec, threads=1 + seed % 3)

    vocab, schema = model.fit(runs["w1"] + runs["w3"] + runs["w4"], ["refs.parts"])
    assert metadata(dataset, "event_vocab.json") == vocab
    assert schema.items() <= metadata(dataset, "feature_schema.json").items()
    recorded = metadata(dataset, "split_manifest.json")
    for ordinal, (run, events) in enumerate(runs.items()):
        expected, lookup = model.build_run(run, events, views, vocab, schema)
        assert metadata(dataset, f"runs/{run}/entity_lookup.jsonl") == lookup
        for view in views:
            path = f"{view}/{recorded['runs'][run]}/part-{ordinal:04}-0000.parquet"
            assert pq.read_table(tmp_path / "out" / path).to_pylist() == expected[view]
            counts = {
                "rows": len(expected[view]),
                "events": sum(r["length"] for r in expected[view]),
            }
            assert {
                "path": path,
                "run": run,
                "view": view,
                "split": recorded["runs"][run],
                **counts,
            } in recorded["files"]
    assert len(dataset.files()) == len(runs) * len(views)


@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_decoding_the_global_view_gives_back_every_event(tmp_path, file_format):
    runs = {f"w{i}": random_log(i, 300) for i in range(3)}
    spec = spec_of(views={"all": {"chunk": 128}}, output={"format": file_format})
    dataset = build(tmp_path, runs, spec)
    read = pq.read_table if file_format == "parquet" else lambda p: pa.ipc.open_file(p).read_all()
    found = {run: {} for run in runs}
    for history in dataset.decode(pa.concat_tables(map(read, dataset.files()))):
        found[history["run_id"]] |= {each["index"]: restored(each) for each in history["events"]}
    for run, events in runs.items():
        # As text, -0.0 differs from 0.0, true from 1, and 2 from 2.0.
        expected = [each | {"timestamp": float(each["timestamp"])} for each in events]
        decoded = [found[run][i] for i in range(len(found[run]))]
        assert json.dumps(decoded, sort_keys=True) == json.dumps(expected, sort_keys=True)
    text = json.dumps(found)
    assert all(exact in text for exact in ["9007199254740993", " 0.1,", "0.1234567,"])


def test_no_run_is_in_two_splits_and_more_runs_move_none(tmp_path):
    runs = {f"w{i}": WORKED for i in range(40)}
    spec = spec_of(splits={"train": 0.5, "validation": 0.25, "test": 0.25})
    fewer = metadata(
        build(tmp_path, dict(list(runs.items())[:20]), spec, "few"), "split_manifest.json"
    )
    dataset = build(tmp_path, runs, spec)
    placed = {
        (row["run_id"], split)
        for view in VIEWS
        for split in dataset.splits
        for row in rows(dataset, view, split)
    }
    assert len(placed) == len(runs)
    assert {split for _, split in placed} == {"train", "validation", "test"}
    assert dict(placed) == metadata(dataset, "split_manifest.json")["runs"]
    assert fewer["runs"].items() <= placed


def test_a_run_that_the_table_lacks_is_left_out_and_counted(tmp_path):
    dataset = build(
        tmp_path, {"a": WORKED, "b": WORKED}, spec_of(splits=by_table(tmp_path, b="train"))
    )
    assert dataset.files(view="global") == [f"{dataset.path}/global/train/part-0000-0000.parquet"]
    assert dataset.manifest["sources"][0]["left_out"] == {"no_split": 3}
    assert dataset.runs == ["b"]


def test_one_run_is_split_by_entity_only_with_one_view(tmp_path):
    events = [event(i, attrs={"own": f"c{i % 50}"}, customer_id=i % 50) for i in range(200)]
    keys = {"source": {"run": None}, "splits": {"train": 0.5, "test": 0.5}}
    dataset = build(tmp_path, {"w": events}, spec_of(views={"c": "refs.customer_id"}, **keys))
    train, test = ({row["entity_id"] for row in rows(dataset, "c", s)} for s in ("train", "test"))
    assert train
    assert test
    assert len(train) + len(test) == len(train | test) == 50
    known = metadata(dataset, "feature_schema.json")["categories"]["attrs.own"]
    assert set(known) == {"[PAD]", "[UNK]"} | {f"c{id}" for id in train}
    assert dataset.manifest["splits"]["test"]["fields"]["category attrs.own"]["unknown"] == 4 * len(
        test
    )
    with pytest.raises(evtok.SpecError, match="splits go by run"):
        build(tmp_path, {}, spec_of(**keys), "other")


def test_cut_offs_and_limits_apply_to_each_history(tmp_path):
    events = [event(i, type=f"t{i}", order_id="long") for i in range(6)] + [
        event(9, 1, order_id="short")
    ]
    spec = spec_of(
        views={"orders": "refs.order_id"},
        min_events=2,
        max_events=3,
        until="1970-01-01 00:00:04",
        fit_until="1970-01-01 00:00:02",
    )
    dataset = build(tmp_path, {"w": events}, spec)
    assert [each["type"] for each in dataset.tokens()["events"]] == ["t2", "[UNK]", "[UNK]"]
    assert len(dataset) == 1
    assert dataset.manifest["sources"][0]["left_out"] == {"after_until": 1, "no_view": 3}


def test_times_order_by_all_their_digits_and_ties_by_seq(tmp_path):
    events = [event(1, 0.12345672), event(2, 0.12345671), event(4, -0.0), event(3, 0.0)]
    (row,) = rows(build(tmp_path, {"w": events}, spec_of(views=None)), "global")
    assert row["source_seq"] == [3, 4, 2, 1]
    assert math.copysign(1, row["timestamps"][1]) == -1


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_threads_or_memory(project):
    write(
        project.folder,
        dict.fromkeys("abcdefghijklmnop", tuple(map(json.dumps, random_log(0, 12_000)))),
        spec_of(),
    )
    project.evtok.run("build", "spec.yaml", "-o", "roomy", "--threads", "4")
    project.evtok.run("build", "spec.yaml", "-o", "tight", "--threads", "3", "--memory", "80M")
    assert snapshot(project.folder / "roomy") == snapshot(project.folder / "tight")


@pytest.mark.slow
def test_a_long_run_has_several_row_groups(project):
    log = [event(i, attrs={"xs": list(range(50))}, order_id=i // 3) for i in range(40_000)]
    dataset = build(
        project.folder, {"big": log}, spec_of(views={"orders": "refs.order_id", "global": None})
    )
    assert all(len(shard["row_groups"]) > 2 for shard in dataset.manifest["shards"])
    assert dataset.history(13_000)["source_seq"].to_pylist() == [[39_000, 39_001, 39_002]]
    assert dataset.history("chunk-9")["length"].to_pylist() == [40_000 - 9 * 4096]


def test_metadata_is_copied_through(tmp_path):
    extra = {
        "runs/w/telemetry.bin": b"\xff\0" * 200_000,
        "notes.txt": b"",
        "event_vocab.json": b"no",
    }
    for name, content in extra.items():
        (tmp_path / "more" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "more" / name).write_bytes(content)
    build(tmp_path, {"w": WORKED}, spec_of(metadata="more"))
    dataset = build(tmp_path, {"w": WORKED}, spec_of(metadata="more"), overwrite=True)
    del extra["event_vocab.json"]
    assert all((tmp_path / "out/metadata" / name).read_bytes() == extra[name] for name in extra)
    assert "placed" in metadata(dataset, "event_vocab.json")
    assert "event_vocab.json' was not copied" in dataset.warned
    with pytest.raises(evtok.SpecError, match="'metadata' must be a folder"):
        build(tmp_path, {}, spec_of(metadata="absent"), "other")


def test_a_saved_tokenizer_and_frozen_files_encode_as_the_fit_did(tmp_path):
    runs = {"w": random_log(1, 100)}
    first = build(tmp_path, runs)
    saved = build(tmp_path, runs, out="saved", tokenizer=first.tokenizer)
    frozen = build(tmp_path, runs, spec_of(schema="out", splits={"test": 1}), "frozen")
    assert all(rows(first, view) == rows(saved, view) == rows(frozen, view) for view in VIEWS)
    assert frozen.tokenizer == evtok.fit(tmp_path / "spec.yaml")
    # Frozen files do not say what times they were fitted on.
    stored = [json.loads(dataset.tokenizer.to_json()) for dataset in (first, frozen)]
    differing = {key for key in stored[0] if stored[0][key] != stored[1].get(key)}
    assert differing == {"fitted_until", "moved_to_end_of_day", "split_rule"}


def test_a_frozen_schema_overrides_what_the_values_suggest(tmp_path):
    schema = {
        "categorical_fields": {"attrs.zip": 3},
        "categories": {"attrs.zip": {"[UNK]": 0, "10115": 5}},
        "float_fields": {"attrs.qty": 1},
        "integer_fields": {"attrs.n": 7},
    }
    spec = spec_of(views=None, schema=freeze(tmp_path, {"[UNK]": 3}, schema))
    (row,) = rows(
        build(tmp_path, {"w": [event(0, attrs={"zip": [10115, 7], "qty": 2, "n": 3.0})]}, spec),
        "global",
    )
    assert [row[f"{group}_values"] for group in ("categorical", "float", "integer")] == [
        [5, 0],
        [2.0],
        [3],
    ]
    assert row["event_types"] == [3]


def test_data_never_spells_a_control_token(tmp_path):
    names = ["[PAD]", "[UNK]", "\\[UNK]"]
    events = [event(i, type=name, attrs={"a": name}) for i, name in enumerate(names)]
    dataset = build(tmp_path, {"w": events}, spec_of(views=None))
    (row,) = rows(dataset, "global")
    assert sorted(row["event_types"]) == sorted(row["categorical_values"]) == [2, 3, 4]
    assert list(map(restored, dataset.tokens()["events"])) == events


def test_a_view_of_a_kind_that_no_event_has_is_refused_with_the_nearest(tmp_path):
    for wrong in ("refs.orderid", "order_id"):
        with pytest.raises(evtok.SpecError, match=r"line \d+.*did you mean 'refs.order_id'"):
            build(tmp_path, {"w": WORKED}, spec_of(views={"orders": wrong}))
