"""The keywords that calls for batches take, for type checkers and for the reference."""

import datetime
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

Time = str | float | datetime.date


class SampleOptions(TypedDict, total=False):
    """The keywords that shape samples and batches, in training and in serving alike.

    [`Dataset.batches`][evtok.Dataset.batches] and [`Tokenizer.batch`][evtok.Tokenizer.batch] take
    them as `**options`, and each can be left out. Keep them in one dict of this type, and a model
    is served as it was trained. [Training batches](batches.md) and [As of a moment](as-of.md) have
    the rules.

    Attributes:
        view: In `features`, the view to take. The default is the first.
        batch_size: The samples in a batch, padded to the longest; by default 32. With `max_tokens`,
            the rows that they are packed into.
        max_tokens: The tokens in a batch. Samples are packed into rows that hold this many
            together.
        buckets: `"two_bit"` or `"power"` gathers samples of a like length into a few fixed shapes.
        min_length: The length of the shortest bucket. The default is 16.
        window: Which events of a long history make a sample: the `"latest"`, one `"random"` window,
            all `"sliding"` windows, or a `"proportional"` number of random ones.
        stride: The events from one sliding window to the next. By default they do not overlap.
        max_length: The most tokens in a sample.
        max_events: The most events in a sample.
        max_event_tokens: The most tokens of one event.
        max_profile_tokens: The most tokens of the profile, or of the static facts.
        max_milestones: How many of the latest milestones stay.
        since: The earliest time of an event to take.
        until: The latest time of an event to take.
        crops: That many random windows of each history, as neighbours in one batch.
        min_crop_events: The fewest events of a crop. The default is half of the most that it can
            have.
        event_dropout: The chance that an event is left out of a sample.
        padding_side: `"left"` puts each row's samples at its end, as generation needs.
        entities: Only these entities, as ids in a list, an array or a table.
        lag: How long an event takes to arrive. A sample knows only what happened that long before
            its time.
        inclusive: False leaves out an event at the very time of `at`, of a label or of `until`.
        close: In `stream`, True ends a sample with the gap up to its time and the age then, and
            `"gap"` with the gap alone.
        event_timestamps: Whether to add the array of that name, with each event's time.
        targets: `"next"` for the next token, `"masked"` for hidden values, or None. The default is
            the scheme's own, or none with `labels` or `at`.
        masking: For masked targets, the chances by `"token"`, `"event"`, `"key"` and `"unknown"`.
        labels: A table or file of entities, times and labels. Each row gives a sample of what was
            known at its time.
        label_columns: The names of those columns, in that order, if they are not the usual ones.
        format: `"hf"` gives just the keywords of a Transformers model, as tensors.
        seed: It decides every random draw, with the epoch. The default is 0.
        threads: How many threads make batches. It changes no batch.
    """

    view: str | None
    batch_size: int | None
    max_tokens: int | None
    buckets: Literal["two_bit", "power"] | None
    min_length: int | None

    window: Literal["latest", "random", "sliding", "proportional"] | None
    stride: int | None
    max_length: int | None
    max_events: int | None
    max_event_tokens: int | None
    max_profile_tokens: int | None
    max_milestones: int | None
    since: Time | None
    until: Time | None

    crops: int | None
    min_crop_events: int | None
    event_dropout: float
    padding_side: Literal["right", "left"]

    entities: Any
    lag: str | float | datetime.timedelta | None
    inclusive: bool
    close: bool | Literal["gap"]
    event_timestamps: bool

    targets: Literal["auto", "next", "masked"] | None
    masking: Mapping[str, float] | None
    labels: Any
    label_columns: Sequence[str] | None
    format: Literal["hf"] | None

    seed: int
    threads: int | None


class BatchOptions(SampleOptions, total=False):
    """All keywords of [`Dataset.batches`][evtok.Dataset.batches].

    They are those of [`SampleOptions`][evtok.SampleOptions], and these, which choose the samples of
    an epoch and their order. Each can be left out.

    Attributes:
        at: The time that all samples are as of, or a table or file of entities and times, with a
            sample for each row.
        shuffle: False keeps the dataset's order, and gives the same windows and masks in every
            epoch.
        shuffle_groups: How many row groups' samples are mixed together. The default is from 2 to 8.
        epoch: The epoch to start with. The default is 0.
        rank: Which of the ranks this is, from 0.
        world_size: How many ranks share each epoch. The default is 1.
        prefetch: How many batches each thread makes ahead. The default is 8.
        cache: The memory for decoded histories that later epochs reuse, in bytes or as text. The
            default is `"256M"`.
    """

    at: Any
    shuffle: bool
    shuffle_groups: int | None
    epoch: int
    rank: int
    world_size: int
    prefetch: int | None
    cache: int | str | None
