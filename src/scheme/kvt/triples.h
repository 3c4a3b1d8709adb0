/* Stored tokens as a model takes them: a key, a value and a position side by side. */
#ifndef EVT_SCHEME_KVT_TRIPLES_H
#define EVT_SCHEME_KVT_TRIPLES_H

#include "arrow/rows.h"

typedef struct {
    const int32_t *keys, *values, *positions;
    size_t count;
} evt_kvt_tokens;

/* Those of a row's events, or of its profile. */
static inline evt_kvt_tokens evt_kvt_tokens_of(const evt_rows *rows, size_t row,
                                               size_t key_column) {
    evt_kvt_tokens out;
    out.keys = evt_rows_cell(rows, key_column, row, &out.count);
    out.values = evt_rows_cell(rows, key_column + 1, row, &out.count);
    out.positions = evt_rows_cell(rows, key_column + 2, row, &out.count);
    return out;
}

/* Copy `count` tokens, from the one at `start`. */
void evt_kvt_copy_triples(int64_t (*to)[3], const evt_kvt_tokens *from, size_t start, size_t count);
void evt_kvt_copy_triples_portably(int64_t (*to)[3], const evt_kvt_tokens *from, size_t start,
                                   size_t count);

#endif
