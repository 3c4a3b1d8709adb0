"""However events are divided into a build and appends, the rows are those of one build. And
erasing entities leaves the rows of a build without them."""

import random
import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import evtok
from tests.stream import cases
from tests.support import strategies
from tests.support.tables import write_table
from tests.updating.support import assert_same_rows, manifest_of, quietly

pytestmark = quietly

PARTS = 3


class Division:
    """A spec's tables, each in a few files. Files are read in the order of their names."""

    def __init__(self, folder, spec, tables, seed):
        self.folder, self.spec, self.rng = folder, spec, random.Random(seed)
        self.parts = {}
        for name, table in tables.items():
            places = pa.array([self.rng.choice([0, 0, 1, 2]) for _ in range(len(table))], pa.int8())
            self.parts[name] = [table.filter(pc.equal(places, part)) for part in range(PARTS)]

    def spec_for(self, parts, without=(), folder="in"):
        (self.folder / folder).mkdir(exist_ok=True)
        sources = []
        for source in self.spec["sources"]:
            paths = []
            # Ages need the date of birth, so the files of profiles stay listed.
            for part in range(max(parts) + 1) if source.get("profile") else parts:
                table = self.parts[source["name"]][part]
                ids = table[source.get("entity", "id")].cast(pa.string()).to_pylist()
                kept = [id_ is None or id_.removesuffix(".0") not in without for id_ in ids]
                paths.append(self.folder / folder / f"{part}-{source['path']}")
                write_table(paths[-1], table.filter(pa.array(kept, pa.bool_())))
            sources.append(source | {"path": list(map(str, paths))})
        # The tables have equal rows, which may fall into different parts.
        return self.spec | {"sources": sources, "allow": "repeats"}

    def build(self, out, spec, tokenizer=None):
        return evtok.build(spec, self.folder / out, tokenizer=tokenizer, threads=1)

    def check_appends(self):
        try:
            tokenizer = evtok.fit(self.spec_for(range(PARTS)), threads=1)
            whole = self.build("whole", self.spec_for(range(PARTS)), tokenizer)
            self.build("out", self.spec_for([0]), tokenizer)
        except evtok.EvtokError:
            assume(False)
        for part in range(1, PARTS):
            parts = self.rng.choice([[part], range(part + 1)])
            evtok.append(self.spec_for(parts), self.folder / "out", threads=self.rng.choice([1, 3]))
        assert_same_rows(self.folder / "out", self.folder / "whole")
        assert_accounts_add_up(manifest_of(self.folder / "out"), whole.manifest)
        return tokenizer

    def check_erasure(self, tokenizer, ids):
        ids = self.rng.sample(ids, self.rng.randint(1, 3))
        evtok.erase(self.folder / "out", ids, threads=1)
        try:
            self.build("less", self.spec_for(range(PARTS), ids, "fewer"), tokenizer)
        except evtok.EvtokError:
            return  # No history is left to build.
        assert_same_rows(self.folder / "out", self.folder / "less")
        assert_accounts_add_up(manifest_of(self.folder / "out"), manifest_of(self.folder / "less"))


def assert_accounts_add_up(found, expected):
    for name, split in expected["splits"].items():
        for key in ("entities", "events", "tokens"):
            assert found["splits"][name][key] == split[key]
    for source, whole in zip(found["sources"], expected["sources"], strict=True):
        assert source["rows_read"] == source["rows_kept"] + sum(source.get("left_out", {}).values())
        if source["name"] != "people":
            assert source["rows_kept"] == whole["rows_kept"]


@cases.quick(15)
@given(
    case=strategies.specs_with_tables()
    | strategies.specs_with_tables(strategies.SPLITS_IN_TIME[:2]),
    seed=st.integers(0, 10**6),
)
def test_kvt(tmp_path_factory, case, seed):
    spec, tables = case
    spec.pop("min_events", None)
    if spec.get("splits", {}).get("by") == "time":
        spec.pop("max_events", None)
    division = Division(tmp_path_factory.mktemp("kvt"), spec, tables, seed)
    division.check_erasure(division.check_appends(), ["1", "2", "7", "a", "é", "007"])


@pytest.mark.slow
@cases.quick(20)
@given(
    options=cases.OPTIONS | cases.WITH_GAP_EDGES | st.builds(dict),
    names=st.lists(st.sampled_from(list(cases.SOURCES)), min_size=1, max_size=4, unique=True),
    keys=st.fixed_dictionaries(
        {"timezone": cases.one_of("UTC", "America/New_York")},
        optional={
            "max_events": cases.one_of(3, 20),
            "until": st.just("2024-02-28T01:00:00"),
            "splits": st.just({"train": 0.7, "test": 0.3}),
            "output": cases.one_of({"format": "arrow"}, {"shards": 3}),
        },
    ),
    seed=st.integers(0, 10**6),
)
def test_stream(tmp_path_factory, options, names, keys, seed):
    options["keep_birth"] = seed % 3 == 0
    maker = cases.Maker(seed)
    tables = {name: cases.as_table(maker.rows(name)) for name in names}
    sources = list(map(cases.source_named, names))
    spec = {"scheme": "stream", "entity": "id", "sources": sources, "tokenizer": options, **keys}
    division = Division(tmp_path_factory.mktemp("stream"), spec, tables, seed)
    try:
        tokenizer = division.check_appends()
    except evtok.EvtokError as error:
        assume(not re.search("`state_transitions` has no token|`tie_order` goes by", str(error)))
        raise
    division.check_erasure(tokenizer, list(map(str, cases.ENTITIES)))
