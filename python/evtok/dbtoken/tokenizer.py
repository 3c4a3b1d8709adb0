"""The class DBTokenizer."""

from __future__ import annotations

import copy
import datetime
import inspect
import json
import math
import os
from collections.abc import Mapping, Sequence
from multiprocessing.reduction import ForkingPickler
from typing import Any, Generic, Self, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from evtok import _arrays, _core, _pipeline, _spec
from evtok._backend import StrPath
from evtok._call import Options
from evtok._storage import mask_uris
from evtok._tokenizer import Tokenizer
from evtok.dbtoken import _births, _edits, _files, _options, _table
from evtok.dbtoken._learned import Learned, Record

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
    name = os.path.expanduser(os.fsdecode(path))
    return name if name.endswith(".json") else f"{name}.json"


K = TypeVar("K")
V = TypeVar("V")


class _LearnedDict(Generic[K, V]):
    """An attribute that training fills. Changes to it count from the next call on."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tokenizer: DBTokenizer | None, owner: type) -> dict[K, V]:
        learned = tokenizer and tokenizer._learned
        found: dict[K, V] = learned.lend(self._name) if learned else {}
        return found

    def __set__(self, tokenizer: DBTokenizer, value: dict[K, V]) -> None:
        learned = tokenizer._trained_for(f"setting {self._name}")
        learned.lend(self._name)
        setattr(learned, self._name, value)


class DBTokenizer:
    """Tokenizes a Polars frame of `id`, `time`, `class`, `text_value` and `numeric_value`.

    The arguments are the options of [the stream scheme](stream.md), and stay as attributes. A key
    of `text_mode_overrides`, or an item of `distributions`, is a class or a pair of a class and a
    text. With `compat`, the tokens are those of dbtoken, with its faults.

    Attributes:
        vocab: After training, a dict from each token to its id.
        ivocab: The same, from ids to tokens.
        class_text_modes: Whether each class's texts are `"concept"` or `"bpe"`.
        pair_text_modes: The same, for pairs of a class and a text that have a mode of their own.
        numeric_params: The levels, bins or scaling of each pair of a class and a text.
        time_delta_params: The bins or scaling of each band of gaps.

    Raises:
        ValueError: An option has a bad value.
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
        self._learned_under: dict[str, Any] = {}  # The options of encoding that it has.
        self._births: _births.Births = {}
        self._last_table: pl.DataFrame | None = None
        self._bpe_cache: list[list[int]] | None = None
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

    def _encoding_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _edits.ENCODING_OPTIONS}

    def _adopt(self, learned: Learned) -> None:
        self._learned, self._learned_under = learned, copy.deepcopy(self._encoding_options())

    def _current(self) -> Learned | None:
        """What was learned, with any changes that were made to the attributes since."""
        if self._learned is not None:
            now, before = _spec.plain(self._encoding_options()), _spec.plain(self._learned_under)
            changed = {name: value for name, value in now.items() if value != before[name]}
            if (edited := _edits.apply(self._learned, changed)) is not self._learned:
                self._adopt(edited)
        return self._learned

    def _trained_for(self, what: str) -> Learned:
        if (learned := self._current()) is None:
            raise RuntimeError(f"this tokenizer is untrained: call train() before {what}")
        return learned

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
        """The number that every id is below, or 0 before training."""
        return self._learned.n_ids if self._learned else 0

    @property
    def tokenizer(self) -> Tokenizer:
        """The same tokenizer as an [`evtok.Tokenizer`][evtok.Tokenizer], for builds and serving."""
        return self._trained_for("using `tokenizer`").tokenizer

    vocab: _LearnedDict[str, int] = _LearnedDict()
    ivocab: _LearnedDict[int, str] = _LearnedDict()
    class_text_modes: _LearnedDict[str, str] = _LearnedDict()
    pair_text_modes: _LearnedDict[tuple[str, str], str] = _LearnedDict()
    numeric_params: _LearnedDict[tuple[str, str | None], Record] = _LearnedDict()
    time_delta_params: _LearnedDict[str, Record] = _LearnedDict()

    @property
    def concept_token_meta(self) -> dict[str, tuple[str, str, bool]]:
        """For each concept that names its class: the class, the piece, and whether they fuse."""
        return self._learned.concept_token_meta if self._learned else {}

    @property
    def has_bpe_classes(self) -> bool:
        """Whether any text goes through byte-pair encoding."""
        return self._learned is not None and self._learned.first_listed > 0

    @property
    def bpe(self) -> Any:
        """A tiktoken Encoding, or a stand-in where that is not installed. None without BPE."""
        return self._learned.bpe if self._learned else None

    @property
    def bpe_cache(self) -> list[list[int]]:
        """The ids of each text in BPE mode that the last call encoded, in the order of its rows."""
        if self._learned is None or self._last_table is None:
            return []
        if self._bpe_cache is None:
            learned, table = self._learned, self._last_table
            rows = table[_table.sorted_order(table)].select("class", "text_value").iter_rows()
            texts = [
                row[1]
                for row in rows
                if learned.pair_text_modes.get(row, learned.class_text_modes.get(row[0])) == "bpe"
            ]
            self._bpe_cache = learned.bpe_model.encode(texts).to_pylist()
        return self._bpe_cache

    # ---- Training and encoding ----

    def train(self, df: pl.DataFrame) -> None:
        """Learn from every row, in place of anything that was learned before.

        Args:
            df: A frame with the five columns.

        Raises:
            ValueError: With `compat`, a concept is spelled like the token of a class.
        """
        table, zone = _table.as_source(df)
        spec = self._spec() | {"timezone": zone, "sources": [_options.SOURCE | {"data": table}]}
        print("Extracting birth dates from data...")
        births: _births.Births = {}
        _births.remember(births, df, self._birth_row())
        found = f"Found birth dates for {len(births)} patients"
        print(f"  {found if births else 'No birth-date rows found'}")
        print("Resolving per-class text modes...")
        learned = Learned(_pipeline.fit(spec))
        if self.compat and (collisions := learned.colliding_concepts()):
            raise ValueError(
                f"the concepts {collisions[:5]} collide with the tokens of classes; rename them, "
                "or with compat=False give them tokens of their own"
            )
        self._adopt(learned)
        self._births, self._last_table = births, None
        print(*learned.summary(), "Training complete.", sep="\n")

    def _birth_row(self) -> tuple[str, str]:
        return self.birth_date_class, self.birth_date_text_value

    def _encode(self, learned: Learned, df: pl.DataFrame) -> _table.Encoded:
        table, zone = _table.as_source(
            df, _births.missing_rows(self._births, df, self._birth_row())
        )
        kept = learned.stored["spec"]
        spec = None
        if (
            kept["timezone"] != zone
            or not _options.declares_source(learned.stored)
            or kept["max_events"]
        ):
            spec = {"scheme": "stream", "timezone": zone, "sources": [_options.SOURCE]}
        threads = min(pl.thread_pool_size(), 1 + len(table) // _ROWS_PER_THREAD)
        rows = learned.tokenizer.encode({"events": table}, spec=spec, threads=threads)
        if self.has_bpe_classes:
            self._last_table, self._bpe_cache = table[: len(df)], None
        return _table.Encoded(rows, table, len(df))

    def _encode_known(self, learned: Learned, df: pl.DataFrame) -> _table.Encoded:
        """With `compat` there is no token for what is unknown, and <|ROW|> stands in."""
        encoded = self._encode(learned, df)
        stand_in = learned.vocab["<|ROW|>"]
        if not np.any(encoded.unordered_ids() == stand_in):
            return encoded
        unknown = np.flatnonzero(encoded.flat("input_ids") == stand_in)
        position = encoded.given_order()[encoded.row_of_tokens()[unknown[0]]]
        row = encoded.table.row(int(position), named=True)
        raise KeyError(
            f"the class {row['class']!r} or its text {row['text_value']!r}, in row {position}, is "
            "not found in vocabulary; train on it, or with compat=False for unknown tokens"
        )

    def encode_arrays(self, df: pl.DataFrame, return_row_idx: bool = False) -> tuple[Any, ...]:
        """Encode as `encode` does, with NumPy arrays of int32 and float64 in place of the lists."""
        encoded = self._encode_known(self._trained_for("encode()"), df)
        return encoded.flat("input_ids"), *encoded.beside_ids(return_row_idx)

    def encode(self, df: pl.DataFrame, return_row_idx: bool = False) -> tuple[Any, ...]:
        """Encode all patients, one after another.

        Args:
            df: A frame with the five columns.
            return_row_idx: Whether to add an array with each token's row in the frame as sorted by
                id and time, and -1 for `<|sos|>` and `<|eos|>`.

        Returns:
            The list of ids, and the list of values beside them, or None for a discrete tokenizer.

        Raises:
            KeyError: With `compat`, a class or a concept is not in the vocabulary.
            RuntimeError: The tokenizer is untrained.
        """
        encoded = self._encode_known(self._trained_for("encode()"), df)
        vals, *rows = encoded.beside_ids(return_row_idx)
        return encoded.id_list(self.vocab_size), None if vals is None else vals.tolist(), *rows

    def encode_debug(self, df: pl.DataFrame) -> pl.DataFrame:
        """Give the frame with a further column, `tokens`, which spells out those of each row."""
        learned = self._trained_for("encode_debug()")
        encoded = self._encode(learned, df)
        ids = encoded.flat("input_ids")
        spelled = learned.spellings.take(ids)
        spelled[ids == learned.vocab["<|ROW|>"]] = "<|unk|>"
        if "values" in encoded.columns:
            vals = encoded.flat("values")
            carried = ~np.isnan(vals)
            spelled[carried] += np.char.mod("(%.3f)", vals[carried]).astype(object)
        lists = pa.LargeListArray.from_arrays(
            encoded.debug_offsets(), pa.array(spelled, pa.string())
        )
        places = np.argsort(encoded.given_order())
        return df.with_columns(pl.Series("tokens", lists.take(places)))

    # ---- Reading tokens ----

    def decode_token(self, token_id: int) -> str:
        """Spell one token."""
        if self._learned and token_id in self._learned.ivocab:
            return self._learned.ivocab[token_id]
        if self._learned and 0 <= token_id < self._learned.n_ids:
            return str(self._learned.spellings[int(token_id)])
        if self.has_bpe_classes:
            raise KeyError(f"no token has the id {token_id}")
        return f"<UNK:{token_id}>"

    def decode(self, ids: Sequence[int]) -> list[str]:
        """Spell each of these tokens."""
        array = _arrays.flat_ids(ids)
        learned = self._current()
        if learned and np.all((array >= 0) & (array < learned.n_ids)):
            return list(learned.spellings.take(array))
        return list(map(self.decode_token, array.tolist()))

    def classify_token_ids(self, ids: Sequence[int]) -> list[str]:
        """Give each token's kind, such as `"class"`, `"concept"` or `"Q"`.

        An unknown id counts as `"bpe"`.
        """
        learned = self._current()
        kinds = learned.kinds if learned else np.array(["bpe"], dtype=object)
        return list(kinds.take(np.clip(_arrays.flat_ids(ids), -1, len(kinds) - 1)))

    def get_numeric_context(self, ids: Sequence[int]) -> list[Record | None]:
        """Give for each token the record that explains its bin, level or value, or else None."""
        learned = self._trained_for("get_numeric_context()")
        records = _core.stream_contexts(learned.tokenizer._handle, _arrays.flat_ids(ids))
        return list(learned.contexts.take(np.frombuffer(records, np.int64)))

    def decode_to_dataframe(
        self,
        ids: Sequence[int],
        vals: Sequence[float] | None = None,
        reference_time: datetime.datetime | None = None,
        start_patient_id: int = 0,
    ) -> pl.DataFrame:
        """Turn tokens back into events.

        Args:
            ids: The tokens of one patient or of several.
            vals: For a continuous tokenizer, the values beside them.
            reference_time: When each patient's clock starts. The default is the start of 1970.
            start_patient_id: The id of the first patient. The others count on from it.

        Returns:
            A frame with the five columns.
        """
        learned = self._trained_for("decode_to_dataframe()")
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
        """Scale a number as encoding does.

        Args:
            params: A record of `numeric_params` or `time_delta_params`.
            x: The number.
            clip: Whether to clamp it to the record's thresholds first.
        """
        return _core.scale(_scaling(params), x, clip)

    @staticmethod
    def unscale(params: Mapping[str, Any], x_scaled: float) -> float:
        """Undo `scale`, with the same record."""
        return _core.unscale(_scaling(params), x_scaled)

    # ---- Files ----

    def save(self, path: StrPath) -> None:
        """Write the tokenizer, in a file that every part of evtok reads and that has no birth date.

        With `compat`, dbtoken loads it too, and byte-pair encoding adds a `.bpe` file beside it.

        Args:
            path: A path or a URI. It gets the suffix `.json` if it lacks that.
        """
        learned, name = self._trained_for("save()"), _file_of(path)
        arguments = inspect.signature(DBTokenizer).parameters
        if _files.suits_dbtoken(learned, arguments):
            _files.save(learned, name)
        else:
            learned.tokenizer.save(name)
        print(f"Saved tokenizer to {mask_uris(name)}")

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read what `save` or dbtoken wrote, or the tokenizer in a `stream` dataset's folder."""
        name = os.path.expanduser(os.fsdecode(path))
        # dbtoken replaces what follows the last dot, where save() adds to it.
        candidates = [_file_of(name), os.path.splitext(name)[0] + ".json", name]
        found = next((each for each in candidates if _files.exists(each)), candidates[0])
        self = cls.from_tokenizer(Tokenizer.load(found))
        self._births = _files.births_in(found)
        print(f"Loaded tokenizer from {mask_uris(found)}")
        return self

    @classmethod
    def from_tokenizer(cls, tokenizer: Tokenizer) -> Self:
        """Give these methods to any tokenizer of the `stream` scheme.

        Raises:
            ValueError: It is of another scheme, or its BPE model came with an extension.
        """
        learned = Learned(tokenizer)
        spec = learned.stored["spec"]
        if spec["scheme"] != "stream":
            raise ValueError(f"this is a tokenizer of the scheme '{spec['scheme']}', not 'stream'")
        if learned.stored["bpe"] and "bpe_offset" in json.loads(tokenizer.to_json()):
            raise ValueError("dbtoken numbers BPE's tokens first, but an extension added them here")
        # An option that dbtoken lacks still acts, since the tokenizer itself does the encoding.
        known = inspect.signature(DBTokenizer).parameters
        arguments = _options.from_spec(spec["tokenizer"])
        self = cls(**{name: value for name, value in arguments.items() if name in known})
        self._adopt(learned)
        return self

    # ---- Copies ----

    def __getstate__(self) -> dict[str, Any]:
        """A pickle may be kept or shared, so it holds no patient's data."""
        self._current()
        return vars(self) | {"_births": {}, "_last_table": None, "_bpe_cache": None}

    def __copy__(self) -> Self:
        return _rebuild(*_in_memory(self)[1])  # type: ignore[return-value]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return _rebuild(*copy.deepcopy(_in_memory(self)[1], memo))  # type: ignore[return-value]


def _rebuild(cls: type[DBTokenizer], state: dict[str, Any]) -> DBTokenizer:
    self = cls.__new__(cls)
    vars(self).update(state)
    return self


def _in_memory(tokenizer: DBTokenizer) -> tuple[Any, Any]:
    """How to make a copy that stays in memory, and so may have the birth dates."""
    return _rebuild, (
        type(tokenizer),
        tokenizer.__getstate__() | {"_births": dict(tokenizer._births)},
    )


ForkingPickler.register(DBTokenizer, _in_memory)  # For the workers of a pool or a DataLoader.
