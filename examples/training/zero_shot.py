"""Train a tiny Llama on a MEDS dataset, then predict readmission by sampling futures.

Usage: python -m examples.training.zero_shot MEDS_FOLDER OUT
"""

import sys
from typing import Any

import polars as pl
import torch
from meds_evaluation.evaluate import evaluate_binary_classification
from transformers import LlamaConfig, LlamaForCausalLM

import evtok.hf

GAP_EDGES = ["5m", "15m", "1h", "2h", "6h", "12h", "1d", "3d", "1w", "2w", "1mo", "3mo", "6mo"]
STAYS = "^(HOSPITAL|ICU|ED|MEDS|GENDER|TRANSFER)"  # A model this small has no room for labs.
SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}


def main(root: str, out: str, epochs: int = 20, samples: int = 50) -> Any:
    code, time = pl.col("code"), pl.col("time")
    events = pl.scan_parquet(f"{root}/data", extra_columns="ignore", missing_columns="insert")
    stays = events.select("subject_id", time, code).filter(code.str.contains(STAYS)).collect()
    source = {"data": stays, "entity": "subject_id", "time": "time", "long": {"code": "code"}}
    source["static"] = ["GENDER"]  # These rows have no time, and are true from the start.
    splits = {"path": f"{root}/metadata/subject_splits.parquet", "column": "split"}
    spec = {"scheme": "stream", "sources": [source], "tokenizer": {"gap_edges": GAP_EDGES}}
    dataset = evtok.build(spec | {"splits": splits}, out)

    torch.manual_seed(0)
    size = dataset.tokenizer.sizes["input_ids"]
    model = LlamaForCausalLM(LlamaConfig(vocab_size=size, num_attention_heads=2, **SIZES))
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    for epoch in range(epochs):
        for batch in dataset.batches(max_tokens=1024, batch_size=4, epoch=epoch, format="hf"):
            model(**batch).loss.backward()
            optimizer.step()
            optimizer.zero_grad()

    # At each discharge: is there another admission within 30 days?
    again = pl.when(code.str.starts_with("HOSPITAL_ADMISSION")).then(time).backward_fill()
    soon = (again.over("subject_id") - time <= pl.duration(days=30)).fill_null(False)
    labels = stays.with_columns(label=soon).filter(code.str.starts_with("HOSPITAL_DISCHARGE"))
    goal: dict[str, Any] = {"outcome": "<|HOSPITAL_ADMISSION|>", "horizon": "30d"}
    goal |= {"split": "held_out", "samples": samples, "max_length": 128, "max_new_tokens": 128}
    risks, endings = evtok.hf.predict(model, dataset, labels, **goal)
    print(pl.DataFrame(endings).drop("label_row").sum())
    return evaluate_binary_classification(pl.DataFrame(risks))["samples_equally_weighted"]


if __name__ == "__main__":
    print(main(sys.argv[1], sys.argv[2]))
