"""A drop-in for dbtoken: `from evtok.dbtoken import DBTokenizer`.

See docs/guides/from-dbtoken.md.
"""

try:
    import polars  # noqa: F401
except ImportError as error:
    raise ImportError("evtok.dbtoken needs Polars: pip install polars") from error

from evtok.dbtoken import distribution_utils, metrics
from evtok.dbtoken.tokenizer import DBTokenizer

__version__ = "0.6.0"  # The release that this stands in for.
__all__ = ["DBTokenizer", "distribution_utils", "metrics"]
