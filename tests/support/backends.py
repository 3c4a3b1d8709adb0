"""One spec built in each way that a table can reach the library, with no new Python process."""

import json

import evtok
from tests.conftest import COMMANDS
from tests.support.command import Command
from tests.support.dataset import Dataset

BACKENDS = ["native", "python"]


class RefusedError(Exception):
    """The command's message, or the package's."""


def build(backend, spec, folder):
    """The spec's paths are absolute."""
    folder.mkdir(parents=True, exist_ok=True)
    if backend == "python":
        try:
            evtok.build(spec, folder / "out", threads=1)
        except evtok.EvtokError as error:
            raise RefusedError(str(error)) from None
    else:
        (folder / "spec.yaml").write_text(json.dumps(spec, default=str))
        command = Command(COMMANDS["native"], folder)
        done = command.run("build", "spec.yaml", "-o", "out", "--threads", 1, status=None)
        assert done.returncode in (0, 1, 2), done.stderr
        if done.returncode:
            raise RefusedError(done.stderr)
    return Dataset(folder / "out")


def cells_by_key(dataset, entity=1):
    """The value tokens of one entity's events, as the vocabulary spells them."""
    row, cells = dataset.row(entity), {}
    for key, value in dataset.spell(row["key_ids"], row["val_ids"]):
        cells.setdefault(key, []).append(value)
    return cells
