/* What cannot be appended, because the result would not be that of one build. Each refusal is
 * EVTOK_USAGE, and says why. */
#ifndef EVT_PIPELINE_UPDATE_REFUSALS_H
#define EVT_PIPELINE_UPDATE_REFUSALS_H

#include "dataset/dataset.h"
#include "pipeline/inputs.h"

/* Before any input is opened. */
evtok_status evt_check_appendable(evt_context *ctx, const evtok_dataset *dataset,
                                  const evtok_spec *spec, const evtok_tokenizer *tokenizer);

/* Once they are. A table of splits may lack some of the dataset's, which the inputs then get. */
evtok_status evt_match_splits(evt_context *ctx, const evtok_dataset *dataset, evt_inputs *inputs);

/* Put "cannot append to 'PATH': " before the message, unless `status` is anything but EVTOK_USAGE.
 */
evtok_status evt_refuse_append(evt_context *ctx, evtok_status status, const char *path);

#endif
