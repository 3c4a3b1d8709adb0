"""DataLoader(device=...). The CUDA cases skip without a device, unless EVTOK_TEST_GPU is set.

`make test-gpu` runs this file on a bare machine, so it uses no YAML, and no fixture or helper of
another file.
"""

import collections
import dataclasses
import itertools
import operator
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import evtok
from evtok.torch import BatchDataset, DataLoader

EXAMPLES = Path(__file__).parents[2] / "examples"
PAYMENTS = {"path": EXAMPLES / "bank" / "payments.csv", "time": "booked_at", "numeric": "amount"}
BANK = {"entity": "account_id", "sources": [PAYMENTS | {"categorical": "merchant"}]}
WORLDS = {"path": EXAMPLES / "shop" / "worlds", "run": "file", "time": "timestamp", "type": "type"}
SPECS = {
    "kvt": BANK,
    "stream": BANK | {"scheme": "stream"},
    "features": {"scheme": "features", "sources": [WORLDS | {"attributes": "attrs"}]},
}

needs_cuda = pytest.mark.skipif(
    not (torch.cuda.is_available() or os.environ.get("EVTOK_TEST_GPU")), reason="no CUDA device"
)
CUDA = pytest.param("cuda", marks=needs_cuda)
pytestmark = pytest.mark.filterwarnings(
    "ignore:This DataLoader will create", "ignore::evtok.EvtokWarning"
)


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("device")
    return {name: evtok.build(spec, folder / name) for name, spec in SPECS.items()}


@pytest.fixture
def bank(datasets):
    return datasets["kvt"]


def tensors_of(batch):
    return [value for value in batch.values() if isinstance(value, torch.Tensor)]


def uids_of(batches):
    return [batch["uids"] for batch in batches]


@pytest.mark.parametrize("device", ["cpu", "meta", CUDA])
@pytest.mark.parametrize(
    ("scheme", "options", "workers"),
    [
        ("kvt", {"batch_size": 5}, 0),
        ("kvt", {"max_tokens": 512, "buckets": "power"}, 2),
        ("kvt", {"batch_size": 1000, "rank": 1, "world_size": 2}, 0),  # Only a filler.
        ("stream", {"max_tokens": 512}, 0),
        ("stream", {"max_tokens": 512, "format": "hf"}, 0),
        ("features", {"batch_size": 8}, 0),
    ],
)
def test_the_device_gets_the_hosts_batches(datasets, device, scheme, options, workers):
    batches = BatchDataset(datasets[scheme], **options)
    found = list(DataLoader(batches, device=device, num_workers=workers))
    expected = list(DataLoader(BatchDataset(datasets[scheme], **options)))
    assert len(found) == len(expected) > 0
    for batch, plain in zip(found, expected, strict=True):
        assert list(batch) == list(plain)
        for name, value in plain.items():
            if not isinstance(value, torch.Tensor):
                assert batch[name] == value
                continue
            moved = batch[name]
            assert (moved.device.type, moved.dtype, moved.shape) == (
                device,
                value.dtype,
                value.shape,
            )
            assert moved.is_contiguous()
            if device != "meta":
                torch.testing.assert_close(moved.cpu(), value, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_each_batch_has_one_aligned_buffer_of_its_own(bank, device):
    batches = list(DataLoader(BatchDataset(bank, batch_size=5), device=device))
    buffers = [{t.untyped_storage().data_ptr() for t in tensors_of(batch)} for batch in batches]
    assert [len(each) for each in buffers] == [1] * len(batches)
    assert len(set.union(*buffers)) == len(batches) > 2
    assert {t.storage_offset() * t.element_size() % 256 for t in tensors_of(batches[0])} == {0}


def test_a_batch_crosses_in_one_copy_and_one_step_early(bank):
    copies = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            if function is torch.Tensor.to:
                copies.append(keywords)
            return function(*arguments, **keywords or {})

    loader = DataLoader(BatchDataset(bank, batch_size=5), device="meta")
    with Watch():
        copied_by_step = [len(copies) for _ in loader]
    assert copied_by_step == [*range(2, len(loader) + 1), len(loader)]
    assert copies == [{"non_blocking": True}] * len(loader)


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_changing_one_tensor_in_place_leaves_the_others_to_autograd(bank, device):
    batch = next(iter(DataLoader(BatchDataset(bank, batch_size=5), device=device)))
    weight = torch.ones((), device=device, requires_grad=True)
    loss = (weight * batch["event_time"]).sum()
    batch["event_labels"].fill_(-100)
    loss.backward()
    torch.testing.assert_close(weight.grad, batch["event_time"].sum())


@pytest.mark.parametrize("device", ["meta", CUDA])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_resume_skips_no_batch_that_was_fetched_ahead(bank, device, workers):
    def loader():
        return DataLoader(BatchDataset(bank, batch_size=8), device=device, num_workers=workers)

    first = loader()
    epochs = [uids_of(bank.batches(batch_size=8, epoch=epoch)) for epoch in range(2)]
    states = [first.state_dict() for _ in first]
    assert len(states) == len(epochs[0]) > 2
    for taken, state in enumerate(states, 1):
        second = loader()
        second.load_state_dict(state)
        assert uids_of(second) == (epochs[0][taken:] or epochs[1])


def test_a_subclass_that_yields_resumes_too(bank):
    class Marked(BatchDataset):
        def __iter__(self):
            for batch in super().__iter__():
                yield batch | {"mark": torch.ones(1)}

    loader = DataLoader(Marked(bank, batch_size=8), device="meta")
    cursors = [loader.state_dict()["cursor"] for batch in loader if batch["mark"].is_meta]
    assert cursors == [*range(1, len(loader)), 0]


def test_a_failure_in_the_batch_ahead_loses_none(bank):
    def fail_third(batch, calls=itertools.count(1)):  # noqa: B008
        return batch if next(calls) != 3 else 1 / 0

    loader = DataLoader(BatchDataset(bank, batch_size=8), device="meta", collate_fn=fail_third)
    taken = []
    with pytest.raises(ZeroDivisionError):
        taken.extend(loader)
    loader.load_state_dict(loader.state_dict())
    assert uids_of([*taken, *loader]) == uids_of(bank.batches(batch_size=8))


Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass(frozen=True)
class Record:
    tensor: torch.Tensor
    name: str


@pytest.mark.parametrize("device", ["cpu", "meta", CUDA])
def test_a_collate_function_may_return_any_nest(bank, device):
    grid = torch.arange(6).reshape(2, 3)
    packed = torch.nn.utils.rnn.pack_sequence([torch.ones(2), torch.ones(1)])
    dense = [grid.T, grid[:, 1], grid[:1].expand(4, 3), grid.bfloat16(), grid[0, 1], grid[:0]]
    nest = Pair({"dense": dense, "packed": packed}, (Record(grid, "a"), grid, None))
    loader = DataLoader(BatchDataset(bank), device=device, collate_fn=lambda _: nest)
    left, (record, same, nothing) = batch = next(iter(loader))
    assert (type(batch), record.name, nothing) == (Pair, "a", None)
    assert record.tensor is same
    assert left["packed"].batch_sizes.is_cpu  # Its own `to` knows that these stay.
    moved = [*left["dense"], same, left["packed"].data]
    for found, expected in zip(moved, [*dense, grid, packed.data], strict=True):
        torch.testing.assert_close(found, expected.to(device))
    assert nest.right[0].tensor is grid


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_sparse_tensors_and_gradients_move_by_themselves(bank, device):
    sparse, weight = torch.eye(3).to_sparse(), torch.ones(2, requires_grad=True)
    loader = DataLoader(BatchDataset(bank), device=device, collate_fn=lambda _: [sparse, weight])
    found, scaled = next(iter(loader))
    torch.testing.assert_close(found, sparse.to(device))
    scaled.sum().backward()
    assert weight.grad.tolist() == [1, 1]


def test_a_batch_may_have_no_tensor(bank):
    batches = BatchDataset(bank, batch_size=8)
    loader = DataLoader(batches, device="meta", collate_fn=operator.itemgetter("uids"))
    assert list(loader) == uids_of(bank.batches(batch_size=8))


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "xla", "hpu", "mps:99", 99])
def test_a_missing_device_is_refused_at_once(bank, device):
    with pytest.raises(evtok.SpecError, match=f"`device` {device!r}: .{{10,300}}$"):
        DataLoader(BatchDataset(bank), device=device)


def test_the_dataset_says_where_the_device_belongs(bank):
    with pytest.raises(TypeError, match=r"DataLoader\(batches, device="):
        BatchDataset(bank, device="cpu")


def keep_busy():
    """Queue some 50 ms of work on the current stream."""
    torch.cuda._sleep(100_000_000)


@needs_cuda
@pytest.mark.parametrize("slow", ["the step", "the copy"])
def test_no_buffer_is_read_or_reused_too_early(bank, slow):
    """The host runs ahead of the slow stream, and drops each batch before the device reads it."""
    from evtok._transfer import _copy_stream

    def numbered(_, numbers=itertools.count()):  # noqa: B008
        if slow == "the copy":
            with torch.cuda.stream(_copy_stream(torch.cuda.current_device())):
                keep_busy()
        return torch.full((1 << 16,), next(numbers))

    sums = []
    for batch in DataLoader(BatchDataset(bank, batch_size=2), device="cuda", collate_fn=numbered):
        if slow == "the step":
            keep_busy()
        sums.append(batch.sum())
    assert torch.stack(sums).tolist() == [number << 16 for number in range(len(sums))]


@needs_cuda
def test_the_loop_does_not_wait_for_the_device(bank):
    loader = DataLoader(BatchDataset(bank, batch_size=2), device="cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert all(batch["event_tokens"].is_cuda for batch in loader)
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it needs two GPUs")
def test_a_loop_on_another_gpu_starts_nothing_on_the_first(tmp_path):
    program = """
import sys, torch, evtok.torch
batches = evtok.torch.BatchDataset(evtok.build(*sys.argv[1:]), batch_size=5)
list(evtok.torch.DataLoader(batches, device="cuda:1"))
print(*map(torch._C._cuda_hasPrimaryContext, (0, 1)))
"""
    words = [sys.executable, "-c", program, EXAMPLES / SPECS["kvt"], tmp_path / "out"]
    assert subprocess.check_output(words, text=True).split() == ["False", "True"]
