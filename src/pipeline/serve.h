/* Raw tables to one batch, with no dataset between. */
#ifndef EVT_PIPELINE_SERVE_H
#define EVT_PIPELINE_SERVE_H

#include "base/context.h"

/* Like evtok_tokenizer_batch(), but in the caller's context. */
evtok_status evt_serve_batch(evt_context *ctx, evtok_batch **out, const evtok_tokenizer *tokenizer,
                             const evtok_spec *spec, const evtok_batching *batching,
                             const evtok_options *options);

#endif
