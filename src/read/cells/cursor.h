/* Reading one part of a file from its start to its end, a piece at a time.
 *
 * Only taking a piece is serial. Workers that share a cursor hold a lock to take one, and then scan
 * and convert their pieces in parallel. */
#ifndef EVT_READ_CELLS_CURSOR_H
#define EVT_READ_CELLS_CURSOR_H

#include "read/cells/piece.h"
#include "store/scratch.h"

/* A text file or a span of one, or some row groups of a table. */
typedef struct {
    const evt_file *file;
    int64_t first_group, n_groups;
    int64_t first_row;         /* From 1. */
    const evt_text_span *span; /* NULL for all of the text. */
} evt_part;

typedef struct evt_cursor evt_cursor;

/* `table` is the open Parquet or Arrow file, and must outlive the cursor; text files need none. A
 * piece takes roughly `piece_size` bytes of memory. */
evtok_status evt_cursor_open(evt_context *ctx, evt_cursor **out, const evt_part *part,
                             const evtok_table *table, size_t piece_size);

/* Either keeps a table of very many columns from taking much memory. */
typedef struct {
    const evt_scratch *scratch; /* It is read in bands, which wait there. */
    bool probing; /* Only ids, times, probed numbers and what shapes the rows will be fetched. */
} evt_wide_reading;

evtok_status evt_cursor_open_wide(evt_context *ctx, evt_cursor **out, const evt_part *part,
                                  const evtok_table *table, size_t piece_size,
                                  evt_wide_reading wide);

/* Fill `piece` with the next piece of the part. It is valid until the cursor is closed. */
evtok_status evt_cursor_next(evt_context *ctx, evt_cursor *cursor, evt_piece *piece, bool *found);

/* Move on to the next vector of rows, taking a new piece when this one is used up. This is for a
 * caller that shares the cursor with no other thread. */
evtok_status evt_piece_next(evt_context *ctx, evt_cursor *cursor, evt_piece *piece, bool *found);

void evt_cursor_close(evt_cursor *cursor);

#endif
