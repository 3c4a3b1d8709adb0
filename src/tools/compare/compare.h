/* Comparing two datasets, or two periods of one. */
#ifndef EVT_TOOLS_COMPARE_COMPARE_H
#define EVT_TOOLS_COMPARE_COMPARE_H

#include "dataset/dataset.h"

/* Like evtok_dataset_compare(), with checked options. The comparison is allocated as `ctx` says,
 * and what it takes to count is in `working`. */
evtok_status evt_dataset_compare(evt_context *ctx, evtok_comparison **out, const evtok_dataset *a,
                                 const evtok_dataset *b, const evtok_compare_options *given,
                                 const evtok_options *options, evt_memory *working);

#endif
