"""Train a tiny transformer on masked values, then fine-tune it on a table of labels.

Usage: python -m examples.training.masked
"""

import tempfile
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

import evtok
from evtok.torch import BatchDataset
from examples.training import shoppers

WIDTH = 64
Batch = dict[str, Tensor]


class Model(nn.Module):  # type: ignore[misc]
    """An event is the sum of its fields, and attention runs over each history's events."""

    def __init__(self, n_keys: int, n_values: int) -> None:
        super().__init__()
        self.keys, self.values = nn.Embedding(n_keys, WIDTH), nn.Embedding(n_values, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 2 * WIDTH, dropout=0, batch_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.age = nn.Linear(1, WIDTH)
        self.start = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.value_head = nn.Sequential(
            nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, n_values)
        )
        self.label_head = nn.Linear(WIDTH, 1)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """A vector for each token, and one for each history."""
        keys, values, _ = batch["event_tokens"].unbind(1)
        owners = torch.repeat_interleave(batch["event_offsets"].diff())
        events = self.age(batch["event_time"][:, None] / 100)
        events = events.index_add(0, owners, self.keys(keys) * self.values(values))
        lengths = torch.bincount(batch["event_user"], minlength=len(batch["sample_mask"]))
        padded = pad_sequence(events.split(lengths.tolist()), batch_first=True)
        # A sample may have no event. With a start before each, there is always something to attend
        # to and to average.
        padded = torch.cat([self.start.expand(len(lengths), 1, WIDTH), padded], 1)
        real = torch.arange(padded.shape[1]) <= lengths[:, None]
        hidden = self.layers(padded, src_key_padding_mask=~real)
        histories = (hidden * real[..., None]).sum(1) / real.sum(1, keepdim=True)
        return hidden[:, 1:][real[:, 1:]][owners] + self.keys(keys), histories

    def masked_loss(self, batch: Batch) -> Tensor:
        logits = self.value_head(self(batch)[0][batch["mlm_mask"]])
        return nn.functional.cross_entropy(
            logits, batch["event_labels"][batch["mlm_mask"]], reduction="sum"
        )

    def label_loss(self, batch: Batch) -> Tensor:
        logits = self.label_head(self(batch)[1])[:, 0]
        real = batch["sample_mask"]
        return nn.functional.binary_cross_entropy_with_logits(
            logits[real], batch["labels"][real].float(), reduction="sum"
        )


def fit(
    model: Model,
    loss: Callable[[Batch], Tensor],
    train: BatchDataset,
    test: BatchDataset,
    epochs: int,
) -> float:
    optimizer = torch.optim.AdamW(model.parameters(), 2e-3)
    for _ in range(epochs):
        for batch in train:
            optimizer.zero_grad()
            (loss(batch) / max(batch["n_targets"], 1)).backward()
            optimizer.step()
    with torch.no_grad():
        sums = [(float(loss(batch)), batch["n_targets"]) for batch in test]
    return float(sum(total for total, _ in sums) / sum(count for _, count in sums))


def unigram_loss(train: BatchDataset, test: BatchDataset, name: str, size: int) -> float:
    seen, held_out = (torch.cat([batch[name].long() for batch in each]) for each in (train, test))
    counts = torch.bincount(seen[seen >= 0], minlength=size) + 1
    return float(-(counts / counts.sum()).log()[held_out[held_out >= 0]].mean())


def main(folder: str) -> list[tuple[float, float]]:
    """For both tasks, returns the held-out loss, and that of a unigram model."""
    torch.manual_seed(0)
    payments, labels = shoppers.generate()
    source = {
        "data": payments,
        "time": "time",
        "categorical": ["shop", "kind"],
        "numeric": "amount",
    }
    spec = {
        "sources": [source],
        "splits": {"train": 0.9, "test": 0.1},
        "tokenizer": {"num_buckets": 12},
    }
    dataset = evtok.build(spec, folder)
    sizes = dataset.tokenizer.sizes
    model = Model(sizes["key_ids"], sizes["val_ids"])

    results = []
    for name, loss, table, epochs in [
        ("event_labels", model.masked_loss, None, 10),
        ("labels", model.label_loss, labels, 2),
    ]:
        train = BatchDataset(dataset, "train", max_tokens=2048, labels=table)
        test = BatchDataset(dataset, "test", max_tokens=2048, labels=table, shuffle=False)
        results.append(
            (
                fit(model, loss, train, test, epochs),
                unigram_loss(train, test, name, sizes["val_ids"] if table is None else 2),
            )
        )
        print("{}: held-out loss {:.2f}; a unigram model's {:.2f}".format(name, *results[-1]))
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(f"{scratch}/shoppers")
