/* Gathering statistics from training rows. */
#include <math.h>

#include "arrow/vector.h"
#include "scheme/kvt/fit.h"
#include "text/packed_values.h"

/* A flush takes a lock and looks at every group, so it waits for this many cells. */
#define FLUSH_AFTER 131072

static evtok_status list_keys(evt_context *ctx, evt_kvt_fit *fit) {
    const evt_kvt_model *parent = fit->parent;
    uint32_t n_old = parent ? parent->keys.count : 0;
    for (uint32_t key = 0; key < n_old; key++)
        EVT_TRY(evt_table_add(ctx, &fit->keys, evt_table_key(&parent->keys, key), &(uint32_t){0}));
    EVT_TRY(evt_kvt_list_keys(ctx, &fit->keys, fit->setting.layouts->spec));
    fit->text_rules = evt_arena_alloc(ctx, &fit->arena, fit->keys.count, sizeof *fit->text_rules);
    if (!fit->text_rules) return EVTOK_NO_MEMORY;
    for (uint32_t key = 0; key < n_old; key++) {
        if (parent->bpe) fit->text_rules[key] = EVT_KVT_TEXT_BY_BPE;
        if (parent->key_facts[key].low_cardinality) fit->text_rules[key] = EVT_KVT_TEXT_LOOKED_UP;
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
        }
        fit->slot_keys[i] = keys;
    }
    return EVTOK_OK;
}

static evtok_status start_samples(evt_context *ctx, evt_kvt_fit *fit) {
    const evt_fit_setting *setting = &fit->setting;
    const evt_layouts *layouts = setting->layouts;
    size_t sharing = 1 + evt_spec_has_role(layouts->spec, EVT_TEXTUAL);
    for (size_t i = 0; i < layouts->n_dictionaries; i++)
        sharing += layouts->dictionaries[i].groups;
    evt_reservoir_setting sampling = {setting->n_workers, (uint64_t)fit->options->sample_size,
                                      setting->memory / sharing, setting->scratch};
    for (size_t i = 0; i < fit->n_samples; i++) {
        if (i == layouts->n_dictionaries || layouts->dictionaries[i].groups)
            EVT_TRY(evt_reservoirs_new(ctx, &fit->samples[i], &sampling));
    }
    evt_spilling_setting spilling = {setting->n_workers, evt_kvt_floor(fit), setting->memory / 2,
                                     setting->scratch, setting->options};
    EVT_TRY(evt_spilling_counts_new(ctx, &fit->carried, &spilling));
    return evt_text_reservoirs_new(ctx, &fit->texts, &sampling);
}

evtok_status evt_kvt_fit_new(evt_context *ctx, void **out, const evt_fit_setting *setting) {
    evt_kvt_fit *fit = *out = evt_alloc(ctx, 1, sizeof *fit);
    if (!fit) return EVTOK_NO_MEMORY;
    const evt_layouts *layouts = setting->layouts;
    *fit = (evt_kvt_fit){.setting = *setting,
                         .parent = setting->parent ? setting->parent->model : NULL,
                         .options = layouts->spec->options,
                         .n_samples = layouts->n_dictionaries + 1};
    EVT_TRY(list_keys(ctx, fit));
    EVT_TRY(find_slot_keys(ctx, fit));
    fit->seen = evt_arena_alloc(ctx, &fit->arena, setting->n_workers, sizeof *fit->seen);
    fit->samples =
        (evt_reservoirs **)evt_arena_alloc(ctx, &fit->arena, fit->n_samples, sizeof(void *));
    if (!fit->seen || !fit->samples) return EVTOK_NO_MEMORY;
    for (evt_kvt_seen *seen = fit->seen; seen < fit->seen + setting->n_workers; seen++) {
        seen->counts =
            evt_arena_alloc(ctx, &fit->arena, layouts->n_dictionaries, sizeof *seen->counts);
        seen->texts = evt_arena_alloc(ctx, &fit->arena, fit->keys.count, sizeof *seen->texts);
        if (!seen->counts || !seen->texts) return EVTOK_NO_MEMORY;
        for (size_t i = 0; i < layouts->n_dictionaries; i++)
            seen->counts[i].entities.floor = evt_kvt_floor(fit);
        for (size_t i = 0; i < fit->keys.count; i++)
            seen->texts[i].entities.floor = evt_kvt_floor(fit);
    }
    return start_samples(ctx, fit);
}

static void clear_seen(const evt_kvt_fit *fit, const evt_kvt_seen *seen) {
    for (size_t i = 0; seen->counts && i < fit->setting.layouts->n_dictionaries; i++) {
        evt_buffer_free(&seen->counts[i].cells.bytes);
        evt_entity_sets_free(&seen->counts[i].entities);
    }
    for (size_t i = 0; seen->texts && i < fit->keys.count; i++)
        evt_entity_counter_free(&seen->texts[i]);
}

static void clear_statistics(evt_kvt_fit *fit) {
    for (size_t i = 0; fit->seen && i < fit->setting.n_workers; i++)
        clear_seen(fit, &fit->seen[i]);
    for (size_t i = 0; fit->samples && i < fit->n_samples; i++) {
        evt_reservoirs_free(fit->samples[i]);
        fit->samples[i] = NULL;
    }
    evt_text_reservoirs_free(fit->texts);
    fit->texts = NULL;
    evt_spilling_counts_free(fit->carried);
    fit->carried = NULL;
}

void evt_kvt_fit_free(void *state) {
    evt_kvt_fit *fit = state;
    clear_statistics(fit);
    evt_table_free(&fit->keys);
    evt_arena_free(&fit->arena);
    evt_free(fit);
}

/* ---- Observing ---- */

typedef struct {
    const evt_kvt_fit *fit;
    evt_kvt_seen *seen;
    size_t worker;
    const evt_training_rows *rows;
} observer;

/* What decides whether a cell is in its key's sample. */
static uint64_t sample_hash(uint64_t seed, evt_kvt_slot_key key, uint64_t value) {
    return evt_mix(seed ^ key.key_hash ^ value);
}

static evt_fingerprint entity_of(const evt_training_rows *rows, size_t i) {
    return evt_fingerprint_of(
        ((const uint64_t *)rows->block->columns[EVT_HASH_COLUMN])[rows->rows[i]]);
}

static evtok_status count_carried(evt_context *ctx, const observer *self, const evt_slot *slot) {
    for (size_t i = 0; i < self->rows->count; i++) {
        evt_row row = {self->rows->block, self->rows->rows[i]};
        if (evt_row_code(&row, slot->column) != EVT_CODE_UNSEEN) continue;
        EVT_TRY(evt_spilling_counts_add(ctx, self->fit->carried, self->worker,
                                        (uint32_t)slot->dictionary, evt_row_carried(&row, slot),
                                        entity_of(self->rows, i)));
    }
    return EVTOK_OK;
}

/* Several values in a cell have no codes, and are counted as those that are carried. */
static evtok_status count_several(evt_context *ctx, const observer *self, const evt_slot *slot,
                                  bool skip_missing) {
    const evt_str *cells = self->rows->block->columns[slot->column];
    for (size_t i = 0; i < self->rows->count; i++) {
        evt_str cell = cells[self->rows->rows[i]], value = evt_str_of("");
        if (!evt_next_packed_value(&cell, &value) && skip_missing) continue;
        do {
            EVT_TRY(evt_spilling_counts_add(ctx, self->fit->carried, self->worker,
                                            (uint32_t)slot->dictionary, value,
                                            entity_of(self->rows, i)));
        } while (evt_next_packed_value(&cell, &value));
    }
    return EVTOK_OK;
}

static evtok_status cover_codes(evt_context *ctx, evt_kvt_code_counts *counts, size_t n_codes) {
    EVT_TRY(evt_buffer_pad(ctx, &counts->cells.bytes, n_codes * sizeof(int64_t)));
    return evt_entity_sets_cover(ctx, &counts->entities, n_codes);
}

static evtok_status count_codes(evt_context *ctx, const observer *self, const evt_slot *slot,
                                bool skip_missing) {
    const uint32_t *codes = self->rows->block->columns[slot->column], *rows = self->rows->rows;
    evt_kvt_code_counts *seen = &self->seen->counts[slot->dictionary];
    EVT_TRY(cover_codes(ctx, seen, EVT_FIRST_CODE));
    int64_t *cells = seen->cells.data;
    const uint32_t *heads = seen->entities.heads.data;
    for (size_t i = 0, end = self->rows->count, known = EVT_N_ITEMS(seen->cells); i < end; i++) {
        size_t code = codes[rows[i]];
        if (skip_missing && code == EVT_CODE_MISSING) continue;
        if (code >= known || heads[code] != EVT_SET_IS_FULL) {
            EVT_TRY(cover_codes(ctx, seen, code + 1));
            EVT_TRY(evt_entity_set_add(ctx, &seen->entities, code, entity_of(self->rows, i)));
            known = EVT_N_ITEMS(seen->cells);
            cells = seen->cells.data;
            heads = seen->entities.heads.data;
        }
        cells[code]++;
    }
    if (cells[EVT_CODE_UNSEEN] == 0) return EVTOK_OK;
    cells[EVT_CODE_UNSEEN] = 0;
    return count_carried(ctx, self, slot);
}

static evtok_status sample_numbers(evt_context *ctx, const observer *self, const evt_slot *slot,
                                   evt_kvt_slot_key key) {
    const evt_training_rows *rows = self->rows;
    const double *numbers = rows->block->columns[slot->column];
    const uint32_t *groups = slot->by ? rows->block->columns[slot->by->column] : NULL;
    bool magnitude = slot->declared->role == EVT_SIGNED;
    evt_draw draws[EVT_VECTOR];
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        double size = fabs(numbers[rows->rows[i]]);
        double value = magnitude ? size : numbers[rows->rows[i]];
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        draws[count] =
            evt_draw_of(sample_hash(rows->seeds[i], key, bits), entity_of(rows, i), value);
        size_t sampled = (size > 0) & (size < INFINITY);
        if (groups && sampled)
            EVT_TRY(evt_reservoirs_offer(ctx, self->fit->samples[slot->by->dictionary],
                                         self->worker, groups[rows->rows[i]], draws[count]));
        count += sampled;
    }
    if (count == 0) return EVTOK_OK;
    evt_reservoir_buffer *buffer = evt_reservoirs_buffer(
        ctx, self->fit->samples[self->fit->n_samples - 1], self->worker, key.key);
    return buffer ? evt_reservoir_buffer_add(ctx, buffer, draws, count) : EVTOK_NO_MEMORY;
}

static evtok_status sample_texts(evt_context *ctx, const observer *self, const evt_slot *slot,
                                 evt_kvt_slot_key key) {
    const evt_str *texts = self->rows->block->columns[slot->column];
    for (size_t i = 0; i < self->rows->count; i++) {
        evt_str text = texts[self->rows->rows[i]];
        if (text.size == 0) continue;
        if (self->fit->text_rules[key.key] == EVT_KVT_TEXT_LOOKED_UP) {
            EVT_TRY(evt_spilling_counts_add(ctx, self->fit->carried, self->worker,
                                            evt_kvt_text_field(self->fit, key.key), text,
                                            entity_of(self->rows, i)));
            continue;
        }
        uint64_t hash = sample_hash(self->rows->seeds[i], key, evt_hash(text.data, text.size, 0));
        EVT_TRY(evt_text_reservoirs_add(ctx, self->fit->texts, self->worker, key.key, hash, text,
                                        entity_of(self->rows, i)));
        if (evt_kvt_needs_bpe(self->fit, self->seen, key.key)) continue;
        EVT_TRY(evt_entity_counter_add(ctx, &self->seen->texts[key.key], text,
                                       entity_of(self->rows, i)));
    }
    return EVTOK_OK;
}

static evtok_status flush(evt_context *ctx, const evt_kvt_fit *fit, size_t worker) {
    fit->seen[worker].unflushed = 0;
    for (size_t i = 0; i < fit->n_samples; i++) {
        if (fit->samples[i]) EVT_TRY(evt_reservoirs_flush(ctx, fit->samples[i], worker));
    }
    return evt_text_reservoirs_flush(ctx, fit->texts, worker);
}

evtok_status evt_kvt_observe(evt_context *ctx, void *state, size_t worker,
                             const evt_training_rows *rows) {
    const evt_kvt_fit *fit = state;
    observer self = {fit, &fit->seen[worker], worker, rows};
    const evt_layout *layout = &fit->setting.layouts->sources[rows->block->shape->source];
    for (size_t s = 0; s < layout->n_slots; s++) {
        const evt_slot *slot = &layout->slots[s];
        evt_kvt_slot_key key = fit->slot_keys[layout->index][s];
        if (slot->purpose == EVT_AS_CATEGORY)
            EVT_TRY(count_codes(ctx, &self, slot, layout->source->skip_missing));
        if (slot->purpose == EVT_AS_VALUES)
            EVT_TRY(count_several(ctx, &self, slot, layout->source->skip_missing));
        if (slot->purpose == EVT_AS_NUMBER) EVT_TRY(sample_numbers(ctx, &self, slot, key));
        if (slot->purpose == EVT_AS_TEXT) EVT_TRY(sample_texts(ctx, &self, slot, key));
    }
    self.seen->unflushed += rows->count * layout->n_slots;
    return self.seen->unflushed < FLUSH_AFTER ? EVTOK_OK : flush(ctx, fit, worker);
}

/* ---- The end of a pass ---- */

static evtok_status add_counts(evt_context *ctx, evt_kvt_code_counts *total,
                               const evt_kvt_code_counts *part) {
    for (size_t code = 0; code < EVT_N_ITEMS(part->cells); code++) {
        total->cells.data[code] += part->cells.data[code];
        EVT_TRY(evt_entity_set_merge(ctx, &total->entities, code, &part->entities, code));
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_add_up(evt_context *ctx, evt_kvt_fit *fit) {
    const evt_layouts *layouts = fit->setting.layouts;
    evt_kvt_seen *total = fit->seen;
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        EVT_TRY(
            cover_codes(ctx, &total->counts[i], evt_dictionary_codes(&layouts->dictionaries[i])));
    }
    for (size_t worker = 0; worker < fit->setting.n_workers; worker++) {
        const evt_kvt_seen *seen = &fit->seen[worker];
        EVT_TRY(flush(ctx, fit, worker));
        if (seen == total) continue;
        for (size_t i = 0; i < layouts->n_dictionaries; i++)
            EVT_TRY(add_counts(ctx, &total->counts[i], &seen->counts[i]));
        for (size_t key = 0; key < fit->keys.count; key++)
            EVT_TRY(evt_entity_counter_merge(ctx, &total->texts[key], &seen->texts[key]));
        clear_seen(fit, seen);
    }
    return EVTOK_OK;
}

/* In the first pass, cells with the same entity, time and value share a hash. Where there are so
 * many of those that a sample is skewed, fitting starts again with seeds that tell them apart. */
evtok_status evt_kvt_end_pass(evt_context *ctx, void *state, bool *again) {
    evt_kvt_fit *fit = state;
    EVT_TRY(evt_kvt_add_up(ctx, fit));
    bool even = true;
    if (!fit->second_pass)
        EVT_TRY(evt_reservoirs_are_even(ctx, &even, evt_text_reservoirs_places(fit->texts)));
    for (size_t i = 0; even && !fit->second_pass && i < fit->n_samples; i++) {
        if (fit->samples[i]) EVT_TRY(evt_reservoirs_are_even(ctx, &even, fit->samples[i]));
    }
    *again = !even;
    if (even) return EVTOK_OK;
    fit->second_pass = true;
    clear_statistics(fit);
    return start_samples(ctx, fit);
}
