/* Going through all histories, range by range, on as many workers as the memory cap allows.
 * Fitting and encoding are both sweeps. */
#ifndef EVT_PIPELINE_SWEEP_H
#define EVT_PIPELINE_SWEEP_H

#include "base/parallel.h"
#include "pipeline/build.h"

typedef struct evt_sweep evt_sweep;

/* Set the fields down to `state`, and zero the rest. */
struct evt_sweep {
    evt_build *build;
    const char *step;
    size_t expansion;   /* Bytes that the step holds for each byte of a range's records. */
    size_t worker_size; /* Bytes that each worker holds throughout. */
    size_t shared_size; /* Bytes that the step holds beside its workers. */

    evtok_status (*visit)(evt_context *ctx, void *state, size_t worker,
                          const evt_history *histories, size_t count);
    /* Optional: before and after each range's histories, and to let go of a worker's buffers. */
    evtok_status (*begin_range)(evt_context *ctx, void *state, size_t worker);
    evtok_status (*end_range)(evt_context *ctx, void *state, size_t worker,
                              const evt_shard_range *range);
    void (*shed)(void *state, size_t worker);
    void *state;

    size_t n_workers;
    size_t budget;
    bool frugal; /* A range needs more than a worker's share, so idle workers keep nothing. */
    evt_shard_range *ranges; /* In the order in which they start. */
    size_t n_ranges;
    struct evt_sweeper *sweepers;
    evt_meter meter;
};

/* Spill as much as the sweep needs, and choose `n_workers`. */
evtok_status evt_sweep_plan(evt_context *ctx, evt_sweep *sweep);

/* What the limits on events left out is added to `ledger`. Ranges of one shard start in order. */
evtok_status evt_sweep_run(evt_context *ctx, evt_sweep *sweep, evt_ledger *ledger);

void evt_sweep_free(evt_sweep *sweep);

#endif
