"""Batches for PyTorch's DataLoader and torch.distributed."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from multiprocessing.context import BaseContext
from typing import Any, Generic, NamedTuple, TypedDict, Unpack, cast, overload

import numpy as np
import torch
import torch.distributed
from torch.utils import data
from typing_extensions import TypeVar  # PyTorch needs it too. Python's own has no `default` yet.

from evtok import _batching, _transfer
from evtok._batch_options import BatchOptions
from evtok._batches import Batch, Batches
from evtok._dataset import Dataset
from evtok._mix import Mix
from evtok._position import MOST_PHASES, Position, start_of
from evtok._tensor_batch import TensorBatch
from evtok._transfer import Device
from evtok.errors import SpecError

__all__ = ["BatchDataset", "DataLoader", "LoaderOptions", "TensorBatch"]

T = TypeVar("T", default=TensorBatch)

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


class BatchDataset(data.IterableDataset[TensorBatch]):
    """The batches of [`Dataset.batches`][evtok.Dataset.batches], as dicts of tensors.

    Scalars and strings are Python's own. Each loop gives a whole epoch, but the first after
    `load_state_dict` gives the rest of one. `len()` gives the steps of an epoch. Read it with this
    module's [`DataLoader`][evtok.torch.DataLoader], or give PyTorch's `batch_size=None`.

    Args:
        dataset: A dataset, or a mix of several.
        split: The split to take, or `"all"` for every history.
        filler_target: Whether a masked filler gets the one target `[PAD]`, which `n_targets` leaves
            out. It is for a model that takes the mean of its losses, since the mean of none is NaN.
        **options: Any of [`BatchOptions`][evtok.BatchOptions]. `rank` and `world_size` default to
            those of `torch.distributed`, even if that starts later.

    Raises:
        SpecError: There is no such split, or an option is wrong.
    """

    def __init__(
        self,
        dataset: Dataset | Mix,
        split: str = "train",
        *,
        filler_target: bool = False,
        **options: Unpack[BatchOptions],
    ) -> None:
        if "device" in options:
            raise TypeError("`device` is the loader's: evtok.torch.DataLoader(batches, device=...)")
        self._filler_target = filler_target
        self._given = {
            key: value for key, value in options.items() if key in ("rank", "world_size")
        }
        self._batches = Batches(dataset, split, {**options, **_share(self._given)})
        self._shared = _SharedStart()
        self._next_start: Position | None = None  # From set_epoch() or a state, for one loop.
        self._first_cursor = 0  # Of the latest loop.
        self._followed = False  # Whether this module's DataLoader reads ahead, and keeps the place.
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

    def _tensors(self, steps: Iterable[tuple[Batch, Position]]) -> Iterator[TensorBatch]:
        for batch, position in steps:
            if self._batches._options["format"]:
                keywords = _Keywords(batch)
                keywords.position = position
                yield cast(TensorBatch, keywords)
            else:
                if self._filler_target:
                    _give_pad_target(batch)
                tensors = {name: _converted(array) for name, array in batch.items()}
                yield TensorBatch(tensors, position=position)

    def __iter__(self) -> Iterator[TensorBatch]:
        worker = data.get_worker_info()
        if worker is None:
            batches = self._batches
            return self._tensors(
                batches._read(batches._position) if self._followed else self._steps()
            )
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

    def __repr__(self) -> str:
        return f"<evtok.torch.BatchDataset of {self._batches._describe()}>"

    def counts(self) -> dict[str, Any]:
        """Count what the current epoch holds, as [`Batches.counts`][evtok.Batches.counts] does."""
        return self._batches.counts()

    @property
    def epoch(self) -> int:
        """The epoch that the saved place is in."""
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
        """Give the place in the epoch, to save in a checkpoint.

        Args:
            batch: The last batch that was trained on. It is needed only under PyTorch's own
                `DataLoader` with workers, which does not tell what was taken.

        Returns:
            The place after `batch`, or else after the last one that was taken.

        Raises:
            SpecError: Such workers have read ahead, and there is no `batch`.
        """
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
        """Make the next loop go on from a saved place, with any number of ranks.

        Raises:
            SpecError: The state is of another dataset, or of other options.
        """
        self._batches.load_state_dict(state)
        if data.get_worker_info() is None or "skip" not in state:
            self._start_next_at(self._batches._position)
            return
        self._worker_place = _WorkerPlace(self._batches._position, state["skip"])
        self._worker_resumes = True


def _with_position(collate: Callable[[Any], Any], batch: dict[str, Any]) -> tuple[Any, Position]:
    position = _position_of(batch)  # First, as a `collate_fn` may do anything to the batch.
    return collate(batch), position


class LoaderOptions(TypedDict, total=False):
    """The keywords of PyTorch's `DataLoader` that suit whole batches. Each can be left out.

    Attributes:
        num_workers: The processes that make batches. Each decodes the rank's data again, so they
            pay only for a slow `collate_fn`. The default is none.
        pin_memory: Whether to pin each tensor. With a `device` it has no effect.
        timeout: The most seconds to wait for a worker's batch.
        worker_init_fn: A function that each worker calls first, with its number.
        multiprocessing_context: How workers start, such as `"spawn"`.
        generator: The source of the workers' seeds. It changes no batch of evtok's.
        prefetch_factor: How many batches each worker makes ahead.
        persistent_workers: Whether workers stay from one epoch to the next.
    """

    num_workers: int
    pin_memory: bool
    timeout: float
    worker_init_fn: Callable[[int], None] | None
    multiprocessing_context: BaseContext | str | None
    generator: torch.Generator | None
    prefetch_factor: int | None
    persistent_workers: bool


class DataLoader(data.DataLoader[TensorBatch], Generic[T]):
    """PyTorch's `DataLoader`, which here also keeps its dataset's place and feeds a device.

    Each loop gives the next epoch, with workers too. Lightning and Accelerate save its state in
    their checkpoints.

    Args:
        dataset: The batches. Their options set the size of a batch, so there is no `batch_size`
            here.
        device: Where the tensors arrive, such as `"cuda"`. A batch crosses to a CUDA device in one
            asynchronous copy from one pinned buffer, during the step before its own. Its tensors
            then share one storage. This has not run on a GPU.
        collate_fn: A function that gets each batch, on the host, and returns what the loop gets.
        **options: Any of [`LoaderOptions`][evtok.torch.LoaderOptions].

    Raises:
        SpecError: There is no such device.
    """

    dataset: BatchDataset
    use_stateful_dataloader = True  # So Accelerate's checkpoints have its state.
    _accelerated = False

    @overload
    def __init__(
        self: "DataLoader[TensorBatch]",
        dataset: BatchDataset,
        *,
        device: Device | None = None,
        collate_fn: None = None,
        **options: Unpack[LoaderOptions],
    ) -> None: ...
    @overload
    def __init__(
        self,
        dataset: BatchDataset,
        *,
        device: Device | None = None,
        collate_fn: Callable[[TensorBatch], T],
        **options: Unpack[LoaderOptions],
    ) -> None: ...
    def __init__(
        self,
        dataset: BatchDataset,
        *,
        device: Device | None = None,
        collate_fn: Callable[[TensorBatch], T] | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(dataset, BatchDataset):
            raise TypeError("this DataLoader takes an evtok.torch.BatchDataset(dataset, ...)")
        if options.pop("batch_size", None) is not None:
            raise SpecError("give `batch_size` to the BatchDataset, which makes whole batches")
        if not options.get("in_order", True):
            raise SpecError("ranks and saved states need batches in order; leave `in_order` on")
        self.device = None if device is None else _transfer.find_device(device)
        if self.device is not None:
            options["pin_memory"] = False  # It would pin each tensor, only to copy it again.
        collate: Callable[[Any], Any] = collate_fn or data.default_convert
        super().__init__(dataset, batch_size=None, collate_fn=collate, **options)
        # Lightning looks for it there.
        self.sampler.set_epoch = dataset.set_epoch  # type: ignore[attr-defined]
        # To predict, Lightning makes a loader anew from the attributes of the one that it is given.
        wrapped = isinstance(collate, functools.partial) and collate.func is _with_position
        if self._reads_ahead and not wrapped:
            self.collate_fn = functools.partial(_with_position, collate)

    @property
    def _reads_ahead(self) -> bool:
        return bool(self.num_workers > 0 or self.device is not None)

    @property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate's prepare() asks this, and then leaves the ranks and the device to us."""
        self._accelerated = True
        return True

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, prepared: bool) -> None:
        self._accelerated = prepared

    def __iter__(self) -> Iterator[T]:  # type: ignore[override]
        if self.device is not None or not self._accelerated or "accelerate" not in sys.modules:
            yield from self._batches()
            return
        from accelerate import PartialState, utils

        for batch in self._batches():
            yield utils.send_to_device(batch, PartialState().device)

    def _batches(self) -> Iterator[Any]:
        if not self._reads_ahead:  # The dataset keeps its own place.
            yield from super().__iter__()
            return
        self.dataset._begin_loop()
        if self.num_workers > 0:
            len(self.dataset)  # Forked workers then have the count of batches.
        self.dataset._followed = True
        try:
            source = super().__iter__()  # Each worker takes its copy of the dataset here.
            # A subclass's __iter__ may be a generator, which reads the flag at its first batch.
            first = list(itertools.islice(source, 1))
        finally:
            self.dataset._followed = False
        # Pinning makes a list of a tuple.
        steps: Iterator[tuple[Any, Position]] = (
            (batch, tuple(at)) for batch, at in itertools.chain(first, source)
        )
        if self.device is not None:
            steps = _transfer.ahead(steps, self.device)
        # The place moves only here, so a batch that was fetched ahead does not count as taken.
        yield from self.dataset._batches._follow(steps)

    def set_epoch(self, epoch: int) -> None:
        """Choose the next loop's epoch. Without this, it is the one after the last loop's."""
        self.dataset.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """Give the place after the last batch that the loop took, to save in a checkpoint.

        Batches that workers or the device have fetched ahead do not count.
        """
        return self.dataset.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next loop go on from a saved place, with any number of ranks and workers.

        Raises:
            SpecError: The state is of another dataset, or of other options.
        """
        self.dataset.load_state_dict(state)
