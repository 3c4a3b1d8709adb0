/* Columns of numbers: whether they are codes or amounts, and what an amount is an amount of. */
#include <math.h>
#include <stdlib.h>

#include "tools/init/relate.h"

/* Ranks are taken over about this many rows. */
#define RANKED_ROWS 50000

/* Up to this many different numbers serve well as categories. */
#define FEW_NUMBERS 10

#define MAX_MARKER_SIZE 32

static int by_number(const void *a, const void *b) {
    const evt_ranked *first = a, *second = b;
    return (first->number > second->number) - (first->number < second->number);
}

/* ---- Codes or amounts ---- */

static bool has_one_width(const evt_column_numbers *numbers) {
    double least = 1000;
    while (10 * least <= numbers->least && least < 1e18)
        least *= 10;
    return numbers->least >= least && numbers->most < 10 * least;
}

/* People and prices favour round numbers, and whoever hands out codes does not. */
static bool favours_round_numbers(const evt_draft_column *column) {
    int64_t round = 0;
    for (int64_t i = 0; i < column->distinct; i++) {
        if (fmod(column->numbers.of_value[i], 5) == 0) round += column->counts[i];
    }
    return 5 * round > 2 * column->filled;
}

/* Whether the values are like the numbers of a catalogue's items. Those fill a range from 0 or 1,
 * and one may be far commoner than the next, or all equally common. Amounts thin out smoothly. */
static bool numbers_a_catalogue(const evt_draft *draft, const evt_draft_column *column) {
    const evt_column_numbers *numbers = &column->numbers;
    double range = numbers->most - numbers->least + 1;
    if (column->distinct < 50 || (double)column->distinct < 0.8 * range) return false;
    evt_ranked *values = draft->ranked;
    size_t count = (size_t)column->distinct;
    for (uint32_t i = 0; i < count; i++)
        values[i] = (evt_ranked){numbers->of_value[i], column->counts[i]};
    qsort(values, count, sizeof *values, by_number);
    /* By chance alone, each of these terms is 1 on average. */
    double roughness = 0;
    int64_t upper_half = 0;
    for (size_t i = 1; i < count; i++) {
        double own = values[i].group, before = values[i - 1].group;
        roughness += fmin((own - before) * (own - before) / (own + before), 20);
        if (2 * i >= count) upper_half += values[i].group;
    }
    bool flat = numbers->least <= 1 && range > 101 && 5 * upper_half > 2 * column->filled;
    return roughness > 4 * (double)count || flat;
}

static bool look_like_codes(const evt_draft *draft, const evt_draft_column *column) {
    if (column->numbers.least < 0) return false;
    bool recurring = column->filled >= 5 * column->distinct;
    if (recurring && column->distinct <= FEW_NUMBERS) return true;
    if (favours_round_numbers(column)) return false;
    bool long_or_repeated = column->numbers.least >= 1e5 || column->filled >= 2 * column->distinct;
    return (long_or_repeated && has_one_width(&column->numbers)) ||
           (recurring && numbers_a_catalogue(draft, column));
}

static void decide(evt_draft_column *column, evt_role role, const char *note, bool unsure) {
    column->has_role = true;
    column->role = role;
    column->note = note;
    column->unsure = unsure;
}

void evt_draft_choose_number_role(const evt_draft *draft, evt_draft_column *column) {
    const evt_column_numbers *numbers = &column->numbers;
    const evt_name_hints *hints = &column->hints;
    evt_role amount = numbers->least < 0 ? EVT_SIGNED : EVT_NUMERIC;
    bool whole = numbers->whole == numbers->count;
    /* Diagnoses such as 250.01 and versions such as 4.2 are codes in spite of their points. */
    if (whole ? hints->code || numbers->padded > 0 : hints->code && !hints->measure) {
        decide(column, EVT_CATEGORICAL, "codes, not amounts", false);
    } else if (numbers->count < column->filled) {
        decide(column, amount, "some cells are not numbers, and will be missing", true);
    } else if (!whole || hints->measure || hints->value || hints->part == EVT_YEAR_PART) {
        decide(column, amount, NULL, false);
    } else if (numbers->least >= 0 && numbers->most <= 1) {
        decide(column, EVT_CATEGORICAL, "a flag", false);
    } else if (look_like_codes(draft, column)) {
        decide(column, EVT_CATEGORICAL, "taken for codes; make it numeric if they are amounts",
               true);
    } else {
        decide(column, amount, "whole numbers; make it categorical if they are codes", true);
    }
}

/* ---- A word for "missing" ---- */

/* The only value that is no number, if it is a short word; else EVT_ABSENT. One with a digit, such
 * as "90+", says something of the number. */
static uint32_t find_only_word(const evt_draft_column *column) {
    uint32_t found = EVT_ABSENT;
    for (uint32_t i = 0; i < column->values.count; i++) {
        if (!isnan(column->numbers.of_value[i])) continue;
        evt_str word = evt_table_key(&column->values, i);
        if (found != EVT_ABSENT || word.size > MAX_MARKER_SIZE) return EVT_ABSENT;
        for (size_t at = 0; at < word.size; at++) {
            if (evt_is_digit(word.data[at]) || (uint8_t)word.data[at] < ' ') return EVT_ABSENT;
        }
        found = i;
    }
    return found;
}

evtok_status evt_draft_find_marker(evt_context *ctx, evt_draft *draft, evt_draft_column *column) {
    const evt_column_numbers *numbers = &column->numbers;
    const evt_name_hints *hints = &column->hints;
    /* A word among a test's results, such as "negative", is a result too. */
    if (!numbers->of_value || column->kind != EVT_KIND_TEXT || hints->value || hints->code ||
        numbers->padded > 0)
        return EVTOK_OK;
    bool may_be_codes = numbers->whole == numbers->count && !hints->measure;
    if (column->distinct - 1 <= FEW_NUMBERS || (may_be_codes && has_one_width(numbers)))
        return EVTOK_OK;
    uint32_t word = find_only_word(column);
    if (word == EVT_ABSENT || column->counts[word] < 2) return EVTOK_OK;
    column->marker = evt_arena_copy(ctx, &draft->arena, evt_table_key(&column->values, word));
    if (!column->marker) return EVTOK_NO_MEMORY;
    const char *note = evt_arena_printf(
        ctx, &draft->arena, "'%s', in %s rows, is taken for a missing number%s", column->marker,
        evt_count(column->counts[word]).text,
        may_be_codes ? "; make the column categorical if the numbers are codes" : "");
    decide(column, numbers->least < 0 ? EVT_SIGNED : EVT_NUMERIC, note, true);
    return note ? EVTOK_OK : EVTOK_NO_MEMORY;
}

/* ---- What was measured ---- */

/* Put rows that have a number into `draft->ranked`, in its order, each with its rank in place of
 * the number. Returns how many. */
static size_t rank_rows(const evt_draft *draft, const evt_draft_table *table,
                        const evt_draft_column *column) {
    evt_ranked *rows = draft->ranked;
    size_t count = 0;
    for (int64_t row = 0; row < table->rows; row++) {
        if (!evt_filled_at(column, row)) continue;
        double number = column->numbers.of_value[column->codes.data[row]];
        if (!isnan(number) && evt_mix((uint64_t)row) % (uint64_t)column->filled < RANKED_ROWS)
            rows[count++] = (evt_ranked){number, (uint32_t)row};
    }
    qsort(rows, count, sizeof *rows, by_number);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && rows[end].number == rows[start].number)
            end++;
        for (size_t i = start; i < end; i++)
            rows[i].number =
                (double)(start + end) - (double)count; /* Twice the rank, centred on 0. */
    }
    return count;
}

/* The share of the ranks' variance that lies between the values of `group`, less what chance would
 * put there. */
static double explained_by(const evt_draft *draft, size_t count, const evt_draft_column *group) {
    int64_t *sums = draft->scratch[0], *sizes = draft->scratch[1];
    memset(sums, 0, (size_t)group->distinct * sizeof *sums);
    memset(sizes, 0, (size_t)group->distinct * sizeof *sizes);
    double total = 0, between = 0, groups = 1;
    for (const evt_ranked *row = draft->ranked; row < draft->ranked + count; row++) {
        total += row->number * row->number;
        uint32_t value = group->codes.data[row->group];
        if (value == EVT_ABSENT) continue;
        sums[value] += (int64_t)row->number;
        sizes[value]++;
    }
    for (int64_t value = 0; value < group->distinct; value++) {
        if (sizes[value] == 0) continue;
        between += (double)sums[value] * (double)sums[value] / (double)sizes[value];
        groups++;
    }
    if (total == 0 || (double)count < groups) return 0;
    return 1 - (1 - between / total) * ((double)count - 1) / ((double)count - groups + 1);
}

static bool has_unit(const evt_draft_table *table, const evt_draft_column *column) {
    EVT_EACH_COLUMN (unit, table) {
        if (unit->hints.unit && unit->distinct > 1 &&
            evt_words_shared(column->name, unit->name, "") > 0)
            return true;
    }
    return false;
}

static const evt_draft_column *find_group(const evt_draft *draft, const evt_draft_table *table,
                                          const evt_draft_column *column) {
    size_t count = rank_rows(draft, table, column);
    const evt_draft_column *best = NULL;
    double best_share = 0.3;
    EVT_EACH_COLUMN (group, table) {
        bool labels = group->role == EVT_CATEGORICAL ||
                      (group->role == EVT_TEXTUAL && group->filled >= 5 * group->distinct);
        if (!group->has_role || !labels || group->distinct < 2 || (group->late && !column->late) ||
            2 * group->numbers.count > group->filled + (group->hints.code ? group->filled : 0) ||
            10 * evt_filled_together(group, column) < 9 * column->filled)
            continue;
        /* Several tests share a unit, so that serves only if nothing names them. A later column
         * must be clearly better, since a code and its label explain the same. */
        double share = explained_by(draft, count, group) - (group->hints.unit ? 0.1 : 0);
        if (share <= best_share + (best ? 0.02 : 0)) continue;
        best = group;
        best_share = share;
    }
    return best;
}

void evt_draft_choose_groups(const evt_draft *draft, evt_draft_table *table) {
    if (table->profile || evt_draft_has_views(draft)) return;
    EVT_EACH_COLUMN (column, table) {
        if (!evt_has_number_role(column) || column->numbers.count == 0) continue;
        if (column == table->number) {
            column->by = table->code;
        } else if (column->hints.value || has_unit(table, column)) {
            column->by = find_group(draft, table, column);
        }
        /* A test's range is binned as it is: its sign has no meaning of its own. */
        if (column->by && column->role == EVT_SIGNED) column->role = EVT_NUMERIC;
    }
}
