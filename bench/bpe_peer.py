"""One timed step of one BPE tool, from a list of strings. It writes a digest of the result.

python -m bench.bpe_peer STEP KIND TOOL THREADS CORPUS MODEL OUTPUT
"""

import base64
import hashlib
import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

VOCAB_SIZE = 16384
GPT4_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+"
)


def timed(work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    start = time.perf_counter()
    result = work(*arguments, **options)
    print(time.perf_counter() - start)
    return result


def load_evtok() -> Any:
    bpe = import_module("evtok.bpe").BPE
    bpe.train([]).encode("")  # Its imports happen on first use.
    return bpe


def train(tool: str, kind: str, texts: list[str], threads: int) -> str:
    """The text of the model's file."""
    if tool == "evtok":
        return str(timed(load_evtok().train, texts, VOCAB_SIZE, kind, threads=threads).to_text())
    library = import_module(tool)
    if tool == "rustbpe":
        model = library.Tokenizer()
        timed(model.train_from_iterator, iter(texts), VOCAB_SIZE, pattern=GPT4_PATTERN)
        ranks = model.get_mergeable_ranks()
        return "".join(f"{base64.b64encode(bytes(t)).decode()} {rank}\n" for t, rank in ranks)
    model = library.Tokenizer(library.models.BPE(unk_token="[UNK]"))
    model.pre_tokenizer = library.pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = library.trainers.BpeTrainer(
        vocab_size=VOCAB_SIZE,
        min_frequency=2,
        special_tokens=["[UNK]", "[PAD]", "[MASK]"],
        initial_alphabet=library.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    timed(model.train_from_iterator, texts, trainer)
    return str(model.to_str())


def encode(tool: str, file: str, texts: list[str], threads: int) -> Iterable[list[int]]:
    if tool == "evtok":
        rows = timed(load_evtok().from_text(file).encode, texts, threads=threads)
        return (row.as_py() for row in rows)
    library = import_module(tool)
    if tool == "tokenizers":
        return (row.ids for row in timed(library.Tokenizer.from_str(file).encode_batch_fast, texts))
    ranks = {base64.b64decode(t): int(rank) for t, rank in map(str.split, file.splitlines())}
    model = library.Encoding("", pat_str=GPT4_PATTERN, mergeable_ranks=ranks, special_tokens={})
    # Its own batch call makes a task of each text, which is several times slower on short ones.
    shares = [len(texts) * part // threads for part in range(threads + 1)]

    def encode_share(part: int) -> list[list[int]]:
        return [model.encode_ordinary(text) for text in texts[shares[part] : shares[part + 1]]]

    with ThreadPoolExecutor(threads) as pool:
        parts = timed(lambda: list(pool.map(encode_share, range(threads))))
    return (row for part in parts for row in part)


def main() -> None:
    step, kind, tool, threads = sys.argv[1:5]
    corpus, model, output = map(Path, sys.argv[5:])
    os.environ["RAYON_NUM_THREADS"] = threads
    texts = corpus.read_text(encoding="utf-8").splitlines()
    output.mkdir()
    digest = hashlib.sha256()
    if step == "train":
        file = train(tool, kind, texts, int(threads))
        (output / "model").write_text(file, encoding="utf-8")
        learned = json.loads(file)["model"] if kind == "byte_level" else file
        digest.update(json.dumps(learned, sort_keys=True).encode())
    else:
        for ids in encode(tool, model.read_text(encoding="utf-8"), texts, int(threads)):
            digest.update(repr(ids).encode())
    (output / "digest").write_text(digest.hexdigest())


if __name__ == "__main__":
    main()
