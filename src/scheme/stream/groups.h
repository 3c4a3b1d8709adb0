/* The levels and the samples of any number of groups of numbers, within a budget of memory.
 *
 * The groups that come first get a place in memory. The numbers of any further one are loose: they
 * go to a log that spills. Once it is known which groups the tokenizer keeps, those get a place
 * too, and the log is read back. A group comes out the same either way. */
#ifndef EVT_SCHEME_STREAM_GROUPS_H
#define EVT_SCHEME_STREAM_GROUPS_H

#include <pthread.h>

#include "scheme/stream/tallies.h"
#include "stats/partial.h"

typedef struct {
    double value;
    evt_tally tally;
} evt_level;

/* A group's distinct numbers, rising, up to one past the threshold. */
typedef EVT_BUFFER_OF(evt_level) evt_levels;

typedef struct {
    evt_reservoir_setting sampling; /* Its memory is for all of this. */
    size_t level_threshold;
    size_t n_unkeyed; /* The first groups have no key and no levels, and always have a place. */
} evt_groups_setting;

typedef struct {
    evt_groups_setting setting;
    evt_reservoirs *samples; /* By group. Workers flush them. */
    struct evt_groups_worker *workers;
    size_t n_places;
    pthread_mutex_t lock; /* Guards `keys`. */
    evt_table keys;
} evt_groups;

/* `groups` is freed also after a failure. */
evtok_status evt_groups_make(evt_context *ctx, evt_groups *groups,
                             const evt_groups_setting *setting);
void evt_groups_free(evt_groups *groups);

/* ---- While workers run ---- */

/* *group is EVT_ABSENT if the key has no place, and none is left. */
evtok_status evt_groups_place(evt_context *ctx, uint32_t *group, evt_groups *groups, evt_str key);

/* Add a number that is not NaN. All of one entity's must come before the worker's next entity. */
evtok_status evt_groups_add(evt_context *ctx, evt_groups *groups, size_t worker, uint32_t group,
                            uint64_t entity, evt_draw draw);
evtok_status evt_groups_add_loose(evt_context *ctx, evt_groups *groups, size_t worker, evt_str key,
                                  uint64_t entity, evt_draw draw);

/* ---- Afterwards ---- */

/* Add what the workers have to the first one's. The rest comes after this. */
evtok_status evt_groups_add_up(evt_context *ctx, evt_groups *groups);

evtok_status evt_groups_save(evt_context *ctx, evt_serializer *out, evt_groups *groups);
evtok_status evt_groups_add_saved(evt_context *ctx, evt_groups *groups, evt_deserializer *in);

/* Give a key a place, whether or not any is left. */
evtok_status evt_groups_keep(evt_context *ctx, uint32_t *group, evt_groups *groups, evt_str key);

/* Once: add the loose numbers of the keys that have a place by now. */
evtok_status evt_groups_collect(evt_context *ctx, evt_groups *groups);

evt_levels evt_groups_levels(const evt_groups *groups, uint32_t group);

#endif
