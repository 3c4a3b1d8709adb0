"""Builds on Spark. A local build is the oracle, for the bytes and for the warnings."""

import contextlib
import json

import pyarrow as pa
import pytest

import evtok
import evtok.spark
from bench import payments, spark_kvt
from bench.agree import check_agreement
from tests.support.assassin import rounds_in
from tests.support.cluster_specs import (
    CROWD,
    ROUNDS,
    crowded_spec,
    features_spec,
    hidden,
    kvt_spec,
    result_of,
    stream_spec,
)
from tests.support.command import ROOT
from tests.support.project import spec_of

BANK = ROOT / "examples" / "bank" / "spec.yaml"


@contextlib.contextmanager
def killing(orders, what, tmp_path):
    (deaths := tmp_path / "deaths").mkdir()
    (orders / "kill").write_text(json.dumps([what, str(deaths)]))
    try:
        yield deaths
    finally:
        (orders / "kill").unlink()


def test_there_are_two_executors(spark):
    assert spark.sparkContext._jsc.sc().getExecutorIds().size() == 2
    assert spark.sparkContext.uiWebUrl is None


@pytest.mark.parametrize("make", [kvt_spec, stream_spec, features_spec])
def test_spark_writes_the_same_bytes(spark, tmp_path, make):
    spec, steps = make(tmp_path), set()
    show = lambda progress: steps.add(progress.step)  # noqa: E731
    found = result_of(evtok.spark.build, spec, tmp_path / "out", spark, tasks=3, progress=show)
    assert found == result_of(evtok.build, spec, tmp_path / "local")
    assert {"read", "encode", "done"} <= steps
    assert hidden(tmp_path) == []


@pytest.mark.parametrize("scheme", ROUNDS)
def test_a_python_worker_is_killed_in_each_round(spark, orders, tmp_path, scheme):
    spec = crowded_spec(tmp_path, scheme)
    with killing(orders, "worker", tmp_path) as deaths:
        found = result_of(evtok.spark.build, spec, tmp_path / "out", spark, tasks=CROWD)
    assert rounds_in(deaths) == ROUNDS[scheme]
    assert found == result_of(evtok.build, spec, tmp_path / "local")
    assert hidden(tmp_path) == []


def test_errors_name_their_task(spark, orders, tmp_path):
    with pytest.raises(evtok.SpecError, match=r"^on the worker .*: read task 1 of 1: .* `tmp`"):
        evtok.spark.build(BANK, tmp_path / "out", spark, tasks=1, tmp=tmp_path / "none")
    with (
        killing(orders, "always", tmp_path),
        pytest.raises(evtok.StorageError, match=r"^read task 1 of 1: Spark failed: .*crashed"),
    ):
        evtok.spark.build(BANK, tmp_path / "out", spark, tasks=1)
    assert [path.name for path in tmp_path.iterdir()] == ["deaths"]


# ---- DataFrames ----

EVENTS = """
SELECT id % 37 AS user, timestamp_seconds(1729987200 + id % 11 * 1800) AS at,
       concat('s', id % 13) AS shop, CAST(id / 7 AS DECIMAL(9, 2)) AS amount,
       named_struct('kind', concat('k', id % 3)) AS `the card`,
       IF(id < 0, 0, raise_error('an unused column was computed')) AS unused
FROM range(0, 3000, 1, 5)
"""


def spec_with(events, shops, splits):
    lookup = {"data": shops, "key": "shop", "take": "city"}
    roles = {"categorical": ["shop", "city", "the card.kind"], "numeric": ["amount"]}
    source = {"data": events, "time": "at", "lookup": lookup, **roles}
    return spec_of(source, entity="user", timezone="Europe/Prague", splits={"data": splits})


def test_dataframes_give_the_bytes_of_the_same_tables(spark, tmp_path, monkeypatch):
    """Many events tie in time, so the order of the partitions shows."""
    events = spark.sql(EVENTS)
    shops = spark.sql("SELECT concat('s', id) AS shop, concat('c', id % 2) AS city FROM range(13)")
    splits = spark.sql("SELECT id AS user, IF(id < 30, 'train', 'test') AS split FROM range(37)")
    tables = [frame.toArrow() for frame in (events.drop("unused"), shops, splits)]
    local = result_of(evtok.build, spec_with(*tables), tmp_path / "local")

    for way_to_the_driver in "collect", "toArrow", "toPandas", "toLocalIterator":
        monkeypatch.setattr(type(events), way_to_the_driver, None)
    out = tmp_path / "a [b] 100%" / "out"
    assert result_of(evtok.spark.build, spec_with(events, shops, splits), out, spark) == local
    assert [path.name for path in out.parent.iterdir()] == ["out"]


def test_mistakes_show_before_spark_works(spark, tmp_path):
    failing = spark.sql(EVENTS)
    source = {"data": failing, "time": "at", "categorical": ["unused"]}
    evtok.build(BANK, tmp_path / "out")
    with pytest.raises(evtok.SpecError, match="overwrite=True"):
        evtok.spark.build(spec_of(source, entity="user"), tmp_path / "out", spark)
    with pytest.raises(evtok.SpecError, match="categoricl"):
        evtok.spark.build(spec_of(source | {"categoricl": "x"}), tmp_path / "new", spark)
    with pytest.raises(evtok.SpecError, match="make it a Spark DataFrame"):
        evtok.spark.build(spec_of(source | {"data": pa.table({"a": [1]})}), tmp_path / "new", spark)
    with pytest.raises(evtok.SpecError, match="has no files"):
        evtok.spark.build(spec_of(source | {"columns": {"x": {"path": "stem"}}}), "new", spark)
    with pytest.raises(TypeError, match="SparkSession"):
        evtok.spark.build(BANK, tmp_path / "new", "local[2]")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_missing_column_is_named_and_nothing_is_left(spark, tmp_path):
    source = {"data": spark.sql(EVENTS).drop("unused"), "time": "at", "categorical": ["shopp"]}
    with pytest.raises(evtok.SpecError, match="no column 'shopp'; did you mean 'shop'"):
        evtok.spark.build(spec_of(source, entity="user"), tmp_path / "out", spark)
    assert list(tmp_path.iterdir()) == []


def test_the_benchmarks_peer_agrees(spark, tmp_path):
    data = payments.generate(tmp_path, 20_000)
    own = {name: value for name, value in spark_kvt.SETTINGS.items() if ".sql." in name}
    before = {name: spark.conf.get(name) for name in own}
    try:
        for name, value in own.items():
            spark.conf.set(name, value)
        spark_kvt.build(spark, data, tmp_path / "sql", 20_000)
    finally:
        for name, value in before.items():
            spark.conf.set(name, value)
    evtok.build(payments.spec_for(data, 20_000), tmp_path / "evtok")
    check_agreement(tmp_path / "evtok", tmp_path / "sql", same_sample=True)


def test_an_executor_is_killed_in_each_round(spark, orders, tmp_path):
    """With few tasks, since each death costs the start of a JVM."""
    spec = stream_spec(tmp_path)
    with killing(orders, "executor", tmp_path) as deaths:
        found = result_of(evtok.spark.build, spec, tmp_path / "out", spark, tasks=3)
    assert rounds_in(deaths) == ["read", "fit", "merge", "encode"]
    assert found == result_of(evtok.build, spec, tmp_path / "local")
