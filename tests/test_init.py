"""`evtok init`: what it guesses, and that each draft builds as it stands."""

import datetime
import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import yaml

import evtok as package
from tests.support.command import ROOT, assert_mentions
from tests.support.compare import assert_holds
from tests.support.draft import Draft, json_lines, lines

START = datetime.datetime(2021, 3, 1, 8)
ROWS = 400


def moments(rows=ROWS, hours=7):
    return [START + datetime.timedelta(hours=hours * row) for row in range(rows)]


def orders():
    draw = random.Random(1)
    words = ["red", "blue", "large", "small", "wooden", "lamp", "chair", "table", "box"]
    makers = {
        "line": lambda row: row + 1,
        "order_no": lambda row: 5000 + row // 4,
        "customerId": lambda row: 100 + row // 4 % 30,
        "channel": lambda row: draw.choice(["web", "shop"]),
        "product_id": lambda row: draw.randrange(40),
        "area": lambda row: draw.choice([4100, 4200, 7300]),
        "branch": lambda row: draw.choice(["007", "012", "130"]),
        "price": lambda row: draw.randrange(100, 9999) / 100,
        "quantity": lambda row: -1 if row == ROWS - 1 else draw.randrange(1, 5),
        "memo": lambda row: " ".join(draw.sample(words, 4)),
        "currency": lambda row: "EUR",
        "spare": lambda row: None,
    }
    columns = {name: [make(row) for row in range(ROWS)] for name, make in makers.items()}
    return pa.table({"placed": moments(), **columns})


def timed(times):
    return lines("user,when,kind", (f"{i % 7},{at},{'ab'[i % 2]}" for i, at in enumerate(times)))


@pytest.mark.both_backends
@pytest.mark.parametrize("name", ["orders.csv.gz", "orders.parquet", "orders.arrow"])
def test_each_column_gets_its_role_or_a_reason(project, name):
    project.write(name, orders())
    draft = Draft(project, name)
    assert (draft.spec["entity"], draft.source["time"]) == ("customerId", "placed")
    assert draft.roles() == {
        **dict.fromkeys(["channel", "product_id", "area", "branch"], "categorical"),
        "price": "numeric",
        "quantity": "signed",
        "memo": "text",
    }
    assert_mentions(
        draft.comments,
        "'line': a row id",
        "'order_no': an id",
        "'currency': it is constant",
        "'spare': it is empty",
        "Unsure: taken for codes",
    )
    assert_holds(draft.manifest, {"entities": 30, "events": ROWS, "entity_type": "int64"})
    assert project.evtok.run("init", name).stdout == draft.text


def test_the_bank_example(project):
    draft = Draft(project, *sorted((ROOT / "examples" / "bank").glob("*.csv")))
    written = yaml.safe_load((ROOT / "examples" / "bank" / "spec.yaml").read_text())
    assert draft.spec["entity"] == written["entity"]
    for source in written["sources"]:
        drafted = draft.sources[source["path"].removesuffix(".csv")]
        assert all(drafted.get(key) == source.get(key) for key in ("time", "profile", "milestones"))


def test_a_folder_is_sorted_into_sources(project):
    for part in range(5):
        project.write(f"in/orders-{part}.csv", orders().slice(80 * part, 80))
    people = (f"{100 + i},{1950 + i}-02-03,{'FM'[i % 2]}" for i in range(30))
    project.write("in/customers.csv", lines("id,born,sex", people))
    project.write("in/products.csv", lines("product_id,label", ["1,a", "2,b"]))
    project.write("in/README", "Some notes.\n")
    project.write("in/empty.csv", "")
    draft = Draft(project, "in")
    profile, events = draft.spec["sources"]
    assert_holds(profile, {"profile": True, "entity": "id", "milestones": ["born"]})
    assert (events["name"], events["path"]) == ("orders", "in/orders-*.csv")
    assert_mentions(draft.warnings, "products.csv", "README")
    assert_holds(draft.manifest, {"entities": 30, "events": ROWS})


def test_struct_fields_and_partitions_are_columns(project):
    for shop in "ab":
        table = orders().select(["customerId", "placed"])
        table = table.append_column("item", pa.array({"cost": i / 7} for i in range(ROWS)))
        project.write(f"t/shop={shop}/0.parquet", table.append_column("tags", [[[1]] * ROWS]))
    draft = Draft(project, "t")
    assert draft.source["path"] == "t"
    assert draft.roles() == {"item.cost": "numeric", "shop": "categorical"}
    assert "Left out 'tags[0]'" in draft.comments


@pytest.mark.parametrize(
    ("pattern", "unsure"),
    [
        ("%Y-%m-%dT%H:%M:%SZ", False),
        ("%d/%m/%Y %H:%M", False),
        ("%m/%d/%Y %I:%M %p", False),
        ("%d-%b-%Y", False),
        ("%Y%m%d", False),
        ("%y%m%d", True),
    ],
)
def test_time_formats(project, pattern, unsure):
    project.write("log.csv", timed(at.strftime(pattern) for at in moments()))
    draft = Draft(project, "log.csv")
    assert draft.span() == (str(START.date()), str(moments()[-1].date()))
    assert ("more than one way" in draft.comments) == unsure


@pytest.mark.parametrize(
    ("times", "span"),
    [
        (["03/04/2020", "03/05/2020"], ("2020-03-04", "2020-03-05")),
        (["03.04.2020", "03.05.2020"], ("2020-04-03", "2020-05-03")),
        (["01/04/2020", "01/05/2020"], ("2020-04-01", "2020-05-01")),
    ],
)
def test_an_open_order_of_day_and_month_is_chosen_and_marked(project, times, span):
    project.write("log.csv", timed(times * 10))
    draft = Draft(project, "log.csv")
    assert "time_format" in draft.source and "more than one way" in draft.comments
    assert draft.span() == span


def test_the_last_row_of_a_long_file_counts(project):
    project.write("log.csv", timed(["03/04/2020"] * 70_000) + "x,13/04/2020,a\n")
    draft = Draft(project, "log.csv")
    assert draft.span() == ("2020-04-03", "2020-04-13")
    assert draft.spec["entity_type"] == "string"
    assert "more than one way" not in draft.comments


def test_events_with_no_field_get_a_stand_in(project):
    project.write("visits.csv", orders().select(["customerId", "placed", "currency"]))
    draft = Draft(project, "visits.csv")
    assert "visits" in draft.dataset.tokenizer["values"]
    assert draft.manifest["events"] == ROWS


def test_odd_names_and_paths_are_quoted(project):
    names = ["null", "no", "1e3", "a: b", "# c", 'd"\\', "e\nf", "g\u2028h", "*é", "[i]", "-", "~"]
    table = orders().select(["customerId", "placed"])
    for name in names:
        table = table.append_column(name, orders()["channel"])
    table = table.append_column("same\nsources: \u2028[", orders()["currency"])
    path = 'a "b" #1: [x].parquet'
    project.write(path, table)
    draft = Draft(project, path)
    assert (draft.source["path"], draft.source["categorical"]) == (path, names)


def test_faults_that_would_stop_a_build_are_allowed_for(project):
    rows = [f"{i % 5},{at},{i}.5" for i, at in enumerate(moments(50))]
    rows += ["1,2021-01-01,NA", "2,soon,1", "N/A,2021-01-01,1", "1,2021-01-01,1,1"]
    project.write("log.csv", lines("user_id,at,amount", rows))
    draft = Draft(project, "log.csv")
    assert_holds(draft.source, {"missing": ["NA"], "on_invalid": "skip", "numeric": ["amount"]})
    assert_mentions(draft.comments, "'N/A' for an id", "too many cells", "cannot be read")
    assert_holds(draft.manifest, {"entities": 5, "events": 51})


def test_an_unclear_decimal_mark_is_chosen_and_marked(project):
    rows = (f"{i % 5}|{at}|{i + 1},250" for i, at in enumerate(moments(50)))
    project.write("log.csv", lines("user_id|at|amount", rows))
    draft = Draft(project, "log.csv")
    assert draft.source["csv"] == {"decimal": "."} and "decimal one" in draft.comments


def test_the_decimal_mark_decides_whether_numbers_are_whole(project):
    rows = (f"{i % 5};{at};{i},5;{i % 3 + 1},250" for i, at in enumerate(moments(50)))
    project.write("log.csv", lines("user_id;at;betrag;gewicht", rows))
    draft = Draft(project, "log.csv")
    assert draft.roles()["gewicht"] == "numeric" and "1.25 to 3.25" in draft.comments


@pytest.mark.parametrize("apart", [False, True])
def test_two_decimal_marks_cost_rows_only_within_one_file(project, apart):
    rows = [f"{i % 5};{at};{i}{'.,'[i >= 45]}5" for i, at in enumerate(moments(50))]
    for i, part in enumerate([rows[:45], rows[45:]] if apart else [rows]):
        project.write(f"in/{i}.csv", lines("user_id;at;amount", part))
    draft = Draft(project, "in")
    assert draft.manifest["events"] == (50 if apart else 45)
    assert ("both decimal marks" in draft.comments) != apart


def test_strings_of_a_typed_file_are_numbers_only_if_plain(project):
    table = orders().select(["customerId", "placed"])
    table = table.append_column("fee", [[f"${i % 3}.50" for i in range(ROWS)]])
    project.write("t.parquet", table.append_column("tax", [[f"{i}.50" for i in range(ROWS)]]))
    assert Draft(project, "t.parquet").roles() == {"fee": "categorical", "tax": "numeric"}


@pytest.mark.parametrize("order", [1, -1])
def test_files_may_spell_their_times_differently(project, order):
    halves = moments()[:200], moments()[200:]
    for i, pattern in enumerate(["%d/%m/%Y %H:%M", "%Y-%m-%d %H:%M"][::order]):
        project.write(f"in/{i}.csv", timed(at.strftime(pattern) for at in halves[i]))
    draft = Draft(project, "in")
    assert not {"on_invalid", "time_format"} & set(draft.source)
    assert draft.manifest["events"] == ROWS
    assert " to ".join(draft.span()) in draft.comments


def test_a_version_number_does_not_date_a_row(project):
    rows = (f"{i % 5},1.{i % 12 + 1}.{10 + i % 3},{at}" for i, at in enumerate(moments(50)))
    project.write("log.csv", lines("user_id,release,seen", rows))
    assert Draft(project, "log.csv").source["time"] == "seen"


def test_another_name_for_the_entity_is_left_out(project):
    emails = [f"user{number}@example.org" for number in orders()["customerId"].to_pylist()]
    project.write("orders.csv", orders().append_column("email", [emails]))
    draft = Draft(project, "orders.csv")
    assert "'email': personal data" in draft.comments


def test_no_two_fields_get_one_key(project):
    table = orders().append_column("quantity_sign", orders()["channel"])
    project.write("orders.csv", table.append_column("lifelong", orders()["channel"]))
    project.write("people.csv", lines("customerId,born", ["100,1950-01-02", "101,1960-01-02"]))
    roles = Draft(project, "orders.csv", "people.csv").roles()
    assert_holds(roles, {"orders_quantity": "signed", "quantity_sign": "categorical"})
    assert "lifelong" not in roles and "orders_lifelong" in roles


def test_a_stand_in_does_not_hide_the_entity(project):
    table = orders().select(["customerId", "placed"])
    project.write("log.csv", table.rename_columns(["source_name", "table_name"]))
    assert Draft(project, "log.csv").manifest["entities"] == 30


def test_a_float_id_that_is_nan_is_no_fault(project):
    ids = [i % 5 or float("nan") for i in range(ROWS)]
    project.write("t.parquet", pa.table({"user_id": ids, "at": moments()}))
    draft = Draft(project, "t.parquet")
    assert "on_invalid" not in draft.source and "will be left out: 80" in draft.comments


def test_a_word_for_no_id_can_repeat_an_entity(project):
    project.write("log.csv", timed(moments(20)))
    project.write("people.csv", lines("user,sex", ["x,F", "2,M", "NA,F", "NA,M"]))
    assert_mentions(Draft(project, "log.csv", "people.csv").warnings, "people.csv", "several rows")


def test_a_profile_with_a_repeat_is_marked(project):
    rows = (f"{i % 9},{1950 + i % 9}-02-03,{'FM'[i % 2]}" for i in range(10))
    project.write("people.csv", lines("user,born,sex", rows))
    assert "meant as the profile" in Draft(project, "people.csv").comments


def test_a_table_of_splits_is_no_profile(project):
    project.write("log.csv", timed(moments(20)))
    project.write("folds.csv", lines("user,split", ["1,train", "2,test"]))
    draft = Draft(project, "log.csv", "folds.csv")
    assert list(draft.sources) == ["log"] and "`splits: {path" in draft.warnings


def test_the_profile_without_a_header_has_as_many_rows_as_there_are_entities(project):
    project.write("log.csv", "".join(f"{i % 20},{i % 3},{1_700_000_000 + i}\n" for i in range(99)))
    project.write("items.csv", "".join(f"{i},{i % 2},a,{1950 + i}-01-02\n" for i in range(50)))
    project.write("users.csv", "".join(f"{i},{'FM'[i % 2]}\n" for i in range(20)))
    draft = Draft(project, "log.csv", "items.csv", "users.csv")
    assert list(draft.sources) == ["log", "users"]


@pytest.mark.parametrize("argument", [".", "./", "*"])
@pytest.mark.parametrize("name", ["{}.csv", "part={}/0.parquet"])
def test_a_draft_beside_its_data_reads_neither_itself_nor_its_dataset(project, argument, name):
    for part in range(5):
        project.write(name.format(part), orders().slice(80 * part, 80))
    assert isinstance(Draft(project, argument).source["path"], str)
    assert project.build("--overwrite").manifest["events"] == ROWS


def test_a_draft_saved_among_its_data(project):
    project.write("data/orders.csv", orders())
    project.evtok.run("init", "data/", "-o", "data/spec.yaml")
    assert project.build(spec="data/spec.yaml").manifest["events"] == ROWS


def test_a_file_without_a_header(project):
    rows = [f"{i % 20}\t{i % 3}.5\t{1_700_000_000 + 999 * i}" for i in range(100)]
    project.write("log.tsv", lines(rows[0], rows[1:]))
    draft = Draft(project, "log.tsv")
    assert (draft.spec["entity"], draft.source["time"]) == ("column_1", "column_3")
    assert_holds(draft.manifest, {"entities": 20, "events": 100})


def test_a_saved_draft_has_paths_from_its_own_folder(project):
    project.write("data/orders.csv", orders())
    project.write("specs/new/a.yaml", "entity: mine")
    arguments = ("init", "data/*.csv", "-o", "specs/new/a.yaml")
    project.evtok.fails(*arguments, status=2, naming=["--overwrite"])
    saved = project.folder / "specs/new/a.yaml"
    assert saved.read_text() == "entity: mine"
    project.evtok.run(*arguments, "--overwrite")
    assert yaml.safe_load(saved.read_text())["sources"][0]["path"] == "../../data/*.csv"
    assert project.build(spec=saved).manifest["events"] == ROWS


@pytest.mark.parametrize(
    ("arguments", "status", "naming"),
    [
        ([], 2, "FILE"),
        (["absent.csv"], 1, "absent.csv"),
        (["empty.csv"], 1, "empty"),
        (["log.jsonl"], 1, "Python literals"),
        (["empty.json"], 1, "empty"),
        (["bare.csv"], 1, "no rows"),
        (["untimed.csv"], 1, "looks like a time"),
        (["log.csv", "--entity", "who"], 2, "'who'"),
        (["log.csv", "--entity", "usr"], 2, "did you mean 'user'"),
        (["log.csv", "--time", "whan"], 2, "did you mean 'when'"),
        (["zoned.csv"], 1, "'when' has no times in a format"),
        (["log.csv", "--time", "kind"], 2, "'kind'"),
        (["log.csv", "--scheme", "flat"], 2, "kvt, stream, features"),
    ],
)
def test_refusals(project, arguments, status, naming):
    project.write("empty.csv", "")
    project.write("log.jsonl", "{'user': 1, 'at': 2}\n" * 3)
    project.write("empty.json", "[]")
    project.write("zoned.csv", timed(f"{at} EST" for at in moments(20)))
    project.write("bare.csv", "user,at\n")
    project.write("untimed.csv", "user,kind\n1,a\n1,b\n")
    project.write("log.csv", timed(moments(20)))
    project.evtok.fails("init", *arguments, status=status, naming=[naming])


def test_python_gives_the_commands_text(project):
    project.write("orders.parquet", orders())
    path, saved = project.folder / "orders.parquet", project.folder / "saved.yaml"
    text = package.init(path, scheme="stream", entity="product_id", time="placed", out=saved)
    assert text == saved.read_text()
    assert text == project.evtok.run("init", path, "--scheme=stream", "--entity=product_id").stdout
    assert len(package.build(saved, project.folder / "out")) == 40
    with pytest.raises(package.SpecError, match="exists"):
        package.init(path, out=saved)
    with pytest.raises(package.MissingFileError):
        package.init(project.folder / "absent.csv")


def log_records():
    payloads = [{"qty": 2.5, "zone": "A"}, {"qty": 0.5, "tags": ["x", "y"]}, {"zone": {"n": 1}}]
    return [
        {
            "type": f"t{row % 3}",
            "ts": at.isoformat(),
            "refs": {"customer_id": f"c-{row % 30}"},
            "attrs": payloads[row % 3],
        }
        for row, at in enumerate(moments())
    ]


@pytest.mark.parametrize("spell", [json_lines, json.dumps])
def test_nested_scalars_of_json_are_dotted_columns(project, spell):
    project.write("log.json", spell(log_records()))
    project.write(
        "people.csv", "customer_id,plan\n" + "".join(f"c-{i},p{i % 2}\n" for i in range(30))
    )
    draft = Draft(project, "log.json", "people.csv")
    assert (draft.spec["entity"], draft.sources["log"]["time"]) == ("refs.customer_id", "ts")
    assert_holds(draft.sources["people"], {"entity": "customer_id", "profile": True})
    assert draft.roles("log") == {
        "type": "categorical",
        "attrs.qty": "numeric",
        "attrs.tags[0]": "categorical",
        "attrs.zone.n": "categorical",
    }
    assert_mentions(draft.comments, "'attrs.zone' (in some records")


def test_the_files_of_a_json_log_need_not_have_the_same_keys(project):
    records = log_records()
    records[-1]["rare"] = "yes"
    project.write("log/day-9.jsonl", json_lines(records[:200]) + '{"type": "cut')
    project.write("log/day-10.jsonl", json_lines(records[200:]))
    project.write("log/about.json", json.dumps({"version": 1, "by": "us"}, indent=2))
    draft = Draft(project, "log")
    assert len(draft.sources) == 1 and "rare" in draft.roles()
    assert draft.source["on_invalid"] == "skip"
    assert draft.manifest["events"] == ROWS


def test_json_keys_without_end_are_cut_short(project):
    maps = [{f"k{row}-{i}": i for i in range(20)} for row in range(ROWS)]
    records = [{"seen": {"by": one}} | rest for one, rest in zip(maps, log_records(), strict=True)]
    project.write("log.jsonl", json_lines(records))
    draft = Draft(project, "log.jsonl")
    assert draft.spec["entity"] == "refs.customer_id"
    assert_mentions(draft.comments, "too many")


def test_text_in_another_encoding(project):
    rows = (f"{i % 5},{at},{['Dvořák', 'Věž'][i % 2]}" for i, at in enumerate(moments(20)))
    project.write("log.csv", lines("user_id,at,shop", rows).encode("windows-1250"))
    project.evtok.fails("init", "log.csv", status=1, naming=["line 2", "encoding"])
    assert Draft(project, "log.csv", "--encoding", "windows-1250").values(0, "shop")[0] == "Dvořák"


def shop_log(shop, header="user_id,at,shop", first=0):
    rows = (f"{first + i % 5},{at},{[shop, 'Kiosk'][i % 2]}" for i, at in enumerate(moments(20)))
    return lines(header, rows)


def encodings(draft):
    return {name: source.get("csv", {}).get("encoding") for name, source in draft.sources.items()}


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16le", "iso-2022-jp"])
def test_an_encoding_is_only_for_files_that_are_not_utf8(project, encoding):
    shop = "パン屋" if encoding == "iso-2022-jp" else "Bäckerei"
    project.write("old.csv", shop_log(shop).encode(encoding))
    project.write("new.csv", shop_log("Café", "user_id,at,Geschäft", 10).encode())
    project.write("plain.csv", shop_log("Bar", "user_id,at,place", 20).encode())
    draft = Draft(project, "old.csv", "new.csv", "plain.csv", "--encoding", encoding)
    assert encodings(draft) == {"old": encoding, "new": None, "plain": None}
    assert draft.values(0, "shop")[0] == shop
    assert draft.values(10, "Geschäft")[0] == "Café"
    assert draft.values(20, "place")[0] == "Bar"


def test_files_with_the_same_columns_part_only_if_their_encodings_clash(project):
    project.write("a.csv", shop_log("Bar").encode())
    project.write("b.csv", shop_log("Bäckerei", first=10).encode("windows-1252"))
    project.write("c.csv", shop_log("Café", first=20).encode("utf-8-sig"))
    project.write("d.csv", shop_log("Bäckerei", first=30).encode())
    draft = Draft(project, "a.csv", "b.csv", "c.csv", "d.csv", "--encoding", "windows-1252")
    assert encodings(draft) == {"a": "windows-1252", "d": None}
    shops = [draft.values(entity, "shop")[0] for entity in (0, 10, 20, 30)]
    assert shops == ["Bar", "Bäckerei", "Café", "Bäckerei"]


@pytest.mark.parametrize("encoding", ["utf-8", "windows-1252"])
def test_an_encoding_is_settled_by_the_whole_file(project, encoding):
    text = shop_log("Bar") + "0,2030-01-01 00:00:00,"
    # In UTF-8, the first accent lies across the end of the first 64 KiB.
    text += " " * (2**16 - 1 - len(text)) + "é\n"
    text += "".join(f"{i % 5},2030-01-02 00:00:{i:02},é\n" for i in range(20))
    project.write("log.csv", text.encode(encoding))
    draft = Draft(project, "log.csv", "--encoding", "windows-1252")
    assert encodings(draft) == {"log": None if encoding == "utf-8" else encoding}
    assert draft.values(0, "shop")[-1] == "é"


def test_an_encoding_reaches_each_list_of_a_json_file(project):
    visits = [{"at": str(at), "shop": ["Café", "Bar"][i % 2]} for i, at in enumerate(moments(6))]
    records = [{"user_id": i, "visits": visits, "orders": visits} for i in range(20)]
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    project.write("log.jsonl", text.encode("windows-1252"))
    draft = Draft(project, "log.jsonl", "--encoding", "windows-1252")
    assert list(encodings(draft).values()) == ["windows-1252"] * 2
    assert {field["value"] for field in draft.history(0)[0]["fields"]} == {"Café"}


# ---- Missing cells ----


def draft_of_columns(project, **columns):
    rows = (
        ";".join([str(i % 5), str(at), *(str(cell(i)) for cell in columns.values())])
        for i, at in enumerate(moments(200))
    )
    project.write("log.csv", lines(";".join(["user_id", "at", *columns]), rows))
    return Draft(project, "log.csv")


def test_null_among_words_is_missing_as_the_comment_says(project):
    draft = draft_of_columns(
        project,
        ward=lambda i: ["NULL", "East", "West"][i % 3],
        country=lambda i: ["NA", "ZA"][i % 2],
    )
    assert draft.source["missing"] == ["NULL"]
    assert_mentions(draft.comments, "or 'NULL' in 67 rows", "or 'NA' (kept as a value) in 100 rows")
    assert set(draft.values(0, "ward")) == {"East", "West"}
    assert set(draft.values(0, "country")) == {"NA", "ZA"}


def ages_with(word):
    return lambda i: word if i % 8 == 0 else 18 + i * 7 % 61


def test_one_recurring_word_among_numbers_marks_missing_ones(project):
    draft = draft_of_columns(
        project, Alter=ages_with("k.A."), Saldo=lambda i: f"{i - 50},5" if i % 3 else "k.A."
    )
    assert draft.source["missing"] == ["k.A."]
    assert draft.roles() == {"Alter": "numeric", "Saldo": "signed"}
    assert_mentions(draft.comments, "'k.A.', in 25 rows, is taken for a missing number")
    assert sum(value.startswith("<bucket_") for value in draft.values(0, "Alter")) == 35


def test_a_marker_stays_a_value_of_other_fields(project):
    draft = draft_of_columns(project, fee=ages_with("free"), plan=lambda i: ["free", "pro"][i % 2])
    assert draft.roles() == {"fee": "numeric", "plan": "categorical"}
    assert set(draft.values(0, "plan")) == {"free", "pro"}


def test_words_that_are_no_markers(project):
    draft = draft_of_columns(
        project,
        Alter=ages_with("90+"),
        result=ages_with("negative"),
        shop_code=ages_with("web"),
        stars=lambda i: i % 4 or "unrated",
    )
    assert "missing" not in draft.source
    assert draft.roles() == dict.fromkeys(["Alter", "result", "shop_code", "stars"], "categorical")


# ---- Times ----


@pytest.mark.parametrize(
    ("header", "pattern"),
    [
        ("DATE,CLOCK", "%d/%m/%Y,%H:%M"),
        ("Year,Month,Day,Time", "%Y,%-m,%-d,%H:%M"),
        ("year,month,day,hour,minute", "%Y,%-m,%-d,%-H,%-M"),
        ("arrival_year,arrival_month,arrival_day_of_month,arrival_time", "%Y,%B,%-d,%I:%M %p"),
        ("sold_date,sold_datetime", "%F,%F %T"),
    ],
)
def test_the_parts_of_a_time_are_joined(project, header, pattern):
    times = [at + datetime.timedelta(minutes=i) for i, at in enumerate(moments(60))]
    rows = (f"{i % 5},{at.strftime(pattern)},{'ab'[i % 2]}" for i, at in enumerate(times))
    project.write("log.csv", lines(f"user_id,{header},kind", rows))
    draft = Draft(project, "log.csv")
    assert draft.roles() == {"kind": "categorical"}
    assert draft.times(0) == [at.isoformat() for at in times[::5]]


def test_a_date_stands_in_where_the_clock_is_missing(project):
    rows = (f"{i % 5},{at:%F},{at if i % 4 else ''},{i % 3}x" for i, at in enumerate(moments(40)))
    project.write("log.csv", lines("user_id,seen_date,seen_datetime,kind", rows))
    draft = Draft(project, "log.csv")
    assert draft.counts == (5, 40) and moments()[5].isoformat() in draft.times(0)


def test_offsets_take_their_unit_from_their_name(project):
    project.write("labs.csv", "stay,offset_minutes,test\ns1,-90,na\ns1,60,k\ns1,1440,na\n")
    project.write("wards.csv", "stay,day,ward\ns1,0,icu\ns1,2,general\n")
    assert Draft(project, "labs.csv", "wards.csv").times("s1") == [
        "1969-12-31T22:30:00",
        "1970-01-01T01:00:00",
        "1970-01-01T23:59:59.999999",  # Whole days are dates.
        "1970-01-02T00:00:00",
        "1970-01-03T23:59:59.999999",
    ]


def test_a_counter_orders_a_table_with_no_time(project):
    rows = (f"{unit},{cycle},{cycle * 1.5}" for unit in range(4) for cycle in range(1, 9))
    project.write("engines.csv", lines("machine_id,cycle,heat", rows))
    assert Draft(project, "engines.csv").source["time"] == "cycle"


def test_a_file_that_runs_newest_first(project):
    days = [(3, "e"), (2, "d"), (2, "c"), (2, "b"), (1, "a")]
    rows = (f"{account},2024-05-0{day},{kind}" for account in "AB" for day, kind in days)
    project.write("statement.csv", lines("account,date,kind", rows))
    assert Draft(project, "statement.csv").values("A", "kind") == list("abcde")


def test_exports_that_overlap(project):
    rows = [f"t{i},{i % 3},{at},{i}.5" for i, at in enumerate(moments(30))]
    project.write("in/march.csv", lines("txn_id,account,at,amount", rows[:20]))
    project.write("in/april.csv", lines("txn_id,account,at,amount", rows[15:]))
    assert Draft(project, "in").counts == (3, 30)


# ---- Entities ----


def test_each_file_is_a_history_if_no_column_says_whose(project):
    for stay in range(3):
        rows = (f"{at},{70 + i % 4}" for i, at in enumerate(moments(10 + stay)))
        project.write(f"stays/p00{stay}.csv", lines("at,bpm", rows))
    draft = Draft(project, "stays")
    assert draft.counts == (3, 33) and len(draft.history("p002")) == 12


def test_a_bank_statement_is_one_history(project):
    rows = (f"{at:%F},R{i},Shop {i % 4},-{i}.50" for i, at in enumerate(moments(30)))
    project.write("statement.csv", lines("Date,Reference,Payee,Amount", rows))
    draft = Draft(project, "statement.csv")
    assert draft.counts == (1, 30)
    assert draft.roles() == {"Payee": "categorical", "Amount": "signed"}


def test_aligned_columns_without_a_header(project):
    rows = (f" {i // 3:05} 19980{i % 3 + 1}1{i // 3} {i % 11:2} {i * 9.5:8.2f}" for i in range(12))
    project.write("purchases.txt", "".join(f"{row}\n" for row in rows))
    draft = Draft(project, "purchases.txt")
    assert draft.counts == (4, 12) and draft.span() == ("1998-01-10", "1998-03-13")


def test_lines_look_up_their_customer_and_time_in_their_order(project):
    heads = (f"o{i},c{i % 5},{at},{'ab'[i % 2]}" for i, at in enumerate(moments(30)))
    project.write("orders.csv", lines("order_id,customer_id,placed_at,channel", heads))
    items = (f"o{i // 2},{i % 7},{i}.5" for i in range(60))
    project.write("lines.csv", lines("order_id,product_id,price", items))
    draft = Draft(project, "orders.csv", "lines.csv")
    assert draft.counts == (5, 90) and draft.times("c0")[:3] == [START.isoformat()] * 3


# ---- Numbers ----


def test_codes_and_amounts_are_told_apart_without_names(project):
    draw = random.Random(2)
    popularity = [draw.paretovariate(1) for _ in range(200)]
    columns = {
        "user": [i % 50 for i in range(8000)],
        "at": moments(8000),
        "a": draw.choices(range(1, 201), popularity, k=8000),
        "b": [int(draw.gauss(120, 15)) for _ in range(8000)],
        "c": [draw.choice([5411, 5812, 5541]) + draw.randrange(9) for _ in range(8000)],
        "d": [50 * draw.randrange(20, 200) for _ in range(8000)],
    }
    project.write("log.csv", pa.table(columns))
    roles = Draft(project, "log.csv").roles()
    assert roles == {"a": "categorical", "b": "numeric", "c": "categorical", "d": "numeric"}


def test_a_measurement_is_binned_by_its_test(project):
    tests = [("sodium", "mmol/L", 140), ("potassium", "mmol/L", 4), ("weight", "kg", 80)]
    rows = (
        f"{i % 7},{at},{tests[i % 3][1]},{tests[i % 3][0]},{tests[i % 3][2] + i / 50}"
        for i, at in enumerate(moments(60))
    )
    project.write("labs.csv", lines("patient_id,at,unit,test,value", rows))
    assert Draft(project, "labs.csv").groups() == {"value": "test"}


@pytest.mark.parametrize(("scale", "key"), [(1, "amount"), (500, "loans_amount")])
def test_a_name_is_shared_only_on_one_scale(project, scale, key):
    for name, rows, factor in [("payments", 200, 1), ("loans", 60, scale)]:
        cells = (f"{i % 9},{at},{(i % 20 + 1.5) * factor}" for i, at in enumerate(moments(rows)))
        project.write(f"{name}.csv", lines(f"account_id,{name}_at,amount", cells))
    draft = Draft(project, "payments.csv", "loans.csv")
    assert (list(draft.roles("payments")), list(draft.roles("loans"))) == (["amount"], [key])


def test_sparse_columns_give_no_token_where_they_are_empty(project):
    rows = (
        f"{i % 4},{at},{',' * (i % 3)}{i}.5{',' * (2 - i % 3)}" for i, at in enumerate(moments(30))
    )
    project.write("vitals.csv", lines("patient_id,at,pulse,sodium,glucose", rows))
    assert Draft(project, "vitals.csv").manifest["tokens"] == 30


# ---- Large inputs ----


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_a_large_input_is_sampled_from_start_to_end(project, name):
    rows = np.arange(1_200_000)
    days = pa.array(["2020-01-01", "2024-01-01"]).take(rows // 1_100_000)
    table = pa.table({"user_id": rows % 1000, "day": days})
    if name.endswith(".csv"):
        pyarrow.csv.write_csv(table, project.folder / name)
    else:
        pq.write_table(table, project.folder / name, row_group_size=100_000)
    done = project.evtok.run("init", name)
    assert_mentions(done.stdout, "a sample of", "2020-01-01 to 2024-01-01")
    assert_mentions(done.stderr, name, "a sample of")
    assert "entity_type" not in yaml.safe_load(done.stdout)
