"""How the datasets beside this file were written. It refuses to replace one."""

import json
import shutil
import tempfile
from pathlib import Path

from pyarrow import fs

import evtok

HERE = Path(__file__).resolve().parent
BUILT = [
    "features", "features-arrow", "kvt", "kvt-arrow", "kvt-long", "kvt-long-arrow",
    "kvt-shaped", "stream", "stream-arrow", "stream-compat", "stream-early",
]
APPENDED = {
    "features-appended": "features",
    "kvt-appended": "kvt-bucket",
    "stream-appended": "stream-early",
}
ERASED = {
    "features-arrow-erased": ("features-arrow", ["n-0"]),
    "features-erased": ("features", ["e-1"]),
    "kvt-erased": ("kvt", ["Zoë", 7]),
    "kvt-long-erased": ("kvt-long", [13]),
    "stream-erased": ("stream", ["m-4"]),
}
STATES = [
    ("kvt", {"batch_size": 2}),
    ("kvt-arrow", {"max_tokens": 32, "buckets": "power"}),
    ("stream", {"max_tokens": 128, "window": "random"}),
    ("stream-early", {"batch_size": 4, "crops": 2, "max_events": 3, "event_dropout": 0.1}),
    ("features", {"batch_size": 1}),
]

for name in BUILT:
    evtok.build(HERE / f"{name}.yaml", HERE / name)

# A `filesystem` is written as an object store is.
with tempfile.TemporaryDirectory() as bucket:
    spec = (HERE / "kvt-bucket.yaml").as_uri()
    evtok.build(spec, f"{bucket}/out", filesystem=fs.LocalFileSystem())
    shutil.copytree(f"{bucket}/out", HERE / "kvt-bucket")

for name, base in APPENDED.items():
    spec, folder = HERE / f"{name}.yaml", shutil.copytree(HERE / base, HERE / name)
    evtok.append(spec, folder, tokenizer=evtok.fit(spec, extend=folder))

evtok.build(HERE / "stream-saved.yaml", HERE / "stream-saved", tokenizer=HERE / "stream-early")

for name, (base, ids) in ERASED.items():
    evtok.erase(shutil.copytree(HERE / base, HERE / name), ids)

states = []
for name, options in STATES:
    batches = evtok.open(HERE / name).batches(epoch=1, **options)
    steps = iter(batches)
    next(steps)
    state = batches.state_dict()
    rest = [batch["entity_ids"].tolist() for batch in steps]
    states.append(json.dumps({"dataset": name, "options": options, "state": state, "rest": rest}))
with open(HERE / "states.json", "x") as file:
    file.write("[\n" + ",\n".join(states) + "\n]\n")
