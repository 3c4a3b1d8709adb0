"""The case that asks the grammar for the next tokens of many sequences, step by step."""

import sys
import time
from pathlib import Path

import numpy as np

import evtok
from bench import records
from bench.measure import BenchError, Job, Settings, measure
from bench.report import Report, Target

SEQUENCES, PROMPT, STEPS = 256, 512, 512
MOST_ROWS = 1_000_000
OPTIONS = {"factored": {}, "fused": {"num_seq": "fused"}}


def seconds_of_steps(folder: Path) -> float:
    """The CPU time of allowed_next() along built sequences, all of which it must allow."""
    dataset = evtok.open(folder)
    tokenizer, length = dataset.tokenizer, PROMPT + STEPS
    windows = dataset.batches(batch_size=SEQUENCES, max_length=2 * length, window="sliding")
    rows = [ids[:length] for batch in windows for ids in batch["input_ids"] if len(ids) >= length]
    whole = [ids for ids in rows if ids[-1] != tokenizer.pad_id]
    if not whole:
        raise BenchError(f"no history has {length} tokens")
    matrix = np.resize(whole[:SEQUENCES], (SEQUENCES, length))
    tokenizer.allowed_next(matrix[:, : PROMPT - 1])
    masks = (tokenizer.allowed_next(matrix[:, :at]) for at in range(PROMPT, length))
    start = time.process_time()
    for mask, column in zip(masks, matrix.T[PROMPT:], strict=True):
        if not mask[np.arange(SEQUENCES), column].all():
            raise BenchError("a built token is not allowed")
    return time.process_time() - start


def speed(settings: Settings) -> Report:
    """allowed_next() for 256 sequences, from their 512th token to their 1,024th."""
    data = records.generate(settings.cache, min(settings.events, MOST_ROWS))
    source = {"path": data, "time": "time", "long": records.PARTS}
    jobs = []
    for name, options in OPTIONS.items():
        tokens = {
            "gap_edges": ["5min", "1h", "1d", "1w"],
            "text_mode_default": "concept",
            **options,
        }
        spec = {"scheme": "stream", "entity": "id", "sources": [source], "tokenizer": tokens}
        folder = settings.scratch / name
        size = evtok.build(spec, folder).tokenizer.sizes["input_ids"]
        argv: list[str | Path] = [sys.executable, "-m", "bench.generation_cases", folder]
        jobs.append(Job(f"{name}, {size:,} tokens", argv, folder / "none", times_itself=True))
    runs = measure(jobs, settings.runs)
    targets = [
        Target(f"ms a step, {run.label}", 1000 * run.seconds / STEPS, 1, at_most=True)
        for run in runs
    ]
    return Report(f"{STEPS} steps of {SEQUENCES} sequences, in CPU time", runs, targets)


if __name__ == "__main__":
    print(seconds_of_steps(Path(sys.argv[1])))
