/* What is read from each source, and where in a record it goes. */
#ifndef EVT_READ_LAYOUT_H
#define EVT_READ_LAYOUT_H

#include "read/dictionary.h"
#include "read/record.h"

typedef enum { EVT_AS_ID, EVT_AS_TIME, EVT_AS_NUMBER, EVT_AS_CATEGORY, EVT_AS_TEXT } evt_purpose;

/* One use of a column. A column that is used twice is listed twice. */
typedef struct {
    evt_name column;
    evt_purpose purpose;
} evt_use;

typedef struct {
    const evt_declared *declared;
    evt_purpose purpose;
    size_t use;
    uint32_t offset;
    size_t dictionary; /* For a category. Those with one name share it across sources. */
    uint32_t spelling; /* For a number in the long layout: the offset of its slot as text. */
} evt_slot;

typedef struct {
    const evt_source *source;
    uint16_t index; /* Of the source. */
    evt_use *uses;
    size_t n_uses;
    size_t entity_use, time_use;
    evt_slot *slots; /* In the order of the source's declared columns. */
    size_t n_slots;
    size_t n_stored;     /* With those that follow them: the spellings of numbers. */
    uint32_t fixed_size; /* Of the header and the slots: a multiple of 8. */
} evt_layout;

typedef struct {
    const evtok_spec *spec;
    evt_layout *sources;
    evt_dictionary *dictionaries;
    size_t n_dictionaries;
    evt_arena arena;
} evt_layouts;

/* `layouts` starts zeroed, and is freed also after a failure. `frozen` may be NULL, and is
 * ignored for the long layout, which writes out every value. */
evtok_status evt_layouts_make(evt_context *ctx, evt_layouts *layouts, const evtok_spec *spec,
                              const evt_table *frozen);
void evt_layouts_free(evt_layouts *layouts);

static inline evt_entity evt_record_entity(const evt_record *record, const evt_layouts *layouts) {
    const char *id = evt_record_at(record, layouts->sources[record->source].fixed_size);
    return (evt_entity){record->hash, {id, record->id_size}};
}

#endif
