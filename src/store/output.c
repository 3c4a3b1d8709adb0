#include "store/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/hash.h"
#include "store/local.h"
#include "store/path.h"
#include "store/remote.h"

#define BUFFER_SIZE (64 * EVT_KIB)

/* The disk starts on each span of this size while the build goes on, which leaves the commit
 * little to wait for. */
#define SYNC_STEP ((int64_t)(4 * EVT_MIB))

struct evt_output {
    int file;          /* -1 for a URI, and once it is closed. */
    evt_upload upload; /* Open instead of `file`, for a URI. */
    int64_t written;
    int64_t syncing; /* The bytes before this are on their way to the disk. */
    bool ends_in_hole;
    bool is_temporary;
    evt_checksum checksum;
    size_t buffered;
    char buffer[BUFFER_SIZE];
    char path[];
};

size_t evt_output_allowance(const char *path) {
    return evt_path_is_uri(path) ? EVT_UPLOAD_SIZE : 0;
}

static evtok_status create(evt_context *ctx, evt_output *output) {
    const char *path = output->path;
    if (evt_path_is_uri(path)) return evt_upload_open(ctx, &output->upload, path);
    EVT_TRY(evt_local_only(ctx, path));
    EVT_TRY(evt_local_make_parents(ctx, path));
    output->file = evt_local_open(path, O_WRONLY | O_CREAT | O_TRUNC);
    return output->file >= 0 ? EVTOK_OK : evt_local_fail(ctx, errno, "create", path);
}

evtok_status evt_output_open(evt_context *ctx, evt_output **out, const char *path) {
    *out = NULL;
    size_t path_size = strlen(path) + 1;
    evt_output *output = evt_alloc_zeroed(ctx, 1, sizeof *output + path_size);
    if (!output) return EVTOK_NO_MEMORY;
    memcpy(output->path, path, path_size);
    evt_checksum_begin(&output->checksum);
    output->file = -1;

    evtok_status status = create(ctx, output);
    if (status == EVTOK_OK) {
        *out = output;
    } else {
        evt_free(output);
    }
    return status;
}

void evt_output_mark_temporary(evt_output *output) {
    output->is_temporary = true;
}

static void start_sync(evt_output *output, int64_t end) {
    if (output->is_temporary || end <= output->syncing) return;
    evt_local_start_sync(output->file, output->syncing, end - output->syncing);
    output->syncing = end;
}

static bool is_all_zeros(const char *bytes, size_t size) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static evtok_status write_through(evt_context *ctx, evt_output *output, const void *data,
                                  size_t size) {
    output->written += (int64_t)size;
    if (output->upload.backend) return evt_upload_write(ctx, &output->upload, data, size);
    if (size == 0) return EVTOK_OK;
    /* A long span of zeros is left as a hole, which reads as zeros and costs the disk nothing.
     * That is a third of an Arrow shard whose fields all have one token. */
    output->ends_in_hole = size >= BUFFER_SIZE && is_all_zeros(data, size) &&
                           lseek(output->file, (off_t)size, SEEK_CUR) >= 0;
    if (!output->ends_in_hole)
        EVT_TRY(evt_local_write(ctx, output->file, output->path, data, size));

    /* Whole steps only: writing to a page that is on its way can stall. */
    start_sync(output, output->written - output->written % SYNC_STEP);
    return EVTOK_OK;
}

static evtok_status flush(evt_context *ctx, evt_output *output) {
    EVT_TRY(write_through(ctx, output, output->buffer, output->buffered));
    output->buffered = 0;
    return EVTOK_OK;
}

evtok_status evt_output_write(evt_context *ctx, evt_output *output, const void *data, size_t size) {
    if (size == 0) return EVTOK_OK;
    if (!output->is_temporary) evt_checksum_add(&output->checksum, data, size);
    if (size > BUFFER_SIZE - output->buffered) EVT_TRY(flush(ctx, output));
    if (size >= BUFFER_SIZE) return write_through(ctx, output, data, size);
    memcpy(output->buffer + output->buffered, data, size);
    output->buffered += size;
    return EVTOK_OK;
}

evtok_status evt_output_pour(evt_context *ctx, evt_output *output, const char *from) {
    const size_t step = 4 * BUFFER_SIZE;
    evt_input *input = NULL;
    void *room = evt_alloc(ctx, step, 1);
    evtok_status status =
        room ? evt_input_open(ctx, &input, from, EVTOK_CODEC_NONE) : EVTOK_NO_MEMORY;
    for (size_t got = step; status == EVTOK_OK && got == step;) {
        status = evt_check_cancel(ctx);
        if (status == EVTOK_OK) status = evt_input_read(ctx, input, room, step, &got);
        if (status == EVTOK_OK) status = evt_output_write(ctx, output, room, got);
    }
    evt_input_close(input);
    evt_free(room);
    return status;
}

int64_t evt_output_size(const evt_output *output) {
    return output->written + (int64_t)output->buffered;
}

uint64_t evt_output_checksum(evt_output *output) {
    uint64_t value = evt_checksum_value(&output->checksum);
    evt_checksum_begin(&output->checksum);
    return value;
}

evtok_status evt_output_finish(evt_context *ctx, evt_output *output) {
    EVT_TRY(flush(ctx, output));
    if (output->upload.backend) return evt_upload_close(ctx, &output->upload);
    if (output->ends_in_hole && ftruncate(output->file, output->written) != 0)
        return evt_local_fail(ctx, errno, "write", output->path);
    start_sync(output, output->written);
    int file = output->file;
    output->file = -1;
    return evt_local_close(ctx, file, output->path);
}

void evt_output_free(evt_output *output) {
    if (!output) return;
    if (output->file >= 0) close(output->file);
    evt_upload_abandon(&output->upload);
    evt_free(output);
}
