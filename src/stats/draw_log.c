#include "stats/draw_log.h"

/* A record is the group's rank among those of its part, and then the draw. */
#define RECORD_SIZE (sizeof(uint32_t) + sizeof(evt_draw))

evtok_status evt_draw_log_add(evt_context *ctx, evt_part_log *log, evt_grouped_draw added) {
    char *record;
    uint32_t rank = (uint32_t)(added.group / EVT_LOG_PARTS);
    EVT_TRY(evt_part_log_add(ctx, log, added.group % EVT_LOG_PARTS, RECORD_SIZE, &record));
    memcpy(record, &rank, sizeof rank);
    memcpy(record + sizeof rank, &added.draw, sizeof added.draw);
    return EVTOK_OK;
}

/* A counting sort of one part, which is read twice. */
typedef struct {
    EVT_BUFFER_OF(size_t) cursors; /* For each rank: its count, then where its next draw goes. */
    EVT_BUFFER_OF(evt_draw) sorted;
    evt_buffer room;
    bool placing;
} dealer;

static evtok_status sort_records(evt_context *ctx, void *state, evt_str records) {
    (void)ctx;
    const dealer *self = state;
    for (size_t at = 0; at < records.size; at += RECORD_SIZE) {
        uint32_t rank;
        memcpy(&rank, records.data + at, sizeof rank);
        size_t place = self->cursors.data[rank]++;
        if (self->placing)
            memcpy(&self->sorted.data[place], records.data + at + sizeof rank, sizeof(evt_draw));
    }
    return EVTOK_OK;
}

/* Afterwards each cursor is at the end of its group's draws. */
static evtok_status sort_part(evt_context *ctx, dealer *self, const evt_part_log *log, size_t part,
                              size_t n_ranks) {
    self->cursors.bytes.size = 0;
    self->placing = false;
    EVT_TRY(evt_buffer_pad(ctx, &self->cursors.bytes, n_ranks * sizeof(size_t)));
    EVT_TRY(evt_part_log_visit(ctx, log, part, &self->room, sort_records, self));
    size_t total = 0;
    for (size_t rank = 0; rank < n_ranks; rank++) {
        size_t count = self->cursors.data[rank];
        self->cursors.data[rank] = total;
        total += count;
    }
    if (!evt_buffer_reuse(ctx, &self->sorted.bytes, total * sizeof(evt_draw)))
        return EVTOK_NO_MEMORY;
    self->placing = true;
    return evt_part_log_visit(ctx, log, part, &self->room, sort_records, self);
}

static evtok_status deal_all(evt_context *ctx, dealer *self, evt_part_log *log, size_t n_groups,
                             evt_group_taker take, void *state) {
    size_t n_ranks = n_groups / EVT_LOG_PARTS + 1;
    for (size_t part = 0; part < evt_min(EVT_LOG_PARTS, n_groups); part++) {
        EVT_TRY(sort_part(ctx, self, log, part, n_ranks));
        evt_part_log_drop(log, part);
        evt_extent all = {0};
        if (log->has_spilled && self->sorted.bytes.size > 0)
            EVT_TRY(evt_scratch_add(ctx, log->scratch, &all, self->sorted.data,
                                    self->sorted.bytes.size));
        for (size_t rank = 0, start = 0; rank < n_ranks; start = self->cursors.data[rank++]) {
            evt_extent place = {all.offset + start * sizeof(evt_draw),
                                (self->cursors.data[rank] - start) * sizeof(evt_draw)};
            if (place.size == 0) continue;
            EVT_TRY(take(ctx, state, rank * EVT_LOG_PARTS + part,
                         log->has_spilled ? NULL : self->sorted.data + start, place));
        }
    }
    return EVTOK_OK;
}

evtok_status evt_draw_log_deal(evt_context *ctx, evt_part_log *log, size_t n_groups,
                               evt_group_taker take, void *state) {
    if (!log->parts) return EVTOK_OK;
    dealer self = {0};
    evtok_status status = deal_all(ctx, &self, log, n_groups, take, state);
    evt_part_log_free(log);
    evt_buffer_free(&self.cursors.bytes);
    evt_buffer_free(&self.sorted.bytes);
    evt_buffer_free(&self.room);
    return status;
}
