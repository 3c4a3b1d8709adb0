/* Turning slices of chunks into histories. Each cell is moved once, straight to its place. */
#ifndef EVT_GROUP_HISTORIES_H
#define EVT_GROUP_HISTORIES_H

#include "group/ties.h"

/* Zeroed at first. It keeps its memory from one grouping to the next. */
typedef struct {
    const evt_history *list; /* By split, and then by entity. */
    size_t count;
    evt_block *blocks; /* One for each source, with just the histories' rows. */
    size_t n_blocks;
    size_t n_rows; /* That were grouped, with those that were left out. */

    evt_sorter sorter;
    evt_tie_sorter ties;
    evt_buffer entities, rows, histories;
    EVT_BUFFER_OF(uint32_t) places;
} evt_histories;

/* Replace the histories by those in the slices, which are within `range` and must outlive them.
 * Rows that the rules leave out are counted in `row_counter`. */
evtok_status evt_group_slices(evt_context *ctx, evt_histories *histories, const evt_slice *slices,
                              size_t n_slices, evt_range range, const evt_history_rules *rules,
                              evt_row_counter *row_counter);

/* Leaves it empty and usable. */
void evt_histories_free(evt_histories *histories);

#endif
