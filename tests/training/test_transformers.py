"""Real Transformers, Accelerate and torchdata on evtok's batches."""

import json
import os
from collections import Counter

import accelerate
import pyarrow as pa
import pytest
import torch
import transformers
from torchdata.stateful_dataloader import StatefulDataLoader

import evtok
import evtok.hf
from evtok.torch import BatchDataset, DataLoader
from tests.batches.data import build, random_events, random_people, spec_of

pytestmark = pytest.mark.filterwarnings("ignore")  # Their advice on workers and devices.

PACKING = {"max_tokens": 512, "batch_size": 2, "shuffle_groups": 3}
SHAPES = [PACKING, {"batch_size": 5, "max_length": 100}, {"max_tokens": 256, "buckets": "power"}]
AUGMENTED = {"batch_size": 6, "max_length": 100, "crops": 2, "event_dropout": 0.2}
ON_THE_LEFT = [shape | {"padding_side": "left"} for shape in (PACKING, AUGMENTED)]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    spec = spec_of("stream", random_events(0), random_people(0))
    spec["splits"] = {"train": 0.6, "validation": 0.4}
    spec["tokenizer"]["num_type"] = "discrete"
    return build(tmp_path_factory.mktemp("transformers") / "out", spec)


def tiny_model(dataset, kind="llama", maker=transformers.AutoModelForCausalLM, **options):
    torch.manual_seed(0)
    tokenizer = dataset.tokenizer
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=tokenizer.sizes["input_ids"],
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        initializer_range=0.3,  # Large enough that another sample's tokens would show.
        pad_token_id=tokenizer.pad_id,
        bos_token_id=tokenizer.bos_id,
        eos_token_id=tokenizer.eos_id,
        **options,
    )
    return maker.from_config(config).eval()


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
@pytest.mark.parametrize("shape", SHAPES + ON_THE_LEFT)
def test_each_sample_has_the_logits_and_the_loss_that_it_has_alone(dataset, kind, shape):
    model = tiny_model(dataset, kind)
    pairs = zip(*(dataset.batches(format=f, **shape) for f in (None, "hf")), strict=True)
    own, keywords = max(pairs, key=lambda pair: len(pair[0]["entity_ids"]))
    assert len(own["entity_ids"]) > len(own["input_ids"]) * (shape is PACKING)
    with torch.no_grad():
        output, total = model(**keywords), 0
        for sample in range(len(own["entity_ids"])):
            places = torch.from_numpy(own["segment_ids"] == sample + 1)
            alone = model(input_ids=torch.from_numpy(own["input_ids"])[places][None]).logits[0]
            torch.testing.assert_close(output.logits[places], alone, atol=1e-5, rtol=0)
            targets = torch.from_numpy(own["targets"])[places]
            total += torch.nn.functional.cross_entropy(alone, targets, reduction="sum")
    assert output.loss.item() == pytest.approx(float(total) / int(own["n_targets"]), rel=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_filler_has_no_loss_and_no_gradient(dataset, shape):
    model = tiny_model(dataset)
    (filler,) = dataset.batches(format="hf", rank=9999, world_size=10_000, **shape)
    loss = model(**filler).loss
    loss.backward()
    assert loss.item() == 0
    assert not any(parameter.grad.any() for parameter in model.parameters())


def test_labels_are_those_of_a_classifier(dataset):

    entities = next(iter(dataset.batches(batch_size=4)))["entity_ids"]
    table = {"entity_id": entities, "time": ["2100-01-01"] * 4, "label": [True, False] * 2}
    (batch,) = dataset.batches(labels=pa.table(table), format="hf", shuffle=False, max_length=64)
    model = tiny_model(dataset, maker=transformers.AutoModelForSequenceClassification)
    output = model(**batch)
    assert sorted(batch["labels"].tolist()) == [0, 0, 1, 1]
    assert output.loss == torch.nn.functional.cross_entropy(output.logits, batch["labels"])
    with pytest.raises(evtok.SpecError, match="one for each row"):
        dataset.batches(labels=pa.table(table), format="hf", max_tokens=64)


@pytest.mark.parametrize("side", ["left", "right"])
def test_served_keywords_are_the_loader_s(dataset, side):
    sources = spec_of("stream", random_events(0), random_people(0))["sources"]
    options = {"at": "2030-01-01", "entities": [1, 2, 3], "close": "gap", "targets": "next"}
    options |= AUGMENTED | {"padding_side": side, "format": "hf"}
    found = dataset.tokenizer.batch({each["name"]: each["data"] for each in sources}, **options)
    (wanted,) = dataset.batches("all", shuffle=False, **options)
    # The dataset's order goes by splits, and a request's does not.
    found, wanted = (
        sorted(zip(*(batch[name].tolist() for name in sorted(batch)), strict=True))
        for batch in (found, wanted)
    )
    assert found == wanted


def labels_of(dataset, values):
    entities = next(iter(dataset.batches(batch_size=len(values), shuffle=False)))["entity_ids"]
    return {"entity_id": entities, "time": ["2100-01-01"] * len(values), "label": values}


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_a_classifier_learns_nothing_from_a_filler(dataset, kind):
    model = tiny_model(dataset, kind, transformers.AutoModelForSequenceClassification)
    (filler,) = dataset.batches(labels=labels_of(dataset, [1]), format="hf", rank=1, world_size=2)
    model(**filler).loss.backward()
    assert not any(parameter.grad.any() for parameter in model.parameters())


def test_a_scheme_that_is_not_one_sequence_is_refused(ten):
    with pytest.raises(evtok.SpecError, match="scheme: stream"):
        ten.batches(format="hf")


def test_the_tokenizer_is_saved_beside_a_model_and_loads_as_any_other(dataset, tmp_path):
    tiny_model(dataset).save_pretrained(tmp_path / "first")
    evtok.hf.to_transformers(dataset.tokenizer).save_pretrained(tmp_path / "first")
    loaded = transformers.AutoTokenizer.from_pretrained(tmp_path / "first")
    vocab = dataset.tokenizer.vocab()
    assert loaded.get_vocab() == vocab
    assert (loaded.pad_token, loaded.eos_token_id) == ("<|pad|>", vocab["<|eos|>"])
    assert loaded.decode([vocab["<|sos|>"], vocab["<|age_3|>"]]) == "<|sos|> <|age_3|>"
    loaded.save_pretrained(tmp_path / "second")
    assert evtok.hf.from_transformers(tmp_path / "second") == dataset.tokenizer


def samples_in(batch):
    """The tokens of each. Only the first has the position 0, as does padding."""
    samples = []
    for number, position in zip(
        *(batch[k].flatten().tolist() for k in ("input_ids", "position_ids")), strict=True
    ):
        samples += [[]] * (position == 0)
        samples[-1].append(number)
    return [str(sample) for sample in samples if len(sample) > 1]


def all_samples(dataset):
    batches = dataset.batches(window="sliding", max_length=256, shuffle=False)
    return Counter(sample for batch in batches for sample in samples_in(batch))


def run_trainer(dataset, folder, resume):
    steps, model = [], tiny_model(dataset)

    def note(module, _, batch):
        if module.training:
            steps.append(samples_in(batch))

    model.register_forward_pre_hook(note, with_kwargs=True)
    arguments = transformers.TrainingArguments(
        folder / "model",
        use_cpu=True,
        ddp_backend="gloo",
        num_train_epochs=2,
        gradient_accumulation_steps=2,
        eval_strategy="epoch",
        save_steps=1,
        disable_tqdm=True,
    )
    trainer = evtok.hf.Trainer(
        model,
        arguments,
        train_dataset=BatchDataset(dataset, format="hf", **PACKING),
        eval_dataset=BatchDataset(dataset, "validation", format="hf", batch_size=7, max_length=32),
        compute_metrics=lambda result: {"targets": int((result.label_ids >= 0).sum())},
    )
    per_epoch = -(-len(trainer.train_dataset) // 2)
    checkpoint = folder / "model" / f"checkpoint-{per_epoch + 1}"
    trainer.train(str(checkpoint) if resume else None)
    (evaluated,) = dataset.batches("validation", batch_size=99, max_length=32, format="hf")
    metrics = trainer.evaluate()
    assert metrics["eval_targets"] == (evaluated["labels"] >= 0).sum()
    assert metrics["eval_loss"] == pytest.approx(model.eval()(**evaluated).loss.item(), rel=1e-5)
    assert evtok.hf.from_transformers(checkpoint) == dataset.tokenizer
    return steps, len(trainer.train_dataset) + 2


def check_regression(dataset, folder):
    """Five samples make three batches, so the second rank ends with a filler."""
    maker, values = transformers.AutoModelForSequenceClassification, [1.0, 2.0, 3.0, 4.0, 50.0]
    model = tiny_model(dataset, maker=maker, num_labels=1)
    options = {"labels": labels_of(dataset, values), "format": "hf", "max_length": 32}
    arguments = transformers.TrainingArguments(folder, use_cpu=True, ddp_backend="gloo")
    trainer = evtok.hf.Trainer(model, arguments)
    output = trainer.predict(BatchDataset(dataset, batch_size=2, **options))
    (whole,) = dataset.batches(**options)
    wanted = dict(zip(whole["labels"].tolist(), model(**whole).logits[:, 0].tolist(), strict=True))
    assert sorted(output.label_ids) == values
    assert output.predictions[:, 0] == pytest.approx([*map(wanted.get, output.label_ids)], abs=1e-5)
    assert output.metrics["test_loss"] == pytest.approx(model(**whole).loss.item(), rel=1e-5)
    (filler,) = dataset.batches(rank=1, world_size=2, **options)
    trainer.compute_loss(model.train(), filler).backward()
    assert not any(parameter.grad.any() for parameter in model.parameters())


def run_accelerate(dataset, folder, resume):
    accelerator = accelerate.Accelerator(cpu=True)
    batches = BatchDataset(dataset, format="hf", **PACKING)
    plain = accelerator.prepare(torch.utils.data.DataLoader(batches, batch_size=None))
    with pytest.raises(evtok.SpecError, match=r"evtok\.torch\.DataLoader"):
        next(iter(plain))

    accelerator.free_memory()
    model, loader = accelerator.prepare(tiny_model(dataset), DataLoader(batches))
    steps, saved_after = [], len(loader) + 2
    if resume:
        accelerator.load_state(folder / "state")
    for _ in range(batches.epoch, 2):
        for batch in loader:
            accelerator.backward(model(**batch).loss)
            steps.append(samples_in(batch))
            if len(steps) == saved_after and not resume:
                accelerator.save_state(folder / "state")
    accelerator.wait_for_everyone()
    return steps, saved_after


def rank_main(rank, port, path, folder):
    names = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
    names |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "OMP_NUM_THREADS": 1}
    os.environ.update({name: str(value) for name, value in names.items()})
    dataset = evtok.open(path)
    results = {
        run.__name__: [run(dataset, folder, resume) for resume in (False, True)]
        for run in (run_trainer, run_accelerate)
    }
    check_regression(dataset, folder)
    (folder / f"rank-{rank}.json").write_text(json.dumps(results))
    torch.distributed.destroy_process_group()


def test_two_ranks_see_each_sample_once_and_resume(dataset, tmp_path, port):
    torch.multiprocessing.spawn(rank_main, (port, dataset.path, tmp_path), nprocs=2)
    ranks = [json.loads((tmp_path / f"rank-{rank}.json").read_text()) for rank in range(2)]
    for run in ("run_trainer", "run_accelerate"):
        epochs = [Counter(), Counter()]
        for (steps, saved_after), (resumed, _) in (rank[run] for rank in ranks):
            assert resumed == steps[saved_after:] != []
            for i, samples in enumerate(steps):
                epochs[i >= len(steps) / 2].update(samples)
            assert steps[: len(steps) // 2] != steps[len(steps) // 2 :]
        assert epochs == [all_samples(dataset)] * 2

    def resume_alone(**options):
        arguments = transformers.TrainingArguments(
            tmp_path / "alone", use_cpu=True, max_steps=2, gradient_accumulation_steps=2, **options
        )
        batches = BatchDataset(dataset, format="hf", **PACKING)
        trainer = evtok.hf.Trainer(tiny_model(dataset), arguments, train_dataset=batches)
        return trainer.train(str(tmp_path / "model" / "checkpoint-1")).global_step

    with pytest.raises(evtok.SpecError, match="the number of ranks was 2, so resuming would lose"):
        resume_alone()
    assert resume_alone(ignore_data_skip=True, restore_callback_states_from_checkpoint=True) == 2


@pytest.mark.parametrize("workers", [0, 2, 3])
def test_a_stateful_data_loader_resumes_after_any_batch(dataset, workers):
    def new_loader():
        batches = BatchDataset(dataset, epoch=1, **PACKING)
        return StatefulDataLoader(batches, batch_size=None, num_workers=workers)

    loader, seen, states = new_loader(), [], []
    for batch in loader:
        seen.append(samples_in(batch))
        states.append(loader.state_dict())
    assert Counter(sample for samples in seen for sample in samples) == all_samples(dataset)
    for taken in (1, 2, 3, len(seen) - 1):
        loader = new_loader()
        loader.load_state_dict(states[taken - 1])
        assert [samples_in(batch) for batch in loader] == seen[taken:]
