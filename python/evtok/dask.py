"""Building, appending and erasing on a Dask cluster."""

from __future__ import annotations

from typing import Any

from evtok import _core
from evtok._backend import Backend, StrPath
from evtok._call import Call
from evtok._cluster import Cluster
from evtok._dask import DaskScheduler
from evtok._dataset import Dataset, Id
from evtok._pipeline import Spec, run_build
from evtok._progress import ProgressArgument
from evtok._tokenizer import Tokenizer
from evtok._updating import Ids, run_erase
from evtok.errors import SpecError

__all__ = ["append", "build", "erase"]


def _on_cluster(call: Call, client: Any, tasks: int | None) -> Call:
    if not callable(getattr(client, "nthreads", None)):
        raise TypeError(f"`client` must be a distributed.Client; it is {client!r}")
    if client.asynchronous or client.status == "closed":
        raise SpecError("`client` must be open, and not asynchronous")
    call.cluster = Cluster(call.backend, DaskScheduler(client), tasks)
    return call


def build(
    spec: Spec,
    out: StrPath,
    client: Any,
    *,
    tasks: int | None = None,
    tokenizer: Tokenizer | StrPath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    memory: int | str | None = None,
    tmp: StrPath | None = None,
    progress: ProgressArgument = None,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> Dataset:
    """Write what evtok.build() would, with the workers of `client`, a distributed.Client.

    The sources and `out` must be in buckets, or have the same paths on every machine. Each step is
    divided into `tasks`, by default two for each of the cluster's threads. `threads`, `memory` and
    `tmp` are each task's: by default one thread, that thread's share of half of its worker's memory
    limit, and the worker's own folder.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = _on_cluster(Call(backend, threads=threads, memory=memory, tmp=tmp), client, tasks)
    call.overwrite = overwrite
    return run_build(spec, out, tokenizer, call, progress)


def append(
    spec: Spec,
    out: StrPath,
    client: Any,
    *,
    tasks: int | None = None,
    tokenizer: Tokenizer | StrPath | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    tmp: StrPath | None = None,
    progress: ProgressArgument = None,
    **storage: Any,
) -> Dataset:
    """evtok.append() with the workers of `client`. The arguments are those of build()."""
    call = Call(Backend(**storage), threads=threads, memory=memory, tmp=tmp)
    return run_build(spec, out, tokenizer, _on_cluster(call, client, tasks), progress, _core.append)


def erase(
    out: StrPath,
    ids: Ids,
    client: Any,
    *,
    kind: str | None = None,
    run: Id | None = None,
    tasks: int | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    progress: ProgressArgument = None,
    **storage: Any,
) -> dict[str, Any]:
    """evtok.erase() with the workers of `client`. The further arguments are those of build()."""
    call = _on_cluster(Call(Backend(**storage), threads=threads, memory=memory), client, tasks)
    return run_erase(out, ids, kind, run, call, progress)
