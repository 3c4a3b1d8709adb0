/* Which split an entity is in: by its hash, or by the user's own table. */
#ifndef EVT_READ_SHAPE_SPLITS_H
#define EVT_READ_SHAPE_SPLITS_H

#include "read/plan/layout.h"
#include "read/shape/split_index.h"

#define EVT_NO_SPLIT SIZE_MAX

typedef struct {
    evt_split list[EVT_MAX_SPLITS]; /* "train" first if it is there, then by name. */
    size_t count;
    uint64_t seed;
    struct evt_split_table *table; /* May be NULL. */
    evt_split_kind kind;
} evt_splits;

/* `splits` starts zeroed, and is freed also after a failure. Between these two calls, the files of
 * the layouts' table of splits are loaded, if they have one. Its first `earlier_rows` get a digest
 * of their own. */
evtok_status evt_splits_begin(evt_context *ctx, evt_splits *splits, evt_layouts *layouts,
                              evt_scratch *scratch, int64_t earlier_rows);
evtok_status evt_splits_make(evt_context *ctx, evt_splits *splits, const evt_layouts *layouts);
void evt_splits_free(evt_splits *splits);

/* An index in `list`; EVT_NO_SPLIT for an entity that is not in the table. Splits in time share
 * their entities, and this gives the first. */
size_t evt_split_of(const evt_splits *splits, evt_entity entity);

/* The same, but quicker for a large table where each hash is no lower than the one before. */
size_t evt_next_split(const evt_splits *splits, evt_split_cursor *cursor, evt_entity entity);

/* Whether a table has so many entities that they are best asked for in that order. */
bool evt_splits_want_order(const evt_splits *splits);

/* Fail if a table in scratch space could not be read, which left some entity with no split. */
evtok_status evt_splits_check(evt_context *ctx, const evt_splits *splits);

#endif
