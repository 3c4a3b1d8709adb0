#include "read/shape/splits.h"

#include "read/shape/split_table.h"

/* This does not follow the cap, so that all processes of a cluster agree. */
#define MANY_ENTITIES 250000

evtok_status evt_splits_begin(evt_context *ctx, evt_splits *splits, evt_layouts *layouts,
                              evt_scratch *scratch, int64_t earlier_rows) {
    if (!layouts->splits.lookup) return EVTOK_OK;
    EVT_TRY(evt_split_table_new(ctx, &splits->table, layouts->splits.lookup, scratch));
    splits->table->earlier_rows = earlier_rows;
    layouts->splits.split_table = splits->table;
    return EVTOK_OK;
}

evtok_status evt_splits_make(evt_context *ctx, evt_splits *splits, const evt_layouts *layouts) {
    const evtok_spec *spec = layouts->spec;
    if (!layouts->splits.lookup) evt_splits_free(splits); /* An optional table was not there. */
    *splits = (evt_splits){.table = splits->table, .seed = spec->seed, .kind = spec->splits.kind};
    if (!splits->table) {
        splits->count = spec->splits.count;
        memcpy(splits->list, spec->splits.list, sizeof splits->list);
        return EVTOK_OK;
    }
    EVT_TRY(evt_split_table_seal(ctx, splits->table));
    splits->count = splits->table->n_names;
    memcpy(splits->list, splits->table->sorted, sizeof splits->list);
    return EVTOK_OK;
}

void evt_splits_free(evt_splits *splits) {
    evt_split_table_free(splits->table);
    splits->table = NULL;
}

bool evt_splits_want_order(const evt_splits *splits) {
    return splits->table && evt_split_index_count(splits->table->index) > MANY_ENTITIES;
}

evtok_status evt_splits_check(evt_context *ctx, const evt_splits *splits) {
    const evt_split_index *index = splits->table ? splits->table->index : NULL;
    return index ? evt_split_index_check(ctx, index) : EVTOK_OK;
}

size_t evt_next_split(const evt_splits *splits, evt_split_cursor *cursor, evt_entity entity) {
    if (splits->kind != EVT_BY_ENTITY || (!splits->table && splits->count == 1)) return 0;
    if (splits->table) {
        uint8_t number = evt_split_index_find(splits->table->index, cursor, entity);
        return number == EVT_NOT_INDEXED ? EVT_NO_SPLIT : splits->table->positions[number];
    }
    double draw = (double)(evt_mix(entity.hash ^ evt_mix(splits->seed)) >> 11) * 0x1p-53;
    double reach = 0;
    for (size_t i = 0; i + 1 < splits->count; i++) {
        reach += splits->list[i].share;
        if (reach > draw) return i;
    }
    return splits->count - 1;
}

size_t evt_split_of(const evt_splits *splits, evt_entity entity) {
    evt_split_cursor cursor;
    evt_split_cursor_begin(&cursor);
    return evt_next_split(splits, &cursor, entity);
}
