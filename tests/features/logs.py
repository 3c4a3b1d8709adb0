"""Event logs for tests, and reading what was built from them without evtok."""

import json
import random
import warnings

import pyarrow.parquet as pq

import evtok

VIEWS = {"orders": "refs.order_id", "customers": "refs.customer_id", "global": {"chunk": 4096}}
SOURCE = {
    "name": "events",
    "path": "logs/*.jsonl",
    "run": "file",
    "time": "timestamp",
    "type": "type",
    "seq": "seq",
    "cause": "causation_seq",
    "references": "refs",
    "attributes": "attrs",
}
WORDS = ["A", "b", "é", "😀", 'q"\\', "line\nbreak", "\0", "true", "007", ""]
INTEGERS = [0, -1, 9007199254740993, 2**63 - 1, -(2**63), 42]
FLOATS = [0.1, -0.0, 1e-300, 1.7976931348623157e308, 2.5, 5e-324]
TIMES = [0.1234567, 0.1234568, 0.0, -3.5, 1e11, 20240101.0, 120]


def event(seq, time=None, type="e", cause=None, attrs=None, **refs):
    time = seq if time is None else time
    return {
        "seq": seq,
        "type": type,
        "timestamp": time,
        "causation_seq": cause,
        "refs": refs,
        "attrs": attrs or {},
    }


def _random_attrs(draw):
    choices = {
        "word": draw.choice(WORDS),
        "count": draw.choice(INTEGERS),
        "price": draw.choice(FLOATS),
        "flag": draw.random() < 0.5,
        "tags": draw.choices(WORDS, k=draw.choice([1, 2, 40])),
        "deep": {"er": {"n": draw.choice(INTEGERS), "xs": draw.choices(FLOATS, k=2)}},
    }
    return dict(draw.sample(list(choices.items()), draw.randrange(len(choices) + 1)))


def random_log(seed, count):
    """In no order of time or seq. Ids of different kinds collide."""
    draw = random.Random(seed)
    seqs = draw.sample(range(3 * count), count)
    events = []
    for seq in seqs:
        choices = {
            "order_id": str(draw.randrange(count // 3 + 1)),
            "customer_id": draw.randrange(5),
            "parts": [f"p{draw.randrange(4)}" for _ in range(draw.randint(1, 3))],
        }
        refs = dict(draw.sample(list(choices.items()), draw.randrange(4)))
        time = draw.choice([*TIMES, draw.uniform(0, 1e4)])
        cause = draw.choice([None, draw.choice(seqs)])
        events.append(event(seq, time, draw.choice(WORDS[:5]), cause, _random_attrs(draw), **refs))
    return events


def spec_of(source=None, **keys):
    return {"scheme": "features", "sources": [SOURCE | (source or {})], "views": VIEWS, **keys}


def write(folder, runs, spec):
    """`runs` maps names to lists of events, or of lines as they are."""
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    for run, events in runs.items():
        lines = [each if isinstance(each, str) else json.dumps(each) for each in events]
        (folder / "logs" / f"{run}.jsonl").write_text("\n".join(lines) + "\n")
    (folder / "spec.yaml").write_text(json.dumps(spec, indent=1))
    return folder / "spec.yaml"


def build(folder, runs, spec=None, out="out", **options):
    """The dataset, verified, with the texts of its warnings in `warned`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        dataset = evtok.build(write(folder, runs, spec or spec_of()), folder / out, **options)
    dataset.warned = "\n".join(str(warning.message) for warning in caught)
    dataset.verify()
    return dataset


def by_table(folder, **splits):
    lines = "".join(f"{run},{split}\n" for run, split in splits.items())
    (folder / "splits.csv").write_text("run_id,split\n" + lines)
    return {"path": "splits.csv", "column": "split"}


def rows(dataset, view, split=None):
    return [
        row for path in dataset.files(split, view=view) for row in pq.read_table(path).to_pylist()
    ]


def metadata(dataset, name):
    with open(f"{dataset.path}/metadata/{name}", encoding="utf-8") as file:
        return list(map(json.loads, file)) if name.endswith("jsonl") else json.load(file)


def restored(decoded):
    """A decoded event in the shape of the logs."""
    raw = event(decoded["seq"], decoded["timestamp"], decoded["type"], decoded["cause"])
    for name, value in (decoded["references"] | decoded["attributes"]).items():
        *way, last = name.split(".")
        place = raw
        for key in way:
            place = place.setdefault(key, {})
        place[last] = value
    return raw
