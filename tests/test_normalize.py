"""The spellings of one value give one token, or name one entity."""

import json
import random
import unicodedata

import pyarrow as pa
import pytest

import evtok as package
from tests.support.project import T0, events, profile_source, source, spec_of
from tests.support.tables import csv_text

COMPOSED, DECOMPOSED = "Caf\u00e9", "Cafe\u0301"
SPELLINGS = {
    COMPOSED: [DECOMPOSED, f" {COMPOSED}\t", f"\u00a0{DECOMPOSED}\u3000", f'="{DECOMPOSED}"'],
    "5411": ["5411.0", " 5411.0 ", '="5411"', "\ufeff5411"],
    "Shop 24": ["Shop\u00a024", "\uff33hop\u3000\uff12\uff14"],
    "-3": ["-3.0"],
    "a name that is too long for the cache": ["a name that is too long for the cache  "],
    "\ud55c": ["\u1112\u1161\u11ab"],
}
DISTINCT = [
    "m²",
    "5,411",
    "250.00",
    "007.0",
    "007",
    "7",
    "1.50",
    "1.5",
    "v1.0",
    "a b",
    "a  b",
    "A b",
    '="a"&"b"',
]
KEEP_ALL = {"min_freq": 1, "min_entities": 1}


def shops(path="events.csv", **keys):
    return spec_of(source(path, categorical=["shop"]), tokenizer=KEEP_ALL, **keys)


def ids_of(dataset):
    return sorted(row["entity_id"] for row in dataset.rows())


@pytest.mark.both_backends
@pytest.mark.parametrize("path", ["events.csv", "events.parquet", "events.arrow"])
@pytest.mark.parametrize("copies", [1, 200], ids=["few rows", "through the caches"])
def test_spellings_of_a_category_are_one_token(project, path, copies):
    pairs = [(cell, value) for value, cells in SPELLINGS.items() for cell in [value, *cells]]
    pairs += [(cell, cell) for cell in DISTINCT] + [(" \t", ""), ('=""', "")]
    cells, values = zip(*pairs * copies, strict=True)
    project.write_spec(shops(path), events=events(shop=cells))
    dataset = project.build()
    assert dataset.values("shop") == list(values)
    assert sorted(dataset.categories()) == sorted([*SPELLINGS, *DISTINCT, ""])
    assert dataset.tally("shop")[1] == 2 * copies


def test_string_views_and_floats_are_normalized_too(tmp_path):
    views = pa.array(
        [COMPOSED, DECOMPOSED, None, f"{DECOMPOSED}{' ' * 20}"] * 600, pa.string_view()
    )
    table = events(shop=views, code=[5411.0, 0.5] * 1200)
    entry = {"name": "events", "data": table, "time": "at", "categorical": ["shop", "code"]}
    package.fit(spec_of(entry, tokenizer=KEEP_ALL)).save(tmp_path / "tokenizer.json")
    values = json.loads((tmp_path / "tokenizer.json").read_text())["val_vocab"]
    assert sorted(v for v in values if v[:1] not in "[<") == ["0.5", "5411", COMPOSED]


@pytest.mark.both_backends
def test_both_commands_give_unicodes_normal_form(project):
    """Each character that NFC can change, alone and in seeded mixtures."""
    settled = [
        chr(point)
        for point in [*range(0x21, 0xD800), *range(0xE000, 0x10000), *range(0x1F000, 0x30000)]
        if point != 0x897 and not 0x1ACF <= point <= 0x1AFF
    ]
    marks = [c for c in settled if unicodedata.combining(c)]
    changing = [c for c in settled if unicodedata.normalize("NFD", c) != c]
    rng = random.Random(0)
    changing = [c for c in changing if not "\uac00" <= c <= "\ud7a3" or rng.random() < 0.02]
    cells = [*changing, *(unicodedata.normalize("NFD", c) for c in changing)]
    cells += [f"a\u0345{mark}" for mark in marks] + [f"a{mark}\u0334" for mark in marks]
    cells += [rng.choice(changing) + "".join(rng.choices(marks, k=3)) for _ in range(1000)]
    cells = [f"({cell})" for cell in cells]
    project.write_spec(shops("events.parquet"), events=events(shop=cells))
    assert project.build().values("shop") == [unicodedata.normalize("NFC", c) for c in cells]


@pytest.mark.both_backends
def test_recent_scripts_and_very_long_values_keep_their_form(project):
    cells = ["\U00011382\U000113c9", "\U00011383", "e" + "\u0301\u0323" * 2000]
    project.write_spec(shops(), events=events(shop=cells))
    assert project.build().values("shop") == cells


@pytest.mark.both_backends
def test_spellings_of_an_id_are_one_entity(project):
    spec = spec_of(source(categorical=["shop"]), profile_source(categorical=["plan"]))
    people = pa.table({"id": ["A17     ", '="00417"', DECOMPOSED], "plan": ["gold"] * 3})
    table = events(id=["A17", " A17", "00417", COMPOSED], shop=["tea"] * 4)
    project.write_spec(spec, events=table, people=people)
    dataset = project.build()
    assert ids_of(dataset) == ["00417", "A17", COMPOSED]
    assert all(dataset.profile(entity) == [("plan", "gold")] for entity in ids_of(dataset))
    assert len(dataset.values("shop", "A17")) == 2
    for spelling, entity in (DECOMPOSED, COMPOSED), ("A17 ", "A17"), ('="00417"', "00417"):
        assert project.evtok.run("show", "out", spelling).stdout.startswith(f"Entity {entity} ")


def test_labels_find_an_entity_by_any_spelling(project):
    project.write_spec(shops(), events=events(id=[COMPOSED, "A17"], shop=["tea"] * 2))
    project.build()
    dataset = package.open(project.folder / "out")

    def count(ids):
        labels = pa.table({"entity_id": ids, "time": [T0 + 9] * len(ids), "label": [1] * len(ids)})
        return len(dataset.batches("train", batch_size=1, labels=labels))

    assert count([DECOMPOSED, "A17  "]) == 2
    for wrong in "NULL", "4.11111E+15":
        with pytest.raises(package.DataError, match="row 1"):
            count(["A17", wrong])


def test_words_for_null_are_no_entity(project):
    ids = ["u1", "NULL", "\\N", " null", "NaN", "<NA>", "#N/A", "  ", "NA", "None", "4E15"]
    project.write_spec(shops(), events=events(id=ids, shop=["tea"] * len(ids)))
    dataset = project.build()
    assert ids_of(dataset) == ["4E15", "NA", "None", "u1"]
    assert dataset.account("events")["left_out"]["no_entity"] == 7


@pytest.mark.parametrize("rounded", ["4.11111E+15", "4,11111E+15", "4E+15", "-1.5e+12"])
def test_an_id_that_a_spreadsheet_rounded_is_an_error(project, rounded):
    project.write_spec(shops(), events=events(id=["17", rounded], shop=["tea"] * 2))
    project.build_fails(status=1, naming=["events.csv", "line 3", rounded, "scientific notation"])


def test_keys_conditions_splits_and_parts_match_any_spelling(project):
    entry = source(
        categorical=["city", "pair"],
        where={"kind": [DECOMPOSED, "7 "]},
        lookup=[{"path": "shops.csv", "key": "shop", "take": ["city"]}],
        columns={"pair": {"concat": [{"first_of": ["note", "shop"]}, {"const": " "}, "kind"]}},
    )
    project.write("shops.csv", f'shop,city\n{DECOMPOSED} ,Brno \n="007",Linz\n')
    project.write("splits.csv", f"id,split\n{DECOMPOSED},train \n")
    table = events(
        id=[COMPOSED] * 3,
        shop=[COMPOSED, "007  ", "007"],
        kind=[f"{COMPOSED} ", "7.0", "other"],
        note=[" ", "x ", ""],
    )
    splits = {"path": "splits.csv", "entity": "id", "column": "split"}
    project.write_spec(spec_of(entry, splits=splits, tokenizer=KEEP_ALL), events=table)
    dataset = project.build()
    assert dataset.values("city", COMPOSED) == ["Brno", "Linz"]
    assert dataset.values("pair", COMPOSED) == [f"{COMPOSED} {COMPOSED}", "x 7"]


def test_groups_of_a_number_are_normalized(project):
    entry = source(numeric=[{"column": "value", "by": "test"}])
    ids = list(range(60))
    table = events(id=ids, test=[COMPOSED, DECOMPOSED, f"{COMPOSED} "] * 20, value=ids)
    project.write_spec(spec_of(entry), events=table)
    assert list(project.build().tokenizer["cuts_by"]["value"]) == [COMPOSED]


@pytest.mark.parametrize("mode", ["concept", "auto", "bpe"])
def test_a_stream_reads_any_spelling_as_the_clean_one(project, mode):
    entry = source(long={"class": "kind", "text": "name", "value": "value"})
    spec = spec_of(entry, scheme="stream", tokenizer={"text_mode_default": mode})
    shown = []
    for kind, name, word in ("lab", COMPOSED, "high"), ("lab ", DECOMPOSED, " high"):
        table = events(kind=["lab", kind] * 5, name=[COMPOSED, name] * 5, value=["high", word] * 5)
        project.write_spec(spec, events=table)
        project.evtok.run("build", "spec.yaml", "-o", "out", "--overwrite")
        shown.append(project.evtok.run("show", "out", "1").stdout)
    assert shown[0] == shown[1]
    assert "high" in shown[0]


def test_free_text_of_only_blanks_is_missing(project):
    project.write_spec(spec_of(source(text=["memo"])), events=events(memo=["a", "  ", "a"]))
    assert project.build().tally("memo")[1] == 1


@pytest.mark.parametrize("keys", [{"normalize": False}, {"tokenizer": {"compat": True}}])
def test_a_tokenizer_keeps_the_rule_that_it_was_fitted_under(project, keys):
    cells = [COMPOSED, DECOMPOSED, "7", "7.0", "a "] * 2
    table = csv_text(events(id=["NULL"] * 10, shop=cells))
    project.write_spec(shops() | keys, events=table)
    assert project.build().values("shop", "NULL") == cells

    project.write_spec(spec_of(source(categorical=["shop"])))
    again = project.build("--tokenizer", "out/tokenizer.json", out="again")
    assert again.values("shop", "NULL") == cells
    project.change_spec(normalize=True)
    arguments = "build", "spec.yaml", "-o", "other", "--tokenizer", "out/tokenizer.json"
    project.evtok.fails(*arguments, status=2, naming=["normalize: false"])


def test_a_saved_tokenizer_normalizes_what_it_is_served(project):
    project.write_spec(shops(), events=events(shop=[COMPOSED, "5411"]))
    expected = project.build().row(1)["val_ids"]
    tokenizer = package.open(project.folder / "out").tokenizer
    served = tokenizer.encode({"events": events(shop=[DECOMPOSED, "5411.0 "])})
    assert served["val_ids"].to_pylist() == [expected]
