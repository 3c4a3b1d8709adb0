"""The library's threads for one epoch, and stopping them whatever happens."""

import atexit
import os
import threading
from typing import Any

import numpy as np

from evtok import _core
from evtok._call import Call
from evtok._position import Position

# What the extension makes arrays with. The types are in the order of evtok_element.
MAKERS = (
    np.ndarray,
    lambda strings: np.array(strings, object),
    *map(np.dtype, (np.bool_, np.int32, np.int64, np.float32, np.float64)),
)

_running: set["Loader"] = set()


class Loader:
    def __init__(
        self, sampler: "_core.SamplerHandle", share: tuple[int, ...], start: Position, call: Call
    ) -> None:
        self._sampler, self._call = sampler, call  # The library's threads use both.
        self._home = os.getpid(), threading.get_ident()
        self._lock = threading.RLock()
        self._handle: _core.LoaderHandle | None = call.run(
            _core.loader_start, sampler, share, start, call
        )
        _running.add(self)

    def next(self) -> tuple[dict[str, Any], Position] | None:
        if os.getpid() != self._home[0]:
            raise RuntimeError(
                "an iterator of batches cannot go on in a forked process; start a new one"
            )
        with self._lock:
            if self._handle is None:
                raise SystemExit  # Only the interpreter's exit stops a loader that is in use.
            return self._call.run(_core.loader_next, self._handle, MAKERS)

    def stop(self) -> None:
        self._call.cancel()
        with self._lock:
            handle, self._handle = self._handle, None
            if handle is not None:
                _core.loader_free(handle)
        _running.discard(self)

    def close(self) -> None:
        """The collector may call this on one of the library's threads, which cannot join itself."""
        process, thread = self._home
        if os.getpid() != process or self._handle is None:
            return
        if threading.get_ident() == thread:
            self.stop()
        else:
            threading.Thread(target=self.stop, name="evtok", daemon=True).start()


@atexit.register
def _stop_all() -> None:
    """A C thread that asks for the GIL after this point would abort the process."""
    for loader in list(_running):
        loader.stop()


os.register_at_fork(after_in_child=_running.clear)
