"""dbtoken's five columns as a source, and the rows that come back as one sequence."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evtok import _core

COLUMNS = ("id", "time", "class", "text_value", "numeric_value")


def _ids(kind: pl.DataType) -> pl.Expr:
    """Integers that sort as the ids do. evtok would take "7" and "7.0" for one entity."""
    column = pl.col("id")
    fits = kind.is_integer() and kind not in (pl.UInt64, getattr(pl, "Int128", None))
    ordered = column if fits or kind == pl.Null else column.rank("dense")
    return ordered.cast(pl.Int64).fill_null(-(2**63))


def require_columns(frame: pl.DataFrame) -> None:
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        raise TypeError("a Polars DataFrame is needed; convert yours, as with polars.from_pandas()")
    if missing := [name for name in COLUMNS if name not in frame.columns]:
        raise ValueError(f"the DataFrame is missing required columns: {', '.join(missing)}")


def as_source(frame: pl.DataFrame, added: pl.DataFrame | None = None) -> tuple[pl.DataFrame, str]:
    """The columns in the types that the library reads as dbtoken does, and their time zone.

    The rows of `added` follow the frame's.
    """
    require_columns(frame)
    table = frame.select(
        "id",
        "time",
        pl.col("class").cast(pl.String).fill_null("None"),
        pl.col("text_value").cast(pl.String),
        pl.col("numeric_value").cast(pl.Float64),
    )
    if added is not None and len(added) > 0:
        table = pl.concat([table, added], rechunk=False)
    table = table.with_columns(_ids(frame.schema["id"]))
    return table, getattr(frame.schema["time"], "time_zone", None) or "UTC"


def sorted_order(table: pl.DataFrame) -> NDArray[Any]:
    """The positions of the rows as they are encoded."""
    order = pl.arg_sort_by("id", "time", maintain_order=True)
    return table.select(order).to_series().to_numpy()


def _numbers(array: pa.Array) -> NDArray[Any]:
    """pyarrow's own to_numpy() imports pandas, which takes as long as encoding a million rows."""
    return pl.Series(array).to_numpy()


class Encoded:
    """The rows that serving gave for `table`, in the order of their ids.

    The first `n_given` rows of `table` are the user's. Any others are remembered birth rows, which
    have no token of their own, and are counted in no position.
    """

    def __init__(self, rows: pa.Table, table: pl.DataFrame, n_given: int) -> None:
        self.table, self._n_given = table, n_given
        self._rows = rows
        self._order = pc.sort_indices(rows["entity_id"])
        self.columns = rows.column_names

    def _column(self, name: str) -> pa.Array:
        return self._rows[name].chunk(0).take(self._order)

    def flat(self, name: str) -> NDArray[Any]:
        return _numbers(self._column(name).flatten())

    def unordered_ids(self) -> NDArray[np.int32]:
        return _numbers(self._rows["input_ids"].chunk(0).values)

    def id_list(self, vocab_size: int) -> list[int]:
        """A long list is quicker to make, and far smaller, if it shares its integers."""
        ids = self.unordered_ids()
        if len(ids) <= vocab_size:
            return list(self.flat("input_ids").tolist())
        offsets, order = _numbers(self._rows["input_ids"].chunk(0).offsets), _numbers(self._order)
        spans = np.column_stack([offsets[:-1][order], offsets[1:][order]])
        return _core.take_list(tuple(range(vocab_size)), ids, spans)

    def beside_ids(self, with_rows: bool) -> tuple[Any, ...]:
        """The tokens' values, or None; and if wanted, their rows."""
        values = self.flat("values") if "values" in self.columns else None
        return (values, self.row_of_tokens()) if with_rows else (values,)

    @cached_property
    def _sorted(self) -> NDArray[Any]:
        return sorted_order(self.table)

    def given_order(self) -> NDArray[Any]:
        """The positions of the user's rows, as they were encoded."""
        return self._sorted[self._sorted < self._n_given]

    def debug_offsets(self) -> NDArray[np.int64]:
        """Where those rows' tokens end. A patient's <|eos|> opens the next one's first row."""
        ends = np.cumsum(self._tokens_by_row())
        ends[self._last_of("length")] -= 1
        return np.append(0, ends[self._sorted < self._n_given])

    def _tokens_by_row(self) -> NDArray[np.int64]:
        """How many each row has. The boundary tokens count with a history's first and last."""
        steps = np.diff(self.flat("event_offsets")).astype(np.int64)
        return steps[steps >= 0]  # Offsets fall only where the next history begins.

    def _last_of(self, counts: str) -> NDArray[np.int64]:
        return np.asarray(np.cumsum(_numbers(self._column(counts))) - 1, np.int64)

    def row_of_tokens(self) -> NDArray[np.int64]:
        """-1 for the boundary tokens."""
        counts, ends = self._tokens_by_row(), self._last_of("n_tokens")
        positions = np.arange(len(counts), dtype=np.int64)
        if len(self.table) > self._n_given:
            positions -= np.cumsum(self._sorted >= self._n_given)
        rows = np.repeat(positions, counts)
        rows[ends] = rows[ends + 1 - _numbers(self._column("n_tokens"))] = -1
        return rows
