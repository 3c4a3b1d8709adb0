"""Lists, arrays and tensors as the flat NumPy arrays that the library takes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evtok.errors import SpecError


def flat(values: Any, dtype: type[np.generic]) -> NDArray[Any]:
    """None gives an empty array. The rows of a batch follow one another."""
    if hasattr(values, "detach"):  # A tensor, on any device and of any width.
        tensor = values.detach().cpu()
        values = tensor.double() if tensor.is_floating_point() else tensor
    if hasattr(getattr(values, "type", None), "value_type"):  # Arrow's lists, or one of them.
        lists = values.combine_chunks() if hasattr(values, "combine_chunks") else values
        values = lists.flatten() if hasattr(lists, "flatten") else lists.values
    return np.ascontiguousarray(np.asarray(() if values is None else values, dtype)).reshape(-1)


def flat_ids(ids: Any) -> NDArray[np.int64]:
    try:
        return flat(ids, np.int64)
    except (OverflowError, TypeError, ValueError) as error:
        raise SpecError(f"token ids must be a sequence of 64-bit integers ({error})") from None
