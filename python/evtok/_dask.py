"""Dask as a scheduler. It is imported only once a cluster is used."""

from __future__ import annotations

import contextlib
import functools
import logging
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from evtok._backend import Backend
from evtok._cluster import (
    Capacity,
    Cluster,
    Outcome,
    Round,
    TasksLostError,
    Worker,
    portable,
    summarize,
)
from evtok.errors import SpecError, StorageError

FETCH_SECONDS = 10


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise SpecError("a cluster needs Dask; run: pip install distributed") from None
    return distributed


def _attempt(current: Round, index: int) -> Outcome:
    worker = _distributed().get_worker()
    # Dask pauses a worker well before its limit, and each of its threads may be running a task.
    share = (worker.memory_manager.memory_limit or 0) // 2 // worker.state.nthreads
    return current.attempt(index, Worker(worker.address, share or None, worker.local_directory))


class DaskScheduler:
    def __init__(self, client: Any = None) -> None:
        self.client = client
        self._futures: dict[int, Any] = {}

    @contextlib.contextmanager
    def _connected(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            if self.client.status == "running":
                raise
            raise StorageError("the connection to the Dask scheduler was lost") from None

    def capacity(self) -> Capacity:
        return Capacity(sum(self.client.nthreads().values()))

    def submit(self, current: Round, indices: Sequence[int]) -> None:
        # A worker that fails to unpickle a task shuts down.
        task = portable(_distributed().protocol.pickle.dumps(functools.partial(_attempt, current)))
        name = uuid.uuid4().hex
        with self._connected():
            futures = self.client.map(task, indices, key=[f"evtok-{name}-{i}" for i in indices])
        self._futures.update(zip(indices, futures, strict=True))

    def poll(self, seconds: float) -> dict[int, Outcome]:
        outcomes = {}
        with self._connected():
            with self.client.as_current(), contextlib.suppress(TimeoutError):
                _distributed().wait(list(self._futures.values()), seconds)
            for index in [i for i, future in self._futures.items() if future.done()]:
                # A result goes with its worker, and the task then runs again.
                with contextlib.suppress(TimeoutError):
                    outcomes[index] = self._fetch(index)
                    self._futures.pop(index).release()
        return outcomes

    def _fetch(self, index: int) -> Outcome:
        try:
            outcome: Outcome = self._futures[index].result(FETCH_SECONDS)
        except TimeoutError:
            raise
        except Exception as error:
            raise TasksLostError([index], f"Dask failed: {summarize(error)}") from None
        return outcome

    def cancel(self) -> None:
        futures, self._futures = self._futures, {}
        for future in futures.values():
            future.release()


class CommandCluster(Cluster):
    """For `--scheduler`, where the command tells of a failure in one line of its own."""

    def __init__(self, backend: Backend) -> None:
        self._dask = DaskScheduler()
        super().__init__(backend, self._dask)

    def connect(self, address: str) -> None:
        client_class = _distributed().Client
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        # In two steps, since a client that failed to start hangs the exit unless it is closed.
        self._dask.client = client_class.__new__(client_class)
        try:
            self._dask.client.__init__(address, set_as_default=False)
        except ValueError as error:
            example = "--scheduler takes an address such as tcp://scheduler:8786"
            raise SpecError(f"{example}: {error}") from None

    def close(self) -> None:
        if self._dask.client is not None:
            self._dask.client.close()
