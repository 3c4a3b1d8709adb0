"""`evtok init`, then `build` with no edit, on each whole folder of public data."""

import collections

import pytest

from tests.support.compare import assert_holds
from tests.support.draft import Draft


def fields_of(draft):
    return {field for name in draft.sources for field in draft.roles(name)}


def test_berka(project, shared_data):
    draft = Draft(project, shared_data / "berka")
    assert draft.spec["entity"] == "account_id"
    assert draft.manifest["events"] == 30_200 + 682 + 202
    assert [date[:7] for date in draft.span()] == ["1995-04", "1998-12"]
    assert_holds(draft.roles("account"), {"district_id": "categorical", "date": "milestones"})
    assert not {"status", "trans_id", "loan_id", "account"} & fields_of(draft)

    buckets = collections.Counter()
    for row in draft.dataset.rows():
        pairs = draft.dataset.spell(row["key_ids"], row["val_ids"])
        buckets.update(value for key, value in pairs if key == "loan_amount")
    assert buckets.total() == 682 and len(buckets) > 80 and max(buckets.values()) < 25


@pytest.mark.parametrize("others", [[], ["account.csv"]])
def test_berka_never_gives_a_loans_status_away(project, shared_data, others):
    names = ["loan_train.csv", "trans_test.csv.gz", *others]
    draft = Draft(project, *(shared_data / "berka" / name for name in names))
    assert "status" not in fields_of(draft) and "outcome" in draft.reason("status")


def test_mimic(project, shared_data):
    draft = Draft(project, shared_data / "mimic-iv-demo")
    assert (draft.spec["entity"], draft.manifest["entities"]) == ("subject_id", 100)
    assert "outcome" in draft.reason("dod")
    assert set(draft.roles("admissions_end")) == {"discharge_location", "hospital_expire_flag"}
    assert set(draft.roles("icustays_end")) == {"last_careunit", "los"}
    assert draft.sources["diagnoses_icd"]["time"] == "dischtime"
    assert draft.groups("labevents")["valuenum"] == "itemid"
    assert draft.dataset.account("labevents")["rows_kept"] == 107_727
    ids = {"labevent_id", "hadm_id", "stay_id", "specimen_id", "poe_id", "orderid", "pharmacy_id"}
    assert not ids & fields_of(draft)


def test_mimic_in_fhir(project, shared_data):
    draft = Draft(project, shared_data / "mimic-iv-demo-fhir")
    assert (draft.spec["entity"], draft.manifest["entities"]) == ("subject.reference", 100)
    assert draft.sources["MimicEncounter"]["time"] == "period.start"
    assert draft.dataset.account("MimicPatient")["rows_kept"] == 100
    assert "outcome" in draft.reason("deceasedDateTime")
    assert "personal" in draft.reason("name[0].family")
    vitals = "MimicObservationVitalSignsED"
    assert draft.groups(vitals)["valueQuantity.value"] == "code.coding[0].code"
    assert {"component_8480-6", "component_8462-4"} <= set(draft.roles(vitals))


def test_mimic_in_meds(project, shared_data):
    draft = Draft(project, shared_data / "mimic-iv-demo-meds")
    splits = draft.manifest["splits"]
    assert {name: split["entities"] for name, split in splits.items()} == {
        "train": 80,
        "tuning": 10,
        "held_out": 10,
    }
    assert draft.manifest["sources"][0]["rows_kept"] == 916_166


def test_movielens(project, shared_data):
    draft = Draft(project, shared_data / "movielens-100k")
    assert list(draft.sources) == ["u.data", "u.user"] and draft.counts == (943, 100_000)
    assert (draft.source["time"], draft.roles()["column_2"]) == ("column_4", "categorical")
    assert "identifies" in draft.reason("column_5")  # The zip code.


def test_online_retail(project, shared_data):
    draft = Draft(project, *sorted((shared_data / "online-retail" / "by-day").iterdir()))
    assert draft.roles() == {
        **dict.fromkeys(["StockCode", "Country"], "categorical"),
        **dict.fromkeys(["Quantity", "UnitPrice"], "signed"),
        "Description": "text",
    }
    assert draft.source["path"].endswith("by-day/*.csv.gz")
    assert draft.counts == (4_372, 541_909 - 135_080)
    assert draft.span() == ("2010-12-01", "2011-12-09")
