"""Raw event tables in; a tokenizer and a sharded dataset of histories out."""

from evtok import _core
from evtok._dataset import Dataset, open
from evtok._pipeline import build, fit, init, summary
from evtok._progress import Progress
from evtok._tokenizer import Tokenizer
from evtok.bpe import BPE
from evtok.errors import (
    CancelledError,
    DataError,
    EvtokError,
    EvtokWarning,
    MemoryCapError,
    MissingEntityError,
    MissingFileError,
    SpecError,
    StorageError,
)

__version__ = _core.version()
__all__ = [
    "BPE",
    "CancelledError",
    "DataError",
    "Dataset",
    "EvtokError",
    "EvtokWarning",
    "MemoryCapError",
    "MissingEntityError",
    "MissingFileError",
    "Progress",
    "SpecError",
    "StorageError",
    "Tokenizer",
    "build",
    "fit",
    "init",
    "open",
    "summary",
]
