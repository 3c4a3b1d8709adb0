/* A build into OUT keeps to OUT, as its credentials may reach no further:
 *
 *     OUT/.evtok-stage/ID.claim   there until a later build clears the stage
 *     OUT/.evtok-stage/ID/        what is being written
 *     OUT/.evtok-stage/ID.work/   what the tasks of a cluster leave for each other
 *     OUT/.evtok-stage/journal    the old and the new files, from just before the switch until it
 *                                 is done: each as its size, a space, its name and a NUL */
#include "store/bucket_stage.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "store/path.h"
#include "store/remote.h"
#include "store/snapshot.h"

#define CLAIM ".claim"
#define MANIFEST "manifest.json"

/* S3 moves a file by copying it, in one request. */
#define LARGEST_S3_COPY (INT64_C(5) << 30)

struct evt_bucket_stage {
    evt_arena arena;
    const evtok_backend *backend;
    evt_replace_check check;
    const char *target, *staging, *journal, *fresh, *claim;
    const char *work;     /* NULL unless it was asked for. */
    bool claimed;         /* There may be something of this build's to remove. */
    evt_snapshot present; /* What is at the target, the stage included. */
};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

bool evt_is_staging(const char *name) {
    return starts_with(name, EVT_STAGING_FOLDER "/");
}

static evtok_status look(evt_context *ctx, evt_bucket_stage *stage) {
    return evt_snapshot_take(ctx, &stage->present, stage->target);
}

/* The name that a file is staged for by this build, or NULL. */
static const char *staged_name(const evt_bucket_stage *stage, const evt_file_info *file) {
    size_t size = strlen(stage->fresh);
    bool staged = starts_with(file->path, stage->fresh) && file->path[size] == '/';
    return staged ? file->path + size + 1 : NULL;
}

static evtok_status check_target(evt_context *ctx, const evt_bucket_stage *stage) {
    for (size_t i = 0; i < stage->present.count; i++) {
        if (evt_is_staging(evt_snapshot_name(&stage->present, i))) continue;
        return stage->check(ctx, stage->target);
    }
    return EVTOK_OK;
}

/* ---- The journal ---- */

static evtok_status add_record(evt_context *ctx, evt_buffer *out, const char *name, int64_t size) {
    char digits[24];
    (void)snprintf(digits, sizeof digits, "%" PRId64 " ", size);
    EVT_TRY(evt_buffer_append(ctx, out, digits, strlen(digits)));
    return evt_buffer_append(ctx, out, name, strlen(name) + 1);
}

static evtok_status write_journal(evt_context *ctx, const evt_bucket_stage *stage) {
    const evt_snapshot *present = &stage->present;
    evt_buffer records = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < present->count; i++) {
        const char *name = evt_snapshot_name(present, i);
        if (evt_is_staging(name)) name = staged_name(stage, &present->files[i]);
        if (name) status = add_record(ctx, &records, name, present->files[i].size);
    }
    if (status == EVTOK_OK) {
        status = evt_remote_write(ctx, stage->journal, (evt_str){records.data, records.size});
    }
    evt_buffer_free(&records);
    return status;
}

typedef struct {
    evt_buffer text, record;
    evt_table records;
} journal;

/* A record that lacks its NUL was cut short. */
static evtok_status read_journal(evt_context *ctx, journal *out, const char *uri) {
    EVT_TRY(evt_file_read(ctx, &out->text, uri));
    const char *text = out->text.data;
    for (size_t start = 0, i = 0; i < out->text.size; i++) {
        if (text[i] != '\0') continue;
        uint32_t index = 0;
        EVT_TRY(evt_table_add(ctx, &out->records, (evt_str){text + start, i + 1 - start}, &index));
        start = i + 1;
    }
    return EVTOK_OK;
}

/* A file of another size is not the one that the journal means, but someone else's. */
static evtok_status remove_recorded(evt_context *ctx, journal *known, const evt_snapshot *present) {
    for (size_t i = 0; i < present->count; i++) {
        const evt_file_info *file = &present->files[i];
        known->record.size = 0;
        EVT_TRY(add_record(ctx, &known->record, evt_snapshot_name(present, i), file->size));
        evt_str record = {known->record.data, known->record.size};
        if (evt_table_find(&known->records, record) == EVT_ABSENT) continue;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_remote_remove(ctx, file->path));
    }
    return EVTOK_OK;
}

static evtok_status undo_switch(evt_context *ctx, const evt_bucket_stage *stage) {
    journal known = {0};
    evtok_status status = read_journal(ctx, &known, stage->journal);
    if (status == EVTOK_OK) status = remove_recorded(ctx, &known, &stage->present);
    evt_buffer_free(&known.text);
    evt_buffer_free(&known.record);
    evt_table_free(&known.records);
    return status;
}

/* ---- Beginning ---- */

/* A claim sorts before its build's files, so no build loses one of those and keeps its claim. */
static evtok_status clear_other_builds(evt_context *ctx, evt_bucket_stage *stage) {
    bool changed = false;
    for (size_t i = 0; i < stage->present.count; i++) {
        const char *name = evt_snapshot_name(&stage->present, i);
        if (!evt_is_staging(name) || strcmp(name, EVT_JOURNAL_FILE) == 0) continue;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_remote_remove(ctx, stage->present.files[i].path));
        changed = true;
    }
    /* One of them may have finished meanwhile. */
    return changed ? look(ctx, stage) : EVTOK_OK;
}

/* With a manifest the folder is whole: the journal's switch never began, or it ended. */
static evtok_status recover(evt_context *ctx, evt_bucket_stage *stage) {
    EVT_TRY(look(ctx, stage));
    bool whole = evt_snapshot_find(&stage->present, MANIFEST) != NULL;
    /* A build that is going to be refused must not stop one that is running. */
    if (whole) EVT_TRY(stage->check(ctx, stage->target));
    EVT_TRY(clear_other_builds(ctx, stage));
    if (evt_snapshot_find(&stage->present, EVT_JOURNAL_FILE)) {
        if (!evt_snapshot_find(&stage->present, MANIFEST)) EVT_TRY(undo_switch(ctx, stage));
        EVT_TRY(evt_remote_remove(ctx, stage->journal));
        EVT_TRY(look(ctx, stage));
    }
    return whole ? EVTOK_OK : check_target(ctx, stage);
}

static evtok_status find_place(evt_context *ctx, evt_bucket_stage *stage, const char *uri) {
    evt_arena *arena = &stage->arena;
    evt_nonce id;
    EVT_TRY(evt_nonce_make(ctx, &id));
    const char *trimmed = evt_arena_copy(ctx, arena, evt_path_trim(evt_str_of(uri)));
    stage->target = trimmed ? evt_path_join(ctx, arena, NULL, trimmed) : NULL;
    stage->staging =
        stage->target ? evt_path_join(ctx, arena, stage->target, EVT_STAGING_FOLDER) : NULL;
    if (!stage->staging) return EVTOK_NO_MEMORY;
    stage->journal = evt_path_join(ctx, arena, stage->target, EVT_JOURNAL_FILE);
    stage->fresh = evt_path_join(ctx, arena, stage->staging, id.text);
    stage->claim = evt_arena_printf(ctx, arena, "%s/%s" CLAIM, stage->staging, id.text);
    return stage->journal && stage->fresh && stage->claim ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_bucket_stage_begin(evt_context *ctx, evt_bucket_stage **out, const char *uri,
                                    evt_replace_check check) {
    *out = NULL;
    EVT_TRY(evt_remote_check_writable(ctx, uri));
    evt_bucket_stage *stage = evt_alloc(ctx, 1, sizeof *stage);
    if (!stage) return EVTOK_NO_MEMORY;
    *stage = (evt_bucket_stage){.backend = ctx->backend, .check = check};
    *out = stage;
    EVT_TRY(find_place(ctx, stage, uri));

    evt_file_info info;
    EVT_TRY(evt_remote_stat(ctx, &info, stage->target));
    if (info.kind == EVT_FILE) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "cannot build in '%s': it is a file, and a dataset is a folder",
                        stage->target);
    }
    EVT_TRY(recover(ctx, stage));
    evt_snapshot_free(&stage->present);
    /* This also shows, before any work is done, that the place can be written. */
    stage->claimed = true;
    return evt_remote_write(ctx, stage->claim, evt_str_of("An evtok build is writing here.\n"));
}

const char *evt_bucket_stage_folder(const evt_bucket_stage *stage) {
    return stage->fresh;
}

evtok_status evt_bucket_stage_work_folder(evt_context *ctx, const char **out,
                                          evt_bucket_stage *stage) {
    *out = stage->work = evt_arena_printf(ctx, &stage->arena, "%s.work", stage->fresh);
    return *out ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* ---- Committing ---- */

static evtok_status check_staged(evt_context *ctx, const evt_bucket_stage *stage) {
    const evt_snapshot *present = &stage->present;
    if (!evt_snapshot_find(present, stage->claim + present->prefix_size)) {
        return EVT_FAIL(ctx, EVTOK_IO,
                        "another build has begun writing to '%s'; let it finish, or choose "
                        "another folder",
                        stage->target);
    }
    bool s3 = starts_with(stage->target, "s3:") || starts_with(stage->target, "s3a:");
    for (size_t i = 0; s3 && i < present->count; i++) {
        const char *name = staged_name(stage, &present->files[i]);
        if (!name || present->files[i].size <= LARGEST_S3_COPY) continue;
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "'%s' is over 5 GiB, which is the most that S3 moves; raise `shards` "
                        "under `output`",
                        name);
    }
    return EVTOK_OK;
}

static evtok_status remove_old(evt_context *ctx, const evt_snapshot *present) {
    const evt_file_info *manifest = evt_snapshot_find(present, MANIFEST);
    if (manifest) EVT_TRY(evt_remote_remove(ctx, manifest->path));
    for (size_t i = 0; i < present->count; i++) {
        if (&present->files[i] == manifest || evt_is_staging(evt_snapshot_name(present, i)))
            continue;
        EVT_TRY(evt_remote_remove(ctx, present->files[i].path));
    }
    return EVTOK_OK;
}

/* Move either the manifest or all the rest. */
static evtok_status move_new(evt_context *ctx, evt_bucket_stage *stage, bool manifest) {
    for (size_t i = 0; i < stage->present.count; i++) {
        const evt_file_info *file = &stage->present.files[i];
        const char *name = staged_name(stage, file);
        if (!name || (strcmp(name, MANIFEST) == 0) != manifest) continue;
        const char *to = evt_path_join(ctx, &stage->arena, stage->target, name);
        if (!to) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_remote_move(ctx, file->path, to));
    }
    return EVTOK_OK;
}

/* This does not stop for the cancel flag: going on is the quickest way to a whole folder. */
static evtok_status switch_over(evt_context *ctx, evt_bucket_stage *stage) {
    EVT_TRY(remove_old(ctx, &stage->present));
    EVT_TRY(move_new(ctx, stage, false));
    return move_new(ctx, stage, true);
}

evtok_status evt_bucket_stage_commit(evt_context *ctx, evt_bucket_stage *stage) {
    /* Only what is listed here is removed, and the check sees at least that. */
    EVT_TRY(look(ctx, stage));
    EVT_TRY(check_staged(ctx, stage));
    EVT_TRY(check_target(ctx, stage));
    EVT_TRY(write_journal(ctx, stage));
    EVT_TRY(evt_check_cancel(ctx));

    evtok_status status = switch_over(ctx, stage);
    if (status != EVTOK_OK) {
        return EVT_FAIL(ctx, status,
                        "'%s' may hold no dataset until it is built again, as the switch to the "
                        "new files failed: %s",
                        stage->target, ctx->error.message);
    }
    evt_context quiet = {.backend = stage->backend};
    (void)evt_remote_remove(&quiet, stage->journal);
    return EVTOK_OK;
}

/* This gives up at the first failure, as the server may be gone. The next build does the rest. */
static evtok_status clear_own(evt_context *ctx, evt_bucket_stage *stage) {
    EVT_TRY(evt_remote_remove(ctx, stage->claim));
    EVT_TRY(evt_folder_remove(ctx, stage->fresh));
    if (stage->work) EVT_TRY(evt_folder_remove(ctx, stage->work));
    /* With no file below it this names nothing, but a backend may have empty folders to drop. */
    return evt_remote_remove(ctx, stage->staging);
}

void evt_bucket_stage_free(evt_bucket_stage *stage) {
    if (!stage) return;
    evt_context quiet = {.backend = stage->backend};
    if (stage->claimed) (void)clear_own(&quiet, stage);
    evt_snapshot_free(&stage->present);
    evt_arena_free(&stage->arena);
    evt_free(stage);
}
