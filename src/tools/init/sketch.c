#include "tools/init/sketch.h"

#define ALL_SLOTS ((size_t)1 << 21)
#define FIRST_SLOTS 256

size_t evt_sketch_share(size_t n_sketches) {
    size_t slots = ALL_SLOTS;
    while (slots > FIRST_SLOTS && slots * n_sketches > ALL_SLOTS)
        slots /= 2;
    return slots;
}

static bool is_kept(const evt_sketch *sketch, uint64_t hash) {
    return hash <= UINT64_MAX >> sketch->level;
}

/* False if it was there. An empty slot is 0. */
static bool insert(evt_sketch *sketch, uint64_t hash) {
    size_t mask = sketch->n_slots - 1, at = hash & mask;
    for (; sketch->slots[at] != 0; at = (at + 1) & mask) {
        if (sketch->slots[at] == hash) return false;
    }
    sketch->slots[at] = hash;
    sketch->count++;
    return true;
}

/* Double the slots, or if that is not allowed, halve the sample. */
static evtok_status make_room(evt_context *ctx, evt_sketch *sketch) {
    evt_sketch old = *sketch;
    size_t n_slots = evt_min(evt_max(2 * old.n_slots, FIRST_SLOTS), old.max_slots);
    uint64_t *slots = evt_alloc_zeroed(ctx, n_slots, sizeof *slots);
    if (!slots) return EVTOK_NO_MEMORY;
    sketch->slots = slots;
    sketch->n_slots = n_slots;
    sketch->count = 0;
    sketch->level += n_slots == old.n_slots;
    for (size_t i = 0; i < old.n_slots; i++) {
        if (old.slots[i] != 0 && is_kept(sketch, old.slots[i])) insert(sketch, old.slots[i]);
    }
    evt_free(old.slots);
    return EVTOK_OK;
}

evtok_status evt_sketch_add(evt_context *ctx, evt_sketch *sketch, uint64_t hash) {
    hash += hash == 0;
    while (2 * sketch->count >= sketch->n_slots)
        EVT_TRY(make_room(ctx, sketch));
    if (is_kept(sketch, hash) && !insert(sketch, hash)) sketch->repeats = true;
    return EVTOK_OK;
}

void evt_sketch_free(evt_sketch *sketch) {
    evt_free(sketch->slots);
    sketch->slots = NULL;
}
