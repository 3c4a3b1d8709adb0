/* Running the jobs of a rewrite, here or in the tasks of a cluster. */
#ifndef EVT_PIPELINE_UPDATE_JOBS_H
#define EVT_PIPELINE_UPDATE_JOBS_H

#include "pipeline/update/rewrite.h"

/* Run the jobs from `first` up to `end`, on as many threads as the cap allows. */
evtok_status evt_run_jobs(evt_context *ctx, evt_rewrite *rewrite, size_t first, size_t end,
                          const char *folder, const evtok_options *options);

/* What the driver has planned, for a rewrite that a task has begun. Taking it makes that ready. */
void evt_jobs_save(evt_serializer *out, const evt_rewrite *rewrite);
evtok_status evt_jobs_take(evt_context *ctx, evt_rewrite *rewrite, evt_deserializer *in);

/* What a task's jobs have found, for the driver. */
void evt_outcomes_save(evt_serializer *out, const evt_rewrite *rewrite, size_t first, size_t end);
evtok_status evt_outcomes_add_saved(evt_context *ctx, evt_rewrite *rewrite, evt_deserializer *in);

#endif
