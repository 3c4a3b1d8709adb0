/* For each of many items, the entities that have it, counted only up to the privacy floor.
 *
 * An item that has reached the floor costs one comparison from then on, however high the floor is.
 * The answer does not depend on the order in which entities come. */
#ifndef EVT_STATS_ENTITY_SETS_H
#define EVT_STATS_ENTITY_SETS_H

#include "store/serialize.h"

/* What tells entities apart in statistics. The rare two that share one count as a single entity,
 * which errs toward holding a value back. */
typedef uint32_t evt_fingerprint;

static inline evt_fingerprint evt_fingerprint_of(uint64_t entity_hash) {
    return (evt_fingerprint)entity_hash;
}

#define EVT_SET_IS_FULL UINT32_MAX

typedef struct {
    evt_fingerprint entity;
    uint32_t next; /* The index plus 1 of the set's next member, or 0. */
} evt_set_member;

/* Set `floor`, which is at least 1, and zero the rest. */
typedef struct {
    size_t floor;
    EVT_BUFFER_OF(uint32_t) heads; /* For each item: like a member's `next`, or EVT_SET_IS_FULL. */
    EVT_BUFFER_OF(evt_set_member) members;
    uint32_t unused; /* The head of the members that full sets gave back. */
} evt_entity_sets;

static inline bool evt_entity_set_is_full(const evt_entity_sets *sets, size_t item) {
    return item < EVT_N_ITEMS(sets->heads) && sets->heads.data[item] == EVT_SET_IS_FULL;
}

/* Give the first `count` items their heads, for a loop that reads those itself. */
static inline evtok_status evt_entity_sets_cover(evt_context *ctx, evt_entity_sets *sets,
                                                 size_t count) {
    if (count <= EVT_N_ITEMS(sets->heads)) return EVTOK_OK;
    return evt_buffer_pad(ctx, &sets->heads.bytes, count * sizeof *sets->heads.data);
}

/* Items need not be added in order. In a hot loop, ask first whether the set is full. */
evtok_status evt_entity_set_add(evt_context *ctx, evt_entity_sets *sets, size_t item,
                                evt_fingerprint entity);

/* How many entities have the item, but at most the floor. */
size_t evt_entity_set_size(const evt_entity_sets *sets, size_t item);

/* Add the entities of `other`, an item of `part`. That has the same floor, and may be `sets`. */
evtok_status evt_entity_set_merge(evt_context *ctx, evt_entity_sets *sets, size_t item,
                                  const evt_entity_sets *part, size_t other);

/* Append one item's set to some bytes, and add such a set to an item. */
evtok_status evt_entity_set_pack(evt_context *ctx, evt_buffer *out, const evt_entity_sets *sets,
                                 size_t item);
evtok_status evt_entity_set_unpack(evt_context *ctx, evt_entity_sets *sets, size_t item,
                                   evt_str packed);

/* The same, between processes. */
void evt_entity_set_save(evt_serializer *out, const evt_entity_sets *sets, size_t item);
evtok_status evt_entity_set_add_saved(evt_context *ctx, evt_entity_sets *sets, size_t item,
                                      evt_deserializer *in);

/* Both keep the floor. Clearing keeps the memory too. */
void evt_entity_sets_clear(evt_entity_sets *sets);
void evt_entity_sets_free(evt_entity_sets *sets);

#endif
