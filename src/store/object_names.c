/* The names of a dataset's files in an object store. */
#include "store/object_store.h"

#include "store/own_files.h"
#include "store/path.h"
#include "text/json.h"

/* In a shard's name, before the id of its build. */
#define MARK "-evtok-"
#define STAGING_PART "/" EVT_STAGING_FOLDER "/"
#define ID_SIZE (sizeof(evt_nonce) - 1)

static const char *find_last(const char *text, const char *part) {
    const char *last = NULL;
    for (const char *at = strstr(text, part); at; at = strstr(at + 1, part))
        last = at;
    return last;
}

static bool starts_with_id(const char *text) {
    return strspn(text, "0123456789abcdef") == ID_SIZE;
}

/* Where the id starts in OUT/.evtok-stage/ID, or in a path below that. NULL for any other path. */
static const char *id_in_folder(const char *folder) {
    const char *part = evt_path_is_uri(folder) ? find_last(folder, STAGING_PART) : NULL;
    return part && starts_with_id(part + strlen(STAGING_PART)) ? part + strlen(STAGING_PART) : NULL;
}

static const char *id_in_shard(const char *path) {
    const char *mark = find_last(evt_path_name(path), MARK);
    return mark && starts_with_id(mark + strlen(MARK)) ? mark + strlen(MARK) : NULL;
}

evt_nonce evt_commit_of(const char *folder) {
    evt_nonce commit = {{0}};
    const char *id = id_in_folder(folder);
    if (id) memcpy(commit.text, id, ID_SIZE);
    return commit;
}

const char *evt_place_shard(evt_context *ctx, evt_arena *arena, const char *folder,
                            const char **name) {
    const char *id = id_in_folder(folder);
    if (!id) return evt_path_join(ctx, arena, folder, *name);

    /* Two attempts at one task have different folders, and must not share a shard either. */
    const char *attempt = strchr(id, '/');
    const char *suffix = strrchr(*name, '.');
    *name =
        evt_arena_printf(ctx, arena, "%.*s" MARK "%.*s%s%s%s", (int)(suffix - *name), *name,
                         (int)ID_SIZE, id, attempt ? "-" : "", attempt ? attempt + 1 : "", suffix);
    int dataset_size = (int)((size_t)(id - folder) - strlen(STAGING_PART));
    return *name ? evt_arena_printf(ctx, arena, "%.*s/%s", dataset_size, folder, *name) : NULL;
}

const char *evt_unplaced_name(evt_context *ctx, evt_arena *arena, const char *name) {
    const char *id = id_in_shard(name);
    if (!id) return name;
    int size = (int)((size_t)(id - name) - strlen(MARK));
    return evt_arena_printf(ctx, arena, "%.*s%s", size, name, strrchr(name, '.'));
}

bool evt_is_staging(const char *name) {
    return strncmp(name, EVT_STAGING_FOLDER "/", sizeof EVT_STAGING_FOLDER) == 0;
}

bool evt_is_placed_shard(const char *path) {
    return id_in_shard(path) != NULL;
}

bool evt_may_be_leftover(const char *path) {
    return evt_path_is_uri(path) && evt_is_placed_shard(path);
}

bool evt_is_shard_of(const char *path, const char *commit) {
    const char *id = id_in_shard(path);
    return id && memcmp(id, commit, ID_SIZE) == 0;
}

evtok_status evt_committed_path(evt_context *ctx, const char **out, evt_arena *arena,
                                const char *folder, const char *commit, const char *name) {
    if (commit && starts_with_id(commit) && commit[ID_SIZE] == '\0') {
        const char *staged =
            evt_arena_printf(ctx, arena, EVT_STAGING_FOLDER "/%s/%s", commit, name);
        *out = staged ? evt_path_join(ctx, arena, folder, staged) : NULL;
        if (!*out) return EVTOK_NO_MEMORY;
        evt_file_info info;
        EVT_TRY(evt_file_stat(ctx, &info, *out));
        if (info.kind == EVT_FILE) return EVTOK_OK;
    }
    *out = evt_path_join(ctx, arena, folder, name);
    return *out ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status read_commit(evt_context *ctx, const char **out, evt_arena *arena,
                                const char *folder) {
    const char *path = evt_path_join(ctx, arena, folder, EVT_MANIFEST_FILE);
    if (!path) return EVTOK_NO_MEMORY;
    evt_buffer text = {0};
    const evt_node *root = NULL;
    evtok_status status = evt_file_read(ctx, &text, path);
    if (status == EVTOK_OK)
        status = evt_json_parse(ctx, &root, arena, (evt_str){text.data, text.size});
    evt_buffer_free(&text);
    const evt_node *commit = status == EVTOK_OK ? evt_node_get(root, EVT_COMMIT_KEY) : NULL;
    if (commit && commit->kind == EVT_STRING) *out = commit->text.data;
    return status == EVTOK_NOT_FOUND || status == EVTOK_INVALID ? EVTOK_OK : status;
}

evtok_status evt_current_path(evt_context *ctx, const char **out, evt_arena *arena,
                              const char *folder, const char *name) {
    const char *commit = NULL, *staging = evt_path_join(ctx, arena, folder, EVT_STAGING_FOLDER);
    if (!staging) return EVTOK_NO_MEMORY;
    /* A reader who may fetch just that one file is denied this look. */
    evt_file_info info;
    evtok_status status = evt_file_stat(ctx, &info, staging);
    if (status != EVTOK_IO) EVT_TRY(status);
    if (info.kind == EVT_FOLDER) EVT_TRY(read_commit(ctx, &commit, arena, folder));
    return evt_committed_path(ctx, out, arena, folder, commit, name);
}
