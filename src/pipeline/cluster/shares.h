/* Sharing the sources' files among the reading tasks. */
#ifndef EVT_PIPELINE_CLUSTER_SHARES_H
#define EVT_PIPELINE_CLUSTER_SHARES_H

#include "pipeline/cluster/dispatch.h"

/* Zeroed at first. */
typedef struct {
    evt_parts parts;
    EVT_BUFFER_OF(size_t)
    ends;          /* For each task, where its parts end. There is at least one task. */
    uint64_t size; /* Of all files. */
    evt_arena arena;
} evt_shares;

/* In the driver. This takes a round of surveys if a text file is larger than a task's share. */
evtok_status evt_shares_make(evt_context *ctx, evt_shares *shares, evt_dispatch *dispatch);
void evt_shares_free(evt_shares *shares);

/* One task's parts, with what inspection has settled of their files. */
void evt_share_save(evt_serializer *out, const evt_shares *shares, size_t task);

/* In that task: give the inputs those files, and zeroed `share` those parts. */
evtok_status evt_share_take(evt_context *ctx, evt_shares *share, evt_inputs *inputs,
                            evt_deserializer *in);

/* A task of the round of surveys. */
evtok_status evt_run_survey(evt_context *ctx, evt_serializer *notes, evt_inputs *inputs,
                            evt_deserializer *assignment);

#endif
