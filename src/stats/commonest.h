/* Choosing a vocabulary: the commonest of the values that enough cells and entities have. */
#ifndef EVT_STATS_COMMONEST_H
#define EVT_STATS_COMMONEST_H

#include "base/arena.h"
#include "stats/entity_counter.h"

/* Set the first three, and zero the rest. It never holds more than twice `most` values. */
typedef struct {
    int64_t min_cells;
    size_t min_entities;
    size_t most;

    EVT_BUFFER_OF(evt_value_count) values;
    int64_t too_few_entities;          /* How many values had the cells, but not the entities. */
    size_t n_eligible, eligible_bytes; /* Of those that had both. */
    bool dropped; /* They would not fit the cap, and are only counted. Finishing then fails. */
    evt_arena texts;
    bool is_full; /* The first `most` values are then in order, and a new one must beat the last. */
} evt_commonest;

/* Offer each value once, in any order. One with no cell is passed over. */
evtok_status evt_commonest_offer(evt_context *ctx, evt_commonest *commonest, evt_value_count count);

/* Leave only the chosen ones in `values`, in no fixed order. Ties go by their bytes. */
evtok_status evt_commonest_finish(evt_context *ctx, evt_commonest *commonest);

void evt_commonest_free(evt_commonest *commonest);

#endif
