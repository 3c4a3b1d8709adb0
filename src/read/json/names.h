/* Listing the paths that a JSON file's records have, written as in a spec. */
#ifndef EVT_READ_JSON_NAMES_H
#define EVT_READ_JSON_NAMES_H

#include "base/table.h"
#include "read/plan/file.h"

/* A limit is needed because keys can be data, such as ids. */
#define EVT_JSON_MAX_NAMES 4096

/* What a path was seen to hold, as bits. Null and NaN set none. */
#define EVT_JSON_HOLDS_SCALAR 1
#define EVT_JSON_HOLDS_CONTAINER 2

/* Set the first two fields, and zero the rest. */
typedef struct {
    size_t max_elements; /* Only this many elements of each list are looked at. */
    bool merge_elements; /* All of them are listed as "[0]". */
    evt_table names;     /* In the order in which they were met. */
    evt_buffer holds;    /* For each name, a byte of the bits above. */
    int64_t records;
    bool full; /* Some names were left out. */
} evt_json_names;

/* Add the paths of the file's first `max_records` records. */
evtok_status evt_json_names_add(evt_context *ctx, evt_json_names *names, const evt_file *file,
                                int64_t max_records);

/* Add a name if it is new, and set its `holds` bits. */
evtok_status evt_json_names_note(evt_context *ctx, evt_json_names *names, evt_str name,
                                 uint8_t holds);

static inline uint8_t evt_json_names_holds(const evt_json_names *names, uint32_t index) {
    return ((const uint8_t *)names->holds.data)[index];
}

/* The names as C strings in `arena`. NULL means EVTOK_NO_MEMORY. */
const char **evt_json_names_list(evt_context *ctx, const evt_json_names *names, evt_arena *arena);

void evt_json_names_free(evt_json_names *names);

#endif
