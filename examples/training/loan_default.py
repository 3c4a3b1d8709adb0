"""Pretrain on the PKDD'99 bank's transactions, embed each account as of its loan, and probe for
default, beside simple aggregates.

Usage: python -m examples.training.loan_default trans.asc loan.asc
"""

import sys
import tempfile
from typing import Any

import polars as pl
import torch
from torch import Tensor, nn

import evtok
from evtok.torch import BatchDataset
from examples.training.masked import Model, fit

FOLDS = 5


def read(path: str) -> pl.DataFrame:
    table = pl.read_csv(path, separator=";", infer_schema_length=None)
    return table.with_columns((pl.col("date") + 19_000_000).cast(str).str.to_date("%Y%m%d"))


def aggregates(transactions: pl.DataFrame, loans: pl.DataFrame) -> Tensor:
    """For each loan, of what happened before it."""
    past = loans.select("account_id", granted="date").join(transactions, on="account_id")
    balance = pl.col("balance").sort_by("date", "trans_id")
    table = (
        past.filter(pl.col("date") < pl.col("granted"))
        .group_by("account_id")
        .agg(
            count=pl.len(),
            days=(pl.col("granted") - pl.col("date")).max().dt.total_days(),
            amount=pl.col("amount").mean(),
            mean=balance.mean(),
            lowest=balance.min(),
            last=balance.last(),
        )
    )
    table = loans.select("account_id").join(table, "account_id", "left", maintain_order="left")
    return torch.tensor(table.drop("account_id").fill_null(0).rows())


def probe(features: Tensor, defaults: Tensor, repeats: int) -> float:
    """The mean AUC of a logistic regression, on loans that it was not fitted on."""
    draw, aucs = torch.Generator().manual_seed(0), []
    for _ in range(repeats):
        folds = torch.randperm(len(defaults), generator=draw) % FOLDS
        risks = torch.zeros(len(defaults))
        for fold in range(FOLDS):
            known = folds != fold
            scaled = (features - features[known].mean(0)) / (features[known].std(0) + 1e-6)
            line = nn.Linear(features.shape[1], 1)
            optimizer = torch.optim.Adam(line.parameters(), 0.1)
            for _ in range(100):
                optimizer.zero_grad()
                loss = nn.functional.binary_cross_entropy_with_logits(
                    line(scaled[known])[:, 0], defaults[known].float(), reduction="sum"
                )
                (loss + line.weight.square().sum() / 2).backward()
                optimizer.step()
            risks[~known] = line(scaled[~known])[:, 0].detach()
        aucs.append(float((risks[defaults, None] > risks[~defaults]).float().mean()))
    return sum(aucs) / repeats


def main(
    transactions: str, loans_path: str, folder: str, epochs: int = 15, repeats: int = 10
) -> dict[str, float]:
    torch.manual_seed(0)
    loans = read(loans_path)
    source = {
        "path": transactions,
        "time": "date",
        "time_format": "%y%m%d",
        "categorical": ["type", "operation", "k_symbol"],
        "numeric": ["amount"],
        "signed": ["balance"],
    }
    # Neither the tokenizer nor the model may learn from what happened after a loan.
    first = str(loans["date"].min())
    spec = {"entity": "account_id", "sources": [source], "min_events": 0, "fit_until": first}
    dataset = evtok.build(spec | {"tokenizer": {"num_buckets": 16}}, folder)
    as_of = {"at": loans.select("account_id", prediction_time="date"), "inclusive": False}
    samples: dict[str, Any] = {**as_of, "batch_size": 16, "max_events": 128}

    model = Model(dataset.tokenizer.sizes["key_ids"], dataset.tokenizer.sizes["val_ids"])
    pretraining = BatchDataset(dataset, "all", targets="masked", **samples)
    fit(model, model.masked_loss, pretraining, pretraining, epochs)

    embeddings = torch.zeros(len(loans), model.start.shape[-1])
    with torch.no_grad():
        for batch in BatchDataset(dataset, "all", shuffle=False, **samples):
            embeddings[batch["at_rows"]] = model(batch)[1]

    # B is a finished loan that was not repaid, and D a running one in arrears.
    defaults = torch.tensor(loans["status"].is_in(["B", "D"]).to_list())
    features = {"embedding": embeddings, "aggregates": aggregates(read(transactions), loans)}
    results = {name: probe(columns, defaults, repeats) for name, columns in features.items()}
    for name, auc in results.items():
        print(f"{name}: AUC {auc:.3f}, for {int(defaults.sum())} defaults in {len(loans)} loans")
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], f"{scratch}/accounts")
