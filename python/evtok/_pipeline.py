"""The jobs that read a spec's sources."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from evtok import _core, _spec
from evtok._backend import Backend, StrPath
from evtok._call import JSON, Call, signals_deferred
from evtok._dataset import Dataset
from evtok._progress import ProgressArgument
from evtok._tokenizer import Tokenizer
from evtok.errors import MissingFileError, SpecError

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
Spec: TypeAlias = StrPath | Mapping[str, Any]
Writer: TypeAlias = "Callable[[_core.SpecHandle, bytes, Call], None]"  # It builds, or appends.


def _is_missing(path: StrPath, call: Call) -> bool:
    name = os.fsdecode(call.path(path))
    look_up = call.backend.version if "://" in name else os.stat
    try:
        look_up(name)
    except Exception as error:  # Whatever else is wrong, the library has said it already.
        return isinstance(error, FileNotFoundError)
    return False


def _load(path: StrPath, call: Call) -> _core.SpecHandle:
    if isinstance(path, str) and "\n" in path and not os.path.exists(path):
        raise SpecError(
            "give a spec as a path or a dict, not as its text; "
            "evtok.init(..., out='spec.yaml') saves a draft"
        )
    try:
        return _core.spec_load(call.path(path), call)
    except SpecError as error:
        # To the library, a spec that is not there is bad usage.
        if _is_missing(path, call):
            raise MissingFileError(*error.args) from None
        raise


def _handle_of(
    tokenizer: Tokenizer | StrPath | None, backend: Backend
) -> _core.TokenizerHandle | None:
    if tokenizer is None:
        return None
    if not isinstance(tokenizer, Tokenizer):
        tokenizer = Tokenizer._load(tokenizer, backend)
    return tokenizer._handle


def _run(
    job: Callable[[_core.SpecHandle], T], spec: Spec, call: Call, progress: ProgressArgument
) -> T:
    def work() -> T:
        if not isinstance(spec, Mapping):
            return job(_load(spec, call))
        bare, tables = _spec.split(spec, call.backend.uri_of)
        handle = _spec.parse(bare)
        if not tables:
            return job(handle)
        from evtok._feeds import feeding

        with feeding(tables, call):
            return job(handle)

    call.spec_is_dict = isinstance(spec, Mapping)
    return call.run_at_length(work, progress)


def init(
    *paths: StrPath,
    scheme: str | None = None,
    entity: str | None = None,
    time: str | None = None,
    encoding: str | None = None,
    out: StrPath | None = None,
    overwrite: bool = False,
    progress: ProgressArgument = None,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> str:
    """Draft a spec for these files, folders or globs, as the commented YAML of `evtok init`.

    `scheme` is by default "kvt", or "stream" for MEDS data. `entity` and `time` name columns that
    would otherwise be guessed, and `encoding` is that of text files that are not UTF-8. With `out`
    the text is also saved in that file, and its paths start at the file's folder.
    """
    call = Call(Backend(storage_options, fs_options, credential_provider, filesystem))
    call.overwrite = overwrite
    if any(isinstance(path, list | tuple) for path in paths):
        raise TypeError("give each path as an argument of its own: evtok.init(*paths)")
    files = tuple(map(call.path, paths))
    output = None if out is None else call.path(out)
    return call.run_at_length(
        lambda: _core.spec_draft(files, scheme, entity, time, encoding, output, call), progress
    )


def build(
    spec: Spec,
    out: StrPath,
    *,
    tokenizer: Tokenizer | StrPath | None = None,
    overwrite: bool = False,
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
    """Build a dataset in the folder `out`. It appears whole or not at all.

    `spec` is the path of a spec file, or a dict whose sources may hold `data` in place of `path`.
    With `tokenizer`, none is fitted. `memory` is a cap, in bytes or as "512M". `progress` is True,
    False, None for terminals and notebooks only, or a function that takes a Progress.

    With `executor`, each step is divided into `tasks` that run there, by default two for each of
    its workers. `threads`, `memory` and `tmp` are then each task's.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory, tmp=tmp)
    call.overwrite = overwrite
    with running_on(executor, tasks, call):
        return run_build(spec, out, tokenizer, call, progress)


@contextmanager
def running_on(executor: Executor | None, tasks: int | None, call: Call) -> Iterator[None]:
    if executor is None:
        if tasks is not None:
            raise SpecError("`tasks` needs an `executor` to run them; `threads` is for one process")
        yield
        return
    from evtok._cluster import Cluster
    from evtok._executor import ExecutorScheduler

    with closing(ExecutorScheduler(executor)) as scheduler:
        call.cluster = Cluster(call.backend, scheduler, tasks)
        yield


def run_build(
    spec: Spec,
    out: StrPath,
    tokenizer: Tokenizer | StrPath | None,
    call: Call,
    progress: ProgressArgument,
    write: Writer = _core.build,
) -> Dataset:
    backend = call.backend
    call.tokenizer = _handle_of(tokenizer, backend)
    with signals_deferred():
        _run(lambda handle: write(handle, call.path(out), call), spec, call, progress)
    return Dataset(backend.uri_of(out), backend)


def fit(
    spec: Spec,
    *,
    extend: Tokenizer | StrPath | None = None,
    threads: int | None = None,
    memory: int | str | None = None,
    tmp: StrPath | None = None,
    progress: ProgressArgument = None,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> Tokenizer:
    """Fit a tokenizer on the spec's `train` split. The arguments are those of build().

    With `extend`, every id, cut and merge of that tokenizer stays, and what is new gets ids after
    the old ones.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory, tmp=tmp)
    call.tokenizer = _handle_of(extend, backend)
    return Tokenizer(_run(lambda handle: _core.fit(handle, call), spec, call, progress))


def summary(
    spec: Spec,
    *,
    threads: int | None = None,
    memory: int | str | None = None,
    tmp: StrPath | None = None,
    progress: ProgressArgument = None,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> dict[str, Any]:
    """Each source's rows, entities, fields and time range, as `evtok summary --json` gives them."""
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory, tmp=tmp)
    text = _run(lambda handle: _core.spec_summarize(handle, JSON, call), spec, call, progress)
    return dict(json.loads(text))
