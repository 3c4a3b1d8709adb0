"""Raw event tables in; a tokenizer and a sharded dataset of histories out."""

import typing as _typing

from evtok import _core
from evtok._batch_options import BatchOptions, SampleOptions
from evtok._compare import Comparison, compare
from evtok._dataset import Dataset, open
from evtok._device import DeviceArray
from evtok._mix import Mix, mix
from evtok._pipeline import build, fit, init, summary
from evtok._progress import Progress
from evtok._tokenizer import Tokenizer
from evtok._updating import append, erase
from evtok.bpe import BPE
from evtok.errors import (
    CancelledError,
    DataError,
    DeviceError,
    EvtokError,
    EvtokWarning,
    MemoryCapError,
    MissingEntityError,
    MissingFileError,
    SpecError,
    StorageError,
)

if _typing.TYPE_CHECKING:
    from evtok._batches import Batches
else:

    def __getattr__(name: str) -> type:
        """Batches needs NumPy, which would slow down every start of the command."""
        if name != "Batches":
            raise AttributeError(f"module 'evtok' has no attribute '{name}'")
        from evtok._batches import Batches

        return Batches


__version__ = _core.version()
__all__ = [
    "BPE",
    "BatchOptions",
    "Batches",
    "CancelledError",
    "Comparison",
    "DataError",
    "Dataset",
    "DeviceArray",
    "DeviceError",
    "EvtokError",
    "EvtokWarning",
    "MemoryCapError",
    "MissingEntityError",
    "MissingFileError",
    "Mix",
    "Progress",
    "SampleOptions",
    "SpecError",
    "StorageError",
    "Tokenizer",
    "append",
    "build",
    "compare",
    "erase",
    "fit",
    "init",
    "mix",
    "open",
    "summary",
]
