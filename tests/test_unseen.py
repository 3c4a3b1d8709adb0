"""What training never saw is unknown, and each split's tokens that `train` lacks are counted."""

import json
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import evtok
from tests.support.command import ROOT
from tests.support.project import T0

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

GOLDEN = ROOT / "tests" / "golden"
WORDS = {"scheme": "stream", "source": {"long": {"word": "note"}}}
TEXTS = {
    "scheme": "stream",
    "source": {"text": ["note"]},
    "tokenizer": {"text_mode_default": "bpe"},
}
KVT = {"scheme": "kvt", "source": {"text": ["note"]}, "tokenizer": {"cardinality_threshold": 1}}


def build(folder, kind, train, test, other=None, **options):
    """Entity 1 has the training notes, and entity 2 the others."""
    notes = pa.array(train + test, pa.string())
    table = pa.table(
        {"id": [1] * len(train) + [2] * len(test), "at": range(T0, T0 + len(notes)), "note": notes}
        | ({"other": other} if other else {})
    )
    (folder / "splits.csv").write_text("id,split\n1,train\n2,test\n")
    spec = {
        "scheme": kind["scheme"],
        "entity": "id",
        "sources": [{"name": "notes", "data": table, "time": "at", **kind["source"]}],
        "splits": {"path": str(folder / "splits.csv"), "column": "split"},
        "tokenizer": kind.get("tokenizer", {}) | options,
    }
    return evtok.build(spec, folder / "out")


def spelled(dataset, entity, key="note"):
    if dataset.manifest["scheme"] == "kvt":
        fields = [field for event in dataset.tokens(entity)["events"] for field in event["fields"]]
        return [field["value"] for field in fields if field["key"] == key]
    facts = dataset.tokenizer.decode_events(dataset.history(entity)["input_ids"]).to_pylist()
    return [fact["word"] or fact["text"] for fact in facts]


def unknown(dataset, field):
    splits = dataset.manifest["splits"]
    return [splits[name]["fields"][field]["unknown"] for name in ("train", "test")]


def test_where_training_has_no_word_each_word_is_one_unknown_token(tmp_path):
    dataset = build(tmp_path, WORDS, [None, None], ["no growth after 48 hours", None, "NEG"])
    tokens = [event["tokens"] for event in dataset.tokens(2)["events"]]
    assert tokens[0] == ["<|sos|>", "<|notes|>", "<|word|>", "<|unk_text|>"]
    assert spelled(dataset, 2) == ["<|unk_text|>", None, "<|unk_text|>"]
    assert unknown(dataset, "word") == [0, 2]
    assert json.loads(dataset.tokenizer.to_json())["bpe"] is None
    assert re.search(r"word +- +100", dataset.info())


@pytest.mark.parametrize(
    ("kind", "field", "mark"),
    [(WORDS, "word", "<|unk_text|>"), (TEXTS, "text", "<|unk_text|>"), (KVT, "note", "[UNK]")],
)
def test_the_parts_of_a_text_that_training_lacks_are_unknown(tmp_path, kind, field, mark):
    train = ["red fox", "red hen", "big fox", "big hen", "x"]
    dataset = build(tmp_path, kind, train, ["red fox hen", "red 猫猫 fox", "???", "re"])
    assert spelled(dataset, 1) == train
    assert spelled(dataset, 2) == ["red fox hen", f"red{mark} fox", mark, mark]
    assert unknown(dataset, field) == [0, 3]


@pytest.mark.parametrize(("kind", "field"), [(WORDS, "word"), (TEXTS, "text"), (KVT, "note")])
def test_a_merge_that_training_never_uses_is_spelled_in_bytes_that_it_does(tmp_path, kind, field):
    dataset = build(tmp_path, kind, ["abc", "abc", "a", "b", "c"], ["ab", "bc"])
    assert spelled(dataset, 2) == ["ab", "bc"]
    assert unknown(dataset, field) == [0, 0]
    assert dataset.manifest["unseen_tokens"] == {"test": 0}


@pytest.mark.parametrize("kind", [WORDS, TEXTS, KVT])
@pytest.mark.parametrize("options", [{"compat": True}, {"sample_size": 2}], ids=str)
def test_every_byte_keeps_its_token_with_compat_or_a_sample(tmp_path, kind, options):
    train = ["red fox", "BIG HEN", "12345", "żółw"]
    dataset = build(tmp_path, kind, train, ["猫?"], **options)
    assert spelled(dataset, 1) + spelled(dataset, 2) == [*train, "猫?"]


def test_a_text_that_is_empty_in_training_does_not_borrow_the_bpe_of_another(tmp_path):
    kind = KVT | {"source": {"text": ["note", "other"]}}
    dataset = build(tmp_path, kind, ["a b", "b a"], ["a b"], other=[None, None, "a b"])
    assert (spelled(dataset, 2), spelled(dataset, 2, "other")) == (["a b"], ["[UNK]"])
    assert unknown(dataset, "other") == [0, 1]


def test_a_tokenizer_of_format_1_still_spells_any_text_in_bytes(tmp_path):
    stored = json.loads(build(tmp_path, WORDS, ["a"], ["a"]).tokenizer.to_json())
    old = evtok.Tokenizer.load(GOLDEN / "stream")
    table = pa.table({"id": [1], "at": [T0], "note": ["猫?"]})
    rows = old.encode({"notes": table}, spec=old.spec | {"sources": stored["spec"]["sources"]})
    assert old.decode_events(rows["input_ids"])["word"].to_pylist() == ["猫?"]


@pytest.mark.parametrize("ids", [[-1], [10**6], ["a"], 7], ids=str)
@pytest.mark.parametrize("kind", [WORDS, KVT])
def test_a_damaged_list_of_unseen_tokens_is_refused(tmp_path, kind, ids):
    stored = json.loads(build(tmp_path, kind, ["a", "b"], ["c"]).tokenizer.to_json())
    with pytest.raises(evtok.EvtokError, match="bpe_unseen"):
        evtok.Tokenizer.from_json(json.dumps(stored | {"bpe_unseen": ids}))


def count_unseen(folder, manifest, columns):
    """From the shards, with pyarrow alone."""
    ids = {split: [] for split in manifest["splits"]}
    for shard in manifest["shards"]:
        rows = pq.ParquetFile(folder / shard["path"]).read(columns).to_pylist()
        for cell in (cell for row in rows for cell in row.values()):
            ids[shard["split"]] += cell if isinstance(cell, list) else [cell]
    train = set(ids.pop("train"))
    return {split: sum(id_ not in train for id_ in each) for split, each in ids.items()}


def rare_values_spec(folder, scheme):
    rng, size = random.Random(5), 6000
    table = {"id": [rng.randrange(400) for _ in range(size)], "at": range(T0, T0 + size)}
    table["kind"] = [f"k{int(rng.paretovariate(0.4))}" for _ in range(size)]
    pq.write_table(pa.table(table), folder / "events.parquet")
    people = {"id": range(400), "town": [f"t{rng.randrange(300)}" for _ in range(400)]}
    pq.write_table(pa.table(people), folder / "people.parquet")
    source = {"path": str(folder / "events.parquet"), "time": "at"}
    spec = {"scheme": scheme, "splits": {"train": 0.6, "test": 0.2, "validation": 0.2}}
    if scheme == "features":
        source |= {"type": "kind", "references": {"user": "id"}}
        return spec | {"views": {"users": "user"}, "sources": [source]}
    profile = {"path": str(folder / "people.parquet"), "profile": True, "categorical": ["town"]}
    sources = [source | {"categorical": ["kind"]}, profile]
    options = {"tokenizer": {"min_freq": 1}}
    return spec | options | {"entity": "id", "sources": sources, "output": {"shards": 4}}


@pytest.mark.parametrize(
    ("scheme", "layout", "columns"),
    [
        ("stream", None, ["input_ids"]),
        ("kvt", None, ["val_ids", "profile_val_ids"]),
        ("kvt", "long", ["val_id"]),
        ("features", None, ["event_types"]),
    ],
)
def test_each_split_counts_its_tokens_that_train_lacks(tmp_path, scheme, layout, columns):
    spec = rare_values_spec(tmp_path, scheme)
    if layout:
        spec["output"]["layout"] = layout
    dataset = evtok.build(spec, tmp_path / "out", threads=3)
    expected = count_unseen(tmp_path / "out", dataset.manifest, columns)
    assert min(expected.values()) > 0
    assert dataset.manifest["unseen_tokens"] == expected

    info = dataset.info().partition("Tokens that train lacks")[2]
    page = re.sub("<[^>]*>", " ", dataset.report().partition("Tokens that train lacks")[2])
    for split, count in expected.items():
        share = 100 * count / dataset.manifest["splits"][split]["tokens"]
        for text in info, page:
            shown = re.search(rf"{split} +{count:,} +([\d.]+)%", text)
            assert float(shown[1]) == pytest.approx(share, abs=0.06)


def test_the_command_ends_with_the_shares(project):
    project.write("spec.yaml", yaml.safe_dump(rare_values_spec(project.folder, "stream")))
    done = project.evtok.run("build", "spec.yaml", "-o", "out")
    line = r"train lacks [\d.]+% of the tokens in test, [\d.]+% of the tokens in validation"
    assert re.search(line, done.stdout + done.stderr)


def test_with_no_train_split_no_share_is_claimed(tmp_path):
    spec = rare_values_spec(tmp_path, "stream")
    later = spec | {"splits": {"test": 0.5, "validation": 0.5}}
    dataset = evtok.build(later, tmp_path / "out", tokenizer=evtok.fit(spec))
    assert "unseen_tokens" not in dataset.manifest
    assert "train lacks" not in dataset.info() + dataset.report()
