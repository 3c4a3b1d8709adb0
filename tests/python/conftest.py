import pytest
import yaml
from pyarrow import csv

import evtok
from tests.support.command import ROOT

BANK = ROOT / "examples" / "bank"


@pytest.fixture(scope="session")
def bank_dataset(tmp_path_factory):
    return evtok.build(BANK / "spec.yaml", tmp_path_factory.mktemp("bank") / "out")


@pytest.fixture(scope="session")
def bank_tables():
    options = csv.ConvertOptions(strings_can_be_null=True)
    names = ["accounts", "payments", "logins"]
    return {name: csv.read_csv(BANK / f"{name}.csv", convert_options=options) for name in names}


@pytest.fixture
def bank_spec(bank_tables):
    """The bank's spec as a dict, with each table passed through a function."""

    def make(convert=lambda table: table):
        spec = yaml.safe_load((BANK / "spec.yaml").read_text())
        for source in spec["sources"]:
            del source["path"]
            source["data"] = convert(bank_tables[source["name"]])
        return spec

    return make
