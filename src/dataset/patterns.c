#include "dataset/patterns.h"

#include "dataset/history.h"

/* Entries that are compared at a time. */
#define STRETCH 1024

static bool can_have_one(const evt_field *field) {
    return field->type == EVT_INT32 && field->shape != EVT_PER_ROW;
}

static const evt_pattern *find(const evt_patterns *patterns, const char *column) {
    for (size_t i = 0; i < patterns->count; i++) {
        if (strcmp(patterns->list[i].column, column) == 0) return &patterns->list[i];
    }
    return NULL;
}

static const evt_pattern *pattern_of(const evt_patterns *patterns, const evt_field *field) {
    return can_have_one(field) ? find(patterns, field->name) : NULL;
}

static evt_str bytes_of(const evt_pattern *pattern) {
    return (evt_str){(const char *)pattern->values, pattern->count * sizeof *pattern->values};
}

evtok_status evt_patterns_meet(evt_context *ctx, evt_patterns *patterns, evt_arena *arena,
                               const evt_patterns *other) {
    if (!other->has_rows) return EVTOK_OK;
    if (!patterns->has_rows) {
        *patterns = *other;
        for (evt_pattern *at = patterns->list; at < patterns->list + patterns->count; at++) {
            int32_t *values = evt_arena_alloc(ctx, arena, at->count, sizeof *values);
            at->column = evt_arena_copy(ctx, arena, evt_str_of(at->column));
            if (values && at->column) {
                at->values = memcpy(values, at->values, bytes_of(at).size);
                continue;
            }
            patterns->count = 0;
            return EVTOK_NO_MEMORY;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < patterns->count; i++) {
        const evt_pattern *own = &patterns->list[i], *same = find(other, own->column);
        if (same && same->form == own->form && evt_str_equal(bytes_of(same), bytes_of(own)))
            patterns->list[kept++] = *own;
    }
    patterns->count = kept;
    return EVTOK_OK;
}

static bool has_whole_rounds(const evt_rows *rows, size_t column, size_t period) {
    const int32_t *offsets = rows->columns[column].offsets.data;
    for (size_t row = 1; period > 1 && row <= rows->count; row++) {
        if ((size_t)offsets[row] % period != 0) return false;
    }
    return true;
}

void evt_patterns_of(evt_patterns *out, const evt_rows *rows) {
    out->count = 0;
    out->has_rows = true;
    for (size_t i = 0; i < rows->schema->count; i++) {
        const evt_field *field = &rows->schema->fields[i];
        const evt_values *column = &rows->columns[i];
        if (!can_have_one(field) || (column->form != EVT_CYCLE && column->form != EVT_STEPS))
            continue;
        size_t count = evt_values_count(column, EVT_INT32);
        if (has_whole_rounds(rows, i, count))
            out->list[out->count++] =
                (evt_pattern){field->name, column->form, column->values.data, count};
    }
}

uint32_t evt_patterns_columns(const evt_patterns *patterns, const evt_schema *schema) {
    uint32_t columns = 0;
    for (size_t i = 0; i < schema->count; i++)
        columns |= pattern_of(patterns, &schema->fields[i]) ? UINT32_C(1) << i : 0;
    return columns;
}

/* The column as its pattern gives it, once it has its offsets. */
static evt_values declared_as(const evt_pattern *pattern, const evt_values *column) {
    evt_buffer values = {(void *)pattern->values, .size = bytes_of(pattern).size};
    return (evt_values){pattern->form, values, .offsets = column->offsets};
}

static evtok_status refuse(evt_context *ctx, const evt_field *field) {
    return EVT_FAIL(ctx, EVTOK_INVALID, "the column '%s' does not follow the manifest's pattern",
                    field->name);
}

static evtok_status add_offsets(evt_context *ctx, evt_rows *rows, size_t column, uint32_t unread) {
    const evt_schema *schema = rows->schema;
    const evt_field *field = &schema->fields[column];
    if (field->shape != EVT_IN_GROUP) {
        return evt_rows_add_lists(ctx, rows, column, rows->columns[EVT_LENGTH].values.data,
                                  rows->count, field->shape == EVT_OFFSETS);
    }
    for (size_t i = 0; i < schema->count; i++) {
        const evt_field *other = &schema->fields[i];
        if (other->shape != EVT_IN_GROUP || other->group != field->group || unread >> i & 1)
            continue;
        const evt_buffer *offsets = &rows->columns[i].offsets;
        rows->columns[column].offsets.size = 0;
        return evt_buffer_append(ctx, &rows->columns[column].offsets, offsets->data, offsets->size);
    }
    return refuse(ctx, field);
}

/* Offsets that ran past their lists would not be safe to follow. */
static bool offsets_fit(const evt_rows *rows, size_t column, int64_t step) {
    const evt_field *fields = rows->schema->fields;
    for (size_t i = 0; i < rows->schema->count; i++) {
        if (fields[i].shape != EVT_IN_GROUP || fields[i].group != fields[column].group) continue;
        for (size_t row = 0, size; row < rows->count; row++) {
            evt_rows_cell(rows, i, row, &size);
            if ((int64_t)size != step * evt_history_int(rows, EVT_LENGTH, row)) return false;
        }
    }
    return true;
}

evtok_status evt_patterns_lay_out(evt_context *ctx, const evt_patterns *patterns, evt_rows *rows) {
    const evt_schema *schema = rows->schema;
    uint32_t unread = evt_patterns_columns(patterns, schema);
    for (size_t i = 0; i < schema->count; i++) {
        const evt_pattern *pattern = pattern_of(patterns, &schema->fields[i]);
        if (!pattern) continue;
        EVT_TRY(add_offsets(ctx, rows, i, unread));
        evt_values declared = declared_as(pattern, &rows->columns[i]);
        size_t count = evt_rows_entries(rows, i);
        void *entries = evt_buffer_reuse(ctx, &rows->columns[i].values, count * sizeof(int32_t));
        if (!entries) return EVTOK_NO_MEMORY;
        evt_column_take(&(evt_column_cursor){&declared, .width = sizeof(int32_t)}, entries, count);
    }
    for (size_t i = 0; i < schema->count; i++) {
        const evt_field *field = &schema->fields[i];
        const evt_pattern *pattern = pattern_of(patterns, field);
        if (!pattern) continue;
        bool sound = field->shape == EVT_OFFSETS
                         ? pattern->form == EVT_STEPS && offsets_fit(rows, i, *pattern->values)
                         : pattern->form == EVT_CYCLE && has_whole_rounds(rows, i, pattern->count);
        for (size_t at = 0; field->limit > 0 && at < pattern->count; at++)
            sound &= pattern->values[at] < field->limit;
        if (!sound) return refuse(ctx, field);
    }
    return EVTOK_OK;
}

evtok_status evt_patterns_declare(evt_context *ctx, const evt_patterns *patterns, evt_rows *rows) {
    for (size_t i = 0; i < rows->schema->count; i++) {
        const evt_pattern *pattern = pattern_of(patterns, &rows->schema->fields[i]);
        if (pattern)
            EVT_TRY(evt_rows_declare(ctx, rows, i, pattern->form, pattern->values, pattern->count));
    }
    return EVTOK_OK;
}

evtok_status evt_patterns_check(evt_context *ctx, const evt_patterns *patterns,
                                const evt_rows *rows) {
    for (size_t i = 0; i < rows->schema->count; i++) {
        const evt_pattern *pattern = pattern_of(patterns, &rows->schema->fields[i]);
        if (!pattern) continue;
        evt_values declared = declared_as(pattern, &rows->columns[i]);
        evt_column_cursor cursor = {&declared, .width = sizeof(int32_t)};
        const int32_t *found = rows->columns[i].values.data;
        for (size_t at = 0, count = evt_rows_entries(rows, i); at < count; at += STRETCH) {
            int32_t expected[STRETCH];
            size_t some = evt_min(STRETCH, count - at);
            evt_column_take(&cursor, expected, some);
            if (memcmp(expected, found + at, some * sizeof *found) != 0)
                return refuse(ctx, &rows->schema->fields[i]);
        }
    }
    return EVTOK_OK;
}

void evt_patterns_save(evt_serializer *out, const evt_patterns *patterns) {
    evt_serialize_number(out, patterns->has_rows);
    evt_serialize_number(out, patterns->count);
    for (const evt_pattern *at = patterns->list; at < patterns->list + patterns->count; at++) {
        evt_serialize_str(out, evt_str_of(at->column));
        evt_serialize_number(out, at->form);
        evt_serialize_number(out, at->count);
        evt_serialize(out, at->values, bytes_of(at).size);
    }
}

static evtok_status take_saved(evt_context *ctx, evt_patterns *out, evt_arena *arena,
                               evt_deserializer *in) {
    uint64_t head[2];
    EVT_TRY(evt_deserialize(ctx, in, head, sizeof head));
    if (head[1] > EVT_MAX_FIELDS) return evt_deserializer_refuse(ctx, in);
    *out = (evt_patterns){.count = head[1], .has_rows = head[0] != 0};
    for (evt_pattern *at = out->list; at < out->list + out->count; at++) {
        EVT_TRY(evt_deserialize_name(ctx, in, arena, &at->column));
        EVT_TRY(evt_deserialize(ctx, in, head, sizeof head));
        int32_t *values = evt_arena_alloc(ctx, arena, head[1], sizeof *values);
        if (!values) return EVTOK_NO_MEMORY;
        *at = (evt_pattern){at->column, (evt_form)head[0], values, head[1]};
        EVT_TRY(evt_deserialize(ctx, in, values, bytes_of(at).size));
    }
    return EVTOK_OK;
}

evtok_status evt_patterns_meet_saved(evt_context *ctx, evt_patterns *patterns, evt_arena *arena,
                                     evt_deserializer *in) {
    evt_patterns saved = {0};
    evt_arena own = {0};
    evtok_status status = take_saved(ctx, &saved, &own, in);
    if (status == EVTOK_OK) status = evt_patterns_meet(ctx, patterns, arena, &saved);
    evt_arena_free(&own);
    return status;
}
