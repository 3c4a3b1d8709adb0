/* The columns of one stored row. */
#ifndef EVT_SCHEME_STREAM_ROW_H
#define EVT_SCHEME_STREAM_ROW_H

#include "scheme/stream/model.h"

typedef struct {
    const evt_stream_model *model;
    const int64_t *times;
    const int32_t *offsets, *ids;
    const double *values; /* May be NULL. */
    size_t length;
} evt_stream_row;

/* The column after the tokens, which only a tokenizer with `keep_birth` has. */
static inline size_t evt_stream_birth_column(const evt_stream_model *model) {
    return model->options->continuous ? EVT_STREAM_VALUES + 1 : EVT_STREAM_VALUES;
}

/* A profile's entry in the column `sources`. */
#define EVT_STREAM_PROFILE (-1)

/* The last column, or 0 if rows have none: with one source, and under a tokenizer that was fitted
 * in format 1. Its copy in a dataset may have a later version, so that goes by a rule which it
 * lacks. */
static inline size_t evt_stream_sources_column(const evtok_tokenizer *tokenizer) {
    const evt_stream_model *model = tokenizer->model;
    if (!model->static_in_1900 || tokenizer->spec->n_sources < 2) return 0;
    return evt_stream_birth_column(model) + model->options->keep_birth;
}

static inline evt_stream_row evt_stream_row_of(const evt_stream_model *model, const evt_rows *rows,
                                               size_t row) {
    evt_stream_row out = {.model = model};
    size_t count;
    out.times = evt_rows_cell(rows, EVT_STREAM_TIMES, row, &out.length);
    out.offsets = evt_rows_cell(rows, EVT_STREAM_EVENT_OFFSETS, row, &count);
    out.ids = evt_rows_cell(rows, EVT_STREAM_INPUT_IDS, row, &count);
    if (model->options->continuous)
        out.values = evt_rows_cell(rows, EVT_STREAM_VALUES, row, &count);
    return out;
}

#endif
