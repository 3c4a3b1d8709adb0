"""Batches in PyTorch: its DataLoader, torch.distributed, fastpragma's model, and the examples."""

import itertools
import json
import math
import operator
import socket

import numpy as np
import pytest
import torch
from fastpragma import dataloader
from fastpragma.model import PRAGMAModel

import evtok
import evtok.torch
from evtok.dbtoken.metrics import bits_per_row
from examples.training import masked, next_token
from tests.batches.data import build, random_events, random_people, spec_of

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


@pytest.fixture(scope="module")
def ten(tmp_path_factory):
    return build(
        tmp_path_factory.mktemp("ten") / "out",
        spec_of("kvt", random_events(0, 10), random_people(0, 10)),
    )


def ids_of(batches):
    return [batch["entity_ids"].tolist() for batch in batches]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_four_workers_give_each_entity_once(ten, start):
    batches = evtok.torch.BatchDataset(ten, batch_size=1)
    loader = torch.utils.data.DataLoader(
        batches,
        batch_size=None,
        num_workers=4,
        multiprocessing_context=start,
        persistent_workers=True,
    )
    for epoch in range(2):
        batches.set_epoch(epoch)
        found = ids_of(loader)
        assert sorted(found) == [[id] for id in range(10)]
        assert found == ids_of(ten.batches(batch_size=1, epoch=epoch))


@pytest.mark.parametrize("stop", [3, 5, 7])
@pytest.mark.parametrize(("before", "after"), [(0, 2), (3, 0), (2, 3)])
def test_a_resume_may_have_other_workers(ten, stop, before, after):
    def loader(workers):
        return evtok.torch.DataLoader(
            evtok.torch.BatchDataset(ten, batch_size=2), num_workers=workers
        )

    def epochs(source, first):
        return itertools.chain.from_iterable(source for _ in range(first, 2))

    first, second = loader(before), loader(after)
    found = ids_of(itertools.islice(epochs(first, 0), stop))
    second.load_state_dict(state := first.state_dict())
    assert found + ids_of(epochs(second, state["epoch"])) == ids_of(
        epochs(ten.batches(batch_size=2), 0)
    )


def test_with_torchs_own_loader_the_state_comes_from_a_batch(ten):
    batches = evtok.torch.BatchDataset(ten, batch_size=2)
    steps = iter(torch.utils.data.DataLoader(batches, batch_size=None, num_workers=2))
    batch = next(steps)
    with pytest.raises(evtok.SpecError, match="read ahead"):
        batches.state_dict()
    resumed = ten.batches(batch_size=2)
    resumed.load_state_dict(batches.state_dict(batch))
    assert ids_of(resumed) == ids_of(steps)


@pytest.mark.parametrize("workers", [0, 2])
def test_a_collate_function_may_return_anything(ten, workers):
    batches = evtok.torch.BatchDataset(ten, batch_size=2)
    loader = evtok.torch.DataLoader(
        batches, num_workers=workers, collate_fn=operator.itemgetter("uids")
    )
    found = list(itertools.islice(loader, 2))
    assert loader.state_dict()["cursor"] == 2
    assert [*found, *loader] == ids_of(ten.batches(batch_size=2))
    assert loader.state_dict()["epoch"] == batches.epoch == 1
    assert batches.counts()["samples"] == 10


@pytest.mark.parametrize("workers", [0, 2])
def test_a_state_that_is_loaded_within_a_loop_holds(ten, workers):
    batches = evtok.torch.BatchDataset(ten, batch_size=2)
    loader = evtok.torch.DataLoader(batches, num_workers=workers)
    state, steps = loader.state_dict(), iter(loader)
    next(steps)
    loader.load_state_dict(state)
    with pytest.raises(RuntimeError, match="were moved"):
        next(steps)
    assert loader.state_dict() == state


def test_a_loader_says_where_its_arguments_belong(ten):
    with pytest.raises(TypeError, match="BatchDataset"):
        evtok.torch.DataLoader(ten.batches())
    with pytest.raises(evtok.SpecError, match="to the BatchDataset"):
        evtok.torch.DataLoader(evtok.torch.BatchDataset(ten), batch_size=4)


@pytest.mark.parametrize(
    ("options", "share"),
    [({}, (3, 4)), ({"world_size": 4}, (3, 4)), ({"world_size": 1}, (0, 1)), ({"rank": 1}, (1, 4))],
)
def test_the_rank_is_that_of_torch_distributed(ten, monkeypatch, options, share):
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: 3)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 4)
    batches = evtok.torch.BatchDataset(ten, **options)._batches
    assert (batches.rank, batches.world_size) == share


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


def test_two_processes_finish_an_odd_number_of_batches(ten, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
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
