"""Unpacking files as they are read, and compressing pages."""

import zlib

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


class GzipInput:
    """Unlike Arrow's reader, this takes the padding with zeros that the gzip tool accepts."""

    def __init__(self, file: pa.NativeFile) -> None:
        self._file = file
        self._member = zlib.decompressobj(GZIP_OR_ZLIB_HEADER)
        self._packed = b""

    def _start_next_member(self) -> bool:
        self._packed = self._packed.lstrip(b"\0")
        while not self._packed:
            more = self._file.read(PACKED_READ)
            if not more:
                return False
            self._packed = more.lstrip(b"\0")
        self._member = zlib.decompressobj(GZIP_OR_ZLIB_HEADER)
        return True

    def read(self, size: int) -> bytes:
        while not self._member.eof or self._start_next_member():
            packed = self._packed or self._file.read(PACKED_READ)
            try:
                # Even with no input left, the member may still hold output.
                data = self._member.decompress(packed, min(size, LARGEST_READ))
            except zlib.error as error:
                raise DataError(f"the compressed data is damaged: {error}") from None
            ended = self._member.eof
            self._packed = self._member.unused_data if ended else self._member.unconsumed_tail
            if data:
                return data
            if not packed and not ended:
                raise DataError(CUT_SHORT)
        return b""


def open_input(file: pa.NativeFile, codec: int) -> PlainInput | GzipInput:
    if codec == NONE:
        return PlainInput(file, 16 * LARGEST_READ)  # On a bucket, each read is a request.
    if codec == GZIP:
        return GzipInput(file)
    if file.size() == 0:
        raise DataError(CUT_SHORT)
    name = {ZSTD: "zstd", BZIP2: "bz2"}[codec]
    return PlainInput(pa.CompressedInputStream(file, name), LARGEST_READ)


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
