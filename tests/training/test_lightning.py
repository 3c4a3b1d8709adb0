"""Real Lightning sees every training sample once in each epoch, and all of validation each time."""

import json
import os
from collections import Counter, defaultdict

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from evtok.torch import BatchDataset, DataLoader
from tests.batches.data import build, random_events, random_people, spec_of

pytestmark = pytest.mark.filterwarnings("ignore")  # Lightning's advice on workers and loggers.

EPOCHS = 3
# Long histories outgrow these rows, so they give several samples.
PACKING = {"max_tokens": 512, "batch_size": 2, "shuffle_groups": 3}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    spec = spec_of("stream", random_events(0), random_people(0))
    spec["splits"] = {"train": 0.6, "validation": 0.4}
    return build(tmp_path_factory.mktemp("lightning") / "out", spec)


def samples_in(batch):
    """Each as its entity and its tokens, which tell the windows of a history apart."""
    return [
        f"{entity}: {batch['input_ids'][batch['segment_ids'] == i + 1].tolist()}"
        for i, entity in enumerate(batch["entity_ids"].tolist())
    ]


def all_samples(dataset, split):
    """From padded, unshuffled batches, which share neither packing nor a loader with training."""
    batches = dataset.batches(split, window="sliding", max_length=256, shuffle=False)
    return Counter(sample for batch in batches for sample in samples_in(batch))


class Model(lightning.LightningModule):
    """It notes each step as (stage, epoch, step, samples)."""

    def __init__(self, dataset):
        super().__init__()
        size = dataset.tokenizer.sizes["input_ids"]
        self.layers = torch.nn.Sequential(torch.nn.Embedding(size, 4), torch.nn.Linear(4, size))
        self.steps = []

    def note(self, stage, batch):
        self.steps.append((stage, self.current_epoch, self.global_step, samples_in(batch)))

    def training_step(self, batch):
        self.note("train", batch)
        logits, targets = self.layers(batch["input_ids"]).flatten(0, 1), batch["targets"].flatten()
        loss = torch.nn.functional.cross_entropy(logits, targets, reduction="sum")
        return loss / max(batch["n_targets"], 1)

    def validation_step(self, batch):
        self.note("sanity" if self.trainer.sanity_checking else "validation", batch)

    def predict_step(self, batch):
        return samples_in(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def loaders_of(dataset, **options):
    return (
        DataLoader(BatchDataset(dataset, "train", **PACKING), **options),
        DataLoader(BatchDataset(dataset, "validation", **PACKING, shuffle=False), **options),
    )


def trainer_in(folder, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    settings = {"accelerator": "cpu", "max_epochs": EPOCHS, "default_root_dir": folder}
    return lightning.Trainer(
        enable_checkpointing="callbacks" in options, **quiet, **settings, **options
    )


def fit(dataset, loaders, folder, checkpoint=None, **options):
    model = Model(dataset)
    trainer_in(folder, **options).fit(model, *loaders, ckpt_path=checkpoint)
    return model.steps


def saving(folder, **when):
    return [ModelCheckpoint(folder, "{step}", save_top_k=-1, **when)]


def of_stage(steps, stage):
    return [step for step in steps if step[0] == stage]


def by_epoch(steps, stage):
    found = defaultdict(Counter)
    for _, epoch, _, samples in of_stage(steps, stage):
        found[epoch].update(samples)
    return found


def assert_whole(dataset, steps):
    for stage in ("train", "validation"):
        assert by_epoch(steps, stage) == dict.fromkeys(range(EPOCHS), all_samples(dataset, stage))


@pytest.mark.parametrize(
    "options",
    [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}, {"device": "cpu"}],
    ids=str,
)
def test_every_epoch_is_whole_after_the_sanity_check(dataset, tmp_path, options):
    loaders = loaders_of(dataset, **options)
    steps = fit(dataset, loaders, tmp_path)
    assert len(of_stage(steps, "sanity")) == 2 < len(loaders[1])
    assert_whole(dataset, steps)
    batches = dataset.batches("train", **PACKING)
    expected = [samples_in(batch) for _ in range(EPOCHS) for batch in batches]
    assert [samples for *_, samples in of_stage(steps, "train")] == expected
    predicted = trainer_in(tmp_path).predict(Model(dataset), loaders[1])
    assert Counter(sum(predicted, [])) == all_samples(dataset, "validation")  # noqa: RUF017


@pytest.mark.parametrize("when", [{"every_n_train_steps": 1}, {"every_n_epochs": 1}], ids=str)
def test_any_checkpoint_resumes_into_the_unbroken_run(dataset, tmp_path, when):
    steps = fit(dataset, loaders_of(dataset), tmp_path, callbacks=saving(tmp_path, **when))
    unbroken = of_stage(steps, "train")
    paths = list(tmp_path.glob("step=*.ckpt"))
    assert len(paths) == (EPOCHS if "every_n_epochs" in when else len(unbroken))
    for path in paths:
        resumed = fit(dataset, loaders_of(dataset), tmp_path, path)
        assert of_stage(resumed, "train") == unbroken[int(path.stem.removeprefix("step=")) :]
        for samples in by_epoch(resumed, "validation").values():
            assert samples == all_samples(dataset, "validation")


def test_a_limit_on_batches_takes_others_in_each_epoch(dataset, tmp_path):
    steps = fit(dataset, loaders_of(dataset), tmp_path, limit_train_batches=1)
    assert [samples for *_, samples in of_stage(steps, "train")] == [
        samples_in(next(iter(dataset.batches("train", **PACKING, epoch=epoch))))
        for epoch in range(EPOCHS)
    ]


def run_rank(rank, port, dataset, loaders, folder, stop):
    """As under torchrun. The loaders were made before there were any ranks."""
    os.environ.update(LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    torch.set_num_threads(1)

    def run(loaders, checkpoint=None, **options):
        ddp = DDPStrategy(process_group_backend="gloo", cluster_environment=LightningEnvironment())
        return fit(dataset, loaders, folder, checkpoint, strategy=ddp, devices=2, **options)

    unbroken = run(loaders, callbacks=saving(folder, every_n_train_steps=stop))
    again = loaders_of(dataset, num_workers=1, multiprocessing_context="fork")
    resumed = run(again, folder / f"step={stop}.ckpt")
    (folder / f"rank-{rank}").write_text(json.dumps([unbroken, resumed]))


def test_two_ranks_with_workers_share_each_epoch_and_resume(dataset, tmp_path, port):
    loaders = loaders_of(dataset, num_workers=2, multiprocessing_context="fork")
    stop = -(-len(loaders[0]) // 2) + 2  # Within the second epoch.
    torch.multiprocessing.spawn(run_rank, (port, dataset, loaders, tmp_path, stop), nprocs=2)
    ranks = [json.loads((tmp_path / f"rank-{rank}").read_text()) for rank in range(2)]
    unbroken, resumed = (first + second for first, second in zip(*ranks, strict=True))
    assert len(of_stage(unbroken, "sanity")) == 4
    assert_whole(dataset, unbroken)
    assert min(step[1:3] for step in of_stage(resumed, "train")) == [1, stop]
    assert_whole(dataset, [step for step in unbroken if step[2] < stop] + resumed)
