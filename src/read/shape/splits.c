#include "read/shape/splits.h"

#include "read/plan/key.h"

static size_t find_split(const evt_splits *splits, evt_str name) {
    for (size_t i = 0; i < splits->count; i++) {
        if (evt_str_is(name, splits->list[i].name)) return i;
    }
    return EVT_NO_SPLIT;
}

evtok_status evt_splits_make(evt_context *ctx, evt_splits *splits, const evt_layouts *layouts) {
    const evtok_spec *spec = layouts->spec;
    *splits = (evt_splits){.seed = spec->seed, .kind = spec->splits.kind};
    if (!layouts->splits.lookup) {
        splits->count = spec->splits.count;
        memcpy(splits->list, spec->splits.list, sizeof splits->list);
        return EVTOK_OK;
    }
    splits->table = &layouts->splits;
    const evt_str *names = splits->table->cells.data;
    for (uint32_t row = 0; row < splits->table->rows.count; row++) {
        if (names[row].size == 0 || find_split(splits, names[row]) != EVT_NO_SPLIT) continue;
        if (evt_add_split(ctx, splits->list, &splits->count, names[row], 1) == EVTOK_OK) continue;
        return EVT_FAIL(ctx, EVTOK_INVALID, "the table '%s', column '%s': %s",
                        spec->splits.table->table->name, spec->splits.table->takes->there.name,
                        ctx->error.message);
    }
    if (splits->count > 0) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "the table '%s' puts no entity in a split",
                    spec->splits.table->table->name);
}

size_t evt_split_of(const evt_splits *splits, evt_entity entity) {
    if (splits->kind != EVT_BY_ENTITY || (!splits->table && splits->count == 1)) return 0;
    if (splits->table) {
        uint32_t row = evt_key_find(&splits->table->rows, entity);
        const evt_str *names = splits->table->cells.data;
        return row == EVT_ABSENT ? EVT_NO_SPLIT : find_split(splits, names[row]);
    }
    double draw = (double)(evt_mix(entity.hash ^ evt_mix(splits->seed)) >> 11) * 0x1p-53;
    double reach = 0;
    for (size_t i = 0; i + 1 < splits->count; i++) {
        reach += splits->list[i].share;
        if (reach > draw) return i;
    }
    return splits->count - 1;
}
