/* A build into OUT has these beside it, none of which outlasts it:
 *
 *     .OUT.evtok-lock           held with flock(), where the file system has it
 *     .OUT.evtok-new/ID/        what is being written or thrown away; never worth keeping
 *     .OUT.evtok-new/ID.claim   there until a later build takes the place over
 *     .OUT.evtok-new/ID.work/   what the tasks of a cluster leave for each other
 *     .OUT.evtok-gone           an earlier build's .OUT.evtok-new, while it is being removed
 *     .OUT.evtok-old            the earlier OUT, whole, while two renames stand in for an exchange
 *
 * The lock only spares a second build its work. Safety comes from the claim, because some file
 * systems have no locks, and others have locks that hold on one machine alone. */
#include "store/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/local.h"
#include "store/object_store.h"
#include "store/path.h"

/* A wheel is built with the headers of an older Linux than it mostly runs on. */
#if defined(STATX_BASIC_STATS) && !defined(STATX_ATTR_MOUNT_ROOT)
#define STATX_ATTR_MOUNT_ROOT 0x2000
#endif

struct evt_stage {
    evt_object_stage *remote; /* For a URI. It then does all the work. */
    evt_arena arena;
    const char *path;   /* As given, for messages. */
    const char *target; /* Absolute, with links resolved. */
    const char *parent;
    const char *lock_path, *staging, *gone, *aside;
    const char *fresh, *claim, *work; /* In `staging`. `fresh` is set last. */
    evt_replace_check check;
    bool updates;
    int lock; /* -1 unless it is held. */
};

/* ---- Finding the place ---- */

static evtok_status refuse(evt_context *ctx, const evt_stage *stage, const char *reason) {
    return EVT_FAIL(ctx, EVTOK_USAGE, "cannot %s '%s': %s", stage->updates ? "change" : "build in",
                    stage->path, reason);
}

static evtok_status stat_target(evt_context *ctx, evt_local_entry *out, const evt_stage *stage,
                                const char *path) {
    EVT_TRY(evt_local_stat(ctx, out, path));
    if (out->kind == EVT_LOCAL_NOTHING || out->kind == EVT_LOCAL_FOLDER) return EVTOK_OK;
    if (out->kind == EVT_LOCAL_BROKEN_LINK) {
        return refuse(ctx, stage, "it is a link that leads nowhere");
    }
    return refuse(ctx, stage, "it is a file, and a dataset is a folder");
}

static bool is_mount_point(const evt_local_entry *folder, const evt_local_entry *parent) {
#ifdef STATX_ATTR_MOUNT_ROOT
    /* This also knows a bind mount from the same device. */
    struct statx status;
    if (statx(AT_FDCWD, folder->path, 0, 0, &status) == 0 &&
        (status.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT)) {
        return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
    }
#endif
    return folder->device != parent->device || evt_local_same(folder, parent);
}

/* Refuse, before any work is done, a folder that another cannot take the place of. */
static evtok_status check_movable(evt_context *ctx, const evt_stage *stage,
                                  const evt_local_entry *folder) {
    evt_local_entry other;
    EVT_TRY(evt_local_stat(ctx, &other, "."));
    if (evt_local_same(folder, &other)) {
        return refuse(
            ctx, stage,
            stage->updates
                ? "the whole folder is replaced, and this is the current one; run this from "
                  "outside it"
                : "a build replaces the whole folder, and this is the current one; name a "
                  "folder inside it");
    }
    EVT_TRY(evt_local_stat(ctx, &other, stage->parent));
    if (is_mount_point(folder, &other)) {
        return refuse(ctx, stage,
                      stage->updates
                          ? "the whole folder is replaced, and this is a mount point; mount the "
                            "folder above it"
                          : "a build replaces the whole folder, and this is a mount point; name a "
                            "folder inside it");
    }
    return EVTOK_OK;
}

/* Every spelling of one place must come to the same target, and so to the same lock. */
static evtok_status resolve_target(evt_context *ctx, evt_stage *stage, const char *path,
                                   bool exists) {
    evt_arena *arena = &stage->arena;
    if (exists) {
        EVT_TRY(evt_local_resolve(ctx, &stage->target, arena, path));
        stage->parent = evt_path_parent(ctx, arena, stage->target);
        return stage->parent ? EVTOK_OK : EVTOK_NO_MEMORY;
    }
    const char *parent = evt_path_parent(ctx, arena, path);
    if (!parent) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_local_resolve(ctx, &stage->parent, arena, parent));
    stage->target = evt_path_join(ctx, arena, stage->parent, evt_path_name(path));
    return stage->target ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status find_place(evt_context *ctx, evt_stage *stage, const char *given) {
    evt_arena *arena = &stage->arena;
    stage->path = evt_arena_copy(ctx, arena, evt_path_trim(evt_str_of(given)));
    if (!stage->path) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_local_make_parents(ctx, stage->path));

    evt_local_entry entry;
    EVT_TRY(stat_target(ctx, &entry, stage, stage->path));
    bool exists = entry.kind == EVT_LOCAL_FOLDER;
    EVT_TRY(resolve_target(ctx, stage, stage->path, exists));
    if (exists) EVT_TRY(check_movable(ctx, stage, &entry));

    stage->lock_path = evt_path_hidden(ctx, arena, stage->target, ".evtok-lock");
    stage->staging = evt_path_hidden(ctx, arena, stage->target, ".evtok-new");
    stage->aside = evt_path_hidden(ctx, arena, stage->target, ".evtok-old");
    stage->gone = evt_path_hidden(ctx, arena, stage->target, ".evtok-gone");
    bool named = stage->lock_path && stage->staging && stage->aside && stage->gone;
    return named ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* ---- Locking ---- */

static bool has_name(int file, const char *path) {
    struct stat opened;
    struct stat named;
    return fstat(file, &opened) == 0 && lstat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

/* Lustre without its `flock` option gives ENOSYS, and NFS without its lock service ENOLCK. */
static bool means_no_locks(int number) {
    return number == ENOSYS || number == ENOLCK || number == ENOTSUP || number == EINVAL;
}

/* A holder removes the file before it lets go. So a lock on a file that has lost its name means
 * nothing, and is taken again on the file that has the name now. */
static evtok_status lock(evt_context *ctx, evt_stage *stage) {
    for (int attempt = 0; attempt < 100; attempt++) {
        int file = evt_local_open(stage->lock_path, O_RDWR | O_CREAT | O_NOFOLLOW);
        if (file < 0) return evt_local_fail(ctx, errno, "write beside", stage->path);
        int number = flock(file, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
        if (number == 0 && has_name(file, stage->lock_path)) {
            stage->lock = file;
            return EVTOK_OK;
        }
        close(file);
        if (number == EWOULDBLOCK) break;
        if (means_no_locks(number)) {
            unlink(stage->lock_path);
            return EVTOK_OK;
        }
        if (number != 0 && number != EINTR) return evt_local_fail(ctx, number, "lock", stage->path);
    }
    return EVT_FAIL(ctx, EVTOK_IO, "another build is writing to '%s'; wait for it%s", stage->path,
                    stage->updates ? "" : ", or choose another folder");
}

/* ---- Beginning ---- */

/* In one step first, so that a build which is still running has all of its folder or none. */
static evtok_status discard(evt_context *ctx, const evt_stage *stage, const char *folder) {
    EVT_TRY(evt_folder_remove(ctx, stage->gone));
    if (rename(folder, stage->gone) == 0) return evt_folder_remove(ctx, stage->gone);
    return errno == ENOENT ? EVTOK_OK : evt_local_fail(ctx, errno, "remove", folder);
}

/* Put back a folder that a killed build had set aside, unless its successor arrived. */
static evtok_status put_back(evt_context *ctx, const evt_stage *stage) {
    if (access(stage->aside, F_OK) != 0) return EVTOK_OK;
    if (rename(stage->aside, stage->target) == 0) return EVTOK_OK;
    if (errno != ENOTEMPTY && errno != EEXIST) {
        return evt_local_fail(ctx, errno, "put back", stage->aside);
    }
    return discard(ctx, stage, stage->aside);
}

/* Look at what is at the target now, and check that it may go. */
static evtok_status check_target(evt_context *ctx, evt_local_entry *target,
                                 const evt_stage *stage) {
    EVT_TRY(stat_target(ctx, target, stage, stage->target));
    if (target->kind == EVT_LOCAL_NOTHING) return EVTOK_OK;

    evt_buffer entries = {0};
    evt_arena arena = {0};
    evtok_status status = evt_local_list(ctx, &entries, &arena, stage->target);
    bool empty = entries.size == 0;
    evt_buffer_free(&entries);
    evt_arena_free(&arena);
    return status != EVTOK_OK || empty ? status : stage->check(ctx, stage->path);
}

static evtok_status claim(evt_context *ctx, evt_stage *stage) {
    evt_nonce id;
    EVT_TRY(evt_nonce_make(ctx, &id));
    const char *fresh = evt_path_join(ctx, &stage->arena, stage->staging, id.text);
    if (!fresh) return EVTOK_NO_MEMORY;
    stage->claim = evt_arena_printf(ctx, &stage->arena, "%s.claim", fresh);
    stage->work = evt_arena_printf(ctx, &stage->arena, "%s.work", fresh);
    if (!stage->claim || !stage->work) return EVTOK_NO_MEMORY;
    stage->fresh = fresh;
    bool made = (mkdir(stage->staging, 0777) == 0 || errno == EEXIST) &&
                mkdir(stage->claim, 0777) == 0 && mkdir(fresh, 0777) == 0;
    return made ? EVTOK_OK : evt_local_fail(ctx, errno, "write beside", stage->path);
}

static evtok_status begin_on_disk(evt_context *ctx, evt_stage *stage, const char *path) {
    EVT_TRY(evt_local_only(ctx, path));
    EVT_TRY(find_place(ctx, stage, path));
    EVT_TRY(lock(ctx, stage));
    /* Without a lock the other stage may be in use, and a build that is refused must spare it. */
    if (stage->lock >= 0) EVT_TRY(discard(ctx, stage, stage->staging));
    EVT_TRY(put_back(ctx, stage));
    evt_local_entry target;
    EVT_TRY(check_target(ctx, &target, stage));
    if (stage->lock < 0) EVT_TRY(discard(ctx, stage, stage->staging));
    EVT_TRY(claim(ctx, stage));
    /* A private folder stays private, where the file system has permissions. */
    if (target.kind == EVT_LOCAL_FOLDER) {
        (void)chmod(stage->fresh, (mode_t)(target.permissions | S_IRWXU));
    }
    return EVTOK_OK;
}

evtok_status evt_stage_begin(evt_context *ctx, evt_stage **out, const char *path,
                             const evt_stage_rules *rules) {
    *out = NULL;
    if (!*path) return EVT_FAIL(ctx, EVTOK_USAGE, "the output path is empty");
    evt_stage *stage = evt_alloc(ctx, 1, sizeof *stage);
    if (!stage) return EVTOK_NO_MEMORY;
    *stage = (evt_stage){.check = rules->check, .updates = rules->updates, .lock = -1};

    evtok_status status = evt_path_is_uri(path)
                              ? evt_object_stage_begin(ctx, &stage->remote, path, rules)
                              : begin_on_disk(ctx, stage, path);
    if (status == EVTOK_OK) {
        *out = stage;
    } else {
        evt_stage_free(stage);
    }
    return status;
}

const char *evt_stage_folder(const evt_stage *stage) {
    return stage->remote ? evt_object_stage_folder(stage->remote) : stage->fresh;
}

const char *evt_stage_scratch_folder(const evt_stage *stage) {
    return stage->remote ? NULL : stage->fresh;
}

evtok_status evt_stage_work_folder(evt_context *ctx, const char **out, evt_stage *stage) {
    *out = evt_arena_printf(ctx, &stage->arena, "%s.work", evt_stage_folder(stage));
    return *out ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_stage_aside_folder(evt_context *ctx, const char **out, evt_stage *stage) {
    *out = evt_arena_printf(ctx, &stage->arena, "%s.work/aside", evt_stage_folder(stage));
    return *out ? EVTOK_OK : EVTOK_NO_MEMORY;
}

void evt_stage_clear_work(evt_context *ctx, const char *folder, evt_manifest_reader read) {
    evt_arena arena = {0};
    if (evt_path_is_uri(folder)) (void)evt_object_store_clear_work(ctx, folder, read);
    (void)evt_folder_remove(ctx, folder);
    const char *parent = evt_path_parent(ctx, &arena, folder);
    if (parent && !evt_path_is_uri(folder)) (void)rmdir(parent); /* Unless a later build uses it. */
    evt_arena_free(&arena);
}

evtok_status evt_stage_keep(evt_context *ctx, evt_stage *stage, const char *name) {
    if (stage->remote) return EVTOK_OK; /* There a file stays for as long as it is listed. */
    const char *from = evt_path_join(ctx, &stage->arena, stage->target, name);
    const char *to = evt_path_join(ctx, &stage->arena, stage->fresh, name);
    return from && to ? evt_file_link(ctx, from, to) : EVTOK_NO_MEMORY;
}

/* ---- Committing ---- */

/* Swap the fresh folder and the target. Gives 0 or an errno. */
static int exchange(const evt_stage *stage) {
#ifdef RENAME_EXCHANGE
    if (renameat2(AT_FDCWD, stage->fresh, AT_FDCWD, stage->target, RENAME_EXCHANGE) == 0) return 0;
    if (errno != EINVAL && errno != ENOSYS && errno != ENOTSUP) return errno;
#endif
    /* Wherever this stops short, the next build's put_back() finishes or undoes it. */
    if (rename(stage->target, stage->aside) != 0) return errno;
    if (rename(stage->fresh, stage->target) != 0) {
        int number = errno;
        (void)rename(stage->aside, stage->target);
        return number;
    }
    (void)rename(stage->aside, stage->fresh);
    return 0;
}

static int move(const char *from, const char *to) {
    return rename(from, to) == 0 ? 0 : errno;
}

evtok_status evt_stage_commit(evt_context *ctx, evt_stage *stage) {
    if (stage->remote) return evt_object_stage_commit(ctx, stage->remote);
    /* All is written by now. If the claim is still there, so is all of it; and if a later build
     * discards the folder after this, there is nothing to put in place. */
    evt_local_entry target;
    EVT_TRY(evt_local_stat(ctx, &target, stage->claim));
    if (target.kind == EVT_LOCAL_NOTHING)
        return EVT_FAIL(ctx, EVTOK_IO, EVT_TAKEN_OVER, stage->path);
    EVT_TRY(evt_local_sync_tree(ctx, stage->fresh));
    EVT_TRY(check_target(ctx, &target, stage));
    EVT_TRY(evt_check_cancel(ctx));

    bool replacing = target.kind == EVT_LOCAL_FOLDER;
    int number = replacing ? exchange(stage) : move(stage->fresh, stage->target);
    if (number != 0) return evt_local_fail(ctx, number, "put the dataset at", stage->path);

    /* A commit that fails must leave what was there before. */
    evtok_status status = evt_local_sync(ctx, stage->parent);
    if (status != EVTOK_OK) (void)(replacing ? exchange(stage) : move(stage->target, stage->fresh));
    return status;
}

void evt_stage_free(evt_stage *stage) {
    if (!stage) return;
    evt_object_stage_free(stage->remote);
    if (stage->fresh) {
        evt_local_remove_tree(stage->fresh);
        evt_local_remove_tree(stage->work);
        (void)rmdir(stage->claim);
        (void)rmdir(stage->staging); /* Unless a later build uses it. */
    }
    if (stage->lock >= 0) {
        unlink(stage->lock_path);
        close(stage->lock);
    }
    evt_arena_free(&stage->arena);
    evt_free(stage);
}
