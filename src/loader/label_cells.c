#include "loader/label_cells.h"

#include <math.h>

#include "text/normalize.h"
#include "text/number.h"

evtok_status evt_refuse_label_cell(evt_context *ctx, evt_label_cells column, size_t row,
                                   const char *fault) {
    evt_place place = evt_file_place(column.file, column.lines[row]);
    const char *name = column.file->layout->inputs[column.use].name;
    evt_str cell = column.cells[row];
    if (evt_strip_blanks(cell).size == 0) {
        return EVT_FAIL(ctx, EVTOK_INVALID, "%s has no '%s'; fill it in, or drop the row",
                        place.text, name);
    }
    return EVT_FAIL(ctx, EVTOK_INVALID, "%s, column '%s': '%.*s' %s", place.text, name,
                    evt_str_shown(cell), cell.data, fault);
}

static evtok_status append_text(evt_context *ctx, evt_label_column *out, evt_str text) {
    EVT_TRY(evt_buffer_append(ctx, &out->values, text.data, text.size));
    int64_t end = (int64_t)out->values.size;
    return EVT_APPEND(ctx, out->ends, end);
}

evtok_status evt_take_label_ids(evt_context *ctx, evt_label_column *out, evt_label_cells column,
                                bool normalize) {
    out->type = EVT_CELLS_TEXT;
    for (size_t i = 0; i < column.count; i++) {
        evt_str id = normalize ? evt_strip_guard(column.cells[i]) : column.cells[i];
        if (id.size == 0 || (normalize && evt_is_null_word(id)))
            return evt_refuse_label_cell(ctx, column, i, "is no id; correct it, or drop the row");
        if (normalize && evt_is_rounded_id(id)) {
            return evt_refuse_label_cell(
                ctx, column, i, "is an id that a spreadsheet rounded; export the column as text");
        }
        EVT_TRY(append_text(ctx, out, column.cells[i]));
    }
    return EVTOK_OK;
}

evtok_status evt_take_label_times(evt_context *ctx, evt_label_column *out, evt_label_cells column,
                                  const evt_zone *zone) {
    const evt_time_format *format = &column.file->column_formats[column.use].time_format;
    bool exact = column.file->layout->exact_times && format->style == EVT_TIME_SECONDS;
    out->type = exact ? EVT_CELLS_FLOATS : EVT_CELLS_LOCAL_TIMES;
    evt_parsed_time time;
    for (size_t i = 0; i < column.count; i++) {
        if (!evt_time_parse(format, column.cells[i], &time)) {
            evt_set_error(ctx,
                          "is not a time in the column's format (%s); correct it, or drop the row",
                          evt_time_format_name(format));
            return evt_refuse_label_cell(ctx, column, i, ctx->error.message);
        }
        if (time.absolute && !exact) out->type = EVT_CELLS_UTC_TIMES;
    }
    /* Only now is it known whether the zone has to be applied here. */
    if (out->type != EVT_CELLS_UTC_TIMES) zone = NULL;
    for (size_t i = 0; i < column.count; i++) {
        (void)evt_time_parse(format, column.cells[i], &time);
        int64_t microseconds = evt_instant_of(time, zone, EVT_MOVE_NONE);
        double seconds;
        if (exact && !evt_parse_double(evt_strip_blanks(column.cells[i]), &seconds))
            seconds = (double)microseconds / EVT_SECOND;
        EVT_TRY(exact ? evt_buffer_append(ctx, &out->values, &seconds, sizeof seconds)
                      : evt_buffer_append(ctx, &out->values, &microseconds, sizeof microseconds));
    }
    return EVTOK_OK;
}

static bool parse_boolean(evt_str cell, bool *out) {
    *out = evt_str_equal_folded(cell, evt_str_of("true"));
    return *out || evt_str_equal_folded(cell, evt_str_of("false"));
}

/* Among words, these may be classes: NA is North America. */
static bool is_no_number(evt_str cell) {
    static const char *const words[] = {"NA", "N/A", "#N/A", "#NA", "NaN"};
    for (size_t i = 0; i < EVT_COUNT_OF(words); i++) {
        if (evt_str_equal_folded(cell, evt_str_of(words[i]))) return true;
    }
    if (cell.size == 0 || evt_is_null_word(cell)) return true;
    char last = cell.data[cell.size - 1];
    return cell.data[0] == '#' && (last == '!' || last == '?'); /* A spreadsheet's #DIV/0!. */
}

static bool is_number(evt_str cell) {
    double number;
    return evt_parse_styled(cell, '.', &number) || evt_parse_styled(cell, ',', &number);
}

evt_cells_type evt_type_of_labels(evt_label_cells column) {
    size_t filled = 0, integers = 0, numbers = 0, booleans = 0;
    for (size_t i = 0; i < column.count; i++) {
        evt_str cell = evt_strip_guard(column.cells[i]);
        int64_t integer;
        bool boolean;
        if (is_no_number(cell)) continue;
        filled++;
        integers += evt_parse_int64(cell, &integer);
        numbers += is_number(cell);
        booleans += parse_boolean(cell, &boolean);
    }
    if (filled == 0) return EVT_CELLS_TEXT;
    if (integers == filled) return EVT_CELLS_INTEGERS;
    if (numbers == filled) return EVT_CELLS_FLOATS;
    /* A few files mix true and false with 1 and 0. */
    return booleans > 0 && booleans + integers == filled ? EVT_CELLS_BOOLEANS : EVT_CELLS_TEXT;
}

evtok_status evt_take_label_values(evt_context *ctx, evt_label_column *out,
                                   evt_label_cells column) {
    char decimal = column.file->column_formats[column.use].decimal;
    out->type = evt_type_of_labels(column);
    for (size_t i = 0; i < column.count; i++) {
        evt_str cell = evt_strip_guard(column.cells[i]);
        int64_t integer;
        double number;
        bool boolean;
        if (out->type == EVT_CELLS_TEXT && cell.size > 0) {
            EVT_TRY(append_text(ctx, out, cell));
        } else if (out->type == EVT_CELLS_INTEGERS && evt_parse_int64(cell, &integer)) {
            EVT_TRY(evt_buffer_append(ctx, &out->values, &integer, sizeof integer));
        } else if (out->type == EVT_CELLS_FLOATS && evt_parse_styled(cell, decimal, &number) &&
                   !isnan(number)) {
            EVT_TRY(evt_buffer_append(ctx, &out->values, &number, sizeof number));
        } else if (out->type == EVT_CELLS_BOOLEANS &&
                   (parse_boolean(cell, &boolean) || evt_str_is(cell, "0") ||
                    evt_str_is(cell, "1"))) {
            boolean = boolean || evt_str_is(cell, "1");
            EVT_TRY(evt_buffer_append(ctx, &out->values, &boolean, sizeof boolean));
        } else {
            return evt_refuse_label_cell(
                ctx, column, i,
                "is not a label like the column's others; correct it, or drop the row");
        }
    }
    return EVTOK_OK;
}

void evt_warn_of_stray_word(const evtok_options *options, evt_label_cells column) {
    size_t words = 0, first = 0;
    for (size_t i = 0; i < column.count; i++) {
        evt_str cell = evt_strip_guard(column.cells[i]);
        if (!is_no_number(cell) && !is_number(cell) && words++ == 0) first = i;
    }
    if (words == 0 || 2 * words >= column.count) return;
    evt_str cell = column.cells[first];
    evt_warn(options,
             "%s, column '%s': '%.*s' is not a number, as most labels are, so all are read as "
             "text; correct it, unless they are classes",
             evt_file_place(column.file, column.lines[first]).text,
             column.file->layout->inputs[column.use].name, evt_str_shown(cell), cell.data);
}
