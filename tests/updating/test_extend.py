"""Extending a tokenizer: what stays, what is added, and what is refused."""

import itertools
import json
import shutil
from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc
import pytest
import yaml

import evtok
import evtok.dbtoken
import evtok.fastpragma
from tests.support.command import ROOT
from tests.support.project import events
from tests.updating.months import month, sales, spec_of

pytestmark = pytest.mark.filterwarnings("ignore::evtok.EvtokWarning")

PRICE = {"column": "price", "by": "product"}
ROLES = {
    "categorical": ["product"],
    "numeric": ["price"],
    "signed": ["count"],
    "text": ["till", "note"],
}
LONG = {"long": {"class": "till", "text": "product", "number": "price", "word": "note"}}
GROUPED = {**ROLES, "numeric": [PRICE]}
FEATURES = {"type": "till", "references": ["id"], "attributes": ["product", "price", "count"]}
SMALL = {"num_buckets": 8, "cardinality_threshold": 4, "bpe_vocab_size": 300}
TEXTS = {"final_vocab_size": 700, "text_mode_threshold": 20}
CASES = {
    "kvt": ("kvt", ROLES, SMALL),
    "kvt by": ("kvt", GROUPED, SMALL),
    "kvt without BPE": ("kvt", {"categorical": ["product"], "text": ["till"]}, {}),
    "kvt hashes": ("kvt", GROUPED, {**SMALL, "hash_buckets": 5}),
    "kvt several": ("kvt", {"categorical": ["product", {"column": "note", "split": " "}]}, {}),
    "kvt compat": ("kvt", ROLES, {**SMALL, "compat": True}),
    "stream": ("stream", GROUPED, TEXTS),
    "stream long": ("stream", LONG, TEXTS),
    "stream fused": ("stream", LONG, {**TEXTS, "num_seq": "fused", "fuse_class_to_concept": True}),
    "stream continuous": ("stream", GROUPED, {**TEXTS, "num_type": "continuous"}),
    "stream pieces": ("stream", GROUPED, {**TEXTS, "concept_splitters": {"price": [2, None]}}),
    "stream gap edges": ("stream", ROLES, {**TEXTS, "gap_edges": ["1h", "1d", "7d"]}),
    "stream hashes": ("stream", LONG, {**TEXTS, "hash_buckets": 5}),
    "stream back-off": ("stream", GROUPED, {**TEXTS, "parents": {"pieces": [{"widths": [2]}]}}),
    "stream compat": ("stream", LONG, {**TEXTS, "compat": True}),
    "features": ("features", FEATURES, {}),
}


def spec_for(case, table):
    scheme, roles, options = CASES[case]
    return spec_of(sales(table, **roles), scheme=scheme, **options)


def generations(case, count=3):
    tokenizers = [evtok.fit(spec_for(case, month(0)))]
    for number in range(1, count):
        tokenizers.append(evtok.fit(spec_for(case, month(number)), extend=tokenizers[-1]))
    return tokenizers


def stored(tokenizer):
    return json.loads(tokenizer.to_json())


def vocabularies(tokenizer):
    names = [name for name in tokenizer.sizes if name != "categorical_values"]
    if tokenizer.spec["scheme"] == "features":
        names += stored(tokenizer)["feature_schema"]["categorical_fields"]
    return {name: tokenizer.vocab(name) for name in names}


def flat(rows, column):
    return pc.list_flatten(rows[column]).to_pylist()


def assert_extends(new, old, rows):
    """`rows` are some that `old` wrote."""
    assert new.descends_from(old)
    assert not old.descends_from(new)
    grown = vocabularies(new)
    for name, vocab in vocabularies(old).items():
        assert list(grown[name].items())[: len(vocab)] == list(vocab.items())
    assert new.decode(rows) == old.decode(rows)
    if "input_ids" in rows.column_names:
        ids = [rows[name] for name in ("input_ids", "values") if name in rows.column_names]
        assert new.decode_events(*ids).equals(old.decode_events(*ids))


@pytest.mark.parametrize("case", CASES)
def test_old_ids_stay_and_old_rows_mean_the_same(case):
    tokenizers = generations(case)
    for (number, old), (_, new) in itertools.combinations(enumerate(tokenizers), 2):
        assert_extends(new, old, old.encode({"sales": month(number)}))
    for old, new in itertools.pairwise(tokenizers):
        before = vocabularies(old)
        assert new.new_tokens()
        for name, vocab in vocabularies(new).items():
            assert new.new_tokens(name) == dict(vocab.items() - before[name].items())
        assert evtok.Tokenizer.from_json(new.to_json()) == new


@pytest.mark.parametrize("case", CASES)
def test_data_that_was_fitted_on_adds_nothing(case):
    *_, old = generations(case, 2)
    new = evtok.fit(spec_for(case, month(1)), extend=old)
    assert new.new_tokens() == {}
    apart = {"ancestors": 0, "first_new_ids": 0, "held_back": 0}
    assert stored(new) | apart == stored(old) | apart


@pytest.mark.parametrize("case", CASES)
def test_the_new_month_is_known_but_for_what_the_floors_keep_out(case, tmp_path):
    old, new = generations(case, 2)
    spec = spec_for(case, month(1))
    assert evtok.fit(spec, extend=old, threads=1, memory="64M") == new

    def unknown(name, tokenizer):
        dataset = evtok.build(spec, tmp_path / name, tokenizer=tokenizer)
        dataset.verify()
        fields = dataset.manifest["splits"]["train"]["fields"]
        return sum(field["unknown"] for field in fields.values())

    assert unknown("new", new) <= unknown("fresh", None) + 3 < unknown("old", old) - 50


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
@pytest.mark.parametrize("floors", [{}, {"min_entities": 12}, {"min_freq": 25}, {"min_freq": 1}])
def test_just_the_values_that_pass_the_floors_are_added(scheme, floors):
    def spec(table, **options):
        return spec_of(sales(table, categorical=["product"]), scheme=scheme, **options)

    old = evtok.fit(spec(month(0), **floors))
    table = month(1)
    new = evtok.fit(spec(table, **floors), extend=old)
    products, ids = table["product"].to_pylist(), table["id"].to_pylist()
    cells, entities = (
        Counter(products),
        Counter(name for name, _ in set(zip(products, ids, strict=True))),
    )
    fewest = floors.get("min_entities", min(floors.get("min_freq", 2), 2))
    passing = {
        name
        for name in cells
        if cells[name] >= floors.get("min_freq", 2) and entities[name] >= fewest
    }
    assert list(new.new_tokens()) == sorted(passing - old.vocab().keys()) != []
    assert new.vocab("product").keys() == old.vocab("product").keys() | passing
    assert all(f'"{name}"' not in new.to_json() for name in cells.keys() - new.vocab().keys())
    if floors.get("min_freq") != 1:
        assert evtok.fit(spec(table), extend=old) == new, "the options are the parent's"


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_a_single_entity_never_lowers_the_floor(scheme):
    def spec(**columns):
        return spec_of(sales(events(**columns), categorical=["x"]), scheme=scheme)

    crowd = evtok.fit(spec(id=[1, 2], x=["a", "a"]))
    assert evtok.fit(spec(x=["secret"] * 5), extend=crowd).new_tokens() == {}
    alone = evtok.fit(spec(x=["a", "a"]))
    later = evtok.fit(spec(id=[1, 1, 2, 3], x=["secret", "secret", "b", "b"]), extend=alone)
    assert list(later.new_tokens()) == ["b"]


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
@pytest.mark.parametrize("hashes", [0, 5])
def test_the_limit_counts_old_values_too_and_may_be_raised(scheme, hashes):
    def spec(number, most):
        return spec_of(
            sales(month(number), categorical=["product"]),
            scheme=scheme,
            max_values_per_key=most,
            hash_buckets=hashes,
        )

    old = evtok.fit(spec(0, 19))
    with pytest.warns(evtok.EvtokWarning, match="'product' has reached `max_values_per_key`"):
        full = evtok.fit(spec(1, 19), extend=old)
    assert len(full.ids("p*", "product")) == 19
    assert len(evtok.fit(spec(1, 100), extend=full).ids("p*", "product")) == 24
    with pytest.raises(evtok.SpecError, match="max_values_per_key"):
        evtok.fit(spec(1, 18), extend=old)


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_bytes_that_were_unknown_come_into_use_and_the_merges_stay(scheme):
    old, new = generations(scheme, 2)
    assert stored(new)["bpe"] == stored(old)["bpe"]
    greek = month(1).filter(pc.match_substring(month(1)["note"], "λ")).slice(0, 1)

    def spelled(tokenizer):
        rows = tokenizer.encode({"sales": greek})
        shown = (
            tokenizer.decode(rows)
            if scheme == "kvt"
            else tokenizer.decode_events(rows["input_ids"]).to_pylist()
        )
        return greek["note"][0].as_py() in str(shown)

    assert (spelled(old), spelled(new)) == (False, True)


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
@pytest.mark.parametrize("hashes", [0, 5])
def test_a_first_long_text_brings_bpe_after_the_old_ids(scheme, hashes):
    def spec(number, **roles):
        return spec_of(
            sales(month(number), categorical=["product"], **roles),
            scheme=scheme,
            hash_buckets=hashes,
        )

    first = evtok.fit(spec(0))
    second = evtok.fit(spec(1, text=["note"]), extend=first)
    third = evtok.fit(spec(2, text=["note"]), extend=second)
    assert_extends(second, first, first.encode({"sales": month(0)}))
    assert_extends(third, second, second.encode({"sales": month(1)}))
    assert min(third.new_tokens("product").values()) > max(third.vocab("note").values())
    assert min(third.vocab("note").values()) > max(first.vocab().values())

    rows = third.encode({"sales": month(2)})
    if scheme == "stream":
        facts = third.decode_events(rows["input_ids"]).to_pylist()
        texts = [fact["text"] for fact in facts]
    else:
        texts = [
            str(token["value"])
            for row in third.decode(rows)
            for event in row["events"]
            for token in event["fields"]
        ]
    wanted = Counter(month(2)["note"].to_pylist() + month(2)["product"].to_pylist()[3:])
    assert not wanted - Counter(texts)


def test_the_drop_ins_number_alike_or_refuse():
    *_, new = generations("kvt compat", 2)
    again = evtok.fastpragma.Tokenizer.from_dict(stored(new)).to_dict()
    assert evtok.Tokenizer.from_json(json.dumps(again)).vocab() == new.vocab()
    plain = evtok.fit(spec_of(sales(month(0), categorical=["product"]), scheme="stream"))
    late = evtok.fit(spec_of(sales(month(1), text=["note"]), scheme="stream"), extend=plain)
    with pytest.raises(ValueError, match="an extension added them"):
        evtok.dbtoken.DBTokenizer.from_tokenizer(late)


# ---- kvt ----


def test_a_known_value_keeps_its_token():
    old, new = generations("kvt", 2)
    table = month(1).filter(pc.invert(pc.match_substring(month(1)["note"], "λ")))
    before, after = (flat(each.encode({"sales": table}), "val_ids") for each in (old, new))
    changed = {(was, now) for was, now in zip(before, after, strict=True) if was != now}
    assert {was for was, _ in changed} == {old.unk_id}
    assert {now for _, now in changed} == set(new.new_tokens().values())
    assert stored(new)["num_bounds"] == stored(old)["num_bounds"]
    assert {"till 3", "till 4"} <= new.new_tokens("till").keys(), "looked up, though now too many"


def test_a_new_source_and_a_new_column_follow_the_old_ones(tmp_path):
    old = evtok.fit(spec_of(sales(month(0), categorical=["product"], numeric=[PRICE])))
    visits = {"name": "visits", "data": month(1), "time": "at", "categorical": ["till"]}
    second = evtok.fit(spec_of(visits), extend=old)
    wider = sales(month(2), categorical=["product"], numeric=[PRICE, "count"])
    third = evtok.fit(spec_of(visits, wider), extend=second)
    assert [source["name"] for source in third.spec["sources"]] == ["sales", "visits"]
    assert list(third.vocab("key_ids"))[5:] == ["price", "product", "till", "count"]
    rows = old.encode({"sales": month(0)})
    assert second.encode({"sales": month(0)}).equals(rows)
    assert_extends(third, old, rows)
    dataset = evtok.build(spec_of(visits, wider), tmp_path / "out", tokenizer=third)
    dataset.verify()
    assert set(flat(third.encode({"visits": month(1)}), "sources")) == {1}


@pytest.mark.parametrize("scheme", ["kvt", "stream"])
def test_a_group_gets_bins_unless_old_rows_show_it_with_its_columns(scheme):
    def fit(shops, parent=None):
        rows = [
            (id_, shop, price) for shop, prices in shops.items() for id_, price in enumerate(prices)
        ]
        table = events(
            **dict(zip(["id", "product", "price"], zip(*rows, strict=True), strict=True))
        )
        roles = {"numeric": [PRICE], "categorical": ["product"] * (scheme == "kvt")}
        return evtok.fit(spec_of(sales(table, **roles), scheme=scheme), extend=parent)

    def groups(tokenizer):
        if scheme == "kvt":
            return stored(tokenizer)["num_bounds_by"]["price"]
        return {group["text"]: group for group in stored(tokenizer)["groups"]}

    many = [float(price) for price in range(1, 40)]
    old = fit({"large": many, "small": [1.0, 2.0]})
    new = fit({shop: [10 * price for price in many] for shop in ("large", "small", "new")}, old)
    assert list(groups(old)) == ["large"]
    assert "small" in old.vocab()
    assert list(groups(new)) == ["large", "new"]
    assert groups(new)["large"] == groups(old)["large"]


# ---- stream ----


def test_a_class_keeps_its_mode():
    def fit(notes, parent=None):
        table = events(id=[1, 2] * len(notes), note=[note for note in notes for _ in "ab"])
        return evtok.fit(
            spec_of(sales(table, text=["note"]), scheme="stream", text_mode_threshold=3),
            extend=parent,
        )

    few, many = ["a b", "c d"], [f"e {number}" for number in range(9)]
    assert list(fit(many, fit(few)).new_tokens("note")) == many
    assert stored(fit(few, fit(many)))["classes"] == {"note": "bpe"}


def test_a_new_concept_takes_no_spelling_from_bpe():
    old = evtok.fit(spec_for("stream", month(0)))
    table = events(id=[1, 2], product=["a", "a"])
    new = evtok.fit(spec_of(sales(table, categorical=["product"]), scheme="stream"), extend=old)
    assert new.vocab()["a"] == old.vocab()["a"]
    assert list(new.new_tokens()) == ["\\a"]


@pytest.mark.parametrize("public", [False, True])
def test_codes_go_on_backing_off_and_a_public_table_gains_new_ones(public):
    def spec(codes, **links):
        table = pa.table({"code": list(links), "parent_codes": list(links.values())})
        options = {"parents": {"data": table, "public": public}} if links else {}
        return spec_of(
            sales(events(id=[1, 2], x=codes), categorical=["x"]), scheme="stream", **options
        )

    old = evtok.fit(spec(["oak", "elm"], oak="tree", elm="tree"))
    later = spec(["cod", "eel"], oak="wood" if public else "tree", cod="fish", eel="fish")
    new = evtok.fit(later, extend=old)
    assert list(new.new_tokens()) == ["fish"]
    tables = {"sales": events(x=["oak", "cod"])}
    if public:
        assert evtok.fit(spec(["oak", "cod"]), extend=new).new_tokens() == {}
    else:
        tables["parents"] = later["tokenizer"]["parents"]["data"]
        assert "eel" not in new.to_json()
        with pytest.raises(evtok.SpecError, match="backs off by the table"):
            evtok.fit(spec(["cod", "eel"]), extend=old)
    assert new.decode_events(new.encode(tables)["input_ids"])["text"].to_pylist() == [
        "tree",
        "fish",
    ]


def test_gaps_are_fitted_if_the_parent_saw_none():
    def spec(table):
        return spec_of(sales(table, categorical=["product"]), scheme="stream")

    old = evtok.fit(spec(events(id=[1, 2], product=["a", "a"])))
    assert stored(old)["gaps"] == []
    assert (
        stored(evtok.fit(spec(month(0)), extend=old))["gaps"]
        == stored(evtok.fit(spec(month(0))))["gaps"]
    )


# ---- features ----


@pytest.mark.parametrize(
    ("before", "after", "decoded"),
    [
        (["1", "2"], ["2.0", "2.5"], [2, 2.5]),
        (["1.5", "2"], ["3", "4"], [3.0, 4.0]),
        (["1", "2"], ["3", "n/a"], [3, "n/a"]),
        (["A1", "B2"], ["77", "7.50"], ["77", "7.50"]),
    ],
)
def test_a_field_stays_what_it_was_and_no_value_is_lost(tmp_path, before, after, decoded):
    def spec(name, cells):
        (tmp_path / name).write_text(
            "at,x\n" + "".join(f"{at},{x}\n" for at, x in enumerate(cells))
        )
        source = {"name": "log", "path": tmp_path / name, "time": "at", "attributes": ["x"]}
        return spec_of(source, scheme="features")

    old = evtok.fit(spec("old.csv", before))
    new = evtok.fit(spec("new.csv", after), extend=old)
    dataset = evtok.build(spec("new.csv", after), tmp_path / "out", tokenizer=new)
    values = [event["attributes"]["x"] for event in dataset.tokens("chunk-0")["events"]]
    assert [(value, type(value)) for value in values] == [(value, type(value)) for value in decoded]


def test_typed_numbers_in_a_categorical_field_become_categories():
    def spec(cells):
        return spec_of(sales(events(x=cells), attributes=["x"]), scheme="features")

    new = evtok.fit(spec([1.5, 7.25]), extend=evtok.fit(spec(["a", "b"])))
    assert list(new.new_tokens("x")) == ["1.5", "7.25"]
    assert new.new_tokens("float_fields") == {}


# ---- Tokenizers of format 1, and refusals ----


@pytest.mark.parametrize(
    "name", ["kvt", "kvt-arrow", "stream", "stream-compat", "stream-continuous", "features"]
)
def test_a_tokenizer_of_format_1_keeps_its_rules(name, tmp_path):
    golden = shutil.copytree(ROOT / "tests" / "golden", tmp_path / "golden")
    if "splits" not in (text := (golden / f"{name}.yaml").read_text()):
        (golden / f"{name}.yaml").write_text(text + "splits: {train: 1}\n")
    old = evtok.open(golden / name).tokenizer
    new = evtok.fit(golden / f"{name}.yaml", extend=golden / name)
    built = [
        evtok.build(golden / f"{name}.yaml", tmp_path / str(i), tokenizer=each)
        for i, each in enumerate([old, new])
    ]
    assert new.descends_from(old)
    assert new.spec["tokenizer"].items() >= old.spec["tokenizer"].items()
    assert "min_entities" not in new.spec["tokenizer"]
    groups = [[shard["row_groups"] for shard in dataset.manifest["shards"]] for dataset in built]
    assert groups[0] == groups[1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"scheme": "stream"}, "the scheme is 'stream'"),
        ({"tokenizer": {"num_buckets": 5}}, "'num_buckets' is 5"),
        ({"timezone": "Europe/Berlin"}, "set `timezone: UTC`"),
        ({"sources": [sales(month(1), text=["product"])]}, "'product' under 'categorical'"),
        ({"sources": [sales(month(1), categorical=["product"], name="july")]}, "set `name: sales`"),
    ],
)
def test_what_would_change_old_tokens_is_refused(change, words):
    spec = spec_of(sales(month(0), categorical=["product"]))
    with pytest.raises(evtok.SpecError, match=words):
        evtok.fit(spec | change, extend=evtok.fit(spec))


def test_the_day_that_was_fitted_until_never_falls():
    late = evtok.fit(spec_for("kvt", month(1)))
    days = [
        stored(evtok.fit(spec_for("kvt", month(number)), extend=late))["fitted_until"]
        for number in (0, 2)
    ]
    assert days[0] == stored(late)["fitted_until"] < days[1]


def test_the_command_extends_a_file_in_place(project):
    for number in range(2):
        project.write(f"{number}.csv", month(number))
        source = {
            "name": "sales",
            "path": f"{number}.csv",
            "time": "at",
            "categorical": ["product"],
        }
        project.write(f"{number}.yaml", yaml.safe_dump(spec_of(source)))
    project.evtok.run("fit", "0.yaml", "-o", "tokenizer.json")
    old = evtok.Tokenizer.load(project.folder / "tokenizer.json")
    done = project.evtok.run("fit", "1.yaml", "--extend", "tokenizer.json", "-o", "tokenizer.json")
    size = old.sizes["val_ids"]
    assert f"val_ids grew from {size} to {size + 8}" in done.stdout
    assert evtok.Tokenizer.load(project.folder / "tokenizer.json").descends_from(old)
    project.evtok.fails(
        "fit", "1.yaml", "--extend", "gone.json", "-o", "-", status=1, naming=["gone.json"]
    )
