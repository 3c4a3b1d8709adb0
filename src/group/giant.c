#include "group/giant.h"

#include "read/plan/layout.h"

typedef struct {
    const evt_block_shape *shapes;
    evt_block block;
    uint64_t leader; /* A hash. */
    int64_t lead;    /* In bytes. */
    evt_giant *found;
    bool counting;
} search;

/* Boyer and Moore's majority vote: whoever has most of the bytes is in the lead at the end. */
static void vote(search *self, const evt_row *row) {
    uint64_t hash = evt_row_entity(row).hash;
    int64_t size = (int64_t)evt_row_size(row);
    self->lead += hash == self->leader ? size : -size;
    if (self->lead >= 0) return;
    self->lead = -self->lead;
    self->leader = hash;
}

static void count_leader(const search *self, const evt_row *row) {
    if (evt_row_entity(row).hash != self->leader) return;
    self->found->size += evt_row_size(row);
    if (self->found->rows++ > 0) return;
    evt_short_text room;
    evt_str id = evt_entity_spell(evt_row_entity(row), &room);
    memcpy(self->found->id, id.data, (size_t)evt_str_shown(id));
}

static evtok_status visit_slice(evt_context *ctx, void *state, evt_slice slice) {
    search *self = state;
    evt_block_reset(&self->block, &self->shapes[slice.chunk->source]);
    EVT_TRY(evt_block_append(ctx, &self->block, slice));
    for (evt_row row = {&self->block, 0}; row.index < slice.count; row.index++) {
        if (self->counting) {
            count_leader(self, &row);
        } else {
            vote(self, &row);
        }
    }
    return EVTOK_OK;
}

bool evt_find_giant(const evt_context *ctx, evt_giant *out, const evt_chunk_store *store,
                    const evt_block_shape *shapes, const evt_shard_range *range) {
    *out = (evt_giant){0};
    if (range->size <= EVT_RANGE_SIZE / 2) return false;
    evt_context quiet = *ctx;
    quiet.abandoned = NULL;
    search self = {shapes, .found = out};
    evtok_status status =
        evt_chunk_store_visit(&quiet, store, range->partitions, visit_slice, &self);
    self.counting = true;
    if (status == EVTOK_OK)
        status = evt_chunk_store_visit(&quiet, store, range->partitions, visit_slice, &self);
    evt_block_free(&self.block);
    return status == EVTOK_OK && out->size > range->size / 2;
}
