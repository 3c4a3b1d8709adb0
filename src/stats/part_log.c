#include "stats/part_log.h"

struct evt_log_part {
    evt_buffer records;
    EVT_BUFFER_OF(evt_extent) spilled;
};

static evtok_status spill(evt_context *ctx, evt_part_log *log) {
    for (struct evt_log_part *part = log->parts; part < log->parts + EVT_LOG_PARTS; part++) {
        if (part->records.size == 0) continue;
        evt_extent place;
        EVT_TRY(evt_scratch_add(ctx, log->scratch, &place, part->records.data, part->records.size));
        EVT_TRY(EVT_APPEND(ctx, part->spilled, place));
        part->records.size = 0;
        /* A part that was busy for a while gives its memory back. */
        if (part->records.capacity > log->memory / EVT_LOG_PARTS) evt_buffer_free(&part->records);
    }
    log->held = 0;
    log->has_spilled = true;
    return EVTOK_OK;
}

evtok_status evt_part_log_add(evt_context *ctx, evt_part_log *log, size_t part, size_t size,
                              char **out) {
    if (!log->parts) log->parts = evt_alloc_zeroed(ctx, EVT_LOG_PARTS, sizeof *log->parts);
    if (!log->parts) return EVTOK_NO_MEMORY;
    /* Buffers grow by doubling, so records may fill only half of the memory. */
    if (log->held > log->memory / 2) EVT_TRY(spill(ctx, log));
    log->held += size;
    *out = evt_buffer_extend(ctx, &log->parts[part].records, size);
    return *out ? EVTOK_OK : EVTOK_NO_MEMORY;
}

evtok_status evt_part_log_visit(evt_context *ctx, const evt_part_log *log, size_t part,
                                evt_buffer *room, evt_records_visitor visit, void *state) {
    if (!log->parts) return EVTOK_OK;
    const struct evt_log_part *own = &log->parts[part];
    for (size_t i = 0; i < EVT_N_ITEMS(own->spilled); i++) {
        evt_extent place = own->spilled.data[i];
        if (!evt_buffer_reuse(ctx, room, place.size)) return EVTOK_NO_MEMORY;
        EVT_TRY(evt_check_cancel(ctx));
        EVT_TRY(evt_scratch_read(ctx, log->scratch, place.offset, room->data, place.size));
        EVT_TRY(visit(ctx, state, (evt_str){room->data, room->size}));
    }
    if (own->records.size == 0) return EVTOK_OK;
    return visit(ctx, state, (evt_str){own->records.data, own->records.size});
}

void evt_part_log_drop(evt_part_log *log, size_t part) {
    if (!log->parts) return;
    log->held -= log->parts[part].records.size;
    evt_buffer_free(&log->parts[part].records);
    evt_buffer_free(&log->parts[part].spilled.bytes);
}

void evt_part_log_free(evt_part_log *log) {
    for (size_t part = 0; log->parts && part < EVT_LOG_PARTS; part++)
        evt_part_log_drop(log, part);
    evt_free(log->parts);
    *log = (evt_part_log){.scratch = log->scratch, .memory = log->memory};
}
