/* A segment: coded events of one run that are consecutive in time, with the entities that they
 * name. A run that one worker can hold is a single segment. */
#ifndef EVT_SCHEME_FEATURES_SEGMENT_H
#define EVT_SCHEME_FEATURES_SEGMENT_H

#include "base/keyed.h"
#include "chunk/spool.h"
#include "scheme/features/features.h"

#define EVT_NO_VIEW UINT8_MAX

/* ---- Events ---- */

/* What became of an event: the first split that has it, and whether an entity's history does. */
#define EVT_UNPLACED 0x7f
#define EVT_IN_ENTITY_VIEW 0x80

/* It holds no pointer, and so can be spooled. Its entries' values are followed by their fields. */
typedef struct {
    double seconds;
    int64_t seq, cause;
    uint32_t index; /* Among the run's events, as they were read. */
    int32_t type;
    uint32_t bounds[EVT_FEATURE_GROUPS + 1]; /* A group's entries are from its bound to the next. */
    uint16_t source;
    uint8_t counted_split; /* The split whose field counts have its cells. */
    uint8_t fate;
    uint64_t values[];
} evt_coded_event;

static inline int32_t *evt_event_fields(const evt_coded_event *event) {
    return (int32_t *)(event->values + event->bounds[EVT_FEATURE_GROUPS]);
}

static inline size_t evt_event_size_with(size_t n_entries) {
    return evt_record_size(sizeof(evt_coded_event) +
                           n_entries * (sizeof(uint64_t) + sizeof(int32_t)));
}

static inline size_t evt_event_size(const evt_coded_event *event) {
    return evt_event_size_with(event->bounds[EVT_FEATURE_GROUPS]);
}

/* The bytes that it adds to a row: its five columns, an offset in each group, and its entries. */
static inline uint32_t evt_event_row_size(const evt_coded_event *event) {
    uint32_t n_categories = event->bounds[EVT_CATEGORIES + 1] - event->bounds[EVT_CATEGORIES];
    return 4 + 4 * 8 + EVT_FEATURE_GROUPS * 8 + 12 * event->bounds[EVT_FEATURE_GROUPS] -
           4 * n_categories;
}

/* Note that a history of that split has the event. */
static inline void evt_place_event(evt_coded_event *event, size_t split, bool of_entity) {
    size_t first = evt_min(event->fate & EVT_UNPLACED, split);
    event->fate = (uint8_t)(first | (of_entity ? EVT_IN_ENTITY_VIEW : 0) |
                            (event->fate & EVT_IN_ENTITY_VIEW));
}

/* ---- Entities ---- */

typedef struct {
    uint32_t kind;        /* Its code among those that were read. */
    uint32_t value;       /* Its index among the values of that kind. */
    uint32_t first_event; /* The `index` of the event that named it first. */
    uint32_t start, end;  /* Of its members. */
} evt_named_entity;

typedef struct {
    evt_table values;
    EVT_BUFFER_OF(uint32_t) numbers; /* One for each. */
} evt_kind_entities;

/* Entities, numbered from 0 in the order in which they were added. Zeroed means empty. */
typedef struct {
    EVT_BUFFER_OF(evt_kind_entities) kinds;
    EVT_BUFFER_OF(evt_named_entity) list;
} evt_entity_table;

evtok_status evt_entity_table_add(evt_context *ctx, evt_entity_table *table, uint32_t kind,
                                  evt_str id, uint32_t event, uint32_t *number);

static inline evt_str evt_entity_id(const evt_entity_table *table, size_t number) {
    const evt_named_entity *entity = &table->list.data[number];
    return evt_table_key(&table->kinds.data[entity->kind].values, entity->value);
}

/* ---- Segments ---- */

/* An event of an entity. */
typedef struct {
    uint32_t words; /* Where it is among the segment's records, in units of eight bytes. */
    uint32_t row_size;
} evt_member;

/* Zeroed means empty. */
typedef struct {
    evt_buffer records;
    EVT_BUFFER_OF(evt_keyed) order; /* Each value is an event's offset in the records. */
    evt_entity_table entities;
    EVT_BUFFER_OF(evt_member) members;
    evt_buffer spare;
} evt_segment;

static inline evt_coded_event *evt_segment_event(const evt_segment *segment, size_t position) {
    return (evt_coded_event *)((char *)segment->records.data + segment->order.data[position].value);
}

static inline evt_coded_event *evt_member_event(const evt_segment *segment, evt_member member) {
    return (evt_coded_event *)((uint64_t *)segment->records.data + member.words);
}

/* Forget the events and entities, and keep the memory. */
void evt_segment_clear(evt_segment *segment);
void evt_segment_free(evt_segment *segment);

/* Give an event's references the numbers of their entities. Until then, each has its position among
 * the packed leaves `references`. Events come in the order of reading. */
evtok_status evt_segment_name_entities(evt_context *ctx, evt_segment *segment,
                                       evt_coded_event *event, evt_str references);

/* Adding 0.0 makes the two zeros tie. */
static inline uint64_t evt_key_of_seconds(double seconds) {
    return evt_key_of_double(seconds + 0.0);
}

/* Afterwards each key in `order` is a `seq`. */
evtok_status evt_segment_sort_by_seq(evt_context *ctx, evt_segment *segment);

/* After that: sort by time, and list the members of each entity whose kind has a view. */
evtok_status evt_segment_group(evt_context *ctx, evt_segment *segment, const uint8_t *kind_views);

#endif
