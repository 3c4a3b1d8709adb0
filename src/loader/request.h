/* One batch of rows that are in memory, planned and filled by the code that a loader runs. */
#ifndef EVT_LOADER_REQUEST_H
#define EVT_LOADER_REQUEST_H

#include "loader/sampler.h"

/* Zeroed at first, and never moved. */
typedef struct {
    evtok_batching batching;
    evtok_dataset dataset; /* It has no shard: just the tokenizer, and the spec's cut-off. */
    evtok_sampler sampler;
} evt_request;

/* Check the options, and settle the sampler's rules. `until` is the spec's. */
evtok_status evt_request_begin(evt_context *ctx, evt_request *request,
                               const evtok_tokenizer *tokenizer, int64_t until,
                               const evtok_batching *batching);

/* `rows` were encoded with that `until`, or with an earlier one that the sampler's rules allow. */
evtok_status evt_request_answer(evt_context *ctx, evtok_batch **out, evt_request *request,
                                const evt_rows *rows, int64_t until);

void evt_request_free(evt_request *request);

#endif
