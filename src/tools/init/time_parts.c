/* Times that a table spreads over several columns: a year, a month and a day; a date and a clock;
 * and a date that stands in where a more exact time is missing. */
#include "tools/init/derive.h"
#include "tools/init/relate.h"

/* Each computed time costs a column of the sample. */
#define MAX_JOINS 12

typedef struct {
    evt_draft *draft;
    evt_draft_table *table;
    size_t joins;
} joiner;

static bool is_free_time(const evt_draft_column *column) {
    return column->times.likeness == EVT_TIMES && !column->whole && !column->note;
}

static evtok_status derive(evt_context *ctx, evt_draft_column **out, joiner *self,
                           evt_derivation *derivation, const evt_draft_column *model,
                           int64_t least) {
    *out = NULL;
    if (self->joins++ >= MAX_JOINS) return EVTOK_OK;
    derivation->hints = model->hints;
    derivation->hints.time = true;
    derivation->hints.part = EVT_NO_PART;
    derivation->hints.offset_unit = NULL;
    derivation->name = model->hints.birth ? "born" : model->hints.end ? "ended" : "moment";
    return evt_derive_time(ctx, out, self->draft, self->table, derivation, least);
}

static bool is_part(const evt_draft_column *column, evt_time_part part) {
    static const double least[EVT_TIME_PARTS] = {0, 1000, 1, 1, 0, 0, 0};
    static const double most[EVT_TIME_PARTS] = {0, 9999, 12, 31, 24, 59, 60};
    if (column->hints.part != part || column->whole || column->filled == 0) return false;
    if (part == EVT_MONTH_PART && column->numbers.count == 0) return column->distinct <= 12;
    return column->numbers.whole == column->filled && column->numbers.least >= least[part] &&
           column->numbers.most <= most[part];
}

/* Whether two names are about one moment: they share a word, as "start_date" and "start_time" do,
 * or have none but words of time. */
static bool go_together(const evt_draft_column *a, const evt_draft_column *b) {
    return evt_times_share_words(a->name, b->name) > 0 ||
           (evt_times_share_words(a->name, a->name) == 0 &&
            evt_times_share_words(b->name, b->name) == 0);
}

static evt_draft_column *find_part(const evt_draft_table *table, const evt_draft_column *partner,
                                   evt_time_part part) {
    EVT_EACH_COLUMN (column, table) {
        if (is_part(column, part) && go_together(column, partner)) return column;
    }
    return NULL;
}

static bool is_clock(const evt_draft_column *column) {
    return !column->whole && column->filled > 0 &&
           evt_mostly(column->looks[EVT_LOOKS_CLOCK], column->filled);
}

/* The clock that is named like the date, or else one right after it. */
static evt_draft_column *find_clock(const evt_draft_table *table, const evt_draft_column *date) {
    evt_draft_column *beside = NULL;
    EVT_EACH_COLUMN (column, table) {
        if (!is_clock(column) || column->hints.accrued) continue;
        if (go_together(column, date)) return column;
        if (column == date->next) beside = column;
    }
    return beside;
}

/* Append the clock that goes with `partner`, from one column or from its hour and minute. */
static bool add_clock(evt_derivation *joined, const evt_draft_table *table,
                      const evt_draft_column *partner) {
    evt_draft_column *clock = find_clock(table, partner);
    evt_draft_column *hour = clock ? clock : find_part(table, partner, EVT_HOUR_PART);
    if (!hour) return false;
    evt_derivation_add(joined, NULL, " ");
    evt_derivation_add(joined, hour, NULL);
    if (clock) return true;
    evt_draft_column *minute = find_part(table, partner, EVT_MINUTE_PART);
    evt_derivation_add(joined, NULL, minute ? ":" : ":00");
    if (!minute) return true;
    evt_derivation_add(joined, minute, NULL);
    /* Minutes such as 5 need a pattern, and so the date must be one that this spells. */
    joined->time_format = "%Y-%m-%d %H:%M";
    evt_draft_column *second = find_part(table, partner, EVT_SECOND_PART);
    if (!second) return true;
    evt_derivation_add(joined, NULL, ":");
    evt_derivation_add(joined, second, NULL);
    joined->time_format = "%Y-%m-%d %H:%M:%S";
    return true;
}

static evtok_status fall_back(evt_context *ctx, joiner *self, evt_draft_column *exact,
                              evt_draft_column *date) {
    if (exact->times.count >= date->times.count) {
        date->whole = exact;
        return EVTOK_OK;
    }
    evt_derivation either = {EVT_FIRST_OF, .operands = {{exact}, {date}}, .count = 2};
    evt_draft_column *joined;
    return derive(ctx, &joined, self, &either, exact, date->times.count);
}

/* `partner` is the column whose name and place the clock's must match. */
static evtok_status join_clock(evt_context *ctx, joiner *self, evt_draft_column *date,
                               const evt_draft_column *partner) {
    evt_derivation joined = {EVT_CONCAT, .operands = {{date}}, .count = 1};
    if (!add_clock(&joined, self->table, partner)) return EVTOK_OK;
    int64_t both = evt_filled_together(date, joined.operands[2].column);
    evt_draft_column *exact;
    EVT_TRY(derive(ctx, &exact, self, &joined, date, both - both / 20));
    if (!exact) return EVTOK_OK;
    if (evt_draft_requests_time(self->draft, date)) exact->hints.main_time = true;
    return fall_back(ctx, self, exact, date);
}

static bool has_dates(const evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        if (column->times.likeness == EVT_TIMES && !column->hints.birth) return true;
    }
    return false;
}

static evtok_status join_date(evt_context *ctx, joiner *self, evt_draft_column *year) {
    evt_draft_column *month = find_part(self->table, year, EVT_MONTH_PART);
    evt_draft_column *day = find_part(self->table, year, EVT_DAY_PART), *date;
    /* Months alone date a table that has nothing better. */
    if (!month || (!day && (year->hints.birth || has_dates(self->table)))) return EVTOK_OK;
    EVT_EACH_COLUMN (birth, self->table) {
        if (!day || !year->hints.birth || !birth->hints.birth || !is_free_time(birth) ||
            birth->filled < year->filled)
            continue;
        year->whole = month->whole = day->whole = birth;
        return EVTOK_OK;
    }
    evt_operand first = {day, "1"};
    evt_derivation numbered = {
        EVT_CONCAT, .operands = {{year}, {NULL, "-"}, {month}, {NULL, "-"}, first}, .count = 5};
    evt_derivation named = {
        EVT_CONCAT, .operands = {first, {NULL, " "}, {month}, {NULL, " "}, {year}}, .count = 5};
    EVT_TRY(derive(ctx, &date, self, month->numbers.count > 0 ? &numbered : &named, year,
                   year->filled - year->filled / 20));
    if (!date || !day) return EVTOK_OK;
    date->hints.main_time = evt_times_share_words(year->name, year->name) == 0;
    return join_clock(ctx, self, date, day);
}

/* Whether `exact` is the moment within `date`. A date in local time may be a day off a timestamp
 * in UTC, but two times that are merely close are not one. */
static bool refines(const evt_draft_column *exact, const evt_draft_column *date) {
    bool related = evt_times_share_words(exact->name, date->name) > 0;
    if (exact->times.dates && !(related && exact->bytes / exact->filled > 10)) return false;
    if (exact->hints.end != date->hints.end || exact->hints.report != date->hints.report)
        return false;
    evt_time_comparison compared = evt_compare_times(exact, date);
    if (compared.both == 0) return false;
    return compared.same_day == compared.both ||
           (go_together(exact, date) && evt_mostly(compared.near, compared.both) &&
            2 * compared.same_day > compared.both);
}

static evt_draft_column *find_exact(const evt_draft_table *table, const evt_draft_column *date) {
    evt_draft_column *best = NULL;
    EVT_EACH_COLUMN (column, table) {
        if (column == date || !is_free_time(column) || !refines(column, date)) continue;
        if (!best || evt_times_share_words(column->name, date->name) >
                         evt_times_share_words(best->name, date->name))
            best = column;
    }
    return best;
}

evtok_status evt_draft_join_times(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    joiner self = {draft, .table = table};
    EVT_EACH_COLUMN (column, table) {
        if (is_part(column, EVT_YEAR_PART)) EVT_TRY(join_date(ctx, &self, column));
    }
    EVT_EACH_COLUMN (column, table) {
        if (!is_free_time(column) || !column->times.dates) continue;
        evt_draft_column *exact =
            evt_draft_requests_time(draft, column) ? NULL : find_exact(table, column);
        if (exact) {
            EVT_TRY(fall_back(ctx, &self, exact, column));
        } else if (!column->expression && !column->hints.birth) {
            EVT_TRY(join_clock(ctx, &self, column, column));
        }
    }
    return EVTOK_OK;
}
