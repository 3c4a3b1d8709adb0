"""Reading datasets so that two can be compared, however they are cut into files."""

import json
import warnings

import numpy as np
import pyarrow as pa
import pytest

import evtok
from tests.support.dataset import read_shard, snapshot
from tests.support.project import T0, profile_source, source, spec_of
from tests.support.reader import Reader, without_timestamps

quietly = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
SCHEMES = pytest.mark.parametrize("scheme", ["kvt", "stream"])


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_bytes())


def rows_of(folder):
    """For each view, split and run: its rows in their order. As text, a NaN equals another."""
    rows = {}
    for shard in manifest_of(folder)["shards"]:
        table = without_timestamps(read_shard(folder / shard["path"]))
        place = shard["view"], shard["split"], shard.get("run")
        rows.setdefault(place, []).extend(map(str, table.to_pylist()))
    return rows


def assert_whole(folder):
    """It is sound to evtok and to a reader of the documented format, and has no other files."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        evtok.open(folder).verify()
    reader = Reader(folder)
    if reader.manifest.get("split_by") != "time":  # It knows no periods.
        reader.check()
    listed = [*reader.manifest["shards"], *reader.manifest.get("metadata", [])]
    files = {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}
    assert files - {file["path"] for file in listed} <= {
        "manifest.json",
        "tokenizer.json",
        "README.md",
    }


def assert_same_rows(folder, expected):
    assert_whole(folder)
    assert rows_of(folder) == rows_of(expected)


def shard_files(folder):
    """What tells a file that was left alone from one that was written again."""
    paths = (shard["path"] for shard in manifest_of(folder)["shards"])
    return {path: (folder / path).stat().st_ino for path in paths}


def decoded(folder):
    """Every file as text, by its path."""
    return {
        str(path.relative_to(folder)): (
            str(without_timestamps(read_shard(path)).to_pylist())
            + path.read_bytes().decode("latin-1")
            if path.suffix in (".parquet", ".arrow")
            else path.read_text()
        )
        for path in folder.rglob("*")
        if path.is_file()
    }


def nearly_equal_tables(rows):
    """Each has one wanted row, of an entity of its own, amid many that are the same in both."""
    for entity in 1, 2:
        ids, wanted = np.full(rows, 5), np.zeros(rows, int)
        ids[rows // 15 + 1], wanted[rows // 15 + 1] = entity, 1
        yield pa.table({"id": ids, "at": np.full(rows, T0), "shop": ids * 0, "wanted": wanted})


def spec_with(**where):
    """For the wanted rows of such tables, at a `path` or as `data`."""
    roles = {"time": "at", "categorical": ["shop"], "where": {"wanted": ["1"]}}
    return {"entity": "id", "sources": [{"name": "visits", **roles, **where}]}


class Shop:
    """A folder to which each day adds a file of purchases."""

    def __init__(self, folder, scheme="kvt", **keys):
        self.folder, self.out, self.days = folder, folder / "out", 0
        purchases = source(str(folder / "day-*.csv"), categorical=["shop"], numeric=["amount"])
        self.spec = spec_of(purchases, scheme=scheme, **keys)

    def add_day(self, ids, shops="abc", start=None):
        self.days += 1
        start = T0 + 86400 * self.days if start is None else start
        lines = (
            f"{id_},{start + 7 * i},{shops[i % len(shops)]},{i * self.days % 23}\n"
            for i, id_ in enumerate(ids)
        )
        path = self.folder / f"day-{self.days}.csv"
        path.write_text("id,at,shop,amount\n" + "".join(lines))
        return path

    def add_people(self, name, lines, **roles):
        """`lines` have an id, a plan and a date of birth."""
        (self.folder / f"people-{name}.csv").write_text("\n".join(["id,plan,born", *lines, ""]))
        people = profile_source(str(self.folder / "people-*.csv"), categorical=["plan"], **roles)
        self.spec["sources"][1:] = [people]

    def build(self, **options):
        return evtok.build(self.spec, self.out, overwrite=True, **options)

    def append(self, **options):
        return evtok.append(self.spec, self.out, **options)

    def assert_as_built(self):
        evtok.build(self.spec, self.folder / "whole", tokenizer=self.out, overwrite=True)
        assert_same_rows(self.out, self.folder / "whole")

    def write_spec(self):
        (self.folder / "spec.yaml").write_text(json.dumps(self.spec))
        return self.folder / "spec.yaml"


def built_shop(folder, scheme="kvt", **keys):
    shop = Shop(folder, scheme, **keys)
    shop.add_day([*range(60)] * 3)
    shop.build()
    return shop


def refusal(shop, error=evtok.SpecError, **options):
    """The message of an append that fails, and changes nothing."""
    before = snapshot(shop.out)
    with pytest.raises(error) as caught:
        shop.append(**options)
    assert snapshot(shop.out) == before
    return str(caught.value)
