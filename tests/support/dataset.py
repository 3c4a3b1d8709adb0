"""Reading a dataset with pyarrow, by docs/reference/formats.md alone."""

import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

INPUTS = re.compile(rb'"inputs": \[.*?\]', re.DOTALL)


def content_of(path):
    """A manifest's digests of the inputs are left out, so that equal rows in other files agree."""
    data = path.read_bytes()
    return INPUTS.sub(b"", data, count=1) if path.name == "manifest.json" else data


def snapshot(folder):
    """A digest of every file below the folder, by its relative path."""
    return {
        str(path.relative_to(folder)): xxhash.xxh3_128_hexdigest(content_of(path))
        for path in folder.rglob("*")
        if path.is_file()
    }


def read_shard(path):
    if path.suffix == ".arrow":
        return pa.ipc.open_file(path).read_all()
    return pq.ParquetFile(path).read()


def stored_rows(folder):
    """The rows of a dataset of any scheme."""
    shards = sorted(folder.glob("**/*.parquet"))
    return [row for path in shards for row in read_shard(path).to_pylist()]


def plain_rows(table):
    """Rows as the model spells them: ids as text and times as microseconds."""
    columns = {name: table[name] for name in table.column_names}
    columns["entity_id"] = columns["entity_id"].cast(pa.string())
    for name in ("times", "profile_times"):
        columns[name] = columns[name].cast(pa.list_(pa.int64()))
    return pa.table(columns).to_pylist()


def by_id(vocabulary):
    assert list(vocabulary.values()) == list(range(len(vocabulary)))
    return list(vocabulary)


def plain_tokenizer(stored):
    """A kvt tokenizer as the model spells it."""
    return {
        "keys": by_id(stored["key_vocab"]),
        "values": by_id(stored["val_vocab"]),
        "first_bucket": stored["val_vocab"]["<bucket_0>"],
        "buckets": stored["num_buckets"],
        "cuts": stored["num_bounds"],
        "cuts_by": stored.get("num_bounds_by", {}),
        "low_cardinality": stored["lowcard_text_keys"],
        "moved": stored.get("moved_to_end_of_day"),
    }


class Dataset:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_bytes())
        self.stored_tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        self.tokenizer = plain_tokenizer(self.stored_tokenizer)

    def shards(self, split="*"):
        return sorted(self.folder.glob(f"data/{split}/part-*"))

    def rows(self, split="*"):
        return [row for path in self.shards(split) for row in plain_rows(read_shard(path))]

    def row(self, entity):
        (row,) = [row for row in self.rows() if row["entity_id"] == str(entity)]
        return row

    def spell(self, key_ids, val_ids):
        keys, values = self.tokenizer["keys"], self.tokenizer["values"]
        return [(keys[k], values[v]) for k, v in zip(key_ids, val_ids, strict=True)]

    def values(self, key, entity=1):
        """What the entity's events hold under one key, as the vocabulary spells it."""
        row = self.row(entity)
        return [value for name, value in self.spell(row["key_ids"], row["val_ids"]) if name == key]

    def profile(self, entity):
        row = self.row(entity)
        return self.spell(row["profile_key_ids"], row["profile_val_ids"])

    def categories(self):
        """The values between the control tokens and the buckets."""
        return self.tokenizer["values"][3 : self.tokenizer["first_bucket"]]

    def account(self, source):
        (account,) = [entry for entry in self.manifest["sources"] if entry["name"] == source]
        return account

    def tally(self, key, split="train"):
        tally = self.manifest["splits"][split]["fields"][key]
        return tally["cells"], tally["missing"], tally["unknown"]
