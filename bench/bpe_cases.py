"""The case that trains and applies BPE beside tokenizers, rustbpe and tiktoken."""

import itertools
import os
import random
from pathlib import Path

from bench.measure import ROOT, BenchError, Job, Settings, measure, run_once
from bench.report import Report, Target

PYTHON = ROOT / ".venv-parity" / "bin" / "python"
EVENTS_PER_TEXT = 20
ALPHABETS = [
    *["eeeetttaaaooiinnsshrdlcumwfgypbvk"] * 5,
    "ETAOINSHRDLCUM",
    "0123456789",
    "оеаинтсрвлкмдпуяжщ",
    "的一是不了人我在有他这中大来上国",
    "😀🎉👍🍕",
]
CONTESTS = [
    ("train", "byte_level", "tokenizers"),
    ("train", "tiktoken", "rustbpe"),
    ("encode", "byte_level", "tokenizers"),
    ("encode", "tiktoken", "tiktoken"),
]


def write_corpus(path: Path, count: int) -> None:
    """A text on each line, of words in several scripts whose frequencies follow Zipf's law."""
    draw = random.Random(0)
    words = [
        "".join(draw.choices(draw.choice(ALPHABETS), k=draw.randint(2, 10))) for _ in range(count)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, count + 1)))
    with path.open("w", encoding="utf-8") as file:
        for _ in range(count):
            text = " ".join(draw.choices(words, cum_weights=weights, k=draw.randint(2, 20)))
            print(text + draw.choice(["", ".", "!", "'s"]), file=file)


def job_for(settings: Settings, step: str, kind: str, tool: str, threads: int) -> Job:
    output = settings.scratch / f"{step}-{kind}-{tool}"
    model = settings.scratch / f"train-{kind}-evtok" / "model"
    argv: list[str | Path] = [PYTHON, "-m", "bench.bpe_peer", step, kind, tool, str(threads)]
    argv += [settings.scratch / "corpus", model, output]
    return Job(f"{step} {kind}, {tool}", argv, output, times_itself=True)


def speed(settings: Settings) -> Report:
    """BPE beside tokenizers, rustbpe and tiktoken."""
    if not PYTHON.is_file():
        raise BenchError("the references are not installed; run scripts/parity --setup")
    count, threads = max(settings.events // EVENTS_PER_TEXT, 1), os.cpu_count() or 1
    write_corpus(settings.scratch / "corpus", count)

    measurements, targets = [], []
    for step, kind, peer in CONTESTS:
        jobs = [job_for(settings, step, kind, tool, threads) for tool in ("evtok", peer)]
        for job in jobs:
            run_once(job)
        if len({(job.output / "digest").read_text() for job in jobs}) > 1:
            raise BenchError(f"the results of '{jobs[0].label}' and '{jobs[1].label}' differ")
        ours, theirs = measure(jobs, settings.runs)
        measurements += [ours, theirs]
        label = f"{step}, times as fast as {peer}"
        targets.append(Target(label, theirs.seconds / ours.seconds, 1, at_most=False))
    title = f"BPE on {count:,} texts with {threads} threads; the outputs agree"
    return Report(title, measurements, targets)
