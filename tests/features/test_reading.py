"""Opening, showing and verifying datasets: evtok's own, and those of another tool."""

import json
import pickle
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok
from tests.features import model
from tests.features.logs import VIEWS, build, event, random_log, restored

RUNS = {"a": random_log(1, 40), "b": random_log(2, 40)}
VOCAB, SCHEMA = model.fit(RUNS["a"] + RUNS["b"], [])


def write_foreign(
    folder, layout="{view}/{split}/part-{n:04}-0000.parquet", change=lambda table: table
):
    """With the model's rows, as pyarrow guesses their types."""
    (folder / "metadata").mkdir()
    (folder / "metadata/event_vocab.json").write_text(json.dumps(VOCAB))
    (folder / "metadata/feature_schema.json").write_text(json.dumps(SCHEMA))
    splits = {"a": "train", "b": "test"}
    (folder / "metadata/split_manifest.json").write_text(json.dumps({"runs": splits}))
    for n, (run, events) in enumerate(RUNS.items()):
        views, lookup = model.build_run(run, events, VIEWS, VOCAB, SCHEMA)
        (folder / "metadata/runs" / run).mkdir(parents=True)
        lines = "".join(json.dumps(entity) + "\n" for entity in reversed(lookup))
        (folder / "metadata/runs" / run / "entity_lookup.jsonl").write_text(lines)
        for view, rows in views.items():
            path = folder / layout.format(view=view, split=splits[run], n=n, run=run)
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(change(pa.Table.from_pylist(rows[::-1])), path, row_group_size=4)
    return folder


def with_column(table, name, column):
    return table.set_column(table.column_names.index(name), name, column)


def disguised(table):
    table = with_column(table, "run_id", table["run_id"].dictionary_encode())
    table = with_column(table, "entity_id", table["entity_id"].cast(pa.large_string()))
    table = with_column(table, "length", table["length"].cast(pa.uint16()))
    table = with_column(
        table, "reference_offsets", table["reference_offsets"].cast(pa.large_list(pa.int16()))
    )
    return table.select(table.column_names[::-1]).add_column(3, "extra", pa.nulls(len(table)))


@pytest.mark.parametrize(
    "layout",
    [
        "{view}/{split}/part-{n:04}-0000.parquet",
        "data/{split}/{view}/{run}/part-0000.parquet",
        "{view}/{split}-{n:05}.parquet",
        "{view}/part-{n:04}-0000.parquet",
    ],
)
def test_another_tools_dataset_reads_as_ours_does(tmp_path, layout):
    (tmp_path / "theirs").mkdir()
    theirs, ours = (
        evtok.open(write_foreign(tmp_path / "theirs", layout, disguised)),
        build(tmp_path, RUNS),
    )
    theirs.verify()
    assert (sorted(theirs.views), sorted(theirs.splits), theirs.runs) == (
        sorted(VIEWS),
        ["test", "train"],
        ["a", "b"],
    )
    assert (len(theirs), theirs.manifest["events"]) == (len(ours), 80)
    for view, entity in [("customers", 3), ("orders", "2"), ("global", "chunk-0")]:
        assert theirs.history(entity, view=view, run="b").equals(
            ours.history(entity, view=view, run="b")
        )
    assert theirs.entities("a").equals(ours.entities("a"))
    shown = theirs.tokens(3, view="customers", run="b")
    assert shown["split"] == "test"
    assert {each["references"]["refs.customer_id"] for each in shown["events"]} == {"3"}


@pytest.mark.both_backends
def test_the_command_shows_and_verifies_either(project):
    events = [event(7, 1.5, "placed", attrs={"zone": "\x1b[2J"}, order_id="o", customer_id="o")]
    build(project.folder, {"w": events})
    shown = project.evtok.json("show", "out", "o", "--view", "orders", "--run", "w")
    assert list(map(restored, shown["events"])) == events
    assert project.evtok.run("show", "out").stdout.splitlines()[1].split() == [
        *("1.5", "seq", "7", "placed"),
        *('refs.customer_id="o"', 'refs.order_id="o"', 'attrs.zone="\\u001b[2J"'),
    ]
    project.evtok.fails("show", "out", "o", status=2, naming=["name the view"])
    project.evtok.fails("show", "out", "o", "--view=order", status=2, naming=["'orders'"])
    project.evtok.fails("show", "out", "o", "--run=v", status=1, naming=["run 'v'"])

    (project.folder / "theirs").mkdir()
    write_foreign(project.folder / "theirs", change=disguised)
    project.evtok.run("verify", "theirs")
    assert "View orders" in project.evtok.run("info", "theirs").stdout
    assert project.evtok.json("show", "theirs", "--view=global", "--run=a")["length"] == 40
    project.evtok.fails("build", "spec.yaml", "-o", "theirs", "--overwrite", status=2)


def by_id(ids):
    return sorted(ids, key=ids.get)


def highest_ids(folder):
    rows = pa.concat_tables(map(pq.read_table, folder.glob("global/*/*.parquet"))).to_pydict()
    names = [name for name in rows if name.endswith(("_types", "_fields"))] + ["categorical_values"]
    return {name: max(id_ for cell in rows[name] for id_ in cell) for name in names}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "vocab",
    [
        by_id(VOCAB),
        {"version": 1, "size": len(VOCAB), "event_types": VOCAB},
        {"special": {"[PAD]": 0}, "model": {"token_to_id": VOCAB, "tokens": by_id(VOCAB)}},
        {"version": "v1", "tokens": by_id(VOCAB)},
        {str(id_): name for name, id_ in VOCAB.items()},
        [{"id": id_, "event_type": name, "count": 5} for name, id_ in reversed(VOCAB.items())],
    ],
    ids=["list", "nested", "nested twice", "nested list", "inverted", "records"],
)
def test_other_forms_of_vocabulary_give_the_same_names_and_sizes(tmp_path, vocab):
    plain = evtok.open(write_foreign(tmp_path))
    (tmp_path / "metadata/event_vocab.json").write_text(json.dumps(vocab))
    listed = {field: by_id(ids) for field, ids in SCHEMA["categories"].items()}
    schema = SCHEMA | {"categories": listed, "reference_types": {"ids": SCHEMA["reference_types"]}}
    (tmp_path / "metadata/feature_schema.json").write_text(json.dumps(schema))
    dataset = evtok.open(tmp_path)
    assert dataset.tokenizer.sizes == plain.tokenizer.sizes
    assert dataset.tokenizer.sizes["event_types"] == len(VOCAB)
    assert dataset.tokenizer.vocab() == VOCAB
    assert dataset.tokens(view="orders", run="a") == plain.tokens(view="orders", run="a")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("event_vocab", {"special": by_id(VOCAB)[:2], "tokens": by_id(VOCAB)[2:]}),
        ("event_vocab", by_id(VOCAB)[1:]),
        ("event_vocab", 7),
        ("event_vocab", {"version": 1, "size": 400}),
        ("event_vocab", {"pad_id": 0, "unk_id": 1}),
        ("event_vocab", {"about": {"version": 1, "size": 400}}),
        ("feature_schema", {"fields": SCHEMA}),
    ],
    ids=["two lists", "ids from 1", "no vocabulary", "facts", "controls", "nested", "other keys"],
)
def test_sizes_that_the_metadata_does_not_give_come_from_the_rows(tmp_path, name, content):
    write_foreign(tmp_path)
    (tmp_path / f"metadata/{name}.json").write_text(json.dumps(content))
    with pytest.warns(evtok.EvtokWarning, match="taken from the rows"):
        dataset = evtok.open(tmp_path)
    dataset.verify()
    expected = {column: id_ + 1 for column, id_ in highest_ids(tmp_path).items()}
    assert (
        dataset.tokenizer.sizes == pickle.loads(pickle.dumps(dataset.tokenizer)).sizes == expected
    )


def test_one_id_beyond_a_vocabulary_is_damage_and_is_told_at_once(tmp_path):
    def damaged(table):
        cells = [[99, *cell[1:]] for cell in table["event_types"].to_pylist()]
        return with_column(table, "event_types", pa.array(cells))

    with pytest.warns(evtok.EvtokWarning, match="the id 99 in 'event_types'"):
        dataset = evtok.open(write_foreign(tmp_path, change=damaged))
    assert dataset.tokenizer.vocab() == VOCAB
    with pytest.raises(evtok.DataError, match="outside the range"):
        dataset.verify()


def random_json(draw, depth):
    if depth == 0 or draw.random() < 0.3:
        return draw.choice([None, True, -1, 0, 3, 2**31, 1.5, "", "a", "b", "[UNK]", "\0"])
    items = [random_json(draw, depth - 1) for _ in range(draw.randrange(4))]
    keys = ["id", "name", "0", "1", "-1", "categories", "reference_types", "categorical_fields"]
    return draw.choice([items, {draw.choice(keys): item for item in items}])


@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
def test_sizes_cover_the_rows_whatever_is_nested_in_the_metadata(tmp_path):
    write_foreign(tmp_path, "{view}/{split}/{n}.parquet")
    for path in [*tmp_path.glob("orders/*/*"), *tmp_path.glob("customers/*/*")]:
        path.unlink()
    highest, draw = highest_ids(tmp_path), random.Random(0)
    for _ in range(60):
        vocab = draw.choice([lambda v: [v], lambda v: {"a": [], "b": v}])(random_json(draw, 3))
        schema = {"categorical_fields": [], "categories": {}, "float_fields": random_json(draw, 3)}
        (tmp_path / "metadata/event_vocab.json").write_text(json.dumps(vocab))
        (tmp_path / "metadata/feature_schema.json").write_text(json.dumps(schema))
        sizes = evtok.open(tmp_path).tokenizer.sizes
        assert all(sizes[name] > id_ for name, id_ in highest.items()), (vocab, schema)


def test_metadata_in_another_form_leaves_ids_as_they_are(tmp_path):
    write_foreign(tmp_path)
    (tmp_path / "metadata/event_vocab.json").write_text('{"version": 1, "tokens": ["x", "y"]}')
    (tmp_path / "metadata/runs/a/entity_lookup.jsonl").write_text('["x", 1]\n')
    with pytest.warns(evtok.EvtokWarning):
        dataset = evtok.open(tmp_path)
    dataset.verify()
    first = dataset.tokens(view="orders", run="a")["events"][0]
    assert first["type"].startswith("#")
    assert "code" in first["references"]["kind#2"]
    with pytest.raises(evtok.DataError, match=r"cannot use '.*entity_lookup.jsonl'"):
        dataset.entities("a")


def join_runs(folder, group_rows):
    """One file for each view, in which the runs' rows are mixed."""
    for view in VIEWS:
        files = sorted(folder.glob(f"{view}/*.parquet"))
        rows = pa.concat_tables(map(pq.read_table, files), promote_options="permissive")
        pq.write_table(rows.sort_by("entity_code"), files[0], row_group_size=group_rows)
        files[1].unlink()
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("group_rows", [1, 3, 1000])
def test_files_with_several_runs_read_as_files_with_one_do(tmp_path, group_rows):
    for name in ("apart", "joined"):
        (tmp_path / name).mkdir()
        write_foreign(tmp_path / name, "{view}/part-{n}.parquet")
    apart = evtok.open(tmp_path / "apart")
    joined = evtok.open(join_runs(tmp_path / "joined", group_rows))
    joined.verify()
    assert joined.runs == ["a", "b"]
    assert joined.manifest["splits"] == apart.manifest["splits"]
    assert joined.manifest["views"] == apart.manifest["views"]
    for run, split in [("a", "train"), ("b", "test")]:
        key = {"view": "customers", "run": run}
        assert joined.history(3, **key).equals(apart.history(3, **key))
        assert joined.tokens(3, **key) == apart.tokens(3, **key)
        assert joined.entities(run).equals(apart.entities(run))
        found, wanted = (
            sorted(
                batch["event_types"].tolist()
                for batch in dataset.batches(split, view="orders", batch_size=1)
            )
            for dataset in (joined, apart)
        )
        assert found == wanted != []
    with pytest.raises(evtok.SpecError, match="name the run"):
        joined.history(3, view="customers")
    assert len(joined.files()) == len(VIEWS)
    with pytest.raises(evtok.DataError, match="both 'train' and 'test'"):
        joined.files("train")
    assert "orders" in joined.report()


def test_a_splits_folder_may_have_files_with_several_runs(project):
    folder = project.folder / "theirs"
    folder.mkdir()
    join_runs(write_foreign(folder, "{view}/train-{n}.parquet"), 5)
    project.evtok.run("verify", "theirs")
    assert project.evtok.json("show", "theirs", "--view=global", "--run=b")["length"] == 40
    dataset = evtok.open(folder)
    assert dataset.splits == ["train"]
    assert sorted(dataset.files("train")) == sorted(map(str, folder.glob("*/*.parquet")))


@pytest.mark.parametrize("group", ["reference", "categorical", "integer", "float"])
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda offsets: [1, *offsets[1:]], "starts at 1"),
        (lambda offsets: [0, offsets[-1] + 1, *offsets[2:]], "below|ends at"),
        (lambda offsets: offsets[:-1], "'length' calls for"),
        (lambda offsets: [*offsets[:-1], offsets[-1] + 1], "ends at"),
        (lambda offsets: [None, *offsets[1:]], "null"),
    ],
)
def test_verify_checks_every_rule_of_offsets(tmp_path, group, damage, words):
    name = f"{group}_offsets"
    write_foreign(
        tmp_path,
        change=lambda t: with_column(
            t, name, pa.array(map(damage, t[name].to_pylist()), t[name].type)
        ),
    )
    with pytest.raises(evtok.DataError, match=f"part-.*{name}.*({words})"):
        evtok.open(tmp_path).verify()


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("timestamps", lambda cell: cell[1:], "timestamps"),
        ("reference_types", lambda cell: [*cell, 1], "reference_types"),
        ("event_types", lambda cell: [2**31] * len(cell), "beyond int32"),
        ("event_types", lambda cell: [99] * len(cell), "outside the range"),
        ("source_seq", lambda cell: [-1] * len(cell), "outside the range"),
        ("source_index", lambda cell: [-1] * len(cell), "outside the range"),
        ("float_values", lambda cell: list(map(str, cell)), "not of the type"),
    ],
)
@pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")
def test_verify_checks_the_other_columns(tmp_path, name, damage, words):
    write_foreign(
        tmp_path,
        change=lambda t: with_column(t, name, pa.array(list(map(damage, t[name].to_pylist())))),
    )
    with pytest.raises(evtok.DataError, match=words):
        evtok.open(tmp_path).verify()


def test_verify_finds_a_run_in_two_splits(tmp_path):
    write_foreign(tmp_path)
    (tmp_path / "orders/test/part-0001-0000.parquet").rename(
        tmp_path / "orders/train/part-0001-0000.parquet"
    )
    with pytest.raises(evtok.DataError, match="run 'b' is in two splits"):
        evtok.open(tmp_path).verify()


def test_a_lookup_that_was_altered_is_noticed(tmp_path):
    dataset = build(tmp_path, {"w": [event(0, order_id="o1", customer_id="c")]})
    lookup = tmp_path / "out/metadata/runs/w/entity_lookup.jsonl"
    lookup.write_text(lookup.read_text().replace("o1", "o2"))
    for use in (dataset.verify, dataset.tokens):
        with pytest.raises(evtok.DataError, match=r"entity_lookup.jsonl' was altered"):
            use()
    with pytest.raises(evtok.MissingEntityError, match=r"no run '\.\./w'"):
        dataset.entities("../w")


def test_ours_without_its_manifest_is_not_taken_for_another_tools(tmp_path):
    build(tmp_path, RUNS)
    (tmp_path / "out/manifest.json").unlink()
    with pytest.raises(FileNotFoundError, match=r"no manifest.json"):
        evtok.open(tmp_path / "out")
