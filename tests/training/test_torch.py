"""Batches in PyTorch: its DataLoader, loops, states and ranks."""

import copy
import itertools
import operator

import pytest
import torch

import evtok
import evtok.torch

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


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
    steps = iter(loader)
    found = list(itertools.islice(steps, 2))
    assert loader.state_dict()["cursor"] == 2
    assert [*found, *steps] == ids_of(ten.batches(batch_size=2))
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


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_rank_may_come_after_the_dataset(ten, monkeypatch, start):
    batches = evtok.torch.BatchDataset(ten, batch_size=2)
    loader = torch.utils.data.DataLoader(
        batches, batch_size=None, num_workers=1, multiprocessing_context=start
    )
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "get_rank", lambda: 1)
    monkeypatch.setattr(torch.distributed, "get_world_size", lambda: 2)
    expected = ids_of(ten.batches(batch_size=2, rank=1, world_size=2))
    assert (ids_of(loader), len(loader)) == (expected, 3)


def torchs_own(batches, **options):
    return torch.utils.data.DataLoader(batches, batch_size=None, **options)


PERSISTENT = {"num_workers": 2, "persistent_workers": True}
# These keep their dataset's place.
KEEPERS = {
    "bare": lambda batches: batches,
    "torch": torchs_own,
    "evtok": evtok.torch.DataLoader,
    "evtok-workers": lambda batches: evtok.torch.DataLoader(batches, num_workers=2),
    "evtok-persistent": lambda batches: evtok.torch.DataLoader(batches, **PERSISTENT),
}
LOADERS = KEEPERS | {
    "torch-workers": lambda batches: torchs_own(batches, num_workers=2),
    "torch-persistent": lambda batches: torchs_own(batches, **PERSISTENT),
}


def epoch_of(dataset, epoch):
    return ids_of(dataset.batches(batch_size=1, epoch=epoch))


@pytest.mark.parametrize("kind", LOADERS)
def test_a_peek_eats_no_batch(ten, kind):
    loader = LOADERS[kind](evtok.torch.BatchDataset(ten, batch_size=1))
    for n_steps in range(3):
        assert ids_of(itertools.islice(loader, n_steps)) == epoch_of(ten, 0)[:n_steps]
    assert ids_of(loader) == epoch_of(ten, 0)


@pytest.mark.parametrize("kind", KEEPERS)
def test_loops_that_are_left_early_do_not_repeat_their_batches(ten, kind):
    batches = evtok.torch.BatchDataset(ten, batch_size=1)
    loader = KEEPERS[kind](batches)
    for epoch in range(2):
        assert ids_of(itertools.islice(loader, 4)) == epoch_of(ten, epoch)[:4]
    batches.set_epoch(1)
    assert ids_of(loader) == epoch_of(ten, 1)


@pytest.mark.parametrize("kind", LOADERS)
def test_a_state_holds_for_one_loop(ten, kind):
    before = ten.batches(batch_size=1, epoch=3)
    list(itertools.islice(before, 4))
    batches = evtok.torch.BatchDataset(ten, batch_size=1)
    loader = LOADERS[kind](batches)
    batches.load_state_dict(before.state_dict())
    batches.set_epoch(3)
    assert ids_of(loader) == epoch_of(ten, 3)[4:]
    assert ids_of(loader) == epoch_of(ten, 4 if kind in KEEPERS else 3)
    batches.set_epoch(3)
    assert ids_of(loader) == epoch_of(ten, 3)


@pytest.mark.parametrize("kind", KEEPERS)
def test_a_length_that_is_asked_once_holds_for_every_epoch(ten, kind):
    options = {"max_tokens": 150, "window": "random", "shuffle_groups": 3}
    loader = KEEPERS[kind](evtok.torch.BatchDataset(ten, **options))
    length = len(loader)
    for epoch in range(6):
        found = ids_of(itertools.islice(loader, length))
        assert found == ids_of(ten.batches(**options, epoch=epoch))
        assert (len(found), sorted(itertools.chain(*found))) == (length, list(range(10)))


@pytest.mark.parametrize("kind", LOADERS)
def test_unshuffled_passes_have_the_same_masks(ten, kind):
    loader = LOADERS[kind](evtok.torch.BatchDataset(ten, max_tokens=300, shuffle=False))
    first, second = (torch.cat([batch["event_labels"] for batch in loader]) for _ in range(2))
    assert torch.equal(first, second)
    assert (first >= 0).any()


def test_a_copy_still_reaches_its_persistent_workers(ten):
    batches = copy.deepcopy(evtok.torch.BatchDataset(ten, batch_size=1))
    loader = evtok.torch.DataLoader(batches, **PERSISTENT)
    assert [ids_of(loader), ids_of(loader)] == [epoch_of(ten, 0), epoch_of(ten, 1)]


def test_workers_go_on_after_the_ranks_have_changed_twice(ten):
    state, seen = ten.batches(batch_size=1).state_dict(), []
    for world_size, n_steps in [(3, 1), (2, 1), (1, None)]:
        for rank in range(world_size):
            batches = evtok.torch.BatchDataset(ten, batch_size=1, rank=rank, world_size=world_size)
            loader = evtok.torch.DataLoader(batches, num_workers=2 * (world_size == 1))
            loader.load_state_dict(state)
            seen += ids_of(itertools.islice(loader, n_steps))
        state = loader.state_dict()
    assert sorted(seen) == [[id] for id in range(10)]


def test_a_mix_with_crops_and_dropout_reaches_workers(ten):
    mix, options = evtok.mix([(ten, 3), (ten, 1)]), {"crops": 2, "event_dropout": 0.5}
    batches = evtok.torch.BatchDataset(mix, batch_size=4, **options)
    found = list(evtok.torch.DataLoader(batches, num_workers=2))
    assert [batch["event_tokens"].tolist() for batch in found] == [
        batch["event_tokens"].tolist() for batch in mix.batches(batch_size=4, **options)
    ]
    assert torch.cat([batch["dataset_index"] for batch in found]).bincount().tolist() == [30, 10]
