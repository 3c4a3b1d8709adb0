/* A history to tokens, a field at a time over each stretch of events with one source. */
#include <math.h>

#include "scheme/kvt/encoder.h"
#include "stats/quantile.h"

/* One field of some records, and where its value ids go: `stride` apart, from `ids`. */
typedef struct {
    const evt_record *const *records;
    size_t count;
    int32_t *ids;
    size_t stride;
    evt_tally *tally;
} column;

static void encode_category(const evt_kvt_step *step, column out) {
    int64_t missing = 0, unknown = 0;
    uint32_t offset = step->offset;
    for (size_t i = 0; i < out.count; i++) {
        uint32_t code = evt_record_code(out.records[i], offset);
        int32_t id = step->ids_by_code[code];
        out.ids[i * out.stride] = id;
        missing += code == EVT_CODE_MISSING;
        unknown += (code != EVT_CODE_MISSING) & (id == EVT_KVT_UNK);
    }
    out.tally->missing += missing;
    out.tally->unknown += unknown;
}

static void encode_number(const evt_kvt_model *model, const evt_kvt_step *step, column out) {
    if (out.count == 0) return;
    double values[EVT_MAX_STRETCH];
    uint32_t below[EVT_MAX_STRETCH];
    for (size_t i = 0; i < out.count; i++) {
        double value = evt_record_number(out.records[i], step->offset);
        values[i] = step->kind == EVT_KVT_MAGNITUDE ? fabs(value) : value;
    }
    evt_count_below(below, values, out.count, step->cuts, step->cuts ? model->num_buckets - 1 : 0);

    int32_t first_bucket = model->first_bucket;
    for (size_t i = 0; i < out.count; i++) {
        int32_t id = EVT_KVT_UNK;
        if (isnan(values[i])) {
            out.tally->missing++;
        } else if (values[i] == 0) {
            id = first_bucket;
        } else if (step->cuts) {
            id = first_bucket + 1 + (int32_t)below[i];
        } else {
            out.tally->unknown++;
        }
        out.ids[i * out.stride] = id;
    }
}

static void encode_sign(const evt_kvt_encoder *self, const evt_kvt_step *step, column out) {
    int64_t missing = 0;
    for (size_t i = 0; i < out.count; i++) {
        double value = evt_record_number(out.records[i], step->offset);
        int sign = isnan(value) ? EVT_NO_SIGN : EVT_ZERO + (value > 0) - (value < 0);
        out.ids[i * out.stride] = self->signs[sign];
        missing += sign == EVT_NO_SIGN;
    }
    out.tally->missing += missing;
}

static void encode_short_text(const evt_kvt_model *model, const evt_kvt_step *step, column out) {
    bool listed = model->key_facts[step->key].low_cardinality;
    for (size_t i = 0; i < out.count; i++) {
        evt_str text = evt_record_text(out.records[i], step->offset);
        int32_t id = listed ? evt_kvt_value_id(model, text) : EVT_KVT_UNK;
        out.ids[i * out.stride] = id;
        out.tally->missing += text.size == 0;
        out.tally->unknown += text.size > 0 && id == EVT_KVT_UNK;
    }
}

static void encode_column(const evt_kvt_encoder *self, const evt_kvt_step *step, column out) {
    out.tally->cells += (int64_t)out.count;
    if (step->kind == EVT_KVT_CATEGORY) {
        encode_category(step, out);
    } else if (step->kind == EVT_KVT_SIGN) {
        encode_sign(self, step, out);
    } else if (step->kind == EVT_KVT_SHORT_TEXT) {
        encode_short_text(self->model, step, out);
    } else {
        encode_number(self->model, step, out);
    }
}

/* Room for more tokens, whose positions are all 0. */
typedef struct {
    int32_t *keys, *values;
} token_room;

static evtok_status add_tokens(evt_context *ctx, token_room *out, evt_values *columns,
                               size_t count) {
    size_t size = count * sizeof(int32_t);
    out->keys = evt_buffer_extend(ctx, &columns[0].values, size);
    out->values = evt_buffer_extend(ctx, &columns[1].values, size);
    void *positions = evt_buffer_extend(ctx, &columns[2].values, size);
    if (!out->keys || !out->values || !positions) return EVTOK_NO_MEMORY;
    memset(positions, 0, size);
    return EVTOK_OK;
}

/* Append the fields of records of one source to `columns`: the keys, values and positions. */
static evtok_status encode_fields(evt_context *ctx, const evt_kvt_encoder *self,
                                  const evt_record *const *records, size_t count,
                                  evt_values *columns, evt_tally *tallies) {
    const evt_kvt_program *program = &self->programs[records[0]->source];
    size_t width = program->n_steps;
    token_room room;
    EVT_TRY(add_tokens(ctx, &room, columns, count * width));
    for (size_t s = 0; s < width; s++) {
        const evt_kvt_step *step = &program->steps[s];
        room.keys[s] = EVT_KVT_FIRST_KEY + (int32_t)step->key;
        encode_column(self, step,
                      (column){records, count, room.values + s, width, &tallies[step->key]});
    }
    /* Every record has the first one's keys. */
    for (size_t done = width, all = count * width; done < all; done *= 2)
        memcpy(room.keys + done, room.keys, evt_min(done, all - done) * sizeof *room.keys);
    return EVTOK_OK;
}

/* Add a milestone among the `earlier` ones that end the profile's columns, by its time. */
static evtok_status add_milestone(evt_context *ctx, evt_rows *rows, const evt_kvt_step *step,
                                  int64_t time, size_t earlier) {
    token_room room;
    EVT_TRY(add_tokens(ctx, &room, &rows->columns[EVT_KVT_PROFILE_KEY_IDS], 1));
    int64_t *times =
        evt_buffer_extend(ctx, &rows->columns[EVT_KVT_PROFILE_TIMES].values, sizeof time);
    if (!times) return EVTOK_NO_MEMORY;
    *room.keys = EVT_KVT_FIRST_KEY + (int32_t)step->key;
    for (; earlier > 0 && times[-1] > time; earlier--, times--, room.values--) {
        times[0] = times[-1];
        room.values[0] = room.values[-1];
    }
    *times = time;
    *room.values = step->value;
    return EVTOK_OK;
}

static evtok_status encode_profile(evt_context *ctx, const evt_kvt_encoder *self,
                                   const evt_record *profile, evt_rows *rows, evt_tally *tallies) {
    evt_values *columns = &rows->columns[EVT_KVT_PROFILE_KEY_IDS];
    evt_buffer *times = &rows->columns[EVT_KVT_PROFILE_TIMES].values;
    EVT_TRY(encode_fields(ctx, self, &profile, 1, columns, tallies));
    size_t size = columns->values.size / sizeof(int32_t) * sizeof(int64_t) - times->size;
    void *static_times = evt_buffer_extend(ctx, times, size);
    if (!static_times) return EVTOK_NO_MEMORY;
    memset(static_times, 0, size);

    const evt_kvt_program *program = &self->programs[profile->source];
    for (size_t i = 0, added = 0; i < program->n_milestones; i++) {
        const evt_kvt_step *step = &program->milestones[i];
        int64_t time = evt_record_time(profile, step->offset);
        tallies[step->key].cells++;
        tallies[step->key].missing += time == EVT_NO_TIME;
        if (time != EVT_NO_TIME) EVT_TRY(add_milestone(ctx, rows, step, time, added++));
    }
    return EVTOK_OK;
}

evtok_status evt_kvt_encode(evt_context *ctx, void *state, size_t worker,
                            const evt_history *history, evt_rows *rows, evt_tally *tallies) {
    (void)worker;
    const evt_kvt_encoder *self = state;
    if (history->profile) EVT_TRY(encode_profile(ctx, self, history->profile, rows, tallies));

    evt_values *columns = rows->columns;
    size_t length = history->n_events;
    int64_t *times = evt_buffer_extend(ctx, &columns[EVT_KVT_TIMES].values, length * sizeof *times);
    int32_t *sources =
        evt_buffer_extend(ctx, &columns[EVT_KVT_SOURCES].values, length * sizeof *sources);
    uint32_t *offsets = evt_buffer_extend(ctx, &columns[EVT_KVT_EVENT_OFFSETS].values,
                                          (length + 1) * sizeof *offsets);
    if (!times || !sources || !offsets) return EVTOK_NO_MEMORY;

    offsets[0] = 0; /* Were these to pass 2^31, closing the row would fail. */
    for (size_t start = 0, size = 0; start < length; start += size) {
        size = evt_stretch_size(history, start);
        const evt_kvt_program *program = &self->programs[history->events[start]->source];
        EVT_TRY(encode_fields(ctx, self, history->events + start, size, &columns[EVT_KVT_KEY_IDS],
                              tallies));
        for (size_t i = start; i < start + size; i++) {
            times[i] = history->events[i]->time;
            sources[i] = program->source;
            offsets[i + 1] = offsets[i] + (uint32_t)program->n_steps;
        }
    }
    return EVTOK_OK;
}
