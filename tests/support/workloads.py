"""Inputs that are large enough to spill under the smallest memory cap."""

import numpy as np
import polars as pl
import yaml

from bench import payments
from tests.support.project import T0, profile_source, source, spec_of

SMALLEST_CAP = ["--memory", "64M"]
EVENTS = 1_500_000


def write_payments(folder):
    """The benchmark's workload: integer ids, one Parquet file, every row in the sample."""
    data = payments.generate(folder, EVENTS)
    return payments.write_spec(folder / "spec.yaml", data, sample_size=EVENTS)


def write_mixed(folder):
    """String ids, a profile, Parquet beside CSV, many ties, and every key that leaves rows out."""
    random = np.random.default_rng(1)
    entities = 20_000

    def labels(prefix, numbers):
        return prefix + pl.Series(numbers).cast(pl.String)

    def event_table(rows):
        return pl.DataFrame(
            {
                "id": labels("person-", random.integers(0, entities, rows)),
                "at": T0 + random.integers(0, 100, rows),
                "shop": labels("shop-", random.zipf(1.3, rows) % 5_000),
                "memo": labels("memo ", random.integers(0, 20, rows)),
                "amount": random.normal(0, 50, rows).round(2),
                "balance": pl.Series(random.normal(900, 300, rows)).scatter([0, 7], None),
            }
        )

    event_table(EVENTS - 300_000).write_parquet(folder / "card.parquet", row_group_size=100_000)
    event_table(300_000).write_csv(folder / "cash.csv")
    people = {
        "id": labels("person-", random.permutation(entities)),
        "age": random.integers(18, 90, entities),
        "joined": T0 + random.integers(-1000, 200, entities),
    }
    pl.DataFrame(people).write_csv(folder / "people.csv")

    roles = {"categorical": ["shop"], "text": ["memo"], "signed": ["amount"]}
    spec = spec_of(
        profile_source(numeric=["age"], milestones=["joined"]),
        source("card.parquet", name="card", numeric=["balance"], **roles),
        source("cash.csv", name="cash", **roles),
        splits={"train": 0.8, "validation": 0.1, "test": 0.1},
        until="2023-11-14T22:14:55",
        fit_until="2023-11-14T22:14:40",
        min_events=55,
        max_events=85,
        tokenizer={"sample_size": 50_000, "max_values_per_key": 3_000},
    )
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    return folder / "spec.yaml"
