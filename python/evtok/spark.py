"""Building, appending and erasing on Spark."""

from __future__ import annotations

import contextlib
import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from evtok import _core, _spec
from evtok._backend import Backend, StrPath
from evtok._call import Call
from evtok._cluster import Cluster
from evtok._dataset import Dataset, Id
from evtok._pipeline import Spec, run_build
from evtok._progress import ProgressArgument
from evtok._spark import SparkScheduler
from evtok._tokenizer import Tokenizer
from evtok._updating import Ids, run_erase
from evtok.errors import MissingFileError, SpecError

__all__ = ["append", "build", "erase"]


class _FrameCall(Call):
    """The copy of a DataFrame is gone when a message is read, so messages name the DataFrame."""

    copies: Mapping[str, str]  # The folder of each, by the DataFrame's name.

    def clean(self, message: str) -> str:
        for name, folder in self.copies.items():
            # Only in a partition's first file are the rows numbered as in the partition.
            file = rf"'{re.escape(folder)}/part-0*(\d+)-[^/']*-c000\.[^/']*'"
            place = f"the DataFrame '{name}', partition ".replace("\\", "\\\\")
            message = re.sub(file, place + r"\g<1>", message)
        return super().clean(message)


def _check_session(spark: Any) -> None:
    if type(spark).__module__.startswith("pyspark.sql.connect"):
        raise SpecError("a Spark Connect session cannot run evtok's tasks; use a classic session")
    if not hasattr(spark, "sparkContext"):
        raise TypeError(f"`spark` must be a SparkSession; it is {spark!r}")
    if spark.sparkContext._jsc is None:
        raise SpecError("`spark` has been stopped")


def _is_about_files(source: dict[str, Any]) -> bool:
    def has_path(expression: Any) -> bool:
        if isinstance(expression, dict):
            return "path" in expression or any(map(has_path, expression.values()))
        return isinstance(expression, list) and any(map(has_path, expression))

    columns = source.get("columns")
    derived = list(columns.values()) if isinstance(columns, dict) else []
    return source.get("run") == "file" or source.get("row_order") == "reversed" or has_path(derived)


def _check_frames(bare: dict[str, Any], tables: list[_spec.HeldTable]) -> None:
    from pyspark.sql import DataFrame

    for table in tables:
        if not isinstance(table.data, DataFrame):
            raise SpecError(
                f"workers cannot read '{table.name}', a table in this process; make it a Spark "
                "DataFrame, or write it to a file and give its `path`"
            )
    for source in bare["sources"]:
        if source.get("path") is None and _is_about_files(source):
            raise SpecError(
                f"'{source.get('name')}' is a DataFrame, which has no files for `run: file`, "
                "`{path: ...}` or `row_order`; give it a column for that"
            )


def _for_hadoop(spark: Any, path: str) -> str:
    if "://" not in path:
        return f"file://{path}"
    # Outside EMR and Databricks, Hadoop knows S3 by another name.
    if path.startswith("s3://") and not spark._jsc.hadoopConfiguration().get("fs.s3.impl"):
        return "s3a" + path.removeprefix("s3")
    return path


def _name_folder(out: str, staging: str | None) -> str:
    """A hidden folder of this build alone, which is beside the output unless `staging` says."""
    if out.startswith("fs://"):
        raise SpecError("Spark cannot write a DataFrame to a `filesystem`; give paths or URIs")
    parent, _, name = (out if "://" in out else os.path.realpath(out)).rstrip("/").rpartition("/")
    if staging is not None:
        parent = (staging if "://" in staging else os.path.realpath(staging)).rstrip("/")
    elif parent.endswith(":/"):
        raise SpecError("the output is a whole bucket, so give `staging`, a folder for DataFrames")
    return f"{parent}/.{name}.frames-{uuid.uuid4().hex[:16]}"


@contextlib.contextmanager
def _removed_afterwards(spark: Any, folder: str) -> Iterator[None]:
    try:
        yield
    finally:
        path = spark._jvm.org.apache.hadoop.fs.Path(_for_hadoop(spark, folder))
        path.getFileSystem(spark._jsc.hadoopConfiguration()).delete(path, True)


def _write(spark: Any, table: _spec.HeldTable, folder: str) -> None:
    """The executors write a file for each partition, and the files' names keep their order."""
    frame = table.data
    found, complete = table.columns.among(frame.columns)
    if complete:  # Otherwise the library should see them all, to say which one was meant.
        frame = frame.drop(*(name for name in frame.columns if name not in found))
    frame.write.parquet(_for_hadoop(spark, folder))


def _call_on(
    spark: Any, tasks: int | None, copies: Mapping[str, str], backend: Backend, **resources: Any
) -> Call:
    call = _FrameCall(backend, **resources)
    call.copies = copies
    call.cluster = Cluster(backend, SparkScheduler(spark), tasks)
    return call


def _with_frames(
    spark: Any,
    spec: Spec,
    out: StrPath,
    staging: StrPath | None,
    backend: Backend,
    run: Callable[[Spec, Mapping[str, str]], Dataset],
) -> Dataset:
    """Call `run` with the spec, in which a copy's path stands for each DataFrame."""
    _check_session(spark)
    if not isinstance(spec, Mapping):
        return run(spec, {})
    bare, tables = _spec.split(spec, str)
    if not tables:
        return run(spec, {})
    _check_frames(bare, tables)
    place = None if staging is None else backend.uri_of(staging)
    staged = _name_folder(backend.uri_of(out), place)
    paths = {table.name: f"{staged}/{i}" for i, table in enumerate(tables)}
    bare = _spec.with_paths(bare, paths)
    # A fault in the spec, the options or the output shows now, and not after Spark's work.
    with contextlib.suppress(MissingFileError):
        run(bare, {})
    with _removed_afterwards(spark, staged):
        for table in tables:
            _write(spark, table, paths[table.name])
        return run(bare, paths)


def build(
    spec: Spec,
    out: StrPath,
    spark: Any,
    *,
    tasks: int | None = None,
    staging: StrPath | None = None,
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
    """Write what [`evtok.build`][evtok.build] would, on the executors of Spark.

    The sources and `out` must be in buckets, or have the same paths on every machine. The other
    arguments and the errors are those of `evtok.build`, but `threads`, `memory` and `tmp` apply to
    each task. [Clusters](cluster.md) has the rules.

    Args:
        spec: The path of a spec file, or a dict. Any `data` in it is a Spark DataFrame.
        out: The dataset's folder.
        spark: A classic `SparkSession`. One of Spark Connect cannot run the tasks.
        tasks: How many tasks each step is divided into. The default is two for each of the
            cluster's cores.
        staging: Where the executors write the used columns of DataFrames, in a hidden folder that
            goes when the build ends. The default is beside `out`.

    Returns:
        The new dataset.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)

    def run(spec: Spec, copies: Mapping[str, str]) -> Dataset:
        call = _call_on(spark, tasks, copies, backend, threads=threads, memory=memory, tmp=tmp)
        call.overwrite = overwrite
        return run_build(spec, out, tokenizer, call, progress)

    return _with_frames(spark, spec, out, staging, backend, run)


def append(
    spec: Spec,
    out: StrPath,
    spark: Any,
    *,
    tasks: int | None = None,
    staging: StrPath | None = None,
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
    """Do what [`evtok.append`][evtok.append] does, on the executors of Spark.

    `spark`, `tasks` and `staging` are as for [`build`][evtok.spark.build].

    Returns:
        The changed dataset.
    """
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)

    def run(spec: Spec, copies: Mapping[str, str]) -> Dataset:
        call = _call_on(spark, tasks, copies, backend, threads=threads, memory=memory, tmp=tmp)
        return run_build(spec, out, tokenizer, call, progress, _core.append)

    return _with_frames(spark, spec, out, staging, backend, run)


def erase(
    out: StrPath,
    ids: Ids,
    spark: Any,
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
    """Do what [`evtok.erase`][evtok.erase] does, on the executors of Spark.

    `spark` and `tasks` are as for [`build`][evtok.spark.build].

    Returns:
        The counts of what went, and in `not_found` the ids that the dataset did not have.
    """
    _check_session(spark)
    backend = Backend(storage_options, fs_options, credential_provider, filesystem)
    call = _call_on(spark, tasks, {}, backend, threads=threads, memory=memory)
    return run_erase(out, ids, kind, run, call, progress)
