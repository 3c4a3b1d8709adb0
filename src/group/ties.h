/* Putting the rows that share an entity, a time and a source in the order of their `seq`. */
#ifndef EVT_GROUP_TIES_H
#define EVT_GROUP_TIES_H

#include "group/sort.h"
#include "read/plan/layout.h"

/* The sorter has just sorted these slices. */
evtok_status evt_order_ties(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                            size_t n_slices, const evt_layouts *layouts);

#endif
