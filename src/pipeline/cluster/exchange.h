/* The driver's plan of the shuffle: which rows each task groups, and where it finds them.
 *
 * With every grouping task fetching from every reader, requests would grow with the square of the
 * tasks. So where that would fetch little at a time, a round comes in between. Each of its tasks
 * takes one slice of the hashes from one group of readers, and cuts it for the grouping tasks. */
#ifndef EVT_PIPELINE_CLUSTER_EXCHANGE_H
#define EVT_PIPELINE_CLUSTER_EXCHANGE_H

#include "pipeline/cluster/shares.h"
#include "pipeline/cluster/shuffle.h"

/* Zeroed at first. */
typedef struct {
    evt_dispatch *dispatch;
    evt_shards slices;           /* Just one if there is no round in between. */
    evt_segments segments;       /* Of the last round that wrote rows, by task. */
    EVT_BUFFER_OF(size_t) ends;  /* For each of its tasks, where its segments end. */
    evt_shards units;            /* What no two tasks share: the shards, or ranges of runs. */
    EVT_BUFFER_OF(size_t) tasks; /* For each grouping task its first unit, and last their number. */
} evt_exchange;

/* Run the read, and the shuffle if one is needed. `readers` gets the attempt ids of the first, and
 * the build its row counts and its dictionaries of names. */
evtok_status evt_exchange_read(evt_context *ctx, evt_exchange *exchange, evt_buffer *readers);

/* An evt_assigner for the tasks that group rows. */
evtok_status evt_exchange_assign(evt_context *ctx, void *exchange, evt_catalog *tasks);
void evt_exchange_free(evt_exchange *exchange);

/* ---- The tasks' side ---- */

/* Load the rows that evt_exchange_assign() gave the task. */
evtok_status evt_exchange_load(evt_context *ctx, evt_build *build, const evt_round *round,
                               evt_deserializer *assignment);

/* A task of the read or of the shuffle. `chunks` is the path of its rows. */
evtok_status evt_run_reader(evt_context *ctx, evt_serializer *notes, evt_build *build,
                            evt_deserializer *assignment, const char *chunks);
evtok_status evt_run_shuffler(evt_context *ctx, evt_serializer *notes, evt_build *build,
                              const evt_round *round, evt_deserializer *assignment,
                              const char *chunks);

#endif
