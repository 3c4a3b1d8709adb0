"""The peer for serving: tuned Polars that gives evtok's row for one history of payments.

Everything that depends only on the tokenizer is made once, before the clock starts. It is told
what evtok has to find out: there is one entity, its events are in time order, and no cell is
missing. Calls on each Series in place of one `select`, `replace_strict`, and a lazy query without
optimizations were tried, and were slower or no faster.

Run as `python -m bench.polars_serve TOKENIZER HISTORY CALLS`. It prints each column of the row
on a line, then the seconds of all calls.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl

from bench.payments import CATEGORIES, ENTITY, NUMERIC, SIGNED, TIME
from bench.polars_kvt import CONTROL_KEYS, KEYS, SIGN, UNK, UTC_TIME, bucket_ids, sign_ids

LONGEST = 1000


class Server:
    def __init__(self, path: Path) -> None:
        tokenizer = json.loads(path.read_text())
        values = sorted(tokenizer["val_vocab"], key=tokenizer["val_vocab"].get)
        first_bucket, cuts = values.index("<bucket_0>"), tokenizer["num_bounds"]
        # An Enum keeps its hash table; replace_strict and a join would build one in every call.
        vocabulary = pl.Enum(values)
        ids = {
            name: pl.col(name)
            .cast(vocabulary, strict=False)
            .to_physical()
            .fill_null(UNK)
            .cast(pl.Int32)
            for name in CATEGORIES
        }
        ids[SIGNED] = bucket_ids(pl.col(SIGNED).abs(), cuts[SIGNED], first_bucket)
        ids[SIGN] = sign_ids(pl.col(SIGNED), values)
        ids[NUMERIC] = bucket_ids(pl.col(NUMERIC), cuts[NUMERIC], first_bucket)
        self.value_ids = pl.concat_arr([ids[key].alias(key) for key in KEYS]).explode()

        key_ids = np.arange(len(KEYS), dtype=np.int32) + len(CONTROL_KEYS)
        self.key_ids = pl.Series(np.tile(key_ids, LONGEST))
        self.zeros = pl.Series(np.zeros(LONGEST * len(KEYS), dtype=np.int32))
        self.offsets = pl.Series(np.arange(LONGEST + 1, dtype=np.int32) * len(KEYS))
        self.no_times = pl.Series(dtype=UTC_TIME)

    def encode(self, history: pl.DataFrame) -> dict[str, pl.Series | int]:
        """The row's columns, which it is spared wrapping in lists and in a frame."""
        length = len(history)
        tokens = length * len(KEYS)
        no_ids = self.zeros.head(0)
        return {
            "entity_id": history[ENTITY][0],
            "length": length,
            "n_tokens": tokens,
            "times": history[TIME],
            "sources": self.zeros.head(length),
            "event_offsets": self.offsets.head(length + 1),
            "key_ids": self.key_ids.head(tokens),
            "val_ids": history.select(self.value_ids).to_series(),
            "val_pos": self.zeros.head(tokens),
            "profile_key_ids": no_ids,
            "profile_val_ids": no_ids,
            "profile_val_pos": no_ids,
            "profile_times": self.no_times,
        }


def main(tokenizer: Path, history_file: Path, calls: int) -> None:
    server = Server(tokenizer)
    history = pl.read_parquet(history_file)
    for name, column in server.encode(history).items():
        print(name, *([column] if isinstance(column, int) else column.to_physical()))
    started = time.perf_counter()
    for _ in range(calls):
        server.encode(history)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
