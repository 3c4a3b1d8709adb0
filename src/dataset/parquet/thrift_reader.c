#include "dataset/parquet/thrift_reader.h"

/* A footer's schema goes the deepest, and to less than this. */
#define MOST_DEPTH 12
#define LONG_LIST 15

static void fail(evt_thrift_reader *reader) {
    *reader = (evt_thrift_reader){.failed = true};
}

/* At the end of the bytes it is 0, which ends a struct. */
static unsigned peek(const evt_thrift_reader *reader) {
    return reader->rest.size > 0 ? (uint8_t)reader->rest.data[0] : 0;
}

static void skip_bytes(evt_thrift_reader *reader, uint64_t count) {
    if (count > reader->rest.size) {
        fail(reader);
    } else if (count > 0) {
        reader->rest = (evt_str){reader->rest.data + count, reader->rest.size - (size_t)count};
    }
}

static unsigned take_byte(evt_thrift_reader *reader) {
    unsigned byte = peek(reader);
    skip_bytes(reader, 1);
    return byte;
}

static uint64_t take_varint(evt_thrift_reader *reader) {
    uint64_t value = 0;
    if (evt_varint_take(&reader->rest, &value)) return value;
    fail(reader);
    return 0;
}

static size_t take_list(evt_thrift_reader *reader, unsigned *type) {
    unsigned header = take_byte(reader);
    uint64_t count = header >> 4 == LONG_LIST ? take_varint(reader) : header >> 4;
    *type = header & 15;
    if (count <= reader->rest.size) return (size_t)count;
    fail(reader);
    return 0;
}

static void skip_value(evt_thrift_reader *reader, unsigned type, int depth) {
    if (type == EVT_THRIFT_I32 || type == EVT_THRIFT_I64) {
        take_varint(reader);
    } else if (type == EVT_THRIFT_STRING) {
        skip_bytes(reader, take_varint(reader));
    } else if (type == EVT_THRIFT_LIST && depth < MOST_DEPTH) {
        unsigned item_type = 0;
        size_t count = take_list(reader, &item_type);
        /* Such items would take no bytes here, and so no time limit would hold. */
        if (item_type == EVT_THRIFT_TRUE) fail(reader);
        for (; count > 0 && !reader->failed; count--)
            skip_value(reader, item_type, depth + 1);
    } else if (type == EVT_THRIFT_STRUCT && depth < MOST_DEPTH) {
        for (unsigned header = take_byte(reader); header != 0; header = take_byte(reader))
            skip_value(reader, header & 15, depth + 1);
    } else if (type != EVT_THRIFT_TRUE) {
        fail(reader);
    }
}

bool evt_thrift_find(evt_thrift_struct *self, int id) {
    for (unsigned header = peek(self->reader); header != 0; header = peek(self->reader)) {
        int next = self->last_id + (int)(header >> 4);
        if (next > id) break;
        take_byte(self->reader);
        self->last_id = next;
        if (next == id) return true;
        skip_value(self->reader, header & 15, 0);
    }
    return false;
}

int64_t evt_thrift_int(evt_thrift_struct *self, int id) {
    return evt_thrift_find(self, id) ? evt_unzigzag(take_varint(self->reader)) : -1;
}

size_t evt_thrift_items(evt_thrift_struct *self, int id) {
    unsigned type = 0;
    size_t count = evt_thrift_find(self, id) ? take_list(self->reader, &type) : 0;
    return type == EVT_THRIFT_STRUCT ? count : 0;
}

void evt_thrift_leave(evt_thrift_struct *self) {
    skip_value(self->reader, EVT_THRIFT_STRUCT, 0);
}
