#include "stats/entity_counter.h"

/* For each string: its start and slots in the table, its count, and the head of its set. */
#define STRING_OVERHEAD 52

evtok_status evt_entity_counter_add(evt_context *ctx, evt_entity_counter *counter, evt_str string,
                                    evt_fingerprint entity) {
    uint32_t index;
    EVT_TRY(evt_counter_add_indexed(ctx, &counter->cells, string, 1, &index));
    return evt_entity_set_add(ctx, &counter->entities, index, entity);
}

evtok_status evt_entity_counter_merge(evt_context *ctx, evt_entity_counter *total,
                                      const evt_entity_counter *part) {
    for (uint32_t i = 0, index; i < part->cells.strings.count; i++) {
        EVT_TRY(evt_counter_add_indexed(ctx, &total->cells, evt_table_key(&part->cells.strings, i),
                                        evt_counter_count(&part->cells, i), &index));
        EVT_TRY(evt_entity_set_merge(ctx, &total->entities, index, &part->entities, i));
    }
    return EVTOK_OK;
}

void evt_entity_counter_save(evt_serializer *out, const evt_entity_counter *counter) {
    evt_serialize_number(out, counter->cells.strings.count);
    for (uint32_t i = 0; i < counter->cells.strings.count; i++) {
        evt_serialize_number(out, (uint64_t)evt_counter_count(&counter->cells, i));
        evt_serialize_str(out, evt_table_key(&counter->cells.strings, i));
        evt_entity_set_save(out, &counter->entities, i);
    }
}

evtok_status evt_entity_counter_add_saved(evt_context *ctx, evt_entity_counter *counter,
                                          evt_deserializer *in) {
    uint64_t left, count;
    EVT_TRY(evt_deserialize_number(ctx, in, &left));
    for (evt_str string; left > 0; left--) {
        uint32_t index;
        EVT_TRY(evt_deserialize_number(ctx, in, &count));
        EVT_TRY(evt_deserialize_str(ctx, in, &string));
        EVT_TRY(evt_counter_add_indexed(ctx, &counter->cells, string, (int64_t)count, &index));
        EVT_TRY(evt_entity_set_add_saved(ctx, &counter->entities, index, in));
    }
    return EVTOK_OK;
}

size_t evt_entity_counter_size(const evt_entity_counter *counter) {
    return counter->cells.strings.bytes.size + counter->entities.members.bytes.size +
           (size_t)counter->cells.strings.count * STRING_OVERHEAD;
}

void evt_entity_counter_clear(evt_entity_counter *counter) {
    evt_counter_clear(&counter->cells);
    evt_entity_sets_clear(&counter->entities);
}

void evt_entity_counter_free(evt_entity_counter *counter) {
    evt_counter_free(&counter->cells);
    evt_entity_sets_free(&counter->entities);
}
