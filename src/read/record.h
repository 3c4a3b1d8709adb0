/* A row of a source, as narrow typed bytes. It refers to nothing outside itself but categories'
 * dictionaries, so it can be copied or spilled as it is:
 *
 *     header | a slot for each declared column | the id, if it is text | the texts | padding */
#ifndef EVT_READ_RECORD_H
#define EVT_READ_RECORD_H

#include "base/calendar.h"
#include "read/entity.h"

/* An origin is a file's index above a line or row number. Files are numbered by source and then by
 * name, so origins order the rows that share a time. */
#define EVT_ROW_BITS 40
#define EVT_MAX_FILES ((size_t)1 << (64 - EVT_ROW_BITS))

static inline int64_t evt_origin_row(uint64_t origin) {
    return (int64_t)(origin & ((UINT64_C(1) << EVT_ROW_BITS) - 1));
}

#define EVT_MAX_ID_SIZE 4096
#define EVT_MAX_RECORD_SIZE (256 * EVT_MIB)

typedef struct {
    uint64_t hash; /* Of the entity. */
    int64_t time;  /* EVT_NO_TIME in a profile or a static row. */
    uint64_t origin;
    uint32_t size; /* Of the whole record: a multiple of 8. */
    uint16_t source;
    uint16_t id_size;
} evt_record;

/* The slot of a text says where in the record its bytes are. A null starts at 0. */
typedef struct {
    uint32_t start, size;
} evt_text_slot;

static inline const void *evt_record_at(const evt_record *record, uint32_t offset) {
    return (const char *)record + offset;
}

static inline const evt_record *evt_record_next(const evt_record *record) {
    return evt_record_at(record, record->size);
}

static inline uint32_t evt_record_code(const evt_record *record, uint32_t offset) {
    return *(const uint32_t *)evt_record_at(record, offset);
}

/* NaN if it is missing. */
static inline double evt_record_number(const evt_record *record, uint32_t offset) {
    return *(const double *)evt_record_at(record, offset);
}

/* EVT_NO_TIME if it is missing. */
static inline int64_t evt_record_time(const evt_record *record, uint32_t offset) {
    return *(const int64_t *)evt_record_at(record, offset);
}

/* Empty if it is missing. */
static inline evt_str evt_record_text(const evt_record *record, uint32_t offset) {
    const evt_text_slot *slot = evt_record_at(record, offset);
    return (evt_str){evt_record_at(record, slot->start), slot->size};
}

/* Whether a text is missing, rather than a typed column's empty string. */
static inline bool evt_record_text_is_null(const evt_record *record, uint32_t offset) {
    return ((const evt_text_slot *)evt_record_at(record, offset))->start == 0;
}

#endif
