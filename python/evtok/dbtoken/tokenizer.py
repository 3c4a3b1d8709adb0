"""The class DBTokenizer."""

from __future__ import annotations

import datetime
import inspect
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import pyarrow as pa

from evtok import _arrays, _core, _pipeline, _spec
from evtok._backend import StrPath
from evtok._call import Options
from evtok._tokenizer import Tokenizer
from evtok.dbtoken import _options, _table
from evtok.dbtoken._learned import Encoding, Learned, Record

__all__ = ["DBTokenizer"]

_ROWS_PER_THREAD = 50_000

# In the order of evtok_distribution, from 1.
_PARAMETERS = {
    "normal": ("mean", "var"),
    "lognormal": ("mu", "sigma2"),
    "gamma": ("alpha", "beta"),
    "minmax": ("min", "max"),
}


def _scaling(params: Mapping[str, Any]) -> tuple[int, float, float, float, float]:
    low, high = params.get("min_threshold"), params.get("max_threshold")
    if low is None or high is None:
        low = high = math.nan
    name = params.get("distribution")
    if name not in _PARAMETERS:
        return 0, 0, 0, low, high
    first, second = _PARAMETERS[name]
    return list(_PARAMETERS).index(name) + 1, params[first], params[second], low, high


def _file_of(path: StrPath) -> str:
    name = os.fsdecode(path)
    return name if name.endswith(".json") else f"{name}.json"


class DBTokenizer:
    """Tokenizes a Polars frame with the columns id, time, class, text_value and numeric_value.

    The arguments are the options of the `stream` scheme (docs/stream.md), and stay as attributes.
    A key of `text_mode_overrides`, or an item of `distributions`, is a class or a (class, text).
    """

    def __init__(
        self,
        text_mode_default: str = "auto",
        text_mode_overrides: Mapping[Any, str] | None = None,
        text_mode_threshold: int = 64,
        concept_splitters: Mapping[str, str | Sequence[int | None]] | None = None,
        fuse_class_to_concept: bool = False,
        namespace_concepts_by_class: bool = False,
        num_type: str = "discrete",
        num_seq: str = "factored",
        n_bins: int = 10,
        level_threshold: int = 10,
        bin_clip_min: float = 1.0,
        bin_clip_max: float = 99.0,
        continuous_clip_min: float = 1.0,
        continuous_clip_max: float = 99.0,
        continuous_clip_values: bool = True,
        distributions: Mapping[str, Sequence[Any]] | None = None,
        final_vocab_size: int = 4096,
        split_pattern: str = _options.GPT4_PATTERN,
        time_scales: Sequence[float] | None = None,
        time_scale_names: Sequence[str] | None = None,
        state_transitions: Mapping[str, Sequence[str]] | None = None,
        initial_state: str = "default",
        milestone_per_state: Mapping[str, str] | None = None,
        milestone_shift_start: int = 7,
        birth_date_class: str = "demographic",
        birth_date_text_value: str = "birth_date",
        *,
        bpe_training_sample: int | float | None = None,
        bpe_training_seed: int = 42,
        compat: bool = True,
    ) -> None:
        self.text_mode_default = text_mode_default
        self.text_mode_overrides = text_mode_overrides or {}
        self.text_mode_threshold = text_mode_threshold
        self.concept_splitters = _options.as_splitters(concept_splitters)
        self.fuse_class_to_concept = bool(fuse_class_to_concept)
        self.namespace_concepts_by_class = bool(namespace_concepts_by_class)
        self.num_type = num_type
        self.num_seq = num_seq
        self.n_bins = n_bins
        self.level_threshold = level_threshold
        self.bin_clip_min = bin_clip_min
        self.bin_clip_max = bin_clip_max
        self.continuous_clip_min = continuous_clip_min
        self.continuous_clip_max = continuous_clip_max
        self.continuous_clip_values = bool(continuous_clip_values)
        self.distributions = distributions
        self.final_vocab_size = final_vocab_size
        self.split_pattern = split_pattern
        self.time_scales = [] if time_scales is None else list(time_scales)
        self.time_scale_names = time_scale_names
        self.state_transitions = state_transitions or {}
        self.initial_state = initial_state
        self.milestone_per_state = milestone_per_state or {}
        self.milestone_shift_start = milestone_shift_start
        self.birth_date_class = birth_date_class
        self.birth_date_text_value = birth_date_text_value
        self.bpe_training_sample = bpe_training_sample
        self.bpe_training_seed = bpe_training_seed
        self.compat = bool(compat)
        self._learned: Learned | None = None
        Options().run(_spec.parse, self._spec())  # The library checks the values.

    def _spec(self) -> dict[str, Any]:
        names = list(inspect.signature(DBTokenizer.__init__).parameters)[1:]
        arguments = {name: getattr(self, name) for name in names}
        arguments["final_vocab_size"] = self._target_size
        options = _options.to_spec(arguments)
        return {
            "scheme": "stream",
            "normalize": False,
            "sources": [_options.SOURCE],
            "tokenizer": options,
        }

    def _trained_for(self, method: str) -> Learned:
        if self._learned is None:
            raise RuntimeError(f"this tokenizer is untrained: call train() before {method}()")
        return self._learned

    # ---- What training gives ----

    @property
    def final_vocab_size(self) -> int:
        """Once trained without BPE, the number of tokens. Otherwise the target."""
        counted = self._learned and not self._learned.first_listed
        return self.vocab_size if counted else self._target_size

    @final_vocab_size.setter
    def final_vocab_size(self, size: int) -> None:
        self._target_size = size

    @property
    def vocab_size(self) -> int:
        """Every id is below this."""
        return self._learned.n_ids if self._learned else 0

    @property
    def tokenizer(self) -> Tokenizer:
        """The same as an evtok.Tokenizer, for builds."""
        return self._trained_for("tokenizer").tokenizer

    @property
    def vocab(self) -> dict[str, int]:
        return self._learned.vocab if self._learned else {}

    @property
    def ivocab(self) -> dict[int, str]:
        return self._learned.ivocab if self._learned else {}

    @property
    def class_text_modes(self) -> dict[str, str]:
        return dict(self._learned.stored["classes"]) if self._learned else {}

    @property
    def pair_text_modes(self) -> dict[tuple[str, str], str]:
        overrides = self.text_mode_overrides if self._learned else {}
        return {key: mode for key, mode in overrides.items() if isinstance(key, tuple)}

    @property
    def numeric_params(self) -> dict[tuple[str, str | None], Record]:
        return self._learned.numeric_params if self._learned else {}

    @property
    def time_delta_params(self) -> dict[str, Record]:
        return self._learned.time_delta_params if self._learned else {}

    @property
    def concept_token_meta(self) -> dict[str, tuple[str, str, bool]]:
        return self._learned.concept_token_meta if self._learned else {}

    @property
    def has_bpe_classes(self) -> bool:
        return self._learned is not None and self._learned.first_listed > 0

    @property
    def bpe(self) -> Encoding | None:
        return self._learned.bpe if self._learned else None

    # ---- Training and encoding ----

    def train(self, df: pl.DataFrame) -> None:
        """Learn from every row, in place of anything that was learned before."""
        table, zone = _table.as_source(df)
        spec = self._spec() | {"timezone": zone, "sources": [_options.SOURCE | {"data": table}]}
        self._learned = Learned(_pipeline.fit(spec))

    def _encode(self, learned: Learned, table: pl.DataFrame, zone: str) -> _table.Encoded:
        kept = learned.stored["spec"]
        spec = None
        if kept["timezone"] != zone or kept["sources"] != [_options.SOURCE] or kept["max_events"]:
            spec = {"scheme": "stream", "timezone": zone, "sources": [_options.SOURCE]}
        threads = min(pl.thread_pool_size(), 1 + len(table) // _ROWS_PER_THREAD)
        rows = learned.tokenizer.encode({"events": table}, spec=spec, threads=threads)
        return _table.Encoded(rows)

    def _encode_known(self, learned: Learned, df: pl.DataFrame) -> _table.Encoded:
        """With `compat` there is no token for what is unknown, and <|ROW|> stands in."""
        table, zone = _table.as_source(df)
        encoded = self._encode(learned, table, zone)
        stand_in = self.vocab["<|ROW|>"]
        if not np.any(encoded.unordered_ids() == stand_in):
            return encoded
        unknown = np.flatnonzero(encoded.flat("input_ids") == stand_in)
        position = _table.sorted_order(table)[encoded.row_of_tokens()[unknown[0]]]
        row = table.row(int(position), named=True)
        raise KeyError(
            f"the class {row['class']!r} or its text {row['text_value']!r}, in row {position}, is "
            "not found in the vocabulary; train on it, or with compat=False for unknown tokens"
        )

    def encode_arrays(self, df: pl.DataFrame, return_row_idx: bool = False) -> tuple[Any, ...]:
        """As encode(), with NumPy arrays of int32 and float64 in place of the lists."""
        encoded = self._encode_known(self._trained_for("encode"), df)
        return encoded.flat("input_ids"), *encoded.beside_ids(return_row_idx)

    def encode(self, df: pl.DataFrame, return_row_idx: bool = False) -> tuple[Any, ...]:
        """The ids of all patients as one list, and the values beside them, or None if discrete.

        `return_row_idx` adds an array with each token's row in the table as sorted by id and time,
        and -1 for <|sos|> and <|eos|>.
        """
        encoded = self._encode_known(self._trained_for("encode"), df)
        vals, *rows = encoded.beside_ids(return_row_idx)
        return encoded.id_list(self.vocab_size), None if vals is None else vals.tolist(), *rows

    def encode_debug(self, df: pl.DataFrame) -> pl.DataFrame:
        """The frame with a column `tokens`: those of each row, spelled out."""
        learned = self._trained_for("encode_debug")
        table, zone = _table.as_source(df)
        encoded = self._encode(learned, table, zone)
        ids = encoded.flat("input_ids")
        spelled = learned.spellings.take(ids)
        spelled[ids == self.vocab["<|ROW|>"]] = "<|unk|>"
        if "values" in encoded.columns:
            vals = encoded.flat("values")
            carried = ~np.isnan(vals)
            spelled[carried] += np.char.mod("(%.3f)", vals[carried]).astype(object)
        ends = np.cumsum(encoded.tokens_by_row())
        ends[encoded.last_rows()] -= 1  # A patient's <|eos|> opens the next one's first row.
        lists = pa.LargeListArray.from_arrays(np.append(0, ends), pa.array(spelled, pa.string()))
        places = np.argsort(_table.sorted_order(table))
        return df.with_columns(pl.Series("tokens", lists.take(places)))

    # ---- Reading tokens ----

    def decode_token(self, token_id: int) -> str:
        if self._learned and 0 <= token_id < self._learned.n_ids:
            return str(self._learned.spellings[int(token_id)])
        if self.has_bpe_classes:
            raise KeyError(f"no token has the id {token_id}")
        return f"<UNK:{token_id}>"

    def decode(self, ids: Sequence[int]) -> list[str]:
        array = _arrays.flat_ids(ids)
        if self._learned and np.all((array >= 0) & (array < self._learned.n_ids)):
            return list(self._learned.spellings.take(array))
        return list(map(self.decode_token, array.tolist()))

    def classify_token_ids(self, ids: Sequence[int]) -> list[str]:
        """The kind of each token, such as "class", "concept" or "Q". An unknown id is "bpe"."""
        kinds = self._learned.kinds if self._learned else np.array(["bpe"], dtype=object)
        return list(kinds.take(np.clip(_arrays.flat_ids(ids), -1, len(kinds) - 1)))

    def get_numeric_context(self, ids: Sequence[int]) -> list[Record | None]:
        """For each token, the record that gives its bin, level or value a meaning, or None."""
        learned = self._trained_for("get_numeric_context")
        records = _core.stream_contexts(learned.tokenizer._handle, _arrays.flat_ids(ids))
        return list(learned.contexts.take(np.frombuffer(records, np.int64)))

    def decode_to_dataframe(
        self,
        ids: Sequence[int],
        vals: Sequence[float] | None = None,
        reference_time: datetime.datetime | None = None,
        start_patient_id: int = 0,
    ) -> pl.DataFrame:
        """The five columns that the tokens spell. Each clock starts at `reference_time`."""
        learned = self._trained_for("decode_to_dataframe")
        events = learned.tokenizer.decode_events(_arrays.flat_ids(ids), vals, start=reference_time)
        return pl.DataFrame(events).select(
            (pl.col("history") + start_patient_id).alias("id"),
            pl.col("time").dt.replace_time_zone(None),
            "class",
            pl.coalesce("text", "word").alias("text_value"),
            pl.col("number").alias("numeric_value"),
        )

    @staticmethod
    def scale(params: Mapping[str, Any], x: float, clip: bool = True) -> float:
        return _core.scale(_scaling(params), x, clip)

    @staticmethod
    def unscale(params: Mapping[str, Any], x_scaled: float) -> float:
        return _core.unscale(_scaling(params), x_scaled)

    # ---- Files ----

    def save(self, path: StrPath) -> None:
        """Write one file, PATH.json, which every part of evtok reads."""
        self._trained_for("save").tokenizer.save(_file_of(path))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Load what save() wrote, or dbtoken, or the tokenizer of a `stream` dataset's folder."""
        name = os.fsdecode(path)
        # dbtoken replaces what follows the last dot, where save() adds to it.
        candidates = [_file_of(name), os.path.splitext(name)[0] + ".json", name]
        found = next((each for each in candidates if Path(each).exists()), candidates[0])
        return cls.from_tokenizer(Tokenizer.load(found))

    @classmethod
    def from_tokenizer(cls, tokenizer: Tokenizer) -> Self:
        """These methods for any tokenizer of the `stream` scheme."""
        learned = Learned(tokenizer)
        spec = learned.stored["spec"]
        if spec["scheme"] != "stream":
            raise ValueError(f"this is a tokenizer of the scheme '{spec['scheme']}', not 'stream'")
        # An option that dbtoken lacks still acts, since the tokenizer itself does the encoding.
        known = inspect.signature(DBTokenizer).parameters
        arguments = _options.from_spec(spec["tokenizer"])
        self = cls(**{name: value for name, value in arguments.items() if name in known})
        self._learned = learned
        return self
