"""The library's rounds of tasks, on any scheduler. See `_dask`, `_executor` and `_spark`."""

from __future__ import annotations

import contextlib
import operator
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeAlias

from evtok import _core
from evtok._backend import Backend
from evtok._call import Call
from evtok._status import Status, status_of
from evtok.errors import DataError, EvtokError, StorageError

WAIT_SECONDS = 0.1
KEEP_SECONDS = 60
RETRIES = 2
TASKS_PER_SLOT = 2  # So that a slow task, or a lost one, holds a round up for less.
FEWEST_TASKS, MOST_TASKS = 8, 4096  # The workers of an adaptive cluster come once there are tasks.
SMALLEST_CAP = 64 << 20

# An attempt's id, or its error. Either way the scheduler sees a call that returned.
Outcome: TypeAlias = int | EvtokError | ImportError


class Worker(NamedTuple):
    """Where an attempt runs, and that place's own defaults."""

    name: str | None = None
    memory: int | None = None
    tmp: str | None = None


class _TaskCall(Call):
    def clean(self, message: str) -> str:
        """Only the driver knows whether to speak of `--memory` or of `memory`."""
        return self.backend.redact(message)


@dataclass
class _Kept:
    """What a worker keeps from one task of a round to the next, since making it anew may take as
    long as a small task."""

    tokenizer: _core.TokenizerHandle | None = None
    idle_pools: list[_core.MemoryPoolHandle] = field(default_factory=list)

    def load_tokenizer(self, folder: bytes, call: Call) -> None:
        """Should this fail, the task loads it, and says what is wrong."""
        if self.tokenizer is None:
            with contextlib.suppress(EvtokError):
                file = folder + b"/tokenizer.json"
                self.tokenizer = call.run_briefly(_core.tokenizer_load, file, call)

    @contextlib.contextmanager
    def memory_pool(self) -> Iterator[_core.MemoryPoolHandle]:
        """Tasks that run at once have one each, as they have a cap each."""
        try:
            pool = self.idle_pools.pop()
        except IndexError:
            pool = _core.memory_pool_new()
        try:
            yield pool
        finally:
            self.idle_pools.append(pool)


_kept: dict[bytes, _Kept] = {}


def _kept_for(path: bytes) -> _Kept:
    """A worker is never told that a round has ended, so it forgets each after a while."""
    with contextlib.suppress(KeyError):
        return _kept[path]
    _kept.clear()
    kept = _kept[path] = _Kept()
    forget = threading.Timer(KEEP_SECONDS, _kept.pop, (path, None))
    forget.daemon = True
    forget.start()
    return kept


@dataclass(frozen=True)
class Round:
    """What a scheduler sends to its workers."""

    path: bytes
    backend: Backend

    @property
    def name(self) -> str:
        return os.fsdecode(self.path).rpartition(".")[2]

    def attempt(self, index: int, worker: Worker | None = None) -> Outcome:
        worker = worker or Worker()
        memory = None if worker.memory is None else max(worker.memory, SMALLEST_CAP)
        call = _TaskCall(self.backend, threads=1, memory=memory, tmp=worker.tmp)
        kept = _kept_for(self.path)
        if self.name == "encode":
            kept.load_tokenizer(os.path.dirname(self.path), _TaskCall(self.backend))
        call.tokenizer = kept.tokenizer
        try:
            with kept.memory_pool() as call.memory_pool:
                return call.run_briefly(_core.task_run, self.path, index, call)
        except DataError as error:
            return DataError(str(error))
        except EvtokError as error:
            name = worker.name or f"{socket.gethostname()} (process {os.getpid()})"
            return type(error)(f"on the worker {name}: {error}")


def portable(pickled: bytes) -> Callable[[int], Outcome]:
    """The function in `pickled`, as one that a worker without evtok can unpickle, and then refuse.

    cloudpickle sends a local function by value, and logs do not show what it has captured.
    """

    def evtok_task(index: int) -> Outcome:
        import importlib
        import pickle

        try:
            importlib.import_module("evtok._cluster")
        except ImportError as error:
            return ImportError(f"a worker cannot import evtok ({error}); install it")
        outcome: Outcome = pickle.loads(pickled)(index)
        return outcome

    return evtok_task


class TasksLostError(Exception):
    """A scheduler has given up on some of these tasks, for a reason of its own."""

    def __init__(self, indices: Sequence[int], cause: str) -> None:
        super().__init__(cause)
        self.indices = sorted(indices)


def summarize(exception: BaseException) -> str:
    return f"{type(exception).__name__}: {exception}".strip().partition("\n")[0]


class Capacity(NamedTuple):
    """How many tasks run at once: in all, and on a machine whose memory they have to share."""

    slots: int
    per_machine: int = 1


class Scheduler(Protocol):
    """It has to get Round.attempt() called for each task, again if the worker dies."""

    def capacity(self) -> Capacity: ...

    def submit(self, current: Round, indices: Sequence[int]) -> None: ...

    def poll(self, seconds: float) -> dict[int, Outcome]:
        """Wait until all that were submitted have ended, or that long. Give each outcome once."""

    def cancel(self) -> None:
        """Forget all tasks. Those that run need not be stopped."""


class Cluster:
    """The Python side of evtok_cluster."""

    def __init__(self, backend: Backend, scheduler: Scheduler, tasks: int | None = None) -> None:
        self._backend, self._scheduler = backend, scheduler
        self._tasks = None if tasks is None else operator.index(tasks)
        self._round = Round(b"", backend)
        self._attempt_ids: list[int] = []
        self._failures: Counter[int] = Counter()

    def count_tasks(self) -> tuple[int, int]:
        """Into how many a step is divided, and how many share a machine."""
        slots, per_machine = self._scheduler.capacity()
        usual = min(max(TASKS_PER_SLOT * slots, FEWEST_TASKS), MOST_TASKS)
        return usual if self._tasks is None else self._tasks, per_machine

    def start(self, path: bytes, count: int) -> None:
        self._round = Round(path, self._backend)
        self._attempt_ids = [0] * count
        self._failures.clear()
        self._scheduler.submit(self._round, range(count))

    def wait(self) -> list[int]:
        again = []
        for index, outcome in sorted(self._scheduler.poll(WAIT_SECONDS).items()):
            if isinstance(outcome, int):
                self._attempt_ids[index] = outcome
                continue
            self._failures[index] += 1
            # Another attempt would meet any other error too.
            if not isinstance(outcome, StorageError) or self._failures[index] > RETRIES:
                raise outcome
            again.append(index)
        if again:
            time.sleep(WAIT_SECONDS)
            self._scheduler.submit(self._round, again)
        return self._attempt_ids

    def stop(self) -> None:
        self._scheduler.cancel()

    def _name(self, indices: Sequence[int]) -> str:
        """As the library names a task."""
        name = f"{self._round.name} task {indices[0] + 1} of {len(self._attempt_ids)}"
        return name if len(indices) == 1 else f"{name}, or one of {len(indices) - 1} others"

    def describe(self, exception: BaseException, action: str) -> tuple[int, str]:
        if isinstance(exception, EvtokError):
            return status_of(exception), str(exception)
        if isinstance(exception, ImportError):
            return Status.USAGE, str(exception)
        if isinstance(exception, TasksLostError):
            return Status.IO, self._backend.redact(f"{self._name(exception.indices)}: {exception}")
        return Status.IO, self._backend.redact(f"the scheduler failed: {summarize(exception)}")
