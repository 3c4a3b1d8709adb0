#include "dataset/parquet/encoding.h"

#include "dataset/parquet/thrift.h"

enum {
    RUN_SIZE = 6, /* The most that a run of one-byte values takes. */
    BLOCK = EVT_MINIBLOCK * EVT_MINIBLOCKS
};

static uint8_t *page_end(const evt_buffer *page) {
    return (uint8_t *)page->data + page->size;
}

static void set_page_end(evt_buffer *page, const uint8_t *end) {
    page->size = (size_t)(end - (const uint8_t *)page->data);
}

static uint8_t *put_run(uint8_t *out, uint8_t value, size_t count) {
    if (count == 0) return out;
    out = evt_put_varint(out, (uint64_t)count << 1);
    *out++ = value;
    return out;
}

/* ---- Levels ---- */

/* Levels are preceded by their size, which is known last. */
typedef struct {
    uint8_t *start;
    uint8_t *out;
    uint8_t level; /* Of the run that is still growing. */
    size_t count;
} level_runs;

static level_runs begin_runs(uint8_t *out) {
    return (level_runs){.start = out, .out = out + sizeof(uint32_t)};
}

static void add_levels(level_runs *runs, uint8_t level, size_t count) {
    if (level != runs->level) {
        runs->out = put_run(runs->out, runs->level, runs->count);
        runs->level = level;
        runs->count = 0;
    }
    runs->count += count;
}

static uint8_t *end_runs(const level_runs *runs) {
    uint8_t *end = put_run(runs->out, runs->level, runs->count);
    uint32_t size = (uint32_t)((size_t)(end - runs->start) - sizeof size);
    memcpy(runs->start, &size, sizeof size);
    return end;
}

evtok_status evt_encode_levels(evt_context *ctx, size_t *n_levels, evt_buffer *page,
                               const int32_t *offsets, size_t n_rows) {
    /* A row starts at most two runs of repetition levels and one of definition levels. */
    EVT_TRY(evt_buffer_reserve(ctx, page, 2 * sizeof(uint32_t) + n_rows * 3 * RUN_SIZE));

    level_runs repetition = begin_runs(page_end(page));
    for (size_t row = 0; row < n_rows; row++) {
        size_t length = (size_t)(offsets[row + 1] - offsets[row]);
        add_levels(&repetition, 0, 1);
        if (length > 1) add_levels(&repetition, 1, length - 1);
    }

    level_runs definition = begin_runs(end_runs(&repetition));
    *n_levels = 0;
    for (size_t row = 0; row < n_rows; row++) {
        size_t length = (size_t)(offsets[row + 1] - offsets[row]);
        size_t count = length > 0 ? length : 1;
        add_levels(&definition, length > 0, count);
        *n_levels += count;
    }
    set_page_end(page, end_runs(&definition));
    return EVTOK_OK;
}

/* ---- Strings and indices ---- */

evtok_status evt_encode_string(evt_context *ctx, evt_buffer *page, evt_str text) {
    uint32_t size = (uint32_t)text.size;
    uint8_t *out = evt_buffer_extend(ctx, page, sizeof size + size);
    if (!out) return EVTOK_NO_MEMORY;
    memcpy(out, &size, sizeof size);
    if (size > 0) memcpy(out + sizeof size, text.data, size);
    return EVTOK_OK;
}

static void narrow(uint8_t *restrict out, const uint16_t *restrict indices, size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = (uint8_t)indices[i];
}

/* Indices take whole bytes even where fewer bits would do: Zstandard models bytes, and packs these
 * smaller than it does tightly packed ones. */
evtok_status evt_encode_indices(evt_context *ctx, evt_buffer *page, const uint16_t *indices,
                                const uint32_t *codes, size_t count, size_t width) {
    size_t n_octets = (count + 7) / 8;
    size_t padded_size = n_octets * 8 * width;
    EVT_TRY(evt_buffer_reserve(ctx, page, 2 + EVT_VARINT_SIZE + padded_size));
    uint8_t *out = page_end(page);

    if (width == 0 || count == 0) {
        *out++ = 1; /* Bits in an index. Not every reader takes 0. */
        set_page_end(page, put_run(out, 0, count));
        return EVTOK_OK;
    }
    *out++ = (uint8_t)(8 * width);
    out = evt_put_varint(out, (uint64_t)n_octets << 1 | 1);
    if (codes) {
        for (size_t i = 0; i < count; i++) /* The next index overwrites an upper byte too many. */
            memcpy(out + i * width, &indices[codes[i]], sizeof *indices);
    } else if (width == 1) {
        narrow(out, indices, count);
    } else {
        memcpy(out, indices, count * width);
    }
    memset(out + count * width, 0, padded_size - count * width);
    set_page_end(page, out + padded_size);
    return EVTOK_OK;
}

evtok_status evt_encode_runs(evt_context *ctx, evt_buffer *page, const uint16_t *indices,
                             evt_column_cursor *cursor, size_t count, size_t width) {
    const uint32_t *ends = cursor->column->map.data;
    size_t run = cursor->part, n_left = cursor->column->map.size / sizeof *ends - run;
    EVT_TRY(evt_buffer_reserve(ctx, page, 1 + evt_min(n_left, count) * (RUN_SIZE + 1)));
    uint8_t *out = page_end(page);
    *out++ = (uint8_t)(8 * width);
    for (size_t at = cursor->entry, end = at + count; at < end;) {
        size_t stop = evt_min(ends[run], end);
        out = evt_put_varint(out, (stop - at) << 1);
        memcpy(out, &indices[run], sizeof *indices);
        out += width;
        run += stop == ends[run];
        at = stop;
    }
    cursor->part = run;
    cursor->entry += count;
    set_page_end(page, out);
    return EVTOK_OK;
}

/* ---- Bit packing ---- */

static unsigned bits_needed(const uint64_t *values) {
    uint64_t all = 0;
    for (size_t i = 0; i < EVT_MINIBLOCK; i++)
        all |= values[i];
    return all == 0 ? 0 : 64 - (unsigned)__builtin_clzll(all);
}

/* Stores whole words, so it needs room for one past its end. */
static uint8_t *put_miniblock(uint8_t *out, const uint64_t *values, unsigned bits) {
    uint64_t word = 0;
    unsigned used = 0;
    for (size_t i = 0; i < EVT_MINIBLOCK; i++) {
        word |= values[i] << used;
        used += bits;
        if (used >= 64) {
            memcpy(out, &word, sizeof word);
            out += sizeof word;
            used -= 64;
            word = used == 0 ? 0 : values[i] >> (bits - used);
        }
    }
    memcpy(out, &word, sizeof word);
    return out + used / 8;
}

/* These indices are packed tightly: the compressor finds the repeats whatever their width, and so
 * has fewer bytes to go through. After `period` miniblocks the packed bytes repeat too. */
evtok_status evt_encode_cycle(evt_context *ctx, evt_buffer *page, const uint16_t *cycle,
                              size_t period, size_t phase, size_t count, size_t limit) {
    unsigned bits = 64 - (unsigned)__builtin_clzll(limit - 1);
    size_t n_octets = (count + 7) / 8, size = n_octets * bits;
    EVT_TRY(evt_buffer_reserve(ctx, page,
                               1 + EVT_VARINT_SIZE + size + EVT_MINIBLOCK * sizeof *cycle + 8));
    uint8_t *start = page_end(page);
    *start++ = (uint8_t)bits;
    start = evt_put_varint(start, (uint64_t)n_octets << 1 | 1);

    uint8_t *out = start;
    for (size_t block = 0; block < period && out < start + size; block++) {
        uint64_t indices[EVT_MINIBLOCK];
        for (size_t i = 0; i < EVT_MINIBLOCK; i++)
            indices[i] = cycle[(phase + block * EVT_MINIBLOCK + i) % period];
        out = put_miniblock(out, indices, bits);
    }
    evt_repeat(start, (size_t)(out - start), size);
    set_page_end(page, start + size);
    return EVTOK_OK;
}

/* ---- Deltas ---- */

/* The `count` steps from values[0] to values[count]. They wrap around, as readers expect. */
static uint8_t *put_block(uint8_t *out, const int64_t *values, size_t count) {
    uint64_t deltas[BLOCK] = {0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        deltas[i] = (uint64_t)values[i + 1] - (uint64_t)values[i];
        if ((int64_t)deltas[i] < least) least = (int64_t)deltas[i];
    }
    for (size_t i = 0; i < count; i++)
        deltas[i] -= (uint64_t)least;

    uint8_t *widths = evt_put_varint(out, evt_zigzag(least));
    out = widths + EVT_MINIBLOCKS;
    for (size_t i = 0; i < EVT_MINIBLOCKS; i++) {
        const uint64_t *miniblock = deltas + i * EVT_MINIBLOCK;
        widths[i] = (uint8_t)bits_needed(miniblock);
        out = put_miniblock(out, miniblock, widths[i]);
    }
    return out;
}

evtok_status evt_encode_deltas(evt_context *ctx, evt_buffer *page, const int64_t *values,
                               size_t count) {
    size_t header_size = (size_t)4 * EVT_VARINT_SIZE;
    size_t block_size = EVT_VARINT_SIZE + EVT_MINIBLOCKS + (BLOCK + 1) * sizeof(uint64_t);
    EVT_TRY(evt_buffer_reserve(ctx, page, header_size + (count / BLOCK + 1) * block_size));

    uint8_t *out = evt_put_varint(page_end(page), BLOCK);
    out = evt_put_varint(out, EVT_MINIBLOCKS);
    out = evt_put_varint(out, count);
    out = evt_put_varint(out, count > 0 ? evt_zigzag(values[0]) : 0);
    for (size_t i = 0; i + 1 < count; i += BLOCK) {
        size_t left = count - 1 - i;
        out = put_block(out, values + i, left < BLOCK ? left : BLOCK);
    }
    set_page_end(page, out);
    return EVTOK_OK;
}
