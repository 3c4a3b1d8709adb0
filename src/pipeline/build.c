/* The public calls that run the plan. */
#include "pipeline/build.h"

#include "arrow/export.h"
#include "base/machine.h"
#include "pipeline/cluster/driver.h"
#include "scheme/extension.h"
#include "scheme/tokenizer_file.h"

evtok_status evt_build_context(evt_context *ctx, evt_memory *memory, evtok_options *options,
                               const evtok_options *given) {
    EVT_TRY(evt_context_begin(ctx, options, given));
    if ((size_t)options->memory < EVT_MIN_MEMORY) {
        return EVT_FAIL(ctx, EVTOK_USAGE, "--memory is %s, and must be at least 64M",
                        evt_size((uint64_t)options->memory).text);
    }
    memory->cap = (size_t)options->memory;
    ctx->memory = memory;
    return EVTOK_OK;
}

evtok_status evt_write_dataset(evt_context *ctx, const evtok_spec *spec, const char *path,
                               evt_update *update, const evtok_options *options) {
    evt_build build = {.path = path, .update = update};
    evt_build_init(&build, EVT_GOAL_DATASET, spec, options);
    return evt_build_end(ctx, &build, evt_run_plan(ctx, &build, NULL));
}

/* A build, or with `update` an append or an erasure. */
static evtok_status write_anywhere(evt_context *ctx, evt_memory *memory, const evtok_spec *spec,
                                   const char *path, evt_update *update,
                                   const evtok_options *options) {
    evtok_options requested, chosen;
    EVT_TRY(evt_context_begin_alone(ctx, &requested, options));
    EVT_TRY(evt_build_context(ctx, memory, &chosen, options));
    return requested.cluster ? evt_build_on_cluster(ctx, spec, path, update, &requested)
                             : evt_write_dataset(ctx, spec, path, update, &chosen);
}

evtok_status evtok_build(const evtok_spec *spec, const char *path, const evtok_options *options,
                         evtok_error *error) {
    evt_context ctx;
    evt_memory memory = {0};
    return evt_context_end(&ctx, write_anywhere(&ctx, &memory, spec, path, NULL, options), error);
}

static evtok_status update_dataset(evt_context *ctx, evt_memory *memory, char **summary,
                                   const evtok_spec *spec, evt_update *update,
                                   const evtok_options *options) {
    evtok_status status = write_anywhere(ctx, memory, spec, update->path, update, options);
    bool wanted = summary && status == EVTOK_OK;
    if (summary) *summary = wanted ? update->summary : NULL;
    if (!wanted) evt_free(update->summary);
    return status;
}

evtok_status evtok_append(char **summary, const evtok_spec *spec, const char *path,
                          evtok_style style, const evtok_options *options, evtok_error *error) {
    evt_context ctx;
    evt_memory memory = {0};
    evt_update update = {path, .style = style};
    evtok_status status = update_dataset(&ctx, &memory, summary, spec, &update, options);
    return evt_context_end(&ctx, status, error);
}

evtok_status evtok_erase(char **summary, const char *path, const evtok_erasure *erasure,
                         evtok_style style, const evtok_options *options, evtok_error *error) {
    evt_context ctx = {0};
    evt_memory memory = {0};
    evtok_erasure request;
    evt_update update = {path, &request, .style = style};
    if (summary) *summary = NULL;
    evtok_status status =
        evt_take_struct(&ctx, &request, sizeof request, erasure, "EVTOK_ERASURE_INIT");
    if (status == EVTOK_OK) status = update_dataset(&ctx, &memory, summary, NULL, &update, options);
    return evt_context_end(&ctx, status, error);
}

static evtok_status fit_alone(evt_context *ctx, evtok_tokenizer **out, evt_build *build) {
    if (build->inputs.spec->frozen) {
        ctx->memory = NULL;
        return evt_tokenizer_from_fit(ctx, out, build->inputs.spec, NULL);
    }
    EVT_TRY(evt_run_plan(ctx, build, NULL));

    /* The caller's copy outlives this call's memory cap. */
    ctx->memory = NULL;
    evt_str stored = {build->tokenizer->stored.data, build->tokenizer->stored.size};
    return evt_tokenizer_parse(ctx, out, stored, EVT_TOKENIZER_FILE);
}

evtok_status evtok_fit(evtok_tokenizer **out, const evtok_spec *spec, const evtok_options *options,
                       evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evt_memory memory = {0};
    evtok_options chosen = {0};
    evt_build build = {0};
    evt_build_init(&build, EVT_GOAL_TOKENIZER, spec, &chosen);
    evtok_status status = evt_build_context(&ctx, &memory, &chosen, options);
    if (status == EVTOK_OK) status = evt_build_end(&ctx, &build, fit_alone(&ctx, out, &build));
    return evt_context_end(&ctx, status, error);
}

evtok_status evtok_tokenizer_extend(evtok_tokenizer **out, const evtok_tokenizer *parent,
                                    const evtok_spec *spec, const evtok_options *options,
                                    evtok_error *error) {
    *out = NULL;
    evt_context ctx;
    evt_memory memory = {0};
    evt_arena arena = {0};
    evtok_options chosen = {0};
    evtok_spec extending = {0};
    evt_build build = {.inputs.parent = parent};
    evt_build_init(&build, EVT_GOAL_TOKENIZER, &extending, &chosen);
    evtok_status status = evt_build_context(&ctx, &memory, &chosen, options);
    if (status == EVTOK_OK) status = evt_extending_spec(&ctx, &extending, &arena, spec, parent);
    if (status == EVTOK_OK) status = evt_build_end(&ctx, &build, fit_alone(&ctx, out, &build));
    evt_arena_free(&arena);
    return evt_context_end(&ctx, status, error);
}

evtok_status evt_build_table(evt_context *ctx, struct ArrowSchema *schema, struct ArrowArray *rows,
                             const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                             const evtok_options *options) {
    evt_rows table = {0};
    evt_build build = {.tokenizer = tokenizer, .table = &table};
    evt_build_init(&build, EVT_GOAL_TABLE, spec ? spec : tokenizer->spec, options);
    evtok_status status = evt_run_plan(ctx, &build, NULL);
    if (status == EVTOK_OK) status = evt_export_rows(ctx, schema, rows, &table);
    evt_rows_free(&table);
    return evt_build_end(ctx, &build, status);
}

evtok_status evtok_tokenizer_encode(struct ArrowSchema *schema, struct ArrowArray *rows,
                                    const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                                    const evtok_options *options, evtok_error *error) {
    *schema = (struct ArrowSchema){0};
    *rows = (struct ArrowArray){0};
    evt_context ctx;
    evtok_options chosen = {0};
    evtok_status status = evt_context_begin_alone(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = evt_build_table(&ctx, schema, rows, tokenizer, spec, &chosen);
    return evt_context_end(&ctx, status, error);
}

evtok_status evtok_tokenizer_encode_to_device(evtok_device_table **out,
                                              const evtok_tokenizer *tokenizer,
                                              const evtok_spec *spec, const evtok_options *options,
                                              evtok_error *error) {
    evt_context ctx;
    evtok_options chosen = {0};
    evtok_device_table *table = NULL;
    evt_build build = {.tokenizer = tokenizer, .device_table = &table};
    evt_build_init(&build, EVT_GOAL_TABLE, spec ? spec : tokenizer->spec, &chosen);
    evtok_status status = evt_context_begin_alone(&ctx, &chosen, options);
    if (status == EVTOK_OK) status = evt_build_end(&ctx, &build, evt_run_plan(&ctx, &build, NULL));
    if (status != EVTOK_OK) evtok_device_table_free(table);
    *out = status == EVTOK_OK ? table : NULL;
    return evt_context_end(&ctx, status, error);
}
