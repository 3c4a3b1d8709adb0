#include "dataset/parquet/thrift.h"

static void add_byte(evt_thrift *thrift, unsigned value) {
    uint8_t byte = (uint8_t)value;
    evt_text_add(thrift->text, (evt_str){(const char *)&byte, 1});
}

static void add_varint(evt_thrift *thrift, uint64_t value) {
    uint8_t bytes[EVT_VARINT_SIZE];
    size_t size = (size_t)(evt_put_varint(bytes, value) - bytes);
    evt_text_add(thrift->text, (evt_str){(const char *)bytes, size});
}

static void add_field_header(evt_thrift *thrift, int id, evt_thrift_type type) {
    if (id == EVT_THRIFT_ITEM) return;
    int *last_id = &thrift->last_ids[thrift->depth];
    add_byte(thrift, (unsigned)(id - *last_id) << 4 | type);
    *last_id = id;
}

void evt_thrift_begin(evt_thrift *thrift, int id) {
    add_field_header(thrift, id, EVT_THRIFT_STRUCT);
    thrift->last_ids[++thrift->depth] = 0;
}

void evt_thrift_end(evt_thrift *thrift) {
    add_byte(thrift, 0);
    thrift->depth--;
}

void evt_thrift_list(evt_thrift *thrift, int id, evt_thrift_type type, size_t count) {
    add_field_header(thrift, id, EVT_THRIFT_LIST);
    if (count < 15) {
        add_byte(thrift, (unsigned)count << 4 | type);
    } else {
        add_byte(thrift, 0xf0U | type);
        add_varint(thrift, count);
    }
}

void evt_thrift_true(evt_thrift *thrift, int id) {
    add_field_header(thrift, id, EVT_THRIFT_TRUE);
}

void evt_thrift_i32(evt_thrift *thrift, int id, int32_t value) {
    add_field_header(thrift, id, EVT_THRIFT_I32);
    add_varint(thrift, evt_zigzag(value));
}

void evt_thrift_i64(evt_thrift *thrift, int id, int64_t value) {
    add_field_header(thrift, id, EVT_THRIFT_I64);
    add_varint(thrift, evt_zigzag(value));
}

void evt_thrift_string(evt_thrift *thrift, int id, const char *value) {
    add_field_header(thrift, id, EVT_THRIFT_STRING);
    add_varint(thrift, strlen(value));
    evt_text_add(thrift->text, evt_str_of(value));
}
