/* Which ids each field's values got. A value has one id under all fields, so only fitting knows. */
#ifndef EVT_SCHEME_FIELD_IDS_H
#define EVT_SCHEME_FIELD_IDS_H

#include "base/keyed.h"
#include "base/table.h"
#include "text/json.h"

#define EVT_FIELD_IDS_ENTRY "field_ids"

/* Zeroed means that none are known, as in a tokenizer of format 1. */
typedef struct {
    evt_table fields;
    /* The key is a field's index above the first id of a span, and the value is its last id. */
    EVT_BUFFER_OF(evt_keyed) spans;
} evt_field_ids;

/* Add the ids from `first` up to `end`, which may be none. Fields are stored in the order in which
 * they were first added. */
evtok_status evt_field_ids_add(evt_context *ctx, evt_field_ids *ids, evt_str field, int64_t first,
                               int64_t end);

/* Add all that `other` has. */
evtok_status evt_field_ids_add_all(evt_context *ctx, evt_field_ids *ids,
                                   const evt_field_ids *other);

/* Add a number to every id so far. */
void evt_field_ids_shift(evt_field_ids *ids, int64_t by);

/* Sort the spans, and make one of any that touch. Storing and loading do so themselves. */
evtok_status evt_field_ids_join(evt_context *ctx, evt_field_ids *ids);

evtok_status evt_store_field_ids(evt_context *ctx, evt_json *json, evt_field_ids *ids);
evtok_status evt_load_field_ids(evt_context *ctx, evt_field_ids *ids, const evt_node *root);

/* These two need joined spans. The second sets the byte of each of the field's ids to 1. */
bool evt_field_has_id(const evt_field_ids *ids, uint32_t field, int32_t id);
void evt_field_mark_ids(const evt_field_ids *ids, uint32_t field, uint8_t *mask);

/* How many of a field's loaded ids pass the test. */
typedef bool (*evt_id_test)(const void *state, int32_t id);
size_t evt_field_ids_count(const evt_field_ids *ids, evt_str field, evt_id_test test,
                           const void *state);

void evt_field_ids_free(evt_field_ids *ids);

#endif
