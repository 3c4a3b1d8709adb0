"""Calls into the C library: their options, warnings and errors, Ctrl-C, and the exit.

Long work runs on a thread of its own. The caller's thread only waits, so that Python can deliver
signals to it at any moment, and no KeyboardInterrupt lands inside a callback.
"""

from __future__ import annotations

import atexit
import contextlib
import operator
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from evtok import _core
from evtok._backend import Backend, StrPath
from evtok._progress import Progress, ProgressArgument, display_for
from evtok.errors import EvtokError, EvtokWarning, SpecError

if TYPE_CHECKING:
    from types import FrameType

    from evtok._cluster import Cluster

T = TypeVar("T")

# The values of evtok_style.
TEXT, BRIEF, JSON = range(3)

REPORT_EVERY = 0.1  # Seconds.
_KEYWORDS = {
    "overwrite": "overwrite=True",
    "memory": "`memory`",
    "tmp": "`tmp`",
    "kind": "`kind`",
    "device": "`device`",
}
_FLAG = re.compile(rf"(?<![^ ])--({'|'.join(_KEYWORDS)})\b")
_ADVISED_CAP = re.compile(r"(?<= )--memory (\d+[MG])\b")
_PACKAGE = os.path.dirname(__file__) + os.sep


def without_lines(message: str) -> str:
    """A spec that was a dict has no lines to speak of."""
    message = message.replace("the source on line 1 ", "an earlier source ")
    return re.sub(r"\bspec, line 1\b", "spec", message)


def warn(message: str) -> None:
    """Attribute the warning to the first caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, EvtokWarning, stacklevel=level)


def _positive(name: str, value: int | None) -> int:
    if value is None:
        return 0
    if operator.index(value) < 1:
        raise SpecError(f"`{name}` must be at least 1, or None for the default; it is {value}")
    if operator.index(value) >= 1 << 63:
        raise SpecError(f"`{name}` must be below 2^63; it is {value}")
    return value


class Options:
    """The Python side of evtok_options. The defaults suit serving, which needs no backend."""

    backend_handle: _core.BackendHandle | None = None
    threads = 0
    memory = 0
    tmp: bytes | None = None
    overwrite = False
    tokenizer: _core.TokenizerHandle | None = None
    cancel_handle: _core.CancelHandle | None = None
    data: tuple[tuple[str, object], ...] = ()
    cluster: Cluster | None = None
    memory_pool: _core.MemoryPoolHandle | None = None
    device: str | None = None
    progress: Progress | None = None
    _warnings: tuple[str, ...] = ()

    def fields(self) -> tuple[Any, ...]:
        """In the order in which the extension reads them."""
        return (
            self.backend_handle,
            self.threads,
            self.memory,
            self.tmp,
            self.overwrite,
            self.tokenizer,
            self.cancel_handle,
            self.data,
            self.cluster,
            self.memory_pool,
            self.device,
        )

    def on_progress(self, step: str, fraction: float, rows: int) -> None:
        self.progress = Progress(step, fraction if fraction >= 0 else None, rows)

    def on_warning(self, message: str) -> None:
        self._warnings += (message,)

    def clean(self, message: str) -> str:
        return without_lines(message.replace("--device ", "`device` "))

    def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run `work` on this thread, then pass its warnings and its error on."""
        try:
            return work(*arguments)
        except EvtokError as error:
            failure = self._explain(error)
        finally:
            for message in self._warnings:
                warn(self.clean(message))
            self._warnings = ()
        raise failure  # Out here, it is not chained to the message before cleaning.

    def _explain(self, error: EvtokError) -> BaseException:
        return type(error)(self.clean(str(error)))


class Call(Options):
    """One use of the library with a backend."""

    def __init__(
        self,
        backend: Backend,
        *,
        threads: int | None = None,
        memory: int | str | None = None,
        tmp: StrPath | None = None,
    ) -> None:
        self.backend = backend
        self.backend_handle = _core.backend_new(backend)
        self.cancel_handle = self._cancel = _core.cancel_new()
        self.threads = _positive("threads", threads)
        size = _core.size_parse(memory) if isinstance(memory, str) else memory
        self.memory = _positive("memory", size)
        self.tmp = None if tmp is None else os.fsencode(tmp)
        self.cancelled = False
        self.spec_is_dict = False
        self.source_failure: BaseException | None = None  # What a user's stream raised.
        self._ended = threading.Event()

    def path(self, path: StrPath) -> bytes:
        return os.fsencode(self.backend.uri_of(path))

    def cancel(self) -> None:
        self.cancelled = True
        _core.cancel_request(self._cancel)

    def clean(self, message: str) -> str:
        message = _ADVISED_CAP.sub(r'memory="\1"', message)
        message = _FLAG.sub(lambda flag: _KEYWORDS[flag[1]], message)
        return self.backend.redact(without_lines(message) if self.spec_is_dict else message)

    def _explain(self, error: EvtokError) -> BaseException:
        if _exiting.is_set() and self.cancelled:
            return SystemExit()  # It ends a daemon thread without a traceback.
        interrupt, self.backend.interrupt = self.backend.interrupt, None
        return interrupt or self.source_failure or super()._explain(error)

    def _tracked(self, work: Callable[..., T], *arguments: Any) -> T:
        try:
            _running.add(self)
            if _exiting.is_set() and threading.current_thread().daemon:
                raise SystemExit
            return work(*arguments)
        finally:
            _running.discard(self)
            self._ended.set()

    def run_briefly(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run `work` on this thread. The interpreter will not exit under it."""
        return self.run(lambda: self._tracked(work, *arguments))

    def run_at_length(self, work: Callable[[], T], progress: ProgressArgument) -> T:
        """Run `work` so that Ctrl-C stops it, and report its progress."""
        return self.run_briefly(lambda: self._watch(work, progress))

    def _watch(self, work: Callable[[], T], progress: ProgressArgument) -> T:
        results: list[T] = []
        failures: list[BaseException] = []
        done = threading.Event()

        def serve() -> None:
            try:
                results.append(work())
            except BaseException as failure:
                failures.append(failure)
            finally:
                done.set()

        worker = threading.Thread(target=serve, name="evtok", daemon=True)
        with display_for(progress) as show:
            try:
                worker.start()
                while not done.wait(REPORT_EVERY):
                    if _core.signal_is_pending():
                        self.cancel()
                    show(self.progress or Progress("open", None, 0))
            except BaseException:
                self.cancel()
                if worker.ident is not None:
                    _wait_through_interrupts(done)
                raise
            if failures:
                raise failures.pop()
            if callable(progress):
                show(Progress("done", 1.0, 0))
        return results[0]


@contextlib.contextmanager
def signals_deferred() -> Iterator[None]:
    """Let SIGTERM and SIGHUP cancel the calls within, and end the process only afterwards."""
    _core.signals_defer()
    try:
        yield
    finally:
        _core.signals_resume()


def _wait_through_interrupts(event: threading.Event) -> None:
    """The library is removing what it wrote, and its threads must not outlive the interpreter."""
    while not event.is_set():
        try:
            event.wait()
        except KeyboardInterrupt:
            continue


_running: set[Call] = set()
_exiting = threading.Event()


@atexit.register
def stop_all() -> None:
    """A C thread that asks for the GIL after this point would abort the process."""
    _exiting.set()
    calls = list(_running)
    for call in calls:
        call.cancel()
    for call in calls:
        _wait_through_interrupts(call._ended)


os.register_at_fork(after_in_child=_running.clear)  # Their threads are not in the child.
