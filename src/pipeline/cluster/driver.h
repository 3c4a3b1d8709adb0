/* A build whose steps a cluster runs. The driver holds the stage, starts each round and commits. */
#ifndef EVT_PIPELINE_CLUSTER_DRIVER_H
#define EVT_PIPELINE_CLUSTER_DRIVER_H

#include "pipeline/build.h"

/* `wished` are the caller's options without their defaults, which are the workers' to choose. */
evtok_status evt_build_on_cluster(evt_context *ctx, const evtok_spec *spec, const char *path,
                                  const evtok_options *wished);

#endif
