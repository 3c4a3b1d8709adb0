/* Going through the rows of a lookup's table, or of the table of splits. */
#ifndef EVT_READ_SHAPE_TABLE_ROWS_H
#define EVT_READ_SHAPE_TABLE_ROWS_H

#include "read/cells/piece.h"

/* Some rows that passed the table's `where`. Those without a key can match nothing, and are left
 * out. */
typedef struct {
    const evt_lookup *lookup;
    evt_piece piece;
    evt_selection kept;
    evt_str keys[EVT_VECTOR];
    evt_vector cells;
} evt_table_rows;

typedef evtok_status (*evt_table_visitor)(evt_context *ctx, void *state, evt_table_rows *rows);

/* The file has been examined. */
evtok_status evt_visit_table(evt_context *ctx, const evt_lookup *lookup, const evt_file *file,
                             evt_table_visitor visit, void *state);

/* Make `cells` the texts of one of the columns that are taken. */
evtok_status evt_table_rows_take(evt_context *ctx, evt_table_rows *rows, size_t take);

/* Fail with "PLACE, column 'NAME': 'TEXT' FAULT" for one of those cells. */
evtok_status evt_table_rows_refuse(evt_context *ctx, const evt_table_rows *rows, size_t i,
                                   size_t take, const char *fault);

#endif
