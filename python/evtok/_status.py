"""The library's statuses, and the exception that each becomes."""

import enum

from evtok.errors import (
    CancelledError,
    DataError,
    DeviceError,
    EvtokError,
    MemoryCapError,
    MissingFileError,
    SpecError,
    StorageError,
)


class Status(enum.IntEnum):
    """The values of evtok_status."""

    OK = 0
    INVALID = 1
    USAGE = 2
    IO = 3
    NOT_FOUND = 4
    NO_MEMORY = 5
    CANCELLED = 6
    DEVICE = 7


_CLASSES: dict[int, type[EvtokError]] = {
    Status.INVALID: DataError,
    Status.USAGE: SpecError,
    Status.IO: StorageError,
    Status.NOT_FOUND: MissingFileError,
    Status.NO_MEMORY: MemoryCapError,
    Status.CANCELLED: CancelledError,
    Status.DEVICE: DeviceError,
}


def status_of(error: EvtokError) -> int:
    """The reverse of from_status()."""
    return next((code for code, kind in _CLASSES.items() if type(error) is kind), Status.IO)


def from_status(status: int, message: str) -> EvtokError:
    """The exception for a failure of the C library."""
    return _CLASSES.get(status, EvtokError)(message)
