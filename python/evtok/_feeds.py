"""Handing a user's tables to a job.

A thread of its own pulls the batches of each, since a query can compute for a long time and cannot
be interrupted. A cancelled job stops waiting for that thread, which ends after its current batch.
"""

import atexit
import contextlib
import os
import queue
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evtok import _frames
from evtok._backend import Batches
from evtok._call import Call, stop_all
from evtok._spec import HeldTable
from evtok._status import Status
from evtok._tables import Stream
from evtok.errors import CancelledError, EvtokError

POLL_EVERY = 0.05  # Seconds.
EXIT_PATIENCE = 5.0

_pulling: set[threading.Thread] = set()


class _Feed:
    """The schema of a table, then its batches, then None; or an exception at any point."""

    def __init__(self, table: HeldTable, call: Call) -> None:
        self._call = call
        self._items: queue.Queue[Any] = queue.Queue(maxsize=1)
        self._closed = False
        self._wanted = threading.Event()
        self._thread = threading.Thread(target=self._pull, args=[table], daemon=True)
        _pulling.add(self._thread)
        self._thread.start()

    def _pull(self, table: HeldTable) -> None:
        try:
            self._put_all(table)
        except BaseException as failure:
            self._put(failure)
        finally:
            _pulling.discard(self._thread)

    def _put_all(self, table: HeldTable) -> None:
        schema, batches = _frames.open_stream(table)
        self._put(schema)
        # A job that is refused must leave a stream that can be read only once as it was.
        self._wanted.wait()
        if not self._closed and all(map(self._put, batches)):
            self._put(None)

    def _put(self, item: Any) -> bool:
        if not self._closed:
            self._items.put(item)
        return not self._closed

    def take(self) -> Any:
        while not self._call.cancelled:
            try:
                item = self._items.get(timeout=POLL_EVERY)
            except queue.Empty:
                continue
            if isinstance(item, BaseException):
                self._call.source_failure = self._call.source_failure or item
                raise EvtokError("the source failed")
            return item
        raise CancelledError("cancelled")

    def batches(self) -> Iterator[pa.RecordBatch]:
        self._wanted.set()
        while (batch := self.take()) is not None:
            yield batch

    def close(self) -> None:
        self._closed = True
        self._wanted.set()
        with contextlib.suppress(queue.Empty):
            self._items.get_nowait()  # Room for a put() that is waiting.


def _describe(exception: BaseException, action: str) -> tuple[int, str]:
    return Status.IO, str(exception)


def _spool(stream: Stream, call: Call, stack: contextlib.ExitStack) -> Stream:
    folder = call.tmp and os.fsdecode(call.tmp)
    file = stack.enter_context(tempfile.TemporaryFile(dir=folder or None))  # noqa: SIM115
    schema, batches = stream
    with pa.ipc.new_stream(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    file.seek(0)
    return schema, iter(pa.ipc.open_stream(file))


@contextlib.contextmanager
def feeding(tables: list[HeldTable], call: Call) -> Iterator[None]:
    """Within this context, the tables are the call's data."""
    _frames.refuse_shared_readers(tables)
    # A query on a DuckDB connection ends the one before it, so only the last can stay open.
    relations = [table.name for table in tables if _frames.is_duckdb(table.data)]
    with contextlib.ExitStack() as stack:
        stack.callback(setattr, call, "data", ())
        for table in tables:
            feed = stack.enter_context(contextlib.closing(_Feed(table, call)))
            stream = feed.take(), feed.batches()
            if table.name in relations[:-1]:
                stream = _spool(stream, call, stack)
            call.data += ((table.name, Batches(*stream, _describe)),)
        yield


@atexit.register
def _wait_for_feeds() -> None:
    """A thread that is inside another library when the interpreter ends may abort the process."""
    stop_all()
    deadline = time.monotonic() + EXIT_PATIENCE
    for thread in list(_pulling):
        if thread.is_alive():
            thread.join(max(0, deadline - time.monotonic()))
