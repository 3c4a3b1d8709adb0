#include "pipeline/closing.h"

static evt_manifest begin_manifest(const evt_encode_result *result, evt_tokenizer_origin origin) {
    const evt_inputs *inputs = result->inputs;
    const evtok_spec *spec = inputs->spec;
    const evtok_tokenizer *tokenizer = result->tokenizer;
    for (size_t split = 0; split < result->n_splits; split++) {
        result->splits[split].name = inputs->splits.list[split].name;
        result->splits[split].period = inputs->splits.list[split].period;
        result->splits[split].field_counts = result->field_counts + split * tokenizer->n_fields;
    }
    return (evt_manifest){
        .scheme = spec->scheme->name,
        .format = spec->output.format,
        .id_type = inputs->file_set.id_type,
        .long_entity = spec->output.long_layout ? result->schema.fields[0].name : NULL,
        .long_id_type = spec->output.id_type,
        .seed = spec->seed,
        .until = spec->limits.until,
        .fit_until = origin == EVT_TOKENIZER_FITTED ? spec->limits.fit_until : INT64_MAX,
        .split_kind = inputs->splits.kind,
        .span = evt_result_shared_span(result),
        .tokenizer_checksum = tokenizer->checksum,
        .fields = tokenizer->fields,
        .n_fields = tokenizer->n_fields,
        .splits = result->splits,
        .n_splits = result->n_splits,
        .n_sources = spec->n_sources,
        .shards = result->shards.data,
        .n_shards = EVT_N_ITEMS(result->shards),
        .patterns = result->patterns,
        .views = result->views,
        .n_views = spec->n_views,
        .split_by_entity = spec->splits.by_entity};
}

static void warn_of_empty_parts(const evt_manifest *manifest, const evt_inputs *inputs) {
    const char *unit = manifest->split_by_entity ? "entity" : inputs->spec->scheme->unit->noun;
    for (size_t split = 0; split < manifest->n_splits; split++) {
        if (manifest->split_kind != EVT_BY_ENTITY) {
            if (manifest->splits[split].own_events == 0)
                evt_warn(inputs->options, "no event falls in the split '%s'",
                         manifest->splits[split].name);
            continue;
        }
        if (manifest->splits[split].counts.entities > 0 || inputs->splits.list[split].share == 0)
            continue;
        evt_warn(inputs->options, "no %s falls in the split '%s'", unit,
                 manifest->splits[split].name);
    }
    for (size_t i = 0; i < manifest->n_views; i++) {
        if (evt_view_counts(&manifest->views[i]).entities == 0)
            evt_warn(inputs->options, "the view '%s' has no history", manifest->views[i].view.name);
    }
}

evtok_status evt_close_dataset(evt_context *ctx, evt_encode_result *result,
                               evt_tokenizer_origin origin, const char *folder) {
    evt_inputs *inputs = result->inputs;
    evt_manifest manifest = begin_manifest(result, origin);
    if (manifest.n_shards == 0)
        return evt_fail_empty(ctx, &inputs->row_counter, "write", "no row is left");
    evt_sort_shards(manifest.shards, manifest.n_shards);
    evt_manifest_widen_ranges(&manifest);
    if (manifest.views) evt_manifest_sum_views(&manifest);
    evt_unseen_tokens_finish(&result->unseen, &manifest);
    warn_of_empty_parts(&manifest, inputs);
    EVT_TRY(evt_row_counter_close(ctx, &inputs->row_counter, &manifest.sources));
    EVT_TRY(evt_inputs_record(ctx, &manifest.provenance, &result->arena, inputs));
    if (manifest.views)
        EVT_TRY(evt_write_metadata(ctx, &(evt_metadata){result, origin, folder, &manifest, NULL}));
    return evt_dataset_write_files(ctx, folder, &manifest, result->tokenizer);
}
