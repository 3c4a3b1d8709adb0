#include "store/backend.h"

#include <stdint.h>
#include <string.h>

#include "store/path.h"
#include "store/remote.h"
#include "store/stat.h"

static evtok_status fail_to_read(evt_context *ctx, evtok_status status, const char *path,
                                 evtok_error *error) {
    return EVT_FAIL(ctx, status, "cannot read '%s': %s", path, evt_backend_cause(error));
}

static evtok_status fail_without_backend(evt_context *ctx, const char *path, const char *kind) {
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "cannot read '%s': %s files need a backend, and the options give none for "
                    "them; evtok_arrow.h says what its backend reads",
                    path, kind);
}

/* So that a missing file gets the same status and words under every backend. */
static evtok_status need_file(evt_context *ctx, const char *path) {
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, path));
    if (info.kind == EVT_NOTHING) {
        return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "cannot open '%s': no such file", path);
    }
    if (info.kind == EVT_FOLDER) {
        return EVT_FAIL(ctx, EVTOK_IO, "cannot read '%s': it is a folder", path);
    }
    return EVTOK_OK;
}

/* In an object store this check costs a request, so it is made only if opening fails. */
static evtok_status before_opening(evt_context *ctx, const char *path) {
    return evt_path_is_uri(path) ? evt_remote_check(ctx, path) : need_file(ctx, path);
}

static evtok_status fail_to_open(evt_context *ctx, evtok_status status, const char *path,
                                 evtok_error *error) {
    if (evt_path_is_uri(path) && status != EVTOK_CANCELLED) EVT_TRY(need_file(ctx, path));
    return fail_to_read(ctx, status, path, error);
}

evtok_status evt_backend_open_input(evt_context *ctx, void **input, const char *path,
                                    evtok_codec codec) {
    *input = NULL;
    EVT_TRY(before_opening(ctx, path));
    evtok_backend backend = evt_backend_of(ctx);
    if (!backend.open_input || !backend.read_input || !backend.close_input) {
        return fail_without_backend(ctx, path, evt_path_is_uri(path) ? "remote" : "compressed");
    }
    evtok_error error = {{0}};
    evtok_status status = backend.open_input(backend.state, input, path, codec, &error);
    if (status == EVTOK_OK) return EVTOK_OK;
    *input = NULL;
    return fail_to_open(ctx, status, path, &error);
}

evtok_status evt_backend_read_input(evt_context *ctx, void *input, const char *path, void *buffer,
                                    size_t size, size_t *got) {
    const evtok_backend *backend = ctx->backend;
    evtok_error error = {{0}};
    *got = 0;
    evtok_status status = backend->read_input(backend->state, input, buffer, size, got, &error);
    if (status == EVTOK_OK && *got <= size) return EVTOK_OK;
    *got = 0;
    return fail_to_read(ctx, status == EVTOK_OK ? EVTOK_IO : status, path, &error);
}

evtok_status evt_backend_seek_input(evt_context *ctx, void *input, const char *path,
                                    int64_t offset) {
    evtok_backend backend = evt_backend_of(ctx);
    if (!backend.seek_input)
        return EVT_FAIL(ctx, EVTOK_USAGE, "reading '%s' needs a backend with seek_input", path);
    evtok_error error = {{0}};
    evtok_status status = backend.seek_input(backend.state, input, offset, &error);
    return status == EVTOK_OK ? status : fail_to_read(ctx, status, path, &error);
}

void evt_backend_close_input(const evtok_backend *backend, void *input) {
    backend->close_input(backend->state, input);
}

/* Check what a callback that opens a table gave. */
static evtok_status accept_table(evt_context *ctx, evtok_table *table, const char *path,
                                 evtok_status status, evtok_error *error) {
    if (status == EVTOK_OK) {
        if (table->schema && table->n_groups >= 0) return EVTOK_OK;
        ctx->backend->close_table(ctx->backend->state, table->handle);
        status = EVTOK_IO;
    }
    *table = (evtok_table){0};
    return fail_to_open(ctx, status, path, error);
}

evtok_status evt_backend_open_table(evt_context *ctx, evtok_table *table, const char *path,
                                    evtok_table_format format) {
    *table = (evtok_table){0};
    EVT_TRY(before_opening(ctx, path));
    evtok_backend backend = evt_backend_of(ctx);
    if (!backend.open_table || !backend.read_table || !backend.close_table) {
        return fail_without_backend(ctx, path, format == EVTOK_PARQUET ? "Parquet" : "Arrow");
    }
    evtok_error error = {{0}};
    evtok_status status = backend.open_table(backend.state, table, path, format, &error);
    return accept_table(ctx, table, path, status, &error);
}

evtok_status evt_backend_open_lake_file(evt_context *ctx, evtok_table *table, const char *path,
                                        const char *snapshot) {
    *table = (evtok_table){0};
    EVT_TRY(before_opening(ctx, path));
    evtok_backend backend = evt_backend_of(ctx);
    if (!backend.open_lake_file || !backend.read_table || !backend.close_table)
        return fail_without_backend(ctx, path, "Delta and Iceberg");
    evtok_error error = {{0}};
    evtok_status status = backend.open_lake_file(backend.state, table, path, snapshot, &error);
    return accept_table(ctx, table, path, status, &error);
}

evtok_status evt_backend_open_parquet_bytes(evt_context *ctx, evtok_table *table, const char *path,
                                            const void *data, size_t size) {
    const evtok_backend *backend = ctx->backend;
    evtok_error error = {{0}};
    *table = (evtok_table){0};
    evtok_status status = backend->open_parquet_bytes(backend->state, table, data, size, &error);
    if (status == EVTOK_OK && table->schema) return EVTOK_OK;
    *table = (evtok_table){0};
    return fail_to_read(ctx, status == EVTOK_OK ? EVTOK_IO : status, path, &error);
}

evtok_status evt_backend_read_table(evt_context *ctx, struct ArrowArrayStream *stream,
                                    const evtok_table *table, const char *path,
                                    const evtok_table_request *request) {
    const evtok_backend *backend = ctx->backend;
    evtok_error error = {{0}};
    *stream = (struct ArrowArrayStream){0};
    evtok_status status =
        backend->read_table(backend->state, stream, table->handle, request, &error);
    if (status == EVTOK_OK && stream->release) return EVTOK_OK;
    *stream = (struct ArrowArrayStream){0};
    return fail_to_read(ctx, status == EVTOK_OK ? EVTOK_IO : status, path, &error);
}

void evt_backend_close_table(const evt_context *ctx, evtok_table *table) {
    if (table->schema) ctx->backend->close_table(ctx->backend->state, table->handle);
    *table = (evtok_table){0};
}

evtok_status evt_backend_compress(evt_context *ctx, evt_buffer *out, const void *data,
                                  size_t size) {
    evtok_backend backend = evt_backend_of(ctx);
    if (!backend.compress) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "writing Parquet needs a backend that compresses, and the options give "
                        "none; use the one in evtok_arrow.h, or `output: {format: arrow}`");
    }
    /* At least Zstandard's own bound. A size that would overflow fails to be reserved. */
    size_t capacity = size < SIZE_MAX / 2 ? size + size / 256 + 128 : SIZE_MAX;
    EVT_TRY(evt_buffer_reserve(ctx, out, capacity));

    evtok_error error = {{0}};
    size_t written = 0;
    char *end = (char *)out->data + out->size;
    evtok_status status =
        backend.compress(backend.state, end, capacity, &written, data, size, &error);
    if (status == EVTOK_OK && written > capacity) status = EVTOK_IO;
    if (status != EVTOK_OK)
        return EVT_FAIL(ctx, status, "cannot compress: %s", evt_backend_cause(&error));
    out->size += written;
    return EVTOK_OK;
}

evtok_status evt_backend_decompress(evt_context *ctx, evt_buffer *out, size_t size, evt_str frame) {
    evtok_backend backend = evt_backend_of(ctx);
    if (!backend.decompress) return EVT_FAIL(ctx, EVTOK_USAGE, "the backend cannot decompress");
    if (!evt_buffer_reuse(ctx, out, size)) return EVTOK_NO_MEMORY;
    evtok_error error = {{0}};
    evtok_status status =
        backend.decompress(backend.state, out->data, size, frame.data, frame.size, &error);
    if (status == EVTOK_OK) return EVTOK_OK;
    return EVT_FAIL(ctx, status, "cannot unpack a page: %s", evt_backend_cause(&error));
}
