/* An append's rewrite: merging the new rows into the stored shards. */
#ifndef EVT_PIPELINE_UPDATE_ADDING_H
#define EVT_PIPELINE_UPDATE_ADDING_H

#include "pipeline/update/rewriter.h"

/* Give the rewrite the new rows that `result` lists, and a job for each shard that may get some.
 * With `may_divide`, one that has outgrown what a build would write becomes several. */
evtok_status evt_plan_adding(evt_context *ctx, evt_rewrite *rewrite,
                             const evt_encode_result *result, const char *folder, bool may_divide);

/* Run one job. */
evtok_status evt_add_to_shard(evt_context *ctx, evt_rewriter *rewriter);

#endif
