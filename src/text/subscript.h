/* The brackets in a column's path, which pick an element of a list. */
#ifndef EVT_TEXT_SUBSCRIPT_H
#define EVT_TEXT_SUBSCRIPT_H

#include "base/str.h"

/* Stands for the element that `explode` has reached. It is not UTF-8, so no spec can hold it. */
#define EVT_EACH_ELEMENT "[\xff]"

typedef enum {
    EVT_BY_INDEX, /* [2] */
    EVT_BY_KEY,   /* [key=page]: the first element whose `field` has that `value`. */
    EVT_BY_EACH   /* EVT_EACH_ELEMENT */
} evt_subscript_kind;

typedef struct {
    evt_subscript_kind kind;
    int64_t index;
    evt_str field; /* A path within the element. It may have brackets of its own. */
    evt_str value;
} evt_subscript;

/* Take a subscript off the front of `path`. False, with `path` unchanged, if none starts it. */
bool evt_take_subscript(evt_subscript *out, evt_str *path);

/* Whether a path that starts with a name of `size` bytes has a whole part there. */
static inline bool evt_path_part_ends(evt_str path, size_t size) {
    return size == path.size ||
           (size < path.size && (path.data[size] == '.' || path.data[size] == '['));
}

#endif
