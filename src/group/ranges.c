#include "group/ranges.h"

/* Small data gets enough shards to feed several loader workers; large data gets larger shards. */
#define SMALL_SHARD_ROWS ((size_t)1 << 18)
#define LARGE_SHARD_ROWS ((size_t)1 << 22)
#define SMALL_SHARDS 64

static size_t divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

size_t evt_default_shards(int64_t rows) {
    size_t small = evt_min(divide_up((size_t)rows, SMALL_SHARD_ROWS), SMALL_SHARDS);
    size_t large = evt_min(divide_up((size_t)rows, LARGE_SHARD_ROWS), EVT_LANES);
    return evt_max(evt_max(small, large), 1);
}

static evtok_status plan_shard(evt_context *ctx, evt_buffer *ranges, const uint64_t *lane_sizes,
                               uint32_t shard, evt_range whole, size_t range_size) {
    for (uint32_t lane = whole.first; lane < whole.end; lane++)
        whole.size += lane_sizes[lane];
    if (whole.size == 0) return EVTOK_OK;

    /* Equal ranges, so that no row group is a small remainder. */
    size_t target = divide_up(whole.size, divide_up(whole.size, range_size));
    evt_shard_range next = {{whole.first, whole.first, 0}, shard, 0, false};
    for (uint32_t lane = whole.first; lane < whole.end; lane++) {
        if (lane_sizes[lane] == 0) continue;
        /* A lane with a giant history in it stands alone, to need as little memory as it can. */
        bool full = next.range.size >= target || lane_sizes[lane] > range_size / 2;
        if (full && next.range.size > 0) {
            EVT_TRY(evt_buffer_append(ctx, ranges, &next, sizeof next));
            next.position++;
            next.range.size = 0;
        }
        if (next.range.size == 0) next.range.first = lane;
        next.range.end = lane + 1;
        next.range.size += lane_sizes[lane];
    }
    next.last = true;
    return evt_buffer_append(ctx, ranges, &next, sizeof next);
}

evtok_status evt_plan_ranges(evt_context *ctx, evt_buffer *ranges, const uint64_t *lane_sizes,
                             size_t n_shards, size_t range_size) {
    for (uint32_t shard = 0; shard < n_shards; shard++) {
        evt_range whole = {evt_first_lane(shard, n_shards), evt_first_lane(shard + 1, n_shards), 0};
        EVT_TRY(plan_shard(ctx, ranges, lane_sizes, shard, whole, range_size));
    }
    return EVTOK_OK;
}
