/* A row's origin: where it was read, as one number that also orders the rows that share a time.
 *
 * It is the file's index above the record's line or row number. An exploded row has its place in
 * its record below that. In a source that is `reversed`, the bits below the file's are inverted. */
#ifndef EVT_READ_PLAN_ORIGIN_H
#define EVT_READ_PLAN_ORIGIN_H

#include "read/plan/file.h"

/* Exploded rows need more bits than others. Give them those that the files' indices leave. */
void evt_plan_origins(evt_layouts *layouts, size_t n_files);

static inline int evt_ordinal_bits(const evt_layout *layout) {
    return layout->source->n_lists > 0 ? EVT_ORDINAL_BITS : 0;
}

/* The bits that a source inverts, if any. */
static inline uint64_t evt_inverted_bits(const evt_layout *layout) {
    bool reversed = layout->source->row_order == EVT_ROWS_REVERSED;
    return reversed ? (UINT64_C(1) << layout->row_bits) - 1 : 0;
}

/* Every record's number must be below this. */
static inline uint64_t evt_records_end(const evt_layout *layout) {
    return UINT64_C(1) << (layout->row_bits - evt_ordinal_bits(layout));
}

static inline uint64_t evt_origin(const evt_file *file, int64_t record, uint32_t ordinal) {
    const evt_layout *layout = file->layout;
    uint64_t row = (uint64_t)record << evt_ordinal_bits(layout) | ordinal;
    return file->index << layout->row_bits | (row ^ evt_inverted_bits(layout));
}

/* Any source's layout will do. */
static inline size_t evt_origin_file(const evt_layout *layout, uint64_t origin) {
    return (size_t)(origin >> layout->row_bits);
}

static inline int64_t evt_origin_record(const evt_layout *layout, uint64_t origin) {
    uint64_t row = (origin ^ evt_inverted_bits(layout)) & ((UINT64_C(1) << layout->row_bits) - 1);
    return (int64_t)(row >> evt_ordinal_bits(layout));
}

#endif
