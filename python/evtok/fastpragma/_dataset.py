"""fastpragma's PRAGMADataset, over an evtok build in the long layout."""

import contextlib
import datetime
import importlib
import os
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

import evtok
from evtok.fastpragma._engine import run_with
from evtok.fastpragma._folder import OutFolder
from evtok.fastpragma._source import DataSource, as_list
from evtok.fastpragma._spec import (
    AS_WRITTEN,
    long_output,
    make_spec,
    require_times,
    stored_id_type,
    with_stand_in_field,
)
from evtok.fastpragma._times import EPOCH, EvalTime
from evtok.fastpragma._tokenizer import Tokenizer

ROLES = ["cats", "conts", "signed_conts", "texts", "lifelong"]
SUMMARY_SCHEMA = {
    "i": pl.Int64,
    **dict.fromkeys(["name", "kind"], pl.String),
    **dict.fromkeys(["rows", "entities"], pl.Int64),
    **dict.fromkeys(["entity_col", "time_col"], pl.String),
    **dict.fromkeys([*ROLES, "min_time", "max_time"], pl.Int64),
}


def _seconds(moment: str | None) -> int | None:
    if moment is None:
        return None
    return (datetime.datetime.fromisoformat(moment) - EPOCH) // datetime.timedelta(seconds=1)


def _listed(sources: Iterable[DataSource]) -> Any:
    """fastcore's L, for programs that use its methods. One that lacks the package uses none."""
    try:
        return importlib.import_module("fastcore.foundation").L(list(sources))
    except ImportError:
        return list(sources)


def _with_bar(sources: list[DataSource]) -> Iterable[DataSource]:
    """fastprogress's bar, for programs that have the package and may have set how it shows."""
    try:
        bars = importlib.import_module("fastprogress.fastprogress")
    except ImportError:
        return sources
    return bars.progress_bar(sources) if sources else sources


def _bpe_size(tokenizer: Tokenizer) -> int | str:
    return tokenizer.n_vals - len(tokenizer.val_vocab) or "none"


@contextlib.contextmanager
def _warnings_name_drop_future() -> Iterator[None]:
    """The library's advice on later events names a key of the spec, which the caller never sees."""
    caught: list[warnings.WarningMessage] = []
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", evtok.EvtokWarning)
            yield
    finally:  # A write that fails may already have moved files, and must say so.
        for warning in caught:
            message = str(warning.message).replace("set `until`", "pass drop_future=True")
            warnings.warn(message, warning.category, stacklevel=4)


class PRAGMADataset:
    """A profile and event sources, and a folder for their tokens in the long layout.

    Args:
        profile: The source with one row for each entity, if there is one.
        events: One source of events, or several.
        entity_col: The column of ids, which every source must name too.
        out_path: The folder or URI to write to. The default is `./data`.
        storage_options: As for [`evtok.open`][evtok.open].
        credential_provider: As for `evtok.open`.
        fs_options: As for `evtok.open`.
        engine: How Polars runs the sources' own queries. With a `pl.GPUEngine` they are streamed
            on the CPU, and `write_kv` tokenizes on that GPU.

    Attributes:
        tokenizer: The tokenizer, once one has been fitted.

    Raises:
        ValueError: A source has another `entity_col`.
    """

    def __init__(
        self,
        profile: DataSource | None = None,
        events: DataSource | Iterable[DataSource] | None = None,
        entity_col: str = "entity_id",
        out_path: str | os.PathLike[str] | None = None,
        storage_options: dict[str, Any] | None = None,
        credential_provider: Any = "auto",
        fs_options: dict[str, Any] | None = None,
        engine: Any = "streaming",
    ) -> None:
        self.profile = profile
        self.events = _listed(as_list(events))
        self.entity_col = entity_col
        self.out_path = "./data" if out_path is None else os.path.expanduser(out_path)
        self.storage_options = storage_options
        self.credential_provider = credential_provider
        self.fs_options = fs_options
        self.engine = engine
        self.tokenizer: Tokenizer | None = None
        # What this object fitted, and up to when. Any other tokenizer is the user's choice.
        self._own_fit: evtok.Tokenizer | None = None
        self._own_fit_until: str | None = None
        for i, source in enumerate(self.sources):
            if source.entity_col != entity_col:
                raise ValueError(f"source {i} entity_col={source.entity_col!r} != {entity_col!r}")
        if "://" not in self.out_path:
            Path(self.out_path).mkdir(parents=True, exist_ok=True)

    @property
    def sources(self) -> Any:
        """The profile, if there is one, and then the event sources."""
        return _listed([*as_list(self.profile), *self.events])

    def _folder(self) -> OutFolder:
        return OutFolder(
            self.out_path, self.storage_options, self.fs_options, self.credential_provider
        )

    def _keep_fit(self, tokenizer: Tokenizer, until: str | None) -> None:
        self.tokenizer = tokenizer
        self._own_fit, self._own_fit_until = tokenizer._current_core(), until
        n_values = len(tokenizer.val_vocab)
        print(f"Keys: {tokenizer.n_keys}, Vals: {n_values}, BPE: {_bpe_size(tokenizer)}")

    def fit_tokenizer(
        self, num_buckets: int = 100, cardinality_threshold: int = 100, bpe_vocab_size: int = 100
    ) -> Tokenizer:
        """Fit on all sources and save `tokenizer.json`, unless there is a `tokenizer` already.

        Shards in `out_path` that another tokenizer wrote are set aside until the next `write_kv`.
        The arguments are those of `Tokenizer`.

        Returns:
            The dataset's tokenizer.
        """
        tokenizer = Tokenizer(num_buckets, cardinality_threshold, bpe_vocab_size)
        if self.tokenizer is not None:
            print("tokenizer found")
            if tokenizer._options() not in (self.tokenizer._options(), Tokenizer()._options()):
                warnings.warn(
                    "this dataset has a tokenizer with other options, and keeps it; to fit "
                    "again, first set its `tokenizer` to None",
                    evtok.EvtokWarning,
                    stacklevel=2,
                )
            return self.tokenizer
        spec = make_spec(self.sources, self.engine) | {"tokenizer": tokenizer._options()}
        tokenizer._adopt(evtok.fit(spec | AS_WRITTEN))
        self._folder().save_tokenizer(tokenizer)
        self._keep_fit(tokenizer, None)
        return tokenizer

    def write_kv(
        self, eval_time: EvalTime, n_shards: int = 100, drop_future: bool = False
    ) -> tuple[str, int, int]:
        """Replace the shards in `out_path`, and fit a tokenizer if there is none.

        Args:
            eval_time: The time that `lifelong` dates are measured from. Later events are kept, with
                a warning.
            n_shards: How many shards to write.
            drop_future: Whether to leave out the events and dates after `eval_time`. They are left
                out of the fit too, unless you set `tokenizer` yourself.

        Returns:
            `out_path`, the number of keys, and the number of values.
        """
        require_times(self.sources)
        output = long_output(eval_time, n_shards) | {"id_type": stored_id_type(self.sources)}
        until = output["eval_time"] if drop_future else None
        spec = make_spec(self.sources, self.engine) | {"output": output, "until": until}

        tokenizer = self.tokenizer or Tokenizer()
        core = tokenizer._current_core() if self.tokenizer else None
        if core is self._own_fit and until != self._own_fit_until:
            core = None
        if core is None:
            # One build fits and encodes, so the sources are read once.
            spec["tokenizer"] = tokenizer._options()
        else:
            self._print_steps()
        with _warnings_name_drop_future():
            written = run_with(self.engine, partial(self._folder().build, spec, core))
            if core is None:
                # In place, so that the object which fit_tokenizer() returned suits the shards too.
                self._keep_fit(tokenizer._adopt(written), until)
                self._print_steps()  # They follow the fit's line.
        return self.out_path, tokenizer.n_keys, tokenizer.n_vals

    def _print_steps(self) -> None:
        if self.profile is not None:
            print("tokenizing profile")
        for i, source in enumerate(_with_bar(list(self.events))):
            print(f"tokenizing event source {i}: {source.name}")
        print("combining sources")

    def show_summary(self) -> pl.DataFrame:
        """Describe the sources, and print the sizes of the vocabularies if there is a tokenizer.

        Returns:
            A row for each source, with its rows, entities, numbers of fields and range of times.
        """
        # Only ids and times are read for a summary.
        bare = [with_stand_in_field(source, source.df) for source in self.sources]
        found = evtok.summary(make_spec(bare, self.engine) | AS_WRITTEN)["sources"] if bare else []
        rows = [
            {
                "i": i,
                "name": source.name,
                "kind": "profile" if source.is_profile else "event",
                "rows": facts["rows"],
                "entities": facts["entities"],
                "entity_col": source.entity_col,
                "time_col": source.time_col,
                **{role: len(getattr(source, role)) for role in ROLES},
                "min_time": _seconds(facts["min_time"]) if source.time_col else None,
                "max_time": _seconds(facts["max_time"]) if source.time_col else None,
            }
            for i, (source, facts) in enumerate(zip(self.sources, found, strict=True))
        ]
        if tokenizer := self.tokenizer:
            sizes = {
                "sources": len(rows),
                "key vocab": tokenizer.n_keys,
                "val vocab": len(tokenizer.val_vocab),
                "num fields": len(tokenizer.num_bounds),
                "low-card text fields": len(tokenizer.lowcard_text_keys),
                "bpe vocab": _bpe_size(tokenizer),
            }
            print(*(f"{name}: {size}" for name, size in sizes.items()), sep="\n")
        summary = pl.DataFrame(rows, schema=SUMMARY_SCHEMA)
        has_times = any(source.time_col for source in self.sources)
        return summary if has_times else summary.drop("min_time", "max_time")
