"""One dbtoken program, run with the release or with the drop-in.

Run as `python -m bench.dbtoken_peer MODULE TEXT_MODE DATA OUT`. It prints the seconds of training
and encoding, and leaves a digest of the tokens' spellings in OUT.
"""

import hashlib
import importlib
import sys
import time
from pathlib import Path

import polars as pl


def main(module: str, text_mode: str, data: str, out: str) -> None:
    tokenizer = importlib.import_module(module).DBTokenizer(text_mode_default=text_mode)
    frame = pl.read_parquet(data)
    started = time.perf_counter()
    tokenizer.train(frame)
    ids, _ = tokenizer.encode(frame)
    seconds = time.perf_counter() - started

    spellings = {id_: tokenizer.decode_token(id_).encode() for id_ in set(ids)}
    digest = hashlib.sha256(b"\0".join(map(spellings.__getitem__, ids)))
    Path(out).mkdir()
    Path(out, "digest").write_text(digest.hexdigest())
    print(f"\n{seconds}")


if __name__ == "__main__":
    main(*sys.argv[1:])
