"""Files behind URIs: buckets through pyarrow, and every other scheme through fsspec."""

from __future__ import annotations

import contextlib
import importlib.util
import math
import os
import posixpath
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from . import _object_store
from .errors import SpecError

NOTHING, FILE, FOLDER = 0, 1, 2

CredentialProvider = Callable[[], tuple[Mapping[str, str], float | None]]

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(.*)", re.DOTALL)
_CHAINED = re.compile(r"[\w+.-]+(::[\w+.-]+)+://")
_GIVEN = "fs"  # The scheme of a bare path on the caller's file system.
_UPLOAD_BLOCK = 8 << 20  # Within what the library counts for an open upload.
_RENEW_SECONDS = 300
# fsspec's file systems each name these in their own way. Other fields may change on a mere read.
_VERSION_FIELDS = {"etag", "generation", "mtime", "created", "modify", "modificationtime"}

_HIDDEN = "***"
_SECRET_NAME = re.compile(r"key|secret|token|passw|credential|auth|sas|connection_string", re.I)
_SECRET_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_SHORTEST_SECRET = 4  # Hiding less would garble ordinary words.
_USERINFO = re.compile(r"(?<=://)(?:[^\s/@:]*:[^\s@]*|[^\s/@]+)@")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s/=]*=[^\s'\"]*")


class _ArrowFiles:
    """A pyarrow file system. Its paths have no scheme."""

    def __init__(self, system: Any) -> None:
        self.system = system
        while system.type_name == "subtree":
            system = system.base_fs
        self.has_folders = system.type_name not in ("s3", "gcs")

    def path_of(self, scheme: str, rest: str) -> str:
        return rest

    def open_input(self, path: str) -> Any:
        return self.system.open_input_file(path)

    def stat(self, path: str) -> tuple[int, int]:
        from pyarrow.fs import FileType

        info = self.system.get_file_info(path)
        if info.is_file:
            return FILE, info.size
        return (FOLDER if info.type == FileType.Directory else NOTHING), 0

    def version(self, path: str) -> tuple[int, str]:
        # GCS keeps exact times too, and pyarrow would start a download to give its headers.
        if self.has_folders or self.system.type_name == "gcs":
            info = self.system.get_file_info(path)
            if not info.is_file:
                raise FileNotFoundError(path)
            return info.size, str(info.mtime_ns)
        # S3's times are whole seconds. Opening a file asks for its headers, and no data.
        with self.system.open_input_file(path) as file:
            headers = file.metadata()
            # As the command spells it, since a manifest knows a large object by this.
            tag = b"".join(headers.get(name, b"") for name in ("ETag", "generation"))
            return file.size(), tag.decode()

    def list(self, path: str) -> Iterator[tuple[str, int]]:
        from pyarrow.fs import FileSelector

        selector = FileSelector(path, allow_not_found=True, recursive=True)
        for info in self.system.get_file_info(selector):
            if info.is_file:
                yield _below(path, info.path), info.size

    def make_parent(self, path: str) -> None:
        if self.has_folders and (parent := posixpath.dirname(path)):
            self.system.create_dir(parent)

    def open_output(self, path: str) -> Any:
        return self.system.open_output_stream(path, compression=None)

    def move(self, source: str, target: str) -> None:
        try:
            self.system.move(source, target)
        except PermissionError:
            if self.system.type_name != "gcs":
                raise
            # Arrow looks at the bare key of the target's folder, which a policy for FOLDER/*
            # denies. The file is read whole first, so that a failed read cannot publish a part.
            with self.open_input(source) as file:
                contents = file.read()
            with self.open_output(target) as output:
                output.write(contents)
            self.remove_file(source)

    def remove_file(self, path: str) -> None:
        self.system.delete_file(path)

    def remove_folder(self, path: str) -> None:
        self.system.delete_dir(path)


class _FsspecFiles:
    """An fsspec file system. Its `mv` and `rm` expand globs, so files go one by one."""

    def __init__(self, system: Any) -> None:
        self.system = system

    def path_of(self, scheme: str, rest: str) -> str:
        return str(self.system._strip_protocol(rest if scheme == _GIVEN else f"{scheme}://{rest}"))

    def open_input(self, path: str) -> Any:
        import pyarrow

        file = self.system.open(path, "rb")
        if type(file).__name__ == "MemoryFile":
            # All who open such a file get the same object, and so would share one position.
            return pyarrow.BufferReader(file.getvalue())
        return pyarrow.PythonFile(file, mode="r")

    def stat(self, path: str) -> tuple[int, int]:
        self.system.invalidate_cache()
        try:
            info = self.system.info(path)
        except (FileNotFoundError, NotADirectoryError):
            return NOTHING, 0
        return (FOLDER, 0) if info["type"] == "directory" else (FILE, info["size"] or 0)

    def version(self, path: str) -> tuple[int, str]:
        self.system.invalidate_cache()
        info = self.system.info(path)
        facts = [str(info[name]) for name in sorted(info) if name.lower() in _VERSION_FIELDS]
        return info["size"] or 0, " ".join(facts)

    def list(self, path: str) -> Iterator[tuple[str, int]]:
        self.system.invalidate_cache()
        for name, info in self.system.find(path, detail=True).items():
            if info["type"] != "directory" and not name.endswith("/"):
                yield _below(path, name), info["size"] or 0

    def make_parent(self, path: str) -> None:
        protocol = self.system.protocol
        protocols = {protocol} if isinstance(protocol, str) else set(protocol)
        # On an object store this would try to create the bucket.
        if protocols.isdisjoint(_object_store.SERVICES) and (parent := posixpath.dirname(path)):
            self.system.makedirs(parent, exist_ok=True)

    def open_output(self, path: str) -> Any:
        return self.system.open(path, "wb", block_size=_UPLOAD_BLOCK)

    def move(self, source: str, target: str) -> None:
        try:
            self.system.cp_file(source, target)
        except NotImplementedError:
            self.system.mv(source, target)
        else:
            self.system.rm_file(source)

    def remove_file(self, path: str) -> None:
        self.system.rm_file(path)

    def remove_folder(self, path: str) -> None:
        for folder in sorted({path, *self.system.find(path, withdirs=True)}, reverse=True):
            self.system.rmdir(folder)


_Files = _ArrowFiles | _FsspecFiles


def _below(folder: str, path: str) -> str:
    return path.lstrip("/")[len(folder.strip("/")) :].lstrip("/")


def _secrets_in(options: object, secret: bool = False) -> Iterator[str]:
    if isinstance(options, Mapping):
        for name, value in options.items():
            yield from _secrets_in(value, secret or bool(_SECRET_NAME.search(str(name))))
    elif isinstance(options, list | tuple):
        for item in options:
            yield from _secrets_in(item, secret)
    elif secret and isinstance(options, str | bytes):
        yield os.fsdecode(options)


def mask_uris(text: str) -> str:
    """The text without the users, passwords and queries of its URIs."""
    return _QUERY.sub(rf"\1{_HIDDEN}", _USERINFO.sub(f"{_HIDDEN}@", text))


def as_given(uri: str) -> str:
    """Undo what uri_of() does to a bare path on the caller's file system."""
    return uri.removeprefix(f"{_GIVEN}://")


def _open_fsspec(scheme: str, uri: str, options: Mapping[str, Any]) -> _FsspecFiles:
    try:
        return _FsspecFiles(importlib.import_module("fsspec").core.url_to_fs(uri, **options)[0])
    except ImportError as error:
        need = "fsspec; install it" if error.name == "fsspec" else f"another package: {error}"
        raise ValueError(f"'{scheme}://' paths need {need}") from None


class Storage:
    """Finds the file system for each URI. Any number of threads may share one."""

    def __init__(
        self,
        storage_options: Mapping[str, Any] | None = None,
        fs_options: Mapping[str, Any] | None = None,
        credential_provider: CredentialProvider | str | None = "auto",
        filesystem: Any = None,
    ) -> None:
        if not callable(credential_provider) and credential_provider not in ("auto", None):
            raise SpecError("credential_provider must be 'auto', None or a function")
        self._storage_options = dict(storage_options or {})
        self._fs_options = dict(fs_options or {})
        self._provider = credential_provider
        self._filesystem = filesystem
        self._lock = threading.Lock()
        self._open: dict[tuple[int, str, str], tuple[_Files, float]] = {}
        self._provided: list[str] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self._storage_options, self._fs_options, self._provider, self._filesystem)

    def uri_of(self, path: str | os.PathLike[str]) -> str:
        """What the library should see for a path that a user gave."""
        path = os.fsdecode(path)
        match = _URI.fullmatch(path)
        if _CHAINED.match(path):
            raise SpecError("fsspec's chained URIs are not read; pass such a one as `filesystem`")
        if not match:
            return path if self._filesystem is None else f"{_GIVEN}://{path}"
        if match[1].lower() == "file":
            return unquote(re.sub(r"^localhost(?=/)", "", match[2]))
        return path

    def open_input(self, path: str) -> Any:
        """A pyarrow file with random access, for a URI or a local path."""
        if not _URI.match(path):
            import pyarrow

            return pyarrow.OSFile(path, memory_pool=pyarrow.system_memory_pool())
        files, inner = self._locate(path)
        return files.open_input(inner)

    def stat(self, uri: str) -> tuple[int, int]:
        """NOTHING, FILE or FOLDER, and a file's size."""
        files, path = self._locate(uri)
        return files.stat(path)

    def version(self, uri: str) -> tuple[int, str]:
        """A file's size, and a text that changes whenever the file is written."""
        files, path = self._locate(uri)
        return files.version(path)

    def list(self, uri: str) -> Iterable[tuple[str, int]]:
        """The path below `uri` and the size of every file there."""
        files, path = self._locate(uri)
        return [(name, size) for name, size in files.list(path) if name]

    def open_output(self, uri: str) -> Any:
        """An object with `write` and `close`."""
        files, path = self._locate(uri)
        files.make_parent(path)
        return files.open_output(path)

    def move(self, source: str, target: str) -> None:
        """Move one file within its file system, replacing the target."""
        files, path = self._locate(target)
        files.make_parent(path)
        files.move(self._locate(source)[1], path)

    def remove(self, uri: str) -> None:
        """Remove one file, or what is left of a folder that holds none."""
        files, path = self._locate(uri)
        kind, _ = files.stat(path)
        with contextlib.suppress(FileNotFoundError):
            if kind == FILE:
                files.remove_file(path)
            elif kind == FOLDER and not any(files.list(path)):
                files.remove_folder(path)

    def delta_options(self, uri: str) -> dict[str, str]:
        """The `storage_options` with which deltalake reads the log of a table at `uri`."""
        match = _URI.fullmatch(uri)
        if not match:
            return {}
        if self._filesystem is not None:
            raise ValueError("deltalake takes no `filesystem`; give a URI and `storage_options`")
        service = _object_store.SERVICES.get(match[1].lower())
        if service is None:
            return {name: str(value) for name, value in self._storage_options.items()}
        credentials, _ = self._ask_provider()
        return service.for_delta(service.read(self._storage_options, self._fs_options, credentials))

    def redact(self, message: str) -> str:
        """The message without any credential that this storage could know."""
        secrets = {
            *_secrets_in(self._storage_options),
            *_secrets_in(self._fs_options),
            *_secrets_in(getattr(self._filesystem, "storage_options", None)),
            *self._provided,
            *(os.environ.get(name, "") for name in _SECRET_VARIABLES),
        }
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                message = message.replace(secret, _HIDDEN)
        return mask_uris(message)

    def _locate(self, uri: str) -> tuple[_Files, str]:
        match = _URI.fullmatch(uri)
        if not match:
            raise ValueError("this is not a URI")
        scheme, rest = match[1].lower(), match[2]
        bucket = rest.partition("/")[0]
        key = (os.getpid(), scheme, bucket)  # A client does not survive a fork.
        with self._lock:
            if key not in self._open or time.time() >= self._open[key][1]:
                self._open[key] = self._connect(scheme, bucket, uri)
            files = self._open[key][0]
        return files, files.path_of(scheme, rest)

    def _connect(self, scheme: str, bucket: str, uri: str) -> tuple[_Files, float]:
        """A file system, and the time at which to make it anew."""
        import pyarrow.fs

        if scheme == "file":
            return _ArrowFiles(pyarrow.fs.LocalFileSystem()), math.inf
        if isinstance(self._filesystem, pyarrow.fs.FileSystem):
            return _ArrowFiles(self._filesystem), math.inf
        if self._filesystem is not None:
            return _FsspecFiles(self._filesystem), math.inf

        service = _object_store.SERVICES.get(scheme)
        if service is None:
            return _open_fsspec(scheme, uri, self._storage_options | self._fs_options), math.inf
        if not bucket:
            raise ValueError(f"name a bucket after '{scheme}://'")
        if self._fs_options and importlib.util.find_spec(service.fsspec_package):
            return _open_fsspec(scheme, uri, self._fs_options), math.inf

        credentials, expiry = self._ask_provider()
        settings = service.read(self._storage_options, self._fs_options, credentials)
        # Early, so that a file which is opened now has time left to be read or written.
        margin = min(_RENEW_SECONDS, max(0.0, expiry - time.time()) / 2)
        return _ArrowFiles(service.connect(bucket, settings, expiry)), expiry - margin

    def _ask_provider(self) -> tuple[Mapping[str, str], float]:
        if not callable(self._provider):
            return {}, math.inf
        try:
            credentials, expiry = self._provider()
            self._provided.extend(set(_secrets_in(credentials, True)).difference(self._provided))
            return dict(credentials), math.inf if expiry is None else float(expiry)
        except Exception as error:
            # Its own words may hold a secret that was never handed over, and so can't be hidden.
            raise OSError(
                f"credential_provider failed with {type(error).__name__}; it must return a dict "
                "of credentials, and their expiry in Unix seconds or None"
            ) from None
