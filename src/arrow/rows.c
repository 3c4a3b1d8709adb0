#include "arrow/rows.h"

#include "base/hash.h"

static const struct {
    const char *format, *name;
} TYPES[] = {
    [EVT_INT32] = {"i", "int32"},     [EVT_INT64] = {"l", "int64"},
    [EVT_UINT64] = {"L", "uint64"},   [EVT_FLOAT32] = {"f", "float32"},
    [EVT_FLOAT64] = {"g", "float64"}, [EVT_TIMESTAMP] = {"tsu:UTC", "timestamp[us, UTC]"},
    [EVT_UTF8] = {"u", "string"},
};

const char *evt_value_type_name(evt_value_type type) {
    return TYPES[type].name;
}

const char *evt_value_format(evt_value_type type) {
    return TYPES[type].format;
}

size_t evt_stored_columns(size_t out[EVT_MAX_FIELDS], const evt_schema *schema) {
    size_t count = 0;
    uint32_t listed = 0;
    for (; count < schema->n_leading; count++) {
        out[count] = schema->leading[count];
        listed |= UINT32_C(1) << out[count];
    }
    for (size_t i = 0; i < schema->count; i++) {
        if (!(listed >> i & 1) && !schema->fields[i].copy_of) out[count++] = i;
    }
    return count;
}

void evt_schema_outside(evt_schema *out, const evt_schema *schema) {
    size_t stored[EVT_MAX_FIELDS], count = evt_stored_columns(stored, schema);
    *out = (evt_schema){.count = count};
    for (size_t i = 0; i < count; i++)
        out->fields[i] = schema->fields[stored[i]];
}

void evt_rows_outside(evt_rows *out, const evt_schema *outside, const evt_rows *rows) {
    size_t stored[EVT_MAX_FIELDS], count = evt_stored_columns(stored, rows->schema);
    *out = (evt_rows){.schema = outside, .count = rows->count};
    for (size_t i = 0; i < count; i++)
        out->columns[i] = rows->columns[stored[i]];
}

static evtok_status check_entries(evt_context *ctx, const evt_field *field, size_t entries) {
    if (entries <= INT32_MAX) return EVTOK_OK;
    return EVT_FAIL(ctx, EVTOK_INVALID, "a row group's '%s' exceeds 2^31 entries; set max_events",
                    field->name);
}

static evtok_status add_offset(evt_context *ctx, evt_values *column, const evt_field *field,
                               size_t entries) {
    EVT_TRY(check_entries(ctx, field, entries));
    int32_t *offset = evt_buffer_extend(ctx, &column->offsets, sizeof *offset);
    if (!offset) return EVTOK_NO_MEMORY;
    *offset = (int32_t)entries;
    return EVTOK_OK;
}

static evtok_status add_offsets(evt_context *ctx, evt_rows *rows) {
    for (size_t i = 0; i < rows->schema->count; i++) {
        const evt_field *field = &rows->schema->fields[i];
        if (!evt_field_has_offsets(field)) continue;
        size_t entries = rows->columns[i].values.size / evt_value_width(field->type);
        EVT_TRY(add_offset(ctx, &rows->columns[i], field, entries));
    }
    return EVTOK_OK;
}

evtok_status evt_rows_begin(evt_context *ctx, evt_rows *rows, const evt_schema *schema) {
    rows->schema = schema;
    rows->count = 0;
    for (size_t i = 0; i < schema->count; i++) {
        rows->columns[i].form = EVT_LAID_OUT;
        rows->columns[i].offsets.size = rows->columns[i].validity.size = 0;
        rows->columns[i].map.size = 0;
        if (!evt_buffer_reuse(ctx, &rows->columns[i].values, 0)) return EVTOK_NO_MEMORY;
    }
    return add_offsets(ctx, rows);
}

evtok_status evt_rows_end_row(evt_context *ctx, evt_rows *rows) {
    EVT_TRY(add_offsets(ctx, rows));
    rows->count++;
    return EVTOK_OK;
}

evtok_status evt_rows_add_lists(evt_context *ctx, evt_rows *rows, size_t column,
                                const int64_t *lengths, size_t count, size_t extra) {
    int32_t *ends = evt_buffer_extend(ctx, &rows->columns[column].offsets, count * sizeof *ends);
    if (!ends) return EVTOK_NO_MEMORY;
    size_t entries = (size_t)ends[-1];
    for (size_t i = 0; i < count; i++) {
        entries += (size_t)lengths[i] + extra;
        ends[i] = (int32_t)entries;
    }
    return check_entries(ctx, &rows->schema->fields[column], entries);
}

evtok_status evt_rows_declare(evt_context *ctx, evt_rows *rows, size_t column, evt_form form,
                              const void *values, size_t count) {
    evt_values *declared = &rows->columns[column];
    declared->form = form;
    declared->values.size = 0;
    return evt_buffer_append(ctx, &declared->values, values,
                             count * evt_value_width(rows->schema->fields[column].type));
}

static void take_cycle(const evt_column_cursor *cursor, char *out, size_t size) {
    const evt_buffer *cycle = &cursor->column->values;
    size_t phase = cursor->entry * cursor->width % cycle->size;
    size_t first = evt_min(size, cycle->size - phase);
    memcpy(out, (const char *)cycle->data + phase, first);
    memcpy(out + first, cycle->data, evt_min(size - first, phase));
    evt_repeat(out, cycle->size, size);
}

static void take_steps(evt_column_cursor *cursor, char *out, size_t count) {
    const int32_t *offsets = cursor->column->offsets.data;
    int32_t step = *(const int32_t *)cursor->column->values.data;
    for (int32_t at = (int32_t)cursor->entry, end = at + (int32_t)count; at < end;) {
        while (offsets[cursor->part + 1] <= at)
            cursor->part++;
        int32_t start = offsets[cursor->part], list_end = offsets[cursor->part + 1];
        for (int32_t stop = list_end < end ? list_end : end; at < stop; at++, out += sizeof step)
            memcpy(out, &(int32_t){(at - start) * step}, sizeof step);
    }
}

/* The index in `values` of an entry of a cycle, of runs or of codes, with `n_values` there. */
static size_t find_value(evt_column_cursor *cursor, size_t entry, size_t n_values) {
    const uint32_t *map = cursor->column->map.data;
    if (cursor->column->form == EVT_CYCLE) return entry % n_values;
    if (cursor->column->form == EVT_CODED) return map[entry];
    while (map[cursor->part] <= entry)
        cursor->part++;
    return cursor->part;
}

static void take_mapped(evt_column_cursor *cursor, char *out, size_t count) {
    const char *values = cursor->column->values.data;
    for (size_t i = 0; i < count; i++) {
        size_t index = find_value(cursor, cursor->entry + i, 1);
        /* A copy of a constant size is one instruction. */
        if (cursor->width == 4) memcpy(out + 4 * i, values + 4 * index, 4);
        if (cursor->width == 8) memcpy(out + 8 * i, values + 8 * index, 8);
    }
}

void evt_column_take(evt_column_cursor *cursor, void *out, size_t count) {
    const evt_values *column = cursor->column;
    size_t width = cursor->width;
    if (count == 0) return;
    if (column->form == EVT_LAID_OUT)
        memcpy(out, (const char *)column->values.data + cursor->entry * width, count * width);
    if (column->form == EVT_CYCLE) take_cycle(cursor, out, count * width);
    if (column->form == EVT_STEPS) take_steps(cursor, out, count);
    if (column->form == EVT_RUNS || column->form == EVT_CODED) take_mapped(cursor, out, count);
    cursor->entry += count;
}

evtok_status evt_strings_lay_out(evt_context *ctx, evt_values *out, const evt_values *column,
                                 size_t count) {
    const int32_t *offsets = column->offsets.data;
    evt_column_cursor cursor = {.column = column};
    out->values.size = out->offsets.size = 0;
    EVT_TRY(evt_buffer_append(ctx, &out->offsets, offsets, sizeof *offsets));
    for (size_t i = 0, n_values = evt_values_count(column, EVT_UTF8); i < count; i++) {
        const int32_t *bounds = offsets + find_value(&cursor, i, n_values);
        evt_str text = {(const char *)column->values.data + bounds[0],
                        (size_t)(bounds[1] - bounds[0])};
        EVT_TRY(evt_values_add_string(ctx, out, text));
    }
    return evt_buffer_reserve(ctx, &out->values, 0);
}

static evtok_status lay_out_strings(evt_context *ctx, evt_values *column, size_t count) {
    evt_values declared = *column;
    *column = (evt_values){0};
    evtok_status status = evt_strings_lay_out(ctx, column, &declared, count);
    evt_values_free(&declared);
    return status;
}

evtok_status evt_rows_lay_out(evt_context *ctx, evt_rows *rows) {
    for (size_t i = 0; i < rows->schema->count; i++) {
        evt_values *column = &rows->columns[i];
        if (column->form != EVT_LAID_OUT && rows->schema->fields[i].type == EVT_UTF8)
            EVT_TRY(lay_out_strings(ctx, column, rows->count));
        if (column->form == EVT_LAID_OUT) continue;
        /* The entries go behind the declared values and then move down, so that rows which are
         * used again keep their memory. */
        evt_column_cursor cursor = evt_column_cursor_of(rows, i);
        size_t count = evt_rows_entries(rows, i), size = count * cursor.width;
        EVT_TRY(evt_buffer_reserve(ctx, &column->values, size));
        char *entries = (char *)column->values.data + column->values.size;
        evt_column_take(&cursor, entries, count);
        memmove(column->values.data, entries, size);
        column->values.size = size;
        column->form = EVT_LAID_OUT;
    }
    return EVTOK_OK;
}

evtok_status evt_rows_set_valid(evt_context *ctx, evt_rows *rows, size_t column, bool valid) {
    evt_buffer *bits = &rows->columns[column].validity;
    if (rows->count % 8 == 0) EVT_TRY(evt_buffer_append(ctx, bits, "", 1));
    ((uint8_t *)bits->data)[rows->count / 8] |= (uint8_t)(valid << rows->count % 8);
    return EVTOK_OK;
}

evtok_status evt_rows_copy_row(evt_context *ctx, evt_rows *rows, const evt_rows *from, size_t row) {
    for (size_t i = 0; i < rows->schema->count; i++) {
        if (evt_is_unread(rows->schema, i)) continue;
        size_t count, width = evt_value_width(rows->schema->fields[i].type);
        const void *cell = evt_rows_cell(from, i, row, &count);
        EVT_TRY(evt_buffer_append(ctx, &rows->columns[i].values, cell, count * width));
    }
    return evt_rows_end_row(ctx, rows);
}

evtok_status evt_rows_append(evt_context *ctx, evt_rows *rows, const evt_rows *from) {
    for (size_t i = 0; i < rows->schema->count; i++) {
        const evt_field *field = &rows->schema->fields[i];
        const evt_values *added = &from->columns[i];
        evt_values *column = &rows->columns[i];
        size_t before = column->values.size / evt_value_width(field->type);
        EVT_TRY(evt_buffer_append(ctx, &column->values, added->values.data, added->values.size));
        if (!evt_field_has_offsets(field)) continue;
        for (size_t row = 1; row <= from->count; row++) {
            size_t end = before + (size_t)((const int32_t *)added->offsets.data)[row];
            EVT_TRY(add_offset(ctx, column, field, end));
        }
    }
    rows->count += from->count;
    return EVTOK_OK;
}

uint64_t evt_rows_checksum(const evt_rows *rows) {
    uint64_t hash = 0;
    size_t stored[EVT_MAX_FIELDS], count = evt_stored_columns(stored, rows->schema);
    for (size_t i = 0; i < count; i++) {
        const evt_values *column = &rows->columns[stored[i]];
        if (evt_field_has_offsets(&rows->schema->fields[stored[i]])) {
            hash = evt_hash(column->offsets.data, column->offsets.size, hash);
        }
        hash = evt_hash(column->values.data, column->values.size, hash);
    }
    return hash;
}

void evt_values_free(evt_values *column) {
    evt_buffer_free(&column->values);
    evt_buffer_free(&column->offsets);
    evt_buffer_free(&column->map);
    evt_buffer_free(&column->validity);
}

void evt_rows_free(evt_rows *rows) {
    for (size_t i = 0; i < EVT_MAX_FIELDS; i++)
        evt_values_free(&rows->columns[i]);
    rows->count = 0;
}
