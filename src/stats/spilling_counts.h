/* Exact counts of more distinct values than memory holds, with their entities.
 *
 * Workers only log what they see, in parts by a hash of the value, and the logs spill. Each part is
 * counted by itself at the end. A value belongs to a numbered field, and is counted within that. */
#ifndef EVT_STATS_SPILLING_COUNTS_H
#define EVT_STATS_SPILLING_COUNTS_H

#include "stats/entity_counter.h"
#include "store/scratch.h"

typedef struct evt_spilling_counts evt_spilling_counts;

typedef struct {
    size_t n_workers;
    size_t floor;
    size_t memory; /* Bytes for the logs, and later as many for counting. */
    evt_scratch *scratch;
    const evtok_options *options;
} evt_spilling_setting;

/* It takes next to no memory until something is added. */
evtok_status evt_spilling_counts_new(evt_context *ctx, evt_spilling_counts **out,
                                     const evt_spilling_setting *setting);
void evt_spilling_counts_free(evt_spilling_counts *counts);

/* One cell. Workers may add at the same time. */
evtok_status evt_spilling_counts_add(evt_context *ctx, evt_spilling_counts *counts, size_t worker,
                                     uint32_t field, evt_str value, evt_fingerprint entity);

/* Several cells of one value, whose entities are an item of `sets`. Not while workers run. */
evtok_status evt_spilling_counts_add_counted(evt_context *ctx, evt_spilling_counts *counts,
                                             uint32_t field, evt_str value, int64_t cells,
                                             const evt_entity_sets *sets, size_t item);

/* Several cells of one value, for a worker that has counted their entities itself. No other
 * addition of the value may have any of those entities. Workers may add at the same time. */
evtok_status evt_spilling_counts_add_apart(evt_context *ctx, evt_spilling_counts *counts,
                                           size_t worker, uint32_t field, evt_value_count count);

bool evt_spilling_counts_are_empty(const evt_spilling_counts *counts);

/* Visit each distinct value once, in no fixed order, but never from two threads at a time. Its text
 * lasts for the call. Nothing may be added afterwards. */
typedef evtok_status (*evt_count_visitor)(evt_context *ctx, void *state, uint32_t field,
                                          evt_value_count count);
evtok_status evt_spilling_counts_visit(evt_context *ctx, evt_spilling_counts *counts,
                                       evt_count_visitor visit, void *state);

/* Between processes, which number the fields alike. Saving takes the place of visiting. */
evtok_status evt_spilling_counts_save(evt_context *ctx, evt_serializer *out,
                                      evt_spilling_counts *counts);
evtok_status evt_spilling_counts_add_saved(evt_context *ctx, evt_spilling_counts *counts,
                                           evt_deserializer *in);

#endif
