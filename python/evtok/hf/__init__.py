"""Hugging Face Transformers: a tokenizer to save beside a model, a Trainer, and generation."""

from evtok.hf._generation import LogitsProcessor, StoppingRule
from evtok.hf._predict import Predictions, predict
from evtok.hf._tokenizer import from_transformers, to_transformers
from evtok.hf._trainer import Trainer

__all__ = [
    "LogitsProcessor",
    "Predictions",
    "StoppingRule",
    "Trainer",
    "from_transformers",
    "predict",
    "to_transformers",
]
