/* Writing structs in Thrift's compact protocol, which Parquet's headers and footer use.
 * A failure sticks in `text`. Start with `evt_thrift thrift = {.text = &text};`. */
#ifndef EVT_DATASET_PARQUET_THRIFT_H
#define EVT_DATASET_PARQUET_THRIFT_H

#include "store/varint.h"
#include "text/builder.h"

static inline uint64_t evt_zigzag(int64_t value) {
    uint64_t doubled = (uint64_t)value << 1;
    return value < 0 ? ~doubled : doubled;
}

static inline int64_t evt_unzigzag(uint64_t value) {
    return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}

typedef enum {
    EVT_THRIFT_TRUE = 1,
    EVT_THRIFT_I32 = 5,
    EVT_THRIFT_I64 = 6,
    EVT_THRIFT_STRING = 8,
    EVT_THRIFT_LIST = 9,
    EVT_THRIFT_STRUCT = 12
} evt_thrift_type;

typedef struct {
    evt_text *text;
    int depth;
    int last_ids[8]; /* Of each open struct. */
} evt_thrift;

/* Fields come in order of their ids, which differ by at most 15. This id stands for a value that
 * is no field: an item of a list, or the outermost struct. */
#define EVT_THRIFT_ITEM 0

void evt_thrift_begin(evt_thrift *thrift, int id);
void evt_thrift_end(evt_thrift *thrift);

/* `count` items must follow. */
void evt_thrift_list(evt_thrift *thrift, int id, evt_thrift_type type, size_t count);

void evt_thrift_true(evt_thrift *thrift, int id);
void evt_thrift_i32(evt_thrift *thrift, int id, int32_t value);
void evt_thrift_i64(evt_thrift *thrift, int id, int64_t value);
void evt_thrift_string(evt_thrift *thrift, int id, const char *value);

#endif
