"""The manual's examples that need Spark or Dask, each after those before it on its page."""

import pytest

from tests.support.command import ROOT
from tests.support.docs import Session, pages_that_need


def test_there_are_some():
    assert pages_that_need("cluster")


@pytest.mark.parametrize("page", pages_that_need("cluster"))
def test_a_pages_examples_run(evtok, tmp_path, spark, page):
    """A page's `getOrCreate()` gives this session, which has the bank's table `payments`."""
    payments = ROOT / "examples" / "bank" / "payments.csv"
    spark.read.csv(str(payments), header=True, inferSchema=True).createOrReplaceTempView("payments")
    Session(evtok, tmp_path, has=["cluster"]).run_page(page)
