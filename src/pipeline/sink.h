/* A sink takes the rows that a scheme encodes. Workers use it at the same time, each for one range
 * after another. */
#ifndef EVT_PIPELINE_SINK_H
#define EVT_PIPELINE_SINK_H

#include "pipeline/partitions.h"
#include "pipeline/result.h"

typedef struct evt_sink evt_sink;

struct evt_sink {
    evt_writer writer;  /* Its first four fields, which each worker's writer starts from. */
    size_t worker_size; /* Bytes that it holds for each worker, beside a range's rows. */

    /* Optional. */
    evtok_status (*begin_range)(evt_context *ctx, evt_sink *sink, size_t worker,
                                const evt_shard_range *range);
    evtok_status (*end_range)(evt_context *ctx, evt_sink *sink, size_t worker,
                              const evt_shard_range *range);
    /* Optional. Between ranges, or after a failure: let go of a worker's buffers. */
    void (*release)(evt_sink *sink, size_t worker);
    /* Optional. After the last range. The chunks are gone by then. */
    evtok_status (*finish)(evt_context *ctx, evt_sink *sink);
    void (*destroy)(evt_sink *sink);
};

/* Each of these sets *out also after a failure, unless it is NULL. The first two write files into
 * `folder`, and list them in the result. */

/* A file for each shard and split, with a row group for each range. */
evtok_status evt_shard_sink_new(evt_context *ctx, evt_sink **out, evt_encode_result *result,
                                const evt_partitions *partitions, const char *folder);

/* Files for each run, view and split, and each run's lookup. */
evtok_status evt_run_sink_new(evt_context *ctx, evt_sink **out, evt_encode_result *result,
                              const char *folder);

/* One table in memory, which `rows` gets at the end. Of several views it takes the first. */
evtok_status evt_table_sink_new(evt_context *ctx, evt_sink **out, const evt_encode_result *result,
                                const evt_partitions *partitions, evt_rows *rows);

/* The same on the result's device. `*table` is the caller's to free, also after a failure. */
evtok_status evt_device_sink_new(evt_context *ctx, evt_sink **out, const evt_encode_result *result,
                                 const evt_partitions *partitions, evtok_device_table **table);

/* Start with no rows, in the result's layout. */
evtok_status evt_encoded_begin(evt_context *ctx, evt_encoded *encoded,
                               const evt_encode_result *result);
void evt_encoded_free(evt_encoded *encoded);

#endif
