"""Polars' GPU engine, taken as the wish to tokenize on that GPU."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import polars as pl

from evtok.errors import DeviceError, EvtokWarning

T = TypeVar("T")


def is_gpu(engine: Any) -> bool:
    return isinstance(engine, pl.GPUEngine) or engine == "gpu"


def run_with(engine: Any, build: Callable[[str | None], T]) -> T:
    """Call `build` with the engine's device. Like Polars, fall back unless `raise_on_fail`."""
    if not is_gpu(engine):
        return build(None)
    gpu = engine if isinstance(engine, pl.GPUEngine) else pl.GPUEngine()
    try:
        return build("cuda" if gpu.device is None else f"cuda:{gpu.device}")
    except DeviceError as error:
        if gpu.config.get("raise_on_fail"):
            raise
        warnings.warn(f"tokenizing on the CPU instead: {error}", EvtokWarning, stacklevel=2)
    return build(None)
