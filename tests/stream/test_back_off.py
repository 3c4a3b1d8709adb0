"""Splitters by prefix, backing off to ancestors, and hash buckets."""

import random
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import evtok as package
from tests.model.ids import xxh64
from tests.stream.helpers import START, Dataset, build, stream_spec, with_splits
from tests.support.cluster_specs import result_of

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

CODED = {"name": "events", "path": "events.parquet", "time": "time"} | {
    "long": {"code": "code", "number": "number"}
}
ICD = [
    {"prefix": "DX//", "delimiter": "//"},
    {"prefix": "DX//10//", "delimiter": "//", "widths": [3, 1]},
    {"prefix": "DX//9//E", "delimiter": "//", "widths": [3]},
    {"class": "ATC", "prefix": "ATC//", "widths": [1, 2, None]},
]


def coded(*rows):
    """Rows of an entity, a code and perhaps a number, all at one time."""
    ids, codes, numbers = zip(*((*row, None)[:3] for row in rows), strict=True)
    times = [START] * len(ids)
    return pa.table(
        {"id": ids, "time": times, "code": codes, "number": pa.array(numbers, pa.float64())}
    )


def links(**parents):
    codes = [code.replace("_", "//") for code in parents]
    return pa.table({"code": codes, "parent_codes": list(parents.values())})


def fit_and_test(project, train, test, **options):
    """Entity 99 is held out, and has the codes of `test`."""
    splits = with_splits(project, train=sorted({row[0] for row in train}), test=[99])
    spec = stream_spec(CODED, tokenizer=options, **splits)
    return build(project, spec, events=coded(*train, *((99, code) for code in test)))


def texts(dataset, entity=99):
    ids = dataset.rows()[str(entity)]["input_ids"]
    return package.open(dataset.folder).tokenizer.decode_events(ids)["text"].to_pylist()


# ---- Splitters ----


@pytest.mark.parametrize(
    ("code", "pieces"),
    [
        ("DX//10//E1165", "DX //10 //E11 6 5"),
        ("DX//10//E11", "DX //10 //E11"),
        ("DX//10//é", "DX //10 //é"),
        ("DX//9//E8809", "DX //9 //E880 9"),
        ("DX//9//4019", "DX //9 //4019"),
        ("DX////x//", "DX // //x //"),
        ("DX", "DX"),
        ("ATC//A10BA02", "ATC// A 10 BA02"),
        ("LAB//1//mg", "LAB//1//mg"),
    ],
)
def test_the_longest_prefix_chooses_the_splitter(project, code, pieces):
    spec = stream_spec(CODED, tokenizer={"concept_splitters": ICD})
    dataset = build(project, spec, events=coded((1, code)))
    assert dataset.text().split()[1:] == pieces.split()
    assert texts(dataset, 1) == [code]


@pytest.mark.parametrize(
    ("options", "naming"),
    [
        ({"concept_splitters": [{"delimiter": "/"}]}, "needs a 'class'"),
        ({"concept_splitters": [{"class": "A"}]}, "'delimiter', 'widths'"),
        ({"concept_splitters": [{"class": "A", "widths": [0]}]}, "positive"),
        ({"concept_splitters": ICD[:1] * 2}, "an earlier splitter"),
        ({"parents": {}}, "'path', 'pieces'"),
        ({"parents": True}, "`pieces`"),
        ({"parents": {"pieces": True}}, "a delimiter"),
        ({"parents": {"public": True}}, "needs a 'path'"),
        ({"parents": "events.parquet"}, "parent_codes"),
        ({"hash_buckets": 4, "compat": True}, "hash_buckets"),
    ],
)
def test_a_faulty_option_is_named(project, options, naming):
    project.write_spec(stream_spec(CODED, tokenizer=options), events=coded((1, "A")))
    project.build_fails(status=2, naming=[naming])


# ---- By pieces ----

DIABETES = [(1, "DX//10//E119"), (2, "DX//10//E119"), (3, "DX//10//E110"), (4, "DX//10//I10")]
UNSEEN = ["DX//10//E119", "DX//10//E1190", "DX//10//E110", "DX//10//I10", "DX//9//1"]


def test_a_code_takes_its_longest_start_that_has_a_token(project):
    dataset = fit_and_test(project, DIABETES, UNSEEN, parents={"pieces": ICD})
    assert texts(dataset) == ["DX//10//E119", "DX//10//E119", "DX//10//E11", "DX//10", "<|unk|>"]
    assert dataset.tally("text", "test") == (5, 1)
    assert dataset.manifest["splits"]["test"]["fields"]["text"]["backed_off"] == 3
    assert "60.00%" in project.evtok.run("info", "out").stdout.partition("took an ancestor")[2]


@pytest.mark.parametrize("tasks", [None, 3])
@pytest.mark.parametrize(
    ("parents", "idle"),
    [({"pieces": "//"}, False), ({"pieces": "."}, True), ("DX//1//a", False), ("1//a", True)],
    ids=str,
)
def test_parents_that_fit_no_code_are_warned_of(tmp_path, recwarn, parents, idle, tasks):
    events, table = tmp_path / "events.parquet", tmp_path / "parents.parquet"
    pq.write_table(coded((1, "DX//1//a"), *((entity, "RX") for entity in range(9))), events)
    if isinstance(parents, str):
        pq.write_table(pa.table({"code": [parents], "parent_codes": ["p"]}), table)
        parents = table
    spec = stream_spec(CODED | {"path": events}, tokenizer={"parents": parents})
    with ThreadPoolExecutor(1) as pool:
        package.build(
            spec, tmp_path / "out", **({"executor": pool, "tasks": tasks} if tasks else {})
        )
    assert any("`parents` gives no" in str(each.message) for each in recwarn) == idle


def test_a_code_in_pieces_stops_before_the_first_that_is_unknown(project):
    dataset = fit_and_test(project, DIABETES, UNSEEN, concept_splitters=ICD, parents="pieces")
    assert texts(dataset) == [
        *["DX//10//E119", "DX//10//E119", "DX//10//E11", "DX//10"],
        "DX<|unk|><|unk|>",
    ]


@pytest.mark.parametrize(
    ("splitter", "code", "spelled"),
    [("/", "a/b/x", "a b"), ("/", "a/x/c", "a"), ([1, 2, None], "a/bx", "a /b")],
)
def test_the_splitter_of_a_whole_class_serves_too(project, splitter, code, spelled):
    source = CODED | {"long": {"text": "code"}}
    options = {"concept_splitters": {"events": splitter}, "parents": "pieces"}
    rows = coded((1, "a/b/c"), (2, "a/b/c"), (3, code))
    dataset = build(project, stream_spec(source, tokenizer=options), events=rows)
    assert dataset.text(3) == f"<|events|> {spelled}"


def test_texts_that_are_concepts_for_being_few_back_off_too(project):
    spec = stream_spec(CODED | {"long": {"text": "code"}}, tokenizer={"parents": {"pieces": "."}})
    assert build(project, spec, events=coded((1, "a.x"), (2, "a.y"))).text() == "<|events|> a"


@pytest.mark.parametrize("num_seq", ["factored", "fused"])
@pytest.mark.parametrize("splitters", [None, [{"prefix": "L//", "delimiter": "//"}]])
def test_a_number_goes_by_the_text_that_is_spelled(project, num_seq, splitters):
    rows = [(i, code, n) for i in (1, 2, 3) for code, n in [("L//a", 5), ("L//b//u", 70)]]
    rows += [(4, "L//a//rare", 6), (4, "L//b//odd", 70)]
    options = {"parents": "pieces", "num_seq": num_seq, "concept_splitters": splitters}
    dataset = build(project, stream_spec(CODED, tokenizer=options), events=coded(*rows))
    facts = package.open(dataset.folder).tokenizer.decode_events(dataset.rows()["4"]["input_ids"])
    assert facts.select(["text", "number"]).to_pydict() == {
        "text": ["L//a", "L//b"],
        "number": [5, 70],
    }


# ---- By a table ----

SIBLINGS = [(1, "D//secret1"), (2, "D//secret2"), (3, "D//secret3")]
TABLE = links(
    D_secret1=["mid"],
    D_secret2=["mid", None],
    D_secret3=["other", "top"],
    D_new=["zz", "mid"],
    D_none=None,
    mid=["top"],
    top=["mid"],
)


@pytest.mark.both_backends
@pytest.mark.parametrize(("floor", "expected"), [(2, "mid"), (3, "mid"), (4, "<|unk|>")])
def test_an_ancestor_needs_the_floor_and_the_table_stays_out(project, floor, expected):
    project.write("codes.parquet", TABLE)
    train = [*SIBLINGS, (4, "D//else")]
    dataset = fit_and_test(
        project, train, ["D//new", "D//none"], parents="codes.parquet", min_entities=floor
    )
    assert texts(dataset) == [expected, "<|unk|>"]
    stored = (dataset.folder / "tokenizer.json").read_text()
    assert not [
        word for word in ("secret", "D//", "other", "zz", "codes.parquet") if word in stored
    ]


def test_rows_of_the_table_that_training_lacks_change_no_byte(project):
    stored = []
    for table in (TABLE, pa.concat_tables([links(D_held=["out"]), TABLE.take([6, 5, 2, 1, 0])])):
        project.write("codes.parquet", table)
        spec = stream_spec(CODED, tokenizer={"parents": "codes.parquet"})
        project.write_spec(spec, events=coded(*SIBLINGS))
        stored.append(project.evtok.run("fit", "spec.yaml", "-o", "-").stdout)
    assert stored[0] == stored[1]


def test_one_entity_with_many_descendants_makes_no_token(project):
    project.write("codes.parquet", TABLE)
    train = [(1, code) for _, code in SIBLINGS] + [(2, "D//else")]
    assert "mid" not in fit_and_test(project, train, ["D//new"], parents="codes.parquet").listed


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "child,up\nD//secret1, mid\nD//secret2,zz\nD//secret2,mid\nD//secret3,\n"),
        ("a.csv", 'child,up\nD//secret1,"[""mid""]"\nD//secret2,"[""zz"",""mid""]"\n'),
        ("a.jsonl", '{"child":"D//secret1","up":"mid"}\n{"child":"D//secret2","up":["mid"]}\n'),
    ],
)
def test_a_parent_may_be_a_cell_or_in_a_list(project, name, text):
    project.write(name, text)
    parents = {"path": name, "code": "child", "parent": "up"}
    assert texts(fit_and_test(project, SIBLINGS, ["D//secret2"], parents=parents)) == ["mid"]


@pytest.mark.parametrize("public", [False, True])
def test_a_saved_tokenizer_needs_the_table_unless_it_is_public(project, public):
    project.write("codes.parquet", TABLE)
    parents = {"path": "codes.parquet", "public": public}
    dataset = fit_and_test(project, SIBLINGS, ["D//new"], parents=parents)
    built = dataset.rows()["99"]["input_ids"]
    tokenizer, tables = package.open(dataset.folder).tokenizer, {"events": coded((99, "D//new"))}
    assert tokenizer.encode(tables | {"parents": TABLE})["input_ids"].to_pylist() == [built]
    project.evtok.run("build", "spec.yaml", "-o", "again", "--tokenizer", "out")
    assert Dataset(project.folder / "again").rows() == dataset.rows()

    project.change_spec(tokenizer={})
    if public:
        assert tokenizer.encode(tables)["input_ids"].to_pylist() == [built]
        project.evtok.run("build", "spec.yaml", "-o", "bare", "--tokenizer", "out")
        assert Dataset(project.folder / "bare").rows() == dataset.rows()
    else:
        with pytest.raises(package.SpecError, match="the table 'parents'"):
            tokenizer.encode(tables)
        flags = "--tokenizer", "again", "--overwrite"
        project.build_fails(*flags, status=2, naming=["give `parents`"])


# ---- Hash buckets ----


def test_what_has_no_ancestor_takes_a_bucket_by_its_hash(project):
    options = {"parents": {"pieces": ICD}, "hash_buckets": 7}
    dataset = fit_and_test(project, DIABETES, ["DX//10//I10", "DX//9//1", "new"], **options)
    hashed = [f"<|hash_{xxh64(code) % 7}|>" for code in ("DX//9//1", "new")]
    assert texts(dataset) == ["DX//10", *hashed]
    assert dataset.tally("text", "test") == (3, 2)
    assert hashed[0] in project.evtok.run("show", "out", "99").stdout
    assert sum(token.startswith("<|hash_") for token in dataset.listed) == 7


def test_options_that_are_not_given_are_not_stored(project):
    kept = build(project, stream_spec(CODED), events=coded((1, "A"))).tokenizer["spec"]
    assert not {"parents", "hash_buckets", "tie_order", "max_age"} & kept["tokenizer"].keys()


# ---- Against the rule, written plainly ----


def ancestry(code, table):
    found = [code]
    for each in found:
        nearer = [*sorted(table.get(each, [])), each.rpartition("//")[0]]
        found += [text for text in dict.fromkeys(nearer) if text not in [*found, "", "C"]]
    return found


@pytest.mark.parametrize("seed", range(3))
def test_random_hierarchies_here_and_in_tasks(tmp_path, seed):
    draw = random.Random(seed)
    codes = ["//".join(["C", *draw.choices("abcde", k=draw.randint(1, 4))]) for _ in range(300)]
    nodes = [f"P{i}" for i in range(150)]
    table = {code: draw.sample(nodes, draw.randint(0, 2)) for code in codes[:100] + nodes[:80]}
    rows = [(draw.randrange(60), draw.choice(codes)) for _ in range(250)]
    times = [START + timedelta(minutes=i) for i in range(len(rows))]
    events, codes_path = tmp_path / "events.parquet", tmp_path / "codes.parquet"
    pq.write_table(coded(*rows).set_column(1, "time", [times]), events)
    pq.write_table(pa.table({"code": list(table), "parent_codes": [*table.values()]}), codes_path)
    parents = {"path": codes_path}
    spec = stream_spec(
        CODED | {"path": events},
        tokenizer={
            "parents": parents | {"pieces": "//", "public": seed == 1},
            "min_entities": 6,
            "hash_buckets": 3,
        },
    )
    local = result_of(package.build, spec, tmp_path / "out")
    with ThreadPoolExecutor(1) as pool:
        in_tasks = result_of(package.build, spec, tmp_path / "tasks", executor=pool, tasks=3)
    assert in_tasks == local

    entities, expected = defaultdict(set), defaultdict(list)
    for entity, code in rows:
        for text in ancestry(code, table):
            entities[text].add(entity)
    for entity, code in rows:
        kept = [text for text in ancestry(code, table) if len(entities[text]) >= 6]
        expected[entity] += (
            ["<|C|>", *kept[:1]] if kept else ["<|C|>", f"<|hash_{xxh64(code) % 3}|>"]
        )
    assert len(Counter(text[0] for tokens in expected.values() for text in tokens)) == 3
    for dataset in (Dataset(tmp_path / "out"), Dataset(tmp_path / "tasks")):
        for entity, history in dataset.rows().items():
            tokens = [dataset.spellings[id_] for id_ in history["input_ids"][1:-1]]
            untimed = [token for token in tokens if not token.startswith(("<|delta", "<|Q"))]
            assert untimed == expected[int(entity)]


def test_the_meds_demo_has_the_shares_that_the_docs_give(shared_data, tmp_path):
    root = shared_data / "mimic-iv-demo-meds"
    options = {"min_entities": 11, "parents": "pieces"}
    spec = {"scheme": "stream", "sources": [{"path": root, "format": "meds"}]}
    package.build(spec | {"tokenizer": options}, tmp_path / "out")
    dataset = Dataset(tmp_path / "out")
    assert dataset.tally("text", "held_out") == (42544, 2301)
    assert dataset.manifest["splits"]["held_out"]["fields"]["text"]["backed_off"] == 3019 - 2301
