#include "read/plan/hierarchy.h"

#include <stdlib.h>

evtok_status evt_hierarchy_add(evt_context *ctx, evt_hierarchy *hierarchy, evt_parent_link link) {
    uint32_t pair[2], index;
    if (evt_str_equal(link.child, link.parent)) return EVTOK_OK;
    EVT_TRY(evt_table_add(ctx, &hierarchy->codes, link.child, &pair[0]));
    EVT_TRY(evt_table_add(ctx, &hierarchy->codes, link.parent, &pair[1]));
    return evt_table_add(ctx, &hierarchy->pairs, (evt_str){(char *)pair, sizeof pair}, &index);
}

static int compare_links(const void *a, const void *b) {
    const evt_parent_link *first = a, *second = b;
    int order = evt_str_compare(first->child, second->child);
    return order != 0 ? order : evt_str_compare(first->parent, second->parent);
}

evtok_status evt_hierarchy_seal(evt_context *ctx, evt_hierarchy *hierarchy) {
    const evt_table *codes = &hierarchy->codes;
    uint32_t count = hierarchy->pairs.count;
    if (count == 0) return EVTOK_OK;
    evt_parent_link *links = EVT_EXTEND(ctx, hierarchy->links, count);
    if (!links) return EVTOK_NO_MEMORY;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t pair[2];
        memcpy(pair, evt_table_key(&hierarchy->pairs, i).data, sizeof pair);
        links[i] = (evt_parent_link){evt_table_key(codes, pair[0]), evt_table_key(codes, pair[1])};
    }
    evt_table_free(&hierarchy->pairs);
    qsort(links, count, sizeof *links, compare_links);
    hierarchy->firsts = evt_alloc(ctx, codes->count, sizeof *hierarchy->firsts);
    if (!hierarchy->firsts) return EVTOK_NO_MEMORY;
    for (uint32_t code = 0; code < codes->count; code++)
        hierarchy->firsts[code] = count;
    for (uint32_t i = count; i-- > 0;)
        hierarchy->firsts[evt_table_find(codes, links[i].child)] = i;
    return EVTOK_OK;
}

const evt_parent_link *evt_hierarchy_parent(const evt_hierarchy *hierarchy, evt_str code,
                                            size_t number) {
    uint32_t index = hierarchy->firsts ? evt_table_find(&hierarchy->codes, code) : EVT_ABSENT;
    if (index == EVT_ABSENT) return NULL;
    size_t at = hierarchy->firsts[index] + number;
    if (at >= EVT_N_ITEMS(hierarchy->links)) return NULL;
    const evt_parent_link *link = &hierarchy->links.data[at];
    return evt_str_equal(link->child, code) ? link : NULL;
}

void evt_hierarchy_free(evt_hierarchy *hierarchy) {
    evt_table_free(&hierarchy->codes);
    evt_table_free(&hierarchy->pairs);
    evt_buffer_free(&hierarchy->links.bytes);
    evt_free(hierarchy->firsts);
    hierarchy->firsts = NULL;
}
