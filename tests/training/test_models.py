"""Scoring a model, and the examples that train one."""

import numpy as np
import pytest
import torch

from evtok.dbtoken.metrics import bits_per_row
from evtok.torch import BatchDataset
from examples.training import masked, next_token
from tests.batches.data import build, day, random_events, random_people, spec_of


class Uniform(torch.nn.Module):
    def __init__(self, size):
        super().__init__()
        self.size = size

    def forward(self, ids):
        return torch.zeros(*ids.shape, self.size), None


def test_bits_per_row_takes_stream_batches(tmp_path):
    spec = spec_of("stream", random_events(0), random_people(0))
    spec["tokenizer"]["num_type"] = "discrete"
    dataset = build(tmp_path / "out", spec)
    model = Uniform(dataset.tokenizer.sizes["input_ids"])
    sequences = [torch.tensor([dataset.history(id)["input_ids"][0].as_py()]) for id in range(60)]
    expected = bits_per_row(
        model, dataset.tokenizer, [(ids[:, :-1], ids[:, 1:]) for ids in sequences]
    )
    for options in [
        {"batch_size": 7},
        {"max_tokens": 2000},
        {"window": "sliding", "max_events": 4},
    ]:
        assert bits_per_row(model, dataset.tokenizer, dataset.batches(**options)) == pytest.approx(
            expected
        )
    assert expected["bpr_raw"] == pytest.approx(expected["tokens_per_row"] * np.log2(model.size))


def test_the_next_token_example_beats_a_unigram_model(tmp_path, capsys):
    loss, unigram = next_token.main(str(tmp_path / "out"))
    assert loss < 0.6 * unigram
    assert "2024-01-01 00:00" in capsys.readouterr().out


def test_the_masked_example_beats_a_unigram_model_at_both_tasks(tmp_path):
    assert all(loss < 0.7 * unigram for loss, unigram in masked.main(str(tmp_path / "out")))


def test_a_filler_adds_to_a_summed_loss_only_if_it_is_given_a_target(ten):
    model = masked.Model(ten.tokenizer.sizes["key_ids"], ten.tokenizer.sizes["val_ids"])
    share = {"rank": 999, "world_size": 1000}
    (plain,), (given,) = BatchDataset(ten, **share), BatchDataset(ten, filler_target=True, **share)
    assert (model.masked_loss(plain), plain["n_targets"], given["n_targets"]) == (0, 0, 0)
    assert given["event_labels"][given["mlm_mask"]].tolist() == [0]
    (real,), (same,) = BatchDataset(ten), BatchDataset(ten, filler_target=True)
    assert torch.equal(real["event_labels"], same["event_labels"])


@pytest.mark.parametrize("days", [[-1, 2000], [-1, -1]], ids=["one", "all"])
def test_the_masked_example_takes_samples_with_no_event(ten, days):
    torch.manual_seed(0)
    labels = {"entity_id": [1, 2], "prediction_time": list(map(day, days)), "label": [0, 1]}
    model = masked.Model(ten.tokenizer.sizes["key_ids"], ten.tokenizer.sizes["val_ids"])
    # The second rank gets only a filler.
    batches, fillers = (
        BatchDataset(ten, max_tokens=2048, labels=labels, targets="masked", rank=rank, world_size=2)
        for rank in range(2)
    )
    (batch,) = batches
    assert (len(batch["uids"]), len(batch["event_user"].unique())) == (2, days.count(2000))
    for loss in (model.masked_loss, model.label_loss):
        for train in (batches, fillers):
            masked.fit(model, loss, train, BatchDataset(ten, labels=labels), epochs=1)
        assert loss(batch).isfinite()
    assert all(weights.isfinite().all() for weights in model.parameters())
