"""Showing the progress of long work, in a terminal or a notebook."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias

BAR_WIDTH = 30
QUIET_START = 0.5  # Seconds. Quicker work shows nothing unless it is asked to.


class Progress(NamedTuple):
    """How far a job has come. A function that is given as `progress` gets these.

    Attributes:
        step: A word such as `"open"`, `"read"`, `"fit"`, `"encode"` or `"verify"`. The last is
            `"done"`.
        fraction: How much of the step is done, from 0 to 1, or None if that is unknown.
        rows: How many rows the step has handled.
    """

    step: str
    fraction: float | None
    rows: int

    def __str__(self) -> str:
        bar = ""
        if self.fraction is not None:
            cells = "#" * int(self.fraction * BAR_WIDTH)
            bar = f"[{cells:-<{BAR_WIDTH}}] {int(self.fraction * 100):3}%  "
        return f"{self.step:6} {bar}" + (f"{self.rows:,} rows" if self.rows else "")


Display: TypeAlias = Callable[[Progress], object]
ProgressArgument: TypeAlias = bool | Display | None


def _is_watched() -> bool:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return True
    return bool(sys.stderr and sys.stderr.isatty()) and os.environ.get("TERM") != "dumb"


class _Line:
    """One line of standard error. Notebooks, like terminals, redraw it after a carriage return."""

    def __init__(self, delay: float) -> None:
        self._start = time.monotonic() + delay
        self._width = 0

    def show(self, progress: Progress) -> None:
        if time.monotonic() >= self._start:
            # A line that wrapped could not be drawn over.
            text = str(progress)[: shutil.get_terminal_size().columns - 1]
            print("\r" + text.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(text)

    def clear(self) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)


@contextmanager
def display_for(progress: ProgressArgument) -> Iterator[Display]:
    if callable(progress):
        yield progress
    elif progress or (progress is None and _is_watched()):
        line = _Line(0 if progress else QUIET_START)
        try:
            yield line.show
        finally:
            line.clear()
    else:
        yield lambda _: None
