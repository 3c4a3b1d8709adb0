#include "pipeline/update/update.h"

#include "pipeline/split_leaks.h"
#include "pipeline/update/adding.h"
#include "pipeline/update/erasing.h"
#include "pipeline/update/refusals.h"
#include "store/path.h"

void evt_update_take_options(evt_update *update, evt_inputs *inputs) {
    update->options = *inputs->options;
    if (update->erasure) update->options.tokenizer = NULL;
    inputs->options = &update->options;
}

/* The new rows are cut about as the stored ones are, so that a job reads few but its own. */
static int64_t count_shards(const evt_manifest *manifest) {
    size_t most = 1;
    for (size_t split = 0, first, end; split < manifest->n_splits; split++) {
        evt_shards_of_split(manifest->shards, manifest->n_shards, split, &first, &end);
        most = evt_max(most, end - first);
    }
    return (int64_t)evt_min(most, EVT_MAX_SHARDS);
}

evtok_status evt_update_open(evt_context *ctx, evt_update *update, evt_inputs *inputs) {
    EVT_TRY(evt_dataset_open(ctx, &update->stored, update->path));
    const evt_manifest *manifest = &update->stored->manifest;
    if (!update->options.tokenizer) update->options.tokenizer = update->stored->tokenizer;
    if (!inputs->spec) return EVTOK_OK;

    evtok_spec *spec = &update->spec;
    *spec = *inputs->spec;
    EVT_TRY(evt_check_appendable(ctx, update->stored, spec, update->options.tokenizer));
    update->may_divide = spec->output.shards == 0;
    spec->output.format = manifest->format;
    if (!manifest->views) {
        spec->id_type = manifest->id_type;
        spec->output.shards = count_shards(manifest);
    }
    inputs->spec = spec;
    inputs->stored = manifest;
    return EVTOK_OK;
}

evtok_status evt_update_join(evt_context *ctx, evt_update *update, evt_inputs *inputs) {
    /* A task that needs no table of splits has not loaded it. */
    if (!inputs->handover || inputs->handover->splits)
        EVT_TRY(evt_match_splits(ctx, update->stored, inputs));
    if (!inputs->handover) {
        evtok_status status =
            evt_check_splits_to_append(ctx, inputs, update->options.tokenizer, update->stored);
        EVT_TRY(evt_refuse_append(ctx, status, update->path));
    }
    if (evt_units_have_files(inputs)) return EVTOK_OK;
    EVT_TRY(evt_stored_ids_new(ctx, &update->ids, update->stored,
                               evt_max((size_t)inputs->options->threads, 1)));
    update->histories.find = evt_stored_ids_find;
    update->histories.state = update->ids;
    update->histories.needs_profiles = evt_spec_has_role(inputs->spec, EVT_BIRTH);
    inputs->rules.stored = &update->histories;
    inputs->rules.matches_profiles = false; /* Most entities of either have no new event. */
    return EVTOK_OK;
}

evtok_status evt_update_plan_erasure(evt_context *ctx, evt_update *update) {
    evt_rewrite *rewrite = &update->rewrite;
    EVT_TRY(evt_rewrite_begin(ctx, rewrite, update->stored, update->stored->tokenizer, NULL));
    EVT_TRY(evt_read_erased_ids(ctx, rewrite, update->erasure));
    EVT_TRY(update->stored->manifest.views
                ? evt_plan_erasing_codes(ctx, &update->lines, rewrite, update->erasure)
                : evt_plan_erasing(ctx, rewrite));
    EVT_TRY(evt_rewrite_ready(ctx, rewrite));
    for (size_t i = 0; i < EVT_N_ITEMS(update->lines); i++)
        rewrite->found[update->lines.data[i].id] = true;
    return EVTOK_OK;
}

evtok_status evt_update_plan_append(evt_context *ctx, evt_update *update,
                                    const evt_encode_result *result, const char *folder) {
    evt_rewrite *rewrite = &update->rewrite;
    evt_stored_ids_free(ctx, update->ids);
    update->ids = NULL;
    EVT_TRY(
        evt_rewrite_begin(ctx, rewrite, update->stored, result->tokenizer, result->inputs->spec));
    /* In an object store, a shard is never written anywhere but in the dataset's own folders. */
    if (evt_path_is_uri(folder)) folder = update->path;
    if (!evt_units_have_files(result->inputs))
        EVT_TRY(evt_plan_adding(ctx, rewrite, result, folder, update->may_divide));
    return evt_rewrite_ready(ctx, rewrite);
}

void evt_update_free(const evt_context *ctx, evt_update *update) {
    evt_stored_ids_free(ctx, update->ids);
    evt_free(update->times_listed);
    evt_rewrite_free(&update->rewrite);
    evt_buffer_free(&update->lines.bytes);
    evtok_dataset_free(update->stored);
}
