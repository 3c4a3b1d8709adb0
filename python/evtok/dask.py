"""Building on a Dask cluster."""

from __future__ import annotations

from typing import Any

from evtok._backend import Backend, StrPath
from evtok._call import Call
from evtok._cluster import Cluster
from evtok._dask import DaskScheduler
from evtok._dataset import Dataset
from evtok._pipeline import Spec, run_build
from evtok._progress import ProgressArgument
from evtok._tokenizer import Tokenizer
from evtok.errors import SpecError

__all__ = ["build"]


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
    if not callable(getattr(client, "nthreads", None)):
        raise TypeError(f"`client` must be a distributed.Client; it is {client!r}")
    if client.asynchronous or client.status == "closed":
        raise SpecError("`client` must be open, and not asynchronous")
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory, tmp=tmp)
    call.overwrite = overwrite
    call.cluster = Cluster(backend, DaskScheduler(client), tasks)
    return run_build(spec, out, tokenizer, call, progress)
