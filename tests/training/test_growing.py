"""A model outlives the extension of its tokenizer."""

import pytest
import torch

import evtok
from evtok.torch import BatchDataset
from examples.training import masked, next_token
from tests.updating.months import month, sales, spec_of

ROLES = {"categorical": ["product"], "numeric": ["price"], "text": ["till"]}


def grown(model, larger):
    """`larger`, with the weights of `model` in the first rows of each table."""
    with torch.no_grad():
        for old, new in zip(model.parameters(), larger.parameters(), strict=True):
            new[: len(old)] = old
    return larger


def masked_logits(model, batch):
    return model.value_head(model(batch)[0])


def next_logits(model, batch):
    return model(batch["input_ids"], batch["position_ids"], batch["segment_ids"])


MODELS = {
    "kvt": (
        lambda sizes: masked.Model(sizes["key_ids"], sizes["val_ids"]),
        masked.Model.masked_loss,
        masked_logits,
    ),
    "stream": (
        lambda sizes: next_token.Model(sizes["input_ids"]),
        next_token.summed_loss,
        next_logits,
    ),
}


@pytest.mark.parametrize("scheme", MODELS)
def test_logits_are_equal_after_the_tables_have_grown(tmp_path, scheme):
    make, loss, logits = MODELS[scheme]
    torch.manual_seed(0)
    june, july = (spec_of(sales(month(number), **ROLES), scheme=scheme) for number in range(2))
    old = evtok.build(june, tmp_path / "old")
    model = make(old.tokenizer.sizes)
    optimizer = torch.optim.AdamW(model.parameters())
    for batch in BatchDataset(old, "train", batch_size=8, max_length=next_token.LENGTH):
        optimizer.zero_grad()
        loss(model, batch).backward()
        optimizer.step()

    tokenizer = evtok.fit(july, extend=old.tokenizer)
    assert len(tokenizer.new_tokens()) == 10
    larger = grown(model, make(tokenizer.sizes))
    again = evtok.build(june, tmp_path / "again", tokenizer=tokenizer)
    options = {
        "batch_size": 8,
        "max_length": next_token.LENGTH,
        "shuffle": False,
        "targets": None,
    }
    pairs = zip(
        BatchDataset(old, "train", **options), BatchDataset(again, "train", **options), strict=True
    )
    for before, after in pairs:
        wanted = logits(model, before)
        torch.testing.assert_close(logits(larger, after)[..., : wanted.shape[-1]], wanted)

    new = evtok.build(july, tmp_path / "new", tokenizer=tokenizer)
    batch = next(iter(BatchDataset(new, "train", batch_size=8, max_length=next_token.LENGTH)))
    assert loss(larger, batch).isfinite()
    with pytest.raises(IndexError):
        loss(model, batch)
