"""Small datasets of each scheme, and taking batches apart into their samples."""

import random
import warnings
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import evtok

SCHEMES = ["kvt", "stream", "features"]
START = datetime(2020, 1, 1, tzinfo=UTC)
WORDS = ["ab", "café", "zebra crossing", "q", "on and on and on it goes"]


def day(number):
    return START + timedelta(days=number)


def random_events(seed, entities=60, first_day=0):
    draw = random.Random(seed)
    return [
        {
            "id": entity,
            "world": f"w{entity % 5}",
            "at": day(first_day + draw.randrange(1500)),
            "kind": draw.choice("abc"),
            "amount": draw.choice([None, draw.uniform(0, 50)]),
            "memo": draw.choice([None, " ".join(draw.choices(WORDS, k=draw.randint(1, 4)))]),
        }
        for entity in range(entities)
        for _ in range(draw.choice([1, 2, 5, 9, 30]))
    ]


def random_people(seed, entities=60):
    draw = random.Random(seed)
    return [
        {
            "id": entity,
            "plan": draw.choice("xy"),
            "bio": " ".join(draw.choices(WORDS, k=3)),
            "born": day(-draw.randrange(9000, 20000)),
            "moved": draw.choice([None, day(draw.randrange(1500))]),
        }
        for entity in range(entities)
        if entity % 7
    ]


def spec_of(scheme, events, people, **output):
    events = {
        "name": "events",
        "data": pa.Table.from_pylist(events),
        "time": "at",
        "date_at": "start",
    }
    if scheme == "features":
        source = {
            "run": "world",
            "type": "kind",
            "references": "id",
            "attributes": ["amount", "memo"],
        }
        output.pop("shards", None)
        return {
            "scheme": scheme,
            "sources": [events | source],
            "views": {"people": "id", "all": {"chunk": 50}},
            "output": output,
        }
    events |= {"categorical": "kind", "numeric": "amount", "text": "memo"}
    people = {
        "name": "people",
        "data": pa.Table.from_pylist(people),
        "profile": True,
        "date_at": "start",
        "categorical": "plan",
        "text": "bio",
    }
    if scheme == "kvt":
        people["milestones"] = ["born", "moved"]
        tokenizer = {"cardinality_threshold": 3, "bpe_vocab_size": 275}
    else:
        people["birth"] = "born"
        tokenizer = {
            "text_mode_threshold": 3,
            "final_vocab_size": 500,
            "num_type": "continuous",
            "milestone_per_state": {"default": "month"},
        }
    return {
        "scheme": scheme,
        "entity": "id",
        "sources": [people, events],
        "tokenizer": tokenizer,
        "output": {"shards": 7} | output,
    }


def build(out, spec, **options):
    with warnings.catch_warnings(action="ignore"):
        return evtok.build(spec, out, **options)


def stored_rows(dataset, view=None):
    rows = []
    for path in dataset.files("train", view=view or dataset.views[0]):
        table = (
            pq.read_table(path) if path.endswith("parquet") else pa.ipc.open_file(path).read_all()
        )
        rows += table.to_pylist()
    return rows


def plain(array):
    """NaN becomes None, so that it compares."""
    return (
        np.where(array != array, None, array).tolist()
        if array.dtype.kind == "f"
        else array.tolist()
    )


def frozen(batch):
    return {name: plain(np.asarray(array)) for name, array in batch.items()}


def _kvt_sample(batch, i):
    mine = (batch["event_user"] == i) & batch.get("event_mask", True)
    spans = zip(batch["event_offsets"][:-1][mine], batch["event_offsets"][1:][mine], strict=True)
    spans = [slice(*span) for span in spans]
    return {
        "profile": batch["profile"][i][batch["profile_mask"][i]].tolist(),
        "lifelong": batch["lifelong"][i][batch["lifelong_mask"][i]].tolist(),
        "lifelong_time": batch["lifelong_time"][i][batch["lifelong_mask"][i]].tolist(),
        "events": [batch["event_tokens"][span].tolist() for span in spans],
        "event_labels": [batch["event_labels"][span].tolist() for span in spans],
        "event_time": batch["event_time"][mine].tolist(),
        "cal": batch["cal"][mine].tolist(),
    }


def _row_sample(batch, i):
    shape = batch["segment_ids"].shape
    mine = batch["segment_ids"] == i + 1
    sample = {
        name.replace("token_mask", "attention_mask"): plain(array[mine])
        for name, array in batch.items()
        if array.shape == shape and name != "segment_ids"
    }
    places = np.flatnonzero(mine)
    assert batch["last_index"][i] == places[-1]
    for name in [name for name in batch if name.endswith("_offsets")]:
        offsets = batch[name][places[0] : places[-1] + 2]
        sample[name] = (offsets - offsets[0]).tolist()
        for other in batch:
            if other != name and other.startswith(name.removesuffix("offsets")):
                sample[other] = batch[other][offsets[0] : offsets[-1]].tolist()
    return sample


def samples_of(batches):
    """Each is a dict that does not depend on where in which batch it was."""
    found = []
    for batch in batches:
        assert batch["sample_mask"].sum() == len(batch["entity_ids"])
        for i, entity in enumerate(batch["entity_ids"].tolist()):
            sample = (_kvt_sample if "event_tokens" in batch else _row_sample)(batch, i)
            sample["entity"] = entity
            if "run_ids" in batch:
                sample["run"] = batch["run_ids"][i]
            if "labels" in batch:
                sample["label"] = batch["labels"][i], batch["label_rows"][i]
            found.append(sample)
    return found
