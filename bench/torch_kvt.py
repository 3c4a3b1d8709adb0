"""The payments' tokens in PyTorch alone: what a user would write in place of evtok's GPU path."""

import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from bench.payments import CATEGORIES, ENTITY, NUMERIC, SIGNED, TIME

UNKNOWN = 2
SIGN_BIT = -(1 << 63)


def _signed(word: int) -> int:
    return word - (1 << 64) if word >> 63 else word


def _hash_order(ids: Any) -> Any:
    """SplitMix64, with its top bit flipped so that int64s sort as the unsigned hashes would."""

    def fold(words: Any, bits: int) -> Any:
        return words ^ ((words >> bits) & ((1 << (64 - bits)) - 1))

    words = fold(ids + _signed(0x9E3779B97F4A7C15), 30) * _signed(0xBF58476D1CE4E5B9)
    return fold(fold(words, 27) * _signed(0x94D049BB133111EB), 31) ^ SIGN_BIT


class Encoder:
    """For tables with no nulls. Strings are looked up on all cores, since PyTorch has none."""

    def __init__(self, tokenizer_text: str, device: str) -> None:
        stored = json.loads(tokenizer_text)
        self.device = torch.device(device)
        self.keys, self.values = stored["key_vocab"], stored["val_vocab"]
        self.words = pa.array(sorted(self.values, key=self.values.get))  # Each is at its id.
        self.cuts = {
            name: torch.tensor(cuts, dtype=torch.float64, device=self.device)
            for name, cuts in stored["num_bounds"].items()
        }

    def _upload(self, table: pa.Table) -> dict[str, Any]:
        """Each thread pins a chunk of a column, and sends it while the next is prepared."""
        kinds = {
            ENTITY: torch.int64,
            TIME: torch.int64,
            SIGNED: torch.float64,
            NUMERIC: torch.float64,
        }
        kinds |= dict.fromkeys(CATEGORIES, torch.int32)
        columns = {
            name: torch.empty(len(table), dtype=kind, device=self.device)
            for name, kind in kinds.items()
        }

        def send(name: str, first: int, chunk: pa.Array) -> None:
            if name in CATEGORIES:
                coded = chunk.dictionary_encode()
                ids = pc.index_in(coded.dictionary, self.words).fill_null(UNKNOWN)
                chunk = ids.take(coded.indices)
            values = chunk.to_numpy()
            pinned = torch.empty(
                len(chunk), dtype=kinds[name], pin_memory=self.device.type == "cuda"
            )
            np.copyto(pinned.numpy(), values.view(np.int64) if name == TIME else values)
            columns[name][first : first + len(chunk)].copy_(pinned, non_blocking=True)

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            sent, first = [], 0
            for batch in table.to_batches():
                sent += [pool.submit(send, name, first, batch[name]) for name in kinds]
                first += len(batch)
            for each in sent:
                each.result()
        return columns

    def _buckets(self, name: str, numbers: Any) -> Any:
        ranks = torch.bucketize(numbers, self.cuts[name], out_int32=True)
        return (ranks + 1) * (numbers != 0) + self.values["<bucket_0>"]

    def encode(self, table: pa.Table) -> dict[str, Any]:
        """The arrays of `keep_on_device`, but for the profile's empty ones."""
        columns = self._upload(table)
        ids, times = columns.pop(ENTITY), columns.pop(TIME)
        if bool((times[1:] >= times[:-1]).all()):
            order = _hash_order(ids).argsort(stable=True)
        else:
            by_time = times.argsort(stable=True)
            order = by_time[_hash_order(ids[by_time]).argsort(stable=True)]
        entities, lengths = ids[order].unique_consecutive(return_counts=True)

        small = {"dtype": torch.int32, "device": self.device}
        signs = torch.tensor(
            [self.values[word] for word in ("negative", "zero", "positive")], **small
        )
        columns[f"{SIGNED}_sign"] = signs[columns[SIGNED].sign().int() + 1]
        columns[SIGNED] = self._buckets(SIGNED, columns[SIGNED].abs())
        columns[NUMERIC] = self._buckets(NUMERIC, columns[NUMERIC])
        names = sorted(columns)
        rows, width = len(table), len(names)

        bounds = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
        wider = bounds + torch.arange(len(bounds), device=self.device)
        starts = wider[:-1].int().repeat_interleave(lengths + 1)
        return {
            "entity_id": entities,
            "length": lengths,
            "n_tokens": lengths * width,
            "times": times[order],
            "times.offsets": bounds,
            "sources": torch.zeros(rows, **small),
            "event_offsets": (torch.arange(len(starts), **small) - starts) * width,
            "event_offsets.offsets": wider,
            "key_ids": torch.tensor([self.keys[name] for name in names], **small).repeat(rows),
            "val_ids": torch.stack([columns[name] for name in names], 1)[order].flatten(),
            "val_ids.offsets": bounds * width,
            "val_pos": torch.zeros(rows * width, **small),
        }
