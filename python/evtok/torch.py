"""Batches for PyTorch's DataLoader and torch.distributed."""

import functools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Unpack

import numpy as np
import torch
import torch.distributed
from torch.utils import data

from evtok import _batching
from evtok._batch_options import BatchOptions
from evtok._batches import Batch, Batches
from evtok._dataset import Dataset
from evtok._mix import Mix
from evtok._position import MOST_PHASES, Position, start_of
from evtok.errors import SpecError

__all__ = ["BatchDataset", "DataLoader"]

# A loop that stops within this many steps is a peek, or Lightning's sanity check.
_PEEK_STEPS = 2
_MOST_LOCAL_RANKS = 256
_KVT_PAD = 0


def _converted(array: Any) -> Any:
    if not isinstance(array, np.ndarray):
        return array
    return torch.from_numpy(array) if array.ndim and array.dtype.kind in "biuf" else array.tolist()


def _give_pad_target(batch: Batch) -> None:
    """The first token of a filler is padding, and becomes its own target."""
    if batch["filler"] and "mlm_mask" in batch:
        batch["mlm_mask"][0], batch["event_labels"][0] = True, _KVT_PAD


class _Keywords(dict[str, Any]):
    """A batch whose keys are all the model's, so its position must be kept beside them."""

    position: Position


def _position_of(batch: Mapping[str, Any]) -> Position:
    return batch.position if isinstance(batch, _Keywords) else tuple(batch["position"])


def _is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def _share(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options `rank` and `world_size`, with those of torch.distributed as their defaults."""
    share = dict(given)
    if _is_distributed():
        share.setdefault("world_size", torch.distributed.get_world_size())
        if share["world_size"] != 1:  # With 1, each process reads everything.
            share.setdefault("rank", torch.distributed.get_rank())
    return share


class _SharedStart:
    """Where workers start. It is in shared memory, since they may outlast an epoch.

    Ranks that were spawned from one process share that memory too, so each has its own row.
    """

    def __init__(self) -> None:
        # A row has a position's length, and then the position.
        shape = _MOST_LOCAL_RANKS, 1 + len(start_of(0)) + 2 * MOST_PHASES
        self._positions = torch.zeros(shape, dtype=torch.int64).share_memory_()
        self._claims = torch.zeros(_MOST_LOCAL_RANKS, dtype=torch.int64).share_memory_()
        self.row: int | None = None  # None until the process has a rank.

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._positions.share_memory_()  # A plain pickle or a copy has private memory.
        self._claims.share_memory_()

    def put(self, position: Position) -> None:
        rows = slice(None) if self.row is None else self.row
        self._positions[rows, : 1 + len(position)] = torch.tensor((len(position), *position))
        self._claims[rows] = 0

    def get(self) -> Position:
        length, *numbers = self._positions[self.row or 0].tolist()
        return tuple(numbers[:length])

    def is_claimed(self) -> bool:
        return bool(self._claims[self.row or 0])

    def claim(self, loop: int) -> Position:
        """The first loop's workers get the position, and those of later loops its whole epoch."""
        mark = 1 + loop % (1 << 62)
        if not self.is_claimed():
            self._claims[self.row or 0] = mark
        position = self.get()
        return position if self._claims[self.row or 0] == mark else start_of(position[0])


class _WorkerPlace(NamedTuple):
    """A worker's next batch is `skip` steps after `position`. With None it has no more."""

    position: Position
    skip: int | None


class BatchDataset(data.IterableDataset):  # type: ignore[misc]
    """Dataset.batches() as dicts of tensors, with scalars and strings as Python's own.

    Each loop gives a whole epoch, but the first after load_state_dict() gives the rest of one.
    `rank` and `world_size` default to those of torch.distributed. Give a DataLoader
    `batch_size=None`, or use the one of this module.

    `filler_target` gives a masked filler the one target [PAD], which `n_targets` leaves out. It is
    for a model that takes the mean of its losses, since the mean of none is NaN.
    """

    def __init__(
        self,
        dataset: Dataset | Mix,
        split: str = "train",
        *,
        filler_target: bool = False,
        **options: Unpack[BatchOptions],
    ) -> None:
        self._filler_target = filler_target
        self._given = {
            key: value for key, value in options.items() if key in ("rank", "world_size")
        }
        self._batches = Batches(dataset, split, {**options, **_share(self._given)})
        self._shared = _SharedStart()
        self._next_start: Position | None = None  # From set_epoch() or a state, for one loop.
        self._first_cursor = 0  # Of the latest loop.
        self._followed = False  # True in the workers of this module's DataLoader.
        self._worker_loops = 0
        self._worker_place: _WorkerPlace | None = None  # Only in a worker.
        self._worker_resumes = False
        self._start_next_at(self._batches._position)

    def _find_rank(self) -> None:
        """Frameworks start torch.distributed late, often after the datasets are made."""
        if _is_distributed():
            self._batches.rank, self._batches.world_size = _batching.share(_share(self._given))
            self._shared.row = torch.distributed.get_rank() % _MOST_LOCAL_RANKS

    def __getstate__(self) -> dict[str, Any]:
        self._find_rank()  # A spawned worker cannot ask torch.distributed.
        return self.__dict__

    def _start_next_at(self, position: Position) -> None:
        self._find_rank()
        self._next_start = position
        self._shared.put(position)

    def _begin_loop(self) -> None:
        self._find_rank()
        epoch, cursor = self._batches._position[:2]
        start, self._next_start = self._next_start, None
        if start is None or start[0] != epoch:
            # After a longer loop that was left early, the same epoch would repeat its batches.
            peeked = cursor - self._first_cursor <= _PEEK_STEPS * self._batches.world_size
            start = start_of(epoch if peeked else epoch + 1)
        self._batches._move(start)
        self._first_cursor = start[1]
        self._shared.put(start)

    def _steps(self) -> Iterator[tuple[Batch, Position]]:
        """As a generator it begins at its first batch, so an unused iterator changes nothing."""
        self._begin_loop()
        for batch in self._batches:
            yield batch, self._batches._position

    def _worker_steps(
        self, place: _WorkerPlace, n_workers: int
    ) -> Iterator[tuple[Batch, Position]]:
        if place.skip is None:
            return
        for batch, position in self._batches._read(place.position, place.skip, n_workers):
            ended = position[0] != place.position[0]
            self._worker_place = _WorkerPlace(position, None if ended else n_workers - 1)
            yield batch, position

    def _tensors(self, steps: Iterable[tuple[Batch, Position]]) -> Iterator[Batch]:
        for batch, position in steps:
            if self._batches._options["format"]:
                keywords = _Keywords(batch)
                keywords.position = position
                yield keywords
            else:
                if self._filler_target:
                    _give_pad_target(batch)
                tensors = {name: _converted(array) for name, array in batch.items()}
                yield tensors | {"position": position}

    def __iter__(self) -> Iterator[Batch]:
        worker = data.get_worker_info()
        if worker is None:
            return self._tensors(self._steps())
        self._find_rank()
        # The workers of one loop have one base seed. Persistent ones keep it for all their loops.
        self._worker_loops += 1
        loop = worker.seed - worker.id + self._worker_loops
        start = self._shared.get() if self._followed else self._shared.claim(loop)
        if self._worker_place is None or not self._worker_resumes:
            self._worker_place = _WorkerPlace(start, worker.id)
        self._worker_resumes = False
        return self._tensors(self._worker_steps(self._worker_place, worker.num_workers))

    def __len__(self) -> int:
        self._find_rank()
        return len(self._batches)

    def counts(self) -> dict[str, Any]:
        """As Batches.counts()."""
        return self._batches.counts()

    @property
    def epoch(self) -> int:
        return self._batches.epoch

    def set_epoch(self, epoch: int) -> None:
        """Choose the next loop's epoch. A state of that epoch that was just loaded still holds."""
        self._find_rank()
        # Accelerate's own loaders call this before each loop, and nothing else gives them away.
        caller = sys._getframe(1).f_globals.get("__name__")
        if caller == "accelerate.data_loader" and self._batches.world_size > 1:
            raise SpecError(
                "Accelerate would share these batches among the ranks a second time, and lose most "
                "of them; prepare an evtok.torch.DataLoader, or train with evtok.hf.Trainer"
            )
        if epoch != self.epoch or self._next_start is None or self._shared.is_claimed():
            self._batches.set_epoch(epoch)
            self._start_next_at(start_of(self.epoch))

    def state_dict(self, batch: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The place after `batch`, or after the last one that was taken."""
        if batch is not None:
            return self._batches._state_at(_position_of(batch))
        if place := self._worker_place:  # torchdata's StatefulDataLoader asks each worker.
            return self._batches._state_at(place.position) | {"skip": place.skip}
        self._find_rank()
        if self._shared.is_claimed():
            raise SpecError(
                "workers read ahead, so pass the last batch, as in state_dict(batch), "
                "or use evtok.torch.DataLoader"
            )
        return self._batches.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._batches.load_state_dict(state)
        if data.get_worker_info() is None or "skip" not in state:
            self._start_next_at(self._batches._position)
            return
        self._worker_place = _WorkerPlace(self._batches._position, state["skip"])
        self._worker_resumes = True


def _with_position(collate: Callable[[Any], Any], batch: dict[str, Any]) -> tuple[Any, Position]:
    position = _position_of(batch)  # First, as a `collate_fn` may do anything to the batch.
    return collate(batch), position


class DataLoader(data.DataLoader):  # type: ignore[misc]
    """torch's, but it keeps its dataset's place, and so moves on to the next epoch by itself."""

    dataset: BatchDataset
    use_stateful_dataloader = True  # So Accelerate's checkpoints have its state.
    _accelerated = False

    def __init__(self, dataset: BatchDataset, **options: Any) -> None:
        if not isinstance(dataset, BatchDataset):
            raise TypeError("this DataLoader takes an evtok.torch.BatchDataset(dataset, ...)")
        if options.pop("batch_size", None) is not None:
            raise SpecError("give `batch_size` to the BatchDataset, which makes whole batches")
        if not options.get("in_order", True):
            raise SpecError("ranks and saved states need batches in order; leave `in_order` on")
        super().__init__(dataset, batch_size=None, **options)
        self.sampler.set_epoch = dataset.set_epoch  # Lightning looks for it there.
        collate = options.get("collate_fn") or data.default_convert
        # To predict, Lightning makes a loader anew from the attributes of the one that it is given.
        wrapped = isinstance(collate, functools.partial) and collate.func is _with_position
        if self.num_workers > 0 and not wrapped:
            self.collate_fn = functools.partial(_with_position, collate)

    @property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate's prepare() asks this, and then leaves the ranks and the device to us."""
        self._accelerated = True
        return True

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, prepared: bool) -> None:
        self._accelerated = prepared

    def __iter__(self) -> Iterator[Any]:
        if not self._accelerated or "accelerate" not in sys.modules:
            yield from self._batches()
            return
        from accelerate import PartialState, utils

        for batch in self._batches():
            yield utils.send_to_device(batch, PartialState().device)

    def _batches(self) -> Iterator[Any]:
        if self.num_workers == 0:  # The dataset is read in this process, and keeps its own place.
            yield from super().__iter__()
            return
        self.dataset._begin_loop()
        len(self.dataset)  # Forked workers then have the count of batches, and need not make it.
        self.dataset._followed = True
        try:
            steps = super().__iter__()  # Each worker takes its copy of the dataset here.
        finally:
            self.dataset._followed = False
        # Pinning makes a list of a tuple.
        yield from self.dataset._batches._follow((batch, tuple(at)) for batch, at in steps)

    def set_epoch(self, epoch: int) -> None:
        self.dataset.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        return self.dataset.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.dataset.load_state_dict(state)
