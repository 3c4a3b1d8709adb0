// Unpacking files as they are read, and packing and unpacking pages.
#ifndef EVT_NATIVE_CODEC_H
#define EVT_NATIVE_CODEC_H

#include <cstdint>
#include <memory>
#include <span>

#include <arrow/util/compression.h>

#include "evtok.h"
#include "storage.h"

namespace evt {

// A file's bytes, unpacked.
class Input {
  public:
    Input(File file, evtok_codec codec, bool remote);

    // Returns the bytes written to `out`, which is 0 only at the end.
    size_t read(std::span<uint8_t> out);

    // Only without a codec.
    void seek(int64_t offset);

  private:
    File file_;
    std::unique_ptr<arrow::util::Codec> codec_; // Null for a plain file.
    std::shared_ptr<arrow::io::InputStream> stream_;
};

// Write one Zstandard frame, and return its size. Any number of threads may call this.
size_t compress_frame(std::span<uint8_t> out, std::span<const uint8_t> data);

// Unpack one, which must fill `out` exactly.
void decompress_frame(std::span<uint8_t> out, std::span<const uint8_t> frame);

} // namespace evt
#endif
