/* Filling a batch's arrays from planned samples. */
#ifndef EVT_LOADER_ASSEMBLE_H
#define EVT_LOADER_ASSEMBLE_H

#include "loader/plan.h"

/* Freed batches, kept for reuse: the page faults of fresh memory cost more than filling it. A pool
 * lives until it is closed and its last batch is freed. Any thread may use it. */
typedef struct evt_batch_pool evt_batch_pool;

evtok_status evt_batch_pool_new(evt_context *ctx, evt_batch_pool **out, size_t most_kept);
void evt_batch_pool_close(evt_batch_pool *pool);

/* The batch that one thread is assembling. Set the first two fields, and zero the rest. */
typedef struct {
    const evt_epoch *epoch;
    evt_batch_pool *pool; /* May be NULL. */
    evt_buffer samples;   /* evt_sample[] */
    evt_buffer planned;   /* For each sample, a pointer to its evt_planned. */
    evt_unit shape;       /* The last unit that was added. */
    size_t n_units;
} evt_assembly;

/* Add a unit's samples. `groups` are the row groups of the plan's block; those that the unit needs
 * must have been read. */
evtok_status evt_assembly_add(evt_context *ctx, evt_assembly *assembly, const evt_block_plan *plan,
                              size_t unit, const evt_held_group *groups);

/* Make the batch, and empty the assembly. With no unit this makes a filler: an empty batch that
 * keeps a rank in step with the others. */
evtok_status evt_assembly_finish(evt_context *ctx, evtok_batch **out, evt_assembly *assembly,
                                 evtok_position next);
void evt_assembly_free(evt_assembly *assembly);

#endif
