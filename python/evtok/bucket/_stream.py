"""One run of a bucketizer: its threads, Ctrl-C, and the exit.

A feeder thread reads the user's iterable, so that a delay can fire while that blocks. No thread
holds the BucketStream, so dropping it ends the run.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Self

from evtok import _core
from evtok.bucket._buckets import Bucket, Rules, bucket_from
from evtok.errors import CancelledError, EvtokError

_FEEDER_GRACE = 0.5  # Seconds that the exit waits for iterables, which may block for ever.


class _Run:
    """What the threads share."""

    def __init__(self, handle: _core.BucketizerHandle) -> None:
        self.handle = handle
        self.failure: BaseException | None = None  # What ended the input early.
        self.closed = False
        # It is kept here since close() may run after the module's names are gone, at the exit.
        self._cancel = _core.bucketizer_cancel
        # The exit closes standard input unless something holds it, and aborts the process if a
        # feeder is then blocked on it. Such a feeder holds this object.
        self._stdin = sys.stdin
        self.feeders: list[threading.Thread] = []
        self.workers: list[threading.Thread] = []

    def start(self, items: Iterator[Any], paired: bool) -> None:
        _runs.add(weakref.ref(self, _runs.discard))
        _leave_if_exiting()
        for _ in range(_core.bucketizer_threads(self.handle)):
            self.workers.append(_start(self._work))
        self.feeders.append(_start(self._feed, items, paired))

    def close(self) -> None:
        self.closed = True
        self._cancel(self.handle)

    def _work(self) -> None:
        _core.bucketizer_work(self.handle)

    def _feed(self, items: Iterator[Any], paired: bool) -> None:
        try:
            _core.bucketizer_feed(self.handle, items, paired)
        except BaseException as failure:
            if not self.closed:
                self.failure = failure
        finally:
            _core.bucketizer_finish(self.handle)


def _start(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="evtok.bucket", daemon=True)
    thread.start()
    return thread


class BucketStream(Iterator[Bucket]):
    """The buckets of one run, as an iterator. It comes from `Bucketizer.run`.

    If the input raises an exception, it gives the buckets of all that came before, and then raises
    that. Leaving its `with` block, or dropping it, ends the run.
    """

    def __init__(
        self, handle: _core.BucketizerHandle, rules: Rules, items: Iterator[Any], paired: bool
    ) -> None:
        run = _Run(handle)
        self._run: _Run | None = run
        self._rules = rules
        self._process = os.getpid()
        try:
            run.start(items, paired)
        except BaseException:
            self.close()
            raise

    def __next__(self) -> Bucket:
        run = self._run
        if run is None:
            raise StopIteration
        try:
            return self._take(run)
        except BaseException:
            self.close()
            raise

    def _take(self, run: _Run) -> Bucket:
        if os.getpid() != self._process:
            raise EvtokError("a bucket stream cannot cross a fork; call run() in the new process")
        try:
            fields = _core.bucketizer_next(run.handle)
        except CancelledError as error:
            _leave_if_exiting()
            raise (StopIteration() if run.closed else self._rules.explain(error)) from None
        if fields:
            return bucket_from(fields)
        failure, run.failure = run.failure, None
        if isinstance(failure, CancelledError):
            failure = self._rules.explain(failure)
        raise failure or StopIteration

    def close(self) -> None:
        """End the run from any thread, without waiting. Sentences in progress are dropped."""
        run, self._run = self._run, None
        if run:
            run.close()

    def __del__(self) -> None:
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


_runs: set[weakref.ref[_Run]] = set()  # Unlike a WeakSet, it can be copied in one step.
_exiting = threading.Event()


def _leave_if_exiting() -> None:
    if _exiting.is_set() and threading.current_thread().daemon:
        raise SystemExit  # It ends a daemon thread without a traceback.


@atexit.register
def _stop_all() -> None:
    """A thread that is still inside a tokenizer's native code could abort the process."""
    _exiting.set()
    runs = [run for reference in _runs.copy() if (run := reference())]
    for run in runs:
        run.close()
    deadline = time.monotonic() + _FEEDER_GRACE
    for run in runs:
        for worker in run.workers:
            worker.join()
        for feeder in run.feeders:
            feeder.join(max(0, deadline - time.monotonic()))


os.register_at_fork(after_in_child=_runs.clear)  # Their threads are not in the child.
