#include "arrow/import.h"

#include "arrow/recast.h"
#include "arrow/stored_ids.h"

/* Entries of an array, counted from the array's own offset. */
typedef struct {
    int64_t first, count;
} span;

/* Far above any real array, and low enough that positions in bytes cannot overflow. */
#define MAX_POSITION (INT64_C(1) << 56)

static bool has_format(const struct ArrowSchema *layout, const char *format) {
    return layout && layout->format && !layout->dictionary && strcmp(layout->format, format) == 0;
}

static bool has_wide_offsets(const struct ArrowSchema *layout) {
    return has_format(layout, "U") || has_format(layout, "+L");
}

/* The layout of a field's values, or NULL if it should be a list and is none. */
static const struct ArrowSchema *values_of(const struct ArrowSchema *layout,
                                           const evt_field *field) {
    if (field->shape == EVT_PER_ROW) return layout;
    bool list = has_format(layout, "+l") || has_format(layout, "+L");
    return list && layout->n_children == 1 ? layout->children[0] : NULL;
}

static bool has_type(const struct ArrowSchema *layout, const evt_field *field) {
    layout = values_of(layout, field);
    if (field->type == EVT_UTF8 && has_format(layout, "U")) return true;
    /* Other tools relabel the zone, which leaves the moments as they are. */
    if (field->type == EVT_TIMESTAMP && layout && layout->format && !layout->dictionary)
        return strncmp(layout->format, "tsu:", 4) == 0 && layout->format[4] != '\0';
    return has_format(layout, evt_value_format(field->type));
}

/* pyarrow gives the type null to lists that are all empty. */
static bool may_have_type(const struct ArrowSchema *layout, const evt_field *field) {
    layout = values_of(layout, field);
    if (field->shape == EVT_PER_ROW) return evt_can_recast(layout, field->type);
    return has_format(layout, "n") || (evt_can_recast(layout, field->type) && !layout->dictionary);
}

size_t evt_import_place(const evt_schema *schema, size_t column, const struct ArrowSchema *layout) {
    size_t count = (size_t)layout->n_children;
    if (schema->fields[column].copy_of) column = schema->fields[column].copy_of;
    bool anywhere = schema->lenient || schema->unread;
    size_t first = anywhere ? 0 : column, end = anywhere ? count : evt_min(column + 1, count);
    for (size_t i = first; i < end; i++) {
        const struct ArrowSchema *child = layout->children[i];
        if (child && child->name && strcmp(child->name, schema->fields[column].name) == 0) return i;
    }
    return SIZE_MAX;
}

evtok_status evt_import_check(evt_context *ctx, const evt_schema *schema,
                              const struct ArrowSchema *layout) {
    if (!has_format(layout, "+s") || layout->n_children < 0) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "the data is not a table of columns");
    }
    for (size_t i = 0; i < schema->count; i++) {
        const evt_field *field = &schema->fields[i];
        if (evt_is_unread(schema, i)) continue;
        size_t place = evt_import_place(schema, i, layout);
        if (place == SIZE_MAX) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "column '%s' is missing%s", field->name,
                            schema->lenient ? "" : " or out of place");
        }
        const struct ArrowSchema *column = layout->children[place];
        if (field->stored_as && has_format(column, field->stored_as->format)) continue;
        if (!(schema->lenient ? may_have_type(column, field) : has_type(column, field))) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "column '%s' is not of the type %s%s", field->name,
                            field->shape == EVT_PER_ROW ? "" : "list of ",
                            evt_value_type_name(field->type));
        }
    }
    if (!schema->lenient && !schema->unread && (size_t)layout->n_children != schema->count) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "there are %zu columns instead of %zu",
                        (size_t)layout->n_children, schema->count);
    }
    return EVTOK_OK;
}

static evtok_status fail_malformed(evt_context *ctx) {
    return EVT_FAIL(ctx, EVTOK_INVALID, "its Arrow array is malformed");
}

static bool has_null(const struct ArrowArray *array, span part) {
    const uint8_t *validity = array->buffers[0];
    if (array->null_count == 0 || !validity) return false;
    int64_t start = array->offset + part.first;
    for (int64_t i = start; i < start + part.count; i++) {
        if (!(validity[i / 8] & (1U << (i % 8)))) return true;
    }
    return false;
}

static evtok_status check_array(evt_context *ctx, const struct ArrowArray *array, span part,
                                int64_t n_buffers, int64_t n_children) {
    if (!array || array->n_buffers != n_buffers || array->n_children != n_children ||
        !array->buffers || (n_children > 0 && !array->children)) {
        return fail_malformed(ctx);
    }
    if (array->offset < 0 || array->offset > MAX_POSITION || array->length < 0 ||
        array->length > MAX_POSITION || part.count > array->length - part.first) {
        return fail_malformed(ctx);
    }
    if (has_null(array, part)) return EVT_FAIL(ctx, EVTOK_INVALID, "it holds a null");
    return EVTOK_OK;
}

static evtok_status copy_items(evt_context *ctx, evt_buffer *out, const char *items, span part,
                               size_t width) {
    if (part.count == 0) return EVTOK_OK;
    if (!items) return fail_malformed(ctx);
    return evt_buffer_append(ctx, out, items + (size_t)part.first * width,
                             (size_t)part.count * width);
}

static evtok_status copy_values(evt_context *ctx, evt_buffer *out, const struct ArrowArray *array,
                                span part, evt_value_type type) {
    EVT_TRY(check_array(ctx, array, part, 2, 0));
    part.first += array->offset;
    return copy_items(ctx, out, array->buffers[1], part, evt_value_width(type));
}

/* Buffers need not be aligned. */
static int64_t offset_at(const char *offsets, int64_t index, bool wide) {
    if (wide) {
        int64_t value = 0;
        memcpy(&value, offsets + (size_t)index * sizeof value, sizeof value);
        return value;
    }
    int32_t value = 0;
    memcpy(&value, offsets + (size_t)index * sizeof value, sizeof value);
    return value;
}

/* Continue the offsets in `out` with those of `part`, and give the entries that they cover. */
static evtok_status copy_offsets(evt_context *ctx, span *entries, evt_buffer *out,
                                 const struct ArrowArray *array, span part, bool wide) {
    const char *offsets = array->buffers[1];
    if (!offsets) return fail_malformed(ctx);
    int64_t start = array->offset + part.first;
    int64_t first = offset_at(offsets, start, wide);
    if (first < 0 || first > MAX_POSITION) return fail_malformed(ctx);

    int32_t base = ((const int32_t *)out->data)[out->size / sizeof(int32_t) - 1];
    int32_t *ends = evt_buffer_extend(ctx, out, (size_t)part.count * sizeof *ends);
    if (!ends) return EVTOK_NO_MEMORY;
    int64_t last = first;
    for (int64_t i = 0; i < part.count; i++) {
        int64_t end = offset_at(offsets, start + i + 1, wide);
        if (end < last) return fail_malformed(ctx);
        if (end - first > INT32_MAX - base) {
            return EVT_FAIL(ctx, EVTOK_INVALID, "it holds more than 2^31 - 1 entries");
        }
        ends[i] = base + (int32_t)(end - first);
        last = end;
    }
    *entries = (span){first, last - first};
    return EVTOK_OK;
}

static evtok_status copy_column(evt_context *ctx, evt_values *out, const evt_field *field,
                                const struct ArrowSchema *layout, const struct ArrowArray *batch,
                                size_t place) {
    const struct ArrowSchema *type = layout->children[place];
    const struct ArrowArray *array = batch->children[place];
    span part = {batch->offset, batch->length}, entries = {0};
    bool exact = has_type(type, field), string = field->type == EVT_UTF8;
    if (!exact && field->shape == EVT_PER_ROW)
        return evt_recast_column(ctx, out, field->type, layout, batch, place);
    if (!evt_field_has_offsets(field))
        return copy_values(ctx, &out->values, array, part, field->type);

    EVT_TRY(check_array(ctx, array, part, string ? 3 : 2, string ? 0 : 1));
    EVT_TRY(copy_offsets(ctx, &entries, &out->offsets, array, part, has_wide_offsets(type)));
    if (string) return copy_items(ctx, &out->values, array->buffers[2], entries, 1);
    if (exact) return copy_values(ctx, &out->values, array->children[0], entries, field->type);
    if (entries.count == 0) return EVTOK_OK;
    if (has_format(type->children[0], "n")) return EVT_FAIL(ctx, EVTOK_INVALID, "it holds a null");
    EVT_TRY(check_array(ctx, array->children[0], entries, 2, 0));
    return evt_recast_values(ctx, out, field->type, type->children[0], array->children[0],
                             entries.first, entries.count);
}

evtok_status evt_import_append(evt_context *ctx, evt_rows *rows, const struct ArrowSchema *layout,
                               const struct ArrowArray *batch) {
    const evt_schema *schema = rows->schema;
    EVT_TRY(check_array(ctx, batch, (span){0, batch->length}, 1, layout->n_children));
    if (batch->length == 0) return EVTOK_OK;

    for (size_t i = 0; i < schema->count; i++) {
        const evt_field *field = &schema->fields[i];
        if (evt_is_unread(schema, i)) continue;
        evtok_status status = copy_column(ctx, &rows->columns[i], field, layout, batch,
                                          evt_import_place(schema, i, layout));
        if (status == EVTOK_INVALID) {
            return EVT_FAIL(ctx, status, "column '%s': %s", field->name, ctx->error.message);
        }
        EVT_TRY(status);
    }
    rows->count += (size_t)batch->length;
    return EVTOK_OK;
}
