"""Some epochs of evtok's loader, or of meds-torch-data's if PATH is not evtok's dataset.

Run as `python -m bench.scaling_peer PATH EPOCHS OPTIONS OUT`, with the options as JSON. It saves
what it counted, and prints the CPU seconds of all its threads, imports left out.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Sizes = Callable[[], Iterator[int]]


def of_evtok(path: Path, epochs: int, options: dict[str, Any]) -> Sizes:
    import pyarrow.parquet  # noqa: F401

    import evtok
    import evtok._batches

    def sizes() -> Iterator[int]:
        batches = evtok.open(path).batches(**options)
        return (len(batch["entity_ids"]) for _ in range(epochs) for batch in batches)

    return sizes


def of_meds_torch_data(path: Path, epochs: int) -> Sizes:
    """At its quickest: one thread, no workers and no static data, and its start-up is not timed."""
    import torch
    from meds_torchdata import MEDSPytorchDataset, MEDSTorchDataConfig

    torch.set_num_threads(1)
    config = MEDSTorchDataConfig(
        path, max_seq_len=512, seq_sampling_strategy="random", static_inclusion_mode="omit"
    )
    loader = MEDSPytorchDataset(config, "train").get_dataloader(batch_size=32, shuffle=True)
    next(iter(loader))
    return lambda: (len(batch.code) for _ in range(epochs) for batch in loader)


if __name__ == "__main__":
    path, epochs, out = Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[4])
    if (path / "manifest.json").exists():
        start = of_evtok(path, epochs, json.loads(sys.argv[3]))
    else:
        start = of_meds_torch_data(path, epochs)
    began = time.process_time()
    found = list(start())
    print(time.process_time() - began)
    out.mkdir()
    (out / "counts.json").write_text(json.dumps({"batches": len(found), "samples": sum(found)}))
