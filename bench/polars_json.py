"""Read the shop log with Polars, given the schema of the paths that evtok's spec declares."""

import sys
import time
from pathlib import Path

import polars as pl

CARRIER = pl.Struct({"name": pl.String, "days": pl.Int64})
ATTRS = pl.Struct(
    {"sku": pl.String, "qty": pl.Int64, "price": pl.Float64, "zone": pl.String, "carrier": CARRIER}
)
SCHEMA = pl.Schema(
    {
        "type": pl.String(),
        "timestamp": pl.Float64(),
        "refs": pl.Struct({"customer_id": pl.String}),
        "attrs": ATTRS,
    }
)


def read(data: Path) -> pl.DataFrame:
    return pl.read_ndjson(data, schema=SCHEMA)


if __name__ == "__main__":
    started = time.perf_counter()
    events = read(Path(sys.argv[1]))  # Kept, so that freeing it is not timed.
    print(time.perf_counter() - started)
