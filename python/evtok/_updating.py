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
    """Add the spec's sources to the dataset in `out`, but for the inputs that it has already.

    `tokenizer` is one that was extended from the dataset's, and takes its place. The other
    arguments are those of build(). Readers see the old dataset or the new one, which is returned.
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
    """Remove entities from every file of the dataset in `out`. `ids` is one id, or any number.

    In a `features` dataset, `kind` is the kind of reference that the ids are, and `run` the one run
    to erase them in. The result is what `evtok erase --json` prints: its `not_found` lists the ids
    that the dataset did not have. The other arguments are those of build().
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
