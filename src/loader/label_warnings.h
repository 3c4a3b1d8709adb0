/* Warning of labels whose samples may know their future, or whose times look wrong. */
#ifndef EVT_LOADER_LABEL_WARNINGS_H
#define EVT_LOADER_LABEL_WARNINGS_H

#include "loader/sampler.h"

/* While the sampler has all labels of the table: how many are far outside the data's span. */
int64_t evt_count_far_labels(const evtok_sampler *sampler);

/* Once it has only those of its split. It looks at `at` and `entities` too. */
evtok_status evt_warn_of_labels(evt_context *ctx, const evtok_sampler *sampler,
                                const evtok_options *options);

#endif
