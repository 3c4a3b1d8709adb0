"""Hugging Face Transformers: a tokenizer to save beside a model, and a Trainer."""

from evtok.hf._tokenizer import from_transformers, to_transformers
from evtok.hf._trainer import Trainer

__all__ = ["Trainer", "from_transformers", "to_transformers"]
