/* How a chunk stores one value. Each kind of column is turned into small whole numbers, so that
 * few bytes hold it. Rows wait in chunks for most of a build, and so this sets the memory used. */
#ifndef EVT_CHUNK_CELL_H
#define EVT_CHUNK_CELL_H

#include <math.h>

#include "base/hash.h"

typedef enum {
    EVT_STORED_CODE,
    EVT_STORED_WORD,
    EVT_STORED_ID,     /* A hash as the integer that it was mixed from, which is mostly small. */
    EVT_STORED_DECIMAL /* A double such as a price, as the number of its cents. */
} evt_stored_as;

typedef struct {
    uint64_t base;  /* Added to each cell. */
    uint64_t start; /* Of its cells, in bytes from the start of the chunk. */
    uint16_t width; /* Of a cell, in bytes: 0 to 8. */
    uint16_t stored_as;
    uint32_t scale; /* Of decimals: 100 for cents. */
} evt_chunk_column;

/* Cells are read and written eight bytes at a time, so this many spare bytes end a chunk. */
#define EVT_CHUNK_PADDING 8

#define EVT_CACHE_LINE ((size_t)64)

static inline uint64_t evt_cell_at(const char *cells, size_t width, size_t i) {
    uint64_t mask = width == 8 ? UINT64_MAX : (UINT64_C(1) << 8 * width) - 1;
    return evt_load_word(cells + i * width) & mask;
}

/* 0 is a missing number. Otherwise the lowest bit is the sign, so that -0.0 keeps it. Only a
 * number that evt_decimal_of_cell() gives back bit for bit may be stored in this way. */
static inline uint64_t evt_cell_of_decimal(uint64_t bits, double scale) {
    double value;
    memcpy(&value, &bits, sizeof value);
    /* Adding 2^52 rounds to a whole number, and leaves that number in the lowest bits. */
    double rounded = fabs(value) * scale + 0x1p52;
    uint64_t units = evt_load_word(&rounded) & ((UINT64_C(1) << 52) - 1);
    return isnan(value) ? 0 : 2 * (units + 1) + (bits >> 63);
}

EVT_SHARED uint64_t evt_decimal_of_cell(uint64_t cell, double scale) {
    double magnitude = cell == 0 ? NAN : (double)((int64_t)(cell >> 1) - 1) / scale;
    return evt_load_word(&magnitude) | cell << 63;
}

/* What a block has for a cell. `stored_as` is the column's, which a caller may know as a constant.
 */
EVT_SHARED uint64_t evt_value_of_cell(uint64_t cell, const evt_chunk_column *column,
                                      evt_stored_as stored_as) {
    uint64_t value = column->base + cell;
    if (stored_as == EVT_STORED_ID) return evt_mix(value);
    return stored_as == EVT_STORED_DECIMAL ? evt_decimal_of_cell(value, column->scale) : value;
}

#endif
