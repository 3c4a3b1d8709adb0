"""Bits per row, which compares models across ways of tokenizing. Calling it needs PyTorch."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtok import _arrays, _core
from evtok._tokenizer import Tokenizer
from evtok.dbtoken.tokenizer import DBTokenizer

__all__ = ["bits_per_row"]

LN2 = math.log(2)

# In the order of evtok_bits_group.
_GROUPS = ("eos", "time", "milestone", "age", "class", "text", "numeric", "level", "fused")
_CONTEXT = 1024  # Tokens that are kept of the windows before. A numeric fact has far fewer.


@dataclass(frozen=True)
class _Scored:
    """A batch, with a row for each window. The last three have no columns for a discrete model."""

    inputs: NDArray[np.int64]
    targets: NDArray[np.int64]
    bits: NDArray[np.float64]
    values: NDArray[np.float64]
    means: NDArray[np.float64]
    deviations: NDArray[np.float64]


def _as_tuple(batch: Mapping[str, Any], continuous: bool) -> list[Any]:
    """One of Dataset.batches(), or of evtok.torch."""
    import torch

    names = ["input_ids", "values", "targets", "target_values"][:: 1 if continuous else 2]
    if missing := [name for name in names if name not in batch]:
        raise ValueError(
            f"the batches have no '{missing[0]}'; they need next-token targets of the stream "
            "scheme, and `model_type` must suit the tokenizer"
        )
    return [torch.as_tensor(batch[name]) for name in names]


def _run(model: Any, batch: Any, continuous: bool) -> _Scored:
    from torch.nn.functional import cross_entropy

    if isinstance(batch, Mapping):
        batch = _as_tuple(batch, continuous)
    if continuous:
        inputs, _, targets, values = batch
        logits, means, deviations, *_ = model(*batch)
    else:
        inputs, targets, values, means, deviations = batch[0], batch[1], None, None, None
        logits, _ = model(inputs)
    known = targets.clamp(min=0).reshape(-1).long()
    nats = cross_entropy(logits.reshape(-1, logits.size(-1)), known, reduction="none")
    rows = len(targets), -1
    floats = (nats / LN2, values, means, deviations)
    return _Scored(
        _arrays.flat_ids(inputs).reshape(rows),
        _arrays.flat_ids(targets).reshape(rows),
        *(_arrays.flat(each, np.float64).reshape(rows) for each in floats),
    )


class _Totals:
    def __init__(self, tokenizer: Tokenizer, censored: bool) -> None:
        self._tokenizer = tokenizer
        self._censored = censored
        self._previous = np.empty(0, np.int64)
        self.adjusted = np.zeros(len(_GROUPS))
        self.raw, self.rows, self.tokens = 0.0, 0, 0

    def add(self, batch: _Scored, row: int) -> None:
        """A window may open within a fact, so it is read after whatever is known to precede it."""
        first = batch.inputs[row, :1]
        before = self._previous if np.array_equal(self._previous[-1:], first) else first
        ids = np.concatenate([before, batch.targets[row]])
        values = batch.values[row]
        if len(values):
            values = np.concatenate([np.full(len(before), np.nan), values])
        said = batch.bits[row], batch.means[row], batch.deviations[row]
        adjusted, raw, rows, tokens = _core.stream_score(
            self._tokenizer._handle, ids, values, *said, self._censored
        )
        self.adjusted += np.frombuffer(adjusted)
        self.raw, self.rows, self.tokens = self.raw + raw, self.rows + rows, self.tokens + tokens
        self._previous = ids[-_CONTEXT:]


def bits_per_row(
    model: Any,
    tokenizer: DBTokenizer | Tokenizer,
    dataloader: Iterable[Any],
    model_type: str = "discrete",
    n_batches: int | None = None,
    tail_mode: str = "width",
) -> dict[str, Any]:
    """Measure the bits that a model spends on each row of data. This needs PyTorch.

    Args:
        model: A discrete model takes the inputs, and returns the logits and a loss. A continuous
            one takes all four tensors of a batch, and returns the logits and then each value's mean
            and deviation.
        tokenizer: The model's tokenizer.
        dataloader: Batches of `(inputs, targets)`, or if continuous of
            `(inputs, input values, targets, target values)`. Negative targets are padding. The
            dicts of `Dataset.batches` will do too.
        model_type: `"discrete"` or `"continuous"`.
        n_batches: The most batches to read. The default is all.
        tail_mode: With `"censored"`, numbers beyond the clip thresholds are scored by mass and not
            by density.

    Returns:
        `bpr`, its part for each group of tokens such as `time_bpr`, and `bpr_raw`, `n_rows`,
        `tokens_per_row` and `tail_mode`.
    """
    import torch

    if tail_mode not in ("width", "censored"):
        raise ValueError(f"tail_mode must be 'width' or 'censored', not {tail_mode!r}")
    if model_type not in ("discrete", "continuous"):
        raise ValueError(f"model_type must be 'discrete' or 'continuous', not {model_type!r}")
    plain = tokenizer.tokenizer if isinstance(tokenizer, DBTokenizer) else tokenizer
    totals = _Totals(plain, tail_mode == "censored")
    was_training = model.training
    model.eval()
    try:
        with torch.no_grad():
            for batch in itertools.islice(dataloader, n_batches):
                scored = _run(model, batch, model_type == "continuous")
                for row in range(len(scored.targets)):
                    totals.add(scored, row)
    finally:
        if was_training:
            model.train()

    rows = max(totals.rows, 1)
    by_group = zip(_GROUPS, totals.adjusted.tolist(), strict=True)
    return {
        "bpr": float(totals.adjusted.sum()) / rows,
        "bpr_raw": totals.raw / rows,
        **{f"{group}_bpr": bits / rows for group, bits in by_group},
        "n_rows": totals.rows,
        "tokens_per_row": totals.tokens / rows,
        "tail_mode": tail_mode,
    }
