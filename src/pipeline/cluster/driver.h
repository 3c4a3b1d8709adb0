/* The executor that has a cluster run each step of the plan as a round of tasks. */
#ifndef EVT_PIPELINE_CLUSTER_DRIVER_H
#define EVT_PIPELINE_CLUSTER_DRIVER_H

#include "pipeline/plan.h"

/* `requested` are the caller's options without their defaults, which are the workers' to choose.
 * `update` is NULL for a build. */
evtok_status evt_build_on_cluster(evt_context *ctx, const evtok_spec *spec, const char *path,
                                  evt_update *update, const evtok_options *requested);

#endif
