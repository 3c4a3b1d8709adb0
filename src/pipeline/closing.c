#include "pipeline/closing.h"

evt_manifest evt_begin_manifest(const evt_build *build, const evt_encoding *encoding,
                                evt_split_entry *splits, evt_tally *tallies) {
    const evtok_spec *spec = build->spec;
    const evtok_tokenizer *tokenizer = build->tokenizer;
    for (size_t split = 0; split < build->splits.count; split++) {
        splits[split].name = build->splits.list[split].name;
        splits[split].tallies = tallies + split * tokenizer->n_fields;
    }
    return (evt_manifest){.scheme = spec->scheme->name,
                          .format = spec->output_format,
                          .id_type = build->survey.id_type,
                          .long_entity = encoding->flat ? encoding->stored.fields[0].name : NULL,
                          .seed = spec->seed,
                          .until = spec->until,
                          .fit_until = build->fitted ? spec->fit_until : INT64_MAX,
                          .tokenizer_checksum = tokenizer->checksum,
                          .fields = tokenizer->fields,
                          .n_fields = tokenizer->n_fields,
                          .splits = splits,
                          .n_splits = build->splits.count,
                          .n_sources = spec->n_sources,
                          .split_by_entity = spec->split_by_entity};
}

static evtok_status warn_of_losses(evt_context *ctx, const evt_manifest *manifest,
                                   const evt_encoding *encoding, const evtok_options *options) {
    evt_tally *total = evt_alloc_zeroed(ctx, manifest->n_fields, sizeof *total);
    if (!total) return EVTOK_NO_MEMORY;
    for (size_t split = 0; split < manifest->n_splits; split++)
        evt_tallies_add(total, manifest->splits[split].tallies, manifest->n_fields);
    evt_encoding_warn(encoding, total, options);
    evt_free(total);
    return EVTOK_OK;
}

evtok_status evt_close_manifest(evt_context *ctx, evt_manifest *manifest, evt_build *build,
                                const evt_encoding *encoding) {
    EVT_TRY(warn_of_losses(ctx, manifest, encoding, build->options));
    if (manifest->n_shards == 0)
        return evt_fail_empty(ctx, &build->ledger, "write", "no row is left");
    bool by_run = manifest->n_views > 0 && !manifest->split_by_entity;
    for (size_t split = 0; split < manifest->n_splits; split++) {
        if (manifest->splits[split].counts.entities > 0 || build->splits.list[split].share == 0)
            continue;
        evt_warn(build->options, "no %s falls in the split '%s'", by_run ? "run" : "entity",
                 manifest->splits[split].name);
    }
    for (size_t i = 0; i < manifest->n_views; i++) {
        if (evt_view_counts(&manifest->views[i]).entities == 0)
            evt_warn(build->options, "the view '%s' has no history", manifest->views[i].view.name);
    }
    return evt_ledger_close(ctx, &build->ledger, &manifest->sources);
}
