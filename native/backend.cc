// The callbacks. Each one is a border that no exception may cross.
#include "evtok_arrow.h"

#include <cstdio>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include "codec.h"
#include "failure.h"
#include "objects.h"
#include "table.h"

namespace evt {
namespace {

evtok_status open_input(void *, void **input, const char *path, evtok_codec codec,
                        evtok_error *error) noexcept {
    *input = nullptr;
    return guard(error, [&] {
        *input = std::make_unique<Input>(open_file(path), codec, is_uri(path)).release();
    });
}

evtok_status read_input(void *, void *input, void *buffer, size_t size, size_t *got,
                        evtok_error *error) noexcept {
    *got = 0;
    return guard(error, [&] {
        *got = static_cast<Input *>(input)->read({static_cast<uint8_t *>(buffer), size});
    });
}

evtok_status seek_input(void *, void *input, int64_t offset, evtok_error *error) noexcept {
    return guard(error, [&] { static_cast<Input *>(input)->seek(offset); });
}

void close_input(void *, void *input) noexcept {
    delete static_cast<Input *>(input);
}

evtok_status open_table(void *, evtok_table *table, const char *path, evtok_table_format format,
                        evtok_error *error) noexcept {
    *table = {};
    return guard(error, [&] {
        auto opened = format == EVTOK_PARQUET ? open_parquet(open_file(path), is_uri(path))
                                              : open_ipc(open_file(path));
        *table = opened.release()->describe();
    });
}

evtok_status open_parquet_bytes(void *, evtok_table *table, const void *data, size_t size,
                                evtok_error *error) noexcept {
    *table = {};
    return guard(error, [&] {
        auto bytes = std::make_shared<arrow::Buffer>(static_cast<const uint8_t *>(data),
                                                     static_cast<int64_t>(size));
        auto file = std::make_shared<arrow::io::BufferReader>(std::move(bytes));
        *table = open_parquet(std::move(file), false).release()->describe();
    });
}

evtok_status read_table(void *, ArrowArrayStream *stream, void *handle,
                        const evtok_table_request *request, evtok_error *error) noexcept {
    *stream = {};
    return guard(error,
                 [&] { static_cast<const Table *>(handle)->export_stream(stream, *request); });
}

void close_table(void *, void *handle) noexcept {
    delete static_cast<Table *>(handle);
}

evtok_status compress(void *, void *out, size_t capacity, size_t *written, const void *data,
                      size_t size, evtok_error *error) noexcept {
    *written = 0;
    return guard(error, [&] {
        *written = compress_frame({static_cast<uint8_t *>(out), capacity},
                                  {static_cast<const uint8_t *>(data), size});
    });
}

evtok_status decompress(void *, void *out, size_t unpacked_size, const void *frame, size_t size,
                        evtok_error *error) noexcept {
    return guard(error, [&] {
        decompress_frame({static_cast<uint8_t *>(out), unpacked_size},
                         {static_cast<const uint8_t *>(frame), size});
    });
}

evtok_status stat(void *, evtok_entry_kind *kind, int64_t *size, const char *uri,
                  evtok_error *error) noexcept {
    return guard(error, [&] { *kind = stat_object(size, uri); });
}

evtok_status version(void *, int64_t *size, char *tag, size_t capacity, const char *uri,
                     evtok_error *error) noexcept {
    return guard(error, [&] {
        (void)std::snprintf(tag, capacity, "%s", object_version(size, uri).c_str());
    });
}

evtok_status list(void *, const char *uri, evtok_file_visitor visit, void *visitor,
                  evtok_error *error) noexcept {
    evtok_status visited = EVTOK_OK;
    const evtok_status listed = guard(error, [&] { visited = list_objects(uri, visit, visitor); });
    return listed == EVTOK_OK ? visited : listed;
}

evtok_status open_output(void *, void **output, const char *uri, evtok_error *error) noexcept {
    *output = nullptr;
    return guard(error, [&] { *output = std::make_unique<Upload>(locate(uri)).release(); });
}

evtok_status write_output(void *, void *output, const void *data, size_t size,
                          evtok_error *error) noexcept {
    return guard(error, [&] {
        static_cast<Upload *>(output)->write({static_cast<const uint8_t *>(data), size});
    });
}

evtok_status close_output(void *, void *output, evtok_error *error) noexcept {
    const std::unique_ptr<Upload> upload(static_cast<Upload *>(output));
    return guard(error, [&] { upload->close(); });
}

evtok_status move(void *, const char *from, const char *to, evtok_error *error) noexcept {
    return guard(error, [&] { move_object(from, to); });
}

evtok_status remove(void *, const char *uri, evtok_error *error) noexcept {
    return guard(error, [&] { remove_object(uri); });
}

constexpr evtok_backend backend = {
    .struct_size = sizeof(evtok_backend),
    .state = nullptr,
    .open_input = open_input,
    .read_input = read_input,
    .close_input = close_input,
    .open_table = open_table,
    .read_table = read_table,
    .close_table = close_table,
    .compress = compress,
    .stat = stat,
    .list = list,
    .open_output = open_output,
    .write_output = write_output,
    .close_output = close_output,
    .move = move,
    .remove = remove,
    .seek_input = seek_input,
    .version = version,
    .open_parquet_bytes = open_parquet_bytes,
    .list_lake = nullptr, // Arrow has no reader for their logs.
    .open_lake_file = nullptr,
    .decompress = decompress,
};

} // namespace
} // namespace evt

const evtok_backend *evtok_arrow_backend(void) {
    return &evt::backend;
}

void evtok_arrow_finish(void) {
    evtok_error ignored;
    (void)evt::guard(&ignored, evt::close_clients);
}
