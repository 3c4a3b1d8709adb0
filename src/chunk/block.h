/* A block: some rows of one source, as plain arrays with one array for each column.
 *
 * Readers fill blocks, and schemes get their histories in blocks. In between, rows are kept in the
 * more compact form of chunks. */
#ifndef EVT_CHUNK_BLOCK_H
#define EVT_CHUNK_BLOCK_H

#include "base/arena.h"
#include "base/buffer.h"

typedef enum {
    EVT_CODES, /* uint32_t: a category's code in its dictionary. */
    EVT_WORDS, /* Any eight bytes: a number, a time or a hash. */
    EVT_TEXTS  /* evt_str, with NULL data for a missing cell. */
} evt_cell_kind;

/* The columns that every block starts with. The source's fields follow them. */
enum {
    EVT_HASH_COLUMN,   /* Of the entity. An integer id can be had back from its hash. */
    EVT_TIME_COLUMN,   /* EVT_NO_TIME in a profile or a static row. */
    EVT_ORIGIN_COLUMN, /* Where the row was read. */
    EVT_ID_COLUMN,     /* The id, where it is no integer. Unset unless the block `has_ids`. */
    EVT_FIRST_FIELD
};

/* An origin (see read/plan/origin.h) is a file's index above at least this many bits for the row.
 * Files are numbered by source and then by name, so origins order the rows that share a time,
 * whichever thread read them. */
#define EVT_ROW_BITS 40
#define EVT_MAX_FILES ((size_t)1 << (64 - EVT_ROW_BITS))

/* For qsort() and bsearch(). */
int evt_origin_order(const void *a, const void *b);

/* The most bytes of text in one row. */
#define EVT_MAX_ROW_SIZE (256 * EVT_MIB)

/* The columns of one source's blocks. */
typedef struct {
    uint32_t source;
    size_t n_columns;
    const evt_cell_kind *kinds;
    /* What a row counts for, without the bytes of its texts, when rows are divided into ranges. It
     * does not depend on how narrowly a chunk happens to store the row. */
    size_t row_size;
    /* The columns from this one on are texts that carry what a full dictionary has no code for. A
     * block has each only on demand. Since that depends on the memory cap, and ranges must not,
     * they count for nothing when rows are divided. */
    size_t first_carried;
} evt_block_shape;

/* `kinds` has room for the first EVT_FIRST_FIELD columns, which this sets, and then the fields'. */
evt_block_shape evt_block_shape_of(uint32_t source, evt_cell_kind *kinds, size_t n_columns);

/* Add a carried column, for which `kinds` has room, and return it. */
uint32_t evt_block_shape_carry(evt_block_shape *shape, evt_cell_kind *kinds);

/* Zeroed means empty, with no shape yet. */
typedef struct {
    const evt_block_shape *shape;
    size_t count, capacity;
    void **columns;
    bool has_ids;
    size_t text_size; /* Of the texts that it owns. Its other texts are borrowed from chunks. */
    evt_arena texts;
    evt_buffer memory, ids; /* Most data has integer ids, so their column is made on demand. */
    EVT_BUFFER_OF(evt_buffer) carried; /* For each such column, up to the last that was used. */
    size_t n_carried;                  /* How many of them are in use. */
} evt_block;

static inline size_t evt_cell_size(evt_cell_kind kind) {
    return kind == EVT_CODES ? sizeof(uint32_t) : kind == EVT_WORDS ? 8 : sizeof(evt_str);
}

static inline bool evt_block_has_column(const evt_block *block, size_t column) {
    if (column >= block->shape->first_carried) return block->n_carried && block->columns[column];
    return column != EVT_ID_COLUMN || block->has_ids;
}

/* What its rows count for, with the texts that it owns. */
static inline size_t evt_block_size(const evt_block *block) {
    return block->count * (block->shape->row_size + block->n_carried * sizeof(evt_str)) +
           block->text_size;
}

/* Where the next row's cell goes. */
static inline void *evt_block_end(const evt_block *block, size_t column) {
    return (char *)block->columns[column] +
           block->count * evt_cell_size(block->shape->kinds[column]);
}

/* Forget the rows, and keep the memory for rows of `shape`. */
void evt_block_reset(evt_block *block, const evt_block_shape *shape);

/* Make room for `extra` more rows. The caller fills their cells, and then adds to `count`. */
evtok_status evt_block_reserve(evt_context *ctx, evt_block *block, size_t extra);

/* Begin to use the column EVT_ID_COLUMN, in which the rows so far have no text. This comes after
 * reserving the next rows. */
evtok_status evt_block_use_ids(evt_context *ctx, evt_block *block);

/* The same for a carried column. */
evtok_status evt_block_use_carried(evt_context *ctx, evt_block *block, size_t column);

/* Copy the bytes of `count` texts into the block, and point the texts at the copies. */
evtok_status evt_block_own_texts(evt_context *ctx, evt_block *block, evt_str *texts, size_t count);

/* Fill an empty block with copies of `count` rows of another, from `first` on. */
evtok_status evt_block_copy_rows(evt_context *ctx, evt_block *block, const evt_block *from,
                                 size_t first, size_t count);

/* Remove the rows whose origins are among `origins`, which are uint64_t and rise. */
void evt_block_remove(evt_block *block, const evt_buffer *origins);

void evt_block_free(evt_block *block);

/* ---- One row ---- */

typedef struct {
    const evt_block *block;
    size_t index;
} evt_row;

static inline uint32_t evt_row_source(const evt_row *row) {
    return row->block->shape->source;
}

static inline uint32_t evt_row_code(const evt_row *row, size_t column) {
    return ((const uint32_t *)row->block->columns[column])[row->index];
}

/* NaN if it is missing. */
static inline double evt_row_number(const evt_row *row, size_t column) {
    return ((const double *)row->block->columns[column])[row->index];
}

/* A time or an index. */
static inline int64_t evt_row_int(const evt_row *row, size_t column) {
    return ((const int64_t *)row->block->columns[column])[row->index];
}

/* NULL data if it is missing. Only a typed column of strings has texts that are merely empty. */
static inline evt_str evt_row_text(const evt_row *row, size_t column) {
    return ((const evt_str *)row->block->columns[column])[row->index];
}

static inline int64_t evt_row_time(const evt_row *row) {
    return evt_row_int(row, EVT_TIME_COLUMN);
}

static inline uint64_t evt_row_origin(const evt_row *row) {
    return (uint64_t)evt_row_int(row, EVT_ORIGIN_COLUMN);
}

#endif
