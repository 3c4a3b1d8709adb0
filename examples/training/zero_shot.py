"""Train a tiny Llama on a MEDS dataset, then predict readmission by sampling futures.

Usage: python -m examples.training.zero_shot MEDS_FOLDER
"""

import sys
import tempfile
from typing import Any

import polars as pl
import torch
import transformers
from meds_evaluation.evaluate import evaluate_binary_classification

import evtok
import evtok.hf

GAP_EDGES = ["5m", "15m", "1h", "2h", "6h", "12h", "1d", "3d", "1w", "2w", "1mo", "3mo", "6mo"]
STAYS = "^(HOSPITAL|ICU|ED|MEDS|GENDER|TRANSFER)"  # A model this small has no room for labs.
LLAMA = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}


def main(root: str, out: str, epochs: int = 20) -> Any:
    events = pl.scan_parquet(
        f"{root}/data/**/*.parquet", extra_columns="ignore", missing_columns="insert"
    )
    stays = (
        events.select("subject_id", "time", "code")
        .filter(pl.col("code").str.contains(STAYS))
        .collect()
    )
    spec = {
        "scheme": "stream",
        "entity": "subject_id",
        "sources": [{"data": stays, "time": "time", "long": {"code": "code"}}],
        "splits": {"path": f"{root}/metadata/subject_splits.parquet", "column": "split"},
        "tokenizer": {"gap_edges": GAP_EDGES},
    }
    dataset = evtok.build(spec, out)

    torch.manual_seed(0)
    size = dataset.tokenizer.sizes["input_ids"]
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=size, max_position_embeddings=256, **LLAMA)
    )
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    batches = dataset.batches("train", max_tokens=1024, batch_size=4, format="hf")
    for batch in (batch for _ in range(epochs) for batch in batches):
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    # At each discharge: is there another admission within 30 days?
    again = (
        pl.when(pl.col("code").str.starts_with("HOSPITAL_ADMISSION")).then("time").backward_fill()
    )
    soon = (again.over("subject_id") - pl.col("time") <= pl.duration(days=30)).fill_null(False)
    labels = stays.with_columns(boolean_value=soon).filter(
        pl.col("code").str.starts_with("HOSPITAL_DISCHARGE")
    )

    goal = {"outcome": "<|HOSPITAL_ADMISSION|>", "horizon": "30d"}
    risks, endings = evtok.hf.predict(model, dataset, labels, split="held_out", samples=50, **goal)
    print(pl.DataFrame(endings).drop("label_row").sum())
    return evaluate_binary_classification(pl.DataFrame(risks))["samples_equally_weighted"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(main(sys.argv[1], f"{folder}/out"))
