/* The second and third steps in their parts, for a cluster to run in several processes. */
#ifndef EVT_PIPELINE_FIT_H
#define EVT_PIPELINE_FIT_H

#include "pipeline/sweep.h"

typedef struct {
    evt_sweep sweep;
    const evt_scheme *scheme;
    void *fit;
    size_t statistics;    /* The memory that they may hold. */
    evt_buffer *training; /* For each worker: evt_history[]. */
    evt_ledger ledger;    /* Only for messages. Encoding does the counting that is kept. */
    _Atomic int64_t histories, training_histories, training_events, fitted_events;
} evt_fitter;

/* The fitter is freed also after a failure. */
evtok_status evt_fitter_begin(evt_context *ctx, evt_fitter *fitter, evt_build *build);
void evt_fitter_free(evt_fitter *fitter);

/* Go once through the build's ranges. */
evtok_status evt_fitter_observe(evt_context *ctx, evt_fitter *fitter);

/* Write what was observed, which ends the fitter's use; or add what another wrote. */
evtok_status evt_fitter_save(evt_context *ctx, evt_fitter *fitter, evt_wire_out *out);
evtok_status evt_fitter_add(evt_context *ctx, evt_fitter *fitter, evt_wire_in *in);

/* Once every history has been seen: refuse an empty fit, and say whether to observe once more. */
evtok_status evt_fitter_end_pass(evt_context *ctx, evt_fitter *fitter, bool *again);

/* Give the build its tokenizer. */
evtok_status evt_fitter_finish(evt_context *ctx, evt_fitter *fitter);

#endif
