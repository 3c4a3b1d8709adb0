/* Counting each field's values, in a bounded amount of memory. */
#ifndef EVT_TOOLS_REPORT_CENSUS_H
#define EVT_TOOLS_REPORT_CENSUS_H

#include "scheme/telling.h"

typedef struct {
    uint32_t index;  /* Its place before any sorting. */
    uint32_t name;   /* In the census's `names`, like `within`. */
    uint32_t within; /* EVT_ABSENT: none. */
    int64_t count;
    int64_t distinct;
    int64_t unlisted; /* Values that came when there was no room for another. */
} evt_census_field;

/* One value or bin, or numbers that are within a percent of each other. */
typedef struct {
    uint32_t field;
    uint32_t key; /* In the census's `value_keys`. */
    evt_told_kind kind;
    int64_t rank; /* Orders bins and numbers. */
    int64_t count;
    double low, high;
} evt_census_value;

typedef struct {
    evt_listener listener;
    evt_table names, field_keys, value_keys;
    evt_buffer fields, values; /* In the order of their keys, until someone sorts them. */
    int64_t uncounted;         /* Values of fields that there was no room for. */
    evt_table colours;         /* The fields' names alone. */
} evt_census;

void evt_census_begin(evt_census *census);

/* As much of it as a page shows. */
evt_str evt_census_spelling(const evt_census *census, const evt_census_value *value);

/* Open an element whose classes are `classes` and the colour of that field, if it has one. */
void evt_census_open(evt_text *page, const evt_census *census, const char *tag, const char *classes,
                     evt_str field);

/* A card for each field. Nothing can be counted afterwards. */
void evt_fields_write(evt_text *page, evt_census *census);

void evt_census_free(evt_census *census);

#endif
