/* Dividing the lanes into shards, and each shard into ranges: the units of fitting and encoding,
 * and the row groups of the output. The division follows from the data alone. */
#ifndef EVT_GROUP_RANGES_H
#define EVT_GROUP_RANGES_H

#include "group/run.h"

/* Bytes of records in a range, unless one lane has more. */
#define EVT_RANGE_SIZE (8 * EVT_MIB)

/* For the long layout, whose rows take many times as much. */
#define EVT_LONG_RANGE_SIZE EVT_MIB

typedef struct {
    evt_range range;
    uint32_t shard;
    uint32_t position; /* Among the ranges of its shard. */
    bool last;
} evt_shard_range;

static inline uint32_t evt_shard_of(uint64_t hash, size_t n_shards) {
    return (uint32_t)(evt_lane_of(hash) * n_shards >> EVT_LANE_BITS);
}

/* With `shard` one past the last, EVT_LANES. */
static inline uint32_t evt_first_lane(size_t shard, size_t n_shards) {
    return (uint32_t)((shard * EVT_LANES + n_shards - 1) / n_shards);
}

/* The number of shards for that many rows, where the spec names none. */
size_t evt_default_shards(int64_t rows);

/* Append an evt_shard_range for each range, in order. None is empty. */
evtok_status evt_plan_ranges(evt_context *ctx, evt_buffer *ranges, const uint64_t *lane_sizes,
                             size_t n_shards, size_t range_size);

#endif
