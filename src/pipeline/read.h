/* The read: each part of each file is read once, into blocks that go to the chunk store. */
#ifndef EVT_PIPELINE_READ_H
#define EVT_PIPELINE_READ_H

#include "pipeline/fit.h"
#include "pipeline/part_queue.h"

/* Read a share of the parts, or with NULL all. `fitter` may be NULL; otherwise it observes the rows
 * on their way. */
evtok_status evt_read(evt_context *ctx, evt_partitions *partitions, evt_inputs *inputs,
                      evt_fitter *fitter, const evt_parts *share);

#endif
