#include "codec.h"

#include <iterator>
#include <utility>

#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>

#include "failure.h"
#include "memory_pool.h"

namespace evt {
namespace {

constexpr int64_t remote_buffer_size = int64_t{2} << 20; // Each read is a request.
constexpr int zstd_level = 1;

arrow::Compression::type to_arrow(evtok_codec codec) {
    switch (codec) {
    case EVTOK_CODEC_GZIP:
        return arrow::Compression::GZIP;
    case EVTOK_CODEC_ZSTD:
        return arrow::Compression::ZSTD;
    case EVTOK_CODEC_BZIP2:
        return arrow::Compression::BZ2;
    default:
        throw Failure(EVTOK_USAGE, "unknown codec");
    }
}

// Arrow does not promise that a codec can be shared between threads. A reused streaming compressor
// is under 5% faster, and its frames would not record their size.
arrow::util::Codec &zstd() {
    thread_local const std::unique_ptr<arrow::util::Codec> codec =
        check(arrow::util::Codec::Create(arrow::Compression::ZSTD, zstd_level));
    return *codec;
}

} // namespace

Input::Input(File file, evtok_codec codec, bool remote) : file_(std::move(file)), stream_(file_) {
    if (codec == EVTOK_CODEC_NONE) return;
    if (remote) {
        stream_ = check(
            arrow::io::BufferedInputStream::Create(remote_buffer_size, memory_pool(), stream_));
    }
    codec_ = check(arrow::util::Codec::Create(to_arrow(codec)));
    stream_ = check(arrow::io::CompressedInputStream::Make(codec_.get(), stream_, memory_pool()));
}

size_t Input::read(std::span<uint8_t> out) {
    return static_cast<size_t>(check(stream_->Read(std::ssize(out), out.data())));
}

void Input::seek(int64_t offset) {
    check(file_->Seek(offset));
}

size_t compress_frame(std::span<uint8_t> out, std::span<const uint8_t> data) {
    return static_cast<size_t>(
        check(zstd().Compress(std::ssize(data), data.data(), std::ssize(out), out.data())));
}

void decompress_frame(std::span<uint8_t> out, std::span<const uint8_t> frame) {
    // Arrow refuses a frame of any other size.
    check(zstd().Decompress(std::ssize(frame), frame.data(), std::ssize(out), out.data()));
}

} // namespace evt
