/* Counting each field's values, in a bounded amount of memory. */
#ifndef EVT_TOOLS_REPORT_VALUE_COUNTS_H
#define EVT_TOOLS_REPORT_VALUE_COUNTS_H

#include "scheme/token_visitor.h"

typedef struct {
    uint32_t index;  /* Its place before any sorting. */
    uint32_t name;   /* An index in `names`, as `within` is. */
    uint32_t within; /* EVT_ABSENT: none. */
    int64_t count;
    int64_t distinct;
    int64_t unlisted; /* Values that were not counted individually, for lack of room. */
} evt_counted_field;

/* One value or bin, or numbers that are within a percent of each other. */
typedef struct {
    uint32_t field;
    uint32_t key; /* An index in `value_keys`. */
    evt_visit_kind kind;
    int64_t rank; /* Orders bins and numbers. */
    int64_t count;
    double low, high;
} evt_counted_value;

typedef struct {
    evt_token_visitor visitor;
    evt_table names, field_keys, value_keys;
    /* In the order of their keys, until evt_fields_write() sorts them. */
    evt_buffer fields, values;
    int64_t uncounted; /* Values of fields that there was no room for. */
    evt_table colours; /* The fields' names; a name's index gives its colour. */
} evt_value_counts;

void evt_value_counts_begin(evt_value_counts *value_counts);

/* The two steps of its visitor, for one that counts more. Each gives an index in the order of the
 * keys, or EVT_ABSENT for lack of room. */
evtok_status evt_value_counts_find_field(evt_context *ctx, uint32_t *out, evt_value_counts *self,
                                         const evt_token_info *info);
evtok_status evt_value_counts_add(evt_context *ctx, uint32_t *out, evt_value_counts *self,
                                  uint32_t field_index, const evt_token_info *info);

/* A value's text, cut to what a page shows. */
evt_str evt_value_counts_text(const evt_value_counts *value_counts, const evt_counted_value *value);

/* Open an element whose classes are `classes` and the colour of that field, if it has one. */
void evt_value_counts_open(evt_text *page, const evt_value_counts *value_counts, const char *tag,
                           const char *classes, evt_str field);

/* Write a card for each field. This sorts the counts, so nothing can be counted afterwards. */
void evt_fields_write(evt_text *page, evt_value_counts *value_counts);

void evt_value_counts_free(evt_value_counts *value_counts);

#endif
