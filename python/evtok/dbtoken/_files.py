"""The two files that dbtoken loads."""

import contextlib
import json
import os
import pickle
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from evtok._backend import Backend
from evtok._storage import FILE, FOLDER, NOTHING
from evtok.dbtoken import _births, _options
from evtok.dbtoken._encoding import NAME
from evtok.dbtoken._learned import Learned, Record
from evtok.errors import EvtokError, SpecError, StorageError

_ADDED_ARGUMENTS = ("bpe_training_sample", "bpe_training_seed", "compat")
# The opcodes of a pickle that make an empty tiktoken Encoding, and those that give it its state.
_NEW_ENCODING, _SET_STATE = b"\x80\x03ctiktoken.core\nEncoding\n)\x81", b"b."


def suits_dbtoken(learned: Learned, arguments: Collection[str]) -> bool:
    """Whether dbtoken would give the same tokens. If not, it had better fail to load the file."""
    spec = learned.stored["spec"]
    options = spec["tokenizer"]
    unknown = options.keys() - arguments - _options.KEEP_ALL.keys()
    own_rules = spec.get("normalize") or learned.fallbacks or any(map(options.get, unknown))
    return bool(options["compat"]) and not own_rules


def _pair(key: tuple[str, str | None]) -> str:
    return f"{key[0]}||{key[1]}"


def _as_saved(record: Record) -> Record:
    if "values" not in record:
        return record
    return record | {"value_to_idx": {str(value): i for i, value in enumerate(record["values"])}}


def _entries(learned: Learned) -> dict[str, Any]:
    arguments = _options.from_spec(learned.stored["spec"]["tokenizer"])
    entries = {name: value for name, value in arguments.items() if name not in _ADDED_ARGUMENTS}
    if not learned.pieces:
        entries["final_vocab_size"] = learned.n_ids
    return entries | {
        "text_mode_overrides": {
            f"__tuple__{_pair(key)}" if isinstance(key, tuple) else key: mode
            for key, mode in (arguments["text_mode_overrides"] or {}).items()
        },
        "class_text_modes": learned.class_text_modes,
        "pair_text_modes": {_pair(key): mode for key, mode in learned.pair_text_modes.items()},
        "numeric_params": {
            _pair(key): _as_saved(record) for key, record in learned.numeric_params.items()
        },
        "time_delta_params": learned.time_delta_params,
        "vocab": learned.vocab,
        "concept_token_meta": learned.concept_token_meta,
        "has_bpe_classes": bool(learned.pieces),
        "dist_recommendations": {},
        "birth_dates": {},
        "evtok": learned.tokenizer.to_json(),
    }


def _pickled_encoding(learned: Learned) -> bytes:
    state = {
        "name": NAME,
        "pat_str": learned.split_pattern,
        "mergeable_ranks": learned.ranks,
        "special_tokens": learned.vocab,
    }
    return _NEW_ENCODING + pickle.dumps(state, protocol=3)[2:-1] + _SET_STATE


def _kind(backend: Backend, path: str) -> int:
    if "://" in path:
        return backend.stat(path)[0]
    return FILE if os.path.isfile(path) else FOLDER if os.path.isdir(path) else NOTHING


def exists(name: str) -> bool:
    backend = Backend()
    try:
        return _kind(backend, backend.uri_of(name)) != NOTHING
    except (OSError, ValueError):  # Loading it then says why, in words that hold no secret.
        return False


def _replace(backend: Backend, path: str, contents: bytes) -> None:
    if "://" in path:
        with contextlib.closing(backend.open_output(path)) as file:
            file.write(contents)
        return
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".evtok-") as folder:
        Path(folder, "new").write_bytes(contents)
        os.replace(Path(folder, "new"), target)


def _check_replaceable(backend: Backend, merges: str) -> None:
    if _kind(backend, merges) == NOTHING:
        return
    with backend.open_file(merges) as file:
        start = bytes(file.read(64))
    if start and b"tiktoken" not in start:
        raise SpecError(
            f"'{backend.redact(merges)}' is a file of another kind; remove it, or choose "
            "another name"
        )


def save(learned: Learned, name: str) -> None:
    backend = Backend()
    path = backend.uri_of(name)
    merges = f"{path.removesuffix('.json')}.bpe"
    try:
        if learned.pieces:
            _check_replaceable(backend, merges)
        # The library knows which files may be replaced, and what it writes is a whole tokenizer.
        learned.tokenizer.save(path)
        if learned.pieces:
            _replace(backend, merges, _pickled_encoding(learned))
        _replace(backend, path, json.dumps(_entries(learned), indent=2).encode())
    except (OSError, ValueError) as error:
        if isinstance(error, EvtokError) or "://" not in path:
            raise
        # A store's own words may hold a credential.
        raise StorageError(backend.redact(f"cannot write '{path}': {error}")) from None


def births_in(name: str) -> _births.Births:
    """Only a file that dbtoken wrote has any."""
    backend = Backend()
    path = backend.uri_of(name)
    if _kind(backend, path) != FILE:
        return {}
    with backend.open_file(path) as file:
        return _births.from_saved(json.loads(bytes(file.read())).get("birth_dates") or {})
