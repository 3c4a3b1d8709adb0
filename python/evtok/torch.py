"""Batches for PyTorch's DataLoader and torch.distributed."""

from collections.abc import Iterator, Mapping
from typing import Any, Unpack

import numpy as np
import torch
import torch.distributed
from torch.utils import data

from evtok._batching import BatchOptions
from evtok._dataset import Dataset
from evtok._loader import Position
from evtok.errors import SpecError

__all__ = ["BatchDataset", "DataLoader"]


def _converted(array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return array
    return torch.from_numpy(array) if array.ndim and array.dtype.kind in "biuf" else array.tolist()


class BatchDataset(data.IterableDataset):  # type: ignore[misc]
    """Dataset.batches() as dicts of tensors, with scalars and strings as Python's own.

    `rank` and `world_size` default to those of torch.distributed. Give a DataLoader
    `batch_size=None`, or use the one of this module.
    """

    def __init__(
        self, dataset: Dataset, split: str = "train", **options: Unpack[BatchOptions]
    ) -> None:
        distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
        if distributed and "world_size" not in options:
            options["world_size"] = torch.distributed.get_world_size()
            options.setdefault("rank", torch.distributed.get_rank())
        self.batches = dataset.batches(split, **options)
        # Workers may outlast an epoch, so they learn where to start through shared memory.
        self._start = torch.zeros(4, dtype=torch.int64).share_memory_()
        self._uncounted = torch.zeros((), dtype=torch.bool).share_memory_()
        self._counted = False
        self._publish()

    def _publish(self) -> None:
        self._start.copy_(torch.tensor(self.batches._position))
        self._uncounted.fill_(False)

    def _in_worker(self, worker: int, n_workers: int) -> Iterator[tuple[dict[str, Any], Position]]:
        self._uncounted.fill_(True)
        return self.batches._read(tuple(self._start.tolist()), worker, n_workers)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        worker = data.get_worker_info()
        steps = (
            self._in_worker(worker.id, worker.num_workers)
            if worker
            else ((batch, self.batches._position) for batch in self.batches)
        )
        for batch, position in steps:
            yield {name: _converted(array) for name, array in batch.items()} | {
                "position": position
            }

    def __len__(self) -> int:
        return len(self.batches)

    def set_epoch(self, epoch: int) -> None:
        """With workers, torch's own DataLoader needs this before each epoch."""
        self.batches.set_epoch(epoch)
        self._publish()

    def state_dict(self, batch: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The place after `batch`, or after the last one that was taken."""
        if batch is not None:
            return self.batches._state_at(tuple(batch["position"]))
        if self._uncounted and not self._counted:
            raise SpecError(
                "workers read ahead, so pass the last batch, as in state_dict(batch), "
                "or use evtok.torch.DataLoader"
            )
        return self.batches.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.batches.load_state_dict(state)
        self._publish()


class DataLoader(data.DataLoader):  # type: ignore[misc]
    """torch's, but it keeps its dataset's place, and so moves on to the next epoch by itself."""

    dataset: BatchDataset

    def __init__(self, dataset: BatchDataset, **options: Any) -> None:
        if not options.get("in_order", True):
            raise SpecError("ranks and saved states need batches in order; leave `in_order` on")
        super().__init__(dataset, batch_size=None, **options)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        batches = self.dataset.batches
        epoch = batches.epoch
        self.dataset._counted = True
        self.dataset._publish()
        for batch in super().__iter__():
            batches._position = tuple(batch["position"])
            yield batch
        batches.set_epoch(epoch + 1)

    def state_dict(self) -> dict[str, Any]:
        return self.dataset.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.dataset.load_state_dict(state)
