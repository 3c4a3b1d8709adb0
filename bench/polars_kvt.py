"""The peer: a tuned Polars pipeline that gives evtok's kvt rows for the payments workload.

It is told what evtok has to find out: the events are in time order, and no cell is missing
or a control token, and no cut is beyond the reach of two entities. It need not hash ids, order
rows, count cells, take checksums or sync files.

These other ways were tried, and were slower or no faster:

- reading: the in-memory engine, and dictionaries from pyarrow's reader;
- counting and sorting: `value_counts` and `Series.sort`;
- buckets: `cut`, and NumPy's `searchsorted`;
- grouping: the streaming engine, `concat_list`, a list for each field, 16-bit ids, a stable sort
  by entity, and grouping row numbers to gather by shard;
- constant lists: `repeat_by`, `int_ranges` with a remainder, and a join on the length;
- writing: pyarrow's writer, statistics, the default zstd level, and smaller shards.

Run as `python -m bench.polars_kvt DATA OUT SAMPLE_SIZE FORMAT`, with Parquet or CSV for DATA and
`parquet` or `arrow` for FORMAT. It prints its seconds, imports left out.
"""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import numpy.ma  # Polars would import it while the clock runs.
import polars as pl
from numpy.typing import NDArray

from bench.payments import CATEGORIES, ENTITY, NUMERIC, SIGNED, TIME

BUCKETS = 100
UNK = 2
FIRST_ROWS = 50_000
SIGN = f"{SIGNED}_sign"
SIGNS = ["negative", "positive", "unknown", "zero"]
CONTROL_KEYS = ["[PAD]", "[MASK]", "[UNK]", "[USR]", "[EVT]"]
KEYS = sorted([*CATEGORIES, SIGNED, SIGN, NUMERIC])
UTC_TIME = pl.Datetime("us", "UTC")
SHARD_ENTITIES = 5_000


def read_csv(path: Path) -> pl.DataFrame:
    schema = {
        ENTITY: pl.Int64(),
        TIME: pl.Datetime("us"),
        **dict.fromkeys(CATEGORIES, pl.Categorical()),
        **dict.fromkeys([SIGNED, NUMERIC], pl.Float64()),
    }
    return pl.scan_csv(path, schema=schema, quote_char=None).collect(engine="streaming")


def read(path: Path) -> pl.DataFrame:
    if path.suffix == ".csv":
        return read_csv(path)
    categories = pl.col(list(CATEGORIES)).cast(pl.Categorical)
    return pl.scan_parquet(path).with_columns(categories).collect(engine="streaming")


def mark_shared(shared: NDArray[np.bool_], codes: NDArray[Any], entities: NDArray[Any]) -> None:
    """Mark the codes that two entities have, which is the default privacy floor."""
    owners = np.empty(len(shared), entities.dtype)
    owners[codes] = entities
    shared[codes[owners[codes] != entities]] = True


def fit_categories(events: pl.DataFrame) -> tuple[list[str], pl.Series]:
    """The sorted strings, and a table from the code of a Categorical to its value id."""
    strings, entities = pl.Categories().to_series(), events[ENTITY].to_numpy()
    frequent = np.zeros(len(strings), dtype=bool)
    for name in CATEGORIES:
        codes = events[name].to_physical().to_numpy()
        # The first rows settle the common values, and only the others need a closer look.
        mark_shared(frequent, codes[:FIRST_ROWS], entities[:FIRST_ROWS])
        unsettled = np.flatnonzero(~frequent.take(codes))
        mark_shared(frequent, codes[unsettled], entities[unsettled])
    retained = pl.concat([strings.filter(frequent), pl.Series(SIGNS)]).unique().sort()
    ids = retained.search_sorted(strings).to_numpy() + UNK + 1
    return retained.to_list(), pl.Series(np.where(frequent, ids, UNK), dtype=pl.Int32)


def fit_cuts(numbers: pl.Series, sample_size: int, signed: bool) -> list[float]:
    sample = numbers.gather_every(-(-len(numbers) // sample_size)).to_numpy()
    sample = np.sort((np.abs(sample) if signed else sample)[sample != 0])
    place = (len(sample) - 1) * (np.arange(1, BUCKETS) * (100 / BUCKETS) / 100)
    below = place.astype(np.int64)
    a, b, t = sample[below], sample[np.minimum(below + 1, len(sample) - 1)], place - below
    return [float(cut) for cut in np.where(t < 0.5, a + (b - a) * t, b - (b - a) * (1 - t))]


def bucket_ids(number: pl.Expr, cuts: list[float], first_bucket: int) -> pl.Expr:
    above = pl.lit(pl.Series(cuts)).search_sorted(number, side="left").cast(pl.Int32)
    return pl.when(number == 0).then(first_bucket).otherwise(above + (first_bucket + 1))


def sign_ids(number: pl.Expr, values: list[str]) -> pl.Expr:
    negative, positive, zero = (
        pl.lit(values.index(label), pl.Int32) for label in ("negative", "positive", "zero")
    )
    return pl.when(number < 0).then(negative).when(number > 0).then(positive).otherwise(zero)


def group(events: pl.DataFrame, value_ids: dict[str, pl.Expr]) -> pl.DataFrame:
    return (
        events.lazy()
        .select(
            entity_id=ENTITY,
            times=pl.col(TIME).to_physical().cast(UTC_TIME),
            val_ids=pl.concat_arr([value_ids[key].alias(key) for key in KEYS]),
        )
        .group_by("entity_id")
        .agg("times", pl.col("val_ids").explode(), length=pl.len().cast(pl.Int64))
        .collect(engine="in-memory")
    )


def write_shard(histories: pl.DataFrame, path: Path) -> None:
    longest = int(histories["length"].to_numpy().max())
    key_ids = np.tile(np.arange(len(KEYS), dtype=np.int32) + len(CONTROL_KEYS), longest)
    zeros = np.zeros(longest, dtype=np.int32)
    length = pl.col("length")
    tokens = length * len(KEYS)
    no_ids = pl.lit([], pl.List(pl.Int32))
    rows = histories.select(
        "entity_id",
        "length",
        n_tokens=tokens,
        times="times",
        sources=pl.lit(pl.Series(zeros)).implode().list.head(length),
        event_offsets=pl.int_ranges(0, tokens + 1, len(KEYS), dtype=pl.Int32),
        key_ids=pl.lit(pl.Series(key_ids)).implode().list.head(tokens),
        val_ids="val_ids",
        val_pos=pl.col("val_ids") * 0,
        profile_key_ids=no_ids,
        profile_val_ids=no_ids,
        profile_val_pos=no_ids,
        profile_times=pl.lit([], pl.List(UTC_TIME)),
    )
    if path.suffix == ".arrow":
        rows.write_ipc(path, compression="uncompressed")
    else:
        rows.write_parquet(path, compression="zstd", compression_level=1, statistics=False)


def write_shards(histories: pl.DataFrame, folder: Path, output_format: str) -> None:
    folder.mkdir(parents=True)
    shards = list(histories.iter_slices(SHARD_ENTITIES))
    paths = [folder / f"part-{i:05}.{output_format}" for i in range(len(shards))]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        list(pool.map(write_shard, shards, paths))


def build(data: Path, out: Path, sample_size: int, output_format: str = "parquet") -> None:
    events = read(data)
    with ThreadPoolExecutor() as pool:
        fits = {
            name: pool.submit(fit_cuts, events[name], sample_size, name == SIGNED)
            for name in (SIGNED, NUMERIC)
        }
        categories, lookup = fit_categories(events)
        cuts = {name: fit.result() for name, fit in fits.items()}
    first_bucket = UNK + 1 + len(categories)
    values = CONTROL_KEYS[: UNK + 1] + categories + [f"<bucket_{k}>" for k in range(BUCKETS + 1)]

    value_ids = {name: pl.lit(lookup).gather(pl.col(name).to_physical()) for name in CATEGORIES}
    value_ids[SIGNED] = bucket_ids(pl.col(SIGNED).abs(), cuts[SIGNED], first_bucket)
    value_ids[SIGN] = sign_ids(pl.col(SIGNED), values)
    value_ids[NUMERIC] = bucket_ids(pl.col(NUMERIC), cuts[NUMERIC], first_bucket)
    histories = group(events, value_ids)
    del events

    write_shards(histories, out / "data" / "train", output_format)
    tokenizer = {
        "key_vocab": {key: i for i, key in enumerate(CONTROL_KEYS + KEYS)},
        "val_vocab": {value: i for i, value in enumerate(values)},
        "num_bounds": cuts,
    }
    (out / "tokenizer.json").write_text(json.dumps(tokenizer))


if __name__ == "__main__":
    started = time.perf_counter()
    build(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
    print(time.perf_counter() - started)
