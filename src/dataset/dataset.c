/* Opening a dataset, and finding an entity in it. */
#include "dataset/dataset.h"

#include "dataset/history.h"
#include "store/file.h"
#include "store/path.h"

static evtok_status load_tokenizer(evt_context *ctx, evtok_dataset *dataset) {
    const char *path = evt_path_join(ctx, &dataset->arena, dataset->path, EVT_TOKENIZER_FILE);
    if (!path) return EVTOK_NO_MEMORY;
    evt_buffer text = {0};
    evtok_status status = evt_file_read(ctx, &text, path);
    if (status == EVTOK_OK) {
        status =
            evt_tokenizer_parse(ctx, &dataset->tokenizer, (evt_str){text.data, text.size}, path);
    }
    evt_buffer_free(&text);
    if (status == EVTOK_NOT_FOUND) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the dataset's tokenizer '%s' is missing", path);
    }
    EVT_TRY(status);

    const evt_manifest *manifest = &dataset->manifest;
    if (dataset->tokenizer->checksum != manifest->tokenizer_checksum) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "'%s' is not the tokenizer that this dataset was built with: its checksum "
                        "is %s, but the manifest has %s",
                        path, evt_hex(dataset->tokenizer->checksum).text,
                        evt_hex(manifest->tokenizer_checksum).text);
    }
    if (strcmp(dataset->tokenizer->spec->scheme->name, manifest->scheme) != 0) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "'%s' is not of the scheme '%s' that %s names", path,
                        manifest->scheme, EVT_MANIFEST_FILE);
    }
    return EVTOK_OK;
}

static evtok_status load(evt_context *ctx, evtok_dataset *dataset, const char *path) {
    dataset->backend = ctx->backend;
    dataset->path = evt_arena_copy(ctx, &dataset->arena, evt_str_of(path));
    if (!dataset->path) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_manifest_load(ctx, &dataset->manifest, &dataset->arena, &dataset->stored, path));
    EVT_TRY(load_tokenizer(ctx, dataset));

    evt_tokenizer_schema(dataset->tokenizer, dataset->manifest.id_type, &dataset->schema);
    dataset->id_schema =
        (evt_schema){.fields = {dataset->schema.fields[EVT_ENTITY_ID]}, .count = 1};
    return evt_manifest_schema(ctx, &dataset->stored_schema, &dataset->manifest,
                               dataset->tokenizer);
}

evtok_status evt_dataset_open(evt_context *ctx, evtok_dataset **out, const char *path) {
    *out = NULL;
    evtok_dataset *dataset = evt_alloc_zeroed(ctx, 1, sizeof *dataset);
    if (!dataset) return EVTOK_NO_MEMORY;
    evtok_status status = load(ctx, dataset, path);
    if (status == EVTOK_OK) {
        *out = dataset;
    } else {
        evtok_dataset_free(dataset);
    }
    return status;
}

evtok_status evtok_dataset_open(evtok_dataset **out, const char *path, const evtok_options *options,
                                evtok_error *error) {
    evt_context ctx;
    evtok_options settled;
    *out = NULL;
    evtok_status status = evt_context_begin(&ctx, &settled, options);
    if (status == EVTOK_OK) status = evt_dataset_open(&ctx, out, path);
    return evt_context_end(&ctx, status, error);
}

const evtok_tokenizer *evtok_dataset_tokenizer(const evtok_dataset *dataset) {
    return dataset->tokenizer;
}

void evtok_dataset_free(evtok_dataset *dataset) {
    if (!dataset) return;
    evtok_tokenizer_free(dataset->tokenizer);
    evt_buffer_free(&dataset->stored);
    evt_arena_free(&dataset->arena);
    evt_free(dataset);
}

evtok_status evt_dataset_read_group(evt_context *ctx, evt_rows *rows, const evtok_dataset *dataset,
                                    size_t shard, size_t group) {
    evt_shard file;
    evtok_status status = evt_shard_open(ctx, &file, dataset, shard);
    if (status == EVTOK_OK) status = evt_shard_read(ctx, rows, &file, group);
    evt_shard_close(ctx, &file);
    return status;
}

/* Sets the row of `place` if the entity is in its row group. */
static evtok_status search_group(evt_context *ctx, bool *found, evt_row_place *place,
                                 const evtok_dataset *dataset, evt_entity entity) {
    evt_shard file;
    evt_rows ids = {0};
    evtok_status status = evt_shard_open(ctx, &file, dataset, place->shard);
    if (status == EVTOK_OK) status = evt_shard_read_ids(ctx, &ids, &file, place->group);
    for (size_t row = 0; status == EVTOK_OK && !*found && row < ids.count; row++) {
        *found = evt_entity_compare(evt_history_entity(&ids, row), entity) == 0;
        place->row = row;
    }
    evt_rows_free(&ids);
    evt_shard_close(ctx, &file);
    return status;
}

evtok_status evt_dataset_find(evt_context *ctx, evt_row_place *out, const evtok_dataset *dataset,
                              evt_entity entity) {
    const evt_manifest *manifest = &dataset->manifest;
    bool found = false;
    for (size_t shard = 0; shard < manifest->n_shards; shard++) {
        for (size_t group = 0; group < manifest->shards[shard].n_groups; group++) {
            const evt_group_entry *entry = &manifest->shards[shard].groups[group];
            if (entity.hash < entry->first_hash || entity.hash > entry->last_hash) continue;
            *out = (evt_row_place){.shard = shard, .group = group};
            EVT_TRY(search_group(ctx, &found, out, dataset, entity));
            if (found) return EVTOK_OK;
        }
    }
    evt_set_error(ctx, "is not in the dataset '%s'", dataset->path);
    return evt_history_fail(ctx, EVTOK_NOT_FOUND, entity, ctx->error.message);
}
