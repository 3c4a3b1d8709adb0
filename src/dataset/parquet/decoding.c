#include "dataset/parquet/decoding.h"

#include "dataset/parquet/encoding.h"
#include "dataset/parquet/thrift.h"

static bool take(evt_str *out, evt_str *bytes, uint64_t size) {
    if (size > bytes->size) return false;
    *out = (evt_str){bytes->data, (size_t)size};
    *bytes = (evt_str){bytes->data + size, bytes->size - (size_t)size};
    return true;
}

bool evt_decode_string(evt_str *out, evt_str *page) {
    uint32_t size;
    if (!take(out, page, sizeof size)) return false;
    memcpy(&size, out->data, sizeof size);
    return take(out, page, size);
}

/* Value `index` of those that are packed `bits` wide. `packed` holds it. */
static uint64_t unpack(evt_str packed, size_t index, unsigned bits) {
    if (bits == 0) return 0;
    size_t byte = index * bits / 8;
    unsigned shift = (unsigned)(index * bits % 8);
    uint64_t word = 0;
    if (packed.size - byte >= sizeof word) {
        memcpy(&word, packed.data + byte, sizeof word);
    } else {
        memcpy(&word, packed.data + byte, packed.size - byte);
    }
    word >>= shift;
    if (shift + bits > 64) word |= (uint64_t)(uint8_t)packed.data[byte + 8] << (64 - shift);
    return word & UINT64_MAX >> (64 - bits);
}

/* ---- Runs, which levels and indices come in ---- */

typedef struct {
    size_t count;
    bool repeats; /* `bytes` holds one value, and not each of them. */
    evt_str bytes;
} run;

static bool take_run(run *out, evt_str *bytes, unsigned bits) {
    uint64_t header;
    if (!evt_varint_take(bytes, &header) || header > UINT32_MAX) return false;
    out->repeats = (header & 1) == 0;
    out->count = (size_t)(header >> 1) * (out->repeats ? 1 : 8);
    return take(&out->bytes, bytes, out->repeats ? (bits + 7) / 8 : (header >> 1) * bits);
}

/* The position of the level that starts list `row`, or for the one after the last, their number. */
static bool find_list(size_t *out, evt_str repetition, size_t row) {
    for (*out = 0; repetition.size > 0;) {
        run next;
        if (!take_run(&next, &repetition, 1) || !next.repeats) return false;
        bool starts = next.bytes.data[0] == 0;
        if (starts && row < next.count) {
            *out += row;
            return true;
        }
        if (starts) row -= next.count;
        *out += next.count;
    }
    return row == 0;
}

/* How many of the first levels stand for a value, and not for an empty list. */
static bool count_values(size_t *out, evt_str definition, size_t n_levels) {
    for (*out = 0; n_levels > 0;) {
        run next;
        if (!take_run(&next, &definition, 1) || !next.repeats) return false;
        size_t count = evt_min(next.count, n_levels);
        if (next.bytes.data[0] != 0) *out += count;
        n_levels -= count;
    }
    return true;
}

bool evt_decode_levels(evt_page_slice *out, evt_str *page, size_t row) {
    evt_str repetition, definition;
    size_t first = 0, end = 0;
    /* Levels follow their size, as a string does. */
    if (!evt_decode_string(&repetition, page) || !evt_decode_string(&definition, page) ||
        !find_list(&first, repetition, row) || !find_list(&end, repetition, row + 1) ||
        !count_values(&out->first, definition, first) || !count_values(&end, definition, end))
        return false;
    out->count = end - out->first;
    return true;
}

/* The number of levels that each list has, which is 1 for an empty one. */
static bool count_levels(int64_t *out, evt_str repetition, size_t count) {
    size_t row = 0;
    while (repetition.size > 0) {
        run next;
        if (!take_run(&next, &repetition, 1) || !next.repeats) return false;
        bool starts = next.bytes.data[0] == 0;
        if (starts ? next.count > count - row : row == 0) return false;
        if (!starts) out[row - 1] += (int64_t)next.count;
        for (size_t i = 0; starts && i < next.count; i++)
            out[row++] = 1;
    }
    return row == count;
}

bool evt_decode_lengths(int64_t *out, evt_str *page, size_t count) {
    evt_str repetition, definition;
    if (!evt_decode_string(&repetition, page) || !evt_decode_string(&definition, page) ||
        !count_levels(out, repetition, count))
        return false;
    run next = {0};
    for (size_t row = 0; row < count; row++) {
        if (next.count == 0 && (!take_run(&next, &definition, 1) || !next.repeats)) return false;
        if ((size_t)out[row] > next.count) return false;
        next.count -= (size_t)out[row];
        if (next.bytes.data[0] == 0) out[row] = 0;
    }
    return true;
}

/* Eight indices are a whole number of bytes, and those of up to a byte fit one word. */
static void unpack_narrow(uint16_t *out, evt_str packed, size_t count, unsigned bits) {
    size_t done = 0;
    for (size_t at = 0; done + 8 <= count && at + 8 <= packed.size; done += 8, at += bits) {
        uint64_t word;
        memcpy(&word, packed.data + at, sizeof word);
        for (size_t i = 0; i < 8; i++, word >>= bits)
            out[done + i] = (uint16_t)(word & ((1U << bits) - 1));
    }
    for (; done < count; done++)
        out[done] = (uint16_t)unpack(packed, done, bits);
}

static void unpack_run(uint16_t *restrict out, run from, evt_page_slice slice, unsigned bits) {
    const uint8_t *restrict bytes = (const uint8_t *)from.bytes.data;
    if (from.repeats) {
        uint16_t index = (uint16_t)unpack(from.bytes, 0, bits);
        for (size_t i = 0; i < slice.count; i++)
            out[i] = index;
    } else if (bits == 16) {
        memcpy(out, bytes + 2 * slice.first, 2 * slice.count);
    } else if (bits == 8) {
        for (size_t i = 0; i < slice.count; i++)
            out[i] = bytes[slice.first + i];
    } else if (bits < 8 && slice.first == 0) {
        unpack_narrow(out, from.bytes, slice.count, bits);
    } else {
        for (size_t i = 0; i < slice.count; i++)
            out[i] = (uint16_t)unpack(from.bytes, slice.first + i, bits);
    }
}

bool evt_decode_indices(uint16_t *out, evt_str page, evt_page_slice slice) {
    evt_str width;
    if (!take(&width, &page, 1)) return false;
    unsigned bits = (uint8_t)width.data[0];
    if (bits > 8 * sizeof *out) return false;
    while (slice.count > 0) {
        run next;
        if (!take_run(&next, &page, bits)) return false;
        size_t skipped = evt_min(slice.first, next.count);
        size_t count = evt_min(next.count - skipped, slice.count);
        unpack_run(out, next, (evt_page_slice){skipped, count}, bits);
        out += count;
        slice = (evt_page_slice){slice.first - skipped, slice.count - count};
    }
    return true;
}

/* ---- Deltas ---- */

typedef struct {
    int64_t *out;
    size_t first, end; /* The values that are wanted. */
    size_t at;         /* Of `value`. */
    uint64_t value;
} delta_walk;

static bool take_block(delta_walk *self, evt_str *page) {
    uint64_t least;
    evt_str widths, packed;
    if (!evt_varint_take(page, &least) || !take(&widths, page, EVT_MINIBLOCKS)) return false;
    least = (uint64_t)evt_unzigzag(least);
    for (size_t i = 0; i < EVT_MINIBLOCKS && self->at + 1 < self->end; i++) {
        unsigned bits = (uint8_t)widths.data[i];
        if (bits > 64 || !take(&packed, page, EVT_MINIBLOCK * bits / 8)) return false;
        packed.size += page->size; /* So that whole words can be loaded at its end too. */
        size_t count = evt_min(EVT_MINIBLOCK, self->end - 1 - self->at), at = self->at;
        uint64_t value = self->value;
        for (size_t j = 0; j < count; j++) {
            value += least + unpack(packed, j, bits);
            if (++at >= self->first) self->out[at - self->first] = (int64_t)value;
        }
        self->at = at;
        self->value = value;
    }
    return true;
}

bool evt_decode_deltas(int64_t *out, evt_str page, evt_page_slice slice) {
    uint64_t block = 0, miniblocks = 0, count = 0, first = 0;
    if (!evt_varint_take(&page, &block) || !evt_varint_take(&page, &miniblocks) ||
        !evt_varint_take(&page, &count) || !evt_varint_take(&page, &first) ||
        block != (uint64_t)EVT_MINIBLOCK * EVT_MINIBLOCKS || miniblocks != EVT_MINIBLOCKS ||
        slice.first + slice.count > count)
        return false;
    if (slice.count == 0) return true;
    delta_walk self = {out, slice.first, slice.first + slice.count, 0,
                       (uint64_t)evt_unzigzag(first)};
    if (slice.first == 0) out[0] = (int64_t)self.value;
    while (self.at + 1 < self.end) {
        if (!take_block(&self, &page)) return false;
    }
    return true;
}
