#include "dataset/entities.h"

#include <stdlib.h>

#include "arrow/export.h"
#include "store/file.h"

#define BEFORE_RUN EVT_METADATA_FOLDER "/runs/"
#define AFTER_RUN "/entity_lookup.jsonl"

char *evt_lookup_path(evt_context *ctx, evt_arena *arena, evt_str run) {
    return evt_arena_printf(ctx, arena, BEFORE_RUN "%.*s" AFTER_RUN, (int)run.size, run.data);
}

evt_str evt_lookup_run(const char *path) {
    if (strncmp(path, BEFORE_RUN, strlen(BEFORE_RUN)) != 0) return (evt_str){0};
    evt_str run = {path + strlen(BEFORE_RUN), strcspn(path + strlen(BEFORE_RUN), "/")};
    return strcmp(run.data + run.size, AFTER_RUN) == 0 ? run : (evt_str){0};
}

void evt_run_entities_free(evt_run_entities *entities) {
    evt_buffer_free(&entities->list.bytes);
    evt_arena_free(&entities->arena);
    entities->run = NULL;
}

static evtok_status keep(evt_context *ctx, evt_str *out, evt_arena *arena, evt_str text) {
    *out = (evt_str){evt_arena_copy(ctx, arena, text), text.size};
    return out->data ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_parse_lookup_line(evt_context *ctx, evt_coded_entity *out, evt_arena *arena,
                                   evt_str line) {
    const evt_node *root, *kind;
    EVT_TRY(evt_json_parse(ctx, &root, arena, line));
    EVT_TRY(evt_node_need(ctx, &kind, root, "kind", EVT_STRING));
    const evt_node *value = evt_node_get(root, "value");
    if (!value || value->text.size == 0 || !evt_node_int(evt_node_get(root, "code"), &out->code))
        return EVT_FAIL(ctx, EVTOK_INVALID, "it lacks a code or a value");
    out->kind = kind->text;
    out->value = value->text;
    return EVTOK_OK;
}

static evtok_status add_line(evt_context *ctx, evt_run_entities *out, evt_arena *nodes,
                             evt_str line) {
    evt_coded_entity entity;
    evt_arena_reset(nodes);
    EVT_TRY(evt_parse_lookup_line(ctx, &entity, nodes, line));
    EVT_TRY(keep(ctx, &entity.kind, &out->arena, entity.kind));
    EVT_TRY(keep(ctx, &entity.value, &out->arena, entity.value));
    return EVT_APPEND(ctx, out->list, entity);
}

static int compare_codes(const void *a, const void *b) {
    int64_t first = ((const evt_coded_entity *)a)->code,
            second = ((const evt_coded_entity *)b)->code;
    return (first > second) - (first < second);
}

static evtok_status add_lines(evt_context *ctx, evt_run_entities *out, evt_str text) {
    evt_arena nodes = {0};
    evtok_status status = EVTOK_OK;
    for (size_t start = 0; status == EVTOK_OK && start < text.size;) {
        const char *end = memchr(text.data + start, '\n', text.size - start);
        evt_str line = {text.data + start,
                        end ? (size_t)(end - text.data) - start : text.size - start};
        if (evt_str_trim(line).size > 1) status = add_line(ctx, out, &nodes, line);
        start += line.size + 1;
    }
    evt_arena_free(&nodes);
    if (out->list.bytes.size > 0)
        qsort(out->list.data, EVT_N_ITEMS(out->list), sizeof(evt_coded_entity), compare_codes);
    return status;
}

static evtok_status check_listed(evt_context *ctx, const evtok_dataset *dataset, const char *path,
                                 evt_str run) {
    const evt_manifest *manifest = &dataset->manifest;
    for (size_t i = 0; i < manifest->n_files; i++) {
        if (strcmp(manifest->files[i].path, path) == 0)
            return evt_dataset_check_file(ctx, dataset, &manifest->files[i]);
    }
    for (size_t i = 0; manifest->foreign && i < manifest->n_shards; i++) {
        if (evt_str_is(run, manifest->shards[i].run)) return EVTOK_OK;
    }
    return EVT_FAIL(ctx, EVTOK_NOT_FOUND, "the dataset '%s' has no run '%.*s'", dataset->path,
                    evt_str_shown(run), run.data);
}

/* If `lenient`, a file that is absent or in another form lists nothing. */
static evtok_status load(evt_context *ctx, evt_run_entities *out, evt_buffer *text,
                         const evtok_dataset *dataset, evt_str run, bool lenient) {
    const char *inner = evt_lookup_path(ctx, &out->arena, run);
    if (!inner) return EVTOK_NO_MEMORY;
    EVT_TRY(check_listed(ctx, dataset, inner, run));
    if (run.size == 0 || run.data[0] == '.' || memchr(run.data, '/', run.size))
        return EVT_FAIL(ctx, EVTOK_INVALID, "the run '%.*s' cannot be the name of a folder",
                        evt_str_shown(run), run.data);
    const char *path = NULL;
    EVT_TRY(evt_dataset_file_path(ctx, &path, &out->arena, dataset, inner));
    evtok_status status = evt_file_read(ctx, text, path);
    if (status == EVTOK_OK) status = add_lines(ctx, out, (evt_str){text->data, text->size});
    if (status != EVTOK_INVALID && status != EVTOK_NOT_FOUND) return status;
    out->list.bytes.size = 0;
    if (lenient) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "cannot use '%s': %s", path, ctx->error.message);
}

evtok_status evt_run_entities_load(evt_context *ctx, evt_run_entities *out,
                                   const evtok_dataset *dataset, evt_str run) {
    if (out->run && evt_str_is(run, out->run)) return EVTOK_OK;
    evt_run_entities_free(out);
    evt_buffer text = {0};
    evtok_status status = load(ctx, out, &text, dataset, run, dataset->manifest.foreign);
    evt_buffer_free(&text);
    EVT_TRY(status);
    out->run = evt_arena_copy(ctx, &out->arena, run);
    return out->run ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static evtok_status tabulate(evt_context *ctx, evt_rows *rows, const evt_run_entities *entities) {
    static const evt_schema schema = {.fields = {{.name = "code", .type = EVT_INT64},
                                                 {.name = "kind", .type = EVT_UTF8},
                                                 {.name = "value", .type = EVT_UTF8}},
                                      .count = 3};
    EVT_TRY(evt_rows_begin(ctx, rows, &schema));
    const evt_coded_entity *list = entities->list.data;
    for (; rows->count < EVT_N_ITEMS(entities->list); rows->count++) {
        const evt_coded_entity *next = &list[rows->count];
        EVT_TRY(evt_buffer_append(ctx, &rows->columns[0].values, &next->code, sizeof next->code));
        EVT_TRY(evt_values_add_string(ctx, &rows->columns[1], next->kind));
        EVT_TRY(evt_values_add_string(ctx, &rows->columns[2], next->value));
    }
    return EVTOK_OK;
}

evtok_status evtok_dataset_entities(struct ArrowSchema *schema, struct ArrowArray *entities,
                                    const evtok_dataset *dataset, const char *run,
                                    evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *entities = (struct ArrowArray){0};
    evt_context ctx = {.backend = dataset->backend};
    evt_run_entities loaded = {0};
    evt_rows rows = {0};
    evt_buffer text = {0};
    evtok_status status = load(&ctx, &loaded, &text, dataset, evt_str_of(run), false);
    evt_buffer_free(&text);
    if (status == EVTOK_OK) status = tabulate(&ctx, &rows, &loaded);
    if (status == EVTOK_OK) status = evt_export_rows(&ctx, schema, entities, &rows);
    evt_rows_free(&rows);
    evt_run_entities_free(&loaded);
    return evt_context_end(&ctx, status, error);
}
