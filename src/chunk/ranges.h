/* Dividing the partitions into shards, and each shard into ranges. A range is one task of grouping,
 * and one row group in each split. The division follows from the data alone. */
#ifndef EVT_CHUNK_RANGES_H
#define EVT_CHUNK_RANGES_H

#include "base/buffer.h"
#include "chunk/partition.h"

/* Bytes of rows in a range, unless one partition has more. */
#define EVT_RANGE_SIZE (8 * EVT_MIB)

/* For the long layout, whose rows take many times as much. */
#define EVT_LONG_RANGE_SIZE EVT_MIB

typedef struct {
    evt_range partitions;
    uint64_t size;
    size_t index; /* Among all ranges. */
    uint32_t shard;
    uint32_t position; /* Among the ranges of its shard. */
    bool last;
} evt_shard_range;

/* Consecutive shards. Each has the partitions from its start up to the next one's. */
typedef struct {
    size_t first;                   /* The number of the first. */
    EVT_BUFFER_OF(uint32_t) starts; /* And last, where the last one ends. */
} evt_shards;

static inline size_t evt_shards_count(const evt_shards *shards) {
    return EVT_N_ITEMS(shards->starts) - 1;
}

/* The partitions of those from `first` up to `end`, which count from 0. */
static inline evt_range evt_shards_range(const evt_shards *shards, size_t first, size_t end) {
    return (evt_range){shards->starts.data[first], shards->starts.data[end]};
}

/* Fill empty `shards` with `count` equal shares of the hashes; and the one that a hash is in. */
evtok_status evt_shards_by_hash(evt_context *ctx, evt_shards *shards, size_t count);
static inline uint32_t evt_shard_of(uint64_t hash, size_t n_shards) {
    return (uint32_t)(evt_partition_of(hash) * n_shards >> EVT_PARTITION_BITS);
}

/* The number of shards for that many rows, where the spec names none. */
size_t evt_default_shards(int64_t rows);

/* Append an evt_shard_range for each range, in order. None is empty. With NULL for the sizes, all
 * partitions are one range. */
evtok_status evt_plan_ranges(evt_context *ctx, evt_buffer *ranges, const uint64_t *partition_sizes,
                             const evt_shards *shards, size_t range_size);

#endif
