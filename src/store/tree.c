/* Moving files and removing folders, wherever they are. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "store/file.h"
#include "store/local.h"
#include "store/path.h"
#include "store/remote.h"
#include "store/snapshot.h"

/* S3 moves a file by copying it in one request, and copies no more than this. */
#define LARGEST_MOVE (INT64_C(5) << 30)

#define COPY_STEP EVT_MIB

static evtok_status copy_all(evt_context *ctx, evt_upload *upload, evt_input *input, char *buffer) {
    for (size_t got = COPY_STEP; got == COPY_STEP;) {
        EVT_TRY(evt_input_read(ctx, input, buffer, COPY_STEP, &got));
        EVT_TRY(evt_upload_write(ctx, upload, buffer, got));
    }
    return evt_upload_close(ctx, upload);
}

evtok_status evt_object_move(evt_context *ctx, const evt_file_info *file, const char *to) {
    if (file->size <= LARGEST_MOVE) return evt_remote_move(ctx, file->path, to);
    evt_input *input = NULL;
    evt_upload upload = {0};
    char *buffer = evt_alloc(ctx, COPY_STEP, 1);
    if (!buffer) return EVTOK_NO_MEMORY;
    evtok_status status = evt_input_open(ctx, &input, file->path, EVTOK_CODEC_NONE);
    if (status == EVTOK_OK) status = evt_upload_open(ctx, &upload, to);
    if (status == EVTOK_OK) status = copy_all(ctx, &upload, input, buffer);
    evt_upload_abandon(&upload);
    evt_input_close(input);
    evt_free(buffer);
    return status == EVTOK_OK ? evt_remote_remove(ctx, file->path) : status;
}

evtok_status evt_file_move(evt_context *ctx, const char *from, const char *to) {
    if (evt_path_is_uri(from)) {
        evt_file_info file;
        EVT_TRY(evt_remote_stat(ctx, &file, from));
        return evt_object_move(ctx, &file, to);
    }
    EVT_TRY(evt_local_make_parents(ctx, to));
    return rename(from, to) == 0 ? EVTOK_OK : evt_local_fail(ctx, errno, "move", from);
}

evtok_status evt_file_link(evt_context *ctx, const char *from, const char *to) {
    EVT_TRY(evt_local_make_parents(ctx, to));
    if (linkat(AT_FDCWD, from, AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0) return EVTOK_OK;
    evt_output *output = NULL;
    evtok_status status = evt_output_open(ctx, &output, to);
    if (status == EVTOK_OK) status = evt_output_pour(ctx, output, from);
    if (status == EVTOK_OK) status = evt_output_finish(ctx, output);
    evt_output_free(output);
    return status;
}

evtok_status evt_folder_remove(evt_context *ctx, const char *path) {
    if (!evt_path_is_uri(path)) {
        int number = evt_local_remove_tree(path);
        return number == 0 ? EVTOK_OK : evt_local_fail(ctx, number, "remove", path);
    }
    evt_snapshot below = {0};
    evtok_status status = evt_snapshot_take(ctx, &below, path);
    for (size_t i = 0; status == EVTOK_OK && i < below.count; i++)
        status = evt_remote_remove(ctx, below.files[i].path);
    evt_snapshot_free(&below);
    return status;
}
