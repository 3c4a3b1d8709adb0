/* What each column shows by itself. Each distinct value is looked at once. */
#include <math.h>

#include "base/utf8.h"
#include "read/plan/entity.h"
#include "text/number_marks.h"
#include "tools/init/draft.h"

/* If this many values of a column are not numbers, the rest are tried only if they start like
 * one. */
#define TRIAL_VALUES 1000

/* Only delimited files may have numbers in other styles than the plain one. A number that reads
 * only with the other decimal mark is a number all the same. */
static bool read_number(evt_str cell, const evt_draft_table *table, char mark, double *out) {
    bool bound;
    if (!table->delimiter) return evt_parse_marked(cell, 0, out, &bound);
    return evt_parse_marked(cell, mark, out, &bound) ||
           evt_parse_marked(cell, mark == '.' ? ',' : '.', out, &bound);
}

static evtok_status count_values(evt_context *ctx, evt_draft *draft, const evt_draft_table *table,
                                 evt_draft_column *column) {
    column->distinct = column->values.count;
    column->counts = evt_arena_alloc(ctx, &draft->arena, column->values.count, sizeof(uint32_t));
    if (!column->counts) return EVTOK_NO_MEMORY;
    for (int64_t row = 0; row < table->rows; row++) {
        if (evt_filled_at(column, row)) column->counts[column->codes.data[row]]++;
    }
    column->plain_ids = true;
    for (uint32_t i = 0; i < column->values.count; i++) {
        evt_str value = evt_table_key(&column->values, i);
        int64_t cells = column->counts[i];
        double number;
        column->filled += cells;
        column->bytes += cells * (int64_t)value.size;
        if (memchr(value.data, ' ', value.size)) column->spaced += cells;
        if (evt_utf8_valid_size(value) < value.size) column->broken += cells;
        column->looks[evt_look_of(value)] += cells;
        column->plain_ids = column->plain_ids && evt_entity_of_text(value).text.size == 0;
        if (column->numbers.count == 0 && i > TRIAL_VALUES && !evt_is_digit(value.data[0]))
            continue;
        if (!read_number(value, table, '.', &number)) continue;
        column->numbers.count += cells;
        if (table->delimiter)
            evt_number_probe_add(&column->numbers.probe, evt_take_number_marks(value).number);
    }
    return evt_check_cancel(ctx);
}

/* A build settles the decimal mark file by file, so only both marks in one file are a fault. */
static bool has_two_marks(const evt_draft_table *table, const evt_draft_column *column) {
    if (column->numbers.probe.points == 0 || column->numbers.probe.commas == 0) return false;
    size_t count;
    const evt_draft_file *files = evt_draft_files(table, &count);
    int64_t row = 0;
    for (size_t i = 0; i < count; i++) {
        evt_number_probe probe = {0};
        for (; row < files[i].end; row++) {
            if (evt_filled_at(column, row))
                evt_number_probe_add(&probe,
                                     evt_table_key(&column->values, column->codes.data[row]));
        }
        if (probe.points > 0 && probe.commas > 0) return true;
    }
    return false;
}

/* Whether "1,250" is a whole number depends on the decimal mark, which other columns may show. */
static evtok_status read_numbers(evt_context *ctx, evt_draft *draft, const evt_draft_table *table,
                                 evt_draft_column *column, const evt_number_probe *all) {
    evt_column_numbers *numbers = &column->numbers;
    if (numbers->count == 0) return EVTOK_OK;
    char mark;
    if (evt_number_probe_settle(ctx, &mark, &numbers->probe, all, 1, table->delimiter) != EVTOK_OK)
        mark = evt_draft_usual_mark(table);
    numbers->of_value = evt_arena_alloc(ctx, &draft->arena, column->values.count, sizeof(double));
    if (!numbers->of_value) return EVTOK_NO_MEMORY;
    numbers->least = INFINITY;
    numbers->most = -INFINITY;
    for (uint32_t i = 0; i < column->values.count; i++) {
        evt_str value = evt_table_key(&column->values, i);
        double *number = &numbers->of_value[i];
        if (!read_number(value, table, mark, number)) *number = NAN;
        if (isnan(*number)) continue;
        numbers->least = fmin(numbers->least, *number);
        numbers->most = fmax(numbers->most, *number);
        if (*number == trunc(*number)) numbers->whole += column->counts[i];
        if (value.size > 1 && value.data[0] == '0' && evt_is_digit(value.data[1]))
            numbers->padded += column->counts[i];
    }
    numbers->two_marks = has_two_marks(table, column);
    return EVTOK_OK;
}

evtok_status evt_draft_measure_column(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                      evt_draft_column *column) {
    EVT_TRY(count_values(ctx, draft, table, column));
    EVT_TRY(read_numbers(ctx, draft, table, column, &column->numbers.probe));
    return evt_draft_read_times(ctx, draft, table, column);
}

evtok_status evt_draft_measure(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    evt_number_probe all = {0};
    EVT_EACH_COLUMN (column, table) {
        EVT_TRY(count_values(ctx, draft, table, column));
        if (2 * column->numbers.count > column->filled)
            evt_number_probe_merge(&all, &column->numbers.probe);
    }
    EVT_EACH_COLUMN (column, table) {
        EVT_TRY(read_numbers(ctx, draft, table, column, &all));
        EVT_TRY(evt_draft_read_times(ctx, draft, table, column));
    }
    return EVTOK_OK;
}
