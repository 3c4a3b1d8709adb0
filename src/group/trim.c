#include "group/trim.h"

#include "group/repeats.h"

/* The rows that are left so far are held as chunks, one after another in the grouper's room. */
typedef struct {
    evt_grouper *grouper;
    evt_range range;
    evt_block block;
    evt_chunker chunker;
    /* They are found beforehand, since a row may be trimmed before its repeat is loaded. */
    evt_buffer repeats;
    EVT_BUFFER_OF(size_t) starts; /* Where each chunk is. */
    size_t size;                  /* What the held rows count for. */
    size_t limit;                 /* At this size they are grouped again. */
} trimmer;

static evtok_status hold_block(evt_context *ctx, trimmer *self, evt_buffer *room) {
    const evt_block *block = &self->block;
    EVT_TRY(evt_chunker_begin(ctx, &self->chunker, block));
    EVT_TRY(evt_buffer_append(ctx, &self->starts.bytes, &room->size, sizeof room->size));
    evt_chunk *chunk =
        evt_buffer_extend(ctx, room, evt_chunker_size(&self->chunker, 0, block->count));
    if (!chunk) return EVTOK_NO_MEMORY;
    evt_chunker_write(chunk, &self->chunker, 0, block->count);
    self->size += evt_block_size(block);
    return EVTOK_OK;
}

static evtok_status list_held(evt_context *ctx, const trimmer *self) {
    evt_grouper *grouper = self->grouper;
    const size_t *starts = self->starts.data;
    grouper->slices.bytes.size = 0;
    for (size_t i = 0; i < EVT_N_ITEMS(self->starts); i++) {
        evt_slice rows = evt_whole_chunk((const void *)((char *)grouper->room.data + starts[i]));
        EVT_TRY(EVT_APPEND(ctx, grouper->slices, rows));
    }
    return EVTOK_OK;
}

static evtok_status hold_histories(evt_context *ctx, trimmer *self, evt_buffer *room) {
    const evt_histories *histories = &self->grouper->histories;
    self->starts.bytes.size = self->size = 0;
    for (const evt_block *block = histories->blocks;
         block < histories->blocks + histories->n_blocks; block++) {
        for (size_t first = 0; first < block->count; first += EVT_BLOCK_ROWS) {
            evt_block_reset(&self->block, block->shape);
            EVT_TRY(evt_block_copy_rows(ctx, &self->block, block, first,
                                        evt_min(block->count - first, EVT_BLOCK_ROWS)));
            EVT_TRY(hold_block(ctx, self, room));
        }
    }
    return EVTOK_OK;
}

static evtok_status trim(evt_context *ctx, trimmer *self) {
    evt_grouper *grouper = self->grouper;
    /* A history that is short now may grow yet. */
    evt_history_rules rules = *grouper->rules;
    rules.min_events = 0;
    rules.partial = true;
    rules.matches_profiles = false;
    rules.offload = NULL; /* Every cell is needed here, to be packed again. */
    EVT_TRY(list_held(ctx, self));
    EVT_TRY(evt_group_slices(ctx, &grouper->histories, grouper->slices.data,
                             EVT_N_ITEMS(grouper->slices), self->range, &rules,
                             grouper->row_counter));
    evt_buffer kept = {0};
    evtok_status status = hold_histories(ctx, self, &kept);
    evt_buffer_free(&grouper->room);
    grouper->room = kept;
    self->limit = evt_max(self->limit, 2 * self->size);
    return status;
}

static evtok_status hold_slice(evt_context *ctx, void *state, evt_slice slice) {
    trimmer *self = state;
    evt_grouper *grouper = self->grouper;
    evt_block_reset(&self->block, &grouper->rules->layouts->shapes[slice.chunk->source]);
    EVT_TRY(evt_block_append(ctx, &self->block, slice));
    evt_block_remove(&self->block, &self->repeats);
    if (self->block.count > 0) EVT_TRY(hold_block(ctx, self, &grouper->room));
    return self->size > self->limit ? trim(ctx, self) : EVTOK_OK;
}

evtok_status evt_load_trimmed(evt_context *ctx, evt_grouper *grouper,
                              const evt_shard_range *whole) {
    evt_range range = whole->partitions;
    trimmer self = {grouper, range, .limit = EVT_RANGE_SIZE / 2};
    grouper->room.size = 0;
    evtok_status status = evt_list_repeats(ctx, &self.repeats, grouper->store, range, whole->size,
                                           grouper->row_counter);
    if (status == EVTOK_OK)
        status = evt_chunk_store_visit(ctx, grouper->store, range, hold_slice, &self);
    if (status == EVTOK_OK) status = list_held(ctx, &self);
    evt_block_free(&self.block);
    evt_chunker_free(&self.chunker);
    evt_buffer_free(&self.repeats);
    evt_buffer_free(&self.starts.bytes);
    return status;
}
