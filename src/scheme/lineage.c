#include "scheme/lineage.h"

static evtok_status load_sizes(evt_context *ctx, evt_named_sizes *out, const evt_node *root,
                               const char *key) {
    const evt_node *map;
    if (!evt_node_get(root, key)) return EVTOK_OK;
    EVT_TRY(evt_node_need(ctx, &map, root, key, EVT_MAP));
    for (uint32_t i = 0, index; i < map->count; i++) {
        const evt_node *entry = &map->items[i];
        int64_t size;
        EVT_TRY(evt_table_add(ctx, &out->names, entry->key, &index));
        if (index != i || !evt_node_int(entry, &size) || size < 0 || size > INT32_MAX) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: \"%s\" must give each name one size",
                            entry->line, key);
        }
        EVT_TRY(EVT_APPEND(ctx, out->sizes, size));
    }
    return EVTOK_OK;
}

evtok_status evt_load_lineage(evt_context *ctx, evt_lineage *out, const evt_node *root,
                              uint64_t checksum) {
    out->identity = evt_hex(checksum);
    const evt_node *original = evt_node_get(root, EVT_COPY_OF_KEY);
    if (original) {
        if (original->kind != EVT_STRING || original->text.size != strlen(out->identity.text))
            return EVT_FAIL(ctx, EVTOK_INVALID, "line %u: this must be a checksum", original->line);
        evt_str_copy(out->identity.text, original->text);
    }
    EVT_TRY(load_sizes(ctx, &out->ancestors, root, EVT_ANCESTORS_KEY));
    return load_sizes(ctx, &out->first_new_ids, root, EVT_FIRST_NEW_IDS_KEY);
}

static void free_sizes(evt_named_sizes *sizes) {
    evt_table_free(&sizes->names);
    evt_buffer_free(&sizes->sizes.bytes);
}

void evt_lineage_free(evt_lineage *lineage) {
    free_sizes(&lineage->ancestors);
    free_sizes(&lineage->first_new_ids);
}

int64_t evt_first_new_id(const evt_lineage *lineage, const char *vocabulary) {
    uint32_t count = lineage->ancestors.names.count;
    if (!vocabulary) return count > 0 ? lineage->ancestors.sizes.data[count - 1] : 0;
    uint32_t index = evt_table_find(&lineage->first_new_ids.names, evt_str_of(vocabulary));
    return index == EVT_ABSENT ? 0 : lineage->first_new_ids.sizes.data[index];
}
