"""The case that tokenizes a real MEDS dataset, repeated to any size, beside cocoa-tokenizer."""

import json
from pathlib import Path

import polars as pl
import yaml

from bench.fastpragma_cases import PYTHON, install_references
from bench.measure import BenchError, Job, Settings, measure
from bench.report import Report, Target

BIRTH = "MEDS_BIRTH"
# cocoa's own intervals, but for its last two, which are in months of 30.4 days.
EDGES = ["5min", "15min", "1h", "2h", "6h", "12h", "1d", "3d", "1w", "2w", "1mo", "3mo", "6mo"]
OPTIONS = {
    "fuse_class_to_concept": True,
    "num_seq": "fused",
    "min_freq": 1,
    "gap_edges": EDGES,
}


def repeat(root: Path, cache: Path, rows: int) -> Path:
    """A folder with that many of the dataset's rows, each copy under new ids, and their splits."""
    folder = cache / f"{root.name}-{rows}"
    if (folder / "subject_splits.parquet").exists():
        return folder
    columns = ["subject_id", "time", "code", "numeric_value"]
    shards = sorted(root.glob("data/**/*.parquet"))
    events = pl.concat([pl.read_parquet(path, columns=columns) for path in shards])
    splits = pl.read_parquet(root / "metadata" / "subject_splits.parquet")
    step = splits.select(pl.col("subject_id").max()).item() + 1

    def copies(table: pl.DataFrame) -> pl.DataFrame:
        numbers = range(-(-rows // len(events)))
        return pl.concat([table.with_columns(pl.col("subject_id") + n * step) for n in numbers])

    folder.mkdir(exist_ok=True)
    # cocoa needs the column of words. It makes a token of each, where evtok would train BPE.
    no_words = pl.lit(None, pl.String).alias("text_value")
    copies(events).head(rows).with_columns(no_words).write_parquet(folder / "meds.parquet")
    copies(splits).write_parquet(folder / "subject_splits.parquet")
    return folder


def write_spec(path: Path, data: Path, classes: list[str]) -> Path:
    spec = {
        "scheme": "stream",
        "sources": [{"path": str(data / "meds.parquet"), "format": "meds"}],
        "splits": {"path": str(data / "subject_splits.parquet")},
        "tokenizer": OPTIONS | {"tie_order": {"classes": classes, "codes": True}},
    }
    path.write_text(json.dumps(spec))
    return path


def classes_in_order(rows: pl.LazyFrame, column: str, classes: dict[int, str]) -> pl.DataFrame:
    """For each subject, the classes of its facts."""
    named = pl.element().replace_strict(classes, default=None).drop_nulls()
    subject = pl.nth(0).alias("subject")
    return rows.select(subject, classes=pl.col(column).list.eval(named)).sort("subject").collect()


def check_same_facts(ours: Path, theirs: Path, data: Path) -> None:
    """The bins differ. But each training subject has the same classes, in the same order."""
    tokens = json.loads((ours / "tokenizer.json").read_bytes())["tokens"]
    opening = {i: t["name"] for i, t in enumerate(tokens) if t["kind"].startswith("class")}
    found = classes_in_order(pl.scan_parquet(ours / "data" / "train"), "input_ids", opening)

    codes = set(pl.read_parquet(data / "meds.parquet", columns=["code"])["code"].unique()) - {BIRTH}
    lookup = yaml.load((theirs / "tokenizer.yaml").read_text(), yaml.CSafeLoader)["lookup"]
    opening = {
        id_: code.partition("//")[0]
        for word, id_ in lookup.items()
        if (code := word if word in codes else word.rpartition("_Q")[0]) in codes
    }
    rows = pl.scan_parquet(theirs / "tokens_times.parquet")
    training = rows.filter(pl.col("subject_id").is_in(found["subject"].implode()))
    if found.is_empty() or not found.equals(classes_in_order(training, "tokens", opening)):
        raise BenchError("the subjects' facts differ")


def beside_cocoa(settings: Settings) -> Report:
    """The dataset of --meds, repeated to --events rows, beside cocoa-tokenizer."""
    if not settings.meds:
        raise BenchError("give the folder of the MIMIC-IV demo in MEDS, with --meds")
    install_references()
    data = repeat(settings.meds, settings.cache, settings.events)
    codes = pl.scan_parquet(data / "meds.parquet").select(pl.col("code").unique()).collect()
    classes = sorted({code.partition("//")[0] for code in codes["code"]})
    spec = write_spec(settings.scratch / "spec.yaml", data, classes)
    built, peer = settings.scratch / "evtok", settings.scratch / "cocoa"
    program: list[str | Path] = [PYTHON, "-m", "bench.cocoa_peer"]
    jobs = [
        Job("evtok", [settings.evtok, "build", spec, "-o", built], built),
        Job("cocoa", [*program, data, peer, *classes], peer),
        Job("cocoa's imports", program, settings.scratch / "nothing"),
    ]
    ours, theirs, imports = runs = measure(jobs, settings.runs)
    check_same_facts(built, peer, data)
    ratio = (theirs.cpu_seconds - imports.cpu_seconds) / ours.cpu_seconds
    target = Target("times as fast, in CPU time", ratio, 10, at_most=False)
    return Report(f"{settings.events:,} MEDS rows fitted on and encoded", runs, [target])
