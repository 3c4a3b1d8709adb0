"""Unpacking files as they are read, and compressing pages."""

import zlib
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from evtok.errors import DataError

# The values of evtok_codec.
NONE, GZIP, ZSTD, BZIP2 = range(4)

PACKED_READ = 128 << 10
LARGEST_READ = 1 << 20  # Each read is copied once more, so it should stay in the cache.
GZIP_OR_ZLIB_HEADER = 32 + zlib.MAX_WBITS
CUT_SHORT = "the compressed data is cut short"

# Arrow's default pool keeps freed memory for each thread, which a memory cap cannot afford.
POOL = pa.system_memory_pool()

_idle_compressors: list[pa.Codec] = []


class PlainInput:
    def __init__(self, stream: pa.NativeFile, largest_read: int) -> None:
        self._stream = stream
        self._largest_read = largest_read

    def read(self, size: int) -> bytes:
        data: bytes = self._stream.read(min(size, self._largest_read))
        return data

    def seek(self, offset: int) -> None:
        self._stream.seek(offset)


class GzipMember:
    """zlib's decompressor, with the interface of the one for bzip2."""

    def __init__(self) -> None:
        self._state = zlib.decompressobj(GZIP_OR_ZLIB_HEADER)
        self.eof = False
        self.needs_input = True
        self.unused_data = b""

    def decompress(self, data: bytes, max_length: int) -> bytes:
        state = self._state
        unpacked = state.decompress(data or state.unconsumed_tail, max_length)
        self.eof, self.unused_data = state.eof, state.unused_data
        self.needs_input = not state.unconsumed_tail
        return unpacked


class MemberInput:
    """Files that were joined with `cat`, or packed in parallel, hold one member after another.

    Arrow's reader fails on an empty bzip2 member, and on the zeros that may pad a gzip file.
    """

    def __init__(self, file: pa.NativeFile, new_member: Callable[[], Any], padding: bytes) -> None:
        self._file = file
        self._new_member = new_member
        self._padding = padding
        self._member = new_member()

    def _start_of_next_member(self) -> bytes:
        start: bytes = self._member.unused_data.lstrip(self._padding)
        while not start and (more := self._file.read(PACKED_READ)):
            start = more.lstrip(self._padding)
        return start

    def read(self, size: int) -> bytes:
        while True:
            starved = False
            if self._member.eof:
                if not (packed := self._start_of_next_member()):
                    return b""
                self._member = self._new_member()
            elif self._member.needs_input:
                packed = self._file.read(PACKED_READ)
                starved = not packed
            else:
                packed = b""
            try:
                # Even with no input left, the member may still hold output.
                data: bytes = self._member.decompress(packed, min(size, LARGEST_READ))
            except (zlib.error, OSError) as error:
                raise DataError(f"the compressed data is damaged: {error}") from None
            if data:
                return data
            if starved and not self._member.eof:
                raise DataError(CUT_SHORT)


def open_input(file: pa.NativeFile, codec: int) -> PlainInput | MemberInput:
    if codec == NONE:
        return PlainInput(file, 16 * LARGEST_READ)  # On a bucket, each read is a request.
    if codec == GZIP:
        return MemberInput(file, GzipMember, b"\0")
    if codec == BZIP2:
        import bz2  # Not every Python has it.

        return MemberInput(file, bz2.BZ2Decompressor, b"")
    if file.size() == 0:
        raise DataError(CUT_SHORT)
    return PlainInput(pa.CompressedInputStream(file, "zstd"), LARGEST_READ)


def compress(data: memoryview) -> pa.Buffer:
    """One Zstandard frame, at level 1."""
    # Arrow does not promise that a codec can be shared between threads.
    try:
        codec = _idle_compressors.pop()
    except IndexError:
        codec = pa.Codec("zstd", compression_level=1)
    frame = codec.compress(data, memory_pool=POOL)
    _idle_compressors.append(codec)
    return frame
