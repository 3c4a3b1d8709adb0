#include "read/layout.h"

static evt_purpose purpose_of(evt_role role) {
    static const evt_purpose purposes[EVT_ROLES] = {
        [EVT_CATEGORICAL] = EVT_AS_CATEGORY, [EVT_NUMERIC] = EVT_AS_NUMBER,
        [EVT_SIGNED] = EVT_AS_NUMBER,        [EVT_TEXTUAL] = EVT_AS_TEXT,
        [EVT_MILESTONE] = EVT_AS_TIME,
    };
    return purposes[role];
}

static size_t add_use(evt_layout *layout, evt_name column, evt_purpose purpose) {
    layout->uses[layout->n_uses] = (evt_use){column, purpose};
    return layout->n_uses++;
}

static size_t find_or_add_dictionary(evt_layouts *layouts, const char *name,
                                     const evt_table *frozen) {
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        if (strcmp(layouts->dictionaries[i].name, name) == 0) return i;
    }
    layouts->dictionaries[layouts->n_dictionaries] =
        (evt_dictionary){.name = name, .frozen = frozen, .lock = PTHREAD_RWLOCK_INITIALIZER};
    return layouts->n_dictionaries++;
}

/* Codes are the only slots of 4 bytes. They go last, so that every slot is aligned. */
static void place_slots(evt_layout *layout) {
    uint32_t offset = sizeof(evt_record);
    for (size_t i = 0; i < layout->n_stored; i++) {
        if (layout->slots[i].purpose == EVT_AS_CATEGORY) continue;
        layout->slots[i].offset = offset;
        offset += 8;
    }
    for (size_t i = 0; i < layout->n_stored; i++) {
        if (layout->slots[i].purpose != EVT_AS_CATEGORY) continue;
        layout->slots[i].offset = offset;
        offset += 4;
    }
    layout->fixed_size = (offset + 7) & ~7U;
}

/* The long layout writes a number as its cell spelled it, which its value does not tell. */
static void add_spellings(evt_layout *layout) {
    for (size_t i = 0; i < layout->n_slots; i++) {
        const evt_declared *declared = layout->slots[i].declared;
        if (declared->role != EVT_NUMERIC) continue;
        size_t use = add_use(layout, declared->column, EVT_AS_TEXT);
        layout->slots[layout->n_stored++] = (evt_slot){declared, EVT_AS_TEXT, .use = use};
    }
}

static evtok_status make_layout(evt_context *ctx, evt_layouts *layouts, size_t index,
                                const evt_table *frozen) {
    const evt_source *source = &layouts->spec->sources[index];
    evt_layout *layout = &layouts->sources[index];
    layout->source = source;
    layout->index = (uint16_t)index;
    layout->n_slots = layout->n_stored = source->n_declared;
    layout->uses = evt_arena_alloc(ctx, &layouts->arena, 2 * layout->n_slots + 2, sizeof(evt_use));
    layout->slots = evt_arena_alloc(ctx, &layouts->arena, 2 * layout->n_slots, sizeof(evt_slot));
    if (!layout->uses || !layout->slots) return EVTOK_NO_MEMORY;

    layout->entity_use = add_use(layout, source->entity, EVT_AS_ID);
    if (!source->profile) layout->time_use = add_use(layout, source->time, EVT_AS_TIME);
    for (size_t i = 0; i < layout->n_slots; i++) {
        evt_slot *slot = &layout->slots[i];
        slot->declared = &source->declared[i];
        slot->purpose = purpose_of(slot->declared->role);
        slot->use = add_use(layout, slot->declared->column, slot->purpose);
        if (slot->purpose != EVT_AS_CATEGORY) continue;
        slot->dictionary = find_or_add_dictionary(layouts, slot->declared->column.name, frozen);
    }
    if (layouts->spec->long_layout) add_spellings(layout);
    place_slots(layout);
    for (size_t i = layout->n_slots; i < layout->n_stored; i++)
        layout->slots[layout->slots[i].declared - source->declared].spelling =
            layout->slots[i].offset;
    return EVTOK_OK;
}

evtok_status evt_layouts_make(evt_context *ctx, evt_layouts *layouts, const evtok_spec *spec,
                              const evt_table *frozen) {
    size_t declared = 0;
    for (size_t i = 0; i < spec->n_sources; i++)
        declared += spec->sources[i].n_declared;
    layouts->spec = spec;
    layouts->sources = evt_arena_alloc(ctx, &layouts->arena, spec->n_sources, sizeof(evt_layout));
    layouts->dictionaries = evt_arena_alloc(ctx, &layouts->arena, declared, sizeof(evt_dictionary));
    if (!layouts->sources || !layouts->dictionaries) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < spec->n_sources; i++)
        EVT_TRY(make_layout(ctx, layouts, i, spec->long_layout ? NULL : frozen));
    return EVTOK_OK;
}

void evt_layouts_free(evt_layouts *layouts) {
    for (size_t i = 0; i < layouts->n_dictionaries; i++) {
        evt_table_free(&layouts->dictionaries[i].values);
        pthread_rwlock_destroy(&layouts->dictionaries[i].lock);
    }
    evt_arena_free(&layouts->arena);
    *layouts = (evt_layouts){0};
}
