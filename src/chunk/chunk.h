/* A chunk: a block's rows in the order of their partitions, with each column as narrow as its
 * values allow. It holds no pointer, so the same bytes serve in memory, in scratch space and on
 * their way to another machine:
 *
 *     evt_chunk | an evt_chunk_column for each column | each column's cells, padded to 8 bytes
 *
 * cell.h says how a value becomes a cell. A column of texts has one cell more than rows, and then
 * the texts' bytes. Its first cell is 0, and each other one is twice the offset at which a text
 * ends, plus 1 unless that text is missing. */
#ifndef EVT_CHUNK_CHUNK_H
#define EVT_CHUNK_CHUNK_H

#include "chunk/block.h"
#include "chunk/cell.h"
#include "chunk/partition.h"

typedef struct {
    uint32_t source;
    uint32_t count;
    size_t n_columns;
    evt_chunk_column columns[];
} evt_chunk;

/* Consecutive rows of a chunk. */
typedef struct {
    const evt_chunk *chunk;
    uint32_t first, count;
} evt_slice;

static inline evt_slice evt_whole_chunk(const evt_chunk *chunk) {
    return (evt_slice){chunk, 0, chunk->count};
}

static inline bool evt_slice_has_ids(evt_slice slice) {
    return slice.chunk->columns[EVT_ID_COLUMN].width > 0;
}

/* Take the rows whose partitions are below `end` off the front of a slice. */
evt_slice evt_slice_take(evt_slice *slice, uint32_t end);

/* The rows of a chunk that are in a range. */
evt_slice evt_chunk_rows(const evt_chunk *chunk, evt_range range);

/* Start to bring a column's cells into the processor's cache, if the slice has that column. Slices
 * are short and far apart, so a loop over them asks for the one that is EVT_SLICES_AHEAD. */
#define EVT_SLICES_AHEAD 2
void evt_slice_prefetch(evt_slice slice, size_t column);

/* Write a column's cells to `out`, as a block has them. Cell i goes to places[i], or just to i if
 * `places` is NULL. Texts are borrowed from the chunk. */
void evt_slice_unpack(void *out, const uint32_t *places, evt_slice slice, size_t column,
                      evt_cell_kind kind);

/* Begin to use the carried columns that a slice has. This comes after reserving its rows. */
evtok_status evt_block_carry_like(evt_context *ctx, evt_block *block, evt_slice slice);

/* What a block's row counts for in the size of its partition. */
size_t evt_row_size(const evt_row *row);

/* Append a slice's rows to a block of their shape, with copies of their texts. */
evtok_status evt_block_append(evt_context *ctx, evt_block *block, evt_slice slice);

/* The same, but the texts stay in the chunk. */
evtok_status evt_block_borrow(evt_context *ctx, evt_block *block, evt_slice slice);

#endif
