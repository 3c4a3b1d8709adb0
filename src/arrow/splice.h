/* Making a row out of the events of others. Those may have further columns, after the row's own. */
#ifndef EVT_ARROW_SPLICE_H
#define EVT_ARROW_SPLICE_H

#include "arrow/rows.h"

/* One of some rows that are laid out. NULL `rows` mean none. */
typedef struct {
    const evt_rows *rows;
    size_t row;
} evt_row_at;

/* Entry `index` of the row's list of offsets, whose type is either integer. */
size_t evt_offset_at(evt_row_at at, size_t column, size_t index);

/* Add the events from `first` up to `end` to the row that is open. */
evtok_status evt_splice_events(evt_context *ctx, evt_rows *rows, evt_row_at from, size_t first,
                               size_t end);

/* Close that row, with what belongs to no event of `from`, such as its id and its profile. */
evtok_status evt_splice_end(evt_context *ctx, evt_rows *rows, evt_row_at from);

/* The same for a row whose lists are all complete. */
evtok_status evt_splice_close(evt_context *ctx, evt_rows *rows, evt_row_at from);

/* Whether the two have the same bytes in every column of the first. */
bool evt_rows_are_equal(evt_row_at a, evt_row_at b);

#endif
