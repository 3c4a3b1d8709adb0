#include "chunk/block.h"

#include <stdlib.h>

/* Columns whose distance is a power of two would compete for the same few lines of cache. */
#define COLUMN_GAP 64

evt_block_shape evt_block_shape_of(uint32_t source, evt_cell_kind *kinds, size_t n_columns) {
    kinds[EVT_HASH_COLUMN] = kinds[EVT_TIME_COLUMN] = kinds[EVT_ORIGIN_COLUMN] = EVT_WORDS;
    kinds[EVT_ID_COLUMN] = EVT_TEXTS;
    evt_block_shape shape = {source, n_columns, kinds, 0, n_columns};
    for (size_t i = 0; i < n_columns; i++)
        shape.row_size += kinds[i] == EVT_CODES ? sizeof(uint32_t) : sizeof(uint64_t);
    return shape;
}

uint32_t evt_block_shape_carry(evt_block_shape *shape, evt_cell_kind *kinds) {
    kinds[shape->n_columns] = EVT_TEXTS;
    return (uint32_t)shape->n_columns++;
}

/* Within the block's `memory`. */
static size_t cell_size(const evt_block_shape *shape, size_t column) {
    return column == EVT_ID_COLUMN ? 0 : evt_cell_size(shape->kinds[column]);
}

static size_t bytes_for_each_row(const evt_block_shape *shape) {
    size_t size = 0;
    for (size_t i = 0; i < shape->first_carried; i++)
        size += cell_size(shape, i);
    return size;
}

static size_t bytes_beside_rows(const evt_block_shape *shape) {
    return shape->n_columns * sizeof(void *) + shape->first_carried * COLUMN_GAP;
}

/* Share the memory out: first the pointers to the columns, and then the columns. The capacity is
 * even, which keeps every column aligned to eight bytes. */
static void place_columns(evt_block *block) {
    const evt_block_shape *shape = block->shape;
    size_t size = block->memory.capacity, beside = bytes_beside_rows(shape);
    size_t row_size = evt_max(bytes_for_each_row(shape), 1);
    block->capacity = size > beside ? (size - beside) / row_size / 2 * 2 : 0;
    block->columns = (void **)block->memory.data;
    if (block->capacity == 0) return;
    char *next = (char *)(block->columns + shape->n_columns);
    memset((void *)block->columns, 0, shape->n_columns * sizeof(void *));
    for (size_t i = 0; i < shape->first_carried; i++) {
        block->columns[i] = next;
        next += block->capacity * cell_size(shape, i) + COLUMN_GAP;
    }
}

void evt_block_reset(evt_block *block, const evt_block_shape *shape) {
    block->count = block->text_size = 0;
    block->has_ids = false;
    evt_arena_reset(&block->texts);
    if (block->shape == shape && block->n_carried == 0) return;
    block->n_carried = 0;
    block->shape = shape;
    place_columns(block);
}

/* Point a column at a buffer of its own with room for all rows. Unless the buffer `holds` the rows
 * so far, they get no text. */
static evtok_status attach_texts(evt_context *ctx, evt_block *block, size_t column,
                                 evt_buffer *texts, bool holds) {
    texts->size = holds ? block->count * sizeof(evt_str) : 0;
    EVT_TRY(evt_buffer_reserve(ctx, texts, block->capacity * sizeof(evt_str) - texts->size));
    block->columns[column] = texts->data;
    return evt_buffer_pad(ctx, texts, block->count * sizeof(evt_str));
}

evtok_status evt_block_use_ids(evt_context *ctx, evt_block *block) {
    EVT_TRY(attach_texts(ctx, block, EVT_ID_COLUMN, &block->ids, block->has_ids));
    block->has_ids = true;
    return EVTOK_OK;
}

evtok_status evt_block_use_carried(evt_context *ctx, evt_block *block, size_t column) {
    size_t index = column - block->shape->first_carried;
    bool in_use = block->columns[column] != NULL;
    EVT_TRY(evt_buffer_pad(ctx, &block->carried.bytes, (index + 1) * sizeof(evt_buffer)));
    EVT_TRY(attach_texts(ctx, block, column, &block->carried.data[index], in_use));
    block->n_carried += !in_use;
    return EVTOK_OK;
}

evtok_status evt_block_reserve(evt_context *ctx, evt_block *block, size_t extra) {
    if (block->capacity > 0 && extra <= block->capacity - block->count) return EVTOK_OK;
    const evt_block_shape *shape = block->shape;
    size_t rows = block->count + evt_max(extra, block->count) + 2;
    evt_block grown = *block;
    grown.memory = (evt_buffer){0};
    EVT_TRY(evt_buffer_reserve(ctx, &grown.memory,
                               bytes_beside_rows(shape) + rows * bytes_for_each_row(shape)));
    place_columns(&grown);
    for (size_t i = 0; block->count > 0 && i < shape->first_carried; i++)
        memcpy(grown.columns[i], block->columns[i], block->count * cell_size(shape, i));
    for (size_t i = shape->first_carried; block->n_carried > 0 && i < shape->n_columns; i++)
        grown.columns[i] = block->columns[i];
    evt_buffer_free(&block->memory);
    *block = grown;
    for (size_t i = shape->first_carried; i < shape->n_columns; i++) {
        if (evt_block_has_column(block, i)) EVT_TRY(evt_block_use_carried(ctx, block, i));
    }
    return block->has_ids ? evt_block_use_ids(ctx, block) : EVTOK_OK;
}

evtok_status evt_block_own_texts(evt_context *ctx, evt_block *block, evt_str *texts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += texts[i].size;
    char *next = evt_arena_alloc(ctx, &block->texts, size, 1);
    if (!next) return EVTOK_NO_MEMORY;
    block->text_size += size;
    for (size_t i = 0; i < count; i++) {
        if (!texts[i].data) continue;
        evt_str_copy(next, texts[i]);
        texts[i].data = next;
        next += texts[i].size;
    }
    return EVTOK_OK;
}

evtok_status evt_block_copy_rows(evt_context *ctx, evt_block *block, const evt_block *from,
                                 size_t first, size_t count) {
    EVT_TRY(evt_block_reserve(ctx, block, count));
    if (from->has_ids) EVT_TRY(evt_block_use_ids(ctx, block));
    for (size_t i = 0; i < block->shape->n_columns; i++) {
        if (!evt_block_has_column(from, i)) continue;
        if (i >= block->shape->first_carried) EVT_TRY(evt_block_use_carried(ctx, block, i));
        evt_cell_kind kind = block->shape->kinds[i];
        size_t size = evt_cell_size(kind);
        memcpy(block->columns[i], (const char *)from->columns[i] + first * size, count * size);
        if (kind == EVT_TEXTS) EVT_TRY(evt_block_own_texts(ctx, block, block->columns[i], count));
    }
    block->count = count;
    return EVTOK_OK;
}

int evt_origin_order(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

void evt_block_remove(evt_block *block, const evt_buffer *origins) {
    if (origins->size == 0) return;
    size_t kept = 0;
    for (evt_row row = {block, 0}; row.index < block->count; row.index++) {
        uint64_t origin = evt_row_origin(&row);
        if (bsearch(&origin, origins->data, origins->size / sizeof origin, sizeof origin,
                    evt_origin_order))
            continue;
        for (size_t i = 0; kept < row.index && i < block->shape->n_columns; i++) {
            size_t size = evt_cell_size(block->shape->kinds[i]);
            char *cells = block->columns[i];
            if (evt_block_has_column(block, i))
                memcpy(cells + kept * size, cells + row.index * size, size);
        }
        kept++;
    }
    block->count = kept;
}

void evt_block_free(evt_block *block) {
    evt_arena_free(&block->texts);
    evt_buffer_free(&block->memory);
    evt_buffer_free(&block->ids);
    for (size_t i = 0; i < EVT_N_ITEMS(block->carried); i++)
        evt_buffer_free(&block->carried.data[i]);
    evt_buffer_free(&block->carried.bytes);
    *block = (evt_block){0};
}
