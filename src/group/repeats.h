/* Leaving out the repeats of sources with `unique`: among an entity's rows that share a key, all
 * but the one with the lowest origin. */
#ifndef EVT_GROUP_REPEATS_H
#define EVT_GROUP_REPEATS_H

#include "chunk/store.h"
#include "group/sort.h"
#include "read/convert/row_counter.h"

/* Take them out of the order of a sorter that has just sorted these slices, and count them
 * unless they are `counted` already. */
evtok_status evt_drop_repeats(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                              size_t n_slices, evt_row_counter *row_counter, bool counted);

/* For a range that is too large to sort at once: count its repeats, and replace the contents of
 * `origins` by theirs, rising. Only those are held for long, at eight bytes each. */
evtok_status evt_list_repeats(evt_context *ctx, evt_buffer *origins, const evt_chunk_store *store,
                              evt_range range, uint64_t size, evt_row_counter *row_counter);

#endif
