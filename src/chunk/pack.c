#include "chunk/pack.h"

#define INDEX_MASK 0xffff

/* How many values are looked at between two chances to stop looking. */
#define STRETCH 256

/* ---- The order ---- */

/* A stable counting sort by the byte at `shift`. `starts` has how many entries have each value. */
static void sort_by_byte(uint32_t *restrict to, const uint32_t *restrict from, size_t count,
                         uint32_t *restrict starts, int shift) {
    for (uint32_t byte = 0, start = 0; byte < 256; byte++) {
        uint32_t size = starts[byte];
        starts[byte] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[starts[from[i] >> shift & 0xff]++] = from[i];
}

/* `falls` says whether any row has a lower partition than the row before it. */
static void order_rows(uint32_t *restrict order, uint32_t *restrict spare,
                       const uint64_t *restrict hashes, size_t count) {
    uint32_t low[256] = {0}, high[256] = {0}, falls = 0;
    for (uint32_t i = 0, previous = 0; i < count; i++) {
        uint32_t partition = evt_partition_of(hashes[i]);
        order[i] = partition << 16 | i;
        low[partition & 0xff]++;
        high[partition >> 8]++;
        falls |= partition < previous;
        previous = partition;
    }
    if (!falls) return;
    sort_by_byte(spare, order, count, low, 16);
    sort_by_byte(order, spare, count, high, 24);
}

/* ---- The widths ---- */

static uint16_t width_for(uint64_t most) {
    return (uint16_t)(most == 0 ? 0 : 8 - __builtin_clzll(most) / 8);
}

EVT_SPECIALIZED uint64_t cell_of(const void *values, size_t row, evt_stored_as stored_as,
                                 double scale) {
    if (stored_as == EVT_STORED_CODE) return ((const uint32_t *)values)[row];
    uint64_t word = evt_load_word((const uint64_t *)values + row);
    if (stored_as == EVT_STORED_ID) return evt_unmix(word);
    return stored_as == EVT_STORED_DECIMAL ? evt_cell_of_decimal(word, scale) : word;
}

static evt_chunk_column format_codes(const uint32_t *codes, size_t count) {
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++)
        bits |= codes[i];
    return (evt_chunk_column){.width = width_for(bits), .stored_as = EVT_STORED_CODE};
}

/* Hashes of texts and most fractions need all eight bytes, which their first few values show. */
EVT_SPECIALIZED evt_chunk_column format_words(const void *words, size_t count,
                                              evt_stored_as stored_as) {
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t first = 0; first < count; first += STRETCH) {
        for (size_t i = first; i < evt_min(first + STRETCH, count); i++) {
            uint64_t cell = cell_of(words, i, stored_as, 0);
            least = cell < least ? cell : least;
            most = cell > most ? cell : most;
        }
        if (width_for(most - least) == 8) break;
    }
    return (evt_chunk_column){least, 0, width_for(most - least), (uint16_t)stored_as, 0};
}

/* False unless every word is a double that is a whole number once it is multiplied by `scale`. */
static bool format_decimals(evt_chunk_column *out, const void *words, size_t count,
                            uint32_t scale) {
    uint64_t bits = 0, changed = 0;
    for (size_t first = 0; first < count && !changed; first += STRETCH) {
        for (size_t i = first; i < evt_min(first + STRETCH, count); i++) {
            uint64_t word = cell_of(words, i, EVT_STORED_WORD, 0);
            uint64_t cell = evt_cell_of_decimal(word, scale);
            bits |= cell;
            changed |= evt_decimal_of_cell(cell, scale) ^ word;
        }
    }
    *out = (evt_chunk_column){0, 0, width_for(bits), EVT_STORED_DECIMAL, scale};
    return !changed;
}

static evt_chunk_column format_texts(const evt_str *texts, size_t count) {
    uint64_t size = 0, present = 0;
    for (size_t i = 0; i < count; i++) {
        size += texts[i].size;
        present |= texts[i].data != NULL;
    }
    return (evt_chunk_column){.width = width_for(2 * size + present)};
}

static evt_chunk_column format_column(const evt_block *block, size_t column) {
    if (!evt_block_has_column(block, column)) return (evt_chunk_column){0};
    evt_cell_kind kind = block->shape->kinds[column];
    const void *values = block->columns[column];
    if (kind == EVT_CODES) return format_codes(values, block->count);
    if (kind == EVT_TEXTS) return format_texts(values, block->count);
    if (column == EVT_HASH_COLUMN) return format_words(values, block->count, EVT_STORED_ID);
    /* The few rows of a history that is being served are not worth narrowing. */
    if (block->count < STRETCH) return (evt_chunk_column){.width = 8, .stored_as = EVT_STORED_WORD};
    evt_chunk_column decimals;
    for (uint32_t scale = 1; column >= EVT_FIRST_FIELD && scale <= 10000; scale *= 100) {
        if (format_decimals(&decimals, values, block->count, scale)) return decimals;
    }
    return format_words(values, block->count, EVT_STORED_WORD);
}

evtok_status evt_chunker_begin(evt_context *ctx, evt_chunker *chunker, const evt_block *block) {
    size_t n_columns = block->shape->n_columns;
    chunker->block = block;
    chunker->columns = evt_buffer_reuse(ctx, &chunker->memory,
                                        n_columns * sizeof *chunker->columns +
                                            2 * block->count * sizeof *chunker->order);
    if (!chunker->columns) return EVTOK_NO_MEMORY;
    chunker->order = (uint32_t *)(chunker->columns + n_columns);
    order_rows(chunker->order, chunker->order + block->count, block->columns[EVT_HASH_COLUMN],
               block->count);
    for (size_t i = 0; i < n_columns; i++)
        chunker->columns[i] = format_column(block, i);
    return EVTOK_OK;
}

/* ---- Sizes ---- */

/* The column's texts, unless it is of another kind or has none. */
static const evt_str *texts_of(const evt_chunker *chunker, size_t column) {
    bool any = chunker->block->shape->kinds[column] == EVT_TEXTS && chunker->columns[column].width;
    return any ? chunker->block->columns[column] : NULL;
}

void evt_chunker_measure(const evt_chunker *chunker, uint64_t *restrict partition_sizes) {
    const uint32_t *order = chunker->order;
    size_t count = chunker->block->count, row_size = chunker->block->shape->row_size;
    for (size_t i = 0; i < count; i++)
        partition_sizes[order[i] >> 16] += row_size;
    for (size_t column = 0; column < chunker->block->shape->first_carried; column++) {
        const evt_str *texts = texts_of(chunker, column);
        for (size_t i = 0; texts && i < count; i++)
            partition_sizes[order[i] >> 16] += texts[order[i] & INDEX_MASK].size;
    }
}

static size_t padded(size_t size) {
    return (size + 7) & ~(size_t)7;
}

static size_t header_size(const evt_chunker *chunker) {
    return sizeof(evt_chunk) + chunker->block->shape->n_columns * sizeof(evt_chunk_column);
}

size_t evt_chunker_size(const evt_chunker *chunker, size_t first, size_t count) {
    size_t total = header_size(chunker) + EVT_CHUNK_PADDING;
    for (size_t column = 0; column < chunker->block->shape->n_columns; column++) {
        const evt_str *texts = texts_of(chunker, column);
        size_t size = (count + (texts != NULL)) * chunker->columns[column].width;
        for (size_t i = first; texts && i < first + count; i++)
            size += texts[chunker->order[i] & INDEX_MASK].size;
        total += padded(size);
    }
    return total;
}

/* ---- Writing ---- */

/* This also writes over the bytes after the cell, so cells are written in order. */
static inline void put_cell(char *cells, size_t width, size_t i, uint64_t cell) {
    memcpy(cells + i * width, &cell, sizeof cell);
}

/* Like pack_texts(), it returns the bytes that it wrote. */
EVT_SPECIALIZED size_t pack_numbers(char *restrict out, const void *restrict values,
                                    const uint32_t *restrict order, size_t count,
                                    evt_chunk_column format, evt_stored_as stored_as) {
    if (format.width == 0) return 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        uint64_t cell = cell_of(values, order[i] & INDEX_MASK, stored_as, format.scale);
        put_cell(out, format.width, i, cell - format.base);
    }
    return count * format.width;
}

static size_t pack_texts(char *out, const evt_str *texts, const uint32_t *order, size_t count,
                         size_t width) {
    if (width == 0) return 0;
    put_cell(out, width, 0, 0);
    for (size_t i = 0, end = 0; i < count; i++) {
        evt_str text = texts[order[i] & INDEX_MASK];
        end += text.size;
        put_cell(out, width, i + 1, 2 * end + (text.data != NULL));
    }
    size_t size = (count + 1) * width;
    for (size_t i = 0; i < count; i++) {
        evt_str text = texts[order[i] & INDEX_MASK];
        if (text.data) evt_str_copy(out + size, text);
        size += text.size;
    }
    return size;
}

/* A block is larger than the nearest caches, and a column comes back faster in order. */
static void prefetch_all(const char *bytes, size_t size) {
    for (size_t at = 0; at < size; at += EVT_CACHE_LINE)
        __builtin_prefetch(bytes + at, 0, 2);
}

void evt_chunker_write(evt_chunk *out, const evt_chunker *chunker, size_t first, size_t count) {
    const evt_block_shape *shape = chunker->block->shape;
    const uint32_t *order = chunker->order + first;
    out->source = shape->source;
    out->n_columns = shape->n_columns;
    out->count = (uint32_t)count;
    for (size_t i = 0, start = header_size(chunker); i < shape->n_columns; i++) {
        evt_chunk_column format = chunker->columns[i];
        const void *values = chunker->block->columns[i];
        char *cells = (char *)out + start;
        size_t size = 0;
        if (count == chunker->block->count && format.width > 0)
            prefetch_all(values, count * evt_cell_size(shape->kinds[i]));
        if (shape->kinds[i] == EVT_TEXTS) {
            size = pack_texts(cells, values, order, count, format.width);
        } else if (format.stored_as == EVT_STORED_CODE) {
            size = pack_numbers(cells, values, order, count, format, EVT_STORED_CODE);
        } else if (format.stored_as == EVT_STORED_ID) {
            size = pack_numbers(cells, values, order, count, format, EVT_STORED_ID);
        } else if (format.stored_as == EVT_STORED_DECIMAL) {
            size = pack_numbers(cells, values, order, count, format, EVT_STORED_DECIMAL);
        } else {
            size = pack_numbers(cells, values, order, count, format, EVT_STORED_WORD);
        }
        /* Padding may be spilled, and must not carry stale memory to disk. */
        memset(cells + size, 0, padded(size) - size + EVT_CHUNK_PADDING);
        format.start = start;
        out->columns[i] = format;
        start += padded(size);
    }
}

void evt_chunker_free(evt_chunker *chunker) {
    evt_buffer_free(&chunker->memory);
}
