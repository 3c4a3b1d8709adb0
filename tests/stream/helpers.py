"""Small tables for the stream scheme, and reading its datasets with pyarrow alone."""

import base64
import json
import math
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import polars as pl
import pyarrow as pa

from evtok.dbtoken import DBTokenizer
from tests.support.dataset import read_shard

START = datetime(2024, 1, 2, 8)
STATIC = datetime(1900, 1, 1, tzinfo=UTC)
BIRTH = ("demographic", "birth_date")
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "time": pa.timestamp("us"),
        "class": pa.string(),
        "text_value": pa.string(),
        "numeric_value": pa.float64(),
    }
)
PARTS = {"class": "class", "text": "text_value", "number": "numeric_value"}
LONG = {"name": "events", "path": "events.parquet", "time": "time", "long": PARTS}


def row(kind, text=None, number=None, *, at=0, id=1):
    """`at` is a time, its text, None, or hours from START."""
    if isinstance(at, int | float):
        at = START + timedelta(hours=at)
    time = datetime.fromisoformat(at) if isinstance(at, str) else at
    return dict(zip(SCHEMA.names, (id, time, kind, text, number), strict=True))


def table(*rows):
    return pa.Table.from_pylist(list(rows), SCHEMA)


def frame(*rows):
    return pl.DataFrame(table(*rows))


def trained(data, **options):
    tokenizer = DBTokenizer(**options)
    tokenizer.train(data)
    return tokenizer


def spelled(tokenizer, data):
    return " ".join(tokenizer.decode(tokenizer.encode(data)[0]))


def decoded(tokenizer, data):
    return tokenizer.decode_to_dataframe(*tokenizer.encode(data), reference_time=START)


def stream_spec(*sources, **keys):
    return {"scheme": "stream", "entity": "id", "sources": list(sources or [LONG]), **keys}


def with_splits(project, **entities):
    """Write the split of each entity, and return the spec's key for that."""
    lines = [f"{id_},{split}\n" for split, ids in entities.items() for id_ in ids]
    project.write("splits.csv", "id,split\n" + "".join(lines))
    return {"splits": {"path": "splits.csv", "column": "split"}}


def build(project, spec, *flags, out="out", **contents):
    project.write_spec(spec, **contents)
    done = project.evtok.run("build", "spec.yaml", "-o", out, *flags)
    return Dataset(project.folder / out, done.stderr)


class Dataset:
    def __init__(self, folder, messages=""):
        self.folder, self.messages = folder, messages
        self.manifest = json.loads((folder / "manifest.json").read_bytes())
        self.tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        ranks = (self.tokenizer["bpe"] or "").splitlines()
        self.pieces = [base64.b64decode(line.split()[0]) for line in ranks]
        self.listed = [token["token"] for token in self.tokenizer["tokens"]]
        self.spellings = self.pieces + self.listed

    def rows(self, split="*"):
        paths = sorted(self.folder.glob(f"data/{split}/part-*"))
        return {str(r["entity_id"]): r for path in paths for r in read_shard(path).to_pylist()}

    def events(self, history):
        """For each event, its tokens with their values."""
        ids = history["input_ids"]
        values = [
            None if math.isnan(v) else v for v in history.get("values", [math.nan] * len(ids))
        ]
        tokens = [(self.spellings[id_], value) for id_, value in zip(ids, values, strict=True)]
        return [tokens[start:end] for start, end in pairwise(history["event_offsets"])]

    def text(self, entity=1):
        """The tokens between <|sos|> and <|eos|>. A run of BPE tokens is one text in quotes."""
        first, *ids, last = self.rows()[str(entity)]["input_ids"]
        assert (self.spellings[first], self.spellings[last]) == ("<|sos|>", "<|eos|>")
        tokens = (self.spellings[id_] for id_ in ids)
        words = (b'"%s"' % t if isinstance(t, bytes) else t.encode() for t in tokens)
        return b" ".join(words).replace(b'" "', b"").decode()

    def group(self, kind, text):
        (group,) = [g for g in self.tokenizer["groups"] if (g["class"], g["text"]) == (kind, text)]
        return group

    def tally(self, field, split="train"):
        tally = self.manifest["splits"][split]["fields"][field]
        return tally["cells"], tally["unknown"]
