/* Keeping an output off a dataset's own files. */
#include <string.h>

#include "dataset/dataset.h"
#include "store/file.h"
#include "store/path.h"

/* The one spelling of a file's path, through every link. NULL if it leads to no file. */
static evtok_status resolve(evt_context *ctx, const char **out, evt_arena *arena,
                            const char *folder, const char *name) {
    const char *path = evt_path_join(ctx, arena, folder, name);
    evtok_status status = path ? evt_folder_canonical(ctx, out, arena, path) : EVTOK_NO_MEMORY;
    if (status != EVTOK_OK) *out = NULL;
    return status == EVTOK_NO_MEMORY ? status : EVTOK_OK;
}

/* NULL past the last. */
static const char *own_name(const evt_manifest *manifest, size_t index) {
    static const char *const fixed[] = {EVT_MANIFEST_FILE, EVT_TOKENIZER_FILE, EVT_CARD_FILE};
    size_t n_fixed = sizeof fixed / sizeof *fixed;
    if (index < n_fixed) return fixed[index];
    index -= n_fixed;
    if (index < manifest->n_shards) return manifest->shards[index].path;
    index -= manifest->n_shards;
    return index < manifest->n_files ? manifest->files[index].path : NULL;
}

static evtok_status is_own(evt_context *ctx, bool *out, const evtok_dataset *dataset,
                           const char *name, const char *resolved) {
    evt_arena arena = {0};
    const char *own = NULL;
    evtok_status status = resolve(ctx, &own, &arena, dataset->path, name);
    *out = own && strcmp(own, resolved) == 0;
    evt_arena_free(&arena);
    return status;
}

evtok_status evt_dataset_refuse_own(evt_context *ctx, const evtok_dataset *dataset,
                                    const char *path) {
    evt_arena arena = {0};
    const char *resolved = NULL;
    bool own = false;
    evtok_status status = resolve(ctx, &resolved, &arena, NULL, path);
    for (size_t i = 0; status == EVTOK_OK && resolved && !own; i++) {
        const char *name = own_name(&dataset->manifest, i);
        if (!name) break;
        status = is_own(ctx, &own, dataset, name, resolved);
    }
    evt_arena_free(&arena);
    if (!own) return status;
    return EVT_FAIL(ctx, EVTOK_USAGE,
                    "cannot write '%s': it is part of the dataset; choose a file outside it", path);
}
