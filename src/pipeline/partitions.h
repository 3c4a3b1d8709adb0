/* A build's rows between reading and grouping, and how they are divided into tasks. */
#ifndef EVT_PIPELINE_PARTITIONS_H
#define EVT_PIPELINE_PARTITIONS_H

#include "chunk/ranges.h"
#include "chunk/store.h"
#include "pipeline/balance.h"
#include "pipeline/inputs.h"

/* Zeroed means empty. */
typedef struct {
    evt_scratch *scratch; /* NULL in serving, which has no memory cap. */
    evt_chunk_store *store;
    evt_weights weights; /* Of what was read in this process. */
    size_t n_shards;
    evt_shards shards; /* All of them, or those that a task of a cluster was given. */
    EVT_BUFFER_OF(evt_shard_range) ranges;
} evt_partitions;

/* Make the store, for that many workers to add to. */
evtok_status evt_partitions_begin(evt_context *ctx, evt_partitions *partitions,
                                  const evt_inputs *inputs, size_t n_workers);

/* The spec's number, or else one that suits the rows that were kept. */
size_t evt_count_shards(const evt_inputs *inputs);

/* Fill empty `shards` with those of the dataset, from the weights of the whole read. */
evtok_status evt_plan_shards(evt_context *ctx, evt_shards *shards, evt_weights *weights,
                             const evt_inputs *inputs);

/* After the last block: seal the store, plan the shards unless there are some, and divide them into
 * ranges. */
evtok_status evt_partitions_end(evt_context *ctx, evt_partitions *partitions,
                                const evt_inputs *inputs);

static inline size_t evt_count_ranges(const evt_partitions *partitions) {
    return EVT_N_ITEMS(partitions->ranges);
}

/* Let go of the rows, but not of the scratch space, which statistics may still use. */
void evt_partitions_clear(evt_partitions *partitions);

#endif
