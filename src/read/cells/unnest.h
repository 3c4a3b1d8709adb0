/* Turning a file's records into rows: one for each element of the lists that its source explodes,
 * with the values that lie within JSON looked up. Only a file that is `nested` needs this. */
#ifndef EVT_READ_CELLS_UNNEST_H
#define EVT_READ_CELLS_UNNEST_H

#include "arrow/access.h"
#include "read/json/follow.h"
#include "read/plan/file.h"
#include "text/json_text.h"

/* Up to EVT_VECTOR records or rows, in the form that a piece has them. */
typedef struct {
    size_t count, n_malformed;
    int64_t *numbers;
    bool *malformed;
    evt_buffer *cells;
} evt_row_view;

/* Where the records of a Parquet or Arrow file are. */
typedef struct {
    const struct ArrowArray *batch;
    const evt_access *accesses;
    int64_t start;
} evt_arrow_records;

/* The last value that was looked up in JSON. The rows of one record often ask for the same. */
typedef struct {
    evt_str from, value, fault;
} evt_last_value;

typedef struct {
    evt_last_value last;
    bool seen;        /* Some record had a value for it. */
    bool met_no_json; /* Some cell that it reaches into was plain text. */
} evt_unnested_input;

/* Zeroed at first. It keeps its memory from one piece to the next. */
typedef struct {
    /* For each row that was made last: */
    uint16_t records[EVT_VECTOR];
    uint32_t elements[EVT_VECTOR][EVT_MAX_LIST_LEVELS];
    uint32_t ordinals[EVT_VECTOR]; /* Its place among the rows of its record. */
    bool empty[EVT_VECTOR];        /* It stands for a list with no element, and is `malformed`. */

    const evt_file *file;
    EVT_BUFFER_OF(evt_unnested_input) inputs;

    size_t n_records, next_record;
    int64_t numbers[EVT_VECTOR];
    bool malformed[EVT_VECTOR];
    evt_buffer cells;
    evt_arrow_records arrow;

    /* The position within the current record. The outermost `n_open` levels are at an element. */
    size_t record, n_open;
    uint32_t n_rows;
    int64_t at[EVT_MAX_LIST_LEVELS], typed_sizes[EVT_MAX_LIST_LEVELS];
    evt_json_entries json_lists[EVT_MAX_LISTS]; /* Zeroed for one that is missing or typed. */

    evt_json_follower follower;
    evt_last_value document; /* The last cell that was validated, which several inputs may share. */
    evt_vector spare;
} evt_unnester;

/* Forget the records, and get ready for those of `file`. */
void evt_unnester_begin(evt_unnester *unnester, const evt_file *file);

/* Take over the next records. Their `cells` are exchanged for another buffer. */
evtok_status evt_unnester_take(evt_context *ctx, evt_unnester *unnester, evt_row_view records,
                               evt_arrow_records arrow);

/* Fill `rows` with the next rows. There are none once the records are used up. */
evtok_status evt_unnester_next(evt_context *ctx, evt_unnester *unnester, evt_row_view *rows);

/* This frees the unnester itself too, which may be NULL. */
void evt_unnester_free(evt_unnester *unnester);

#endif
