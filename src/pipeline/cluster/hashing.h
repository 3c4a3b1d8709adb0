/* Sharing the hashing of large files among a cluster's tasks. */
#ifndef EVT_PIPELINE_CLUSTER_HASHING_H
#define EVT_PIPELINE_CLUSTER_HASHING_H

#include "pipeline/cluster/dispatch.h"

/* In the driver: give each of the inputs' spans its hash. This takes a round if they are many. */
evtok_status evt_hash_on_cluster(evt_context *ctx, evt_dispatch *dispatch);

/* A task of that round. */
evtok_status evt_run_hasher(evt_context *ctx, evt_serializer *notes, evt_inputs *inputs,
                            evt_arena *arena, evt_deserializer *assignment);

#endif
