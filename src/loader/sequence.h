/* An epoch as one sequence of units, whatever the ranks: which shuffle block each comes from.
 *
 * A mix has a part for each dataset, and any other sampler is its own one part. A part goes through
 * its own epochs at its own pace, so an epoch of a mix may hold some of one of them, or several. */
#ifndef EVT_LOADER_SEQUENCE_H
#define EVT_LOADER_SEQUENCE_H

#include "loader/census.h"

/* A part's shuffle blocks, in order. Units are counted from the start of the part's first epoch
 * that this epoch has any of. */
typedef struct {
    const evtok_sampler *sampler;
    size_t first, count; /* The units that this epoch has. */

    /* The current block. */
    evt_epoch epoch;
    int64_t epoch_number;
    size_t place, first_unit, end_unit;
} evt_part_walk;

typedef struct {
    size_t n_units, n_batches;
    size_t n_parts;
    evt_part_walk *parts;
    uint64_t key;
} evt_sequence;

/* After the census of each part. It must be freed after a failure too. */
evtok_status evt_sequence_make(evt_context *ctx, evt_sequence *out, const evtok_sampler *sampler,
                               int64_t epoch);
void evt_sequence_free(evt_sequence *sequence);

typedef struct {
    size_t part, unit;
} evt_part_unit;

/* Within a part, the units rise with `index`. */
evt_part_unit evt_sequence_at(const evt_sequence *sequence, size_t index);

/* Go on to the block that has a unit, which is in none before the current one. */
evtok_status evt_part_walk_to(evt_context *ctx, evt_part_walk *walk, size_t unit);

#endif
