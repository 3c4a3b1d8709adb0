#include "loader/group_cache.h"

struct evt_group_cache {
    size_t n_groups;
    atomic_size_t room;
    _Atomic(evt_held_group *) groups[];
};

evtok_status evt_group_cache_new(evt_context *ctx, evt_group_cache **out, size_t n_groups,
                                 size_t size) {
    *out = evt_alloc_zeroed(ctx, 1, sizeof **out + n_groups * sizeof *(*out)->groups);
    if (!*out) return EVTOK_NO_MEMORY;
    (*out)->n_groups = n_groups;
    (*out)->room = size;
    return EVTOK_OK;
}

void evt_group_cache_free(evt_group_cache *cache) {
    for (size_t i = 0; cache && i < cache->n_groups; i++) {
        evt_held_group *held = cache->groups[i];
        if (held) evt_held_group_release(held, false);
        evt_free(held);
    }
    evt_free(cache);
}

const evt_held_group *evt_group_cache_find(const evt_group_cache *cache, size_t group) {
    return cache->groups[group];
}

/* A mapped file's columns have a size and no capacity. */
static size_t size_of(const evt_held_group *held) {
    size_t size = held->index.capacity;
    for (size_t i = 0; i < held->rows.schema->count; i++) {
        const evt_values *column = &held->rows.columns[i];
        size += evt_max(column->values.size, column->values.capacity) + column->offsets.size;
    }
    return size;
}

static bool take_room(evt_group_cache *cache, size_t size) {
    for (size_t room = cache->room; room >= size;) {
        if (atomic_compare_exchange_weak(&cache->room, &room, room - size)) return true;
    }
    return false;
}

evtok_status evt_group_cache_offer(evt_context *ctx, const evt_held_group **out,
                                   evt_group_cache *cache, size_t group, evt_held_group *held) {
    size_t size = size_of(held);
    *out = held;
    if (!take_room(cache, size)) return EVTOK_OK;
    evt_held_group *kept = evt_alloc(ctx, 1, sizeof *kept), *none = NULL;
    if (kept) *kept = *held;
    if (kept && atomic_compare_exchange_strong(&cache->groups[group], &none, kept)) {
        *held = (evt_held_group){0};
        *out = kept;
        return EVTOK_OK;
    }
    /* Another loader of the sampler may have been first. */
    cache->room += size;
    evt_free(kept);
    return kept ? EVTOK_OK : EVTOK_NO_MEMORY;
}
