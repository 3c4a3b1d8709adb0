"""The specs in examples/, on the invented bank and on public data."""

import subprocess
import sys

import duckdb
import numpy as np
import pyarrow.dataset as ds
import pytest

from tests.model import pipeline
from tests.model.kvt_fit import group_cuts
from tests.support.command import ROOT
from tests.support.compare import assert_holds, assert_matches_model
from tests.support.project import Project, read_example

EXAMPLES = ROOT / "examples"


def build_example(project, name, delimiter=","):
    dataset = project.build(spec=EXAMPLES / name)
    assert_matches_model(dataset, pipeline.build(*read_example(EXAMPLES / name, delimiter)))
    project.evtok.run("verify", "out")
    return dataset


def test_the_bank_files_are_what_their_generator_writes(tmp_path):
    subprocess.run([sys.executable, EXAMPLES / "bank" / "generate.py", tmp_path], check=True)
    for name in ("accounts.csv", "payments.csv", "logins.csv"):
        assert (tmp_path / name).read_bytes() == (EXAMPLES / "bank" / name).read_bytes()


def test_bank(project):
    dataset = build_example(project, "bank/spec.yaml")
    assert {path.parent.name for path in dataset.shards()} == {"train", "validation", "test"}


def test_movielens_gives_the_figures_that_fastpragma_publishes(project, shared_data):
    dataset = build_example(project, "movielens.yaml")
    keys, values = dataset.tokenizer["keys"], dataset.tokenizer["values"]
    assert (len(keys), len(values), dataset.manifest["tokens"]) == (10, 1_668, 202_829)
    assert keys[5:] == ["age", "gender", "movie_id", "occupation", "rating"]
    ids = [values.index(value) for value in ("61", "189", "M", "technician")]
    assert ids == [1118, 651, 1545, 1565]

    user = dataset.row(1)  # A man of 24, and a technician.
    assert user["profile_val_ids"] == [1589, 1545, 1565]
    rating_ids = dict(zip(user["val_ids"][0::2], user["val_ids"][1::2], strict=True))
    rated_3_4_5 = [values.index(movie) for movie in ("189", "61", "1")]
    assert [rating_ids[movie] for movie in rated_3_4_5] == [1585, 1612, 1646]


def test_berka_accounts_for_every_row(project, shared_data):
    dataset = build_example(project, "berka.yaml", delimiter=";")
    assert_holds(dataset.manifest, {"entities": 354, "events": 30_200})
    assert_holds(dataset.account("transactions"), {"rows_read": 30_200, "rows_kept": 30_200})
    assert_holds(
        dataset.account("accounts"),
        {"rows_read": 4_500, "rows_kept": 354, "left_out": {"min_events": 4_146}},
    )
    assert ("lifelong", "date") in dataset.profile(25)


def query(folder, sql, **files):
    """Each file is a view whose cells are all text."""
    with duckdb.connect(config={"threads": 1}) as connection:
        for name, path in files.items():
            connection.read_csv(str(folder / path), all_varchar=True).create_view(name)
        return connection.sql(sql).fetchall()


def events_of(dataset, position):
    """The entity, time and fields of each event of one source."""
    for row in dataset.rows():
        tokens, offsets = dataset.spell(row["key_ids"], row["val_ids"]), row["event_offsets"]
        for i, time in enumerate(row["times"]):
            if row["sources"][i] == position:
                yield row["entity_id"], time, dict(tokens[offsets[i] : offsets[i + 1]])


def known(dataset, values):
    vocabulary = set(dataset.categories())
    return [value if value in vocabulary else "[UNK]" for value in values]


@pytest.fixture(scope="module")
def mimic(evtok, tmp_path_factory, shared_data):
    return Project(evtok, tmp_path_factory.mktemp("mimic")).build(spec=EXAMPLES / "mimic.yaml")


def test_mimic_diagnoses_are_timed_at_discharge_and_named_by_version(mimic, shared_data):
    rows = query(
        shared_data / "mimic-iv-demo" / "hosp",
        """select d.subject_id, epoch_us(dischtime::timestamp),
                  'ICD' || icd_version || '/' || icd_code
           from diagnoses d join admissions using (hadm_id)""",
        diagnoses="diagnoses_icd.csv.gz",
        admissions="admissions.csv.gz",
    )
    entities, times, codes = zip(*rows, strict=True)
    training = {row["entity_id"] for row in mimic.rows("train")}
    assert {code for entity, _, code in rows if entity in training} <= set(mimic.categories())

    found = [(entity, time, fields["diagnosis"]) for entity, time, fields in events_of(mimic, 3)]
    assert len(found) == 4_506
    assert sorted(found) == sorted(zip(entities, times, known(mimic, codes), strict=True))
    assert mimic.manifest["entities"] == 100


def test_mimic_labs_are_named_and_binned_for_each_test(mimic, shared_data):
    rows = query(
        shared_data / "mimic-iv-demo" / "hosp",
        """select subject_id, epoch_us(coalesce(storetime, charttime)::timestamp),
                  label || ' in ' || fluid, itemid, valuenum::double
           from labs left join items using (itemid)""",
        labs="labevents.csv.gz",
        items="d_labitems.csv.gz",
    )
    training, samples = {row["entity_id"] for row in mimic.rows("train")}, {}
    for entity, _, _, item, value in rows:
        if entity in training and value:
            samples.setdefault(item, []).append(value)
    cuts = {item: group_cuts(sorted(values), 10) for item, values in samples.items()}
    assert mimic.tokenizer["cuts_by"] == {"valuenum": {i: c for i, c in cuts.items() if c}}
    of_all = list(np.percentile(np.concatenate(list(samples.values())), range(10, 100, 10)))

    def bucket(item, value):
        if not value:
            return "" if value is None else "<bucket_0>"
        own = cuts.get(item) or of_all
        return f"<bucket_{1 + (10 * np.searchsorted(own, value) + 5) // (len(own) + 1)}>"

    names = known(mimic, [row[2] for row in rows])
    expected = [(*row[:2], name, bucket(*row[3:])) for row, name in zip(rows, names, strict=True)]
    found = [(e, t, f["test"], f.get("valuenum", "")) for e, t, f in events_of(mimic, 2)]
    assert len(found) == 107_727
    assert sorted(found) == sorted(expected)


def test_berka_accounts_get_their_owners_district(project, shared_data):
    # With the accounts that have no transactions too: only those have owners from elsewhere.
    text = (EXAMPLES / "berka-owners.yaml").read_text()
    project.write(
        "spec.yaml", text.replace("../../shared/data", str(shared_data)) + "min_events: 0"
    )
    dataset = project.build()
    rows = query(
        shared_data / "berka",
        """select account_id, account.district_id, client.district_id, region
           from account join disp using (account_id) join client using (client_id)
           join district on client.district_id = district.code
           where disp.type = 'OWNER'""",
        **{name: f"{name}.csv" for name in ("account", "disp", "client", "district")},
    )
    assert len(rows) == 4_500
    assert any(branch != home for _, branch, home, _ in rows)
    found = {}
    for row in dataset.rows():
        fields = dict(dataset.spell(row["profile_key_ids"], row["profile_val_ids"]))
        keys = ("branch_district", "owner_district", "owner_region")
        found[row["entity_id"]] = [fields[key] for key in keys]
    assert found == {entity: known(dataset, values) for entity, *values in rows}
    assert not dataset.account("accounts")["cells"]


def test_online_retail_accounts_for_every_row(project, shared_data):
    dataset = project.build(spec=EXAMPLES / "online-retail.yaml")
    project.evtok.run("verify", "out")
    lines = query(
        shared_data / "online-retail",
        """select CustomerID::double::bigint::text, count(*) from lines
           where CustomerID is not null group by all""",
        lines="by-day/*.csv.gz",
    )
    lengths = ds.dataset(dataset.shards()).to_table(["entity_id", "length"]).to_pylist()
    assert {str(row["entity_id"]): row["length"] for row in lengths} == dict(lines)
    assert_holds(dataset.manifest, {"entities": 4_372, "entity_type": "int64"})
    assert_holds(
        dataset.account("invoice_lines"),
        {"rows_read": 541_909, "rows_kept": 406_829, "left_out": {"no_entity": 135_080}},
    )
