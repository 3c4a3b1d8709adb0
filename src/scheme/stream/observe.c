/* Gathering statistics from training histories. */
#include <math.h>

#include "scheme/stream/fit.h"

/* A flush looks at every group, so it waits for this many facts. */
#define FLUSH_AFTER 32768

static evtok_status set_up(evt_context *ctx, evt_stream_fit *fit) {
    const evt_fit_setting *setting = &fit->setting;
    EVT_TRY(evt_fact_reader_make(ctx, &fit->reader, setting->layouts, fit->options));
    fit->seen = evt_alloc_zeroed(ctx, setting->n_workers, sizeof *fit->seen);
    if (!fit->seen) return EVTOK_NO_MEMORY;
    for (evt_stream_seen *seen = fit->seen; seen < fit->seen + setting->n_workers; seen++) {
        seen->classes = evt_alloc_zeroed(ctx, fit->reader.classes.count, sizeof *seen->classes);
        if (!seen->classes) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_fact_cache_reset(ctx, &seen->cache, &fit->reader));
    }
    evt_reservoir_setting sampling = {setting->n_workers, (uint64_t)fit->options->sample_size,
                                      setting->memory, setting->scratch};
    if (evt_layouts_have_texts(setting->layouts)) sampling.memory /= 2;
    EVT_TRY(evt_reservoirs_new(ctx, &fit->samples, &sampling));
    sampling.size = fit->options->bpe_count;
    return evt_text_reservoirs_new(ctx, &fit->texts, &sampling);
}

evtok_status evt_stream_fit_new(evt_context *ctx, void **out, const evt_fit_setting *setting) {
    evt_stream_fit *fit = *out = evt_alloc(ctx, 1, sizeof *fit);
    if (!fit) return EVTOK_NO_MEMORY;
    *fit = (evt_stream_fit){.setting = *setting,
                            .options = setting->layouts->spec->options,
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    return set_up(ctx, fit);
}

static void free_seen(evt_stream_seen *seen) {
    evt_seen_pair *pairs = seen->pairs.data;
    for (size_t i = 0; i < EVT_N_ITEMS(seen->pairs); i++)
        evt_buffer_free(&pairs[i].levels.bytes);
    evt_buffer_free(&seen->pairs.bytes);
    evt_buffer_free(&seen->room);
    evt_table_free(&seen->keys);
    evt_free(seen->classes);
    evt_free(seen->cache.entries);
    *seen = (evt_stream_seen){0};
}

void evt_stream_fit_free(void *state) {
    evt_stream_fit *fit = state;
    for (size_t i = 0; fit->seen && i < fit->setting.n_workers; i++)
        free_seen(&fit->seen[i]);
    evt_free(fit->seen);
    evt_reservoirs_free(fit->samples);
    evt_text_reservoirs_free(fit->texts);
    evt_table_free(&fit->groups);
    evt_fact_reader_free(&fit->reader);
    pthread_mutex_destroy(&fit->lock);
    evt_free(fit);
}

evt_text_mode evt_stream_seen_mode(const evt_stream_fit *fit, const evt_stream_seen *seen,
                                   uint32_t class_index) {
    evt_text_mode mode = evt_stream_class_mode(fit->options, fit->reader.rules[class_index]);
    bool many = seen->classes[class_index].distinct > fit->options->mode_threshold;
    return mode == EVT_MODE_AUTO && many ? EVT_MODE_BPE : mode;
}

evtok_status evt_stream_note_pair(evt_context *ctx, evt_stream_seen *seen, evt_seen_pair **out,
                                  evt_str key, bool declared, bool undeclared) {
    uint32_t index = evt_table_find(&seen->keys, key);
    if (index == EVT_ABSENT) {
        evt_seen_pair fresh = {.group = EVT_ABSENT};
        EVT_TRY(EVT_APPEND(ctx, seen->pairs, fresh));
        EVT_TRY(evt_table_add(ctx, &seen->keys, key, &index));
    }
    evt_seen_pair *pair = *out = seen->pairs.data + index;
    seen->classes[evt_fact_key_class(key)].distinct += undeclared && !pair->undeclared;
    pair->declared |= declared;
    pair->undeclared |= undeclared;
    return EVTOK_OK;
}

evtok_status evt_stream_note_level(evt_context *ctx, const evt_stream_options *options,
                                   evt_buffer *levels, double number) {
    evt_sorted known = {levels->data, levels->size / sizeof number};
    if (known.count > (size_t)options->level_threshold) return EVTOK_OK;
    size_t at = evt_rank_below(known, number);
    if (at < known.count && known.values[at] == number) return EVTOK_OK;
    if (!evt_buffer_extend(ctx, levels, sizeof number)) return EVTOK_NO_MEMORY;
    double *values = levels->data;
    memmove(values + at + 1, values + at, (known.count - at) * sizeof number);
    values[at] = number;
    return EVTOK_OK;
}

static evtok_status merge_seen(evt_context *ctx, const evt_stream_fit *fit, evt_stream_seen *total,
                               evt_stream_seen *part) {
    for (uint32_t i = 0; i < fit->reader.classes.count; i++) {
        total->classes[i].seen |= part->classes[i].seen;
        total->classes[i].has_texts |= part->classes[i].has_texts;
    }
    for (uint32_t i = 0; i < part->keys.count; i++) {
        const evt_seen_pair *from = part->pairs.data + i;
        evt_seen_pair *to;
        EVT_TRY(evt_stream_note_pair(ctx, total, &to, evt_table_key(&part->keys, i), from->declared,
                                     from->undeclared));
        if (from->group != EVT_ABSENT) to->group = from->group;
        const double *levels = from->levels.data;
        for (size_t j = 0; j < EVT_N_ITEMS(from->levels); j++)
            EVT_TRY(evt_stream_note_level(ctx, fit->options, &to->levels.bytes, levels[j]));
    }
    free_seen(part);
    return EVTOK_OK;
}

evtok_status evt_stream_add_up(evt_context *ctx, evt_stream_fit *fit) {
    for (size_t worker = 0; worker < fit->setting.n_workers; worker++) {
        EVT_TRY(evt_text_reservoirs_flush(ctx, fit->texts, worker));
        EVT_TRY(evt_reservoirs_flush(ctx, fit->samples, worker));
        if (worker > 0) EVT_TRY(merge_seen(ctx, fit, fit->seen, &fit->seen[worker]));
    }
    return EVTOK_OK;
}

evtok_status evt_stream_give_group(evt_context *ctx, evt_stream_fit *fit, evt_seen_pair *pair,
                                   evt_str key) {
    if (pair->group != EVT_ABSENT) return EVTOK_OK;
    uint32_t index = 0;
    pthread_mutex_lock(&fit->lock);
    evtok_status status = evt_table_add(ctx, &fit->groups, key, &index);
    pthread_mutex_unlock(&fit->lock);
    if (status == EVTOK_OK) pair->group = (uint32_t)fit->options->n_bands + 1 + index;
    return status;
}

/* One worker in one history. */
typedef struct {
    evt_context *ctx;
    evt_stream_fit *fit;
    evt_stream_seen *seen;
    size_t worker;
    uint64_t entity;  /* Its hash. */
    uint64_t place;   /* The entity's hash, plus the facts so far. */
    int64_t previous; /* The time of the last fact that had one. */
} observer;

static evtok_status sample_number(const observer *self, size_t group, double number,
                                  uint64_t salt) {
    evt_reservoir_buffer *buffer =
        evt_reservoirs_buffer(self->ctx, self->fit->samples, self->worker, group);
    if (!buffer) return EVTOK_NO_MEMORY;
    return evt_reservoir_buffer_add(self->ctx, buffer,
                                    &(evt_draw){evt_mix(evt_mix(self->place) ^ salt), number}, 1);
}

static evtok_status sample_text(const observer *self, size_t group, evt_str text, uint64_t salt) {
    uint64_t seed = evt_mix((uint64_t)self->fit->options->bpe_seed);
    return evt_text_reservoirs_add(self->ctx, self->fit->texts, self->worker, group,
                                   evt_mix(evt_mix(self->place) ^ (seed + salt)), text,
                                   evt_fingerprint_of(self->entity));
}

static evtok_status observe_number(const observer *self, uint32_t index, double number) {
    evt_seen_pair *pair = self->seen->pairs.data + index;
    if (pair->group == EVT_ABSENT)
        EVT_TRY(evt_stream_give_group(self->ctx, self->fit, pair,
                                      evt_table_key(&self->seen->keys, index)));
    if (number == 0) number = 0; /* Whichever sign came first would otherwise be stored. */
    EVT_TRY(evt_stream_note_level(self->ctx, self->fit->options, &pair->levels.bytes, number));
    return isfinite(number) ? sample_number(self, pair->group, number, 0) : EVTOK_OK;
}

/* The sample that a fact's text is for, or SIZE_MAX. That depends on the options alone, and not on
 * what this worker has seen. */
static size_t text_sample_of(const evt_stream_fit *fit, const evt_fact *fact, evt_str text) {
    if (text.size == 0) return SIZE_MAX;
    const evt_stream_rule *rule = fit->reader.rules[fact->class_index];
    evt_text_mode mode = evt_stream_text_mode(
        fit->options, rule, evt_stream_class_mode(fit->options, rule), text, fact->declared);
    if (mode == EVT_MODE_CONCEPT) return SIZE_MAX;
    return mode == EVT_MODE_BPE ? EVT_SURE_TEXTS : EVT_FIRST_OPEN_TEXTS + fact->class_index;
}

static bool is_worth_keeping(const observer *self, const evt_fact *fact, evt_str text) {
    if (!isnan(fact->number)) return true;
    evt_text_mode mode = evt_stream_seen_mode(self->fit, self->seen, fact->class_index);
    if (mode == EVT_MODE_AUTO) return true;
    return evt_stream_text_mode(self->fit->options, self->fit->reader.rules[fact->class_index],
                                mode, text, fact->declared) == EVT_MODE_CONCEPT;
}

/* Note a fact's class and text, and give the index of their pair if it is kept. */
static evtok_status observe_pair(const observer *self, uint32_t *index, const evt_fact *fact,
                                 evt_str text) {
    evt_stream_seen *seen = self->seen;
    seen->classes[fact->class_index].seen = true;
    seen->classes[fact->class_index].has_texts |= !fact->declared;
    size_t sample = text_sample_of(self->fit, fact, text);
    if (sample != SIZE_MAX) EVT_TRY(sample_text(self, sample, text, 0));
    if (!is_worth_keeping(self, fact, text)) return EVTOK_OK;

    evt_str key = evt_fact_key(self->ctx, &seen->room, fact->class_index, false, text);
    if (key.size == 0) return EVTOK_NO_MEMORY;
    evt_seen_pair *pair;
    EVT_TRY(evt_stream_note_pair(self->ctx, seen, &pair, key, fact->declared, !fact->declared));
    *index = (uint32_t)(pair - seen->pairs.data);
    if (sample == SIZE_MAX) evt_fact_cache_put(&seen->cache, fact, *index);
    return EVTOK_OK;
}

static evtok_status observe_fact(const observer *self, const evt_row *row, const evt_fact *fact) {
    if (fact->word.size > 0) EVT_TRY(sample_text(self, EVT_SURE_TEXTS, fact->word, 1));
    uint32_t index = evt_fact_cache_get(&self->seen->cache, fact);
    if (index == EVT_ABSENT)
        EVT_TRY(observe_pair(self, &index, fact, evt_fact_text(&self->fit->reader, row, fact)));
    return isnan(fact->number) ? EVTOK_OK : observe_number(self, index, fact->number);
}

static evtok_status observe_gap(const observer *self, int64_t gap) {
    const evt_stream_options *options = self->fit->options;
    if (options->compat) gap -= gap % EVT_SECOND; /* dbtoken fits on whole seconds. */
    if (gap == 0) return EVTOK_OK;
    double seconds = (double)gap / EVT_SECOND;
    EVT_TRY(sample_number(self, evt_stream_band_of(options, seconds), seconds, 1));
    return options->n_bands > 1 ? sample_number(self, options->n_bands, seconds, 1) : EVTOK_OK;
}

static evtok_status flush(const observer *self) {
    self->seen->unflushed = 0;
    EVT_TRY(evt_check_cancel(self->ctx));
    EVT_TRY(evt_text_reservoirs_flush(self->ctx, self->fit->texts, self->worker));
    return evt_reservoirs_flush(self->ctx, self->fit->samples, self->worker);
}

static evtok_status observe_row(observer *self, const evt_row *row) {
    evt_stream_seen *seen = self->seen;
    evt_fact facts[EVT_FACTS_AT_ONCE];
    size_t next = 0, count = evt_read_facts(&self->fit->reader, row, &next, facts);
    if (count == 0) return EVTOK_OK;
    if (self->previous != EVT_NO_TIME && self->previous != evt_row_time(row))
        EVT_TRY(observe_gap(self, evt_row_time(row) - self->previous));
    self->previous = evt_row_time(row);
    for (; count > 0; count = evt_read_facts(&self->fit->reader, row, &next, facts)) {
        for (size_t i = 0; i < count; i++, self->place++)
            EVT_TRY(observe_fact(self, row, &facts[i]));
        seen->unflushed += count;
    }
    return seen->unflushed < FLUSH_AFTER ? EVTOK_OK : flush(self);
}

evtok_status evt_stream_observe(evt_context *ctx, void *state, size_t worker,
                                const evt_history *histories, size_t count) {
    evt_stream_fit *fit = state;
    for (const evt_history *history = histories; history < histories + count; history++) {
        uint64_t entity = history->entity.hash;
        observer self = {ctx, fit, &fit->seen[worker], worker, entity, entity, EVT_NO_TIME};
        if (history->profile) EVT_TRY(observe_row(&self, history->profile));
        for (size_t i = 0; i < history->n_events; i++)
            EVT_TRY(observe_row(&self, &history->events[i]));
    }
    return EVTOK_OK;
}
