"""The Trainer of Transformers, on batches that are already whole and shared among the ranks."""

from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, cast

import torch
import transformers
from accelerate.utils import recursively_apply
from transformers.trainer_utils import EvalLoopOutput

from evtok.errors import SpecError
from evtok.hf._tokenizer import to_transformers
from evtok.torch import BatchDataset, DataLoader

P = ParamSpec("P")


def _typed_as(_: Callable[P, None]) -> Callable[[Callable[..., None]], Callable[P, None]]:
    """Let a type checker see another function's parameters, in place of *arguments."""
    return lambda function: function


def _filled_rows(batch: Mapping[str, Any]) -> torch.Tensor:
    """Which rows hold a sample. A packed batch has no mask, and its padding has the position 0."""
    marks: torch.Tensor = batch.get("attention_mask", batch["position_ids"])
    return marks.any(1)


class _ResumeCheck(transformers.TrainerCallback):
    """A checkpoint has only the number of steps, which tells what was seen only if steps are made
    as they were. So this notes how in the state that is saved, under its own name."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        batches = given["train_dataloader"].dataset._batches
        own = {
            "the number of ranks": batches.world_size,
            "`gradient_accumulation_steps`": args.gradient_accumulation_steps,
            "the checksum of the dataset and its options": batches.state_dict()["checksum"],
        }
        saved = state.stateful_callbacks.get(type(self).__name__, own)
        changed = [f"{name} was {saved[name]}" for name in own if saved[name] != own[name]]
        if changed and not args.ignore_data_skip:
            raise SpecError(
                f"in the checkpoint, {' and '.join(changed)}, so resuming would lose some samples "
                "and repeat others; train as then, or set `ignore_data_skip=True` to start at the "
                "beginning of an epoch"
            )
        state.stateful_callbacks[type(self).__name__] = own


class Trainer(transformers.Trainer):
    """The `Trainer` of Transformers, for evtok's batches.

    It takes the same arguments, but each dataset is an
    [`evtok.torch.BatchDataset`][evtok.torch.BatchDataset] with `format="hf"`, whose options set the
    size of a batch. Unless it is given a `processing_class`, it saves the dataset's tokenizer with
    the model. [Transformers](transformers.md) has an example.

    Raises:
        SpecError: A dataset is of another kind, or a checkpoint was made with another dataset,
            other options or another number of ranks.
    """

    @_typed_as(transformers.Trainer.__init__)
    def __init__(self, *arguments: Any, **options: Any) -> None:
        dataset = options.get("train_dataset")
        if isinstance(dataset, BatchDataset) and options.get("processing_class") is None:
            options["processing_class"] = to_transformers(dataset._batches._dataset.tokenizer)
        super().__init__(*arguments, **options)
        self.add_callback(_ResumeCheck)
        self._loss_and_targets = torch.zeros(2, dtype=torch.float64)  # Sums over an evaluation.

    def _loader_of(self, dataset: Any) -> DataLoader:
        if not (isinstance(dataset, BatchDataset) and dataset._batches._options["format"]):
            raise SpecError('this Trainer takes an evtok.torch.BatchDataset(dataset, format="hf")')
        return DataLoader(
            dataset,
            num_workers=self.args.dataloader_num_workers,
            pin_memory=self.args.dataloader_pin_memory and self.args.device.type == "cuda",
        )

    def get_train_dataloader(self) -> DataLoader:
        """Give a loader of the training dataset. The dataset shares its batches among the ranks."""
        return self._loader_of(self.train_dataset)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> DataLoader:
        """Give a loader of this dataset, of the one with this name, or else of `eval_dataset`."""
        if isinstance(eval_dataset, str):
            eval_dataset = cast(Mapping[str, Any], self.eval_dataset)[eval_dataset]
        return self._loader_of(self.eval_dataset if eval_dataset is None else eval_dataset)

    def get_test_dataloader(self, test_dataset: Any) -> DataLoader:
        """Give a loader of a dataset to predict on."""
        return self._loader_of(test_dataset)

    def get_resumed_dataloader(self, train_dataloader: DataLoader, num_batches: int) -> DataLoader:  # type: ignore[override]
        """Move the loader straight to a checkpoint's step, without making the batches before it."""
        dataset = train_dataloader.dataset
        dataset._find_rank()
        ranks = dataset._batches.world_size
        start = int(self.state.epoch), num_batches * ranks, ranks
        dataset.load_state_dict(dataset._batches._state_at(start))
        return train_dataloader

    def compute_loss(
        self,
        model: torch.nn.Module,
        inputs: dict[str, Any],
        return_outputs: bool = False,
        num_items_in_batch: torch.Tensor | int | None = None,
    ) -> torch.Tensor | tuple[torch.Tensor, Any]:
        """Give the model's loss, or 0 for a filler: a regression knows no label to ignore."""
        # In an evaluation it is the batch's own mean, which prediction_step() weighs.
        n_items = num_items_in_batch if model.training else None
        loss, outputs = super().compute_loss(model, inputs, True, n_items)
        loss = torch.where(_filled_rows(inputs).any(), loss, 0)
        return (loss, outputs) if return_outputs else loss

    def prediction_step(
        self, model: torch.nn.Module, inputs: dict[str, Any], *arguments: Any, **options: Any
    ) -> tuple[torch.Tensor | None, torch.Tensor | None, torch.Tensor | None]:
        """Run one step of an evaluation, and leave out the rows that hold no sample."""
        rows, labels = _filled_rows(inputs), inputs.get("labels")
        loss, *results = super().prediction_step(model, inputs, *arguments, **options)
        if loss is not None and labels is not None and (count := int((labels[rows] != -100).sum())):
            self._loss_and_targets += torch.tensor([float(loss) * count, count])

        def filled(result: torch.Tensor) -> torch.Tensor:
            return result[rows.to(result.device)] if result.shape[:1] == rows.shape else result

        inputs["input_ids"] = filled(inputs["input_ids"])  # The loop may give them to metrics too.
        logits, labels = recursively_apply(filled, results)
        return loss, logits, labels

    def _gather_rows(self, rows: torch.Tensor) -> torch.Tensor:
        """Ranks may have unequal numbers of rows, and can only gather equal shapes."""
        rows, accelerator = torch.atleast_1d(rows), self.accelerator
        counts = accelerator.gather(torch.tensor([len(rows)], device=rows.device))
        padded = accelerator.pad_across_processes(rows)
        filled = torch.arange(len(padded), device=rows.device) < counts[:, None]
        gathered: torch.Tensor = accelerator.gather(padded)
        return gathered[filled.flatten()]

    def evaluation_loop(
        self, *arguments: Any, metric_key_prefix: str = "eval", **options: Any
    ) -> EvalLoopOutput:
        """Evaluate, with the loss as the mean over all targets, whatever the ranks and batches."""
        # A mean over steps would depend on the ranks.
        self.gather_function = lambda results: recursively_apply(self._gather_rows, results)
        self._loss_and_targets.zero_()
        options["metric_key_prefix"] = metric_key_prefix
        output = super().evaluation_loop(*arguments, **options)
        sums = self._loss_and_targets.to(self.args.device, torch.float32)
        loss, count = self.accelerator.reduce(sums, "sum").tolist()
        if count > 0 and output.metrics is not None:
            output.metrics[f"{metric_key_prefix}_loss"] = loss / count
        return output
