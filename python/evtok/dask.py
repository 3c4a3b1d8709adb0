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
    """Write what [`evtok.build`][evtok.build] would, on the workers of Dask.

    The sources and `out` must be in buckets, or have the same paths on every machine. The other
    arguments and the errors are those of `evtok.build`. [Clusters](cluster.md) has the rules.

    Args:
        spec: The path of a spec file, or a dict whose sources have paths.
        out: The dataset's folder.
        client: A `distributed.Client` that is open, and not asynchronous.
        tasks: How many tasks each step is divided into. The default is two for each of the
            cluster's threads.
        threads: The threads of each task. The default is one.
        memory: The cap of each task. The default is its thread's share of half of its worker's
            memory limit.
        tmp: The scratch space of each task. The default is its worker's own folder.

    Returns:
        The new dataset.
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
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> Dataset:
    """Do what [`evtok.append`][evtok.append] does, on the workers of Dask.

    `client`, `tasks`, `threads`, `memory` and `tmp` are as for [`build`][evtok.dask.build].

    Returns:
        The changed dataset.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory, tmp=tmp)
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
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> dict[str, Any]:
    """Do what [`evtok.erase`][evtok.erase] does, on the workers of Dask.

    `client`, `tasks`, `threads` and `memory` are as for [`build`][evtok.dask.build].

    Returns:
        The counts of what went, and in `not_found` the ids that the dataset did not have.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = _on_cluster(Call(backend, threads=threads, memory=memory), client, tasks)
    return run_erase(out, ids, kind, run, call, progress)
