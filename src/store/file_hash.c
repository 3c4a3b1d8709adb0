/* Checksums of parts of a file. */
#include "base/hash.h"
#include "store/backend.h"
#include "store/file.h"
#include "store/path.h"

#define READ_SIZE (256 * EVT_KIB)

static evtok_status add_next(evt_context *ctx, evt_checksum *checksum, evt_input *input,
                             int64_t size, void *room) {
    for (; size > 0; size -= (int64_t)READ_SIZE) {
        size_t got = 0;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_input_read(ctx, input, room, evt_min(READ_SIZE, (size_t)size), &got));
        evt_checksum_add(checksum, room, got);
    }
    return EVTOK_OK;
}

bool evt_file_can_seek(const evt_context *ctx, const char *path) {
    return !evt_path_is_uri(path) || evt_backend_of(ctx).seek_input;
}

evtok_status evt_file_hash(evt_context *ctx, uint64_t *out, const char *path, const int64_t *spans,
                           size_t n_spans) {
    void *room = evt_alloc(ctx, READ_SIZE, 1);
    if (!room) return EVTOK_NO_MEMORY;
    evt_checksum checksum, skipped;
    evt_checksum_begin(&checksum);
    evt_checksum_begin(&skipped);
    bool can_seek = evt_file_can_seek(ctx, path);
    evt_input *input = NULL;
    evtok_status status = evt_input_open(ctx, &input, path, EVTOK_CODEC_NONE);
    for (size_t i = 0; status == EVTOK_OK && i < n_spans; i++) {
        int64_t at = i > 0 ? spans[2 * i - 1] : 0, start = spans[2 * i];
        if (start > at) {
            status = can_seek ? evt_input_seek(ctx, input, start)
                              : add_next(ctx, &skipped, input, start - at, room);
        }
        if (status == EVTOK_OK)
            status = add_next(ctx, &checksum, input, spans[2 * i + 1] - start, room);
    }
    *out = evt_checksum_value(&checksum);
    evt_input_close(input);
    evt_free(room);
    return status;
}
