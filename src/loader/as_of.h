/* The moment that samples are as of: the options that set it, and what a sample may know then. */
#ifndef EVT_LOADER_AS_OF_H
#define EVT_LOADER_AS_OF_H

#include "loader/sampler.h"

/* Whether samples are asked for at times of the caller's choice. */
static inline bool evt_is_as_of(const evtok_batching *batching) {
    return batching->labels || batching->at || batching->at_table;
}

/* The table that lists the histories which are asked for, or NULL. */
static inline struct ArrowArrayStream *evt_table_of(const evtok_batching *batching) {
    if (batching->labels) return batching->labels;
    return batching->at_table ? batching->at_table : batching->entities;
}

/* Check the options about time, and add them to the sampler and to its rules for windows. Its split
 * and its targets are settled. */
evtok_status evt_settle_times(evt_context *ctx, evtok_sampler *sampler,
                              const evtok_batching *batching);

/* The rules for a sample that is asked for at `time`. */
evt_window_rules evt_rules_as_of(evt_window_rules rules, evt_moment time);

/* Add those of these options that are set to a sampler's checksum. With none it stays as it is,
 * since states that were saved before they existed hold it. */
uint64_t evt_hash_as_of(const evtok_sampler *sampler, uint64_t hash);

#endif
