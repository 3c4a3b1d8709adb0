/* Telling an append's new inputs from those that the dataset has. */
#ifndef EVT_PIPELINE_UPDATE_NEW_INPUTS_H
#define EVT_PIPELINE_UPDATE_NEW_INPUTS_H

#include "pipeline/update/update.h"

/* Before the read: take the known files of events out of the inputs, and put those of the profile
 * first, in the order in which they were added. Only new inputs keep their digests. */
evtok_status evt_choose_new_files(evt_context *ctx, evt_update *update, evt_inputs *inputs);

/* After it, the same for tables in memory, which are known only once they have been read. Either
 * sets the inputs' `all_known` once that is sure. */
evtok_status evt_check_new_tables(evt_context *ctx, evt_update *update, evt_inputs *inputs);

/* Once the new inputs follow the stored ones in `provenance`: note which of the stored profiles
 * they have taken the place of. */
void evt_mark_superseded(evt_provenance *provenance, const evt_update *update);

#endif
