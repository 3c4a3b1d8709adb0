#include "pipeline/metadata.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "store/listing.h"
#include "store/local.h"
#include "store/path.h"

static evtok_status resolve(evt_context *ctx, const char **path, evt_arena *arena) {
    return evt_path_is_uri(*path) ? EVTOK_OK : evt_local_resolve(ctx, path, arena, *path);
}

static evtok_status check_folder(evt_context *ctx, evt_arena *arena, const evtok_spec *spec,
                                 const char *staged) {
    uint32_t line = evt_node_get(spec->root, "metadata")->line;
    const char *folder = evt_path_join(ctx, arena, spec->folder, spec->output.metadata);
    if (!folder) return EVTOK_NO_MEMORY;
    evt_file_info info;
    EVT_TRY(evt_file_stat(ctx, &info, folder));
    if (info.kind != EVT_FOLDER)
        return evt_spec_fail(ctx, spec, line,
                             "'metadata' must be a folder, and there is none at '%s'", folder);
    EVT_TRY(resolve(ctx, &folder, arena));
    EVT_TRY(resolve(ctx, &staged, arena));
    size_t size = evt_path_trim(evt_str_of(folder)).size;
    if (strncmp(folder, staged, size) != 0 || staged[size] != '/') return EVTOK_OK;
    return evt_spec_fail(ctx, spec, line,
                         "the output is within the 'metadata' folder, so each build would copy the "
                         "last; give the metadata a folder of its own");
}

evtok_status evt_check_metadata(evt_context *ctx, const evtok_spec *spec, const char *staged) {
    evt_arena arena = {0};
    evtok_status status = check_folder(ctx, &arena, spec, staged);
    evt_arena_free(&arena);
    return status;
}

static evtok_status add_file(evt_context *ctx, const evt_metadata *self, const char *path,
                             evt_str contents) {
    evt_file_entry entry;
    if (!path) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_dataset_write_file(ctx, &entry, self->folder, path, contents));
    return EVT_APPEND(ctx, self->result->files, entry);
}

/* ---- The record of the splits ---- */

static void put_runs(evt_json *json, const evt_metadata *self) {
    const evt_node *earlier = evt_node_get(self->earlier, "runs");
    evt_json_key(json, "runs");
    evt_json_open(json, '{');
    for (size_t i = 0; earlier && i < earlier->count; i++) {
        evt_json_key_str(json, earlier->items[i].key);
        evt_json_node(json, &earlier->items[i]);
    }
    for (size_t i = 0; self->result && i < self->result->n_runs; i++) {
        const evt_inputs *inputs = self->result->inputs;
        evt_json_key_str(json, self->result->runs[i]);
        if (inputs->spec->splits.by_entity) {
            evt_json_null(json);
        } else {
            evt_json_string(
                json, evt_str_of(inputs->splits
                                     .list[evt_split_of(&inputs->splits,
                                                        evt_entity_of_text(self->result->runs[i]))]
                                     .name));
        }
    }
    evt_json_close(json, '}');
}

/* Of a tokenizer that was given, they are not known. */
static void put_fitted_runs(evt_json *json, const evt_metadata *self) {
    evt_json_key(json, "fitted_runs");
    if (self->origin != EVT_TOKENIZER_FITTED) {
        const evt_node *earlier = evt_node_get(self->earlier, "fitted_runs");
        evt_json_node(json, earlier ? earlier : &(evt_node){.kind = EVT_NULL});
        return;
    }
    const evt_inputs *inputs = self->result->inputs;
    evt_json_open(json, '[');
    for (size_t i = 0; i < self->result->n_runs; i++) {
        if (inputs->spec->splits.by_entity ||
            evt_split_of(&inputs->splits, evt_entity_of_text(self->result->runs[i])) == 0)
            evt_json_string(json, self->result->runs[i]);
    }
    evt_json_close(json, ']');
}

static void put_shards(evt_json *json, const evt_manifest *manifest) {
    evt_json_key(json, "files");
    evt_json_open(json, '[');
    for (const evt_shard_entry *shard = manifest->shards;
         shard < manifest->shards + manifest->n_shards; shard++) {
        evt_json_open_inline(json, '{');
        evt_json_put_string(json, "path", shard->path);
        evt_json_put_string(json, "run", shard->run);
        evt_json_put_string(json, "view", shard->view);
        evt_json_put_string(json, "split", manifest->splits[shard->split].name);
        evt_json_put_int(json, "rows", evt_shard_counts(shard).entities);
        evt_json_put_int(json, "events", evt_shard_counts(shard).events);
        evt_json_close(json, '}');
    }
    evt_json_close(json, ']');
}

evtok_status evt_write_splits(evt_context *ctx, evt_file_entry *out, const evt_metadata *metadata) {
    evt_text text = {.ctx = ctx};
    evt_json json = {.text = &text};
    evt_json_open(&json, '{');
    evt_json_put_unsigned(&json, "seed", metadata->manifest->seed);
    put_runs(&json, metadata);
    put_fitted_runs(&json, metadata);
    put_shards(&json, metadata->manifest);
    evt_json_close(&json, '}');
    evtok_status status = text.status;
    if (status == EVTOK_OK)
        status = evt_dataset_write_file(ctx, out, metadata->folder, EVT_SPLITS_FILE,
                                        evt_text_str(&text));
    evt_text_free(&text);
    return status;
}

/* ---- The user's own files ---- */

typedef struct {
    const evt_metadata *metadata;
    size_t n_own; /* The first of its files, sorted, are evtok's. */
    EVT_BUFFER_OF(evt_file_info) listed;
    evt_output *output;
} copier;

static size_t sort_files(evt_buffer *files) {
    size_t count = files->size / sizeof(evt_file_entry);
    qsort(files->data, count, sizeof(evt_file_entry), evt_file_entry_order);
    return count;
}

/* What is listed with no size may be a pipe, which is never opened. */
static evtok_status pour(evt_context *ctx, copier *self, const evt_file_info *from,
                         const char *to) {
    EVT_TRY(evt_output_open(ctx, &self->output, to));
    if (from->size > 0) EVT_TRY(evt_output_pour(ctx, self->output, from->path));
    return evt_output_finish(ctx, self->output);
}

static evtok_status copy_file(evt_context *ctx, copier *self, const evt_file_info *from,
                              const char *name) {
    const evt_metadata *metadata = self->metadata;
    evt_file_entry entry = {
        .path = evt_arena_printf(ctx, &metadata->result->arena, EVT_METADATA_FOLDER "/%s", name)};
    const char *to =
        entry.path ? evt_path_join(ctx, &metadata->result->arena, metadata->folder, entry.path)
                   : NULL;
    if (!to) return EVTOK_NO_MEMORY;
    if (bsearch(&entry, metadata->result->files.data, self->n_own, sizeof entry,
                evt_file_entry_order)) {
        if (metadata->origin != EVT_TOKENIZER_FROZEN)
            evt_warn(metadata->result->inputs->options,
                     "'%s' was not copied, as the dataset has its own", from->path);
        return EVTOK_OK;
    }
    if (from->size > 0)
        EVT_TRY(
            evt_watch_add(ctx, metadata->result->inputs->file_set.watch, from->path, from->size));
    evtok_status status = pour(ctx, self, from, to);
    if (status == EVTOK_OK)
        entry = (evt_file_entry){entry.path, evt_output_size(self->output),
                                 evt_output_checksum(self->output)};
    evt_output_free(self->output);
    self->output = NULL;
    return status == EVTOK_OK ? EVT_APPEND(ctx, metadata->result->files, entry) : status;
}

static evtok_status copy_folder(evt_context *ctx, copier *self) {
    const evtok_spec *spec = self->metadata->result->inputs->spec;
    const char *folder =
        evt_path_join(ctx, &self->metadata->result->arena, spec->folder, spec->output.metadata);
    if (!folder) return EVTOK_NO_MEMORY;
    size_t prefix;
    EVT_TRY(
        evt_list_below(ctx, &self->listed.bytes, &prefix, &self->metadata->result->arena, folder));
    const evt_file_info *files = self->listed.data;
    for (size_t i = 0; i < EVT_N_ITEMS(self->listed); i++) {
        const char *name = files[i].path + prefix;
        if (evt_utf8_valid_size(evt_str_of(name)) < strlen(name))
            return EVT_FAIL(ctx, EVTOK_INVALID, "the name of '%s' is not UTF-8; rename it",
                            files[i].path);
        EVT_TRY(copy_file(ctx, self, &files[i], name));
    }
    return EVTOK_OK;
}

evtok_status evt_write_metadata(evt_context *ctx, const evt_metadata *metadata) {
    const evtok_tokenizer *tokenizer = metadata->result->tokenizer;
    for (size_t i = 0; i < tokenizer->n_files; i++) {
        const char *path = evt_arena_printf(ctx, &metadata->result->arena,
                                            EVT_METADATA_FOLDER "/%s", tokenizer->files[i].name);
        EVT_TRY(add_file(ctx, metadata, path, tokenizer->files[i].text));
    }
    evt_file_entry splits;
    EVT_TRY(evt_write_splits(ctx, &splits, metadata));
    EVT_TRY(EVT_APPEND(ctx, metadata->result->files, splits));
    copier self = {metadata, .n_own = sort_files(&metadata->result->files.bytes)};
    evtok_status status =
        metadata->result->inputs->spec->output.metadata ? copy_folder(ctx, &self) : EVTOK_OK;
    evt_buffer_free(&self.listed.bytes);
    metadata->manifest->n_files = sort_files(&metadata->result->files.bytes);
    metadata->manifest->files = metadata->result->files.data;
    return status;
}
