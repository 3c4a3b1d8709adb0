"""The types of evtok.torch and evtok.hf, against the real libraries. `make lint` skips those, since
reading them takes mypy half a minute.
"""

import subprocess
import sys
from pathlib import Path
from typing import get_args

import torch

import evtok
from evtok import _tensor_batch
from evtok.torch import BatchDataset
from tests.batches.data import build, random_events, random_people, spec_of
from tests.conftest import BUILD
from tests.support.command import ROOT

# What these libraries import and evtok does not use, which would take several more minutes.
SKIPPED = [
    *("accelerate", "datasets", "deltalake", "distributed", "huggingface_hub", "pandas", "polars"),
    *("pyarrow", "pydantic", "pyiceberg", "pyspark", "rich", "sympy"),
    *(
        f"torch.{name}"
        for name in ("_dynamo", "_inductor", "ao", "export", "fx", "onnx", "testing")
    ),
    *(f"transformers.{name}" for name in ("integrations", "models", "pipelines", "quantizers")),
]
SETTINGS = f"""
[mypy]
strict = True
untyped_calls_exclude = torch, transformers
[mypy-{",".join(f"{name}.*" for name in SKIPPED)}]
follow_imports = skip
ignore_missing_imports = True
[mypy-transformers.models,transformers.models.auto,transformers.models.auto.tokenization_auto]
follow_imports = normal
"""


def test_mypy_checks_the_modules_and_a_users_program(tmp_path):
    """It runs outside the checkout, so it finds the package as an installed one, by `py.typed`."""
    (tmp_path / "mypy.ini").write_text(SETTINGS)
    (tmp_path / "program.py").write_text(Path(__file__).with_name("typed_program.py").read_text())
    modules = ["program", "evtok.torch", "evtok._transfer", "evtok._tensor_batch"]
    argv = [sys.executable, "-m", "mypy", f"--cache-dir={BUILD / 'mypy'}", "--package=evtok.hf"]
    argv += [f"--module={name}" for name in modules]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_key_of_a_batch_has_the_type_that_is_declared(tmp_path, ten):
    spec = spec_of("stream", random_events(0, 10), random_people(0, 10))
    stream = build(tmp_path / "out", spec | {"tokenizer": {"num_type": "continuous"}})
    discrete = evtok.open(ROOT / "tests" / "golden" / "stream")
    features = evtok.open(ROOT / "tests" / "golden" / "features")
    moments = {"entity_id": list(range(10)), "prediction_time": ["2024-06-01"] * 10}
    sources = [
        BatchDataset(ten, max_tokens=512, buckets="power", event_timestamps=True),
        BatchDataset(ten, at=moments),
        BatchDataset(ten, labels=moments | {"label": [True] * 10}),
        BatchDataset(evtok.mix([(stream, 1)]), max_tokens=512),
        BatchDataset(discrete, max_tokens=4096, format="hf", rank=1, world_size=2),
        BatchDataset(features),
    ]
    found = {(name, type(value)) for each in sources for name, value in next(iter(each)).items()}
    declared = {
        *((name, torch.Tensor) for name in get_args(_tensor_batch.TensorName)),
        *((name, int) for name in get_args(_tensor_batch.CountName)),
        *((name, bool) for name in get_args(_tensor_batch.FlagName)),
    }
    untyped = {"entity_ids", "labels", "position", "run_ids", "uids"}
    assert {pair for pair in found if pair[0] not in untyped} == declared
