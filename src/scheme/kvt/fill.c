/* Windows of histories as a batch, in the names and shapes of fastpragma's. */
#include "scheme/kvt/mask.h"
#include "scheme/kvt/model.h"
#include "scheme/kvt/names.h"
#include "scheme/kvt/time_features.h"
#include "scheme/kvt/triples.h"

/* A model may pad every event to the longest, so no spare event gets more tokens than this. */
#define SPARE_EVENT_TOKENS 32

/* The profile's fields, or its milestones: a padded row for each sample. */
typedef struct {
    size_t width;
    int64_t (*tokens)[3];
    bool *mask;
    float *times;
} padded;

typedef struct {
    evt_context *ctx;
    const evtok_tokenizer *tokenizer;
    const evt_kvt_model *model;
    evt_filling *batch;
    size_t n_events, n_tokens; /* With any padding. */

    padded profile, lifelong;
    int64_t *offsets, *users, *history_offsets, *positions;
    int64_t *sources, *timestamps;
    int32_t *segments;
    float *times, (*calendar)[3];
    bool *event_mask, *token_mask;
    evt_kvt_masker masker;

    evt_buffer ranks, keys;
    size_t event; /* The next to be filled. */
} filler;

/* They are the profile's last tokens. Their times cannot tell, as one may be 0. */
static size_t count_milestones(const evtok_tokenizer *tokenizer, const int32_t *keys,
                               size_t count) {
    if (count == 0 || !evt_spec_has_role(tokenizer->spec, EVT_MILESTONE)) return 0;
    const evt_kvt_model *model = tokenizer->model;
    int64_t key = EVT_KVT_FIRST_KEY +
                  (int64_t)evt_table_find(&model->keys, evt_str_of(EVT_KVT_MILESTONE_KEY));
    size_t found = 0;
    while (found < count && keys[count - 1 - found] == key)
        found++;
    return found;
}

static evt_outline outline_of(const evtok_tokenizer *tokenizer, const evt_rows *rows, size_t row) {
    evt_outline out = {0};
    size_t count;
    out.times = evt_rows_cell(rows, EVT_KVT_TIMES, row, &out.n_events);
    out.offsets = evt_rows_cell(rows, EVT_KVT_EVENT_OFFSETS, row, &count);
    const int32_t *keys = evt_rows_cell(rows, EVT_KVT_PROFILE_KEY_IDS, row, &count);
    out.n_milestones = count_milestones(tokenizer, keys, count);
    out.profile_tokens = count - out.n_milestones;
    out.milestones = (const int64_t *)evt_rows_cell(rows, EVT_KVT_PROFILE_TIMES, row, &count) +
                     out.profile_tokens;
    return out;
}

/* ---- Shapes ---- */

static evtok_status measure(filler *self) {
    evt_filling *batch = self->batch;
    for (size_t i = 0; i < batch->n_samples; i++) {
        evt_sample *sample = &batch->samples[i];
        evt_window window = sample->window;
        evt_outline outline = outline_of(self->tokenizer, sample->rows, window.row);
        sample->start = self->n_tokens;
        sample->size = evt_events_size(&outline, window.first, window.end, window.event_tokens);
        sample->last_event_time = evt_last_event_time(&outline, window.first, window.end);
        self->n_tokens += sample->size;
        self->n_events += window.end - window.first;
        self->profile.width = evt_max(self->profile.width, window.profile_tokens);
        self->lifelong.width =
            evt_max(self->lifelong.width, window.end_milestone - window.first_milestone);
    }
    /* A filler has one event of one token, so that every part of a model runs. */
    if (batch->n_samples == 0) self->n_events = self->n_tokens = 1;
    if (batch->bucketed && self->n_tokens < batch->n_lines * batch->length) {
        size_t spare = batch->n_lines * batch->length - self->n_tokens;
        self->n_events += (spare + SPARE_EVENT_TOKENS - 1) / SPARE_EVENT_TOKENS;
        self->n_tokens += spare;
    }
    self->n_events = evt_padded_size(batch, self->n_events);
    self->profile.width = evt_padded_size(batch, self->profile.width);
    self->lifelong.width = evt_padded_size(batch, self->lifelong.width);
    if (self->n_tokens <= INT32_MAX) return EVTOK_OK;
    return EVT_FAIL(self->ctx, EVTOK_USAGE,
                    "a batch would have over 2^31 tokens; set `max_length`");
}

static void declare_padded(const filler *self, padded *out, const char *const names[3]) {
    evt_tensors *tensors = self->batch->tensors;
    evt_dimensions shape = evt_matrix_of(self->batch->n_slots, out->width);
    evt_tensor_declare(tensors, (void *)&out->tokens, names[0], EVTOK_INT64,
                       (evt_dimensions){3, {self->batch->n_slots, out->width, 3}});
    evt_tensor_declare(tensors, (void *)&out->mask, names[1], EVTOK_BOOL, shape);
    evt_tensor_declare(tensors, (void *)&out->times, names[2], EVTOK_FLOAT32, shape);
}

static evtok_status declare(filler *self) {
    const evt_filling *batch = self->batch;
    evt_tensors *tensors = batch->tensors;
    evt_dimensions by_event = evt_vector_of(self->n_events),
                   by_token = evt_vector_of(self->n_tokens);
    declare_padded(self, &self->profile,
                   (const char *[]){"profile", "profile_mask", "profile_time"});
    declare_padded(self, &self->lifelong,
                   (const char *[]){"lifelong", "lifelong_mask", "lifelong_time"});
    evt_tensor_declare(tensors, (void *)&self->masker.tokens, "event_tokens", EVTOK_INT64,
                       evt_matrix_of(self->n_tokens, 3));
    evt_tensor_declare(tensors, (void *)&self->offsets, "event_offsets", EVTOK_INT64,
                       evt_vector_of(self->n_events + 1));
    evt_tensor_declare(tensors, (void *)&self->users, "event_user", EVTOK_INT64, by_event);
    evt_tensor_declare(tensors, (void *)&self->sources, "event_source", EVTOK_INT64, by_event);
    if (batch->event_timestamps)
        evt_tensor_declare(tensors, (void *)&self->timestamps, "event_timestamps", EVTOK_INT64,
                           by_event);
    evt_tensor_declare(tensors, (void *)&self->times, "event_time", EVTOK_FLOAT32, by_event);
    evt_tensor_declare(tensors, (void *)&self->calendar, "cal", EVTOK_FLOAT32,
                       evt_matrix_of(self->n_events, 3));
    evt_tensor_declare(tensors, (void *)&self->history_offsets, "history_offsets", EVTOK_INT64,
                       evt_vector_of(batch->n_slots + 1));
    evt_tensor_declare(tensors, (void *)&self->masker.labels, "event_labels", EVTOK_INT64,
                       by_token);
    evt_tensor_declare(tensors, (void *)&self->masker.mask, "mlm_mask", EVTOK_BOOL, by_token);
    if (batch->packed) {
        evt_tensor_declare(tensors, (void *)&self->positions, "position_ids", EVTOK_INT64,
                           by_token);
        evt_tensor_declare(tensors, (void *)&self->segments, "segment_ids", EVTOK_INT32, by_token);
    }
    if (batch->bucketed) {
        evt_tensor_declare(tensors, (void *)&self->event_mask, "event_mask", EVTOK_BOOL, by_event);
        evt_tensor_declare(tensors, (void *)&self->token_mask, "token_mask", EVTOK_BOOL, by_token);
    }
    return evt_tensors_allocate(self->ctx, tensors);
}

/* ---- Tokens ---- */

/* At most `limit` of them. The ends of texts go first, then their starts, then the last fields. */
static evtok_status copy_some(filler *self, int64_t (*to)[3], const evt_kvt_tokens *from,
                              size_t start, size_t count, size_t limit) {
    if (count <= limit) {
        evt_kvt_copy_triples(to, from, start, count);
        return EVTOK_OK;
    }
    uint32_t *ranks = evt_buffer_reuse(self->ctx, &self->ranks, count * sizeof *ranks);
    if (!ranks) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        bool is_text =
            from->positions[start + i] > 0 || evt_kvt_is_bpe(self->model, from->values[start + i]);
        ranks[i] = (uint32_t)from->positions[start + i] + is_text;
    }
    evt_keep_lowest(ranks, count, limit);
    for (size_t i = 0; i < count; i++) {
        if (ranks[i]) evt_kvt_copy_triples(to++, from, start + i, 1);
    }
    return EVTOK_OK;
}

static evtok_status fill_profile(filler *self, size_t i, const evt_outline *outline) {
    evt_window window = self->batch->samples[i].window;
    evt_kvt_tokens from =
        evt_kvt_tokens_of(self->batch->samples[i].rows, window.row, EVT_KVT_PROFILE_KEY_IDS);
    size_t at = i * self->profile.width;
    EVT_TRY(copy_some(self, self->profile.tokens + at, &from, 0, outline->profile_tokens,
                      window.profile_tokens));
    memset(self->profile.mask + at, true, window.profile_tokens);

    at = i * self->lifelong.width;
    for (size_t next = window.first_milestone; next < window.end_milestone; next++, at++) {
        evt_kvt_copy_triples(self->lifelong.tokens + at, &from, outline->profile_tokens + next, 1);
        self->lifelong.mask[at] = true;
        if (window.now == EVT_NO_TIME) continue;
        self->lifelong.times[at] = (float)evt_logsec(evt_seconds_of(window.now) -
                                                     evt_seconds_of(outline->milestones[next]));
    }
    return EVTOK_OK;
}

static void fill_times(filler *self, size_t user, const evt_outline *outline, evt_window window) {
    const evt_zone *zone = self->tokenizer->spec->zone;
    int64_t latest = window.end > window.first ? evt_seconds_of(outline->times[window.end - 1]) : 0;
    evt_month month = {0};
    for (size_t event = window.first; event < window.end; event++, self->event++) {
        int64_t time = outline->times[event];
        evt_calendar calendar =
            evt_calendar_of(&month, zone ? evt_zone_to_local(zone, time) : time);
        self->calendar[self->event][0] = calendar.hour;
        self->calendar[self->event][1] = calendar.weekday;
        self->calendar[self->event][2] = calendar.day;
        self->times[self->event] = (float)evt_logsec(latest - evt_seconds_of(time));
        self->users[self->event] = (int64_t)user;
        if (self->timestamps) self->timestamps[self->event] = time;
    }
}

static void fill_sources(const filler *self, const evt_sample *sample) {
    size_t count;
    const int32_t *stored =
        evt_rows_cell(sample->rows, EVT_KVT_SOURCES, sample->window.row, &count);
    int64_t *sources = self->sources + self->event;
    for (size_t event = sample->window.first; event < sample->window.end; event++)
        *sources++ = stored[event];
}

static evtok_status fill_events(filler *self, const evt_sample *sample,
                                const evt_outline *outline) {
    evt_window window = sample->window;
    evt_kvt_tokens from = evt_kvt_tokens_of(sample->rows, window.row, EVT_KVT_KEY_IDS);
    const int32_t *stored = outline->offsets;
    int64_t *offsets = self->offsets + self->event;
    bool whole = sample->size == (size_t)(stored[window.end] - stored[window.first]);
    if (whole)
        evt_kvt_copy_triples(self->masker.tokens + sample->start, &from,
                             (size_t)stored[window.first], sample->size);
    for (size_t event = window.first; event < window.end; event++, offsets++) {
        size_t count = (size_t)(stored[event + 1] - stored[event]);
        offsets[1] = offsets[0] + (int64_t)evt_min(count, window.event_tokens);
        if (!whole)
            EVT_TRY(copy_some(self, self->masker.tokens + offsets[0], &from, (size_t)stored[event],
                              count, window.event_tokens));
    }
    return EVTOK_OK;
}

static void fill_places(const filler *self, size_t start, size_t size, size_t segment) {
    int64_t *positions = self->positions + start;
    int32_t *segments = self->segments + start;
    for (size_t at = 0; at < size; at++) {
        positions[at] = (int64_t)at;
        segments[at] = (int32_t)segment;
    }
}

static void leave_unmasked(const filler *self, size_t start, size_t end) {
    int64_t *labels = self->masker.labels;
    for (size_t at = start; at < end; at++)
        labels[at] = EVT_NO_TARGET;
    memset(self->masker.mask + start, false, end - start);
}

static evtok_status fill_sample(filler *self, size_t i) {
    evt_filling *batch = self->batch;
    const evt_sample *sample = &batch->samples[i];
    evt_outline outline = outline_of(self->tokenizer, sample->rows, sample->window.row);
    size_t first = self->event;
    EVT_TRY(fill_profile(self, i, &outline));
    EVT_TRY(fill_events(self, sample, &outline));
    fill_sources(self, sample);
    fill_times(self, i, &outline, sample->window);
    self->history_offsets[i + 1] = (int64_t)(self->event + i + 1);
    if (self->positions) fill_places(self, sample->start, sample->size, i + 1);
    if (batch->targets == EVTOK_TARGETS_MASKED) {
        first += sample->window.first_target - sample->window.first;
        leave_unmasked(self, sample->start, (size_t)self->offsets[first]);
        batch->n_targets +=
            evt_kvt_mask(&self->masker, &batch->masking, sample->key, first, self->event);
    } else {
        leave_unmasked(self, sample->start, sample->start + sample->size);
    }
    return EVTOK_OK;
}

/* ---- Padding ---- */

static void clear_padded(const filler *self, const padded *part) {
    size_t count = self->batch->n_slots * part->width;
    memset(part->tokens, 0, count * sizeof *part->tokens);
    memset(part->mask, 0, count * sizeof *part->mask);
    memset(part->times, 0, count * sizeof *part->times);
}

static void mark_real(bool *mask, size_t real, size_t count) {
    memset(mask, true, real);
    memset(mask + real, false, count - real);
}

/* Spare tokens are spread over the spare events, and those belong to the last slot, which has no
 * sample. So a model that knows nothing of the masks gives each sample what it would give alone. */
static void fill_rest(const filler *self) {
    const evt_filling *batch = self->batch;
    size_t used = (size_t)self->offsets[self->event];
    size_t spare_tokens = self->n_tokens - used, spare_events = self->n_events - self->event;
    memset(self->masker.tokens + used, 0, (self->n_tokens - used) * sizeof *self->masker.tokens);
    leave_unmasked(self, used, self->n_tokens);
    if (self->positions) fill_places(self, used, self->n_tokens - used, 0);
    for (size_t event = self->event; event < self->n_events; event++) {
        self->offsets[event + 1] =
            (int64_t)(used + spare_tokens * (event + 1 - self->event) / spare_events);
        self->users[event] = (int64_t)batch->n_slots - 1;
        self->times[event] = 0;
        self->sources[event] = 0;
        if (self->timestamps) self->timestamps[event] = EVTOK_NO_TIME;
        memset(self->calendar[event], 0, sizeof *self->calendar);
    }
    for (size_t slot = batch->n_samples; slot < batch->n_slots; slot++)
        self->history_offsets[slot + 1] = (int64_t)(self->event + slot + 1);
    self->history_offsets[batch->n_slots] = (int64_t)(self->n_events + batch->n_slots);
    if (!batch->bucketed) return;
    mark_real(self->event_mask, self->event, self->n_events);
    mark_real(self->token_mask, used, self->n_tokens);
}

/* The mean of no losses is NaN, which is what fastpragma's model makes of a batch with no target.
 * So if the draws chose none, one token is taken. A filler has no true value, and gets none. */
static void ensure_target(const filler *self) {
    evt_filling *batch = self->batch;
    const evtok_masking *rates = &batch->masking;
    bool wanted = batch->targets == EVTOK_TARGETS_MASKED && rates->unknown < 1 &&
                  rates->token + rates->event + rates->key > 0;
    if (!wanted || batch->n_targets > 0) return;
    for (size_t i = 0, event = 0; i < batch->n_samples && batch->n_targets == 0; i++) {
        const evt_sample *sample = &batch->samples[i];
        evt_window window = sample->window;
        size_t start = (size_t)self->offsets[event + (window.first_target - window.first)];
        size_t count = sample->start + sample->size - start;
        event += window.end - window.first;
        for (size_t step = 0; step < count && batch->n_targets == 0; step++) {
            size_t at = start + (sample->key % count + step) % count;
            /* The draws may have put this [UNK] in the place of the true value. */
            if (self->masker.tokens[at][1] == EVT_KVT_UNK) continue;
            evt_kvt_mask_token(&self->masker, at);
            batch->n_targets = 1;
        }
    }
}

static evtok_status fill_all(filler *self) {
    EVT_TRY(measure(self));
    EVT_TRY(declare(self));
    self->masker.n_keys = EVT_KVT_FIRST_KEY + self->model->keys.count;
    self->masker.keys = evt_buffer_reuse(self->ctx, &self->keys, self->masker.n_keys);
    if (!self->masker.keys) return EVTOK_NO_MEMORY;
    self->masker.offsets = self->offsets;
    clear_padded(self, &self->profile);
    clear_padded(self, &self->lifelong);
    self->offsets[0] = self->history_offsets[0] = 0;
    for (size_t i = 0; i < self->batch->n_samples; i++)
        EVT_TRY(fill_sample(self, i));
    fill_rest(self);
    ensure_target(self);
    return EVTOK_OK;
}

static evtok_status fill(evt_context *ctx, const evtok_tokenizer *tokenizer, evt_filling *batch) {
    filler self = {ctx, tokenizer, tokenizer->model, .batch = batch};
    evtok_status status = fill_all(&self);
    evt_buffer_free(&self.ranks);
    evt_buffer_free(&self.keys);
    return status;
}

const evt_sampling evt_kvt_sampling = {
    .targets = EVTOK_TARGETS_MASKED,
    .cuts_events = true,
    .spare_slot = true,
    .token_columns = 1U << EVT_KVT_SOURCES | 1U << EVT_KVT_KEY_IDS | 1U << EVT_KVT_VAL_IDS |
                     1U << EVT_KVT_VAL_POS | 1U << EVT_KVT_PROFILE_VAL_IDS |
                     1U << EVT_KVT_PROFILE_VAL_POS,
    .outline = outline_of,
    .fill = fill,
};
