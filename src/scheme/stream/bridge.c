#include "scheme/stream/bridge.h"

#include <math.h>

#include "scheme/stream/closing.h"
#include "scheme/stream/row.h"

typedef struct {
    evt_context *ctx;
    const evt_bridging *given;
    evt_stream_row row;
    evt_buffer *ids, *values;
    int64_t time;           /* Of the last fact that stays. */
    bool has_dropped;       /* Events, since that fact. */
    int32_t milestone, age; /* The last that those stated, or EVT_NO_ID. */
} writer;

static int32_t size_so_far(const writer *self) {
    return (int32_t)(self->ids->size / sizeof(int32_t));
}

static evtok_status put(const writer *self, int32_t id, double value) {
    if (id == EVT_NO_ID) return EVTOK_OK;
    if (self->row.values) EVT_TRY(evt_buffer_append(self->ctx, self->values, &value, sizeof value));
    return evt_buffer_append(self->ctx, self->ids, &id, sizeof id);
}

static evtok_status put_stored(const writer *self, size_t start, size_t end) {
    if (self->row.values)
        EVT_TRY(evt_buffer_append(self->ctx, self->values, self->row.values + start,
                                  (end - start) * sizeof(double)));
    return evt_buffer_append(self->ctx, self->ids, self->row.ids + start,
                             (end - start) * sizeof(int32_t));
}

/* Note the milestone and the age that an event starts with, and return where its facts start. */
static size_t pass_time_tokens(writer *self, size_t event) {
    size_t at = evt_event_start(self->given->outline, event);
    for (; at < evt_event_start(self->given->outline, event + 1); at++) {
        evt_token_kind kind = evt_stream_token_of(self->row.model, self->row.ids[at]).kind;
        if (evt_token_opens_fact(kind)) break;
        if (kind == EVT_TOKEN_MILESTONE) self->milestone = self->row.ids[at];
        if (kind == EVT_TOKEN_AGE) self->age = self->row.ids[at];
    }
    return at;
}

static evtok_status put_time_tokens(writer *self, int64_t time) {
    int32_t gap[EVT_MAX_GAP_TOKENS];
    double value;
    size_t size = evt_spell_gap_between(self->given->tokenizer, self->time, time, gap, &value);
    for (size_t i = 0; i < size; i++)
        EVT_TRY(put(self, gap[i], i + 1 == size ? value : NAN));
    /* A milestone only ever follows a gap. */
    if (size > 0) EVT_TRY(put(self, self->milestone, NAN));
    EVT_TRY(put(self, self->age, NAN));
    self->milestone = self->age = EVT_NO_ID;
    self->has_dropped = false;
    return EVTOK_OK;
}

static evtok_status put_event(writer *self, size_t event) {
    const evt_outline *outline = self->given->outline;
    size_t start = evt_event_start(outline, event), end = evt_event_start(outline, event + 1);
    if (start == end) return EVTOK_OK;
    if (self->has_dropped) {
        start = pass_time_tokens(self, event);
        EVT_TRY(put_time_tokens(self, outline->times[event]));
    }
    if (event >= outline->n_static) self->time = outline->times[event];
    return put_stored(self, start, end);
}

evtok_status evt_stream_bridge(evt_context *ctx, bool *fits, evt_rows *copy,
                               const evt_bridging *given) {
    const evt_stream_model *model = given->tokenizer->model;
    const evt_outline *outline = given->outline;
    evt_window window = given->sample->window;
    writer self = {ctx,
                   given,
                   evt_stream_row_of(model, given->sample->rows, window.row),
                   &copy->columns[EVT_STREAM_INPUT_IDS].values,
                   &copy->columns[EVT_STREAM_VALUES].values,
                   evt_last_event_time(outline, outline->n_static, window.first),
                   .milestone = EVT_NO_ID,
                   .age = EVT_NO_ID};
    self.ids->size = 0;
    if (self.row.values) self.values->size = 0;
    int32_t *offsets = copy->columns[EVT_STREAM_EVENT_OFFSETS].values.data;
    size_t size = 0;
    EVT_TRY(put(&self, model->single_ids[EVT_TOKEN_SOS], NAN));
    for (size_t i = 0, next = window.first; i < given->count; i++) {
        size_t event = given->events[i];
        int32_t start = size_so_far(&self);
        for (; next < event; next++, self.has_dropped = true)
            pass_time_tokens(&self, next);
        /* The event before the window is there only for the age. */
        bool leads_in = event >= outline->n_static && event < window.first;
        EVT_TRY(leads_in ? put(&self, given->age, NAN) : put_event(&self, event));
        offsets[i + 1] = size_so_far(&self);
        if (event < window.first) continue;
        size += evt_min((size_t)(offsets[i + 1] - start), window.event_tokens);
        next = event + 1;
    }
    *fits = size <= evt_events_size(outline, window.first, window.end, window.event_tokens);
    if (window.closes) EVT_TRY(put(&self, model->single_ids[EVT_TOKEN_EOS], NAN));
    offsets[given->count] = size_so_far(&self);
    return EVTOK_OK;
}
