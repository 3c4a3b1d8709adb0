"""Batches for PyTorch's DataLoader and torch.distributed."""

import functools
from collections.abc import Callable, Iterator, Mapping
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
        if distributed:
            options.setdefault("world_size", torch.distributed.get_world_size())
            if options["world_size"] != 1:  # With 1, each process reads everything.
                options.setdefault("rank", torch.distributed.get_rank())
        self._batches = dataset.batches(split, **options)
        # Workers may outlast an epoch, so they learn where to start through shared memory.
        self._start = torch.zeros(4, dtype=torch.int64).share_memory_()
        self._uncounted = torch.zeros((), dtype=torch.bool).share_memory_()
        self._counted = False
        self._publish()

    def _publish(self) -> None:
        self._start.copy_(torch.tensor(self._batches._position))
        self._uncounted.fill_(False)

    def _in_worker(self, worker: int, n_workers: int) -> Iterator[tuple[dict[str, Any], Position]]:
        self._uncounted.fill_(True)
        return self._batches._read(tuple(self._start.tolist()), worker, n_workers)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        worker = data.get_worker_info()
        steps = (
            self._in_worker(worker.id, worker.num_workers)
            if worker
            else ((batch, self._batches._position) for batch in self._batches)
        )
        for batch, position in steps:
            yield {name: _converted(array) for name, array in batch.items()} | {
                "position": position
            }

    def __len__(self) -> int:
        return len(self._batches)

    def counts(self) -> dict[str, int]:
        """As Batches.counts()."""
        return self._batches.counts()

    @property
    def epoch(self) -> int:
        return self._batches.epoch

    def set_epoch(self, epoch: int) -> None:
        """With workers, torch's own DataLoader needs this before each epoch."""
        self._batches.set_epoch(epoch)
        self._publish()

    def state_dict(self, batch: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The place after `batch`, or after the last one that was taken."""
        if batch is not None:
            return self._batches._state_at(tuple(batch["position"]))
        if self._uncounted and not self._counted:
            raise SpecError(
                "workers read ahead, so pass the last batch, as in state_dict(batch), "
                "or use evtok.torch.DataLoader"
            )
        return self._batches.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._batches.load_state_dict(state)
        self._publish()


def _with_position(collate: Callable[[Any], Any], batch: dict[str, Any]) -> tuple[Any, Position]:
    position = batch["position"]  # First, as a `collate_fn` may do anything to the batch.
    return collate(batch), position


class DataLoader(data.DataLoader):  # type: ignore[misc]
    """torch's, but it keeps its dataset's place, and so moves on to the next epoch by itself."""

    dataset: BatchDataset

    def __init__(self, dataset: BatchDataset, **options: Any) -> None:
        if not isinstance(dataset, BatchDataset):
            raise TypeError("this DataLoader takes an evtok.torch.BatchDataset(dataset, ...)")
        if options.pop("batch_size", None) is not None:
            raise SpecError("give `batch_size` to the BatchDataset, which makes whole batches")
        if not options.get("in_order", True):
            raise SpecError("ranks and saved states need batches in order; leave `in_order` on")
        super().__init__(dataset, batch_size=None, **options)
        if self.num_workers > 0:
            collate = options.get("collate_fn") or data.default_convert
            self.collate_fn = functools.partial(_with_position, collate)

    def __iter__(self) -> Iterator[Any]:
        if self.num_workers == 0:  # The dataset is read in this process, and keeps its own place.
            yield from super().__iter__()
            return
        self.dataset._counted = True
        self.dataset._publish()
        # Pinning makes a list of a tuple.
        steps = ((batch, tuple(position)) for batch, position in super().__iter__())
        yield from self.dataset._batches._follow(steps)

    def state_dict(self) -> dict[str, Any]:
        return self.dataset.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.dataset.load_state_dict(state)
