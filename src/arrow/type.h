/* The Arrow types that a cell can have. */
#ifndef EVT_ARROW_TYPE_H
#define EVT_ARROW_TYPE_H

#include <stdbool.h>
#include <stdint.h>

#include "evtok.h"

typedef enum {
    EVT_KIND_OTHER = 0, /* Nested, or unknown: it can play no role. */
    EVT_KIND_NULL,
    EVT_KIND_BOOL,
    EVT_KIND_INT,
    EVT_KIND_UINT,
    EVT_KIND_FLOAT,
    EVT_KIND_DECIMAL,
    EVT_KIND_TEXT,
    EVT_KIND_UUID,
    EVT_KIND_DATE,
    EVT_KIND_TIMESTAMP,
    EVT_KIND_CLOCK, /* A time of day. */
    EVT_KIND_DURATION
} evt_kind;

typedef enum { EVT_FIXED_WIDTH = 0, EVT_WITH_OFFSETS, EVT_AS_VIEWS } evt_storage;

typedef struct {
    evt_kind kind;
    evt_storage storage;
    int width;  /* Bytes in a value, or in an offset. */
    int digits; /* After the point: a decimal's scale, or 0, 3, 6 or 9 for a unit of time. */
    bool zoned; /* A timestamp that is a moment, and not a reading of a wall clock. */
} evt_type;

static inline bool evt_kind_is_temporal(evt_kind kind) {
    return kind == EVT_KIND_DATE || kind == EVT_KIND_TIMESTAMP;
}

static inline bool evt_kind_is_integer(evt_kind kind) {
    return kind == EVT_KIND_INT || kind == EVT_KIND_UINT;
}

/* Of the values that the schema stores: for a dictionary, of its indices. */
evt_type evt_type_of(const struct ArrowSchema *schema);

/* Whether cells of the two are alike once they are fetched, however they were stored. */
bool evt_type_same(evt_type a, evt_type b);

/* For messages, in the plural: "booleans". */
const char *evt_kind_name(evt_kind kind);

#endif
