/* The splits of any number of entities, sorted by hash. It is in memory if it takes a small share
 * of the cap, and otherwise in scratch space. Histories are grouped in the same order, so finding
 * their splits reads it from start to end. */
#ifndef EVT_READ_SHAPE_SPLIT_INDEX_H
#define EVT_READ_SHAPE_SPLIT_INDEX_H

#include "read/plan/entity.h"
#include "store/scratch.h"

#define EVT_NOT_INDEXED UINT8_MAX

typedef struct evt_split_index evt_split_index;

/* *out is freed also after a failure. */
evtok_status evt_split_index_new(evt_context *ctx, evt_split_index **out, evt_scratch *scratch);
void evt_split_index_free(evt_split_index *index);

/* Rows are added in the order of their origins. */
evtok_status evt_split_index_add(evt_context *ctx, evt_split_index *index, evt_entity entity,
                                 uint8_t split, uint64_t origin);

/* The first row that gives its entity another split than an earlier row does. */
typedef struct {
    uint64_t origin; /* UINT64_MAX if there is none. */
    uint8_t split, earlier;
    char id[88]; /* As much of it as a message shows. */
} evt_split_conflict;

evtok_status evt_split_index_seal(evt_context *ctx, evt_split_index *index,
                                  evt_split_conflict *conflict);

/* How many entities it has. */
uint64_t evt_split_index_count(const evt_split_index *index);

/* One thread's place in the index, which makes it quick to ask for entities with rising hashes. It
 * needs only evt_split_cursor_begin(). */
typedef struct {
    uint64_t hash, offset; /* No entry before `offset` has a hash as high. */
    uint64_t start, end;   /* Of the bytes in `window`. */
    char window[2 * EVT_MAX_ID_SIZE];
} evt_split_cursor;

static inline void evt_split_cursor_begin(evt_split_cursor *cursor) {
    cursor->hash = cursor->offset = cursor->start = cursor->end = 0;
}

/* What was added for the entity, or EVT_NOT_INDEXED. That is also the answer if scratch space
 * cannot be read, and the next check then fails. */
uint8_t evt_split_index_find(evt_split_index *index, evt_split_cursor *cursor, evt_entity entity);
evtok_status evt_split_index_check(evt_context *ctx, const evt_split_index *index);

#endif
