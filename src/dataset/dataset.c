/* Opening a dataset. */
#include "dataset/dataset.h"

#include "scheme/scheme.h"
#include "scheme/tokenizer_file.h"
#include "store/file.h"
#include "store/object_store.h"

evtok_status evt_dataset_file_path(evt_context *ctx, const char **out, evt_arena *arena,
                                   const evtok_dataset *dataset, const char *name) {
    return evt_committed_path(ctx, out, arena, dataset->path, dataset->manifest.commit, name);
}

static evtok_status load_tokenizer(evt_context *ctx, evtok_dataset *dataset) {
    const char *path = NULL;
    EVT_TRY(evt_dataset_file_path(ctx, &path, &dataset->arena, dataset, EVT_TOKENIZER_FILE));
    evtok_status status = evt_tokenizer_read(ctx, &dataset->tokenizer, path);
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

evtok_status evt_dataset_set_schemas(evt_context *ctx, evtok_dataset *dataset) {
    const evt_manifest *manifest = &dataset->manifest;
    evt_schema *schema = &dataset->schema;
    evt_tokenizer_schema(dataset->tokenizer, manifest->id_type, schema);
    if (manifest->foreign) {
        for (size_t i = 0; i < schema->count; i++) /* Another tool may order events differently. */
            schema->fields[i].rising = false;
    } else if ((schema->run_column > 0) != (manifest->n_views > 0) ||
               (schema->fields[EVT_ENTITY_ID].type == EVT_INT64) !=
                   (manifest->id_type == EVT_ID_INT64)) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the %s of '%s' does not suit its scheme",
                        EVT_MANIFEST_FILE, dataset->path);
    }
    dataset->id_schema = dataset->size_schema = *schema;
    dataset->size_schema.unread = ~(UINT32_C(1) << EVT_LENGTH | UINT32_C(1) << EVT_N_TOKENS);
    dataset->id_schema.count = 1 + evt_max(schema->run_column, schema->code_column);
    return evt_manifest_schema(ctx, &dataset->stored_schema, manifest, dataset->tokenizer);
}

static evtok_status load(evt_context *ctx, evtok_dataset *dataset) {
    const char *path = dataset->path;
    EVT_TRY(evt_manifest_load(ctx, &dataset->manifest, &dataset->arena, &dataset->stored, path));
    EVT_TRY(load_tokenizer(ctx, dataset));
    return evt_dataset_set_schemas(ctx, dataset);
}

evtok_status evt_dataset_new(evt_context *ctx, evtok_dataset **out, const char *path,
                             evt_dataset_loader loader) {
    *out = NULL;
    evtok_dataset *dataset = evt_alloc_zeroed(ctx, 1, sizeof *dataset);
    if (!dataset) return EVTOK_NO_MEMORY;
    dataset->backend = ctx->backend;
    dataset->path = evt_arena_copy(ctx, &dataset->arena, evt_str_of(path));
    evtok_status status = dataset->path ? loader(ctx, dataset) : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK) {
        *out = dataset;
    } else {
        evtok_dataset_free(dataset);
    }
    return status;
}

evtok_status evt_dataset_open(evt_context *ctx, evtok_dataset **out, const char *path) {
    /* A commit between reading the manifest and reading the tokenizer looks like damage. */
    evtok_status status = evt_dataset_new(ctx, out, path, load);
    return status == EVTOK_INVALID ? evt_dataset_new(ctx, out, path, load) : status;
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
