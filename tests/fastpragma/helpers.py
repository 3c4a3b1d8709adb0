"""Small sources, the public data sets, and reading shards back. `module` is the drop-in or the
release."""

from pathlib import Path

import polars as pl

from evtok import fastpragma

LATE = "2100-01-01"


def events(module=fastpragma, *, uid, ts, name=None, **fields):
    """A role holds its columns, as in `cats={"kind": ["a", "b"]}`."""
    columns = {column: cells for role in fields.values() for column, cells in role.items()}
    frame = pl.LazyFrame({"uid": uid, "ts": ts, **columns})
    roles = {role: list(columns) for role, columns in fields.items()}
    roles["conts"] = [*roles.get("conts", []), *roles.get("signed_conts", [])]
    return module.DataSource(frame, entity_col="uid", time_col="ts", name=name, **roles)


def profile(module=fastpragma, *, uid, **fields):
    columns = {column: cells for role in fields.values() for column, cells in role.items()}
    roles = {role: list(columns) for role, columns in fields.items()}
    frame = pl.LazyFrame({"uid": uid, **columns})
    return module.DataSource(frame, entity_col="uid", is_profile=True, **roles)


def one_each(**fields):
    """Events of one entity, one for each cell, in order."""
    rows = len(next(iter(next(iter(fields.values())).values())))
    return events(uid=[1] * rows, ts=list(range(rows)), **fields)


def shard_files(folder):
    return sorted(Path(folder).rglob("*.parquet"))


def read_shards(folder):
    return pl.read_parquet(shard_files(folder), hive_partitioning=False)


def movielens(module, shared_data):
    folder = shared_data / "movielens-100k"
    people = ["user_id", "age", "gender", "occupation", "zip_code"]
    ratings = ["user_id", "movie_id", "rating", "timestamp"]
    return (
        module.DataSource(
            pl.scan_csv(
                folder / "u.user",
                separator="|",
                has_header=False,
                new_columns=people,
                infer_schema_length=None,
            ),
            cats=["gender", "occupation"],
            conts=["age"],
            entity_col="user_id",
            name="users",
            is_profile=True,
        ),
        module.DataSource(
            pl.scan_csv(folder / "u.data", separator="\t", has_header=False, new_columns=ratings),
            cats=["movie_id"],
            conts=["rating"],
            time_col="timestamp",
            entity_col="user_id",
            name="ratings",
        ),
    )
