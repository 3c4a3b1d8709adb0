"""The Trainer of Transformers, on batches that are already whole and shared among the ranks."""

from typing import Any

import transformers

from evtok.errors import SpecError
from evtok.hf._tokenizer import to_transformers
from evtok.torch import BatchDataset, DataLoader


class Trainer(transformers.Trainer):  # type: ignore[misc]
    """Its datasets are evtok.torch.BatchDatasets with `format="hf"`, whose options size a batch.

    Unless it is given a `processing_class`, it saves the dataset's tokenizer with the model.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        dataset = options.get("train_dataset")
        if isinstance(dataset, BatchDataset) and options.get("processing_class") is None:
            options["processing_class"] = to_transformers(dataset._batches._dataset.tokenizer)
        super().__init__(*arguments, **options)

    def _loader_of(self, dataset: Any) -> DataLoader:
        if not (isinstance(dataset, BatchDataset) and dataset._batches._options["format"]):
            raise SpecError('this Trainer takes an evtok.torch.BatchDataset(dataset, format="hf")')
        return DataLoader(
            dataset,
            num_workers=self.args.dataloader_num_workers,
            pin_memory=self.args.dataloader_pin_memory and self.args.device.type == "cuda",
        )

    def get_train_dataloader(self) -> DataLoader:
        return self._loader_of(self.train_dataset)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> DataLoader:
        if isinstance(eval_dataset, str):
            eval_dataset = self.eval_dataset[eval_dataset]
        return self._loader_of(self.eval_dataset if eval_dataset is None else eval_dataset)

    def get_test_dataloader(self, test_dataset: Any) -> DataLoader:
        return self._loader_of(test_dataset)

    def get_resumed_dataloader(self, train_dataloader: DataLoader, num_batches: int) -> DataLoader:
        """Go straight to the place, without making the batches before it."""
        dataset = train_dataloader.dataset
        dataset._find_rank()
        ranks = dataset._batches.world_size
        start = int(self.state.epoch), num_batches * ranks, ranks
        dataset.load_state_dict(dataset._batches._state_at(start))
        return train_dataloader

    def prediction_step(self, *arguments: Any, **options: Any) -> tuple[Any, Any, Any]:
        """An epoch's last batches may have fewer rows, and ranks can only gather equal shapes."""
        loss, *results = super().prediction_step(*arguments, **options)
        logits, labels = (
            None
            if result is None
            else self.accelerator.pad_across_processes(result, pad_index=-100)
            for result in results
        )
        return loss, logits, labels
