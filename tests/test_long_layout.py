"""`layout: long`, against rows worked out from the model's histories."""

import json
import math
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, assume, given, settings

from tests.model import pipeline
from tests.model.ids import shard_of
from tests.support.dataset import read_shard
from tests.support.project import SECOND, T0, Project, events, profile_source, source, spec_of
from tests.support.strategies import specs_with_tables

EVAL_TIME = 1_704_078_000
COMPARED = [
    "key_id",
    "val_id",
    "val_pos",
    "time",
    "logsec",
    "source_idx",
    "event_idx",
    "hour",
    "dow",
    "dom",
    "shard_id",
]


def long_rows(dataset):
    tables = [read_shard(dataset.folder / shard["path"]) for shard in dataset.manifest["shards"]]
    return [row for table in tables for row in table.to_pylist()]


def logsec(seconds):
    return pytest.approx(8 * math.log1p(max(seconds, 0) / 8), abs=1e-12)


def flattened(row, milestone_key, shards):
    entity, shard = row["entity_id"], shard_of(row["entity_id"], shards)
    profile = zip(row["profile_key_ids"], row["profile_val_ids"], row["profile_times"], strict=True)
    for key, value, time in profile:
        distance = EVAL_TIME - time // SECOND if key == milestone_key else 0
        yield entity, key, value, 0, time // SECOND, logsec(distance), -1, -1, 0, 0, 0, shard
    for i, time in enumerate(seconds := [time // SECOND for time in row["times"]]):
        at = datetime.fromtimestamp(time, UTC)
        shared = time, logsec(seconds[-1] - time), row["sources"][i], i
        for j in range(*row["event_offsets"][i : i + 2]):
            token = row["key_ids"][j], row["val_ids"][j], 0
            yield entity, *token, *shared, at.hour, at.isoweekday(), at.day, shard


@pytest.mark.slow
@settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.data_too_large],
)
@given(case=specs_with_tables())
def test_long_rows_agree_with_the_model(evtok, tmp_path_factory, case):
    spec, tables = case
    output = {"shards": 3} | spec.get("output", {}) | {"layout": "long", "eval_time": EVAL_TIME}
    spec = spec | {"output": output}
    project = Project(evtok, tmp_path_factory.mktemp("long"))
    model_input = project.model_input(spec, **tables)
    assume(pipeline.has_training_data(spec, model_input))
    model = pipeline.build(spec, model_input)
    assume(any(row["n_tokens"] for rows in model.rows.values() for row in rows))

    project.write_spec(spec, **tables)
    dataset = project.build()
    entity = spec["sources"][0].get("entity", "id")
    found = [(str(row[entity]), *(row[name] for name in COMPARED)) for row in long_rows(dataset)]
    milestone_key = dataset.stored_tokenizer["key_vocab"].get("lifelong")
    rows = [row for split in dataset.manifest["splits"] for row in model.rows.get(split, [])]
    assert found == [
        each for row in rows for each in flattened(row, milestone_key, output["shards"])
    ]
    project.evtok.run("verify", "out")


@pytest.fixture
def shop(project):
    people = pa.table({"id": [1], "age": [24], "opened": [datetime(1960, 1, 1)]})
    table = events(amount=[-3, None], price=pa.array([0.1, 2], pa.float32()), item=["rare", None])
    roles = {"signed": ["amount"], "numeric": ["price"], "categorical": ["item"]}
    spec = spec_of(
        profile_source("people.parquet", numeric=["age"], milestones=["opened"]),
        source("events.parquet", **roles),
        output={"layout": "long", "shards": 1},
    )
    project.write_spec(spec, people=people, events=table)
    return project


def test_columns_folders_and_spellings(shop):
    dataset = shop.build()
    schema = read_shard(dataset.folder / "shard_id=0" / "00000000.parquet").schema
    assert " ".join(f"{field.name}:{field.type}" for field in schema) == (
        "id:int64 key:string key_id:int64 value:string val_id:int64 val_pos:int64 vtype:string "
        "time:int64 logsec:double source_idx:int32 event_idx:int64 hour:float dow:float dom:float "
        "shard_id:uint64"
    )
    assert [f"{row['key']}={row['value']}:{row['vtype']}" for row in long_rows(dataset)] == [
        *["age=24:num", "lifelong=opened:cat"],
        *["amount=3.0:num", "amount_sign=negative:cat", "item=rare:cat", "price=0.1:num"],
        *["amount=:num", "amount_sign=unknown:cat", "item=:cat", "price=2.0:num"],
    ]
    assert json.loads(shop.evtok.run("show", "out", 1, "--json").stdout)["length"] == 2


@pytest.mark.parametrize(
    ("keys", "output", "now"),
    [
        ({}, {}, T0 + 1),
        ({"until": T0 + 50}, {}, T0 + 50),
        ({"until": T0 + 50}, {"eval_time": T0}, T0),
    ],
)
def test_what_a_milestone_is_measured_from(shop, keys, output, now):
    shop.change_spec(**keys, output={"layout": "long", **output})
    milestone = long_rows(shop.build())[1]
    assert milestone["logsec"] == logsec(now - milestone["time"])


@pytest.mark.parametrize(
    ("keys", "output", "kept"),
    [
        ({}, {}, False),
        ({}, {"eval_time": T0 + 50}, True),
        ({"until": T0 + 50}, {}, True),
        ({"tokenizer": {"compat": True}}, {}, True),
    ],
)
def test_a_milestone_after_the_last_event_needs_a_later_time(project, keys, output, kept):
    times = pa.array([T0 + 1, T0 + 2], pa.timestamp("s"))
    spec = spec_of(
        profile_source(milestones=["left", "died"]),
        source(categorical=["item"]),
        output={"layout": "long", **output},
        **keys,
    )
    people = pa.table({"id": [1], "left": times[:1], "died": times[1:]})
    project.write_spec(spec, people=people, events=events(item=["a", "b"]))
    milestones = [row["value"] for row in long_rows(project.build()) if row["key"] == "lifelong"]
    assert milestones == (["left", "died"] if kept else ["left"])


def test_events_after_eval_time_are_left_out_as_with_until(shop):
    shop.change_spec(output={"layout": "long", "eval_time": T0})
    dataset = shop.build()
    assert dataset.account("events")["left_out"] == {"after_until": 1}
    shop.change_spec(output={"layout": "long"}, until=T0)
    assert shop.build(out="until").manifest == dataset.manifest


def test_with_compat_they_are_counted_and_warned_about(shop):
    shop.change_spec(output={"layout": "long", "eval_time": T0}, tokenizer={"compat": True})
    assert "eval_time" in shop.evtok.run("build", "spec.yaml", "-o", "warned").stderr
    assert shop.build().account("events")["cells"] == {"at": {"after_eval_time": 1}}


def test_calendar_features_follow_the_time_zone(shop):
    shop.change_spec(timezone="Asia/Tokyo")
    last = long_rows(shop.build())[-1]  # 22:13 on Tuesday the 14th in UTC.
    assert (last["hour"], last["dow"], last["dom"]) == (7, 3, 15)


def test_a_folder_with_just_a_tokenizer_can_be_built_into(shop):
    shop.evtok.run("fit", "spec.yaml", "-o", "out/tokenizer.json")
    shop.build_fails(status=2)
    assert shop.build("--overwrite").manifest["layout"] == "long"
