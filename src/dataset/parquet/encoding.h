/* Parquet's encodings of levels and values. Each function appends to a page. */
#ifndef EVT_DATASET_PARQUET_ENCODING_H
#define EVT_DATASET_PARQUET_ENCODING_H

#include "arrow/rows.h"

/* The numbers are Parquet's. */
typedef enum {
    EVT_PARQUET_PLAIN = 0,
    EVT_PARQUET_RLE = 3,
    EVT_PARQUET_DELTA = 5,
    EVT_PARQUET_DICTIONARY = 8
} evt_parquet_encoding;

/* A block of deltas has this many miniblocks, of this many values each. */
enum { EVT_MINIBLOCKS = 4, EVT_MINIBLOCK = 32 };

/* The repetition and then the definition levels of the lists that `offsets` bound. An empty list
 * has one level, and any other has one for each entry. */
evtok_status evt_encode_levels(evt_context *ctx, size_t *n_levels, evt_buffer *page,
                               const int32_t *offsets, size_t n_rows);

/* PLAIN: one string. */
evtok_status evt_encode_string(evt_context *ctx, evt_buffer *page, evt_str text);

/* RLE_DICTIONARY: indices of `width` bytes, which is 1 or 2. With a width of 0 they are all 0, and
 * `indices` is not read. With `codes`, the page's index i is indices[codes[i]]. */
evtok_status evt_encode_indices(evt_context *ctx, evt_buffer *page, const uint16_t *indices,
                                const uint32_t *codes, size_t count, size_t width);

/* RLE_DICTIONARY: the next `count` entries of a column of runs, with an index for each run. */
evtok_status evt_encode_runs(evt_context *ctx, evt_buffer *page, const uint16_t *indices,
                             evt_column_cursor *cursor, size_t count, size_t width);

/* RLE_DICTIONARY: `count` indices below `limit`. They go round `cycle`, which has `period` of them,
 * and start at its entry `phase`. */
evtok_status evt_encode_cycle(evt_context *ctx, evt_buffer *page, const uint16_t *cycle,
                              size_t period, size_t phase, size_t count, size_t limit);

/* DELTA_BINARY_PACKED. */
evtok_status evt_encode_deltas(evt_context *ctx, evt_buffer *page, const int64_t *values,
                               size_t count);

#endif
