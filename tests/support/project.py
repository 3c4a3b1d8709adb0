"""A folder with a spec and its data. The command runs in it, so messages hold short paths."""

import shutil

import pyarrow as pa
import yaml

from tests.model import pipeline
from tests.support.compare import assert_matches_model
from tests.support.dataset import Dataset, snapshot
from tests.support.tables import read_csv, rows_as_stored, write_table

T0 = 1_700_000_000  # Unix seconds that look like nothing else.
SECOND = 1_000_000


def source(path="events.csv", **keys):
    """An event source for the tables that events() makes."""
    return {"name": "events", "path": path, "time": "at", **keys}


def profile_source(path="people.csv", **keys):
    return {"name": "people", "path": path, "profile": True, **keys}


def spec_of(*sources, **keys):
    return {"entity": "id", "sources": list(sources), **keys}


def events(**columns):
    """Unless `id` and `at` are given, they are all of entity 1, and a second apart from T0."""
    rows = len(next(iter(columns.values())))
    return pa.table({"id": [1] * rows, "at": range(T0, T0 + rows), **columns})


def read_example(spec_path, delimiter=","):
    """A spec file whose sources are text files, and their rows, both for the model."""
    spec = yaml.safe_load(spec_path.read_text())
    tables = {}
    for entry in spec["sources"]:
        options = {"delimiter": delimiter} | entry.get("csv", {})
        paths = sorted(spec_path.parent.glob(entry["path"]))
        tables[entry["name"]] = [row for path in paths for row in read_csv(path, **options)]
    return spec, tables


class Project:
    def __init__(self, evtok, folder):
        self.evtok = evtok.inside(folder)
        self.folder = folder

    def copy_from(self, folder):
        shutil.copytree(folder, self.folder, dirs_exist_ok=True)

    def write(self, name, content):
        """Write a table in the format of its suffix, or else text or bytes as they are."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pa.Table):
            write_table(path, content)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def write_spec(self, spec, **contents):
        """Write spec.yaml, and the file of each source that `contents` names."""
        self.write("spec.yaml", yaml.safe_dump(spec, sort_keys=False, allow_unicode=True))
        for entry in spec["sources"]:
            if entry["name"] in contents:
                self.write(entry["path"], contents[entry["name"]])

    def change_spec(self, **keys):
        self.write_spec(yaml.safe_load((self.folder / "spec.yaml").read_bytes()) | keys)

    def limit_file_size(self, size):
        """The same project, with a command that can write no file of much over `size` bytes."""
        script = f'ulimit -f {size // 512 + 1} && exec "$@"'
        return Project(self.evtok.behind("sh", "-c", script, "sh"), self.folder)

    def build(self, *flags, spec="spec.yaml", out="out"):
        self.evtok.run("build", spec, "-o", out, *flags)
        return Dataset(self.folder / out)

    def build_fails(self, *flags, status, naming=(), spec="spec.yaml"):
        """Expect an error that leaves the folder, and any dataset in it, as it was."""
        before = snapshot(self.folder), sorted(self.folder.iterdir())
        self.evtok.fails("build", spec, "-o", "out", *flags, status=status, naming=naming)
        assert (snapshot(self.folder), sorted(self.folder.iterdir())) == before

    def model_input(self, spec, **tables):
        return {
            entry["name"]: rows_as_stored(self.folder / entry["path"], tables[entry["name"]])
            for entry in spec["sources"]
        }

    def build_and_compare(self, spec, *flags, **tables):
        """Build from these tables, and check all of the result against the model."""
        self.write_spec(spec, **tables)
        dataset = self.build(*flags)
        assert_matches_model(dataset, pipeline.build(spec, self.model_input(spec, **tables)))
        return dataset
