/* Field ids and enumerations are those of the format's parquet.thrift. */
#include "dataset/parquet/container.h"

#include "arrow/stored_ids.h"
#include "dataset/parquet/thrift.h"

static const char magic[4] = {'P', 'A', 'R', '1'};

enum { REQUIRED = 0, REPEATED = 2 };
enum { CONVERTED_UTF8 = 0, CONVERTED_LIST = 3, CONVERTED_TIMESTAMP_MICROS = 10 };
enum { LOGICAL_STRING = 1, LOGICAL_LIST = 3, LOGICAL_TIMESTAMP = 8 };
enum { CONVERTED_UINT_64 = 14 };
enum { UNIT_MICROS = 2 };
enum { CODEC_NONE = 0, CODEC_ZSTD = 6 };

static const int32_t physical_types[] = {
    [EVT_INT32] = 1,     [EVT_INT64] = 2, [EVT_FLOAT32] = 4, [EVT_FLOAT64] = 5,
    [EVT_TIMESTAMP] = 2, [EVT_UTF8] = 6,  [EVT_UINT64] = 2,
};

/* ---- The schema ---- */

/* A member of a union that has nothing more to say. */
static void add_tag(evt_thrift *thrift, int union_id, int member) {
    evt_thrift_begin(thrift, union_id);
    evt_thrift_begin(thrift, member);
    evt_thrift_end(thrift);
    evt_thrift_end(thrift);
}

static void add_leaf(evt_thrift *thrift, const char *name, const evt_field *field) {
    evt_value_type type = field->type;
    evt_thrift_begin(thrift, EVT_THRIFT_ITEM); /* SchemaElement */
    evt_thrift_i32(thrift, 1, physical_types[type]);
    evt_thrift_i32(thrift, 3, REQUIRED);
    evt_thrift_string(thrift, 4, name);
    if (type == EVT_UTF8) {
        evt_thrift_i32(thrift, 6, CONVERTED_UTF8);
        add_tag(thrift, 10, LOGICAL_STRING);
    } else if (field->stored_as && field->stored_as->converted) {
        evt_thrift_i32(thrift, 6, field->stored_as->converted);
    } else if (type == EVT_UINT64) {
        evt_thrift_i32(thrift, 6, CONVERTED_UINT_64);
    } else if (type == EVT_TIMESTAMP) {
        evt_thrift_i32(thrift, 6, CONVERTED_TIMESTAMP_MICROS);
        evt_thrift_begin(thrift, 10);
        evt_thrift_begin(thrift, LOGICAL_TIMESTAMP);
        evt_thrift_true(thrift, 1); /* isAdjustedToUTC */
        add_tag(thrift, 2, UNIT_MICROS);
        evt_thrift_end(thrift);
        evt_thrift_end(thrift);
    }
    evt_thrift_end(thrift);
}

static void add_list(evt_thrift *thrift, const evt_field *field) {
    evt_thrift_begin(thrift, EVT_THRIFT_ITEM);
    evt_thrift_i32(thrift, 3, REQUIRED);
    evt_thrift_string(thrift, 4, field->name);
    evt_thrift_i32(thrift, 5, 1); /* num_children */
    evt_thrift_i32(thrift, 6, CONVERTED_LIST);
    add_tag(thrift, 10, LOGICAL_LIST);
    evt_thrift_end(thrift);

    evt_thrift_begin(thrift, EVT_THRIFT_ITEM);
    evt_thrift_i32(thrift, 3, REPEATED);
    evt_thrift_string(thrift, 4, "list");
    evt_thrift_i32(thrift, 5, 1);
    evt_thrift_end(thrift);

    add_leaf(thrift, "element", field);
}

static void add_schema(evt_thrift *thrift, int id, const evt_schema *schema) {
    size_t n_elements = 1;
    for (size_t i = 0; i < schema->count; i++) {
        n_elements += schema->fields[i].shape == EVT_PER_ROW ? 1 : 3;
    }
    evt_thrift_list(thrift, id, EVT_THRIFT_STRUCT, n_elements);

    evt_thrift_begin(thrift, EVT_THRIFT_ITEM);
    evt_thrift_string(thrift, 4, "schema");
    evt_thrift_i32(thrift, 5, (int32_t)schema->count);
    evt_thrift_end(thrift);

    for (size_t i = 0; i < schema->count; i++) {
        const evt_field *field = &schema->fields[i];
        if (field->shape == EVT_PER_ROW) {
            add_leaf(thrift, field->name, field);
        } else {
            add_list(thrift, field);
        }
    }
}

/* ---- Row groups ---- */

static void add_encodings(evt_thrift *thrift, int id, const evt_parquet_chunk *chunk) {
    bool has_dictionary = chunk->dictionary_size > 0;
    evt_thrift_list(thrift, id, EVT_THRIFT_I32, has_dictionary ? 3 : 2);
    if (has_dictionary) evt_thrift_i32(thrift, EVT_THRIFT_ITEM, EVT_PARQUET_PLAIN);
    evt_thrift_i32(thrift, EVT_THRIFT_ITEM, EVT_PARQUET_RLE);
    evt_thrift_i32(thrift, EVT_THRIFT_ITEM, (int32_t)chunk->encoding);
}

static void add_path(evt_thrift *thrift, int id, const evt_field *field) {
    bool is_list = field->shape != EVT_PER_ROW;
    evt_thrift_list(thrift, id, EVT_THRIFT_STRING, is_list ? 3 : 1);
    evt_thrift_string(thrift, EVT_THRIFT_ITEM, field->name);
    if (is_list) {
        evt_thrift_string(thrift, EVT_THRIFT_ITEM, "list");
        evt_thrift_string(thrift, EVT_THRIFT_ITEM, "element");
    }
}

static void add_chunk(evt_thrift *thrift, const evt_field *field, const evt_written_chunk *written,
                      int64_t indexes_start) {
    const evt_parquet_chunk *chunk = &written->chunk;
    int64_t start = written->start;
    evt_thrift_begin(thrift, EVT_THRIFT_ITEM); /* ColumnChunk */
    evt_thrift_i64(thrift, 2, 0);              /* file_offset: required, but no longer used. */
    evt_thrift_begin(thrift, 3);               /* ColumnMetaData */
    evt_thrift_i32(thrift, 1, physical_types[field->type]);
    add_encodings(thrift, 2, chunk);
    add_path(thrift, 3, field);
    evt_thrift_i32(thrift, 4, chunk->compression == EVT_UNCOMPRESSED ? CODEC_NONE : CODEC_ZSTD);
    evt_thrift_i64(thrift, 5, chunk->n_levels);
    evt_thrift_i64(thrift, 6, chunk->uncompressed_size);
    evt_thrift_i64(thrift, 7, chunk->size);
    evt_thrift_i64(thrift, 9, start + chunk->dictionary_size); /* The first data page. */
    if (chunk->dictionary_size > 0) evt_thrift_i64(thrift, 11, start);
    evt_thrift_end(thrift);
    evt_thrift_i64(thrift, 4, indexes_start + (int64_t)written->index_start);
    evt_thrift_i32(thrift, 5, (int32_t)written->index_size);
    evt_thrift_end(thrift);
}

static void add_group(evt_thrift *thrift, const evt_schema *schema, const evt_written_chunk *chunks,
                      int64_t indexes_start) {
    int64_t size = 0;
    int64_t uncompressed_size = 0;
    evt_thrift_begin(thrift, EVT_THRIFT_ITEM); /* RowGroup */
    evt_thrift_list(thrift, 1, EVT_THRIFT_STRUCT, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        add_chunk(thrift, &schema->fields[i], &chunks[i], indexes_start);
        size += chunks[i].chunk.size;
        uncompressed_size += chunks[i].chunk.uncompressed_size;
    }
    evt_thrift_i64(thrift, 2, uncompressed_size);
    evt_thrift_i64(thrift, 3, chunks->n_rows);
    evt_thrift_i64(thrift, 5, chunks->start);
    evt_thrift_i64(thrift, 6, size);
    evt_thrift_end(thrift);
}

static void add_offset_index(evt_thrift *thrift, const evt_parquet_group *group, size_t first,
                             size_t count, int64_t group_start) {
    evt_thrift_begin(thrift, EVT_THRIFT_ITEM);
    evt_thrift_list(thrift, 1, EVT_THRIFT_STRUCT, count);
    const evt_parquet_page *pages = group->pages.data;
    for (size_t i = first; i < first + count; i++) {
        evt_thrift_begin(thrift, EVT_THRIFT_ITEM); /* PageLocation */
        evt_thrift_i64(thrift, 1, group_start + (int64_t)pages[i].start);
        evt_thrift_i32(thrift, 2, (int32_t)pages[i].size);
        evt_thrift_i64(thrift, 3, (int64_t)pages[i].first_row);
        evt_thrift_end(thrift);
    }
    evt_thrift_end(thrift);
}

/* ---- The file ---- */

evtok_status evt_parquet_write_start(evt_context *ctx, evt_output *output) {
    return evt_output_write(ctx, output, magic, sizeof magic);
}

evtok_status evt_parquet_write_group(evt_context *ctx, evt_output *output,
                                     evt_parquet_footer *footer, const evt_schema *schema,
                                     const evt_parquet_group *group) {
    evt_written_chunk *written = EVT_EXTEND(ctx, footer->chunks, schema->count);
    if (!written) return EVTOK_NO_MEMORY;
    evt_text text = {.ctx = ctx, .buffer = footer->indexes};
    int64_t group_start = evt_output_size(output), start = group_start;
    for (size_t i = 0, page = 0; i < schema->count; i++) {
        const evt_parquet_chunk *chunk = &group->chunks[i];
        size_t before = text.buffer.size;
        add_offset_index(&(evt_thrift){.text = &text}, group, page, chunk->n_pages, group_start);
        written[i] = (evt_written_chunk){*chunk, start, (int64_t)group->n_rows, before,
                                         text.buffer.size - before};
        page += chunk->n_pages;
        start += chunk->size;
    }
    footer->indexes = text.buffer;
    EVT_TRY(text.status);

    footer->n_groups++;
    footer->n_rows += (int64_t)group->n_rows;
    return evt_output_write(ctx, output, group->bytes.data, group->bytes.size);
}

evtok_status evt_parquet_write_end(evt_context *ctx, evt_output *output,
                                   const evt_parquet_footer *footer, const evt_schema *schema) {
    int64_t indexes_start = evt_output_size(output);
    if (footer->indexes.size > 0)
        EVT_TRY(evt_output_write(ctx, output, footer->indexes.data, footer->indexes.size));
    evt_text text = {.ctx = ctx};
    evt_thrift thrift = {.text = &text};
    evt_thrift_begin(&thrift, EVT_THRIFT_ITEM); /* FileMetaData */
    evt_thrift_i32(&thrift, 1, 1);              /* version */
    add_schema(&thrift, 2, schema);
    evt_thrift_i64(&thrift, 3, footer->n_rows);
    evt_thrift_list(&thrift, 4, EVT_THRIFT_STRUCT, footer->n_groups);
    for (size_t i = 0; i < footer->n_groups; i++)
        add_group(&thrift, schema, footer->chunks.data + i * schema->count, indexes_start);
    evt_thrift_string(&thrift, 6, "evtok"); /* No version, so that releases write equal bytes. */
    evt_thrift_end(&thrift);

    uint32_t size = (uint32_t)text.buffer.size;
    evt_text_add(&text, (evt_str){(const char *)&size, sizeof size});
    evt_text_add(&text, (evt_str){magic, sizeof magic});

    evtok_status status = text.status;
    if (status == EVTOK_OK && text.buffer.size > INT32_MAX / 2)
        status = EVT_FAIL(ctx, EVTOK_INVALID, "too many row groups for one file; use more shards");
    if (status == EVTOK_OK) {
        status = evt_output_write(ctx, output, text.buffer.data, text.buffer.size);
    }
    evt_text_free(&text);
    return status;
}

void evt_parquet_footer_free(evt_parquet_footer *footer) {
    evt_buffer_free(&footer->chunks.bytes);
    evt_buffer_free(&footer->indexes);
}
