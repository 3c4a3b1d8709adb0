#include "dataset/overwrite.h"

#include "scheme/tokenizer_file.h"
#include "store/listing.h"
#include "store/object_store.h"
#include "store/path.h"

/* ---- What is there ---- */

/* Take the shards that builds have placed in an object store out of a list of evt_file_info, and
 * count the rest. The commit removes those that its manifest does not list. */
static size_t drop_leftovers(evt_buffer *list) {
    evt_file_info *files = list->data;
    size_t count = 0;
    for (size_t i = 0; i < list->size / sizeof *files; i++) {
        if (!evt_may_be_leftover(files[i].path)) files[count++] = files[i];
    }
    return count;
}

/* What is to become of the dataset at a path. */
typedef enum { KEEP, OVERWRITE, CHANGE } intent;

static evtok_status refuse_unlisted(evt_context *ctx, const char *path,
                                    const evt_manifest *manifest, intent wanted) {
    evt_arena arena = {0};
    evt_buffer files = {0};
    evtok_status status = evt_list_unlisted(ctx, &files, &arena, path, manifest);
    if (status == EVTOK_OK && drop_leftovers(&files) > 0) {
        const evt_file_info *first = files.data;
        status = EVT_FAIL(
            ctx, EVTOK_USAGE,
            wanted == CHANGE
                ? "cannot change '%s': it holds '%s', which is not part of the dataset, and could "
                  "be neither kept up to date nor erased from; move that away, and run this again"
                : "cannot overwrite '%s': it holds '%s', which is not part of the dataset; "
                  "move that away, or choose another output",
            path, first->path);
    }
    evt_buffer_free(&files);
    evt_arena_free(&arena);
    return status;
}

/* Fitting into a folder and then building there is how fastpragma is used. */
static bool holds_only_a_tokenizer(evt_context *ctx, const char *path) {
    evt_arena arena = {0};
    evt_buffer files = {0};
    evtok_tokenizer *tokenizer = NULL;
    const char *wanted = evt_path_join(ctx, &arena, path, EVT_TOKENIZER_FILE);
    bool alone = wanted && evt_list_folder(ctx, &files, &arena, path) == EVTOK_OK &&
                 drop_leftovers(&files) == 1 &&
                 evt_tokenizer_read(ctx, &tokenizer, wanted) == EVTOK_OK;
    evtok_tokenizer_free(tokenizer);
    evt_buffer_free(&files);
    evt_arena_free(&arena);
    return alone;
}

static evtok_status check_occupant(evt_context *ctx, const char *path, intent wanted) {
    evt_arena arena = {0};
    evt_buffer stored = {0};
    evt_manifest manifest = {0};
    evtok_status status = evt_manifest_load(ctx, &manifest, &arena, &stored, path);
    if (status == EVTOK_NOT_FOUND && wanted == OVERWRITE && holds_only_a_tokenizer(ctx, path)) {
        status = EVTOK_OK;
    } else if (status == EVTOK_NOT_FOUND && wanted != CHANGE) {
        status = EVT_FAIL(ctx, EVTOK_USAGE,
                          "'%s' already exists and is not a dataset that evtok wrote; choose "
                          "another output, so that nothing in it is lost",
                          path);
    } else if (status == EVTOK_INVALID && wanted != CHANGE) {
        status = EVT_FAIL(ctx, EVTOK_USAGE,
                          "'%s' already exists and is not a dataset that evtok can read (%s); "
                          "remove it, or choose another output",
                          path, ctx->error.message);
    } else if (status == EVTOK_OK && wanted == KEEP) {
        status = EVT_FAIL(ctx, EVTOK_USAGE,
                          "'%s' already holds a dataset; pass --overwrite to replace it", path);
    } else if (status == EVTOK_OK) {
        status = refuse_unlisted(ctx, path, &manifest, wanted);
        if (status == EVTOK_OK)
            status = evt_refuse_edited_card(ctx, &arena, path, &manifest, wanted == CHANGE);
    }
    evt_buffer_free(&stored);
    evt_arena_free(&arena);
    return status;
}

evtok_status evt_dataset_keep(evt_context *ctx, const char *path) {
    return check_occupant(ctx, path, KEEP);
}

evtok_status evt_dataset_may_replace(evt_context *ctx, const char *path) {
    return check_occupant(ctx, path, OVERWRITE);
}

static evtok_status may_change(evt_context *ctx, const char *path) {
    return check_occupant(ctx, path, CHANGE);
}

/* ---- Inputs ---- */

/* The one spelling of the part of a path or glob that exists. */
static evtok_status resolve(evt_context *ctx, const char **path, evt_arena *arena) {
    if (evt_path_is_uri(*path)) return EVTOK_OK;
    for (;;) {
        evtok_status status = evt_folder_canonical(ctx, path, arena, *path);
        if (status == EVTOK_OK || status == EVTOK_NO_MEMORY) return status;
        const char *parent = evt_path_parent(ctx, arena, *path);
        if (!parent) return EVTOK_NO_MEMORY;
        if (strcmp(parent, *path) == 0) return EVTOK_OK;
        *path = parent;
    }
}

typedef struct {
    const evtok_spec *spec;
    const char *given; /* The output's path. */
    evt_str resolved;
    evt_arena arena;
} output_folder;

static evtok_status refuse_input(evt_context *ctx, output_folder *output, const char *folder,
                                 const char *name) {
    const char *input = evt_path_join(ctx, &output->arena, folder, name), *path = input;
    if (!input) return EVTOK_NO_MEMORY;
    EVT_TRY(resolve(ctx, &path, &output->arena));
    size_t size = output->resolved.size;
    if (strncmp(path, output->resolved.data, size) != 0) return EVTOK_OK;
    if (path[size] != '\0' && path[size] != '/') return EVTOK_OK;
    return EVT_FAIL(
        ctx, EVTOK_USAGE,
        "cannot build in '%s': that would replace the input '%s'; choose another output",
        output->given, input);
}

/* Listings pass over datasets, so from a folder above the output only a link leads into it. */
static evtok_status refuse_linked_files(evt_context *ctx, output_folder *output,
                                        const evt_source *source) {
    if (evt_path_is_uri(output->resolved.data)) return EVTOK_OK;
    evt_buffer list = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < source->n_paths; i++) {
        const char *folder = output->spec->folder, *name = source->paths[i];
        if (evt_path_is_uri(name) || (folder && evt_path_is_uri(folder))) continue;
        status = evt_list_matches(ctx, &list, &output->arena, folder, name);
    }
    /* The reader meets any other fault again, and can say where in the spec it is. */
    if (status != EVTOK_NO_MEMORY && status != EVTOK_CANCELLED) status = EVTOK_OK;
    const evt_file_info *files = list.data;
    for (size_t i = 0; status == EVTOK_OK && i < list.size / sizeof *files; i++) {
        output_folder own = {output->spec, output->given, .resolved = output->resolved};
        status = refuse_input(ctx, &own, NULL, files[i].path);
        evt_arena_free(&own.arena);
    }
    evt_buffer_free(&list);
    return status;
}

static evtok_status refuse_source(evt_context *ctx, output_folder *output,
                                  const evt_source *source) {
    for (size_t i = 0; i < source->n_paths; i++)
        EVT_TRY(refuse_input(ctx, output, output->spec->folder, source->paths[i]));
    EVT_TRY(refuse_linked_files(ctx, output, source));
    for (size_t i = 0; i < source->n_lookups; i++)
        EVT_TRY(refuse_source(ctx, output, source->lookups[i].table));
    return EVTOK_OK;
}

static evtok_status refuse_inputs(evt_context *ctx, output_folder *output) {
    const evtok_spec *spec = output->spec;
    const char *path = evt_path_join(ctx, &output->arena, NULL, output->given);
    if (!path) return EVTOK_NO_MEMORY;
    if (!evt_path_is_uri(path)) {
        evtok_status status = evt_folder_canonical(ctx, &path, &output->arena, path);
        if (status != EVTOK_OK) return status == EVTOK_NO_MEMORY ? status : EVTOK_OK;
    }
    output->resolved = evt_path_trim(evt_str_of(path));
    for (size_t i = 0; i < spec->n_sources; i++)
        EVT_TRY(refuse_source(ctx, output, &spec->sources[i]));
    if (spec->splits.table) EVT_TRY(refuse_source(ctx, output, spec->splits.table->table));
    if (spec->parents) EVT_TRY(refuse_source(ctx, output, spec->parents->table));
    return spec->folder ? refuse_input(ctx, output, NULL, spec->folder) : EVTOK_OK;
}

evtok_status evt_dataset_stage(evt_context *ctx, evt_stage **out, const char *path,
                               const evtok_spec *spec, const evtok_options *options, bool updates) {
    evt_stage_rules rules = {options->overwrite ? evt_dataset_may_replace : evt_dataset_keep,
                             evt_manifest_list, options, updates};
    if (updates) rules.check = may_change;
    EVT_TRY(evt_stage_begin(ctx, out, path, &rules));
    if (!spec) return EVTOK_OK;
    output_folder output = {spec, .given = path};
    evtok_status status = refuse_inputs(ctx, &output);
    evt_arena_free(&output.arena);
    return status;
}
