"""Unpacking files as they are read, and packing and unpacking pages."""

import pyarrow as pa

# By the values of evtok_codec.
CODECS = (None, "gzip", "zstd", "bz2")

LARGEST_READ = 1 << 20  # Each read is copied once more, so it should stay in the cache.

# Arrow's default pool keeps freed memory for each thread, which a memory cap cannot afford.
POOL = pa.system_memory_pool()

_idle_codecs: list[pa.Codec] = []


class Input:
    def __init__(self, stream: pa.NativeFile, largest_read: int) -> None:
        self._stream = stream
        self._largest_read = largest_read

    def read(self, size: int) -> bytes:
        data: bytes = self._stream.read(min(size, self._largest_read))
        return data

    def seek(self, offset: int) -> None:
        self._stream.seek(offset)


def open_input(file: pa.NativeFile, codec: int) -> Input:
    if CODECS[codec] is None:
        return Input(file, 16 * LARGEST_READ)  # On a bucket, each read is a request.
    buffered = pa.BufferedInputStream(file, LARGEST_READ, POOL)
    return Input(pa.CompressedInputStream(buffered, CODECS[codec]), LARGEST_READ)


def _take_codec() -> pa.Codec:
    """Arrow does not promise that a codec can be shared between threads."""
    try:
        return _idle_codecs.pop()
    except IndexError:
        return pa.Codec("zstd", compression_level=1)


def compress(data: memoryview) -> pa.Buffer:
    """One Zstandard frame, at level 1."""
    codec = _take_codec()
    frame = codec.compress(data, memory_pool=POOL)
    _idle_codecs.append(codec)
    return frame


def decompress(frame: memoryview, size: int) -> pa.Buffer:
    """Arrow refuses a frame that holds any other number of bytes."""
    codec = _take_codec()
    data = codec.decompress(frame, size, memory_pool=POOL)
    _idle_codecs.append(codec)
    return data
