/* Turning the cells of one column of a delimited file of labels into ids, times or labels. */
#ifndef EVT_LOADER_LABEL_CELLS_H
#define EVT_LOADER_LABEL_CELLS_H

#include "read/plan/file.h"

typedef enum {
    EVT_LABEL_ENTITY,
    EVT_LABEL_TIME,
    EVT_LABEL_RUN,
    EVT_LABEL_VALUE,
    EVT_LABEL_ROLES
} evt_label_role;

typedef enum {
    EVT_CELLS_TEXT,
    EVT_CELLS_INTEGERS,
    EVT_CELLS_FLOATS,
    EVT_CELLS_BOOLEANS,    /* A byte each. */
    EVT_CELLS_LOCAL_TIMES, /* Microseconds on the wall clock. */
    EVT_CELLS_UTC_TIMES
} evt_cells_type;

typedef struct {
    const char *name;
    evt_cells_type type;
    evt_buffer values;
    EVT_BUFFER_OF(int64_t) ends; /* For text: where each cell ends in `values`. */
} evt_label_column;

/* A column as it was written. */
typedef struct {
    const evt_file *file;
    size_t use;
    const evt_str *cells;
    const int64_t *lines;
    size_t count;
} evt_label_cells;

/* Fail with the cell's file, line, column and value, and then `fault`. */
evtok_status evt_refuse_label_cell(evt_context *ctx, evt_label_cells column, size_t row,
                                   const char *fault);

/* Integers, floats, booleans or text. A word such as NULL does not make the others text. */
evt_cells_type evt_type_of_labels(evt_label_cells column);

/* The last two need the file's formats to be settled. */
evtok_status evt_take_label_ids(evt_context *ctx, evt_label_column *out, evt_label_cells column,
                                bool normalize);
evtok_status evt_take_label_times(evt_context *ctx, evt_label_column *out, evt_label_cells column,
                                  const evt_zone *zone);
evtok_status evt_take_label_values(evt_context *ctx, evt_label_column *out, evt_label_cells column);

/* For labels that became text. They are not refused, since classes such as 250 and V10 are real. */
void evt_warn_of_stray_word(const evtok_options *options, evt_label_cells column);

#endif
