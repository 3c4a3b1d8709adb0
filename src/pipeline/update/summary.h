/* What an append or an erasure has done, for people or as JSON. */
#ifndef EVT_PIPELINE_UPDATE_SUMMARY_H
#define EVT_PIPELINE_UPDATE_SUMMARY_H

#include "pipeline/update/update.h"

/* Set the update's summary. `manifest` is the new one, of whose shards `n_kept` were not written.
 */
evtok_status evt_summarize_update(evt_context *ctx, evt_update *update,
                                  const evt_manifest *manifest, size_t n_kept);

#endif
