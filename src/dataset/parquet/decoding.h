/* Undoing encoding.h, for some of a page's values. Each function checks its bytes, and returns
 * false if they are not what that file writes. */
#ifndef EVT_DATASET_PARQUET_DECODING_H
#define EVT_DATASET_PARQUET_DECODING_H

#include "base/str.h"

/* Some consecutive values, counted from the start of their page. */
typedef struct {
    size_t first, count;
} evt_page_slice;

/* Take the levels off the front of a page of lists, and find the entries of its list `row`. */
bool evt_decode_levels(evt_page_slice *out, evt_str *page, size_t row);

/* Take the levels off a page of `count` lists, and find all of their lengths. */
bool evt_decode_lengths(int64_t *out, evt_str *page, size_t count);

/* PLAIN: take one string off the front. */
bool evt_decode_string(evt_str *out, evt_str *page);

/* RLE_DICTIONARY. */
bool evt_decode_indices(uint16_t *out, evt_str page, evt_page_slice slice);

/* DELTA_BINARY_PACKED. */
bool evt_decode_deltas(int64_t *out, evt_str page, evt_page_slice slice);

#endif
