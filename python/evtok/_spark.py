"""Spark as a scheduler. Each round is a job, with a partition for each task."""

from __future__ import annotations

import functools
import os
import re
import uuid
from collections.abc import Sequence
from typing import Any

from evtok._cluster import Capacity, Outcome, Round, TasksLostError, Worker, portable

MIB = 1 << 20
# What Spark leaves beside an executor's heap unless it is told otherwise, in MiB.
LEAST_OVERHEAD, OVERHEAD_SHARE = 384, 0.1


def _attempt(current: Round, memory: int | None, index: int) -> Outcome:
    folders = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")
    return current.attempt(index, Worker(None, memory, folders[index % len(folders)] or None))


def _new_list(context: Any) -> Any:
    """An accumulator. A task's items reach the driver's list as soon as that task has ended."""

    class Lists:  # Local, so that a worker can unpickle it without evtok.
        def zero(self, value: list[Any]) -> list[Any]:
            return []

        def addInPlace(self, total: list[Any], part: list[Any]) -> list[Any]:
            total.extend(part)
            return total

    return context.accumulator([], Lists())


def cause_of(error: BaseException) -> str:
    """The line of a Java exception that says what happened."""
    lines = str(getattr(error, "java_exception", error)).strip().splitlines()
    return re.sub(r"^org\.apache\.spark\.\w+: ", "", lines[0]) if lines else type(error).__name__


class _Job:
    """One submission. Outcomes come early through an accumulator, and for certain at its end."""

    def __init__(self, context: Any, name: str, task: Any, indices: Sequence[int]) -> None:
        from pyspark import InheritableThread

        self.tag = f"evtok-{uuid.uuid4().hex}"
        self.pending = set(indices)
        self._failure: Exception | None = None
        early = _new_list(context)
        self._outcomes: list[tuple[int, Outcome]] = early.value

        def run(index: int) -> tuple[int, Outcome]:
            outcome = index, task(index)
            early.add([outcome])
            return outcome

        def collect() -> None:
            try:
                context.addJobTag(self.tag)
                context.setJobDescription(name)
                self._outcomes.extend(context.parallelize(indices, len(indices)).map(run).collect())
            except Exception as error:
                self._failure = error

        self.thread = InheritableThread(collect, daemon=True)
        self.thread.start()

    def take_outcomes(self) -> dict[int, Outcome]:
        found = dict(self._outcomes.pop() for _ in range(len(self._outcomes)))
        outcomes = {index: found[index] for index in self.pending & found.keys()}
        self.pending -= outcomes.keys()
        if self._failure is not None and self.pending:
            raise TasksLostError(list(self.pending), f"Spark failed: {cause_of(self._failure)}")
        return outcomes


class SparkScheduler:
    def __init__(self, session: Any) -> None:
        self._context = session.sparkContext
        self._jobs: list[_Job] = []

    def _setting(self, name: str, default: Any = None) -> Any:
        return self._context.getConf().get(f"spark.{name}") or default

    def _mib(self, name: str) -> int:
        return int(self._context._jsc.sc().conf().getSizeAsMb(f"spark.{name}", "0"))

    def _slots_of_executor(self) -> int:
        cores = self._setting("executor.cores", 1)
        return max(int(cores) // int(self._setting("task.cpus", 1)), 1)

    def _is_confined(self) -> bool:
        """These cluster managers kill an executor that takes more memory than it asked for."""
        return bool(self._context.master.startswith(("yarn", "k8s")))

    def capacity(self) -> Capacity:
        slots = self._context.defaultParallelism
        if self._context.master.startswith("local"):
            return Capacity(slots, slots)
        return Capacity(slots, self._slots_of_executor())

    def _memory(self) -> int | None:
        """Half of a task's share of what an executor has beside its heap, if that is limited."""
        mib = self._mib("executor.pyspark.memory")
        if not mib and self._is_confined():
            usual = max(LEAST_OVERHEAD, int(OVERHEAD_SHARE * self._mib("executor.memory")))
            mib = self._mib("executor.memoryOverhead") or usual
        return mib * MIB // 2 // self._slots_of_executor() or None

    def submit(self, current: Round, indices: Sequence[int]) -> None:
        from pyspark import cloudpickle

        task = portable(cloudpickle.dumps(functools.partial(_attempt, current, self._memory())))
        self._jobs.append(_Job(self._context, f"evtok: {current.name}", task, indices))

    def poll(self, seconds: float) -> dict[int, Outcome]:
        self._jobs[0].thread.join(seconds)
        outcomes: dict[int, Outcome] = {}
        for job in self._jobs:
            outcomes |= job.take_outcomes()
        self._jobs = [job for job in self._jobs if job.pending]
        return outcomes

    def cancel(self) -> None:
        jobs, self._jobs = self._jobs, []
        for job in jobs:
            self._context.cancelJobsWithTag(job.tag)
