"""Several datasets as one source of batches."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack

from evtok._dataset import Dataset
from evtok.errors import SpecError

if TYPE_CHECKING:
    from evtok._batch_options import BatchOptions
    from evtok._batches import Batches
    from evtok._tokenizer import Tokenizer


def _checked(part: object) -> tuple[Dataset, float]:
    match part:
        case (Dataset() as dataset, numbers.Real() as weight):
            if not 0 < float(weight) < math.inf:
                raise SpecError(f"the weight of '{dataset._name}' must be a number above 0")
            return dataset, float(weight)
    raise TypeError(f"a mix takes pairs of a Dataset, as from evtok.open(), and a weight: {part!r}")


class Mix:
    """Datasets whose samples are drawn by weight. It comes from [`mix`][evtok.mix].

    Attributes:
        datasets: The datasets, in the order that they were given.
        weights: The weight of each.
    """

    def __init__(self, parts: Iterable[tuple[Dataset, float]]) -> None:
        checked = [_checked(part) for part in parts]
        if not checked:
            raise SpecError("a mix needs at least one dataset")
        self.datasets = [dataset for dataset, _ in checked]
        self.weights = [weight for _, weight in checked]

    @property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer that descends from all the others, and so has the sizes for a model."""
        youngest = self.datasets[0].tokenizer
        for dataset in self.datasets:
            if not youngest.descends_from(dataset.tokenizer):
                youngest = dataset.tokenizer
        for dataset in self.datasets:
            if not youngest.descends_from(dataset.tokenizer):
                raise SpecError(
                    f"the ids of '{dataset._name}' and of another dataset mean different things; "
                    "build them with one tokenizer, or one with an extension of the other's"
                )
        return youngest

    def batches(self, split: str = "train", **options: Unpack[BatchOptions]) -> Batches:
        """Make batches of all the datasets, as [`Dataset.batches`][evtok.Dataset.batches] does.

        Args:
            split: The split to take from each dataset, or `"all"`.
            **options: Any of [`BatchOptions`][evtok.BatchOptions].

        Returns:
            The batches. Each has the array `dataset_index`, which says where each sample is from.

        Raises:
            SpecError: An option is wrong, the datasets' tokenizers are unrelated, or one dataset
                has in `train` what another holds out.
        """
        from evtok._batches import Batches

        return Batches(self, split, options)

    def __repr__(self) -> str:
        parts = zip(self.datasets, self.weights, strict=True)
        return (
            f"<evtok.Mix: {', '.join(f'{weight:g} of {part._name!r}' for part, weight in parts)}>"
        )


def mix(parts: Iterable[tuple[Dataset, float]]) -> Mix:
    """Join several datasets into one source of batches.

    Args:
        parts: Pairs of a dataset and its weight, such as `[(old, 0.7), (new, 0.3)]`. The weights
            are shares of the samples, and need not add up to 1. The datasets must have one
            tokenizer, or its ancestors.

    Returns:
        The mix. It stands for a dataset in `evtok.torch` too.

    Raises:
        SpecError: There is no dataset, or a weight is not above 0.
    """
    return Mix(parts)
