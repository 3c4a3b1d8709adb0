"""Columns that stay on a GPU."""

from __future__ import annotations

import sys
from typing import Any

from evtok import _core
from evtok.errors import SpecError

_DTYPES = {"C": "uint8", "i": "int32", "l": "int64", "L": "uint64", "f": "float32", "g": "float64"}
_DLPACK_CUDA = 2


def name_of(device: object) -> str | None:
    """A torch.device spells itself as the library does."""
    if isinstance(device, int):
        raise SpecError(f"`device` takes a name such as 'cuda:{device:d}', not a number")
    name = None if device is None else str(device)
    # To PyTorch, "cuda" is the device that each rank has chosen. Otherwise all would share GPU 0.
    torch = sys.modules.get("torch")
    if name == "cuda" and torch and torch.cuda.is_initialized():
        return f"cuda:{torch.cuda.current_device()}"
    return name


class DeviceArray:
    """Numbers in a GPU's memory, which `torch.from_dlpack` and its like take with no copy.

    They come from [`Tokenizer.encode`][evtok.Tokenizer.encode] with `keep_on_device`. The memory
    is freed once this object and all tensors made from it are gone.

    Attributes:
        dtype: The type of the numbers, as NumPy names it, such as `"int32"`.
        shape: Their count, as a tuple of one.
        device: Where they are, such as `"cuda:0"`.
    """

    def __init__(
        self, handle: _core.DeviceArrayHandle, code: str, count: int, place: tuple[int, int]
    ) -> None:
        self._handle = handle
        self._place = place
        self.dtype: str = _DTYPES[code]
        self.shape: tuple[int] = (count,)
        self.device: str = f"cuda:{place[1]}" if place[0] == _DLPACK_CUDA else "cpu"

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<evtok.DeviceArray: {len(self):,} of {self.dtype} on {self.device}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._place

    def __dlpack__(
        self,
        *,
        stream: Any = None,  # The numbers are complete, so no stream has to wait.
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self._place):
            raise BufferError(
                f"this array is lent as it is, on {self.device}; copy or move the tensor that "
                "from_dlpack() gives, or encode without keep_on_device"
            )
        return _core.device_array_lend(self._handle, bool(max_version and max_version[0] >= 1))


def arrays_from(listed: list[_core.ListedDeviceArray]) -> dict[str, DeviceArray]:
    return {
        name: DeviceArray(handle, code, count, (device_type, device_id))
        for handle, name, code, count, device_type, device_id in listed
    }
