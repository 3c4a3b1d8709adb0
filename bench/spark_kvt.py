"""The peer: a PySpark SQL job that gives evtok's kvt rows for the payments workload.

All its work is in Spark's own operators, with no Python function. One pass counts all categories,
and one takes the samples. The last joins the ids by broadcast, shuffles one narrow row for each
event, and writes. It is told that no cell is missing or a control token. It need not order the
histories, count cells, take checksums or sync files.

Run as `python -m bench.spark_kvt TOOL DATA WARM_UP_DATA OUT SAMPLE_SIZE`, with `sql` or `evtok` for
TOOL. It first builds the small data, so that the JVM has compiled its code and the Python workers
have started, and prints the seconds of the second build.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pyspark.ml.feature import Bucketizer
from pyspark.sql import functions as f

from bench import payments
from bench.payments import CATEGORIES, ENTITY, NUMERIC, SIGNED, TIME
from bench.polars_kvt import BUCKETS, CONTROL_KEYS, KEYS, SIGN, SIGNS, UNK, fit_cuts
from bench.spark_session import local_session

CORES = len(os.sched_getaffinity(0))
SETTINGS = {
    "spark.driver.memory": "8g",
    "spark.sql.shuffle.partitions": str(4 * CORES),
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.compression.codec": "zstd",
    "spark.hadoop.parquet.compression.codec.zstd.level": "1",
}


def fit_categories(events: Any) -> list[str]:
    """The sorted values that two entities have, which is the default privacy floor."""
    cells = events.unpivot(ENTITY, list(CATEGORIES), "key", "value")
    counted = cells.groupBy("key", "value").agg((f.min(ENTITY) < f.max(ENTITY)).alias("shared"))
    values = counted.where("shared").select("value").toArrow()["value"].to_pylist()
    return sorted({*values, *SIGNS})


def fit_numbers(events: Any, sample_size: int) -> dict[str, list[float]]:
    share = min(sample_size / events.count(), 1.0)
    sample = events.select(SIGNED, NUMERIC).sample(share, seed=0).toArrow()
    return {
        name: fit_cuts(pl.Series(sample[name]), len(sample), name == SIGNED)
        for name in (SIGNED, NUMERIC)
    }


def with_buckets(events: Any, name: str, cuts: list[float], first_bucket: int) -> Any:
    """Bucketizer searches in distinct splits, and puts a number that equals one above it."""
    distinct, counts = np.unique(cuts, return_counts=True)
    splits = [-np.inf, *np.nextafter(distinct, np.inf).tolist(), np.inf]
    ids = (first_bucket + 1 + np.concatenate([[0], np.cumsum(counts)])).tolist()
    found = Bucketizer(splits=splits, inputCol=name, outputCol="bucket").transform(events)
    above = f.lit(ids)[f.col("bucket").cast("int")]
    return found.withColumn(name, f.when(f.col(name) == 0, first_bucket).otherwise(above)).drop(
        "bucket"
    )


def encode(spark: Any, events: Any, values: list[str], cuts: dict[str, list[float]]) -> Any:
    first_bucket = values.index("<bucket_0>")
    ids = pl.DataFrame({"value": values}).with_row_index("id").cast({"id": pl.Int32})
    vocabulary = f.broadcast(spark.createDataFrame(ids.to_arrow()))
    negative, positive, zero = map(values.index, ("negative", "positive", "zero"))
    amount = f.col(SIGNED)
    events = events.withColumns(
        {
            "row": f.monotonically_increasing_id(),
            SIGN: f.when(amount < 0, negative).when(amount > 0, positive).otherwise(zero),
            SIGNED: f.abs(amount),
        }
    )
    for name in CATEGORIES:
        joined = events.join(vocabulary.withColumnRenamed("value", name), name, "left")
        events = joined.withColumn(name, f.coalesce("id", f.lit(UNK))).drop("id")
    for name, own in cuts.items():
        events = with_buckets(events, name, own, first_bucket)
    return events


def group(events: Any) -> Any:
    event = f.struct(
        f.col(TIME).cast("timestamp").alias("time"), "row", f.array(*KEYS).alias("ids")
    )
    histories = events.groupBy(ENTITY).agg(f.sort_array(f.collect_list(event)).alias("events"))
    length = f.size("events")
    tokens = length * len(KEYS)
    key_ids = f.lit([len(CONTROL_KEYS) + i for i in range(len(KEYS))])
    no_ids = f.array().cast("array<int>")
    columns = {
        "entity_id": f.col(ENTITY),
        "length": length.cast("long"),
        "n_tokens": tokens.cast("long"),
        "times": f.col("events.time"),
        "sources": f.array_repeat(f.lit(0), length),
        "event_offsets": f.sequence(f.lit(0), tokens, f.lit(len(KEYS))),
        "key_ids": f.flatten(f.array_repeat(key_ids, length)),
        "val_ids": f.flatten("events.ids"),
        "val_pos": f.array_repeat(f.lit(0), tokens),
        **dict.fromkeys(["profile_key_ids", "profile_val_ids", "profile_val_pos"], no_ids),
        "profile_times": f.array().cast("array<timestamp>"),
    }
    return histories.select(*(column.alias(name) for name, column in columns.items()))


def build(spark: Any, data: Path, out: Path, sample_size: int) -> None:
    events = spark.read.parquet(str(data))
    values = CONTROL_KEYS[: UNK + 1] + fit_categories(events)
    values += [f"<bucket_{k}>" for k in range(BUCKETS + 1)]
    cuts = fit_numbers(events, sample_size)
    folder = out / "data" / "train"
    group(encode(spark, events, values, cuts)).write.parquet(str(folder))
    for marker in folder.glob("[._]*"):
        marker.unlink()
    tokenizer = {
        "key_vocab": {key: i for i, key in enumerate(CONTROL_KEYS + KEYS)},
        "val_vocab": {value: i for i, value in enumerate(values)},
        "num_bounds": cuts,
    }
    (out / "tokenizer.json").write_text(json.dumps(tokenizer))


def build_with_evtok(spark: Any, data: Path, out: Path, sample_size: int) -> None:
    import evtok.spark

    evtok.spark.build(payments.spec_for(data, sample_size), out, spark)


def main(tool: str, data: Path, warm_up: Path, out: Path, sample_size: int) -> None:
    job = build if tool == "sql" else build_with_evtok
    with (
        tempfile.TemporaryDirectory(dir=out.parent) as folder,
        local_session(f"local[{CORES}]", Path(folder), SETTINGS) as spark,
    ):
        job(spark, warm_up, out, sample_size)
        shutil.rmtree(out)
        started = time.perf_counter()
        job(spark, data, out, sample_size)
        seconds = time.perf_counter() - started
    print(seconds)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), Path(sys.argv[4]), int(sys.argv[5]))
