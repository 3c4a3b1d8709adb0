"""Keeping generate() to the grammar, and stopping it at a horizon or an outcome."""

import datetime
from collections.abc import Iterable
from numbers import Integral
from typing import Any, cast

import numpy as np
import torch
import transformers
from numpy.typing import ArrayLike, NDArray

from evtok import _batching
from evtok._generation import ENDINGS, Generation
from evtok._tokenizer import Tokenizer
from evtok.errors import SpecError

Outcome = str | int | Iterable[str | int]
Horizon = str | float | datetime.timedelta


def _ids_of_pattern(tokenizer: Tokenizer, pattern: str) -> list[int]:
    """A rare code has no token but its class's, so "LAB//*" stands for <|LAB|> too."""
    name, _, rest = pattern.partition("//")
    whole_class = tokenizer.vocab().get(f"<|{name}|>") if rest == "*" else None
    if whole_class is None:
        return tokenizer.ids(pattern)
    # Where the class is fused to its codes, their tokens start with its name.
    return [whole_class, *tokenizer._tokens(None, f"<|{name}:{name}*").values()]


def outcome_ids(tokenizer: Tokenizer, outcome: Outcome) -> list[int]:
    given: Any = outcome.tolist() if hasattr(outcome, "tolist") else outcome
    found: list[int] = []
    for each in given if isinstance(given, Iterable) and not isinstance(given, str) else [given]:
        if isinstance(each, str):
            found += _ids_of_pattern(tokenizer, each)
        elif isinstance(each, Integral):
            found.append(int(each))
        else:
            raise SpecError(f"an outcome is ids or patterns of tokens, and not {each!r}")
    return found


class StoppingRule(transformers.StoppingCriteria):
    """Ends each row of `generate()` at an outcome, past a horizon, or at `<|eos|>`.

    Give it to the model in `stopping_criteria`. [Generation](generation.md) has an example.

    Args:
        tokenizer: The model's tokenizer, of the `stream` scheme.
        prompt_length: The width of the prompts, which are padded on the left.
        horizon: How far to look ahead: a `timedelta`, seconds, or a text such as `"30d"`.
        outcome: The tokens that end a row: ids, or patterns such as `"ADMISSION//*"`.
        waited: For each prompt, the seconds from its last event to the start of the horizon, as in
            a batch's `time_since_last_event`. The default is none.

    Raises:
        SpecError: A pattern matches no token, or the horizon is no length of time.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        prompt_length: int,
        *,
        horizon: Horizon | None = None,
        outcome: Outcome = (),
        waited: ArrayLike | torch.Tensor | None = None,
    ) -> None:
        self._tokenizer, self._generation = tokenizer, Generation(tokenizer)
        length = _batching.duration("horizon", horizon)
        self._generation.aim(prompt_length, length, outcome_ids(tokenizer, outcome), waited)

    def __call__(self, input_ids: torch.Tensor, scores: Any = None, **_: Any) -> torch.BoolTensor:
        ended = torch.from_numpy(self._generation.endings(input_ids) > 0)
        return cast(torch.BoolTensor, ended.to(input_ids.device))

    def endings(self, ids: ArrayLike | torch.Tensor) -> NDArray[np.str_]:
        """Say what each row met first.

        Args:
            ids: What `generate()` returned, with the prompts.

        Returns:
            For each row, `"outcome"`, `"horizon"` or `"eos"`, or else `"unfinished"`.
        """
        found: NDArray[np.str_] = np.array(ENDINGS)[self._generation.endings(ids)]
        return found


class LogitsProcessor(transformers.LogitsProcessor):
    """Keeps `generate()` to the tokens that [`allowed_next`][evtok.Tokenizer.allowed_next] gives.

    Give it to the model in `logits_processor`.

    Args:
        tokenizer: The model's tokenizer, of the `stream` scheme.
        rule: The stopping rule of the same call. If that has `waited`, no event may fall within
            that time.

    Raises:
        SpecError: The rule is of another tokenizer.
    """

    def __init__(self, tokenizer: Tokenizer, rule: StoppingRule | None = None) -> None:
        if rule is not None and rule._tokenizer != tokenizer:
            raise SpecError("the stopping rule is of another tokenizer")
        self._generation = Generation(tokenizer) if rule is None else rule._generation

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        allowed = torch.from_numpy(self._generation.allowed(input_ids, scores.shape[-1]))
        return torch.where(allowed.to(scores.device), scores, -torch.inf)
