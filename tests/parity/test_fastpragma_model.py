"""fastpragma's model trains on the batches, which equal those of its loader."""

import json
import math

import pytest
import torch
from fastpragma import dataloader
from fastpragma.model import PRAGMAModel

import evtok.fastpragma
import evtok.torch
from tests.batches.data import build, random_events, random_people, spec_of
from tests.fastpragma.helpers import LATE, events, profile, shard_files
from tests.training.conftest import port, ten

__all__ = ["port", "ten"]  # Fixtures.


def pragma(dataset):
    torch.manual_seed(0)
    sizes = dataset.tokenizer.sizes
    return PRAGMAModel(
        sizes["key_ids"], sizes["val_ids"], d_model=16, n_heads=2, event_layers=1, hist_layers=1
    )


def train_rank(rank, port, dataset, folder):
    torch.distributed.init_process_group("gloo", f"tcp://127.0.0.1:{port}", rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(pragma(dataset), find_unused_parameters=True)
    optimizer, seen = torch.optim.SGD(model.parameters(), 0.1), []
    for batch in evtok.torch.DataLoader(evtok.torch.BatchDataset(dataset, batch_size=2)):
        result = model(batch)
        loss = torch.nn.functional.cross_entropy(
            result["logits"], result["labels"], reduction="sum"
        )
        optimizer.zero_grad()
        (loss / max(batch["n_targets"], 1)).backward()
        optimizer.step()
        seen.append([batch["uids"], loss.item()])
    total = sum(weights.sum().item() for weights in model.parameters())
    (folder / str(rank)).write_text(json.dumps([seen, total]))
    torch.distributed.destroy_process_group()


def test_two_processes_finish_an_odd_number_of_batches(ten, tmp_path, port):
    torch.multiprocessing.spawn(train_rank, (port, ten, tmp_path), nprocs=2)
    (first, total), (second, other) = (json.loads((tmp_path / rank).read_text()) for rank in "01")
    assert (len(first), len(second), second[-1]) == (3, 3, [[], 0])
    assert sorted(id for ids, _ in first + second for id in ids) == list(range(10))
    assert math.isfinite(total)
    assert total == other


def test_fastpragmas_model_takes_a_training_step(ten):
    model = pragma(ten).eval()
    (batch,) = evtok.torch.BatchDataset(ten, max_tokens=12_000, max_event_tokens=24)
    optimizer, before = torch.optim.Adam(model.parameters(), 1e-2), model(batch)["loss"]
    before.backward()
    optimizer.step()
    assert model(batch)["loss"] < before


def losses_of_training(model, batches):
    optimizer, losses = torch.optim.Adam(model.parameters(), 1e-2), []
    for batch in batches:
        loss = model(batch)["loss"]
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert all(weights.isfinite().all() for weights in model.parameters())
    return losses


SHAPES = [
    {"batch_size": 3},
    {"batch_size": 1, "max_events": 1},
    {"max_tokens": 256},
    {"max_tokens": 512, "batch_size": 2},
    *({"buckets": kind, "batch_size": 4} for kind in ("power", "two_bit")),
    *({"buckets": kind, "max_tokens": 256} for kind in ("power", "two_bit")),
]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_shape_and_its_filler_give_a_finite_loss(ten, shape):
    (filler,) = evtok.torch.BatchDataset(
        ten, filler_target=True, rank=999, world_size=1000, **shape
    )
    batches = [*evtok.torch.BatchDataset(ten, **shape), filler]
    assert all(map(math.isfinite, losses_of_training(pragma(ten), batches)))


def test_a_filler_teaches_the_model_nothing_by_default(ten):
    model = pragma(ten)
    (filler,) = evtok.torch.BatchDataset(ten, rank=999, world_size=1000)
    model(filler)["loss"].backward()
    gradients = [weights.grad for weights in model.parameters() if weights.grad is not None]
    assert gradients
    assert not any(gradient.any() for gradient in gradients)


def test_the_padding_of_a_bucket_changes_no_samples_embedding(ten):
    model = pragma(ten).eval()

    def embeddings(**shape):
        found = {}
        for batch in evtok.torch.BatchDataset(ten, targets=None, **shape):
            found.update(zip(batch["uids"], model(batch)["h_usr"], strict=False))
        return found

    torch.testing.assert_close(embeddings(buckets="power", batch_size=2), embeddings(batch_size=1))


def test_the_model_learns_from_the_drop_ins_shards_through_its_own_loader(tmp_path):
    ids = list(range(40))
    people = profile(uid=ids, cats={"plan": ["a", "b"] * 20})
    visits = events(uid=ids * 10, ts=list(range(400)), cats={"kind": ["x", "y"] * 200})
    dataset = evtok.fastpragma.PRAGMADataset(people, [visits], "uid", tmp_path)
    _, n_keys, n_vals = dataset.write_kv(LATE, 2)
    torch.manual_seed(0)
    model = PRAGMAModel(n_keys, n_vals, d_model=16, n_heads=2, event_layers=1, hist_layers=1)
    loader = dataloader.pragma_dl(
        shard_files(tmp_path), max_tokens=110, tok=dataset.tokenizer, mask=True
    )
    losses = losses_of_training(model, [batch for _ in range(4) for batch in loader])
    assert math.isfinite(sum(losses))
    assert losses[-1] < losses[0]


def test_batches_equal_those_of_fastpragmas_loader(tmp_path):
    # Its loader takes a milestone with no distance for a field, so none is after the last event.
    people = [person | {"moved": None} for person in random_people(0)]
    dataset = build(
        tmp_path / "out", spec_of("kvt", random_events(0), people, layout="long", shards=1)
    )
    (theirs,) = dataloader.PRAGMADataLoader(dataset.files(), max_tokens=10**6)
    order = {uid: place for place, uid in enumerate(theirs["uids"])}
    assert set(dataloader.batch_fields) <= set(next(iter(dataset.batches())))
    for ours in evtok.torch.BatchDataset(dataset, batch_size=1, targets=None):
        place = order.pop(ours["uids"][0])
        events = theirs["event_user"] == place
        tokens = torch.repeat_interleave(events, theirs["event_offsets"].diff())
        assert all(
            (ours[name].dtype, ours[name].ndim) == (theirs[name].dtype, theirs[name].ndim)
            for name in theirs
            if name != "uids"
        )
        for name in ("profile", "lifelong", "lifelong_time"):
            assert torch.equal(
                ours[name][0],
                theirs[name][place][theirs[f"{name.removesuffix('_time')}_mask"][place]],
            )
        assert all(torch.equal(ours[name], theirs[name][events]) for name in ("event_time", "cal"))
        if ours["event_offsets"].diff().max() <= dataloader.max_event_toks:
            assert torch.equal(ours["event_tokens"], theirs["event_tokens"][tokens])
    assert not order
