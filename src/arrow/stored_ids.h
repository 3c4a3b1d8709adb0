/* Ids are int64 or strings in memory. A file may hold them as numbers of another type. */
#ifndef EVT_ARROW_STORED_IDS_H
#define EVT_ARROW_STORED_IDS_H

#include "arrow/rows.h"

typedef struct evt_stored_id_type {
    const char *name, *format; /* As Arrow's tools spell it, and as in an ArrowSchema. */
    evt_value_type physical;   /* Parquet has no integers narrower than 32 bits. */
    int32_t converted;         /* Parquet's ConvertedType, or 0 if `physical` says it all. */
    int64_t min;
    uint64_t max;
} evt_stored_id_type;

#define EVT_N_STORED_ID_TYPES 9
extern const evt_stored_id_type evt_stored_id_types[EVT_N_STORED_ID_TYPES];

/* NULL if none has that name. */
const evt_stored_id_type *evt_stored_id_type_named(const char *name);

/* Replace `out` with the `values` of a column of ids, in the type that its field is `stored_as`. An
 * id that would not come back the same is EVTOK_INVALID. */
evtok_status evt_store_ids(evt_context *ctx, evt_buffer *out, const evt_values *ids,
                           const evt_field *field);

#endif
