/* Which split an entity is in: by its hash, or by the user's own table. */
#ifndef EVT_READ_SHAPE_SPLITS_H
#define EVT_READ_SHAPE_SPLITS_H

#include "read/plan/layout.h"

#define EVT_NO_SPLIT SIZE_MAX

typedef struct {
    evt_split list[EVT_MAX_SPLITS]; /* "train" first if it is there, then by name. */
    size_t count;
    uint64_t seed;
    const evt_join *table; /* May be NULL. */
    evt_split_kind kind;
} evt_splits;

/* If `layouts` has a table of splits, that must have been loaded. */
evtok_status evt_splits_make(evt_context *ctx, evt_splits *splits, const evt_layouts *layouts);

/* An index in `list`; EVT_NO_SPLIT for an entity that is not in the table. Splits in time share
 * their entities, and this gives the first. */
size_t evt_split_of(const evt_splits *splits, evt_entity entity);

#endif
