/* Setting a fit up, and adding up what its workers saw. */
#include "scheme/stream/fit.h"

/* A worker's tables gain nothing by growing past this, since they no longer fit any cache. */
#define MOST_TALLY_MEMORY (16 * EVT_MIB)

static evtok_status make_workers(evt_context *ctx, evt_stream_fit *fit) {
    size_t n_workers = fit->setting.n_workers;
    fit->seen = evt_alloc_zeroed(ctx, n_workers, sizeof *fit->seen);
    if (!fit->seen) return EVTOK_NO_MEMORY;
    for (evt_stream_seen *seen = fit->seen; seen < fit->seen + n_workers; seen++) {
        seen->classes = evt_alloc_zeroed(ctx, fit->reader.classes.count, sizeof *seen->classes);
        if (!seen->classes) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_fact_cache_reset(ctx, &seen->cache, &fit->reader));
    }
    return EVTOK_OK;
}

static evtok_status find_old_modes(evt_context *ctx, evt_stream_fit *fit) {
    const evt_table *classes = &fit->reader.classes;
    fit->old_modes = evt_alloc(ctx, classes->count, sizeof *fit->old_modes);
    if (!fit->old_modes) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < classes->count; i++) {
        evt_old_class old = evt_old_class_named(fit->setting.parent, evt_table_key(classes, i));
        fit->old_modes[i] = evt_old_mode(&old);
    }
    return EVTOK_OK;
}

/* Of the memory, a quarter is for tallies, a quarter for their counts, and half for samples. */
static evtok_status set_up(evt_context *ctx, evt_stream_fit *fit) {
    const evt_fit_setting *setting = &fit->setting;
    const evt_stream_options *options = fit->options;
    evt_reservoir_setting sampling = {setting->n_workers, (uint64_t)options->sample_size,
                                      setting->memory / 2, setting->scratch};
    if (evt_layouts_have_texts(setting->layouts)) sampling.memory /= 2;
    evt_groups_setting grouping = {sampling, (size_t)options->level_threshold,
                                   options->n_bands + 1};
    EVT_TRY(evt_groups_make(ctx, &fit->groups, &grouping));
    sampling.size = options->bpe_count;
    EVT_TRY(evt_text_reservoirs_new(ctx, &fit->texts, &sampling));

    evt_spilling_setting counting = {setting->n_workers, evt_stream_floor(fit), setting->memory / 8,
                                     setting->scratch, setting->options};
    EVT_TRY(evt_spilling_counts_new(ctx, &fit->class_counts, &counting));
    EVT_TRY(evt_spilling_counts_new(ctx, &fit->counts, &counting));
    fit->tally_memory = evt_min(setting->memory / 4 / setting->n_workers, MOST_TALLY_MEMORY);
    fit->keeps_all = evt_stream_floor(fit) == 1 &&
                     evt_min_freq(options->min_freq, *setting->floor) <= 1 &&
                     options->max_values == INT64_MAX;
    EVT_TRY(evt_fact_reader_make(ctx, &fit->reader, setting->layouts, options));
    EVT_TRY(find_old_modes(ctx, fit));
    if (fit->parent && options->back_off.is_public)
        EVT_TRY(evt_inherit_hierarchy(ctx, &fit->joined, fit->parent,
                                      setting->layouts->parents.hierarchy));
    return make_workers(ctx, fit);
}

evtok_status evt_stream_fit_new(evt_context *ctx, void **out, const evt_fit_setting *setting) {
    evt_stream_fit *fit = *out = evt_alloc(ctx, 1, sizeof *fit);
    if (!fit) return EVTOK_NO_MEMORY;
    *fit = (evt_stream_fit){.setting = *setting, .options = setting->layouts->spec->options};
    if (setting->parent) fit->parent = setting->parent->model;
    return set_up(ctx, fit);
}

static void free_pairs(evt_stream_seen *seen) {
    evt_tallies_free(&seen->tallies);
    evt_table_free(&seen->keys);
    evt_buffer_free(&seen->pairs.bytes);
    evt_buffer_free(&seen->links.bytes);
    evt_buffer_free(&seen->room);
}

void evt_stream_fit_free(void *state) {
    evt_stream_fit *fit = state;
    for (size_t i = 0; fit->seen && i < fit->setting.n_workers; i++) {
        evt_stream_seen *seen = &fit->seen[i];
        free_pairs(seen);
        evt_table_free(&seen->open_texts);
        evt_free(seen->classes);
        evt_free(seen->cache.entries);
    }
    evt_free(fit->seen);
    evt_free(fit->old_modes);
    evt_hierarchy_free(&fit->joined);
    evt_spilling_counts_free(fit->class_counts);
    evt_spilling_counts_free(fit->counts);
    evt_groups_free(&fit->groups);
    evt_text_reservoirs_free(fit->texts);
    evt_fact_reader_free(&fit->reader);
    evt_free(fit);
}

evt_text_mode evt_stream_seen_mode(const evt_stream_fit *fit, const evt_stream_seen *seen,
                                   uint32_t class_index) {
    evt_text_mode mode = evt_stream_class_mode(fit->options, fit->reader.rules[class_index]);
    bool many = seen->classes[class_index].distinct > fit->options->mode_threshold ||
                fit->old_modes[class_index] == EVT_MODE_BPE;
    return mode == EVT_MODE_AUTO && many ? EVT_MODE_BPE : mode;
}

evtok_status evt_stream_note_open_text(evt_context *ctx, const evt_stream_fit *fit,
                                       evt_stream_seen *seen, evt_str key) {
    uint32_t class_index = evt_fact_key_class(key), known = seen->open_texts.count, index;
    if (fit->old_modes[class_index] != EVT_MODE_AUTO ||
        evt_stream_seen_mode(fit, seen, class_index) != EVT_MODE_AUTO)
        return EVTOK_OK;
    EVT_TRY(evt_table_add(ctx, &seen->open_texts, key, &index));
    seen->classes[class_index].distinct += index == known;
    return EVTOK_OK;
}

evtok_status evt_stream_pass_tallies_on(evt_context *ctx, evt_stream_fit *fit, size_t worker) {
    evt_stream_seen *seen = &fit->seen[worker];
    for (uint32_t i = 0; i < seen->tallies.keys.count; i++) {
        evt_str key = evt_table_key(&seen->tallies.keys, i);
        const evt_tally *tally = &seen->tallies.counts.data[i];
        evt_subject_kind kind = evt_subject_of_key(key).kind;
        if (kind == EVT_OF_CLASS_NUMBERS) continue;
        EVT_TRY(evt_spilling_counts_add_apart(
            ctx, kind == EVT_OF_CLASS ? fit->class_counts : fit->counts, worker, 0,
            (evt_value_count){key, tally->facts, (size_t)tally->entities}));
    }
    evt_tallies_clear(&seen->tallies);
    evt_table_clear(&seen->keys);
    seen->pairs.bytes.size = seen->links.bytes.size = 0;
    return evt_fact_cache_reset(ctx, &seen->cache, &fit->reader);
}

static evtok_status merge_modes(evt_context *ctx, evt_stream_fit *fit, evt_stream_seen *part) {
    for (uint32_t i = 0; i < fit->reader.classes.count; i++)
        fit->seen->classes[i].has_texts |= part->classes[i].has_texts;
    for (uint32_t i = 0; i < part->open_texts.count; i++) {
        evt_str key = evt_table_key(&part->open_texts, i);
        EVT_TRY(evt_stream_note_open_text(ctx, fit, fit->seen, key));
    }
    evt_table_free(&part->open_texts);
    return EVTOK_OK;
}

evtok_status evt_stream_add_up(evt_context *ctx, evt_stream_fit *fit) {
    for (size_t worker = 0; worker < fit->setting.n_workers; worker++) {
        EVT_TRY(evt_text_reservoirs_flush(ctx, fit->texts, worker));
        EVT_TRY(evt_stream_pass_tallies_on(ctx, fit, worker));
        free_pairs(&fit->seen[worker]);
        fit->seen->has_ancestors |= fit->seen[worker].has_ancestors;
        if (worker > 0) EVT_TRY(merge_modes(ctx, fit, &fit->seen[worker]));
    }
    return evt_groups_add_up(ctx, &fit->groups);
}
