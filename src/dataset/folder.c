/* A dataset's folder: the files beside the shards, and those that do not belong. */
#include <stdio.h>

#include "dataset/manifest.h"
#include "store/credentials.h"
#include "store/listing.h"
#include "store/object_store.h"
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

evtok_status evt_manifest_schema(evt_context *ctx, evt_schema *out, const evt_manifest *manifest,
                                 const evtok_tokenizer *tokenizer) {
    evt_tokenizer_schema(tokenizer, manifest->id_type, out);
    if (!manifest->long_entity) return EVTOK_OK;
    if (!evt_tokenizer_long_schema(tokenizer, manifest->id_type, manifest->long_entity, out))
        return EVT_FAIL(ctx, EVTOK_INVALID, "the scheme '%s' has no long layout", manifest->scheme);
    out->fields[EVT_ENTITY_ID].stored_as = manifest->long_id_type;
    return EVTOK_OK;
}

evtok_status evt_dataset_card(evt_text *card, const evt_manifest *manifest,
                              const evtok_tokenizer *tokenizer) {
    evt_schema schema, outside;
    EVT_TRY(evt_manifest_schema(card->ctx, &schema, manifest, tokenizer));
    evt_schema_outside(&outside, &schema);
    evt_card_write(card, manifest, &outside, tokenizer->headline);
    return card->status;
}

static evtok_status write_card_and_manifest(evt_text *text, const char *folder,
                                            evt_manifest *manifest,
                                            const evtok_tokenizer *tokenizer) {
    evt_file_entry card;
    EVT_TRY(evt_dataset_card(text, manifest, tokenizer));
    EVT_TRY(evt_dataset_write_file(text->ctx, &card, folder, EVT_CARD_FILE, evt_text_str(text)));
    manifest->card_checksum = card.checksum;
    text->buffer.size = 0;
    evt_manifest_write(text, manifest);
    EVT_TRY(text->status);
    return evt_dataset_write_file(text->ctx, NULL, folder, EVT_MANIFEST_FILE, evt_text_str(text));
}

evtok_status evt_dataset_write_files(evt_context *ctx, const char *folder,
                                     const evt_manifest *manifest,
                                     const evtok_tokenizer *tokenizer) {
    evt_str stored = {tokenizer->stored.data, tokenizer->stored.size};
    EVT_TRY(evt_dataset_write_file(ctx, NULL, folder, EVT_TOKENIZER_FILE, stored));

    evt_nonce commit = evt_commit_of(folder);
    evt_manifest complete = *manifest;
    complete.commit = commit.text[0] ? commit.text : NULL;
    evt_text text = {.ctx = ctx};
    evtok_status status = write_card_and_manifest(&text, folder, &complete, tokenizer);
    evt_text_free(&text);
    return status;
}

/* A URI is not looked at itself, as a policy may grant only what is below it. */
static evtok_status refuse_absent(evt_context *ctx, const char *folder) {
    evt_file_info info = {.kind = EVT_FOLDER};
    if (!evt_path_is_uri(folder)) EVT_TRY(evt_file_stat(ctx, &info, folder));
    const char *reason = "it has no " EVT_MANIFEST_FILE;
    if (info.kind == EVT_FILE) reason = "it is a file, not a folder";
    if (info.kind == EVT_NOTHING) reason = "it does not exist";
    return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "'%s' is not a dataset: %s", folder, reason);
}

static evtok_status find_manifest(evt_context *ctx, const char **path, evt_arena *arena,
                                  const char *folder) {
    if (!*folder) return refuse_absent(ctx, folder);
    EVT_TRY(evt_refuse_credentials(ctx, folder));
    *path = evt_path_join(ctx, arena, folder, EVT_MANIFEST_FILE);
    if (!*path) return EVTOK_NO_MEMORY;
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, *path));
    return info.kind == EVT_FILE ? EVTOK_OK : refuse_absent(ctx, folder);
}

evtok_status evt_dataset_require(evt_context *ctx, const char *folder) {
    evt_arena arena = {0};
    const char *path;
    evtok_status status = find_manifest(ctx, &path, &arena, folder);
    evt_arena_free(&arena);
    return status;
}

evtok_status evt_manifest_load(evt_context *ctx, evt_manifest *out, evt_arena *arena,
                               evt_buffer *stored, const char *folder) {
    const char *path = NULL;
    EVT_TRY(find_manifest(ctx, &path, arena, folder));
    EVT_TRY(evt_file_read(ctx, stored, path));
    evtok_status status =
        evt_manifest_parse(ctx, out, arena, (evt_str){stored->data, stored->size});
    if (status != EVTOK_INVALID) return status;
    return EVT_FAIL(ctx, status, "cannot use '%s': %s", path, ctx->error.message);
}

static evtok_status add_name(evt_context *ctx, evt_table *names, const char *name) {
    uint32_t index = 0;
    return evt_table_add(ctx, names, evt_str_of(name), &index);
}

static evtok_status add_names(evt_context *ctx, evt_table *names, const evt_manifest *manifest) {
    EVT_TRY(add_name(ctx, names, EVT_MANIFEST_FILE));
    EVT_TRY(add_name(ctx, names, EVT_TOKENIZER_FILE));
    EVT_TRY(add_name(ctx, names, EVT_CARD_FILE));
    for (size_t i = 0; i < manifest->n_shards; i++)
        EVT_TRY(add_name(ctx, names, manifest->shards[i].path));
    for (size_t i = 0; i < manifest->n_files; i++)
        EVT_TRY(add_name(ctx, names, manifest->files[i].path));
    return EVTOK_OK;
}

evtok_status evt_manifest_list(evt_context *ctx, evt_listed *out, const char *folder) {
    evt_arena arena = {0};
    evt_buffer stored = {0};
    evt_manifest manifest = {0};
    evtok_status status = evt_manifest_load(ctx, &manifest, &arena, &stored, folder);
    if (status == EVTOK_OK) status = add_names(ctx, &out->names, &manifest);
    if (status == EVTOK_OK && manifest.commit)
        (void)snprintf(out->commit.text, sizeof out->commit.text, "%s", manifest.commit);
    evt_buffer_free(&stored);
    evt_arena_free(&arena);
    return status;
}

evtok_status evt_list_unlisted(evt_context *ctx, evt_buffer *files, evt_arena *arena,
                               const char *folder, const evt_manifest *manifest) {
    const char *example = evt_path_join(ctx, arena, folder, "x");
    if (!example) return EVTOK_NO_MEMORY;
    size_t prefix = strlen(example) - 1, kept = files->size / sizeof(evt_file_info);
    evt_table names = {0};
    evtok_status status = add_names(ctx, &names, manifest);
    if (status == EVTOK_OK) status = evt_list_folder(ctx, files, arena, folder);
    evt_file_info *all = files->data;
    for (size_t i = kept; status == EVTOK_OK && i < files->size / sizeof *all; i++) {
        if (evt_table_find(&names, evt_str_of(all[i].path + prefix)) == EVT_ABSENT)
            all[kept++] = all[i];
    }
    files->size = kept * sizeof *all;
    evt_table_free(&names);
    return status;
}

/* The long layout has no folder for its view, which is then NULL. */
static evtok_status check_view(evt_context *ctx, evt_arena *arena, const evt_buffer *unlisted,
                               const char *folder, const char *view) {
    const char *start = view ? evt_path_join(ctx, arena, folder, view) : "";
    if (!start) return EVTOK_NO_MEMORY;
    size_t size = strlen(start);
    const evt_file_info *files = unlisted->data;
    for (size_t i = 0; i < unlisted->size / sizeof *files; i++) {
        const char *path = files[i].path;
        if (view && (strncmp(path, start, size) != 0 || path[size] != '/')) continue;
        if (evt_path_name(path)[0] == '.') continue; /* Readers skip hidden files. */
        if (evt_may_be_leftover(path)) continue;
        if (evt_table_format_matches(EVTOK_PARQUET, path) ||
            evt_table_format_matches(EVTOK_ARROW, path)) {
            return EVT_FAIL(ctx, EVTOK_INVALID,
                            "'%s' is a foreign shard: the manifest does not list it; move it away",
                            path);
        }
    }
    return EVTOK_OK;
}

static void warn_of_leftovers(const evt_buffer *unlisted, const evtok_options *options) {
    const evt_file_info *files = unlisted->data;
    for (size_t i = 0; i < unlisted->size / sizeof *files; i++) {
        if (!evt_may_be_leftover(files[i].path)) continue;
        evt_warn(options,
                 "'%s' is from a build that is running or was stopped. The manifest does not list "
                 "it, but tools that read the whole folder would; the next build removes it",
                 files[i].path);
        return;
    }
}

evtok_status evt_dataset_check_foreign(evt_context *ctx, const char *folder,
                                       const evt_manifest *manifest, const evtok_options *options) {
    evt_arena arena = {0};
    evt_buffer unlisted = {0};
    evtok_status status = evt_list_unlisted(ctx, &unlisted, &arena, folder, manifest);
    for (size_t i = 0; status == EVTOK_OK && i < manifest->n_shards; i++) {
        if (!evt_manifest_starts_view(manifest, i)) continue;
        status = check_view(ctx, &arena, &unlisted, folder,
                            manifest->long_entity ? NULL : manifest->shards[i].view);
    }
    if (status == EVTOK_OK && options) warn_of_leftovers(&unlisted, options);
    evt_buffer_free(&unlisted);
    evt_arena_free(&arena);
    return status;
}
