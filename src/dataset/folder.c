/* A dataset's folder: the files beside the shards, and those that do not belong. */
#include "base/table.h"
#include "dataset/manifest.h"
#include "store/listing.h"
#include "store/path.h"

evtok_status evt_dataset_write_file(evt_context *ctx, evt_file_entry *entry, const char *folder,
                                    const char *name, evt_str contents) {
    evt_arena arena = {0};
    evt_output *output = NULL;
    const char *path = evt_path_join(ctx, &arena, folder, name);
    evtok_status status = path ? evt_output_open(ctx, &output, path) : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK) status = evt_output_write(ctx, output, contents.data, contents.size);
    if (status == EVTOK_OK) status = evt_output_finish(ctx, output);
    if (status == EVTOK_OK && entry)
        *entry = (evt_file_entry){name, evt_output_size(output), evt_output_checksum(output)};
    evt_output_free(output);
    evt_arena_free(&arena);
    return status;
}

static evtok_status write_and_free(evt_text *text, const char *folder, const char *name) {
    evtok_status status = text->status;
    if (status == EVTOK_OK)
        status = evt_dataset_write_file(text->ctx, NULL, folder, name, evt_text_str(text));
    evt_text_free(text);
    return status;
}

evtok_status evt_manifest_schema(evt_context *ctx, evt_schema *out, const evt_manifest *manifest,
                                 const evtok_tokenizer *tokenizer) {
    evt_tokenizer_schema(tokenizer, manifest->id_type, out);
    if (!manifest->long_entity) return EVTOK_OK;
    if (evt_tokenizer_long_schema(tokenizer, manifest->id_type, manifest->long_entity, out))
        return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the scheme '%s' has no long layout", manifest->scheme);
}

evtok_status evt_dataset_write_files(evt_context *ctx, const char *folder,
                                     const evt_manifest *manifest,
                                     const evtok_tokenizer *tokenizer) {
    evt_str stored = {tokenizer->stored.data, tokenizer->stored.size};
    EVT_TRY(evt_dataset_write_file(ctx, NULL, folder, EVT_TOKENIZER_FILE, stored));

    evt_schema schema, outside;
    evt_text card = {.ctx = ctx};
    EVT_TRY(evt_manifest_schema(ctx, &schema, manifest, tokenizer));
    evt_schema_outside(&outside, &schema);
    evt_card_write(&card, manifest, &outside, tokenizer->headline);
    EVT_TRY(write_and_free(&card, folder, EVT_CARD_FILE));

    evt_text json = {.ctx = ctx};
    evt_manifest_write(&json, manifest);
    return write_and_free(&json, folder, EVT_MANIFEST_FILE);
}

evtok_status evt_manifest_load(evt_context *ctx, evt_manifest *out, evt_arena *arena,
                               evt_buffer *stored, const char *folder) {
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, folder));
    if (info.kind != EVT_FOLDER) {
        return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "'%s' is not a dataset: %s", folder,
                        info.kind == EVT_FILE ? "it is a file, not a folder" : "it does not exist");
    }
    const char *path = evt_path_join(ctx, arena, folder, EVT_MANIFEST_FILE);
    if (!path) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_file_stat(ctx, &info, path));
    if (info.kind != EVT_FILE) {
        return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "'%s' is not a dataset: it has no %s", folder,
                        EVT_MANIFEST_FILE);
    }
    EVT_TRY(evt_file_read(ctx, stored, path));
    evtok_status status =
        evt_manifest_parse(ctx, out, arena, (evt_str){stored->data, stored->size});
    if (status != EVTOK_INVALID) return status;
    return EVT_FAIL(ctx, status, "cannot use '%s': %s", path, ctx->error.message);
}

/* The files in a dataset's folder that evtok did not write. */
typedef struct {
    evt_arena arena;
    evt_table own;
    evt_buffer files; /* evt_file_info */
    size_t count;
} stranger_list;

static evtok_status add_own(evt_context *ctx, stranger_list *list, const char *folder,
                            const char *name) {
    uint32_t index = 0;
    const char *path = evt_path_join(ctx, &list->arena, folder, name);
    return path ? evt_table_add(ctx, &list->own, evt_str_of(path), &index) : EVTOK_NO_MEMORY;
}

static evtok_status list_strangers(evt_context *ctx, stranger_list *list, const char *folder,
                                   const evt_manifest *manifest) {
    EVT_TRY(add_own(ctx, list, folder, EVT_MANIFEST_FILE));
    EVT_TRY(add_own(ctx, list, folder, EVT_TOKENIZER_FILE));
    EVT_TRY(add_own(ctx, list, folder, EVT_CARD_FILE));
    for (size_t i = 0; i < manifest->n_shards; i++) {
        EVT_TRY(add_own(ctx, list, folder, manifest->shards[i].path));
    }
    for (size_t i = 0; i < manifest->n_files; i++)
        EVT_TRY(add_own(ctx, list, folder, manifest->files[i].path));
    EVT_TRY(evt_list_folder(ctx, &list->files, &list->arena, folder));
    evt_file_info *files = list->files.data;
    for (size_t i = 0; i < list->files.size / sizeof *files; i++) {
        if (evt_table_find(&list->own, evt_str_of(files[i].path)) != EVT_ABSENT) continue;
        files[list->count++] = files[i];
    }
    return EVTOK_OK;
}

static void free_strangers(stranger_list *list) {
    evt_buffer_free(&list->files);
    evt_table_free(&list->own);
    evt_arena_free(&list->arena);
}

/* The long layout has no folder for its view, which is then NULL. */
static evtok_status check_view(evt_context *ctx, stranger_list *list, const char *folder,
                               const char *view) {
    const char *start = view ? evt_path_join(ctx, &list->arena, folder, view) : "";
    if (!start) return EVTOK_NO_MEMORY;
    size_t size = strlen(start);
    const evt_file_info *files = list->files.data;
    for (size_t i = 0; i < list->count; i++) {
        const char *path = files[i].path;
        if (view && (strncmp(path, start, size) != 0 || path[size] != '/')) continue;
        if (evt_path_name(path)[0] == '.') continue; /* Readers skip hidden files. */
        if (evt_table_format_matches(EVTOK_PARQUET, path) ||
            evt_table_format_matches(EVTOK_ARROW, path)) {
            return EVT_FAIL(ctx, EVTOK_INVALID,
                            "'%s' is a foreign shard: the manifest does not list it; move it away",
                            path);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_dataset_check_foreign(evt_context *ctx, const char *folder,
                                       const evt_manifest *manifest) {
    stranger_list list = {0};
    evtok_status status = list_strangers(ctx, &list, folder, manifest);
    for (size_t i = 0; status == EVTOK_OK && i < manifest->n_shards; i++) {
        if (!evt_manifest_starts_view(manifest, i)) continue;
        status =
            check_view(ctx, &list, folder, manifest->long_entity ? NULL : manifest->shards[i].view);
    }
    free_strangers(&list);
    return status;
}

static evtok_status refuse_strangers(evt_context *ctx, const char *path,
                                     const evt_manifest *manifest) {
    stranger_list list = {0};
    evtok_status status = list_strangers(ctx, &list, path, manifest);
    if (status == EVTOK_OK && list.count > 0) {
        const evt_file_info *first = list.files.data;
        status = EVT_FAIL(ctx, EVTOK_USAGE,
                          "cannot overwrite '%s': it holds '%s', which is not part of the dataset; "
                          "move that away, or choose another output",
                          path, first->path);
    }
    free_strangers(&list);
    return status;
}

/* Fitting into a folder and then building there is how fastpragma is used. */
static bool holds_only_a_tokenizer(evt_context *ctx, const char *path) {
    evt_arena arena = {0};
    evt_buffer files = {0}, text = {0};
    evtok_tokenizer *tokenizer = NULL;
    const char *wanted = evt_path_join(ctx, &arena, path, EVT_TOKENIZER_FILE);
    bool alone =
        wanted && evt_list_folder(ctx, &files, &arena, path) == EVTOK_OK &&
        files.size == sizeof(evt_file_info) && evt_file_read(ctx, &text, wanted) == EVTOK_OK &&
        evt_tokenizer_parse(ctx, &tokenizer, (evt_str){text.data, text.size}, wanted) == EVTOK_OK;
    evtok_tokenizer_free(tokenizer);
    evt_buffer_free(&text);
    evt_buffer_free(&files);
    evt_arena_free(&arena);
    return alone;
}

static evtok_status check_occupant(evt_context *ctx, const char *path, bool overwrite) {
    evt_arena arena = {0};
    evt_buffer stored = {0};
    evt_manifest manifest = {0};
    evtok_status status = evt_manifest_load(ctx, &manifest, &arena, &stored, path);
    if (status == EVTOK_NOT_FOUND && overwrite && holds_only_a_tokenizer(ctx, path)) {
        status = EVTOK_OK;
    } else if (status == EVTOK_NOT_FOUND) {
        status = EVT_FAIL(ctx, EVTOK_USAGE,
                          "'%s' already exists and is not a dataset that evtok wrote; choose "
                          "another output, so that nothing in it is lost",
                          path);
    } else if (status == EVTOK_INVALID) {
        status = EVT_FAIL(ctx, EVTOK_USAGE,
                          "'%s' already exists and is not a dataset that evtok can read (%s); "
                          "remove it, or choose another output",
                          path, ctx->error.message);
    } else if (status == EVTOK_OK && !overwrite) {
        status = EVT_FAIL(ctx, EVTOK_USAGE,
                          "'%s' already holds a dataset; pass --overwrite to replace it", path);
    } else if (status == EVTOK_OK) {
        status = refuse_strangers(ctx, path, &manifest);
    }
    evt_buffer_free(&stored);
    evt_arena_free(&arena);
    return status;
}

evtok_status evt_dataset_keep(evt_context *ctx, const char *path) {
    return check_occupant(ctx, path, false);
}

evtok_status evt_dataset_may_replace(evt_context *ctx, const char *path) {
    return check_occupant(ctx, path, true);
}
