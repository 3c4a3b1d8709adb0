/* Reservoir samples of numbers, one for each group: the `size` values with the smallest hashes.
 *
 * Which values those are does not depend on who saw them or when. After n values of a group, the
 * hash that just makes it into the sample is close to size / n of the way up, so anything safely
 * above that is dropped on sight, and what is left can be spilled without being looked at. */
#ifndef EVT_STATS_RESERVOIR_H
#define EVT_STATS_RESERVOIR_H

#include "stats/reach.h"
#include "store/scratch.h"

/* What one worker has seen of one group since it last flushed. */
typedef struct {
    size_t group;
    uint64_t limit;
    uint64_t seen;
    evt_buffer draws;
} evt_reservoir_buffer;

typedef struct evt_reservoirs evt_reservoirs;

typedef struct {
    size_t n_workers;
    uint64_t size;
    size_t memory; /* Bytes that may be held before they are spilled. */
    evt_scratch *scratch;
} evt_reservoir_setting;

evtok_status evt_reservoirs_new(evt_context *ctx, evt_reservoirs **out,
                                const evt_reservoir_setting *setting);
void evt_reservoirs_free(evt_reservoirs *reservoirs);

/* Offer one value, which is not NaN, to one of what may be very many groups. */
evtok_status evt_reservoirs_offer(evt_context *ctx, evt_reservoirs *reservoirs, size_t worker,
                                  size_t group, evt_draw draw);

/* For a few large groups: a worker's buffer for one. It may move the worker's other buffers. NULL
 * means EVTOK_NO_MEMORY. */
evt_reservoir_buffer *evt_reservoirs_buffer(evt_context *ctx, evt_reservoirs *reservoirs,
                                            size_t worker, size_t group);

/* Offer values, none of them NaN, with their hashes. */
evtok_status evt_reservoir_buffer_add(evt_context *ctx, evt_reservoir_buffer *buffer,
                                      const evt_draw *draws, size_t count);

/* Pool what a worker has taken in. Workers may do so at the same time. */
evtok_status evt_reservoirs_flush(evt_context *ctx, evt_reservoirs *reservoirs, size_t worker);

/* Add to a group the draws that another process kept, and the number of values that it dropped.
 * Not while workers run. */
evtok_status evt_reservoirs_pool(evt_context *ctx, evt_reservoirs *reservoirs, size_t group,
                                 const evt_draw *draws, size_t count, uint64_t dropped);

/* In place of finishing a group: replace `draws` by all that may be in its sample. */
evtok_status evt_reservoirs_gather(evt_context *ctx, evt_reservoirs *reservoirs, size_t index,
                                   evt_buffer *draws);

/* How many values of a group were offered and flushed. */
uint64_t evt_reservoirs_seen(const evt_reservoirs *reservoirs, size_t group);

/* Whether every group has about as many draws as its number of values calls for. Many values with
 * one hash upset that: they are all in the sample, or none is. After the last flush. */
evtok_status evt_reservoirs_are_even(evt_context *ctx, bool *even, evt_reservoirs *reservoirs);

/* The memory that finishing a group takes at most. */
size_t evt_reservoirs_cost(const evt_reservoirs *reservoirs, size_t group);

/* Replace `values` by a group's sample, as rising doubles. Once for each group, after the last
 * flush; different groups may be finished at the same time. */
evtok_status evt_reservoirs_finish(evt_context *ctx, evt_reservoirs *reservoirs, size_t group,
                                   evt_buffer *values);

/* The same for a sample of at most `most` values. */
evtok_status evt_reservoirs_finish_part(evt_context *ctx, evt_reservoirs *reservoirs, size_t group,
                                        uint64_t most, evt_buffer *values);

/* The same as evt_reservoirs_finish() for draws from evt_draw_of(), with the reach of the sample
 * under that privacy floor. */
evtok_status evt_reservoirs_finish_with_reach(evt_context *ctx, evt_reservoirs *reservoirs,
                                              size_t group, size_t floor, evt_buffer *values,
                                              evt_reach *reach);

#endif
