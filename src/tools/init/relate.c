#include "tools/init/relate.h"

#include <stdlib.h>

/* In place of a value's partner. */
#define UNSEEN (-1)
#define SEVERAL (-2)

static int64_t *fill(int64_t *items, int64_t count, int64_t value) {
    for (int64_t i = 0; i < count; i++)
        items[i] = value;
    return items;
}

evt_dependence evt_dependence_of(const evt_draft *draft, const evt_draft_column *from,
                                 const evt_draft_column *to) {
    int64_t *partners = fill(draft->scratch[0], from->distinct, UNSEEN);
    int64_t *counts = fill(draft->scratch[1], from->distinct, 0);
    for (size_t row = 0; row < EVT_N_ITEMS(from->codes); row++) {
        uint32_t own = from->codes.data[row], other = to->codes.data[row];
        if (own == EVT_ABSENT || other == EVT_ABSENT) continue;
        partners[own] = counts[own]++ == 0 || partners[own] == other ? (int64_t)other : SEVERAL;
    }
    evt_dependence found = {0};
    for (int64_t value = 0; value < from->distinct; value++) {
        found.values += counts[value] > 0;
        found.settled += partners[value] >= 0;
        found.recurring += counts[value] > 1;
        found.recurring_settled += counts[value] > 1 && partners[value] >= 0;
    }
    return found;
}

bool evt_settles(const evt_draft *draft, const evt_draft_column *from, const evt_draft_column *to,
                 int64_t least) {
    evt_dependence found = evt_dependence_of(draft, from, to);
    return found.recurring >= least && evt_mostly(found.recurring_settled, found.recurring);
}

int64_t evt_filled_together(const evt_draft_column *a, const evt_draft_column *b) {
    int64_t both = 0;
    for (int64_t row = 0; row < (int64_t)EVT_N_ITEMS(a->codes); row++)
        both += evt_filled_at(a, row) && evt_filled_at(b, row);
    return both;
}

int64_t evt_values_shared(const evt_draft_column *own, size_t skipped,
                          const evt_draft_column *other) {
    int64_t shared = 0;
    for (uint32_t i = 0; i < own->values.count; i++) {
        evt_str value = evt_table_key(&own->values, i);
        if (value.size <= skipped) continue;
        value = (evt_str){value.data + skipped, value.size - skipped};
        shared += evt_table_find(&other->values, value) != EVT_ABSENT;
    }
    return shared;
}

evt_time_comparison evt_compare_times(const evt_draft_column *a, const evt_draft_column *b) {
    evt_time_comparison found = {0};
    for (int64_t row = 0; row < (int64_t)EVT_N_ITEMS(a->codes); row++) {
        int64_t own = evt_time_at(a, row), other = evt_time_at(b, row);
        if (own == EVT_NO_TIME || other == EVT_NO_TIME) continue;
        found.both++;
        found.later += own > other;
        found.earlier += own < other;
        found.same_day += evt_floor_div(own, EVT_DAY) == evt_floor_div(other, EVT_DAY);
        found.near += llabs(own - other) < 2 * EVT_DAY;
        found.far += llabs(own - other) > 92 * EVT_DAY;
    }
    return found;
}

/* Add the steps of a file that has ended, and clear them for the next. */
static void add_steps(evt_time_steps *total, evt_time_steps *file) {
    total->rises += file->rises;
    total->falls += file->falls;
    total->ties += file->ties;
    total->some_file_rises |=
        file->rises >= 2 && evt_mostly(file->rises, file->rises + file->falls);
    *file = (evt_time_steps){0};
}

evt_time_steps evt_time_steps_of(const evt_draft *draft, const evt_draft_table *table,
                                 const evt_draft_column *time) {
    int64_t *last_rows = fill(draft->scratch[0], table->entity->distinct, UNSEEN);
    evt_time_steps total = {0}, steps = {0};
    const evt_draft_file *file = table->files.data;
    for (int64_t row = 0, start = 0; row < table->rows; row++) {
        for (; row >= file->end; start = file++->end)
            add_steps(&total, &steps);
        int64_t own = evt_time_at(time, row);
        if (own == EVT_NO_TIME || !evt_filled_at(table->entity, row)) continue;
        int64_t *last = &last_rows[table->entity->codes.data[row]];
        if (*last >= start) {
            int64_t before = evt_time_at(time, *last);
            steps.rises += own > before;
            steps.falls += own < before;
            steps.ties += own == before;
        }
        *last = row;
    }
    add_steps(&total, &steps);
    return total;
}

evt_repeats evt_repeats_of(const evt_draft *draft, const evt_draft_table *table,
                           const evt_draft_column *column) {
    int64_t *last_rows = fill(draft->scratch[0], column->distinct, UNSEEN);
    evt_repeats repeats = {0};
    const evt_draft_file *file = table->files.data;
    for (int64_t row = 0, start = 0; row < table->rows; row++) {
        while (row >= file->end)
            start = file++->end;
        if (!evt_filled_at(column, row)) continue;
        int64_t *last = &last_rows[column->codes.data[row]];
        repeats.within += *last >= start;
        repeats.across += *last != UNSEEN && *last < start;
        *last = row;
    }
    return repeats;
}

/* Lower `firsts`, which has a time for each entity of `table`, to their events in `events`. */
static void find_first_events(const evt_draft *draft, int64_t *firsts, const evt_draft_table *table,
                              const evt_draft_table *events) {
    int64_t *matches = draft->scratch[1];
    for (uint32_t i = 0; i < events->entity->values.count; i++)
        matches[i] =
            evt_table_find(&table->entity->values, evt_table_key(&events->entity->values, i));
    for (int64_t row = 0; row < events->rows; row++) {
        int64_t time = evt_time_at(events->time, row);
        if (time == EVT_NO_TIME || !evt_filled_at(events->entity, row)) continue;
        int64_t match = matches[events->entity->codes.data[row]];
        if (match != EVT_ABSENT && time < firsts[match]) firsts[match] = time;
    }
}

double evt_share_after_first_event(const evt_draft *draft, const evt_draft_table *table,
                                   const evt_draft_column *time) {
    int64_t *firsts = fill(draft->scratch[0], table->entity->distinct, INT64_MAX);
    EVT_EACH_TABLE (events, draft) {
        if (events != table && evt_is_event_source(events) && events->entity && events->time &&
            events->time->times.relative == time->times.relative && !events->time->hints.birth)
            find_first_events(draft, firsts, table, events);
    }
    int64_t both = 0, after = 0;
    for (int64_t row = 0; row < table->rows; row++) {
        int64_t own = evt_time_at(time, row);
        if (own == EVT_NO_TIME || !evt_filled_at(table->entity, row)) continue;
        int64_t first = firsts[table->entity->codes.data[row]];
        if (first == INT64_MAX) continue;
        both++;
        after += evt_floor_div(own, EVT_DAY) > evt_floor_div(first, EVT_DAY);
    }
    return both > 0 ? evt_share(after, both) : -1;
}
