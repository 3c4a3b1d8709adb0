/* Finding the columns whose times are all midnight, and so are dates. */
#ifndef EVT_READ_INSPECT_MIDNIGHTS_H
#define EVT_READ_INSPECT_MIDNIGHTS_H

#include "read/inspect/file_set.h"
#include "read/shape/splits.h"

/* Settle each use whose rule is EVT_MOVE_UNSETTLED, once the files' formats are. Only what a
 * tokenizer is fitted on counts: the first split, up to the cut-offs. A source is read until each
 * such column shows a time of day, which most do in their first row. */
evtok_status evt_probe_midnights(evt_context *ctx, evt_layouts *layouts,
                                 const evt_file_set *file_set, const evt_splits *splits,
                                 size_t n_workers);

#endif
