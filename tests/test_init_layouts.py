"""`evtok init` on made-up data in the usual layouts, nested ones too, and for each scheme."""

import datetime
import json
import uuid

import pyarrow as pa
import pytest

from tests.support.command import ROOT
from tests.support.compare import assert_holds
from tests.support.draft import Draft, json_lines, lines

START = datetime.datetime(2024, 3, 1, 8, 5)


def at(hours):
    return START + datetime.timedelta(hours=hours)


def iso(hours):
    return at(hours).isoformat() + "Z"


def unix(hours):
    return int(at(hours).replace(tzinfo=datetime.UTC).timestamp())


def guid(number):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))


def write_records(project, name, records):
    is_json = name.endswith(".jsonl")
    project.write(name, json_lines(records) if is_json else pa.Table.from_pylist(records))


# ---- Health records ----


def write_omop(project):
    tables = {
        "person": (
            "person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth,birth_datetime,"
            "location_id,person_source_value",
            (
                f"{i},{8507 + i % 2 * 25},{1950 + i},{i % 12 + 1},{i % 28 + 1},,{i},{guid(i)}"
                for i in range(30)
            ),
        ),
        "visit_occurrence": (
            "visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_start_datetime,"
            "visit_end_date,visit_end_datetime,discharged_to_concept_id",
            (
                f"{i},{i % 30},{9201 + i % 7 % 3},{at(i * 9):%F},{at(i * 9)},"
                f"{at(i * 9 + 50):%F},{at(i * 9 + 50)},{8536 + i % 4}"
                for i in range(60)
            ),
        ),
        "measurement": (
            "measurement_id,person_id,measurement_concept_id,measurement_date,measurement_datetime,"
            "value_as_number,unit_concept_id,visit_occurrence_id",
            (
                f"{i},{i % 30},{3004249 + i % 7},{at(i):%F},{at(i) if i % 9 else ''},"
                f"{10 ** (i % 7) + i / 500},{8876 + i % 7 % 2},{i % 60}"
                for i in range(300)
            ),
        ),
        "death": (
            "person_id,death_date,cause_concept_id",
            (f"{i},{at(2000 + 30 * i):%F},{4329847 + i % 2}" for i in range(5)),
        ),
    }
    for name, (header, rows) in tables.items():
        project.write(f"cdm/{name}.csv", lines(header, rows))


def test_omop(project):
    write_omop(project)
    draft = Draft(project, "cdm")
    assert draft.spec["entity"] == "person_id" and draft.counts == (30, 60 + 60 + 300 + 5)
    assert draft.roles("person") == {"gender_concept_id": "categorical", "born": "milestones"}
    assert draft.roles("visit_occurrence") == {"visit_concept_id": "categorical"}
    assert draft.sources["visit_occurrence_end"]["time"] == "visit_end_datetime"
    assert draft.groups("measurement") == {"value_as_number": "measurement_concept_id"}
    assert draft.history(0)[-1]["source"] == "death"


def test_omop_as_a_stream(project):
    write_omop(project)
    draft = Draft(project, "cdm", "--scheme", "stream")
    assert draft.manifest["scheme"] == "stream"
    assert draft.sources["person"]["birth"] == ["born"]
    assert "<|age_" in project.evtok.run("show", "out", 3).stdout


def coded(code):
    return {"coding": [{"system": "http://loinc.org", "code": code}]}


def resources(person):
    subject = {"reference": f"urn:uuid:{guid(person)}"}
    yield {
        "resourceType": "Patient",
        "id": guid(person),
        "name": [{"family": "Varnholt", "given": ["Ivo"]}],
        "gender": ["female", "male"][person % 2],
        "birthDate": f"{1950 + person}-02-03",
    }
    for i in range(3):
        pressures = [("8480-6", 120 + person + i), ("8462-4", 70 + person + i)][:: 1 - i % 2 * 2]
        yield {
            "resourceType": "Observation",
            "id": guid((person, i)),
            "subject": subject,
            "code": coded("85354-9"),
            "effectiveDateTime": iso(24 * i + person),
            "component": [
                {"code": coded(code), "valueQuantity": {"value": value, "unit": "mm[Hg]"}}
                for code, value in pressures
            ],
        }
    yield {
        "resourceType": "Immunization",
        "id": guid((person, "shot")),
        "patient": subject,
        "vaccineCode": coded(str(140 + person % 2)),
        "occurrenceDateTime": iso(100 + person),
    }


def test_fhir_in_a_file_for_each_kind_of_resource(project):
    everything = [resource for person in range(25) for resource in resources(person)]
    for kind in ("Patient", "Observation", "Immunization"):
        chosen = [resource for resource in everything if resource["resourceType"] == kind]
        project.write(f"fhir/{kind}.ndjson", json_lines(chosen))
    draft = Draft(project, "fhir")
    assert draft.counts == (25, 100)
    assert draft.roles("Patient") == {"gender": "categorical", "birthDate": "milestones"}
    assert draft.roles("Observation") == {
        "component_8480-6": "numeric",
        "component_8462-4": "numeric",
    }
    assert draft.dataset.account("Patient")["rows_kept"] == 25


def test_fhir_bundles(project):
    for person in range(25):
        entries = [{"resource": resource} for resource in resources(person)]
        bundle = {"resourceType": "Bundle", "type": "collection", "entry": entries}
        project.write(f"fhir/{guid(person)}.json", json.dumps(bundle, indent=1))
    draft = Draft(project, "fhir")
    assert draft.counts == (25, 100)
    assert not any("name" in field for field in draft.roles())


@pytest.mark.parametrize("scheme", [None, "kvt", "features"])
def test_a_meds_folder(project, scheme):
    for shard, people in [("train", range(6)), ("held_out", range(6, 8))]:
        facts = [(None, "SEX//F", None), (at(-400_000), "MEDS_BIRTH", None)]
        facts += [(at(i), f"LAB//{i % 2}", i + 0.5) for i in range(4)]
        rows = [
            {"subject_id": person, "time": time, "code": code, "numeric_value": number}
            | ({"hadm_id": 7} if shard == "train" else {})
            for person in people
            for time, code, number in facts
        ]
        write_records(project, f"meds/data/{shard}/0.parquet", rows)
    splits = {"subject_id": range(8), "split": ["train"] * 6 + ["held_out"] * 2}
    project.write("meds/metadata/subject_splits.parquet", pa.table(splits))
    project.write("meds/metadata/codes.parquet", pa.table({"code": ["a"], "description": ["b"]}))
    draft = Draft(project, "meds", *(["--scheme", scheme] if scheme else []))
    assert draft.source["format"] == "meds" and not draft.warnings
    assert draft.manifest["scheme"] == (scheme or "stream")
    assert draft.manifest["entities"] == 8
    assert list(draft.manifest["splits"]) in (["train", "held_out"], ["held_out", "train"])


# ---- Process mining ----


@pytest.mark.parametrize(
    "header",
    [
        "case:concept:name,concept:name,time:timestamp,org:resource,case:outcome",
        "Case ID,Activity,Complete Timestamp,Resource,Final Status",
    ],
)
def test_an_event_log(project, header):
    steps = ["Register request", "Check the ticket", "Decide on it", "Pay compensation"]
    rows = (
        f"c{case},{step},{iso(case + 5 * i)},User_{(case + i) % 3},{'ab'[case % 2]}"
        for case in range(12)
        for i, step in enumerate(steps)
    )
    project.write("log.csv", lines(header, rows))
    draft = Draft(project, "log.csv")
    _, activity, _, resource, _ = header.split(",")
    assert draft.roles() == {activity: "categorical", resource: "categorical"}
    assert draft.values("c3", activity) == steps


def test_ocel(project):
    def event(number, kind, *orders):
        return {
            "id": f"e{number}",
            "type": kind,
            "time": iso(number),
            "attributes": [{"name": "price", "value": f"{number}.5"}] if kind == "pay" else [],
            "relationships": [{"objectId": order, "qualifier": "order"} for order in orders],
        }

    events = [("place", "o1"), ("place", "o2"), ("pay", "o1"), ("ship", "o1", "o2"), ("pay", "o2")]
    attributes = [{"name": "weight", "time": iso(0), "value": 2}]
    log = {
        "objectTypes": [{"name": "order", "attributes": [{"name": "weight", "type": "float"}]}],
        "objects": [
            {"id": name, "type": "order", "attributes": attributes} for name in ("o1", "o2")
        ],
        "events": [event(number, *parts) for number, parts in enumerate(events)],
    }
    project.write("log.json", json.dumps(log, indent=1))
    draft = Draft(project, "log.json")
    assert draft.values("o2", "events.type") == ["place", "ship", "pay"]
    assert draft.roles() == {"events.type": "categorical", "price": "numeric"}


# ---- Recommendation and web analytics ----


def test_recbole(project):
    tables = {
        "inter": (
            "user_id:token\titem_id:token\trating:float\ttimestamp:float",
            (f"{i % 10}\t{7000 + 37 * (i % 13)}\t{i % 7 % 5 + 1}\t{unix(i)}" for i in range(60)),
        ),
        "user": ("user_id:token\tage:token", (f"{i}\t{18 + i % 3}" for i in range(10))),
        "item": ("item_id:token\tprice:float", (f"{7000 + 37 * i}\t{i}" for i in range(13))),
    }
    for suffix, (header, rows) in tables.items():
        project.write(f"shop/shop.{suffix}", lines(header, rows))
    draft = Draft(project, "shop")
    assert draft.roles("shop.inter") == {"item_id:token": "categorical", "rating:float": "numeric"}
    assert draft.roles("shop.user") == {"age:token": "numeric"}
    assert draft.counts == (10, 60)


@pytest.mark.both_backends
@pytest.mark.parametrize("name", ["events.jsonl", "events.parquet"])
def test_an_export_of_web_analytics(project, name):
    def parameter(key, text=None, number=None):
        return {"key": key, "value": {"string_value": text, "int_value": number}}

    records = [
        {
            "event_date": f"{at(i):%Y%m%d}",
            "event_timestamp": unix(i) * 10**6,
            "event_previous_timestamp": unix(i - 8) * 10**6,
            "event_name": ["page_view", "scroll", "purchase"][i % 3],
            "event_params": [
                parameter("page", text=f"/p{i % 5}"),
                parameter("ga_session_id", number=1_700_000_000 + i % 16),
                parameter("engagement_time_msec", number=100 + 13 * i),
            ][:: 1 - i % 2 * 2],
            "user_id": None if i % 8 > 2 else f"u{i % 8}",
            "user_pseudo_id": f"15023{i % 8}1.170929000{i % 8}",
            "user_first_touch_timestamp": unix(-9 - i % 8) * 10**6,
            "user_ltv": {"revenue": i % 8 * 1.5},
            "device": {"category": ["mobile", "desktop"][i % 2]},
        }
        for i in range(80)
    ]
    write_records(project, name, records)
    draft = Draft(project, name)
    assert (draft.spec["entity"], draft.source["time"]) == ("user_pseudo_id", "event_timestamp")
    assert draft.roles() == {
        **dict.fromkeys(["event_name", "device.category", "page"], "categorical"),
        "engagement_time_msec": "numeric",
    }
    assert draft.values("1502311.1709290001", "page")[:3] == ["/p1", "/p4", "/p2"]


def test_properties_as_json_in_a_cell(project):
    rows = (
        f"a{i % 6},{f'u{i % 6}' if i % 3 else ''},{iso(i)},{iso(i + 0.01)},"
        f'"{{""page"": ""p{i % 5}"", ""cart"": {{""total"": {i}.5}}}}"'
        for i in range(60)
    )
    project.write(
        "tracks.csv", lines("anonymous_id,user_id,timestamp,received_at,properties", rows)
    )
    draft = Draft(project, "tracks.csv")
    assert (draft.spec["entity"], draft.source["time"]) == ("anonymous_id", "timestamp")
    assert draft.roles() == {"properties.page": "categorical", "properties.cart.total": "numeric"}


def test_the_actor_is_the_entity_and_not_a_user_within_some_payloads(project):
    records = [
        {
            "id": str(880_000 + i),
            "type": "PushEvent" if i % 3 else "IssuesEvent",
            "actor": {"id": 71 + i // 4, "login": f"dev-{i // 4}"},
            "payload": {} if i % 3 else {"issue": {"user": {"id": 71 + i % 4}}},
            "created_at": iso(i),
        }
        for i in range(24)
    ]
    write_records(project, "activity.jsonl", records)
    draft = Draft(project, "activity.jsonl")
    assert (draft.spec["entity"], draft.counts) == ("actor.id", (6, 24))
    assert draft.roles() == {"type": "categorical"}


# ---- Lists ----


@pytest.mark.both_backends
@pytest.mark.parametrize("name", ["sessions.jsonl", "sessions.parquet"])
def test_a_list_of_events(project, name):
    records = [
        {
            "session": session,
            "events": [
                {"aid": 501 + i % 3, "ts": unix(session + i) * 1000, "type": "ab"[i % 2]}
                for i in range(session % 4)
            ],
        }
        for session in range(1, 9)
    ]
    write_records(project, name, records)
    draft = Draft(project, name)
    assert (draft.spec["entity"], draft.source["explode"]) == ("session", "events")
    assert draft.counts == (6, 12) and "on_invalid" not in draft.source
    assert draft.roles() == {"events.aid": "categorical", "events.type": "categorical"}


@pytest.mark.parametrize("name", ["histories.jsonl", "histories.parquet"])
def test_parallel_lists(project, name):
    records = [
        {
            "user_id": f"u{user}",
            "items": [7, 8, 9][: 2 + user % 2],
            "times": [unix(user + i) for i in range(2 + user % 2)],
            "tags": ["new"],
        }
        for user in range(6)
    ]
    write_records(project, name, records)
    draft = Draft(project, name)
    assert draft.source["explode"] == ["items", "times"]
    assert draft.values("u1", "items") == ["7", "8", "9"]


def test_each_list_of_events_in_a_record_is_a_source(project):
    records = [
        {
            "patient_id": person,
            "visits": [{"date": iso(person + i), "ward": "ab"[i]} for i in range(2)],
            "labs": [{"taken_at": iso(person + i), "test": "xyz"[i]} for i in range(3)],
        }
        for person in range(6)
    ]
    write_records(project, "charts.jsonl", records)
    assert Draft(project, "charts.jsonl").counts == (6, 30)


def test_the_lines_of_an_order(project):
    records = [
        {"customer_id": i % 4, "at": iso(i), "items": [{"sku": "a"}, {"sku": "b"}][: 1 + i % 2]}
        for i in range(12)
    ]
    write_records(project, "orders.jsonl", records)
    assert Draft(project, "orders.jsonl").counts == (4, 18)


# ---- Other schemes ----


def test_a_long_table_as_a_stream_keeps_its_words(project):
    values = ["NEG" if i % 7 == 0 else 60 + i % 2 * 200 + i for i in range(120)]
    rows = (f"{i % 5},{iso(i)},{'ab'[i % 2]},{value}" for i, value in enumerate(values))
    project.write("labs.csv", lines("patient_id,at,test,value", rows))
    draft = Draft(project, "labs.csv", "--scheme", "stream")
    assert draft.source["long"] == {"text": "test", "value": "value"}


def iban(number):
    return f"DE{10 + number}50050201{1234567890 + 7919 * number}"


@pytest.mark.parametrize("accounts", [1, 6])
def test_a_statement_belongs_to_its_own_account(project, accounts):
    rows = (f"{iban(i % accounts)};{iso(i)};{iban(20 + i % 7)};{i - 50},25" for i in range(120))
    project.write("umsatz.csv", lines("Auftragskonto;Buchungstag;Kontonummer/IBAN;Betrag", rows))
    draft = Draft(project, "umsatz.csv")
    assert draft.spec["entity"] == "Auftragskonto" and draft.counts == (accounts, 120)
    assert draft.roles() == {"Betrag": "signed"}


def test_a_counterparty_is_not_the_entity(project):
    rows = (f"{iso(i)},{iban(i % 7)},{i - 50}.25" for i in range(120))
    project.write("statement.csv", lines("Date,Counterparty account,Amount", rows))
    assert Draft(project, "statement.csv").counts == (1, 120)


def test_nor_is_the_kind_of_booking(project):
    rows = (f"{'DEBIT' if i % 3 else 'CREDIT'},{iso(i)},{i - 50}.25" for i in range(120))
    project.write("activity.csv", lines("Details,Posting Date,Amount", rows))
    draft = Draft(project, "activity.csv")
    assert draft.counts == (1, 120) and draft.roles()["Details"] == "categorical"


def test_a_file_that_runs_oldest_first_is_not_reversed_with_the_others(project):
    for name, hours in {"a": [0, 0, 1, 2], "b": range(90, 10, -1)}.items():
        rows = (f"1,{iso(hour)},{'xy'[i % 2]}" for i, hour in enumerate(hours))
        project.write(f"months/{name}.csv", lines("user_id,at,kind", rows))
    assert Draft(project, "months").values(1, "kind")[:2] == ["x", "y"]


def test_a_state_that_names_the_end_is_dated_there(project):
    states = ["COMPLETED", "COMPLETED", "REVERTED"]
    rows = (f"{i % 5},{iso(i)},{iso(i + 9)},{'ab'[i % 2]},{states[i % 3]}" for i in range(120))
    project.write("cards.csv", lines("user_id,Started Date,Completed Date,Type,State", rows))
    draft = Draft(project, "cards.csv")
    assert draft.roles("cards") == {"Type": "categorical"}
    assert draft.roles("cards_end") == {"State": "categorical"}


def test_an_age_that_is_declared_a_token_is_no_id(project):
    users = (f"{i}\t{18 + i}" for i in range(30))
    project.write("ml.user", lines("user_id:token\tage:token", users))
    ratings = (f"{i % 30}\t{i % 7}\t{unix(i)}" for i in range(120))
    project.write("ml.inter", lines("user_id:token\titem_id:token\ttimestamp:float", ratings))
    assert Draft(project, "ml.user", "ml.inter").roles("ml.user") == {"age:token": "numeric"}


def test_worlds_as_features(project):
    draft = Draft(project, ROOT / "examples" / "shop" / "worlds", "--scheme", "features")
    assert_holds(
        draft.source,
        {
            "run": "file",
            "time": "timestamp",
            "type": "type",
            "seq": "seq",
            "cause": "causation_seq",
        },
    )
    assert set(draft.spec["views"].values()) >= {"refs.customer_id", "refs.order_id"}


def test_tables_as_features(project):
    write_omop(project)
    draft = Draft(project, "cdm", "--scheme", "features")
    assert draft.spec["views"] == {"by_person": "person_id"}
    assert draft.counts == (30, 425) and "no profile" in draft.warnings
    assert "visit_occurrence_id" in draft.sources["measurement"]["references"]
