#include "store/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/credentials.h"
#include "store/path.h"

/* Some systems refuse a larger transfer. */
#define MAX_TRANSFER ((size_t)1 << 30)
#define MAX_DRAFTS 1000

evtok_status evt_local_only(evt_context *ctx, const char *path) {
    if (!evt_path_is_uri(path)) return evt_refuse_credentials(ctx, path);
    /* The rest of a URI can hold a password, so only the scheme is quoted. */
    return EVT_FAIL(ctx, EVTOK_USAGE, "'%.*s://' paths are not supported here; use a local path",
                    (int)strcspn(path, ":"), path);
}

evtok_status evt_local_fail(evt_context *ctx, int number, const char *action, const char *path) {
    if (number == ENOSPC) {
        return EVT_FAIL(ctx, EVTOK_IO, "cannot %s '%s': the disk is full", action, path);
    }
    if (number == EDQUOT) {
        return EVT_FAIL(ctx, EVTOK_IO, "cannot %s '%s': the disk quota is used up", action, path);
    }
    evtok_status status = evt_fail_errno(ctx, number, action, path);
    return status == EVTOK_OK ? EVTOK_IO : status;
}

int evt_local_open(const char *path, int flags) {
    int file;
    do {
        file = open(path, flags | O_CLOEXEC, 0666);
    } while (file < 0 && errno == EINTR);
    return file;
}

evtok_status evt_local_read(evt_context *ctx, int file, const char *path, void *buffer, size_t size,
                            size_t *got) {
    *got = 0;
    while (*got < size) {
        size_t left = size - *got;
        ssize_t count =
            read(file, (char *)buffer + *got, left < MAX_TRANSFER ? left : MAX_TRANSFER);
        if (count == 0) break;
        if (count > 0) {
            *got += (size_t)count;
        } else if (errno == EINTR) {
            EVT_TRY(evt_check_cancel(ctx));
        } else {
            return evt_local_fail(ctx, errno, "read", path);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_local_write(evt_context *ctx, int file, const char *path, const void *data,
                             size_t size) {
    const char *at = data;
    while (size > 0) {
        ssize_t count = write(file, at, size < MAX_TRANSFER ? size : MAX_TRANSFER);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return evt_local_fail(ctx, count < 0 ? errno : ENOSPC, "write", path);
        at += count;
        size -= (size_t)count;
    }
    return EVTOK_OK;
}

void evt_local_start_sync(int file, int64_t offset, int64_t size) {
#ifdef SYNC_FILE_RANGE_WRITE
    /* Only a head start: the commit's fsync reports what went wrong. */
    (void)sync_file_range(file, offset, size, SYNC_FILE_RANGE_WRITE);
#else
    (void)file;
    (void)offset;
    (void)size;
#endif
}

evtok_status evt_local_close(evt_context *ctx, int file, const char *path) {
    if (close(file) == 0 || errno == EINTR) return EVTOK_OK;
    return evt_local_fail(ctx, errno, "write", path);
}

/* Write, sync where the file allows it, and close. */
static evtok_status fill(evt_context *ctx, int file, const char *path, evt_str contents) {
    evtok_status status = evt_local_write(ctx, file, path, contents.data, contents.size);
    if (status == EVTOK_OK && fsync(file) != 0 && errno != EINVAL && errno != ENOTSUP) {
        status = evt_local_fail(ctx, errno, "write", path);
    }
    if (status == EVTOK_OK) return evt_local_close(ctx, file, path);
    close(file);
    return status;
}

/* Create a hidden file beside `target`, under a name that no other writer has. */
static evtok_status create_draft(evt_context *ctx, int *file, const char **draft, evt_arena *arena,
                                 const char *target) {
    for (int attempt = 0; attempt < MAX_DRAFTS; attempt++) {
        const char *suffix = evt_arena_printf(ctx, arena, ".evtok-%d", attempt);
        *draft = suffix ? evt_path_hidden(ctx, arena, target, suffix) : NULL;
        if (!*draft) return EVTOK_NO_MEMORY;
        *file = evt_local_open(*draft, O_WRONLY | O_CREAT | O_EXCL);
        if (*file >= 0) return EVTOK_OK;
        if (errno != EEXIST) break;
    }
    return evt_local_fail(ctx, errno, "create", target);
}

static evtok_status replace_by_draft(evt_context *ctx, evt_arena *arena, const evt_local_entry *old,
                                     evt_str contents) {
    const char *target = old->path;
    if (old->kind == EVT_LOCAL_FILE) EVT_TRY(evt_local_resolve(ctx, &target, arena, old->path));
    const char *parent = evt_path_parent(ctx, arena, target);
    if (!parent) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_local_make_parents(ctx, target));

    int file = -1;
    const char *draft = "";
    EVT_TRY(create_draft(ctx, &file, &draft, arena, target));
    /* Some file systems have no permissions to keep. */
    if (old->kind == EVT_LOCAL_FILE) (void)fchmod(file, (mode_t)old->permissions);
    evtok_status status = fill(ctx, file, old->path, contents);
    if (status == EVTOK_OK && rename(draft, target) != 0) {
        status = evt_local_fail(ctx, errno, "replace", old->path);
    }
    if (status == EVTOK_OK) return evt_local_sync(ctx, parent);
    unlink(draft);
    return status;
}

evtok_status evt_local_replace(evt_context *ctx, const char *path, evt_str contents) {
    evt_local_entry old;
    EVT_TRY(evt_local_stat(ctx, &old, path));
    if (old.kind == EVT_LOCAL_FOLDER || !*evt_path_name(path)) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "cannot write '%s': give the name of a file, not a folder", path);
    }
    if (old.kind == EVT_LOCAL_SPECIAL) {
        /* A pipe or a device is written to, and must not give way to a file. */
        int file = evt_local_open(path, O_WRONLY);
        if (file < 0) return evt_local_fail(ctx, errno, "open", path);
        return fill(ctx, file, path, contents);
    }
    evt_arena arena = {0};
    evtok_status status = replace_by_draft(ctx, &arena, &old, contents);
    evt_arena_free(&arena);
    return status;
}
