#include "scheme/features/event.h"

static void plan_slot(evt_event_plan *plan, const evt_slot *slot) {
    evt_role role = slot->declared->role;
    if (role == EVT_RUN) plan->run = slot->column;
    if (role == EVT_SECONDS) plan->seconds = slot->column;
    if (role == EVT_TYPE) plan->type = slot->column;
    if (role == EVT_SEQ) plan->seq = slot->column;
    if (role == EVT_CAUSE) plan->cause = slot->column;
    if (role == EVT_REFERENCE) {
        plan->references[plan->n_references++] = slot->column;
    } else if (slot->purpose == EVT_AS_LEAVES) {
        plan->attributes[plan->n_attributes++] = slot->column;
    }
}

evt_event_plan *evt_plan_events(evt_context *ctx, evt_arena *arena, const evt_layouts *layouts) {
    evt_event_plan *plans = evt_arena_alloc(ctx, arena, layouts->spec->n_sources, sizeof *plans);
    for (size_t i = 0; plans && i < layouts->spec->n_sources; i++) {
        const evt_layout *layout = &layouts->sources[i];
        plans[i].references = evt_arena_alloc(ctx, arena, layout->n_slots, sizeof(uint32_t));
        plans[i].attributes = evt_arena_alloc(ctx, arena, layout->n_slots, sizeof(uint32_t));
        if (!plans[i].references || !plans[i].attributes) return NULL;
        for (size_t slot = 0; slot < layout->n_slots; slot++)
            plan_slot(&plans[i], &layout->slots[slot]);
    }
    return plans;
}

size_t evt_split_of_event(const evt_splits *splits, evt_leaf_walk references, uint32_t kind) {
    size_t first = EVT_NO_SPLIT;
    for (evt_leaf leaf; evt_leaf_walk_next(&references, &leaf);) {
        if (leaf.name == kind)
            first = evt_min(first, evt_split_of(splits, evt_entity_of_text(leaf.bytes)));
    }
    return first;
}
