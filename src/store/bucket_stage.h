/* evt_stage for a URI. A folder there counts as whole while it has a manifest.json, so the switch
 * removes that file first and brings the new one last. A failure before the switch leaves the old
 * folder; one during it leaves no manifest, and a journal from which the next build tidies up.
 *
 * Nothing can be locked. Of two builds into one place the later one goes on, and the earlier one
 * fails at its commit. For src/store alone. */
#ifndef EVT_STORE_BUCKET_STAGE_H
#define EVT_STORE_BUCKET_STAGE_H

#include "store/stage.h"

typedef struct evt_bucket_stage evt_bucket_stage;

/* Whether a path below the output is one of the stage's own. */
bool evt_is_staging(const char *name);

/* The caller frees *out, also after a failure. */
evtok_status evt_bucket_stage_begin(evt_context *ctx, evt_bucket_stage **out, const char *uri,
                                    evt_replace_check check);
const char *evt_bucket_stage_folder(const evt_bucket_stage *stage);
evtok_status evt_bucket_stage_work_folder(evt_context *ctx, const char **out,
                                          evt_bucket_stage *stage);
evtok_status evt_bucket_stage_commit(evt_context *ctx, evt_bucket_stage *stage);
void evt_bucket_stage_free(evt_bucket_stage *stage);

#endif
