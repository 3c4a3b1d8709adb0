"""A drop-in for dbtoken: `from evtok.dbtoken import DBTokenizer`. See docs/dbtoken.md."""

try:
    import polars  # noqa: F401
except ImportError as error:
    raise ImportError("evtok.dbtoken needs Polars: pip install 'evtok[dbtoken]'") from error

from evtok.dbtoken import metrics
from evtok.dbtoken.tokenizer import DBTokenizer

__all__ = ["DBTokenizer", "metrics"]
