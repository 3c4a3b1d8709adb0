// Unpacking files as they are read, and compressing pages.
#ifndef EVT_NATIVE_CODEC_H
#define EVT_NATIVE_CODEC_H

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <arrow/util/compression.h>

#include "evtok.h"
#include "storage.h"

namespace evt {

// Unlike Arrow's CompressedInputStream, this unpacks straight into the caller's buffer.
class Input {
  public:
    Input(File file, evtok_codec codec, bool remote);

    // Returns the bytes written to `out`, which is 0 only at the end.
    size_t read(std::span<uint8_t> out);

    // Only without a codec.
    void seek(int64_t offset);

  private:
    bool has_packed_bytes();
    bool start_next_member();
    size_t unpack(std::span<uint8_t> out);

    File file_;
    evtok_codec codec_;
    std::shared_ptr<arrow::util::Decompressor> decompressor_; // Null for a plain file.
    std::vector<uint8_t> buffer_;
    std::span<const uint8_t> packed_; // The part of buffer_ that is yet to be unpacked.
};

// Write one Zstandard frame, and return its size. Any number of threads may call this.
size_t compress_frame(std::span<uint8_t> out, std::span<const uint8_t> data);

} // namespace evt
#endif
