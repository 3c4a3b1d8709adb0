/* Field ids are those of the format's parquet.thrift. */
#include "dataset/parquet/row_reader.h"

#include "dataset/parquet/decoding.h"
#include "dataset/parquet/encoding.h"
#include "dataset/parquet/thrift_reader.h"
#include "store/backend.h"

/* The footer's size and the magic bytes. */
#define TAIL_SIZE 8

/* Callers leave giant histories to the backend, so a page or a list that claims more is damaged. */
#define LARGEST_SIZE (256 * EVT_MIB)

static evt_thrift_reader reader_at(evt_str file, int64_t start) {
    if (start < 0 || (uint64_t)start >= file.size) return (evt_thrift_reader){.failed = true};
    return (evt_thrift_reader){{file.data + start, file.size - (size_t)start}, false};
}

/* ---- The footer ---- */

static bool take_chunk(evt_chunk_place *out, evt_thrift_reader *bytes) {
    evt_thrift_struct chunk = {bytes, 0}, metadata = {bytes, 0};
    if (!evt_thrift_find(&chunk, 3)) return false;
    out->compressed = evt_thrift_int(&metadata, 4) != 0;
    out->dictionary = evt_thrift_int(&metadata, 11);
    evt_thrift_leave(&metadata);
    out->index = evt_thrift_int(&chunk, 4);
    evt_thrift_leave(&chunk);
    return out->index >= 0 && !bytes->failed;
}

bool evt_row_reader_open(evt_row_reader *reader, evt_str file, size_t group, size_t n_columns) {
    uint32_t size = 0;
    if (file.size < TAIL_SIZE) return false;
    memcpy(&size, file.data + file.size - TAIL_SIZE, sizeof size);
    evt_thrift_reader bytes = reader_at(file, (int64_t)file.size - TAIL_SIZE - size);
    if (evt_thrift_items(&(evt_thrift_struct){&bytes, 0}, 4) <= group) return false;
    for (size_t i = 0; i < group; i++)
        evt_thrift_leave(&(evt_thrift_struct){&bytes, 0});
    if (evt_thrift_items(&(evt_thrift_struct){&bytes, 0}, 1) != n_columns) return false;
    reader->file = file;
    for (reader->n_chunks = 0; reader->n_chunks < n_columns; reader->n_chunks++) {
        if (!take_chunk(&reader->chunks[reader->n_chunks], &bytes)) return false;
    }
    return true;
}

/* ---- Pages ---- */

typedef struct {
    evt_context *ctx;
    evt_row_reader *reader;
    const evt_chunk_place *chunk;
    const evt_field *field;
    evt_values *out;
} column_reader;

typedef struct {
    evt_str body;
    int64_t count; /* Of its levels, or of its values if it has none. */
    int64_t encoding;
} page;

static evtok_status check(const column_reader *self, bool sound) {
    if (sound) return EVTOK_OK;
    return EVT_FAIL(self->ctx, EVTOK_INVALID, "a page of column '%s' is damaged",
                    self->field->name);
}

/* The body lasts until the next page is opened. */
static evtok_status open_page(const column_reader *self, page *out, int64_t start, bool of_data) {
    evt_thrift_reader bytes = reader_at(self->reader->file, start);
    evt_thrift_struct header = {&bytes, 0}, details = {&bytes, 0};
    int64_t size = evt_thrift_int(&header, 2), stored = evt_thrift_int(&header, 3);
    EVT_TRY(check(self, evt_thrift_find(&header, of_data ? 5 : 7)));
    out->count = evt_thrift_int(&details, 1);
    out->encoding = evt_thrift_int(&details, 2);
    evt_thrift_leave(&details);
    evt_thrift_leave(&header);
    EVT_TRY(check(self, !bytes.failed && out->count >= 0 && (uint64_t)stored <= bytes.rest.size &&
                            (uint64_t)size <= LARGEST_SIZE));
    out->body = (evt_str){bytes.rest.data, (size_t)stored};
    if (!self->chunk->compressed) return EVTOK_OK;
    evt_buffer *unpacked = &self->reader->page;
    EVT_TRY(evt_backend_decompress(self->ctx, unpacked, (size_t)size, out->body));
    out->body = (evt_str){unpacked->data, unpacked->size};
    return EVTOK_OK;
}

static evtok_status read_plain(const column_reader *self, evt_str body, evt_page_slice slice) {
    size_t width = evt_value_width(self->field->type);
    if (self->field->type != EVT_UTF8) {
        EVT_TRY(check(self, slice.first + slice.count <= body.size / width));
        return evt_buffer_append(self->ctx, &self->out->values, body.data + slice.first * width,
                                 slice.count * width);
    }
    for (size_t i = 0; i < slice.first + slice.count; i++) {
        evt_str text;
        EVT_TRY(check(self, evt_decode_string(&text, &body)));
        if (i >= slice.first) EVT_TRY(evt_values_add_string(self->ctx, self->out, text));
    }
    return EVTOK_OK;
}

static evtok_status look_up_strings(const column_reader *self, evt_str entries,
                                    const uint16_t *indices, size_t count) {
    evt_row_reader *reader = self->reader;
    reader->words.bytes.size = 0;
    for (evt_str word; evt_decode_string(&word, &entries);)
        EVT_TRY(EVT_APPEND(self->ctx, reader->words, word));
    for (size_t i = 0; i < count; i++) {
        EVT_TRY(check(self, indices[i] < EVT_N_ITEMS(reader->words)));
        EVT_TRY(evt_values_add_string(self->ctx, self->out, reader->words.data[indices[i]]));
    }
    return EVTOK_OK;
}

static evtok_status read_coded(const column_reader *self, evt_str body, evt_page_slice slice) {
    uint16_t *indices =
        evt_buffer_reuse(self->ctx, &self->reader->indices, slice.count * sizeof *indices);
    if (!indices) return EVTOK_NO_MEMORY;
    EVT_TRY(check(self, evt_decode_indices(indices, body, slice)));
    page dictionary;
    EVT_TRY(open_page(self, &dictionary, self->chunk->dictionary, false));
    if (self->field->type == EVT_UTF8)
        return look_up_strings(self, dictionary.body, indices, slice.count);
    size_t width = evt_value_width(self->field->type);
    char *values = evt_buffer_extend(self->ctx, &self->out->values, slice.count * width);
    if (!values) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < slice.count; i++) {
        EVT_TRY(check(self, (indices[i] + (size_t)1) * width <= dictionary.body.size));
        memcpy(values + i * width, dictionary.body.data + indices[i] * width, width);
    }
    return EVTOK_OK;
}

static evtok_status read_deltas(const column_reader *self, evt_str body, evt_page_slice slice) {
    EVT_TRY(check(self, evt_value_width(self->field->type) == sizeof(int64_t)));
    int64_t *values =
        evt_buffer_extend(self->ctx, &self->out->values, slice.count * sizeof *values);
    return values ? check(self, evt_decode_deltas(values, body, slice)) : EVTOK_NO_MEMORY;
}

/* Read the rows of `rows` that are in a page, and take them off. They count from its first. */
static evtok_status read_page(const column_reader *self, int64_t start, evt_page_slice *rows) {
    page data;
    EVT_TRY(open_page(self, &data, start, true));
    evt_page_slice slice = *rows;
    if (self->field->shape == EVT_PER_ROW) {
        EVT_TRY(check(self, slice.first < (uint64_t)data.count));
        slice.count = evt_min(slice.count, (size_t)data.count - slice.first);
        rows->count -= slice.count;
    } else {
        EVT_TRY(check(self, evt_decode_levels(&slice, &data.body, rows->first) &&
                                slice.count <= LARGEST_SIZE / sizeof(int64_t)));
        rows->count = 0;
    }
    if (slice.count == 0) return EVTOK_OK;
    if (data.encoding == EVT_PARQUET_DICTIONARY) return read_coded(self, data.body, slice);
    if (data.encoding == EVT_PARQUET_DELTA) return read_deltas(self, data.body, slice);
    EVT_TRY(check(self, data.encoding == EVT_PARQUET_PLAIN));
    return read_plain(self, data.body, slice);
}

/* Where the page that holds a row starts, and the row's place in it. */
static evtok_status find_page(const column_reader *self, int64_t *start, size_t *place,
                              size_t row) {
    evt_thrift_reader bytes = reader_at(self->reader->file, self->chunk->index);
    *start = -1;
    for (size_t left = evt_thrift_items(&(evt_thrift_struct){&bytes, 0}, 1); left > 0; left--) {
        evt_thrift_struct location = {&bytes, 0};
        int64_t offset = evt_thrift_int(&location, 1), first_row = evt_thrift_int(&location, 3);
        evt_thrift_leave(&location);
        if ((uint64_t)first_row > row) break;
        *start = offset;
        *place = row - (size_t)first_row;
    }
    return check(self, *start >= 0 && !bytes.failed);
}

evtok_status evt_row_reader_read(evt_context *ctx, evt_row_reader *reader, evt_rows *rows,
                                 size_t column, size_t first, size_t count) {
    const evt_field *field = &rows->schema->fields[column];
    column_reader self = {ctx, reader, &reader->chunks[column], field, &rows->columns[column]};
    size_t before = self.out->values.size;
    for (evt_page_slice rest = {.count = count}; rest.count > 0;) {
        int64_t start = 0;
        EVT_TRY(find_page(&self, &start, &rest.first, first + count - rest.count));
        EVT_TRY(read_page(&self, start, &rest));
    }
    if (field->shape == EVT_PER_ROW) return EVTOK_OK;
    int64_t length = (int64_t)((self.out->values.size - before) / evt_value_width(field->type));
    return evt_rows_add_lists(ctx, rows, column, &length, 1, 0);
}

void evt_row_reader_free(evt_row_reader *reader) {
    evt_buffer_free(&reader->page);
    evt_buffer_free(&reader->indices);
    evt_buffer_free(&reader->words.bytes);
}
