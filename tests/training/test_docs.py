"""The manual's examples that need PyTorch, each after those before it on its page."""

import pytest

from tests.support.docs import Session, pages_that_need


def test_there_are_some():
    assert pages_that_need("torch")


@pytest.mark.parametrize("page", pages_that_need("torch"))
def test_a_pages_examples_run(evtok, tmp_path, monkeypatch, port, page):
    # torchrun takes its options' defaults from these.
    monkeypatch.setenv("PET_MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("PET_MASTER_PORT", str(port))
    Session(evtok, tmp_path, has=["torch"]).run_page(page)
