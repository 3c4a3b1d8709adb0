"""The exceptions and the warning. Each exception is also the built-in one that fits it."""

import enum


class EvtokError(Exception):
    """The base of all that evtok raises."""


class DataError(EvtokError, ValueError):
    """Bad data: in an input, a dataset or a tokenizer."""


class SpecError(EvtokError, ValueError):
    """A bad spec or argument, such as a column that the data lacks."""


class StorageError(EvtokError, OSError):
    """A disk or a bucket failed."""


class MissingFileError(StorageError, FileNotFoundError):
    """There is no such file or dataset."""


class MissingEntityError(EvtokError, KeyError):
    """The dataset has no history with that id."""

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would put quotes around the message.


class MemoryCapError(EvtokError, MemoryError):
    """The memory cap, or the machine's memory, is too small."""


class CancelledError(EvtokError):
    """The work was stopped before its end."""


class EvtokWarning(UserWarning):
    """Rows were left out, or cells could not be read."""


class Status(enum.IntEnum):
    """The values of evtok_status."""

    OK = 0
    INVALID = 1
    USAGE = 2
    IO = 3
    NOT_FOUND = 4
    NO_MEMORY = 5
    CANCELLED = 6


_CLASSES: dict[int, type[EvtokError]] = {
    Status.INVALID: DataError,
    Status.USAGE: SpecError,
    Status.IO: StorageError,
    Status.NOT_FOUND: MissingFileError,
    Status.NO_MEMORY: MemoryCapError,
    Status.CANCELLED: CancelledError,
}


def status_of(error: EvtokError) -> int:
    """The reverse of from_status()."""
    return next((code for code, kind in _CLASSES.items() if type(error) is kind), Status.IO)


def from_status(status: int, message: str) -> EvtokError:
    """The exception for a failure of the C library."""
    return _CLASSES.get(status, EvtokError)(message)
