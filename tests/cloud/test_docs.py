"""The manual's examples that name a bucket, against the emulators."""

import pytest

from tests.cloud.conftest import NUMBERS
from tests.cloud.servers import Bucket
from tests.support.command import ROOT
from tests.support.docs import BUCKET, S3_ENDPOINT, Session, pages_that_need, read_blocks


def test_there_are_some():
    assert pages_that_need("buckets")


@pytest.mark.parametrize("page", pages_that_need("buckets"))
def test_a_pages_examples_run(evtok, tmp_path, stores, page):
    """Each bucket that it names is a new one. `lake` has the bank example's files under `bank/`."""
    session = Session(evtok, tmp_path, has=["buckets"])
    session.placeholders[S3_ENDPOINT] = stores["s3"].endpoint
    for scheme, name in {
        found for each in read_blocks(page) for found in BUCKET.findall(each.code)
    }:
        bucket = Bucket(stores[scheme], f"{name}-{next(NUMBERS)}")
        session.placeholders[f"{scheme}://{name}/"] = bucket.uri("")
        if name == "lake":
            bucket.upload(ROOT / "examples" / "bank", "bank")
    session.run_page(page)
