/* The order of rows that share a time, and rows that several files repeat. */
#include "tools/init/relate.h"

/* Overlapping exports: an id that no file has twice is in two files, for the same event. */
static bool marks_repeats(const evt_draft *draft, const evt_draft_table *table,
                          const evt_draft_column *column) {
    if (!column->hints.id || column == table->entity || column->filled < table->rows) return false;
    evt_repeats repeats = evt_repeats_of(draft, table, column);
    if (repeats.within > 0 || repeats.across == 0) return false;
    evt_dependence times = evt_dependence_of(draft, column, table->time);
    evt_dependence entities = evt_dependence_of(draft, column, table->entity);
    return times.settled == times.values && entities.settled == entities.values;
}

static bool is_sequence(const evt_draft_table *table, const evt_draft_column *column) {
    return column->hints.position && evt_column_is_open(table, column) && column->plain_ids &&
           column->filled == table->rows && column->numbers.least >= 0 && column->distinct > 1;
}

void evt_draft_choose_order(const evt_draft *draft, evt_draft_table *table) {
    evt_time_steps steps = evt_time_steps_of(draft, table, table->time);
    EVT_EACH_COLUMN (column, table) {
        if (!table->unique && EVT_N_ITEMS(table->files) > 1 && marks_repeats(draft, table, column))
            table->unique = column;
        if (!table->seq && is_sequence(table, column) && (column->hints.counter || steps.ties > 0))
            table->seq = column;
    }
    /* Where a scheme has views, `seq` is an event's id, and so must not repeat. */
    if (table->seq && evt_draft_has_views(draft) && evt_repeats_of(draft, table, table->seq).within)
        table->seq = NULL;
    EVT_EACH_COLUMN (column, table) {
        if (!table->seq || table->cause || !column->hints.cause || !column->plain_ids ||
            column->filled == 0 || 2 * evt_values_shared(column, 0, table->seq) < column->distinct)
            continue;
        table->cause = column;
        column->note = "it refers to another event";
    }
    /* `row_order` holds for all files. Where they differ, the build warns of it. */
    table->reversed = !steps.some_file_rises && !table->seq && !table->parent && steps.falls >= 2 &&
                      evt_mostly(steps.falls, steps.falls + steps.rises);
}
