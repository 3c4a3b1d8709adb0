#include "store/listing.h"

#include <stdlib.h>

#include "store/glob.h"
#include "store/local.h"
#include "store/object_store.h"
#include "store/own_files.h"
#include "store/path.h"
#include "store/remote.h"
#include "store/snapshot.h"
#include "store/table_formats.h"

typedef struct {
    evt_buffer *files;
    evt_arena *arena;
    bool everything;              /* Otherwise data files only. */
    const evt_snapshot *snapshot; /* Stands in for the disk, unless it is NULL. */
    evt_table *checked;           /* Folders that are known to be no Delta table or the like. */
    bool lakes;                   /* The caller can read the live files of such a table. */
} search;

/* The folders that are being listed, innermost first. */
typedef struct trail {
    const evt_local_entry *folder;
    const struct trail *above;
} trail;

/* The first part of a glob, and what follows it. An empty name means that the glob has ended. */
typedef struct {
    evt_str name;
    const char *rest;
} glob_part;

static evtok_status follow(evt_context *ctx, const search *found, const evt_local_entry *entry,
                           const char *glob, const trail *above);

static evtok_status look_at(evt_context *ctx, evt_local_entry *out, const search *found,
                            const char *path) {
    if (!found->snapshot) return evt_local_stat(ctx, out, path);
    *out = evt_snapshot_stat(found->snapshot, path);
    return EVTOK_OK;
}

static evtok_status look_into(evt_context *ctx, evt_buffer *entries, evt_arena *arena,
                              const search *found, const char *folder) {
    if (!found->snapshot) return evt_local_list(ctx, entries, arena, folder);
    return evt_snapshot_list(ctx, entries, arena, found->snapshot, folder);
}

static glob_part first_part(const char *glob) {
    while (*glob == '/') {
        glob++;
    }
    size_t size = 0;
    while (glob[size] && glob[size] != '/') {
        size++;
    }
    return (glob_part){{glob, size}, glob + size};
}

static bool on_trail(const trail *at, const evt_local_entry *entry) {
    for (; at; at = at->above) {
        if (entry->kind == EVT_LOCAL_FOLDER && evt_local_same(at->folder, entry)) return true;
    }
    return false;
}

/* Hadoop gives a file this suffix until it has been copied whole. */
static bool is_being_copied(evt_str name) {
    return evt_glob_match(evt_str_of("*._COPYING_"), name);
}

/* As for Spark, a partition such as _day=1 is data all the same. */
static bool has_hiding_prefix(const char *name) {
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '='));
}

/* Tools keep their own files among the data under such names: _SUCCESS, .part-0.crc. */
static bool is_aside(const char *name) {
    return has_hiding_prefix(name) || is_being_copied(evt_str_of(name));
}

/* What sets a name aside is matched only where the pattern spells it out. */
static bool part_matches(evt_str part, const char *name) {
    if (has_hiding_prefix(name) && part.data[0] != name[0]) return false;
    if (is_being_copied(evt_str_of(name)) && !is_being_copied(part)) return false;
    return evt_glob_match(part, evt_str_of(name));
}

static evtok_status add_file(evt_context *ctx, const search *found, const evt_local_entry *entry) {
    if (!found->everything && entry->kind == EVT_LOCAL_BROKEN_LINK) {
        return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "'%s' is a link that leads nowhere", entry->path);
    }
    if (!found->everything && entry->kind == EVT_LOCAL_SPECIAL) {
        return EVT_FAIL(ctx, EVTOK_USAGE,
                        "'%s' is a pipe or a device, not a file; save its data to a file first",
                        entry->path);
    }
    if (!found->everything)
        EVT_TRY(evt_refuse_table_formats(ctx, found->checked, found->snapshot, entry->path));
    evt_file_info info = {.kind = EVT_FILE, .size = entry->size};
    info.path = evt_arena_copy(ctx, found->arena, evt_str_of(entry->path));
    if (!info.path) return EVTOK_NO_MEMORY;
    return evt_buffer_append(ctx, found->files, &info, sizeof info);
}

static evtok_status stat_child(evt_context *ctx, evt_local_entry *out, evt_arena *arena,
                               const search *found, const char *folder, evt_str name) {
    const char *text = evt_arena_copy(ctx, arena, name);
    const char *path = text ? evt_path_join(ctx, arena, folder, text) : NULL;
    return path ? look_at(ctx, out, found, path) : EVTOK_NO_MEMORY;
}

/* Whether evtok wrote this. A build's result must not become the next one's input just because it
 * was put in a folder of inputs. */
static evtok_status is_output(evt_context *ctx, bool *out, const search *found,
                              const evt_local_entry *entry) {
    evt_own_kind kind = EVT_OWN_NONE;
    evt_local_entry file = *entry, staging = {0};
    evt_arena arena = {0};
    evtok_status status = EVTOK_OK;
    bool folder = entry->kind == EVT_LOCAL_FOLDER;
    if (folder) {
        status = stat_child(ctx, &file, &arena, found, entry->path, evt_str_of(EVT_MANIFEST_FILE));
        if (status == EVTOK_OK)
            status = stat_child(ctx, &staging, &arena, found, entry->path,
                                evt_str_of(EVT_STAGING_FOLDER));
    }
    if (status == EVTOK_OK && file.size > 0 && evt_may_be_own(file.path))
        status = evt_own_kind_of(ctx, &kind, file.path);
    evt_arena_free(&arena);
    *out = folder ? kind == EVT_OWN_MANIFEST || staging.kind == EVT_LOCAL_FOLDER
                  : kind != EVT_OWN_NONE;
    return status;
}

/* Follow an entry that was not named, but met in a folder or by a wildcard. */
static evtok_status follow_met(evt_context *ctx, const search *found, const evt_local_entry *entry,
                               const char *glob, const trail *above) {
    bool output = false;
    if (!found->everything && (entry->kind == EVT_LOCAL_FOLDER || !*glob))
        EVT_TRY(is_output(ctx, &output, found, entry));
    return output ? EVTOK_OK : follow(ctx, found, entry, glob, above);
}

/* Follow `glob` from one entry of the folder that it is being matched in. */
static evtok_status follow_child(evt_context *ctx, const search *found,
                                 const evt_local_entry *child, const char *glob,
                                 const trail *here) {
    if (on_trail(here, child)) return found->everything ? add_file(ctx, found, child) : EVTOK_OK;
    const char *name = evt_path_name(child->path);
    glob_part part = first_part(glob);
    if (part.name.size == 0) {
        if (!found->everything && is_aside(name)) return EVTOK_OK;
        return follow_met(ctx, found, child, "", here);
    }
    if (evt_str_is(part.name, "**")) {
        return is_aside(name) ? EVTOK_OK : follow_met(ctx, found, child, glob, here);
    }
    return part_matches(part.name, name) ? follow_met(ctx, found, child, part.rest, here)
                                         : EVTOK_OK;
}

static evtok_status follow_children(evt_context *ctx, const search *found,
                                    const evt_local_entry *folder, const char *glob,
                                    const trail *above) {
    EVT_BUFFER_OF(evt_local_entry) list = {0};
    evt_arena arena = {0};
    const trail here = {folder, above};
    evtok_status status = look_into(ctx, &list.bytes, &arena, found, folder->path);
    const evt_local_entry *children = list.data;
    for (size_t i = 0; status == EVTOK_OK && i < EVT_N_ITEMS(list); i++) {
        status = follow_child(ctx, found, &children[i], glob, &here);
    }
    evt_buffer_free(&list.bytes);
    evt_arena_free(&arena);
    return status;
}

/* Follow a part of a glob as the name that it spells if there is one, and else as a pattern. */
static evtok_status follow_part(evt_context *ctx, const search *found,
                                const evt_local_entry *folder, const char *glob,
                                const trail *above) {
    glob_part part = first_part(glob);
    evt_arena arena = {0};
    evt_local_entry child = {0};
    evtok_status status = stat_child(ctx, &child, &arena, found, folder->path, part.name);
    if (status == EVTOK_OK && child.kind != EVT_LOCAL_NOTHING) {
        /* Nothing has been listed on the way to a child that the path names in full. */
        status = (above ? follow_met : follow)(ctx, found, &child, part.rest, above);
    } else if (status == EVTOK_OK && evt_glob_is_pattern(part.name)) {
        status = follow_children(ctx, found, folder, glob, above);
    }
    evt_arena_free(&arena);
    return status;
}

/* Add all the files of a folder, or those that are live if it is a Delta or Iceberg table. */
static evtok_status follow_folder(evt_context *ctx, const search *found,
                                  const evt_local_entry *folder, const trail *above) {
    bool is_lake = false;
    if (found->lakes) {
        EVT_TRY(evt_list_lake_folder(ctx, &is_lake, found->files, found->arena, found->snapshot,
                                     folder->path));
    }
    return is_lake ? EVTOK_OK : follow_children(ctx, found, folder, "", above);
}

/* Add the files that `glob` stands for, starting at `entry`. */
static evtok_status follow(evt_context *ctx, const search *found, const evt_local_entry *entry,
                           const char *glob, const trail *above) {
    if (entry->kind == EVT_LOCAL_NOTHING) return EVTOK_OK;
    if (entry->kind != EVT_LOCAL_FOLDER) return *glob ? EVTOK_OK : add_file(ctx, found, entry);

    glob_part part = first_part(glob);
    if (part.name.size == 0) return follow_folder(ctx, found, entry, above);
    if (!evt_str_is(part.name, "**")) return follow_part(ctx, found, entry, glob, above);

    /* Here ** is no folder at all, or one and maybe more. Where it ends the glob or another one
     * follows, the first reading covers the second. */
    EVT_TRY(follow(ctx, found, entry, part.rest, above));
    evt_str next = first_part(part.rest).name;
    if (next.size == 0 || evt_str_is(next, "**")) return EVTOK_OK;
    return follow_children(ctx, found, entry, glob, above);
}

/* Sort the files after the first `start` bytes, and drop those that a glob reached twice. */
static void sort_from(evt_buffer *files, size_t start) {
    size_t count = (files->size - start) / sizeof(evt_file_info);
    if (count == 0) return;
    evt_file_info *infos = (void *)((char *)files->data + start);
    qsort(infos, count, sizeof *infos, evt_file_order);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (evt_file_order(&infos[kept - 1], &infos[i]) != 0) infos[kept++] = infos[i];
    }
    files->size = start + kept * sizeof *infos;
}

/* Follow `glob` from `root`, a URI, with one listing of all that is below it. */
static evtok_status follow_remote(evt_context *ctx, search found, const char *root,
                                  const char *glob) {
    evt_snapshot snapshot = {0};
    found.snapshot = &snapshot;
    evtok_status status = evt_snapshot_take(ctx, &snapshot, root);
    if (status == EVTOK_OK) {
        evt_local_entry start = evt_snapshot_stat(&snapshot, snapshot.root);
        status = follow(ctx, &found, &start, glob, NULL);
    }
    evt_snapshot_free(&snapshot);
    return status;
}

/* A staged build is no part of the folder that it is staged in. */
static evtok_status list_remote_folder(evt_context *ctx, const search *found, const char *folder) {
    evt_snapshot snapshot = {0};
    evtok_status status = evt_snapshot_take(ctx, &snapshot, folder);
    for (size_t i = 0; status == EVTOK_OK && i < snapshot.count; i++) {
        const evt_file_info *file = &snapshot.files[i];
        if (evt_is_staging(evt_snapshot_name(&snapshot, i))) continue;
        evt_local_entry entry = {.path = file->path, .kind = EVT_LOCAL_FILE, .size = file->size};
        status = add_file(ctx, found, &entry);
    }
    evt_snapshot_free(&snapshot);
    return status;
}

evtok_status evt_list_folder(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                             const char *folder) {
    const search found = {.files = files, .arena = arena, .everything = true};
    if (evt_path_is_uri(folder)) return list_remote_folder(ctx, &found, folder);
    size_t start = files->size;
    evt_local_entry entry;
    EVT_TRY(evt_local_only(ctx, folder));
    EVT_TRY(evt_local_stat(ctx, &entry, folder));
    EVT_TRY(follow_children(ctx, &found, &entry, "", NULL));
    sort_from(files, start);
    return EVTOK_OK;
}

static evtok_status follow_remote_glob(evt_context *ctx, const search *found, const char *folder,
                                       const char *glob) {
    size_t plain = strcspn(glob, "*?[");
    while (plain > 0 && glob[plain - 1] != '/') {
        plain--;
    }
    const char *start = evt_arena_copy(ctx, found->arena, (evt_str){glob, plain});
    const char *root = start ? evt_path_join(ctx, found->arena, folder, start) : NULL;
    return root ? follow_remote(ctx, *found, root, glob + plain) : EVTOK_NO_MEMORY;
}

static evtok_status follow_glob(evt_context *ctx, const search *found, const char *folder,
                                const char *glob) {
    if (*glob == '/') folder = "/";
    if (evt_path_is_uri(folder) || evt_path_is_uri(glob)) {
        return follow_remote_glob(ctx, found, folder, glob);
    }
    evt_local_entry start;
    EVT_TRY(evt_local_stat(ctx, &start, *folder ? folder : "."));
    start.path = folder;
    return follow(ctx, found, &start, glob, NULL);
}

/* Follow a path as it is written, and say whether anything is there. */
static evtok_status follow_whole(evt_context *ctx, bool *exists, const search *found,
                                 const char *path) {
    evt_local_entry entry = {.path = path};
    if (evt_path_is_uri(path)) {
        evt_file_info info;
        EVT_TRY(evt_remote_stat(ctx, &info, path));
        *exists = info.kind != EVT_NOTHING;
        if (info.kind == EVT_FOLDER) return follow_remote(ctx, *found, path, "");
        entry.kind = *exists ? EVT_LOCAL_FILE : EVT_LOCAL_NOTHING;
        entry.size = info.size;
    } else {
        EVT_TRY(evt_local_only(ctx, path));
        EVT_TRY(evt_local_stat(ctx, &entry, path));
        *exists = entry.kind != EVT_LOCAL_NOTHING;
    }
    bool is_lake = false;
    if (found->lakes && entry.kind == EVT_LOCAL_FILE)
        EVT_TRY(evt_list_lake_version(ctx, &is_lake, found->files, found->arena, path));
    return is_lake ? EVTOK_OK : follow(ctx, found, &entry, "", NULL);
}

static evtok_status follow_path(evt_context *ctx, const search *found, const char *folder,
                                const char *path) {
    evt_buffer *files = found->files;
    size_t start = files->size;
    const char *whole = evt_path_join(ctx, found->arena, folder, path);
    if (!whole) return EVTOK_NO_MEMORY;

    /* A glob's listing also shows a name that exists as it is written, so a bucket is asked once.
     */
    bool is_glob = evt_glob_is_pattern(evt_str_of(path));
    bool exists = false;
    if (is_glob && evt_path_is_uri(whole)) {
        EVT_TRY(evt_remote_check(ctx, whole));
    } else {
        EVT_TRY(follow_whole(ctx, &exists, found, whole));
    }

    const char *complaint = "there is no file or folder";
    if (exists) {
        complaint = "there is no data file in the folder";
    } else if (is_glob) {
        complaint = "no file matches";
        EVT_TRY(follow_glob(ctx, found, folder ? folder : "", path));
    }
    if (files->size == start) return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "%s '%s'", complaint, whole);
    sort_from(files, start);
    return EVTOK_OK;
}

static evtok_status follow_paths(evt_context *ctx, search found, const char *folder,
                                 const char *const *paths, size_t n_paths) {
    evt_table checked = {0};
    found.checked = &checked;
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < n_paths; i++)
        status = follow_path(ctx, &found, folder, paths[i]);
    evt_table_free(&checked);
    return status;
}

evtok_status evt_list_paths(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                            const char *folder, const char *const *paths, size_t n_paths) {
    return follow_paths(ctx, (search){files, arena, .lakes = true}, folder, paths, n_paths);
}

evtok_status evt_list_matches(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                              const char *folder, const char *path) {
    return evt_list_paths(ctx, files, arena, folder, &path, 1);
}

evtok_status evtok_files_list(const char *path, evtok_file_visitor visit, void *visitor,
                              const evtok_options *options, evtok_error *error) {
    evt_context ctx;
    evtok_options chosen;
    EVT_BUFFER_OF(evt_file_info) found = {0};
    evt_arena arena = {0};
    evtok_status status = evt_context_begin_alone(&ctx, &chosen, options);
    /* The caller would read a table's live files as plain ones, with the rows that were deleted. */
    search plain = {&found.bytes, &arena, .lakes = false};
    if (status == EVTOK_OK) status = follow_paths(&ctx, plain, NULL, &path, 1);
    const evt_file_info *files = found.data;
    for (size_t i = 0; status == EVTOK_OK && i < EVT_N_ITEMS(found); i++) {
        status = visit(visitor, files[i].path, files[i].size);
        if (status != EVTOK_OK) evt_set_error(&ctx, "the listing was ended at '%s'", files[i].path);
    }
    evt_buffer_free(&found.bytes);
    evt_arena_free(&arena);
    return evt_context_end(&ctx, status, error);
}

evtok_status evt_list_below(evt_context *ctx, evt_buffer *files, size_t *prefix, evt_arena *arena,
                            const char *folder) {
    const char *example = evt_path_join(ctx, arena, folder, "x");
    if (!example) return EVTOK_NO_MEMORY;
    *prefix = strlen(example) - 1;
    size_t kept = files->size / sizeof(evt_file_info);
    EVT_TRY(evt_list_folder(ctx, files, arena, folder));
    evt_file_info *all = files->data;
    for (size_t i = kept; i < files->size / sizeof *all; i++) {
        const char *inner = all[i].path + *prefix;
        if (inner[0] != '.' && !strstr(inner, "/.")) all[kept++] = all[i];
    }
    files->size = kept * sizeof *all;
    return EVTOK_OK;
}
