/* What the privacy floor, `min_entities`, kept out of a tokenizer. It is stored as counts for each
 * field, and never names a value. */
#ifndef EVT_SCHEME_FLOOR_H
#define EVT_SCHEME_FLOOR_H

#include "base/table.h"
#include "text/json.h"

typedef enum {
    EVT_HELD_VALUES, /* Categories, whole texts, concepts, pieces or classes. */
    EVT_HELD_GROUPS, /* Groups of numbers that get no bins of their own. */
    EVT_HELD_CUTS,   /* Cuts or levels that were moved in, or left out. */
    EVT_HELD_MERGES, /* Of BPE. */
    EVT_HELD_KINDS
} evt_held_kind;

/* In the stored file, and as the titles of columns. */
extern const char *const evt_held_names[EVT_HELD_KINDS];

typedef struct {
    int64_t of[EVT_HELD_KINDS];
} evt_held_counts;

/* Zeroed means that nothing was held back. */
typedef struct {
    evt_table fields;
    EVT_BUFFER_OF(evt_held_counts) counts; /* For each of those. */
} evt_held_back;

/* Count only what would be in the tokenizer but for the floor. Fields are stored in the order of
 * their first count above 0, which must therefore not depend on threads. */
evtok_status evt_hold_back(evt_context *ctx, evt_held_back *held, evt_str field, evt_held_kind kind,
                           int64_t count);

/* The stored tokenizer's entry "held_back", which is left out if it would be empty. */
void evt_store_held_back(evt_json *json, const evt_held_back *held);
evtok_status evt_load_held_back(evt_context *ctx, evt_held_back *held, const evt_node *root);

/* For people, such as "min_entities 2 held back 424 values, 1 group". It names no field. */
void evt_describe_floor(evt_text *text, int64_t min_entities, const evt_held_back *held);

void evt_held_back_free(evt_held_back *held);

#endif
