/* Counting the units of every shuffle block. A rank needs that to know which blocks are its own,
 * and how many steps all ranks take. It is done once for a sampler, and reads the least that will
 * do: the manifest, or else each history's `length` and `n_tokens`, or else its outline.
 *
 * What is counted is kept in the sampler without a lock, so any threads may count at once, and a
 * forked process has what its parent had. */
#ifndef EVT_LOADER_CENSUS_H
#define EVT_LOADER_CENSUS_H

#include "loader/plan.h"

/* The tasks may run in any order. One that was done before returns at once. */
size_t evt_census_tasks(const evtok_sampler *sampler);
evtok_status evt_census_run(evt_context *ctx, const evtok_sampler *sampler, size_t task);

/* Run them all. */
evtok_status evt_census_take(evt_context *ctx, const evtok_sampler *sampler, size_t n_threads);

/* After the census. */
evt_quota evt_quota_of(const evt_shuffle_block *block);
size_t evt_epoch_units(const evtok_sampler *sampler);

/* Read a block's outlines, and make the plan that a loader would. It needs no census. */
evtok_status evt_plan_from_outlines(evt_context *ctx, evt_plan *out, evt_shuffle_block block);

#endif
