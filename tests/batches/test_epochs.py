"""Sharing an epoch out, resuming it, and faults."""

import itertools
import json
import pickle
import random
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import evtok
from tests.batches.data import (
    SCHEMES,
    build,
    frozen,
    random_events,
    random_people,
    samples_of,
    spec_of,
)

SHAPES = [
    {"batch_size": 4},
    {"max_tokens": 200},
    {"max_tokens": 300, "batch_size": 2},
    {"buckets": "two_bit", "batch_size": 3},
]


def random_case(dataset_of, seed):
    draw = random.Random(seed)
    windows = draw.choice(
        [{}, {"window": "sliding", "max_events": 7}, {"window": "random", "max_events": 3}]
    )
    options = (
        SHAPES[seed % 4]
        | windows
        | {"seed": seed, "shuffle_groups": draw.choice([1, 2, 9]), "shuffle": seed % 5 > 0}
    )
    return dataset_of(SCHEMES[seed % 3], "parquet" if seed % 7 == 0 else "arrow"), options, draw


def real(batches):
    return [frozen(batch) for batch in batches if not batch["filler"]]


def steps_of_rank(batches, n_workers):
    """As a DataLoader takes them from its workers."""
    workers = [batches._read(batches._position, worker, n_workers) for worker in range(n_workers)]
    return [step[0] for turn in itertools.zip_longest(*workers) for step in turn if step]


@pytest.mark.parametrize("seed", range(24))
def test_any_ranks_and_workers_share_out_one_sequence(dataset_of, seed):
    dataset, options, draw = random_case(dataset_of, seed)
    alone = list(dataset.batches(**options, threads=1, prefetch=1))
    samples = samples_of(alone)
    assert len({json.dumps(sample) for sample in samples}) == len(samples)
    assert {int(sample["entity"]) for sample in samples} == set(range(60))
    slides = options.get("window", "sliding" if "max_tokens" in options else None) == "sliding"
    assert slides or len(samples) == 60

    world, n_workers = draw.choice([2, 3, 7, 40]), draw.choice([1, 2, 3])
    loaders = [
        dataset.batches(**options, rank=rank, world_size=world, threads=draw.randint(1, 3))
        for rank in range(world)
    ]
    ranks = [steps_of_rank(batches, n_workers) for batches in loaders]
    assert {len(steps) for steps in ranks} == {len(loaders[0])}
    assert [batch for steps in ranks for batch in real(steps)] == real(alone)
    assert not any(batch["filler"] for steps in ranks for batch in steps[:-1])
    fillers = [steps[-1] for steps in ranks if steps[-1]["filler"]]
    assert len(fillers) == -len(alone) % world
    assert all(batch["n_targets"] == 0 == len(batch["entity_ids"]) for batch in fillers)


@pytest.mark.parametrize("seed", range(12))
def test_a_stop_at_any_step_resumes_into_the_unbroken_run(dataset_of, seed):
    dataset, options, _ = random_case(dataset_of, seed)
    batches = dataset.batches(**options, prefetch=8)
    unbroken, states = [], []
    while batches.epoch < 2:
        for batch in batches:
            unbroken.append(frozen(batch))
            states.append(json.dumps(batches.state_dict()))
    for taken, state in enumerate(states, 1):
        resumed = dataset.batches(**options)
        resumed.load_state_dict(json.loads(state))
        resumed.set_epoch(resumed.epoch)
        epochs = (resumed for _ in range(resumed.epoch, 2))
        rest = itertools.islice(
            itertools.chain.from_iterable(epochs), None if taken % 9 == 0 else 2
        )
        found = real(rest)
        assert found == unbroken[taken : None if taken % 9 == 0 else taken + 2]


@pytest.mark.parametrize("seed", range(12))
def test_a_resume_may_have_other_ranks(dataset_of, seed):
    dataset, options, draw = random_case(dataset_of, seed)
    unbroken = real(dataset.batches(**options))
    state, seen = dataset.batches(**options).state_dict(), []
    while state["epoch"] == 0:
        world, n_steps = draw.randint(1, 4), draw.randint(0, 1 + len(unbroken) // 8)
        states = []
        for rank in range(world):
            batches = dataset.batches(**options, rank=rank, world_size=world, threads=1)
            batches.load_state_dict(json.loads(json.dumps(state)))
            of_workers = real(steps_of_rank(batches, 2)[:n_steps]) if rank == 1 else None
            own = real(itertools.islice(batches, n_steps))
            assert of_workers in (None, own)
            seen += own
            states.append(batches.state_dict())
        state = states[0]
        assert states == [state] * world
    assert sorted(map(unbroken.index, seen)) == list(range(len(unbroken)))


def test_the_ranks_may_change_only_so_often_in_an_epoch(dataset_of):
    batches = dataset_of("kvt").batches(batch_size=1, window="sliding", max_events=1, threads=1)
    for change in range(65):
        batches.world_size = 1 + change % 2
        next(iter(batches))
    batches.world_size = 2
    with pytest.raises(evtok.SpecError, match=r"changed 64 times.*go on with 1 ranks"):
        next(iter(batches))


WINDOWS = [{}, {"window": "latest"}, {"window": "random", "max_length": 24}]


@pytest.mark.parametrize("windows", WINDOWS, ids=str)
@pytest.mark.parametrize(
    "shape", [{"max_tokens": 30}, {"max_tokens": 90, "batch_size": 2}, SHAPES[3]], ids=str
)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_all_epochs_have_one_length_and_no_empty_batch(dataset_of, scheme, shape, windows):
    batches = dataset_of(scheme).batches(**shape, **windows, shuffle_groups=3, threads=1)
    length, samples, groupings = len(batches), [], set()
    for _ in range(8):
        assert batches.counts()["batches"] == length
        found = [batch["entity_ids"].tolist() for batch in batches]
        assert len(found) == length
        assert all(found)
        samples.append(sorted(itertools.chain(*found)))
        groupings.add(str(sorted(map(sorted, found))))
    assert samples == [samples[0]] * 8
    assert len(set(samples[0])) == 60
    assert len(groupings) > 4


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_random_windows_and_masks_are_new_in_each_epoch_only_if_shuffled(dataset_of, shape):
    def passes(**options):
        batches = dataset_of("kvt").batches(**shape, **options)
        return [[frozen(batch) for batch in batches] for _ in range(3)]

    def n_versions(**options):
        batches = dataset_of("kvt").batches(**shape, **options)
        return len({str(sorted(map(str, samples_of(batches)))) for _ in range(3)})

    windows = {"window": "random", "max_events": 3}
    for options in ({}, windows):
        first, second, third = passes(shuffle=False, **options)
        assert first == second == third == passes(shuffle=False, epoch=9, **options)[0]
        assert first != passes(shuffle=False, seed=1, **options)[0]
    assert n_versions() == n_versions(targets=None, **windows) == 3


def test_five_batches_give_two_ranks_three_steps_each(dataset_of):
    ranks = [
        list(dataset_of("kvt").batches(batch_size=12, rank=rank, world_size=2)) for rank in range(2)
    ]
    assert [[bool(batch["filler"]) for batch in steps] for steps in ranks] == [
        [False] * 3,
        [False, False, True],
    ]
    filler = ranks[1][-1]
    assert filler.keys() == ranks[0][0].keys()
    assert (filler["event_labels"].tolist(), filler["mlm_mask"].any(), filler["n_targets"]) == (
        [-100],
        False,
        0,
    )


def test_epochs_and_seeds_shuffle_anew_and_a_pickle_keeps_the_place(dataset_of):
    def order(batches):
        return [entity for batch in batches for entity in batch["entity_ids"].tolist()]

    dataset = dataset_of("kvt")
    batches = dataset.batches(batch_size=7)
    first, second = order(batches), order(batches)
    assert first != second == order(dataset.batches(batch_size=7, epoch=1))
    assert first != order(dataset.batches(batch_size=7, seed=1))
    batches.set_epoch(0)
    next(iter(batches))
    assert order(pickle.loads(pickle.dumps(batches))) == order(batches) == first[7:]


@pytest.fixture
def copy(dataset_of, tmp_path, request):
    dataset = dataset_of("kvt", getattr(request, "param", "arrow"))
    return evtok.open(shutil.copytree(dataset.path, tmp_path / "copy"))


def test_a_resume_reads_nothing_again(copy):
    options = {"batch_size": 1, "shuffle": False, "shuffle_groups": 1}
    batches = copy.batches(**options)
    list(itertools.islice(batches, 45))
    resumed = copy.batches(**options)
    resumed.load_state_dict(batches.state_dict())
    expected = real(batches)
    for path in copy.files()[:4]:
        Path(path).unlink()
    assert real(resumed) == expected


def test_a_state_of_other_batches_is_refused(dataset_of):
    state = dataset_of("kvt").batches(batch_size=4).state_dict()
    for dataset, size, words in [
        (dataset_of("kvt"), 5, "`batch_size` was 4"),
        (dataset_of("stream"), 4, "another dataset"),
    ]:
        with pytest.raises(evtok.SpecError, match=words):
            dataset.batches(batch_size=size).load_state_dict(state)
    batches = dataset_of("kvt").batches(batch_size=4)
    with pytest.raises(evtok.SpecError, match="its checksum is None"):
        batches.load_state_dict(state | {"checksum": None})
    latest = dataset_of("kvt").batches(max_tokens=64, window="latest", shuffle=False).state_dict()
    with pytest.raises(evtok.SpecError, match="`window` was 'latest'"):
        dataset_of("kvt").batches(max_tokens=64, shuffle=False).load_state_dict(latest)
    with pytest.raises(evtok.SpecError, match="no state of batches"):
        batches.load_state_dict(state | {"phases": [3]})
    batches.load_state_dict(state | {"cursor": 3, "world_size": 2})
    with pytest.raises(evtok.SpecError, match="position"):
        next(iter(batches))


def test_an_empty_split_has_no_batch(tmp_path):
    spec = spec_of("kvt", random_events(0), random_people(0)) | {"splits": {"train": 1, "test": 0}}
    batches = build(tmp_path / "out", spec).batches("test")
    assert (len(batches), list(batches), batches.epoch) == (0, [], 1)


def flip_a_value(path):
    data = bytearray(path.read_bytes())
    for at in range(len(data) // 2, len(data) // 2 + 200, 4):
        data[at] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("copy", ["arrow", "parquet"], indirect=True)
@pytest.mark.parametrize(
    "damage",
    [
        Path.unlink,
        flip_a_value,
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(bytes(path.stat().st_size)),
    ],
    ids=["missing", "altered", "truncated", "zeroed"],
)
def test_a_damaged_shard_is_an_error_that_names_it(copy, damage):
    damage(Path(copy.files()[3]))
    with pytest.raises(evtok.DataError, match="part-00003"):
        list(copy.batches())


@pytest.mark.parametrize(
    "program",
    [
        "steps = iter(batches); next(steps)",
        "from threading import Thread\n"
        "Thread(target=lambda: [list(batches) for _ in range(10**6)], daemon=True).start()",
        "import os; steps = iter(batches); next(steps)\n"
        "if os.fork(): assert os.wait()[1] == 0\n"
        "else: del steps; assert len(list(batches)) == 59",
    ],
    ids=["unfinished", "daemon", "fork"],
)
def test_a_program_ends_cleanly_while_threads_read_ahead(dataset_of, program):
    path = dataset_of("kvt", "parquet").path
    start = f"import evtok; batches = evtok.open({path!r}).batches(batch_size=1)"
    done = subprocess.run(
        [sys.executable, "-c", f"{start}\n{program}"], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "option",
    [
        {"split": 32},
        {"view": 3},
        {"max_tokens": 1e4},
        {"seed": None},
        {"rank": "0"},
        {"world_size": "2"},
        {"threads": 2.0},
        {"until": timedelta(1)},
        {"masking": {"token": None}},
    ],
    ids=str,
)
def test_an_option_of_the_wrong_type_is_named(dataset_of, option):
    with pytest.raises(TypeError, match=f"`{min(option)}` must be"):
        dataset_of("kvt").batches(**option)


def test_a_missing_state_or_table_of_labels_is_named(dataset_of):
    with pytest.raises(TypeError, match="from state_dict"):
        dataset_of("kvt").batches().load_state_dict(None)
    with pytest.raises(evtok.SpecError, match="`labels` or `at`; set that too"):
        dataset_of("kvt").batches(label_columns=["who", "when", "y"])
