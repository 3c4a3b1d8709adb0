#include "dataset/parquet/group.h"

#include "dataset/parquet/thrift.h"

enum {
    /* Before compression, unless one row is larger. For inputs of up to 256 KiB, Zstandard's level
     * 1 looks for shorter matches, which makes token ids several percent smaller. */
    PAGE_SIZE_TARGET = 248 << 10,
    SAMPLE_VALUES = 4096,
    SHORT_RUN = 5
};

typedef enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2 } page_type;

/* A column on its way into a group. */
typedef struct {
    const evt_field *field;
    const char *values;     /* Never NULL. */
    const int32_t *offsets; /* For lists and strings. */
    size_t n_rows;
    evt_column_cursor *cursor;
    evt_parquet_group *group;
    evt_parquet_chunk *chunk;
} column;

static bool is_list(const column *col) {
    return col->field->shape != EVT_PER_ROW;
}

static size_t values_before(const column *col, size_t row) {
    return is_list(col) ? (size_t)col->offsets[row] : row;
}

/* ---- Choosing an encoding ---- */

/* Deltas suit fine-grained times and counters, but hide repeats from the compressor. So try both
 * on a sample. */
static evtok_status try_deltas(evt_context *ctx, const column *col, size_t count) {
    evt_parquet_group *group = col->group;
    size_t n_sampled = count < SAMPLE_VALUES ? count : SAMPLE_VALUES;
    const int64_t *sample = (const int64_t *)col->values + (count - n_sampled) / 2;

    EVT_TRY(evt_compress(ctx, &group->frame, EVT_ZSTD, sample, n_sampled * sizeof *sample));
    size_t plain_size = group->frame.size;

    group->page.size = 0;
    EVT_TRY(evt_encode_deltas(ctx, &group->page, sample, n_sampled));
    EVT_TRY(evt_compress(ctx, &group->frame, EVT_ZSTD, group->page.data, group->page.size));
    if (group->frame.size < plain_size) col->chunk->encoding = EVT_PARQUET_DELTA;
    return EVTOK_OK;
}

/* Whether a column had better be laid out than keep its form. Each run costs an index, and where
 * runs are short and varied, those add up to more than deltas or matches would take. */
static bool is_better_laid_out(const column *col, size_t count) {
    const evt_values *source = col->cursor->column;
    size_t n_distinct = col->group->dictionary.count;
    if (source->form == EVT_LAID_OUT || source->form == EVT_STEPS) return false;
    if (n_distinct == 0) return true;
    return source->form == EVT_RUNS && n_distinct > 256 &&
           count < SHORT_RUN * evt_values_count(source, col->field->type);
}

static evtok_status lay_out(evt_context *ctx, column *col, size_t count) {
    evt_values *out = &col->group->laid_out;
    if (col->field->type == EVT_UTF8) {
        EVT_TRY(evt_strings_lay_out(ctx, out, col->cursor->column, count));
        col->offsets = out->offsets.data;
    } else {
        if (!evt_buffer_reuse(ctx, &out->values, count * col->cursor->width))
            return EVTOK_NO_MEMORY;
        evt_column_take(col->cursor, out->values.data, count);
    }
    col->values = out->values.data;
    *col->cursor = (evt_column_cursor){.column = out, .width = col->cursor->width};
    return EVTOK_OK;
}

static evtok_status choose_encoding(evt_context *ctx, column *col) {
    evt_page_dictionary *dictionary = &col->group->dictionary;
    evt_value_type type = col->field->type;
    size_t count = values_before(col, col->n_rows);
    EVT_TRY(evt_page_dictionary_fill(ctx, dictionary, col->cursor->column, col->field));
    if (is_better_laid_out(col, count)) {
        EVT_TRY(lay_out(ctx, col, count));
        EVT_TRY(evt_page_dictionary_fill(ctx, dictionary, col->cursor->column, col->field));
    }
    col->chunk->encoding = dictionary->count > 0 ? EVT_PARQUET_DICTIONARY : EVT_PARQUET_PLAIN;
    bool may_rise = dictionary->count == 0 && (type == EVT_INT64 || type == EVT_TIMESTAMP);
    return may_rise && count > 1 ? try_deltas(ctx, col, count) : EVTOK_OK;
}

/* ---- Cutting pages ---- */

/* About how many bytes the rows before `row` encode to. */
static size_t size_before(const column *col, size_t row) {
    size_t levels = is_list(col) ? 4 * row : 0;
    size_t count = values_before(col, row);
    if (col->chunk->encoding == EVT_PARQUET_DICTIONARY) {
        return levels + count * evt_page_dictionary_index_width(&col->group->dictionary);
    }
    if (col->field->type == EVT_UTF8) return 4 * row + (size_t)col->offsets[row];
    return levels + count * evt_value_width(col->field->type);
}

/* The row after the last one of the page that starts at row `first`. */
static size_t find_page_end(const column *col, size_t first) {
    size_t goal = size_before(col, first) + PAGE_SIZE_TARGET;
    size_t low = first + 1;
    size_t high = col->n_rows;
    while (low < high) {
        size_t middle = high - (high - low) / 2;
        if (size_before(col, middle) <= goal) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

/* ---- Writing pages ---- */

static void add_page_header(evt_text *text, const column *col, page_type type, size_t count,
                            size_t size, size_t stored_size) {
    evt_thrift thrift = {.text = text};
    evt_thrift_begin(&thrift, EVT_THRIFT_ITEM); /* PageHeader */
    evt_thrift_i32(&thrift, 1, (int32_t)type);
    evt_thrift_i32(&thrift, 2, (int32_t)size);
    evt_thrift_i32(&thrift, 3, (int32_t)stored_size);
    if (type == DATA_PAGE) {
        evt_thrift_begin(&thrift, 5); /* DataPageHeader */
        evt_thrift_i32(&thrift, 1, (int32_t)count);
        evt_thrift_i32(&thrift, 2, (int32_t)col->chunk->encoding);
        evt_thrift_i32(&thrift, 3, EVT_PARQUET_RLE); /* Of the two kinds of levels. */
        evt_thrift_i32(&thrift, 4, EVT_PARQUET_RLE);
    } else {
        evt_thrift_begin(&thrift, 7); /* DictionaryPageHeader */
        evt_thrift_i32(&thrift, 1, (int32_t)count);
        evt_thrift_i32(&thrift, 2, EVT_PARQUET_PLAIN);
    }
    evt_thrift_end(&thrift);
    evt_thrift_end(&thrift);
}

static evtok_status add_page(evt_context *ctx, const column *col, page_type type, size_t count,
                             const evt_buffer *page) {
    evt_parquet_group *group = col->group;
    evt_compression how = col->chunk->compression;
    EVT_TRY(evt_check_cancel(ctx));
    /* The chunk's compression was chosen on indices. A dictionary of ids or of the numbers of runs
     * has few matches either, but any other may have many. */
    bool follows = col->field->type != EVT_UTF8 &&
                   (col->field->limit > 0 || col->cursor->column->form == EVT_RUNS);
    if (type == DICTIONARY_PAGE && how == EVT_HUFFMAN_ONLY && !follows) how = EVT_ZSTD;
    if (how != EVT_UNCOMPRESSED)
        EVT_TRY(evt_compress(ctx, &group->frame, how, page->data, page->size));
    const evt_buffer *stored = how == EVT_UNCOMPRESSED ? page : &group->frame;
    if (page->size > INT32_MAX || stored->size > INT32_MAX || count > INT32_MAX) {
        return EVT_FAIL(ctx, EVTOK_INVALID,
                        "a row of column '%s' is too large for a Parquet page (2 GiB); "
                        "shorten histories with max_events",
                        col->field->name);
    }

    evt_text text = {.ctx = ctx, .buffer = group->bytes};
    add_page_header(&text, col, type, count, page->size, stored->size);
    size_t header_size = text.buffer.size - group->bytes.size;
    group->bytes = text.buffer;
    EVT_TRY(text.status);

    col->chunk->size += (int64_t)(header_size + stored->size);
    col->chunk->uncompressed_size += (int64_t)(header_size + page->size);
    return evt_buffer_append(ctx, &group->bytes, stored->data, stored->size);
}

static evtok_status encode_indices(evt_context *ctx, const column *col, size_t first,
                                   size_t count) {
    const evt_page_dictionary *dictionary = &col->group->dictionary;
    const evt_values *source = col->cursor->column;
    const uint16_t *indices = dictionary->indices.data;
    size_t width = evt_page_dictionary_index_width(dictionary);
    evt_buffer *page = &col->group->page;
    if (width == 0 || count == 0) return evt_encode_indices(ctx, page, NULL, NULL, count, 0);
    switch (source->form) {
    case EVT_CYCLE:
        return evt_encode_cycle(ctx, page, indices, evt_values_count(source, col->field->type),
                                first, count, dictionary->count);
    case EVT_RUNS:
        return evt_encode_runs(ctx, page, indices, col->cursor, count, width);
    case EVT_CODED:
        return evt_encode_indices(ctx, page, indices, (const uint32_t *)source->map.data + first,
                                  count, width);
    default:
        return evt_encode_indices(ctx, page, indices + first, NULL, count, width);
    }
}

static evtok_status encode_values(evt_context *ctx, const column *col, size_t first, size_t count) {
    evt_buffer *page = &col->group->page;
    if (col->chunk->encoding == EVT_PARQUET_DICTIONARY)
        return encode_indices(ctx, col, first, count);
    if (col->chunk->encoding == EVT_PARQUET_DELTA) {
        return evt_encode_deltas(ctx, page, (const int64_t *)col->values + first, count);
    }
    if (col->field->type != EVT_UTF8) {
        void *room = evt_buffer_extend(ctx, page, count * col->cursor->width);
        if (!room) return EVTOK_NO_MEMORY;
        evt_column_take(col->cursor, room, count);
        return EVTOK_OK;
    }
    for (size_t i = first; i < first + count; i++) {
        size_t size = (size_t)(col->offsets[i + 1] - col->offsets[i]);
        EVT_TRY(evt_encode_string(ctx, page, (evt_str){col->values + col->offsets[i], size}));
    }
    return EVTOK_OK;
}

/* Leaves the rows from `first` up to `end` in the group's `page`. */
static evtok_status encode_page(evt_context *ctx, size_t *n_levels, const column *col, size_t first,
                                size_t end) {
    evt_buffer *page = &col->group->page;
    page->size = 0;
    *n_levels = end - first;
    if (is_list(col))
        EVT_TRY(evt_encode_levels(ctx, n_levels, page, col->offsets + first, end - first));
    size_t first_value = values_before(col, first);
    return encode_values(ctx, col, first_value, values_before(col, end) - first_value);
}

/* The first page decides for the chunk. Runs and codes come in many small chunks, on which a trial
 * would cost as much as it saves. */
static evtok_status choose_compression(evt_context *ctx, const column *col) {
    evt_parquet_group *group = col->group;
    evt_form form = col->cursor->column->form;
    if (form != EVT_RUNS && form != EVT_CODED)
        return evt_compression_try(ctx, &col->chunk->compression, &group->frame, &group->page);
    col->chunk->compression = evt_compression_guess(&group->page);
    return EVTOK_OK;
}

static evtok_status add_chunk(evt_context *ctx, column *col) {
    const evt_page_dictionary *dictionary = &col->group->dictionary;
    evt_parquet_chunk *chunk = col->chunk;
    *chunk = (evt_parquet_chunk){0};
    EVT_TRY(choose_encoding(ctx, col));
    for (size_t first = 0, end = 0, n_levels = 0; first < col->n_rows; first = end) {
        end = find_page_end(col, first);
        EVT_TRY(encode_page(ctx, &n_levels, col, first, end));
        if (first == 0) EVT_TRY(choose_compression(ctx, col));
        if (first == 0 && chunk->encoding == EVT_PARQUET_DICTIONARY) {
            EVT_TRY(add_page(ctx, col, DICTIONARY_PAGE, dictionary->count, &dictionary->entries));
            chunk->dictionary_size = chunk->size;
        }
        chunk->n_levels += (int64_t)n_levels;
        evt_parquet_page page = {col->group->bytes.size, .first_row = first};
        EVT_TRY(add_page(ctx, col, DATA_PAGE, n_levels, &col->group->page));
        page.size = col->group->bytes.size - page.start;
        EVT_TRY(EVT_APPEND(ctx, col->group->pages, page));
        chunk->n_pages++;
    }
    return EVTOK_OK;
}

evtok_status evt_parquet_group_pack(evt_context *ctx, evt_parquet_group *group,
                                    const evt_rows *rows) {
    static const int64_t no_values = 0;
    group->n_rows = rows->count;
    group->bytes.size = group->pages.bytes.size = 0;
    for (size_t i = 0; i < rows->schema->count; i++) {
        const evt_values *source = &rows->columns[i];
        evt_column_cursor cursor = evt_column_cursor_of(rows, i);
        column col = {
            .field = &rows->schema->fields[i],
            .values = source->values.data ? source->values.data : (const void *)&no_values,
            .offsets = source->offsets.data,
            .n_rows = rows->count,
            .cursor = &cursor,
            .group = group,
            .chunk = &group->chunks[i],
        };
        EVT_TRY(add_chunk(ctx, &col));
    }
    return EVTOK_OK;
}

void evt_parquet_group_free(evt_parquet_group *group) {
    evt_buffer_free(&group->bytes);
    evt_buffer_free(&group->pages.bytes);
    evt_page_dictionary_free(&group->dictionary);
    evt_values_free(&group->laid_out);
    evt_buffer_free(&group->page);
    evt_buffer_free(&group->frame);
}
