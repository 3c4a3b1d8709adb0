/* Filling a batch's arrays from planned samples. */
#ifndef EVT_LOADER_ASSEMBLE_H
#define EVT_LOADER_ASSEMBLE_H

#include "loader/dropout.h"
#include "loader/plan.h"

/* Freed batches, kept for reuse: the page faults of fresh memory cost more than filling it. A pool
 * lives until it is closed and its last batch is freed. Any thread may use it. */
typedef struct evt_batch_pool evt_batch_pool;

evtok_status evt_batch_pool_new(evt_context *ctx, evt_batch_pool **out, size_t most_kept);
void evt_batch_pool_close(evt_batch_pool *pool);

typedef struct {
    const evt_planned *planned;
    int64_t label; /* Its row in the table, or -1. */
    size_t part;
} evt_sample_origin;

/* The batch that one thread is assembling. Set the first two fields, and zero the rest. */
typedef struct {
    const evtok_sampler *sampler;
    evt_batch_pool *pool;                     /* May be NULL. */
    evt_buffer samples;                       /* evt_sample[] */
    EVT_BUFFER_OF(evt_sample_origin) origins; /* One for each sample. */
    evt_unit shape;                           /* The last unit that was added. */
    size_t n_units;
    EVT_BUFFER_OF(evt_thinned) thinned; /* With `event_dropout`: one for each sample. */
} evt_assembly;

/* Add the samples of a unit of the block's plan. Its row groups are held whole. */
evtok_status evt_assembly_add(evt_context *ctx, evt_assembly *assembly,
                              const evt_shuffle_block *block, const evt_plan *plan, size_t unit);

/* Make the batch, and empty the assembly. With no unit this makes a filler: an empty batch that
 * keeps a rank in step with the others. */
evtok_status evt_assembly_finish(evt_context *ctx, evtok_batch **out, evt_assembly *assembly,
                                 const evtok_position *next);
void evt_assembly_free(evt_assembly *assembly);

#endif
