"""The loader states that the first release saved still load, and no sample is missed."""

import json

import pytest

import evtok
from tests.batches.data import frozen
from tests.support.command import ROOT

GOLDEN = ROOT / "tests" / "golden"
CASES = json.loads((GOLDEN / "states.json").read_text())

pytestmark = pytest.mark.filterwarnings("error::evtok.EvtokWarning")


def batches_of(case, **more):
    return evtok.open(GOLDEN / case["dataset"]).batches(**case["options"], **more)


@pytest.mark.parametrize("case", CASES)
def test_a_state_between_epochs_starts_the_next(case):
    batches = batches_of(case)
    batches.load_state_dict(case["between"])
    assert batches.epoch == 1
    assert list(map(frozen, batches)) == list(map(frozen, batches_of(case, epoch=1)))


@pytest.mark.parametrize("case", CASES)
def test_a_state_within_an_epoch_starts_that_epoch_again(case):
    batches = batches_of(case)
    with pytest.warns(evtok.EvtokWarning, match="epoch 1 starts again"):
        batches.load_state_dict(case["within"])
    assert list(map(frozen, batches)) == list(map(frozen, batches_of(case, epoch=1)))


@pytest.mark.parametrize("case", CASES)
def test_a_state_of_other_options_is_still_refused(case):
    with pytest.raises(evtok.SpecError, match="`seed` was 0"):
        batches_of(case, seed=1).load_state_dict(case["between"])
    with pytest.raises(evtok.SpecError, match="of other batches"):
        batches_of(case, event_dropout=0.5).load_state_dict(case["between"])
