"""Nothing is written over a file of another kind, and nothing that evtok wrote is read as data."""

import json
import shutil

import fsspec
import pytest

import evtok as package
from evtok.bpe import BPE
from tests.support.command import ROOT
from tests.support.dataset import snapshot

ROWS = "id,at,kind\n1,2024-01-01,a\n2,2024-01-02,b\n"
SOURCE = {"name": "events", "time": "at", "categorical": ["kind"]}
GOLDEN = sorted(path.parent for path in (ROOT / "tests" / "golden").glob("*/manifest.json"))
GOLDEN.append(ROOT / "tests" / "golden" / "format-2" / "kvt-bucket")


def write_spec(project, path, **more):
    project.write(
        "spec.yaml", json.dumps({"entity": "id", "sources": [SOURCE | {"path": path}]} | more)
    )


@pytest.fixture
def built(project, monkeypatch):
    """A dataset and its inputs, with one file of each kind beside them."""
    monkeypatch.chdir(project.folder)
    project.write("in/rows.csv", ROWS)
    write_spec(project, "in")
    package.build("spec.yaml", "out").report("report.html")
    shutil.copy("out/tokenizer.json", "saved.json")
    BPE.train(["abab"], 300).save("bpe.json")
    project.write("page.html", "<!DOCTYPE html>\n<title>Mine</title>")
    project.write("rows.json", '{"id": 1, "sources": [], "format": "evtok-tokenizer"}\n' * 2)
    (project.folder / "link.json").symlink_to("out/tokenizer.json")
    return project


def other_tokenizer():
    source = SOURCE | {"path": "in/rows.csv"}
    return package.fit({"entity": "id", "sources": [source], "tokenizer": {"num_buckets": 3}})


WRITERS = {
    "saved.json": lambda path: other_tokenizer().save(path),
    "bpe.json": lambda path: BPE.train(["cdcd"], 300, "tiktoken").save(path),
    "report.html": lambda path: package.open(GOLDEN[0]).report(path),
    "spec.yaml": lambda path: package.init("in/rows.csv", entity="id", out=path, overwrite=True),
}
DATASET = ["out/tokenizer.json", "out/manifest.json", "out/README.md", "link.json"]
FILES = [
    *WRITERS,
    *DATASET,
    "in/rows.csv",
    "new/../in/rows.csv",
    "rows.json",
    "page.html",
    "out/data/train/part-00000.parquet",
]


@pytest.mark.parametrize("own", WRITERS)
def test_a_call_replaces_only_a_file_of_its_kind(built, own):
    before = snapshot(built.folder)
    for name in FILES:
        if name != own:
            with pytest.raises(package.SpecError, match=f"cannot write '{name}'"):
                WRITERS[own](name)
    assert snapshot(built.folder) == before

    (built.folder / "empty").touch()
    WRITERS[own]("empty")
    WRITERS[own](own)
    assert (built.folder / own).read_bytes() == (built.folder / "empty").read_bytes()
    assert snapshot(built.folder)[own] != before[own]


@pytest.mark.parametrize(
    ("words", "own"),
    [
        (["fit", "spec.yaml"], "saved.json"),
        (["report", "out"], "report.html"),
        (["init", "in/rows.csv", "--entity", "id", "--overwrite"], "spec.yaml"),
    ],
)
def test_a_command_replaces_only_a_file_of_its_kind(built, words, own):
    before = snapshot(built.folder)
    for name in FILES:
        if name != own:
            built.evtok.fails(*words, "-o", name, status=2, naming=[name])
    assert snapshot(built.folder) == before
    built.evtok.run(*words, "-o", own)


def test_a_filesystem_makes_no_folder_to_go_up_from(built):
    path, disk = built.folder / "new/../in/rows.csv", fsspec.filesystem("file")
    with pytest.raises(package.SpecError, match="no folder"):
        other_tokenizer().save(path, filesystem=disk)
    assert (built.folder / "in/rows.csv").read_text() == ROWS
    other_tokenizer().save(built.folder / "in/../fresh.json", filesystem=disk)
    assert (built.folder / "fresh.json").read_text() == other_tokenizer().to_json()


def test_fit_looks_at_its_output_before_it_reads(built):
    write_spec(built, "absent.csv")
    built.evtok.fails("fit", "spec.yaml", "-o", "in/rows.csv", status=2, naming=["not a tokenizer"])


def test_a_dataset_takes_its_own_tokenizer_again(built):
    before = snapshot(built.folder)
    package.open("out").tokenizer.save("out/tokenizer.json")
    assert snapshot(built.folder) == before


def test_a_copy_in_a_datasets_metadata_is_the_datasets(built):
    built.write("out/metadata/deep/spec.yaml", "sources: []")
    with pytest.raises(package.SpecError, match="part of a dataset"):
        WRITERS["spec.yaml"]("out/metadata/deep/spec.yaml")


@pytest.mark.parametrize("old", [None, *GOLDEN], ids=lambda path: path and path.name)
def test_an_edited_card_is_not_discarded(built, old):
    out = built.folder / "out"
    if old:
        shutil.rmtree(out)
        shutil.copytree(old, out)
    card = (out / "README.md").read_text()
    for edited in (card + "\nCite us.\n", card.replace("| meaning |", "| what it is |")):
        (out / "README.md").write_text(edited)
        built.build_fails("--overwrite", status=2, naming=["out/README.md"])
    (out / "README.md").write_text(card)
    built.build("--overwrite")
    (out / "README.md").unlink()
    built.build("--overwrite")


@pytest.mark.parametrize("path", ["out/data", "out/*/train/*.parquet", "alias/train", "links"])
def test_a_build_does_not_replace_its_own_source(built, path):
    (built.folder / "links").mkdir()
    (built.folder / "links/train").symlink_to("../out/data/train")
    (built.folder / "alias").symlink_to("out/data")
    source = {"path": path, "profile": True, "numeric": ["length"]}
    built.write("spec.yaml", json.dumps({"entity": "entity_id", "sources": [source]}))
    built.build_fails("--overwrite", status=2, naming=[path])
    assert built.build(out="second").manifest["entities"] == 2


@pytest.mark.parametrize("path", ["in", "in/*", "in/**", "*/**/*.*"])
def test_outputs_among_the_inputs_are_not_read(project, path):
    project.write("in/rows.csv", ROWS)
    write_spec(project, path)
    run = project.evtok.run
    run("build", "spec.yaml", "-o", "in/deep/out")
    first = snapshot(project.folder / "in/deep/out")
    run("fit", "spec.yaml", "-o", "in/tokenizer.json")
    run("report", "in/deep/out", "-o", "in/report.html")
    run("init", "in/rows.csv", "--entity", "id", "-o", "in/draft.yaml")
    for kind in ("byte_level", "tiktoken"):
        BPE.train(["abab"], 300, kind).save(project.folder / "in" / f"{kind}.bpe")
    run("build", "spec.yaml", "-o", "in/deep/out", "--overwrite")
    assert snapshot(project.folder / "in/deep/out") == first


def test_a_dataset_is_passed_over_anywhere_after_a_wildcard(built):
    write_spec(built, "*/out/data")
    shutil.copytree("out", "in/out")
    built.evtok.fails("summary", "spec.yaml", status=1, naming=["no file matches"])
