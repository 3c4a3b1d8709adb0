/* Planning a shuffle block. Its histories are cut into items: an item is one sample, or the crops
 * of one history, which stay together. The items are shuffled and put into units: single items,
 * packed rows or buckets. A plan depends on no other block, on no rank, and on no token's value. */
#ifndef EVT_LOADER_PLAN_H
#define EVT_LOADER_PLAN_H

#include "loader/order.h"

typedef struct {
    size_t first, count; /* Its samples. */
    size_t rows, length; /* For a bucket: its shape. */
} evt_unit;

/* Zeroed at first. */
typedef struct {
    EVT_BUFFER_OF(evt_planned) samples;
    EVT_BUFFER_OF(evt_unit) units;
    int64_t empty; /* Histories, or labels, that have no sample. */
} evt_plan;

/* The number of units that a block has in every epoch. */
typedef struct {
    size_t units;
    bool from_bounds; /* It was counted from bounds.h, and not by planning. */
} evt_quota;

/* Find a quota by planning. The block's rows need only their outlines. */
evtok_status evt_plan_trials(evt_context *ctx, evt_quota *out, const evt_shuffle_block *block);

/* With a NULL quota, the plan has as many units as it needs. */
evtok_status evt_plan_make(evt_context *ctx, evt_plan *out, const evt_shuffle_block *block,
                           const evt_quota *quota);
void evt_plan_free(evt_plan *plan);

static inline size_t evt_plan_units(const evt_plan *plan) {
    return EVT_N_ITEMS(plan->units);
}

/* The shape of the bucket for a sample of that size. */
evt_unit evt_bucket_for(const evtok_sampler *sampler, size_t size);

#endif
