"""The two files that dbtoken loads."""

import json
import os
import pickle
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from evtok.dbtoken import _births, _options
from evtok.dbtoken._encoding import NAME
from evtok.dbtoken._learned import Learned, Record
from evtok.errors import SpecError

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


def _replace(path: Path, contents: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".evtok-") as folder:
        Path(folder, "new").write_bytes(contents)
        os.replace(Path(folder, "new"), path)


def save(learned: Learned, path: Path) -> None:
    merges = path.with_suffix(".bpe")
    if learned.pieces and merges.exists():
        with merges.open("rb") as file:
            start = file.read(64)
        if start and b"tiktoken" not in start:
            raise SpecError(
                f"'{merges}' is a file of another kind; remove it, or choose another name"
            )
    # The library knows which files may be replaced, and what it writes is a whole tokenizer.
    learned.tokenizer.save(path)
    if learned.pieces:
        _replace(merges, _pickled_encoding(learned))
    _replace(path.resolve(), json.dumps(_entries(learned), indent=2).encode())


def births_in(path: Path) -> _births.Births:
    """Only a file that dbtoken wrote has any."""
    if not path.is_file():
        return {}
    return _births.from_saved(json.loads(path.read_bytes()).get("birth_dates") or {})
