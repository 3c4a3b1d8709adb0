"""The specs in examples/, on the invented bank and on public data."""

import subprocess
import sys

from tests.model import pipeline
from tests.support.command import ROOT
from tests.support.compare import assert_holds, assert_matches_model
from tests.support.project import read_example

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


def test_online_retail_accounts_for_every_row(project, shared_data):
    dataset = build_example(project, "online-retail.yaml")
    assert_holds(dataset.manifest, {"entities": 4_372, "entity_type": "int64"})
    assert_holds(
        dataset.account("invoice_lines"),
        {"rows_read": 541_909, "rows_kept": 406_829, "left_out": {"no_entity": 135_080}},
    )
