/* A partition that is too large for one worker to group. Workers read its rows in parts instead,
 * at the same time and in no particular order. */
#ifndef EVT_CHUNK_LARGE_PARTITION_H
#define EVT_CHUNK_LARGE_PARTITION_H

#include "chunk/store.h"

typedef struct {
    evt_chunk_store *store;
    const evt_block_shape *shapes; /* One for each source. */
    evt_scratch *scratch;
    evt_range range;
    EVT_BUFFER_OF(evt_series) parts;
    evt_buffer left_out; /* The origins of the rows that no visit sees, rising. */
} evt_large_partition;

/* List its parts, which is due again after the store has spilled. */
evtok_status evt_divide_partition(evt_context *ctx, evt_large_partition *partition);

/* The block borrows its texts, and is valid during the call. */
typedef evtok_status (*evt_block_visitor)(evt_context *ctx, void *state, const evt_block *block);

/* Visit a part's rows, in the same order each time. */
evtok_status evt_visit_part(evt_context *ctx, const evt_large_partition *partition, size_t part,
                            evt_block_visitor visit, void *state);

#endif
