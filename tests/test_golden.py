"""What each format stored still opens and encodes alike, and its page in the docs describes it."""

import json
import re
import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import yaml
from pyarrow import csv, fs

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
    "format-2/features": "90dbf0b91b7b6415",
    "format-2/features-appended": "4bc737ab54b48467",
    "format-2/features-arrow": "6051dc2dbeb125af",
    "format-2/features-arrow-erased": "de48cedd8511e1f7",
    "format-2/features-erased": "b1bcea279be1d83c",
    "format-2/kvt": "fa1f57f0fb8e2877",
    "format-2/kvt-appended": "b26c57c2e7696b7f",
    "format-2/kvt-arrow": "04e93453a26d5517",
    "format-2/kvt-bucket": "ece31b34a81ee4e3",
    "format-2/kvt-erased": "a5ae4aef34fe6530",
    "format-2/kvt-long": "2288fb66f5a7b333",
    "format-2/kvt-long-arrow": "2f79d83033c79daf",
    "format-2/kvt-long-erased": "57a4616a2d156705",
    "format-2/kvt-shaped": "74095ac6e84eda77",
    "format-2/stream": "229ae9e66d6d7856",
    "format-2/stream-appended": "7a23d002089f47a0",
    "format-2/stream-arrow": "2ecb73ebe8c12b9c",
    "format-2/stream-compat": "3aade10977eec58b",
    "format-2/stream-early": "7942f86618f8a0c1",
    "format-2/stream-erased": "993e1f3c463ffbdb",
    "format-2/stream-saved": "8e398cc5dcb0b43e",
}
# These were made from another, which they name. The others come from one build of their spec.
APPENDED = {
    "format-2/features-appended": "features",
    "format-2/kvt-appended": "kvt-bucket",
    "format-2/stream-appended": "stream-early",
}
ERASED = {
    "format-2/features-arrow-erased": ("features-arrow", ["n-0"]),
    "format-2/features-erased": ("features", ["e-1"]),
    "format-2/kvt-erased": ("kvt", ["Zoë", 7]),
    "format-2/kvt-long-erased": ("kvt-long", [13]),
    "format-2/stream-erased": ("stream", ["m-4"]),
}
BUILT = [name for name in CHECKSUMS if name not in APPENDED | ERASED]

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")


@pytest.fixture(params=CHECKSUMS)
def golden(request):
    return Reader(GOLDEN / request.param)


only_built = pytest.mark.parametrize("golden", BUILT, indirect=True)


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


def assert_same_parts(found, stored):
    found, stored = stored_rows(found), stored_rows(stored)
    assert found.keys() == stored.keys()
    for part, table in stored.items():
        assert_same_rows(found[part], table)


def test_every_golden_dataset_is_the_one_that_was_released():
    readers = [Reader(path.parent) for path in GOLDEN.glob("**/manifest.json")]
    found = {str(each.folder.relative_to(GOLDEN)): each.manifest for each in readers}
    assert {name: manifest["checksum"] for name, manifest in found.items()} == CHECKSUMS
    for name, manifest in found.items():
        assert manifest["format_version"] == (2 if name.startswith("format-2/") else 1)


def test_both_backends_verify_it(evtok, golden):
    evtok.run("verify", golden.folder)
    package.open(golden.folder).verify()


def test_it_opens_and_reports(golden):
    dataset = package.open(golden.folder)
    assert len(dataset) == golden.manifest["entities"]
    assert golden.manifest["checksum"] in dataset.info()
    assert "</html>" in dataset.report()


def test_each_history_shows_what_the_plain_reader_finds(golden):
    dataset, scheme = package.open(golden.folder), golden.manifest["scheme"]
    for entity, split, place in histories(golden):
        if golden.periods and split != "test":  # The last split has the whole history.
            continue
        found_split, rows = golden.find(entity, split=split if golden.periods else None, **place)
        shown = dataset.tokens(entity, **place)
        assert found_split == shown["split"] == split
        assert str(entity) in dataset.show(entity, **place)
        if scheme == "kvt":
            names = [field["key"] for event in shown["events"] for field in event["fields"]]
        elif scheme == "features":
            names = [event["type"] for event in shown["events"]]
        else:
            pairs = [zip(one["ids"], one["tokens"], strict=True) for one in shown["events"]]
            listed = golden.listed_tokens()
            names = [token for each in pairs for id, token in each if id in listed]
        assert names == golden.spell(rows)


def test_its_batches_hold_the_stored_tokens(golden):
    dataset = package.open(golden.folder)
    column = {"kvt": "val_ids", "stream": "input_ids", "features": "event_types"}
    column = column[golden.manifest["scheme"]]
    for (view, split), table in stored_rows(golden).items():
        options = {"view": view} if "views" in golden.manifest else {}
        if golden.periods:  # A history with no event in its split's period gives no sample there.
            if split != "test":
                continue
            split = "all"
        found = []
        for batch in dataset.batches(split, batch_size=1, shuffle=False, targets=None, **options):
            ids = batch["event_tokens"][:, 1] if column == "val_ids" else batch[column][0]
            found += ids.tolist()
        if golden.manifest["layout"] == "long":
            stored = [row["val_id"] for row in table.to_pylist() if row["source_idx"] >= 0]
        else:
            stored = [id for ids in table[column].to_pylist() for id in ids]
        assert found == stored


@only_built
def test_a_build_with_its_tokenizer_writes_the_stored_rows(project, golden):
    tokenizer = golden.folder / "tokenizer.json"
    project.evtok.run("build", spec_path(golden), "-o", "out", "--tokenizer", tokenizer)
    again = Reader(project.folder / "out")
    again.check()
    assert_same_parts(again, golden)
    if golden.manifest["format_version"] == 1 and golden.manifest["scheme"] == "stream":
        for split in again.manifest["splits"].values():
            del split["fields"]["age"]  # In format 1, stream did not count ages.
    for key in "splits", "sources":
        assert again.manifest[key] == golden.manifest[key]


@pytest.mark.parametrize("name", APPENDED)
def test_an_append_to_the_stored_dataset_writes_the_stored_rows(tmp_path, name):
    golden = Reader(GOLDEN / name)
    base = golden.folder.with_name(APPENDED[name])
    folder = shutil.copytree(base, tmp_path / "out")
    dataset = package.append(spec_path(golden), folder, tokenizer=golden.folder)
    assert_same_parts(Reader(folder), golden)
    assert dataset.tokenizer.descends_from(package.open(base).tokenizer)
    assert dataset.tokenizer.new_tokens()
    assert list(golden.tokenizer["ancestors"]) == [Reader(base).manifest["tokenizer_checksum"]]


@pytest.mark.parametrize("name", [*APPENDED, "format-2/kvt-shaped"])
def test_a_stored_dataset_still_knows_its_inputs(tmp_path, name):
    golden = Reader(GOLDEN / name)
    folder = shutil.copytree(golden.folder, tmp_path / "out")
    assert package.append(spec_path(golden), folder).manifest == golden.manifest


@pytest.mark.parametrize("name", ERASED)
def test_an_erasure_from_the_stored_dataset_leaves_the_stored_rows(tmp_path, name):
    golden, (base, ids) = Reader(GOLDEN / name), ERASED[name]
    folder = shutil.copytree(golden.folder.with_name(base), tmp_path / "out")
    before = {str(entity) for entity, _, _ in histories(Reader(folder))}
    assert package.erase(folder, ids)["not_found"] == []
    assert_same_parts(Reader(folder), golden)
    gone = before - {str(entity) for entity, _, _ in histories(golden)}
    assert {each for each in gone if not each.startswith("chunk-")} == set(map(str, ids))


@pytest.mark.parametrize("case", json.loads((GOLDEN / "format-2" / "states.json").read_bytes()))
def test_a_stored_state_gives_the_rest_of_its_epoch(case):
    batches = package.open(GOLDEN / "format-2" / case["dataset"]).batches(**case["options"])
    batches.load_state_dict(case["state"])
    assert [batch["entity_ids"].tolist() for batch in batches] == case["rest"] != []


def read_input(path):
    if path.suffix == ".jsonl":
        records = pa.array(map(json.loads, path.read_bytes().splitlines()))
        return pa.Table.from_batches([pa.RecordBatch.from_struct_array(records)])
    names = path.read_text("utf-8").partition("\n")[0].split(",")
    texts = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    return csv.read_csv(path, convert_options=texts)


@only_built
def test_its_tokenizer_serves_the_stored_rows(golden):
    spec = yaml.safe_load(spec_path(golden).read_bytes())
    entries = [each for one in spec["sources"] for each in [one, *one.get("lookup", [])]]
    parents = spec.get("tokenizer", {}).get("parents")
    if parents and not parents.get("public"):
        entries.append(parents | {"name": "parents"})
    tables = {entry["name"]: read_input(golden.folder.parent / entry["path"]) for entry in entries}
    tokenizer = package.Tokenizer.load(golden.folder)
    # Only what a tokenizer does not keep comes from the spec.
    others = {key: spec[key] for key in ("until", "output") if key in spec}
    if "views" not in spec:
        others["entity_type"] = golden.manifest["entity_type"]
    if golden.manifest.get("split_by") == "time":  # Its histories are cut off, and have no end.
        others["until"] = "2100-01-01"
    stored = stored_rows(golden)
    if golden.periods:
        del stored["data", "train"]  # The last split has the whole histories.
    for view in {view for view, _ in stored}:
        options = {"view": view} if "views" in spec else {}
        served = without_timestamps(
            tokenizer.encode(tables, spec=tokenizer.spec | others, **options)
        )
        expected = pa.concat_tables(table for part, table in stored.items() if part[0] == view)
        if "until" in others or golden.manifest["until"]:
            # Under a cut-off, serving also has the entities with only a profile.
            served = served.filter(pc.field(golden.id_column).isin(expected[golden.id_column]))
        if "id_type" in golden.manifest:
            expected = expected.cast(served.schema)
        order = [(name, "ascending") for name in ("run_id", golden.id_column)[not options :]]
        served, expected = served.sort_by(order), expected.sort_by(order)
        if golden.manifest["layout"] == "long":  # With `compat`, serving counts the table's rows.
            served, expected = (table.drop_columns("event_idx") for table in (served, expected))
        assert_same_rows(served, expected)


def test_the_plain_reader_agrees_with_the_manifest(golden):
    golden.check()


@only_built
def test_each_history_is_in_the_split_that_the_page_gives_it(golden):
    spec = yaml.safe_load(spec_path(golden).read_bytes())
    splits = spec.get("splits", {})
    if "path" in splits:
        rows = read_input(golden.folder.parent / splits["path"]).to_pylist()
        table = dict(row.values() for row in rows)
    for entity, split, place in histories(golden):
        if "path" in splits:
            assert split == table[str(entity)]
        elif "by" in splits:
            assert golden.find(entity, split="test")
        else:
            by_run = golden.manifest.get("split_by") == "run"
            assert split == split_of(place["run"] if by_run else str(entity), spec)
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


def test_the_plain_reader_and_evtok_follow_an_unfinished_commit(tmp_path):
    folder = shutil.copytree(GOLDEN / "format-2" / "kvt-bucket", tmp_path / "out")
    stage = folder / ".evtok-stage" / Reader(folder).manifest["commit"]
    stage.mkdir(parents=True)
    (folder / "tokenizer.json").rename(stage / "tokenizer.json")
    shutil.copy(GOLDEN / "kvt" / "tokenizer.json", folder)  # That of the dataset before.
    Reader(folder).check()
    package.open(str(folder), filesystem=fs.LocalFileSystem()).verify()


@pytest.mark.parametrize("name", ["kvt", "features", "format-2/kvt", "format-2/features"])
def test_the_plain_reader_notices_a_change_to_any_checksum(tmp_path, name):
    folder = shutil.copytree(GOLDEN / name, tmp_path / name)
    text = (folder / "manifest.json").read_text()
    places = [match.end() for match in re.finditer('(?<!card_)checksum": "', text)]
    assert len(places) > 5
    for at in places:
        digit = "1" if text[at] == "0" else "0"
        (folder / "manifest.json").write_text(text[:at] + digit + text[at + 1 :])
        with pytest.raises(Damaged):
            Reader(folder).check()


# The keys of these maps come from the data or the spec.
NAMED_BY_DATA = re.compile(
    r"""splits | unseen_tokens | views | fields | cells | classes | num_bounds | where | columns
    | held_back | field_ids | ancestors | first_new_ids | parents | fallbacks
    | .*_vocab | .*_fields | reference_types""",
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
    fresh = golden
    if golden.manifest["format_version"] == 1:  # So that the keys of a later format are seen too.
        project.evtok.run("build", spec_path(golden), "-o", "out")
        fresh = Reader(project.folder / "out")
    columns = {name for _, _, table in fresh.groups() for name in table.schema.names}
    written = keys_of(fresh.manifest) | keys_of(fresh.tokenizer) | columns - {fresh.id_column}
    page = (ROOT / "docs/reference/formats.md").read_text()
    assert written - set(re.findall(r"`(\w+)[`:]", page)) == set()
