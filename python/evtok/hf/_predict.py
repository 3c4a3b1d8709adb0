"""The probability of an outcome, as the share of sampled futures that have it."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray

from evtok._batches import Batch
from evtok._call import warn
from evtok._dataset import Dataset
from evtok._generation import ENDINGS
from evtok._tokenizer import Tokenizer
from evtok.errors import DataError, SpecError
from evtok.hf._generation import Horizon, LogitsProcessor, Outcome, StoppingRule, outcome_ids

ROWS_AT_ONCE = 256

# Transformers samples among the 50 likeliest tokens by default, and a rare outcome is seldom one.
# A checkpoint's generation_config may bend the model's odds further.
PLAIN_SAMPLING = {
    "do_sample": True,
    "num_beams": 1,
    "temperature": 1.0,
    "top_k": 0,
    "top_p": 1.0,
    "top_h": None,
    "min_p": None,
    "typical_p": 1.0,
    "epsilon_cutoff": 0.0,
    "eta_cutoff": 0.0,
    "repetition_penalty": 1.0,
    "no_repeat_ngram_size": 0,
    "min_length": 0,
    "min_new_tokens": None,
    "forced_eos_token_id": None,
}


class Predictions(NamedTuple):
    """The result of [`predict`][evtok.hf.predict].

    Both tables have a row for each label that has a history in the split, in the labels' order.

    Attributes:
        table: Just what meds-evaluation takes: `subject_id`, `prediction_time`, `boolean_value`,
            `predicted_boolean_value` and `predicted_boolean_probability`.
        endings: Each label's `label_row`, and how many of its futures ended in each way: `outcome`,
            `horizon`, `eos` and `unfinished`.
    """

    table: pa.Table
    endings: pa.Table


def _lengths(model: Any, max_length: int | None, max_new_tokens: int | None) -> tuple[int, int]:
    """The prompt and its future share the model's context."""
    context: Any = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    if context is None and (max_length is None or max_new_tokens is None):
        raise SpecError(
            "the model states no context length; give `max_length` and `max_new_tokens`"
        )
    if max_new_tokens is None:
        max_new_tokens = context // 2 if max_length is None else context - max_length
    if max_length is None:
        max_length = context - max_new_tokens
    if min(max_length, max_new_tokens) < 1 or max_length + max_new_tokens > (context or np.inf):
        raise SpecError(
            f"`max_length` ({max_length}) and `max_new_tokens` ({max_new_tokens}) must be "
            f"positive, and together fit in the model's context of {context} tokens"
        )
    return max_length, max_new_tokens


def _times(batch: Batch, name: str) -> NDArray[np.datetime64]:
    return np.asarray(batch[name]).view("datetime64[us]")


def _count_endings(
    model: Any, tokenizer: Tokenizer, batch: Batch, goal: dict[str, Any], sampling: dict[str, Any]
) -> NDArray[np.int64]:
    """For each label, a count for each of ENDINGS."""
    prompts, mask = (
        torch.from_numpy(batch[name]).to(model.device) for name in ("input_ids", "attention_mask")
    )
    waited = _times(batch, "prediction_time") - _times(batch, "last_event_time")
    rule = StoppingRule(tokenizer, prompts.shape[1], waited=waited, **goal)
    futures = model.generate(
        input_ids=prompts,
        attention_mask=mask.long(),
        logits_processor=[LogitsProcessor(tokenizer, rule)],
        stopping_criteria=[rule],
        pad_token_id=tokenizer.pad_id,
        eos_token_id=tokenizer.eos_id,
        return_dict_in_generate=False,
        **sampling,
    )
    endings = rule.endings(futures).reshape(len(prompts), -1)
    return np.stack([np.sum(endings == name, axis=1) for name in ENDINGS], axis=1)


def _as_booleans(labels: NDArray[Any]) -> NDArray[np.bool_]:
    if labels.dtype.kind not in "biuf" or not np.isin(labels, (0, 1)).all():
        raise DataError("the labels must be booleans, or 0 and 1")
    return labels.astype(np.bool_)


def predict(
    model: torch.nn.Module,
    dataset: Dataset,
    labels: Any,
    *,
    outcome: Outcome,
    horizon: Horizon,
    split: str = "all",
    samples: int = 20,
    max_length: int | None = None,
    max_new_tokens: int | None = None,
    batch_size: int | None = None,
    label_columns: Sequence[str] | None = None,
    **sampling: Any,
) -> Predictions:
    """Estimate each label's probability, as the share of sampled futures that have the outcome.

    A future that reaches `max_new_tokens` first counts as having no outcome, and gives a warning.
    [Generation](generation.md) has the rules.

    Args:
        model: A causal model of Transformers that was trained on this tokenizer's ids.
        dataset: A dataset of the `stream` scheme.
        labels: A table or file of entities, times and booleans, as `Dataset.batches` takes it.
        outcome: The tokens that count: ids, or patterns such as `"ADMISSION//*"`.
        horizon: How long after a label's time they count: a `timedelta`, seconds, or a text such as
            `"30d"`.
        split: The split whose labels to take.
        samples: How many futures to draw for each label.
        max_length: The most tokens of a prompt, which is the latest that was known at the label's
            time. The default is half of the model's context.
        max_new_tokens: The most tokens of a future. The default is the rest of the context.
        batch_size: How many labels are sampled at once. The default makes 256 futures.
        label_columns: The names of the labels' entity, time and value, if they are not the usual
            ones.
        **sampling: Keywords of the model's `generate()`. `temperature`, `top_k` and the like are
            off unless they are given here.

    Returns:
        The probabilities, and how the futures ended.

    Raises:
        SpecError: The outcome matches no token, or the lengths do not fit in the model's context.
        DataError: The labels are not booleans, or none has a history by its time.
    """
    tokenizer = dataset.tokenizer
    goal = {"horizon": horizon, "outcome": outcome_ids(tokenizer, outcome)}
    if not goal["outcome"] or horizon is None:
        raise SpecError("a prediction needs an outcome and a horizon")
    if not isinstance(samples, Integral) or samples < 1:
        raise SpecError(f"`samples` must be a positive integer, and not {samples!r}")
    max_length, max_new_tokens = _lengths(model, max_length, max_new_tokens)
    sampling = PLAIN_SAMPLING | sampling
    sampling |= {"max_new_tokens": max_new_tokens, "num_return_sequences": samples}
    batches = dataset.batches(
        split,
        labels=labels,
        label_columns=label_columns,
        batch_size=max(1, ROWS_AT_ONCE // samples) if batch_size is None else batch_size,
        max_length=max_length,
        padding_side="left",
        shuffle=False,
    )
    counts = batches.counts()
    if counts["samples"] == 0:
        raise DataError(f"no label has a history in the split '{split}' by its time")
    if left_out := counts["labels_with_no_history"]:
        warn(f"labels with no row, for they have no history: {left_out:,}")

    parts, was_training = [], model.training
    model.eval()
    try:
        for batch in batches:
            truth = _as_booleans(batch["labels"])
            endings = _count_endings(model, tokenizer, batch, goal, sampling)
            parts.append(
                (
                    batch["label_rows"],
                    batch["entity_ids"],
                    _times(batch, "prediction_time"),
                    truth,
                    endings,
                )
            )
    finally:
        model.train(was_training)
    return _tables(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def _tables(
    rows: NDArray[Any],
    entities: NDArray[Any],
    times: NDArray[Any],
    truth: NDArray[Any],
    endings: NDArray[Any],
) -> Predictions:
    counts = dict(zip(ENDINGS, endings.T, strict=True))
    if unfinished := counts["unfinished"].sum():
        warn(
            f"{unfinished:,} of {endings.sum():,} samples met neither the outcome nor the horizon "
            "within `max_new_tokens`. They count as no outcome, so probabilities are too low"
        )
    probability = counts["outcome"] / endings.sum(axis=1)
    table = {
        "subject_id": entities,
        "prediction_time": times,
        "boolean_value": truth,
        "predicted_boolean_value": probability > 0.5,
        "predicted_boolean_probability": probability.astype(np.float32),
    }
    order = np.argsort(rows)
    return Predictions(
        pa.table(table).take(order), pa.table({"label_row": rows, **counts}).take(order)
    )
