"""The same classes, for programs that import them from `fastpragma.data`."""

from evtok.fastpragma import DataSource, PRAGMADataset, Tokenizer

__all__ = ["DataSource", "PRAGMADataset", "Tokenizer"]
