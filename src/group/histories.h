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

/* Another processor, which takes over the work that grouping does for every row. What is decided
 * for each entity stays here, so the rules exist once. Neither function is called for no rows. */
typedef struct evt_offload {
    size_t most_rows; /* That it should be given at once, unless one partition has more. */
    /* As evt_sort_rows(). It keeps the rows until the next call. */
    evtok_status (*sort)(evt_context *ctx, struct evt_offload *offload, evt_sorter *sorter,
                         const evt_slice *slices, size_t n_slices);
    /* Move the cells that are no texts to the histories' `places`. It may keep to itself the fields
     * that nothing else will read, which are then unset in the blocks. */
    evtok_status (*move)(evt_context *ctx, struct evt_offload *offload,
                         const evt_histories *histories);
} evt_offload;

/* Replace the histories by those in the slices, which are within `range` and must outlive them.
 * Rows that the rules leave out are counted in `row_counter`. */
evtok_status evt_group_slices(evt_context *ctx, evt_histories *histories, const evt_slice *slices,
                              size_t n_slices, evt_range range, const evt_history_rules *rules,
                              evt_row_counter *row_counter);

/* Leaves it empty and usable. */
void evt_histories_free(evt_histories *histories);

#endif
