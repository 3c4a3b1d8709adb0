/* Windows of sequences as a batch, with the next token as each one's target. */
#include <math.h>

#include "scheme/stream/bridge.h"
#include "scheme/stream/closing.h"
#include "scheme/stream/row.h"
#include "scheme/stream/static_times.h"

typedef struct {
    evt_outline outline;
    const int32_t *ids;
    const double *values; /* May be NULL. */
} sequence;

typedef struct {
    evt_context *ctx;
    const evtok_tokenizer *tokenizer;
    const evt_stream_model *model;
    evt_filling *batch;
    evt_lines lines;
    int64_t *ids, *targets, *timestamps;
    float *values, *target_values;
    int32_t *ages; /* For each sample: the one to restate, or EVT_NO_ID. */
    evt_buffer ranks;
    size_t at;
} filler;

static evt_outline outline_under(const evt_stream_model *model, const evt_rows *rows, size_t row) {
    evt_outline out = {.framed = true, .ended = true};
    size_t count;
    out.times = evt_rows_cell(rows, EVT_STREAM_TIMES, row, &out.n_events);
    out.offsets = evt_rows_cell(rows, EVT_STREAM_EVENT_OFFSETS, row, &count);
    out.n_static = evt_count_static_events(model, out.times, out.n_events);
    out.profile_tokens = evt_event_start(&out, out.n_static) - evt_event_start(&out, 0);
    if (!model->options->keep_birth) return out;
    const int64_t *birth = evt_rows_cell(rows, evt_stream_birth_column(model), row, &count);
    if (count > 0) out.birth = birth;
    return out;
}

static evt_outline outline_of(const evtok_tokenizer *tokenizer, const evt_rows *rows, size_t row) {
    return outline_under(tokenizer->model, rows, row);
}

static sequence sequence_of(const filler *self, const evt_sample *sample) {
    evt_stream_row row = evt_stream_row_of(self->model, sample->rows, sample->window.row);
    sequence all = {outline_under(self->model, sample->rows, sample->window.row), row.ids,
                    row.values};
    int32_t count = row.offsets[row.length];
    if (count > 0 && row.ids[count - 1] != self->model->single_ids[EVT_TOKEN_EOS])
        evt_outline_cut_off(&all.outline);
    return all;
}

/* ---- Ages ---- */

/* Where the age tokens are in the whole column of ids, as rising int32. */
static evtok_status index_ages(evt_context *ctx, evt_buffer *out, const evtok_tokenizer *tokenizer,
                               const evt_rows *rows) {
    const evt_stream_model *model = tokenizer->model;
    int32_t lowest = INT32_MAX, highest = 0;
    for (size_t age = 0; age <= EVT_MAX_AGE; age++) {
        if (model->age_ids[age] < lowest) lowest = model->age_ids[age];
        if (model->age_ids[age] > highest) highest = model->age_ids[age];
    }
    const evt_buffer *column = &rows->columns[EVT_STREAM_INPUT_IDS].values;
    const int32_t *ids = column->data;
    for (int32_t at = 0, count = (int32_t)(column->size / sizeof *ids); at < count; at++) {
        if ((uint32_t)ids[at] - (uint32_t)lowest > (uint32_t)(highest - lowest)) continue;
        if (evt_stream_token_of(model, ids[at]).kind == EVT_TOKEN_AGE)
            EVT_TRY(evt_buffer_append(ctx, out, &at, sizeof at));
    }
    return EVTOK_OK;
}

/* The last age among the first `count` tokens of the sample's history, which are at `ids`. */
static int32_t last_age(const evt_sample *sample, const int32_t *ids, size_t count) {
    const int32_t *column = sample->rows->columns[EVT_STREAM_INPUT_IDS].values.data;
    const int32_t *places = sample->index->data;
    size_t low = 0, high = sample->index->size / sizeof *places;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (column + places[middle] < ids + count) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 && column + places[low - 1] >= ids ? column[places[low - 1]] : EVT_NO_ID;
}

/* The last that was stated, unless the window's first fact states its own. */
static int32_t age_before(const filler *self, const sequence *all, const evt_sample *sample) {
    evt_window window = sample->window;
    if (window.first <= all->outline.n_static) return EVT_NO_ID;
    size_t start = evt_event_start(&all->outline, window.first);
    for (size_t at = start; at < evt_event_start(&all->outline, window.end); at++) {
        evt_token_kind kind = evt_stream_token_of(self->model, all->ids[at]).kind;
        if (kind == EVT_TOKEN_AGE) return EVT_NO_ID;
        if (evt_token_opens_fact(kind)) break;
    }
    return last_age(sample, all->ids, start);
}

/* ---- Sizes ---- */

static evtok_status closing_of(const filler *self, evt_closing_tokens *out, const sequence *all,
                               const evt_sample *sample) {
    int32_t stated = last_age(sample, all->ids, evt_event_start(&all->outline, sample->window.end));
    return evt_close_sample(self->ctx, out, self->tokenizer, sample, &all->outline, stated);
}

static evtok_status measure(const filler *self, size_t i) {
    evt_sample *sample = &self->batch->samples[i];
    evt_window window = sample->window;
    sequence all = sequence_of(self, sample);
    self->ages[i] = age_before(self, &all, sample);
    sample->size = 1 + evt_min(window.profile_tokens, all.outline.profile_tokens) +
                   (self->ages[i] != EVT_NO_ID) + window.closes;
    sample->size += evt_events_size(&all.outline, window.first, window.end, window.event_tokens);
    sample->last_event_time = evt_last_event_time(&all.outline, window.first, window.end);
    if (!window.close) return EVTOK_OK;
    evt_closing_tokens closing;
    EVT_TRY(closing_of(self, &closing, &all, sample));
    sample->size += closing.gap_size + (closing.age != EVT_NO_ID);
    return EVTOK_OK;
}

/* ---- Tokens ---- */

static void put(filler *self, int32_t id, double value) {
    if (self->values) self->values[self->at] = (float)value;
    self->ids[self->at++] = id;
}

static void put_all(filler *self, const sequence *all, size_t start, size_t count) {
    int64_t *ids = self->ids + self->at;
    for (size_t i = 0; i < count; i++)
        ids[i] = all->ids[start + i];
    for (size_t i = 0; all->values && i < count; i++)
        self->values[self->at + i] = (float)all->values[start + i];
    self->at += count;
}

/* The tokens of some events, at most `limit`. The ends of texts go first. */
static evtok_status put_events(filler *self, const sequence *all, size_t first, size_t end,
                               size_t limit) {
    size_t start = evt_event_start(&all->outline, first),
           count = evt_event_start(&all->outline, end) - start;
    if (count <= limit) {
        put_all(self, all, start, count);
        return EVTOK_OK;
    }
    uint32_t *ranks = evt_buffer_reuse(self->ctx, &self->ranks, count * sizeof *ranks);
    if (!ranks) return EVTOK_NO_MEMORY;
    for (size_t i = 0, run = 0, others = 0; i < count; i++) {
        bool is_text =
            evt_token_spells_text(evt_stream_token_of(self->model, all->ids[start + i]).kind);
        run = is_text ? run + 1 : 0;
        ranks[i] = (uint32_t)run;
        /* Once the tokens outside texts fill the limit, no later one stays. Stopping there spares
         * each window a pass over all the static facts. */
        others += !is_text;
        if (others >= limit) count = i + 1;
    }
    evt_keep_lowest(ranks, count, limit);
    for (size_t i = 0; i < count; i++) {
        if (ranks[i]) put_all(self, all, start + i, 1);
    }
    return EVTOK_OK;
}

/* Tokens from `first` on are the targets of those before them. */
static void put_targets(filler *self, size_t start, size_t first, size_t end) {
    for (size_t at = start; at < first - 1; at++)
        self->targets[at] = EVT_NO_TARGET;
    memcpy(self->targets + first - 1, self->ids + first, (end - first) * sizeof *self->ids);
    self->targets[end - 1] = EVT_NO_TARGET;
    for (size_t at = start; self->values && at < end; at++)
        self->target_values[at] = self->targets[at] < 0 ? NAN : self->values[at + 1];
    self->batch->n_targets += (int64_t)(end - first);
}

/* Give the tokens from `start` up to the next to be put that time. */
static void put_times(const filler *self, size_t start, int64_t time) {
    for (size_t at = start; self->timestamps && at < self->at; at++)
        self->timestamps[at] = time;
}

static void put_no_targets(const filler *self, size_t start) {
    for (size_t at = start; self->targets && at < self->at; at++) {
        self->targets[at] = EVT_NO_TARGET;
        if (self->target_values) self->target_values[at] = NAN;
    }
}

/* No event has these tokens, so none is a target. */
static evtok_status put_closing(filler *self, const sequence *all, const evt_sample *sample) {
    evt_closing_tokens closing;
    EVT_TRY(closing_of(self, &closing, all, sample));
    size_t start = self->at;
    for (size_t i = 0; i < closing.gap_size; i++)
        put(self, closing.gap[i], i + 1 == closing.gap_size ? closing.value : NAN);
    if (closing.age != EVT_NO_ID) put(self, closing.age, NAN);
    put_times(self, start, sample->window.now);
    put_no_targets(self, start);
    return EVTOK_OK;
}

static evtok_status put_sample(filler *self, size_t i) {
    const evt_sample *sample = &self->batch->samples[i];
    evt_window window = sample->window;
    sequence all = sequence_of(self, sample);
    self->at = sample->start;
    put(self, self->model->single_ids[EVT_TOKEN_SOS], NAN);
    EVT_TRY(put_events(self, &all, 0, all.outline.n_static, window.profile_tokens));
    if (self->ages[i] != EVT_NO_ID) put(self, self->ages[i], NAN);
    put_times(self, sample->start, EVTOK_NO_TIME);
    /* What is only restated has been a target where the history began. */
    size_t first_target = window.first > all.outline.n_static ? self->at : sample->start + 1;
    if (window.has_context)
        first_target = self->at + evt_events_size(&all.outline, window.first, window.first_target,
                                                  window.event_tokens);
    bool at_once = window.event_tokens == EVT_NO_LIMIT && !self->timestamps;
    size_t step = at_once ? window.end - window.first : 1;
    for (size_t event = window.first; event < window.end; event += step) {
        size_t start = self->at;
        EVT_TRY(put_events(self, &all, event, event + step, window.event_tokens));
        put_times(self, start, all.outline.times[event]);
    }
    if (window.closes) {
        put(self, self->model->single_ids[EVT_TOKEN_EOS], NAN);
        put_times(self, self->at - 1, sample->last_event_time);
    }
    if (self->targets) put_targets(self, sample->start, first_target, self->at);
    return window.close ? put_closing(self, &all, sample) : EVTOK_OK;
}

static void put_padding(filler *self, size_t start, size_t end) {
    for (self->at = start; self->at < end;)
        put(self, self->model->single_ids[EVT_TOKEN_PAD], NAN);
    put_times(self, start, EVTOK_NO_TIME);
    put_no_targets(self, start);
}

static evtok_status declare(filler *self) {
    evt_tensors *tensors = self->batch->tensors;
    bool continuous = self->model->options->continuous,
         next = self->batch->targets == EVTOK_TARGETS_NEXT;
    EVT_TRY(evt_lines_declare(self->ctx, &self->lines, self->batch));
    evt_dimensions shape = self->lines.shape;
    evt_tensor_declare(tensors, (void *)&self->ids, "input_ids", EVTOK_INT64, shape);
    if (continuous)
        evt_tensor_declare(tensors, (void *)&self->values, "values", EVTOK_FLOAT32, shape);
    if (next) evt_tensor_declare(tensors, (void *)&self->targets, "targets", EVTOK_INT64, shape);
    if (next && continuous)
        evt_tensor_declare(tensors, (void *)&self->target_values, "target_values", EVTOK_FLOAT32,
                           shape);
    if (self->batch->event_timestamps)
        evt_tensor_declare(tensors, (void *)&self->timestamps, "event_timestamps", EVTOK_INT64,
                           shape);
    return evt_tensors_allocate(self->ctx, tensors);
}

static evtok_status fill_all(filler *self) {
    const evt_filling *batch = self->batch;
    for (size_t i = 0; i < batch->n_samples; i++)
        EVT_TRY(measure(self, i));
    EVT_TRY(declare(self));
    evt_lines_fill(&self->lines, batch);
    for (size_t i = 0; i <= batch->n_samples; i++) {
        put_padding(self, evt_gap_start(batch, i), evt_gap_end(&self->lines, batch, i));
        if (i < batch->n_samples) EVT_TRY(put_sample(self, i));
    }
    return EVTOK_OK;
}

static evtok_status fill(evt_context *ctx, const evtok_tokenizer *tokenizer, evt_filling *batch) {
    filler self = {ctx, tokenizer, tokenizer->model, batch,
                   .ages = evt_alloc(ctx, batch->n_samples, sizeof(int32_t))};
    evtok_status status = self.ages ? fill_all(&self) : EVTOK_NO_MEMORY;
    evt_free(self.ages);
    evt_buffer_free(&self.ranks);
    return status;
}

static evtok_status bridge(evt_context *ctx, bool *fits, evt_rows *copy,
                           const evtok_tokenizer *tokenizer, const evt_sample *sample,
                           const uint32_t *events, size_t count) {
    sequence all = sequence_of(&(filler){.model = tokenizer->model}, sample);
    int32_t age = last_age(sample, all.ids, evt_event_start(&all.outline, sample->window.first));
    return evt_stream_bridge(ctx, fits, copy,
                             &(evt_bridging){tokenizer, sample, &all.outline, age, events, count});
}

const evt_sampling evt_stream_sampling = {
    .targets = EVTOK_TARGETS_NEXT,
    .framed = true,
    .cuts_events = true,
    .has_lines = true,
    .token_columns = 1U << EVT_STREAM_INPUT_IDS | 1U << EVT_STREAM_VALUES,
    .outline = outline_of,
    .index = index_ages,
    .fill = fill,
    .bridge = bridge,
    .closing = &evt_stream_closing,
};
