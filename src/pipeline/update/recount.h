/* The counts and lengths of a dataset's splits after an update, from those before it. */
#ifndef EVT_PIPELINE_UPDATE_RECOUNT_H
#define EVT_PIPELINE_UPDATE_RECOUNT_H

#include "pipeline/result.h"
#include "pipeline/update/rewrite.h"

/* `manifest` is a copy of the stored one, with splits and views of its own. `replaced` says of each
 * stored shard whether it goes. `new_runs` is the result whose shards come as they are, or NULL. */
evtok_status evt_recount(evt_context *ctx, evt_manifest *manifest, evt_rewrite *rewrite,
                         const bool *replaced, const evt_encode_result *new_runs);

#endif
