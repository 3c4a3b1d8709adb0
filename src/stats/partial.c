#include "stats/partial.h"

#include <stdlib.h>

#define DRAWS_AT_ONCE 1024

void evt_counter_save(evt_serializer *out, const evt_counter *counter) {
    evt_serialize_number(out, counter->strings.count);
    for (uint32_t i = 0; i < counter->strings.count; i++) {
        evt_serialize_number(out, (uint64_t)evt_counter_count(counter, i));
        evt_serialize_str(out, evt_table_key(&counter->strings, i));
    }
}

evtok_status evt_counter_add_saved(evt_context *ctx, evt_counter *counter, evt_deserializer *in) {
    uint64_t left, count;
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    for (evt_str string; left > 0; left--) {
        EVT_TRY(evt_deserialize_number(ctx, in, &count));
        EVT_TRY(evt_deserialize_str(ctx, in, &string));
        EVT_TRY(evt_counter_add(ctx, counter, string, (int64_t)count));
    }
    return EVTOK_OK;
}

/* A group starts with how many of its values were dropped, and how many follow. */
static evtok_status save_head(evt_context *ctx, evt_serializer *out, evt_buffer *draws,
                              evt_reservoirs *reservoirs, size_t group) {
    EVT_TRY(evt_reservoirs_gather(ctx, reservoirs, group, draws));
    size_t count = draws->size / sizeof(evt_draw);
    evt_serialize_number(out, evt_reservoirs_seen(reservoirs, group) - count);
    evt_serialize_number(out, count);
    return out->status;
}

static evtok_status add_head(evt_context *ctx, uint64_t *count, evt_reservoirs *reservoirs,
                             size_t group, evt_deserializer *in) {
    uint64_t dropped;
    EVT_TRY(evt_deserialize_number(ctx, in, &dropped));
    EVT_TRY(evt_deserialize_number(ctx, in, count));
    return dropped > 0 ? evt_reservoirs_pool(ctx, reservoirs, group, NULL, 0, dropped) : EVTOK_OK;
}

evtok_status evt_reservoir_save(evt_context *ctx, evt_serializer *out, evt_reservoirs *reservoirs,
                                size_t group) {
    evt_buffer draws = {0};
    evtok_status status = save_head(ctx, out, &draws, reservoirs, group);
    if (status == EVTOK_OK) evt_serialize(out, draws.data, draws.size);
    evt_buffer_free(&draws);
    return status;
}

evtok_status evt_reservoir_add_saved(evt_context *ctx, evt_reservoirs *reservoirs, size_t group,
                                     evt_deserializer *in) {
    uint64_t left;
    EVT_TRY(add_head(ctx, &left, reservoirs, group, in));
    while (left > 0) {
        evt_draw draws[DRAWS_AT_ONCE];
        size_t count = evt_min(left, DRAWS_AT_ONCE);
        EVT_TRY(evt_deserialize(ctx, in, draws, count * sizeof *draws));
        EVT_TRY(evt_reservoirs_pool(ctx, reservoirs, group, draws, count, 0));
        left -= count;
    }
    return EVTOK_OK;
}

typedef struct {
    evt_serializer *out;
    EVT_BUFFER_OF(evt_draw) draws;
    evt_buffer places;
    size_t next;
} text_saver;

static int compare_places(const void *a, const void *b) {
    double first = ((const evt_draw *)a)->value, second = ((const evt_draw *)b)->value;
    return (first > second) - (first < second);
}

static evtok_status save_text(evt_context *ctx, void *state, evt_str text, evt_fingerprint entity) {
    (void)ctx;
    text_saver *self = state;
    evt_serialize_number(self->out, self->draws.data[self->next++].hash);
    evt_serialize(self->out, &entity, sizeof entity);
    evt_serialize_str(self->out, text);
    return self->out->status;
}

static evtok_status save_texts(evt_context *ctx, text_saver *self, evt_text_reservoirs *reservoirs,
                               size_t group) {
    EVT_TRY(save_head(ctx, self->out, &self->draws.bytes, evt_text_reservoirs_places(reservoirs),
                      group));
    size_t count = EVT_N_ITEMS(self->draws);
    if (count == 0) return EVTOK_OK;
    qsort(self->draws.data, count, sizeof(evt_draw), compare_places);
    double *places = evt_buffer_reuse(ctx, &self->places, count * sizeof *places);
    if (!places) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < count; i++)
        places[i] = self->draws.data[i].value;
    self->next = 0;
    return evt_text_reservoirs_visit(ctx, reservoirs, places, count, save_text, self);
}

evtok_status evt_text_reservoirs_save(evt_context *ctx, evt_serializer *out,
                                      evt_text_reservoirs *reservoirs, size_t n_groups) {
    text_saver self = {.out = out};
    evtok_status status = EVTOK_OK;
    for (size_t group = 0; status == EVTOK_OK && group < n_groups; group++)
        status = save_texts(ctx, &self, reservoirs, group);
    evt_buffer_free(&self.draws.bytes);
    evt_buffer_free(&self.places);
    return status;
}

evtok_status evt_text_reservoirs_add_saved(evt_context *ctx, evt_text_reservoirs *reservoirs,
                                           size_t n_groups, evt_deserializer *in) {
    for (size_t group = 0; group < n_groups; group++) {
        uint64_t left, hash;
        EVT_TRY(add_head(ctx, &left, evt_text_reservoirs_places(reservoirs), group, in));
        for (evt_str text; left > 0; left--) {
            EVT_TRY(evt_deserialize_number(ctx, in, &hash));
            evt_fingerprint entity;
            EVT_TRY(evt_deserialize(ctx, in, &entity, sizeof entity));
            EVT_TRY(evt_deserialize_str(ctx, in, &text));
            EVT_TRY(evt_text_reservoirs_add(ctx, reservoirs, 0, group, hash, text, entity));
            if (left % DRAWS_AT_ONCE == 0) EVT_TRY(evt_text_reservoirs_flush(ctx, reservoirs, 0));
        }
    }
    return evt_text_reservoirs_flush(ctx, reservoirs, 0);
}
