/* Loading a history that is far longer than `max_events`, and perhaps than the memory cap. */
#ifndef EVT_GROUP_TRIM_H
#define EVT_GROUP_TRIM_H

#include "chunk/ranges.h"
#include "group/grouper_state.h"

/* Fill the grouper's slices with the rows of a range. They are loaded a little at a time, and what
 * `max_events` will drop anyway is dropped and counted on the way. */
evtok_status evt_load_trimmed(evt_context *ctx, evt_grouper *grouper, const evt_shard_range *whole);

#endif
