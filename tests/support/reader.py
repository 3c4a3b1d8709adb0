"""A reader of format versions 1 and 2, written from docs/reference/formats.md. It uses nothing of
evtok's.
"""

import base64
import json
import re
import struct
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise

import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh64_intdigest as xxh64

PACKING = {"int32": "i", "int64": "q", "uint64": "Q", "float": "f", "double": "d"}


class Damaged(Exception):
    pass


def expect(found, stated, what):
    if found != stated:
        raise Damaged(f"{what}: found {found}, but the manifest has {stated}")


def mix(x):
    x = (x + 0x9E3779B97F4A7C15) % 2**64
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
    return x ^ x >> 31


def hash_of(entity):
    text = str(entity)
    if re.fullmatch(r"0|-?[1-9][0-9]*", text) and -(2**63) <= int(text) < 2**63:
        return mix(int(text) % 2**64)
    return xxh64(text.encode())


def without_timestamps(table):
    """With each time as its int64."""
    fields = [
        field.with_type(pa.list_(pa.int64()))
        if getattr(field.type, "value_type", None) == pa.timestamp("us", "UTC")
        else field
        for field in table.schema
    ]
    return table.cast(pa.schema(fields))


def group_checksum(table):
    checksum = 0
    for column in table.columns:
        cells, kind = column.to_pylist(), column.type
        if kind == pa.string():
            cells = [cell.encode() for cell in cells]
        if kind == pa.string() or pa.types.is_list(kind):
            offsets = accumulate(map(len, cells), initial=0)
            checksum = xxh64(struct.pack(f"<{len(cells) + 1}i", *offsets), checksum)
            cells = [entry for cell in cells for entry in cell]
        code = "B" if kind == pa.string() else PACKING[str(getattr(kind, "value_type", kind))]
        checksum = xxh64(struct.pack(f"<{len(cells)}{code}", *cells), checksum)
    return checksum


def file_digest(path):
    """As `inputs` has it, for a file on a disk with no cells from its path."""
    if path.stat().st_size <= 2**20:
        return f"{xxh64(path.read_bytes()):016x}"
    digest = 0
    with path.open("rb") as file:
        while span := file.read(2**23):
            digest = xxh64(struct.pack("<Q", xxh64(span)), digest)
    return f"{digest:016x}"


def table_rule(rows):
    """A tokenizer's `split_rule` for a table of splits, which is pairs of an id and a split."""

    def digest(ids):
        return f"{sum(mix(hash_of(id)) + hash_of(id) for id in ids) % 2**64:016x}"

    ids, train_ids = [id for id, _ in rows], [id for id, split in rows if split == "train"]
    return {"by": "table", "rows": len(rows), "ids": digest(ids), "train_ids": digest(train_ids)}


def microseconds(time, otherwise):
    if time is None:
        return otherwise
    since = datetime.fromisoformat(time) - datetime(1970, 1, 1, tzinfo=UTC)
    return since // timedelta(microseconds=1)


def by_id(vocabulary):
    return {number: spelling for spelling, number in vocabulary.items()}


class Reader:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "manifest.json").read_bytes())
        self.tokenizer = json.loads(self.read("tokenizer.json"))
        for file, name in (self.manifest, "evtok-dataset"), (self.tokenizer, "evtok-tokenizer"):
            expect((name, True), (file["format"], file["format_version"] in (1, 2)), "the format")
        self.id_column = self.manifest.get("entity_column", "entity_id")
        splits = self.manifest["splits"].items()
        self.periods = {name: split["period"] for name, split in splits if "period" in split}

    def read(self, path):
        """While a commit in an object store is unfinished, a file may still be in its stage."""
        staged = self.folder / ".evtok-stage" / self.manifest.get("commit", "") / path
        in_stage = "commit" in self.manifest and staged.exists()
        return (staged if in_stage else self.folder / path).read_bytes()

    def read_group(self, shard, number):
        path = self.folder / shard["path"]
        if self.manifest["file_format"] == "arrow":
            table = pa.Table.from_batches([pa.ipc.open_file(path).get_batch(number)])
        else:
            table = pq.ParquetFile(path).read_row_group(number)
        return without_timestamps(table)

    def groups(self):
        for shard in self.manifest["shards"]:
            for number, group in enumerate(shard["row_groups"]):
                yield shard, group, self.read_group(shard, number)

    def code_of(self, entity, view, run):
        if "chunk" in self.manifest["views"][view]:
            return int(entity.removeprefix("chunk-"))
        wanted = self.manifest["views"][view]["kind"], entity
        lines = self.read(f"metadata/runs/{run}/entity_lookup.jsonl")
        entries = map(json.loads, lines.splitlines())
        return next((one["code"] for one in entries if (one["kind"], one["value"]) == wanted), -1)

    def find(self, entity, view="data", run=None, split=None):
        """The entity's split and its rows, which in the history layout are one; or else None.

        Under splits in time an entity is in several, so give the `split`.
        """
        key = hash_of(entity) if run is None else self.code_of(entity, view, run)
        for shard in self.manifest["shards"]:
            if (shard["view"], shard.get("run")) != (view, run) or split not in (
                None,
                shard["split"],
            ):
                continue
            for number, group in enumerate(shard["row_groups"]):
                first, last = extent(group)
                rows = self.read_group(shard, number).to_pylist() if first <= key <= last else []
                if rows := [row for row in rows if str(row[self.id_column]) == str(entity)]:
                    return shard["split"], rows
        return None

    def histories(self, table):
        """For each history of a row group: what it is ordered by, its events and its tokens."""
        rows = table.to_pylist()
        if "views" in self.manifest:
            return [(place_in_run(row), row["length"], row["length"]) for row in rows]
        if self.manifest["layout"] == "history":
            return [(hash_of(row["entity_id"]), row["length"], row["n_tokens"]) for row in rows]
        events = {}
        for row in rows:
            events.setdefault(row[self.id_column], []).append(row["event_idx"])
        return [(hash_of(id), len(set(each) - {-1}), len(each)) for id, each in events.items()]

    def check(self):
        """Raise unless each checksum, count and range, and the order of rows, is as stated."""
        keys = {}
        for shard, group, table in self.groups():
            if "end" not in group:
                expect(f"{group_checksum(table):016x}", group["checksum"], "a row group's checksum")
            order, events, tokens = zip(*self.histories(table), strict=True)
            stated = group["entities"], group["events"], group["tokens"]
            expect((len(order), sum(events), sum(tokens)), stated, "a row group's counts")
            first, last = extent(group)
            expect(first <= order[0] <= order[-1] <= last, True, "a row group's range")
            if "event_peak" in group and "event_offsets" in table.schema.names:
                self.check_peak(group, table)
            if until := self.periods.get(shard["split"], {}).get("until"):
                latest = max(time for times in table["times"].to_pylist() for time in times)
                expect(latest <= microseconds(until, None), True, "a split's end")
            keys.setdefault((shard["view"], shard["split"], shard.get("run")), []).extend(order)
        if any(a > b for order in keys.values() for a, b in pairwise(order)):
            raise Damaged("rows are out of order")

        for source in self.manifest["sources"]:
            rows = source["rows_kept"] + sum(source.get("left_out", {}).values())
            expect(rows, source["rows_read"], "a source's rows")

        tokenizer = {"path": "tokenizer.json", "checksum": self.manifest["tokenizer_checksum"]}
        for file in tokenizer, *self.manifest["shards"], *self.manifest.get("metadata", []):
            data = self.read(file["path"])
            if "footer_checksum" in file:
                ends = [0, *(group["end"] for group in file["row_groups"]), len(data)]
                stated = [*(one["checksum"] for one in file["row_groups"]), file["footer_checksum"]]
            else:
                ends, stated = [0, len(data)], [file["checksum"]]
            expect([f"{xxh64(data[a:b]):016x}" for a, b in pairwise(ends)], stated, file["path"])
            expect(len(data), file.get("bytes", len(data)), file["path"])
        expect(self.content_checksum(), self.manifest["checksum"], "the dataset's checksum")

    def check_peak(self, group, table):
        """The first event of `stream` may be static, and then counts towards the other peak."""
        peak = max(group["event_peak"], group["profile_peak"])
        for offsets in table["event_offsets"].to_pylist():
            expect(all(b - a <= peak for a, b in pairwise(offsets)), True, "a row group's peaks")

    def content_checksum(self):
        def number(digits):
            return struct.pack("<Q", int(digits, 16))

        content = number(self.manifest["tokenizer_checksum"])
        for shard in self.manifest["shards"]:
            content += f"{shard['view']}\0{shard['split']}\0".encode()
            content += b"".join(number(group["checksum"]) for group in shard["row_groups"])
        for file in self.manifest.get("metadata", []):
            content += f"{file['path']}\0".encode() + number(file["checksum"])
        for period in self.periods.values():
            after = microseconds(period.get("after"), -(2**63))
            content += struct.pack("<qq", after, period.get("last", 0))
        return f"{xxh64(content):016x}"

    def spell(self, rows):
        """What names the parts of a history's events: keys, tokens outside BPE, or types."""
        if self.manifest["scheme"] == "features":
            return [by_id(self.tokenizer["event_vocab"])[id] for id in rows[0]["event_types"]]
        if self.manifest["scheme"] == "stream":
            listed = self.listed_tokens()
            return [listed[id] for id in rows[0]["input_ids"] if id in listed]
        if self.manifest["layout"] == "long":
            pairs = [(row["key_id"], row["val_pos"]) for row in rows if row["source_idx"] >= 0]
        else:
            pairs = zip(rows[0]["key_ids"], rows[0]["val_pos"], strict=True)
        keys, several = by_id(self.tokenizer["key_vocab"]), self.columns_of_several_values()
        return [keys[id] for id, position in pairs if position == 0 or keys[id] in several]

    def columns_of_several_values(self):
        sources = self.tokenizer["spec"]["sources"]
        declared = (entry for source in sources for entry in source.get("categorical", []))
        return {entry["column"] for entry in declared if isinstance(entry, dict)}

    def listed_tokens(self):
        """The tokens of `stream` by id, but for those of BPE."""
        offset, n_ranks = self.tokenizer.get("bpe_offset", 0), len(self.ranks())
        return {
            position + (n_ranks if position >= offset else 0): entry["token"]
            for position, entry in enumerate(self.tokenizer["tokens"])
        }

    def ranks(self):
        lines = map(str.split, (self.tokenizer["bpe"] or "").splitlines())
        return {int(id): base64.b64decode(token) for token, id in lines}


def extent(group):
    if "first_code" in group:
        return group["first_code"], group["last_code"]
    return int(group["first_hash"], 16), int(group["last_hash"], 16)


def place_in_run(row):
    chunk = row["entity_code"] == -1
    return int(row["entity_id"].removeprefix("chunk-")) if chunk else row["entity_code"]
