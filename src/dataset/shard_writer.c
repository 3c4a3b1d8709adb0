#include "dataset/shard_writer.h"

#include "arrow/stored_ids.h"
#include "dataset/ipc/container.h"
#include "dataset/parquet/container.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "evtok stores values as they lie in memory, so it needs a little-endian machine"
#endif

struct evt_packed {
    evtok_table_format format;
    evt_schema schema;
    evt_rows rows;                      /* Borrowed, as the file has them. */
    evt_values strings[EVT_MAX_FIELDS]; /* For Arrow IPC, those that were not laid out. */
    evt_buffer ids;                     /* If they are stored in another type. */
    evt_parquet_group parquet;
};

struct evt_shard_writer {
    evtok_table_format format;
    evt_schema schema;
    evt_output *output;
    evt_parquet_footer parquet_footer;
    evt_buffer ipc_blocks;
};

evtok_status evt_packed_new(evt_context *ctx, evt_packed **out, evtok_table_format format) {
    *out = evt_alloc_zeroed(ctx, 1, sizeof **out);
    if (!*out) return EVTOK_NO_MEMORY;
    (*out)->format = format;
    return EVTOK_OK;
}

static evtok_status convert_ids(evt_context *ctx, evt_packed *packed) {
    evt_field *field = &packed->schema.fields[EVT_ENTITY_ID];
    evt_values *column = &packed->rows.columns[EVT_ENTITY_ID];
    if (!field->stored_as) return EVTOK_OK;
    EVT_TRY(evt_store_ids(ctx, &packed->ids, column, field));
    *column = (evt_values){.form = column->form, .values = packed->ids, .map = column->map};
    field->type = field->stored_as->physical;
    return EVTOK_OK;
}

evtok_status evt_packed_fill(evt_context *ctx, evt_packed *packed, const evt_rows *rows) {
    evt_schema_outside(&packed->schema, rows->schema);
    evt_rows_outside(&packed->rows, &packed->schema, rows);
    EVT_TRY(convert_ids(ctx, packed));
    if (packed->format == EVTOK_PARQUET)
        return evt_parquet_group_pack(ctx, &packed->parquet, &packed->rows);
    /* A batch states the size of its strings before it has them. */
    for (size_t i = 0; i < packed->schema.count; i++) {
        evt_values *column = &packed->rows.columns[i];
        if (column->form == EVT_LAID_OUT || packed->schema.fields[i].type != EVT_UTF8) continue;
        EVT_TRY(evt_strings_lay_out(ctx, &packed->strings[i], column, rows->count));
        *column = packed->strings[i];
    }
    return EVTOK_OK;
}

void evt_packed_free(evt_packed *packed) {
    if (!packed) return;
    for (size_t i = 0; i < EVT_MAX_FIELDS; i++)
        evt_values_free(&packed->strings[i]);
    evt_buffer_free(&packed->ids);
    evt_parquet_group_free(&packed->parquet);
    evt_free(packed);
}

static evtok_status start_file(evt_context *ctx, evt_shard_writer *writer, const char *path) {
    EVT_TRY(evt_output_open(ctx, &writer->output, path));
    if (writer->format == EVTOK_ARROW) {
        return evt_ipc_write_start(ctx, writer->output, &writer->schema);
    }
    return evt_parquet_write_start(ctx, writer->output);
}

evtok_status evt_shard_writer_open(evt_context *ctx, evt_shard_writer **out, const char *path,
                                   evtok_table_format format, const evt_schema *schema) {
    *out = NULL;
    evt_shard_writer *writer = evt_alloc_zeroed(ctx, 1, sizeof *writer);
    if (!writer) return EVTOK_NO_MEMORY;
    writer->format = format;
    evt_schema_outside(&writer->schema, schema);
    evt_field *ids = &writer->schema.fields[EVT_ENTITY_ID];
    if (ids->stored_as) ids->type = ids->stored_as->physical;

    evtok_status status = start_file(ctx, writer, path);
    if (status != EVTOK_OK) {
        evt_shard_writer_free(writer);
        return status;
    }
    *out = writer;
    return EVTOK_OK;
}

evtok_status evt_shard_writer_append(evt_context *ctx, evt_shard_writer *writer,
                                     const evt_packed *packed, evt_group_entry *entry) {
    evt_output *output = writer->output;
    if (writer->format == EVTOK_ARROW) {
        EVT_TRY(evt_ipc_write_batch(ctx, output, &writer->ipc_blocks, &packed->rows));
    } else {
        EVT_TRY(evt_parquet_write_group(ctx, output, &writer->parquet_footer, &writer->schema,
                                        &packed->parquet));
    }
    entry->end = evt_output_size(output);
    entry->checksum = evt_output_checksum(output);
    return EVTOK_OK;
}

evtok_status evt_shard_writer_finish(evt_context *ctx, evt_shard_writer *writer, int64_t *size,
                                     uint64_t *checksum) {
    evt_output *output = writer->output;
    if (writer->format == EVTOK_ARROW) {
        EVT_TRY(evt_ipc_write_end(ctx, output, &writer->ipc_blocks, &writer->schema));
    } else {
        EVT_TRY(evt_parquet_write_end(ctx, output, &writer->parquet_footer, &writer->schema));
    }
    EVT_TRY(evt_output_finish(ctx, output));
    *size = evt_output_size(output);
    *checksum = evt_output_checksum(output);
    return EVTOK_OK;
}

void evt_shard_writer_free(evt_shard_writer *writer) {
    if (!writer) return;
    evt_output_free(writer->output);
    evt_parquet_footer_free(&writer->parquet_footer);
    evt_buffer_free(&writer->ipc_blocks);
    evt_free(writer);
}
