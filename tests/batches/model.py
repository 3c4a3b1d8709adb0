"""The samples of a stored row, in plain Python and by docs/reference/batches.md alone."""

import json
import math
from itertools import accumulate, pairwise

import numpy as np
import pyarrow as pa

from tests.batches.data import plain

IGNORE = -100


def float32(values):
    return plain(np.array(values, np.float32))


def logsec(later, earlier):
    return 8 * math.log1p(max((later - earlier).total_seconds(), 0) / 8)


def shortened(tokens, ranks, limit):
    return [tokens[i] for i in sorted(sorted(range(len(tokens)), key=ranks.__getitem__)[:limit])]


def spans_of(times, options):
    """The windows under `max_events`, as ranges of the timed events; and how many are in time."""
    low = sum(time < options["since"] for time in times) if options.get("since") else 0
    high = sum(time <= options["until"] for time in times) if options.get("until") else len(times)
    width = options.get("max_events") or len(times)
    if options.get("window") != "sliding":
        return [(max(low, high - width), high)] * (low < high), high
    spans = []
    for first in range(low, high, options.get("stride") or width):
        spans.append((first, min(first + width, high)))
        if first + width >= high:
            break
    return spans, high


class Kvt:
    def __init__(self, tokenizer):
        stored = json.loads(tokenizer.to_json())
        self.milestone = stored["key_vocab"]["lifelong"]
        self.texts = {stored["key_vocab"][name] for name in ("memo", "bio")}

    def cut(self, tokens, limit):
        ranks = [place + (key in self.texts and value > 2) for key, value, place in tokens]
        return shortened(tokens, ranks, limit)

    def samples(self, row, options):
        tokens, profile = (
            [
                list(token)
                for token in zip(
                    *(row[lead + name] for name in ("key_ids", "val_ids", "val_pos")), strict=True
                )
            ]
            for lead in ("", "profile_")
        )
        events = [tokens[start:end] for start, end in pairwise(row["event_offsets"])]
        spans, high = spans_of(row["times"], options)
        for first, end in spans:
            times = row["times"][first:end]
            bound = times[-1] if end < high else options.get("until") or times[-1]
            milestones = [
                (token, time)
                for token, time in zip(profile, row["profile_times"], strict=True)
                if token[0] == self.milestone and time <= bound
            ]
            milestones = milestones[-(options.get("max_milestones") or 99) :]
            kept = [self.cut(event, options.get("max_event_tokens")) for event in events[first:end]]
            yield {
                "profile": self.cut(
                    [token for token in profile if token[0] != self.milestone],
                    options.get("max_profile_tokens"),
                ),
                "lifelong": [token for token, _ in milestones],
                "lifelong_time": float32([logsec(bound, time) for _, time in milestones]),
                "events": kept,
                "event_labels": [[IGNORE] * len(event) for event in kept],
                "event_time": float32([logsec(times[-1], time) for time in times]),
                "cal": [[time.hour, time.isoweekday(), time.day] for time in times],
                "entity": row["entity_id"],
            }


class Stream:
    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        listed = json.loads(tokenizer.to_json())["tokens"]
        self.first_listed = tokenizer.sizes["input_ids"] - len(listed)

    def samples(self, row, options):
        schema = pa.schema(
            [
                *((name, pa.int64()) for name in ("entity_id", "length", "n_tokens")),
                ("times", pa.list_(pa.timestamp("us", "UTC"))),
                *((name, pa.list_(pa.int32())) for name in ("event_offsets", "input_ids")),
                ("values", pa.list_(pa.float64())),
            ]
        )
        (shown,) = self.tokenizer.decode(pa.Table.from_pylist([row], schema))
        names = [name for event in shown["events"] for name in event["tokens"]]
        start, *inner, last = zip(row["input_ids"], row["values"], names, strict=True)
        ends = [min(max(offset - 1, 0), len(inner)) for offset in row["event_offsets"]]
        events = [inner[first:end] for first, end in pairwise(ends)]
        n_static = sum(time.year == 1900 for time in row["times"])
        static, events = inner[: ends[n_static]], events[n_static:]
        for first, end in spans_of(row["times"][n_static:], options)[0]:
            tokens = [start, *self.cut(static, options.get("max_profile_tokens"))]
            ages = [
                token
                for event in events[:first]
                for token in event
                if token[2].startswith("<|age_")
            ]
            if ages and not any(token[2].startswith("<|age_") for token in events[first]):
                tokens.append(ages[-1])
            restated = len(tokens) if first > 0 else 1
            for event in events[first:end]:
                tokens += self.cut(event, options.get("max_event_tokens"))
            tokens += [last] * (end == len(events) and not options.get("until"))
            ids, values, _ = map(list, zip(*tokens, strict=True))
            yield {
                "attention_mask": [True] * len(ids),
                "position_ids": list(range(len(ids))),
                "input_ids": ids,
                "values": float32(values),
                "targets": [IGNORE] * (restated - 1) + ids[restated:] + [IGNORE],
                "target_values": float32(
                    [math.nan] * (restated - 1) + values[restated:] + [math.nan]
                ),
                "entity": row["entity_id"],
            }

    def cut(self, tokens, limit):
        runs = accumulate(
            (token[0] < self.first_listed for token in tokens),
            lambda run, text: (run + 1) * text,
            initial=0,
        )
        return shortened(tokens, list(runs)[1:], limit)


class Features:
    def __init__(self, tokenizer):
        pass

    def samples(self, row, options):
        bounds = {
            name: options[name].timestamp() for name in ("since", "until") if options.get(name)
        }
        for first, end in spans_of(row["timestamps"], options | bounds)[0]:
            names = ["event_types", "timestamps", "source_seq", "source_index", "causation_seq"]
            sample = {name: row[name][first:end] for name in names}
            for group in ("reference", "categorical", "integer", "float"):
                offsets = row[f"{group}_offsets"][first : end + 1]
                sample |= {
                    name: row[name][offsets[0] : offsets[-1]]
                    for name in row
                    if name.startswith(f"{group}_")
                }
                sample[f"{group}_offsets"] = [offset - offsets[0] for offset in offsets]
            yield sample | {
                "attention_mask": [True] * (end - first),
                "position_ids": list(range(end - first)),
                "targets": [*sample["event_types"][1:], IGNORE],
                "target_gaps": [b - a for a, b in pairwise(sample["timestamps"])] + [0],
                "entity": row["entity_id"],
                "run": row["run_id"],
            }


MODELS = {"kvt": Kvt, "stream": Stream, "features": Features}
