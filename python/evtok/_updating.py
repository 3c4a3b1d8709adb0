"""Changing a dataset that exists."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from evtok import _core
from evtok._backend import Backend, StrPath
from evtok._call import Call, signals_deferred
from evtok._dataset import Dataset, Id, id_text
from evtok._pipeline import Spec, run_build, running_on
from evtok._progress import ProgressArgument
from evtok._tokenizer import Tokenizer

if TYPE_CHECKING:
    from concurrent.futures import Executor

Ids: TypeAlias = "Id | Iterable[Id]"


def append(
    spec: Spec,
    out: StrPath,
    *,
    tokenizer: Tokenizer | StrPath | None = None,
    executor: Executor | None = None,
    tasks: int | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    tmp: StrPath | None = None,
    progress: ProgressArgument = None,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> Dataset:
    """Add a spec's new inputs to a dataset.

    The rows are then those that one build of all the data would write with the same tokenizer.
    Inputs that the dataset already has are passed over, so a retry is safe. Readers see the old
    dataset or the new one, whole. The other arguments are those of [`build`][evtok.build].

    Args:
        spec: The path of a [spec file](spec.md), or a dict with the same keys. It may list the old
            inputs or not.
        out: The dataset's folder.
        tokenizer: A tokenizer that was extended from the dataset's, or the path of one. It encodes
            the new events, and becomes the dataset's.

    Returns:
        The changed dataset. One that was opened before the call must be opened again.

    Raises:
        EvtokError: As for `build`, or the append [is refused](updating.md) because it could not
            give one build's rows. Nothing has changed then.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory, tmp=tmp)
    with running_on(executor, tasks, call):
        return run_build(spec, out, tokenizer, call, progress, _core.append)


def erase(
    out: StrPath,
    ids: Ids,
    *,
    kind: str | None = None,
    run: Id | None = None,
    executor: Executor | None = None,
    tasks: int | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: ProgressArgument = None,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> dict[str, Any]:
    """Remove entities from every file of a dataset.

    It needs no spec and no source. The tokenizer does not change, so
    [a trace of the entities remains](updating.md) in it. An id that is not found gives a warning
    and no error, so a retry is safe. The other arguments and the errors are those of
    [`build`][evtok.build].

    Args:
        out: The dataset's folder.
        ids: One id, or any number in a list, an array or a column. An id is a string or an integer.
        kind: In a `features` dataset, the kind of reference that the ids are. It is needed where
            several kinds have an id.
        run: In a `features` dataset, the one run to erase them in. The default is all runs.

    Returns:
        What `evtok erase --json` prints: the counts of what went, and in `not_found` the ids that
        the dataset did not have.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory)
    with running_on(executor, tasks, call):
        return run_erase(out, ids, kind, run, call, progress)


def _spell(entity: Id) -> bytes:
    text = id_text(entity)
    if text is None:
        raise TypeError("an id is a string or an integer, and not None")
    return text.encode()


def run_erase(
    out: StrPath, ids: Ids, kind: str | None, run: Id | None, call: Call, progress: ProgressArgument
) -> dict[str, Any]:
    if isinstance(ids, bytes):
        raise TypeError("an id is a string or an integer, and not bytes")
    if hasattr(ids, "columns") or hasattr(ids, "column_names"):
        raise TypeError("`ids` is a table; give its column of ids")
    several = isinstance(ids, Iterable) and not isinstance(ids, str)
    spelled = tuple(map(_spell, ids if several else [ids]))  # type: ignore[arg-type]
    with signals_deferred():
        text = call.run_at_length(
            lambda: _core.erase(call.path(out), spelled, kind, id_text(run), call), progress
        )
    return dict(json.loads(text))
