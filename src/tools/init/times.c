/* Which of a table's times dates its events, and which one ends them. */
#include "tools/init/derive.h"
#include "tools/init/relate.h"

#define MAX_TIMES 32

typedef struct {
    evt_draft_column *of[MAX_TIMES];
    size_t count;
} time_list;

static bool is_requested(const evt_draft *draft, const evt_draft_table *table,
                         const evt_draft_column *time) {
    EVT_EACH_COLUMN (column, table) {
        if (!evt_draft_requests_time(draft, column)) continue;
        for (const evt_draft_column *whole = column; whole; whole = whole->whole) {
            if (whole == time) return true;
        }
    }
    return false;
}

/* The columns that are most like times. A birth says little about when events took place, so it
 * does not push numbers that may be times aside. */
static time_list list_times(const evt_draft *draft, const evt_draft_table *table) {
    evt_time_likeness needed = EVT_MAYBE_TIMES;
    EVT_EACH_COLUMN (column, table) {
        if (column->times.likeness == EVT_TIMES && !column->hints.birth && column != table->entity)
            needed = EVT_TIMES;
    }
    time_list times = {0};
    EVT_EACH_COLUMN (column, table) {
        if (column->times.likeness == EVT_NOT_TIMES || column->whole || column == table->entity)
            continue;
        if (is_requested(draft, table, column)) {
            times.count -= times.count == MAX_TIMES;
        } else if (column->times.likeness < needed) {
            continue;
        }
        if (times.count < MAX_TIMES) times.of[times.count++] = column;
    }
    return times;
}

/* How well a column suits as the event's time. Most rows should have it, and it should not be a
 * fact about the entity, such as a birthday on every row. */
static int score_of(const evt_draft *draft, const evt_draft_table *table, const time_list *times,
                    const evt_draft_column *column) {
    bool full = true, fullest = true, varied = true;
    for (size_t t = 0; t < times->count; t++) {
        const evt_draft_column *other = times->of[t];
        if (other->hints.birth) continue;
        full &= 10 * column->times.count >= 9 * other->times.count;
        fullest &= column->times.count >= other->times.count;
        varied &= 2 * column->distinct > other->distinct;
    }
    varied |= table->entity && !evt_settles(draft, table->entity, column, 1) &&
              column->distinct > table->entity->distinct;
    const evt_name_hints *hints = &column->hints;
    /* In order of priority. */
    const bool criteria[] = {is_requested(draft, table, column),
                             !hints->birth,
                             hints->time || !column->times.unsettled, /* Not a version: 1.2.10. */
                             column->distinct > 1,
                             full,
                             !strchr(column->name, '['), /* Not an element of a list. */
                             varied,
                             !hints->side_time,
                             !hints->end,
                             hints->main_time,
                             fullest,
                             column->numbers.count == 0 /* A date is surer than a count. */};
    int rank = 0;
    for (size_t i = 0; i < EVT_COUNT_OF(criteria); i++)
        rank = 2 * rank + criteria[i];
    return rank;
}

/* The most suitable time. Among equals, the one that is earliest in most rows. */
static evt_draft_column *best_time(const evt_draft *draft, const evt_draft_table *table,
                                   const time_list *times) {
    evt_draft_column *best = times->of[0];
    int best_score = score_of(draft, table, times, best);
    for (size_t t = 1; t < times->count; t++) {
        int score = score_of(draft, table, times, times->of[t]);
        evt_time_comparison compared = evt_compare_times(times->of[t], best);
        if (score < best_score || (score == best_score && compared.earlier <= compared.later))
            continue;
        best = times->of[t];
        best_score = score;
    }
    return best;
}

static bool may_date_events(const evt_draft_column *column) {
    return !column->whole && !column->hints.birth && !column->hints.side_time;
}

/* Rows of different kinds may keep their times in different columns, as FHIR's resources do. The
 * time is then the first of those that is filled. */
static evtok_status fill_gaps(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                              const time_list *times) {
    evt_draft_column *chosen = table->time, *joined;
    evt_derivation either = {EVT_FIRST_OF, "moment", chosen->hints, .operands = {{chosen}},
                             .count = 1};
    int64_t covered = chosen->times.count;
    for (size_t t = 0; t < times->count && either.count < EVT_MAX_OPERANDS; t++) {
        evt_draft_column *other = times->of[t];
        bool apart = may_date_events(other) && (!other->hints.end || chosen->hints.end);
        for (size_t i = 0; apart && i < either.count; i++)
            apart = evt_filled_together(other, either.operands[i].column) == 0;
        if (!apart) continue;
        evt_derivation_add(&either, other, NULL);
        covered += other->times.count;
    }
    if (either.count == 1) return EVTOK_OK;
    EVT_TRY(evt_derive_time(ctx, &joined, draft, table, &either, covered));
    if (joined) table->time = joined;
    return EVTOK_OK;
}

static bool has_results(const evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        if (column->hints.value && column->times.likeness == EVT_NOT_TIMES) return true;
    }
    return false;
}

static bool follows(const evt_draft_column *column, const evt_draft_column *time) {
    evt_time_comparison compared = evt_compare_times(column, time);
    return compared.later > 0 && compared.later >= 3 * compared.earlier;
}

/* A result is not known when its sample is taken, but when it is reported. */
static evtok_status wait_for_report(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                    const time_list *times) {
    evt_draft_column *taken = table->time;
    for (size_t t = 0; t < times->count && has_results(table); t++) {
        evt_draft_column *report = times->of[t];
        if (!report->hints.report || report->whole || !follows(report, taken)) continue;
        if (evt_filled_together(report, taken) < taken->filled) {
            evt_derivation either = {EVT_FIRST_OF, "known_at", report->hints,
                                     .operands = {{report}, {taken}}, .count = 2};
            EVT_TRY(evt_derive_time(ctx, &report, draft, table, &either, taken->times.count));
            if (!report) return EVTOK_OK;
        }
        table->time = report;
        report->note = "A result is known only once it is reported, so that is its time";
        break;
    }
    return EVTOK_OK;
}

/* A time that is named like an end comes first, then the one that most rows have, then the
 * latest. */
static bool ends_better(const evt_draft_column *own, const evt_draft_column *other) {
    if (own->hints.end != other->hints.end) return own->hints.end;
    if (own->times.count != other->times.count) return own->times.count > other->times.count;
    return follows(own, other);
}

static evt_draft_column *find_end(const evt_draft_table *table, const time_list *times) {
    evt_draft_column *end = NULL;
    for (size_t t = 0; t < times->count; t++) {
        evt_draft_column *column = times->of[t];
        if (column == table->time || column->whole || column->hints.birth) continue;
        if (column->hints.report && !column->hints.end && has_results(table)) continue;
        /* The time at which a row was sent or loaded ends nothing. */
        bool lasting = column->hints.end ||
                       (!column->hints.side_time &&
                        evt_compare_times(column, table->time).same_day < column->times.count / 2);
        if (lasting && follows(column, table->time) && (!end || ends_better(column, end)))
            end = column;
    }
    return end;
}

/* With no time at all, a column that counts each entity's rows at least gives their order. */
static evtok_status count_steps(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    if (!table->entity || !evt_column_repeats(table->entity)) return EVTOK_OK;
    EVT_EACH_TABLE (other, draft) {
        EVT_EACH_COLUMN (column, other) {
            if (!other->omitted && other->entity && column->times.likeness == EVT_TIMES &&
                evt_column_repeats(other->entity))
                return EVTOK_OK; /* Steps cannot be merged with another source's dates. */
        }
    }
    EVT_EACH_COLUMN (column, table) {
        const evt_name_hints *hints = &column->hints;
        bool counts = hints->position || hints->numbered || hints->part != EVT_NO_PART ||
                      hints->ending; /* Such as the length of a stay so far. */
        if (!counts || column == table->entity || column->numbers.count < table->rows) continue;
        EVT_TRY(evt_draft_read_offsets(ctx, draft, column, "s"));
        evt_time_steps steps = evt_time_steps_of(draft, table, column);
        if (steps.rises > 0 && evt_mostly(steps.rises, steps.rises + steps.falls)) {
            table->time = column;
            column->note = "Unsure: no column is a time. This one counts up within each history, "
                           "so each step is taken for a second";
            return EVTOK_OK;
        }
        column->times.likeness = EVT_NOT_TIMES;
    }
    return EVTOK_OK;
}

evtok_status evt_draft_choose_time(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    if (table->time) return EVTOK_OK;
    time_list times = list_times(draft, table);
    if (times.count == 0) return count_steps(ctx, draft, table);
    table->time = best_time(draft, table, &times);
    table->end = find_end(table, &times);
    /* A table with one row for each entity may become the profile, which needs its times apart. */
    bool events = !table->entity || evt_column_repeats(table->entity);
    if (!events || is_requested(draft, table, table->time)) return EVTOK_OK;
    if (table->time->hints.birth) {
        table->time->note = "Unsure: a birth dates these rows. If this table is meant as the "
                            "profile, give each entity one row in it";
    } else if (table->time->times.likeness != EVT_TIMES) {
        table->time->note = table->time->hints.offset_unit
                                ? "Unsure: these numbers are taken to count from each history's "
                                  "start, in a unit that their name suggests"
                                : "Unsure: no column is clearly a time. These numbers come nearest";
    } else {
        EVT_TRY(fill_gaps(ctx, draft, table, &times));
        if (!table->end) EVT_TRY(wait_for_report(ctx, draft, table, &times));
    }
    return EVTOK_OK;
}
