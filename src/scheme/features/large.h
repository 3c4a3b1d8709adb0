/* A run that is too large for one worker. All workers share it, in steps that each hand records to
 * the next through a spool:
 *
 *   large_events.c    Number the events in the order of reading, code them, and divide them into
 *                     segments by time. Check the `seq`s and the causes.
 *   large_entities.c  Bring together what the segments know of each entity. Give the entities their
 *                     codes, and each history its row group.
 *   large_rows.c      Route each event to the row groups of its histories, and write those.
 *
 * No step holds more than a few megabytes of the run on a worker, except for one long history. */
#ifndef EVT_SCHEME_FEATURES_LARGE_H
#define EVT_SCHEME_FEATURES_LARGE_H

#include "scheme/features/views.h"

/* A segment's part of a history. */
typedef struct {
    uint32_t local;  /* An entity's number in the segment, or the position where a chunk starts. */
    uint32_t key;    /* The entity's code, or the chunk's number. */
    uint32_t length; /* 0 for an entity that has no history, or none of it here. */
    uint32_t group;
} evt_route;

typedef struct {
    uint32_t view, split;
    size_t size; /* Of its rows. */
} evt_planned_group;

/* The row groups so far. Workers change this in turn. */
typedef struct {
    EVT_BUFFER_OF(evt_planned_group) groups;
    struct {
        evt_row_group_cutter cutter;
        uint32_t open[EVT_MAX_SPLITS];
    } views[EVT_MAX_VIEWS];
    /* The largest group, and the history that made it so. */
    struct {
        size_t size, view, length;
        char id[88]; /* As much of it as a message shows. */
    } largest;
} evt_group_plan;

typedef struct {
    evt_run_worker run;
    size_t index;
    evt_buffer buffers[3]; /* Working space, which is freed after each step. */
} evt_large_worker;

typedef struct {
    const evt_shared_work *work;
    const evt_features_encoder *encoder;
    evt_large_worker *workers;
    size_t n_workers;
    evt_turns turns; /* Of the current step's tasks. */

    uint32_t code; /* Of the run. */
    size_t n_events, n_segments;
    evt_spool *events; /* By segment. */
    evt_spool *routes; /* evt_route[], by segment. */
    evt_group_plan plan;
} evt_large_run;

/* Bytes of input rows in a segment, on average. */
static inline size_t evt_segment_size(const evt_context *ctx) {
    return evt_min(evt_memory_cap(ctx) / 64, 4 * EVT_MIB);
}

/* Run a step's tasks on the run's workers. `job` needs no `n_workers` unless it wants fewer. */
evtok_status evt_run_large_step(evt_context *ctx, evt_large_run *run, evt_job job);

static inline evtok_status evt_new_spool(evt_context *ctx, evt_spool **out,
                                         const evt_large_run *run, size_t n_partitions) {
    return evt_spool_new(ctx, out, run->work->partition->scratch, n_partitions, run->n_workers);
}

/* Make a worker's segment that one, grouped. It is the same each time. */
evtok_status evt_load_segment(evt_context *ctx, const evt_large_run *run,
                              const evt_large_worker *own, size_t segment);

/* What an event is spooled as: this, the coded event, and its packed references. */
typedef struct {
    size_t size; /* Of all three. */
} evt_spooled_event;

/* The steps, in their order. The first also finds the partition's next run, or UINT32_MAX. It
 * leaves no events for a run that is in no split, or for the code 0. */
evtok_status evt_divide_events(evt_context *ctx, evt_large_run *run, uint32_t *next_code);
evtok_status evt_plan_histories(evt_context *ctx, evt_large_run *run);
evtok_status evt_write_row_groups(evt_context *ctx, evt_large_run *run);

#endif
