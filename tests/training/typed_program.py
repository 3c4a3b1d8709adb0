"""A user's program, which test_types.py gives to mypy. It is never run.

Each `type: ignore` marks a mistake that mypy must find, since it refuses one that is not needed.
"""

from typing import assert_type

import torch
import transformers

import evtok
import evtok.hf
from evtok.torch import BatchDataset, DataLoader, TensorBatch

dataset = assert_type(evtok.open("bank"), evtok.Dataset)
shape: evtok.SampleOptions = {"max_tokens": 512, "window": "latest"}
batches = BatchDataset(dataset, "train", shuffle=False, **shape)
dataset.tokenizer.batch({}, at="2024-04-01", **shape)


def step(batch: dict[str, torch.Tensor]) -> None: ...


def train(loader: DataLoader) -> None:
    for batch in loader:
        assert_type(batch, TensorBatch)
        assert_type(batch["input_ids"], torch.Tensor)
        assert_type(batch["n_targets"], int)
        assert_type(batch["filler"], bool)
        batch["weights"] = batch["targets"] >= 0
        step(batch)


train(DataLoader(batches, device="cuda", num_workers=2))
assert_type(next(iter(batches))["event_tokens"], torch.Tensor)
assert_type(next(iter(DataLoader(batches, collate_fn=lambda batch: batch["n_targets"]))), int)
torchs_own: torch.utils.data.DataLoader[TensorBatch] = DataLoader(batches)

BatchDataset(dataset, max_token=512)  # type: ignore[call-arg]
BatchDataset(dataset, window="last")  # type: ignore[arg-type]
DataLoader(batches, batch_size=8)  # type: ignore[call-overload]
dataset.tokenizer.batch({}, at=None, shuffle=False)  # type: ignore[call-arg]


def evaluate(model: transformers.PreTrainedModel, ids: torch.LongTensor) -> None:
    trainer = evtok.hf.Trainer(model, train_dataset=batches)
    assert_type(trainer.get_train_dataloader(), DataLoader[TensorBatch])
    evtok.hf.Trainer(model, train_data=batches)  # type: ignore[call-arg]

    wrapped = evtok.hf.to_transformers(dataset.tokenizer)
    assert_type(wrapped, transformers.PreTrainedTokenizerFast)
    assert_type(evtok.hf.from_transformers(wrapped), evtok.Tokenizer)
    evtok.hf.from_transformers(dataset)  # type: ignore[arg-type]

    rule = evtok.hf.StoppingRule(dataset.tokenizer, 8, horizon="30d", outcome=["DEATH", 3])
    assert_type(rule(ids), torch.BoolTensor)
    found = evtok.hf.predict(model, dataset, "labels.parquet", outcome="DEATH", horizon="30d")
    assert_type(found, evtok.hf.Predictions)
    evtok.hf.predict("gpt2", dataset, "x.csv", outcome=3, horizon=60)  # type: ignore[arg-type]
