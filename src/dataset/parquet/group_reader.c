#include "dataset/parquet/group_reader.h"

#include "store/backend.h"

typedef struct {
    evt_page page;
    size_t column;
    bool is_dictionary, compressed;
    size_t n_rows;
} listed_page;

typedef struct {
    evt_context *ctx;
    evt_rows *rows;
    const evt_row_reader *file;
    EVT_BUFFER_OF(listed_page) pages;
    evt_buffer frames, unpacked, lengths;
    size_t unpacked_size;
    evt_page_space space;
} reader;

static evt_column_reader column_of(reader *self, size_t column) {
    return (evt_column_reader){self->ctx, &self->rows->schema->fields[column],
                               &self->rows->columns[column], .space = &self->space};
}

static evtok_status list_page(reader *self, listed_page listed, int64_t start) {
    evt_column_reader column = column_of(self, listed.column);
    EVT_TRY(evt_page_check(
        &column, evt_page_find(&listed.page, self->file->file, start, !listed.is_dictionary)));
    if (listed.compressed) {
        self->unpacked_size += listed.page.size;
        EVT_TRY(evt_page_check(&column, self->unpacked_size <= EVT_LARGEST_GROUP &&
                                            self->frames.size <= self->file->file.size));
        EVT_TRY(evt_buffer_append(self->ctx, &self->frames, listed.page.body.data,
                                  listed.page.body.size));
    }
    return EVT_APPEND(self->ctx, self->pages, listed);
}

/* The chunk's OffsetIndex has each page's place and its first row. */
static evtok_status list_pages(reader *self, size_t column, evt_chunk_place chunk, size_t n_rows) {
    evt_column_reader values = column_of(self, column);
    listed_page listed = {.column = column, .is_dictionary = true, .compressed = chunk.compressed};
    if (chunk.dictionary >= 0) EVT_TRY(list_page(self, listed, chunk.dictionary));
    listed.is_dictionary = false;
    evt_thrift_reader bytes = evt_thrift_reader_at(self->file->file, chunk.index);
    size_t count = evt_thrift_items(&(evt_thrift_struct){&bytes, 0}, 1);
    for (size_t i = 0; i < count; i++) {
        evt_thrift_struct location = {&bytes, 0};
        int64_t start = evt_thrift_int(&location, 1);
        size_t first_row = (size_t)evt_thrift_int(&location, 3), left = listed.n_rows;
        evt_thrift_leave(&location);
        /* A page has all the rows that are left, until the next is found to start. */
        listed.n_rows = n_rows - first_row;
        EVT_TRY(evt_page_check(&values, first_row < n_rows &&
                                            (i == 0 ? first_row == 0 : listed.n_rows < left)));
        if (i > 0) self->pages.data[EVT_N_ITEMS(self->pages) - 1].n_rows -= listed.n_rows;
        EVT_TRY(list_page(self, listed, start));
    }
    return evt_page_check(&values, count > 0 && !bytes.failed);
}

/* All at once, since a backend in Python takes the GIL for each call. */
static evtok_status unpack_pages(reader *self) {
    if (self->frames.size > 0)
        EVT_TRY(evt_backend_decompress(self->ctx, &self->unpacked, self->unpacked_size,
                                       (evt_str){self->frames.data, self->frames.size}));
    for (size_t i = 0, at = 0; i < EVT_N_ITEMS(self->pages); i++) {
        evt_page *page = &self->pages.data[i].page;
        if (!self->pages.data[i].compressed || !self->unpacked.data) continue;
        page->body = (evt_str){(const char *)self->unpacked.data + at, page->size};
        at += page->size;
    }
    return EVTOK_OK;
}

static evtok_status read_page(reader *self, const evt_column_reader *column, listed_page listed) {
    evt_page_slice slice = {.count = listed.n_rows};
    if (column->field->shape != EVT_PER_ROW) {
        int64_t *lengths =
            evt_buffer_reuse(self->ctx, &self->lengths, listed.n_rows * sizeof *lengths);
        if (!lengths) return EVTOK_NO_MEMORY;
        EVT_TRY(
            evt_page_check(column, evt_decode_lengths(lengths, &listed.page.body, listed.n_rows)));
        EVT_TRY(
            evt_rows_add_lists(self->ctx, self->rows, listed.column, lengths, listed.n_rows, 0));
        slice.count = 0;
        for (size_t i = 0; i < listed.n_rows; i++)
            slice.count += (size_t)lengths[i];
    }
    return evt_page_read(column, &listed.page, slice);
}

static evtok_status read_all(reader *self, size_t count) {
    const evt_schema *schema = self->rows->schema;
    size_t stored[EVT_MAX_FIELDS], n_stored = evt_stored_columns(stored, schema);
    for (size_t place = 0; place < n_stored; place++) {
        if (!evt_is_unread(schema, stored[place]))
            EVT_TRY(list_pages(self, stored[place], self->file->chunks[place], count));
    }
    EVT_TRY(unpack_pages(self));
    evt_column_reader column = {0};
    for (size_t i = 0; i < EVT_N_ITEMS(self->pages); i++) {
        const listed_page *listed = &self->pages.data[i];
        if (i == 0 || listed->column != listed[-1].column) column = column_of(self, listed->column);
        if (listed->is_dictionary) column.dictionary = listed->page.body;
        if (!listed->is_dictionary) EVT_TRY(read_page(self, &column, *listed));
    }
    for (size_t i = 0; i < schema->count; i++) {
        if (!schema->fields[i].copy_of || evt_is_unread(schema, i)) continue;
        evt_buffer original = self->rows->columns[schema->fields[i].copy_of].values;
        EVT_TRY(evt_buffer_append(self->ctx, &self->rows->columns[i].values, original.data,
                                  original.size));
    }
    self->rows->count = count;
    return EVTOK_OK;
}

evtok_status evt_read_whole_group(evt_context *ctx, evt_rows *rows, const evt_row_reader *file,
                                  size_t count) {
    reader self = {ctx, rows, .file = file};
    evtok_status status = read_all(&self, count);
    evt_buffer *buffers[] = {&self.pages.bytes, &self.frames, &self.unpacked, &self.lengths};
    for (size_t i = 0; i < sizeof buffers / sizeof(void *); i++)
        evt_buffer_free(buffers[i]);
    evt_page_space_free(&self.space);
    return status;
}
