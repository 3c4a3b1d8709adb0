/* Columns that are known only later than their row's time. The profile comes before every event,
 * and an export fills in each row as things stand at the end, so a model would read the future from
 * them. Such a column is dated at its row's end, if there is one, and is otherwise left out. */
#include "tools/init/relate.h"

/* Up to this many values may be the classes of a label. */
#define FEW_CLASSES 3

/* A column with more values than this is no list of ways to end. */
#define FEW_OUTCOMES 12

/* A milestone may follow the first event of a few entities, as a sign-up follows a first visit. */
#define LATE_SHARE 0.2

static bool is_label(const evt_draft_column *column) {
    return column->hints.label || (column->hints.target && column->distinct <= FEW_CLASSES);
}

static bool has_outcome_values(const evt_draft_column *column) {
    return column->looks[EVT_LOOKS_OUTCOME] > 0 && column->distinct <= FEW_OUTCOMES;
}

/* ---- The profile ---- */

static const char *late_time(const evt_draft *draft, const evt_draft_table *table,
                             const evt_draft_column *column) {
    if (column->hints.birth) return NULL;
    if (column->hints.end || column->hints.ending || is_label(column))
        return "it gives away the outcome, and when it came";
    double late = evt_share_after_first_event(draft, table, column);
    if (late > LATE_SHARE)
        return "it is often later than the first event, and gives away the future";
    return NULL;
}

/* Whether a column of the profile is each entity's number of rows in some source. */
static bool counts_events(const evt_draft *draft, const evt_draft_table *table,
                          const evt_draft_column *column) {
    if (column->numbers.whole < column->filled || column->distinct < 3) return false;
    EVT_EACH_TABLE (events, draft) {
        int64_t both = 0, equal = 0;
        for (int64_t row = 0; evt_is_event_source(events) && row < table->rows; row++) {
            if (!evt_filled_at(column, row) || !evt_filled_at(table->entity, row)) continue;
            evt_str id = evt_table_key(&table->entity->values, table->entity->codes.data[row]);
            uint32_t match = evt_table_find(&events->entity->values, id);
            if (match == EVT_ABSENT) continue;
            both++;
            equal +=
                column->numbers.of_value[column->codes.data[row]] == events->entity->counts[match];
        }
        if (both >= 5 && 10 * equal >= 8 * both) return true;
    }
    return false;
}

static const char *profile_leak(const evt_draft *draft, const evt_draft_table *table,
                                const evt_draft_column *column) {
    const evt_name_hints *hints = &column->hints;
    if (column->times.likeness == EVT_TIMES) return late_time(draft, table, column);
    if (hints->target || hints->label || hints->ending || hints->status ||
        has_outcome_values(column))
        return "it gives away the outcome";
    if (hints->summary || counts_events(draft, table, column))
        return "it sums up the history, and so gives away the future";
    return NULL;
}

/* ---- Events ---- */

static bool has_row_id(const evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        if (column->hints.id && column->hints.referent > EVT_NAMES_UNKNOWN &&
            !evt_column_repeats(column) && column->filled == table->rows &&
            evt_words_shared(column->name, "event row record", "") == 0)
            return true;
    }
    return false;
}

static bool has_terms(const evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        /* The duration of a request or a call is over when its row is written. */
        if (column->hints.term && (table->time->times.dates || !column->hints.accrued)) return true;
    }
    return evt_hints_of(table->name).term || evt_words_shared("loan", table->name, "") > 0;
}

/* A status may be the event itself, as in a log of changes, or be known at once, as a login's is.
 * It is a final one if it never changes, or if the row is about one thing that lasts. */
static bool is_final_status(const evt_draft *draft, const evt_draft_table *table,
                            const evt_draft_column *column) {
    if (!column->hints.status || column->hints.value) return false;
    bool at_end = table->time->hints.end;
    if (!evt_column_repeats(table->entity)) return !at_end;
    if (column->distinct > 1 && evt_settles(draft, table->entity, column, 3)) return true;
    if (at_end) return false;
    bool changes = false;
    EVT_EACH_COLUMN (id, table) {
        changes |= id->identifier && evt_column_repeats(id) && !evt_settles(draft, id, column, 1);
    }
    return (has_terms(table) && !changes) || (has_row_id(table) && has_outcome_values(column));
}

/* Whether a value is the word that the row's end is named by, as "closed" is for `closed_at`. */
static bool names_end(const evt_draft_table *table, const evt_draft_column *column) {
    evt_words end, value;
    evt_words_split(&end, evt_str_of(table->end->name));
    for (uint32_t i = 0; column->distinct <= FEW_OUTCOMES && i < column->distinct; i++) {
        evt_words_split(&value, evt_table_key(&column->values, i));
        if (value.count == 1 && evt_words_have(&end, 0, value.of[0])) return true;
    }
    return false;
}

static bool comes_at_end(const evt_draft_table *table, const evt_draft_column *column) {
    const evt_name_hints *hints = &column->hints;
    if (hints->ending || hints->status || hints->end) return true;
    if ((has_outcome_values(column) || names_end(table, column)) && !hints->type) return true;
    /* What runs for months, such as a loan, has its amount and its term from the start. */
    evt_time_comparison spans = evt_compare_times(table->end, table->time);
    return hints->accrued && !strchr(column->name, '[') && 2 * spans.far < spans.both;
}

static bool is_in_elements(const evt_draft_table *table, const evt_draft_column *column) {
    for (size_t i = 0; i < table->n_exploded; i++) {
        if (strncmp(column->name, table->exploded[i], strlen(table->exploded[i])) == 0) return true;
    }
    return false;
}

static void judge_event_field(const evt_draft *draft, const evt_draft_table *table,
                              evt_draft_column *column) {
    const evt_name_hints *hints = &column->hints;
    if (column->times.likeness == EVT_TIMES) return;
    if (is_label(column)) {
        column->note = "a label, which gives away the outcome";
    } else if (hints->summary && evt_words_shared("ltv clv lifetime", column->name, "") > 0) {
        column->note = "it sums up the history, and so gives away the future";
    } else if (hints->summary && table->n_exploded > 0 && !is_in_elements(table, column)) {
        column->note = "it sums up its record's events, and so gives away the later ones";
    } else if (table->end) {
        column->late = comes_at_end(table, column);
    } else if ((hints->ending && !table->time->hints.end) ||
               is_final_status(draft, table, column)) {
        column->note = "it gives away the outcome, which is not known at its row's time";
    }
}

/* ---- What follows from an outcome ---- */

/* Whether the two are filled in the same rows, as a cause of death is with its date. */
static bool accompanies(const evt_draft_table *table, const evt_draft_column *column,
                        const evt_draft_column *outcome) {
    int64_t both = evt_filled_together(column, outcome);
    return both >= 3 && table->rows - outcome->filled >= 3 && table->rows >= EVT_ENOUGH &&
           both == column->filled && 10 * both >= 8 * outcome->filled;
}

/* Whether a column of few values tells the outcome's value, or whether it has one. */
static bool reveals(const evt_draft *draft, const evt_draft_table *table,
                    const evt_draft_column *column, const evt_draft_column *outcome) {
    if (column->distinct < 2 || column->distinct > 12 || table->rows < 10 * column->distinct)
        return false;
    bool by_presence = outcome->times.likeness == EVT_TIMES;
    int64_t *classes = draft->scratch[0], first = -1;
    for (int64_t value = 0; value < column->distinct; value++)
        classes[value] = -1;
    int64_t others = 0, rows = 0;
    for (int64_t row = 0; row < table->rows; row++) {
        if (!evt_filled_at(column, row) || !(by_presence || evt_filled_at(outcome, row))) continue;
        int64_t class = by_presence ? evt_filled_at(outcome, row) : outcome->codes.data[row];
        int64_t *known = &classes[column->codes.data[row]];
        if (*known >= 0 && *known != class) return false;
        *known = class;
        if (rows++ == 0) first = class;
        others += class != first;
    }
    return others >= 3 && rows - others >= 3;
}

static evtok_status omit_companions(evt_context *ctx, evt_draft *draft, evt_draft_table *table,
                                    const evt_draft_column *outcome) {
    EVT_EACH_COLUMN (column, table) {
        if (!evt_column_is_open(table, column) || column->hints.birth) continue;
        if (!accompanies(table, column, outcome) && !reveals(draft, table, column, outcome))
            continue;
        column->note = evt_arena_printf(
            ctx, &draft->arena, "it follows '%s', and so gives away the outcome", outcome->name);
        if (!column->note) return EVTOK_NO_MEMORY;
    }
    return EVTOK_OK;
}

evtok_status evt_draft_omit_outcomes(evt_context *ctx, evt_draft *draft, evt_draft_table *table) {
    EVT_EACH_COLUMN (column, table) {
        bool milestone = table->profile && column->times.likeness == EVT_TIMES && !column->whole &&
                         !column->note && column != table->entity;
        if (!(milestone || evt_column_is_open(table, column)) || column->filled == 0) continue;
        if (column->hints.split && column->distinct <= 12) {
            column->note = "it names a split; `splits: {path: ...}` can take them from it";
        } else if (table->profile) {
            column->note = profile_leak(draft, table, column);
            if (column->note) EVT_TRY(omit_companions(ctx, draft, table, column));
        } else {
            judge_event_field(draft, table, column);
            /* Such as the reason for a cancellation, which few rows have. */
            column->late |= table->end && 2 * table->end->filled < table->rows && !column->note &&
                            column->times.likeness != EVT_TIMES &&
                            accompanies(table, column, table->end);
        }
    }
    return EVTOK_OK;
}
