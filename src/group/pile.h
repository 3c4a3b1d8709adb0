/* All the records of a build, as runs. They stay in memory while the cap allows.
 *
 * First workers add to it at the same time. Once it is sealed, they read from it. */
#ifndef EVT_GROUP_PILE_H
#define EVT_GROUP_PILE_H

#include "group/run.h"

typedef struct evt_pile evt_pile;

evtok_status evt_pile_new(evt_context *ctx, evt_pile **out, evt_scratch *scratch, size_t n_workers);
void evt_pile_free(evt_pile *pile);

/* How many bytes of records a worker gathers before they become a run. */
size_t evt_pile_run_size(const evt_context *ctx);

/* Move records from `staged` to the pile: as many as fill runs, or with `all`, every one. Between
 * calls, a worker only appends to its `staged`. */
evtok_status evt_pile_add(evt_context *ctx, evt_pile *pile, size_t worker, evt_buffer *staged,
                          bool all);
evtok_status evt_pile_seal(evt_context *ctx, evt_pile *pile);

/* Spill until `size` bytes are left under the cap, or nothing is in memory. No reader may run. */
evtok_status evt_pile_make_room(evt_context *ctx, evt_pile *pile, size_t size);

/* The bytes of records in each of the EVT_LANES lanes. They depend on the data alone. */
const uint64_t *evt_pile_lane_sizes(const evt_pile *pile);

/* Fill `slices` with an evt_slice from each run, which together hold the range. A slice starts in
 * the range but may go past its end. What was spilled is read into `room`. */
evtok_status evt_pile_load(evt_context *ctx, const evt_pile *pile, evt_range range,
                           evt_buffer *slices, evt_buffer *room);

/* Visit the records of a range, of any size, in little memory and in no order. */
typedef evtok_status (*evt_visitor)(evt_context *ctx, void *state, evt_slice records);
evtok_status evt_pile_walk(evt_context *ctx, const evt_pile *pile, evt_range range,
                           evt_visitor visit, void *state);

#endif
