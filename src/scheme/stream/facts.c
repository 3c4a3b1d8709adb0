#include "scheme/stream/facts.h"

#include <math.h>

#include "text/number.h"
#include "text/packed_values.h"

#define CACHED_FACTS 32768
#define CACHED_FOR_COLUMN 32

/* A reader's place in a wide row is a field, below the offset of the next value in its cell. */
#define FIELD_BITS 32

/* The slots of a long source. Any may be NULL. */
typedef struct {
    const evt_slot *name; /* The class, or the code that starts with it. */
    const evt_slot *text, *number, *word;
    bool coded;
} long_slots;

/* What reading needs of a wide source's slot, close together. No field is in the column 0. */
typedef struct {
    uint32_t class_index, number_column, code_column, text_column, values_column;
    size_t first_code;
    const evt_slot *text;
} wide_field;

struct evt_fact_plan {
    wide_field *fields; /* NULL for a long source, which has the rest. */
    size_t n_fields;    /* Or of a long source's `classes`. */

    long_slots parts;
    uint32_t *classes;          /* For each code of `name`, or just one without it. */
    const evt_slot *text, *key; /* What has the facts' texts, and what has their codes. */
    size_t first_code;
};

static long_slots slots_of(const evt_layout *layout) {
    long_slots parts = {0};
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_slots; slot++) {
        evt_role role = slot->declared->role;
        if (role == EVT_PART_CLASS || role == EVT_PART_CODE) parts.name = slot;
        if (role == EVT_PART_TEXT) parts.text = slot;
        if (role == EVT_PART_NUMBER || role == EVT_PART_VALUE) parts.number = slot;
        if (role == EVT_PART_WORD) parts.word = slot;
        if (role == EVT_PART_VALUE) parts.word = slot->as_text;
        parts.coded |= role == EVT_PART_CODE;
    }
    return parts;
}

/* The cell of a category or a text. NULL data if it is missing, or if there is no such slot. */
static inline evt_str text_of(const evt_layouts *layouts, const evt_row *row,
                              const evt_slot *slot) {
    if (!slot) return (evt_str){0};
    if (slot->purpose == EVT_AS_TEXT) return evt_row_text(row, slot->column);
    uint32_t code = evt_row_code(row, slot->column);
    return code == EVT_CODE_MISSING ? (evt_str){0} : evt_row_category(row, slot, layouts);
}

/* Facts are told apart by the cells of one slot, or by nothing if it is NULL. Set aside codes for
 * them, and return the first. */
static size_t reserve_codes(evt_fact_reader *self, const evt_slot *slot) {
    if (slot && evt_purpose_is_text(slot->purpose)) return 0;
    size_t first = self->n_codes;
    self->n_codes +=
        slot ? evt_dictionary_codes(&self->layouts->dictionaries[slot->dictionary]) : 1;
    return first;
}

/* The values that did not fit a dictionary all have one code there, so their facts have none. */
static inline size_t code_after(size_t first, uint32_t code) {
    return code == EVT_CODE_UNSEEN ? 0 : first + code;
}

static size_t code_of(const evt_row *row, const evt_slot *slot, size_t first) {
    return first > 0 && slot ? code_after(first, evt_row_code(row, slot->column)) : first;
}

static const evt_slot *text_slot_of_field(const evt_slot *slot) {
    return slot->purpose == EVT_AS_CATEGORY || evt_purpose_is_text(slot->purpose) ? slot : slot->by;
}

bool evt_stream_is_birth(const evt_row *row, const evt_layouts *layouts,
                         const evt_stream_options *options) {
    const evt_layout *layout = &layouts->sources[evt_row_source(row)];
    if (!layout->source->is_long) return false;
    long_slots parts = slots_of(layout);
    evt_str name =
        parts.name ? text_of(layouts, row, parts.name) : evt_str_of(layout->source->name);
    if (parts.coded) return evt_str_is(evt_class_of_code(name), EVT_MEDS_BIRTH);
    return evt_str_is(name, options->birth_class) &&
           evt_str_is(text_of(layouts, row, parts.text), options->birth_text);
}

static evtok_status plan_long(evt_context *ctx, evt_fact_reader *self, const evt_layout *layout) {
    struct evt_fact_plan *plan = &self->plans[layout->index];
    plan->parts = slots_of(layout);
    const evt_dictionary *names =
        plan->parts.name ? &self->layouts->dictionaries[plan->parts.name->dictionary] : NULL;
    size_t count = plan->n_fields = names ? evt_dictionary_codes(names) : 1;
    plan->classes = evt_arena_alloc(ctx, &self->arena, count, sizeof *plan->classes);
    if (!plan->classes) return EVTOK_NO_MEMORY;
    const long_slots *parts = &plan->parts;
    plan->text = parts->coded && parts->name ? parts->name : parts->text;
    plan->key = plan->text ? plan->text : parts->name;
    plan->first_code = reserve_codes(self, plan->key);
    for (size_t code = 0; code < count; code++) {
        evt_str name = names ? evt_dictionary_value(names, code) : evt_str_of(layout->source->name);
        if (plan->parts.coded) name = evt_class_of_code(name);
        EVT_TRY(evt_table_add(ctx, &self->classes, name, &plan->classes[code]));
    }
    /* Births must be found even if their code did not fit the dictionary. */
    uint32_t birth;
    return parts->coded ? evt_table_add(ctx, &self->classes, evt_str_of(EVT_MEDS_BIRTH), &birth)
                        : EVTOK_OK;
}

static evtok_status plan_wide(evt_context *ctx, evt_fact_reader *self, const evt_layout *layout) {
    struct evt_fact_plan *plan = &self->plans[layout->index];
    plan->n_fields = layout->n_slots;
    plan->fields = evt_arena_alloc(ctx, &self->arena, layout->n_slots, sizeof *plan->fields);
    if (!plan->fields) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < layout->n_slots; i++) {
        const evt_slot *slot = &layout->slots[i], *text = text_slot_of_field(slot);
        wide_field *field = &plan->fields[i];
        *field = (wide_field){.first_code = reserve_codes(self, text), .text = text};
        if (slot->purpose == EVT_AS_NUMBER) field->number_column = slot->column;
        if (slot->purpose == EVT_AS_TEXT) field->text_column = slot->column;
        if (slot->purpose == EVT_AS_VALUES) field->values_column = slot->column;
        if (text && text->purpose == EVT_AS_CATEGORY) field->code_column = text->column;
        evt_str name = evt_str_of(slot->declared->column.name);
        EVT_TRY(evt_table_add(ctx, &self->classes, name, &field->class_index));
    }
    return EVTOK_OK;
}

/* Those that have a `code`, or the others. */
static evtok_status plan_sources(evt_context *ctx, evt_fact_reader *self, bool coded) {
    const evt_layout *first = self->layouts->sources;
    for (const evt_layout *at = first; at < first + self->layouts->spec->n_sources; at++) {
        if (slots_of(at).coded != coded) continue;
        EVT_TRY(at->source->is_long ? plan_long(ctx, self, at) : plan_wide(ctx, self, at));
    }
    return EVTOK_OK;
}

static uint8_t traits_of(const evt_slot *text, bool declared) {
    return !text ? 0 : EVT_MAY_HAVE_TEXTS | (declared ? 0 : EVT_MAY_HAVE_FREE);
}

static void add_traits(evt_fact_reader *self, const struct evt_fact_plan *plan) {
    for (size_t i = 0; i < plan->n_fields; i++) {
        if (plan->fields) {
            const wide_field *field = &plan->fields[i];
            self->traits[field->class_index] |= traits_of(field->text, !field->text_column);
        } else {
            self->traits[plan->classes[i]] |= traits_of(plan->text, !plan->parts.text);
        }
    }
    /* A code that did not fit the dictionary may be of any class. */
    for (uint32_t i = 0; plan->parts.coded && i < self->classes.count; i++)
        self->traits[i] |= EVT_MAY_HAVE_TEXTS;
}

evtok_status evt_fact_reader_make(evt_context *ctx, evt_fact_reader *reader,
                                  const evt_layouts *layouts, const evt_stream_options *options) {
    *reader = (evt_fact_reader){.layouts = layouts, .options = options, .n_codes = 1};
    size_t n_sources = layouts->spec->n_sources;
    reader->plans = evt_arena_alloc(ctx, &reader->arena, n_sources, sizeof *reader->plans);
    if (!reader->plans) return EVTOK_NO_MEMORY;
    EVT_TRY(plan_sources(ctx, reader, false));
    reader->n_named = reader->classes.count;
    EVT_TRY(plan_sources(ctx, reader, true));

    const evt_table *classes = &reader->classes;
    reader->rules = (const evt_stream_rule **)evt_arena_alloc(ctx, &reader->arena, classes->count,
                                                              sizeof(void *));
    reader->traits = evt_arena_alloc(ctx, &reader->arena, classes->count, sizeof *reader->traits);
    if (!reader->rules || !reader->traits) return EVTOK_NO_MEMORY;
    for (size_t i = 0; i < n_sources; i++)
        add_traits(reader, &reader->plans[i]);
    for (uint32_t i = 0; i < classes->count; i++)
        reader->rules[i] = evt_stream_rule_for(options, evt_table_key(classes, i), (evt_str){0});
    reader->birth_class = evt_table_find(classes, evt_str_of(options->birth_class));
    reader->meds_birth_class = evt_table_find(classes, evt_str_of(EVT_MEDS_BIRTH));
    return EVTOK_OK;
}

void evt_fact_reader_free(evt_fact_reader *reader) {
    evt_table_free(&reader->classes);
    evt_arena_free(&reader->arena);
}

size_t evt_facts_to_cache(const evtok_spec *spec) {
    size_t columns = 0;
    for (size_t i = 0; i < spec->n_sources; i++)
        columns += spec->sources[i].n_declared;
    return evt_max(CACHED_FACTS, CACHED_FOR_COLUMN * columns);
}

evtok_status evt_fact_cache_reset(evt_context *ctx, evt_fact_cache *cache,
                                  const evt_fact_reader *reader) {
    size_t size = 1;
    while (size < evt_min(reader->n_codes, evt_facts_to_cache(reader->layouts->spec)))
        size *= 2;
    evt_free(cache->entries);
    *cache = (evt_fact_cache){evt_alloc_zeroed(ctx, size, sizeof *cache->entries), size - 1};
    return cache->entries ? EVTOK_OK : EVTOK_NO_MEMORY;
}

static inline uint32_t class_of(const evt_fact_reader *self, const evt_row *row) {
    const struct evt_fact_plan *plan = &self->plans[evt_row_source(row)];
    uint32_t code = plan->parts.name ? evt_row_code(row, plan->parts.name->column) : 0;
    if (code != EVT_CODE_UNSEEN) return plan->classes[code];
    return evt_table_find(&self->classes,
                          evt_class_of_code(evt_row_carried(row, plan->parts.name)));
}

static bool is_birth(const evt_fact_reader *self, const evt_row *row, uint32_t class_index) {
    return (class_index == self->birth_class || class_index == self->meds_birth_class) &&
           evt_stream_is_birth(row, self->layouts, self->options);
}

static size_t read_long(const evt_fact_reader *self, const evt_row *row, evt_fact *out) {
    const struct evt_fact_plan *plan = &self->plans[evt_row_source(row)];
    const long_slots *parts = &plan->parts;
    out->class_index = class_of(self, row);
    if (is_birth(self, row, out->class_index)) return 0;
    out->declared = !parts->text;
    out->text_slot = plan->text;
    out->value = NULL;
    out->code = code_of(row, plan->key, plan->first_code);
    out->number = parts->number ? evt_row_number(row, parts->number->column) : NAN;
    out->word =
        parts->word && isnan(out->number) ? evt_row_text(row, parts->word->column) : (evt_str){0};
    double spelled; /* In a `value`, "nan" is no number and no word either. */
    if (out->word.size > 0 && parts->number && parts->number->as_text &&
        evt_parse_double(out->word, &spelled))
        out->word.size = 0;
    return 1;
}

/* False if the cell is missing. */
static inline bool read_field(const wide_field *field, const evt_row *row, evt_fact *out) {
    uint32_t code = field->code_column ? evt_row_code(row, field->code_column) : EVT_CODE_MISSING;
    *out = (evt_fact){field->class_index,
                      !field->text_column,
                      field->text,
                      NULL,
                      field->number_column ? evt_row_number(row, field->number_column) : NAN,
                      .code = code_after(field->first_code, code)};
    if (field->number_column) return !isnan(out->number);
    if (field->text_column) return evt_row_text(row, field->text_column).size > 0;
    return code != EVT_CODE_MISSING;
}

/* Read at most `room` of a cell's values, from *offset on. That is 0 again after the last. */
static size_t read_values(const wide_field *field, const evt_row *row, size_t *offset,
                          evt_fact *out, size_t room) {
    evt_str cell = evt_row_text(row, field->values_column);
    size_t count = 0;
    for (; count < room && *offset < cell.size; count++) {
        const char *value = cell.data + *offset;
        out[count] = (evt_fact){field->class_index, true, field->text, value, .number = NAN};
        *offset += evt_packed_value_at(value).size + 1;
    }
    if (*offset == cell.size) *offset = 0;
    return count;
}

size_t evt_read_facts(const evt_fact_reader *reader, const evt_row *row, size_t *next,
                      evt_fact out[EVT_FACTS_AT_ONCE]) {
    const struct evt_fact_plan *plan = &reader->plans[evt_row_source(row)];
    if (!plan->fields) return (*next)++ == 0 ? read_long(reader, row, out) : 0;
    size_t count = 0, at = (uint32_t)*next, offset = *next >> FIELD_BITS;
    for (; at < plan->n_fields && count < EVT_FACTS_AT_ONCE; at += offset == 0) {
        const wide_field *field = &plan->fields[at];
        count += field->values_column
                     ? read_values(field, row, &offset, &out[count], EVT_FACTS_AT_ONCE - count)
                     : read_field(field, row, &out[count]);
    }
    *next = offset << FIELD_BITS | at;
    return count;
}

evt_fact_names evt_fact_names_of(const evt_fact_reader *reader, const evt_row *row,
                                 const evt_fact *fact) {
    evt_str text = fact->value ? evt_packed_value_at(fact->value)
                               : text_of(reader->layouts, row, fact->text_slot);
    if (fact->class_index != EVT_ABSENT)
        return (evt_fact_names){evt_table_key(&reader->classes, fact->class_index), text,
                                reader->rules[fact->class_index]};
    evt_str name = evt_class_of_code(text);
    return (evt_fact_names){name, text, evt_stream_rule_for(reader->options, name, (evt_str){0})};
}

evt_birth evt_read_birth(const evt_fact_reader *reader, const evt_history *history) {
    const evt_layouts *layouts = reader->layouts;
    int64_t birth =
        history->profile ? evt_birth_in_profile(layouts, history->profile) : EVT_NO_TIME;
    bool has_birth_rows =
        reader->birth_class != EVT_ABSENT || reader->meds_birth_class != EVT_ABSENT;
    if (birth != EVT_NO_TIME || !has_birth_rows) return (evt_birth){birth, EVT_NO_TIME};
    for (size_t i = 0; birth == EVT_NO_TIME && i < history->n_events; i++) {
        const evt_row *row = &history->events[i];
        if (!layouts->sources[evt_row_source(row)].source->is_long) continue;
        if (is_birth(reader, row, class_of(reader, row))) birth = evt_row_time(row);
    }
    return (evt_birth){birth, birth};
}
