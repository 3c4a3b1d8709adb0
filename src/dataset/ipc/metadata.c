#include "dataset/ipc/metadata.h"

#include "dataset/ipc/flatbuffer.h"

/* The fields of the tables in Arrow's Schema.fbs. */
enum { SCHEMA_ENDIANNESS, SCHEMA_COLUMNS, SCHEMA_FIELDS };
enum {
    FIELD_NAME,
    FIELD_NULLABLE,
    FIELD_KIND,
    FIELD_TYPE,
    FIELD_DICTIONARY,
    FIELD_CHILDREN,
    FIELD_FIELDS
};
enum { INT_BITS, INT_SIGNED, INT_FIELDS };
enum { FLOAT_PRECISION, FLOAT_FIELDS };
enum { TIMESTAMP_UNIT, TIMESTAMP_ZONE, TIMESTAMP_FIELDS };

/* Their enumerations. */
enum { VERSION_5 = 4 };
enum { KIND_SCHEMA = 1, KIND_BATCH = 3 };
enum { KIND_INT = 2, KIND_FLOAT = 3, KIND_UTF8 = 5, KIND_TIMESTAMP = 10, KIND_LIST = 12 };
enum { PRECISION_SINGLE = 1, PRECISION_DOUBLE = 2 };
enum { UNIT_MICROSECOND = 2 };

static evt_flat_table add_type(evt_flat_table field, uint64_t kind, size_t n_fields) {
    evt_flat_set(field, FIELD_KIND, kind);
    return evt_flat_add_table(field.text, evt_flat_link(field, FIELD_TYPE), n_fields);
}

static void add_value_type(evt_flat_table field, evt_value_type type) {
    evt_flat_table table;
    switch (type) {
    case EVT_INT32:
    case EVT_INT64:
    case EVT_UINT64:
        table = add_type(field, KIND_INT, INT_FIELDS);
        evt_flat_set(table, INT_BITS, 8 * evt_value_width(type));
        evt_flat_set(table, INT_SIGNED, type != EVT_UINT64);
        break;
    case EVT_FLOAT32:
    case EVT_FLOAT64:
        table = add_type(field, KIND_FLOAT, FLOAT_FIELDS);
        evt_flat_set(table, FLOAT_PRECISION,
                     type == EVT_FLOAT32 ? PRECISION_SINGLE : PRECISION_DOUBLE);
        break;
    case EVT_TIMESTAMP:
        table = add_type(field, KIND_TIMESTAMP, TIMESTAMP_FIELDS);
        evt_flat_set(table, TIMESTAMP_UNIT, UNIT_MICROSECOND);
        evt_flat_add_string(field.text, evt_flat_link(table, TIMESTAMP_ZONE), "UTC");
        break;
    case EVT_UTF8:
        add_type(field, KIND_UTF8, 0);
        break;
    }
}

static evt_flat_table add_field(evt_text *text, size_t link, const char *name) {
    evt_flat_table field = evt_flat_add_table(text, link, FIELD_FIELDS);
    evt_flat_add_string(text, evt_flat_link(field, FIELD_NAME), name);
    return field;
}

static void add_column(evt_text *text, size_t link, const evt_field *column) {
    evt_flat_table field = add_field(text, link, column->name);
    if (column->shape != EVT_PER_ROW) {
        add_type(field, KIND_LIST, 0);
        size_t child = evt_flat_add_links(text, evt_flat_link(field, FIELD_CHILDREN), 1);
        field = add_field(text, child, "element");
    }
    add_value_type(field, column->type);
    evt_flat_add_links(text, evt_flat_link(field, FIELD_CHILDREN), 0);
}

static void add_schema(evt_text *text, size_t link, const evt_schema *schema) {
    evt_flat_table table = evt_flat_add_table(text, link, SCHEMA_FIELDS);
    size_t first = evt_flat_add_links(text, evt_flat_link(table, SCHEMA_COLUMNS), schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        add_column(text, first + i * EVT_FLAT_LINK_SIZE, &schema->fields[i]);
    }
}

/* Returns the link to the message's header. */
static size_t begin_message(evt_text *text, uint64_t kind, size_t body_size) {
    evt_flat_table message = evt_flat_root(text, MESSAGE_FIELDS);
    evt_flat_set(message, MESSAGE_VERSION, VERSION_5);
    evt_flat_set(message, MESSAGE_KIND, kind);
    evt_flat_set(message, MESSAGE_BODY_SIZE, body_size);
    return evt_flat_link(message, MESSAGE_HEADER);
}

void evt_ipc_describe_schema(evt_text *text, const evt_schema *schema) {
    add_schema(text, begin_message(text, KIND_SCHEMA, 0), schema);
}

void evt_ipc_describe_batch(evt_text *text, const evt_ipc_batch *batch) {
    size_t header = begin_message(text, KIND_BATCH, batch->body_size);
    evt_flat_table table = evt_flat_add_table(text, header, BATCH_FIELDS);
    evt_flat_set(table, BATCH_LENGTH, batch->n_rows);
    evt_flat_add_structs(text, evt_flat_link(table, BATCH_NODES), batch->nodes, batch->n_nodes,
                         sizeof *batch->nodes);
    evt_flat_add_structs(text, evt_flat_link(table, BATCH_BUFFERS), batch->buffers,
                         batch->n_buffers, sizeof *batch->buffers);
}

void evt_ipc_describe_file(evt_text *text, const evt_schema *schema, const evt_ipc_block *blocks,
                           size_t n_blocks) {
    evt_flat_table footer = evt_flat_root(text, FOOTER_FIELDS);
    evt_flat_set(footer, FOOTER_VERSION, VERSION_5);
    add_schema(text, evt_flat_link(footer, FOOTER_SCHEMA), schema);
    evt_flat_add_structs(text, evt_flat_link(footer, FOOTER_DICTIONARIES), NULL, 0, sizeof *blocks);
    evt_flat_add_structs(text, evt_flat_link(footer, FOOTER_BATCHES), blocks, n_blocks,
                         sizeof *blocks);
}
