#include "codec.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "failure.h"

namespace evt {
namespace {

constexpr size_t packed_buffer_size = size_t{128} << 10;
constexpr size_t remote_buffer_size = size_t{2} << 20; // Each read is a request.
constexpr size_t largest_read = size_t{1} << 30;       // zlib and bzip2 count in 32 bits.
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

} // namespace

Input::Input(File file, evtok_codec codec, bool remote) : file_(std::move(file)), codec_(codec) {
    if (codec == EVTOK_CODEC_NONE) return;
    decompressor_ = check(check(arrow::util::Codec::Create(to_arrow(codec)))->MakeDecompressor());
    buffer_.resize(remote ? remote_buffer_size : packed_buffer_size);
}

size_t Input::read(std::span<uint8_t> out) {
    if (out.empty()) return 0;
    out = out.first(std::min(out.size(), largest_read));
    if (decompressor_) return unpack(out);
    return static_cast<size_t>(check(file_->Read(std::ssize(out), out.data())));
}

void Input::seek(int64_t offset) {
    check(file_->Seek(offset));
}

bool Input::has_packed_bytes() {
    if (packed_.empty()) {
        const int64_t got = check(file_->Read(std::ssize(buffer_), buffer_.data()));
        packed_ = {buffer_.data(), static_cast<size_t>(got)};
    }
    return !packed_.empty();
}

// Files that were joined with `cat`, or packed in parallel, hold one member after another.
bool Input::start_next_member() {
    // The gzip tool accepts padding with zeros.
    while (codec_ == EVTOK_CODEC_GZIP && has_packed_bytes() && packed_.front() == 0) {
        packed_ = packed_.subspan(1);
    }
    if (!has_packed_bytes()) return false;
    check(decompressor_->Reset());
    return true;
}

size_t Input::unpack(std::span<uint8_t> out) {
    for (;;) {
        if (decompressor_->IsFinished() && !start_next_member()) return 0;

        // Even with no input left, the decompressor may still hold output.
        const bool has_input = has_packed_bytes();
        const auto step = check(decompressor_->Decompress(std::ssize(packed_), packed_.data(),
                                                          std::ssize(out), out.data()));
        packed_ = packed_.subspan(static_cast<size_t>(step.bytes_read));
        if (step.bytes_written > 0) return static_cast<size_t>(step.bytes_written);

        if (step.bytes_read == 0 && !decompressor_->IsFinished()) {
            throw Failure(EVTOK_INVALID, has_input ? "the compressed data is damaged"
                                                   : "the compressed data is cut short");
        }
    }
}

size_t compress_frame(std::span<uint8_t> out, std::span<const uint8_t> data) {
    // Arrow does not promise that a codec can be shared between threads. A reused streaming
    // compressor is under 5% faster, and its frames would not record their size.
    thread_local const std::unique_ptr<arrow::util::Codec> codec =
        check(arrow::util::Codec::Create(arrow::Compression::ZSTD, zstd_level));
    return static_cast<size_t>(
        check(codec->Compress(std::ssize(data), data.data(), std::ssize(out), out.data())));
}

} // namespace evt
