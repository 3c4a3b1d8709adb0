/* Gathering statistics from training histories. */
#include <math.h>

#include "scheme/kvt/fit.h"

static evtok_status number_groups(evt_context *ctx, evt_kvt_fit *fit) {
    const evt_layouts *layouts = fit->setting.layouts;
    fit->first_groups = evt_arena_alloc(ctx, &fit->arena, layouts->n_dictionaries, sizeof(size_t));
    if (!fit->first_groups) return EVTOK_NO_MEMORY;
    fit->n_groups = fit->keys.count;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        fit->first_groups[i] = fit->n_groups;
        if (layouts->dictionaries[i].groups)
            fit->n_groups += evt_dictionary_codes(&layouts->dictionaries[i]);
    }
    return EVTOK_OK;
}

static evtok_status find_slot_keys(evt_context *ctx, evt_kvt_fit *fit) {
    const evt_layouts *layouts = fit->setting.layouts;
    size_t n_sources = layouts->spec->n_sources;
    fit->slot_keys =
        (evt_kvt_slot_key **)evt_arena_alloc(ctx, &fit->arena, n_sources, sizeof(void *));
    if (!fit->slot_keys) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        evt_kvt_slot_key *keys = evt_arena_alloc(ctx, &fit->arena, layout->n_slots, sizeof *keys);
        if (!keys) return EVTOK_NO_MEMORY;
        for (size_t s = 0; s < layout->n_slots; s++) {
            evt_str name = evt_str_of(layout->slots[s].declared->column.name);
            keys[s].key = evt_table_find(&fit->keys, name);
            keys[s].key_hash = evt_hash(name.data, name.size, 0);
            if (layout->slots[s].by)
                keys[s].first_group = fit->first_groups[layout->slots[s].by->dictionary];
        }
        fit->slot_keys[i] = keys;
    }
    return EVTOK_OK;
}

static evtok_status set_up(evt_context *ctx, evt_kvt_fit *fit) {
    const evt_fit_setting *setting = &fit->setting;
    EVT_TRY(evt_kvt_list_keys(ctx, &fit->keys, setting->layouts->spec));
    EVT_TRY(number_groups(ctx, fit));
    EVT_TRY(find_slot_keys(ctx, fit));
    fit->seen = evt_arena_alloc(ctx, &fit->arena, setting->n_workers, sizeof *fit->seen);
    if (!fit->seen) return EVTOK_NO_MEMORY;
    evt_sample_setting sampling = {fit->n_groups, setting->n_workers,
                                   (uint64_t)fit->options->sample_size, setting->memory,
                                   setting->scratch};
    if (evt_spec_has_role(setting->layouts->spec, EVT_TEXTUAL)) sampling.memory /= 2;
    EVT_TRY(evt_samples_new(ctx, &fit->samples, &sampling));
    sampling.n_groups = fit->keys.count;
    return evt_text_samples_new(ctx, &fit->texts, &sampling);
}

evtok_status evt_kvt_fit_new(evt_context *ctx, void **out, const evt_fit_setting *setting) {
    *out = NULL;
    evt_kvt_fit *fit = evt_alloc(ctx, 1, sizeof *fit);
    if (!fit) return EVTOK_NO_MEMORY;
    *fit = (evt_kvt_fit){.setting = *setting, .options = setting->layouts->spec->options};
    evtok_status status = set_up(ctx, fit);
    if (status == EVTOK_OK) {
        *out = fit;
    } else {
        evt_kvt_fit_free(fit);
    }
    return status;
}

static void free_seen(const evt_kvt_fit *fit, evt_kvt_seen *seen) {
    for (size_t i = 0; seen->counts && i < fit->setting.layouts->n_dictionaries; i++)
        evt_free(seen->counts[i]);
    for (size_t i = 0; seen->texts && i < fit->keys.count; i++)
        evt_counter_free(&seen->texts[i]);
    evt_free((void *)seen->counts);
    evt_free(seen->texts);
    *seen = (evt_kvt_seen){0};
}

void evt_kvt_fit_free(void *state) {
    evt_kvt_fit *fit = state;
    if (!fit) return;
    for (size_t i = 0; fit->seen && i < fit->setting.n_workers; i++)
        free_seen(fit, &fit->seen[i]);
    evt_samples_free(fit->samples);
    evt_text_samples_free(fit->texts);
    evt_table_free(&fit->keys);
    evt_arena_free(&fit->arena);
    evt_free(fit);
}

static evtok_status start_seen(evt_context *ctx, const evt_kvt_fit *fit, evt_kvt_seen *seen) {
    const evt_layouts *layouts = fit->setting.layouts;
    seen->counts = (int64_t **)evt_alloc_zeroed(ctx, layouts->n_dictionaries, sizeof(void *));
    seen->texts = evt_alloc_zeroed(ctx, fit->keys.count, sizeof *seen->texts);
    if (!seen->counts || !seen->texts) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        size_t n_codes = evt_dictionary_codes(&layouts->dictionaries[i]);
        seen->counts[i] = evt_alloc_zeroed(ctx, n_codes, sizeof(int64_t));
        if (!seen->counts[i]) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_add_up(evt_context *ctx, evt_kvt_fit *fit, evt_kvt_seen **total) {
    const evt_layouts *layouts = fit->setting.layouts;
    evt_kvt_seen *first = *total = fit->seen;
    if (!first->counts) EVT_TRY(start_seen(ctx, fit, first));
    for (evt_kvt_seen *seen = first + 1; seen < first + fit->setting.n_workers; seen++) {
        if (!seen->counts) continue;
        for (size_t i = 0; i < layouts->n_dictionaries; i++) {
            for (size_t code = 0; code < evt_dictionary_codes(&layouts->dictionaries[i]); code++)
                first->counts[i][code] += seen->counts[i][code];
        }
        for (size_t key = 0; key < fit->keys.count; key++)
            EVT_TRY(evt_counter_merge(ctx, &first->texts[key], &seen->texts[key]));
        free_seen(fit, seen);
    }
    return EVTOK_OK;
}

typedef struct {
    const evt_kvt_fit *fit;
    evt_kvt_seen *seen;
    evt_intake *intakes;
    size_t worker;
} observer;

/* Consecutive records of one source in one history. The first is at `position`. */
typedef struct {
    const evt_record *const *records;
    size_t count;
    uint64_t position;
} stretch;

/* What decides whether the cell of a stretch's record is in its key's sample. */
static uint64_t sample_hash(stretch rows, size_t i, evt_kvt_slot_key key) {
    return evt_mix(evt_mix(rows.records[0]->hash + rows.position + i) ^ key.key_hash);
}

static evtok_status observe_numbers(evt_context *ctx, const observer *self, const evt_slot *slot,
                                    evt_kvt_slot_key key, stretch rows) {
    bool magnitude = slot->declared->role == EVT_SIGNED;
    evt_draw draws[EVT_MAX_STRETCH];
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        double value = evt_record_number(rows.records[i], slot->offset), size = fabs(value);
        draws[count] = (evt_draw){sample_hash(rows, i, key), magnitude ? size : value};
        size_t sampled = (size > 0) & (size < INFINITY);
        if (slot->by) {
            size_t group = key.first_group + evt_record_code(rows.records[i], slot->by->offset);
            if (sampled) EVT_TRY(evt_intake_add(ctx, &self->intakes[group], draws, 1));
        } else {
            count += sampled;
        }
    }
    return count > 0 ? evt_intake_add(ctx, &self->intakes[key.key], draws, count) : EVTOK_OK;
}

static evtok_status observe_texts(evt_context *ctx, const observer *self, const evt_slot *slot,
                                  evt_kvt_slot_key key, stretch rows) {
    for (size_t i = 0; i < rows.count; i++) {
        evt_str text = evt_record_text(rows.records[i], slot->offset);
        if (text.size == 0) continue;
        EVT_TRY(evt_text_samples_add(ctx, self->fit->texts, self->worker, key.key,
                                     sample_hash(rows, i, key), text));
        if (evt_kvt_needs_bpe(self->fit, self->seen, key.key)) continue;
        EVT_TRY(evt_counter_add(ctx, &self->seen->texts[key.key], text, 1));
    }
    return EVTOK_OK;
}

static evtok_status observe_stretch(evt_context *ctx, const observer *self, stretch rows) {
    size_t source = rows.records[0]->source;
    const evt_layout *layout = &self->fit->setting.layouts->sources[source];
    for (size_t s = 0; s < layout->n_slots; s++) {
        const evt_slot *slot = &layout->slots[s];
        evt_kvt_slot_key key = self->fit->slot_keys[source][s];
        if (slot->purpose == EVT_AS_CATEGORY) {
            int64_t *counts = self->seen->counts[slot->dictionary];
            int64_t missing = counts[EVT_CODE_MISSING];
            uint32_t offset = slot->offset;
            for (size_t i = 0; i < rows.count; i++)
                counts[evt_record_code(rows.records[i], offset)]++;
            if (layout->source->skip_missing) counts[EVT_CODE_MISSING] = missing;
        } else if (slot->purpose == EVT_AS_NUMBER) {
            EVT_TRY(observe_numbers(ctx, self, slot, key, rows));
        } else if (slot->purpose == EVT_AS_TEXT) {
            EVT_TRY(observe_texts(ctx, self, slot, key, rows));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_observe(evt_context *ctx, void *state, size_t worker,
                             const evt_history *histories, size_t count) {
    evt_kvt_fit *fit = state;
    observer self = {fit, &fit->seen[worker], evt_samples_intakes(ctx, fit->samples, worker),
                     worker};
    if (!self.intakes) return EVTOK_NO_MEMORY;
    if (!self.seen->counts) EVT_TRY(start_seen(ctx, fit, self.seen));

    for (const evt_history *history = histories; history < histories + count; history++) {
        if (history->profile)
            EVT_TRY(observe_stretch(ctx, &self, (stretch){&history->profile, 1, 0}));
        for (size_t start = 0, size = 0; start < history->n_events; start += size) {
            size = evt_stretch_size(history, start);
            EVT_TRY(
                observe_stretch(ctx, &self, (stretch){history->events + start, size, start + 1}));
        }
    }
    EVT_TRY(evt_text_samples_flush(ctx, fit->texts, worker));
    return evt_samples_flush(ctx, fit->samples, worker);
}
