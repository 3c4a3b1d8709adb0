"""One fastpragma program, run with the release or with the drop-in.

Run as `python -m bench.fastpragma_peer MODULE [DATA OUT]`. It prints its seconds, imports left
out. Without DATA it only imports, which shows how much memory that takes.
"""

import importlib
import sys
import time
from types import ModuleType

import polars as pl

from bench.payments import CATEGORIES, ENTITY, NUMERIC, SIGNED, TIME

EVAL_TIME = "2025-01-01"  # After the last payment.


def build(module: ModuleType, data: str, out: str) -> None:
    source = module.DataSource(
        pl.scan_parquet(data),
        cats=list(CATEGORIES),
        conts=[SIGNED, NUMERIC],
        signed_conts=[SIGNED],
        time_col=TIME,
        entity_col=ENTITY,
        name="payments",
    )
    module.PRAGMADataset(events=[source], entity_col=ENTITY, out_path=out).write_kv(EVAL_TIME)


if __name__ == "__main__":
    imported = importlib.import_module(sys.argv[1])
    started = time.perf_counter()
    if len(sys.argv) > 2:
        build(imported, sys.argv[2], sys.argv[3])
    print(f"\n{time.perf_counter() - started}")
