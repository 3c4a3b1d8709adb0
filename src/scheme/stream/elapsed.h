/* The time that a sequence's gaps add up to. */
#ifndef EVT_SCHEME_STREAM_ELAPSED_H
#define EVT_SCHEME_STREAM_ELAPSED_H

#include "scheme/stream/walk.h"

/* The microseconds that pass with a token and its value: from 0 to the longest duration. */
int64_t evt_time_of_step(const evt_stream_model *model, const evt_step *step, double value);

/* Refuse a tokenizer whose ids alone do not say how long a gap is. */
evtok_status evt_need_gaps_in_ids(evt_context *ctx, const evt_stream_model *model);

#endif
