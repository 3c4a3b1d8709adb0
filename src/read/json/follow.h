/* Following one path through a JSON value, which may be the text of a cell of any format.
 *
 * The scanner finds plain paths in a JSON file's records. This takes over where a path picks an
 * element by key, goes through an exploded list, or enters a string that itself holds JSON. */
#ifndef EVT_READ_JSON_FOLLOW_H
#define EVT_READ_JSON_FOLLOW_H

#include "base/arena.h"

/* Zeroed at first. */
typedef struct {
    evt_arena arena; /* The validated copies of texts, which the values point into. */
    /* For a text that starts like JSON and is none: the rest of it from the fault on. Only the
     * caller clears this. */
    evt_str fault;
} evt_json_follower;

/* The object or list that a plain text spells; empty if it is some other text, or is faulty. */
evtok_status evt_json_open_text(evt_context *ctx, evt_json_follower *follower, evt_str *out,
                                evt_str text);

/* Replace a string that spells an object or a list by that. Any other value stays. */
evtok_status evt_json_open_string(evt_context *ctx, evt_json_follower *follower, evt_str *value);

/* Replace a validated value by the one at `path`, such as ".items[0].price" or
 * "[key=page].value"; empty if there is none. Among keys that the path could start with the longest
 * wins, and among duplicates the last. */
evtok_status evt_json_follow(evt_context *ctx, evt_json_follower *follower, evt_str *value,
                             evt_str path);

/* The same for a path with no dot in front, such as "items[0].price". */
evtok_status evt_json_follow_name(evt_context *ctx, evt_json_follower *follower, evt_str *value,
                                  evt_str name);

/* Fail with a message for a follower's `fault`. */
evtok_status evt_json_refuse_cell(evt_context *ctx, const char *place, const char *column,
                                  evt_str fault);

#endif
