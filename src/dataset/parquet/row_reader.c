/* Field ids are those of the format's parquet.thrift. */
#include "dataset/parquet/row_reader.h"

#include "store/backend.h"

/* The footer's size and the magic bytes. */
#define TAIL_SIZE 8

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
    evt_thrift_reader bytes = evt_thrift_reader_at(file, (int64_t)file.size - TAIL_SIZE - size);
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
    evt_column_reader values;
    evt_row_reader *reader;
    const evt_chunk_place *chunk;
} column_reader;

/* A body that is compressed is unpacked into `room`. */
static evtok_status open_page(const column_reader *self, evt_page *out, evt_buffer *room,
                              int64_t start, bool of_data) {
    EVT_TRY(evt_page_check(&self->values, evt_page_find(out, self->reader->file, start, of_data)));
    if (!self->chunk->compressed) return EVTOK_OK;
    EVT_TRY(evt_backend_decompress(self->values.ctx, room, out->size, out->body));
    out->body = (evt_str){room->data, room->size};
    return EVTOK_OK;
}

/* Read the rows of `rows` that are in a page, and take them off. They count from its first. */
static evtok_status read_page(column_reader *self, int64_t start, evt_page_slice *rows) {
    evt_page data, dictionary;
    EVT_TRY(open_page(self, &data, &self->reader->page, start, true));
    evt_page_slice slice = *rows;
    if (self->values.field->shape == EVT_PER_ROW) {
        EVT_TRY(evt_page_check(&self->values, slice.first < (uint64_t)data.count));
        slice.count = evt_min(slice.count, (size_t)data.count - slice.first);
        rows->count -= slice.count;
    } else {
        EVT_TRY(evt_page_check(&self->values, evt_decode_levels(&slice, &data.body, rows->first)));
        rows->count = 0;
    }
    if (slice.count > 0 && self->chunk->dictionary >= 0 && !self->values.dictionary.data) {
        EVT_TRY(open_page(self, &dictionary, &self->reader->dictionary, self->chunk->dictionary,
                          false));
        self->values.dictionary = dictionary.body;
    }
    return evt_page_read(&self->values, &data, slice);
}

/* Where the page that holds a row starts, and the row's place in it. */
static evtok_status find_page(const column_reader *self, int64_t *start, size_t *place,
                              size_t row) {
    evt_thrift_reader bytes = evt_thrift_reader_at(self->reader->file, self->chunk->index);
    *start = -1;
    for (size_t left = evt_thrift_items(&(evt_thrift_struct){&bytes, 0}, 1); left > 0; left--) {
        evt_thrift_struct location = {&bytes, 0};
        int64_t offset = evt_thrift_int(&location, 1), first_row = evt_thrift_int(&location, 3);
        evt_thrift_leave(&location);
        if ((uint64_t)first_row > row) break;
        *start = offset;
        *place = row - (size_t)first_row;
    }
    return evt_page_check(&self->values, *start >= 0 && !bytes.failed);
}

evtok_status evt_row_reader_read(evt_context *ctx, evt_row_reader *reader, evt_rows *rows,
                                 size_t column, size_t first, size_t count) {
    const evt_field *field = &rows->schema->fields[column];
    column_reader self = {{ctx, field, &rows->columns[column], .space = &reader->space},
                          reader,
                          &reader->chunks[column]};
    size_t before = self.values.out->values.size;
    for (evt_page_slice rest = {.count = count}; rest.count > 0;) {
        int64_t start = 0;
        EVT_TRY(find_page(&self, &start, &rest.first, first + count - rest.count));
        EVT_TRY(read_page(&self, start, &rest));
    }
    if (field->shape == EVT_PER_ROW) return EVTOK_OK;
    int64_t length =
        (int64_t)((self.values.out->values.size - before) / evt_value_width(field->type));
    return evt_rows_add_lists(ctx, rows, column, &length, 1, 0);
}

void evt_row_reader_free(evt_row_reader *reader) {
    evt_buffer_free(&reader->page);
    evt_buffer_free(&reader->dictionary);
    evt_page_space_free(&reader->space);
}
