#include "arrow/splice.h"

static size_t width_of(const evt_rows *rows, size_t column) {
    return evt_value_width(rows->schema->fields[column].type);
}

/* The entries that a column of lists has in the open row. */
static size_t count_open(const evt_rows *rows, size_t column) {
    return rows->columns[column].values.size / width_of(rows, column) -
           evt_rows_entries(rows, column);
}

static size_t integer_at(const void *values, size_t width, size_t index) {
    return width == 4 ? (size_t)((const int32_t *)values)[index]
                      : (size_t)((const int64_t *)values)[index];
}

size_t evt_offset_at(evt_row_at at, size_t column, size_t index) {
    size_t count;
    const void *offsets = evt_rows_cell(at.rows, column, at.row, &count);
    return integer_at(offsets, width_of(at.rows, column), index);
}

static evtok_status copy_entries(evt_context *ctx, evt_rows *rows, evt_row_at from, size_t column,
                                 size_t first, size_t end) {
    size_t count, width = width_of(rows, column);
    const char *cell = evt_rows_cell(from.rows, column, from.row, &count);
    return evt_buffer_append(ctx, &rows->columns[column].values, cell + first * width,
                             (evt_min(end, count) - first) * width);
}

static evtok_status begin_offsets(evt_context *ctx, evt_rows *rows, size_t column) {
    if (count_open(rows, column) > 0) return EVTOK_OK;
    return evt_buffer_append(ctx, &rows->columns[column].values, &(int64_t){0},
                             width_of(rows, column));
}

/* The offsets in `column`, and the lists that they point into. */
static evtok_status splice_group(evt_context *ctx, evt_rows *rows, evt_row_at from, size_t column,
                                 size_t first, size_t end) {
    const evt_field *fields = rows->schema->fields;
    size_t count, width = width_of(rows, column);
    const void *offsets = evt_rows_cell(from.rows, column, from.row, &count);
    size_t start = integer_at(offsets, width, first), stop = integer_at(offsets, width, end);
    EVT_TRY(begin_offsets(ctx, rows, column));
    char *added = evt_buffer_extend(ctx, &rows->columns[column].values, (end - first) * width);
    if (!added) return EVTOK_NO_MEMORY;
    size_t shift = integer_at(added - width, width, 0) - start;
    for (size_t i = 0; i < end - first; i++) {
        size_t offset = integer_at(offsets, width, first + 1 + i) + shift;
        if (width == 4) ((int32_t *)added)[i] = (int32_t)offset;
        if (width == 8) ((int64_t *)added)[i] = (int64_t)offset;
    }
    for (size_t i = 0; i < rows->schema->count; i++) {
        if (fields[i].shape == EVT_IN_GROUP && fields[i].group == fields[column].group)
            EVT_TRY(copy_entries(ctx, rows, from, i, start, stop));
    }
    return EVTOK_OK;
}

evtok_status evt_splice_events(evt_context *ctx, evt_rows *rows, evt_row_at from, size_t first,
                               size_t end) {
    for (size_t i = 0; i < rows->schema->count; i++) {
        evt_shape shape = rows->schema->fields[i].shape;
        if (shape == EVT_PER_EVENT) EVT_TRY(copy_entries(ctx, rows, from, i, first, end));
        if (shape == EVT_OFFSETS) EVT_TRY(splice_group(ctx, rows, from, i, first, end));
    }
    return EVTOK_OK;
}

evtok_status evt_splice_close(evt_context *ctx, evt_rows *rows, evt_row_at from) {
    const evt_field *fields = rows->schema->fields;
    int64_t length = 0, tokens = 0;
    for (size_t i = 0; i < rows->schema->count; i++) {
        if (fields[i].shape == EVT_PER_ROW && i != EVT_LENGTH && i != EVT_N_TOKENS)
            EVT_TRY(copy_entries(ctx, rows, from, i, 0, SIZE_MAX));
        if (fields[i].shape == EVT_PER_EVENT) length = (int64_t)count_open(rows, i);
        if (fields[i].tokens) tokens += (int64_t)count_open(rows, i);
    }
    EVT_TRY(evt_buffer_append(ctx, &rows->columns[EVT_LENGTH].values, &length, sizeof length));
    EVT_TRY(evt_buffer_append(ctx, &rows->columns[EVT_N_TOKENS].values, &tokens, sizeof tokens));
    return evt_rows_end_row(ctx, rows);
}

evtok_status evt_splice_end(evt_context *ctx, evt_rows *rows, evt_row_at from) {
    const evt_field *fields = rows->schema->fields;
    uint32_t of_events = 0; /* A bit for each group that has offsets. */
    for (size_t i = 0; i < rows->schema->count; i++) {
        if (fields[i].shape != EVT_OFFSETS) continue;
        of_events |= UINT32_C(1) << fields[i].group;
        EVT_TRY(begin_offsets(ctx, rows, i));
    }
    for (size_t i = 0; i < rows->schema->count; i++) {
        if (fields[i].shape == EVT_IN_GROUP && !(of_events >> fields[i].group & 1))
            EVT_TRY(copy_entries(ctx, rows, from, i, 0, SIZE_MAX));
    }
    return evt_splice_close(ctx, rows, from);
}

bool evt_rows_are_equal(evt_row_at a, evt_row_at b) {
    for (size_t i = 0; i < a.rows->schema->count; i++) {
        size_t count, other_count;
        const void *cell = evt_rows_cell(a.rows, i, a.row, &count);
        const void *other = evt_rows_cell(b.rows, i, b.row, &other_count);
        if (count != other_count || memcmp(cell, other, count * width_of(a.rows, i)) != 0)
            return false;
    }
    return true;
}
