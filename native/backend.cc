// The callbacks. Each one is a border that no exception may cross.
#include "backend.h"

#include "codec.h"
#include "failure.h"
#include "table.h"

namespace evt {
namespace {

evtok_status open_input(void *, void **input, const char *path, evtok_codec codec,
                        evtok_error *error) noexcept {
    *input = nullptr;
    return guard(error,
                 [&] { *input = std::make_unique<Input>(open_file(path), codec).release(); });
}

evtok_status read_input(void *, void *input, void *buffer, size_t size, size_t *got,
                        evtok_error *error) noexcept {
    *got = 0;
    return guard(error, [&] {
        *got = static_cast<Input *>(input)->read({static_cast<uint8_t *>(buffer), size});
    });
}

void close_input(void *, void *input) noexcept {
    delete static_cast<Input *>(input);
}

evtok_status open_table(void *, evtok_table *table, const char *path, evtok_table_format format,
                        evtok_error *error) noexcept {
    *table = {};
    return guard(error, [&] {
        const auto open = format == EVTOK_PARQUET ? open_parquet : open_ipc;
        *table = open(open_file(path)).release()->describe();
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
};

} // namespace
} // namespace evt

const evtok_backend *evtok_native_backend(void) {
    return &evt::backend;
}
