"""Moving batches to a PyTorch device: each in one buffer, and one step before it is needed."""

import contextlib
import copy
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any, TypeAlias, TypeVar

import torch

from evtok.errors import SpecError

T = TypeVar("T")
Device: TypeAlias = torch.device | str | int

# Where each tensor starts in the buffer. It is what cudaMalloc gives, so kernels may count on it.
_ALIGNMENT = 256
# On other devices, such as XLA's, tensors cannot be laid over one storage.
_PACKED_ON = ("cuda", "cpu", "meta")


def find_device(given: Device) -> torch.device:
    """This starts no CUDA context, since a launcher may still fork the process."""
    try:
        device = torch.device(given)
        if device.type != "cuda":
            torch.empty(0, device=device)
            return device
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise SpecError(f"PyTorch cannot use the `device` {given!r}: {reason}") from None
    count = torch.cuda.device_count()
    if (device.index or 0) < count:
        return device
    if not torch.backends.cuda.is_built():
        reason = f"PyTorch {torch.__version__} was built without CUDA; install a build that has it"
    else:
        reason = f"PyTorch finds {count} CUDA device(s); check the driver and CUDA_VISIBLE_DEVICES"
    raise SpecError(f"there is no `device` {given!r}: {reason}, or give device='cpu'")


@functools.cache
def _copy_stream(index: int) -> torch.cuda.Stream:
    """PyTorch caches device memory for each stream apart, so all loops share one."""
    return torch.cuda.Stream(index)


@contextlib.contextmanager
def _working_on(stream: torch.cuda.Stream) -> Iterator[None]:
    """On leaving, a stream alone would start a context on the GPU that was current, often GPU 0."""
    with torch.cuda.device(stream.device), torch.cuda.stream(stream):
        yield


def _replaced(batch: Any, replace: Callable[[Any], Any]) -> Any:
    """A copy of any nest of containers, in which each thing with a method `to` is replaced."""
    if hasattr(batch, "to"):
        return replace(batch)
    if isinstance(batch, list | tuple):
        items = [_replaced(item, replace) for item in batch]
        return getattr(batch, "_make", type(batch))(items)  # A named tuple has `_make`.
    if isinstance(batch, str | int | float):  # Most items are ids, so this spares the slow tests.
        return batch
    if isinstance(batch, Mapping):
        mapping = copy.copy(batch) if isinstance(batch, MutableMapping) else {}
        mapping.update({name: _replaced(item, replace) for name, item in batch.items()})
        return mapping
    if dataclasses.is_dataclass(batch) and not isinstance(batch, type):
        record = copy.copy(batch)
        for field in dataclasses.fields(batch):  # It may be frozen.
            object.__setattr__(record, field.name, _replaced(getattr(batch, field.name), replace))
        return record
    return batch


def _is_plain(item: Any) -> bool:
    """Whether it is a tensor on the host that its type, shape and bytes fully describe."""
    if type(item) is not torch.Tensor or item.layout != torch.strided:
        return False
    return bool(item.is_cpu and not (item.requires_grad or item.is_nested or item.is_quantized))


def _placed(buffer: torch.Tensor, start: int, like: torch.Tensor) -> torch.Tensor:
    """A tensor over a part of the buffer.

    Views would share one version counter, so that changing one tensor of a batch in place would
    make autograd refuse all the others.
    """
    tensor = torch.empty(0, dtype=like.dtype, device=buffer.device)
    return tensor.set_(buffer.untyped_storage(), start // like.element_size(), like.shape)  # type: ignore[call-overload,no-any-return]


class _Transfer:
    """One batch on its way to the device."""

    def __init__(self, batch: Any, device: torch.device) -> None:
        self._batch, self._device = batch, device
        self._tensors: dict[int, torch.Tensor] = {}  # Those in the buffer, by identity.
        if device.type in _PACKED_ON:
            _replaced(batch, self._collect)
        self._starts, size = [], 0
        for tensor in self._tensors.values():
            self._starts.append(size)
            size += -(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT
        self._copied: torch.cuda.Event | None = None
        if self._tensors:
            self._start_copy(size)

    def _collect(self, item: Any) -> Any:
        if _is_plain(item):
            self._tensors[id(item)] = item
        return item

    def _start_copy(self, size: int) -> None:
        stream = _copy_stream(self._device.index) if self._device.type == "cuda" else None
        with contextlib.nullcontext() if stream is None else _working_on(stream):
            # PyTorch's allocator of pinned memory notes the copy, and lends this buffer out again
            # only once that has ended. So a new one for each batch is both cheap and safe.
            host = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=stream is not None)
            for start, tensor in zip(self._starts, self._tensors.values(), strict=True):
                _placed(host, start, tensor).copy_(tensor)
            self._buffer = host.to(self._device, non_blocking=True)
        if stream is not None:
            self._copied = stream.record_event()

    def finish(self) -> Any:
        """The batch on the device. The device waits for the copy, and this thread does not."""
        if self._copied is not None:
            stream = torch.cuda.current_stream(self._device)
            # Waiting for the whole copy stream would wait for the next batch too.
            stream.wait_event(self._copied)
            # The buffer belongs to the copy stream. Without this, a later copy could reuse it as
            # soon as Python drops the batch, while the step's kernels are still queued.
            self._buffer.record_stream(stream)
        moved = {
            identity: _placed(self._buffer, start, tensor)
            for start, (identity, tensor) in zip(self._starts, self._tensors.items(), strict=True)
        }
        return _replaced(
            self._batch,
            lambda item: moved[id(item)] if id(item) in moved else item.to(self._device),
        )


def ahead(steps: Iterable[tuple[Any, T]], device: torch.device) -> Iterator[tuple[Any, T]]:
    """Give each batch on the device, with what came beside it, once the next is on its way."""
    if device.type == "cuda" and device.index is None:  # A framework may choose it late.
        device = torch.device("cuda", torch.cuda.current_device())
    transfers = ((_Transfer(batch, device), beside) for batch, beside in steps)
    current = next(transfers, None)
    while current is not None:
        following = next(transfers, None)
        yield current[0].finish(), current[1]
        current = following
