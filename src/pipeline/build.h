/* Beginning a public call that runs the plan. */
#ifndef EVT_PIPELINE_BUILD_H
#define EVT_PIPELINE_BUILD_H

#include "pipeline/plan.h"

/* Like evt_context_begin(), for a call whose memory is counted in `memory`. It sets the cap. */
evtok_status evt_build_context(evt_context *ctx, evt_memory *memory, evtok_options *options,
                               const evtok_options *given);

/* The whole plan for a dataset, in the caller's context and process. With `update` it is an append,
 * or with no spec an erasure. */
evtok_status evt_write_dataset(evt_context *ctx, const evtok_spec *spec, const char *path,
                               evt_update *update, const evtok_options *options);

static inline evtok_status evt_build_dataset(evt_context *ctx, const evtok_spec *spec,
                                             const char *path, const evtok_options *options) {
    return evt_write_dataset(ctx, spec, path, NULL, options);
}

/* Like evtok_tokenizer_encode(), but in the caller's context, and with zeroed results. */
evtok_status evt_build_table(evt_context *ctx, struct ArrowSchema *schema, struct ArrowArray *rows,
                             const evtok_tokenizer *tokenizer, const evtok_spec *spec,
                             const evtok_options *options);

#endif
