#include "chunk/large_partition.h"

/* Few enough to stay in the processor's cache. */
#define BLOCK_ROWS 1024

typedef struct {
    const evt_large_partition *partition;
    evt_block_visitor visit;
    void *state;
    evt_block block;
} reader;

static evtok_status visit_slice(evt_context *ctx, void *state, evt_slice rest) {
    reader *self = state;
    for (evt_slice rows = rest; rest.count > 0; rest.count -= rows.count) {
        rows.count = (uint32_t)evt_min(rest.count, BLOCK_ROWS);
        evt_block_reset(&self->block, &self->partition->shapes[rows.chunk->source]);
        EVT_TRY(evt_block_borrow(ctx, &self->block, rows));
        evt_block_remove(&self->block, &self->partition->left_out);
        EVT_TRY(self->visit(ctx, self->state, &self->block));
        rows.first += rows.count;
    }
    return EVTOK_OK;
}

evtok_status evt_divide_partition(evt_context *ctx, evt_large_partition *partition) {
    return evt_chunk_store_divide(ctx, partition->store, partition->range, evt_full_block_size(ctx),
                                  &partition->parts.bytes);
}

evtok_status evt_visit_part(evt_context *ctx, const evt_large_partition *partition, size_t part,
                            evt_block_visitor visit, void *state) {
    reader self = {partition, visit, .state = state};
    evt_buffer room = {0};
    evtok_status status = evt_series_visit(ctx, &partition->parts.data[part], partition->range,
                                           partition->scratch, &room, visit_slice, &self);
    evt_block_free(&self.block);
    evt_buffer_free(&room);
    return status;
}
