/* Entity ids. They compare as text, but one that is a plain int64 is held as that integer. */
#ifndef EVT_READ_PLAN_ENTITY_H
#define EVT_READ_PLAN_ENTITY_H

#include "base/hash.h"
#include "text/builder.h"

#define EVT_MAX_ID_SIZE 4096

typedef struct {
    /* Orders histories. For an integer it is evt_mix(id), which evt_unmix() reverses. */
    uint64_t hash;
    evt_str text; /* Borrowed. Empty for an integer. */
} evt_entity;

static inline evt_entity evt_entity_of_int(int64_t id) {
    return (evt_entity){evt_mix((uint64_t)id), {NULL, 0}};
}

/* "7" and "7.0" are the integer 7; "007" and "+7" are texts. `text` is not empty. */
evt_entity evt_entity_of_text(evt_str text);

/* Whether the text is how a database or a data frame writes no value, as `NULL` and `\N` are. */
bool evt_is_null_word(evt_str text);

/* Whether it is a number in scientific notation, as a spreadsheet rounds a long id: 4.11111E+15. */
bool evt_is_rounded_id(evt_str text);

/* By hash, then by text. */
int evt_entity_compare(evt_entity a, evt_entity b);

/* The id as text, which for an integer is written to `room`. */
evt_str evt_entity_spell(evt_entity entity, evt_short_text *room);

#endif
