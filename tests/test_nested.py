"""`explode`, elements picked by key, JSON in cells, and a file's path as a column."""

import json
import random

import pyarrow as pa
import pytest

import evtok as package
from tests.support.dataset import Dataset, plain_rows, stored_rows
from tests.support.project import T0, profile_source, source, spec_of

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

EVERY_VALUE = {"min_freq": 1, "min_entities": 1}


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def with_json_cells(records):
    """Each list or object of a record as the text of one cell."""
    return [
        {
            key: json.dumps(cell) if isinstance(cell, list | dict) else cell
            for key, cell in row.items()
        }
        for row in records
    ]


# The name of a file, and how it holds a list of records.
FORMS = {
    "lines.jsonl": json_lines,
    "array.json": lambda records: json.dumps(records, indent=1),
    "strings.jsonl": lambda records: json_lines(with_json_cells(records)),
    "typed.parquet": pa.Table.from_pylist,
    "typed.arrow": pa.Table.from_pylist,
    "cells.csv": lambda records: pa.Table.from_pylist(with_json_cells(records)),
    "cells.parquet": lambda records: pa.Table.from_pylist(with_json_cells(records)),
}
every_form = pytest.mark.parametrize("form", FORMS)


def write(project, form, records, top=None, **keys):
    spec = spec_of(source(form, **keys), **{"tokenizer": EVERY_VALUE} | (top or {}))
    project.write_spec(spec, events=FORMS[form](records))
    return spec


def build(project, form, records, top=None, **keys):
    write(project, form, records, top, **keys)
    return project.build("--overwrite")


def counts(dataset):
    (entry,) = dataset.manifest["sources"]
    return entry["rows_read"], entry["rows_kept"], entry["left_out"]


# ---- Against a plain model ----


def some(rng, make, most):
    return (
        rng.choice([None, []])
        if rng.random() < 0.15
        else [make() for _ in range(rng.randint(1, most))]
    )


def make_orders(rng, count):
    """Records with a list in a list, a list that is parallel to each, and a list of keys."""
    words = ["lamp", 'a "b"', "é\\", "x,y]", "{", None]

    def params():
        keys = rng.sample(["page", "pages", "ad", None], rng.randint(0, 4)) + [
            "page"
        ] * rng.randint(0, 1)
        return [{"key": key, "value": {"text": rng.choice(words)}} for key in keys]

    def item():
        return {"name": rng.choice(words), "price": rng.randint(1, 99) / 4}

    def order():
        items = some(rng, item, 3)
        return {
            "items": items,
            "counts": items and [rng.randint(1, 5) for _ in items],
            "params": params(),
        }

    def record():
        orders = some(rng, order, 1500 if rng.random() < 0.002 else 4)
        times = orders and [T0 + rng.randint(0, 5) for _ in orders]
        return {
            "id": rng.randint(1, 9),
            "shop": {"city": rng.choice(words)},
            "orders": orders,
            "times": times,
        }

    return [record() for _ in range(count)]


def flatten(records):
    """The rows that exploding gives, and the number of lists that have no element."""
    rows, empty = [], 0
    for record in records:
        empty += not record["orders"]
        for order, time in zip(record["orders"] or [], record["times"] or [], strict=True):
            empty += not order["items"]
            pages = [each["value"]["text"] for each in order["params"] if each["key"] == "page"]
            shared = {"id": record["id"], "at": time, "city": record["shop"]["city"]}
            shared["page"] = pages[0] if pages else None
            for item, count in zip(order["items"] or [], order["counts"] or [], strict=True):
                rows.append(shared | item | {"count": count})
    return rows, empty


EXPLODING = {
    "explode": ["orders.items", "orders", "times", "orders.counts"],
    "columns": {
        "at": "times",
        "city": "shop.city",
        "page": "orders.params[key=page].value.text",
        "name": "orders.items.name",
        "price": "orders.items.price",
        "count": "orders.counts",
    },
}
ROLES = {"categorical": ["city", "page", "name", "count"], "numeric": ["price"]}


@every_form
@pytest.mark.parametrize(
    "seed, size, scheme", [(1, 30, "kvt"), (2, 1300, "kvt"), (3, 60, "stream")]
)
def test_nested_records_give_the_dataset_of_their_flat_rows(project, form, seed, size, scheme):
    records = make_orders(random.Random(seed), size)
    rows, empty = flatten(records)
    top = {"scheme": scheme, "entity_type": "int64", "tokenizer": {}}
    write(project, "typed.parquet", rows, top, **ROLES)
    project.evtok.run("build", "spec.yaml", "-o", "flat")
    expected = stored_rows(project.folder / "flat")

    write(project, form, records, top, **ROLES, **EXPLODING)
    project.evtok.run("build", "spec.yaml", "-o", "out")
    assert stored_rows(project.folder / "out") == expected
    nested = package.open(project.folder / "out")
    assert counts(nested) == (len(rows) + empty, len(rows), {"empty_list": empty})
    if isinstance(table := FORMS[form](records), pa.Table):
        served = nested.tokenizer.encode({"events": table})
        assert sorted(served.to_pylist(), key=str) == sorted(expected, key=str)


@every_form
def test_features_are_made_of_the_elements(project, form):
    made = [
        {"at": 2 - i // 2, "kind": f"k{i}", "more": {"n": i, "tags": ["a", "b"]}} for i in range(5)
    ]
    keys = {"time": "log.at", "type": "log.kind", "attributes": "log.more"}
    shown = []
    for name, records, more in [
        ("lines.jsonl", [{"log": each} for each in made], {}),
        (form, [{"log": made[:4]}, {"log": made[4:]}], {"explode": "log"}),
    ]:
        spec = {"scheme": "features", "sources": [source(name, **keys | more)]}
        project.write_spec(spec, events=FORMS[name](records))
        project.evtok.run("build", "spec.yaml", "-o", "out", "--overwrite")
        shown.append(project.evtok.run("show", "out", "--json").stdout)
    assert shown[0] == shown[1]
    assert "log.more.tags" in shown[0]


# ---- Lists ----


@every_form
def test_a_list_of_lists_is_named_twice(project, form):
    records = [{"id": 1, "at": [T0 + 1, T0], "baskets": [["b", "a"], ["d", "c"]]}]
    dataset = build(
        project, form, records, explode=["baskets", "at", "baskets"], categorical=["baskets"]
    )
    assert dataset.values("baskets") == ["d", "c", "b", "a"]


@every_form
def test_parallel_lists_must_be_equally_long_or_missing(project, form):
    records = [
        {"id": 1, "at": [T0], "x": ["a"]},
        {"id": 1, "at": [T0 + 1, T0 + 2], "x": ["b"]},
        {"id": 1, "at": [T0 + 3], "x": None},
    ]
    keys = {"explode": ["at", "x"], "categorical": ["x"]}
    write(project, form, records, **keys)
    project.build_fails(status=1, naming=[form, "'at'", "'x'", "1 and 2"])
    dataset = build(project, form, records, on_invalid="skip", **keys)
    assert dataset.values("x") == ["a", ""]
    assert counts(dataset) == (3, 2, {"invalid": 1})


@pytest.mark.parametrize(
    "kind",
    [
        pa.large_list,
        pa.list_view,
        lambda item: pa.list_(item, 2),
        lambda item: pa.list_(pa.dictionary(pa.int8(), item)),
        lambda _: pa.list_(pa.string_view()),
    ],
)
def test_every_arrow_list_can_be_exploded_also_in_a_slice(tmp_path, kind):
    lists = pa.array([["z", "z"], ["a", "b"], None, ["c", None]], kind(pa.string()))
    table = pa.table({"id": [1] * 4, "at": [T0] * 4, "x": lists}).slice(1)
    given = {"name": "events", "data": table, "time": "at", "explode": "x", "categorical": ["x"]}
    package.build(spec_of(given, tokenizer=EVERY_VALUE), tmp_path / "out")
    assert Dataset(tmp_path / "out").values("x") == ["a", "b", "c", ""]


def test_one_document_gives_events_a_profile_and_a_lookup(project):
    log = {
        "objects": [{"id": "o1", "type": "order"}, {"id": "i1", "type": "item"}],
        "events": [
            {"type": "place", "time": T0, "links": [{"to": "o1"}, {"to": "i1"}]},
            {"type": "audit", "time": T0 + 1, "links": []},
            {"type": "pay", "time": T0 + 2, "links": [{"to": "o1"}]},
        ],
    }
    kinds = {
        "name": "kinds",
        "path": "log.json",
        "explode": "objects",
        "key": {"events.links.to": "objects.id"},
        "take": {"kind": "objects.type"},
    }
    happenings = source(
        "log.json",
        explode=["events", "events.links"],
        entity="events.links.to",
        time="events.time",
        lookup=kinds,
        where={"kind": "order"},
        categorical=["events.type"],
    )
    objects = profile_source(
        "log.json", explode="objects", entity="objects.id", categorical=["objects.type"]
    )
    project.write_spec(
        spec_of(happenings, objects, tokenizer=EVERY_VALUE), events=json.dumps(log, indent=1)
    )
    dataset = project.build()
    assert dataset.values("events.type", "o1") == ["place", "pay"]
    assert dataset.manifest["sources"][0]["left_out"] == {"empty_list": 1, "where": 1}
    assert "objects.type=order" in project.evtok.run("show", "out", "o1").stdout


def test_a_served_row_may_have_only_empty_lists(project):
    records = [{"id": 1, "log": [{"at": T0, "x": "a"}]}]
    dataset = build(
        project, "lines.jsonl", records, explode="log", time="log.at", categorical=["log.x"]
    )
    tokenizer = package.Tokenizer.load(dataset.folder)
    assert tokenizer.encode({"events": {"id": [1], "log": [[]]}}).num_rows == 0


def test_a_path_that_only_records_with_empty_lists_have_is_explained(project):
    records = [{"id": 1, "log": [{"at": T0}]}, {"id": 2, "log": [], "user": {"tag": "a"}}]
    write(project, "lines.jsonl", records, explode="log", time="log.at", categorical=["user.tag"])
    project.build_fails(status=2, naming=["'user.tag' only in records that give no row"])


def test_a_row_may_give_16_million_rows_at_most():
    offsets = pa.array([0, 2**24 + 1], pa.int32())
    table = pa.table(
        {"id": [1], "at": [T0], "x": pa.ListArray.from_arrays(offsets, pa.nulls(2**24 + 1))}
    )
    given = {"name": "events", "data": table, "time": "at", "explode": "x", "categorical": ["x"]}
    with pytest.raises(package.DataError, match=r"row 1: .* 16,777,216 rows"):
        package.fit(spec_of(given))


@pytest.mark.parametrize(
    "form, keys, status, naming",
    [
        ("typed.parquet", {"categorical": ["log"]}, 2, ["'log'", "`explode`"]),
        ("typed.parquet", {"categorical": ["log.page"]}, 2, ["'log'", "`explode`"]),
        ("lines.jsonl", {"categorical": ["log"]}, 1, ["line 1", "`explode`"]),
        ("lines.jsonl", {"categorical": ["page"]}, 2, ["`explode: log`"]),
        ("typed.parquet", {"explode": "log", "categorical": ["log.pgae"]}, 2, ["'log.page'?"]),
        ("lines.jsonl", {"explode": "log", "categorical": ["log.pgae"]}, 2, ["'log.page'?"]),
        ("cells.csv", {"explode": "log", "categorical": ["log.pgae"]}, 2, ["'log.pgae'"]),
        ("lines.jsonl", {"explode": "logs", "categorical": ["logs.page"]}, 2, ["'log'?"]),
        ("typed.parquet", {"explode": "logs", "categorical": ["logs.page"]}, 2, ["'log'?"]),
        ("typed.parquet", {"explode": "n", "categorical": ["n"]}, 2, ["'n'", "no lists"]),
        ("lines.jsonl", {"explode": "n", "categorical": ["n"]}, 1, ["line 1", "'7' is no list"]),
        ("cells.csv", {"explode": "n", "categorical": ["n"]}, 1, ["line 2", "'7' is no list"]),
        ("cells.csv", {"categorical": ["n.x"]}, 2, ["no column 'n.x'"]),
        ("lines.jsonl", {"explode": ["log"] * 5}, 2, ["at most 4"]),
        ("lines.jsonl", {"explode": [f"l{i}" for i in range(65)]}, 2, [64]),
        *[(form, {"categorical": ["log[page=hoem].page"]}, 2, ["[page=hoem]"]) for form in FORMS],
    ],
)
def test_a_mistake_in_the_spec_is_named(project, form, keys, status, naming):
    write(project, form, [{"id": 1, "at": T0, "n": 7, "log": [{"page": "home"}]}], **keys)
    project.build_fails(status=status, naming=naming)


# ---- Keys, and JSON in cells ----


@every_form
@pytest.mark.parametrize(
    "path",
    [
        "parts[code.of[0].id=8480-6].n",
        "parts[n=120].n",
        'parts[ note = "a]b" ].n',
        "parts[code.of[id=8480-6].ok=true].n",
    ],
)
def test_a_key_may_be_a_path_a_number_or_quoted(project, form, path):
    def part(code, n, note):
        return {"code": {"of": [{"id": code, "ok": True}]}, "n": n, "note": note}

    parts = [None, part("8462-4", 80, "a"), part("8480-6", 120, "a]b")]
    records = [{"id": 1, "at": T0, "parts": each} for each in (parts, parts[::-1], parts[:2], None)]
    dataset = build(project, form, records, columns={"x": path}, categorical=["x"])
    assert dataset.values("x") == ["120", "120", "", ""]


@pytest.mark.both_backends
@pytest.mark.parametrize("path", ["tags.page.name", "tags[key=page.name].value"])
def test_a_map_is_a_list_of_keys(project, path):
    tags = [[("ad", "x"), ("page.name", "home")], [], None, [("page.name", "cart")]]
    table = pa.table(
        {"id": [1] * 4, "at": [T0] * 4, "tags": pa.array(tags, pa.map_(pa.string(), pa.string()))}
    )
    spec = spec_of(source("e.parquet", categorical=[path]), tokenizer=EVERY_VALUE)
    project.write_spec(spec, events=table)
    assert project.build().values(path) == ["home", "", "", "cart"]


def cells_of(*cells):
    return [{"id": 1, "at": T0 + i, "more": cell} for i, cell in enumerate(cells)]


@pytest.mark.parametrize("form", ["cells.csv", "cells.parquet", "lines.jsonl"])
def test_cells_without_the_path_are_missing_and_faulty_json_is_invalid(project, form):
    cells = [' {"a.b": "caf\\u00e9"}\n', "plain", None, '{"a": "{\\"b\\": 2}"}', "[1]", '{"a": ']
    write(project, form, cells_of(*cells), categorical=["more.a.b"])
    project.build_fails(status=1, naming=[form, "'more.a.b'", "ends too early", "on_invalid"])
    dataset = build(project, form, cells_of(*cells), categorical=["more.a.b"], on_invalid="skip")
    assert dataset.values("more.a.b") == ["café", "", "", "2", ""]
    assert counts(dataset) == (6, 5, {"invalid": 1})


def test_a_string_in_a_json_file_is_looked_into_only_if_it_starts_like_json(project):
    records = cells_of(*["[redacted]", "{user} left", "{émile} left"] * 400, {"page": "home"})
    dataset = build(project, "lines.jsonl", records, categorical=["more.page"])
    assert dataset.values("more.page")[-2:] == ["", "home"]


@pytest.mark.parametrize("objects", [1, 1100])
@pytest.mark.parametrize("keys", [{}, {"explode": "more.tags"}])
def test_a_key_may_hold_objects_and_strings_of_json(project, objects, keys):
    cart = json.dumps({"page": 'a "cart"', "tags": ["x"]})
    home = {"page": "home", "tags": ["y"]}
    records = cells_of(*[home] * objects, cart, home, f"\n {cart}")
    dataset = build(project, "lines.jsonl", records, categorical=["more.page"], **keys)
    assert dataset.values("more.page")[-4:] == ["home", 'a "cart"', "home", 'a "cart"']


def test_a_python_literal_is_named(project):
    write(project, "cells.csv", cells_of(str(["lamp"])), explode="more", categorical=["more"])
    project.build_fails(status=1, naming=["line 2", "Python literal", "json.dumps"])


def test_a_missing_word_is_an_empty_list(project):
    records = cells_of("NA", '["a"]', "null", " ")
    dataset = build(
        project, "cells.csv", records, explode="more", categorical=["more"], missing=["NA"]
    )
    assert counts(dataset) == (4, 1, {"empty_list": 3})


def test_numbers_in_json_have_a_point_whatever_the_file_has(project):
    lines = [f'1;{T0 + i};{n},5;"{{""n"": {n}.125}}"\n' for i, n in enumerate([1, 2, 3])]
    spec = spec_of(source(numeric=["x", "more.n"]), tokenizer={"num_buckets": 2, "min_entities": 1})
    project.write_spec(spec, events="id;at;x;more\n" + "".join(lines))
    assert project.build().tokenizer["cuts"] == {"x": [2.5], "more.n": [2.125]}


def test_a_key_that_first_shows_late_is_found_in_files_and_tables(project, tmp_path):
    records = cells_of(*["{}"] * 5000, '{"late": "x"}')
    dataset = build(project, "cells.parquet", records, categorical=["more.late"])
    assert dataset.values("more.late")[-2:] == ["", "x"]
    batches = pa.Table.from_pylist(records).to_reader(max_chunksize=100)
    given = {"name": "events", "data": batches, "time": "at", "categorical": ["more.late"]}
    package.build(spec_of(given, tokenizer=EVERY_VALUE), tmp_path / "given")
    assert Dataset(tmp_path / "given").rows() == dataset.rows()


# ---- The file's path ----


@pytest.mark.parametrize(
    "part, ids",
    [("stem", ["p1", "p2"]), ("name", ["p1.csv.gz", "p2.parquet"]), ("folder", ["a", "b"])],
)
def test_a_part_of_the_path_can_be_the_entity(project, part, ids):
    tables = [pa.table({"at": [T0], "x": ["u"]}), pa.table({"at": [T0, T0 + 1], "x": ["v", "w"]})]
    project.write("stays/a/p1.csv.gz", tables[0])
    project.write("stays/b/p2.parquet", tables[1])
    stays = source(["stays/a/*", "stays/b/*"], columns={"id": {"path": part}}, categorical=["x"])
    project.write_spec(spec_of(stays, tokenizer=EVERY_VALUE))
    dataset = project.build()
    assert [dataset.values("x", each) for each in ids] == [["u"], ["v", "w"]]

    tokenizer = package.Tokenizer.load(dataset.folder)
    served = tokenizer.encode({"events": tables[1].to_pydict() | {"id": [ids[1]] * 2}})
    assert plain_rows(served) == [dataset.row(ids[1])]
    with pytest.raises(package.SpecError, match="no column 'id'"):
        tokenizer.encode({"events": tables[1]})


def test_the_name_of_an_entitys_file_can_have_no_role(project):
    columns = {"id": {"path": "stem"}, "file": {"path": "name"}}
    write(project, "cells.csv", cells_of("a"), columns=columns, categorical=["file"])
    project.build_fails(status=2, naming=["'file'", "entity"])
