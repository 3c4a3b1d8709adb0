#include "tools/report/value_counts.h"

#include <math.h>

#include "base/hash.h"
#include "tools/report/html.h"

#define MAX_FIELDS 8192

/* These limits bound the memory at about 60 MB. Past MAX_VALUES a field still gets a few values, so
 * that free text cannot crowd out a category that appears late. */
#define MAX_VALUES 150000
#define MAX_VALUES_OF_FIELD 30000
#define MIN_VALUES_OF_FIELD 16

/* Four bytes more than are shown: enough to finish a character, and to see that more follows. */
#define KEPT_SIZE (EVT_HTML_TEXT_SIZE + 4)

/* Hashed as bytes, so it has no padding. */
typedef struct {
    uint32_t field, kind;
    int64_t rank; /* For a text that is cut short, the hash of the whole text. */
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

evtok_status evt_value_counts_find_field(evt_context *ctx, uint32_t *out, evt_value_counts *self,
                                         const evt_token_info *info) {
    uint64_t key = evt_hash(info->field.data, info->field.size, info->field.size);
    if (info->within.size > 0) key = evt_hash(info->within.data, info->within.size, key);
    uint32_t known = self->field_keys.count;
    EVT_TRY(intern(ctx, out, &self->field_keys, (evt_str){(const char *)&key, sizeof key},
                   known < MAX_FIELDS));
    if (*out != known) return EVTOK_OK;

    evt_counted_field field = {known, .within = EVT_ABSENT};
    uint32_t colour;
    EVT_TRY(evt_table_add(ctx, &self->colours, kept_part(info->field), &colour));
    EVT_TRY(evt_table_add(ctx, &self->names, kept_part(info->field), &field.name));
    if (info->within.size > 0)
        EVT_TRY(evt_table_add(ctx, &self->names, kept_part(info->within), &field.within));
    return evt_buffer_append(ctx, &self->fields, &field, sizeof field);
}

/* A number's rank is its exponent and the top seven bits of its fraction, which keeps the integers
 * up to 256 apart. */
static int64_t rank_of_number(double number) {
    double magnitude = fabs(number);
    int64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return number < 0 ? -(bits >> 45) : bits >> 45;
}

static evt_str make_key(char *room, key_head *head, const evt_token_info *info) {
    evt_str spelling = {0};
    if (info->kind == EVT_VISIT_BIN) {
        head->rank = info->bin;
    } else if (info->kind == EVT_VISIT_NUMBER) {
        head->rank = rank_of_number(info->low);
    } else {
        spelling = kept_part(info->spelling);
        if (spelling.size < info->spelling.size)
            head->rank = (int64_t)(evt_hash(info->spelling.data, info->spelling.size, 0) >> 1);
    }
    memcpy(room, head, sizeof *head);
    evt_str_copy(room + sizeof *head, spelling);
    return (evt_str){room, sizeof *head + spelling.size};
}

evtok_status evt_value_counts_add(evt_context *ctx, uint32_t *out, evt_value_counts *self,
                                  uint32_t field_index, const evt_token_info *info) {
    static const evt_token_info not_a_number = {EVT_VISIT_CONTROL, .spelling = {"NaN", 3}};
    if (info->kind == EVT_VISIT_NUMBER && isnan(info->low)) info = &not_a_number;
    evt_counted_field *field = (evt_counted_field *)self->fields.data + field_index;
    char room[sizeof(key_head) + KEPT_SIZE];
    key_head head = {field_index, info->kind, 0};
    uint32_t known = self->value_keys.count, index;
    bool has_room =
        field->distinct < (known < MAX_VALUES ? MAX_VALUES_OF_FIELD : MIN_VALUES_OF_FIELD);
    EVT_TRY(intern(ctx, &index, &self->value_keys, make_key(room, &head, info), has_room));
    *out = index;
    field->count++;
    if (index == EVT_ABSENT) {
        field->unlisted++;
    } else if (index == known) {
        evt_counted_value value = {field_index, index,     info->kind, head.rank,
                                   1,           info->low, info->high};
        field->distinct++;
        return evt_buffer_append(ctx, &self->values, &value, sizeof value);
    } else {
        evt_counted_value *value = (evt_counted_value *)self->values.data + index;
        value->count++;
        if (info->low < value->low) value->low = info->low;
        if (info->high > value->high) value->high = info->high;
    }
    return EVTOK_OK;
}

static evtok_status visit_value(evt_context *ctx, evt_token_visitor *visitor,
                                const evt_token_info *info) {
    evt_value_counts *self = (evt_value_counts *)visitor;
    if (info->kind == EVT_VISIT_MARK || info->field.size == 0) return EVTOK_OK;
    uint32_t field;
    EVT_TRY(evt_value_counts_find_field(ctx, &field, self, info));
    if (field == EVT_ABSENT) {
        self->uncounted++;
        return EVTOK_OK;
    }
    return evt_value_counts_add(ctx, &(uint32_t){0}, self, field, info);
}

void evt_value_counts_begin(evt_value_counts *value_counts) {
    *value_counts = (evt_value_counts){.visitor = {.value = visit_value, .max_events = SIZE_MAX}};
}

evt_str evt_value_counts_text(const evt_value_counts *value_counts,
                              const evt_counted_value *value) {
    evt_str key = evt_table_key(&value_counts->value_keys, value->key);
    return (evt_str){key.data + sizeof(key_head), key.size - sizeof(key_head)};
}

void evt_value_counts_open(evt_text *page, const evt_value_counts *value_counts, const char *tag,
                           const char *classes, evt_str field) {
    uint32_t colour =
        field.size ? evt_table_find(&value_counts->colours, kept_part(field)) : EVT_ABSENT;
    evt_text_printf(page, "<%s class=\"%s", tag, classes);
    if (colour != EVT_ABSENT) evt_text_printf(page, " c%u", (unsigned)(colour % EVT_HTML_COLOURS));
    evt_html(page, "\">");
}

void evt_value_counts_free(evt_value_counts *value_counts) {
    evt_table_free(&value_counts->names);
    evt_table_free(&value_counts->colours);
    evt_table_free(&value_counts->field_keys);
    evt_table_free(&value_counts->value_keys);
    evt_buffer_free(&value_counts->fields);
    evt_buffer_free(&value_counts->values);
}
