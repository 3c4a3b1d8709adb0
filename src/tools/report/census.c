#include "tools/report/census.h"

#include <math.h>

#include "base/hash.h"
#include "tools/report/html.h"

#define MAX_FIELDS 8192

/* With the bytes that are kept of each, these bound the census at some 60 MB. Past the first limit
 * a field still gets a few values, so that free text cannot crowd a late category out. */
#define MAX_VALUES 150000
#define MAX_VALUES_OF_FIELD 30000
#define MIN_VALUES_OF_FIELD 16

/* Past what is shown, there is room for the rest of a character and for a sign of more. */
#define KEPT_SIZE (EVT_HTML_TEXT_SIZE + 4)

/* Hashed as bytes, so it has no padding. */
typedef struct {
    uint32_t field, kind;
    int64_t rank; /* For a spelling that is cut short, the hash of all of it. */
} key_head;

/* *out is EVT_ABSENT if the key is new and the table is full. */
static evtok_status intern(evt_context *ctx, uint32_t *out, evt_table *table, evt_str key,
                           bool has_room) {
    if (has_room) return evt_table_add(ctx, table, key, out);
    *out = evt_table_find(table, key);
    return EVTOK_OK;
}

static evt_str kept_part(evt_str text) {
    return (evt_str){text.data, evt_min(text.size, KEPT_SIZE)};
}

static evtok_status find_field(evt_context *ctx, uint32_t *out, evt_census *self,
                               const evt_told *told) {
    uint64_t key = evt_hash(told->field.data, told->field.size, told->field.size);
    if (told->within.size > 0) key = evt_hash(told->within.data, told->within.size, key);
    uint32_t known = self->field_keys.count;
    EVT_TRY(intern(ctx, out, &self->field_keys, (evt_str){(const char *)&key, sizeof key},
                   known < MAX_FIELDS));
    if (*out != known) return EVTOK_OK;

    evt_census_field field = {known, .within = EVT_ABSENT};
    uint32_t colour;
    EVT_TRY(evt_table_add(ctx, &self->colours, kept_part(told->field), &colour));
    EVT_TRY(evt_table_add(ctx, &self->names, kept_part(told->field), &field.name));
    if (told->within.size > 0)
        EVT_TRY(evt_table_add(ctx, &self->names, kept_part(told->within), &field.within));
    return evt_buffer_append(ctx, &self->fields, &field, sizeof field);
}

/* The exponent and seven bits of the fraction, which keep whole numbers apart up to 256. */
static int64_t rank_of_number(double number) {
    double magnitude = fabs(number);
    int64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return number < 0 ? -(bits >> 45) : bits >> 45;
}

static evt_str make_key(char *room, key_head *head, const evt_told *told) {
    evt_str spelling = {0};
    if (told->kind == EVT_TOLD_BIN) {
        head->rank = told->bin;
    } else if (told->kind == EVT_TOLD_NUMBER) {
        head->rank = rank_of_number(told->low);
    } else {
        spelling = kept_part(told->spelling);
        if (spelling.size < told->spelling.size)
            head->rank = (int64_t)(evt_hash(told->spelling.data, told->spelling.size, 0) >> 1);
    }
    memcpy(room, head, sizeof *head);
    evt_str_copy(room + sizeof *head, spelling);
    return (evt_str){room, sizeof *head + spelling.size};
}

static evtok_status count_value(evt_context *ctx, evt_census *self, uint32_t field_index,
                                const evt_told *told) {
    evt_census_field *field = (evt_census_field *)self->fields.data + field_index;
    char room[sizeof(key_head) + KEPT_SIZE];
    key_head head = {field_index, told->kind, 0};
    uint32_t known = self->value_keys.count, index;
    bool has_room =
        field->distinct < (known < MAX_VALUES ? MAX_VALUES_OF_FIELD : MIN_VALUES_OF_FIELD);
    EVT_TRY(intern(ctx, &index, &self->value_keys, make_key(room, &head, told), has_room));
    field->count++;
    if (index == EVT_ABSENT) {
        field->unlisted++;
    } else if (index == known) {
        evt_census_value value = {field_index, index,     told->kind, head.rank,
                                  1,           told->low, told->high};
        field->distinct++;
        return evt_buffer_append(ctx, &self->values, &value, sizeof value);
    } else {
        evt_census_value *value = (evt_census_value *)self->values.data + index;
        value->count++;
        if (told->low < value->low) value->low = told->low;
        if (told->high > value->high) value->high = told->high;
    }
    return EVTOK_OK;
}

static evtok_status hear(evt_context *ctx, evt_listener *listener, const evt_told *told) {
    evt_census *self = (evt_census *)listener;
    if (told->kind == EVT_TOLD_MARK || told->field.size == 0) return EVTOK_OK;
    uint32_t field;
    EVT_TRY(find_field(ctx, &field, self, told));
    if (field == EVT_ABSENT) {
        self->uncounted++;
        return EVTOK_OK;
    }
    if (told->kind != EVT_TOLD_NUMBER || !isnan(told->low))
        return count_value(ctx, self, field, told);
    return count_value(ctx, self, field,
                       &(evt_told){EVT_TOLD_CONTROL, .spelling = evt_str_of("NaN")});
}

void evt_census_begin(evt_census *census) {
    *census = (evt_census){.listener = {.value = hear, .max_events = SIZE_MAX}};
}

evt_str evt_census_spelling(const evt_census *census, const evt_census_value *value) {
    evt_str key = evt_table_key(&census->value_keys, value->key);
    return (evt_str){key.data + sizeof(key_head), key.size - sizeof(key_head)};
}

void evt_census_open(evt_text *page, const evt_census *census, const char *tag, const char *classes,
                     evt_str field) {
    uint32_t colour = field.size ? evt_table_find(&census->colours, kept_part(field)) : EVT_ABSENT;
    evt_text_printf(page, "<%s class=\"%s", tag, classes);
    if (colour != EVT_ABSENT) evt_text_printf(page, " c%u", (unsigned)(colour % EVT_HTML_COLOURS));
    evt_html(page, "\">");
}

void evt_census_free(evt_census *census) {
    evt_table_free(&census->names);
    evt_table_free(&census->colours);
    evt_table_free(&census->field_keys);
    evt_table_free(&census->value_keys);
    evt_buffer_free(&census->fields);
    evt_buffer_free(&census->values);
}
