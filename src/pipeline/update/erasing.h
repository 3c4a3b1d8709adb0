/* An erasure's rewrite: taking entities out of the stored shards. */
#ifndef EVT_PIPELINE_UPDATE_ERASING_H
#define EVT_PIPELINE_UPDATE_ERASING_H

#include "pipeline/update/rewriter.h"

/* For a dataset without views, once the rewrite has its ids: give it their hashes, and a job for
 * each shard that may hold one. */
evtok_status evt_plan_erasing(evt_context *ctx, evt_rewrite *rewrite);

/* Run one job, of that plan or of one by codes. */
evtok_status evt_erase_from_shard(evt_context *ctx, evt_rewriter *rewriter);

#endif
