/* Rows seen through the Arrow C interface, without a copy. */
#ifndef TESTS_SUPPORT_ARROW_VIEW_H
#define TESTS_SUPPORT_ARROW_VIEW_H

#include "arrow/rows.h"

typedef struct {
    struct ArrowSchema layout, item_layout, *item_layouts[1];
    struct ArrowArray array, items, *item_arrays[1];
    const void *buffers[3], *item_buffers[2];
} arrow_view_column;

/* It points into itself and into the rows, so neither may move. Releasing frees nothing. */
typedef struct {
    struct ArrowSchema layout, *layouts[EVT_MAX_FIELDS];
    struct ArrowArray batch, *arrays[EVT_MAX_FIELDS];
    const void *buffers[1];
    arrow_view_column columns[EVT_MAX_FIELDS];
} arrow_view;

/* Show the first `n_columns` columns. */
void arrow_view_of(arrow_view *out, const evt_rows *rows, size_t n_columns);

#endif
