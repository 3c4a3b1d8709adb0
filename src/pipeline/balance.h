/* Cutting the partitions into shards with about as many tokens each.
 *
 * Tokens are not known until histories are encoded, so the read estimates them. The estimate
 * follows from the rows alone, and is the same whoever read them. */
#ifndef EVT_PIPELINE_BALANCE_H
#define EVT_PIPELINE_BALANCE_H

#include "chunk/ranges.h"
#include "pipeline/inputs.h"

/* The estimate for each partition. Every row counts for at least 1. Zeroed means all 0. */
typedef struct {
    uint64_t *of;
} evt_weights;

evtok_status evt_weights_add_block(evt_context *ctx, evt_weights *weights,
                                   const evt_layouts *layouts, const evt_block *block);

/* Add `part` to `total`, and leave it zeroed. */
void evt_weights_move(evt_weights *total, evt_weights *part);
uint64_t evt_weights_sum(const evt_weights *weights, evt_range range);
void evt_weights_free(evt_weights *weights);

evtok_status evt_weights_save(evt_context *ctx, evt_serializer *out, const evt_weights *weights);
evtok_status evt_weights_add_saved(evt_context *ctx, evt_weights *weights, evt_deserializer *in);

/* Fill empty `shards` with `count` of them. The last may have no rows. Giants' weights are lowered
 * on the way. */
evtok_status evt_balance(evt_context *ctx, evt_shards *shards, evt_weights *weights,
                         const evt_inputs *inputs, size_t count);

#endif
