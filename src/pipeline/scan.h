/* A partition scan: going through all histories, a range at a time, on as many workers as the
 * memory cap allows. Encoding is one, and so is a pass of fitting that needs whole histories. */
#ifndef EVT_PIPELINE_SCAN_H
#define EVT_PIPELINE_SCAN_H

#include "base/parallel.h"
#include "chunk/large_partition.h"
#include "device/device.h"
#include "pipeline/partitions.h"

/* What a step gets for a partition that its workers share. */
typedef struct {
    evt_large_partition *partition;
    const evt_shard_range *range;
    size_t n_workers;
    evt_row_counter *row_counters; /* One for each. */
    evt_meter *meter;
} evt_large_scan;

typedef struct {
    const evt_inputs *inputs;
    const evt_partitions *partitions;
    const char *step;
    bool fitting;                 /* See evt_history_rules. */
    evt_row_counter *row_counter; /* Takes the rows that are left out. */
    evt_device *device; /* Optional. It sorts and moves the rows, and is ready for the workers. */

    size_t most_workers;
    size_t expansion;   /* Bytes that the step holds for each byte of a range. */
    size_t worker_size; /* Bytes that each worker holds throughout. */
    size_t shared_size; /* Bytes that the step holds beside its workers. */

    /* A worker is given the histories of a range a few at a time. `row_counter` is its own. With
     * `low_memory`, a range needs more than a worker's share, so it should keep nothing. */
    evtok_status (*visit)(evt_context *ctx, void *state, size_t worker,
                          const evt_histories *histories, evt_row_counter *row_counter,
                          bool low_memory);
    /* Where the scheme can do without grouping a large partition, this is called in place of all
     * the others, on the caller's thread. */
    evtok_status (*visit_large)(evt_context *ctx, void *state, const evt_large_scan *large);
    /* Optional: before and after each range, and to release a worker's buffers. */
    evtok_status (*begin_range)(evt_context *ctx, void *state, size_t worker,
                                const evt_shard_range *range);
    evtok_status (*end_range)(evt_context *ctx, void *state, size_t worker,
                              const evt_shard_range *range);
    void (*release)(void *state, size_t worker);
    void *state;
} evt_scan;

/* This first spills as much as the workers need. The ranges of a shard start in order. */
evtok_status evt_scan_run(evt_context *ctx, const evt_scan *scan);

#endif
