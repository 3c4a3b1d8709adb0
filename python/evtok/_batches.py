"""The batches of a dataset, epoch after epoch."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from evtok import _batching, _core, _position
from evtok._backend import Backend
from evtok._batch_options import BatchOptions, SampleOptions
from evtok._call import Call, Options, warn
from evtok._loader import MAKERS, Loader
from evtok._mix import Mix
from evtok._position import Position, start_of
from evtok.errors import SpecError

if TYPE_CHECKING:
    from evtok._dataset import Dataset
    from evtok._labels import Asked
    from evtok._tokenizer import Tokenizer

T = TypeVar("T")
Batch = dict[str, Any]
_EPOCH_OPTIONS = BatchOptions.__annotations__.keys() - {"at", *SampleOptions.__annotations__}
_STATE_KEYS = {"dataset", "options", "checksum", "epoch", "cursor"}  # Of every release.
_OTHER_BATCHES, _SAME_BATCHES = range(2)  # Of evtok_match.


def load_asked(
    options: Mapping[str, Any], tokenizer: Tokenizer, backend: Backend | None
) -> Asked | None:
    """The tables among the options. Without any, pyarrow's readers need not be imported."""
    plain = options.get("labels") is None and options.get("entities") is None
    if plain and not _batching.is_table(options.get("at")):
        return None
    from evtok import _label_files, _labels

    files = _label_files.LabelFiles(tokenizer._handle, backend or Backend())
    return _labels.load(options, tokenizer._kept, files)


def arguments(settled: Mapping[str, Any], asked: Asked | None, cache: int = 0) -> tuple[Any, ...]:
    return _batching.arguments(settled, asked.streams() if asked else (None, None, None), cache)


def finish(batch: Batch, settled: Mapping[str, Any], asked: Asked | None) -> Batch:
    """Add what only Python has to the library's arrays."""
    if asked and asked.values is not None:
        batch["labels"] = asked.values[batch["label_rows"]]
    if settled["format"]:
        return _as_keywords(batch)
    if "event_tokens" in batch:  # fastpragma's name.
        batch["uids"] = batch["entity_ids"].tolist()
    return batch


def _as_keywords(batch: Batch) -> Batch:
    """A Hugging Face model takes tensors, and no other name than its own."""
    import torch

    rows = batch.pop("label_rows", None)
    if rows is not None and batch["labels"].dtype.kind not in "biuf":
        raise SpecError("in the `format` 'hf', labels must be numbers or booleans")
    keywords = {
        name: torch.from_numpy(array) if array.ndim else array.item()
        for name, array in batch.items()
    }
    if rows is not None:
        labels = keywords["labels"]
        # A filler has no label. A classifier ignores -100, and a regression has no such value.
        classes = labels.long().masked_fill(torch.from_numpy(rows < 0), -100)
        keywords["labels"] = labels.float() if labels.is_floating_point() else classes
    return keywords


def serve(
    tokenizer: Tokenizer,
    call: Options,
    tables: Mapping[str, Any],
    spec: Mapping[str, Any] | None,
    options: Mapping[str, Any],
) -> Batch:
    """Tokenizer.batch()."""
    if of_epochs := options.keys() & _EPOCH_OPTIONS:
        raise TypeError(f"batch() makes one batch, so it has no option '{min(of_epochs)}'")
    settled = _batching.settle("all", options)
    asked = load_asked(options, tokenizer, None)
    call.threads = _batching.positive("threads", options.get("threads")) or 1
    handle = tokenizer._prepare(call, tables, None, {}, spec)
    batching = arguments(settled, asked)
    batch, _ = _core.tokenizer_batch(tokenizer._handle, handle, batching, MAKERS, call)
    return finish(batch, settled, asked)


class Batches:
    """The batches of a dataset, epoch after epoch.

    It comes from [`Dataset.batches`][evtok.Dataset.batches] or [`Mix.batches`][evtok.Mix.batches].
    Each `for` loop gives the rest of the current epoch, as dicts of [NumPy arrays](batches.md).
    After an epoch's last batch it moves on to the next epoch. `len()` gives the steps of a whole
    epoch, which are the same for every epoch and every rank.

    Attributes:
        rank: Which of the ranks this is, from 0.
        world_size: How many ranks share each epoch.
    """

    def __init__(self, dataset: Dataset | Mix, split: str, options: Mapping[str, Any]) -> None:
        self._dataset = dataset
        self._parts = dataset.datasets if isinstance(dataset, Mix) else [dataset]
        # One backend reads them all, and any reads local files.
        self._backend = max(self._parts, key=lambda part: "://" in part._uri)._backend
        self._options = _batching.settle(split, options)
        if isinstance(dataset, Mix):
            self._options["weights"] = list(dataset.weights)  # So that a state names them.
        self._asked = load_asked(options, dataset.tokenizer, self._backend)
        self._threads = _batching.positive("threads", options.get("threads"))
        self._prefetch = _batching.positive("prefetch", options.get("prefetch")) or 0
        self._cache = _batching.cache_size(options.get("cache"))
        self.rank, self.world_size = _batching.share(options)
        self._position = start_of(_batching.whole("epoch", options.get("epoch", 0)))
        self._n_batches: int | None = None
        self._counts: tuple[int, dict[str, Any]] | None = None
        self._reader: object = None  # The loop that may move the position.
        self._sampler = self._new_sampler()

    def _call(self) -> Call:
        return Call(self._backend, threads=self._threads)

    def _sampler_of(self, dataset: Dataset) -> _core.SamplerHandle:
        call, handle = self._call(), dataset._handle
        batching = arguments(self._options, self._asked, self._cache)
        return call.run_at_length(lambda: _core.sampler_new(handle, batching, call), False)

    def _new_sampler(self) -> _core.SamplerHandle:
        if not isinstance(self._dataset, Mix):
            return self._sampler_of(self._dataset)
        parts = tuple(zip(map(self._sampler_of, self._parts), self._dataset.weights, strict=True))
        return self._call().run(_core.sampler_mix, parts)

    def _read(
        self, start: Position, worker: int = 0, n_workers: int = 1
    ) -> Iterator[tuple[Batch, Position]]:
        """Batches, each with where all ranks are after its step."""
        share = self.rank, self.world_size, worker, n_workers, self._prefetch
        loader = Loader(self._sampler, share, start, self._call())
        try:
            for batch, position in iter(loader.next, None):
                yield finish(batch, self._options, self._asked), position
        finally:
            loader.close()

    def __iter__(self) -> Iterator[Batch]:
        yield from self._follow(self._read(self._position))

    def _follow(self, steps: Iterable[tuple[T, Position]]) -> Iterator[T]:
        """Keep the place while the rest of the epoch is taken, wherever it is made."""
        self._reader = reader = object()
        epoch = self.epoch
        for batch, position in steps:
            if self._reader is not reader:
                raise RuntimeError("these batches were moved, or are read by another loop")
            self._position = position
            yield batch
        if self._reader is reader:
            self._position = start_of(epoch + 1)

    def __len__(self) -> int:
        """The steps of a whole epoch, which are the same for every epoch and every rank."""
        if self._n_batches is None:
            call = self._call()
            self._n_batches = call.run_at_length(
                lambda: _core.sampler_length(self._sampler, call), False
            )
        return -(-self._n_batches // self.world_size)

    def __bool__(self) -> bool:
        return True  # Or else a test of truth would plan an epoch.

    def counts(self) -> dict[str, Any]:
        """Count what the current epoch holds, over all ranks.

        This plans the whole epoch, for which it reads the times and sizes of all events.

        Returns:
            The numbers of `batches`, `samples`, `events`, `tokens` and `padding`, and what the
            limits leave out, as `cut_events` and `cut_tokens`. With labels it also says how many
            gave no sample, and why.
        """
        epoch, call = self.epoch, self._call()
        if self._counts is None or self._counts[0] != epoch:
            text = call.run_at_length(
                lambda: _core.sampler_count(self._sampler, epoch, call), False
            )
            self._counts = epoch, json.loads(text)
        return dict(self._counts[1])

    @property
    def epoch(self) -> int:
        """The epoch that the next batch is from."""
        return self._position[0]

    def set_epoch(self, epoch: int) -> None:
        """Go to the start of an epoch.

        For the current epoch it does nothing, so a state that was just loaded still holds.

        Args:
            epoch: The epoch, from 0. With `seed`, it decides the order and every random draw.
        """
        if epoch != self.epoch:
            self._move(start_of(_batching.whole("epoch", epoch)))

    def _move(self, position: Position) -> None:
        self._position, self._reader = position, None

    def _state_at(self, position: Position) -> dict[str, Any]:
        return {
            "dataset": " ".join(part.manifest["checksum"] for part in self._parts),
            "options": json.loads(json.dumps(self._options)),
            "checksum": f"{_core.sampler_checksum(self._sampler):016x}",
            **_position.to_state(position),
        }

    def state_dict(self) -> dict[str, Any]:
        """Give the place after the last batch that was taken, to save in a checkpoint.

        Returns:
            A small dict that JSON can hold. It is the same on every rank.
        """
        return self._state_at(self._position)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Go on from a saved place, with any number of ranks.

        Args:
            state: What [`state_dict`][evtok.Batches.state_dict] gave.

        Raises:
            SpecError: The state is of another dataset, or of other options.
        """
        if not isinstance(state, Mapping):
            raise TypeError(f"the state must be the dict from state_dict(); it is {state!r}")
        own = self.state_dict()
        if missing := _STATE_KEYS - state.keys():
            raise SpecError(f"this is no state of batches: it lacks '{min(missing)}'")
        if state["dataset"] != own["dataset"]:
            raise SpecError("the state is of another dataset, or of this one before it was rebuilt")
        try:
            match = _core.sampler_match(self._sampler, int(state["checksum"], 16))
        except (TypeError, ValueError):
            raise SpecError(
                f"this is no state of batches: its checksum is {state['checksum']!r}"
            ) from None
        if match == _OTHER_BATCHES:
            options = state["options"] if isinstance(state["options"], Mapping) else {}
            asked = self._asked
            timed = asked and asked.entities is None
            tables = "labels" if not asked or asked.labels is not None else "tables"
            changed = [
                f"`{name}` was {options.get(name)!r}"
                for name, value in own["options"].items()
                # An earlier release lacks some options, and labels have only the latest window.
                if options.get(name, value) != value and not (name == "window" and timed)
            ]
            raise SpecError(
                f"the state is of other batches: {', '.join(changed) or f'the {tables} differ'}"
            )
        if match == _SAME_BATCHES:
            self._move(_position.from_state(state))
            return
        epoch = _batching.whole("epoch", state["epoch"])
        if _batching.whole("cursor", state["cursor"]) > 0:
            warn(
                "an earlier release saved this state, and put samples into batches in another way; "
                f"epoch {epoch} starts again, so that none is missed"
            )
        self._move(start_of(epoch))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_sampler": None, "_reader": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._sampler = self._new_sampler()

    def _describe(self) -> str:
        place = f"epoch {self.epoch}, rank {self.rank} of {self.world_size}"
        return f"'{self._options['split']}': {place}"

    def __repr__(self) -> str:
        return f"<evtok.Batches of {self._describe()}>"
