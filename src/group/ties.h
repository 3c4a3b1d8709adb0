/* Ordering the rows that share an entity and a time: by their `seq`, and as their scheme wants. */
#ifndef EVT_GROUP_TIES_H
#define EVT_GROUP_TIES_H

#include "group/history.h"
#include "group/sort.h"

/* The sorter has just sorted these slices. */
evtok_status evt_order_ties(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                            size_t n_slices, const evt_layouts *layouts);

/* One worker's use of the rules' `tie_order`. Zeroed at first. */
typedef struct {
    const evt_tie_order *order;
    void *state;
} evt_tie_sorter;

/* Sort the ties among one entity's rows, which are in the order of their times. */
evtok_status evt_sort_ties(evt_context *ctx, evt_tie_sorter *sorter, const evt_history_rules *rules,
                           evt_row *rows, size_t count);

void evt_tie_sorter_free(evt_tie_sorter *sorter);

#endif
