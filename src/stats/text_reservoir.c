#include "stats/text_reservoir.h"

/* A place is a worker above a position in its log. A double holds it exactly. */
#define POSITION_BITS 42
#define WINDOW_SIZE (192 * EVT_KIB)

typedef struct {
    uint64_t position, offset, size;
} extent;

typedef struct {
    uint32_t size;
    evt_fingerprint entity;
} entry_head;

/* An entry is its head and then the text. None straddles two extents. */
typedef struct {
    EVT_BUFFER_OF(extent) extents;
    evt_buffer tail;
    uint64_t tail_position;
} text_log;

struct evt_text_reservoirs {
    evt_reservoir_setting setting;
    evt_reservoirs *places;
    text_log *logs;
};

evtok_status evt_text_reservoirs_new(evt_context *ctx, evt_text_reservoirs **out,
                                     const evt_reservoir_setting *setting) {
    *out = NULL;
    evt_text_reservoirs *self = evt_alloc(ctx, 1, sizeof *self);
    if (!self) return EVTOK_NO_MEMORY;
    *self = (evt_text_reservoirs){.setting = *setting};
    self->setting.memory /= 2; /* Half for the places, and half for the logs. */
    self->logs = evt_alloc_zeroed(ctx, setting->n_workers, sizeof *self->logs);
    evtok_status status =
        self->logs ? evt_reservoirs_new(ctx, &self->places, &self->setting) : EVTOK_NO_MEMORY;
    if (status == EVTOK_OK) {
        *out = self;
    } else {
        evt_text_reservoirs_free(self);
    }
    return status;
}

void evt_text_reservoirs_free(evt_text_reservoirs *reservoirs) {
    if (!reservoirs) return;
    for (size_t i = 0; reservoirs->logs && i < reservoirs->setting.n_workers; i++) {
        evt_buffer_free(&reservoirs->logs[i].extents.bytes);
        evt_buffer_free(&reservoirs->logs[i].tail);
    }
    evt_reservoirs_free(reservoirs->places);
    evt_free(reservoirs->logs);
    evt_free(reservoirs);
}

static evtok_status spill(evt_context *ctx, text_log *log, evt_scratch *scratch) {
    extent spilled = {log->tail_position, evt_scratch_claim(scratch, log->tail.size),
                      log->tail.size};
    EVT_TRY(evt_scratch_write(ctx, scratch, spilled.offset, log->tail.data, spilled.size));
    EVT_TRY(EVT_APPEND(ctx, log->extents, spilled));
    log->tail_position += spilled.size;
    log->tail.size = 0;
    return EVTOK_OK;
}

evtok_status evt_text_reservoirs_add(evt_context *ctx, evt_text_reservoirs *reservoirs,
                                     size_t worker, size_t group, uint64_t hash, evt_str text,
                                     evt_fingerprint entity) {
    evt_reservoir_buffer *buffer = evt_reservoirs_buffer(ctx, reservoirs->places, worker, group);
    if (!buffer) return EVTOK_NO_MEMORY;
    text_log *log = &reservoirs->logs[worker];
    uint64_t place = (uint64_t)worker << POSITION_BITS | (log->tail_position + log->tail.size);
    EVT_TRY(evt_reservoir_buffer_add(ctx, buffer, &(evt_draw){hash, (double)place}, 1));
    if (hash > buffer->limit) return EVTOK_OK;

    entry_head head = {(uint32_t)text.size, entity};
    EVT_TRY(evt_buffer_append(ctx, &log->tail, &head, sizeof head));
    EVT_TRY(evt_buffer_append(ctx, &log->tail, text.data, text.size));
    if (log->tail.size <= reservoirs->setting.memory / reservoirs->setting.n_workers / 2)
        return EVTOK_OK;
    return spill(ctx, log, reservoirs->setting.scratch);
}

evtok_status evt_text_reservoirs_flush(evt_context *ctx, evt_text_reservoirs *reservoirs,
                                       size_t worker) {
    return evt_reservoirs_flush(ctx, reservoirs->places, worker);
}

evtok_status evt_text_reservoirs_finish(evt_context *ctx, evt_text_reservoirs *reservoirs,
                                        size_t group, uint64_t most, evt_buffer *places) {
    return evt_reservoirs_finish_part(ctx, reservoirs->places, group, most, places);
}

uint64_t evt_text_reservoirs_seen(const evt_text_reservoirs *reservoirs, size_t group) {
    return evt_reservoirs_seen(reservoirs->places, group);
}

evt_reservoirs *evt_text_reservoirs_places(evt_text_reservoirs *reservoirs) {
    return reservoirs->places;
}

/* A span of the spilled log. Places rise, so most entries are found in it. */
typedef struct {
    evt_buffer bytes;
    uint64_t place;
} window;

static const extent *extent_at(const text_log *log, uint64_t position) {
    const extent *found = log->extents.data;
    for (size_t count = EVT_N_ITEMS(log->extents); count > 1; count -= count / 2) {
        if (found[count / 2].position <= position) found += count / 2;
    }
    return found;
}

/* Point to `size` bytes of a log. */
static evtok_status look(evt_context *ctx, const char **out, const evt_text_reservoirs *reservoirs,
                         window *seen, uint64_t place, size_t size) {
    const text_log *log = &reservoirs->logs[place >> POSITION_BITS];
    uint64_t position = place & ((UINT64_C(1) << POSITION_BITS) - 1);
    if (position >= log->tail_position) {
        *out = (const char *)log->tail.data + (position - log->tail_position);
        return EVTOK_OK;
    }
    if (!seen->bytes.data || place < seen->place || place + size > seen->place + seen->bytes.size) {
        const extent *within = extent_at(log, position);
        uint64_t skipped = position - within->position;
        size_t wanted = evt_min(evt_max(size, WINDOW_SIZE), within->size - skipped);
        if (!evt_buffer_reuse(ctx, &seen->bytes, wanted)) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_scratch_read(ctx, reservoirs->setting.scratch, within->offset + skipped,
                                 seen->bytes.data, wanted));
        seen->place = place;
    }
    *out = (const char *)seen->bytes.data + (place - seen->place);
    return EVTOK_OK;
}

static evtok_status visit_text(evt_context *ctx, const evt_text_reservoirs *reservoirs,
                               window *seen, uint64_t place, evt_text_visitor visit, void *state) {
    const char *entry;
    entry_head head;
    EVT_TRY(look(ctx, &entry, reservoirs, seen, place, sizeof head));
    memcpy(&head, entry, sizeof head);
    EVT_TRY(look(ctx, &entry, reservoirs, seen, place, sizeof head + head.size));
    return visit(ctx, state, (evt_str){entry + sizeof head, head.size}, head.entity);
}

evtok_status evt_text_reservoirs_visit(evt_context *ctx, const evt_text_reservoirs *reservoirs,
                                       const double *places, size_t count, evt_text_visitor visit,
                                       void *state) {
    window seen = {0};
    evtok_status status = EVTOK_OK;
    for (size_t i = 0; status == EVTOK_OK && i < count; i++)
        status = visit_text(ctx, reservoirs, &seen, (uint64_t)places[i], visit, state);
    evt_buffer_free(&seen.bytes);
    return status;
}
