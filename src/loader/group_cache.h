/* Decoded row groups that a sampler keeps from one epoch to the next. A short window of a long
 * history needs all of that history decoded, which then costs many times what its batch does.
 *
 * Nothing is evicted: an epoch reads every group once, so no other group would be of more use. Nor
 * is there a lock, which a forked process might find held. */
#ifndef EVT_LOADER_GROUP_CACHE_H
#define EVT_LOADER_GROUP_CACHE_H

#include "dataset/dataset.h"

typedef struct evt_group_cache evt_group_cache;

/* For groups that are numbered below `n_groups`, in at most `size` bytes. */
evtok_status evt_group_cache_new(evt_context *ctx, evt_group_cache **out, size_t n_groups,
                                 size_t size);
void evt_group_cache_free(evt_group_cache *cache);

/* NULL if it is not there. What is there stays, and never changes. */
const evt_held_group *evt_group_cache_find(const evt_group_cache *cache, size_t group);

/* If there is room, take over `held`, zero it, and give its new place. Otherwise give `held`. */
evtok_status evt_group_cache_offer(evt_context *ctx, const evt_held_group **out,
                                   evt_group_cache *cache, size_t group, evt_held_group *held);

#endif
