"""fastpragma's Tokenizer, over evtok's."""

import copy
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

import evtok
from evtok.fastpragma import _bpe
from evtok.fastpragma._source import DataSource, as_list
from evtok.fastpragma._spec import (
    AS_WRITTEN,
    Spec,
    long_output,
    make_spec,
    require_times,
    with_id_type,
)
from evtok.fastpragma._times import EvalTime, as_seconds

CONTROL_TOKENS = ["[PAD]", "[MASK]", "[UNK]", "[USR]", "[EVT]"]
TOKEN_COLUMNS = ["key", "key_id", "value", "val_id", "val_pos", "vtype", "time"]
CALENDAR_COLUMNS = ["hour", "dow", "dom"]
# A lazy frame must know its types before any row is encoded.
COLUMN_TYPES: dict[str, Any] = {
    **dict.fromkeys(["key", "value", "vtype"], pl.String),
    **dict.fromkeys(["key_id", "val_id", "val_pos", "time", "event_idx"], pl.Int64),
    **dict.fromkeys(CALENDAR_COLUMNS, pl.Int64),
    "logsec": pl.Float64,
}


class Tokenizer:
    """The vocabularies of keys and of values, which all sources share.

    Args:
        num_buckets: The percentile buckets of each column of numbers.
        cardinality_threshold: The most distinct texts that a column can have and be looked up
            whole. One with more goes through byte-pair encoding.
        bpe_vocab_size: The size of that encoding's vocabulary.

    Attributes:
        key_vocab: A dict from each key to its id.
        val_vocab: A dict from each value to its id, without the tokens of byte-pair encoding.
        num_bounds: The cuts of each column of numbers.
        lowcard_text_keys: The columns of text that are looked up whole.
        bpe_offset: The first id of byte-pair encoding.
    """

    def __init__(
        self, num_buckets: int = 100, cardinality_threshold: int = 100, bpe_vocab_size: int = 100
    ) -> None:
        self.num_buckets = num_buckets
        self.cardinality_threshold = cardinality_threshold
        self.bpe_vocab_size = bpe_vocab_size
        self.key_vocab = {token: i for i, token in enumerate(CONTROL_TOKENS)}
        self.val_vocab = {token: i for i, token in enumerate(CONTROL_TOKENS[:3])}
        self.num_bounds: dict[str, NDArray[np.float64]] = {}
        self.lowcard_text_keys: set[str] = set()
        self.bpe_offset = 0
        self._bpe_text: str | None = None
        self._bpe_object: Any = None
        # The library's tokenizer, and the attributes as they were when it was made.
        self._core: evtok.Tokenizer | None = None
        self._core_state: dict[str, Any] = {}

    @property
    def n_keys(self) -> int:
        """The number of key ids."""
        return len(self.key_vocab)

    @property
    def n_vals(self) -> int:
        """The number of value ids, those of byte-pair encoding included."""
        return len(self.val_vocab) + len(self._bpe_model()["vocab"])

    @property
    def bpe_tokenizer(self) -> Any:
        """The model of byte-pair encoding, or None if no text needs one.

        It is a `tokenizers.Tokenizer`, or without that package an `evtok.BPE`.
        """
        if self._bpe_object is None and self._bpe_text is not None:
            self._bpe_object = _bpe.from_text(self._bpe_text)
        return self._bpe_object

    @bpe_tokenizer.setter
    def bpe_tokenizer(self, model: Any) -> None:
        self._bpe_text, self._bpe_object = None if model is None else _bpe.to_text(model), None

    def _bpe_model(self) -> Any:
        return (
            json.loads(self._bpe_text)["model"] if self._bpe_text else {"vocab": {}, "merges": []}
        )

    def __repr__(self) -> str:
        ranges = {
            key: (float(cuts[0]), float(cuts[-1]), len(cuts))
            for key, cuts in self.num_bounds.items()
            if len(cuts)
        }
        bpe = self._bpe_model()
        return (
            f"Tokenizer(keys={self.n_keys}, vals={len(self.val_vocab)}, "
            f"num_buckets={self.num_buckets}, num_ranges={ranges}, "
            f"lowcard_text={sorted(self.lowcard_text_keys)}, bpe_vocab={len(bpe['vocab'])}, "
            f"bpe_merges={len(bpe['merges'])}, bpe_offset={self.bpe_offset})"
        )

    def __getstate__(self) -> dict[str, Any]:
        # A pickle must load where `tokenizers` is not installed.
        return vars(self) | {"_bpe_object": None}

    def fit(
        self,
        sources: DataSource | Iterable[DataSource],
        eval_points: pl.LazyFrame | None = None,
        min_freq: int = 2,
        max_values_per_key: int = 100_000,
        sample_size: int = 1_000_000,
    ) -> Self:
        """Replace the vocabularies with those of some sources.

        Args:
            sources: One source, or several.
            eval_points: It is not used.
            min_freq: How often a category must occur to get an id.
            max_values_per_key: The most categories that a column adds, commonest first.
            sample_size: The most values of a column that its buckets are computed from.

        Returns:
            This tokenizer.
        """
        options = self._options() | {
            "min_freq": min_freq,
            "max_values_per_key": max_values_per_key,
            "sample_size": sample_size,
        }
        return self._adopt(
            evtok.fit(make_spec(as_list(sources)) | {"tokenizer": options} | AS_WRITTEN)
        )

    def _options(self) -> Spec:
        return {
            "compat": True,
            "num_buckets": self.num_buckets,
            "cardinality_threshold": self.cardinality_threshold,
            "bpe_vocab_size": self.bpe_vocab_size,
        }

    def _adopt(self, core: evtok.Tokenizer) -> Self:
        self._set_state(json.loads(core.to_json()))
        self._core, self._core_state = core, self.to_dict()
        return self

    def _current_core(self) -> evtok.Tokenizer:
        """The attributes are plain and may have been edited, so they decide."""
        state = self.to_dict()
        if self._core is None or state != self._core_state:
            if "<bucket_0>" not in self.val_vocab:
                raise ValueError("this Tokenizer is not fitted; call fit first")
            self._core, self._core_state = evtok.Tokenizer.from_json(json.dumps(state)), state
        return self._core

    def get_empty(self, src: DataSource) -> dict[str, Any]:
        """Give the Polars types of a source's entity, `key`, `value`, `vtype` and `time`."""
        strings = dict.fromkeys(["key", "value", "vtype"], pl.String)
        return {src.entity_col: src.schema[src.entity_col], **strings, "time": pl.Int64}

    def encode_source(self, src: DataSource) -> pl.LazyFrame:
        """Encode one source, in memory.

        Returns:
            A lazy frame with a row for each token. Collecting it does the work.

        Raises:
            ValueError: The tokenizer is not fitted.
        """
        index = [] if src.is_profile else ["event_idx"]
        return self._encode(src, None).select(src.entity_col, *TOKEN_COLUMNS, *index)

    def _tokenize(
        self,
        src: DataSource,
        eval_time: EvalTime | None = None,
        entity_max_ts: pl.LazyFrame | None = None,
    ) -> pl.LazyFrame:
        """`encode_source` with `logsec`, and for events the calendar features.

        A profile needs `eval_time`. For events, `entity_max_ts` can give the time that an entity's
        `logsec` is measured from, as seconds in a column `max_epoch`.
        """
        if src.is_profile:
            if eval_time is None:
                raise ValueError("eval_time must be provided")
            return self._encode(src, eval_time).select(src.entity_col, *TOKEN_COLUMNS, "logsec")
        rows = self._encode(src, None)
        if entity_max_ts is not None:
            given = as_seconds(
                entity_max_ts.lazy().select(src.entity_col, "max_epoch"), "max_epoch"
            )
            seconds = (pl.col("max_epoch") - pl.col("time")).clip(lower_bound=0)
            rows = rows.join(given, src.entity_col, "left", maintain_order="left").with_columns(
                logsec=pl.coalesce(8 * (seconds / 8).log1p(), "logsec")
            )
        return rows.select(src.entity_col, *TOKEN_COLUMNS, "event_idx", "logsec", *CALENDAR_COLUMNS)

    def _encode(self, src: DataSource, eval_time: EvalTime | None) -> pl.LazyFrame:
        require_times([src])
        schema = pl.Schema({src.entity_col: src.schema[src.entity_col], **COLUMN_TYPES})
        # As they are now: a later fit or edit must not change what the frame gives.
        core, source = self._current_core(), copy.copy(src)
        output = long_output("9999-12-31" if eval_time is None else eval_time, 1)
        fields = [*src.cats, *src.conts, *src.texts, *src.lifelong]
        if not fields:
            return pl.LazyFrame(schema=schema)

        def encode(table: pl.DataFrame) -> pl.DataFrame:
            read = copy.copy(source)  # Several threads may collect the frame at once.
            read.df = table
            spec = make_spec([read], "in-memory")
            spec["output"] = output
            tables = {entry["name"]: entry.pop("data") for entry in spec["sources"]}
            rows = pl.DataFrame(core.encode(tables, spec=spec)).select(schema.names())
            return with_id_type(rows, table[source.entity_col]).cast(schema)

        # A row's tokens depend on its entity's other rows, so no filter or slice may come first.
        return (
            src.df.lazy()
            .select(src.entity_col, *([src.time_col] if src.time_col else []), *fields)
            .map_batches(
                encode,
                schema=schema,
                predicate_pushdown=False,
                projection_pushdown=False,
                slice_pushdown=False,
            )
        )

    def to_dict(self) -> dict[str, Any]:
        """Give the whole state, as plain values that JSON can hold."""
        return {
            "version": 1,
            "key_vocab": dict(self.key_vocab),
            "val_vocab": dict(self.val_vocab),
            "num_bounds": {key: np.asarray(cuts).tolist() for key, cuts in self.num_bounds.items()},
            "lowcard_text_keys": sorted(self.lowcard_text_keys),
            "num_buckets": self.num_buckets,
            "cardinality_threshold": self.cardinality_threshold,
            "bpe_vocab_size": self.bpe_vocab_size,
            "bpe_offset": self.bpe_offset,
            "bpe": self._bpe_text,
        }

    def _set_state(self, state: dict[str, Any]) -> Self:
        self.num_buckets = state["num_buckets"]
        self.cardinality_threshold = state["cardinality_threshold"]
        self.bpe_vocab_size = state.get("bpe_vocab_size", 100)
        self.key_vocab = dict(state["key_vocab"])
        self.val_vocab = dict(state["val_vocab"])
        self.num_bounds = {key: np.array(cuts, float) for key, cuts in state["num_bounds"].items()}
        self.lowcard_text_keys = set(state["lowcard_text_keys"])
        self.bpe_offset = state.get("bpe_offset", len(self.val_vocab))
        self._bpe_text, self._bpe_object = state.get("bpe"), None
        return self

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        """Make a tokenizer from what `to_dict` gave, here or in fastpragma."""
        return cls()._set_state(state)

    def save(
        self,
        dest: str | os.PathLike[str] | IO[Any] = "tokenizer.json",
        storage_options: dict[str, Any] | None = None,
    ) -> str | Path | IO[Any]:
        """Write one file, which fastpragma loads too.

        Args:
            dest: A path, a URI or a file object.
            storage_options: As for [`evtok.open`][evtok.open].

        Returns:
            The path, the URI or the file object.
        """
        core = self._current_core()
        if not isinstance(dest, str | os.PathLike):
            # In ASCII, the text is the same whatever encoding the file was opened with.
            text = json.dumps(json.loads(core.to_json()), indent=2)
            binary = isinstance(dest, io.RawIOBase | io.BufferedIOBase)
            dest.write(text.encode() if binary or "b" in str(getattr(dest, "mode", "")) else text)
            return dest
        path = os.path.expanduser(dest)
        if "://" not in path:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
        core.save(path, storage_options=storage_options)
        return path if "://" in path else Path(path)

    @classmethod
    def load(
        cls,
        src: str | os.PathLike[str] | IO[Any] = "tokenizer.json",
        storage_options: dict[str, Any] | None = None,
    ) -> Self:
        """Read a tokenizer that evtok or fastpragma saved.

        Args:
            src: A path, a URI or a file object.
            storage_options: As for [`evtok.open`][evtok.open].
        """
        if isinstance(src, str | os.PathLike):
            core = evtok.Tokenizer.load(os.path.expanduser(src), storage_options=storage_options)
        else:
            text = src.read()
            core = evtok.Tokenizer.from_json(text if isinstance(text, str) else text.decode())
        return cls.from_dict(json.loads(core.to_json()))
