"""A drop-in for fastpragma's data module: change the import, and keep the rest of the program."""

try:
    import polars  # noqa: F401
except ImportError as error:
    raise ImportError(
        "evtok.fastpragma needs Polars; install it with: pip install polars"
    ) from error

from evtok.fastpragma._dataset import PRAGMADataset
from evtok.fastpragma._source import DataSource
from evtok.fastpragma._tokenizer import Tokenizer

__all__ = ["DataSource", "PRAGMADataset", "Tokenizer"]
