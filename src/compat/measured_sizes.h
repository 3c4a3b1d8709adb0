/* The sizes of vocabularies that another tool's metadata does not settle. */
#ifndef EVT_COMPAT_MEASURED_SIZES_H
#define EVT_COMPAT_MEASURED_SIZES_H

#include "dataset/dataset.h"

/* Read the columns of ids that have no names, or only guessed ones. Where the rows have ids beyond
 * those, give the dataset a tokenizer whose sizes cover them, and warn. */
evtok_status evt_measure_sizes(evt_context *ctx, evtok_dataset *dataset,
                               const evtok_options *options);

#endif
