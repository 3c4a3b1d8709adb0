"""A table and the roles of its columns."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Self

import polars as pl

from evtok._backend import Backend
from evtok._listing import list_files
from evtok._object_store import SERVICES
from evtok._storage import mask_uris
from evtok.errors import DataError, EvtokError

SCANNERS: dict[str, Callable[..., pl.LazyFrame]] = {
    "csv": pl.scan_csv,
    "tsv": partial(pl.scan_csv, separator="\t"),
    "parquet": pl.scan_parquet,
    "ipc": pl.scan_ipc,
    "feather": pl.scan_ipc,
}


def _names(columns: Iterable[str] | None) -> list[str]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str) else list(columns)


def _files_of(uri: str, options: dict[str, Any]) -> list[str]:
    """The files that evtok's own rule gives, or none where only Polars can reach or explain them.

    Polars would read the dead files of a Delta table, and those that Spark has not committed.
    """
    scheme, is_uri, _ = uri.partition("://")
    if is_uri and scheme.lower() not in ("file", *SERVICES):
        return []
    try:
        provider = options["credential_provider"]
        backend = Backend(options["storage_options"], credential_provider=provider)
        return list_files(os.path.expanduser(uri), backend)
    except DataError:
        raise
    except EvtokError:
        return []


class DataSource:
    """A Polars frame and the roles of its columns. No row is read until the source is used.

    Args:
        df: The frame, with an event in each row.
        cats: The columns of categories.
        conts: The columns of numbers.
        signed_conts: Those of `conts` that are split into a magnitude and a sign.
        texts: The columns of text.
        time_col: The column with each event's time.
        lifelong: A profile's columns of dates.
        num_buckets: It is only stored. The tokenizer's applies.
        cardinality_threshold: It is only stored, too.
        entity_col: The column of ids.
        is_profile: Whether the frame has one row for each entity, in place of events.
        name: What messages and summaries call the source.
        uri: Where the frame came from.

    Attributes:
        schema: The frame's Polars schema.
        col_names: The names of its columns.

    Raises:
        ValueError: A column is missing, or has two roles.
    """

    def __init__(
        self,
        df: pl.LazyFrame | pl.DataFrame,
        cats: Iterable[str] | None = None,
        conts: Iterable[str] | None = None,
        signed_conts: Iterable[str] | None = None,
        texts: Iterable[str] | None = None,
        time_col: str | None = None,
        lifelong: Iterable[str] | None = None,
        num_buckets: int = 100,
        cardinality_threshold: int = 100,
        entity_col: str = "entity_id",
        is_profile: bool = False,
        name: str | None = None,
        uri: str | None = None,
    ) -> None:
        self.df = df
        self.cats = _names(cats)
        self.conts = _names(conts)
        self.signed_conts = _names(signed_conts)
        self.texts = _names(texts)
        self.time_col = time_col
        self.lifelong = _names(lifelong)
        self.num_buckets = num_buckets
        self.cardinality_threshold = cardinality_threshold
        self.entity_col = entity_col
        self.is_profile = is_profile
        self.name = name
        self.uri = uri
        self.schema = df.collect_schema()
        self.col_names = self.schema.names()
        self._check()

    def _check(self) -> None:
        """The release refuses these at the declaration, long before the library sees a spec."""
        fields = [*self.cats, *self.conts, *self.texts, *self.lifelong]
        reserved = {self.entity_col, self.time_col} - {None}
        if missing := {*fields, *reserved} - set(self.col_names):
            raise ValueError(f"Missing columns {missing}. Found columns: {self.col_names}")
        if not set(self.signed_conts) <= set(self.conts):
            raise ValueError("signed_conts must be a subset of conts")
        if repeated := [name for name, count in Counter(fields).items() if count > 1]:
            raise ValueError(f"{repeated} are declared more than once; give each column one role")
        if misused := [name for name in fields if name in reserved]:
            raise ValueError(f"{misused} cannot be fields as well as entity_col or time_col")

    def __repr__(self) -> str:
        shown = {
            "name": self.name,
            "uri": self.uri and mask_uris(self.uri),
            "columns": self.col_names,
            "cats": self.cats,
            "conts": self.conts,
            "texts": self.texts,
            "time_col": self.time_col,
            "is_profile": self.is_profile,
        }
        return f"DataSource({', '.join(f'{key}={value!r}' for key, value in shown.items())})"

    @classmethod
    def from_df(cls, df: Any, **kwargs: Any) -> Self:
        """Declare a pandas or Polars frame.

        Args:
            df: The frame.
            **kwargs: The arguments of `DataSource`. `name` defaults to `df.attrs["name"]`, or else
                to `"df"`.
        """
        if isinstance(df, pl.DataFrame | pl.LazyFrame):
            return cls(df.lazy(), **{"name": "df", **kwargs})
        return cls(pl.from_pandas(df).lazy(), **{"name": df.attrs.get("name", "df"), **kwargs})

    @classmethod
    def from_uri(
        cls,
        uri: str | os.PathLike[str],
        scan_options: dict[str, Any] | None = None,
        storage_options: dict[str, Any] | None = None,
        credential_provider: Any = "auto",
        **kwargs: Any,
    ) -> Self:
        """Declare a file, a glob or a URI.

        Args:
            uri: Its suffix picks the Polars scanner: `csv`, `tsv`, `parquet`, `ipc` or `feather`.
            scan_options: Keywords for that scanner.
            storage_options: As the scanner takes them.
            credential_provider: As the scanner takes it.
            **kwargs: The arguments of `DataSource`. `name` defaults to the file's stem, or for a
                glob to its folder.

        Raises:
            ValueError: The suffix is none of those.
        """
        uri = os.fspath(uri)
        path = PurePosixPath(uri.partition("?")[0] if "://" in uri else uri)
        suffix = path.suffix.removeprefix(".").lower()
        access = {"storage_options": storage_options, "credential_provider": credential_provider}
        options = access | (scan_options or {})
        files = _files_of(uri, options)
        if suffix not in SCANNERS:
            raise ValueError(
                f"Unsupported source format: {suffix!r}. Use one of {', '.join(SCANNERS)}, "
                "or scan the file with Polars and pass the frame to DataSource"
            )
        # Polars takes columns from a folder's partitions only when it is given that folder.
        if files and options.get("glob", True) and not set(uri).isdisjoint("*?["):
            literal = {} if set("".join(files)).isdisjoint("*?[") else {"glob": False}
            frame = SCANNERS[suffix](files, **options | literal)
        else:
            frame = SCANNERS[suffix](uri, **options)
        name = path.parent.name if "*" in path.stem else path.stem
        return cls(frame, **{"name": name, "uri": uri, **kwargs})

    @classmethod
    def from_file(cls, path: str | os.PathLike[str], **kwargs: Any) -> Self:
        """Declare a file, as `from_uri` does."""
        return cls.from_uri(path, **kwargs)


def as_list(sources: DataSource | Iterable[DataSource] | None) -> list[DataSource]:
    if sources is None:
        return []
    return [sources] if isinstance(sources, DataSource) else list(sources)
