/* Records on their way from the tasks that read them to those that group them. Each reading task
 * has dictionaries of its own. Every later process adds these up in the same order, and so they all
 * agree on the codes. */
#ifndef EVT_PIPELINE_CLUSTER_SHUFFLE_H
#define EVT_PIPELINE_CLUSTER_SHUFFLE_H

#include "pipeline/cluster/round.h"

/* After scattering: write the dictionaries and the ledger as notes, and the records by lane. */
evtok_status evt_shuffle_write(evt_context *ctx, evt_build *build, evt_round *round,
                               uint64_t receipt);

/* After surveying: give the build the dictionaries, the ledger and the shards of the whole read. */
evtok_status evt_shuffle_add_up(evt_context *ctx, evt_build *build, const evt_round *round);

/* After that: give it a pile of the records in these lanes, and its ranges. */
evtok_status evt_shuffle_load(evt_context *ctx, evt_build *build, const evt_round *round,
                              evt_range lanes);

#endif
