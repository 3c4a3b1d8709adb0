/* Field ids are those of the format's parquet.thrift. */
#include "dataset/parquet/page.h"

#include "dataset/parquet/encoding.h"

evt_thrift_reader evt_thrift_reader_at(evt_str file, int64_t start) {
    if (start < 0 || (uint64_t)start >= file.size) return (evt_thrift_reader){.failed = true};
    return (evt_thrift_reader){{file.data + start, file.size - (size_t)start}, false};
}

bool evt_page_find(evt_page *out, evt_str file, int64_t start, bool of_data) {
    evt_thrift_reader bytes = evt_thrift_reader_at(file, start);
    evt_thrift_struct header = {&bytes, 0}, details = {&bytes, 0};
    int64_t size = evt_thrift_int(&header, 2), stored = evt_thrift_int(&header, 3);
    if (!evt_thrift_find(&header, of_data ? 5 : 7)) return false;
    out->count = evt_thrift_int(&details, 1);
    out->encoding = evt_thrift_int(&details, 2);
    evt_thrift_leave(&details);
    evt_thrift_leave(&header);
    out->body = (evt_str){bytes.rest.data, (size_t)stored};
    out->size = (size_t)size;
    return !bytes.failed && out->count >= 0 && (uint64_t)stored <= bytes.rest.size &&
           (uint64_t)size <= EVT_LARGEST_PAGE;
}

void evt_page_space_free(evt_page_space *space) {
    evt_buffer_free(&space->indices);
    evt_buffer_free(&space->words.bytes);
}

evtok_status evt_page_check(const evt_column_reader *reader, bool sound) {
    if (sound) return EVTOK_OK;
    return EVT_FAIL(reader->ctx, EVTOK_INVALID, "a page of column '%s' is damaged",
                    reader->field->name);
}

static evtok_status read_plain(const evt_column_reader *self, evt_str body, evt_page_slice slice) {
    size_t width = evt_value_width(self->field->type);
    if (self->field->type != EVT_UTF8) {
        EVT_TRY(evt_page_check(self, slice.first + slice.count <= body.size / width));
        return evt_buffer_append(self->ctx, &self->out->values, body.data + slice.first * width,
                                 slice.count * width);
    }
    for (size_t i = 0; i < slice.first + slice.count; i++) {
        evt_str text;
        EVT_TRY(evt_page_check(self, evt_decode_string(&text, &body)));
        if (i >= slice.first) EVT_TRY(evt_values_add_string(self->ctx, self->out, text));
    }
    return EVTOK_OK;
}

static evtok_status look_up_strings(const evt_column_reader *self, evt_str entries,
                                    const uint16_t *indices, size_t count) {
    evt_page_space *space = self->space;
    space->words.bytes.size = 0;
    for (evt_str word; evt_decode_string(&word, &entries);)
        EVT_TRY(EVT_APPEND(self->ctx, space->words, word));
    for (size_t i = 0; i < count; i++) {
        EVT_TRY(evt_page_check(self, indices[i] < EVT_N_ITEMS(space->words)));
        EVT_TRY(evt_values_add_string(self->ctx, self->out, space->words.data[indices[i]]));
    }
    return EVTOK_OK;
}

/* It is inlined for each width, so that the copy is one move. */
static inline void look_up(char *restrict out, const char *restrict entries,
                           const uint16_t *restrict indices, size_t count, size_t width) {
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, entries + indices[i] * width, width);
}

static evtok_status read_coded(const evt_column_reader *self, evt_str body, evt_page_slice slice) {
    uint16_t *indices =
        evt_buffer_reuse(self->ctx, &self->space->indices, slice.count * sizeof *indices);
    if (!indices) return EVTOK_NO_MEMORY;
    EVT_TRY(evt_page_check(self, evt_decode_indices(indices, body, slice)));
    if (self->field->type == EVT_UTF8)
        return look_up_strings(self, self->dictionary, indices, slice.count);
    uint16_t highest = 0;
    for (size_t i = 0; i < slice.count; i++)
        highest = indices[i] > highest ? indices[i] : highest;
    size_t width = evt_value_width(self->field->type);
    EVT_TRY(evt_page_check(self, highest < self->dictionary.size / width));
    char *values = evt_buffer_extend(self->ctx, &self->out->values, slice.count * width);
    if (!values) return EVTOK_NO_MEMORY;
    if (width == sizeof(int32_t)) {
        look_up(values, self->dictionary.data, indices, slice.count, sizeof(int32_t));
    } else {
        look_up(values, self->dictionary.data, indices, slice.count, sizeof(int64_t));
    }
    return EVTOK_OK;
}

static evtok_status read_deltas(const evt_column_reader *self, evt_str body, evt_page_slice slice) {
    EVT_TRY(evt_page_check(self, evt_value_width(self->field->type) == sizeof(int64_t)));
    int64_t *values =
        evt_buffer_extend(self->ctx, &self->out->values, slice.count * sizeof *values);
    return values ? evt_page_check(self, evt_decode_deltas(values, body, slice)) : EVTOK_NO_MEMORY;
}

evtok_status evt_page_read(const evt_column_reader *reader, const evt_page *page,
                           evt_page_slice slice) {
    if (slice.count == 0) return EVTOK_OK;
    EVT_TRY(evt_page_check(reader, slice.count <= EVT_LARGEST_PAGE / sizeof(int64_t)));
    if (page->encoding == EVT_PARQUET_DICTIONARY) return read_coded(reader, page->body, slice);
    if (page->encoding == EVT_PARQUET_DELTA) return read_deltas(reader, page->body, slice);
    EVT_TRY(evt_page_check(reader, page->encoding == EVT_PARQUET_PLAIN));
    return read_plain(reader, page->body, slice);
}
