"""Spark reads what evtok wrote."""

import pytest
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

import evtok
from tests.stream.helpers import BIRTH, PARTS, row, stream_spec, table
from tests.support.command import ROOT


def times_in(spark, dataset):
    # Spark 3 refuses any time before 1900 unless told otherwise, and this makes Spark 4 do so.
    reader = spark.read.option("datetimeRebaseMode", "EXCEPTION")
    rows = reader.parquet(*dataset.files("train")).selectExpr(
        "transform(times, t -> unix_micros(t))"
    )
    return sorted(each[0] for each in rows.collect())


def test_static_rows_of_stream(spark, tmp_path):
    rows = [
        row("sex", "F", at=None),
        row("lab", "hb"),
        row("sex", "M", at=None, id=2),
        row(*BIRTH, at="1900-01-01", id=2),
    ]
    spec = stream_spec(
        {"name": "events", "data": table(*rows), "time": "time", "long": PARTS, "static": True}
    )
    static = -2208988800 * 10**6
    found = times_in(spark, evtok.build(spec, tmp_path / "out"))
    assert found == [[static, static + 1], [static, 1704182400 * 10**6]]


def test_it_would_refuse_those_of_format_1(spark):
    with pytest.raises((Py4JJavaError, PySparkException), match="1900-01-01"):
        times_in(spark, evtok.open(ROOT / "tests" / "golden" / "stream"))
