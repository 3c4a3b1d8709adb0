"""The exceptions and the warning. Each exception is also the built-in one that fits it."""

__all__ = [
    "CancelledError",
    "DataError",
    "EvtokError",
    "EvtokWarning",
    "MemoryCapError",
    "MissingEntityError",
    "MissingFileError",
    "SpecError",
    "StorageError",
]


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
