/* Putting records in the order of histories: by entity, then by time, then by origin. */
#ifndef EVT_GROUP_ORDER_H
#define EVT_GROUP_ORDER_H

#include "read/layout.h"

/* Working space, kept from one call to the next. Zeroed at first. */
typedef struct {
    evt_buffer spare, bins;
} evt_sorter;

/* `records` holds pointers to records, whose hashes are from `first_hash` to `last_hash`. */
evtok_status evt_sort_records(evt_context *ctx, evt_sorter *sorter, evt_buffer *records,
                              uint64_t first_hash, uint64_t last_hash, const evt_layouts *layouts);
void evt_sorter_free(evt_sorter *sorter);

static inline bool evt_same_entity(const evt_record *a, const evt_record *b,
                                   const evt_layouts *layouts) {
    if (a->hash != b->hash || a->id_size != b->id_size) return false;
    if (a->id_size == 0) return true;
    return evt_str_equal(evt_record_entity(a, layouts).text, evt_record_entity(b, layouts).text);
}

#endif
