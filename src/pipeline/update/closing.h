/* The end of an append or an erasure: the new manifest, and the files that stay. */
#ifndef EVT_PIPELINE_UPDATE_CLOSING_H
#define EVT_PIPELINE_UPDATE_CLOSING_H

#include "pipeline/update/update.h"

/* After the rewrite: write the summary, and unless nothing has changed, complete the stage's
 * folder. `result` is an append's, and else NULL. */
evtok_status evt_close_update(evt_context *ctx, evt_update *update, evt_encode_result *result,
                              evt_stage *stage);

#endif
