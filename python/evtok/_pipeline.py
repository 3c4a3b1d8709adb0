"""The jobs that read a spec's sources."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from evtok import _core, _device, _spec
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
    """Draft a spec from the first rows of some tables.

    The draft [guesses](init.md) the entity, the time and each column's role, and its comments say
    why. Read it before you build. The storage keywords are those of [`open`][evtok.open].

    Args:
        *paths: Files, folders or globs, each as an argument of its own.
        scheme: `"kvt"`, `"stream"` or `"features"`. The default is `"kvt"`, or `"stream"` for MEDS
            data.
        entity: The column that says whose row it is, in place of a guess.
        time: The column with each event's time, in place of a guess.
        encoding: The encoding of text files that are not UTF-8, such as `"windows-1252"`.
        out: A file to save the draft in. The draft's paths then start at that file's folder.
        overwrite: Whether `out` may exist already.
        progress: As for [`build`][evtok.build].

    Returns:
        The draft as commented YAML, as `evtok init` prints it.

    Raises:
        EvtokError: A file is missing or is no table, a named column is not there, or `out` is in
            the way.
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
    device: object = None,
    threads: int | None = None,
    memory: int | str | None = None,
    tmp: StrPath | None = None,
    progress: ProgressArgument = None,
    storage_options: dict[str, Any] | None = None,
    fs_options: dict[str, Any] | None = None,
    credential_provider: Any = "auto",
    filesystem: Any = None,
) -> Dataset:
    """Fit a tokenizer, encode every history, and write the dataset to a folder.

    The dataset appears whole or not at all: after an error or Ctrl-C, `out` is as it was. Rows that
    are left out and cells that cannot be read give an [`EvtokWarning`][evtok.EvtokWarning]. The
    storage keywords are those of [`open`][evtok.open].

    Args:
        spec: The path of a [spec file](spec.md), or a dict with the same keys. In a dict, a source
            may have [a table in memory](python.md) as `data`, in place of `path`.
        out: The dataset's folder, as a path or a URI.
        tokenizer: A tokenizer to encode with, or the path of one. None is fitted then.
        overwrite: Whether to replace a dataset that is already in `out`.
        executor: An executor to run the work on, such as a pool of processes. `threads`, `memory`
            and `tmp` then apply to each task.
        tasks: With `executor`, how many tasks each step is divided into. The default is two for
            each worker.
        device: Where to group and tokenize: `"cpu"`, which is the default, or for `kvt`
            [a GPU](../guides/gpu.md), as `"cuda"`, `"cuda:1"` or a `torch.device`.
        threads: The most threads to use. The default is one for each core.
        memory: A cap on evtok's own memory, in bytes or as text such as `"512M"`. What does not fit
            goes to scratch space. The default is half of the machine's.
        tmp: A local folder for scratch space.
        progress: True shows a line of progress on standard error, and False shows none. The default
            shows it in a terminal or a notebook. A function is called with a
            [`Progress`][evtok.Progress] ten times a second, and stops the job if it raises.

    Returns:
        The new dataset.

    Raises:
        SpecError: The spec or an argument is wrong, such as a column that the data lacks.
        DataError: An input is malformed. The message says where.
        StorageError: A file is missing, or a disk or a bucket failed.
        MemoryCapError: Something that must fit in memory does not, such as one history. The message
            names it.
        DeviceError: The GPU or its library is missing, or it has too little memory.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory, tmp=tmp)
    call.overwrite = overwrite
    call.device = _device.name_of(device)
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
    """Fit a tokenizer on the spec's `train` split, and write no dataset.

    The other arguments and the errors are those of [`build`][evtok.build].

    Args:
        spec: The path of a [spec file](spec.md), or a dict with the same keys.
        extend: A tokenizer to [extend](updating.md), or the path of one. Its ids, cuts and merges
            all stay, and what is new gets ids after the old ones.

    Returns:
        The tokenizer that a build of this spec would fit, or the extended one.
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
    """Read a spec's sources and describe them, without fitting or writing anything.

    The other arguments and the errors are those of [`build`][evtok.build].

    Args:
        spec: The path of a [spec file](spec.md), or a dict with the same keys.

    Returns:
        What `evtok summary --json` prints. Its list `sources` has each source's rows, entities,
        fields and range of times.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = Call(backend, threads=threads, memory=memory, tmp=tmp)
    text = _run(lambda handle: _core.spec_summarize(handle, JSON, call), spec, call, progress)
    return dict(json.loads(text))
