/* Finding the order of histories among some slices: by entity, then by time, then by origin. Only
 * the rows' numbers move. Rows are numbered from 0, through the slices in turn. */
#ifndef EVT_GROUP_SORT_H
#define EVT_GROUP_SORT_H

#include "chunk/chunk.h"
#include "read/plan/entity.h"

/* Zeroed at first. It keeps its memory from one sort to the next. */
typedef struct {
    size_t count;
    uint32_t *order;              /* The rows' numbers, in that order. */
    EVT_BUFFER_OF(uint32_t) ends; /* Where in `order` each entity's rows end. */

    /* By a row's number. `ids` is NULL if all are integers. */
    uint64_t *hashes, *origins;
    int64_t *times;
    evt_str *ids;
    uint16_t *sources;

    evt_buffer keys, bins, pairs, spare;
    evt_buffer extra; /* For further columns, while the order is refined. */
} evt_sorter;

/* The slices' rows are all within `range`. */
evtok_status evt_sort_rows(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                           size_t n_slices, evt_range range);

/* In place of that, for rows that are sorted elsewhere. The first leaves the caller to fill
 * `hashes`, `times`, `origins` and `order`. The second is told where in that order each hash ends,
 * and parts any entities that share one. */
evtok_status evt_sorter_begin(evt_context *ctx, evt_sorter *sorter, const evt_slice *slices,
                              size_t n_slices);
evtok_status evt_sorter_add_hashes(evt_context *ctx, evt_sorter *sorter, const uint32_t *ends,
                                   size_t count);

/* A stable sort of some rows by keys[row] ^ flip. With its sign bit flipped, an int64 compares
 * rightly as an unsigned number. */
#define EVT_SIGN_BIT (UINT64_C(1) << 63)
evtok_status evt_sort_by(evt_context *ctx, evt_sorter *sorter, uint32_t *rows, size_t count,
                         const uint64_t *keys, uint64_t flip);

static inline evt_entity evt_sorter_entity(const evt_sorter *sorter, uint32_t row) {
    return (evt_entity){sorter->hashes[row], sorter->ids ? sorter->ids[row] : (evt_str){0}};
}

void evt_sorter_free(evt_sorter *sorter);

#endif
