/* What a history's `length` and `n_tokens` tell about its samples, before any event is read. With
 * these a rank can count the batches of row groups that it never decodes. */
#ifndef EVT_LOADER_BOUNDS_H
#define EVT_LOADER_BOUNDS_H

#include "loader/sampler.h"

typedef struct {
    size_t fewest, most;    /* How many samples it has. */
    size_t size, last_size; /* The most tokens in each. The second is for sample number `most`. */
    size_t likely_tokens;   /* In all together. Only a guess. */
} evt_bounds;

/* Whether the histories of a row group have bounds under the sampler's options. */
bool evt_has_bounds(const evtok_sampler *sampler, const evt_group_place *place);

/* For such a group. `rows` need only the two columns. */
evt_bounds evt_bounds_of(const evtok_sampler *sampler, const evt_group_place *place,
                         const evt_rows *rows, size_t row);

#endif
