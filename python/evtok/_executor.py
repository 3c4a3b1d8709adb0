"""Any concurrent.futures.Executor as a scheduler."""

from __future__ import annotations

import concurrent.futures
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from typing import Any

from evtok._cluster import RETRIES, Capacity, Outcome, Round, TasksLostError, summarize
from evtok.errors import SpecError


def _like(pool: Any) -> ProcessPoolExecutor:
    """A pool shows its settings only in these attributes."""
    return ProcessPoolExecutor(
        pool._max_workers, pool._mp_context, pool._initializer, pool._initargs
    )


def _end_workers(broken: Any) -> None:
    """A pool that breaks while it starts a worker misses that one, and waits for it for ever."""
    for worker in list((broken._processes or {}).values()):
        worker.terminate()


class ExecutorScheduler:
    """A process pool is of no more use once one worker has died, so the build goes on in a copy."""

    def __init__(self, executor: Executor) -> None:
        if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
            raise TypeError(f"`executor` must be a concurrent.futures.Executor; it is {executor!r}")
        self._given = self._executor = executor
        self._tasks: dict[Future[Outcome], tuple[Round, int]] = {}
        self._breaks = 0  # Since a task last ended.
        if isinstance(executor, ProcessPoolExecutor):
            # A worker that was forked during the build would hold its lock for as long as it lives.
            self._start(int).exception()

    def close(self) -> None:
        if self._executor is not self._given:
            self._executor.shutdown(cancel_futures=True)

    def capacity(self) -> Capacity:
        workers = getattr(self._given, "_max_workers", None) or 1
        local = isinstance(self._given, ProcessPoolExecutor | concurrent.futures.ThreadPoolExecutor)
        return Capacity(workers, workers if local else 1)

    def _start(self, *call: Any) -> Future[Outcome]:
        try:
            future: Future[Outcome] = self._executor.submit(*call)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        if not isinstance(future, Future):
            raise SpecError(
                "`executor` is no concurrent.futures.Executor, since its `submit` gives another "
                "kind of future; for a Dask client, call evtok.dask.build"
            )
        return future

    def submit(self, current: Round, indices: Sequence[int]) -> None:
        for index in indices:
            self._tasks[self._start(current.attempt, index)] = current, index

    def poll(self, seconds: float) -> dict[int, Outcome]:
        outcomes, broken = {}, None
        for future in concurrent.futures.wait(self._tasks, seconds).done:
            index = self._tasks[future][1]
            try:
                outcomes[index] = future.result()
            except BrokenExecutor as error:
                broken = error
                continue
            except Exception as error:
                raise TasksLostError([index], f"the executor failed: {summarize(error)}") from None
            del self._tasks[future]
            self._breaks = 0
        if broken is not None:
            self._start_again(broken)
        return outcomes

    def _start_again(self, broken: BrokenExecutor) -> None:
        tasks = sorted(self._tasks.values(), key=lambda task: task[1])
        self._breaks += 1
        if not isinstance(self._given, ProcessPoolExecutor):
            cause = f"the executor broke: {summarize(broken)}"
            raise TasksLostError([index for _, index in tasks], cause)
        _end_workers(self._executor)
        if self._breaks > RETRIES:
            running = [index for _, index in tasks[: self.capacity().slots]]
            cause = f"its worker died {self._breaks} times; if memory ran out, set a lower `memory`"
            raise TasksLostError(running, cause)
        self.close()
        self._executor = _like(self._given)
        self._tasks = {self._start(Round.attempt, *task): task for task in tasks}

    def cancel(self) -> None:
        tasks, self._tasks = self._tasks, {}
        for future in tasks:
            future.cancel()
