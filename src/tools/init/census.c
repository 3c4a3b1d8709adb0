/* The first read: what each column holds, taken by itself. */
#include <math.h>

#include "base/utf8.h"
#include "read/entity.h"
#include "tools/init/scan.h"

/* A column that shows no time, or no number, in this many cells is not searched for more. */
#define PATIENCE 1000

static void count_number(evt_draft_column *column, evt_str cell) {
    double value;
    if (column->numbers == 0 && column->filled > PATIENCE && !evt_is_digit(cell.data[0])) return;
    if (!evt_parse_styled(cell, '.', &value) && !evt_parse_styled(cell, ',', &value)) return;
    if (column->numbers == 0 || value < column->least) column->least = value;
    if (column->numbers == 0 || value > column->most) column->most = value;
    column->numbers++;
    column->whole += value == trunc(value);
    column->padded += cell.size > 1 && cell.data[0] == '0' && evt_is_digit(cell.data[1]);
    evt_number_probe_add(&column->number_probe, cell);
}

static void count_time(evt_draft_column *column, evt_str cell) {
    if (column->filled > PATIENCE && column->dated < column->filled / 2) return;
    /* Small numbers teach a probe nothing that the first of them have not. */
    bool small = column->numbers == column->filled && column->most < 100;
    int64_t before = column->time_probe.cells;
    if (!small || column->filled <= PATIENCE) evt_time_probe_add(&column->time_probe, cell);
    if (!evt_time_probe_done(&column->early_probe)) column->early_probe = column->time_probe;
    column->dated += small || column->time_probe.cells > before;
}

static evtok_status count_cell(evt_context *ctx, evt_draft_column *column, evt_str raw) {
    evt_str cell = evt_str_trim(raw);
    uint32_t missing = evt_missing_bit(cell);
    column->missing |= missing;
    if (cell.size < raw.size) column->plain_ids = false;
    if (cell.size == 0 || missing) return EVTOK_OK;

    evt_entity id = evt_entity_of_text(cell);
    column->plain_ids &= id.text.size == 0;
    column->filled++;
    column->bytes += (int64_t)cell.size;
    column->spaced += memchr(cell.data, ' ', cell.size) != NULL;
    column->broken += evt_utf8_valid_size(cell) < cell.size;
    count_number(column, cell);
    count_time(column, cell);
    return evt_sketch_add(ctx, &column->values, id.hash);
}

static evtok_status count_rows(evt_context *ctx, evt_scan *scan, void *state) {
    evt_draft_table *table = state;
    table->rows += (int64_t)scan->rows.count;
    table->malformed += (int64_t)scan->batch.n_malformed;
    for (size_t c = 0; c < table->n_columns; c++) {
        EVT_TRY(evt_scan_fetch(ctx, scan, &table->columns[c]));
        for (size_t i = 0; i < scan->cells.count; i++)
            EVT_TRY(count_cell(ctx, &table->columns[c], scan->cells.texts[i]));
    }
    return EVTOK_OK;
}

evtok_status evt_draft_count(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    for (size_t c = 0; c < table->n_columns; c++) {
        table->columns[c].values.max_slots = evt_sketch_share(table->n_columns);
        table->columns[c].plain_ids = true;
    }
    evtok_status status = evt_scan_table(ctx, draft, table, count_rows, table);
    for (size_t c = 0; c < table->n_columns; c++) {
        evt_draft_column *column = &table->columns[c];
        int64_t estimate = evt_sketch_count(&column->values);
        column->repeats = column->values.repeats;
        column->distinct = column->repeats && estimate < column->filled ? estimate : column->filled;
        evt_sketch_free(&column->values);
    }
    return status;
}
