"""What a type checker knows about the keys of a batch of tensors."""

from typing import TYPE_CHECKING, Any, Literal, overload

import torch

TensorName = Literal[
    # Of every scheme.
    "at_rows", "cu_seqlens", "dataset_index", "event_timestamps", "label_rows", "last_event_time",
    "last_index", "position_ids", "prediction_time", "sample_mask", "segment_ids",
    "time_since_last_event", "token_mask",
    # Of kvt.
    "cal", "event_labels", "event_mask", "event_offsets", "event_source", "event_time",
    "event_tokens", "event_user", "history_offsets", "lifelong", "lifelong_mask", "lifelong_time",
    "mlm_mask", "profile", "profile_mask", "profile_time",
    # Of stream, and the first two of features too.
    "attention_mask", "targets", "input_ids", "target_values", "values",
    # Of features.
    "categorical_fields", "categorical_offsets", "categorical_values", "causation_seq",
    "event_types", "float_fields", "float_offsets", "float_values", "integer_fields",
    "integer_offsets", "integer_values", "reference_codes", "reference_offsets", "reference_types",
    "source_index", "source_seq", "target_gaps", "timestamps",
]  # fmt: skip
CountName = Literal["cut_events", "cut_tokens", "max_seqlen", "n_targets", "num_items_in_batch"]
FlagName = Literal["filler", "use_cache"]

if TYPE_CHECKING:
    # A TypedDict could not be given to a function that takes a dict, nor gain a key of the user's.
    class TensorBatch(dict[str, Any]):
        """The type of a batch in PyTorch. When the program runs, it is a plain `dict`.

        A type checker sees each of [the arrays](batches.md) as a `Tensor`, counts such as
        `n_targets` as an `int`, and `filler` as a `bool`. `entity_ids` and `labels` follow the
        data: they are tensors of numbers or lists of strings, and have the type `Any`.
        """

        @overload
        def __getitem__(self, key: TensorName, /) -> torch.Tensor: ...
        @overload
        def __getitem__(self, key: CountName, /) -> int: ...
        @overload
        def __getitem__(self, key: FlagName, /) -> bool: ...
        @overload
        def __getitem__(self, key: str, /) -> Any: ...
        def __getitem__(self, key: str, /) -> Any: ...

else:
    TensorBatch = dict
