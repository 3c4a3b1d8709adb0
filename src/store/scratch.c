#include "store/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/local.h"
#include "store/path.h"

struct evt_scratch {
    atomic_int file; /* -1 until the first write. */
    _Atomic uint64_t size;
    char folder[];
};

static evtok_status fail(evt_context *ctx, const evt_scratch *scratch, int number,
                         const char *action) {
    evt_local_fail(ctx, number, action, scratch->folder);
    return EVT_FAIL(ctx, EVTOK_IO, "%s; choose another folder with --tmp", ctx->error.message);
}

static evtok_status check_folder(evt_context *ctx, const char *folder) {
    if (evt_path_is_uri(folder)) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "scratch space must be local; give a folder with --tmp");
    }
    evt_local_entry entry;
    EVT_TRY(evt_local_stat(ctx, &entry, folder));
    if (entry.kind == EVT_LOCAL_FOLDER) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "there is no folder '%s' for scratch space; create it, or choose another "
                    "with --tmp",
                    folder);
}

evtok_status evt_scratch_new(evt_context *ctx, evt_scratch **out, const char *folder) {
    *out = NULL;
    if (!folder) folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/tmp";
    EVT_TRY(check_folder(ctx, folder));

    size_t folder_size = strlen(folder) + 1;
    evt_scratch *scratch = evt_alloc(ctx, 1, sizeof *scratch + folder_size);
    if (!scratch) return EVTOK_NO_MEMORY;
    atomic_init(&scratch->file, -1);
    atomic_init(&scratch->size, 0);
    memcpy(scratch->folder, folder, folder_size);
    *out = scratch;
    return EVTOK_OK;
}

/* A descriptor, or -1 and errno. */
static int create_nameless(const char *folder) {
#ifdef O_TMPFILE
    int nameless = open(folder, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (nameless >= 0) return nameless;
#endif
    char path[PATH_MAX];
    int size = snprintf(path, sizeof path, "%s/.evtok-scratch-XXXXXX", folder);
    if (size < 0 || (size_t)size >= sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0) unlink(path);
    return file;
}

/* Threads that come first together each create a file, and all but one drop theirs. */
static evtok_status need_file(evt_context *ctx, evt_scratch *scratch) {
    if (atomic_load(&scratch->file) >= 0) return EVTOK_OK;
    int file = create_nameless(scratch->folder);
    if (file < 0) return fail(ctx, scratch, errno, "create scratch space in");
    int none = -1;
    if (!atomic_compare_exchange_strong(&scratch->file, &none, file)) close(file);
    return EVTOK_OK;
}

const char *evt_scratch_folder(const evt_scratch *scratch) {
    return scratch->folder;
}

uint64_t evt_scratch_claim(evt_scratch *scratch, uint64_t size) {
    return atomic_fetch_add(&scratch->size, size);
}

evtok_status evt_scratch_write(evt_context *ctx, evt_scratch *scratch, uint64_t offset,
                               const void *data, size_t size) {
    EVT_TRY(need_file(ctx, scratch));
    int file = atomic_load(&scratch->file);
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) {
            return fail(ctx, scratch, count < 0 ? errno : ENOSPC, "write scratch data in");
        }
        done += (size_t)count;
    }
    return EVTOK_OK;
}

evtok_status evt_scratch_read(evt_context *ctx, evt_scratch *scratch, uint64_t offset, void *data,
                              size_t size) {
    int file = atomic_load(&scratch->file);
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, (char *)data + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return fail(ctx, scratch, count < 0 ? errno : EIO, "read scratch data in");
        done += (size_t)count;
    }
    return EVTOK_OK;
}

evtok_status evt_scratch_add(evt_context *ctx, evt_scratch *scratch, evt_extent *place,
                             const void *data, size_t size) {
    *place = (evt_extent){evt_scratch_claim(scratch, size), size};
    return evt_scratch_write(ctx, scratch, place->offset, data, size);
}

void evt_scratch_free(evt_scratch *scratch) {
    if (!scratch) return;
    int file = atomic_load(&scratch->file);
    if (file >= 0) close(file);
    evt_free(scratch);
}
