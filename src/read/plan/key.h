/* Keys, by which `where` and lookups compare cells. They compare as ids do: 7, "7" and "7.0" are
 * one key. A composite key is the keys of its cells, concatenated. */
#ifndef EVT_READ_PLAN_KEY_H
#define EVT_READ_PLAN_KEY_H

#include "base/arena.h"
#include "base/table.h"
#include "read/plan/entity.h"

/* Add a cell to a key, which starts empty. The longer key is kept in `arena`. */
evtok_status evt_key_extend(evt_context *ctx, evt_str *key, evt_entity cell, evt_arena *arena);

/* `key` is not empty. */
evt_entity evt_key_first_cell(evt_str key);

/* For messages: the cells of a key, each in quotes. */
typedef struct {
    char text[200];
} evt_key_text;
evt_key_text evt_key_spell(evt_str key);

#endif
