/* A few partitions at a time are collected from every series into a block, which is packed again.
 */
#include "chunk/merge.h"

/* With fewer rows, a chunk of a wide table would be mostly header. */
#define FEWEST_ROWS 32

typedef struct {
    const evt_merge *merge;
    evt_series *out;
    evt_block block;
    evt_chunker chunker;
    evt_buffer room, chunks;
    evt_range range; /* That is being collected. */
} merger;

static evtok_status write_block(evt_context *ctx, merger *self) {
    const evt_merge *merge = self->merge;
    size_t n_rows = self->block.count, noted = EVT_N_ITEMS(self->out->index);
    if (n_rows == 0) return EVTOK_OK;
    EVT_TRY(evt_chunker_begin(ctx, &self->chunker, &self->block));
    size_t step = evt_max(merge->chunk_size * n_rows / evt_block_size(&self->block), FEWEST_ROWS);
    self->chunks.size = 0;
    for (size_t first = 0; first < n_rows; first += step) {
        size_t count = evt_min(step, n_rows - first), start = self->chunks.size;
        size_t size = evt_chunker_size(&self->chunker, first, count);
        evt_chunk *chunk = evt_buffer_extend(ctx, &self->chunks, size);
        if (!chunk) return EVTOK_NO_MEMORY;
        evt_chunker_write(chunk, &self->chunker, first, count);
        EVT_TRY(evt_series_note(ctx, self->out, &self->chunker, first, count, start, size));
    }
    uint64_t offset;
    EVT_TRY(merge->write(ctx, merge->state, &offset, self->chunks.data, self->chunks.size));
    evt_index_entry *entries = self->out->index.data;
    for (; noted < EVT_N_ITEMS(self->out->index); noted++)
        entries[noted].offset += offset;
    evt_block_reset(&self->block, merge->shape);
    return EVTOK_OK;
}

/* Only a range of a single partition is written before it ends, so the partitions of the chunks
 * that are written here still rise. */
static evtok_status collect(evt_context *ctx, void *state, evt_slice slice) {
    merger *self = state;
    bool full = self->block.count + slice.count > EVT_MAX_PACKED_ROWS ||
                evt_block_size(&self->block) > self->merge->block_size;
    if (full && self->range.end - self->range.first == 1) EVT_TRY(write_block(ctx, self));
    return evt_block_append(ctx, &self->block, slice);
}

/* As many partitions from `first` on as fit a block, or else just one. */
static evt_range next_range(const evt_merge *merge, uint32_t first, size_t swelling) {
    uint64_t room =
        evt_min(merge->block_size / swelling, EVT_MAX_PACKED_ROWS / 2 * merge->shape->row_size);
    uint64_t size = merge->partition_sizes[first];
    uint32_t end = first + 1;
    while (end < EVT_PARTITIONS && size + merge->partition_sizes[end] <= room)
        size += merge->partition_sizes[end++];
    return (evt_range){first, end};
}

static evtok_status merge_all(evt_context *ctx, merger *self) {
    const evt_merge *merge = self->merge;
    size_t swelling = evt_series_swelling(merge->series, merge->n_series, merge->partition_sizes);
    while (self->range.end < EVT_PARTITIONS) {
        self->range = next_range(merge, self->range.end, swelling);
        for (size_t i = 0; i < merge->n_series; i++) {
            if (merge->series[i].source != merge->shape->source) continue;
            EVT_TRY(evt_series_visit(ctx, &merge->series[i], self->range, merge->scratch,
                                     &self->room, collect, self));
        }
        EVT_TRY(write_block(ctx, self));
    }
    return EVTOK_OK;
}

evtok_status evt_merge_series(evt_context *ctx, evt_series *out, const evt_merge *merge) {
    size_t first = 0;
    while (first < merge->n_series && merge->series[first].source != merge->shape->source)
        first++;
    out->source = merge->shape->source;
    if (first == merge->n_series) return EVTOK_OK;
    out->first_origin = merge->series[first].first_origin;

    merger self = {.merge = merge, .out = out};
    evt_block_reset(&self.block, merge->shape);
    evtok_status status = merge_all(ctx, &self);
    evt_block_free(&self.block);
    evt_chunker_free(&self.chunker);
    evt_buffer_free(&self.room);
    evt_buffer_free(&self.chunks);
    return status;
}
