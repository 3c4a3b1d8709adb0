/* A short run of cells of one column, widened so that few loops serve every Arrow type. */
#ifndef EVT_ARROW_VECTOR_H
#define EVT_ARROW_VECTOR_H

#include "arrow/type.h"
#include "base/arena.h"

/* Small enough that the vectors in use stay in the first levels of cache. */
#define EVT_VECTOR 1024

/* The position of a cell that is null. */
#define EVT_NOWHERE (-1)

typedef struct {
    evt_type type;
    size_t count;
    bool present[EVT_VECTOR]; /* An empty string is not. The value of an absent cell is zeroed. */
    int64_t
        ints[EVT_VECTOR]; /* Booleans, integers (unsigned ones as bits), dates (in days), times. */
    double floats[EVT_VECTOR];
    evt_str texts[EVT_VECTOR]; /* Strings, and the bytes of decimals and UUIDs. Borrowed. */
} evt_vector;

/* Fetch the cells of a flat array at `positions`, which already include the array's offset. */
void evt_vector_gather(evt_vector *out, evt_type type, const struct ArrowArray *array,
                       const int64_t *positions, size_t count);

/* `count` times the same string. */
void evt_vector_fill(evt_vector *out, evt_str text, size_t count);

/* Make a cell absent. */
static inline void evt_vector_clear(evt_vector *vector, size_t i) {
    vector->present[i] = false;
    vector->ints[i] = 0;
    vector->floats[i] = 0;
    vector->texts[i] = (evt_str){0};
}

/* Whether the cells of that kind are in `texts`. */
static inline bool evt_kind_has_bytes(evt_kind kind) {
    return kind == EVT_KIND_TEXT || kind == EVT_KIND_DECIMAL || kind == EVT_KIND_UUID;
}

/* Turn the cells into strings, kept in `arena`, as Polars would print them. */
evtok_status evt_vector_spell(evt_context *ctx, evt_vector *vector, evt_arena *arena);

/* The same for one cell that is present and is no string. `room` has EVT_DECIMAL_SIZE bytes. */
evt_str evt_vector_spell_cell(char *room, const evt_vector *vector, size_t i);

/* The integer at `position` of a buffer. */
static inline int64_t evt_read_int(const void *buffer, int64_t position, int width,
                                   bool is_signed) {
    if (width == 8) return ((const int64_t *)buffer)[position];
    if (width == 4) {
        if (is_signed) return ((const int32_t *)buffer)[position];
        return ((const uint32_t *)buffer)[position];
    }
    if (width == 2) {
        if (is_signed) return ((const int16_t *)buffer)[position];
        return ((const uint16_t *)buffer)[position];
    }
    int byte = ((const uint8_t *)buffer)[position];
    return is_signed && byte > INT8_MAX ? byte - 256 : byte;
}

static inline bool evt_read_bit(const void *bitmap, int64_t position) {
    return ((const uint8_t *)bitmap)[position >> 3] >> (position & 7) & 1;
}

/* Ticks in a second, for a unit of time with that many digits. */
int64_t evt_ticks_per_second(int digits);

#endif
