"""The exceptions and the warning. Each exception is also the built-in one that fits it."""

__all__ = [
    "CancelledError",
    "DataError",
    "DeviceError",
    "EvtokError",
    "EvtokWarning",
    "MemoryCapError",
    "MissingEntityError",
    "MissingFileError",
    "SpecError",
    "StorageError",
]


class EvtokError(Exception):
    """The base of evtok's exceptions. A message says what is wrong, and where."""


class DataError(EvtokError, ValueError):
    """The data is bad: an input is malformed, or a dataset or a tokenizer is damaged."""


class SpecError(EvtokError, ValueError):
    """The spec or an argument is wrong, such as a column that the data lacks."""


class StorageError(EvtokError, OSError):
    """A disk or a bucket failed to read or write."""


class MissingFileError(StorageError, FileNotFoundError):
    """There is no such file or dataset."""


class MissingEntityError(EvtokError, KeyError):
    """The dataset has no history with that id."""

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would put quotes around the message.


class MemoryCapError(EvtokError, MemoryError):
    """The memory cap, or the machine's memory, is too small."""


class DeviceError(EvtokError, RuntimeError):
    """The GPU that was asked for is missing, has too little memory, or has failed."""


class CancelledError(EvtokError):
    """The work was stopped before its end. Ctrl-C raises `KeyboardInterrupt` instead."""


class EvtokWarning(UserWarning):
    """The work went on, but something needs a look, such as rows that were left out."""
