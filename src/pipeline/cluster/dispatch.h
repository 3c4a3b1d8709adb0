/* The driver's side of a round: writing its tasks' assignments, having a cluster run them, and
 * reading their results. */
#ifndef EVT_PIPELINE_CLUSTER_DISPATCH_H
#define EVT_PIPELINE_CLUSTER_DISPATCH_H

#include "pipeline/cluster/catalog.h"
#include "pipeline/cluster/round.h"

/* Beyond this many files for each task to read, a round in between merges them in groups. */
#define EVT_MOST_FILES_READ 32

/* How many of `count` files make a group: as many as there are groups. */
static inline size_t evt_group_size(size_t count) {
    size_t size = 1;
    while (size * size < count)
        size++;
    return size;
}

typedef struct {
    evtok_cluster cluster;
    evt_build *build;
    evt_round round;
    size_t n_rounds;
    EVT_BUFFER_OF(uint64_t) attempt_ids; /* Of the last round. */
} evt_dispatch;

/* For each task, add an item to the catalog. */
typedef evtok_status (*evt_assigner)(evt_context *ctx, void *state, evt_catalog *tasks);

/* Run a round to its end. */
evtok_status evt_dispatch_round(evt_context *ctx, evt_dispatch *dispatch, evt_round_kind kind,
                                evt_assigner assign, void *state);

/* Visit the notes of each of its tasks, in order. */
static inline evtok_status evt_dispatch_collect(evt_context *ctx, const evt_dispatch *dispatch,
                                                evt_result_reader visit, void *state) {
    return evt_round_visit(ctx, &dispatch->round, dispatch->attempt_ids.data,
                           EVT_N_ITEMS(dispatch->attempt_ids), ".notes", visit, state);
}

#endif
