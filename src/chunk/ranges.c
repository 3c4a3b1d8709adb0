#include "chunk/ranges.h"

/* Small data gets enough shards to feed several loader workers; large data gets larger shards. */
#define SMALL_SHARD_ROWS ((size_t)1 << 18)
#define LARGE_SHARD_ROWS ((size_t)1 << 22)
#define SMALL_SHARDS 64

static size_t divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

size_t evt_default_shards(int64_t rows) {
    size_t small = evt_min(divide_up((size_t)rows, SMALL_SHARD_ROWS), SMALL_SHARDS);
    size_t large = evt_min(divide_up((size_t)rows, LARGE_SHARD_ROWS), EVT_PARTITIONS);
    return evt_max(evt_max(small, large), 1);
}

evtok_status evt_shards_by_hash(evt_context *ctx, evt_shards *shards, size_t count) {
    uint32_t *starts = EVT_EXTEND(ctx, shards->starts, count + 1);
    if (!starts) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i <= count; i++)
        starts[i] = (uint32_t)divide_up(i * EVT_PARTITIONS, count);
    return EVTOK_OK;
}

static evtok_status add_range(evt_context *ctx, evt_buffer *ranges, evt_shard_range range) {
    range.index = ranges->size / sizeof range;
    return evt_buffer_append(ctx, ranges, &range, sizeof range);
}

static evtok_status plan_shard(evt_context *ctx, evt_buffer *ranges, const uint64_t *sizes,
                               uint32_t shard, evt_range whole, size_t range_size) {
    uint64_t total = 0;
    for (uint32_t partition = whole.first; partition < whole.end; partition++)
        total += sizes[partition];
    if (total == 0) return EVTOK_OK;

    /* Equal ranges, so that no row group is a small remainder. */
    size_t target = divide_up(total, divide_up(total, range_size));
    evt_shard_range next = {.shard = shard};
    for (uint32_t partition = whole.first; partition < whole.end; partition++) {
        if (sizes[partition] == 0) continue;
        /* A partition with a giant history starts a range, to need as little memory as it can. */
        bool full = next.size >= target || sizes[partition] > range_size / 2;
        if (full && next.size > 0) {
            EVT_TRY(add_range(ctx, ranges, next));
            next.position++;
            next.size = 0;
        }
        if (next.size == 0) next.partitions.first = partition;
        next.partitions.end = partition + 1;
        next.size += sizes[partition];
    }
    next.last = true;
    return add_range(ctx, ranges, next);
}

evtok_status evt_plan_ranges(evt_context *ctx, evt_buffer *ranges, const uint64_t *partition_sizes,
                             const evt_shards *shards, size_t range_size) {
    if (!partition_sizes)
        return add_range(ctx, ranges, (evt_shard_range){EVT_ALL_PARTITIONS, .last = true});
    for (size_t i = 0; i < evt_shards_count(shards); i++) {
        EVT_TRY(plan_shard(ctx, ranges, partition_sizes, (uint32_t)(shards->first + i),
                           evt_shards_range(shards, i, i + 1), range_size));
    }
    return EVTOK_OK;
}
