"""Predict each user's last film in MovieLens 100K, ranked over all films, beside popularity.

Usage: python -m examples.training.next_item ml-100k/u.data
"""

import sys
import tempfile

import torch
from torch import Tensor, nn

import evtok
from evtok.torch import BatchDataset

WIDTH, LENGTH, TOP = 64, 100, 10


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, n_ids: int) -> None:
        super().__init__()
        self.tokens, self.dropout = nn.Embedding(n_ids, WIDTH), nn.Dropout(0.3)
        self.gru, self.head = nn.GRU(WIDTH, WIDTH, batch_first=True), nn.Linear(WIDTH, n_ids)

    def forward(self, ids: Tensor, places: Tensor) -> Tensor:
        """The logits of the next token, at those places."""
        return self.head(self.dropout(self.gru(self.dropout(self.tokens(ids)))[0][places]))


def scores(logits: Tensor, targets: Tensor, films: Tensor, n_users: int) -> tuple[float, float]:
    """The hit rate and the NDCG. A film with no token is not among the targets, so it is a miss."""
    ranks = (logits[:, films] >= logits.gather(1, targets[:, None])).sum(1)
    hits = ranks[ranks <= TOP]
    return len(hits) / n_users, float((1 / (hits + 1).log2()).sum()) / n_users


def main(ratings: str, folder: str, epochs: int = 10) -> dict[str, tuple[float, float]]:
    torch.manual_seed(0)
    source = {
        "path": ratings,
        "csv": {"delimiter": "\t", "columns": ["user", "film", "rating", "time"]},
        "time": "time",
        "categorical": ["film"],
    }
    spec = {
        "scheme": "stream",
        "entity": "user",
        "sources": [source],
        "splits": {"by": "last", "test": 1},
        "tokenizer": {"fuse_class_to_concept": True, "gap_edges": ["1h", "1d", "1y"]},
    }
    dataset = evtok.build(spec, folder)
    films, n_ids = (
        torch.tensor(dataset.tokenizer.ids("<|film:*")),
        dataset.tokenizer.sizes["input_ids"],
    )
    train = BatchDataset(dataset, "train", batch_size=32, max_length=LENGTH, window="sliding")

    model = Model(n_ids)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-2)
    for _ in range(epochs):
        for batch in train:
            places = torch.isin(batch["targets"], films)
            optimizer.zero_grad()
            logits = model(batch["input_ids"], places)
            nn.functional.cross_entropy(logits, batch["targets"][places]).backward()
            optimizer.step()
    seen = torch.cat([batch["input_ids"].flatten() for batch in train])

    # A test sample has the earlier events as its context, and targets only in the last one.
    (test,) = BatchDataset(dataset, "test", batch_size=10_000, max_length=LENGTH, shuffle=False)
    places = torch.isin(test["targets"], films)
    targets, n_users = test["targets"][places], len(test["entity_ids"])
    with torch.no_grad():
        rankings = {
            "GRU": model.eval()(test["input_ids"], places),
            "popularity": torch.bincount(seen, minlength=n_ids).expand(len(targets), -1),
        }
    results = {name: scores(logits, targets, films, n_users) for name, logits in rankings.items()}
    for name, (hit_rate, ndcg) in results.items():
        print(f"{name}: HR@{TOP} {hit_rate:.3f}, NDCG@{TOP} {ndcg:.3f}, of {n_users} users")
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], f"{scratch}/ratings")
