"""The format in plain Python: what the rows of a run must be, given the vocabulary files."""

from itertools import accumulate

GROUPS = {
    "reference": ("reference_types", "reference_codes"),
    "categorical": ("categorical_fields", "categorical_values"),
    "integer": ("integer_fields", "integer_values"),
    "float": ("float_fields", "float_values"),
}


def leaves(name, value):
    if isinstance(value, dict):
        for key, part in value.items():
            yield from leaves(f"{name}.{key}", part)
    elif isinstance(value, list):
        for part in value:
            yield from leaves(name, part)
    elif value is not None:
        yield name, value


def word(value):
    return {True: "true", False: "false"}[value] if isinstance(value, bool) else value


def numbered(names, first):
    return {name: id for id, name in enumerate(sorted(set(names), key=str.encode), first)}


def fit(events, kinds):
    """The vocabulary and the schema of training events, with `kinds` known beforehand."""
    values = [leaf for event in events for leaf in leaves("attrs", event.get("attrs"))]
    words = [(name, word(value)) for name, value in values if isinstance(value, bool | str)]
    floats = {name for name, value in values if type(value) is float}
    kinds = [*kinds, *(name for event in events for name, _ in leaves("refs", event.get("refs")))]
    controls = {"[PAD]": 0, "[UNK]": 1}
    return controls | numbered((event["type"] for event in events), 2), {
        "reference_types": numbered(kinds, 1),
        "categorical_fields": numbered((name for name, _ in words), 1),
        "integer_fields": numbered({n for n, value in values if type(value) is int} - floats, 1),
        "float_fields": numbered(floats, 1),
        "categories": {
            field: controls | numbered((value for name, value in words if name == field), 2)
            for field in {name for name, _ in words}
        },
    }


def _entries(event, schema, codes):
    entries = {group: [] for group in GROUPS}
    for kind, value in leaves("refs", event.get("refs")):
        code = codes.setdefault((kind, str(value)), len(codes))
        entries["reference"].append((schema["reference_types"][kind], code))
    for name, value in leaves("attrs", event.get("attrs")):
        if isinstance(value, bool | str):
            id = schema["categories"][name].get(word(value), 1)
            entries["categorical"].append((schema["categorical_fields"][name], id))
        elif name in schema["integer_fields"]:
            entries["integer"].append((schema["integer_fields"][name], value))
        else:
            entries["float"].append((schema["float_fields"][name], value))
    return {group: sorted(pairs, key=lambda pair: pair[0]) for group, pairs in entries.items()}


def _row(run, entity, code, events, vocab):
    row = {
        "run_id": run,
        "entity_id": entity,
        "entity_code": code,
        "length": len(events),
        "event_types": [vocab.get(event["type"], 1) for event in events],
        "timestamps": [event["timestamp"] for event in events],
        "source_seq": [event["seq"] for event in events],
        "source_index": [event["index"] for event in events],
        "causation_seq": [
            -1 if e.get("causation_seq") is None else e["causation_seq"] for e in events
        ],
    }
    for group, columns in GROUPS.items():
        row[f"{group}_offsets"] = list(accumulate((len(e[group]) for e in events), initial=0))
        for side, column in enumerate(columns):
            row[column] = [pair[side] for event in events for pair in event[group]]
    return row


def build_run(run, events, views, vocab, schema):
    """The rows of each view, and the run's entities by code."""
    codes = {}
    coded = [
        event | {"index": i} | _entries(event, schema, codes) for i, event in enumerate(events)
    ]
    coded.sort(key=lambda event: (event["timestamp"], event["seq"]))
    rows = {}
    for view, anchor in views.items():
        if isinstance(anchor, dict):
            starts = enumerate(range(0, len(coded), anchor["chunk"]))
            histories = [(f"chunk-{k}", -1, coded[at : at + anchor["chunk"]]) for k, at in starts]
        else:
            histories = [
                (value, code, [e for e in coded if any(c == code for _, c in e["reference"])])
                for (kind, value), code in codes.items()
                if kind == anchor
            ]
        rows[view] = [_row(run, *history, vocab) for history in histories]
    lookup = [{"code": code, "kind": kind, "value": value} for (kind, value), code in codes.items()]
    return rows, lookup
