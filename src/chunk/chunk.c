/* Reading chunks. pack.c writes them. */
#include "chunk/chunk.h"

#define FEW_ROWS 256

static const char *cells_of(evt_slice slice, const evt_chunk_column *column) {
    return (const char *)slice.chunk + column->start + (size_t)slice.first * column->width;
}

static uint32_t partition_at(evt_slice slice, uint32_t row) {
    const evt_chunk_column *ids = &slice.chunk->columns[EVT_HASH_COLUMN];
    uint64_t id = ids->base + evt_cell_at(cells_of(slice, ids), ids->width, row);
    return evt_partition_of(evt_mix(id));
}

evt_slice evt_slice_take(evt_slice *slice, uint32_t end) {
    uint32_t low = end == EVT_PARTITIONS ? slice->count : 0, high = end == 0 ? 0 : slice->count;
    /* Mostly few rows are taken, and then the search stays in the memory that is read next. */
    if (high - low > FEW_ROWS && partition_at(*slice, FEW_ROWS) >= end) high = FEW_ROWS;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (partition_at(*slice, middle) < end) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    evt_slice taken = {slice->chunk, slice->first, low};
    slice->first += low;
    slice->count -= low;
    return taken;
}

evt_slice evt_chunk_rows(const evt_chunk *chunk, evt_range range) {
    evt_slice rest = evt_whole_chunk(chunk);
    evt_slice_take(&rest, range.first);
    return evt_slice_take(&rest, range.end);
}

void evt_slice_prefetch(evt_slice slice, size_t column) {
    if (column >= slice.chunk->n_columns) return;
    const evt_chunk_column *stored = &slice.chunk->columns[column];
    const char *cells = cells_of(slice, stored);
    /* The processor follows a longer run of cells by itself. */
    size_t size = evt_min((size_t)slice.count * stored->width, 12 * EVT_CACHE_LINE);
    for (size_t at = 0; at < size + EVT_CACHE_LINE / 2; at += EVT_CACHE_LINE)
        __builtin_prefetch(cells + at);
}

EVT_SPECIALIZED void unpack_numbers(void *restrict out, const uint32_t *restrict places,
                                    evt_slice slice, evt_chunk_column column,
                                    evt_stored_as stored_as) {
    const char *restrict cells = cells_of(slice, &column);
    for (size_t i = 0; i < slice.count; i++) {
        uint64_t value = evt_value_of_cell(evt_cell_at(cells, column.width, i), &column, stored_as);
        size_t place = places ? places[i] : i;
        if (stored_as == EVT_STORED_CODE) {
            ((uint32_t *)out)[place] = (uint32_t)value;
        } else {
            memcpy((uint64_t *)out + place, &value, sizeof value);
        }
    }
}

static void unpack_texts(evt_str *out, const uint32_t *places, evt_slice slice,
                         const evt_chunk_column *column) {
    const char *ends = cells_of(slice, column);
    const char *bytes = ends + (size_t)(slice.chunk->count - slice.first + 1) * column->width;
    uint64_t start = evt_cell_at(ends, column->width, 0) / 2;
    for (size_t i = 0; i < slice.count; i++) {
        uint64_t end = evt_cell_at(ends, column->width, i + 1);
        out[places ? places[i] : i] = (evt_str){end % 2 ? bytes + start : NULL, end / 2 - start};
        start = end / 2;
    }
}

void evt_slice_unpack(void *out, const uint32_t *places, evt_slice slice, size_t column,
                      evt_cell_kind kind) {
    const evt_chunk_column *stored = &slice.chunk->columns[column];
    if (kind == EVT_TEXTS) {
        unpack_texts(out, places, slice, stored);
    } else if (stored->stored_as == EVT_STORED_CODE) {
        unpack_numbers(out, places, slice, *stored, EVT_STORED_CODE);
    } else if (stored->stored_as == EVT_STORED_ID) {
        unpack_numbers(out, places, slice, *stored, EVT_STORED_ID);
    } else if (stored->stored_as == EVT_STORED_DECIMAL) {
        unpack_numbers(out, places, slice, *stored, EVT_STORED_DECIMAL);
    } else {
        unpack_numbers(out, places, slice, *stored, EVT_STORED_WORD);
    }
}

evtok_status evt_block_carry_like(evt_context *ctx, evt_block *block, evt_slice slice) {
    for (size_t i = block->shape->first_carried; i < block->shape->n_columns; i++) {
        if (slice.chunk->columns[i].width > 0 && !evt_block_has_column(block, i))
            EVT_TRY(evt_block_use_carried(ctx, block, i));
    }
    return EVTOK_OK;
}

size_t evt_row_size(const evt_row *row) {
    const evt_block_shape *shape = row->block->shape;
    size_t size = shape->row_size;
    for (size_t i = 0; i < shape->first_carried; i++) {
        if (shape->kinds[i] == EVT_TEXTS && evt_block_has_column(row->block, i))
            size += evt_row_text(row, i).size;
    }
    return size;
}

static evtok_status append(evt_context *ctx, evt_block *block, evt_slice slice, bool copy_texts) {
    EVT_TRY(evt_block_reserve(ctx, block, slice.count));
    if (evt_slice_has_ids(slice)) EVT_TRY(evt_block_use_ids(ctx, block));
    EVT_TRY(evt_block_carry_like(ctx, block, slice));
    for (size_t i = 0; i < block->shape->first_carried; i++)
        evt_slice_prefetch(slice, i);
    for (size_t i = 0; i < block->shape->n_columns; i++) {
        if (!evt_block_has_column(block, i)) continue;
        evt_cell_kind kind = block->shape->kinds[i];
        void *cells = evt_block_end(block, i);
        evt_slice_unpack(cells, NULL, slice, i, kind);
        if (copy_texts && kind == EVT_TEXTS)
            EVT_TRY(evt_block_own_texts(ctx, block, cells, slice.count));
    }
    block->count += slice.count;
    return EVTOK_OK;
}

evtok_status evt_block_append(evt_context *ctx, evt_block *block, evt_slice slice) {
    return append(ctx, block, slice, true);
}

evtok_status evt_block_borrow(evt_context *ctx, evt_block *block, evt_slice slice) {
    return append(ctx, block, slice, false);
}
