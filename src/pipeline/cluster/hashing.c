#include "pipeline/cluster/hashing.h"

/* A task is not worth its start for fewer bytes. */
#define SMALLEST_SHARE (128 * EVT_MIB)

typedef struct {
    const evt_hashed_spans *spans;
    size_t n_tasks, n_taken;
} hashing;

static evtok_status assign_spans(evt_context *ctx, void *state, evt_catalog *tasks) {
    (void)ctx;
    const hashing *self = state;
    size_t count = EVT_N_ITEMS(*self->spans);
    for (size_t task = 0, next = 0; task < self->n_tasks; task++) {
        size_t end = (task + 1) * count / self->n_tasks;
        evt_serializer *out = evt_catalog_add(tasks);
        evt_serialize_number(out, end - next);
        for (; next < end; next++) {
            const evt_hashed_span *span = &self->spans->data[next];
            evt_serialize_str(out, evt_str_of(span->path));
            evt_serialize(out, span->bounds, sizeof span->bounds);
        }
    }
    return EVTOK_OK;
}

evtok_status evt_run_hasher(evt_context *ctx, evt_serializer *notes, evt_inputs *inputs,
                            evt_arena *arena, evt_deserializer *assignment) {
    uint64_t count;
    EVT_TRY(evt_deserialize_number(ctx, assignment, &count));
    for (evt_hashed_span span = {0}; EVT_N_ITEMS(inputs->spans) < count;) {
        EVT_TRY(evt_deserialize_name(ctx, assignment, arena, &span.path));
        EVT_TRY(evt_deserialize(ctx, assignment, span.bounds, sizeof span.bounds));
        EVT_TRY(EVT_APPEND(ctx, inputs->spans, span));
    }
    EVT_TRY(evt_hash_spans(ctx, &inputs->spans, inputs->options));
    evt_serialize_number(notes, count);
    for (size_t i = 0; i < count; i++)
        evt_serialize_number(notes, inputs->spans.data[i].hash);
    return EVTOK_OK;
}

static evtok_status take_hashes(evt_context *ctx, void *state, evt_deserializer *in) {
    hashing *self = state;
    uint64_t left;
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    if (left > EVT_N_ITEMS(*self->spans) - self->n_taken) return evt_deserializer_refuse(ctx, in);
    for (; left > 0; left--)
        EVT_TRY(evt_deserialize_number(ctx, in, &self->spans->data[self->n_taken++].hash));
    return EVTOK_OK;
}

evtok_status evt_hash_on_cluster(evt_context *ctx, evt_dispatch *dispatch) {
    const evt_inputs *inputs = &dispatch->build->inputs;
    size_t count = EVT_N_ITEMS(inputs->spans), size = 0;
    for (size_t i = 0; i < count; i++)
        size += (size_t)(inputs->spans.data[i].bounds[1] - inputs->spans.data[i].bounds[0]);
    size_t n_tasks = evt_min((size_t)dispatch->cluster.n_tasks, size / SMALLEST_SHARE);
    hashing self = {&inputs->spans, .n_tasks = evt_min(n_tasks, count)};
    if (self.n_tasks < 2) return evt_hash_spans(ctx, &inputs->spans, inputs->options);
    EVT_TRY(evt_dispatch_round(ctx, dispatch, EVT_ROUND_HASH, assign_spans, &self));
    return evt_dispatch_collect(ctx, dispatch, take_hashes, &self);
}
