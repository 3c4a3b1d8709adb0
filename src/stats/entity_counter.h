/* Counting strings, and the entities that have each. */
#ifndef EVT_STATS_ENTITY_COUNTER_H
#define EVT_STATS_ENTITY_COUNTER_H

#include "stats/counter.h"
#include "stats/entity_sets.h"

/* Set the floor of `entities`, and zero the rest. */
typedef struct {
    evt_counter cells;
    evt_entity_sets entities; /* An item for each string of `cells`. */
} evt_entity_counter;

/* One of its strings. */
typedef struct {
    evt_str value;
    int64_t cells;
    size_t entities; /* At most the floor. */
} evt_value_count;

/* Count one cell. */
evtok_status evt_entity_counter_add(evt_context *ctx, evt_entity_counter *counter, evt_str string,
                                    evt_fingerprint entity);

static inline evt_value_count evt_entity_counter_get(const evt_entity_counter *counter,
                                                     uint32_t index) {
    return (evt_value_count){evt_table_key(&counter->cells.strings, index),
                             evt_counter_count(&counter->cells, index),
                             evt_entity_set_size(&counter->entities, index)};
}

evtok_status evt_entity_counter_merge(evt_context *ctx, evt_entity_counter *total,
                                      const evt_entity_counter *part);

/* Between processes. */
void evt_entity_counter_save(evt_serializer *out, const evt_entity_counter *counter);
evtok_status evt_entity_counter_add_saved(evt_context *ctx, evt_entity_counter *counter,
                                          evt_deserializer *in);

/* Bytes of memory that its strings need, without the room that it has to spare. */
size_t evt_entity_counter_size(const evt_entity_counter *counter);

/* Both keep the floor. Clearing keeps the memory too. */
void evt_entity_counter_clear(evt_entity_counter *counter);
void evt_entity_counter_free(evt_entity_counter *counter);

#endif
