"""`out_path`, which may hold the user's own files beside the shards."""

import contextlib
import datetime
import json
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import evtok
from evtok._backend import Backend
from evtok.fastpragma._spec import Spec
from evtok.fastpragma._tokenizer import Tokenizer

MANIFEST, TOKENIZER, CARD = "manifest.json", "tokenizer.json", "README.md"
SPARE_MANIFEST = ".evtok-manifest.json"  # Where the user has a file of the usual name.
STAGE = ".evtok-new"  # A dataset that is being built.
STALE = ".evtok-stale"  # evtok's shards of an earlier tokenizer, until the next write.
REPLACED = ".evtok-replaced"  # Other files that were in the way. They stay for good.
SUFFIX = ".old"  # So that no glob for shards finds a file that was set aside.

_CARD_MARK = b"This dataset was built with evtok."
# As Polars names a shard, and evtok, which adds a mark of the build at a URI.
_SHARD = re.compile(r"shard_id=\d+/[0-9a-f]+(-evtok-[0-9a-f]+)?\.parquet")


class OutFolder:
    """Its `tokenizer.json` always suits its shards, and only what evtok wrote is ever deleted."""

    def __init__(self, path: str, *access: Any) -> None:
        self._access = dict(
            zip(("storage_options", "fs_options", "credential_provider"), access, strict=True)
        )
        self._backend = Backend(**self._access)
        self._path = self._backend.uri_of(path)
        self._remote = "://" in self._path

    # ---- Files, by their names below the folder ----

    def _at(self, name: str) -> str:
        return f"{self._path.rstrip('/')}/{name}"

    def _names(self) -> set[str]:
        """At least all that may be evtok's. It may be a whole project, and so is not walked."""
        if self._remote:
            return {os.fsdecode(name) for name, _ in self._backend.list(self._path)}
        root = Path(self._path)
        found = (
            path for glob in ("*", "shard_id=*/*", f"{STALE}/**/*") for path in root.glob(glob)
        )
        return {path.relative_to(root).as_posix() for path in found if path.is_file()}

    def _start_of(self, name: str) -> bytes:
        with self._backend.open_file(self._at(name)) as file:
            return bytes(file.read(1 << 16))

    def _move(self, source: str, target: str) -> None:
        if self._remote:
            self._backend.move(self._at(source), self._at(target))
        else:
            Path(self._at(target)).parent.mkdir(parents=True, exist_ok=True)
            os.replace(self._at(source), self._at(target))
        self._prune(source)

    def _remove(self, name: str) -> None:
        (self._backend.remove if self._remote else os.remove)(self._at(name))
        self._prune(name)

    def _prune(self, name: str) -> None:
        """Remove the folders that a file has left empty."""
        while name := os.path.dirname(name):
            with contextlib.suppress(OSError):
                (self._backend.remove if self._remote else os.rmdir)(self._at(name))

    # ---- Whose they are ----

    def _own(self, names: set[str]) -> list[str]:
        """The files of evtok's dataset here. It need not open: a write may be meant to mend it."""
        for manifest in (MANIFEST, SPARE_MANIFEST):
            if manifest in names and b'"evtok-dataset"' in self._start_of(manifest):
                break
        else:
            return []
        try:
            with self._backend.open_file(self._at(manifest)) as file:
                shards = _shards_of(json.loads(bytes(file.read())))
        except (ValueError, KeyError, TypeError):
            return [manifest]
        if not all(map(_SHARD.fullmatch, shards)):
            raise evtok.SpecError(
                f"'{self._backend.redact(self._path)}' holds a dataset that write_kv did not "
                "write, and would lose it; choose another `out_path`, or move that dataset"
            )
        # The release gives its shards the same names, and may have written here since.
        return [manifest] if self._has_other_tokenizer(names) else [manifest, *shards, TOKENIZER]

    def _stored(self) -> Tokenizer | None:
        """Its `tokenizer.json`, if that is evtok's or the release's."""
        try:
            stored = evtok.Tokenizer.load(self._at(TOKENIZER), **self._access)
        except (evtok.DataError, evtok.SpecError):
            return None
        return Tokenizer()._adopt(stored) if stored.spec["scheme"] == "kvt" else None

    def _holds(self, tokenizer: Tokenizer) -> bool:
        stored = self._stored()
        return stored is not None and stored.to_dict() == tokenizer.to_dict()

    def _has_other_tokenizer(self, names: set[str]) -> bool:
        return TOKENIZER in names and b'"evtok-tokenizer"' not in self._start_of(TOKENIZER)

    def _strangers(self, names: set[str], own: Iterable[str]) -> list[str]:
        """Files that a reader would take for part of the dataset, such as the release's."""
        found = [name for name in sorted(names.difference(own)) if _SHARD.fullmatch(name)]
        if self._has_other_tokenizer(names):
            found.append(TOKENIZER)
        return found

    def _keep_apart(self, strangers: list[str]) -> None:
        place = f"{REPLACED}/{datetime.datetime.now(datetime.UTC):%Y%m%d-%H%M%S-%f}"
        for name in strangers:
            self._move(name, f"{place}/{name}{SUFFIX}")
        if strangers:
            what = f"'{strangers[0]}'" + (f" and {len(strangers) - 1} more" * (len(strangers) > 1))
            self._warn(f"moved {what} out of the new dataset's way", place)

    def _warn(self, what: str, place: str) -> None:
        message = f"{what}, to '{self._backend.redact(self._at(place))}'"
        warnings.warn(message, evtok.EvtokWarning, stacklevel=2)

    def _restore(self) -> set[str]:
        """Put stale shards back, with their tokenizer. Returns the names that are there now."""
        names = self._names()
        stale = {
            name.removeprefix(f"{STALE}/").removesuffix(SUFFIX): name
            for name in names
            if name.startswith(f"{STALE}/") and name.endswith(SUFFIX)
        }
        # Their places may have been taken since. Only evtok's own later fit is written over.
        taken = names.intersection(stale)
        self._keep_apart(sorted(taken if self._has_other_tokenizer(names) else taken - {TOKENIZER}))
        manifests = (MANIFEST, SPARE_MANIFEST)
        for name in sorted(stale, key=lambda name: (name != TOKENIZER, name in manifests)):
            self._move(stale[name], name)
        return names.difference(stale.values()).union(stale)

    # ---- Writing ----

    def save_tokenizer(self, tokenizer: Tokenizer) -> None:
        names = self._restore()
        own = self._own(names)
        if TOKENIZER in names and self._holds(tokenizer):
            return
        self._keep_apart(self._strangers(names, own))
        if len(own) == 1:  # A manifest that no longer describes the folder.
            self._remove(own[0])
        elif own:
            for name in filter(names.__contains__, own):
                self._move(name, f"{STALE}/{name}{SUFFIX}")
            self._warn(
                "the shards suit only the earlier tokenizer, so call write_kv; till then they "
                "were moved",
                STALE,
            )
        tokenizer._current_core().save(self._at(TOKENIZER), **self._access)

    def build(
        self, spec: Spec, tokenizer: evtok.Tokenizer | None, device: str | None
    ) -> evtok.Tokenizer:
        """Write the dataset, and return its tokenizer. After a failure, stale shards stay stale."""
        later_fit = self._fit_after_stale_shards()
        try:
            return self._replace_dataset(spec, tokenizer, device)
        except BaseException:
            if later_fit:
                self.save_tokenizer(later_fit)
            raise

    def _fit_after_stale_shards(self) -> Tokenizer | None:
        """The tokenizer that they were set aside for, which restoring them writes over."""
        names = self._names()
        has_stale = any(name.startswith(f"{STALE}/") for name in names)
        if not has_stale or TOKENIZER not in names or self._has_other_tokenizer(names):
            return None
        return self._stored()

    def _replace_dataset(
        self, spec: Spec, tokenizer: evtok.Tokenizer | None, device: str | None
    ) -> evtok.Tokenizer:
        def build_in(path: str) -> evtok.Dataset:
            return evtok.build(
                spec, path, tokenizer=tokenizer, overwrite=True, device=device, **self._access
            )

        names = self._restore()
        self._own(names)  # It refuses a dataset of another kind, before any work is done.
        if not self._has_other_tokenizer(names):
            # The library replaces a whole folder in one step, and refuses at once if that would
            # lose something. Any other fault of the spec comes up again below.
            with contextlib.suppress(evtok.SpecError):
                return build_in(self._path).tokenizer
        staged = build_in(self._at(STAGE))
        self._take_in(staged)
        return staged.tokenizer

    def _take_in(self, staged: evtok.Dataset) -> None:
        """File by file. The old shards go before their tokenizer, and the new come after theirs."""
        names = self._names()
        own = self._own(names)
        strangers = self._strangers(names, own)
        if own and CARD in names and _CARD_MARK in self._start_of(CARD):
            # It describes the old shards, but the user may have added to it.
            strangers.append(CARD)
        self._keep_apart(strangers)
        for name in filter(names.difference(strangers).__contains__, own):
            self._remove(name)
        self._remove(f"{STAGE}/{CARD}")
        for name in [TOKENIZER, *_shards_of(staged.manifest)]:
            self._move(f"{STAGE}/{name}", name)
        is_taken = MANIFEST in names and MANIFEST not in own
        self._move(f"{STAGE}/{MANIFEST}", SPARE_MANIFEST if is_taken else MANIFEST)


def _shards_of(manifest: Mapping[str, Any]) -> list[str]:
    return [shard["path"] for shard in manifest["shards"]]
