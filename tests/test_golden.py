"""What the first release stored still opens and encodes alike, and docs/reference/formats.md
describes it.
"""

import json
import re
import shutil

import pyarrow as pa
import pytest
import yaml
from pyarrow import csv

import evtok as package
from tests.model.ids import split_of
from tests.support.command import ROOT
from tests.support.project import events, source, spec_of
from tests.support.reader import Damaged, Reader, without_timestamps

GOLDEN = ROOT / "tests" / "golden"

# So that a dataset cannot be written again unnoticed.
CHECKSUMS = {
    "features": "263f017d2103c5dc",
    "kvt-arrow": "d80fff3883984e1e",
    "kvt-long": "a2e03c24049465b1",
    "kvt": "1acbfb873c264d7c",
    "stream-compat": "f414519a0a5a3050",
    "stream-continuous": "cd13109ad8eb4989",
    "stream": "fbea7987670e2fdc",
}

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")


@pytest.fixture(params=CHECKSUMS)
def golden(request):
    return Reader(GOLDEN / request.param)


def spec_path(golden):
    return golden.folder.with_suffix(".yaml")


def stored_rows(reader):
    """By view and split, however they are cut into files and row groups."""
    parts = {}
    for shard, _, table in reader.groups():
        parts.setdefault((shard["view"], shard["split"]), []).append(table)
    return {part: pa.concat_tables(tables) for part, tables in parts.items()}


def histories(reader):
    """Each history's id, its split, and the keywords that say where to look for it."""
    for shard, _, table in reader.groups():
        place = {"view": shard["view"], "run": shard["run"]} if "run" in shard else {}
        for entity in dict.fromkeys(table[reader.id_column].to_pylist()):
            yield entity, shard["split"], place


def assert_same_rows(found, stored):
    assert found.schema.names == stored.schema.names
    assert found.schema.types == stored.schema.types
    for name in stored.schema.names:
        for cell, expected in zip(found[name].to_pylist(), stored[name].to_pylist(), strict=True):
            if name in ("values", "logsec"):  # A logarithm's last bit is the C library's.
                expected = pytest.approx(expected, rel=1e-12, nan_ok=True)
            assert cell == expected, name


def test_every_golden_dataset_is_the_one_that_was_released():
    folders = [path.parent for path in GOLDEN.glob("*/manifest.json")]
    assert {folder.name: Reader(folder).manifest["checksum"] for folder in folders} == CHECKSUMS


@pytest.mark.both_backends
def test_the_command_verifies_it(evtok, golden):
    evtok.run("verify", golden.folder)


def test_it_opens_and_reports(golden):
    dataset = package.open(golden.folder)
    assert len(dataset) == golden.manifest["entities"]
    assert golden.manifest["checksum"] in dataset.info()
    assert "</html>" in dataset.report()


def test_each_history_shows_what_the_plain_reader_finds(golden):
    dataset, scheme = package.open(golden.folder), golden.manifest["scheme"]
    for entity, split, place in histories(golden):
        found_split, rows = golden.find(entity, **place)
        shown = dataset.tokens(entity, **place)
        assert found_split == shown["split"] == split
        assert str(entity) in dataset.show(entity, **place)
        if scheme == "kvt":
            names = [field["key"] for event in shown["events"] for field in event["fields"]]
        elif scheme == "features":
            names = [event["type"] for event in shown["events"]]
        else:
            pairs = [zip(one["ids"], one["tokens"], strict=True) for one in shown["events"]]
            first = len(golden.ranks())
            names = [token for each in pairs for id, token in each if id >= first]
        assert names == golden.spell(rows)


def test_its_batches_hold_the_stored_tokens(golden):
    dataset = package.open(golden.folder)
    column = {"kvt": "val_ids", "stream": "input_ids", "features": "event_types"}
    column = column[golden.manifest["scheme"]]
    for (view, split), table in stored_rows(golden).items():
        options = {"view": view} if "views" in golden.manifest else {}
        found = []
        for batch in dataset.batches(split, batch_size=1, shuffle=False, targets=None, **options):
            ids = batch["event_tokens"][:, 1] if column == "val_ids" else batch[column][0]
            found += ids.tolist()
        if golden.manifest["layout"] == "long":
            stored = [row["val_id"] for row in table.to_pylist() if row["source_idx"] >= 0]
        else:
            stored = [id for ids in table[column].to_pylist() for id in ids]
        assert found == stored


def test_a_build_with_its_tokenizer_writes_the_stored_rows(project, golden):
    tokenizer = golden.folder / "tokenizer.json"
    project.evtok.run("build", spec_path(golden), "-o", "out", "--tokenizer", tokenizer)
    again = Reader(project.folder / "out")
    again.check()
    found, stored = stored_rows(again), stored_rows(golden)
    assert found.keys() == stored.keys()
    for part, table in stored.items():
        assert_same_rows(found[part], table)
    if "gap" in again.manifest["splits"]["train"]["fields"]:
        for split in again.manifest["splits"].values():
            del split["fields"]["age"]  # In format 1, stream did not count ages.
    for key in "splits", "sources":
        assert again.manifest[key] == golden.manifest[key]


def read_input(path):
    if path.suffix == ".jsonl":
        records = pa.array(map(json.loads, path.read_bytes().splitlines()))
        return pa.Table.from_batches([pa.RecordBatch.from_struct_array(records)])
    names = path.read_text("utf-8").partition("\n")[0].split(",")
    texts = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    return csv.read_csv(path, convert_options=texts)


def test_its_tokenizer_serves_the_stored_rows(golden):
    spec = yaml.safe_load(spec_path(golden).read_bytes())
    entries = [each for one in spec["sources"] for each in [one, *one.get("lookup", [])]]
    tables = {entry["name"]: read_input(GOLDEN / entry["path"]) for entry in entries}
    tokenizer = package.Tokenizer.load(golden.folder)
    # Only what a tokenizer does not keep comes from the spec.
    others = {key: spec[key] for key in ("entity_type", "until", "output") if key in spec}
    stored = stored_rows(golden)
    for view in {view for view, _ in stored}:
        options = {"view": view} if "views" in spec else {}
        served = without_timestamps(
            tokenizer.encode(tables, spec=tokenizer.spec | others, **options)
        )
        expected = pa.concat_tables(table for part, table in stored.items() if part[0] == view)
        order = [(name, "ascending") for name in ("run_id", golden.id_column)[not options :]]
        served, expected = served.sort_by(order), expected.sort_by(order)
        if golden.manifest["layout"] == "long":  # With `compat`, serving counts the table's rows.
            served, expected = (table.drop_columns("event_idx") for table in (served, expected))
        assert_same_rows(served, expected)


def test_the_plain_reader_agrees_with_the_manifest(golden):
    golden.check()
    spec = yaml.safe_load(spec_path(golden).read_bytes())
    for entity, split, place in histories(golden):
        assert split == split_of(place.get("run", str(entity)), spec)
        if place.get("view") != "global":
            assert golden.find("nobody", **place) is None


def test_the_plain_reader_follows_many_row_groups(project):
    ids = [row % 2000 for row in range(50_000)]
    spec = spec_of(source(categorical=["kind"]), output={"layout": "long", "shards": 1})
    project.write_spec(spec, events=events(id=ids, kind=[row % 7 for row in ids]))
    reader = Reader(project.build().folder)
    assert len(reader.manifest["shards"][0]["row_groups"]) > 1
    reader.check()
    assert [len(reader.find(id)[1]) for id in range(4)] == [25] * 4


@pytest.mark.parametrize("name", ["kvt", "features"])
def test_the_plain_reader_notices_a_change_to_any_checksum(tmp_path, name):
    folder = shutil.copytree(GOLDEN / name, tmp_path / name)
    text = (folder / "manifest.json").read_text()
    places = [match.end() for match in re.finditer('checksum": "', text)]
    assert len(places) > 5
    for at in places:
        digit = "1" if text[at] == "0" else "0"
        (folder / "manifest.json").write_text(text[:at] + digit + text[at + 1 :])
        with pytest.raises(Damaged):
            Reader(folder).check()


# The keys of these maps come from the data or the spec.
NAMED_BY_DATA = re.compile(
    r"""splits | unseen_tokens | views | fields | cells | classes | num_bounds | where | columns
    | held_back | field_ids | .*_vocab | .*_fields | reference_types""",
    re.VERBOSE,
)
NOT_KEYS = {"tokenizer", "long", "columns", "num_bounds_by", "categories", "moved_to_end_of_day"}


def keys_of(node, name=""):
    if isinstance(node, list):
        return {key for entry in node for key in keys_of(entry)}
    if not isinstance(node, dict) or name in NOT_KEYS:
        return set()
    if NAMED_BY_DATA.fullmatch(name):
        return {key for entry in node.values() for key in keys_of(entry)}
    return set(node).union(*(keys_of(entry, key) for key, entry in node.items()))


def test_the_page_names_every_key_and_column_that_a_build_writes(project, golden):
    project.evtok.run("build", spec_path(golden), "-o", "out")
    fresh = Reader(project.folder / "out")
    columns = {name for _, _, table in fresh.groups() for name in table.schema.names}
    written = keys_of(fresh.manifest) | keys_of(fresh.tokenizer) | columns - {fresh.id_column}
    page = (ROOT / "docs/reference/formats.md").read_text()
    assert written - set(re.findall(r"`(\w+)[`:]", page)) == set()
