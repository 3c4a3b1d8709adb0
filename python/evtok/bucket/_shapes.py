"""Shape functions: from the length of a sentence to the shape of its bucket."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from evtok import _core
from evtok._status import Status
from evtok.errors import SpecError

ShapeFunction: TypeAlias = Callable[[int], tuple[int, int]]

# In the order of evtok_shape_kind.
_KINDS = ("default", "by_power", "by_power_budget", "by_two_bits", "by_two_bits_budget", "function")


class Shape(NamedTuple):
    """The shape of a bucket.

    Attributes:
        rows: How many sentences it has room for.
        length: The tokens in each row, with the padding.
    """

    rows: int
    length: int


def integer(name: str, value: int, bits: int = 64) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"`{name}` must be an integer; it is {value!r}") from None
    if not -(1 << (bits - 1)) <= number < 1 << (bits - 1):
        raise SpecError(f"`{name}` must fit int{bits}; it is {value}")
    return number


@dataclass(frozen=True, repr=False)
class BuiltInShapes:
    """It can be called like any shape function, but bucketing applies it without Python."""

    kind: str
    size: int
    min_length: int
    base: float = 0

    def __post_init__(self) -> None:
        integer("max_tokens" if self.kind.endswith("budget") else "batch_size", self.size)
        integer("min_length", self.min_length)
        self(0)  # The library refuses a bad rule.

    def rule(self) -> tuple[Any, ...]:
        return _KINDS.index(self.kind), self.size, self.min_length, self.base, None

    def __call__(self, length: int) -> Shape:
        return Shape(*_core.shape_of(self.rule(), integer("length", length)))

    def __repr__(self) -> str:
        base = f", {self.base}" if self.base else ""
        return f"{self.kind}({self.size}, {self.min_length}{base})"


@dataclass
class CustomShapes:
    """A user's function, as the extension calls it."""

    function: ShapeFunction
    interrupt: BaseException | None = None

    def rule(self) -> tuple[Any, ...]:
        return _KINDS.index("function"), 0, 0, 0, self

    def shape(self, length: int) -> tuple[int, int]:
        rows, padded = self.function(length)
        return rows, padded

    def describe(self, exception: BaseException, action: str) -> tuple[int, str]:
        if not isinstance(exception, Exception):
            self.interrupt = exception
            return Status.CANCELLED, "interrupted"
        message = f"{type(exception).__name__}: {exception}"
        return Status.INVALID, message.replace("\0", " ").encode(errors="replace").decode()


def shapes_from(shapes: ShapeFunction | None) -> BuiltInShapes | CustomShapes:
    if shapes is None:
        return BuiltInShapes("default", 0, 0)
    makers: tuple[object, ...] = by_power, by_power_budget, by_two_bits, by_two_bits_budget
    if shapes in makers:
        raise TypeError(f"`shapes` must be the result of {shapes.__name__}(...); call it")
    if not callable(shapes):
        raise TypeError(f"`shapes` must be a function from a length to a shape; it is {shapes!r}")
    return shapes if isinstance(shapes, BuiltInShapes) else CustomShapes(shapes)


def by_power(batch_size: int = 32, min_length: int = 8, base: float = 2) -> Callable[[int], Shape]:
    """Make a shape function that rounds each length up to a power.

    Args:
        batch_size: The rows of every bucket.
        min_length: The length that shorter sentences count as. The default suits sentences;
            `Dataset.batches` has 16, for histories.
        base: The number whose powers the lengths are, without their fractions.

    Returns:
        A function from a sentence's length to its bucket's shape.

    Raises:
        SpecError: `batch_size` is below 1, or `base` is not above 1.
    """
    return BuiltInShapes("by_power", batch_size, min_length, base)


def by_power_budget(
    max_tokens: int, min_length: int = 8, base: float = 2
) -> Callable[[int], Shape]:
    """Make a shape function with the lengths of `by_power`, and a budget of tokens.

    Args:
        max_tokens: The budget. A bucket has as many rows as fit in it, and at least one.
        min_length: The length that shorter sentences count as.
        base: The number whose powers the lengths are.

    Returns:
        A function from a sentence's length to its bucket's shape.
    """
    return BuiltInShapes("by_power_budget", max_tokens, min_length, base)


def by_two_bits(batch_size: int = 32, min_length: int = 8) -> Callable[[int], Shape]:
    """Make a shape function that rounds each length up by `two_bit_bucket_len`.

    It has twice the shapes of powers of two, and less padding.

    Args:
        batch_size: The rows of every bucket.
        min_length: The length that shorter sentences count as.

    Returns:
        A function from a sentence's length to its bucket's shape.
    """
    return BuiltInShapes("by_two_bits", batch_size, min_length)


def by_two_bits_budget(max_tokens: int, min_length: int = 8) -> Callable[[int], Shape]:
    """Make a shape function with the lengths of `by_two_bits`, and a budget of tokens.

    Args:
        max_tokens: The budget. A bucket has as many rows as fit in it, and at least one.
        min_length: The length that shorter sentences count as.

    Returns:
        A function from a sentence's length to its bucket's shape.
    """
    return BuiltInShapes("by_two_bits_budget", max_tokens, min_length)


def two_bit_bucket_len(length: int) -> int:
    """Round a length up to the next of 1, 2, 3, 4, 6, 8, 12, 16, 24 and so on.

    A length below 1 stays as it is.
    """
    return _core.two_bit_bucket_len(integer("length", length))
