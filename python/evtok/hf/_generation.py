"""Keeping generate() to the grammar, and stopping it at a horizon or an outcome."""

import datetime
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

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


class StoppingRule(transformers.StoppingCriteria):  # type: ignore[misc]
    """Ends a row at one of the outcome's tokens, past the horizon, or at <|eos|>.

    `prompt_length` is the width of the prompts, which are padded on the left. `outcome` is ids,
    or patterns as for Tokenizer.ids(). The horizon runs from a prompt's end, or with `waited`
    from that many seconds later, one for each prompt.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        prompt_length: int,
        *,
        horizon: Horizon | None = None,
        outcome: Outcome = (),
        waited: Any = None,
    ) -> None:
        self._tokenizer, self._generation = tokenizer, Generation(tokenizer)
        length = _batching.duration("horizon", horizon)
        self._generation.aim(prompt_length, length, outcome_ids(tokenizer, outcome), waited)

    def __call__(self, input_ids: torch.Tensor, scores: Any = None, **_: Any) -> torch.Tensor:
        return torch.from_numpy(self._generation.endings(input_ids) > 0).to(input_ids.device)

    def endings(self, ids: Any) -> NDArray[np.str_]:
        """What each whole row met first: "outcome", "horizon" or "eos"; or else "unfinished"."""
        found: NDArray[np.str_] = np.array(ENDINGS)[self._generation.endings(ids)]
        return found


class LogitsProcessor(transformers.LogitsProcessor):  # type: ignore[misc]
    """Leaves a model only the tokens of Tokenizer.allowed_next().

    With a `rule` that has `waited`, it also lets no event fall within that time.
    """

    def __init__(self, tokenizer: Tokenizer, rule: StoppingRule | None = None) -> None:
        if rule is not None and rule._tokenizer != tokenizer:
            raise SpecError("the stopping rule is of another tokenizer")
        self._generation = Generation(tokenizer) if rule is None else rule._generation

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        allowed = torch.from_numpy(self._generation.allowed(input_ids, scores.shape[-1]))
        return torch.where(allowed.to(scores.device), scores, -torch.inf)
