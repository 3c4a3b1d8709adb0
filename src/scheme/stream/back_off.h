/* The ancestors that a concept can back off to, by the table of parents and by its pieces. */
#ifndef EVT_SCHEME_STREAM_BACK_OFF_H
#define EVT_SCHEME_STREAM_BACK_OFF_H

#include "read/plan/hierarchy.h"
#include "scheme/stream/token.h"

/* Only so many of the nearest are looked at. Saved tokenizers rely on the number. */
#define EVT_MOST_ANCESTORS 64

/* The entry of a tokenizer that holds a public table. */
#define EVT_STREAM_PARENTS "parents"

/* A code, or the first pieces of one. Those are cut as the whole code is. */
typedef struct {
    evt_str text, whole;
} evt_ancestor;

static inline bool evt_is_whole(evt_ancestor ancestor) {
    return ancestor.text.size == ancestor.whole.size;
}

/* The first is the concept itself, and the rest come nearest first. */
typedef struct {
    evt_ancestor items[1 + EVT_MOST_ANCESTORS];
    size_t count;
} evt_ancestry;

/* `concept` is a cursor at its start. `parents` may be NULL. */
void evt_trace_ancestry(evt_ancestry *out, evt_piece_cursor concept, const evt_hierarchy *parents);

void evt_store_parents(evt_json *json, const evt_hierarchy *parents);
evtok_status evt_load_parents(evt_context *ctx, evt_hierarchy *parents, const evt_node *root);

#endif
